"""One call from Python: its arrays become files in a temporary folder, and its output a Dataset."""

import os
import shutil
import sys
import tempfile
import threading
import warnings
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from eofkit._errors import Error, InputError, Notice
from eofkit._keywords import options_of, settings_for
from eofkit._netcdf_form import labelled, lost_bounds, name_of, netcdf_form
from eofkit._runners import Call, check_communicator
from eofkit._staging import stage
from eofkit._team import Team

_one_at_a_time = threading.Lock()  # netCDF4, HDF5 and ARPACK each serve one thread.


def run(command: str, operands: Sequence[object], data: object, keywords: Mapping[str, Any]) -> Any:
    """`operands` come before the inputs, as on the command line. `data` is None for a command with none."""
    job = _Job(command, keywords)
    try:
        with _one_at_a_time:
            return job.run(operands, data)
    finally:
        for notice in job.notices:
            warnings.warn(notice, Notice, stacklevel=3)


class _Job:
    def __init__(self, command: str, keywords: Mapping[str, Any]) -> None:
        self.notices: list[str] = []
        self._keywords = dict(keywords)
        self._comm = self._keywords.pop("comm", None)
        self._ranks = self._keywords.pop("ranks", None)
        self._is_quiet = self._keywords.pop("quiet", None) is not False
        self._call = Call(command)
        self._arrays: dict[str, xr.Dataset] = {}  # By the name of the file that stands for each.
        self._folder = Path()
        if self._comm is not None:
            check_communicator(self._comm)
        self._team = Team(self._comm)

    def run(self, operands: Sequence[object], data: object) -> xr.Dataset | str | None:
        self._folder = self._team.from_root(self._make_folder)
        try:
            self._team.agree(lambda: self._compose(operands, data))
            self._team.require_same(self._fingerprint)
            self._call.loans = self._team.agree(self._stage)
            if self._ranks not in (None, 1):
                plan = self._call.run_as_job(self._ranks, self._hear)
            else:
                plan = self._call.run_here(self._comm, self._hear)
            return self._shortened(plan) if self._keywords.get("explain") else self._team.agree(self._result)
        except Error as error:
            error.args = (self._shortened(str(error)),)
            raise
        finally:
            if self._team.is_root:
                shutil.rmtree(self._folder, ignore_errors=True)

    def _make_folder(self) -> Path:
        """Other nodes must see it, and they do not see this one's temporary files."""
        parent = self._keywords.get("scratch")
        if parent is None and self._keywords.get("output") is not None:
            parent = Path(self._keywords["output"]).parent
        if parent is None and not self._team.is_alone:
            parent = "."
        try:
            return Path(tempfile.mkdtemp(prefix=".eofkit-", dir=parent)).absolute()
        except OSError as error:
            raise InputError(f"{parent}: no file can be made in this folder: {error.strerror}.") from None

    def _compose(self, operands: Sequence[object], data: object) -> None:
        """Fills in the call, and refuses wrong options before any array is written."""
        keywords = dict(self._keywords)
        if self._ranks is not None:
            if not isinstance(self._ranks, int | np.integer) or self._ranks < 1 or self._comm is not None:
                raise InputError("ranks takes a whole number from 1 up, and does not go with comm.")
            if keywords.get("explain") and "ranks" in options_of(self._call.command):
                keywords["ranks"], self._ranks = self._ranks, None
        if keywords.get("output") is None:
            keywords["output"] = self._folder / "output.nc"
        elif os.fspath(keywords["output"]).lower().endswith(".csv"):
            raise InputError("output must be NetCDF, since the result is a Dataset. pandas writes CSV.")
        self._call.operands = [self._path_for(operand, "modes") for operand in operands]
        if self._call.command in ("eof", "index", "project"):
            self._call.operands += self._inputs(data, keywords)
        for keyword in ("mask", "weights"):
            if isinstance(array := keywords.get(keyword), xr.DataArray):
                keywords[keyword] = f"{self._path_for(array, keyword)}:{name_of(array)}"
        if keywords.get("grid") is not None:
            keywords["grid"] = [self._path_for(grid, "grid") for grid in _listed(keywords["grid"])]
        self._call.settings = settings_for(self._call.command, keywords)
        self._call.check()

    def _inputs(self, data: object, keywords: dict[str, Any]) -> list[str]:
        items = _listed(self._labelled(data, keywords) if isinstance(data, np.ndarray) else data)
        arrays = [item for item in items if isinstance(item, xr.DataArray)]
        for array in arrays:
            self._vet(array)
        if len(arrays) == len(items) and keywords.get("var") is None:
            keywords["var"] = list(dict.fromkeys(map(name_of, arrays)))
        return [self._path_for(item, type(item).__name__) for item in items]

    def _vet(self, array: xr.DataArray) -> None:
        way_out = f"Give the Dataset, with var={name_of(array)!r}"
        if array.ndim < 2:
            raise InputError(f"an array of shape {array.shape} is no field. {way_out}, for ragged stations.")
        if bounds := lost_bounds(array):
            self.notices.append(
                f"A DataArray lacks {', '.join(bounds)}, so weights and months come from the coordinates "
                f"alone. {way_out}, to use them."
            )

    def _labelled(self, values: Any, keywords: dict[str, Any]) -> xr.DataArray:
        time_axis = keywords.pop("time_dim", None)
        if time_axis is None:
            time_axis = 1 if values.ndim == 2 else 0
            self.notices.append(
                f"Axis {time_axis} of the array of shape {values.shape} is taken for time. time_dim chooses."
            )
        return labelled(values, int(time_axis))

    def _path_for(self, item: object, role: str) -> str:
        if isinstance(item, str | os.PathLike):
            return os.fsdecode(item)
        if not isinstance(item, xr.DataArray | xr.Dataset):
            raise TypeError(f"eofkit takes paths and arrays, and not this {type(item).__name__}.")
        name = f"{role}_{len(self._arrays)}" if role in self._arrays else role
        self._arrays[name] = netcdf_form(item)
        return str(self._folder / name)

    def _fingerprint(self) -> object:
        """Of lazy values, only the shapes."""
        arrays = [
            (name, variable.shape, zlib.crc32(np.ascontiguousarray(variable.values).view("u1").data))
            if variable._in_memory and variable.dtype.kind != "O"
            else (name, variable.shape)
            for dataset in self._arrays.values()
            for name, variable in dataset.variables.items()
        ]
        return self._call.operands, self._call.settings, arrays

    def _stage(self) -> list[Any]:
        may_lend = self._team.is_alone and self._ranks in (None, 1)
        arrays = self._arrays if self._team.is_root else {}
        return [loan for name, held in arrays.items() for loan in stage(held, self._folder / name, may_lend)]

    def _hear(self, is_notice: bool, text: str) -> None:
        if is_notice:
            self.notices.append(self._shortened(text))
        elif not self._is_quiet:
            print(f"eofkit: {self._shortened(text)}", file=sys.stderr)

    def _result(self) -> xr.Dataset | None:
        if self._call.command == "report":
            return None
        if self._keywords.get("output") is not None:
            return xr.open_dataset(self._keywords["output"], engine="netcdf4")
        result = xr.load_dataset(self._folder / "output.nc", engine="netcdf4")
        for key, value in result.attrs.items():
            result.attrs[key] = self._shortened(value) if isinstance(value, str) else value
        return result

    def _shortened(self, text: str) -> str:
        return text.replace(f"{self._folder}/", "")


def _listed(items: object) -> list[object]:
    if isinstance(items, Iterable) and not isinstance(items, str | xr.DataArray | xr.Dataset):
        return list(items)
    return [items]
