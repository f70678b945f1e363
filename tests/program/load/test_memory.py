"""Modes of fields that do not fit under --memory, and what happens when a disk or a source fails."""

import os
import re
import resource
import shutil
import signal as signals
import subprocess
import time
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from kit import capped, command, eofkit, gridded, output, refusal, save, statistics, with_a_fixed_cap
from kit import signal as planted

SHAPE = "time=160,depth=4,lat=200,lon=400"  # 200 MB as float32


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    """A chunk for each step, so it has no bands. Some points start late, and some are too sparse."""
    path = tmp_path_factory.mktemp("maps") / "maps.nc"
    eofkit("synth", "-o", path, "--shape", SHAPE, "--land", 0.3, "--noise", 0.05, "--chunks", "time=1")
    with netCDF4.Dataset(path, "a") as file:
        file["field"][:70, 3, 150:160] = np.ma.masked
        file["field"][:100, 3, 170:175, ::3] = np.ma.masked
        file["field"][40] = np.ma.masked
    eofkit("eof", path, "-k", 12, "-o", path.with_name("resident.nc"))
    return path


def assert_same_modes(resident, names=("eigenvalue", "pc", "eof", "mean", "weight")):
    for name in names:
        wanted = output(name, resident)
        np.testing.assert_allclose(output(name), wanted, rtol=0, atol=1e-6 * np.nanmax(abs(wanted)))


@pytest.mark.parametrize(
    ("ranks", "threads", "solver", "above_least"),
    [(1, 1, "auto", 0), (2, 1, "block", 0), (3, 1, "gram", 20), (1, 2, "arpack", 60), (2, 2, "auto", 30)],
)
def test_streamed_modes_are_the_resident_ones(maps, ranks, threads, solver, above_least):
    os.mkdir("scratch")
    words = [
        "eof",
        maps,
        "-k",
        12,
        "--solver",
        solver,
        "--threads",
        threads,
        "--scratch",
        "scratch",
        "-o",
        "out.nc",
    ]
    stats = capped(*words, ranks=ranks, above_least=above_least)
    assert 0 < stats["scratch_bytes"] == stats["streamed_bytes"]
    assert stats["bytes_decoded"] - stats["bytes_probed"] == 160 * 4 * 200 * 400 * 4
    assert_same_modes(maps.with_name("resident.nc"))
    assert os.listdir("scratch") == []


def test_more_memory_keeps_more_resident(maps):
    streamed = [
        capped("eof", maps, "-o", "out.nc", above_least=extra)["streamed_bytes"] for extra in (0, 100, 300)
    ]
    assert streamed[0] - 50e6 > streamed[1] > streamed[2] == 0


def test_streamed_rows_come_out_in_order_across_a_seam_and_as_matrices(maps):
    words = ["eof", maps, "--lon", "200:170", "--variance", 0.7]
    for suffix in ("nc", "h5"):
        eofkit(*words, "-o", f"resident.{suffix}")
        assert capped(*words, "-o", f"out.{suffix}", ranks=2)["streamed_bytes"] > 0
    assert_same_modes("resident.nc")
    with h5py.File("resident.h5") as resident, h5py.File("out.h5") as streamed:
        for name in ("U", "rowIndex", "rowMeans"):
            np.testing.assert_allclose(streamed[name], resident[name], rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("storage", "uses_scratch"), [([], False), (["--chunks", "lat=1", "--deflate", 1], True)]
)
def test_whole_series_stream_from_the_source_unless_they_are_compressed(storage, uses_scratch):
    name = "in.nc" if storage else "in.h5"
    eofkit("synth", "-o", name, "--shape", "time=400,lat=150,lon=200", "--type", "float64", *storage)
    eofkit("eof", name, "-o", "resident.nc")
    stats = capped("eof", name, "--solver", "block", "-o", "out.nc", ranks=2)
    assert stats["streamed_bytes"] > 0
    assert (stats["scratch_bytes"] > 0) == uses_scratch
    assert_same_modes("resident.nc")


def test_long_series_with_few_points_stream_too():
    eofkit(
        "synth",
        "-o",
        "in.nc",
        "--shape",
        "time=20000,lat=30,lon=50",
        "--type",
        "int16",
        "--format",
        "classic",
    )
    eofkit("eof", "in.nc", "-o", "resident.nc")
    assert capped("eof", "in.nc", "-o", "out.nc", ranks=2, above_least=10)["streamed_bytes"] > 0
    assert_same_modes("resident.nc")


@pytest.mark.parametrize(
    ("type", "attributes", "solver", "size"),
    [
        ("i2", {"_FillValue": np.int16(-32768), "scale_factor": 0.01}, "block", 2),
        ("i2", {"_FillValue": np.int16(7), "_Unsigned": "true"}, "gram", 2),
        ("i2", {"_FillValue": np.int16(0), "add_offset": 1e30, "scale_factor": 1e26}, "block", 2),
        ("u1", {"_FillValue": np.uint8(255)}, "auto", 1),
        ("i1", {"valid_min": np.int8(-127)}, "block", 2),
    ],
)
def test_scratch_is_as_narrow_as_the_source(type, attributes, solver, size):
    """The numbers reach both ends of their type. Some points start late, and some never."""
    limits = np.iinfo(type)
    x = planted(100, 400_000) - 50
    x = np.clip(x * (limits.max - limits.min) / 60 + (limits.max + limits.min) / 2, limits.min, limits.max)
    x[:40, 300_000:310_000] = x[:, 100_000:150_000] = attributes.get("_FillValue", -128)
    save("in.nc", {"t": ("time cell", x.astype(type), attributes)})
    words = ["eof", "in.nc", "-k", 3, "--solver", solver, "--trust-values", "--detrend"]
    eofkit(*words, "-o", "resident.nc")
    stats = capped(*words, "-o", "out.nc", ranks=2, above_least=4)
    assert 0.6 < stats["scratch_bytes"] / (stats["points"] * 100 * size) < 1.02
    assert_same_modes("resident.nc")


@with_a_fixed_cap
def test_the_gram_matrix_is_summed_while_scratch_is_prepared(maps):
    words = ["eof", maps, "-k", 12, "--maps", "correlation"]
    eofkit(*words, "-o", "resident.nc")
    stats = capped(*words, "-o", "out.nc", ranks=2, above_least=20)
    assert stats["scratch_bytes"] > 0
    assert stats["passes"] == 2
    assert output("residual").max() < 1e-11
    assert_same_modes("resident.nc", ("eigenvalue", "pc", "eof", "eof_correlation"))


@with_a_fixed_cap
def test_explain_gives_the_scratch_and_the_passes(maps):
    plan = eofkit("eof", maps, "--explain", "--memory", "130MiB").stdout
    assert "passes" in plan
    assert "Scratch   at most" in plan
    assert "Scratch   none" in eofkit("eof", maps, "--explain").stdout


@pytest.mark.parametrize("words", [["stats"], ["extract", "--mean"], ["eof", "--remove-mean", "60S:60N"]])
def test_explain_tells_of_a_refusal_with_the_least_that_the_run_asks_for(maps, words):
    words = [*words, maps, "--memory", "20MiB"]
    told = re.search(r"refused: it needs at least ([\d.]+) MiB", eofkit(*words, "--explain").stdout)
    asked = re.search(r"would do is --memory (\d+)MiB", eofkit(*words, "-o", "out.nc", status=2).stderr)
    assert abs(float(asked[1]) - float(told[1])) < 8


@pytest.mark.parametrize(
    ("text", "size"), [("512M", 512 << 20), ("1.5GiB", 3 << 29), ("600 MB", 600_000_000), ("2g", 2 << 30)]
)
def test_sizes(maps, text, size):
    assert (
        statistics("stats", maps, "--isel", "time=0:2", "--memory", text, "-o", "out.nc")["memory_cap_bytes"]
        == size
    )


@pytest.mark.parametrize("text", ["0", "-1G", "lots", "4GX", "G"])
def test_what_is_no_size(maps, text):
    assert "a size such as" in refusal(maps, f"--memory={text}")


def test_the_default_cap_follows_slurm(maps, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "500")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    cap = statistics("stats", maps, "--isel", "time=0:2", "-o", "out.nc", ranks=2)["memory_cap_bytes"]
    assert cap == pytest.approx(0.8 * (1000 << 20), rel=0.01)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20 << 20, 20 << 20))


@with_a_fixed_cap
@pytest.mark.parametrize("ranks", [1, 2])
def test_scratch_that_cannot_serve_is_refused_before_reading(maps, ranks):
    words = [maps, "--memory", "110MiB"]
    assert "no/such: scratch files cannot be made" in refusal(*words, "--scratch", "no/such", ranks=ranks)
    assert "/dev/shm: this folder is in memory" in refusal(*words, "--scratch", "/dev/shm", ranks=ranks)
    assert "needs a scratch file of" in refusal(*words, "-k", 2, ranks=ranks, preexec_fn=limit_file_size)


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_output_that_cannot_grow_leaves_the_older_one(maps, ranks):
    Path("out.nc").write_text("older")
    words = [maps, "--chunks", "time=1", "--codec", "deflate"]
    assert "out.nc: it needs" in refusal(
        *words, run="rechunk", to="out.nc", status=1, ranks=ranks, preexec_fn=limit_file_size
    )
    assert Path("out.nc").read_text() == "older"
    words = [maps, "--chunks", "time=40", "--codec", "none"]
    assert "out.zarr: writing failed" in refusal(
        *words, run="rechunk", to="out.zarr", status=1, ranks=ranks, preexec_fn=limit_file_size
    )


def started(*words, ranks=1):
    """A run that has begun to write a store."""
    process = subprocess.Popen(command(*words, ranks=ranks), stderr=subprocess.PIPE, text=True)
    while not list(Path().glob(".eofkit-*.partial/field/c")):
        assert process.poll() is None
        time.sleep(0.002)
    return process


SLOW_COPY = ["--chunks", "time=1", "--codec", "deflate:9", "-o", "out.zarr"]


@pytest.mark.parametrize(
    ("ranks", "change", "word"), [(1, os.utime, "it changed while"), (2, os.remove, "vanished|No such file")]
)
def test_a_source_that_changes_in_mid_run_is_an_error(maps, ranks, change, word):
    shutil.copy(maps, "in.nc")
    process = started("rechunk", "in.nc", "--isel", "time=0:40", *SLOW_COPY, ranks=ranks)
    change("in.nc")
    assert re.search(f"error: in.nc: .*({word})", process.communicate()[1])
    assert process.returncode == 2
    assert set(os.listdir()) <= {"in.nc"}


@pytest.mark.parametrize("signal", [signals.SIGTERM, signals.SIGKILL])
def test_a_store_that_was_interrupted_never_looks_complete(maps, signal):
    process = started("rechunk", maps, *SLOW_COPY)
    process.send_signal(signal)
    process.communicate()
    assert not list(Path().rglob("zarr.json"))
    assert len(os.listdir()) == (signal == signals.SIGKILL)


def test_a_chunk_that_is_overwritten_in_mid_run_is_noticed(maps):
    eofkit("rechunk", maps, "--isel", "time=0:40", "--chunks", "time=1", "--codec", "none", "-o", "in.zarr")
    process = started("rechunk", "in.zarr", *SLOW_COPY)
    with open("in.zarr/field/c/0/0/0/0", "r+b") as chunk:
        chunk.write(bytes(4))
    assert "changed while it was being read" in process.communicate()[1]
    assert os.listdir() == ["in.zarr"]


def test_a_signal_while_a_store_is_replaced_leaves_one_whole_store():
    save("in.nc", gridded(planted(300, 5, 4)))
    eofkit("rechunk", "in.nc", "--chunks", "time=1,lat=1,lon=1", "-o", "out.zarr")
    older = os.stat("out.zarr").st_ino
    with subprocess.Popen(command("rechunk", "in.nc", "--chunks", "eof", "-o", "out.zarr")) as process:
        while process.poll() is None and os.path.exists("out.zarr") and os.stat("out.zarr").st_ino == older:
            time.sleep(0.001)
        process.terminate()
    assert sorted(os.listdir()) == ["in.nc", "out.zarr"]
    eofkit("stats", "out.zarr", "-o", "out.nc")
    np.testing.assert_allclose(output("mean"), planted(300, 5, 4).mean(axis=0))


@with_a_fixed_cap
def test_the_cap_holds_with_millions_of_points():
    x = np.random.default_rng(0).integers(-99, 99, (4, 3_000_000), dtype="i1")
    capped("eof", save("in.nc", {"t": ("time cell", x, {})}), "-k", 3, "--threads", 1, "-o", "out.nc")


@with_a_fixed_cap
def test_the_cap_holds_with_a_long_series():
    x = np.float32(planted(300_000, 5, 4))
    save("in.nc", gridded(x, time=np.arange(len(x)) / 24), "NETCDF3_64BIT_OFFSET")
    assert capped("eof", "in.nc", "-k", 3, "--threads", 2, "-o", "out.nc")["memory_cap_bytes"] < 250 << 20
    capped("eof", "in.nc", "-k", 3, "--season", "DJF", "--anomaly", "daily", "-o", "out.nc")
    capped("extract", "in.nc", "--mean", "-o", "out.csv")


@with_a_fixed_cap
def test_the_cap_holds_with_many_variables():
    variables = gridded(np.float32(planted(6, 5, 4)))
    save("in.nc", variables | {f"t{i}": variables["t"] for i in range(700)}, "NETCDF3_CLASSIC")
    capped("rechunk", "in.nc", "--chunks", "eof", "-o", "out.nc")
    capped("eof", "in.nc", *(f"--var=t{i}" for i in range(100)), "-k", 2, "-o", "out.nc")
