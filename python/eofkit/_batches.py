"""Prepared samples for a training loop: their order, their shards, and PyTorch's view of them."""

import ctypes
import multiprocessing
import sys
import warnings
from collections.abc import Iterator, Mapping
from itertools import pairwise
from multiprocessing.context import get_spawning_popen
from typing import Any, Generic, TypeVar

import numpy as np
import xarray as xr

from eofkit._batches_record import Numbers, Record
from eofkit._errors import InputError, Notice

Batch = TypeVar("Batch", xr.DataArray, xr.Dataset)

_MOST_ON_A_MACHINE = 8  # Shards, which share its memory.


def open_batches(
    data: object, size: int, shuffle: int | None, shard: tuple[int, int] | None, options: Mapping[str, object]
) -> "Batches[xr.DataArray]":
    """Checks the arguments of `eofkit.batches`."""
    size = _whole("size", size, 1)
    if shuffle is not None:
        shuffle = _whole("the seed of shuffle", shuffle, 0)
    if shard is None:
        shard = (0, 1)
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard takes (rank, ranks), and not {shard!r}.")
    rank, ranks = _whole("the rank of shard", shard[0], 0), _whole("the ranks of shard", shard[1], 1)
    if rank >= ranks:
        raise InputError(f"shard is {shard!r}, but {ranks} ranks are numbered from 0 to {ranks - 1}.")
    if isinstance(data, Iterator):  # A worker process may need them again.
        data = list(data)
    notices: list[str] = []
    try:
        return Batches(data, size, shuffle, (rank, ranks), options, notices)
    finally:
        for notice in notices:
            warnings.warn(notice, Notice, stacklevel=3)


class Batches(Generic[Batch]):
    """What `batches` returns. Each iteration is one epoch of one shard, and is read ahead."""

    def __init__(
        self,
        data: object,
        size: int,
        seed: int | None,
        shard: tuple[int, int],
        options: Mapping[str, object],
        notices: list[str],
    ) -> None:
        self._data = data
        self._size = size
        self._seed = seed
        self._rank, self._ranks = shard
        self._options = dict(options)
        self._epoch = multiprocessing.RawValue(ctypes.c_int64, 0)  # Workers that persist see it change.
        _, workers = _data_loader_worker()
        self._is_of_a_worker = workers > 1
        if self._ranks % workers != 0:
            notices.append(
                "A call inside a DataLoader's worker gives that worker all of its shard. Unless each has a "
                "shard of its own, samples repeat. Make the call outside, and the workers divide it."
            )
        self._record: Record | None = self._open(1, notices)
        self._samples = len(self._record)

    def set_epoch(self, epoch: int) -> None:
        """Later iterations take this epoch's order. Every shard must set the same."""
        self._epoch.value = _whole("epoch", epoch, 0)

    def __len__(self) -> int:
        """The batches of this shard in an epoch."""
        return len(self._bounds()) - 1

    def __iter__(self) -> Iterator[Batch]:
        worker, workers = _data_loader_worker()
        # A worker that made the call has chosen its own shard.
        share = slice(None) if self._is_of_a_worker else slice(worker, None, workers)
        if self._record is None:
            self._record = self._open(workers, [])
        if len(self._record) != self._samples:
            raise InputError(f"the data had {self._samples} samples, and now has {len(self._record)}.")
        own = _order(self._samples, self._seed, self._epoch.value)[self._rank :: self._ranks]
        chosen = [own[first:end] for first, end in pairwise(self._bounds())]
        # A DataLoader takes from its workers in turn, so their number does not change the order.
        found: Iterator[Any] = self._record.read(chosen[share], workers)
        return found

    def __repr__(self) -> str:
        return (
            f"<eofkit.batches: {len(self)} of up to {self._size} samples, from a record of {self._samples}>"
        )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this, so it holds whether PyTorch is imported before eofkit or after."""
        if (torch_data := sys.modules.get("torch.utils.data")) is not None:
            torch_data.IterableDataset.register(Batches)
        return type(self)

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens the data again when it is first iterated. Only a worker shares the epoch."""
        epoch = self._epoch.value if get_spawning_popen() is None else self._epoch
        return self.__dict__ | {"_record": None, "_epoch": epoch}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(state["_epoch"], int):
            self._epoch = multiprocessing.RawValue(ctypes.c_int64, state["_epoch"])

    def _open(self, workers: int, notices: list[str]) -> Record:
        sharers = min(self._ranks, _MOST_ON_A_MACHINE) * workers
        return Record(self._data, self._options, self._size, sharers, notices)

    def _bounds(self) -> list[int]:
        """Of the shard's batches. One that would have a batch too few splits its last, since DDP waits."""
        own = len(range(self._rank, self._samples, self._ranks))
        longest = len(range(0, self._samples, self._ranks))
        count = min(own, len(range(0, longest, self._size)))
        return [min(number * self._size, own - count + number) for number in range(count + 1)]


def _order(samples: int, seed: int | None, epoch: int) -> Numbers:
    """NumPy keeps the streams of its bit generators the same in every release, and not their shuffles."""
    if seed is None:
        return np.arange(samples)
    keys = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[epoch])).random_raw(samples)
    return np.argsort(keys, kind="stable")


def _data_loader_worker() -> tuple[int, int]:
    """The number of this process among a PyTorch DataLoader's workers, and how many those are."""
    torch_data = sys.modules.get("torch.utils.data")
    worker = None if torch_data is None else torch_data.get_worker_info()
    return (0, 1) if worker is None else (worker.id, worker.num_workers)


def _whole(what: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{what} must be a whole number, such as {least}, and not {value!r}.")
    if value < least:
        raise InputError(f"{what} must be {least} or more, and not {value}.")
    return int(value)
