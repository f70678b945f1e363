"""The results of dask's tasks, in bounded memory."""

import ctypes
import mmap
import os
import pickle
import tempfile
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.sizeof
import numpy as np

_LEAST_SLACK = 16 << 20
_SMALLEST_PICKLE = 64 << 10  # Smaller objects stay in memory. Among them are open files, which cannot leave.


@dataclass
class _Entry:
    size: int
    value: Any = None
    path: str | None = None  # Once the value is in scratch, and no longer here.


class ChunkStore:
    """Over its `room`, it forgets the least recently used of what may be forgotten, and then spills."""

    def __init__(self, folder: Path, may_forget: Callable[[Hashable], bool]) -> None:
        self.room = 0
        self.used = 0  # Bytes in memory.
        self.borrowers: Counter[Hashable] = Counter()  # While a task has a value, spilling it frees nothing.
        self._others = _resident_bytes()  # What the process holds besides.
        self._folder = folder
        self._may_forget = may_forget
        self._entries: dict[Hashable, _Entry] = {}
        self._resident: OrderedDict[Hashable, _Entry] = OrderedDict()  # The next to go comes first.

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._entries)

    def __getitem__(self, key: Hashable) -> Any:
        entry = self._entries[key]
        if entry.path is not None:
            return load(entry.path)
        self._resident.move_to_end(key)
        return entry.value

    def path_of(self, key: Hashable) -> str | None:
        return self._entries[key].path

    def put(self, key: Hashable, value: Any) -> None:
        """It may go over the room by this value, whose inputs are often about to be discarded."""
        self.trim(self.room)
        entry = self._entries[key] = self._resident[key] = _Entry(size_of(value), value)
        self.used += entry.size
        # With results of mixed sizes on several threads, malloc keeps about as much again as is in use.
        if _resident_bytes() > self._others + self.room + max(self.room // 4, _LEAST_SLACK):
            ctypes.CDLL(None).malloc_trim(0)
            self._others = _resident_bytes() - self.used

    def retire(self, key: Hashable) -> None:
        """It stays only while there is room to spare."""
        if key in self._resident:
            self._resident.move_to_end(key, last=False)
        else:
            self.discard(key)

    def discard(self, key: Hashable) -> None:
        entry = self._entries.pop(key, None)
        if entry is not None and entry.path is not None:
            Path(entry.path).unlink(missing_ok=True)
        elif entry is not None:
            self.used -= self._resident.pop(key).size

    def forget(self, room: int) -> None:
        """As much as it may, down to this room."""
        for key in self._first_to_go(room, self._may_forget):
            self.discard(key)

    def trim(self, room: int) -> None:
        self.forget(room)
        for key in self._first_to_go(room, self._may_spill):
            entry = self._resident[key]
            entry.path, entry.value = _save(entry.value, self._folder), None
            self.used -= self._resident.pop(key).size

    def _first_to_go(self, room: int, may_go: Callable[[Hashable], bool]) -> list[Hashable]:
        keys, excess = [], self.used - room
        for key, entry in self._resident.items():
            if excess <= 0:
                break
            if may_go(key):
                keys.append(key)
                excess -= entry.size
        return keys

    def _may_spill(self, key: Hashable) -> bool:
        entry = self._resident[key]
        if self.borrowers[key] > 0:
            return False
        if _is_plain(entry.value):
            return bool(entry.size == entry.value.nbytes)
        return entry.size >= _SMALLEST_PICKLE


def size_of(value: Any) -> int:
    """A view that repeats its values, as sliding windows do, takes no more than the memory that it spans."""
    if not _is_plain(value):
        return int(dask.sizeof.sizeof(value))
    span = sum((length - 1) * abs(stride) for length, stride in zip(value.shape, value.strides, strict=True))
    return int(min(value.nbytes, span + value.itemsize))


def load(path: str) -> Any:
    """An array is mapped, so that taking a part of it reads no more than that."""
    if path.endswith(".npy"):
        return np.asarray(np.load(path, mmap_mode="c"))
    with open(path, "rb") as file:
        return pickle.load(file)


def _resident_bytes() -> int:
    with open("/proc/self/statm", "rb", buffering=0) as file:
        return int(file.read(128).split()[1]) * mmap.PAGESIZE


def _is_plain(value: Any) -> bool:
    return type(value) is np.ndarray and not value.dtype.hasobject and value.size > 0


def _save(value: Any, folder: Path) -> str:
    descriptor, path = tempfile.mkstemp(".npy" if _is_plain(value) else ".pickle", "chunk-", folder)
    with os.fdopen(descriptor, "wb") as file:
        if _is_plain(value):
            np.save(file, value)
        else:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return path
