"""Which month each step belongs to, however its time was written."""

from pathlib import Path

import cftime
import numpy as np
import pytest
from analysis import UNITS, climate, days, monthly_times
from kit import check_modes, eofkit, gridded, output, refusal, save

X = climate(monthly_times(72))
STARTS = np.array([days("noleap", 2001, month) for month in range(1, 74)])
BOUNDS = np.c_[STARTS[:-1], STARTS[1:]]
DATES = cftime.num2date(STARTS[:-1], UNITS, "noleap")
SUMMERS = X.reshape(6, 12, 5, 4)[:, 5:8].mean(axis=1)


def stamped(time, bounds=None, bounds_units=None, field=(), **attributes):
    attributes = {"units": UNITS, "calendar": "noleap"} | attributes
    if bounds is None:
        return gridded(X, field, time, **attributes)
    link = {} if "climatology" in attributes else {"bounds": "edges"}
    edges = ("time nv", bounds, {"units": bounds_units} if bounds_units else {})
    return gridded(X, field, time, **attributes | link) | {"edges": edges}


def forecasts():
    valid = {"units": UNITS, "calendar": "noleap", "standard_name": "time"}
    return stamped(
        STARTS[:-1] - 45, field={"coordinates": "valid"}, standard_name="forecast_reference_time"
    ) | {"valid": ("time", STARTS[:-1] + 15, valid)}


def midway(stamps):
    edges = np.r_[stamps[0] - 15.5, (stamps[1:] + stamps[:-1]) / 2, stamps[-1] + 15]
    return np.c_[edges[:-1], edges[1:]]


WRITTEN = {
    "guessed bounds": stamped(STARTS[:-1], midway(STARTS[:-1])),
    "end stamps": stamped(STARTS[1:], BOUNDS),
    "end stamps that lost their bounds": stamped(STARTS[1:], field={"cell_methods": "time: mean"})
    | {"time": ("time", STARTS[1:], {"units": UNITS, "calendar": "noleap", "bounds": "time_bound"})},
    "bounds in their own units": stamped(STARTS[1:], 24 * (BOUNDS - 365), "hours since 2001-01-01"),
    "end stamps with bounds of no width": stamped(
        STARTS[1:], np.c_[STARTS[1:], STARTS[1:]], field={"cell_methods": "time: mean"}
    ),
    "years in float32": stamped(np.float32(151 + np.arange(72) / 12), units="years since 1850-01-01"),
    "months with round-off": stamped(np.arange(72) - 1e-7, units="months since 2001-01-01"),
    "forecasts": forecasts(),
    "one missing time": stamped(np.where(np.arange(72) == 30, np.nan, STARTS[:-1] + 14)),
    "integer dates": stamped([10000 * date.year + 100 * date.month + 28 for date in DATES], units="YYYYMMDD"),
    "integer dates with no units": stamped([100 * date.year + date.month for date in DATES], units=""),
    "decimal years": stamped(np.round(2001 + np.arange(72) / 12, 3), units="years"),
    "a zone twice": stamped(STARTS[:-1], units="days since 2000-01-01 00:00:00 +0000 UTC"),
    "days after": stamped(STARTS[:-1], units="days after 2000-01-01"),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_each_mean_stays_in_its_month(name):
    check_modes([save("in.nc", WRITTEN[name]), "-v", "t", "--season", "JJA"], SUMMERS)
    check_modes(["in.nc", "-v", "t", "--time", "2002-03:2004-02"], X[14:38])


@pytest.mark.parametrize("name", WRITTEN)
def test_a_table_dates_each_mean_within_its_month(name):
    eofkit("extract", save("in.nc", WRITTEN[name]), "-v", "t", "--mean", "-o", "out.csv")
    months = [line[:7] for line in Path("out.csv").read_text().splitlines()[1:]]
    assert months == [f"{date.year}-{date.month:02}" for date in DATES]


def test_stamps_that_may_start_or_end_their_month():
    variables = gridded(X[:-3], time=STARTS[1:-3], units=UNITS, calendar="noleap", bounds="time_bnds")
    check_modes([save("in.nc", variables)], X[:-3])
    assert "--time-stamp end" in refusal("in.nc", "--season", "JJA")
    check_modes(["in.nc", "--season", "JJA", "--time-stamp", "end"], SUMMERS)
    check_modes(["in.nc", "--months", "2", "--time-stamp", "start"], X[:-3:12])


def test_the_bounds_of_a_climatology_span_years():
    variables = gridded(X[:12], time=STARTS[:12] + 15, units=UNITS, calendar="noleap", climatology="edges")
    variables["edges"] = ("time nv", BOUNDS[:12] + np.array([-10 * 365, 19 * 365]), {})
    check_modes([save("in.nc", variables), "--months", "3,4,5,6"], X[2:6])


def test_a_restart_that_repeats_times_within_a_file():
    time = STARTS[np.r_[:40, 36:68]]
    assert "more than once" in refusal(save("in.nc", stamped(time)))
    check_modes(["in.nc", "--overlap", "first"], X[np.r_[:40, 44:72]])
    check_modes(["in.nc", "--overlap", "last"], X[np.r_[:36, 40:72]])


def months_in(path, months, day):
    return save(path, gridded(X[months], time=STARTS[months] + day, units=UNITS, calendar="noleap"))


def test_a_month_twice_among_files_of_one_map():
    files = [months_in(f"a{month:02}.nc", slice(month, month + 1), 0) for month in range(12)]
    files.append(months_in("b.nc", slice(3, 4), 14))
    assert "is in both" in refusal(*files)
    check_modes([*files, "--overlap", "first"], X[:12])


@pytest.mark.parametrize("day", [1e-3, 14])
def test_two_files_of_the_same_months_with_other_stamps(day):
    files = [months_in("a.nc", slice(24), 0), months_in("b.nc", slice(24), day)]
    assert "is in both" in refusal(*files)
    check_modes([*files, "--overlap", "last"], X[:24])


def test_files_that_each_hold_one_hour_of_the_day_are_no_repeats():
    hours = {"units": "hours since 2001-01-01"}
    files = [save(f"{h:02}.nc", gridded(X[h::24], time=np.arange(h, 72.0, 24), **hours)) for h in range(24)]
    check_modes(files, X)


def test_files_of_one_map_in_short_bursts_are_no_repeats():
    times = [365.0 * year + day for year in range(4) for day in range(3)]
    files = [save(f"{i:02}.nc", gridded(X[[i]], time=[t], units=UNITS)) for i, t in enumerate(times)]
    check_modes(files, X[:12])


def test_old_and_new_files_of_era5_join():
    hours = np.arange(72.0)
    save(
        "old.nc",
        gridded(X[:30], time=hours[:30] + 885360, units="hours since 1900-01-01", calendar="gregorian"),
    )
    when = {"units": "seconds since 1970-01-01", "calendar": "proleptic_gregorian"}
    new = gridded(X) | {"t": ("valid_time lat lon", X[30:], {})}
    new["valid_time"] = ("valid_time", np.int64(978307200 + 3600 * hours[30:]), when)
    del new["time"]
    check_modes(["old.nc", save("new.nc", new)], X, ranks=2)
    assert (np.diff(output("valid_time")) == np.diff(output("valid_time"))[0]).all()
