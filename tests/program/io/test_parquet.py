"""Parquet tables as inputs."""

import datetime
import decimal
import json
import os
import zoneinfo
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import LAT, LON, capped, check_modes, eofkit, gridded, output, refusal, save, signal, statistics
from tables import days, long_columns, names, save_csv, save_parquet, stations_of, times_of, with_pyarrow

X = signal(40, 9)
DAYS = days(40)
LONG = long_columns(X, time=DAYS, station=names(9))


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("dictionary", [True, False])
def test_a_long_table_with_absent_rows_and_nulls(ranks, dictionary):
    x = X.copy()
    x[3, 2] = x[20, 7] = np.nan
    columns = long_columns(x, time=DAYS, station=names(9))
    x[DAYS.index(columns["time"][5]), names(9).index(columns["station"][5])] = np.nan
    columns["rain"][5] = None
    save_parquet("in.parquet", columns, row_group_size=70, use_dictionary=dictionary, data_page_size=64)
    check_modes(["in.parquet"], x, ranks=ranks)
    assert times_of() == [day.isoformat() for day in DAYS]
    assert stations_of() == names(9)
    assert netCDF4.Dataset("out.nc").inputs == "in.parquet"


@pytest.mark.parametrize(
    ("types", "options"),
    [
        (
            {"time": "pa.date32()", "rain": "pa.float32()"},
            {"compression": "zstd", "data_page_version": "2.0"},
        ),
        ({"time": "pa.timestamp('ns', 'UTC')", "rain": "pa.float16()"}, {"compression": "gzip"}),
        ({"time": "pa.timestamp('ms')", "rain": "pa.uint8()"}, {"compression": "lz4"}),
        ({"rain": "pa.int64()"}, {"use_deprecated_int96_timestamps": True}),
        ({"time": "pa.string()", "rain": "pa.string()"}, {"write_page_checksum": True}),
    ],
)
def test_types_and_encodings(types, options):
    x = np.round(X + 90)
    save_parquet("in.parquet", long_columns(x, time=DAYS, station=names(9)), types, **options)
    check_modes(["in.parquet", "-v", "rain"], x)
    assert times_of() == [day.isoformat() for day in DAYS]


@pytest.mark.parametrize("as_integers", [False, True])
def test_decimals_and_identifiers_beyond_a_double(as_integers):
    x = np.round(X - 50, 2)
    cells = [2**60 + number for number in range(9)]
    columns = long_columns(x, time=DAYS, cell=cells)
    columns["rain"] = [decimal.Decimal(f"{value:.2f}") for value in columns["rain"]]
    check_modes([save_parquet("in.parquet", columns, store_decimal_as_integer=as_integers)], x)
    assert stations_of() == [str(cell) for cell in cells]


def test_wide_tables_are_joined_by_the_names_of_their_columns():
    x = signal(40, 20)
    order = names(20)[::-1]
    save_parquet("a.parquet", {"date": DAYS[:30]} | dict(zip(order[:19], x[:30].T.tolist(), strict=False)))
    later = dict(zip(order, x[30:].T.tolist(), strict=True))
    save_parquet("b.parquet", dict(sorted(later.items())) | {"date": DAYS[30:]})
    x[:30, 19] = np.nan
    check_modes(["*.parquet", "--min-valid", 0.1], x, ranks=2)
    assert stations_of() == order
    assert netCDF4.Dataset("out.nc").inputs == "a.parquet\nb.parquet"


def test_folders_are_columns():
    x = X.reshape(40, 3, 3)
    columns = long_columns(x, date=DAYS, state=["A/B", "C D", "E=F"], division=[1, 2, 10])
    save_parquet("table", columns, partition_cols=["state"])
    Path("table/_SUCCESS").touch()
    Path("table/.part-0.parquet.crc").touch()
    for table in ("table", "table/*/*.parquet"):
        check_modes([table, "--point-dim", "state,division"], x, ranks=2)
        assert stations_of()[:4] == ["A/B 1", "A/B 2", "A/B 10", "C D 1"]
    message = refusal("table")
    assert "more than one row" in message
    assert "--point-dim" in message
    assert "state, division" in message
    Path("table/_delta_log").mkdir()
    assert "Delta" in refusal("table")


def test_files_without_a_suffix():
    os.mkdir("table")
    for part, half in enumerate((slice(100), slice(100, None))):
        save_parquet(f"table/00000{part}_0", {name: cells[half] for name, cells in LONG.items()})
    check_modes(["table"], X)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_column_of_lists_is_a_bare_matrix(ranks):
    x = X.copy()
    lists = x.T.tolist()
    lists[0] = lists[4][7] = None
    x[:, 0] = x[7, 4] = np.nan
    save_parquet("in.parquet", {"id": list(range(9)), "series": lists}, row_group_size=2)
    check_modes(["in.parquet"], x, ranks=ranks)
    lists[5].pop()
    save_parquet("in.parquet", {"series": lists}, row_group_size=2)
    assert "row 5 (from 0) has a list of 39 values" in refusal("in.parquet", ranks=ranks)


def test_the_vectors_of_spark():
    vectors = [{"type": 1, "size": None, "indices": None, "values": row} for row in X.tolist()]
    types = {"v": "pa.struct({'indices': pa.list_(pa.int32()), 'values': pa.list_(pa.float64())})"}
    vectors[0]["indices"] = []
    check_modes([save_parquet("in.parquet", {"v": vectors}, types), "--time-dim", 0], X)
    vectors[3]["indices"] = list(range(0, 18, 2))
    assert "sparse vectors" in refusal(save_parquet("in.parquet", {"v": vectors}, types))


def test_points_that_fill_a_grid_give_what_netcdf_does():
    x = signal(12, 5, 4)
    x[:, 1, 2] = np.nan
    save_parquet("in.parquet", long_columns(x, time=DAYS, lat=LAT.tolist(), lon=LON.tolist()))
    for options in ([], ["--lat", "-50:20", "--lon", "15:60"], ["--lat", "0:70", "--remove-mean", "80S:80N"]):
        eofkit("eof", save("in.nc", gridded(x)), *options, "-k", 3, "-o", "expected.nc")
        eofkit("eof", "in.parquet", *options, "-k", 3, "-o", "out.nc", ranks=2)
        for name in ("eof", "pc", "weight", "lat", "lon"):
            np.testing.assert_allclose(output(name), output(name, "expected.nc"), atol=1e-9)


def test_longitudes_without_a_row_do_not_widen_their_neighbours():
    x = signal(12, 4, 7)
    x[:, :, 2:4] = np.nan
    columns = long_columns(x, time=DAYS, lat=[-3, -1, 1, 3], lon=list(range(0, 14, 2)))
    rows = np.flatnonzero((np.array(columns["lat"]) != 3) | (np.array(columns["lon"]) != 0))
    save_parquet("in.parquet", {name: [cells[i] for i in rows] for name, cells in columns.items()})
    eofkit("eof", "in.parquet", "-k", 3, "-o", "out.nc")
    assert output("lon").tolist() == list(range(0, 14, 2))
    assert output("weight")[0, [1, 4, 5, 6]] == pytest.approx(output("weight")[0, 0])


def test_levels_members_and_several_variables():
    x = signal(2, 12, 3, 5, 4)
    columns = long_columns(x, member=[1, 2], time=DAYS, depth=[5, 15, 40], lat=LAT.tolist(), lon=LON.tolist())
    save_parquet("in.parquet", columns | {"heat": [2 * value for value in columns["rain"]]})
    assert "rain, heat" in refusal("in.parquet")
    words = ["in.parquet", "--sample-dim", "member", "--weights", "none", "-k", 1, "-o", "out.nc"]
    flat = x.reshape(24, -1)
    for options, values in (
        (["-v", "heat"], 2 * flat),
        (["-v", "rain", "--multiply", "heat"], 2 * flat**2),
        (["-v", "rain", "-v", "heat", "--balance", "none"], np.hstack([flat, 2 * flat])),
    ):
        eofkit("eof", *words, *options, ranks=2)
        assert output("total_variance") == pytest.approx(values.var(axis=0, ddof=1).sum())
    assert output("eof_heat").shape == (1, 3, 5, 4)


def test_scattered_places_are_stations():
    places = np.random.default_rng(0).uniform(-60, 60, (2, 9))
    places = places[:, places[0].argsort()]
    columns = long_columns(X, time=DAYS, lat=places[0].tolist())
    columns["lon"] = np.interp(columns["lat"], *places).tolist()
    check_modes([save_parquet("in.parquet", columns)], X)
    np.testing.assert_allclose([output("lat"), output("lon")], places)


def damage(path, chunks):
    """Overwrites the pages of some (row group, column)."""
    spans = with_pyarrow(
        "all = [pq.read_metadata(path).row_group(group).column(column) for group, column in chunks]\n"
        "result = [(one.dictionary_page_offset, one.total_compressed_size) for one in all]",
        path=path,
        chunks=chunks,
    )
    with open(path, "r+b") as file:
        for start, size in spans:
            file.seek(start)
            file.write(b"\xff" * size)


def test_only_the_columns_and_row_groups_of_the_selection_are_read():
    columns = long_columns(X, shuffle=False, time=DAYS, station=names(9))
    save_parquet("in.parquet", columns | {"snow": columns["rain"]}, row_group_size=90)
    damage("in.parquet", [(0, 0), (0, 2), (3, 1), (1, 3), (2, 3)])
    check_modes(["in.parquet", "-v", "rain", "--time", "2001-01-11:2001-01-25"], X[10:25], ranks=2)
    assert "in.parquet: it cannot be read as Parquet" in refusal("in.parquet", "-v", "rain", ranks=2)

    x = signal(5, 12, 4)
    columns = long_columns(x, shuffle=False, lat=LAT.tolist(), time=DAYS, lon=LON.tolist())
    damage(save_parquet("in.parquet", columns, row_group_size=48), [(0, 3), (4, 3)])
    check_modes(["in.parquet", "--lat", "-50:20"], x[1:4].transpose(1, 0, 2))


def test_a_server_sends_only_the_selection(web):
    x = signal(40, 9000)
    columns = long_columns(x, shuffle=False, time=DAYS, station=list(range(9000)))
    path = save_parquet("in.parquet", columns | {"snow": columns["rain"]}, row_group_size=90_000 * 2)
    check_modes([f"{web.url}/{path}", "-v", "rain", "--time", "2001-01-21:"], x[20:], ranks=2)
    assert sum(request.sent for request in web.log) < 0.4 * os.path.getsize(path)


def test_from_a_bucket_to_a_bucket(bucket):
    table = bucket.put(save_parquet("table", LONG, partition_cols=["station"]))
    check_modes([table], X, ranks=2)
    for _ in range(2):
        eofkit("eof", table, "-k", 3, "-o", f"{bucket.url}/modes.parquet")
    eofkit("stats", f"{bucket.url}/modes.parquet/pc.parquet", "-o", "out.nc")
    np.testing.assert_allclose(output("mean").ravel(), [0, 0, 0], atol=1e-9)
    check_modes([bucket.put(save_csv("in.csv", LONG))], X)


def test_folders_outside_the_period_are_not_opened():
    x = signal(3, 12, 9)
    columns = long_columns(x, year=[2000, 2001, 2002], month=list(range(1, 13)), station=names(9))
    save_parquet("table", columns, partition_cols=["year"])
    assert "2000-01-01 to 2002-12-01" in refusal("table", "--time", "1990")
    next(Path("table/year=2002").iterdir()).write_text("damaged")
    check_modes(["table", "--time", "2001"], x[1])
    assert times_of()[-1] == "2001-12-01T00:00:00"


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_repeated_point_and_time_is_named(ranks):
    extra = {"time": DAYS[17], "station": "s0004", "rain": None}
    save_parquet("in.parquet", {name: [*LONG[name], extra[name]] for name in LONG}, row_group_size=50)
    assert "more than one row for station 's0004' at 2001-01-18" in refusal("in.parquet", ranks=ranks)


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        ({}, ["-v", "snow"], "no column 'snow'. The columns are time, station, rain"),
        ({}, ["--calendar", "360_day"], "2001-01-31 is no time in the 360_day calendar"),
        ({}, ["--calendar", "mayan"], "--calendar takes"),
        ({"time": [None, *LONG["time"][1:]]}, [], "a row has no time"),
        ({"station": [None, *LONG["station"][1:]]}, [], "a row has no station"),
        ({"rain": [True] * 360}, [], "no column holds numbers"),
        ({name: [] for name in LONG}, [], "in.parquet"),
    ],
)
def test_faults(change, words, message):
    assert message in refusal(save_parquet("in.parquet", LONG | change), *words, ranks=2)


def test_a_file_that_is_cut_short_and_options_without_a_table():
    path = Path(save_parquet("in.parquet", LONG))
    path.write_bytes(path.read_bytes()[:-9])
    assert "in.parquet: it cannot be read as Parquet" in refusal(path)
    assert "for tables" in refusal(save("in.nc", gridded(signal(9, 5, 4))), "--point-dim", "station")


def test_every_command_takes_a_table():
    x = signal(12, 5, 4)
    save_parquet("in.parquet", long_columns(x, time=DAYS, lat=LAT.tolist(), lon=LON.tolist()))
    info = json.loads(eofkit("info", "in.parquet", "--json", ranks=2).stdout)
    assert "Parquet" in str(info)
    eofkit("rechunk", "in.parquet", "--chunks", "time=5", "-o", "copy.nc", ranks=2)
    np.testing.assert_array_equal(output("rain", "copy.nc"), x)
    eofkit("stats", "in.parquet", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("mean").squeeze(), x.mean(axis=0))
    eofkit("extract", "in.parquet", "--at", "10,45", "-o", "out.nc")
    np.testing.assert_array_equal(output("rain").ravel(), x[:, 3, 2])
    eofkit("eof", "in.parquet", "-k", 2, "-o", "modes.nc", "--report", "page.html", "--checkpoint", "kept")
    eofkit("project", "modes.nc", "in.parquet", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-8)
    assert "also the input" in refusal("in.parquet", "--mean", run="extract", to="in.parquet")


def test_projection_matches_stations_by_name():
    eofkit("eof", save_parquet("long.parquet", LONG), "-k", 3, "-o", "modes.nc")
    wide = dict(zip(names(9)[::-1], X.T[::-1].tolist(), strict=True))
    save_parquet("wide.parquet", {"time": DAYS, "another": X[:, 0].tolist()} | wide)
    eofkit("project", "modes.nc", "wide.parquet", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-8)
    save_parquet("wide.parquet", {"time": DAYS} | {name.upper(): wide[name] for name in wide})
    assert "none of the modes' stations" in refusal("modes.nc", "wide.parquet", run="project")


@pytest.mark.parametrize(("ranks", "shuffle"), [(1, False), (2, True)])
def test_a_table_goes_through_scratch_under_the_least_cap(ranks, shuffle):
    x = signal(70, 9000)
    columns = long_columns(x, shuffle, time=list(range(70)), station=list(range(9000)))
    save_parquet("in.parquet", columns, row_group_size=100_000)
    words = ["eof", "in.parquet", "-k", 3, "-o", "out.nc"]
    values = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)
    for run in (capped, statistics):
        run(*words, ranks=ranks)
        np.testing.assert_allclose(output("eigenvalue"), values[:3] ** 2 / 69, rtol=1e-7)
        np.testing.assert_allclose(output("mean"), x.mean(axis=0))
    assert sorted(os.listdir()) == ["in.parquet", "out.nc", "stats.json"]


def in_zone(clocks, zone):
    """The instants in UTC, without a zone."""
    zone = datetime.timezone(datetime.timedelta(hours=5.5)) if zone == "+05:30" else zoneinfo.ZoneInfo(zone)
    return [clock.replace(tzinfo=zone).astimezone(datetime.UTC).replace(tzinfo=None) for clock in clocks]


def save_zoned(path, x, clocks, zone, stations, **options):
    columns = long_columns(x, shuffle=False, time=in_zone(clocks, zone), station=stations)
    return save_parquet(path, columns, {"time": f"pa.timestamp('us', {zone!r})"}, **options)


@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/New_York", "+05:30", "Asia/Beirut"])
def test_local_midnights_keep_their_days(zone):
    spring = [day + datetime.timedelta(70) for day in DAYS]  # Beirut skips the midnight of 25 March.
    months = [datetime.datetime(2001 + i // 12, i % 12 + 1, 1) for i in range(len(X))]
    for clocks in (months, spring):
        save_zoned("in.parquet", X, clocks, zone, names(9), row_group_size=9, use_dictionary=clocks is months)
        assert "midnight" not in check_modes(["in.parquet"], X)
        assert times_of() == [clock.isoformat() for clock in clocks]
    check_modes(["in.parquet", "--time", f"{spring[5].date()}:{spring[30].date()}"], X[5:31], ranks=2)


def test_files_in_several_zones_share_their_days_and_their_hours():
    zones = ["Asia/Tokyo", "UTC", "America/Lima"]
    os.mkdir("in")
    for i, zone in enumerate(zones):
        save_zoned(f"in/{i}.parquet", X[:, 3 * i : 3 * i + 3], DAYS, zone, names(9)[3 * i : 3 * i + 3])
    check_modes(["in"], X, ranks=3)
    assert times_of() == [day.isoformat() for day in DAYS]
    hours = [DAYS[0] + datetime.timedelta(hours=hour) for hour in range(len(X))]
    check_modes([save_zoned("in.parquet", X, hours, zones[0], names(9))], X)
    assert times_of() == [hour.isoformat() for hour in in_zone(hours, zones[0])]


def test_timestamps_that_may_be_local_midnights():
    hour = datetime.timedelta(hours=1)
    months = [datetime.datetime(2001 + i // 12, i % 12 + 1, 1) - hour for i in range(len(X))]
    assert "local midnight" in refusal(
        save_parquet("in.parquet", long_columns(X, time=months, station=names(9)))
    )
    save_parquet("in.parquet", long_columns(X, time=[day - hour for day in DAYS], station=names(9)))
    assert "local midnights" in check_modes(["in.parquet"], X)
