"""`eof --hilbert` and `eof --embed`."""

import os

import netCDF4
import numpy as np
import pytest
from analysis import attribute, band_areas, dated, monthly_times
from dynamics import complex_output, lively, red, spread_over
from jobs import KEEP, saves, stopped
from kit import LAT, LON, capped, eofkit, gridded, output, refusal, save, statistics, with_a_fixed_cap
from two_fields import PLAIN, Side, side

METHODS = {"hilbert": ("--hilbert",), "padded": ("--hilbert", "--pad"), "embed": ("--embed", "4,2")}
each = pytest.mark.parametrize("method", METHODS)
both = pytest.mark.parametrize("method", ["hilbert", "embed"])


def analytic(x, padded):
    n = len(x)
    if not padded:
        gain = np.where(2 * np.arange(n) % n == 0, 1, 2 * (2 * np.arange(n) < n))
        return np.fft.ifft(gain[:, None] * np.fft.fft(x, axis=0), axis=0)
    lags = np.subtract.outer(np.arange(n), np.arange(n))
    turned = 2 * (lags % 2) / (np.pi * np.where(lags == 0, 1, lags)) @ (x - x.mean(axis=0))
    return x + 1j * (turned - turned.mean(axis=0))


def stacked(method, field, lengths=None):
    """The matrix whose EOFs the method finds, and its weights. `lengths` are those of the pieces."""
    pieces = np.split(field.x, np.cumsum(lengths or [len(field.x)])[:-1])
    if method != "embed":
        return np.vstack([analytic(piece, method == "padded") for piece in pieces]), field.w
    windows = np.array([piece[t : t + 7 : 2].ravel() for piece in pieces for t in range(len(piece) - 6)])
    return windows - windows.mean(axis=0), np.tile(field.w, 4)


def read(name, path="out.nc"):
    return (complex_output if attribute("method", path) == "hilbert" else output)(name, path)


def check(method, field, lengths=None, tolerance=1e-7):
    """Compares all the modes of out.nc with a dense SVD, and returns how many there are."""
    z, w = stacked(method, field, lengths)
    left, values, right = np.linalg.svd(z * np.sqrt(w), full_matrices=False)
    k, d = len(output("eigenvalue")), len(z) - 1
    np.testing.assert_allclose(output("eigenvalue"), values[:k] ** 2 / d, rtol=10 * tolerance)
    np.testing.assert_allclose(output("total_variance"), (values**2).sum() / d, rtol=tolerance)
    peaks = right[np.arange(k), np.abs(right[:k]).argmax(axis=1)]
    pc = left[:, :k] * peaks / np.abs(peaks) * np.sqrt(d)
    if output("pc" if method == "embed" else "pc_real").ndim == 2:
        np.testing.assert_allclose(read("pc"), pc, atol=300 * tolerance)
    found, eof = read("eof").reshape(k, -1, len(field.used)), pc.conj().T @ z / d
    assert (np.isnan(found) == ~field.used).all()
    scale = np.abs(eof).max()
    np.testing.assert_allclose(found[..., field.used].reshape(k, -1), eof, atol=100 * tolerance * scale)
    assert output("residual").max() <= 1e-8
    return k


def solve(x, *words, ranks=1, **axis):
    path = x if isinstance(x, str) else save("in.nc", gridded(x, **axis))
    return eofkit("eof", path, *PLAIN, *words, "-o", "out.nc", ranks=ranks)


def write(path, x):
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), x.shape, strict=True):
            file.createDimension(name, length)
        chunks = (1, min(20, x.shape[1]), x.shape[2])
        file.createVariable("t", x.dtype, ("time", "y", "x"), chunksizes=chunks)[:] = x
    return str(path)


def wave(samples, period, number):
    """Once around a ring of 20 points for each of its `number`."""
    return np.cos(2 * np.pi * (number * np.arange(20) / 20 - np.arange(samples)[:, None] / period))


@each
@pytest.mark.parametrize(
    ("solver", "ranks", "samples"), [("gram", 2, 151), ("block", 3, 151), ("arpack", 2, 150), ("auto", 1, 36)]
)
def test_the_dense_definition_with_weights_land_and_gaps(method, solver, ranks, samples):
    x = lively(samples)
    x[:, 0, :3] = x[::7, 2, 1] = np.nan
    words = (save("in.nc", gridded(x)), *METHODS[method], "-k", 4, "--solver", solver)
    eofkit("eof", *words, "-o", "out.nc", ranks=ranks)
    assert check(method, side(x, band_areas())) >= 4
    assert solver in ("auto", attribute("solver"))


@both
@pytest.mark.parametrize(("solver", "ranks"), [("gram", 3), ("block", 2), ("randomized", 1)])
def test_float32_with_more_points_than_samples(method, solver, ranks):
    x = lively(170, 20, 30).astype("f4")
    solve(write("in.nc", x), *METHODS[method], "-k", 2, "--solver", solver, "--threads", 2, ranks=ranks)
    check(method, side(x), tolerance=1e-6)


def test_a_long_record_gets_its_vectors_in_several_passes():
    x = spread_over(red(50_000, [0.9, 0.5]) * [1, 0.5], 1, 3)
    solve(write("in.nc", x), "--embed", "4,2", "-k", 6, "--solver", "block", ranks=2)
    check("embed", side(x))


@each
def test_holes_and_empty_steps_part_the_record(method):
    x, kept = lively(200), np.r_[0:61, 70:75, 90:200]
    x[150] = np.nan
    done = solve(x[kept], *METHODS[method], "-k", 3, time=kept * 1.0, ranks=2)
    check(method, side(x[kept[kept != 150]]), [61, 5, 60, 49])
    assert "4 pieces" in done.stderr
    if method == "embed":
        assert "One is shorter than a window" in done.stderr
        assert list(output("time")) == [*range(55), *range(90, 144), *range(151, 194)]


@both
def test_members_and_seasons_are_pieces(method):
    x = lively(240)
    members = {"member": ("member", np.arange(3), {"standard_name": "realization"})}
    ensemble = {"t": ("time member lat lon", x.reshape(3, 80, 5, 4).swapaxes(0, 1), {})}
    solve(save("in.nc", gridded(x[:80]) | members | ensemble), "--sample-dim", "member", *METHODS[method])
    check(method, side(x), [80] * 3)

    solve(dated(x, monthly_times(240)), "--months", "2,3,4,5,6,7,8,9", *METHODS[method], "-k", 3)
    check(method, side(x.reshape(20, 12, 5, 4)[:, 1:9].reshape(160, 5, 4)), [8] * 20)


@both
def test_all_preparation_comes_first(method):
    steps = ("--anomaly", "monthly", "--detrend", "--standardize", "--filter", "4:")
    path = dated(lively(360), monthly_times(360))
    eofkit("eof", path, *PLAIN, *steps, "-k", "all", "-o", "plain.nc")
    prepared = np.tensordot(output("pc", "plain.nc"), output("eof", "plain.nc"), 1)
    solve(path, *steps, *METHODS[method], "-k", 3)
    check(method, side(prepared))


@both
def test_several_variables_share_their_modes(method):
    x = lively(100, 2, 5, 4) * np.array([1, 30])[:, None, None]
    path = save("in.nc", gridded(x[:, 0]) | {"u": ("time lat lon", x[:, 1], {})})
    solve(path, "-v", "t", "-v", "u", *METHODS[method], "-k", 2, ranks=2)
    field = side(x)
    field.w = np.repeat(1 / x.var(axis=0, ddof=1).sum(axis=(1, 2)), 20)
    z, w = stacked(method, field)
    values = np.linalg.svd(z * np.sqrt(w), compute_uv=False)
    np.testing.assert_allclose(output("eigenvalue")[:2], values[:2] ** 2 / (len(z) - 1))
    stem = "eof" if method == "embed" else "eof_real"
    found = np.stack([output(f"{stem}_{name}")[0] for name in "tu"], axis=-3).ravel()
    np.testing.assert_allclose(found, (read("pc")[:, 0].conj() @ z).real / (len(z) - 1), atol=1e-9)


@both
@pytest.mark.parametrize("solver", ["gram", "block"])
def test_an_offset_that_is_kept_costs_no_digits(method, solver):
    x = lively(150, 10, 20) + 1e6
    solve(write("in.nc", x), "--anomaly", "none", *METHODS[method], "-k", 3, "--solver", solver, ranks=2)
    field = side(x)
    check(method, Side(x.reshape(150, -1), field.w, field.used), tolerance=1e-6)


@both
@pytest.mark.parametrize("solver", ["gram", "block", "arpack"])
def test_a_share_of_the_variance_chooses_the_modes(method, solver):
    x = spread_over(red(400, np.linspace(0.9, 0, 30)) * 0.95 ** np.arange(30), 6, 10)
    solve(write("in.nc", x), *METHODS[method], "--variance", 0.95, "--solver", solver)
    k = check(method, side(x), tolerance=1e-6)
    needed = np.searchsorted(np.cumsum(output("variance_fraction")), 0.95) + 1
    assert needed > 16
    assert k == needed or output("pair")[-1] == needed


@each
def test_all_modes_add_up_to_the_field(method):
    x = lively(24, 5, 4)
    solve(x, *METHODS[method], "-k", "all", ranks=2)
    rebuilt = read("pc") @ read("eof").reshape(len(output("eigenvalue")), -1)
    np.testing.assert_allclose(rebuilt, stacked(method, side(x))[0], atol=1e-9)


def test_a_travelling_wave_has_its_period_and_speed():
    x = 3 * wave(400, 25, 2) + wave(400, 8, -3) + np.random.default_rng(0).normal(0, 0.1, (400, 20))
    solve(x.reshape(400, 5, 4), "--hilbert", "-k", 2)
    frequency = np.diff(np.unwrap(output("pc_phase"), axis=0), axis=0).mean(axis=0)
    wave_number = -np.diff(np.unwrap(output("eof_phase").reshape(2, 20))).mean(axis=1)
    np.testing.assert_allclose(2 * np.pi / frequency, [25, 8], rtol=0.01)
    np.testing.assert_allclose(frequency / wave_number, [20 / 2 / 25, -20 / 3 / 8], rtol=0.01)
    np.testing.assert_allclose(output("eof_amplitude").reshape(2, 20), [[3] * 20, [1] * 20], rtol=0.03)
    assert output("separated").all()


def test_padding_softens_the_ends():
    turning = 1.3 * np.exp(2j * np.pi * (np.arange(210)[:, None] / 20 - np.arange(20) / 20))
    squared_errors = []
    for method in ("hilbert", "padded"):
        solve(turning.real.reshape(210, 5, 4), *METHODS[method], "-k", 2)
        found = read("pc") @ read("eof").reshape(2, -1)
        squared_errors.append((found - turning).imag.var(axis=0).mean())
    assert squared_errors[1] < squared_errors[0] / 2


@pytest.mark.parametrize("solver", ["gram", "block", "arpack"])
@pytest.mark.parametrize("modes", [3, 7])
def test_equal_waves_are_orthogonal_complex_modes(solver, modes):
    x = sum(wave(240, period, number) for number, period in enumerate([40, 24, 15, 12, 10, 8], 1))
    x += 0.5 * wave(240, 5, 7) + 0.1 * wave(240, 4, 8)
    solve(x.reshape(240, 5, 4), "--hilbert", "-k", modes, "--solver", solver, ranks=2)
    pc = read("pc")
    np.testing.assert_allclose(output("eigenvalue") * 239 / 240, [20, 20, 20, 20, 20, 20, 5][:modes])
    np.testing.assert_allclose(pc.conj().T @ pc / 239, np.eye(modes), atol=1e-12)
    assert list(output("separated")) == [0, 0, 0, 0, 0, 0, 1][:modes]


@pytest.mark.parametrize("solver", ["gram", "block", "arpack"])
def test_an_oscillation_is_a_pair_that_is_kept_and_judged_whole(solver):
    standing = 1.2 * np.cos(np.pi * np.arange(491))[:, None]
    x = (3 * wave(491, 12, 1) + standing + wave(491, 6, 2)).reshape(491, 5, 4)
    words = ("--embed", 12, "--solver", solver, "--effective-samples", 100)
    done = solve(x, *words, "-k", 4, ranks=2)
    assert "Mode 5 is kept too" in done.stderr
    assert list(output("pair")) == [2, 1, 0, 5, 4]
    assert [line.split()[-1] for line in done.stdout.splitlines()] == ["pair", "2", "1", "-", "5", "4"]
    assert output("separated").all()
    windows = np.array([3 * wave(491, 12, 1)[t : t + 12] for t in range(480)])
    np.testing.assert_allclose(
        read("pc")[:, :2] @ read("eof")[:2].reshape(2, -1), windows.reshape(480, -1), atol=1e-6
    )
    assert "notice" not in solve(x, *words, "-k", 3).stderr
    assert list(output("pair")) == [2, 1, 0]


def test_two_oscillations_of_like_strength_are_not_separated():
    solve((wave(491, 12, 1) + 0.98 * wave(491, 6, 2)).reshape(491, 5, 4), "--embed", 12, "-k", 2)
    assert list(output("pair")) == [2, 1]
    assert not output("separated").any()


def test_one_copy_is_the_plain_analysis():
    x = lively(100)
    eofkit("eof", save("in.nc", gridded(x)), *PLAIN, "-k", 4, "-o", "plain.nc")
    solve("in.nc", "--embed", 1, "-k", 4)
    for name in ("eigenvalue", "effective_samples", "pc", "eof"):
        np.testing.assert_allclose(output(name).ravel(), output(name, "plain.nc").ravel(), atol=1e-7)


@both
def test_a_sign_holds_at_its_place(method):
    x = lively(100)
    for sign in (1, -1):
        solve(x, *METHODS[method], "-k", 2, f"--sign={LAT[3]},{LON[1]}:{'+' if sign > 0 else '-'}", ranks=2)
        entry = read("eof")[0].reshape(-1, 5, 4)[0, 3, 1]
        assert entry / abs(entry) == pytest.approx(sign)
        z = stacked(method, side(x))[0]
        np.testing.assert_allclose(
            read("eof")[0].ravel(), read("pc")[:, 0].conj() @ z / (len(z) - 1), atol=1e-9
        )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--pad",), "goes with --hilbert"),
        (("--hilbert", "--embed", 3), "Choose one"),
        *(
            (("--embed", text), f"not '{text}'")
            for text in ("0", "3,0", "3,", ",2", "2.5", "3,2,1", "1" * 30)
        ),
        (("--embed", 60), "leaves 1 window"),
        (("--embed", "1000000000,1000000000"), "leaves 0 windows"),
        (("--hilbert", "--isel", "time=0:2"), "3 consecutive samples"),
        (("--hilbert", "--rotate", "varimax"), "--rotate is for plain EOFs"),
        (("--embed", 3, "--bootstrap", 10), "--bootstrap is for plain EOFs"),
        (("--embed", 3, "--maps", "unit"), "--maps are for plain EOFs"),
    ],
)
def test_bad_requests(words, cause):
    assert cause in refusal(save("in.nc", gridded(lively(60))), *words)


@both
def test_uneven_steps_and_other_formats_are_refused(method):
    path = save("in.nc", gridded(lively(60), time=np.arange(60.0) ** 2))
    assert "evenly spaced" in refusal(path, *METHODS[method], ranks=2)
    assert "only NetCDF" in refusal(path, *METHODS[method], to="out.h5")


def test_windows_that_reading_leaves_too_few_or_constant_are_refused():
    x = lively(30)
    x[::5] = np.nan
    assert "has 4" in refusal(save("in.nc", gridded(x)), "--embed", 6, ranks=2)
    x = lively(30)
    x[:27] = x[0]
    path = save("in.nc", gridded(x, time=np.r_[0:27, 40:43] * 1.0))
    assert "no variance within the windows" in refusal(path, "--embed", 6, ranks=2)


def test_a_plan_counts_the_copies():
    path = save("in.nc", gridded(lively(100)))
    assert "4 lagged copies of 94 windows" in eofkit("eof", path, *METHODS["embed"], "--explain").stdout
    assert "for 3 modes" in eofkit("eof", path, "--hilbert", "-k", 3, "--explain").stdout
    assert os.listdir() == ["in.nc"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """61 MB, as 1,000 copies of 120 series."""
    x = lively(128, 120, 1).astype("f4")
    field = side(x)
    path = write(tmp_path_factory.mktemp("large") / "in.nc", np.broadcast_to(x, (128, 120, 1000)))
    return path, Side(field.x, 1000 * field.w, field.used)


@with_a_fixed_cap
@both
@pytest.mark.parametrize(("solver", "ranks", "above_least"), [("auto", 2, 8), ("block", 1, 0)])
def test_a_field_larger_than_the_cap(large, method, solver, ranks, above_least):
    path, field = large
    words = ("eof", path, *PLAIN, *METHODS[method], "-k", 2, "--solver", solver, "-o", "out.nc")
    stats = capped(*words, ranks=ranks, above_least=above_least)
    assert stats["streamed_bytes"] > 0
    assert solver == "block" or (stats["passes"], stats["scratch_bytes"]) == (2, 0)
    z, w = stacked(method, field)
    values = np.linalg.svd(z * np.sqrt(w), compute_uv=False)
    np.testing.assert_allclose(output("eigenvalue"), values[:2] ** 2 / (len(z) - 1), rtol=1e-6)
    eof = read("eof")
    expected = (read("pc").conj().T @ z / (len(z) - 1)).reshape(*eof.shape[:-1], 1)
    assert np.abs(eof - expected).max() < 1e-5 * np.abs(expected).max()


@with_a_fixed_cap
def test_a_long_record_at_the_least_cap_still_iterates():
    x = lively(20_000, 20, 30).astype("f4")
    stats = capped("eof", write("in.nc", x), *PLAIN, "--hilbert", "-k", 3, "-o", "out.nc")
    assert stats["solver"] != "gram"
    assert output("residual").max() <= 1e-8


@both
def test_a_stopped_run_resumes_on_other_ranks(method):
    path = write("in.nc", np.random.default_rng(0).normal(size=(500, 40, 100)).astype("f4"))
    words = (path, *METHODS[method], "-k", 8, "--solver", "block")
    passes = statistics("eof", *words, "-o", "whole.nc")["passes"]
    stopped("eof", *words, *KEEP, "-o", "out.nc", after=lambda: saves() > 0.4 * passes, ranks=2)
    assert METHODS[method][0] in refusal(path, *words[-4:], *KEEP)
    assert statistics("eof", *words, *KEEP, "-o", "out.nc", ranks=3)["passes"] < 0.85 * passes
    for name in ("pc", "eof"):
        np.testing.assert_allclose(read(name), read(name, "whole.nc"), atol=1e-3)
    assert os.listdir("kept") == []
