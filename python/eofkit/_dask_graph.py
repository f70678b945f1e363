"""A few chunks of a dask array at a time, on the user's scheduler, without repeating the work they share."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import dask.base
import dask.core
import dask.system
import dask.threaded

from eofkit._chunk_store import ChunkStore, load, size_of
from eofkit._serving import start_serving

_dask: Any = dask  # It has types only in some releases.

_SUMMARY = 16  # A result that took this many times its size to make, such as a mean, is never forgotten.
_KEPT_AT_REST = 8 << 20


def most_workers() -> int:
    return int(_dask.config.get("num_workers", None) or _dask.system.CPU_COUNT)


def largest_chunk_in(array: Any) -> int:
    """In bytes, of the array and of those that it is made from."""
    layers = getattr(array.__dask_graph__(), "layers", {}).values()
    notes = [layer.collection_annotations or {} for layer in layers]
    notes.append({"chunksize": array.chunksize, "dtype": array.dtype})
    sizes = [math.prod(note["chunksize"]) * note["dtype"].itemsize for note in notes if "chunksize" in note]
    return int(max(filter(math.isfinite, sizes)))


def graph_for(folder: Path, is_awaited: Callable[[Hashable], bool], check: Callable[[], None]) -> "Graph":
    """On the scheduler that `compute` would take now."""
    get = _dask.base.get_scheduler() or _dask.threaded.get
    is_cluster = hasattr(getattr(get, "__self__", None), "gather")
    kind: type[Graph] = _ClusterGraph if is_cluster else Graph
    return kind(get, folder, is_awaited, check)


class Graph:
    """The tasks of all arrays of a call, and the results that are kept of them. For one thread at a time.

    A scheduler gets only the tasks that lead from what is kept to what is asked for. The result of a task
    that several others need is kept while there is room. Beyond that it is forgotten and computed again,
    unless it is a summary, or computing it again has not helped: then it is spilled to `folder`.
    """

    def __init__(
        self, get: Any, folder: Path, is_awaited: Callable[[Hashable], bool], check: Callable[[], None]
    ) -> None:
        """`is_awaited(key)` tells whether a reader has announced a chunk. `check` raises to give up."""
        self.store = ChunkStore(folder, self._may_forget)
        self._get = get
        self._is_awaited = is_awaited
        self._check = check
        self._names: set[str] = set()
        self._tasks: dict[Hashable, Any] = {}
        self._inputs: dict[Hashable, list[Hashable]] = {}
        self._users: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._chunks: set[Hashable] = set()  # The keys of the arrays themselves.
        self._runs: Counter[Hashable] = Counter()  # In this pass over the arrays.
        self._waiting: dict[Hashable, int] = {}  # Of a key's users, those that have not run in this pass.
        self._read: set[Hashable] = set()  # The chunks that this pass is done with.
        self._effort: dict[Hashable, int] = {}  # The bytes that it is made from, down to any summaries.
        self._summaries: set[Hashable] = set()
        self._in_use: set[Hashable] = set()  # By the scheduler.
        self._pool: tuple[int, ThreadPoolExecutor] | None = None

    def add(self, array: Any) -> None:
        """Optimises its graph, once."""
        if array.name in self._names:
            return
        keys = list(_dask.core.flatten(array.__dask_keys__()))
        tasks = dict(array.__dask_optimize__(array.__dask_graph__(), keys))
        for key in tasks.keys() - self._tasks.keys():
            self._tasks[key] = tasks[key]
            self._inputs[key] = [one for one in _dask.core.get_dependencies(tasks, key) if one in tasks]
            for one in self._inputs[key]:
                self._users[one].append(key)
        self._chunks.update(keys)
        self._waiting.clear()
        self._names.add(array.name)

    def compute(self, keys: Sequence[Hashable], workers: int) -> None:
        """Puts them in the store, and runs up to so many tasks at once in this process."""
        self._check()
        if keys[0] in self._read:
            self._start_pass()
        self._run(keys, workers)

    def _run(self, keys: Sequence[Hashable], workers: int) -> None:
        tasks = self._tasks_for(keys)
        stored = [key for key in tasks if key in self.store]
        for key in stored:
            path = self.store.path_of(key)
            tasks[key] = (_dask.core.literal(self.store[key]) if path is None else partial(load, path),)
        self._in_use.update(stored)
        self.store.borrowers.update(stored)
        try:
            values = self._get(tasks, list(keys), cache=_Results(self), **self._pool_for(workers))
            for key, value in zip(keys, values, strict=True):
                if key not in self.store:  # A scheduler may ignore `cache`.
                    self.keep(key, value)
        finally:
            self.store.borrowers.clear()
            for key in list(self._in_use):
                self.release(key)

    def read_once(self, key: Hashable) -> None:
        """All that was wanted of a chunk has been read, so reading it again starts another pass."""
        self._read.add(key)
        if self._waiting_for(key) == 0 and key not in self._summaries:
            self.store.retire(key)

    def rest(self) -> None:
        """Ends a pass, and gives back its memory."""
        self._start_pass()
        for key in list(self.store):
            if self.store.path_of(key) is not None and key not in self._summaries:
                self.store.discard(key)
        self.store.trim(_KEPT_AT_REST)

    def close(self) -> None:
        """Waits for the tasks that a failure has left running."""
        if self._pool is not None:
            self._pool[1].shutdown(cancel_futures=True)
        for key in list(self.store):
            self.store.discard(key)

    def is_data(self, key: Hashable) -> bool:
        """Whether the graph itself holds the value."""
        return key not in self._tasks or not (self._inputs[key] or _dask.core.istask(self._tasks[key]))

    def keep(self, key: Hashable, value: Any) -> None:
        """A result, until it is released."""
        self._check()
        self._in_use.add(key)
        if key in self.store:
            return
        size = size_of(value)
        effort = sum(self._effort.get(one, 0) for one in self._inputs.get(key, ()))
        if len(self._users.get(key, ())) > 1 and effort >= _SUMMARY * size:
            self._summaries.add(key)
        self._effort[key] = size if key in self._summaries else max(size, effort)
        self._note_run(key)
        self.store.put(key, value)
        self.store.borrowers.subtract(self._inputs.get(key, ()))

    def release(self, key: Hashable) -> None:
        self._in_use.discard(key)
        if key in self._summaries or key in self._chunks or key not in self.store:
            return
        is_wanted = len(self._users[key]) > 1 and self._waiting_for(key) > 0
        if not is_wanted:
            self.store.discard(key)

    def _start_pass(self) -> None:
        self._runs.clear()
        self._waiting.clear()
        self._read.clear()

    def _tasks_for(self, keys: Sequence[Hashable]) -> dict[Hashable, Any]:
        """Down to those whose results are kept. It takes time in their number, and not in the graph's."""
        tasks, unseen = {}, list(keys)
        while unseen:
            if (key := unseen.pop()) not in tasks and key in self._tasks:
                tasks[key] = self._tasks[key]
                unseen += () if self._is_kept(key) else self._inputs[key]
        return tasks

    def _is_kept(self, key: Hashable) -> bool:
        return key in self.store

    def _note_run(self, key: Hashable) -> None:
        if self._runs[key] == 0:
            for one in self._inputs.get(key, ()):
                self._waiting[one] = max(0, self._waiting_for(one) - 1)
        self._runs[key] += 1

    def _waiting_for(self, key: Hashable) -> int:
        return self._waiting.get(key, len(self._users.get(key, ())))

    def _may_forget(self, key: Hashable) -> bool:
        is_wanted = self._waiting_for(key) > 0 or (key in self._chunks and key not in self._read)
        is_contended = is_wanted and self._runs[key] > 1
        return not (is_contended or key in self._in_use or key in self._summaries or self._is_awaited(key))

    def _pool_for(self, workers: int) -> dict[str, Any]:
        """Left to itself, dask starts a pool for each thread that calls it, of any size."""
        if self._get is not _dask.threaded.get or _dask.config.get("pool", None) is not None:
            return {}
        if self._pool is not None and self._pool[0] != workers:
            self._pool[1].shutdown()
            self._pool = None
        self._pool = self._pool or (workers, ThreadPoolExecutor(workers, "eofkit-dask", start_serving))
        return {"pool": self._pool[1]}


class _Results(MutableMapping[Hashable, Any]):
    """Where a local scheduler puts results, for one run. So even one run that needs them all is bounded."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._keys: set[Hashable] = set()
        self._data: dict[Hashable, Any] = {}

    def __getitem__(self, key: Hashable) -> Any:
        if key not in self._keys:
            raise KeyError(key)
        if key in self._data:
            return self._data[key]
        self._graph.store.borrowers[key] += 1
        return self._graph.store[key]

    def __setitem__(self, key: Hashable, value: Any) -> None:
        self._keys.add(key)
        if self._graph.is_data(key):
            self._data[key] = value
        else:
            self._graph.keep(key, value)

    def __delitem__(self, key: Hashable) -> None:
        self._keys.remove(key)
        if self._data.pop(key, self) is self:
            self._graph.release(key)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class _ClusterGraph(Graph):
    """Shared results stay on the workers of a `distributed.Client`, which bound their own memory."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._futures: dict[Hashable, Any] = {}

    def _run(self, keys: Sequence[Hashable], workers: int) -> None:
        tasks = self._tasks_for(keys)
        new = [key for key in tasks if key not in self._futures and not self.is_data(key)]
        for key in new:
            self._note_run(key)
        shared = [key for key in new if len(self._users.get(key, ())) > 1 and self._waiting_for(key) > 0]
        held = {key: self._futures[key] for key in tasks if key in self._futures}
        futures = self._get(tasks | held, [*keys, *shared], sync=False)
        self._futures.update(zip(shared, futures[len(keys) :], strict=True))
        values = self._get.__self__.gather(futures[: len(keys)])
        # The first is about to be read, and putting others after it could push it out.
        for key, value in zip(reversed(keys), reversed(values), strict=True):
            self.store.put(key, value)
        for key in held:
            if self._waiting_for(key) == 0:
                del self._futures[key]

    def rest(self) -> None:
        self._futures.clear()
        super().rest()

    def close(self) -> None:
        self._futures.clear()
        super().close()

    def _is_kept(self, key: Hashable) -> bool:
        return key in self._futures
