"""`extract` and `stats` against NumPy, xarray and CDO."""

import csv
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from kit import LAT, capped, eofkit, gridded, output, refusal, save, signal, statistics

X = signal(40, 5, 4)
X[:, 2, 1] = np.nan
X[5:9, 3] = np.nan
MONTHLY = {"time": np.arange(40) * 30.0 + 15, "calendar": "360_day"}


def table(path="out.csv"):
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, [row[0] for row in rows], np.array([row[1:] for row in rows], float)


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_mean_weighs_the_values_that_are_present(ranks):
    eofkit(
        "extract",
        save("in.nc", gridded(X, **MONTHLY)),
        "--mean",
        "--weights",
        "coslat",
        "--lat",
        "50S:70N",
        "-o",
        "out.csv",
        ranks=ranks,
    )
    weights = np.where(np.isnan(X), 0, np.cos(np.radians(LAT))[:, None])[:, 1:]
    header, dates, values = table()
    assert (header, dates[1]) == (["time", "t"], "2001-02-16")
    np.testing.assert_allclose(
        values[:, 0], np.nansum(X[:, 1:] * weights, (1, 2)) / weights.sum((1, 2)), rtol=1e-13
    )


def test_the_mean_and_the_statistics_agree_with_cdo():
    eofkit("synth", "-o", "in.nc", "--shape", "time=30,lat=90,lon=180", "--land", 0.3, "--type", "float64")
    eofkit("extract", "in.nc", "--mean", "-o", "mean.nc", ranks=2)
    eofkit("stats", "in.nc", "--by", "month", "-o", "stats.nc", ranks=2)
    # CDO's cells have great circles for edges, and eofkit's have parallels.
    for operator, ours, tolerance in [
        ("fldmean", output("field", "mean.nc"), 1e-4),
        *((f"ymon{name}", output(name, "stats.nc"), 1e-6) for name in ("mean", "std", "min", "max")),
    ]:
        subprocess.run(["cdo", "-s", operator, "in.nc", "cdo.nc"], check=True)
        np.testing.assert_allclose(ours, output("field", "cdo.nc").squeeze(), atol=tolerance)


def test_weights_may_be_missing_only_where_the_data_is():
    area = np.where(np.isnan(X[0]), np.nan, 2.0)
    words = ["in.nc", "--mean", "--weights", "in.nc:area"]
    save("in.nc", gridded(X) | {"area": ("lat lon", area, {})})
    eofkit("extract", *words, "-o", "out.csv")
    np.testing.assert_allclose(table()[2][:, 0], np.nanmean(X, (1, 2)))
    area[0, 0] = np.nan
    save("in.nc", gridded(X) | {"area": ("lat lon", area, {})})
    assert "missing or negative where it has data" in refusal(*words, run="extract", ranks=2)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_place_on_land_moves_to_the_nearest_point_that_is_ever_valid(ranks):
    x = X.copy()
    x[:35, 2, 0] = np.nan  # As under ice.
    done = eofkit(
        "extract",
        save("in.nc", gridded(x)),
        "--at",
        "5S,19E",
        "--at",
        "61,-299",
        "-o",
        "out.csv",
        ranks=ranks,
    )
    header, _, values = table()
    assert header == ["time", "5S_19E", "61N_299W"]
    np.testing.assert_array_equal(values, np.stack([x[:, 2, 0], x[:, 4, 3]], axis=1))
    assert "5S_19E: the cell at 5S_10E, 997 km away" in done.stdout


def test_each_level_of_a_station_is_a_series():
    x = signal(6, 3, 5, 4)
    depth = {
        "depth": ("depth", [5.0, 50, 500], {"units": "m", "positive": "down"}),
        "t": ("time depth lat lon", x, {}),
    }
    save("in.nc", gridded(x[:, 0], time=np.arange(6) / 4) | depth)
    for name in ("out.csv", "out.nc"):
        eofkit("extract", "in.nc", "--at", "10,45", "--level", "10:", "-o", name)
    header, dates, values = table()
    assert header[1:] == ["10N_45E depth=50", "10N_45E depth=500"]
    assert dates[:2] == ["2001-01-01T00:00:00", "2001-01-01T06:00:00"]
    np.testing.assert_array_equal(values, x[:, 1:, 3, 2])
    np.testing.assert_array_equal(xarray.load_dataset("out.nc").t.sel(depth=500)[:, 0], x[:, 2, 3, 2])


@pytest.mark.parametrize(
    "text",
    [
        'name,lat,lon\n"Nuuk, ""old""",62,10.5\n=SUM(A1),-75,60\n03772,10,45\n#4 Tromsø,-40,20\n',
        "\ufeffMy stations\r\n\r\nLongitude;Station;Latitude (°N)\r\n"
        '10,5;"Nuuk, ""old""";62\r\n60;=SUM(A1);\u221275\r\n;;\r\n45;03772;10\r\n20;#4 Tromsø;40°S',
    ],
)
def test_station_names_stay_text(text):
    Path("stations.csv").write_bytes(text.encode())
    for name in ("out.csv", "out.nc"):
        eofkit("extract", save("in.nc", gridded(X)), "--stations", "stations.csv", "-o", name, ranks=2)
    header, _, values = table()
    assert header[1:] == ['Nuuk, "old"', "'=SUM(A1)", "'03772", "#4 Tromsø"]
    np.testing.assert_array_equal(values, X[:, [4, 0, 3, 1], [0, 3, 2, 1]])
    assert list(xarray.load_dataset("out.nc").station_name) == [
        'Nuuk, "old"',
        "=SUM(A1)",
        "03772",
        "#4 Tromsø",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,10,20\n", "line 1: it is not clear which columns"),
        ("name,lat,lon\nA,100,20\n", "line 2: the latitude '100'"),
        ("name,lat,lon\nA,1,2\nA,3,4\n", "line 3: the station 'A' is given twice"),
        ("name,lat,lon\nA,1,5,2,5\n", "line 2: it has 5 columns and not 3"),
        ("name,x,y\n", "it lists no station"),
    ],
)
def test_station_lists_that_are_unclear(text, cause):
    Path("stations.csv").write_text(text)
    assert cause in refusal(save("in.nc", gridded(X)), "--stations", "stations.csv", run="extract", ranks=2)


def test_only_the_chunks_of_a_place_are_read():
    eofkit(
        "synth",
        "-o",
        "in.nc",
        "--shape",
        "time=50,lat=200,lon=200",
        "--chunks",
        "lat=10,lon=10",
        "--deflate",
        1,
    )
    stats = statistics("extract", "in.nc", "--at", "4.5,9", "-o", "out.csv", ranks=2)
    assert stats["chunks_decoded"] <= 5


@pytest.mark.parametrize(
    ("by", "ranks", "order"),
    [("month", 1, "time lat lon"), ("season", 2, "lat time lon"), ("year", 3, "lat lon time")],
)
def test_statistics_agree_with_xarray(by, ranks, order):
    stored = X.transpose([["time", "lat", "lon"].index(name) for name in order.split()])
    save("in.nc", gridded(X, **MONTHLY) | {"t": (order, stored, {})})
    eofkit("stats", "in.nc", "--by", by, "-o", "out.nc", ranks=ranks)
    groups = xarray.load_dataset("in.nc").t.groupby(f"time.{by}")
    found = xarray.load_dataset("out.nc")
    assert found["mean"].dims == (by, "lat", "lon")
    for name in ("mean", "std", "min", "max", "count"):
        wanted = getattr(groups, name)("time").sel({by: found[by]}).transpose(by, ...)
        np.testing.assert_allclose(found[name], wanted, rtol=1e-12)


def test_a_huge_offset_costs_the_deviation_no_digits_across_files_and_ranks():
    for part in range(4):
        steps = slice(10 * part, 10 * part + 10)
        save(f"in{part}.nc", gridded(X[steps] + 1e10, time=np.arange(40.0)[steps]))
    eofkit("stats", "in*.nc", "-o", "out.nc", ranks=3)
    np.testing.assert_allclose(output("std"), np.ma.masked_invalid(X).std(axis=0).filled(np.nan), rtol=1e-6)


@pytest.mark.parametrize("chunks", ["time=1", "time=60,lat=100"])
def test_queries_keep_to_the_cap(chunks):
    eofkit(
        "synth",
        "-o",
        "in.nc",
        "--shape",
        "time=120,lat=300,lon=400",
        "--land",
        0.2,
        "--chunks",
        chunks,
        "--deflate",
        1,
    )
    with netCDF4.Dataset("in.nc") as file:
        x = np.ma.filled(file["field"][:].astype(float), np.nan)
    capped("stats", "in.nc", "--by", "month", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(
        output("mean"), x.reshape(10, 12, 300, 400).mean(axis=0), rtol=1e-12, atol=1e-12
    )
    capped("extract", "in.nc", "--mean", "--weights", "none", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("field"), np.nanmean(x, (1, 2)), rtol=1e-10, atol=1e-12)
    capped("extract", "in.nc", "--at", "0,0", "-o", "out.nc", ranks=2)


def test_refusals():
    save("in.nc", {"t": ("time lat lon", X, {})})
    assert "has no dates, which --by needs" in refusal("in.nc", "--by", "year", run="stats", ranks=2)
    assert "has no latitude" in refusal("in.nc", "--at", "0,0", run="extract", ranks=2)
    assert "ask either for places" in refusal("in.nc", run="extract")
    save("land.nc", gridded(X * np.nan))
    assert "every selected value is missing" in refusal("land.nc", "--at", "0,0", run="extract", ranks=2)


@pytest.mark.parametrize("words", [["stats"], ["extract", "--mean"], ["rechunk", "--chunks", "eof"]])
def test_an_impossible_length_is_refused(words):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", (10**11, 5), "f8", chunks=(1000, 5))
    assert "the limit for this command" in refusal("in.h5", *words[1:], run=words[0], ranks=2)


def test_a_place_far_outside_the_grid_is_refused():
    axes = {"lat": ("lat", 45.0 + np.arange(5), {"units": "degrees_north"})}
    axes["lon"] = ("lon", 5.0 + np.arange(4), {"units": "degrees_east"})
    save("in.nc", gridded(X) | axes)
    assert "7N_47E lies outside the grid" in refusal("in.nc", "--at", "7,47", run="extract", ranks=2)
    eofkit("extract", "in.nc", "--at", "49.6,4.5", "-o", "out.csv")
    np.testing.assert_array_equal(table()[2][:, 0], X[:, 4, 0])


@pytest.mark.parametrize("last", ["Total,72,55", "TOTAL:,,", "Average,36,27.5"])
def test_a_row_of_totals_is_no_station(last):
    Path("stations.csv").write_text(f"name,lat,lon\nNuuk,62,10\nAden,10,45\n{last}\n")
    eofkit("extract", save("in.nc", gridded(X)), "--stations", "stations.csv", "-o", "out.csv")
    assert table()[0][1:] == ["Nuuk", "Aden"]


@pytest.mark.parametrize(("levels", "ranks"), [(1, 1), (30, 3)])
def test_inland_stations_share_one_pass(levels, ranks):
    lat, lon = np.arange(-30, 30.0), np.arange(80.0)
    x = np.broadcast_to(np.float32(np.arange(4800).reshape(60, 80)), (6, levels, 60, 80)).copy()
    x[..., 5:55, 5:75] = np.nan
    x[0, -1, 40, 33] = 40 * 80 + 33  # A lake that thaws once.
    variables = gridded(x) | {"t": ("time z lat lon", x, {}), "z": ("z", np.arange(levels), {"axis": "Z"})}
    variables |= {
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    places = np.random.default_rng(0).uniform([-24, 6], [24, 73], (200, 2))
    np.savetxt("stations.csv", places, delimiter=",")
    words = [save("in.nc", variables), "--stations", "stations.csv", "-o", "out.nc"]
    assert statistics("extract", *words, ranks=ranks)["bytes_decoded"] < 4 * x.nbytes

    def directions(north, east):
        north, east = np.radians(north), np.radians(east)
        return np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]

    rows, columns = np.nonzero(~np.isnan(x[0, -1]))
    nearest = (directions(*places.T) @ directions(lat[rows], lon[columns]).T).argmax(axis=1)
    np.testing.assert_array_equal([output("lat"), output("lon")], [lat[rows[nearest]], lon[columns[nearest]]])


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("unfilled", [0, np.nan])
def test_the_mean_counts_the_copy_of_a_cell_that_has_data_at_any_step(unfilled, ranks):
    def curvilinear(path, x, lon):
        lon, lat = np.meshgrid(lon, np.arange(-20.0, 21, 10))
        places = {
            "lat": ("y x", lat, {"units": "degrees_north"}),
            "lon": ("y x", lon, {"units": "degrees_east"}),
        }
        time = ("time", np.arange(len(x), dtype="f8"), {"units": "days since 2001-01-01"})
        return save(path, places | {"time": time, "t": ("time y x", x, {"coordinates": "lat lon"})})

    x = 5 + np.random.default_rng(0).random((9, 5, 12))
    x[:, :, -1] += 10
    x[4, :, -1] = np.nan
    curvilinear("in.nc", np.dstack([np.full((9, 5, 1), unfilled), x]), np.arange(-30.0, 360, 30) % 360)
    eofkit("extract", "in.nc", "--mean", "--weights", "none", "--trust-values", "-o", "out.nc", ranks=ranks)
    np.testing.assert_allclose(output("t"), np.nanmean(x, axis=(1, 2)), rtol=1e-12)
