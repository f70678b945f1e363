"""How often `mca --surrogates` finds a link between unrelated fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from threading import Lock

import netCDF4
import numpy as np

from targets.figure import Figure
from targets.program import Bench
from targets.trials import last_row, level, red_noise

_NETCDF = Lock()  # The library is for one thread.


@dataclass(frozen=True)
class _Case:
    name: str
    steps: int
    points: int = 8
    fall: float = 0.7  # Of the amplitude, from point to point.
    holes: float = 0  # The share of the steps that is left out.
    options: str = ""
    trials: int = 400


_CASES = (
    _Case("n = 240", 240, trials=1200),
    _Case("80 winters", 960, options="--months 12,1,2"),
    _Case("10% holes", 266, holes=0.1),
    _Case("n = 2400, on EOFs", 2400, points=250, fall=0.9, options="--solver block"),
)


def _rejects(bench: Bench, case: _Case, trial: int) -> bool:
    rng = np.random.default_rng([case.steps, trial])
    kept = np.flatnonzero(rng.random(case.steps) >= case.holes)
    path = bench.scratch / f"trial{trial}.nc"
    with _NETCDF, netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", len(kept))
        time = file.createVariable("time", "f8", "time")
        time.setncatts({"units": "days since 2001-01-01", "calendar": "360_day"})
        time[:] = 15 + 30 * kept
        for name, points in (("a", 6), ("b", case.points)):
            file.createDimension(f"{name}_point", points)
            field = red_noise(rng, points, case.steps, 0.8).T[kept] * case.fall ** np.arange(points)
            file.createVariable(name, "f8", ("time", f"{name}_point"))[:] = field
    left, right = ([path, "-v", name, "--weights", "none"] for name in "ab")
    options = [*case.options.split(), "-k", 1, "--surrogates", 199, "--seed", trial]
    row = last_row(bench, "mca", *left, "--with", *right, *options, "-o", path.with_suffix(".csv"))
    path.unlink()
    return float(row[-1]) <= 0.05


def surrogate_level(bench: Bench) -> Iterator[Figure]:
    for case in _CASES:
        what = f"--surrogates, {case.name}, memory 0.8: % rejected"
        yield level(what, bench, partial(_rejects, bench, case), case.trials)
