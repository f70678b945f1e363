"""Times a command as a whole process, and watches the memory of all that it starts. Linux only."""

import contextlib
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

# A tool is stopped before the kernel has to pick a process to kill.
_LEAST_AVAILABLE_BYTES = 400 << 20


@dataclass(frozen=True)
class Command:
    words: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class Measurement:
    status: str  # ok, failed, timed out or out of memory
    seconds: float
    peak_memory_bytes: int


def measure(command: Command, cores: list[int], time_limit: float, log: Path) -> Measurement:
    """Peak memory is the largest sum of peak resident sizes over processes that were alive together."""
    words = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command.words]
    with log.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            words, env=command.environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        watcher = _Watcher(process.pid, time_limit)
        watcher.start()
        try:
            exit_code = process.wait()
            seconds = time.perf_counter() - start
        finally:
            watcher.finish()
    status = watcher.stopped_because or ("failed" if exit_code else "ok")
    return Measurement(status, seconds, watcher.peak_bytes)


class _Watcher(threading.Thread):
    def __init__(self, pid: int, time_limit: float) -> None:
        super().__init__()
        self.peak_bytes = 0
        self.stopped_because: str | None = None
        self._root = psutil.Process(pid)
        self._seen = {self._root}
        self._time_limit = time_limit
        self._finished = threading.Event()

    def run(self) -> None:
        start, elapsed = time.perf_counter(), 0.0
        # Sampling slows as the run goes on, to take little from the cores being timed.
        while not self._finished.wait(min(max(elapsed / 10, 0.02), 0.2)):
            elapsed = time.perf_counter() - start
            self._sample()
            if elapsed > self._time_limit:
                self.stopped_because = "timed out"
            elif psutil.virtual_memory().available < _LEAST_AVAILABLE_BYTES:
                self.stopped_because = "out of memory"
            if self.stopped_because:
                break
        self._kill_tree()

    def finish(self) -> None:
        """Kills whatever is left of the tree."""
        self._finished.set()
        self.join()

    def _tree(self) -> set[psutil.Process]:
        try:
            return {self._root, *self._root.children(recursive=True)}
        except psutil.NoSuchProcess:
            return set()

    def _sample(self) -> None:
        tree = self._tree()
        # A process counts from its second sighting: between fork and exec it shows its parent's memory.
        self.peak_bytes = max(self.peak_bytes, sum(_peak_resident_bytes(p.pid) for p in tree & self._seen))
        self._seen |= tree

    def _kill_tree(self) -> None:
        for process in self._seen | self._tree():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _peak_resident_bytes(pid: int) -> int:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return 0
