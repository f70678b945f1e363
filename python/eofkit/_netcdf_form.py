"""From what users hold to a Dataset that NetCDF can describe, with the same values that they see."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import cftime
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eofkit._errors import InputError

# Attributes that xarray moves into the encoding, and that give meaning rather than storage.
_LINKS = ("bounds", "cell_measures", "formula_terms", "grid_mapping")
# xarray keeps these through unpacking and arithmetic, after which they would mask good values.
_STALE = ("valid_range", "valid_min", "valid_max")
_UNDECODED = ("_FillValue", "missing_value", "scale_factor", "add_offset")


def labelled(values: NDArray[Any], time_axis: int) -> xr.DataArray:
    if not -values.ndim <= time_axis < values.ndim:
        raise InputError(f"time_dim is {time_axis}, but the array has the shape {values.shape}.")
    dimensions = ["point"] if values.ndim == 2 else [f"dim_{axis}" for axis in range(values.ndim - 1)]
    dimensions.insert(time_axis % values.ndim, "time")
    return xr.DataArray(values, dims=dimensions)


def name_of(array: xr.DataArray) -> str:
    name = "field" if array.name is None else str(array.name).replace("/", "_")
    return f"{name}_field" if name in array.coords or name in array.dims else name


def lost_bounds(array: xr.DataArray) -> list[str]:
    """Those that its coordinates name. They have a dimension of their own, so only a Dataset holds them."""
    names = [held.attrs.get("bounds", held.encoding.get("bounds")) for held in array.coords.values()]
    return [name for name in names if isinstance(name, str)]


def netcdf_form(data: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """Shares the values of `data`, and loads none of its fields."""
    if isinstance(data, xr.DataArray):
        if data.dtype.kind not in "biuf":
            raise InputError(f"the values must be real numbers, and not of the type {data.dtype}.")
        data = data.to_dataset(name=name_of(data))
    stacked = [name for name in data.dims if name in data.indexes and data.indexes[name].nlevels > 1]
    dataset = data.reset_index(stacked) if stacked else data
    dataset = dataset.drop_vars([name for name, held in dataset.variables.items() if not _is_storable(held)])
    dataset = dataset.copy(deep=False)
    dataset.attrs, dataset.encoding = _storable_attributes(dataset.attrs), {}
    for variable in dataset.variables.values():
        links = {key: variable.encoding[key] for key in _LINKS if key in variable.encoding}
        attributes = _storable_attributes(links | variable.attrs)
        if not any(key in attributes for key in _UNDECODED):
            attributes = {key: value for key, value in attributes.items() if key not in _STALE}
        variable.attrs = attributes
        variable.encoding = _time_encoding(variable) if _holds_dates(variable) else {}
    return dataset


def _first(variable: xr.Variable) -> object:
    return variable[(0,) * variable.ndim].values.item() if variable.size else None


def _holds_dates(variable: xr.Variable) -> bool:
    kind = variable.dtype.kind
    return kind == "M" or (kind == "O" and isinstance(_first(variable), cftime.datetime))


def _is_storable(variable: xr.Variable) -> bool:
    return variable.dtype.kind in "biufSUMm" or isinstance(_first(variable), str | bytes | cftime.datetime)


def _time_encoding(variable: xr.Variable) -> dict[str, Any]:
    kept = {key: variable.encoding[key] for key in ("units", "calendar") if key in variable.encoding}
    return {"units": "seconds since 1970-01-01", "dtype": "float64", "_FillValue": None} | kept


def _storable_attributes(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    def is_storable(key: object, value: Any) -> bool:
        items = value if isinstance(value, list | tuple) or np.ndim(value) > 0 else [value]
        is_numeric = all(isinstance(item, Real) and not isinstance(item, bool) for item in items)
        return isinstance(key, str) and key.isidentifier() and (isinstance(value, str) or is_numeric)

    return {key: value for key, value in attributes.items() if is_storable(key, value)}
