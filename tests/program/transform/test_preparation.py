"""Anomalies, seasons, trends and scales."""

import netCDF4
import numpy as np
import pytest
import xarray
from analysis import (
    UNITS,
    YEAR,
    Series,
    attribute,
    band_areas,
    check_against,
    climate,
    dated,
    days,
    monthly_times,
    options,
    prepared,
    with_gaps,
)
from kit import LAT, eofkit, gridded, output, refusal, save, signal, statistics

PLAIN = ("--weights", "none", "-k", 3, "-o", "out.nc")


def times(step, calendar, years=6):
    if step == "month":
        return monthly_times(12 * years + 3, calendar, month=2)
    return np.arange(days(calendar, 2001, 2, 10) + step / 2, days(calendar, 2001 + years, 5), step)


CASES = [
    ("month", "standard", {"anomaly": "monthly"}),
    ("month", "360_day", {"anomaly": "monthly", "base": (2002, 2005), "detrend": True, "standardize": True}),
    ("month", "noleap", {"anomaly": "monthly", "season": "DJFM", "detrend": True}),
    ("month", "julian", {"season": "NDJF"}),
    ("month", "standard", {"anomaly": "monthly", "months": (12, 1, 2)}),
    ("month", "standard", {"resample": "year", "standardize": True}),
    (1, "standard", {"anomaly": "daily"}),
    (1, "all_leap", {"anomaly": "daily", "base": (2003, 2005), "months": (6, 7)}),
    (1, "standard", {"anomaly": "monthly", "season": "DJF", "base": (2002, 2004)}),
    (1, "standard", {"anomaly": "daily", "season": "DJF", "base": (2002, 2004), "standardize": True}),
    (1, "360_day", {"resample": "month", "anomaly": "monthly", "season": "JJA"}),
    (1, "noleap", {"anomaly": "monthly", "detrend": True}),
    (0.25, "standard", {"anomaly": "daily", "detrend": True}),
    (0.25, "noleap", {"anomaly": "daily", "season": "ONDJFM"}),
    (0.25, "360_day", {"resample": "day", "anomaly": "daily", "season": "MAM"}),
]


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("case", range(len(CASES)))
def test_the_steps_in_their_order(case, has_gaps):
    step, calendar, steps = CASES[case]
    time = times(step, calendar)
    x = climate(time, calendar=calendar) + 3 * np.sin(2 * np.pi * time)[:, None, None] * (step == 0.25)
    x = with_gaps(x) if has_gaps else x
    x[:, 0, 0] = np.nan
    expected = prepared(Series(x, time, calendar), **steps)
    ranks = 3 if case % 3 == 0 and has_gaps else 1
    eofkit("eof", dated(x, time, calendar), *options(**steps), *PLAIN, ranks=ranks)
    check_against(expected.x)
    np.testing.assert_allclose(output("time"), expected.time)

    # The saved preparation, applied again, gives the same series.
    eofkit("project", "out.nc", "in.nc", "-o", "again.nc", ranks=ranks)
    if not np.isnan(expected.x[:, 1:]).any():
        np.testing.assert_allclose(output("pc", "again.nc"), output("pc"), atol=1e-7)


@pytest.mark.parametrize("chunks", [(1, 5, 4), (50, 2, 3), (2000, 1, 2)])
def test_reducing_does_not_depend_on_files_or_chunks(chunks):
    time = times(1, "standard")
    x = with_gaps(climate(time)).astype("f4")
    for name, part in (("c.nc", slice(0, 700)), ("a.nc", slice(700, 1411)), ("b.nc", slice(1411, None))):
        field = xarray.open_dataset(dated(x[part], time[part], path="part.nc"), decode_times=False).load()
        field.close()
        own = (min(chunks[0], len(time[part])), *chunks[1:])
        field.to_netcdf(name, encoding={"t": {"chunksizes": own, "zlib": True}})
    for steps in ({"resample": "month"}, {"anomaly": "daily", "season": "DJF"}):
        eofkit("eof", "a.nc", "b.nc", "c.nc", *options(**steps), *PLAIN, ranks=2)
        check_against(prepared(Series(x.astype(float), time), **steps).x, tolerance=2e-5)


def test_series_stored_whole_and_packed():
    time = times(1, "standard")
    stored = np.round(climate(time) * 100).astype("i2")
    variables = gridded(stored, time=time, units=UNITS)
    variables["t"] = ("lat lon time", stored.transpose(1, 2, 0), {"scale_factor": 0.01, "add_offset": 200.0})
    eofkit("eof", save("in.nc", variables), "--resample", "month", *PLAIN)
    check_against(prepared(Series(stored * 0.01, time), resample="month").x, tolerance=1e-5)


def test_an_ensemble_has_one_climatology_and_seasons_for_each_member():
    time = monthly_times(60)
    x = np.stack([climate(time, seed=seed) for seed in (0, 1)], axis=1)
    variables = gridded(x, time=time, units=UNITS) | {"t": ("time member lat lon", x, {})}
    eofkit(
        "eof",
        save("in.nc", variables),
        "--sample-dim",
        "member",
        "--anomaly",
        "monthly",
        "--season",
        "DJF",
        *PLAIN,
    )
    anomalies = x - np.tile(x.reshape(5, 12, 2, 5, 4).mean(axis=(0, 2)), (5, 1, 1))[:, None]
    winters = anomalies[11:59].reshape(4, 12, 2, 5, 4)[:, :3].mean(axis=1).reshape(8, 5, 4)
    check_against(winters - winters.mean(axis=0))


@pytest.mark.parametrize(
    "steps", [{}, {"anomaly": "monthly", "season": "DJF"}, {"anomaly": "monthly", "base": (2002, 2004)}]
)
def test_the_band_mean_is_of_anomalies_and_comes_before_the_box(steps):
    time = times("month", "standard")
    x = with_gaps(climate(time), 0.1)
    band = band_areas() * (np.abs(LAT) <= 45)[:, None]
    words = [dated(x, time), "--remove-mean", "45S:45N", "--lat", "0:90", "--lon", "15:70", *options(**steps)]
    eofkit("eof", *words, *PLAIN, ranks=2)
    check_against(prepared(Series(x, time), band=band, **steps).x[:, 3:, 1:])


def test_the_band_mean_is_taken_level_by_level():
    time = monthly_times(36)
    x = climate(time, 3, 5, 4)
    variables = gridded(x, time=time, units=UNITS) | {"t": ("time depth lat lon", x, {})}
    variables["depth"] = ("depth", [5.0, 15, 40], {"units": "m", "positive": "down"})
    eofkit("eof", save("in.nc", variables), "--remove-mean=-90:90", "--level", "10:50", *PLAIN)
    check_against(prepared(Series(x, time), band=band_areas()).x[:, 1:])
    assert output("band_mean").shape == (36, 2)


def test_winters_are_stamped_at_their_middle_and_incomplete_ones_dropped():
    time = np.arange(days("standard", 2000, 12, 2), days("standard", 2006, 2, 28)) + 0.5
    time = time[(time < days("standard", 2003, 1)) | (time >= days("standard", 2003, 1, 20))]
    time = np.delete(time, 400)  # One missing day costs no winter.
    messages = eofkit(
        "eof", dated(climate(time), time), "--season", "DJF", *PLAIN[:2], "-k", 2, "-o", "out.nc"
    ).stderr
    assert "Dropped 3 incomplete seasons, ending in 2001, 2003, 2006" in messages
    edges = [[days("standard", year - 1, 12), days("standard", year, 3)] for year in (2002, 2004, 2005)]
    with netCDF4.Dataset("out.nc") as file:
        np.testing.assert_array_equal(file[file["time"].bounds][:], edges)
    np.testing.assert_array_equal(output("time"), np.mean(edges, axis=1))


def test_a_month_without_values_makes_its_season_incomplete():
    time = monthly_times(72)
    x = climate(time)
    x[24] = np.nan
    assert "season, ending in 2003" in eofkit("eof", dated(x, time), "--season", "DJF", *PLAIN).stderr
    assert len(output("time")) == 4


def test_a_mean_stamped_at_the_end_of_its_month_belongs_to_that_month():
    edges = np.array([days("noleap", 2001, month) for month in range(1, 50)])
    x = climate(edges[1:], calendar="noleap")
    variables = gridded(x, time=edges[1:], units=UNITS, calendar="noleap", bounds="edges")
    variables["edges"] = ("time two", np.column_stack([edges[:-1], edges[1:]]), {})
    eofkit("eof", save("in.nc", variables), "--months", "1", *PLAIN)
    check_against(x[::12] - x[::12].mean(axis=0))


def test_points_are_chosen_by_the_steps_that_are_used():
    time = monthly_times(120)
    x = climate(time)
    is_summer = np.isin(np.arange(120) % 12, (5, 6, 7))
    x[~is_summer, 0, 0] = np.nan  # Under ice for most of the year.
    x[is_summer, 1, 1] = np.nan
    for words in (["--months", "JJA"], ["--season", "JJA", "--gaps", "drop"]):
        eofkit("eof", dated(x, time), *words, *PLAIN)
        assert np.argwhere(np.isnan(output("weight"))).tolist() == [[1, 1]]


def test_what_was_removed_is_stored_and_recorded():
    time = monthly_times(96)
    x = climate(time)
    eofkit(
        "eof",
        dated(x, time),
        "--anomaly",
        "monthly",
        "--base",
        "2002:2005",
        "--detrend",
        "--standardize",
        *PLAIN,
    )
    climatology = x[12:60].reshape(4, 12, 5, 4).mean(axis=0)
    anomalies = (x - np.tile(climatology, (8, 1, 1))).reshape(96, -1)
    slope, mean = np.polyfit((time - time.mean()) / YEAR["standard"], anomalies, 1)
    np.testing.assert_allclose(output("climatology"), climatology)
    np.testing.assert_allclose(output("trend").ravel(), slope)
    np.testing.assert_allclose(output("mean").ravel(), mean)
    np.testing.assert_allclose(
        output("scale"), Series(anomalies, time).detrended().x.std(axis=0, ddof=1).reshape(5, 4)
    )
    assert [attribute(name) for name in ("anomaly", "base", "detrend")] == ["monthly", "2002:2005", "true"]
    assert xarray.open_dataset("out.nc")["climatology"].sel(month=1).shape == (5, 4)


@pytest.mark.parametrize(
    "words", [["--anomaly", "monthly"], ["--detrend"], ["--anomaly", "daily", "--season", "DJF"]]
)
def test_a_point_with_nothing_left_stays_zero_when_standardized(words):
    time = times(1, "noleap")
    x = climate(time, calendar="noleap")
    x[:, 0, 0] = 271.35
    x[:, 0, 1] = (
        0.1 * Series(x, time, "noleap").part("month")
        if "monthly" in words
        else 0.1 + 0.3 * time * (len(words) == 1)
    )
    eofkit("eof", dated(x, time, "noleap"), *words, "--standardize", *PLAIN)
    assert not output("eof")[:, 0, :2].any()
    assert not output("scale")[0, :2].any()
    np.testing.assert_allclose(output("total_variance"), 18)


def test_a_point_is_not_extrapolated_from_a_base_that_it_hardly_has():
    time = times(1, "noleap")
    x = climate(time, calendar="noleap")
    year, month = (Series(x, time, "noleap").part(name) for name in ("year", "month"))
    x[(year == 2002) & (month != 7), 2, 2] = np.nan
    assert (
        "Filled"
        in eofkit("eof", dated(x, time, "noleap"), "--anomaly", "daily", "--base", "2002", *PLAIN).stderr
    )
    assert np.abs(output("eof")[:, 2, 2]).max() < 20


def test_the_annual_cycle_as_mode_1_is_pointed_out():
    time = monthly_times(60)
    assert "--anomaly monthly removes that" in eofkit("eof", dated(climate(time), time), *PLAIN).stderr
    assert "annual" not in eofkit("eof", "in.nc", "--anomaly", "monthly", *PLAIN).stderr
    assert "annual" not in eofkit("eof", dated(signal(60, 5, 4), time), *PLAIN).stderr


def test_only_the_months_of_a_season_are_read():
    time = monthly_times(120)
    whole = statistics("eof", dated(climate(time), time), *PLAIN)
    summers = statistics("eof", "in.nc", "--season", "JJA", "--anomaly", "monthly", *PLAIN)
    assert summers["chunks_decoded"] - summers["chunks_probed"] == 30
    assert whole["chunks_decoded"] - whole["chunks_probed"] == 120


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--isel", "time=::12", "--anomaly", "monthly"], "1 year apart"),
        (["--anomaly", "daily"], "Use --anomaly monthly"),
        (["--anomaly", "monthly", "--base", "1961:1990"], "outside the record, which runs from 2001-01-15"),
        (["--anomaly", "monthly", "--base", "2001-01:2001-06"], "no step in July"),
        (["--anomaly", "monthly", "--time", "2001"], "too short"),
        (["--anomaly", "none", "--base", "2001:2002"], "removes none"),
        (["--base", "last year"], "--base takes dates"),
        (["--resample", "year", "--months", "7"], "leaves no months"),
        (["--resample", "day"], "no means for each day"),
        (["--season", "DJF", "--time", "2001"], "no complete season from December to February"),
        (["--season", "DJF", "--time", "2001:2002"], "only 1 sample once it is averaged"),
        (["--season", "J"], "--season takes"),
        (["--season", "1,3"], "--season takes"),
        (["--months", "13"], "--months takes"),
        (["--months", "7", "--time", ":2001-03"], "selects none"),
        (["--season", "DJF", "--months", "1"], "Choose one"),
        (["--remove-mean", "80:90"], "--remove-mean 80:90 selects nothing"),
        (["--remove-mean", "north"], "--remove-mean takes"),
        (["--detrend", "--time", ":2001-02"], "no variance left"),
        (["--fill-modes", "3"], "goes with --gaps iterate"),
    ],
)
def test_what_the_data_cannot_support(words, cause):
    time = monthly_times(48)
    assert cause in refusal(dated(climate(time), time), *words, ranks=2 if "--season" in words else 1)


@pytest.mark.parametrize(
    "words", [["--anomaly", "monthly"], ["--season", "DJF"], ["--resample", "year"], ["--base", "2001"]]
)
def test_options_that_need_dates(words):
    assert "no dates" in refusal(save("in.nc", gridded(signal(30, 5, 4), units="steps")), *words)
