"""What a call is given to read: paths pass through, and each array is checked and gets a name."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from eofkit._errors import InputError
from eofkit._netcdf_form import holds_dates, lost_bounds, name_of, netcdf_form

_MODE_FIRST = re.compile(
    r"(eof|heterogeneous|adjoint|variance_fraction)(_.*)?|variance_by_level.*|.*eigenvalue.*|residual|separated"
    r"|singular_value|squared_covariance_fraction|correlation|p_value"
    r"|pair|multiplier_(real|imag)|period|e_folding|ratio"
)
_MODE_LAST = re.compile(r"pc(_(left|right|real|imag|amplitude|phase|filtered))?|rotation|effective_samples")
_MEANS = ("mean", "mean_left", "mean_right")
# The dimensions that the library takes for time by their names.
_TIME_NAME = re.compile(r"times?|t|(valid|ocean)_time|time_(counter|centered|instant)|date|month|year", re.I)
_PLACE_NAME = re.compile(r"lat(itude)?|lon(gitude)?", re.I)


class Inputs:
    """Methods that take `keywords` replace there what they have dealt with."""

    def __init__(self, folder: Path, notices: list[str]) -> None:
        self.arrays: dict[Path, xr.Dataset] = {}  # By the names that the library knows them by.
        self.mode_numbers: Any = None  # The caller's, of modes that were numbered anew.
        self._folder = folder
        self._notices = notices
        self._sources: set[str] = set()  # The files that xarray took the arrays from.
        self._map_shapes: list[tuple[int, ...]] = []  # Those of saved modes.

    def add_modes(self, modes: object, may_renumber: bool) -> str:
        if isinstance(modes, xr.Dataset) and "mode" in modes.coords:
            self._note_sources(modes)
            modes = _with_mode_axis(modes) if modes.mode.ndim == 0 else modes
            self._map_shapes = [modes[name].shape for name in _MEANS if name in modes]
            if may_renumber:
                self.mode_numbers = modes.mode.variable
                modes = _numbered_anew(modes)
        return os.path.expanduser(self._path_for(modes, "modes"))

    def add_series(self, series: object) -> str:
        if isinstance(series, pd.Series | pd.DataFrame):
            series = _table_as_array(series)
        elif isinstance(series, xr.DataArray):
            series = series.rename("series") if series.name is None else series
            if str(series.name).startswith("pc"):
                self._notices.append(
                    "A DataArray does not record how the modes were prepared, so the field gets only the "
                    "steps that are asked for. Give the Dataset to repeat them."
                )
        return os.path.expanduser(self._path_for(series, "series"))

    def add_data(self, data: Any, keywords: dict[str, Any], may_be_one_map: bool) -> list[str]:
        if isinstance(data, pd.DataFrame):
            data = xr.DataArray(data)
        elif _is_bare_array(data):
            data = self._labelled(data, keywords.pop("time_dim", None))
        items = _listed(data)
        labelled = [item for item in items if isinstance(item, xr.DataArray | xr.Dataset)]
        for item in labelled:
            _require_entries(item)
        arrays = [item for item in items if isinstance(item, xr.DataArray)]
        for array in arrays:
            self._vet(array, keywords, may_be_one_map)
        if len(arrays) == len(items) and keywords.get("var") is None:
            keywords["var"] = list(dict.fromkeys(map(name_of, arrays)))
        # Inputs without dates are taken in the order of their names, so all have one stem.
        stem = "DataArray" if len(arrays) == len(labelled) else "Dataset"
        return [self._path_for(item, stem) for item in items]

    def add_options(self, keywords: dict[str, Any]) -> None:
        for keyword in ("mask", "weights"):
            if isinstance(array := keywords.get(keyword), xr.DataArray):
                if keyword == "mask" and _has_time(array.squeeze()):
                    raise InputError(
                        "mask chooses points for all times. To hide values, use data.where(mask)."
                    )
                keywords[keyword] = f"{self._path_for(array, keyword)}:{name_of(array)}"
        if keywords.get("grid") is not None:
            keywords["grid"] = [self._path_for(grid, "grid") for grid in _listed(keywords["grid"])]

    def protect_from(self, output: Any) -> None:
        """The library guards the files that it is told of."""
        for source in self._sources:
            if os.path.exists(source) and Path(output).resolve().is_relative_to(Path(source).resolve()):
                raise InputError(f"{output}: an input was opened from {source}, which is never overwritten.")

    def _vet(self, array: xr.DataArray, keywords: dict[str, Any], may_be_one_map: bool) -> None:
        way_out = f"Give the Dataset, with var={name_of(array)!r}"
        if array.ndim < 2:
            raise InputError(f"an array of shape {array.shape} is no field. {way_out}, for ragged stations.")
        if array.ndim == 2 and keywords.get("time_dim") is None and not (may_be_one_map or _has_time(array)):
            if _has_places(array):
                raise InputError(
                    f"neither {array.dims[0]} nor {array.dims[1]} is time. Name the samples' with time_dim."
                )
            keywords["time_dim"] = str(array.dims[1])
            self._notices.append(f"No dimension is time, so {array.dims[1]} is taken. time_dim chooses.")
        if bounds := lost_bounds(array):
            self._notices.append(
                f"A DataArray lacks {', '.join(bounds)}, so weights and months come from the coordinates "
                f"alone. {way_out}, to use them."
            )

    def _labelled(self, values: Any, time_axis: object) -> xr.DataArray:
        shape = values.shape
        if time_axis is None:
            fitting = [
                axis for axis in range(len(shape)) if shape[:axis] + shape[axis + 1 :] in self._map_shapes
            ]
            if len(fitting) > 1:
                raise InputError(f"several axes of the shape {shape} could be time. Choose with time_dim.")
            time_axis = fitting[0] if fitting else int(len(shape) == 2)
            if not fitting:
                self._notices.append(
                    f"Axis {time_axis} of the array of shape {shape} is taken for time. time_dim chooses."
                )
        if not isinstance(time_axis, int | np.integer) or not -len(shape) <= time_axis < len(shape):
            raise InputError(f"time_dim is {time_axis!r}, but must number an axis of the shape {shape}.")
        dimensions = ["point"] if len(shape) == 2 else [f"dim_{axis}" for axis in range(len(shape) - 1)]
        dimensions.insert(int(time_axis) % len(shape), "time")
        return xr.DataArray(values, dims=dimensions, name="field")

    def _path_for(self, item: object, role: str) -> str:
        if isinstance(item, str | os.PathLike):
            return os.fsdecode(item)
        if not isinstance(item, xr.DataArray | xr.Dataset):
            raise TypeError(
                "eofkit takes paths, DataArrays and Datasets, or one NumPy or dask array, "
                f"and not this {type(item).__name__}."
            )
        require_known_shape(tuple(item.sizes.values()))
        self._note_sources(item)
        path = self._folder / (f"{role}_{len(self.arrays)}" if self._folder / role in self.arrays else role)
        self.arrays[path] = netcdf_form(item)
        return str(path)

    def _note_sources(self, item: xr.DataArray | xr.Dataset) -> None:
        variables = item.variables if isinstance(item, xr.Dataset) else item.coords
        encodings = [item.encoding, *(variable.encoding for variable in variables.values())]
        self._sources.update(str(encoding["source"]) for encoding in encodings if "source" in encoding)


def paths_of(items: object) -> list[str]:
    """For a command that takes no arrays."""
    paths = []
    for item in _listed(items):
        if not isinstance(item, str | os.PathLike):
            raise TypeError(f"a catalog lists files, so it takes paths and not this {type(item).__name__}.")
        paths.append(os.fsdecode(item))
    return paths


def require_known_shape(shape: tuple[int, ...]) -> None:
    if np.isnan(shape).any():
        raise InputError(f"dask does not know the shape {shape}. Call the array's compute_chunk_sizes().")


def _require_entries(data: xr.DataArray | xr.Dataset) -> None:
    """A file may have an empty dimension that it does not use."""
    names = data.dims if isinstance(data, xr.DataArray) else data.indexes
    if empty := [name for name in names if data.sizes.get(name) == 0]:
        raise InputError(f"{empty[0]} is empty. xarray's slices must run the way that the coordinate does.")


def _table_as_array(table: "pd.Series[Any] | pd.DataFrame") -> xr.DataArray:
    """Time is the index, or else the only column of dates."""
    if isinstance(table, pd.Series):
        table = table.to_frame("series" if table.name is None else table.name)
    dated = [name for name, column in table.items() if holds_dates(xr.DataArray(column.to_numpy()).variable)]
    if len(dated) == 1 and pd.api.types.is_numeric_dtype(table.index):
        table = table.set_index(dated[0])
    if table.index.nlevels > 1 or table.empty:
        raise InputError(
            "the series need values, and one index of dates. pd.to_datetime makes one from parts."
        )
    if others := [name for name, column in table.items() if not pd.api.types.is_numeric_dtype(column)]:
        raise InputError(f"the column {others[0]!r} holds no numbers. Drop it, or make it the index.")
    coordinates = {"time": table.index.rename("time"), "column": list(map(str, table.columns))}
    return xr.DataArray(table.to_numpy("f8", na_value=np.nan), coordinates, ["time", "column"], "value")


def _is_bare_array(data: Any) -> bool:
    are_paths = isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "UO"
    return hasattr(data, "__array_function__") and not isinstance(data, xr.DataArray) and not are_paths


def _listed(items: object) -> list[object]:
    """A mapping's keys are no paths, and to iterate over an array of any library would read it."""
    is_one = isinstance(items, str | Mapping | xr.DataArray) or len(getattr(items, "shape", ())) > 1
    return list(items) if isinstance(items, Iterable) and not is_one else [items]


def _has_time(array: xr.DataArray) -> bool:
    """As the library judges it."""

    def is_time(name: object, held: xr.Variable) -> bool:
        is_marked = held.attrs.get("standard_name") == "time" or held.attrs.get("axis") in ("T", "t")
        has_dates = holds_dates(held) or " since " in str(held.attrs.get("units"))
        return held.ndim == 1 and (has_dates or (is_marked and name in array.dims))

    return any(_TIME_NAME.fullmatch(str(name)) for name in array.dims) or any(
        is_time(name, held.variable) for name, held in array.coords.items()
    )


def _has_places(array: xr.DataArray) -> bool:
    """Then it is no bare matrix, whose columns are its samples."""
    return any(
        _PLACE_NAME.fullmatch(str(name)) or held.attrs.keys() & {"units", "axis", "standard_name"}
        for name, held in array.coords.items()
        if held.ndim > 0
    )


def _numbered_anew(modes: xr.Dataset) -> xr.Dataset:
    """From 1. The other mode of a pair, if it was left out, gets a number after the last."""
    count = modes.sizes["mode"]
    if "pair" in modes.data_vars:
        numbers = {0: 0} | {old: new for new, old in enumerate(modes.mode.values.tolist(), 1)}
        pairs = [numbers.get(old, count + 1) for old in modes["pair"].values.tolist()]
        modes = modes.assign(pair=modes["pair"].copy(data=pairs))
    return modes.assign_coords(mode=np.arange(1, count + 1))


def _with_mode_axis(modes: xr.Dataset) -> xr.Dataset:
    """Undoes `sel(mode=N)`."""
    restored = {
        name: array.expand_dims("mode", 0 if _MODE_FIRST.fullmatch(str(name)) else array.ndim)
        for name, array in modes.data_vars.items()
        if _MODE_FIRST.fullmatch(str(name)) or _MODE_LAST.fullmatch(str(name))
    }
    return modes.drop_vars(["mode", *restored]).assign(restored)
