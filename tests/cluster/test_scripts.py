"""Each script in slurm/, submitted with sbatch."""

import contextlib
import json
import os
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from cluster import NODES, Job, assert_same_modes, field, run
from kit import eofkit, output

SLOW_SOLVE = ("-k", 60, "--solver", "block")
OFTEN = ("--checkpoint-interval", 0.1)


def checkpoints():
    return list(Path("scratch").glob("*/checkpoint/checkpoint-*"))


def solver_has_saved():
    """Checkpoints made while reading hold no vectors, so they are tiny."""
    with contextlib.suppress(FileNotFoundError):  # An old one may just have been removed.
        return any(path.stat().st_size > 100_000 for path in checkpoints())


def slow_field():
    return field("time=2000,lat=120,lon=180")


def table_of(job, rows):
    text = (job.results / "table.txt").read_text()
    assert text in job.log
    names, *lines = (line.split() for line in text.splitlines()[-rows - 1 :])
    return [dict(zip(names, line, strict=True)) for line in lines]


def test_eof_outlasts_its_time_limit():
    """SLURM itself sends the signal. It checks limits twice a minute, so the ranks pause until then."""
    job = Job("eof", slow_field(), *SLOW_SOLVE, *OFTEN, "-o", "out.nc")
    job.wait_until(solver_has_saved, interval=0.02)
    job.signal("STOP")
    run("scontrol", "update", f"JobId={job.id}", "TimeLimit=4")
    eofkit("eof", "field.nc", *SLOW_SOLVE, "--threads", 1, "-o", "whole.nc")
    job.wait_until(lambda: "save and stop" in job.log)
    run("scontrol", "update", f"JobId={job.id}", "TimeLimit=30")
    job.signal("CONT")

    job.finish()
    assert job["Restarts"] == "1"
    assert job.log.index("Requeueing") < job.log.index("Resuming")
    assert_same_modes("out.nc", "whole.nc", tolerance=1e-4)
    assert not os.listdir("scratch")


def test_eof_under_mpirun_gives_up_and_is_resumed_by_hand(monkeypatch):
    monkeypatch.setenv("EOFKIT_LAUNCHER", "mpirun")
    monkeypatch.setenv("EOFKIT_MOST_REQUEUES", "0")
    words = (slow_field(), *SLOW_SOLVE, *OFTEN, "-o", "out.nc")
    job = Job("eof", *words)
    job.wait_until(solver_has_saved, interval=0.02)
    job.signal("USR1", "--batch")
    job.finish(status=75)
    assert not Path("out.nc").exists()

    advice = job.log.split("submit the same with ")[1].split()
    assert "Resuming" in Job("eof", *words, *advice).finish().log
    eofkit("eof", "field.nc", "-k", 60, "--threads", 1, "-o", "whole.nc")
    assert_same_modes("out.nc", "whole.nc", tolerance=1e-4)


def test_rechunk_is_requeued():
    source = field("time=600,lat=180,lon=360", "--chunks", "time=1")
    layout = ("--chunks", "time=-1,lat=10,lon=20", "--codec", "deflate:6", "--memory", "150M")
    job = Job("rechunk", source, *layout, *OFTEN, "-o", "out.nc")
    job.wait_until(checkpoints, interval=0.02)
    job.signal("USR1", "--batch")

    assert "Resuming" in job.finish().log
    assert job["Restarts"] == "1"
    with netCDF4.Dataset("out.nc") as file:
        (name,) = (name for name, variable in file.variables.items() if variable.ndim >= 3)
        assert file[name].chunking() == [600, 10, 20]
    np.testing.assert_array_equal(output(name), output(name, source))
    assert not os.listdir("scratch")


def test_spark_comparison(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:-UsePerfData")  # It starts sooner.
    eofkit("synth", "-o", "field.h5", "--shape", "time=60,lat=20,lon=30", "--noise", 0.1)
    job = Job("spark-comparison", "field.h5", "-v", "rows", "-k", 3, options=("--ntasks=2", "--mem=3G"))
    job.finish()

    with h5py.File("field.h5") as file:
        rows = file["rows"][...].astype(float)
    expected = np.linalg.svd(rows - rows.mean(axis=1, keepdims=True), compute_uv=False)[:3]
    for tool in ("spark", "eofkit"):
        with h5py.File(job.results / f"{tool}.h5") as file:
            np.testing.assert_allclose(file["S"][...], expected, rtol=1e-6)
    angles = [float(line.split()[-2]) for line in job.log.splitlines() if line.startswith("Largest angle")]
    assert angles == pytest.approx([0, 0], abs=1e-5)
    spark, _ = table_of(job, 2)
    solve = json.loads((job.results / "spark.json").read_text())["phases"]["solve"]
    assert float(spark["solve"]) == pytest.approx(solve, abs=1e-3)
    assert (job.results / "master.log").read_text().count("Launching executor") == NODES
    assert not os.listdir("scratch")


@pytest.mark.parametrize(("kind", "counts"), [("strong", ()), ("weak", (1, 2))])
def test_scaling_series(kind, counts):
    job = Job(f"{kind}-scaling", "time=80,lat=30,lon=40", *counts).finish()
    rows = table_of(job, 2)
    one, two = (json.loads((job.results / f"{ranks}.json").read_text()) for ranks in (1, 2))
    for key in ("ranks", "points"):
        assert [int(row[key]) for row in rows] == [one[key], two[key]]
    assert (one["ranks"], two["ranks"]) == (1, 2)
    growth = 2 if kind == "weak" else 1
    assert two["points"] / one["points"] == pytest.approx(growth, rel=0.15)
    speed_up = one["seconds"]["total"]["max"] / two["seconds"]["total"]["max"]
    assert float(rows[1]["efficiency"]) == pytest.approx(speed_up * growth / 2, abs=1e-3)
    assert not os.listdir("scratch")


def test_a_series_beyond_the_allocation_is_refused():
    assert "must be 1 to 2, not 3" in Job("strong-scaling", "time=80", 1, 3).finish(status=2).log


def test_a_failed_run_is_not_requeued():
    job = Job("eof", "absent.nc", "-o", "out.nc").finish(status=2)
    assert "absent.nc" in job.log
    assert job["Restarts"] == "0"
    assert not os.listdir("scratch")


def test_a_rank_for_each_cpu_by_default():
    job = Job("eof", field(), "-k", 3, "-o", "out.nc", "--stats", "stats.json", options=()).finish()
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["ranks"], stats["threads"]) == (int(job["NumCPUs"]), 1)
    eofkit("eof", "field.nc", "-k", 3, "-o", "one.nc")
    assert_same_modes("out.nc", "one.nc")
