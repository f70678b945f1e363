"""One year out of a catalog of daily files."""

import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py
import netCDF4
import numpy as np

from targets.figure import Figure
from targets.program import Bench

_FILES = 50_000
_AXES = {"lat": ("degrees_north", np.arange(-88, 90, 4)), "lon": ("degrees_east", np.arange(0, 360, 4))}


def _write_days(folder: Path, count: int) -> None:
    """Each is a copy of one file with other values, which takes far less time than defining it."""
    model = folder.parent / "model.nc"
    shape = [len(values) for _, values in _AXES.values()]
    with netCDF4.Dataset(model, "w") as file:
        for name, (units, values) in {"time": ("days since 1900-01-01", np.zeros(1)), **_AXES}.items():
            file.createDimension(name, None if name == "time" else len(values))
            file.createVariable(name, np.float64, (name,))[:] = values
            file[name].units = units
        file.createVariable("v", np.float32, tuple(file.dimensions), compression="zlib")
    random = np.random.default_rng(0)
    patterns = random.normal(size=(30, *shape)) / np.arange(1, 31)[:, None, None]
    folder.mkdir()
    for day in range(count):
        with h5py.File(shutil.copyfile(model, folder / f"{day:05}.nc"), "r+") as file:
            file["time"][0] = day
            file["v"].resize(1, axis=0)
            file["v"][0] = np.tensordot(random.normal(size=30), patterns, 1)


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
