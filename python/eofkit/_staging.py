"""How a Dataset reaches the library: where it lies in memory, or else through a NetCDF file."""

import math
import zlib
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray import conventions

from eofkit._team import Team

_SLAB_BYTES = 64 << 20

Attributes = dict[str, str | NDArray[Any]]


class HeldVariable(NamedTuple):
    name: str
    dimensions: list[str]
    attributes: Attributes
    values: NDArray[Any]  # Strings are bytes, along one more axis.


class Held(NamedTuple):
    """A Dataset in CF's encoding, and the name that it has in the call."""

    name: bytes
    attributes: Attributes
    variables: list[HeldVariable]


@contextmanager
def hand_over(arrays: Mapping[Path, xr.Dataset], team: Team, is_for_job: bool) -> Iterator[list[Held]]:
    """Collective. Inside, each path names its Dataset: in a job's ranks, or here once the list is mounted."""
    held = []

    def stage() -> None:
        for path, dataset in arrays.items():
            if team.is_alone and not is_for_job and is_in_memory(dataset):
                held.append(hold(dataset, path))
            elif team.is_root:
                write(dataset, path)

    team.agree(stage)
    yield held


def fingerprint(arrays: Mapping[Path, xr.Dataset]) -> object:
    """Of lazy values, only the shapes."""
    return [
        (name, variable.shape, zlib.crc32(np.ascontiguousarray(variable.values).view("u1").data))
        if variable._in_memory and variable.dtype.kind != "O"
        else (name, variable.shape)
        for dataset in arrays.values()
        for name, variable in dataset.variables.items()
    ]


def is_in_memory(dataset: xr.Dataset) -> bool:
    """But for a small part, such as bounds that nobody has looked at yet."""
    lazy = sum(variable.nbytes for variable in dataset.variables.values() if not variable._in_memory)
    return lazy <= dataset.nbytes / 4


def hold(dataset: xr.Dataset, path: Path) -> Held:
    """Shares the values of the fields, if they are aligned and in the machine's byte order."""
    dataset = dataset.compute()
    fields = _fields_of(dataset)
    cf: Any = conventions  # It has types only in some releases.
    others, attributes = cf.cf_encoder(*cf.encode_dataset_coordinates(dataset.drop_vars(fields)))
    held = [_held_variable(name, variable, dict(variable.attrs)) for name, variable in others.items()]
    held += [_held_variable(name, field.variable, _attributes_of(field)) for name, field in fields.items()]
    held.sort(key=lambda variable: variable.name)  # As in a file.
    return Held(bytes(path), _held_attributes(attributes), held)


def write(dataset: xr.Dataset, path: Path) -> None:
    """dask works out its graph once, and other fields go a slab at a time."""
    fields = _fields_of(dataset)
    dataset.drop_vars(fields).to_netcdf(path, engine="netcdf4")
    with netCDF4.Dataset(path, "a") as file:
        for name, array in fields.items():
            declared = _declare(file, name, array)
            for slab in _slabs(array):
                declared[slab] = array.variable[slab].values


def _fields_of(dataset: xr.Dataset) -> dict[Hashable, xr.DataArray]:
    """The variables that need no encoding, and are kept from xarray's, which may copy them whole."""
    return {
        name: array
        for name, array in dataset.data_vars.items()
        if array.chunks is None and array.ndim > 1 and array.size > 0 and array.dtype.kind in "iuf"
    }


def _attributes_of(field: xr.DataArray) -> dict[Any, Any]:
    attributes = dict(field.attrs)
    if auxiliary := [str(coordinate) for coordinate in field.coords if coordinate not in field.dims]:
        attributes["coordinates"] = " ".join([*auxiliary, attributes.get("coordinates", "")]).strip()
    return attributes


def _held_variable(name: Hashable, variable: xr.Variable, attributes: dict[Any, Any]) -> HeldVariable:
    values = variable.values
    if values.dtype.kind in "OSU":
        strings = ["" if pd.isna(string) else string for string in values.flat]
        if not all(isinstance(string, bytes) for string in strings):
            strings, attributes["_Encoding"] = [str(string).encode() for string in strings], "utf-8"
        values = np.array(strings, "S").reshape(*values.shape, 1).view("u1")
    elif "_FillValue" in attributes:
        attributes["_FillValue"] = np.asarray(attributes["_FillValue"]).astype(values.dtype)
    dimensions = list(map(str, variable.dims))
    return HeldVariable(str(name), dimensions, _held_attributes(attributes), _native(values))


def _held_attributes(attributes: Mapping[Any, Any]) -> Attributes:
    return {
        name: value if isinstance(value, str) else _native(np.ravel(value))
        for name, value in attributes.items()
        if np.size(value) > 0
    }


def _native(values: NDArray[Any]) -> NDArray[Any]:
    return np.require(values, values.dtype.newbyteorder("="), ["ALIGNED"])


def _declare(file: Any, name: Hashable, array: xr.DataArray) -> Any:
    for dimension, length in array.sizes.items():
        if dimension not in file.dimensions:
            file.createDimension(dimension, length)
    stored = array.dtype.newbyteorder("=")
    attributes = _attributes_of(array)
    fill_value = attributes.pop("_FillValue", False)
    declared = file.createVariable(name, stored, array.dims, contiguous=True, fill_value=fill_value)
    declared.set_auto_maskandscale(False)
    declared.setncatts(attributes)
    return declared


def _slabs(array: xr.DataArray) -> Iterator[slice]:
    """Along the first dimension."""
    step = max(1, _SLAB_BYTES // (math.prod(array.shape[1:]) * array.dtype.itemsize))
    return (slice(first, first + step) for first in range(0, array.shape[0], step))
