"""What the program makes of the way that SLURM starts it."""

import json
from pathlib import Path

import pytest
from cluster import Job, field, run
from kit import PROGRAM


def statistics_under(*options):
    Job("eof", field(), "-o", "out.nc", "--stats", "stats.json", options=("--nodes=1", *options)).finish()
    return json.loads(Path("stats.json").read_text())


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_cap_is_a_share_of_the_memory_limit(ranks):
    cap = statistics_under(f"--ntasks={ranks}", "--mem=600M")["memory_cap_bytes"]
    assert cap == pytest.approx(0.8 * (600 << 20) / ranks, rel=0.05)


def test_the_cap_follows_a_limit_for_each_cpu():
    words = (PROGRAM, "eof", field(), "-o", "out.nc", "--stats", "stats.json")
    run("salloc", "-N1", "-n2", "--mem-per-cpu=300M", "srun", "--mpi=pmix", *words)
    cap = json.loads(Path("stats.json").read_text())["memory_cap_bytes"]
    assert cap == pytest.approx(0.8 * (300 << 20), rel=0.05)


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_thread_for_each_cpu_of_a_task(cpus):
    assert statistics_under("--ntasks=1", f"--cpus-per-task={cpus}")["threads"] == cpus


def test_separate_jobs_are_refused():
    """MPICH starts each task alone here. So does Open MPI, but only if it does not notice SLURM."""
    unnoticed = ("env", "--unset=SLURM_JOBID", "--unset=SLURM_NODELIST")
    words = (PROGRAM, "eof", field(), "-o", "out.nc")
    assert "separate" in run("srun", "-N1", "-n2", "--mpi=none", *unnoticed, *words, status=2).stderr
    assert not Path("out.nc").exists()


def test_advice_comes_before_open_mpi_aborts():
    done = run("srun", "-N1", "-n2", "--mpi=none", PROGRAM, "eof", field(), "-o", "out.nc", status=1)
    assert "2 separate tasks" in done.stderr
    assert not Path("out.nc").exists()
