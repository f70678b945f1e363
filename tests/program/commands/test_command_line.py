import json
import os
import resource
import signal as signals
import subprocess
import time
from pathlib import Path

import h5py
import pexpect
import pytest
from kit import PROGRAM, command, eofkit, gridded, output, refusal, save, signal

X = signal(24, 5, 4)


def test_the_table_is_printed_once_and_matches_the_file():
    done = eofkit(
        "eof", save("in.nc", gridded(X)), "-k", 2, "-o", "out.nc", "--stats", "stats.json", "-q", ranks=3
    )
    header, *rows = (line.split() for line in done.stdout.splitlines())
    assert header[:2] == ["mode", "eigenvalue"]
    assert [float(row[1]) for row in rows] == pytest.approx(output("eigenvalue"), rel=1e-6)
    assert done.stderr == ""
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["ranks"], stats["io_driver"], stats["points"]) == (3, "posix", 20)
    assert (
        0
        < stats["seconds"]["read"]["min"]
        <= stats["seconds"]["read"]["max"]
        < stats["seconds"]["total"]["max"]
    )


def test_help_and_version():
    version = eofkit("--version", ranks=2).stdout
    assert version.count("eofkit") == 1
    reads, places, mpi = version.splitlines()[1:]
    assert all(name in reads for name in ("NetCDF-4", "Zarr", "GRIB", "Parquet"))
    assert "S3" in places
    assert mpi.count("MPI") == 2
    assert "Examples" in eofkit("--help").stdout
    assert "--row-coords" in eofkit("eof", "--help").stdout
    assert "--help" in eofkit(status=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.nc"], "absent.nc: there is no such file"),
        (["x*.nc"], "no file matches"),
        (["in.nc", "./in.nc"], "same file"),
        (["notes.txt"], "not a NetCDF, HDF5 or GRIB"),
        (["in.nc", "-v", "sst"], "Choose one of these with -v: t."),
        (["two.nc"], "Choose one with -v: t, u."),
        (["in.nc", "-k", "0"], "--modes"),
        (["in.nc", "--tol", "nan"], "--tol"),
        (["in.nc", "--weights", "cos"], "coslat"),
        (["in.nc", "--unheard-of"], "--unheard-of"),
        (["in.nc", "--stats", "in.nc"], "never overwritten"),
    ],
)
def test_unusable_requests(words, cause):
    save("in.nc", gridded(X))
    save("two.nc", gridded(X) | {"u": ("time lat lon", X, {})})
    Path("notes.txt").write_text("not data")
    assert cause in refusal(*words)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_not_overwritten_through_a_link(link):
    original = Path(save("in.nc", gridded(X))).read_bytes()
    link("in.nc", "other.nc")
    assert "never overwritten" in eofkit("eof", "in.nc", "-o", "other.nc", ranks=2, status=2).stderr
    assert Path("other.nc").read_bytes() == original


def test_no_convergence_exits_3_and_writes_nothing():
    eofkit("synth", "-o", "in.nc", "--shape", "time=200,lat=10,lon=20", "--noise", 10)
    eofkit("eof", "in.nc", "--solver", "arpack", "--max-passes", 5, "-o", "out.nc", ranks=2, status=3)
    assert os.listdir() == ["in.nc"]


def test_an_output_that_cannot_be_written_exits_1_and_keeps_the_older_one():
    eofkit("synth", "-o", "in.nc", "--shape", "time=30,lat=300,lon=400")
    Path("out.nc").write_text("older")
    limit = (8 << 20, 8 << 20)
    done = eofkit(
        "eof",
        "in.nc",
        "-o",
        "out.nc",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert "out.nc" in done.stderr
    assert sorted(os.listdir()) == ["in.nc", "out.nc"]
    assert Path("out.nc").read_text() == "older"


def test_a_signal_leaves_no_partial_file():
    with subprocess.Popen(
        command("synth", "-o", "big.nc", "--shape", "time=2000,lat=300,lon=400", "--noise", 1)
    ) as process:
        while not any(name.endswith(".partial") and os.path.getsize(name) for name in os.listdir()):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signals.SIGTERM
    assert not [name for name in os.listdir() if name == "big.nc" or name.endswith(".partial")]


def test_no_serial_hdf5_is_linked_beside_the_parallel_one():
    libraries = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "libhdf5" in libraries
    assert "hdf5_serial" not in libraries


def test_explain_reads_no_field_data_and_writes_nothing():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", (6_349_676, 46_715), "f8")  # 2 TiB that are never allocated.
    plan = eofkit("eof", "in.h5", "-k", 20, "--explain", "--ranks", 3200).stdout
    assert all(
        words in plan for words in ("2.2 TiB", "3200", "mpi-io", "block for 20 modes", "matrix 728.7 MiB")
    )
    assert os.listdir() == ["in.h5"]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((10**11, 500), "even with its data on disk"), ((10**7, 10**6), "TiB of scratch space")],
)
def test_a_field_far_larger_than_memory_and_disk_is_refused_before_reading(shape, cause):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", shape, "f8", chunks=(1000, 100))
    assert cause in refusal("in.h5", ranks=2)


def test_variance_chooses_the_number_of_modes():
    eofkit("eof", save("in.nc", gridded(X)), "--variance", 0.995, "-o", "out.nc")
    explained = output("variance_fraction").cumsum()
    assert explained[-2] < 0.995 <= explained[-1]


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="it takes minutes under the sanitizers")
def test_rounding_errors_do_not_stall_the_block_solver():
    """Float32 passes can hold the residuals of modes in the noise just above the tolerance."""
    eofkit(
        "synth",
        "-o",
        "in.h5",
        "--shape",
        "time=3000,lat=160,lon=100",
        "--decay",
        2,
        "-k",
        230,
        "--noise",
        0.002,
    )
    eofkit("eof", "in.h5", "-k", 200, "--solver", "block", "--max-passes", 300, "-o", "out.nc")
    assert output("residual").max() <= 1e-8


def test_a_result_that_cannot_be_printed_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(command("info", save("in.nc", gridded(X))), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"standard output" in done.stderr


@pytest.mark.parametrize("tasks", [1, 4])
def test_a_run_that_is_typed_into_the_shell_of_srun(tasks):
    step = {"JOB_ID": 1, "STEP_ID": 0, "PROCID": 0, "NODELIST": "localhost", "PTY_PORT": 1}
    step |= {"NTASKS": tasks, "STEP_NUM_TASKS": tasks}
    env = os.environ | {f"SLURM_{name}": str(value) for name, value in step.items()}
    words = ["-c", '"$@"; exit', "sh", *command("eof", save("in.nc", gridded(X)), "-o", "out.nc")]
    shell = pexpect.spawn("sh", words, env=env)
    printed = shell.read()
    assert shell.wait() == 0, printed
    assert len(output("eigenvalue")) == 10
