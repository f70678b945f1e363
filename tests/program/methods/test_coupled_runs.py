"""`mca` and `cca` under a cap on memory, and stopped and resumed."""

import os

import netCDF4
import numpy as np
import pytest
from jobs import KEEP, saves, stopped
from kit import capped, output, refusal, statistics, with_a_fixed_cap
from two_fields import PLAIN, check_coupled, dense_cca, dense_mca, linked, side


def write(path, x, **storage):
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), x.shape, strict=True):
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time").units = "days since 2001-01-01"
        file["time"][:] = np.arange(len(x))
        file.createVariable("t", x.dtype, ("time", "y", "x"), **storage)[:] = np.ma.masked_invalid(x)
    return path


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A field of 61 MB as float32 and one of 77 MB as float64, each with an empty step."""
    folder = tmp_path_factory.mktemp("large")
    x, y = linked(64, (480, 500), (300, 500))
    x = x.astype("f4")
    x[:, :40] = y[:, 100:110] = x[7] = y[30] = np.nan
    paths = [
        write(folder / name, field, chunksizes=(1, 20, 500)) for name, field in (("a.nc", x), ("b.nc", y))
    ]
    kept = np.setdiff1d(range(64), [7, 30])
    left, right = side(x[kept]), side(y[kept])
    expected = {"mca": dense_mca(left, right, 3), "cca": dense_cca(left, right, (4, 3))}
    return (paths[0], *PLAIN, "--with", paths[1], *PLAIN), left, right, expected


@with_a_fixed_cap
@pytest.mark.parametrize(
    ("command", "options", "ranks", "above_least"),
    [
        ("mca", ("-k", 3), 1, 0),
        ("mca", ("-k", 3), 2, 20),
        ("mca", ("-k", 3, "--solver", "block"), 1, 20),
        ("cca", ("--pcs", "4,3"), 1, 20),
    ],
)
def test_fields_larger_than_the_cap(large, command, options, ranks, above_least):
    fields, left, right, expected = large
    stats = capped(command, *fields, *options, "-o", "out.nc", ranks=ranks, above_least=above_least)
    assert stats["streamed_bytes"] > 0
    check_coupled(left, right, expected[command], tolerance=1e-5)


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Their flat spectra take many passes."""
    folder, rng = tmp_path_factory.mktemp("noise"), np.random.default_rng(0)
    return [write(folder / name, rng.normal(size=(500, 40, 100)).astype("f4")) for name in ("a.nc", "b.nc")]


@pytest.mark.parametrize("method", [("mca", "-k", 12), ("cca", "--pcs", 12)])
def test_a_stopped_run_resumes_on_other_ranks_but_not_with_other_fields(noise, method):
    left, right = noise
    command, *rest = (*method, "--solver", "block")
    words = [command, left, "--with", right, *rest]
    whole = statistics(*words, "-o", "whole.nc")
    passes = whole["passes_left"] + whole["passes_right"]
    stopped(*words, *KEEP, "-o", "out.nc", after=lambda: saves() > 0.3 * passes, ranks=2)

    for fields, cause in (
        ((right, "--with", left), "--with was"),
        ((left, "--with", right, "--isel", "x=0:50"), "--isel of the right field was not given"),
        ((left, "--isel", "x=0:50", "--with", right), "--isel of the left field was not given"),
    ):
        assert cause in refusal(*fields, *rest, *KEEP, run=command)
    resumed = statistics(*words, *KEEP, "-o", "out.nc", ranks=3)
    assert resumed["passes_left"] + resumed["passes_right"] < 0.85 * passes
    for name in ("singular_value", "pc_left", "eof_right"):
        np.testing.assert_allclose(output(name), output(name, "whole.nc"), atol=1e-4)
    assert os.listdir("kept") == []


def test_a_checkpoint_knows_that_the_right_field_has_changed(noise):
    right = write("b.nc", np.random.default_rng(1).normal(size=(500, 40, 100)))
    words = [noise[0], "--with", right, "-k", 12, "--solver", "block", *KEEP]
    stopped("mca", *words, "-o", "out.nc", after=lambda: saves() > 3)
    write(right, np.random.default_rng(2).normal(size=(500, 40, 100)))
    assert "b.nc has changed since" in refusal(*words, run="mca")
