"""A figure of pyplot that a notebook shows once."""

from matplotlib import get_backend, pyplot
from matplotlib.figure import Figure


class _ShownOnce(Figure):  # type: ignore[misc]
    def _repr_mimebundle_(self, **_: object) -> None:
        """A notebook shows a cell's value, and then each figure that is still open."""
        if "inline" in get_backend():
            pyplot.close(self)


def new_figure(width: float, height: float) -> Figure:
    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=_ShownOnce)
