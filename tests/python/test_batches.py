import gc
import os
import pickle
import re
import signal
import sys
import threading
import time
import warnings
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import eofkit
import netCDF4
import numpy as np
import pytest
import xarray as xr
from samples import python, sst, start_python

pytestmark = pytest.mark.filterwarnings("ignore::eofkit.Notice")

STEPS = 3 * 365


def daily(dtype="f4"):
    """Too large to be held as a matter of course. It has land, a constant point and some gaps."""
    rng = np.random.default_rng(1)
    days = np.arange(STEPS)[:, None, None]
    values = (
        280 + rng.normal(size=(STEPS, 40, 60)) + 5 * np.cos(days / 58.1 + rng.random((40, 60))) + days / 900
    )
    values[:, 10:14, 20:30] = np.nan
    values[:, 0, 0] = 275
    values[::7, 30, 5] = values[:300, 31, 6] = values[30:, 32, 7] = np.nan
    coordinates = {
        "time": xr.date_range("2001-01-01", periods=STEPS, calendar="noleap"),
        "lat": ("lat", np.linspace(-78, 78, 40), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(0.0, 360, 6), {"units": "degrees_east"}),
    }
    return xr.DataArray(values.astype(dtype), coordinates, ["time", "lat", "lon"], "t", {"units": "K"})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The same record in several layouts."""
    folder = tmp_path_factory.mktemp("daily")
    field = daily()
    for year in range(3):  # Names run against time, and each file has a packing of its own.
        packing = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 279.0 + year, "_FillValue": -32767}
        own = field[365 * year : 365 * (year + 1)]
        own.to_netcdf(folder / f"packed{2 - year}.nc", format="NETCDF3_64BIT", encoding={"t": packing})
    field.to_netcdf(folder / "plain.nc")
    field.to_netcdf(folder / "tiles.nc", encoding={"t": {"chunksizes": (1, 25, 50), "zlib": True}})
    field.to_netcdf(folder / "series.nc", encoding={"t": {"chunksizes": (STEPS, 7, 11), "zlib": True}})
    field.transpose("lat", "lon", "time").to_netcdf(folder / "time_last.nc")
    return {name: str(folder / f"{name}*.nc") for name in ("packed", "plain", "tiles", "series", "time_last")}


def joined(batches, axis="time"):
    return xr.concat(list(batches), axis)


def assert_prepared(found, expected):
    """But for the last digit of the field as it is stored, or of the result."""
    expected = expected.transpose(*found.dims)
    found = found.sortby("time")
    assert (found.name, found.dtype, found.attrs) == (expected.name, expected.dtype, expected.attrs)
    xr.testing.assert_identical(found.coords.to_dataset(), expected.coords.to_dataset())
    np.testing.assert_allclose(found, expected, rtol=2 * np.finfo(found.dtype).eps, atol=1e-11)


def days_of(batches):
    return [time.toordinal() for batch in batches for time in batch.time.values]


def source_of(capsys):
    return re.search("The samples of .*(files|memory|scratch)", capsys.readouterr().err)[1]


@pytest.mark.parametrize(
    ("layout", "options", "source"),
    [
        ("plain", {}, "files"),
        ("packed", {}, "files"),
        ("tiles", {"lon": (30, 6), "lat": (-75, 78)}, "files"),
        ("packed", {"isel": {"lat": slice(1, None, 2)}}, "files"),
        ("packed", {"anomaly": "daily"}, "files"),
        ("packed", {"anomaly": "daily", "detrend": True, "standardize": True, "lon": (300, 200)}, "files"),
        ("packed", {"anomaly": "monthly", "base": (2001, 2002), "time": (2002, 2003)}, "files"),
        ("packed", {"anomaly": "daily", "months": [11, 12, 1, 2, 3, 4], "min_valid": 0.5}, "files"),
        ("packed", {"months": [11, 12, 1, 2, 3, 4]}, "files"),
        ("plain", {"anomaly": "mean", "gaps": "drop"}, "files"),
        ("plain", {"anomaly": "mean", "base": (2002, 2002)}, "files"),
        ("plain", {"standardize": True}, "files"),
        ("plain", {"detrend": True}, "files"),
        ("plain", {"anomaly": "daily", "base": (2001, 2001)}, "memory"),
        ("plain", {"anomaly": "daily", "gaps": "mean"}, "memory"),
        ("plain", {"anomaly": "daily", "remove_mean": "60S:60N"}, "memory"),
        ("plain", {"filter": "20d:100d"}, "memory"),
        ("plain", {"resample": "month", "anomaly": "monthly"}, "memory"),
        ("plain", {"season": "JJA"}, "memory"),
        ("plain", {"multiply": 2}, "memory"),
        ("plain", {"to_grid": 10}, "memory"),
        ("tiles", {"anomaly": "daily"}, "memory"),
        ("series", {}, "memory"),
        ("time_last", {"detrend": True}, "memory"),
    ],
    ids=str,
)
def test_the_values_are_those_of_prepare(files, layout, options, source, capsys):
    found = joined(eofkit.batches(files[layout], 100, shuffle=0, quiet=False, **options))
    assert source_of(capsys) == source
    assert found.dims[0] == "time"
    assert_prepared(found, eofkit.prepare(files[layout], **options).t)


def test_the_files_and_the_store_give_what_xarray_does(files):
    field = daily()
    for layout in ("plain", "series"):
        np.testing.assert_array_equal(joined(eofkit.batches(files[layout], 400)), field)
        anomalies = joined(eofkit.batches(files[layout], 400, anomaly="mean"))
        np.testing.assert_allclose(anomalies, field - field.astype("f8").mean("time"), atol=1e-6)


def test_a_mask_may_be_an_array(files, capsys):
    mask = daily()[0].drop_vars("time") > 283
    found = joined(eofkit.batches(files["packed"], 500, mask=mask, anomaly="monthly", quiet=False))
    assert source_of(capsys) == "files"
    assert_prepared(found, eofkit.prepare(files["packed"], mask=mask, anomaly="monthly").t)


@pytest.mark.parametrize("steps", [3, 33, 47, 48])
@pytest.mark.parametrize(("size", "ranks"), [(1, 3), (4, 2), (4, 4), (8, 5), (100, 2)])
def test_shards_have_each_sample_once_and_as_many_batches(steps, size, ranks):
    field = sst(steps=steps)
    shards = [eofkit.batches(field, size, shuffle=3, shard=(rank, ranks)) for rank in range(ranks)]
    lengths = [[len(batch) for batch in shard] for shard in shards]
    assert list(map(len, lengths)) == list(map(len, shards))
    assert all(0 < length <= size for own in lengths for length in own)
    assert all(length == size for own in lengths for length in own[:-2])
    if steps >= ranks and (size > 1 or steps % ranks == 0):
        assert len(set(map(len, shards))) == 1
    xr.testing.assert_equal(joined(batch for shard in shards for batch in shard).sortby("time"), field)


def test_a_shard_has_the_climatology_of_the_whole_record(files):
    shard = joined(eofkit.batches(files["plain"], 16, anomaly="daily", shuffle=1, shard=(2, 9)))
    assert_prepared(shard, eofkit.prepare(files["plain"], anomaly="daily").t.sel(time=np.sort(shard.time)))


def test_the_order_depends_on_the_seed_and_the_epoch_alone(files):
    samples = eofkit.batches(files["plain"], 64, shuffle=0)
    order = days_of(samples)
    assert days_of(eofkit.batches(files["plain"], 64)) == sorted(order)
    assert abs(np.corrcoef(order, range(STEPS))[0, 1]) < 0.1
    assert np.median(abs(np.diff(order))) > STEPS / 4
    assert days_of(samples) == order
    assert days_of(eofkit.batches(files["series"], 7, shuffle=0, threads=3)) == order
    samples.set_epoch(1)
    later = days_of(samples)
    assert sorted(later) == sorted(order)
    assert order != later != days_of(eofkit.batches(files["plain"], 64, shuffle=1)) != order
    assert days_of(pickle.loads(pickle.dumps(samples))) == later


def test_a_worker_that_makes_the_call_gets_all_of_its_shard(monkeypatch):
    worker = SimpleNamespace(id=1, num_workers=2)
    monkeypatch.setitem(sys.modules, "torch.utils.data", Mock(get_worker_info=lambda: worker))
    xr.testing.assert_equal(joined(eofkit.batches(sst(), 5, shard=(1, 2))), sst()[1::2])
    with pytest.warns(eofkit.Notice, match="samples repeat"):
        xr.testing.assert_equal(joined(eofkit.batches(sst(), 5)), sst())


def test_several_variables_come_as_a_dataset():
    deep = xr.concat([sst(1), sst(2)], "depth").assign_coords(depth=("depth", [5, 50], {"units": "m"}))
    fields = xr.Dataset({"sst": sst(), "thetao": deep.transpose("time", ...)})
    fields.depth.attrs["positive"] = "down"
    options = {"var": ["sst", "thetao"], "anomaly": "monthly"}
    found = joined(eofkit.batches(fields, 10, shuffle=0, **options))
    expected = eofkit.prepare(fields, **options)
    assert found.thetao.dims == ("time", "depth", "lat", "lon")
    for name in ("sst", "thetao"):
        assert_prepared(found[name], expected[name])


@pytest.mark.parametrize(
    "options", [{}, {"anomaly": "monthly"}, {"anomaly": "mean", "by_member": True}], ids=str
)
def test_each_member_at_each_time_is_a_sample(options):
    field = daily()
    members = xr.concat([field[:600], field[:600] + field[400:1000].values / 9], "member")
    members.assign_coords(member=[3, 8]).to_netcdf("members.nc")
    found = joined(eofkit.batches("members.nc", 250, shuffle=0, sample_dim="member", **options), "sample")
    assert found.dims == ("sample", "lat", "lon")
    assert len(set(zip(found.time.values, found.member.values, strict=True))) == len(found) == 1200
    expected = eofkit.prepare("members.nc", sample_dim="member", **options).t
    np.testing.assert_allclose(found, expected.sel(time=found.time, member=found.member), rtol=3e-7)


def test_stations_keep_their_names_and_places():
    stations = sst().stack(station=["lat", "lon"]).reset_index("station").transpose()
    stations.assign_coords(name=("station", [f"s{i}" for i in range(84)])).to_netcdf("stations.nc")
    found = joined(eofkit.batches("stations.nc", 20, shuffle=0, detrend=True))
    assert found.dims == ("time", "station")
    assert {"lat", "lon"} <= set(found.coords)
    assert_prepared(found, eofkit.prepare("stations.nc", detrend=True).sst)


@pytest.mark.parametrize("names", ["a", ["a", "b"]], ids=str)
def test_changing_a_batch_leaves_the_next_alone(names):
    stations = xr.Dataset({"a": sst(), "b": sst(1)}).stack(station=["lat", "lon"]).reset_index("station")
    for batch in eofkit.batches(stations, 20, var=names):
        np.testing.assert_array_equal(batch.lon, stations.lon)
        assert ".eofkit-" not in str(batch.attrs)
        batch["lon"] -= 180


@pytest.mark.parametrize("units", ["days", "days since 2000-01-01"])
def test_a_field_of_durations_or_dates_comes_as_numbers(units):
    sst().assign_attrs(units=units).to_netcdf("onset.nc")
    found = joined(eofkit.batches("onset.nc", 20, var="sst"))
    xr.testing.assert_equal(found, sst())
    assert found.units == units


def test_the_samples_of_a_bare_array_are_counted():
    values = np.random.default_rng(0).normal(size=(30, 17))
    found = joined(eofkit.batches(values, 5, shuffle=0, time_dim=1))
    np.testing.assert_array_equal(found.sortby(found.dims[0]), values.T)


def test_a_dask_array_serves():
    found = joined(eofkit.batches(sst().chunk(time=10), 5, shuffle=0, anomaly="monthly"))
    assert_prepared(found, eofkit.prepare(sst(), anomaly="monthly").sst)


def test_a_server_is_asked_only_at_the_start(files):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            content = Path(self.translate_path(self.path)).read_bytes()
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            part = content[first : last + 1]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(content)}")
            self.send_header("Content-Length", len(part))
            self.end_headers()
            self.wfile.write(part)

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=Path(files["plain"]).parent)
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            samples = eofkit.batches(f"http://127.0.0.1:{server.server_port}/plain.nc", 300, shuffle=0)
        finally:
            server.shutdown()
    np.testing.assert_array_equal(joined(samples).sortby("time"), daily())


@pytest.mark.parametrize(
    ("chunks", "options", "source"),
    [
        (None, {}, "files"),
        (None, {"anomaly": "mean"}, "files"),
        ((800, 16, 16), {}, "scratch"),
        (None, {"gaps": "mean"}, "scratch"),
    ],
    ids=str,
)
def test_a_record_larger_than_the_cap_stays_inside_it(chunks, options, source, capfd):
    with netCDF4.Dataset("large.nc", "w") as file:
        for name, length in (("time", 800), ("y", 256), ("x", 320)):
            file.createDimension(name, length)
        values = file.createVariable("v", "f4", ("time", "y", "x"), chunksizes=chunks)
        for row in range(0, 256, 16):
            values[:, row : row + 16] = np.arange(800)[:, None, None] + np.arange(320.0) + row
    printed = python(f"""
        import eofkit, numpy as np, re
        def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
        list(eofkit.batches(np.eye(9), 4, time_dim=0))
        cap = peak() + 100
        steps = np.arange(800) - {399.5 if "anomaly" in options else 0}
        point = {0 if "anomaly" in options else 240 + 319}
        seen = []
        options = {options} | dict(shuffle=0, memory=f"{{cap}}MiB", threads=2, quiet=False)
        for batch in eofkit.batches("large.nc", 32, **options):
            seen += batch.time.values.tolist()
            assert (batch.values[:, -1, -1] == steps[batch.time.values.astype(int)] + point).all()
        print(sorted(seen) == list(range(800)), cap - peak())
    """)
    os.remove("large.nc")
    assert source_of(capfd) == source
    has_each_once, left = printed.split()
    assert has_each_once == "True"
    assert int(left) >= 0


def test_batches_that_are_kept_are_not_written_over(files):
    samples = eofkit.batches(files["packed"], 3, shuffle=0)
    kept = [(batch.values[1:], batch.values[1:].copy()) for _ in range(3) for batch in list(samples)[::200]]
    for view, copy in kept:
        np.testing.assert_array_equal(view, copy)


def test_iterators_and_other_calls_can_take_turns(files):
    training = eofkit.batches(files["tiles"], 400, shuffle=0)
    validation = eofkit.batches(files["packed"], 400, anomaly="mean")
    expected = eofkit.stats(files["tiles"])
    found = []
    for one, same, other in zip(training, training, validation, strict=True):
        xr.testing.assert_identical(one, same)
        xr.testing.assert_allclose(eofkit.stats(files["tiles"]), expected)
        found.append(other)
    assert_prepared(joined(found), eofkit.prepare(files["packed"], anomaly="mean").t)


def test_a_loop_that_is_left_keeps_no_thread_or_file(files):
    def held():
        return threading.active_count(), len(os.listdir("/proc/self/fd"))

    samples = eofkit.batches(files["packed"], 1, shuffle=0)
    gc.collect()
    before = held()
    for _ in samples:
        break
    deadline = time.monotonic() + 30
    while held() > before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert held() <= before


def test_an_iterator_may_be_collected_during_another_call(files):
    class Paths:
        def __iter__(self):
            gc.collect()
            yield files["plain"]

    cycle = [iter(eofkit.batches(files["tiles"], 8))]
    next(cycle[0])
    cycle.append(cycle)
    del cycle
    assert eofkit.stats(Paths())["count"].max() == STEPS


def test_a_program_ends_with_an_iterator_alive_and_heeds_ctrl_c(files):
    opening = f"import eofkit; samples = eofkit.batches({files['packed']!r}, 1, shuffle=0)\n"
    assert python(opening + "alive = iter(samples); print(len(next(alive)))") == "1\n"
    with start_python(opening + "print(flush=True)\nwhile True: list(samples)") as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_a_file_that_changes_is_refused():
    daily().to_netcdf("t.nc")
    samples = eofkit.batches("t.nc", 64, shuffle=0)
    list(samples)
    (daily() + 1).to_netcdf("t.nc")
    with pytest.raises(eofkit.InputError, match=r"t\.nc: it changed"):
        next(iter(samples))
    os.remove("t.nc")
    with pytest.raises(eofkit.InputError, match=r"t\.nc: it vanished"):
        next(iter(samples))


def test_an_undeclared_marker_is_refused_before_the_first_batch():
    daily().fillna(-999).to_netcdf("t.nc")
    with pytest.raises(eofkit.InputError, match="missing=-999"):
        next(iter(eofkit.batches("t.nc", 8, shuffle=0, shard=(1, 4))))
    np.testing.assert_array_equal(joined(eofkit.batches("t.nc", 500, missing=-999)), daily())


def test_a_shard_that_only_looks_wrong_is_not_refused():
    field = daily("f8") - 280
    field[STEPS - 2] = 0
    field.to_netcdf("t.nc", format="NETCDF3_64BIT")
    with pytest.raises(eofkit.InputError, match="all zeros"):
        eofkit.prepare("t.nc", isel={"time": slice(0, STEPS - 1)})
    np.testing.assert_array_equal(joined(eofkit.batches("t.nc", 100, shard=(1, 2))), field[1::2])


def test_notices_are_warnings_of_the_call():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        eofkit.batches(np.eye(5), 2)
    assert [(one.category, one.filename) for one in caught if "for time" in str(one.message)] == [
        (eofkit.Notice, __file__)
    ]


@pytest.mark.parametrize(
    ("size", "options", "error", "message"),
    [
        (0, {}, eofkit.InputError, "size must be 1 or more"),
        (2.5, {}, TypeError, "size must be a whole number"),
        (2, {"shuffle": True}, TypeError, "seed of shuffle"),
        (2, {"shuffle": -1}, eofkit.InputError, "seed of shuffle"),
        (2, {"shard": (2, 2)}, eofkit.InputError, "from 0 to 1"),
        (2, {"shard": 1}, TypeError, r"takes \(rank, ranks\)"),
        (2, {"anomaly": "weekly"}, eofkit.InputError, "anomaly"),
        (2, {"anomoly": "mean"}, TypeError, r"batches\(\).*Did you mean 'anomaly'"),
        (2, {"output": "x.nc"}, TypeError, "'output'"),
        (2, {"var": "rain"}, eofkit.InputError, "rain"),
        (2, {"memory": "1MiB"}, eofkit.InputError, "too small"),
        (2, {"scratch": "absent"}, eofkit.InputError, "absent"),
    ],
)
def test_the_call_itself_refuses_what_is_wrong(size, options, error, message):
    with pytest.raises(error, match=message):
        eofkit.batches(sst(), size, **options)
