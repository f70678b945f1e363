"""`eofkit info` on a long series of files, beside xarray."""

import sys
from collections.abc import Iterator
from functools import partial

import netCDF4
import numpy as np

from targets.figure import Figure, speed_up
from targets.program import Bench, timed

_FILES = 5000


def many_files(bench: Bench) -> Iterator[Figure]:
    axes = {"lat": ("degrees_north", np.arange(-88, 90, 4)), "lon": ("degrees_east", np.arange(0, 360, 4))}
    for day in range(_FILES):
        with netCDF4.Dataset(bench.scratch / f"{day:04}.nc", "w") as file:
            for name, (units, values) in {"time": ("days since 2000-01-01", np.array([day])), **axes}.items():
                file.createDimension(name, None if name == "time" else len(values))
                file.createVariable(name, np.float64, (name,))[:] = values
                file[name].units = units
            file.createVariable("v", np.float32, tuple(file.dimensions), compression="zlib")[0] = day

    # These options skip xarray's comparison of the files, as its manual advises for speed.
    opening = "xarray.open_mfdataset(sys.argv[1], data_vars='minimal', coords='minimal', compat='override')"
    pattern = f"{bench.scratch}/*.nc"
    runs = {
        "eofkit": partial(timed, [bench.eofkit, "info", pattern]),
        "xarray": partial(timed, [sys.executable, "-c", f"import sys, xarray; {opening}", pattern]),
    }
    ours, theirs = bench.medians(runs).values()
    yield speed_up(f"info on {_FILES} files: speed-up on xarray", ours, theirs, least=5)
