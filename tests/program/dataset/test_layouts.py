"""Files that are not simply an array with a time axis and a grid."""

import netCDF4
import numpy as np
import pytest
from kit import LAT, LON, check_modes, eofkit, gridded, output, refusal, save, signal

X = signal(24, 5, 4)
DAYS = {"units": "days since 2001-01-01"}


def dates():
    with netCDF4.Dataset("out.nc") as out:
        time = out[out["pc"].dimensions[0]]
        return [str(date)[:13] for date in netCDF4.num2date(time[:], time.units, time.calendar)]


def characters(strings, width):
    return netCDF4.stringtochar(np.array(strings, f"S{width}"))


def stations(layout, feature="timeSeries"):
    """Seven stations, each of which misses some of 24 days."""
    x = signal(24, 7)
    x[np.random.default_rng(5).random(x.shape) < 0.2] = np.nan
    station, day = np.nonzero(~np.isnan(x.T))
    variables = {
        "lat": ("station", np.arange(7.0), {"units": "degrees_north"}),
        "lon": ("station", np.arange(7.0), {"units": "degrees_east"}),
        "name": ("station letters", characters(list("abcdefg"), 1), {"cf_role": "timeseries_id"}),
    }
    dimensions, times, values = "obs", day * 1.0, x[day, station]
    if layout == "contiguous":
        variables["count"] = ("station", np.bincount(station).astype("i4"), {"sample_dimension": "obs"})
    elif layout == "indexed":
        order = np.random.default_rng(6).permutation(len(day))
        times, values = times[order], values[order]
        variables["index"] = ("obs", station[order].astype("i4"), {"instance_dimension": "station"})
    else:
        dimensions, order = "station obs", np.argsort(np.isnan(x.T), axis=1, kind="stable")
        values = np.take_along_axis(x.T, order, axis=1)
        times = np.where(np.isnan(values), np.nan, order)
    variables |= {
        "when": (dimensions, times, DAYS),
        "t": (dimensions, values, {"coordinates": "when lat lon"}),
    }
    with netCDF4.Dataset(save("in.nc", variables), "a") as file:
        file.featureType = feature
    return x


@pytest.mark.parametrize("layout", ["contiguous", "indexed", "incomplete"])
def test_stations_with_their_own_times(layout):
    x = stations(layout)
    assert "7 stations by 24 distinct times" in check_modes(["in.nc"], x, ranks=2)
    assert "stations" in eofkit("eof", "in.nc", "-o", "out.nc").stderr
    assert list(output("weight")) == [1] * 7


def test_ragged_arrays_that_cannot_be_series():
    stations("contiguous", "trajectory")
    assert "trajectory" in refusal("in.nc")
    stations("contiguous")
    with netCDF4.Dataset("in.nc", "a") as file:
        file["count"][0] = 1000
    assert "counts in count" in refusal("in.nc", ranks=2)
    stations("indexed")
    with netCDF4.Dataset("in.nc", "a") as file:
        file["index"][:] = file["index"][:] + 1
    assert "from 0" in refusal("in.nc")


def test_compression_by_gathering():
    land = np.random.default_rng(7).permutation(20)[:13].astype("i4")
    variables = gridded(X) | {
        "land": ("land", land, {"compress": "lat lon"}),
        "t": ("time land", X.reshape(24, -1)[:, land], {}),
    }
    x = np.where(np.isin(np.arange(20), land).reshape(5, 4), X, np.nan)
    check_modes(
        [save("in.nc", variables), "--weights", "coslat"], x, np.cos(np.radians(LAT))[:, None], ranks=2
    )
    check_modes(["in.nc", "--lat", "-40:10"], x[:, 1:4])


def test_the_lowest_version_with_a_value_wins():
    versions = np.stack([X + 100, X], axis=1)
    versions[:15, 0] = versions[18:, 1] = np.nan
    variables = gridded(X) | {
        "expver": ("expver", np.int32([5, 1]), {}),
        "t": ("time expver lat lon", versions, {}),
    }
    assert "expver" in check_modes(
        [save("in.nc", variables)], np.concatenate([X[:18], X[18:] + 100]), ranks=2
    )


@pytest.mark.parametrize(
    "order", ["time number lat lon", "number time lat lon", "lat number lon time", "files"]
)
def test_members_count_as_samples(order):
    x = X.reshape(8, 3, 5, 4)
    if order == "files":
        for member in range(3):
            save(
                f"in{member}.nc",
                gridded(x[:, member], {"coordinates": "number"}) | {"number": ("", member, {})},
            )
    else:
        axes = [["time", "number", "lat", "lon"].index(name) for name in order.split()]
        save(
            "in.nc",
            {"t": (order, x.transpose(axes), {})} | {k: v for k, v in gridded(x[:, 0]).items() if k != "t"},
        )
    eofkit("eof", "in*.nc", "--sample-dim", "number", "--weights", "none", "-k", 3, "-o", "out.nc", ranks=2)
    rebuilt = np.einsum("tmk,kyx->tmyx", output("pc"), output("eof")) + output("mean")
    np.testing.assert_allclose(rebuilt, x, atol=0.5)
    values = np.linalg.svd((X - X.mean(axis=0)).reshape(24, -1), compute_uv=False)
    np.testing.assert_allclose(output("eigenvalue"), values[:3] ** 2 / 23)


def test_wrf_has_text_dates_and_a_grid_for_each_step():
    lat, lon = (np.broadcast_to(values, X.shape) for values in np.meshgrid(LAT, LON, indexing="ij"))
    for name, hours in (("a", range(12, 24)), ("b", range(12))):
        variables = {
            "Times": (
                "Time DateStrLen",
                characters([f"2008-10-26_{hour:02}:00:00" for hour in hours], 19),
                {},
            ),
            "XLAT": ("Time south_north west_east", lat[hours], {"units": "degree_north"}),
            "XLONG": ("Time south_north west_east", lon[hours], {"units": "degree_east"}),
            "T2": ("Time south_north west_east", X[hours], {"coordinates": "XLONG XLAT"}),
        }
        save(f"wrfout_{name}", variables)
    check_modes(["wrfout_*", "--weights", "coslat"], X, np.cos(np.radians(LAT))[:, None])
    assert dates() == [f"2008-10-26 {hour:02}" for hour in range(24)]


@pytest.mark.parametrize(
    ("time", "attributes", "first", "last"),
    [
        (np.arange(24.0), {"units": "months since 1958-1-1"}, "1958-01-01 00", "1959-12-01 00"),
        (19790101.5 + np.arange(24), {"units": "day as %Y%m%d.%f"}, "1979-01-01 12", "1979-01-24 12"),
        (
            np.arange(24) * 365.0,
            {"units": "Days since 0001-01-01", "calendar": "NO_LEAP"},
            "0001-01-01 00",
            "0024-01-01 00",
        ),
    ],
)
def test_time_as_it_is_found(time, attributes, first, last):
    check_modes([save("in.nc", gridded(X, time=time, **attributes))], X)
    assert (dates()[0], dates()[-1]) == (first, last)


def test_one_map_in_each_file():
    for step in range(24):
        plane = {"time": ("", 23.0 - step, DAYS), "t": ("lat lon", X[23 - step], {"coordinates": "time"})}
        save(f"{step}.nc", gridded(X) | plane)
    check_modes(["*.nc"], X, ranks=3)


def test_a_field_in_a_group_with_coordinates_above_it():
    with netCDF4.Dataset(save("in.nc", {k: v for k, v in gridded(X).items() if k != "t"}), "a") as file:
        file.createGroup("ocean/daily").createVariable("t", "f8", ("time", "lat", "lon"))[:] = X
    check_modes(["in.nc", "-v", "ocean/daily/t", "--weights", "coslat"], X, np.cos(np.radians(LAT))[:, None])


def test_dates_are_not_given_to_samples_that_have_some():
    assert "--time-axis" in refusal(save("in.nc", gridded(X)), "--time-axis", "1979-01-01,6h")


def test_gathering_without_coordinates():
    land = np.random.default_rng(7).permutation(20)[:13].astype("i4")
    x = X.reshape(24, 20)
    variables = {
        "time": gridded(X)["time"],
        "land": ("land", land, {"compress": "y x"}),
        "t": ("time land", x[:, land], {}),
    }
    with netCDF4.Dataset(save("in.nc", variables), "a") as file:
        file.createDimension("y", 5)
        file.createDimension("x", 4)
    check_modes(["in.nc"], np.where(np.isin(range(20), land), x, np.nan))


def test_two_axes_of_members():
    variables = gridded(X[:4]) | {"t": ("start time member lat lon", X.reshape(2, 4, 3, 5, 4), {})}
    words = ["--sample-dim", "member", "--sample-dim", "start", "--weights", "none", "-k", 3]
    eofkit("eof", save("in.nc", variables), *words, "-o", "out.nc", ranks=2)
    values = np.linalg.svd((X - X.mean(axis=0)).reshape(24, -1), compute_uv=False)
    np.testing.assert_allclose(output("eigenvalue"), values[:3] ** 2 / 23)
    rebuilt = np.einsum("tmk,kyx->tmyx", output("pc"), output("eof")) + output("mean")
    chosen = X.reshape(2, 4, 3, 5, 4)[output("start").astype(int), :, output("member").astype(int)]
    np.testing.assert_allclose(rebuilt, chosen.swapaxes(0, 1), atol=0.5)


@pytest.mark.parametrize("layout", ["shared levels", "soundings"])
def test_ragged_stations_on_pressure_levels(layout):
    x, levels = signal(24, 5, 3), np.array([250.0, 500, 850])
    x[4:7, 2] = np.nan
    station, day = np.nonzero(~np.isnan(x[..., 0].T))
    variables = {
        "lat": ("station", LAT, {"units": "degrees_north"}),
        "lon": ("station", LAT, {"units": "degrees_east"}),
        "index": ("profile", station.astype("i4"), {"instance_dimension": "station"}),
        "when": ("profile", day * 1.0, DAYS),
        "p": ("p", levels, {"units": "hPa", "axis": "Z"}),
        "t": ("profile p", x[day, station], {"coordinates": "when lat lon p"}),
    }
    if layout == "soundings":
        variables |= {
            "count": ("profile", np.full(len(day), 3, "i4"), {"sample_dimension": "obs"}),
            "p": ("obs", np.tile(levels, len(day)), variables["p"][2]),
            "t": ("obs", x[day, station].ravel(), variables["t"][2]),
        }
    with netCDF4.Dataset(save("in.nc", variables), "a") as file:
        file.featureType = "timeSeriesProfile"
    check_modes(["in.nc"], x, ranks=2)
    check_modes(["in.nc", "--level", "400:900"], x[..., 1:])
