"""The record of a comparison, as kept in results.json."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Run:
    workload: str
    tool: str
    status: str  # ok, wrong answer, failed, timed out or out of memory
    seconds: float
    peak_memory_bytes: int
    date: str = ""
    last_singular_value_error: float | None = None
    largest_angle: float | None = None
    phases: dict[str, float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    blas: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Results:
    machine: dict[str, Any]
    shapes: dict[str, list[int]] = field(default_factory=dict)  # points, samples and modes of each workload
    runs: list[Run] = field(default_factory=list)

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            saved = json.loads(path.read_text())
            runs = [Run(**run) for run in saved["runs"]]
            return Results(saved["machine"], saved["shapes"], runs)
        except (KeyError, TypeError, json.JSONDecodeError) as error:
            raise ValueError(f"{path} does not hold the results of a comparison") from error

    def save(self, path: Path) -> None:
        """Replaces the file in one step, so that an interruption loses nothing."""
        draft = path.with_suffix(".partial")
        draft.write_text(json.dumps(asdict(self), indent=2) + "\n")
        draft.replace(path)

    def runs_of(self, workload: str, tool: str) -> list[Run]:
        return [run for run in self.runs if (run.workload, run.tool) == (workload, tool)]

    def forget(self, workload: str, tool: str) -> None:
        self.runs = [run for run in self.runs if (run.workload, run.tool) != (workload, tool)]

    def add_workload(self, name: str, shape: list[int]) -> None:
        if self.shapes.setdefault(name, shape) != shape:
            raise ValueError(f"cannot mix results for {name} of shapes {self.shapes[name]} and {shape}")

    def merge(self, newer: "Results") -> None:
        """Where both ran a tool on a workload, the newer runs replace these."""
        if self.machine != newer.machine:
            raise ValueError(f"cannot mix results from {self.machine} and {newer.machine}")
        for name, shape in newer.shapes.items():
            self.add_workload(name, shape)
        for run in newer.runs:
            self.forget(run.workload, run.tool)
        self.runs += newer.runs

    def typical_runs(self, workload: str) -> dict[str, Run]:
        """Each tool's run of median time, fastest first; or a run that went wrong, if any did."""
        typical = {}
        for tool in dict.fromkeys(run.tool for run in self.runs if run.workload == workload):
            runs = sorted(self.runs_of(workload, tool), key=lambda run: run.seconds)
            typical[tool] = next((run for run in runs if run.status != "ok"), runs[(len(runs) - 1) // 2])
        return dict(sorted(typical.items(), key=lambda item: (item[1].status != "ok", item[1].seconds)))
