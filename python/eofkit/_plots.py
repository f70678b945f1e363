"""A mode or the spectrum, drawn with matplotlib."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from xarray.plot.accessor import DatasetPlotAccessor

from eofkit._errors import InputError
from eofkit._maps import draw_map, label, one_map

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OTHER_FORMS = {"unit", "correlation", "real", "imag"}  # Of a pattern that is drawn in another.
_SERIES = ("pc", "pc_filtered", "pc_left", "pc_right", "pc_real", "pc_imag")
_SPECTRA = {  # What each method orders its modes by, and the factor that it is shown with.
    "cca": ("correlation", "correlation", 1),
    "mca": ("squared_covariance_fraction", "squared covariance (%)", 100),
    "pop": ("e_folding", "e-folding time (steps)", 1),
    "lfca": ("ratio", "share of slow variance", 1),
}
_VARIANCE = ("variance_fraction", "variance (%)", 100)


class Plots(DatasetPlotAccessor):
    """`modes.plot(2)` and `modes.plot.spectrum()`, beside the plots that any Dataset has."""

    __slots__ = ()

    def __call__(self, mode: int | None = None, **places: object) -> "Figure":
        """The maps and the series of a mode, by default the first.

        `places` choose along other axes, as in `depth=100` or `lag=3`. The default is the nearest to 0.
        """
        chosen = _one_mode(self._ds, mode)
        patterns = [array for name, array in chosen.data_vars.items() if _is_pattern(str(name))]
        if unknown := places.keys() - {dimension for array in patterns for dimension in array.dims}:
            raise InputError(f"no pattern has the dimension {min(unknown)!r}.")
        maps = [one_map(pattern, places) for pattern in patterns]
        series = [chosen[name] for name in _SERIES if name in chosen and chosen[name].ndim > 0]
        if not maps and not series:
            raise InputError("this Dataset has neither patterns nor series.")

        heights = [2] * len(maps) + [1] * bool(series)
        figure = _new_figure(8, 1.7 * sum(heights) + 0.5)
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for panel, values in zip(panels, maps, strict=False):
            marks = one_map(chosen["significant"], places) == 1 if "significant" in chosen else None
            draw_map(panel, values, marks)
        if series:
            _draw_series(panels[-1], series)
        figure.suptitle(_title(chosen), parse_math=False)
        return figure

    def spectrum(self, ax: Any = None) -> "Figure":
        """What orders the modes. Variance has the bootstrap's interval, or else the error of North's rule."""
        from matplotlib import ticker

        result = self._ds
        own = _SPECTRA.get(result.attrs.get("method", ""), _VARIANCE)
        name, heading, factor = own if own[0] in result else _VARIANCE  # A projection has only that.
        if name not in result:
            raise InputError(f"this Dataset has no {name}, and so no spectrum.")
        ax = ax or _new_figure(6, 3.5).subplots()
        numbers = np.ravel(result["mode"])
        ax.plot(numbers, factor * np.ravel(result[name]), "o")
        if name == "variance_fraction" and (ends := _interval(result)) is not None:
            ax.vlines(numbers, *(factor * ends))
        ax.set(xlabel="mode", ylabel=heading, ylim=(0, None))
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        figure: Figure = ax.figure
        return figure


def _new_figure(width: float, height: float) -> "Figure":
    from eofkit._figure import new_figure  # matplotlib is optional.

    return new_figure(width, height)


def _one_mode(result: xr.Dataset, mode: int | None) -> xr.Dataset:
    numbers = np.ravel(result["mode"]).tolist() if "mode" in result.coords else []
    if not numbers or mode not in [None, *numbers]:
        raise InputError(f"there is no mode {1 if mode is None else mode!r}. The modes are {numbers}.")
    return result.sel(mode=mode or numbers[0]) if "mode" in result.dims else result


def _is_pattern(name: str) -> bool:
    first, *others = name.split("_")
    return first in ("eof", "slope") and not _OTHER_FORMS.intersection(others[:1] + others[-1:])


def _title(mode: xr.Dataset) -> str:
    parts = [f"Mode {mode['mode'].item()}"]
    if "series_name" in mode:
        parts.append(str(mode["series_name"].values.item()))
    for name, form in {
        "variance_fraction": "{:.1%} of the variance",
        "squared_covariance_fraction": "{:.1%} of the squared covariance",
        "period": "period {:.4g} steps",
    }.items():
        if name in mode and np.isfinite(mode[name]):
            parts.append(form.format(float(mode[name])))
    return ", ".join(parts)


def _interval(result: xr.Dataset) -> Any:
    """Both ends, in fractions of the variance. Errors are those of the modes before any rotation."""
    if "rotation" in result or not {"eigenvalue", "eigenvalue_error", "total_variance"} <= result.keys():
        return None
    if "eigenvalue_interval" in result:
        ends = result["eigenvalue_interval"].values.reshape(-1, 2).T
    else:
        ends = np.ravel(result["eigenvalue"]) + np.outer([-1, 1], result["eigenvalue_error"])
    return ends / float(result["total_variance"])


def _draw_series(panel: Any, series: list[xr.DataArray]) -> None:
    """Members of an ensemble get a line each."""
    for number, values in enumerate(series):
        time: Hashable = values.dims[0]
        lines = panel.plot(
            _numbers_or_dates(values[time]), values.values.reshape(len(values), -1), lw=0.8, c=f"C{number}"
        )
        lines[0].set_label(str(values.name))
    panel.axhline(0, color="0.6", lw=0.5)
    panel.set_xlabel(label(series[0][series[0].dims[0]]), parse_math=False)
    panel.margins(x=0)
    if len(series) > 1:
        panel.legend(loc="upper left", ncols=len(series), fontsize="small")


def _numbers_or_dates(time: xr.DataArray) -> Any:
    """matplotlib knows only the standard calendar, so dates in others become years."""
    if not hasattr(first := time.values[0], "calendar"):
        return time.values
    starts = {
        year: first.replace(year=year, month=1, day=1, hour=0, minute=0, second=0)
        for date in time.values
        for year in (date.year, date.year + 1)
    }
    return [d.year + (d - starts[d.year]) / (starts[d.year + 1] - starts[d.year]) for d in time.values]
