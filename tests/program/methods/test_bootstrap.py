"""eof --bootstrap, against the same resamples solved densely."""

import os
import resource

import h5py
import netCDF4
import numpy as np
import pytest
from kit import SMALL_MPI_FILES, capped, eofkit, output, refusal, save, with_a_fixed_cap

PLAIN = ("in.nc", "--weights", "none")


def random_bits(seed, indices):
    """SplitMix64, as core/random.hpp has it."""
    step = np.uint64(0x9E3779B97F4A7C15)

    def mix(x):
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
        return x ^ (x >> np.uint64(31))

    return mix(mix(np.array([seed], np.uint64) + step) + np.asarray(indices, np.uint64) * step)


def dense_intervals(x, modes, count, block, seed=0, centre=True):
    n, values = len(x), []
    for own in random_bits(seed, range(count)):
        starts = (random_bits(own, range(-(-n // block))) % np.uint64(n)).astype(int)
        rows = x[np.add.outer(starts, range(block)).ravel()[:n] % n].astype(float)
        rows -= centre * rows.mean(axis=0)
        gram = rows.T @ rows if n > x.shape[1] else rows @ rows.T
        values.append(np.linalg.eigvalsh(gram)[::-1][:modes] / (n - 1))
    return np.percentile(values, [2.5, 97.5], axis=0).T


def red_field(samples, points, memory=0.6, noise=0.3, dtype="f8", time=None):
    rng = np.random.default_rng(samples)
    series = rng.normal(size=(samples, 4)) * [1, 0.6, 0.3, 0.1]
    for t in range(1, samples):
        series[t] += memory * series[t - 1]
    x = (5 + series @ rng.normal(size=(4, points)) + rng.normal(scale=noise, size=(samples, points))).astype(
        dtype
    )
    time = np.arange(samples, dtype="f8") if time is None else time
    save(
        "in.nc",
        {"time": ("time", time, {"units": "days since 2001-01-01"}), "t": ("time point", x, {"units": "K"})},
    )
    return x


def described(name, path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return file["eigenvalue_interval"].getncattr(name)


@pytest.mark.parametrize(
    ("samples", "points", "words", "ranks"),
    [
        (61, 200, [], 3),
        (61, 200, ["--solver", "block", "--threads", 3], 1),
        (61, 9, ["--rotate", "varimax"], 2),
        (61, 30, ["--anomaly", "none"], 1),
        (1000, 60, [], 2),
        (2100, 60, [], 2),
    ],
)
def test_resamples_are_solved_exactly(samples, points, words, ranks):
    x = red_field(samples, points)
    eofkit(
        "eof",
        *PLAIN,
        *words,
        "-k",
        6,
        "--bootstrap",
        50,
        "--block",
        7,
        "--seed",
        3,
        "-o",
        "out.nc",
        ranks=ranks,
    )
    expected = dense_intervals(x, 6, 50, 7, seed=3, centre="none" not in words)
    np.testing.assert_allclose(output("eigenvalue_interval"), expected, rtol=1e-5)
    assert "exactly" in described("comment")
    assert ("before rotation" in described("comment")) == ("--rotate" in words)


def test_more_modes_than_a_resample_has():
    x = red_field(12, 40)
    eofkit("eof", *PLAIN, "-k", "all", "--bootstrap", 20, "--block", 1, "-o", "out.nc")
    np.testing.assert_allclose(output("eigenvalue_interval"), dense_intervals(x, 11, 20, 1), atol=1e-10)


@pytest.mark.parametrize(("noise", "modes", "share_of_width"), [(2, 3, 0.01), (30, 5, 0.6)])
def test_leading_pcs_stand_for_a_long_record(noise, modes, share_of_width):
    """With the larger noise the spectrum is flat."""
    x = red_field(2100, 400, noise=noise)
    words = ("eof", *PLAIN, "-k", modes, "--bootstrap", 40, "--block", 5, "-o", "out.nc")
    assert ("too flat" in eofkit(*words, ranks=2).stderr) == (noise == 30)
    found, expected = output("eigenvalue_interval"), dense_intervals(x, modes, 40, 5)
    assert (abs(found - expected) < share_of_width * np.diff(expected)).all()
    assert "192 leading PCs" in described("comment")
    eofkit(*words, "--threads", 2)
    np.testing.assert_allclose(output("eigenvalue_interval"), found, rtol=1e-6)


def test_the_block_follows_the_memory_within_pieces():
    blocks = []
    for memory, time in ((0, None), (0.9, None), (0.9, np.arange(600.0) + 100 * (np.arange(600) // 50))):
        red_field(600, 20, memory=memory, time=time)
        eofkit("eof", *PLAIN, "-k", 2, "--bootstrap", 10, "-o", "out.nc")
        tau = 600 / output("effective_samples").min()
        assert described("block") == max(1, round((1.5 * 600 * ((tau - 1 / tau) / 2) ** 2) ** (1 / 3)))
        blocks.append(described("block"))
    assert blocks[0] == 1
    assert min(blocks[1:]) > 20


@pytest.mark.parametrize(("samples", "memory", "notice"), [(240, 0, False), (1500, 0.8, True)])
def test_a_notice_says_how_often_intervals_miss(samples, memory, notice):
    red_field(samples, 5, memory=memory)
    said = eofkit("eof", *PLAIN, "-k", 1, "--bootstrap", 10, "-o", "out.nc").stderr
    assert ("miss the true eigenvalue roughly" in said) == notice


def test_every_output_has_the_intervals():
    red_field(80, 20)
    words = ("eof", *PLAIN, "-k", 2, "--bootstrap", 30)
    table = eofkit(*words, "-o", "out.nc").stdout.splitlines()
    intervals = output("eigenvalue_interval")
    assert table[0].split()[-2:] == ["2.5%", "97.5%"]
    np.testing.assert_allclose(
        [[float(word) for word in row.split()[-2:]] for row in table[1:]], intervals, rtol=1e-3
    )
    eofkit(*words, "-o", "out.h5")
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["eigenvalueInterval"], intervals)
    eofkit(*words, "--seed", 1, "-o", "out.nc")
    assert (output("eigenvalue_interval") != intervals).all()


@with_a_fixed_cap
@pytest.mark.parametrize(("samples", "points", "ranks"), [(200, 60_000, 2), (2100, 5000, 1)])
def test_the_least_memory_gives_the_same_intervals(samples, points, ranks):
    red_field(samples, points, dtype="f4")
    words = ("eof", *PLAIN, "-k", 3, "--bootstrap", 12, "--block", 4)
    eofkit(*words, "-o", "whole.nc")
    assert capped(*words, "-o", "out.nc", ranks=ranks)["streamed_bytes"] > 0
    np.testing.assert_allclose(
        output("eigenvalue_interval"), output("eigenvalue_interval", "whole.nc"), rtol=1e-5
    )


def test_a_run_resumes_with_its_resamples():
    """The output is too large for the limit, and with --variance that is not known before."""
    x = red_field(60, 30_000)
    words = ("eof", *PLAIN, "-k", 4, "--variance", 1, "--bootstrap", 40, "--block", 3, "-o", "out.nc")
    words += ("--checkpoint", "kept", "--checkpoint-interval", 0)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    eofkit(*words, status=1, env=os.environ | SMALL_MPI_FILES, preexec_fn=limit)
    assert "Resum" in eofkit(*words, ranks=2).stderr
    np.testing.assert_allclose(output("eigenvalue_interval"), dense_intervals(x, 4, 40, 3), rtol=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--block", 3], "go with --bootstrap"),
        (["--seed", 3], "go with --bootstrap"),
        (["--bootstrap", 1], "2 resamples or more"),
        (["--bootstrap", 20, "--block", 16], "more than half of the 30 samples"),
    ],
)
def test_refusals(words, cause):
    red_field(30, 5)
    assert cause in refusal(*PLAIN, *words, ranks=2)
