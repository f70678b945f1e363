"""Exact EOFs of large climate fields.

    modes = eofkit.eof(sst, modes=10, anomaly="monthly", lat=(20, 80))
    pcs = eofkit.project(modes, other)

Keywords are the long options of the `eofkit` command, with underscores.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from eofkit._errors import ConvergenceError, Error, InputError, Notice

_MODULES = {"Modes": "_modes", "PCA": "_pca"}

if TYPE_CHECKING:
    from eofkit import spark as spark
    from eofkit._commands import (
        __version__,
        batches,
        catalog,
        cca,
        eof,
        extract,
        index,
        info,
        lfca,
        mca,
        pop,
        prepare,
        project,
        rechunk,
        reconstruct,
        regress,
        report,
        stats,
        synth,
    )
    from eofkit._modes import Modes
    from eofkit._pca import PCA as PCA
else:

    def __getattr__(name: str) -> object:
        """Loads on first use, so that the `eofkit` command starts without xarray, and the rest without
        scikit-learn and Spark."""
        if name == "spark":
            return import_module("eofkit.spark")
        if name not in __all__ and name not in _MODULES:
            raise AttributeError(f"module 'eofkit' has no attribute {name!r}")
        return getattr(import_module(f"eofkit.{_MODULES.get(name, '_commands')}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "ConvergenceError",
    "Error",
    "InputError",
    "Modes",
    "Notice",
    "__version__",
    "batches",
    "catalog",
    "cca",
    "eof",
    "extract",
    "index",
    "info",
    "lfca",
    "mca",
    "pop",
    "prepare",
    "project",
    "rechunk",
    "reconstruct",
    "regress",
    "report",
    "stats",
    "synth",
]
