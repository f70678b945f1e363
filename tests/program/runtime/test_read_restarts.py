"""Jobs that are stopped or killed while they read."""

import os
import random
import re
import resource
import shutil
import signal
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray
from jobs import Run
from kit import SMALL_MPI_FILES, eofkit, refusal, statistics, with_a_fixed_cap

pytestmark = with_a_fixed_cap

KEEP = ("--checkpoint", "kept")


@pytest.fixture(scope="module")
def levels(tmp_path_factory):
    """Compressed, with a chunk for each step and level."""
    path = tmp_path_factory.mktemp("reads") / "levels.nc"
    shape = ["--shape", "time=96,depth=24,lat=90,lon=160", "--chunks", "time=1,depth=1", "--deflate", 1]
    eofkit("synth", *shape, "--land", 0.3, "--noise", 0.05, "-o", path)
    return path


def logs():
    return sorted(Path("kept").glob("reads-*"))


def bytes_taken(run):
    """By its ranks so far, from any file."""
    try:
        return sum(int(Path(f"/proc/{rank}/io").read_text().split()[1]) for rank in run.ranks())
    except OSError:
        return 0


def interrupt(words, after, ranks=1, number=signal.SIGUSR1):
    """Signals one rank, once the job has taken so many bytes. Returns its messages."""
    run = Run(*words, ranks=ranks)
    assert run.wait_until(lambda: bytes_taken(run) > after)
    run.send(number, lambda all_ranks: all_ranks[-1:])
    assert run.end() == 75 or number == signal.SIGKILL, run.messages
    return run.messages


def tight(*words, **how):
    message = refusal(*words, *KEEP, "--memory", "1M", **how)
    return ["--memory", f"{int(re.search(r'--memory ([0-9]+)MiB[.]', message)[1]) + 10}MiB"]


def same_results():
    found, wanted = (xarray.load_dataset(name).drop_vars("residual") for name in ("out.nc", "whole.nc"))
    xarray.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-5)
    assert found.attrs.get("notices") == wanted.attrs.get("notices")
    assert os.listdir("kept") == []


@pytest.mark.parametrize(
    ("way", "ranks", "options"),
    [
        ("memory", 1, ["--threads", 2]),
        ("memory", 2, []),
        ("scratch", 2, ["--solver", "block"]),
        ("bands", 2, ["--anomaly", "monthly", "--maps", "correlation"]),
        ("memory", 2, ["--resample", "year", "--isel", "lon=10:150"]),
    ],
)
def test_three_stops_lose_little_of_the_read(levels, way, ranks, options):
    words = [levels, "-k", 3, *options]
    words = ["eof", *words, *(tight(*words, ranks=ranks) if way != "memory" else []), *KEEP]
    whole = statistics(*words, "-o", "whole.nc", ranks=ranks)
    assert (whole["streamed_bytes"] > 0, whole["scratch_bytes"] > 0) == (way != "memory", way == "scratch")
    for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGUSR1):
        # A job takes the log of bands before it reads on, and that of tiles afterwards.
        first = sum(log.stat().st_size for log in logs()) if way == "bands" else 0
        interrupt([*words, "-o", "out.nc"], first + 0.2 * whole["bytes_read"] + 3e6, ranks, number)
    last = statistics(*words, "-o", "out.nc", ranks=ranks)
    assert last["bytes_read"] < 0.5 * whole["bytes_read"]
    assert last["peak_memory_bytes"]["max"] <= last["memory_cap_bytes"]
    same_results()


@pytest.mark.parametrize("way", ["memory", "bands"])
def test_two_fields_of_one_shape_keep_their_reads_apart(levels, way):
    words = [levels, "--isel", "depth=0:12", "--with", levels, "--isel", "depth=12:24", "--lag", 1, "-k", 3]
    cap = tight(*words, ranks=1, run="mca") if way == "bands" else []
    whole = statistics("mca", *words, *cap, *KEEP, "-o", "whole.nc")
    assert (whole["streamed_bytes"] > 0) == (way == "bands")
    words = ["mca", *words, *cap, *KEEP, "-o", "out.nc"]
    interrupt(words, (0.35 if way == "bands" else 0.75) * whole["bytes_read"])
    assert statistics(*words)["bytes_read"] < 0.8 * whole["bytes_read"]
    same_results()


def test_bands_that_were_logged_still_serve_under_a_larger_cap(levels):
    words = [levels, "-k", 3]
    cap = tight(*words, ranks=1)
    whole = statistics("eof", *words, *cap, *KEEP, "-o", "whole.nc")
    interrupt(["eof", *words, *cap, *KEEP, "-o", "out.nc"], 0.7 * whole["bytes_read"])
    larger = f"{int(cap[1].removesuffix('MiB')) + 12}MiB"
    last = statistics("eof", *words, "--memory", larger, *KEEP, "-o", "out.nc")
    assert last["streamed_bytes"] > 0
    assert last["bytes_read"] < 0.5 * whole["bytes_read"]
    same_results()


@pytest.mark.parametrize("way", ["memory", "bands"])
def test_kills_damage_and_other_ranks_never_change_the_modes(levels, way):
    words = [levels, "-k", 3, "--detrend"]
    whole = statistics("eof", *words, "-o", "whole.nc")["bytes_read"]
    words = ["eof", *words, *(tight(*words, ranks=3) if way == "bands" else []), *KEEP, "-o", "out.nc"]
    words += ["--checkpoint-interval", 0]
    dice = random.Random(0)
    for ranks in (3, 2, 2, 2, 2):
        interrupt(words, dice.uniform(0.1, 0.2) * whole, ranks, signal.SIGKILL)
        with dice.choice(logs()).open("r+b") as log:
            log.seek(int(dice.random() * log.seek(0, os.SEEK_END)))
            log.write(b"damage")
    assert len(logs()) == 2
    eofkit(*words, ranks=2)
    same_results()


@pytest.mark.parametrize("way", ["memory", "bands"])
def test_several_reads_in_one_job(levels, way):
    """Of two variables, and either of a band of latitudes before them or to find that a step is empty."""
    field = xarray.load_dataset(levels, decode_times=False)
    field["field"][30] = np.nan
    field["other"] = field["field"] ** 2
    field.to_netcdf(
        "in.nc", encoding={"other": {"zlib": True, "complevel": 1, "chunksizes": (1, 1, 90, 160)}}
    )
    words = ["in.nc", "-v", "field", "-v", "other", "-k", 3, "--trust-values"]
    words += tight(*words, ranks=2) if way == "bands" else ["--remove-mean", "60S:60N"]
    words = ["eof", *words, *KEEP]
    whole = statistics(*words, "-o", "whole.nc", ranks=2)["bytes_read"]
    for _ in range(2):
        logged = sum(log.stat().st_size for log in logs())
        interrupt([*words, "-o", "out.nc"], logged + 0.25 * whole, ranks=2)
    assert statistics(*words, "-o", "out.nc", ranks=2)["bytes_read"] < 0.6 * whole
    same_results()


def test_values_that_were_logged_are_judged_with_the_rest(levels):
    with netCDF4.Dataset(shutil.copy(levels, "in.nc"), "a") as file:
        file["field"][0, 0, 40:50, 40:50] = -9e33
    words = ["in.nc", *KEEP]
    interrupt(["eof", *words, "-o", "out.nc"], 0.3 * os.path.getsize("in.nc"))
    assert "looks like a fill value" in refusal(*words)


def test_layers_that_only_logged_steps_lack_still_make_a_gap(levels):
    with netCDF4.Dataset(shutil.copy(levels, "in.nc"), "a") as file:
        file["field"][:16, 3:9, 30:60] = np.ma.masked
    words = ["eof", "in.nc", "-k", 3, "--vertical", "mean"]
    assert "lack layers" in eofkit(*words, "-o", "whole.nc").stderr
    interrupt([*words, *KEEP, "-o", "out.nc"], 0.5 * os.path.getsize("in.nc"))
    assert statistics(*words, *KEEP, "-o", "out.nc")["bytes_read"] < 1.7 * os.path.getsize("in.nc")
    same_results()


def test_an_input_that_changed_behind_its_time_is_read_again(levels):
    eofkit("rechunk", levels, "--chunks", "time=1", "--codec", "none", "-o", "in.nc")
    words = ["eof", "in.nc", "-k", 3]
    interrupt([*words, *KEEP, "-o", "out.nc"], 0.3 * os.path.getsize("in.nc"))
    then = os.stat("in.nc")
    with netCDF4.Dataset("in.nc", "a") as file:
        file["field"][0] = file["field"][50]
    os.utime("in.nc", ns=(then.st_atime_ns, then.st_mtime_ns))
    assert "are read again" in eofkit(*words, *KEEP, "-o", "out.nc").stderr
    eofkit(*words, "-o", "whole.nc")
    same_results()


def test_a_short_read_into_memory_is_not_logged_unless_it_is_stopped(levels):
    words = ["eof", levels, "--solver", "block", "--max-passes", 2, "--checkpoint"]
    eofkit(*words, "kept", "-o", "out.nc", status=3)
    assert logs()[0].stat().st_size < 1000
    assert statistics(*words[:4], *KEEP, "-o", "out.nc")["bytes_read"] > 0
    eofkit(*words, "kept", "--checkpoint-interval", 0, "-o", "out.nc", status=3)
    assert statistics(*words[:4], *KEEP, "-o", "out.nc")["bytes_read"] == 0


def test_a_log_that_has_no_room_does_not_stop_the_job(levels):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000_000, 30_000_000))

    words = ["eof", levels, "-k", 3]
    eofkit(*words, "-o", "whole.nc")
    words += [*KEEP, "--checkpoint-interval", 0, "-o", "out.nc"]
    eofkit(*words, env=os.environ | SMALL_MPI_FILES, preexec_fn=limit)
    same_results()
