"""Measurement covers the whole process tree, and tells how a run ended."""

import os
import sys
from pathlib import Path

import psutil
from peers.measure import Command, Measurement, measure

CORE = max(os.sched_getaffinity(0))


def measure_shell(script: str, log: Path, time_limit: float = 120) -> Measurement:
    command = Command(["sh", "-c", script], {**os.environ, "PYTHON": sys.executable})
    return measure(command, [CORE], time_limit, log)


def test_memory_is_summed_over_children(tmp_path: Path) -> None:
    child = "\"$PYTHON\" -c 'import time; held = bytes([1]) * 100_000_000; time.sleep(2)'"
    measured = measure_shell(f"{child} & {child} & wait", tmp_path / "log")
    assert measured.status == "ok"
    assert 200e6 < measured.peak_memory_bytes < 280e6


def test_a_failure_is_recorded_and_runs_on_the_chosen_core(tmp_path: Path) -> None:
    log = tmp_path / "log"
    assert measure_shell("grep Cpus_allowed_list /proc/self/status; exit 3", log).status == "failed"
    assert log.read_text().split()[1] == str(CORE)


def test_the_time_limit_ends_children_too(tmp_path: Path) -> None:
    log = tmp_path / "log"
    assert measure_shell("sleep 300 & echo $!; wait", log, time_limit=1).status == "timed out"
    try:
        child = psutil.Process(int(log.read_text()))
        _, running = psutil.wait_procs([child], timeout=5)
        assert not running or child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass
