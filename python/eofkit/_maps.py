"""One pattern on one matplotlib panel, whatever its grid."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from eofkit._errors import InputError

_MOST_DOTS = 4000  # Of stippling.


def one_map(pattern: xr.DataArray, places: Mapping[Any, object]) -> xr.DataArray:
    """At most two dimensions. The horizontal ones are kept, unless `places` cut them."""
    for dimension in places.keys() & set(pattern.dims):
        try:
            pattern = pattern.isel({dimension: _nearest(pattern[dimension], places[dimension])})
        except ValueError:
            raise InputError(f"{dimension} has no {places[dimension]!r}.") from None
    horizontal = {name for axis in _position(pattern) for name in axis.dims}
    if not horizontal or places.keys() & {axis.name for axis in _position(pattern)}:
        horizontal = set([name for name in pattern.dims if name != "lag"][-2:])
    others = [name for name in pattern.dims if name not in horizontal]
    return _in_one_piece(pattern.isel({name: _nearest(pattern[name], None) for name in others}))


def draw_map(panel: Any, values: xr.DataArray, marks: xr.DataArray | None) -> None:
    """`marks` are the points to stipple."""
    cuts = [f"{name} {cut.values}" for name, cut in values.coords.items() if cut.ndim == 0 and name != "mode"]
    panel.set_title(", ".join([str(values.name), *cuts]), fontsize="medium", parse_math=False)
    axes = _axes(values)
    if len(axes) < 2:
        panel.plot(*axes, values.values, ".-")
        panel.set_xlabel(label(axes[0]) if axes else "", parse_math=False)
        return

    y, x = (axis.broadcast_like(values).transpose(*values.dims).values for axis in axes)
    words = str(values.name).split("_")  # Among them may be those of a variable's own name.
    is_phase = "phase" in words and values.attrs.get("units") == "rad"
    is_amplitude = "amplitude" in words and not is_phase and not (values < 0).any()
    end = np.pi if is_phase else np.nanmax(np.abs(values.values), initial=0) or 1
    colours = {
        "cmap": "twilight" if is_phase else "viridis" if is_amplitude else "RdBu_r",
        "vmin": 0 if is_amplitude else -end,
        "vmax": end,
    }
    if values.ndim == 2:
        drawn = panel.pcolormesh(x, y, values.values, rasterized=True, **colours)
    else:
        size = np.clip(4e4 / values.size, 1, 40)
        drawn = panel.scatter(x, y, size, values.values, linewidths=0, rasterized=True, **colours)
    if marks is not None:
        step = int(np.ceil((values.size / _MOST_DOTS) ** (1 / values.ndim)))
        some = (slice(None, None, step),) * values.ndim
        dotted = marks.values[some]
        panel.scatter(x[some][dotted], y[some][dotted], 1.5, "black", linewidths=0)
    panel.set_facecolor("0.8")
    panel.set_xlabel(label(axes[1]), parse_math=False)
    panel.set_ylabel(label(axes[0]), parse_math=False)
    panel.yaxis.set_inverted(axes[0].attrs.get("positive") == "down")
    panel.figure.colorbar(drawn, ax=panel).set_label(values.attrs.get("units", ""), parse_math=False)


def label(axis: xr.DataArray) -> str:
    return f"{axis.name} ({axis.attrs['units']})" if "units" in axis.attrs else str(axis.name)


def _nearest(axis: xr.DataArray, place: Any) -> int:
    if axis.dtype.kind in "iuf":
        offsets = axis.values - float(place or 0)
        return int(np.nanargmin(np.abs((offsets + 180) % 360 - 180 if _is_longitude(axis) else offsets)))
    return 0 if place is None else int(axis.values.tolist().index(place))


def _is_degrees(axis: xr.DataArray, name: str, direction: str) -> bool:
    has_units = re.match(f"degrees?_?{direction}", str(axis.attrs.get("units")).lower())
    return bool(has_units) or axis.attrs.get("standard_name", axis.name) in (name, name[:3])


def _is_longitude(axis: xr.DataArray) -> bool:
    return _is_degrees(axis, "longitude", "e")


def _position(values: xr.DataArray) -> list[xr.DataArray]:
    """Latitude and longitude, or nothing."""
    latitudes = [axis for axis in values.coords.values() if _is_degrees(axis, "latitude", "n")]
    longitudes = [axis for axis in values.coords.values() if _is_longitude(axis)]
    return [latitudes[0], longitudes[0]] if latitudes and longitudes else []


def _in_one_piece(values: xr.DataArray) -> xr.DataArray:
    """A box across the grid's seam, as `where` cuts it, has its two ends in the middle of the axis."""
    for name in values.dims:
        if _is_longitude(values[name]) and values.ndim == 2 and values.sizes[name] > 2:
            values = values.sortby(name)
            gaps = np.diff(values[name].values, append=values[name].values[0] + 360)
            if gaps.max() > 1.5 * max(gaps[-1], np.median(gaps)):
                values = values.roll({name: -1 - int(gaps.argmax())}, roll_coords=True)
    return values


def _axes(values: xr.DataArray) -> list[xr.DataArray]:
    """y and x, or one for each dimension. A grid that is torn on a plain map is drawn by its own rows."""
    position = _position(values)
    if position and all(axis.ndim > 0 for axis in position):
        y, x = position
        if values.ndim == 1:
            return position
        if np.isfinite(x).all() and np.isfinite(y).all():
            x = x.copy(data=np.unwrap(x.values, period=360))
            if x.ndim == 1 or np.abs(np.diff(x.values, axis=0)).max(initial=0) < 45:
                return [y, x]
    return [
        axis
        if axis.dtype.kind in "iuf"
        else xr.DataArray(np.arange(axis.size), dims=axis.dims, name=axis.name)
        for axis in (values[name] for name in values.dims)
    ]
