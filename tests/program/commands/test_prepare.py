"""`prepare`, and the same steps in `extract` and `stats`."""

import re
import warnings
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import LAT, LON, capped, eofkit, gridded, output, refusal, save, signal, statistics, with_a_fixed_cap

MONTHS = {"time": np.arange(60) * 30.0 + 15, "calendar": "360_day"}
DEPTH = ("depth", [5.0, 20, 60, 200], {"units": "m", "positive": "down"})


def nanmean(x, axis):
    with warnings.catch_warnings(action="ignore"):
        return np.nanmean(x, axis)


def monthly(x, years=slice(None)):
    by_year = x.reshape(-1, 12, *x.shape[1:])
    return (by_year - nanmean(by_year[years], 0)).reshape(x.shape)


def cloudy(steps=60):
    """With land, scattered gaps, a point that is mostly missing, and an empty step."""
    x = signal(steps, 5, 4)
    x[np.random.default_rng(1).random(x.shape) < 0.05] = np.nan
    x[:, 0, :2] = x[14:, 3, 3] = x[7] = np.nan
    return x


def prepared(*words, name="t", ranks=1):
    eofkit("prepare", *words, "-o", "out.nc", ranks=ranks)
    return output(name)


def attributes(name="t"):
    with netCDF4.Dataset("out.nc") as file:
        return file[name].__dict__ | {"dimensions": file[name].dimensions, "dtype": file[name].dtype}


def close(got, want, atol=1e-10):
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=0, atol=atol)


@pytest.mark.parametrize("ranks", [1, 3])
def test_only_what_is_asked_for_is_done(ranks):
    x = cloudy()
    save("in.nc", gridded(x, **MONTHS))
    mean, winter = nanmean(x, 0), np.isin(np.arange(60) % 12, (11, 0, 1))
    kept = np.where(np.isfinite(x).mean(0) >= 0.5, x, np.nan)
    for words, want in (
        ([], x),
        (["--multiply", 2, "--months", "12,1,2"], 2 * x[winter]),
        (["--anomaly", "mean"], x - mean),
        (
            ["--anomaly", "mean", "--base", "2001:2001", "--months", "12,1,2"],
            x[winter] - nanmean(x[winter][:3], 0),
        ),
        (["--anomaly", "monthly", "--base", "2001:2002"], monthly(x, slice(2))),
        (
            ["--standardize"],
            x / np.sqrt(nanmean((x - mean) ** 2, 0) / (1 - 1 / np.isfinite(x).sum(0).clip(2))),
        ),
        (["--min-valid", 0.5], kept),
        (["--gaps", "mean"], np.where(np.isnan(kept), nanmean(kept, 0), kept)),
    ):
        close(prepared("in.nc", *words, ranks=ranks), want)


@pytest.mark.parametrize(
    "steps",
    [
        "--anomaly monthly --detrend --standardize",
        "--anomaly monthly --season DJF --remove-mean 50S:20N",
        "--anomaly monthly --resample year",
        "--resample year",
    ],
)
def test_its_output_has_the_modes_of_the_same_steps(steps):
    x = cloudy(120)
    x[7] = x[6]
    save("in.nc", gridded(x, time=np.arange(120) * 30.0 + 15, calendar="360_day"))
    eofkit("prepare", "in.nc", *steps.split(), "--min-valid", 0.5, "-o", "prepared.nc", ranks=2)
    eofkit("eof", "prepared.nc", "-k", 3, "-o", "two.nc")
    eofkit("eof", "in.nc", *steps.split(), "-k", 3, "-o", "one.nc")
    for name in ("eigenvalue", "pc", "weight", "time"):
        close(output(name, "two.nc"), output(name, "one.nc"), 1e-7)


def test_gaps_are_filled_from_the_modes():
    truth, x = signal(60, 5, 4), cloudy()
    x[7], x[:, 3, 3] = truth[7], truth[:, 3, 3]
    x[:, 0, :2] = truth[:, 0, :2] = np.nan
    filled = prepared(save("in.nc", gridded(x, **MONTHS)), "--gaps", "iterate", ranks=2)
    close(np.where(np.isnan(x), np.nan, filled), x)
    close(filled, truth, 1)


def test_attributes_that_no_longer_hold_are_left_out():
    stored = np.round(signal(60, 5, 4) * 100).astype("i2")
    said = {"units": "K", "standard_name": "air_temperature", "long_name": "heat", "comment": "mine"}
    packed = {"scale_factor": np.float32(0.01), "valid_min": np.int16(-9000), "actual_range": [0.0, 99]}
    save("in.nc", gridded(stored, said | packed, **MONTHS))
    always = {"dimensions": ("time", "lat", "lon"), "dtype": "f4", "comment": "mine"}
    for words, want in (
        ([], said),
        (
            ["--anomaly", "monthly"],
            {"units": "K", "long_name": "anomaly of heat", "units_metadata": "temperature: difference"},
        ),
        (["--resample", "year"], said | {"cell_methods": "time: mean"}),
        (["--standardize"], {"units": "1", "long_name": "standardized heat"}),
    ):
        prepared("in.nc", *words)
        got = attributes()
        del got["_FillValue"]
        assert got == always | want


@pytest.mark.parametrize("order", ["lat lon time", "member time lat lon", "time lat member lon"])
def test_dimensions_keep_their_order(order):
    x, names = signal(60, 3, 5, 4), ["time", "member", "lat", "lon"]
    members = ["--sample-dim", "member"] if "member" in order else []
    if not members:
        x, names = x[:, 0], ["time", "lat", "lon"]
    turn = [names.index(name) for name in order.split()]
    save("in.nc", gridded(x, **MONTHS) | {"t": (order, x.transpose(turn), {})})
    centred = x - x.mean((0, 1) if members else 0)
    for words, want in (([], x), (["--anomaly", "mean"], centred)):
        close(prepared("in.nc", *members, *words, ranks=2), want.transpose(turn))
        assert attributes()["dimensions"] == tuple(order.split())


def test_one_step_and_a_map_without_time():
    x = signal(1, 5, 4)
    close(prepared(save("in.nc", gridded(x)), "--multiply", 2), 2 * x)
    still = {name: gridded(x)[name] for name in ("lat", "lon")} | {"t": ("lat lon", x[0], {})}
    close(prepared(save("still.nc", still), "--lat", "0:90", ranks=2), x[0, 3:])


def test_files_out_of_order_and_a_box_across_the_seam():
    x, lon = signal(60, 5, 4), ("lon", [0.0, 90, 180, 270], {"units": "degrees_east"})
    for name, part in (("a.nc", slice(25, 60)), ("b.nc", slice(25))):
        save(name, gridded(x[part], time=MONTHS["time"][part], calendar="360_day") | {"lon": lon})
    for words, want in (([], x), (["--anomaly", "monthly"], monthly(x))):
        close(prepared("a.nc", "b.nc", "--lon", "100W:100E", *words, ranks=3), want[..., [3, 0, 1]])
    assert output("lon").tolist() == [-90, 0, 90]


def test_several_variables_and_a_store():
    x, deep = cloudy(), signal(60, 4, 5, 4).astype("f4")
    deep[3, 1, 2, 2] = np.nan  # A column that lacks a layer at one time.
    save("in.nc", gridded(x, **MONTHS) | {"depth": DEPTH, "u": ("time depth lat lon", deep, {})})
    mean = np.average(deep, 1, [12.5, 27.5, 90, 140])
    for words, t, u in (
        ([], x, deep),
        (["--vertical", "mean"], x, mean),
        (["--anomaly", "monthly"], monthly(x), monthly(deep)),
    ):
        for path in ("direct.nc", "out.zarr"):
            eofkit("prepare", "in.nc", "-v", "t", "-v", "u", *words, "-o", path, ranks=2)
        eofkit("rechunk", "out.zarr", "-v", "t", "-v", "u", "--chunks", "time=1", "-o", "out.nc")
        for path in ("direct.nc", "out.nc"):
            close(output("t", path), t)
            close(output("u", path), u, 2e-5)
            close(output("lat", path), LAT)


@pytest.mark.parametrize("name", ["field.nc", "field.zarr"])
def test_to_a_bucket(bucket, name):
    x = cloudy()
    url = f"s3://{bucket.name}/{name}"
    eofkit("prepare", save("in.nc", gridded(x, **MONTHS)), "--anomaly", "monthly", "-o", url, ranks=2)
    close(prepared(url), monthly(x))


@pytest.mark.parametrize("sizes", ["midpoints", "areas", "thickness in time"])
def test_the_output_has_the_weights_of_the_source(sizes):
    rng = np.random.default_rng(2)
    variables = gridded(0, **MONTHS) | {"depth": DEPTH, "t": ("time depth lat lon", signal(60, 4, 5, 4), {})}
    grid = []
    if sizes == "areas":
        areas = {"area": ("lat lon", rng.uniform(1, 2, (5, 4)), {})}
        grid = ["--grid", save("grid.nc", areas | {name: variables[name] for name in ("lat", "lon")})]
    if sizes == "thickness in time":
        variables["thkcello"] = ("time depth lat lon", rng.uniform(1, 2, (60, 4, 5, 4)), {"units": "m"})
    words = save("in.nc", variables), "-v", "t", *grid, "--lat", "50S:20N", "--level", "0:100"
    eofkit("eof", *words, "-o", "one.nc")
    prepared(*words)
    eofkit("eof", "out.nc", "-o", "two.nc")
    close(output("weight", "two.nc"), output("weight", "one.nc"), 1e-14)


@pytest.mark.parametrize(
    "steps",
    [
        "--anomaly monthly --base 2001:2003 --standardize",
        "--filter 4:12 --months 1,2",
        "--resample year",
        "--vertical integral --months 6,7",
        "--season JJA --detrend",
        "--gaps mean --remove-mean 90S:90N",
        "--gaps iterate",
    ],
)
def test_queries_give_what_they_would_for_the_prepared_field(steps):
    x = np.stack([cloudy() + level for level in range(4)], 1)
    x[20, 1, 2, 2] = np.nan
    save("in.nc", gridded(0, **MONTHS) | {"depth": DEPTH, "t": ("time depth lat lon", x, {})})
    eofkit("prepare", "in.nc", *steps.split(), "-o", "prepared.nc")
    # One place is on land, and one is at the point that is mostly missing.
    places = [word for i, j in ((2, 2), (0, 0), (3, 3)) for word in ("--at", f"{LAT[i]},{LON[j]}")]
    for query, names in (
        (["extract", "--mean"], ["t", "time"]),
        (["extract", *places], ["t", "lat", "lon"]),
        (["stats", "--by", "year"], ["mean", "std", "max", "count"]),
    ):
        eofkit(*query, "prepared.nc", "-o", "two.nc")
        eofkit(*query, "in.nc", *steps.split(), "-o", "one.nc", ranks=2)
        for name in names:
            close(output(name, "one.nc"), output(name, "two.nc"), 1e-7 if "iterate" in steps else 1e-9)


def large(chunks):
    """99 MB. Returns some rows of it."""
    shape = "time=96,lat=360,lon=720"
    eofkit("synth", "-o", "in.nc", "--shape", shape, "--land", 0.2, "--noise", 0.1, "--chunks", chunks)
    with netCDF4.Dataset("in.nc") as file:
        (name,) = (name for name, variable in file.variables.items() if variable.ndim == 3)
        return name, file[name][:, ::37].filled(np.nan).astype(float)


@with_a_fixed_cap
@pytest.mark.parametrize(("chunks", "ranks"), [("time=1", 1), ("time=1", 2), ("time=12,lat=20,lon=100", 2)])
def test_a_field_larger_than_memory(chunks, ranks):
    name, x = large(chunks)
    want, atol = x - x.mean(0), 1e-6 * np.nanmax(abs(x))
    capped("prepare", "in.nc", "--anomaly", "mean", "-o", "out.nc", ranks=ranks, above_least=5)
    close(output(name)[:, ::37], want, atol)
    capped("stats", "in.nc", "--anomaly", "mean", "-o", "out.nc", ranks=ranks)
    close(output("max")[::37], want.max(0), atol)


@with_a_fixed_cap
def test_small_chunks_need_no_scratch_and_a_place_needs_only_its_own():
    name, _ = large("time=12,lat=20,lon=100")
    words = "in.nc", "--detrend", "--memory", "130MiB", "--scratch", "/dev/shm"
    eofkit("extract", *words, "--mean", "-o", "mean.nc")
    eofkit("extract", *words[:2], "--mean", "-o", "held.nc")
    close(output(name, "mean.nc"), output(name, "held.nc"))
    # Its 8 chunks of 1,152, and for one step the 4 that meet there.
    assert statistics("extract", *words, "--at", "0.1,100.1", "-o", "out.csv")["chunks_decoded"] == 8 + 4


@with_a_fixed_cap
@pytest.mark.parametrize("ranks", [1, 2])
def test_more_stations_than_fit_in_memory(ranks):
    x = signal(1500, 30, 60)
    x[:, :10], x[700:, 10:14] = np.nan, np.nan
    lat, lon = np.linspace(-87, 87, 30), np.arange(60) * 6.0
    axes = {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}
    save("in.nc", gridded(x) | axes)
    Path("sites.csv").write_text("".join(f"{north},{east}\n" for north in lat[10:] for east in lon))
    capped(
        "extract",
        "in.nc",
        "--stations",
        "sites.csv",
        "--anomaly",
        "mean",
        "--gaps",
        "drop",
        "-o",
        "out.nc",
        ranks=ranks,
        above_least=30,
    )
    close(output("t"), (x - x.mean(0))[:, np.arange(10, 30).clip(14)].reshape(1500, -1))


def test_explain_writes_nothing():
    save("in.nc", gridded(cloudy(), **MONTHS))
    for query in (["prepare"], ["stats"], ["extract", "--mean"], ["extract", "--at", "10,20"]):
        for step in (["--resample", "year"], ["--detrend"]):
            assert re.search("^Memory", eofkit(*query, "in.nc", *step, "--explain").stdout, re.M)
    assert [path.name for path in Path().iterdir()] == ["in.nc"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_refusals(ranks):
    x = cloudy()
    save("in.nc", gridded(x, **MONTHS)), save("empty.nc", gridded(x * np.nan, **MONTHS))
    for run, words, cause in (
        ("eof", ["in.nc", "--gaps", "keep"], "--gaps keep"),
        ("prepare", ["in.nc", "--gaps", "error"], "has a gap at"),
        ("prepare", ["in.nc", "--gaps", "drop"], "no point is valid"),
        ("prepare", ["in.nc", "--base", "2001:2002"], "--anomaly"),
        ("prepare", ["empty.nc"], "every selected value is missing"),
        ("prepare", ["empty.nc", "--detrend"], "every selected value is missing"),
        ("extract", ["empty.nc", "--detrend", "--at", "10,20"], "every selected value is missing"),
        ("stats", ["in.nc", "-v", "t", "-v", "u", "--detrend"], "one variable"),
    ):
        assert cause in refusal(*words, run=run, ranks=ranks)
    assert ".nc or .zarr" in refusal("in.nc", run="prepare", to="never.csv")


def test_anomalies_of_temperature_say_that_they_are_differences():
    on_scale = {"units": "degC", "units_metadata": "temperature: on_scale"}
    save("in.nc", gridded(signal(60, 5, 4), on_scale, **MONTHS))
    eofkit("prepare", "in.nc", "--anomaly", "monthly", "-o", "first.nc")
    prepared("first.nc", "--detrend")
    assert attributes()["units_metadata"] == "temperature: difference"
    assert attributes()["long_name"] == "anomaly of t"
    prepared("in.nc", "--standardize")
    assert "units_metadata" not in attributes()
