"""The Dataset that an analysis returns."""

import xarray as xr
from xarray.core.utils import UncachedAccessor

from eofkit._plots import Plots
from eofkit._summary import summary_html


class Modes(xr.Dataset):  # type: ignore[no-untyped-call]
    """A Dataset that shows a summary in a notebook, and whose `plot` draws a mode or the spectrum."""

    __slots__ = ()
    __module__ = "eofkit"

    @classmethod
    def of(cls, dataset: xr.Dataset) -> "Modes":
        """Shares the values and the file of a Dataset, such as `xarray.open_dataset("modes.nc")`."""
        modes = cls(dataset.variables, attrs=dataset.attrs).set_coords(list(dataset.coords))
        modes.encoding = dataset.encoding
        modes.set_close(dataset.close)
        return modes

    plot = UncachedAccessor(Plots)

    def _repr_html_(self) -> str:
        whole: str = super()._repr_html_()
        if summary := summary_html(self):
            return f"<div>{summary}<details><summary>Variables</summary>{whole}</details></div>"
        return whole
