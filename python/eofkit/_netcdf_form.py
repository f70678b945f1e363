"""From what users hold to a Dataset that NetCDF can describe, with the same values that they see."""

import datetime
import re
from collections.abc import Hashable, Mapping
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from eofkit._errors import InputError

# Attributes that xarray moves into the encoding, and that give meaning rather than storage.
_LINKS = ("bounds", "climatology", "cell_measures", "formula_terms", "grid_mapping")
# xarray keeps these through unpacking and arithmetic, after which they would mask good values.
_STALE = ("valid_range", "valid_min", "valid_max")
_UNDECODED = ("_FillValue", "missing_value", "scale_factor", "add_offset")
_OF_ENCODED_TIMES = ("units", "calendar", "dtype")
_RESERVED = ("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_NCProperties")


def name_of(array: xr.DataArray) -> str:
    """One that NetCDF and the options allow."""
    name = "field" if array.name is None else re.sub(r"^\W|[/:\x00-\x1f]|\s$|^$", "_", str(array.name))
    return f"{name}_field" if name in array.coords or name in array.dims else name


def holds_dates(variable: xr.Variable) -> bool:
    dates = cftime.datetime | datetime.date | pd.Period
    return variable.dtype.kind == "M" or isinstance(_first_object(variable), dates)


def lost_bounds(array: xr.DataArray) -> list[str]:
    """Those that its coordinates name. They have a dimension of their own, so only a Dataset holds them."""
    return [name for held in array.coords.values() if isinstance(name := _bounds_of(held.variable), str)]


def netcdf_form(data: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """Shares the values of `data`, and loads none. If a field must change its type, its encoding says so."""
    types: dict[Hashable, np.dtype[Any]] = {}
    if isinstance(data, xr.DataArray):
        types[name_of(data)] = _type_for(data)
        data = data.to_dataset(name=name_of(data))
    stacked = [name for name in data.dims if name in data.indexes and data.indexes[name].nlevels > 1]
    dataset = _with_plain_indexes(data.reset_index(stacked) if stacked else data)
    dataset = _with_plain_bounds(dataset.drop_vars(_unusable(dataset))).copy(deep=False)
    dataset.attrs, dataset.encoding = _storable_attributes(dataset.attrs), {}
    for name, variable in dataset.variables.items():
        links = {key: variable.encoding[key] for key in _LINKS if key in variable.encoding}
        attributes = _storable_attributes(links | variable.attrs)
        if _is_decoded(attributes):
            attributes = {key: value for key, value in attributes.items() if key not in _STALE}
            attributes |= _unpacked_flags(variable)
        is_dated = holds_dates(variable)
        if is_dated or variable.dtype.kind == "m":  # Encoding sets these, and refuses any that are left over.
            attributes = {key: value for key, value in attributes.items() if key not in _OF_ENCODED_TIMES}
        variable.attrs = attributes
        chunks = {key: variable.encoding[key] for key in ["preferred_chunks"] if key in variable.encoding}
        variable.encoding = _time_encoding(variable) if is_dated else chunks
        if types.get(name, variable.dtype) != variable.dtype:
            variable.encoding["dtype"] = types[name]
    return dataset


def _is_decoded(attributes: Mapping[Any, Any]) -> bool:
    return not any(key in attributes for key in _UNDECODED)


def _unpacked_flags(variable: xr.Variable) -> dict[str, Any]:
    """Flags for land or cloud that xarray has unpacked like data, as missing values, rounded alike."""
    is_unpacked = variable.dtype.kind == "f" and variable.encoding.keys() & {"scale_factor", "add_offset"}
    stored = np.ravel(variable.attrs.get("flag_values", []))
    if not is_unpacked or stored.dtype.kind not in "iuf" or not stored.any():
        return {}
    flags = stored[stored != 0].astype(variable.dtype)
    flags *= variable.encoding.get("scale_factor", 1)
    flags += variable.encoding.get("add_offset", 0)
    return {"missing_value": flags, "flag_values": flags}


def _type_for(array: xr.DataArray) -> np.dtype[Any]:
    """Integers become reals, since NetCDF takes one value of each of their types for missing."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"the values must be real numbers, and not of the type {array.dtype}.")
    is_integer = array.dtype.kind in "iu" and array.dtype.itemsize > 1 and _is_decoded(array.attrs)
    dtype: np.dtype[Any] = array.dtype
    return np.dtype(f"f{4 if dtype.itemsize == 2 else 8}") if is_integer else dtype


def _with_plain_indexes(dataset: xr.Dataset) -> xr.Dataset:
    """Periods start, intervals are at their middles, and times keep their local dates."""
    for name, index in dataset.indexes.items():
        if isinstance(index, pd.IntervalIndex):
            plain = index.mid
        elif isinstance(index, pd.PeriodIndex):
            plain = index.to_timestamp()
        elif getattr(index, "tz", None) is not None or index.inferred_type == "date":
            plain = pd.DatetimeIndex(index).tz_localize(None)
        else:
            continue
        dataset = dataset.assign_coords({name: (dataset[name].dims, plain.to_numpy(), dataset[name].attrs)})
    return dataset


def _with_plain_bounds(dataset: xr.Dataset) -> xr.Dataset:
    """Undoes what `transpose`, `concat` and `where` do to bounds. The library checks what is left of them."""
    variables = dataset.variables
    owners = {name: one for one in variables.values() if isinstance(name := _bounds_of(one), str)}
    fields = [one for name, one in variables.items() if name not in owners and one.ndim > 1]
    for name in owners.keys() & variables.keys():
        bounds, own = variables[name], owners[name].dims
        added = [dimension for dimension in bounds.dims if dimension not in own]
        if added and bounds.size > 0 and set(own) <= set(bounds.dims):
            vertices = min(reversed(added), key=lambda one: sum(one in field.dims for field in fields))
            first = {dimension: 0 for dimension in added if dimension != vertices}
            if bounds.dims != (*own, vertices):
                dataset = dataset.assign({name: bounds.isel(first).transpose(*own, vertices)})
    return dataset


def _unusable(dataset: xr.Dataset) -> list[Hashable]:
    """What NetCDF cannot hold, and bounds of time that arithmetic on a whole Dataset has made durations."""
    variables = dataset.variables
    date_bounds = [_bounds_of(variable) for variable in variables.values() if holds_dates(variable)]
    return [
        name
        for name, variable in variables.items()
        if not _is_storable(variable) or (name in date_bounds and not holds_dates(variable))
    ]


def _bounds_of(variable: xr.Variable) -> object:
    return variable.attrs.get("bounds", variable.encoding.get("bounds"))


def _first_object(variable: xr.Variable) -> object:
    has_objects = variable.dtype.kind == "O" and variable.size > 0
    return np.asarray(variable[(0,) * variable.ndim].values).item() if has_objects else None


def _is_storable(variable: xr.Variable) -> bool:
    is_plain = isinstance(variable.dtype, np.dtype) and variable.dtype.kind in "biufSUMm"
    return is_plain or isinstance(_first_object(variable), str | bytes | cftime.datetime)


def _time_encoding(variable: xr.Variable) -> dict[str, Any]:
    kept = {key: variable.encoding[key] for key in ("units", "calendar") if key in variable.encoding}
    if str(kept.get("units")).startswith("nano"):  # In these, xarray encodes coarser dates as missing.
        del kept["units"]
    return {"units": "seconds since 1970-01-01", "dtype": "float64", "_FillValue": None} | kept


def _storable_attributes(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    def is_number(item: object) -> bool:
        return np.isscalar(item) and np.asarray(item).dtype.char in "bBhHiIlLqQfd"

    def is_storable(key: object, value: Any) -> bool:
        items = value if isinstance(value, list | tuple) else np.ravel(value)
        is_named = isinstance(key, str) and key.isidentifier() and key not in _RESERVED
        return is_named and (isinstance(value, str) or all(map(is_number, items)))

    return {key: value for key, value in attributes.items() if is_storable(key, value)}
