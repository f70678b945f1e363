"""Measures eofkit against its own targets, and exits 1 if it misses any. The machine must be quiet."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from peers.arguments import positive
from peers.launch import default_eofkit
from peers.workloads import CACHE

from targets import coupled, dynamics, other_tools, regrid, scale, scaling, streaming, waves
from targets.bootstrap import bootstrap_level, bootstrap_time
from targets.catalog import catalog
from targets.estimate import estimate
from targets.figure import Figure
from targets.filtering import filtering
from targets.floor import floor
from targets.from_dask import from_dask
from targets.from_python import from_python
from targets.from_spark import from_spark
from targets.grib import grib
from targets.latency import latency
from targets.long_table import long_table
from targets.many_files import many_files
from targets.program import Bench
from targets.regression import regression, regression_level
from targets.regridded_modes import regridded_modes
from targets.remote import remote
from targets.solver_choice import solver_choice, varimax
from targets.surrogate_level import surrogate_level
from targets.training import training

_GROUPS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "floor": floor,
    "estimate": estimate,
    "varimax": varimax,
    "cores": scaling.cores,
    "growth": scaling.growth,
    "memory": scaling.memory,
    "preparation": scaling.preparation,
    "filter": filtering,
    "bootstrap": bootstrap_time,
    "bootstrap-level": bootstrap_level,
    "to-grid": regridded_modes,
    "mca": coupled.coupled,
    "mca-level": surrogate_level,
    "mca-agreement": coupled.coupled_agreement,
    "mca-xeofs": coupled.coupled_speed_up,
    "pop": dynamics.dynamics,
    "pop-agreement": dynamics.dynamics_agreement,
    "pop-peers": dynamics.dynamics_speed_up,
    "waves": waves.waves,
    "waves-agreement": waves.waves_agreement,
    "waves-xeofs": waves.waves_speed_up,
    "files": many_files,
    "catalog": catalog,
    "grib": grib,
    "table": long_table,
    "auto": solver_choice,
    "streaming": streaming.streaming,
    "rechunk": other_tools.rechunking,
    "queries": other_tools.queries,
    "regress": regression,
    "regress-level": regression_level,
    "weights": regrid.weights,
    "regrid-errors": regrid.errors,
    "remote": remote,
    "python": from_python,
    "dask": from_dask,
    "batches": training,
    "spark": from_spark,
    "plans": scale.plans,
    "projection": scale.projection,
    "latency": latency,
    "huge": scale.beyond_32_bits,
    "large": streaming.larger_than_memory,
}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="compare targets", description=__doc__)
    add = parser.add_argument
    usual = [group for group in _GROUPS if group not in ("latency", "huge", "large")]
    add("--only", nargs="+", choices=_GROUPS, default=usual, metavar="GROUP", help="of %(choices)s")
    add("--data", type=Path, default=CACHE / "workloads-1", help="the workloads; absent ones are generated")
    add("--repeats", type=positive(int), default=3, help="the median is reported (default: 3)")
    add("--cores", type=positive(int), default=2, help="how many to use (default: 2)")
    options = parser.parse_args(arguments)

    all_met = True
    for group in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(default_eofkit(), options.cores, options.repeats, options.data, Path(scratch))
            for figure in _GROUPS[group](bench):
                print(figure, flush=True)
                all_met &= figure.is_met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
