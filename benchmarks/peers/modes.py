"""Singular triplets, and the files that hold them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Modes:
    """A ≈ U diag(S) Vᵀ, with S descending. U has a row for each used point, in the grid's order."""

    u: Array
    s: Array
    v: Array

    def leading(self, count: int) -> "Modes":
        return Modes(self.u[:, :count], self.s[:count], self.v[:, :count])


def write_modes(path: Path, modes: Modes) -> None:
    with h5py.File(path, "w") as file:
        file["U"], file["S"], file["V"] = modes.u, modes.s, modes.v


def read_modes(path: Path) -> Modes:
    """Reads, as float64, either the matrices U, S and V or eofkit's NetCDF output for one variable."""
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    with file:
        if {"U", "S", "V"} <= set(file):
            return Modes(*(np.asarray(file[name], dtype=np.float64) for name in "USV"))
        if {"eof", "pc", "eigenvalue", "weight"} <= set(file):
            return _modes_of_eofs(file)
    raise ValueError(f"{path} holds neither U, S and V nor eof, pc, eigenvalue and weight")


def _modes_of_eofs(file: h5py.File) -> Modes:
    eigenvalue, pc = file["eigenvalue"][:], file["pc"][:]
    eof = file["eof"][:].reshape(len(eigenvalue), -1)
    used = np.isfinite(eof[0]) & (eof[0] != file["eof"].attrs.get("_FillValue", np.nan))
    weight = file["weight"][:].ravel()[used]
    degrees_of_freedom = len(pc) - 1
    return Modes(
        u=eof[:, used].T * np.sqrt(weight)[:, None] / np.sqrt(eigenvalue),
        s=np.sqrt(eigenvalue * degrees_of_freedom),
        v=pc / np.sqrt(degrees_of_freedom),
    )
