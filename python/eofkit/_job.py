"""One call from Python: its arrays are handed over, and its output becomes a Dataset."""

import os
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, cast

import numpy as np
import xarray as xr
from tqdm import tqdm

from eofkit._errors import Error, InputError, Notice
from eofkit._inputs import Inputs, paths_of
from eofkit._keywords import Settings, options_of, settings_for, take_fields
from eofkit._modes import Modes
from eofkit._mpi import check_communicator, local_job
from eofkit._runners import Call
from eofkit._serving import refuse_nested_call
from eofkit._staging import fingerprint, hand_over
from eofkit._team import Team

_one_at_a_time = threading.Lock()  # netCDF4, HDF5 and ARPACK each serve one thread.


_NOT_OPENED = (".zarr", ".csv", ".parquet", ".parq", ".pq")

Result = TypeVar("Result")


class Text(str):
    """A plan or a description, which a notebook shows as it would be printed."""

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(self)


def run(kind: type[Result], command: str, first: object, data: object, keywords: Mapping[str, Any]) -> Result:
    """`first` is the modes, an index's name or the left field. It and `data` are None if there is none.

    The result is of that `kind`, unless it is a plan, or an output that xarray is not asked to open.
    """
    refuse_nested_call()
    notices: list[str] = []
    try:
        with _one_at_a_time:
            return cast(Result, _Job(kind, command, keywords, notices).run(first, data))
    finally:
        for notice in notices:
            warnings.warn(notice, Notice, stacklevel=3)


class _Job:
    def __init__(self, kind: type, command: str, keywords: Mapping[str, Any], notices: list[str]) -> None:
        self._kind = kind
        self._notices = notices
        self._keywords = dict(keywords)
        self._comm = self._keywords.pop("comm", None)
        self._ranks = self._keywords.pop("ranks", None)
        self._is_quiet = self._keywords.pop("quiet", None) is not False
        self._call = Call(command, shows_progress=self._keywords.pop("progress", None))
        if self._comm is not None:
            check_communicator(self._comm)
        self._team = Team(self._comm)
        for keyword in ("output", "report", "stats", "scratch", "checkpoint"):
            if self._keywords.get(keyword) is not None:
                self._keywords[keyword] = os.path.expanduser(self._keywords[keyword])
        self._folder = self._team.from_root(self._make_folder)
        self._inputs = Inputs(self._folder, notices)

    def run(self, first: object, data: object) -> xr.Dataset | str | None:
        try:
            self._team.agree(lambda: self._compose(first, data))
            self._team.require_same(self._fingerprint)
            is_job = self._ranks not in (None, 1)
            with hand_over(self._inputs.arrays, self._team, is_job) as self._call.held:
                if is_job:
                    plan = self._call.run_as_job(local_job(self._ranks), self._hear)
                else:
                    plan = self._call.run_here(self._comm, self._hear)
            if self._kind is str or self._keywords.get("explain"):
                return Text(self._shortened(plan))
            return self._team.agree(self._result)
        except Error as error:
            message = self._shortened(str(error))
            if message.startswith("DataArray") and "grid=" in message:
                message += " A DataArray has lost what else its file says, so try the Dataset, with var."
            error.args = (message,)
            raise
        finally:
            if self._team.is_root:
                shutil.rmtree(self._folder, ignore_errors=True)

    def _make_folder(self) -> Path:
        """Other nodes must see it, and they do not see this one's temporary files."""
        parent = self._keywords.get("scratch")
        output = self._keywords.get("output")
        if parent is None and output is not None and "://" not in os.fspath(output):
            parent = Path(output).parent
        if parent is None and not self._team.is_alone:
            parent = "."
        try:
            return Path(tempfile.mkdtemp(prefix=".eofkit-", dir=parent)).absolute()
        except OSError as error:
            raise InputError(f"{parent}: no file can be made in this folder: {error.strerror}.") from None

    def _compose(self, first: object, data: object) -> None:
        """Fills in the call, and refuses wrong options before any array is written."""
        keywords = dict(self._keywords)
        if self._ranks is not None:
            if not isinstance(self._ranks, int | np.integer) or self._ranks < 1 or self._comm is not None:
                raise InputError("ranks takes a whole number from 1 up, and does not go with comm.")
            if keywords.get("explain") and "ranks" in options_of(self._call.command):
                keywords["ranks"], self._ranks = self._ranks, None
        command = self._call.command
        if keywords.get("output") is None and "output" in options_of(command):
            keywords["output"] = self._folder / "output.nc"
        fields: Settings = []
        if command == "index":
            self._call.operands.append(str(first))
        elif command == "regress":
            self._call.operands.append(self._inputs.add_series(first))
        elif command in ("project", "reconstruct", "report"):
            self._call.operands.append(self._inputs.add_modes(first, may_renumber=command != "report"))
        if command == "catalog":
            self._call.operands += paths_of(data)
        elif command in ("mca", "cca"):
            fields = self._add_fields(first, data, keywords)
        elif command not in ("reconstruct", "report", "synth"):
            may_be_one_map = command in ("prepare", "extract", "stats", "info", "rechunk")
            self._call.operands += self._inputs.add_data(data, keywords, may_be_one_map)
        self._inputs.add_options(keywords)
        for keyword in ("output", "report", "stats"):
            if keywords.get(keyword) is not None:
                self._inputs.protect_from(keywords[keyword])
        self._call.settings = fields + settings_for(command, keywords)
        self._call.check()

    def _add_fields(self, left: object, right: object, keywords: dict[str, Any]) -> Settings:
        """Returns the settings of both, in the order of a command line."""
        settings: Settings = []
        for side, own in enumerate(take_fields(self._call.command, keywords)):
            paths = self._inputs.add_data((left, right)[side], own, may_be_one_map=False)
            self._inputs.add_options(own)
            if side == 0:
                self._call.operands += paths
            else:
                settings += [("with", path) for path in paths]
            settings += settings_for(self._call.command, own)
        return settings

    def _fingerprint(self) -> object:
        return self._call.operands, self._call.settings, fingerprint(self._inputs.arrays)

    def _hear(self, is_notice: bool, text: str) -> None:
        # The command prints which axis it takes for time, and a call is quiet.
        if is_notice or " is a bare matrix: " in text:
            self._notices.append(self._shortened(text))
        elif not self._is_quiet:
            tqdm.write(f"eofkit: {self._shortened(text)}", file=sys.stderr)  # Above any bar.

    def _result(self) -> xr.Dataset | None:
        output = os.fspath(self._keywords.get("output") or "")
        if self._kind is NoneType or "://" in output or output.lower().rstrip("/").endswith(_NOT_OPENED):
            return None
        if self._keywords.get("output") is not None:
            result = xr.open_dataset(self._keywords["output"], engine="netcdf4")
        else:
            result = xr.load_dataset(self._folder / "output.nc", engine="netcdf4")
        for key, value in result.attrs.items():
            result.attrs[key] = self._shortened(value) if isinstance(value, str) else value
        if self._call.command == "project" and self._inputs.mode_numbers is not None:
            result.coords["mode"] = self._inputs.mode_numbers
        return Modes.of(result) if self._kind is Modes else result

    def _shortened(self, text: str) -> str:
        return text.replace(f"{self._folder}/", "")
