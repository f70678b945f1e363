"""The package as a guest in someone's process: other libraries, launchers, threads and signals."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import eofkit
import pytest
from eofkit._mpi import MPIEXEC, Launch
from eofkit._runners import Call
from samples import AS_ANYONE, COMMAND, assert_same, python, sst, start_python

USES = {
    "eofkit": "eofkit.eof('sst.nc', modes=2).eigenvalue.values[0]",
    "netCDF4": "netCDF4.Dataset('sst.nc')['sst'][0, 0, 0]",
    "h5py": "h5py.File('sst.nc')['sst'][0, 0, 0]",
}


@pytest.mark.parametrize("first", ["import pyarrow.parquet", "eofkit.eof('in.csv', modes=1)"])
def test_beside_another_version_of_pyarrow(first):
    printed = python(f"""
import eofkit
open('in.csv', 'w').write('time,a,b\\n1,0,0\\n2,3,4\\n3,-3,-4\\n')
{first}
import pyarrow.csv, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.csv.read_csv('in.csv'), 'in.parquet')
print(eofkit.eof('in.parquet', modes=1, time_dim='time', calendar='noleap').eigenvalue.values[0])
print(pyarrow.parquet.read_table('in.parquet').num_rows)""")
    assert [float(word) for word in printed.split()] == pytest.approx([25, 3])


@pytest.mark.parametrize("order", list(permutations(USES)), ids="-".join)
def test_beside_wheels_with_their_own_hdf5_in_any_order(order):
    sst().to_netcdf("sst.nc")
    imports = "\n".join(f"import {'eofkit._core' if name == 'eofkit' else name}" for name in order)
    printed = python(imports + "".join(f"\nprint({USES[name]})" for name in order * 2)).split()
    expected = {"eofkit": eofkit.eof(sst(), modes=2).eigenvalue.values[0]}
    first = sst().values[0, 0, 0]
    assert list(map(float, printed)) == pytest.approx([expected.get(name, first) for name in order * 2])


@pytest.mark.parametrize(
    "environment",
    [
        {"SLURM_JOBID": "7", "SLURM_STEP_ID": "0", "SLURM_STEPID": "0", "SLURM_NODELIST": "localhost"},
        {"PMIX_RANK": "1", "PMIX_NAMESPACE": "gone", "OMPI_COMM_WORLD_SIZE": "2", "OMPI_MCA_ess": "pmi"},
    ],
    ids=["srun without MPI", "a finished mpirun"],
)
def test_whatever_launched_the_interpreter(environment):
    code = "import eofkit, samples; print([eofkit.eof(samples.sst(), ranks=n).mode.size for n in (1, 2)])"
    assert python(code, **environment) == "[10, 10]\n"


def test_the_process_is_left_as_it_was_and_can_fork():
    sst().to_netcdf("sst.nc")
    python(f"""
        import multiprocessing, pathlib, re, subprocess, eofkit, xarray, netCDF4
        def state():
            status = pathlib.Path("/proc/self/status").read_text()
            caught = int(re.search("SigCgt:(.*)", status)[1], 16) & 0x7FFFFFFF
            return sorted(subprocess.check_output("env").splitlines()), caught
        def leading(_):
            return float(eofkit.eof("sst.nc", modes=2).eigenvalue[0])
        before = state()
        expected = leading(0)
        assert state() == before
        subprocess.run([{COMMAND!r}, "info", "sst.nc"], check=True)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(leading, range(4)) == [expected] * 4
    """)
    assert os.listdir() == ["sst.nc"]


def test_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda seed: eofkit.eof(sst(seed), modes=3, solver="arpack"), range(12)))
    for seed, modes in enumerate(found):
        assert_same(modes, eofkit.eof(sst(seed), modes=3, solver="arpack"))


@pytest.mark.parametrize("ranks", [None, 2])
def test_ctrl_c_abandons_a_call_and_the_next_one_works(ranks):
    code = f"""
        import os, sys, eofkit, numpy, samples
        sys.stderr = sys.stdout
        noise = numpy.random.default_rng(0).random((3000, 20_000), "f4")
        try:
            eofkit.eof(noise, modes=300, solver="arpack", ranks={ranks}, quiet=False, output="never.nc")
        except KeyboardInterrupt:
            print("interrupted", os.listdir(), eofkit.eof(samples.sst(), solver="arpack").mode.size)
    """
    with start_python(code) as process:
        assert any("Weights" in line for line in process.stdout)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        printed = process.stdout.read()
    assert "Solved" not in printed
    assert printed.endswith("interrupted [] 10\n")


def test_on_a_communicator():
    sst().to_netcdf("sst.nc")
    code = """
        from mpi4py import MPI
        import eofkit, pytest
        from samples import assert_same, sst
        world = MPI.COMM_WORLD
        alone = eofkit.eof(sst(), modes=3)
        for data in ("sst.nc", sst(), sst().chunk(time=5)):
            modes = eofkit.eof(data, modes=3, comm=world, stats="stats.json")
            assert_same(modes, alone)
        assert '"ranks": 3' in open("stats.json").read()
        assert_same(eofkit.project(modes, sst(1), comm=world), eofkit.project(alone, sst(1)))
        half = world.rank % 2
        assert_same(eofkit.eof(sst(half), comm=world.Split(half)), eofkit.eof(sst(half)))

        with pytest.raises(eofkit.InputError, match="no such file"):
            eofkit.eof("absent.nc", comm=world)
        with pytest.raises(eofkit.InputError, match="different data"):
            eofkit.eof(sst(world.rank), comm=world)
        with pytest.raises((eofkit.Error, TypeError), match="unexpected keyword"):
            eofkit.eof(sst(), comm=world, **({"wrong": 1} if world.rank == 1 else {}))
        with pytest.raises(eofkit.InputError, match="intracommunicator"):
            eofkit.eof(sst(), comm=MPI.COMM_NULL)
        print(end=".")
    """
    assert python(code, MPIEXEC, "-n", "3", **AS_ANYONE) == "..."


def test_the_log_of_mpi_is_kept_only_where_nothing_else_names_the_cause():
    def error_after(printed):
        launch = Launch(["sh", "-c", 'printf "$0"; exit 2', printed], dict(os.environ))
        with pytest.raises(eofkit.Error) as caught:
            Call("eof").run_as_job(launch, print)
        return str(caught.value)

    assert error_after(r"eofkit: error: no such file\n[node-1:287] PMIX ERROR\n") == "no such file"
    assert error_after(r"[node-1:287] PMIX ERROR\n") == "[node-1:287] PMIX ERROR"
