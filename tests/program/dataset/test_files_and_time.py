"""Many files as one series."""

import resource
from pathlib import Path

import cftime
import netCDF4
import numpy as np
import pytest
from kit import LAT, check_modes, eofkit, gridded, output, refusal, save, signal

X = signal(24, 5, 4)


@pytest.mark.parametrize(
    "calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
)
def test_files_with_their_own_units_are_ordered_by_date(calendar):
    dates = cftime.num2date(np.arange(24) * 30.25, "days since 1582-01-01", calendar)
    for name, units, steps in (
        ("a.nc", "hours since 1-1-1", range(23, 15, -1)),
        ("b.nc", "days since 1500-02-28", range(0, 16, 2)),
        ("c.nc", "seconds since 1900-01-01 06:00:00", range(1, 16, 2)),
    ):
        save(
            name,
            gridded(
                X[steps],
                time=cftime.date2num(dates[steps], units, calendar).astype("f8"),
                units=units,
                calendar=calendar,
            ),
        )
    check_modes(["."], X)
    with netCDF4.Dataset("out.nc") as out:
        assert list(cftime.num2date(out["time"][:], out["time"].units, out["time"].calendar)) == list(dates)


def test_a_list_as_windows_saves_it_beside_its_files():
    Path("data").mkdir()
    save("data/first [part].nc", gridded(X[:9]))
    save("data/second.nc", gridded(X[9:], time=np.arange(9.0, 24)))
    Path("data/list.txt").write_bytes('\ufeff# run 1\r\n"first [part].nc" \r\n\r\ndata/sec*.nc\r\n'.encode())
    check_modes(["@data/list.txt"], X)


def test_files_without_dates_are_ordered_by_name_as_people_read_it():
    for part in range(12):
        save(f"part{part}.nc", {"t": ("time x", X[2 * part : 2 * part + 2].reshape(2, -1), {})})
    assert "ordered by name" in check_modes(["part*.nc"], X.reshape(24, -1))


def test_overlaps_and_holes():
    save("b.nc", gridded(X[:12]))
    save("a.nc", gridded(X[12:], time=np.arange(10.0, 22)))
    assert "2001-01-11 is in both b.nc and a.nc" in refusal("a.nc", "b.nc")
    check_modes(["a.nc", "b.nc", "--overlap", "first"], np.concatenate([X[:12], X[14:]]))
    check_modes(["a.nc", "b.nc", "--overlap", "last"], np.concatenate([X[:10], X[12:]]))
    save("a.nc", gridded(X[12:], time=np.arange(31.0, 43)))
    assert "between 2001-01-12 and 2001-02-01" in check_modes(["a.nc", "b.nc"], X)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lat": ("lat", LAT + 0.01, {"units": "degrees_north"})}, "its lat has -74.99"),
        ({"t": ("time lat lon", X, {"units": "K"})}, "units"),
        (
            {"time": ("time", np.arange(24.0), {"units": "days since 2005-01-01", "calendar": "noleap"})},
            "calendar",
        ),
        ({"time": ("time", np.arange(24.0), {"units": "steps"})}, "order"),
    ],
)
def test_files_that_do_not_belong_together(change, cause):
    save("a.nc", gridded(X))
    save("b.nc", gridded(X, units="days since 2005-01-01") | change)
    message = refusal("a.nc", "b.nc")
    assert all(word in message for word in ("a.nc", "b.nc", cause))


def test_hundreds_of_files_under_a_low_limit_on_descriptors():
    x = signal(300, 5, 4)
    for step in range(300):
        save(
            f"{step}.nc",
            gridded(x[step : step + 1], time=[float(step)]),
            "NETCDF4" if step % 3 else "NETCDF3_CLASSIC",
        )
    eofkit(
        "eof", "*.nc", "-o", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))
    )
    np.testing.assert_allclose(output("mean", "out"), x.mean(axis=0))


def test_one_period_with_other_stamps_is_not_quietly_counted_twice():
    save("a.nc", gridded(X[:16], time=np.arange(16) * 30.0))
    assert "--overlap" in refusal("a.nc", save("b.nc", gridded(X[16:], time=np.arange(12, 20) * 30 + 0.5)))
    save("b.nc", gridded(X[16:], time=np.arange(12, 20) * 30 + 14.0))
    assert "--overlap" in refusal("a.nc", "b.nc")
