"""Launches, many ranks, parallel input and output, and plans for jobs that do not fit here."""

import os
import re

import h5py
import numpy as np
import pytest
from kit import check_modes, eofkit, gridded, output, refusal, save, signal, statistics

PUBLISHED = [
    ((6_349_676, 46_715), 3200),
    ((6_349_676, 46_715), 16_000),
    ((6_349_676, 46_715), 51_200),
    ((26_542_080, 81_600), 12_800),
    ((26_542_080, 81_600), 51_200),
]


def unwritten(shape):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", shape, "f8")
    return "in.h5"


def sbatch(plan):
    return {name: int(value) for name, value in re.findall(r"^#SBATCH --([a-z-]+)=(\d+)", plan, re.MULTILINE)}


@pytest.mark.parametrize(("shape", "ranks"), PUBLISHED)
def test_plans_for_the_published_matrices(shape, ranks):
    node = "32,128G" if shape[1] < 50_000 or ranks > 20_000 else "32,256G"
    plan = eofkit("eof", unwritten(shape), "-k", 20, "--explain", "--ranks", ranks, "--node", node).stdout
    assert float(re.search(r"([\d.]+)% above the mean", plan)[1]) <= 5
    assert re.search(r"Memory +at most about", plan)
    assert re.search(r"Scratch +none\n", plan)
    job = sbatch(plan)
    assert (job["nodes"], job["ntasks"]) == (ranks // 32, ranks)
    assert 8 * np.prod(shape) / job["nodes"] < 0.8 * job["mem"] * 2**20 <= 0.8 * int(node[3:-1]) * 2**30


def test_the_fewest_nodes_that_hold_the_matrix_are_suggested():
    shape = PUBLISHED[0][0]
    job = sbatch(eofkit("eof", unwritten(shape), "--explain", "--node", "128,256G", "--threads", 4).stdout)
    assert job["ntasks"] == 32 * job["nodes"]
    assert job["cpus-per-task"] == 4
    assert "tmp" not in job
    assert 1 < job["nodes"] * 0.8 * 2**38 / (8 * np.prod(shape)) < 1.25
    assert job["mem"] <= 256 * 1024


def test_too_few_nodes_are_told_their_scratch():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", (1_000_000, 10_000), "f8", chunks=(100_000, 1), compression="gzip")
    job = sbatch(eofkit("eof", "in.h5", "--explain", "--node", "8,16G", "--ranks", 16).stdout)
    assert job["nodes"] == 2
    assert 8e10 / 2 < (job["tmp"] + 0.8 * job["mem"]) * 2**20 < 1.2 * 8e10 / 2
    assert "--node takes" in eofkit("eof", "in.h5", "--explain", "--node", "big", status=2).stderr


def test_64_ranks():
    x = signal(70, 30, 40)
    x[:, 5:9] = np.nan
    axes = {
        "lat": ("lat", np.linspace(-58, 58, 30), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(40.0), {"units": "degrees_east"}),
    }
    messages = check_modes([save("in.nc", gridded(x) | axes), "--solver", "block"], x, ranks=64)
    assert messages.count("warning: a node has 64 ranks") == (len(os.sched_getaffinity(0)) < 64)


@pytest.mark.parametrize("name", ["out.nc", "out.h5"])
def test_large_outputs_are_written_by_several_ranks(name):
    x = signal(6, 300_000).astype("f4")
    x[:, 1000:150_000:3] = np.nan
    with h5py.File("in.h5", "w") as file:
        file["rows"] = x.T
    assert statistics("eof", "in.h5", "-k", 5, "-o", name, ranks=3)["writing_ranks"] == 3
    if name == "out.nc":
        assert statistics("reconstruct", name, "-o", "field.nc", ranks=3)["writing_ranks"] == 3
        np.testing.assert_allclose(output("rows", "field.nc"), x, atol=1e-4)
        return
    with h5py.File(name) as file:
        np.testing.assert_array_equal(file["rowIndex"], np.flatnonzero(~np.isnan(x[0])))
        rebuilt = file["U"][:] * file["S"][:] @ file["V"][:].T + file["rowMeans"][:][:, None]
    np.testing.assert_allclose(rebuilt, x.T[~np.isnan(x[0])], atol=1e-4)


@pytest.mark.parametrize(("dtype", "ranks"), [("f8", 1), ("f8", 3), (">f4", 2), ("f8", 5)])
def test_collective_reads_with_hints(dtype, ranks):
    x = signal(50, 3 if ranks == 5 else 4001).astype(dtype)
    with h5py.File("in.h5", "w") as file:
        file["rows"] = x.T
    words = ["in.h5", "--io", "collective", "--io-hint", "cb_buffer_size=1048576", "--io-hint", "cb_nodes=1"]
    check_modes(words, x, ranks=ranks, rtol=1e-5)
    check_modes(
        [*words, "--isel", "row=0:3500:" + ("1" if ranks == 5 else "7")],
        x[:, : 3500 : 1 if ranks == 5 else 7],
        ranks=ranks,
        rtol=1e-5,
    )
    stats = statistics("eof", *words, "-o", "out.nc", ranks=ranks)
    assert stats["io_transfer"] == "collective"
    assert "cb_buffer_size=1048576" in stats["io_hints"]


def test_settings_for_mpi_io_that_do_not_apply():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", data=signal(9, 40).T, chunks=(10, 9))
    assert (
        "reads were independent"
        in eofkit("eof", "in.h5", "--io", "collective", "-o", "out.nc", ranks=2).stderr
    )
    assert statistics("eof", "in.h5", "--io", "posix", "-o", "out.nc")["io_driver"] == "posix"
    assert (
        "no effect"
        in eofkit("eof", save("in.nc", gridded(signal(9, 5, 4))), "--io-hint", "a=b", "-o", "out.nc").stderr
    )
    assert "KEY=VALUE" in refusal("in.h5", "--io-hint", "cb_nodes")
    assert "cb_nodes from 1" in refusal("in.h5", "--io-hint", "cb_nodes=0")
    assert "in bytes" in refusal("in.h5", "--io-hint", f"cb_buffer_size={2**32}")


def test_tasks_that_do_not_form_one_job_are_refused():
    save("in.nc", gridded(signal(9, 5, 4)))
    env = os.environ | {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    message = refusal("in.nc", env=env)
    assert "srun started 4 separate jobs" in message
    assert "--mpi=pmix" in message
    eofkit("eof", "in.nc", "-o", "out.nc", env=env | {"EOFKIT_ALONE": "1"})
    script = os.environ | {"SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_JOB_NUM_NODES": "2"}
    assert "the job has 2 nodes" in eofkit("eof", "in.nc", "-o", "out.nc", env=script).stderr


def test_slurms_cores_limit_the_threads_and_more_are_warned_of():
    env = os.environ | {"SLURM_CPUS_ON_NODE": "1"}
    assert statistics("eof", save("in.nc", gridded(signal(9, 5, 4))), "-o", "out.nc", env=env)["threads"] == 1
    assert "but only 1 core" in eofkit("eof", "in.nc", "--threads", 2, "-o", "out.nc", env=env).stderr
    assert (
        "warning"
        not in eofkit(
            "eof", "in.nc", "--threads", 1, "-o", "out.nc", env=os.environ | {"OPENBLAS_CORETYPE": "Haswell"}
        ).stderr
    )


def test_openblas_is_corrected_where_it_takes_the_processor_for_a_prescott():
    env = os.environ | {"OPENBLAS_CORETYPE": "Prescott"}
    words = ("eof", save("in.nc", gridded(signal(9, 5, 4))), "-o", "out.nc")
    stats = statistics(*words, env=env)
    if not stats["instruction_set"].startswith("AVX") or not stats["blas_kernel"].startswith("OpenBLAS"):
        pytest.skip("it needs AVX2 and OpenBLAS")
    assert "Prescott" not in stats["blas_kernel"]
    assert "warning" not in eofkit(*words, env=env).stderr
