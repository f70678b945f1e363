"""One year out of a catalog of daily files."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import netCDF4
import numpy as np

from targets.figure import Figure
from targets.program import Bench

_FILES = 50_000
_AXES = {"lat": ("degrees_north", np.arange(-88, 90, 4)), "lon": ("degrees_east", np.arange(0, 360, 4))}


def _models(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """For each of more days than a year has: the bytes of its file before its time, and those after."""
    random = np.random.default_rng(0)
    shape = [len(values) for _, values in _AXES.values()]
    patterns = random.normal(size=(30, *shape)) / np.arange(1, 31)[:, None, None]
    mark = np.array([0.123456789])
    for _ in range(400):
        with netCDF4.Dataset(path, "w") as file:
            for name, (units, values) in {"time": ("days since 1900-01-01", mark), **_AXES}.items():
                file.createDimension(name, None if name == "time" else len(values))
                file.createVariable(name, np.float64, (name,))[:] = values
                file[name].units = units
            field = file.createVariable("v", np.float32, tuple(file.dimensions), compression="zlib")
            field[0] = np.tensordot(random.normal(size=30), patterns, 1)
        before, after = path.read_bytes().split(mark.tobytes())
        yield before, after


def _write_days(folder: Path, count: int) -> None:
    """The maps recur, since the netCDF library would take minutes to write each file."""
    folder.mkdir()
    for day, (before, after) in zip(range(count), cycle(_models(folder.parent / "model.nc")), strict=False):
        (folder / f"{day:05}.nc").write_bytes(before + np.float64(day).tobytes() + after)


def catalog(bench: Bench, files: int = _FILES) -> Iterator[Figure]:
    days = bench.scratch / "days"
    _write_days(days, files)
    for verb in ("write", "renew"):
        start = time.perf_counter()
        bench.launch(bench.eofkit, "catalog", days, "-q", "-o", bench.scratch / "all.json")
        yield Figure(f"catalog of {files} files: seconds to {verb}", time.perf_counter() - start)

    year = 1900 + files // 730
    arguments = [bench.scratch / "all.json", "--time", f"{year}:{year}", "-k", 20]
    (outcome,) = bench.medians({"year": partial(bench.eof, arguments)}).values()
    yield Figure(
        f"one year of {files} files: seconds to 20 modes", outcome.seconds, most=2, detail=str(outcome)
    )
