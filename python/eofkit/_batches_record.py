"""The prepared record behind `batches`: it is opened once, and any of its samples are then read as arrays."""

import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from tqdm import tqdm

from eofkit import _core
from eofkit._batches_ahead import read_ahead
from eofkit._errors import Error, InputError, error_for
from eofkit._inputs import Inputs
from eofkit._job import _one_at_a_time
from eofkit._keywords import settings_for
from eofkit._progress import progress_bar
from eofkit._signatures import NOT_FOR_BATCHES
from eofkit._staging import hand_over
from eofkit._team import Team

Numbers = NDArray[np.int64]
Values = list[NDArray[Any]]  # For each variable.

# A process that is forked during a read would inherit locks that nobody releases.
_not_forking = threading.Lock()
os.register_at_fork(
    before=_not_forking.acquire, after_in_parent=_not_forking.release, after_in_child=_not_forking.release
)


class Record:
    """Samples are numbered in order of time, and then of member. Forked processes share it."""

    def __init__(
        self, data: object, options: Mapping[str, Any], size: int, sharers: int, notices: list[str]
    ) -> None:
        """`size` is that of a batch. So many `sharers` divide the machine's memory, unless there is a cap."""
        scratch = options.get("scratch") and os.path.expanduser(options["scratch"])
        with _one_at_a_time, _folder_in(scratch) as folder:
            output = folder / "coordinates.nc"
            keywords = dict(options, scratch=scratch or folder.parent)
            self._samples = _open_samples(data, keywords, output, size, sharers, notices)
            lengths = dict(self._samples.sample_dimensions)
            # A field whose units are those of times or of durations is still read as numbers.
            with xr.open_dataset(output, engine="netcdf4", decode_times=False, decode_timedelta=False) as raw:
                self._maps = {name: _Map.of(raw[name]) for name in self._samples.names}
            with xr.open_dataset(output, engine="netcdf4") as written:
                grids = {axis for one in self._maps.values() for axis in one.dims}
                others = written.sizes.keys() - grids - lengths.keys()
                coordinates = written.coords.to_dataset().drop_dims(others, errors="ignore").load()
        coordinates.attrs = {}  # They tell of that file.
        self._entries = np.array(self._samples.entries, np.int64)
        self._axis, self._coordinates = _by_sample(coordinates, lengths, self._entries)
        for name in self._coordinates.variables.keys() - self._coordinates.indexes.keys():
            self._coordinates[name].values.flags.writeable = False  # An older DataArray shares them.
        self._has_own_threads = bool(options.get("threads"))

    def __len__(self) -> int:
        return len(self._entries)

    def read(self, batches: Sequence[Numbers], workers: int) -> Iterator[xr.DataArray | xr.Dataset]:
        """So many `workers` share the cores. Small batches are read several at a time, as a window."""
        if not batches:
            return
        size = max(map(len, batches))
        count = max(1, self._samples.most_held // (3 * size))
        windows = [batches[first : first + count] for first in range(0, len(batches), count)]
        threads = max(1, self._samples.threads // (1 if self._has_own_threads else workers))
        entries = [self._entries[np.concatenate(window)] for window in windows]
        epoch = _Epoch(self._samples, list(self._maps.values()), entries, threads)
        found = read_ahead(epoch.read, len(windows), epoch.close, self._samples.most_held >= 3 * size)
        pending = iter(windows)
        for values in found:  # `zip` would keep one window too many.
            first = 0
            for numbers in next(pending):
                yield self._labelled(numbers, [array[first : first + len(numbers)] for array in values])
                first += len(numbers)

    def _labelled(self, numbers: Numbers, values: Values) -> xr.DataArray | xr.Dataset:
        batch = self._coordinates.isel({self._axis: numbers}, missing_dims="ignore")
        pairs = zip(self._maps.items(), values, strict=True)
        fields = {name: ((self._axis, *one.dims), array, one.attrs) for (name, one), array in pairs}
        if len(fields) > 1:
            return batch.copy(deep=True).assign(fields)  # The caller may change its coordinates.
        name, (dims, array, attrs) = fields.popitem()
        return xr.DataArray(array, batch.coords, dims, name, attrs)


class _Map(NamedTuple):
    """One sample of a variable, without its values."""

    dims: tuple[Hashable, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    attrs: dict[Any, Any]

    @staticmethod
    def of(array: xr.DataArray) -> "_Map":
        return _Map(array.dims, array.shape, array.dtype, array.attrs)


def _by_sample(coordinates: xr.Dataset, lengths: dict[str, int], entries: Numbers) -> tuple[str, xr.Dataset]:
    """The name of the samples' axis, and the coordinates. Times and members without any are counted."""
    counted = {name: np.arange(length) for name, length in lengths.items() if name not in coordinates}
    coordinates = coordinates.assign_coords(counted)
    if not lengths:
        return "sample", coordinates
    axis = next(iter(lengths)) if len(lengths) == 1 else "sample"
    positions = np.unravel_index(entries, tuple(lengths.values()))
    return axis, coordinates.isel(
        {name: xr.DataArray(own, dims=axis) for name, own in zip(lengths, positions, strict=True)}
    )


class _Epoch:
    """Reads some windows of entries, one after another."""

    def __init__(
        self, samples: _core.Samples, maps: list[_Map], windows: list[Numbers], threads: int
    ) -> None:
        self._samples = samples
        self._windows = windows
        self._threads = threads
        self._pools = [_Pool((max(map(len, windows)), *one.shape), one.dtype) for one in maps]
        self._is_sound = False  # Whether the whole record has passed the checks of its values.
        with _library():
            self._pass = _core.Pass(samples, threads)

    def read(self, window: int) -> Values:
        entries = self._windows[window]
        buffers = [pool.take() for pool in self._pools]
        values = _read(self._pass, entries, buffers)
        # Checks take as long as there are files, so they come ever more seldom, and at the end.
        if (window + 1).bit_count() == 1 or window + 1 == len(self._windows):
            with _library():
                self._pass.check_files()
            if not self._is_sound and _looks_unsound(self._pass):
                self._check_record(buffers)
                values = _read(self._pass, entries, buffers)
        return values

    def close(self) -> None:
        with _library():
            self._pass.close()

    def _check_record(self, buffers: Values) -> None:
        """A part of it may look wrong by chance, so only the whole is refused."""
        with _library():
            self._pass.close()
            self._pass = _core.Pass(self._samples, self._threads)
        entries = np.array(self._samples.entries, np.int64)
        for first in range(0, len(entries), len(buffers[0])):
            if not threading.main_thread().is_alive():  # After Ctrl-C, the program waits for this thread.
                raise Error("the program has ended.")
            _read(self._pass, entries[first : first + len(buffers[0])], buffers)
        with _library():
            self._pass.check_values()
        self._is_sound = True


def _read(reader: _core.Pass, entries: Numbers, buffers: Values) -> Values:
    values = [buffer[: len(entries)] for buffer in buffers]
    with _library():
        reader.read(entries, values)
    return values


class _Pool:
    """Arrays whose memory is used again once no view of it is left. Fresh pages cost as much as a read."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape = shape
        self._dtype = dtype
        self._free: list[NDArray[Any]] = []

    def take(self) -> NDArray[Any]:
        memory = self._free.pop() if self._free else np.empty(prod(self._shape), self._dtype)
        lent = np.frombuffer(memory.data, self._dtype)  # Views refer to this, and not to `memory`.
        weakref.finalize(lent, _give_back, weakref.ref(self), memory).atexit = False
        return lent.reshape(self._shape)


def _give_back(reference: "weakref.ref[_Pool]", memory: NDArray[Any]) -> None:
    if (pool := reference()) is not None and len(pool._free) < 2:
        pool._free.append(memory)


@contextmanager
def _library() -> Iterator[None]:
    """Waits for its turn there, and raises its failures as the package's errors."""
    try:
        with _not_forking, _one_at_a_time:
            yield
    except _core.Failure as failure:
        raise _error_of(failure) from None


def _error_of(failure: _core.Failure, folder: Path | None = None) -> Error:
    exit_status, message = failure.args
    return error_for(exit_status, _text(message, folder))


def _text(data: bytes, folder: Path | None) -> str:
    """Arrays are named as files in the folder."""
    text = data.decode(errors="replace")
    return text if folder is None else text.replace(f"{folder}/", "")


def _looks_unsound(reader: _core.Pass) -> bool:
    try:
        with _library():
            reader.check_values()
    except InputError:
        return True
    return False


@contextmanager
def _folder_in(parent: str | None) -> Iterator[Path]:
    try:
        folder = tempfile.TemporaryDirectory(prefix=".eofkit-", dir=parent)
    except OSError as error:
        raise InputError(f"{parent}: no file can be made in this folder: {error.strerror}.") from None
    with folder as name:
        yield Path(name).absolute()


def _open_samples(
    data: object, keywords: dict[str, Any], output: Path, size: int, sharers: int, notices: list[str]
) -> _core.Samples:
    folder = output.parent
    is_quiet = keywords.pop("quiet", None) is not False
    shows_progress = keywords.pop("progress", None)
    if wrong := [name for name in NOT_FOR_BATCHES if name in keywords]:
        raise TypeError(f"batches() got an unexpected keyword argument {wrong[0]!r}.")
    inputs = Inputs(folder, notices)
    paths = inputs.add_data(data, keywords, may_be_one_map=False)
    inputs.add_options(keywords)
    try:
        settings = settings_for("prepare", keywords | {"output": output})
    except TypeError as error:
        raise TypeError(str(error).replace("prepare()", "batches()")) from None

    def hear(is_notice: bool, text: bytes) -> None:
        if is_notice:
            notices.append(_text(text, folder))
        elif not is_quiet:
            tqdm.write(f"eofkit: {_text(text, folder)}", file=sys.stderr)

    with hand_over(inputs.arrays, Team(None), False) as held, progress_bar(shows_progress) as show:
        try:
            return _core.open_samples(
                list(map(os.fsencode, paths)),
                [(name, os.fsencode(value)) for name, value in settings],
                held,
                size,
                sharers,
                hear,
                lambda activity, fraction: show(activity.decode(), fraction),
            )
        except _core.Failure as failure:
            raise _error_of(failure, folder) from None
