"""Run these with `benchmarks/compare test`, which installs what they need."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest
from peers.job import Job
from peers.launch import TOOLS, Setup, default_eofkit
from peers.measure import measure
from peers.workloads import WORKLOADS


@pytest.fixture(scope="session")
def small_workloads(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("workloads")
    for workload in WORKLOADS.values():
        workload.generate_if_absent(root, scale=1e-4)
    return root


@pytest.fixture
def run_tool(tmp_path: Path) -> Callable[[str, Job], None]:
    """Runs a tool just as the comparison does, and fails with its log if the tool fails."""
    cores = sorted(os.sched_getaffinity(0))[:2]

    def run(tool: str, job: Job) -> None:
        log = tmp_path / f"{tool}.log"
        command = TOOLS[tool].command(job, Setup(default_eofkit(), cores, ranks=2))
        assert measure(command, cores, time_limit=600, log=log).status == "ok", log.read_text()

    return run
