"""The Python package beside eofs and xeofs, each called on the same DataArray in memory."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray
from peers.workloads import MODES
from threadpoolctl import threadpool_limits

from targets.figure import Figure, speed_up
from targets.program import Bench, Outcome

Eigenvalues = NDArray[Any]
Tool = Callable[[xarray.DataArray, int], Eigenvalues]
_SHAPE = "time=480,lat=500,lon=500"


def _by_eofkit(field: xarray.DataArray, cores: int) -> Eigenvalues:
    import eofkit

    return np.asarray(eofkit.eof(field, modes=MODES, weights="none", threads=cores).eigenvalue)


def _by_eofs(field: xarray.DataArray, _cores: int) -> Eigenvalues:
    from eofs.xarray import Eof

    solver = Eof(field)
    solver.eofs(neofs=MODES), solver.pcs(npcs=MODES)
    return np.asarray(solver.eigenvalues(neigs=MODES))


def _by_xeofs(field: xarray.DataArray, _cores: int) -> Eigenvalues:
    from xeofs.single import EOF

    model = EOF(n_modes=MODES, random_state=0).fit(field, dim="time")
    model.components(), model.scores()
    return np.asarray(model.explained_variance())


def _exact(field: xarray.DataArray) -> Eigenvalues:
    anomalies = field.values.reshape(len(field), -1).astype(np.float64)
    anomalies -= anomalies.mean(axis=0)
    values: Eigenvalues = np.linalg.eigvalsh(anomalies @ anomalies.T / (len(field) - 1))
    return values[::-1][:MODES]


def _call(tool: Tool, field: xarray.DataArray, cores: int, exact: Eigenvalues) -> Outcome:
    start = time.perf_counter()
    found = tool(field, cores)
    return Outcome(time.perf_counter() - start, {"error": float(abs(found / exact - 1).max())})


def from_python(bench: Bench) -> Iterator[Figure]:
    """Patterns, series and eigenvalues. The tools take turns, after a small call that loads each."""
    tools: dict[str, Tool] = {"eofkit": _by_eofkit, "eofs": _by_eofs, "xeofs": _by_xeofs}
    for precision in ("float32", "float64"):
        options = ["--shape", _SHAPE, "--type", precision, "-k", 200, "--noise", 0.05]
        field = xarray.load_dataset(bench.synth("field.nc", *options))["field"]
        exact = _exact(field)
        with threadpool_limits(bench.cores):
            for tool in tools.values():
                tool(field[:, :20], bench.cores)
            runs = bench.medians(
                {name: partial(_call, tool, field, bench.cores, exact) for name, tool in tools.items()}
            )
        for name, least in (("eofs", 10), ("xeofs", 1)):
            yield speed_up(f"{precision} DataArray: speed-up on {name}", runs["eofkit"], runs[name], least)
        for name, run in runs.items():
            most = 1e-7 if name == "eofkit" else None
            yield Figure(
                f"{precision} DataArray: error in {name}'s eigenvalues", run.stats["error"], most=most
            )
