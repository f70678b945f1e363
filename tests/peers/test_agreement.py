"""Spark, eofkit and the reference find the same modes. Nothing here depends on speed."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from peers import diff
from peers.job import Job
from peers.modes import read_modes
from peers.reference import reference_modes
from peers.sources import load_anomalies, open_source
from peers.workloads import WORKLOADS

RunTool = Callable[[str, Job], None]


def test_spark_agrees_with_eofkit(small_workloads: Path, tmp_path: Path, run_tool: RunTool) -> None:
    job = replace(WORKLOADS["ocean"].job(small_workloads, tmp_path), modes=5)
    assert open_source(job).samples >= 100, "with fewer, Spark would not use its distributed solver"
    spark = replace(job, output=tmp_path / "spark.h5", stats=tmp_path / "spark.json")
    eofkit = replace(job, output=tmp_path / "eofkit.nc")
    run_tool("spark", spark)
    run_tool("eofkit-arpack", eofkit)

    assert len(read_modes(spark.output).s) == job.modes
    assert diff.main([str(spark.output), str(eofkit.output), "--tol", "1e-5"]) == 0
    account = json.loads((tmp_path / "spark.json").read_text())
    assert "JNIBLAS" in account["blas"]
    assert set(account["phases"]) == {"load", "solve", "write"}


@pytest.mark.parametrize("suffix", [".nc", ".h5"])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_eofkit_agrees_with_the_reference(
    workload: str, suffix: str, small_workloads: Path, tmp_path: Path, run_tool: RunTool
) -> None:
    job = replace(WORKLOADS[workload].job(small_workloads, tmp_path), output=tmp_path / f"modes{suffix}")
    run_tool("eofkit", job)

    modes = read_modes(job.output)
    found = diff.difference(modes, reference_modes(job))
    assert max(found.singular_values) < 1e-6
    assert found.largest_angle < 1e-4
    for vectors in (modes.u, modes.v):
        np.testing.assert_allclose(vectors.T @ vectors, np.eye(job.modes), atol=1e-6)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_peers_load_the_matrix_of_the_reference(workload: str, small_workloads: Path, tmp_path: Path) -> None:
    job = WORKLOADS[workload].job(small_workloads, tmp_path)
    a, reference, source = load_anomalies(job), reference_modes(job), open_source(job)

    np.testing.assert_allclose(a @ reference.v / reference.s, reference.u, atol=1e-6)
    slabs = [source.anomalies(slice(0, 7)), source.anomalies(slice(7, None))]
    np.testing.assert_allclose(np.concatenate(slabs), a, atol=1e-6)
