"""`pop` and `lfca`."""

import os
import re

import netCDF4
import numpy as np
import pytest
from analysis import attribute, band_areas, dated, monthly_times
from dynamics import check_dynamics, complex_output, dense_lfca, dense_pop, lively, red, spread_over
from jobs import KEEP, saves, stopped
from kit import capped, eofkit, gridded, output, refusal, save, statistics, with_a_fixed_cap
from two_fields import PLAIN, side

METHODS = {
    "pop": (("--lag", 2), lambda field, pcs, **pieces: dense_pop(field, pcs, 2, **pieces)),
    "lfca": (("--cutoff", 20), lambda field, pcs, **pieces: dense_lfca(field, pcs, 20, **pieces)),
}
both = pytest.mark.parametrize("method", METHODS)


def solve(method, x, *words, ranks=1, **axis):
    """Returns the finished run, on x or on the file of that name."""
    path = x if isinstance(x, str) else save("in.nc", gridded(x, **axis))
    return eofkit(method, path, *PLAIN, *words, "-o", "out.nc", ranks=ranks)


def waves(samples, *periods):
    """Steady ones, each on two patterns."""
    turning = np.exp(2j * np.pi * np.arange(samples)[:, None] / periods)
    return spread_over(np.c_[turning.real, turning.imag], noise=0)


@both
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_dense_definition_with_weights_land_and_gaps(method, ranks):
    options, dense = METHODS[method]
    x = lively(300)
    x[:, 0, :3] = x[::7, 2, 1] = np.nan
    eofkit(method, save("in.nc", gridded(x)), "--pcs", 5, *options, "-o", "out.nc", ranks=ranks)
    field = side(x, band_areas())
    check_dynamics(field, dense(field, 5))
    assert (attribute("method"), attribute("pcs")) == (method, 5)


@both
def test_several_variables_share_their_modes(method):
    options, dense = METHODS[method]
    x = lively(200, 2, 5, 4) * np.array([1, 30])[:, None, None]
    path = save("in.nc", gridded(x[:, 0]) | {"u": ("time lat lon", x[:, 1], {})})
    solve(method, path, "-v", "t", "-v", "u", "--pcs", 4, *options, ranks=2)
    field = side(x)
    field.w = np.repeat(1 / x.var(axis=0, ddof=1).sum(axis=(1, 2)), 20)
    expected, read = dense(field, 4), complex_output if method == "pop" else output
    np.testing.assert_allclose(read("pc"), expected["pc"], atol=1e-5)
    stem = "eof_real" if method == "pop" else "eof"
    found = np.hstack([output(f"{stem}_{name}").reshape(4, -1) for name in "tu"])
    np.testing.assert_allclose(found, expected["eof"].real, atol=1e-4)


@both
def test_nothing_crosses_a_hole_or_an_empty_step(method):
    options, dense = METHODS[method]
    x, kept = lively(260), np.r_[0:90, 120:260]
    x[200] = np.nan
    solve(method, x[kept], "--pcs", 4, *options, time=kept * 1.0, ranks=2)
    field = side(x[kept[kept != 200]])
    check_dynamics(field, dense(field, 4, lengths=[90, 80, 59]))


@pytest.mark.parametrize("empty", [1, 2, 196])
def test_an_empty_step_near_an_end_leaves_a_piece_that_is_filtered_too(empty):
    x = lively(200)
    x[empty] = np.nan
    assert "straight line" in solve("lfca", x, "--pcs", 4, "--cutoff", 20).stderr
    field = side(np.delete(x, empty, axis=0))
    check_dynamics(field, dense_lfca(field, 4, 20, lengths=[empty, 199 - empty]))


@both
def test_members_are_pieces(method):
    options, dense = METHODS[method]
    x = lively(240)
    members = {"member": ("member", np.arange(3), {"standard_name": "realization"})}
    stacked = {"t": ("time member lat lon", x.reshape(3, 80, 5, 4).swapaxes(0, 1), {})}
    path = save("in.nc", gridded(x[:80]) | members | stacked)
    solve(method, path, "--sample-dim", "member", "--pcs", 4, *options)
    check_dynamics(side(x), dense(side(x), 4, lengths=[80] * 3))


def test_months_are_pieces_and_seasons_are_years():
    x = lively(600)
    path = dated(x, monthly_times(600))
    summers = x.reshape(50, 12, 5, 4)[:, 5:8]
    solve("pop", path, "--months", "6,7,8", "--pcs", 3)
    field = side(summers.reshape(150, 5, 4))
    check_dynamics(field, dense_pop(field, 3, lengths=[3] * 50))
    message = refusal(path, "--months", "6,7,8", "--pcs", 3, "--cutoff", "10y", run="lfca")
    assert "2001-06-15 to 2001-08-15" in message
    assert "--season" in message

    solve("lfca", path, "--season", "JJA", "--pcs", 3, "--cutoff", "10y")
    assert attribute("cutoff_steps") == 10
    eofkit("prepare", path, "--season", "JJA", "-o", "summers.nc")
    field = side(output("t", "summers.nc"))
    check_dynamics(field, dense_lfca(field, 3, 10))


@pytest.mark.parametrize("lag", [1, 5])
def test_an_oscillator_has_its_period_and_decay(lag):
    turning = red(8000, [np.exp(-1 / 40 + 2j * np.pi / 36)])
    x = spread_over(np.c_[turning.real, turning.imag, 3 * red(8000, [np.exp(-1 / 6)], 1)], noise=0.01)
    table = solve("pop", x, "--pcs", 3, "--lag", lag, time=np.arange(8000) / 4).stdout.splitlines()
    np.testing.assert_allclose(output("period"), [36, 36, np.inf], rtol=0.03)
    np.testing.assert_allclose(output("e_folding"), [40, 40, 6], rtol=0.2)
    assert "period (days)" in table[0]
    assert "none" in table[3]
    steps, _, days, fading_days = map(float, table[1].split()[3:7])
    np.testing.assert_allclose([steps, 4 * days], output("period")[0], rtol=1e-3)
    np.testing.assert_allclose(4 * fading_days, output("e_folding")[0], rtol=1e-3)


def test_all_pops_add_up_to_the_field():
    x = lively(200)
    solve("pop", x, "--pcs", 20)
    rebuilt = complex_output("pc") @ complex_output("eof").reshape(20, -1)
    np.testing.assert_allclose(rebuilt, side(x).x, atol=1e-6)


@pytest.mark.parametrize("ranks", [1, 3])
def test_steady_waves_come_slowest_first_and_a_tie_of_peaks_goes_to_the_first_point(ranks):
    t, place = np.arange(240)[:, None], np.arange(20) * 2 * np.pi / 20
    x = 3 * np.cos(place - 2 * np.pi * t / 8) + np.cos(3 * place - 2 * np.pi * t / 30)
    done = solve("pop", x.reshape(240, 5, 4), "--pcs", 4, ranks=ranks)
    np.testing.assert_allclose(output("period"), [30, 30, 8, 8])
    np.testing.assert_allclose(np.angle(complex_output("eof")[:, 0, 0]), 0, atol=1e-9)
    assert "notice" not in done.stderr
    assert "--pcs 3 parts two PCs" in solve("pop", "in.nc", "--pcs", 3, ranks=ranks).stderr


def test_a_count_of_modes_keeps_a_pair_whole():
    x = lively(300)
    field = side(x)
    assert "conjugate" in solve("pop", x, "--pcs", 5, "-k", 1).stderr
    check_dynamics(field, dense_pop(field, 5), modes=2)
    assert "notice" not in solve("pop", x, "--pcs", 5, "-k", 3).stderr
    check_dynamics(field, dense_pop(field, 5), modes=3)
    solve("lfca", x, "--pcs", 5, "--cutoff", 20, "-k", 1)
    check_dynamics(field, dense_lfca(field, 5, 20), modes=1)


def test_what_would_mislead_in_a_pop_gets_a_notice():
    growing = np.exp((0.01 + 0.5j) * np.arange(200))
    assert "Mode 1 grows" in solve("pop", spread_over(np.c_[growing.real, growing.imag]), "--pcs", 2).stderr
    assert (output("e_folding") < 0).all()

    flipping = spread_over(red(400, [0.9, -0.7]))
    assert "Mode 2 changes its sign" in solve("pop", flipping, "--pcs", 2).stderr
    assert list(output("period")) == [np.inf, 2]

    assert "period of 8 steps" in solve("pop", waves(240, 8), "--pcs", 2, "--lag", 6).stderr
    np.testing.assert_allclose(output("period"), 24)
    assert "notice" not in solve("pop", "in.nc", "--pcs", 2, "--lag", 3).stderr


@both
def test_many_pcs_for_few_samples_get_a_notice(method):
    assert "noise alone" in solve(method, lively(30), "--pcs", 10, *METHODS[method][0]).stderr


def test_modes_that_cancel_get_a_notice_and_those_that_coincide_are_refused():
    t = np.arange(60.0)
    close = spread_over(np.c_[0.8**t - 0.81**t, 0.001 * 0.8**t], noise=0) - 20
    assert "nearly parallel" in solve("pop", close, "--anomaly", "none", "--pcs", 2).stderr
    np.testing.assert_allclose(output("multiplier_real"), [0.81, 0.8])
    path = save("in.nc", gridded(spread_over(np.c_[0.8**t, t * 0.8**t], noise=0) - 20))
    assert "coincide" in refusal(path, "--anomaly", "none", "--pcs", 2, run="pop", ranks=2)


def test_a_pc_that_starts_no_pair_is_refused():
    path = save("in.nc", gridded(spread_over(np.c_[red(50, [0.5]), np.arange(50) == 49], noise=0) - 20))
    assert "none 1 step later" in refusal(path, "--anomaly", "none", "--pcs", 2, run="pop")


@both
def test_an_annual_cycle_that_is_left_in_gets_a_notice(method):
    path = dated(10 * waves(240, 12) + lively(240), monthly_times(240))
    words = ("--pcs", 6, *METHODS[method][0])
    assert "is the annual cycle" in solve(method, path, *words).stderr
    assert "annual cycle" not in solve(method, path, *words, "--anomaly", "monthly").stderr


def test_a_trend_is_found_under_noise_that_hides_it_from_eofs():
    trend = np.linspace(-0.4, 0.4, 900)
    x = spread_over(np.c_[trend, red(900, np.linspace(0.8, 0.1, 7)) * np.linspace(1, 4, 7)], noise=0.01)
    path = dated(x, monthly_times(900))
    solve("eof", path, "-k", 7)
    assert np.abs(np.corrcoef(trend, output("pc").T)[0, 1:]).max() < 0.3
    solve("lfca", path, "--pcs", 8, "--cutoff", "10y")
    assert abs(np.corrcoef(trend, output("pc")[:, 0])[0, 1]) > 0.99
    assert output("ratio")[0] > 0.98
    assert output("variance_fraction")[0] < 0.01


@pytest.mark.parametrize(
    ("samples", "cutoff", "steps"),
    [(30, "6", 6), (30, "45", 45), (400, "2.5", 2.5), (400, "150d", 300), (400, "1mo", 2 * 365.2425 / 12)],
)
def test_cutoffs_in_any_unit_and_windows_longer_than_the_record(samples, cutoff, steps):
    x = lively(samples)
    done = solve("lfca", x, "--pcs", 3, "--cutoff", cutoff, time=np.arange(samples) / 2)
    check_dynamics(side(x), dense_lfca(side(x), 3, steps))
    assert attribute("cutoff_steps") == pytest.approx(steps)
    assert ("little more than a straight line" in done.stderr) == (steps > samples)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_pattern_that_sums_to_zero_has_its_peak_positive(ranks):
    x = lively(300)
    solve("lfca", x - x.mean(axis=(1, 2), keepdims=True), "--pcs", 5, "--cutoff", 20, ranks=ranks)
    eof = output("eof").reshape(5, -1)
    assert (eof.max(axis=1) > -eof.min(axis=1)).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("pop",), "--pcs"),
        (("pop", "--pcs", 4), "--pcs asks for 4 PCs, and the field has only 3"),
        (("lfca", "--pcs", 21, "--cutoff", 9), "--pcs asks for 21 PCs, and the field has at most 20"),
        (("pop", "--pcs", 3, "--lag", 0), "--lag"),
        (("pop", "--pcs", 3, "--lag", 57), "only 3 pairs"),
        (("pop", "--pcs", 3, "--lag", 2**62), "overlap of 0"),
        (("pop", "--pcs", 3, "--gaps", "keep"), "--gaps keep"),
        (("lfca", "--pcs", 3), "--cutoff"),
        (("lfca", "--pcs", 3, "--cutoff", "48h"), "two steps"),
        (("lfca", "--pcs", 3, "--cutoff", "1y"), "twice the record"),
        (("lfca", "--pcs", 3, "--cutoff", "1e300"), "twice the record"),
        (("lfca", "--pcs", 3, "--cutoff", "10y:"), "unit of '10y:'"),
        (("lfca", "--pcs", 3, "--cutoff", "nan"), "periods above 0"),
    ],
)
def test_bad_requests(words, cause):
    path = save("in.nc", gridded(spread_over(red(60, [0.5] * 3), noise=0)))
    assert cause in refusal(path, *words[1:], run=words[0], ranks=2 if "PCs" in cause else 1)


@both
def test_uneven_steps_and_other_formats_are_refused(method):
    words = ("--pcs", 3, *METHODS[method][0])
    path = save("in.nc", gridded(lively(60), time=np.arange(60.0) ** 2))
    assert "evenly spaced" in refusal(path, *words, run=method, ranks=2)
    assert "NetCDF" in refusal(path, *words, run=method, to="out.h5")


@both
def test_a_plan_writes_nothing_and_the_history_repeats_the_run(method):
    words = (method, save("in.nc", gridded(lively(100))), "--pcs", 3, *METHODS[method][0])
    assert "20 points" in eofkit(*words, "--explain").stdout
    assert os.listdir() == ["in.nc"]
    eofkit(*words, "-o", "out.nc")
    assert re.search(rf"eofkit {method} in.nc .*--pcs 3 {words[-2]} {words[-1]}", attribute("history"))


def write(path, x):
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), x.shape, strict=True):
            file.createDimension(name, length)
        file.createVariable("t", x.dtype, ("time", "y", "x"), chunksizes=(1, 20, x.shape[2]))[:] = x
    return str(path)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """61 MB."""
    x = lively(64, 480, 500).astype("f4")
    return write(tmp_path_factory.mktemp("large") / "in.nc", x), side(x)


@with_a_fixed_cap
@pytest.mark.parametrize(("method", "ranks", "above_least"), [("pop", 1, 0), ("lfca", 2, 10)])
def test_a_field_larger_than_the_cap(large, method, ranks, above_least):
    (path, field), (options, dense) = large, METHODS[method]
    words = (method, path, *PLAIN, "--pcs", 5, *options, "-o", "out.nc")
    assert capped(*words, ranks=ranks, above_least=above_least)["streamed_bytes"] > 0
    check_dynamics(field, dense(field, 5), tolerance=1e-5)


def test_a_stopped_run_resumes_on_other_ranks():
    path = write("in.nc", np.random.default_rng(0).normal(size=(500, 40, 100)).astype("f4"))
    words = (path, "--pcs", 12, "--solver", "block")
    passes = statistics("pop", *words, "-o", "whole.nc")["passes"]
    stopped("pop", *words, *KEEP, "-o", "out.nc", after=lambda: saves() > 0.4 * passes, ranks=2)
    assert "checkpoint of another run" in refusal(*words, "--cutoff", 20, *KEEP, run="lfca")
    assert statistics("pop", *words, *KEEP, "-o", "out.nc", ranks=3)["passes"] < 0.85 * passes
    for name in ("multiplier", "pc", "eof"):
        np.testing.assert_allclose(complex_output(name), complex_output(name, "whole.nc"), atol=1e-3)
    assert os.listdir("kept") == []
