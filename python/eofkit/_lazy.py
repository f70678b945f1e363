"""Values that the library cannot read where they lie, and asks for a box at a time, from any thread."""

import math
import threading
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from eofkit._serving import serving

if TYPE_CHECKING:
    from eofkit._dask_graph import Graph

Box = Sequence[tuple[int, int]]
Part = tuple[list[int], NDArray[Any]]  # The corner of some values in their array, and those.

# In chunks: a running task has its input, its result and a temporary.
_TASK = 1.5
_WORKER = 2 * _TASK  # With its share of the results that wait to be read.
_LEAST_STORE = 16 << 20
_USEFUL_STORE = 64 << 20
_LAYER_STEPS = 16  # Thinner layers are slow to turn into series. Each reader holds one or two.
_LAYER_BYTES = 32 << 20
_MOST_CHUNKS = 512  # In one run of the scheduler, whose start takes time in their square.


class LazyValues(ABC):
    """What held.cpp reads of a variable that is not in memory, or not in a type of the library's."""

    chunk: Sequence[int] = ()  # What is best read whole. None of it, if any box costs only its size.
    least_memory = 0  # Bytes that computing it takes. 0 if it is only read.
    useful_memory = 0
    in_memory: NDArray[Any] | None = None  # The values, if they only need converting.

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.shape = shape
        self.like = np.empty(0, dtype)

    @abstractmethod
    def read(self, box: Box, memory: int) -> list[Part]:
        """They cover the box."""

    def _plain(self, values: Any) -> NDArray[Any]:
        if isinstance(values, np.ma.MaskedArray):
            values = np.where(values.mask, np.nan, values.data)
        plain = np.asarray(values)
        is_readable = plain.dtype.isnative and plain.dtype.char in "bBhHiIlLfd"
        dtype = plain.dtype if is_readable else self.like.dtype
        is_even = plain.flags.aligned and all(stride % plain.itemsize == 0 for stride in plain.strides)
        return plain.astype(dtype, copy=not is_even)


class IndexedValues(LazyValues):
    """Of a file that xarray has opened, or of an array in memory that must be converted."""

    def __init__(self, variable: xr.Variable, dtype: np.dtype[Any]) -> None:
        super().__init__(variable.shape, dtype)
        self.in_memory = variable.values if variable._in_memory else None
        self._variable = variable
        stored = variable.encoding.get("preferred_chunks", {})
        if not variable._in_memory and stored.keys() & set(variable.dims):
            self.chunk = [min(_usual(stored.get(name, 1)), size) for name, size in variable.sizes.items()]

    def read(self, box: Box, memory: int) -> list[Part]:
        index = tuple(slice(*bounds) for bounds in box)
        values = self._variable[index].values if self.in_memory is None else self.in_memory[index]
        return [([begin for begin, _ in box], self._plain(values))]


class DaskValues(LazyValues):
    def __init__(self, array: Any, dtype: np.dtype[Any], loan: "Loan") -> None:
        from eofkit._dask_graph import largest_chunk_in, most_workers

        super().__init__(array.shape, dtype)
        self.array = array
        self.chunk = [_usual(sizes) for sizes in array.chunks]
        # Readers go through such chunks in order, and so can take them in even layers.
        if array.ndim > 1 and max(array.numblocks[1:]) == 1:
            step = math.prod(array.shape[1:]) * dtype.itemsize
            layers = math.ceil(self.chunk[0] / max(1, min(_LAYER_STEPS, _LAYER_BYTES // step)))
            self.chunk = [math.ceil(self.chunk[0] / layers), *array.shape[1:]]
        self.chunk_bytes = math.prod(array.chunksize) * array.dtype.itemsize
        self.task_bytes = largest_chunk_in(array)
        self.least_memory = int(_WORKER * self.chunk_bytes) + _LEAST_STORE
        self.useful_memory = int((_WORKER + 1) * self.task_bytes * most_workers()) + _USEFUL_STORE
        self._edges = [[0, *accumulate(sizes)] for sizes in array.chunks]
        self._loan = loan

    def read(self, box: Box, memory: int) -> list[Part]:
        parts = []
        for key, own, part in self._cut(box):
            values = self._loan.chunks.take(self, key, part, memory)
            if np.shape(values) != (shape := tuple(end - begin for begin, end in own)):
                raise ValueError(f"dask gave the shape {np.shape(values)} to a chunk of the shape {shape}.")
            within = (slice(a - first, b - first) for (a, b), (first, _) in zip(part, own, strict=True))
            parts.append(([begin for begin, _ in part], self._plain(np.asanyarray(values)[(*within, ...)])))
        return parts

    def expect(self, boxes: Sequence[Box]) -> None:
        for box in boxes:
            self._loan.chunks.expect(self, [(key, part) for key, _, part in self._cut(box)])

    def _cut(self, box: Box) -> Iterator[tuple[Hashable, Box, Box]]:
        """The key and the box of each chunk that meets it, and what they have in common."""
        axes = [
            [
                (i, (edges[i], edges[i + 1]), (max(begin, edges[i]), min(end, edges[i + 1])))
                for i in range(bisect_right(edges, begin) - 1, bisect_left(edges, end))
                if edges[i] < edges[i + 1]
            ]
            for edges, (begin, end) in zip(self._edges, box, strict=True)
        ]
        for cell in product(*axes):
            index, own, part = zip(*cell, strict=True) if cell else ((), (), ())
            yield (self.array.name, *index), own, part


@dataclass
class _Demand:
    """What readers have announced of a chunk."""

    source: DaskValues
    unread: dict[Box, int] = field(default_factory=dict)  # The values of each part.


class _Chunks:
    """Computes a chunk when it is read, with as many of those announced next as there is room for."""

    def __init__(self, folder: Path, loan: "Loan") -> None:
        from eofkit._dask_graph import graph_for, most_workers

        self._lock = threading.Lock()
        self._awaited: dict[Hashable, _Demand] = {}
        self._next: dict[Hashable, Hashable] = {}  # In the order of their announcement.
        self._last: Hashable = None
        self._ready: set[Hashable] = set()  # Computed and awaited.
        self._most_workers = most_workers()
        self._graph: Graph = graph_for(folder, self._awaited.__contains__, loan.check)

    def expect(self, source: DaskValues, parts: Sequence[tuple[Hashable, Box]]) -> None:
        with self._lock:
            for key, part in parts:
                if key not in self._awaited:
                    self._awaited[key] = _Demand(source)
                    self._next.pop(key, None)
                    self._next[self._last], self._last = key, key
                self._awaited[key].unread.setdefault(part, _overlap(part, part))

    def take(self, source: DaskValues, key: Hashable, part: Box, memory: int) -> Any:
        """The chunk, of which this part will be read."""
        with self._lock:
            if key not in self._graph.store:
                self._compute(source, key, memory)
            values = self._graph.store[key]
            if (demand := self._awaited.get(key)) is not None:
                for announced in [part] if part in demand.unread else list(demand.unread):
                    demand.unread[announced] -= _overlap(announced, part)
                    if demand.unread[announced] <= 0:
                        del demand.unread[announced]
                if not demand.unread:
                    del self._awaited[key]
                    self._ready.discard(key)
                    self._graph.read_once(key)
            return values

    def rest(self) -> None:
        with self._lock:
            self._awaited.clear()
            self._next.clear()
            self._ready.clear()
            self._graph.rest()

    def close(self) -> None:
        with self._lock:
            self._graph.close()

    def _compute(self, source: DaskValues, key: Hashable, memory: int) -> None:
        store, size = self._graph.store, source.chunk_bytes
        workers = max(1, min(self._most_workers, int(memory / (_WORKER * source.task_bytes))))
        # The rest is for the tasks that run, and for what malloc holds back.
        store.room = max(memory // 2, int(0.75 * (memory - _TASK * source.task_bytes * workers)))
        free = store.room // size - sum(store.path_of(one) is None for one in self._ready if one in store)
        count = max(1, min(free, max(workers, free // 2 // workers * workers), _MOST_CHUNKS))
        keys = list(dict.fromkeys([key, *self._following(source, key, count - 1)]))
        store.forget(store.room - len(keys) * size)
        self._graph.add(source.array)
        with serving():
            self._graph.compute(keys, workers)
        self._ready.update(self._awaited.keys() & keys)

    def _following(self, source: DaskValues, key: Hashable, count: int) -> Iterator[Hashable]:
        for _ in range(count):
            if (key := self._next.get(key)) is None:
                return
            if key in self._awaited and self._awaited[key].source is source and key not in self._graph.store:
                yield key


class Loan:
    """All the lazy values of one call."""

    def __init__(self, folder: Path) -> None:
        self.failure: BaseException | None = None  # The first that getting any raised. held.cpp sets it.
        self._folder = folder
        self._chunks: _Chunks | None = None
        self._users = 0
        self._is_over = False
        self._lock = threading.Lock()

    @property
    def chunks(self) -> _Chunks:
        assert self._chunks is not None
        return self._chunks

    def lend(self, variable: xr.Variable, dtype: np.dtype[Any]) -> LazyValues:
        if variable.chunks is None or not hasattr(variable.data, "__dask_graph__"):
            return IndexedValues(variable, dtype)
        self._chunks = self._chunks or _Chunks(self._folder, self)
        return DaskValues(variable.data, dtype, self)

    def count_user(self, change: int) -> None:
        with self._lock:
            self._users += change
            if self._users == 0 and not self._is_over:
                self.chunks.rest()

    def check(self) -> None:
        """Once one reader has failed, or the call is over, the others stop computing."""
        if self.failure is not None or self._is_over:
            raise RuntimeError("the call has ended")

    def give_up(self) -> None:
        self._is_over = True

    def close(self) -> None:
        self.give_up()
        if self._chunks is not None:
            self._chunks.close()


def _usual(sizes: int | Sequence[int]) -> int:
    """Of the lengths of an axis's chunks, that which covers most of it."""
    counts = Counter(sizes if isinstance(sizes, Sequence) else [sizes])
    return int(max(counts, key=lambda size: size * counts[size]))


def _overlap(one: Box, other: Box) -> int:
    """The number of values that are in both."""
    return math.prod(max(0, min(a[1], b[1]) - max(a[0], b[0])) for a, b in zip(one, other, strict=True))
