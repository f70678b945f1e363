"""A gigabyte of GRIB from source to modes, beside cfgrib with NumPy, and beside CDO's conversion alone."""

import datetime
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import eccodes
import netCDF4
import numpy as np

from targets.figure import Figure, speed_up
from targets.program import Bench, timed

_ROWS, _COLUMNS, _MODES, _PLANTED = 361, 720, 20, 30
_BYTES = float(os.environ.get("EOFKIT_GRIB_BYTES", "1e9"))

# In float32 and through the Gram matrix, as in peers.tools.with_numpy. Neither tool saves an index.
_CFGRIB = f"""
import sys, numpy as np, scipy.linalg, xarray
path, output = sys.argv[1:]
field = xarray.open_dataset(path, engine="cfgrib", indexpath="").t2m
a = field.values
a -= a.mean(axis=0, dtype=np.float64).astype(a.dtype)
weight = np.cos(np.radians(field.latitude.values)).clip(0)
a *= np.sqrt(weight / weight.sum() / a.shape[2]).astype(a.dtype)[:, None]
a = a.reshape(len(a), -1)
largest = (len(a) - {_MODES}, len(a) - 1)
values, vectors = scipy.linalg.eigh((a @ a.T).astype(np.float64), subset_by_index=largest)
np.savez(output, eigenvalue=values[::-1] / (len(a) - 1), pc=vectors, eof=vectors.T.astype(a.dtype) @ a)
"""


def _write_analyses(path: Path) -> None:
    """Daily, at half a degree, in 16 bits of simple packing, as ERA5 comes."""
    rng = np.random.default_rng(0)
    amplitudes = 0.85 ** np.arange(_PLANTED, dtype=np.float32)
    patterns = amplitudes[:, None] * rng.standard_normal((_PLANTED, _ROWS * _COLUMNS), np.float32)
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib1")
    eccodes.codes_set_key_vals(
        handle,
        f"shortName=2t,bitsPerValue=16,Ni={_COLUMNS},Nj={_ROWS},iDirectionIncrement=500,jDirectionIncrement=500,"
        "latitudeOfFirstGridPoint=90000,latitudeOfLastGridPoint=-90000,longitudeOfLastGridPoint=359500",
    )
    day = datetime.date(2001, 1, 1)
    with path.open("wb") as file:
        while file.tell() < _BYTES:
            noise = 0.1 * rng.random(_ROWS * _COLUMNS, np.float32)
            eccodes.codes_set(handle, "dataDate", int(f"{day:%Y%m%d}"))
            eccodes.codes_set_values(
                handle, 280.0 + rng.standard_normal(_PLANTED, np.float32) @ patterns + noise
            )
            eccodes.codes_write(handle, file)
            day += datetime.timedelta(1)
    eccodes.codes_release(handle)


def grib(bench: Bench) -> Iterator[Figure]:
    path, by_numpy, by_cdo = (bench.scratch / name for name in ("in.grib", "numpy.npz", "cdo.nc"))
    _write_analyses(path)
    convert = ["cdo", "-s", "-P", bench.cores, "-f", "nc4", "copy", path, by_cdo]
    runs = bench.medians(
        {
            "eofkit": partial(bench.eof, [path, "--weights", "coslat", "-k", _MODES]),
            "cfgrib": partial(timed, [sys.executable, "-c", _CFGRIB, path, by_numpy]),
            "CDO": partial(timed, convert, leftovers=[by_cdo]),
        }
    )
    name = f"{path.stat().st_size / 1e9:.1f} GB of GRIB"
    yield speed_up(f"{name}: speed-up on cfgrib with NumPy", runs["eofkit"], runs["cfgrib"], least=5)
    yield speed_up(f"{name}: speed-up on CDO's conversion", runs["eofkit"], runs["CDO"], least=1)
    with netCDF4.Dataset(bench.scratch / "modes.nc") as modes:
        difference = abs(modes["eigenvalue"][:] / np.load(by_numpy)["eigenvalue"] - 1).max()
    yield Figure(f"{name}: eigenvalues' difference", float(difference), most=1e-3)
