"""Runs eofkit as a whole process, and reads its statistics."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from peers.launch import OPEN_MPI_SETTINGS
from peers.workloads import MODES, WORKLOADS

Key = TypeVar("Key", bound=Hashable)
Words = Sequence[object]


@dataclass(frozen=True)
class Outcome:
    seconds: float
    stats: dict[str, Any]

    @property
    def solving_seconds(self) -> float:
        return float(self.stats["seconds"]["solve"]["max"])

    @property
    def peak_bytes(self) -> int:
        """Of the rank that needed most."""
        return int(self.stats["peak_memory_bytes"]["max"])


@dataclass(frozen=True)
class Bench:
    eofkit: Path
    cores: int
    repeats: int
    data: Path
    scratch: Path

    def launch(self, *words: object, ranks: int | None = None) -> str:
        """Runs a program on a rank for each core, unless told otherwise. Returns what it printed."""
        command = ["mpirun", "-n", ranks or self.cores, "--bind-to", "none", *words]
        environment = os.environ | OPEN_MPI_SETTINGS
        return subprocess.check_output(list(map(str, command)), env=environment, text=True)

    def synth(self, name: str, *options: object) -> Path:
        self.launch(self.eofkit, "synth", "-q", "-o", self.scratch / name, *options)
        return self.scratch / name

    def eof(self, arguments: Words, ranks: int | None = None, threads: int = 1) -> Outcome:
        stats, output = self.scratch / "stats.json", self.scratch / "modes.nc"
        options = ["-q", "--threads", threads, "--stats", stats, "-o", output]
        start = time.perf_counter()
        self.launch(self.eofkit, "eof", *arguments, *options, ranks=ranks)
        seconds = time.perf_counter() - start
        output.unlink()
        return Outcome(seconds, json.loads(stats.read_text()))

    def workload(self, name: str) -> Words:
        """The arguments that analyse it."""
        workload = WORKLOADS[name]
        workload.generate_if_absent(self.data, scale=1)
        return [*workload.inputs(self.data), "--weights", workload.weights, "-k", MODES]

    def fastest(self, runs: Mapping[Key, Callable[[], Outcome]]) -> dict[Key, Outcome]:
        """The best time of each. They take turns, so that a slow spell of the machine falls on all."""
        rounds = [{key: run() for key, run in runs.items()} for _ in range(self.repeats)]
        return {key: min((one[key] for one in rounds), key=lambda run: run.seconds) for key in runs}
