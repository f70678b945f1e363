"""--filter and --filter-width."""

import numpy as np
import pytest
import xarray
from analysis import (
    Series,
    attribute,
    band_areas,
    check_against,
    climate,
    dated,
    mean_of_valid,
    monthly_times,
    options,
    prepared,
    with_gaps,
)
from kit import capped, eofkit, gridded, output, refusal, save, signal, statistics, with_a_fixed_cap

PLAIN = ("--weights", "none", "-k", 3, "-o", "out.nc")


def lanczos(x, short, long, width):
    j = np.arange(-width, width + 1)

    def low(period):
        weights = np.sinc(2 * j / period) * np.sinc(j / width)
        return weights / weights.sum()

    weights = (low(short) if short else 1.0 * (j == 0)) - (low(long) if long else 0)
    return np.lib.stride_tricks.sliding_window_view(x, len(j), 0) @ weights


def filled(x):
    return np.where(np.isnan(x), mean_of_valid(x), x)


def centred(x):
    return x - x.mean(axis=0)


@pytest.mark.parametrize(
    ("time", "calendar", "words", "in_steps"),
    [
        (np.arange(300.0), "standard", ["12:"], (12, None, 12)),
        (np.arange(300.0), "standard", [":7.5"], (None, 7.5, 8)),
        (np.arange(300.0), "standard", ["2:8d", "--filter-width", 31], (2, 8, 31)),
        (np.arange(900.0), "noleap", ["14d:1y"], (14, 365, 365)),
        (np.arange(900.0), "standard", ["1mo:"], (365.2425 / 12, None, 31)),
        (np.arange(300.0), "360_day", [" 20 days : 3M"], (20, 90, 90)),
        (np.arange(400) / 4, "julian", ["36h:10d"], (6, 40, 40)),
        ((9000 + np.arange(400) / 24).astype("f4"), "standard", ["3h:2d"], (3, 48, 48)),
        (monthly_times(300), "standard", ["10y:"], (120, None, 120)),
        (monthly_times(300, "all_leap"), "all_leap", ["18m:7y"], (18, 84, 84)),
        (monthly_times(300)[::3], "standard", [":2y"], (None, 8, 8)),
        (monthly_times(100, "noleap"), "noleap", ["365d:"], (12, None, 12)),
    ],
)
def test_periods_in_steps_and_in_units(time, calendar, words, in_steps):
    x, width = signal(len(time), 5, 4), in_steps[2]
    eofkit("eof", dated(x, time, calendar), "--filter", *words, *PLAIN)
    check_against(centred(lanczos(x, *in_steps)))
    np.testing.assert_allclose(output("mean"), lanczos(x, *in_steps).mean(axis=0), atol=1e-9)
    np.testing.assert_array_equal(output("time").astype(time.dtype), time[width:-width])
    assert (attribute("filter"), attribute("filter_width")) == (words[0], str(width))


CASES = [
    (1, {"anomaly": "daily", "detrend": True}, "20d:100d", (20, 100, 100), (12, 1, 2), True),
    (1, {"anomaly": "monthly", "detrend": True}, "30:", (30, None, 30), (6, 7), False),
    (1, {"resample": "month", "anomaly": "monthly"}, ":1y", (None, 12, 12), None, True),
    (30, {"anomaly": "monthly", "base": (2003, 2020)}, "2y:", (24, None, 24), (1,), True),
    (30, {"anomaly": "monthly", "season": "DJFM", "detrend": True}, "5y:", (5, None, 5), None, False),
    (30, {"resample": "year", "detrend": True}, ":6", (None, 6, 6), None, False),
]


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("case", range(len(CASES)))
def test_its_place_among_the_steps(case, has_gaps):
    step, before, band, in_steps, months, standardize = CASES[case]
    time = monthly_times(360) if step == 30 else 366.5 + np.arange(1826)
    x = with_gaps(climate(time), 0.05 * has_gaps)
    x[:, 0, 0] = np.nan
    series = prepared(Series(x, time), **before)
    series = Series(lanczos(filled(series.x), *in_steps), series.time[in_steps[2] : -in_steps[2]])
    expected = prepared(series, months=months, standardize=standardize)
    ranks = 3 if has_gaps and case % 2 else 1
    after = options(months=months, standardize=standardize)
    eofkit("eof", dated(x, time), *options(**before), "--filter", band, *after, *PLAIN, ranks=ranks)
    check_against(expected.x)
    np.testing.assert_allclose(output("time"), expected.time)
    for climatology in () if has_gaps else ("saved", "own"):
        eofkit("project", "out.nc", "in.nc", "--climatology", climatology, "-o", "again.nc")
        np.testing.assert_allclose(output("pc", "again.nc"), output("pc"), atol=1e-7)


@pytest.mark.parametrize("detrend", [False, True])
@pytest.mark.parametrize(("band", "in_steps"), [("9:", (9, None, 9)), (":9", (None, 9, 9))])
def test_without_centring(band, in_steps, detrend):
    time = np.arange(80.0)
    x = with_gaps(climate(time), 0.1)
    expected = lanczos(filled(Series(x, time).detrended().x if detrend else x), *in_steps)
    eofkit("eof", dated(x, time), "--anomaly", "none", *options(detrend=detrend), "--filter", band, *PLAIN)
    check_against(expected)


def test_the_band_mean_is_removed_first():
    time = monthly_times(90)
    x = climate(time)
    eofkit("eof", dated(x, time), "--remove-mean", "90S:90N", "--filter", "8:", "--months", "1,7", *PLAIN)
    low = lanczos(prepared(Series(x, time), band=band_areas()).x, 8, None, 8)
    check_against(prepared(Series(low, time[8:-8]), months=(1, 7)).x)


def test_a_large_mean_costs_float32_no_digits():
    x = (1e5 + signal(2000, 5, 4)).astype("f4")
    for band, in_steps in (("20:100", (20, 100, 100)), ("400:", (400, None, 400))):
        eofkit("eof", save("in.nc", gridded(x)), "--filter", band, *PLAIN)
        check_against(centred(lanczos(centred(x.astype(float)), *in_steps)), tolerance=1e-6)


@pytest.mark.parametrize("form", ["holes", "empty maps", "undated"])
def test_pieces_are_filtered_apart(form):
    pieces = [np.arange(0, 50), np.arange(51, 66), np.arange(80, 140)]
    steps, x = np.concatenate(pieces), signal(150, 5, 4)
    if form == "empty maps":
        save("in.nc", gridded(np.where(np.isin(np.arange(150), steps)[:, None, None], x, np.nan)))
    else:
        units = {"units": "model units"} if form == "undated" else {}
        save("in.nc", gridded(x[steps], time=steps * 1.0, **units))
    messages = eofkit("eof", "in.nc", "--filter", "10:", *PLAIN, ranks=2).stderr
    assert "across 2 holes" in messages
    assert "Dropped 1 piece too short" in messages
    check_against(centred(np.concatenate([lanczos(x[own], 10, None, 10) for own in pieces[::2]])))
    np.testing.assert_array_equal(output("time"), np.r_[10:40, 90:130])


def test_no_window_crosses_the_seam_between_members():
    x = np.stack([signal(60, 5, 4, seed=seed) for seed in range(3)], axis=1)
    save("in.nc", gridded(x) | {"t": ("time member lat lon", x, {})})
    eofkit("eof", "in.nc", "--sample-dim", "member", "--filter", "4:10", *PLAIN, ranks=2)
    check_against(centred(lanczos(x, 4, 10, 10).reshape(-1, 5, 4)))


def test_a_gap_counts_wherever_the_filter_meets_it():
    x = signal(60, 5, 4)
    x[2, 1, 1] = np.nan
    save("in.nc", gridded(x))
    assert "has a gap" in refusal("in.nc", "--filter", "10:", "--gaps", "error")
    eofkit("eof", "in.nc", "--filter", "10:", "--gaps", "drop", *PLAIN)
    check_against(centred(lanczos(x, 10, None, 10)))
    eofkit("eof", "in.nc", "--filter", "10:", "--gaps", "iterate", *PLAIN)
    check_against(centred(lanczos(filled(x), 10, None, 10)))


def test_a_point_needs_values_in_the_months_that_are_kept():
    time = monthly_times(96)
    x = signal(96, 5, 4)
    x[::12, 1, 1] = np.nan
    assert "Dropped 1 point" in eofkit("eof", dated(x, time), "--filter", "12:", "--months", 1, *PLAIN).stderr
    check_against(centred(lanczos(x, 12, None, 12)[::12]))


def test_gaps_are_filled_from_the_modes_after_the_filter():
    x = signal(200, 5, 4)
    save("in.nc", gridded(with_gaps(x, 0.05)))
    errors = []
    for gaps in ("mean", "iterate"):
        eofkit("eof", "in.nc", "--filter", ":20", "--gaps", gaps, *PLAIN)
        eofkit("reconstruct", "out.nc", "-o", "field.nc")
        errors.append(np.std(output("t", "field.nc") - lanczos(x, None, 20, 20)))
    assert errors[1] < 0.6 * errors[0]


def test_reconstruct_gives_the_filtered_field_with_what_came_off_before():
    time = monthly_times(84)
    x = climate(time)
    anomalies = Series(x, time).anomalies("monthly").detrended().x
    words = "--anomaly", "monthly", "--detrend", "--standardize", "-k", "all", "-o", "modes.nc"
    eofkit("eof", dated(x, time), "--filter", "1y:", *words)
    eofkit("reconstruct", "modes.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("t"), lanczos(anomalies, 12, None, 12) + (x - anomalies)[12:-12])
    eofkit("eof", "in.nc", "--filter", ":1y", "-k", "all", "-o", "modes.nc")
    eofkit("reconstruct", "modes.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("t"), lanczos(x, None, 12, 12), atol=1e-9)


@pytest.mark.parametrize("gaps", ["keep", "mean"])
def test_prepare_and_extract_filter_without_centring(gaps):
    x = with_gaps(signal(70, 5, 4), 0.1)
    x[30] = np.nan
    words = save("in.nc", gridded(x)), "--filter", "9:", "--gaps", gaps
    expected = np.where(np.isnan(x[9:-9]) & (gaps == "keep"), np.nan, lanczos(filled(x), 9, None, 9))
    messages = eofkit("prepare", *words, "-o", "out.nc", ranks=2).stderr
    assert ("enter the filter as zero anomaly" in messages) == (gaps == "keep")
    np.testing.assert_allclose(output("t"), expected)
    eofkit("extract", *words, "--at", "5S,20E", "-o", "out.csv")
    found = np.genfromtxt("out.csv", delimiter=",", skip_header=1)[:, 1]
    np.testing.assert_allclose(found, expected[:, 2, 1])


@pytest.mark.parametrize("band", ["5:20", "5d:20d"])
def test_project_keeps_the_periods_on_other_steps(band):
    eofkit("eof", dated(signal(100, 5, 4), np.arange(100.0)), "--filter", band, *PLAIN)
    x = signal(400, 5, 4, seed=1)
    done = eofkit("project", "out.nc", dated(x, np.arange(400) / 4, path="new.nc"), "-o", "new_pcs.nc")
    assert "keeps its periods in time" in done.stderr
    rows = (lanczos(x, 20, 80, 80) - output("mean")).reshape(-1, 20)
    expected = np.linalg.lstsq(output("eof").reshape(3, -1).T, rows.T, rcond=None)[0].T
    np.testing.assert_allclose(output("pc", "new_pcs.nc"), expected, atol=1e-8)


def test_project_filters_nothing_that_the_climatology_does_not_reach():
    time = 0.5 + np.arange(1440)
    x, is_winter = climate(time, calendar="360_day"), time % 360 < 120
    winters = dated(x[is_winter], time[is_winter], "360_day")
    eofkit("eof", winters, "--anomaly", "daily", "--filter", ":10", *PLAIN)
    message = refusal("out.nc", dated(x, time, "360_day", "all.nc"), run="project")
    assert "the filter would reach into others" in message


@pytest.mark.parametrize(
    ("words", "independent"),
    [(["60:"], 2 / 60), (["20:100"], 2 / 20 - 2 / 100), ([":10"], 0.8), (["60:", "--months", 1], 2 / 60)],
)
def test_white_noise_has_the_effective_samples_of_the_band(words, independent):
    eofkit("eof", dated(signal(12000, 5, 4), monthly_times(12000), "standard"), "--filter", *words, *PLAIN)
    np.testing.assert_allclose(output("effective_samples"), independent * 12000, rtol=0.2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["10"], "takes SHORT:LONG"),
        ([":"], "takes SHORT:LONG"),
        (["2:4:6"], "takes SHORT:LONG"),
        (["0:10"], "above 0"),
        (["nan:"], "above 0"),
        (["10s:"], "the unit of '10s'"),
        (["3:1y"], "ambiguous"),
        (["20:10"], "keeps nothing"),
        (["168h:7d"], "keeps nothing"),
        (["1.5:"], "too fine for steps of 1 day"),
        ([":48h"], "too fine"),
        (["20d:100d", "--season", "ANN"], "use --months in place of --season"),
        (["400:"], "takes 400 steps off each end: it has 800 steps"),
        (["1e300y:"], "too short"),
        (["10:", "--filter-width", 2**63 - 1], "too short"),
        (["10:", "--filter-width", 1], "from 2 up"),
        (["350:", "--months", 7], "none of the steps that the filter leaves"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal(save("in.nc", gridded(signal(800, 5, 4))), "--filter", *words)


def test_refusals_that_the_data_gives():
    x = signal(100, 5, 4)
    assert "goes with --filter" in refusal(save("in.nc", gridded(x)), "--filter-width", 5)
    finer_later = np.r_[0:70, 70:85:0.5]
    assert "evenly spaced" in refusal(dated(x, finer_later), "--filter", "10:", ranks=3)
    scattered = np.cumsum(np.random.default_rng(0).uniform(0.2, 3, 100))
    assert "evenly spaced" in refusal(dated(x, scattered), "--filter", "10:")
    assert "no dates" in refusal(save("in.nc", gridded(x, units="none")), "--filter", "10d:")
    lines = 50 + np.arange(100.0)[:, None, None] * x[0]
    assert "no variance in the periods" in refusal(save("in.nc", gridded(lines)), "--filter", ":10")
    x[::15] = np.nan
    assert "too short" in refusal(save("in.nc", gridded(x)), "--filter", "10:", ranks=3)


@with_a_fixed_cap
@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("time=200,lat=200,lon=400", ["--checkpoint", "kept"]),
        ("time=200,lat=200,lon=400", ["--solver", "block", "--threads", 2]),
        ("time=4000,lat=50,lon=80", ["--months", "1,2,3,7"]),
    ],
)
def test_the_same_modes_under_the_cap(shape, words):
    eofkit("synth", "--shape", shape, "--land", 0.2, "--noise", 0.05, "-o", "in.nc")
    words = "eof", "in.nc", "--detrend", "--filter", "4:30", "-k", 3, *words
    statistics(*words, "-o", "free.nc")
    assert capped(*words, "-o", "out.nc", ranks=2, above_least=4)["streamed_bytes"] > 0
    found, wanted = (
        xarray.load_dataset(name, decode_times=False).drop_vars("residual") for name in ("out.nc", "free.nc")
    )
    xarray.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)
