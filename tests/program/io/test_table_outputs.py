"""Parquet and CSV as outputs, read by pyarrow and by eofkit."""

import os
from pathlib import Path

import numpy as np
import pandas
import pytest
import xarray
from kit import LAT, LON, capped, check_modes, eofkit, gridded, output, refusal, save, signal
from tables import days, load_parquet, long_columns, names, save_parquet, stations_of, times_of

X = signal(30, 5, 4)
PLACES = ["--at", "10,45", "--at", "-40,10", "--at", "62,60", "--at", "-5,20"]
AT_PLACES = X[:, [3, 1, 4, 2], [2, 0, 3, 1]]


@pytest.mark.parametrize("name", ["series.parquet", "series.csv"])
@pytest.mark.parametrize(
    ("calendar", "start"), [("standard", 40), ("noleap", 40), ("360_day", 40), ("standard", -2e5)]
)
def test_what_extract_writes_reads_back(name, calendar, start):
    save("in.nc", gridded(X, time=start + np.arange(30) * 1.25, calendar=calendar))
    eofkit("extract", "in.nc", *PLACES, "-o", name, ranks=2)
    check_modes([name, *(["--calendar", calendar] if name.endswith("csv") else [])], AT_PLACES)
    assert times_of() == times_of("in.nc")
    assert len(set(stations_of())) == 4


def test_times_keep_fractions_of_a_second():
    times = pandas.date_range("2021-03-01", periods=24, freq="250ms")
    xarray.DataArray(signal(24, 4), {"time": times, "gauge": range(4)}).to_netcdf("in.nc")
    eofkit("eof", "in.nc", "-k", 2, "-o", "modes.parquet")
    assert load_parquet("modes.parquet/pc.parquet")[0]["time"] == list(times)
    eofkit("eof", "in.nc", "-k", 2, "-o", "out.csv")
    assert [pandas.Timestamp(time) for time in pandas.read_csv("out.csv", comment="#").time] == list(times)


def test_patterns_have_the_labels_of_a_coordinate_of_texts():
    rain = xarray.DataArray(signal(24, 4), {"time": days(24), "town": ["Oslo", "Bodø", "Ål", "Hell"]})
    rain.to_netcdf("in.nc")
    eofkit("eof", "in.nc", "-k", 2, "--isel", "town=1:4", "-o", "modes.parquet")
    assert load_parquet("modes.parquet/eof.parquet")[0]["town"] == ["Bodø", "Ål", "Hell"]


def test_parquet_has_the_columns_of_the_csv():
    x = signal(48, 5, 4).astype("f4")
    x[4, 3, 2] = np.nan
    save("in.nc", gridded(x, time=15 + np.arange(48) * 30.4375))
    eofkit("eof", "in.nc", "-k", 2, "-o", "modes.nc")
    for words in (
        ["extract", "in.nc", *PLACES],
        ["extract", "in.nc", "--mean"],
        ["project", "modes.nc", "in.nc"],
        ["index", "sam", "in.nc"],
    ):
        eofkit(*words, "-o", "out.csv")
        eofkit(*words, "-o", "out.parquet", ranks=2)
        expected = pandas.read_csv("out.csv", parse_dates=["time"]).filter(regex="^[^#]")
        columns, types, metadata = load_parquet("out.parquet")
        pandas.testing.assert_frame_equal(pandas.DataFrame(columns), expected, rtol=1e-6)
        assert types["time"] == "timestamp[us]"
        assert metadata["inputs"] == "in.nc"


def test_an_ensemble_reads_back():
    x = signal(2, 15, 5, 4)
    variables = gridded(x[0]) | {"member": ("member", [3, 7], {}), "t": ("member time lat lon", x, {})}
    words = ["--sample-dim", "member"]
    eofkit("extract", save("in.nc", variables), *words, *PLACES, "-o", "series.parquet")
    eofkit("eof", "series.parquet", *words, "-k", 1, "-o", "out.nc")
    np.testing.assert_allclose(output("mean"), x.mean(axis=(0, 1))[[3, 1, 4, 2], [2, 0, 3, 1]])


@pytest.mark.parametrize("ranks", [1, 3])
def test_modes_as_three_tables(ranks):
    x = X.copy()
    x[:, 2, 1] = np.nan
    words = ["eof", save("in.nc", gridded(x)), "--lat", "-50:70", "-k", 3]
    eofkit(*words, "-o", "out.nc")
    for _ in range(2):  # The second replaces the first.
        eofkit(*words, "-o", "modes.parquet", ranks=ranks)
    assert sorted(os.listdir("modes.parquet")) == ["eof.parquet", "pc.parquet", "spectrum.parquet"]

    eof, _, metadata = load_parquet("modes.parquet/eof.parquet")
    assert list(eof) == ["lat", "lon", "eof1", "eof2", "eof3"]
    used = ~np.isnan(output("eof")[0])
    lat, lon = np.meshgrid(LAT[1:], LON, indexing="ij")
    np.testing.assert_allclose(list(eof.values()), [lat[used], lon[used], *output("eof")[:, used]], atol=1e-9)
    assert metadata["eofkit_format_version"] == "1"
    pc = load_parquet("modes.parquet/pc.parquet")[0]
    assert pc.pop("time") == days(30)
    np.testing.assert_allclose(list(pc.values()), output("pc").T, atol=1e-9)
    spectrum = load_parquet("modes.parquet/spectrum.parquet")[0]
    assert spectrum.pop("mode") == [1, 2, 3]
    for name, values in spectrum.items():
        np.testing.assert_allclose(values, output(name), rtol=1e-9, atol=1e-8)


def test_patterns_of_stations_rows_and_several_variables():
    def patterns(*words):
        eofkit("eof", *words, "-k", 1, "-o", "modes.parquet", ranks=2)
        return load_parquet("modes.parquet/eof.parquet")[0]

    x = X.reshape(30, 20)
    columns = long_columns(x, time=days(30), station=names(20))
    by_station = patterns(save_parquet("in.parquet", columns))
    assert by_station["station"] == names(20)
    by_row = patterns(save_parquet("in.parquet", {"series": x.T.tolist()}))
    assert by_row == {"row": list(range(20)), "eof1": pytest.approx(by_station["eof1"])}
    Path("rows.csv").write_text("row,lat,lon\n" + "".join(f"{i},{i},{3 * i}\n" for i in range(20)))
    assert patterns("in.parquet", "--row-coords", "rows.csv")["lon"] == list(range(0, 60, 3))
    both = patterns(save("in.nc", gridded(X) | {"z": ("time lat", X[:, :, 0], {})}), "-v", "t", "-v", "z")
    assert both["variable"] == ["t"] * 20 + ["z"] * 5
    assert both["lon"] == LON.tolist() * 5 + [None] * 5


def test_many_points_go_in_row_groups_under_the_cap():
    eofkit("synth", "--shape", "time=24,lat=150,lon=300", "--land", 0.3, "-o", "in.nc")
    eofkit("eof", "in.nc", "-k", 12, "-o", "out.nc")
    capped("eof", "in.nc", "-k", 12, "-o", "modes.parquet", ranks=2)
    first = output("eof")[0]
    found = load_parquet("modes.parquet/eof.parquet")[0]["eof1"]
    np.testing.assert_allclose(found, first[~np.isnan(first)], atol=1e-6)


def test_eof_writes_its_series_as_csv():
    check_modes([save("in.nc", gridded(X))], X)
    eofkit("eof", "in.nc", "--weights", "none", "-k", 3, "-o", "out.csv", ranks=2)
    table = pandas.read_csv("out.csv", index_col="time")
    assert list(table) == ["pc1", "pc2", "pc3"]
    np.testing.assert_allclose(table, output("pc"), atol=1e-9)


def test_another_table_is_not_replaced_by_modes():
    save_parquet("rain.parquet", {"a": [1, 2], "b": [1, 2]}, partition_cols=["a"])
    assert "not replaced" in refusal(save("in.nc", gridded(X)), to="rain.parquet")
    assert "NetCDF" in refusal("in.nc", run="stats", to="out.parquet")
