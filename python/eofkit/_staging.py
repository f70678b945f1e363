"""The library reads files, so each array gets one. Values in memory stay there, and are lent to it."""

import math
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import NDArray

_SLAB_BYTES = 64 << 20


class Loan(NamedTuple):
    """The values of a variable that a file only declares."""

    path: Path
    variable: str
    values: NDArray[Any]


def stage(dataset: xr.Dataset, path: Path, may_lend: bool) -> list[Loan]:
    """Writes what is not lent. dask works out its graph once, and other lazy fields go a slab at a time."""
    fields = {
        name: array
        for name, array in dataset.data_vars.items()
        if array.chunks is None and array.ndim > 1 and array.size > 0 and array.dtype.kind in "iuf"
    }
    dataset.drop_vars(fields).to_netcdf(path, engine="netcdf4")
    loans = []
    with netCDF4.Dataset(path, "a") as file:
        for name, array in fields.items():
            declared = _declare(file, name, array)
            if may_lend and array.variable._in_memory:
                loans.append(Loan(path, str(name), np.require(array.values, declared.dtype, "A")))
                continue
            for slab in _slabs(array):
                declared[slab] = array.variable[slab].values
    return loans


def _declare(file: Any, name: Hashable, array: xr.DataArray) -> Any:
    for dimension, length in array.sizes.items():
        if dimension not in file.dimensions:
            file.createDimension(dimension, length)
    stored = array.dtype.newbyteorder("=")
    attributes = dict(array.attrs)
    fill_value = attributes.pop("_FillValue", False)
    declared = file.createVariable(name, stored, array.dims, contiguous=True, fill_value=fill_value)
    declared.set_auto_maskandscale(False)
    if auxiliary := [str(coordinate) for coordinate in array.coords if coordinate not in array.dims]:
        attributes["coordinates"] = " ".join([*auxiliary, attributes.get("coordinates", "")]).strip()
    declared.setncatts(attributes)
    return declared


def _slabs(array: xr.DataArray) -> Iterator[slice]:
    """Along the first dimension."""
    step = max(1, _SLAB_BYTES // (math.prod(array.shape[1:]) * array.dtype.itemsize))
    return (slice(first, first + step) for first in range(0, array.shape[0], step))
