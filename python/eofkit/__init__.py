"""Exact EOFs of large climate fields.

    modes = eofkit.eof(sst, modes=10, anomaly="monthly", lat=(20, 80))
    pcs = eofkit.project(modes, other)

Keywords are the long options of the `eofkit` command, with underscores.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from eofkit._errors import ConvergenceError, Error, InputError, Notice

if TYPE_CHECKING:
    from eofkit._commands import (
        __version__,
        catalog,
        cca,
        eof,
        extract,
        index,
        lfca,
        mca,
        pop,
        prepare,
        project,
        reconstruct,
        regress,
        report,
        stats,
    )
else:

    def __getattr__(name: str) -> object:
        """Loads xarray and the library on first use, so that the `eofkit` command starts without them."""
        if name not in __all__:
            raise AttributeError(f"module 'eofkit' has no attribute {name!r}")
        return getattr(import_module("eofkit._commands"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "ConvergenceError",
    "Error",
    "InputError",
    "Notice",
    "__version__",
    "catalog",
    "cca",
    "eof",
    "extract",
    "index",
    "lfca",
    "mca",
    "pop",
    "prepare",
    "project",
    "reconstruct",
    "regress",
    "report",
    "stats",
]
