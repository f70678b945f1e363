"""Sampling errors, rotation, more maps, signs, and gaps filled from the modes."""

import numpy as np
import pytest
from analysis import attribute, with_gaps
from kit import LAT, LON, eofkit, gridded, output, refusal, save, signal


def planted(eigenvalues, n=200, shape=(12, 25), seed=0):
    rng = np.random.default_rng(seed)
    k = len(eigenvalues)
    series = np.linalg.qr(np.column_stack([np.ones(n), rng.normal(size=(n, k))]))[0][:, 1:]
    patterns = np.linalg.qr(rng.normal(size=(np.prod(shape), k)))[0]
    return (series * np.sqrt(np.multiply(eigenvalues, n - 1)) @ patterns.T).reshape(n, *shape)


def on_a_grid(x, path="in.nc"):
    axes = {
        "lat": ("lat", np.linspace(-55, 55, x.shape[1]), {"units": "degrees_north"}),
        "lon": ("lon", np.linspace(0, 340, x.shape[2]), {"units": "degrees_east"}),
    }
    return save(path, gridded(x) | axes)


@pytest.mark.parametrize("solver", ["gram", "block", "arpack"])
@pytest.mark.parametrize(("fifth", "is_separated"), [(1.6, True), (1.79, True), (1.81, False), (2, False)])
def test_the_last_mode_is_judged_against_the_next(solver, fifth, is_separated):
    x = planted([20, 10, 9.5, 2, fifth, *np.linspace(1.5, 0.5, 120)])
    words = ["--weights", "none", "-k", 4, "--solver", solver, "--effective-samples", 200]
    table = eofkit("eof", on_a_grid(x), *words, "-o", "out.nc").stdout.splitlines()
    assert output("separated").tolist() == [1, 0, 0, is_separated]
    np.testing.assert_allclose(output("eigenvalue_error"), [2, 1, 0.95, 0.2])
    column = table[0].split().index("separated")
    assert [line.split()[column] for line in table[1:]] == [
        "yes",
        "no",
        "no",
        "yes" if is_separated else "no",
    ]


def test_a_persistent_next_mode_has_the_larger_error():
    rng = np.random.default_rng(0)
    series = np.linalg.qr(np.column_stack([np.ones(400), np.linspace(-1, 1, 400), rng.normal(size=400)]))[0]
    x = (series[:, :0:-1] * [10, 8]) @ np.linalg.qr(rng.normal(size=(20, 2)))[0].T
    eofkit("eof", save("in.nc", gridded(x.reshape(400, 5, 4))), "--weights", "none", "-k", 1, "-o", "out.nc")
    assert output("eigenvalue_error")[0] < 0.1 * output("eigenvalue")[0]
    assert output("separated")[0] == 0


def localised(seed=0):
    """Four overlapping blobs, whose series are correlated."""
    rng = np.random.default_rng(seed)
    blobs = np.exp(-(((np.arange(300) - np.array([40, 110, 180, 250])[:, None]) / 25) ** 2))
    series = (rng.normal(size=(150, 4)) + 0.5 * rng.normal(size=(150, 1))) * [4, 3, 2.5, 2]
    return (series @ blobs + 0.02 * rng.normal(size=(150, 300))).reshape(150, 12, 25), blobs


@pytest.mark.parametrize("method", ["varimax", "promax"])
def test_rotation_finds_local_patterns_and_keeps_the_field(method):
    x, blobs = localised()
    eofkit("eof", on_a_grid(x), "-k", 4, "-o", "plain.nc")
    done = eofkit(
        "eof", "in.nc", "-k", 4, "--rotate", method, "--maps", "unit,correlation", "-o", "out.nc", ranks=3
    )
    eof, pc, weight = output("eof").reshape(4, -1), output("pc"), output("weight").ravel()
    plain = output("eof", "plain.nc").reshape(4, -1)
    assert np.corrcoef(eof, blobs)[:4, 4:].max(axis=1).min() > (0.99 if method == "promax" else 0.97)
    np.testing.assert_allclose(pc @ eof, output("pc", "plain.nc") @ plain, atol=1e-9)
    np.testing.assert_allclose(np.abs(output("rotation").T @ plain), np.abs(eof), atol=1e-9)
    np.testing.assert_allclose(pc.var(axis=0, ddof=1), 1)
    assert (np.abs(np.corrcoef(pc.T) - np.eye(4)).max() < 1e-9) == (method == "varimax")
    np.testing.assert_allclose(output("eigenvalue"), eof**2 @ weight)
    assert (np.diff(output("eigenvalue")) < 0).all()
    np.testing.assert_allclose(output("unrotated_eigenvalue"), output("eigenvalue", "plain.nc"))
    unit = eof * np.sqrt(weight / output("eigenvalue")[:, None])
    np.testing.assert_allclose(output("eof_unit").reshape(4, -1), unit)
    assert (unit.max(axis=1) > -unit.min(axis=1)).all()
    correlations = np.corrcoef(pc.T, x.reshape(150, -1).T)[:4, 4:]
    np.testing.assert_allclose(output("eof_correlation").reshape(4, -1), correlations, atol=1e-8)
    assert "before rotation" in attribute("comment")
    assert "before rotation" in done.stdout

    eofkit("project", "out.nc", "in.nc", "-o", "again.nc")
    np.testing.assert_allclose(output("pc", "again.nc"), pc, atol=1e-8)
    np.testing.assert_allclose(output("variance_fraction", "again.nc"), output("variance_fraction"))


@pytest.mark.parametrize("seed", range(4))
def test_varimax_of_two_modes_reaches_the_best_angle(seed):
    x = planted([3, 2], n=20, shape=(2, 2 + seed), seed=seed)
    eofkit("eof", on_a_grid(x), "-k", 2, "--rotate", "varimax", "-o", "out.nc")
    z = np.array([1, 1j]) @ output("eof").reshape(2, -1)
    turned = np.outer(np.exp(1j * np.linspace(0, np.pi / 2, 2000)), z / np.abs(z))
    criterion = (turned.real**2).var(axis=1) + (turned.imag**2).var(axis=1)
    assert criterion[0] >= criterion.max() - 1e-9


def test_correlations_without_centring_and_at_constant_points():
    x = signal(40, 5, 4)
    x[:, 0, 0] = 7
    eofkit(
        "eof",
        save("in.nc", gridded(x)),
        "--anomaly",
        "none",
        "-k",
        3,
        "--maps",
        "correlation",
        "-o",
        "out.nc",
    )
    found = output("eof_correlation").reshape(3, -1)
    assert np.isnan(found[:, 0]).all()
    np.testing.assert_allclose(
        found[:, 1:], np.corrcoef(output("pc").T, x.reshape(40, -1)[:, 1:].T)[:3, 3:], atol=1e-6
    )


@pytest.mark.parametrize("sign", ["+", "-"])
def test_the_sign_of_mode_1_at_a_place(sign):
    x = signal(30, 5, 4)
    x[:, 3, 1] = np.nan  # The place itself is land, and the cell west of it is nearest.
    eofkit("eof", save("in.nc", gridded(x)), "-k", 2, "-o", "plain.nc")
    eofkit("eof", "in.nc", "-k", 2, f"--sign={LAT[3]},{LON[1] - 362}:{sign}", "-o", "out.nc", ranks=2)
    assert (output("eof")[0, 3, 0] > 0) == (sign == "+")
    flips = output("pc")[0] / output("pc", "plain.nc")[0]
    np.testing.assert_allclose(output("eof"), output("eof", "plain.nc") * [[[flips[0]]], [[1]]])


@pytest.mark.parametrize("ranks", [1, 3])
def test_iteration_finds_the_number_of_modes_and_the_complete_fields_own(ranks):
    rng = np.random.default_rng(5)
    x = 10 + planted([400, 200, 100, 50], n=120) + 0.02 * rng.normal(size=(120, 12, 25))
    eofkit("eof", on_a_grid(x), "-k", 4, "-o", "complete.nc")
    messages = eofkit(
        "eof", on_a_grid(with_gaps(x, 0.35)), "--gaps", "iterate", "-k", 4, "-o", "out.nc", ranks=ranks
    ).stderr
    assert attribute("fill_modes") == 4
    assert "filled from 4 modes" in messages
    assert 0.02 < attribute("fill_error") < 0.025  # The noise, which nothing can predict.
    for name, tolerance in (("eigenvalue", 0.005), ("mean", 0.01), ("pc", 0.02)):
        np.testing.assert_allclose(output(name), output(name, "complete.nc"), atol=tolerance)


def test_iteration_keeps_the_valid_values_and_reports_the_error_of_a_given_number():
    x = with_gaps(signal(60, 5, 4))
    words = ["--gaps", "iterate", "--fill-modes", 1, "--standardize", "--detrend"]
    eofkit("eof", save("in.nc", gridded(x)), *words, "-k", "all", "-o", "out.nc")
    assert attribute("fill_modes") == 1
    assert 0.2 < attribute("fill_relative_error") < 1
    eofkit("reconstruct", "out.nc", "-o", "filled.nc")
    filled = output("t", "filled.nc")
    np.testing.assert_allclose(np.where(np.isnan(x), filled, x), filled)
    assert np.isfinite(filled).all()


def test_noise_is_not_filled_from_modes():
    x = with_gaps(np.random.default_rng(0).normal(size=(100, 12, 25)))
    assert "No modes predict" in eofkit("eof", on_a_grid(x), "--gaps", "iterate", "-o", "out.nc").stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--sign", "10,20"], "--sign takes"),
        (["--sign", "100,20:+"], "latitude '100'"),
        (["--maps", "regression"], "--maps takes"),
        (["--effective-samples", "0.5"], "1 or more"),
        (["--rotate", "oblimin"], "varimax"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal(save("in.nc", gridded(signal(9, 5, 4))), *words)


def test_varimax_settles_where_one_pattern_dominates_every_point():
    x = planted([30, 10, 5, 2, 1], n=40, shape=(2, 3)) + 300 * np.random.default_rng(0).normal(
        size=(40, 1, 1)
    )
    eofkit("eof", on_a_grid(x), "-k", 5, "--rotate", "varimax", "-o", "out.nc", ranks=2)
    loadings = output("eof").reshape(5, -1)
    loadings /= np.linalg.norm(loadings, axis=0)
    for i, j in zip(*np.triu_indices(5, 1), strict=True):
        z = loadings[i] + 1j * loadings[j]
        assert abs(np.angle((z**4).sum() - (z**2).sum() ** 2 / 6)) < 1e-5
