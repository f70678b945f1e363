"""Checkpoints, signals and kills."""

import fcntl
import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from jobs import KEEP, Run, checkpoints, saves, stopped
from kit import ROOT, SMALL_MPI_FILES, eofkit, gridded, output, refusal, save, statistics
from kit import signal as planted


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Its flat spectrum takes many passes."""
    path = tmp_path_factory.mktemp("restarts") / "noisy.nc"
    eofkit(
        "synth", "--shape", "time=400,lat=60,lon=100", "--noise", 3, "--land", 0.2, "--deflate", 1, "-o", path
    )
    return path


def same_modes(tolerance=1e-5):
    np.testing.assert_allclose(output("eigenvalue"), output("eigenvalue", "whole.nc"), rtol=1e-9)
    for name in ("pc", "eof", "separated"):
        np.testing.assert_allclose(output(name), output(name, "whole.nc"), atol=tolerance)


@pytest.mark.parametrize(
    ("solver", "ranks", "later_ranks"), [("block", 2, 3), ("block", 1, 2), ("arpack", 3, 1)]
)
def test_an_iteration_goes_on_from_where_it_was(noisy, solver, ranks, later_ranks):
    words = ["eof", noisy, "-k", 30, "--solver", solver]
    whole = statistics(*words, "-o", "whole.nc")["passes"]
    stopped(
        *words,
        *KEEP,
        "-o",
        "out.nc",
        after=lambda: saves() > (0.6 if solver == "block" else 0.8) * whole,
        ranks=ranks,
        number=signal.SIGTERM if ranks == 1 else signal.SIGUSR1,
    )
    assert sorted(os.listdir()) == ["kept", "stats.json", "whole.nc"]
    assert len(checkpoints()) == 2
    assert (
        statistics(*words, *KEEP, "-o", "out.nc", ranks=later_ranks)["passes"]
        < (0.6 if solver == "block" else 0.9) * whole
    )
    same_modes()
    assert os.listdir("kept") == []


def failing_at_the_end(*words):
    """Runs until the output is to be written, which a limit on file sizes prevents. With --variance, its
    size is not known before."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    env = os.environ | SMALL_MPI_FILES
    assert "ulimit" in eofkit(*words, status=1, env=env, preexec_fn=limit).stderr


@pytest.mark.parametrize(
    "words",
    [
        ["-k", 30, "--variance", 1, "--solver", "gram"],
        ["-k", 20, "--variance", 1, "--solver", "randomized"],
        ["--variance", 0.3, "--solver", "block"],
    ],
)
def test_a_finished_solve_is_not_repeated(noisy, words):
    whole = statistics("eof", noisy, *words, "-o", "whole.nc")["passes"]
    failing_at_the_end("eof", noisy, *words, "--checkpoint", "kept", "-o", "out.nc")
    assert statistics("eof", noisy, *words, "--checkpoint", "kept", "-o", "out.nc", ranks=3)["passes"] < whole
    same_modes()


def test_a_sketch_goes_on_from_its_last_pass(noisy):
    words = ["eof", noisy, "-k", 60, "--solver", "randomized"]
    eofkit(*words, "-o", "whole.nc")
    stopped(*words, *KEEP, "-o", "out.nc", after=lambda: saves() >= 3)
    assert statistics(*words, *KEEP, "-o", "out.nc", ranks=2)["passes"] < 5
    same_modes()


def test_filling_and_rotating_go_on_too(noisy):
    field = xarray.load_dataset(noisy, decode_times=False)
    name = next(name for name in field.data_vars if field[name].ndim >= 3)
    field[name] = field[name].where(np.random.default_rng(0).random(field[name].shape) > 0.1)
    field.isel(time=slice(100)).to_netcdf("gaps.nc")
    words = ["eof", "gaps.nc", "--gaps", "iterate", "--fill-modes", 4, "-k", 8, "--rotate", "varimax"]
    eofkit(*words, *KEEP, "-o", "whole.nc")
    for _ in range(4):
        goal = saves() + 12
        stopped(*words, *KEEP, "-o", "out.nc", after=lambda goal=goal: saves() > goal)
    eofkit(*words, *KEEP, "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("eof"), output("eof", "whole.nc"), atol=1e-5)


def test_twenty_kills(noisy):
    """Each comes a random time after a random number of checkpoints, so some fall in reading or saving."""
    words = ["eof", noisy, "-k", 30, "--solver", "block"]
    eofkit(*words, "-o", "whole.nc")
    older = Path(shutil.copy("whole.nc", "out.nc")).read_bytes()
    dice, kills = random.Random(0), 0
    while kills < 20:
        number = dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGUSR1])
        goal = saves() + dice.choice([1, 1, 3, 8, 15])
        run = Run(*words, *KEEP, "-o", "out.nc", ranks=dice.choice([1, 2, 3]))
        if run.wait_until(lambda goal=goal: saves() >= goal):
            time.sleep(dice.uniform(0, 0.02))
            run.send(number, lambda ranks: dice.sample(ranks, min(1, len(ranks))))
        status = run.end()
        assert "damaged" not in run.messages
        assert status in (0, 75) or number == signal.SIGKILL, run.messages
        kills += status != 0
        if Path("out.nc").read_bytes() != older:
            same_modes()
            older = Path("out.nc").read_bytes()
    eofkit(*words, *KEEP, "-o", "out.nc", ranks=2)
    same_modes()
    assert os.listdir("kept") == []


def small_job():
    """A field, and a run of it that runs out of passes and so leaves its checkpoints."""
    save(
        "in.nc",
        gridded(planted(150, 12, 25) + np.random.default_rng(1).normal(size=(150, 12, 25)))
        | {
            "lat": ("lat", np.arange(12.0), {"units": "degrees_north"}),
            "lon": ("lon", np.arange(25.0), {"units": "degrees_east"}),
        },
    )
    words = ["eof", "in.nc", "-k", 4, "--solver", "block", *KEEP]
    eofkit(*words, "--max-passes", 12, "-o", "out.nc", status=3)
    return words


def test_another_runs_checkpoint_is_refused_by_name():
    words = small_job()
    before = checkpoints()
    assert "kept holds the checkpoint of another run: --modes was 4, and is now 5" in refusal(
        "in.nc", "-k", 5, *words[4:], ranks=2
    )
    assert "--detrend was not given" in refusal(*words[1:], "--detrend")
    assert "the input in.nc is no longer given" in refusal(shutil.copy("in.nc", "other.nc"), *words[2:])
    assert "another run" in refusal("in.nc", "--chunks", "eof", *KEEP, run="rechunk")
    os.utime("in.nc")
    assert "the input in.nc has changed" in refusal(*words[1:])
    assert checkpoints() == before


def test_a_rewritten_chunk_of_a_store_is_noticed(noisy):
    eofkit("rechunk", noisy, "--chunks", "time=100", "-o", "in.zarr")
    words = ["in.zarr", "--solver", "block", *KEEP]
    eofkit("eof", *words, "--max-passes", 4, "-o", "out.nc", status=3)
    Path("in.zarr/field/c/1/0/0").write_bytes(Path("in.zarr/field/c/2/0/0").read_bytes())
    assert "the input in.zarr has changed" in refusal(*words)


@pytest.mark.parametrize("kind", ["link", "virtual", "external"])
def test_a_change_behind_an_hdf5_file_is_noticed(kind):
    os.mkdir("data")
    x = np.random.default_rng(0).normal(size=(300, 150))
    with h5py.File("data/source", "w") as file:
        file["x"] = x
    with h5py.File("data/in.h5", "w") as file:
        if kind == "link":
            file["x"] = h5py.ExternalLink("source", "/x")
        elif kind == "virtual":
            layout = h5py.VirtualLayout(x.shape, x.dtype)
            layout[:] = h5py.VirtualSource("source", "x", x.shape)
            file.create_virtual_dataset("x", layout)
        else:
            file.create_dataset("x", data=x, external="data/source")
    words = ["data/in.h5", "--solver", "block", "-k", 4, *KEEP]
    eofkit("eof", *words, "--max-passes", 4, "-o", "out.nc", status=3)
    os.utime("data/source")
    assert "the input data/source has changed" in refusal(*words, ranks=2)


def test_a_folder_in_use_or_in_the_outputs_way_is_refused(noisy):
    for folder in ("out.zarr", "./out.zarr/kept/"):
        words = ["rechunk", noisy, "--chunks", "eof", "--checkpoint", folder, "-o", "out.zarr"]
        assert "would replace this folder" in eofkit(*words, status=2).stderr
    assert os.listdir() == []
    os.mkdir("kept")
    descriptor = os.open("kept", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert "another run is using" in refusal(noisy, *KEEP, ranks=2)
    os.close(descriptor)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data[:700] + b"?" + data[701:]]
)
def test_a_damaged_checkpoint_falls_back_on_the_one_before(damage):
    words = small_job()
    whole = statistics("eof", "in.nc", "-k", 4, "--solver", "block", "-o", "whole.nc")["passes"]
    shutil.copytree("kept", "copy")
    newest = checkpoints()[-1]
    newest.write_bytes(damage(newest.read_bytes()))
    messages = eofkit(*words, "--stats", "stats.json", "-o", "out.nc", ranks=2).stderr
    assert f"{newest} is damaged, so the checkpoint before it is used" in messages
    assert "Resuming" in messages
    assert int(messages.split(" passes")[0].split()[-1]) < whole - 5
    same_modes()

    shutil.copytree("copy", "kept", dirs_exist_ok=True)
    for path in checkpoints():
        path.write_bytes(damage(path.read_bytes()))
    assert "starts afresh" in eofkit(*words, "-o", "out.nc").stderr
    same_modes()


def test_a_wrong_command_leaves_nothing_in_the_way_and_other_files_stay():
    os.mkdir("kept")
    Path("kept/checkpoint-notes.txt").write_text("mine")
    x = planted(9, 5, 4)
    x[1, 1, 1] = np.nan
    assert "has a gap" in refusal(save("in.nc", gridded(x)), "--gaps", "error", *KEEP, ranks=2)
    eofkit("eof", "in.nc", *KEEP, "-o", "out.nc")
    assert os.listdir("kept") == ["checkpoint-notes.txt"]
    assert "cannot be kept there" in refusal("in.nc", "--checkpoint", "in.nc/kept", ranks=2)
    assert "goes with --checkpoint" in refusal("in.nc", "--checkpoint-interval", 5)


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_each_format_still_resumes(version):
    """The folder has what `eof in.nc -k 2 --solver block --max-passes 7` left, with in.nc dated as below."""
    shutil.copytree(ROOT / f"tests/program/stored/checkpoint_{version}/kept", "kept")
    shutil.copy(ROOT / "tests/program/stored/checkpoint_1/in.nc", ".")
    os.utime("in.nc", (1e9, 1e9))
    words = ["eof", "in.nc", "-k", 2, "--solver", "block"]
    whole = statistics(*words, "-o", "whole.nc")["passes"]
    assert statistics(*words, "--checkpoint", "kept", "-o", "out.nc")["passes"] <= whole - 4
    same_modes()


def logged_bytes():
    return sum(path.stat().st_size for path in checkpoints("chunks-*"))


@pytest.mark.parametrize(
    ("name", "chunks"), [("out.nc", "time=4"), ("out.nc", "lat=2"), ("out.zarr", "time=50,lat=10")]
)
def test_rechunking_goes_on_after_stops_kills_and_damage(tmp_path_factory, name, chunks):
    noisy = tmp_path_factory.mktemp("source") / "noisy.nc"
    eofkit("synth", "--shape", "time=400,lat=120,lon=200", "--noise", 3, "--land", 0.2, "-o", noisy)
    words = ["rechunk", noisy, "--chunks", chunks, "--codec", "deflate:9", "--checkpoint", "kept", "-o", name]
    stopped(*words, after=lambda: logged_bytes() > 500_000, ranks=2)
    log, goal = checkpoints("chunks-*")[0], logged_bytes() + 500_000
    log.write_bytes(log.read_bytes()[:-20] + b"damaged at its end..")
    run = Run(*words)
    assert run.wait_until(lambda: logged_bytes() > goal)
    run.send(signal.SIGKILL)
    assert run.end() != 0
    assert not Path(name).exists()

    assert "chunks are done" in eofkit(*words, ranks=3).stderr
    assert sorted(os.listdir()) == ["kept", name]
    assert os.listdir("kept") == []
    eofkit("rechunk", name, "--chunks", "eof", "--codec", "none", "-o", "back.nc")
    xarray.testing.assert_equal(xarray.open_dataset("back.nc"), xarray.open_dataset(noisy))


@pytest.mark.parametrize(("first", "then"), [(1e-10, 1e-4), (1e-4, 1e-10)])
def test_a_resumed_solve_meets_the_tolerance_that_it_is_given(noisy, first, then):
    words = ["eof", noisy, "-k", 30, "--solver", "block"]
    whole = statistics(*words, "--tol", then, "-o", "whole.nc")["passes"]
    eofkit(*words, *KEEP, "--tol", first, "--max-passes", 20, "-o", "out.nc", status=3)
    assert statistics(*words, *KEEP, "--tol", then, "-o", "out.nc")["passes"] < whole - 8
    assert output("residual").max() <= then


@pytest.mark.parametrize("change", ["a value", "the order"])
def test_a_resumed_solve_converges_on_values_that_changed_unnoticed(noisy, change):
    words = ["eof", "in.nc", "-k", 20, "--solver", "block"]
    field = xarray.load_dataset(noisy)
    field.to_netcdf("in.nc", format="NETCDF3_64BIT")
    eofkit(*words, *KEEP, "--max-passes", 15, "-o", "out.nc", status=3)
    then = os.stat("in.nc")
    (x,) = (variable.values for variable in field.data_vars.values() if variable.ndim == 3)
    x[[3, 200]] = x[[200, 3]] if change == "the order" else 1.5 * x[[3, 200]]
    field.to_netcdf("in.nc", format="NETCDF3_64BIT")
    os.utime("in.nc", ns=(then.st_atime_ns, then.st_mtime_ns))
    eofkit(*words, *KEEP, "--max-passes", 400, "-o", "out.nc")
    eofkit(*words, "-o", "whole.nc")
    same_modes()


def test_the_room_for_the_output_is_checked_before_reading(noisy):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    words = ["eof", noisy, "-k", 30, "-o", "out.nc"]
    messages = eofkit(*words, status=1, env=os.environ | SMALL_MPI_FILES, preexec_fn=limit).stderr
    assert "out.nc: it needs" in messages
    assert "Reading" not in messages
