"""Runs eofkit as a whole process, and reads its statistics."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from peers.launch import OPEN_MPI_SETTINGS
from peers.trial import warm_page_cache
from peers.workloads import WORKLOADS

Key = TypeVar("Key", bound=Hashable)
Words = Sequence[object]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Outcome:
    seconds: float
    stats: dict[str, Any]
    repeats: tuple[float, ...] = ()  # The seconds of all runs, if this is their median.

    def __str__(self) -> str:
        spread = f" ({min(self.repeats):.2f} to {max(self.repeats):.2f})" if self.repeats else ""
        return f"{self.seconds:.2f} s{spread}"

    @property
    def peak_bytes(self) -> int:
        """Of the rank that needed most."""
        return int(self.stats["peak_memory_bytes"]["max"])


def timed(*commands: Words, leftovers: Sequence[Path] = ()) -> Outcome:
    """Other programs, one after another. What an earlier turn left is removed first."""
    for path in leftovers:
        remove(path)
    start = time.perf_counter()
    for command in commands:
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return Outcome(time.perf_counter() - start, {})


def median_of(runs: Sequence[Outcome]) -> Outcome:
    middle = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
    return replace(middle, repeats=tuple(run.seconds for run in runs))


@dataclass(frozen=True)
class Bench:
    eofkit: Path
    cores: int
    repeats: int
    data: Path
    scratch: Path
    time_limit: float = 3600

    def launch(self, *words: object, ranks: int | None = None) -> str:
        """Runs a program on a rank for each core, unless told otherwise. Returns what it printed."""
        command = [
            "timeout",
            self.time_limit,
            "mpirun",
            "-n",
            ranks or self.cores,
            "--bind-to",
            "none",
            *words,
        ]
        environment = os.environ | OPEN_MPI_SETTINGS
        return subprocess.check_output(list(map(str, command)), env=environment, text=True)

    def synth(self, name: str, *options: object) -> Path:
        self.launch(self.eofkit, "synth", "-q", "-o", self.scratch / name, *options)
        return self.scratch / name

    def eof(self, arguments: Words, ranks: int | None = None, threads: int = 1) -> Outcome:
        return self.run("eof", arguments, "modes.nc", ranks, threads)

    def run(
        self, command: str, arguments: Words, output: str, ranks: int | None = None, threads: int = 1
    ) -> Outcome:
        """The output stays in the scratch folder until the next of its name."""
        stats = self.scratch / "stats.json"
        options = ["-q", "--threads", threads, "--stats", stats, "-o", self.scratch / output]
        remove(self.scratch / output)
        start = time.perf_counter()
        self.launch(self.eofkit, command, *arguments, *options, ranks=ranks)
        return Outcome(time.perf_counter() - start, json.loads(stats.read_text()))

    def files(self, name: str) -> list[Path]:
        WORKLOADS[name].generate_if_absent(self.data, scale=1)
        files = WORKLOADS[name].inputs(self.data)
        warm_page_cache(files)
        return files

    def workload(self, name: str) -> Words:
        """The arguments that analyse it."""
        return [*self.files(name), "--weights", WORKLOADS[name].weights, "-k", WORKLOADS[name].modes]

    def medians(self, runs: Mapping[Key, Callable[[], Outcome]]) -> dict[Key, Outcome]:
        """The run of median time of each. They take turns, so that a slow spell falls on all."""
        rounds = [{key: run() for key, run in runs.items()} for _ in range(self.repeats)]
        return {key: median_of([one[key] for one in rounds]) for key in runs}
