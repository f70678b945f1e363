"""project, reconstruct and index."""

import csv
import shlex
import shutil

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from analysis import UNITS, Series, attribute, climate, monthly_times, options, with_gaps
from kit import capped, eofkit, gridded, output, refusal, save, signal, with_a_fixed_cap

TIME = monthly_times(72)
LAT = np.arange(-85.0, 90, 10)
LON = np.arange(0.0, 360, 20)


def globe(
    path,
    x,
    lat=LAT,
    lon=LON,
    time=TIME,
    name="psl",
    units="Pa",
    calendar="standard",
    dimensions="time lat lon",
):
    return save(
        path,
        {
            "time": ("time", time, {"units": UNITS, "calendar": calendar}),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
            name: (dimensions, x, {"units": units, "standard_name": "air_pressure"}),
        },
    )


def modes_of(x, *words):
    eofkit("eof", globe("in.nc", x), "-k", 3, *words, "-o", "modes.nc")
    return output("pc", "modes.nc")


PREPARATIONS = [
    [],
    ["--anomaly", "none"],
    ["--anomaly", "monthly", "--base", "2002:2004", "--detrend", "--standardize"],
    ["--anomaly", "monthly", "--remove-mean", "60S:70N", "--lat", "20:80", "--lon", "90W:40E"],
    ["--remove-mean", "60S:70N", "--months", "1,2,3", "--multiply", "0.01"],
    ["--isel", "lon=1:17:2", "--isel", "time=0:72"],
]


@pytest.mark.parametrize("words", PREPARATIONS)
def test_a_part_of_the_record_gets_its_own_pcs_back(words):
    pc = modes_of(climate(TIME, 18, 18), *words)
    eofkit("project", "modes.nc", "in.nc", "--time", "2005-02:2005-03", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("pc"), pc[np.isin(output("time", "modes.nc"), TIME[49:51])], atol=1e-7)
    eofkit("project", "modes.nc", "in.nc", "--climatology", "own", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), pc, atol=1e-7)
    for name in ("variance_fraction", "total_variance"):
        np.testing.assert_allclose(output(name), output(name, "modes.nc"))


def test_names_directions_conventions_and_calendars_may_differ():
    x = climate(TIME, 18, 18)
    pc = modes_of(x, "--anomaly", "monthly", "--lat", "20:80", "--lon", "90W:40E")
    turned = np.roll(x, 9, axis=2)[:, ::-1].transpose(2, 1, 0)
    time = monthly_times(72, "360_day", year=2081)
    globe("model.nc", turned, LAT[::-1], LON - 180 + 3e-5, time, "slp", "Pascals", "360_day", "lon lat time")
    eofkit("project", "modes.nc", "model.nc", "-o", "out.csv", ranks=3)
    with open("out.csv") as file:
        header, *rows = csv.reader(file)
    assert header == ["time", "pc1", "pc2", "pc3"]
    assert rows[0][0] == "2081-01-15"
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), pc, atol=1e-7)


def test_a_biased_model_on_another_grid():
    pc_lat, pc_lon = np.arange(-88.0, 89, 8), np.arange(-177.0, 180, 12)
    model = 2 * climate(TIME, len(pc_lat), len(pc_lon), seed=3) + 40 * np.cos(np.radians(pc_lon))
    modes_of(climate(TIME, 18, 18), "--anomaly", "monthly", "--lat", "20:80")
    globe("model.nc", model, pc_lat, pc_lon)
    assert "Add --regrid" in refusal("modes.nc", "model.nc", run="project", ranks=2)

    along_lon = np.apply_along_axis(lambda row: np.interp(LON, pc_lon, row, period=360), 2, model)
    x = np.apply_along_axis(lambda column: np.interp(LAT[11:17], pc_lat, column), 1, along_lon)
    root = np.sqrt(output("weight", "modes.nc").ravel())
    patterns = output("eof", "modes.nc").reshape(3, -1) * root
    anomalies = Series(x, TIME).anomalies("monthly").x.reshape(72, -1) * root
    expected = np.linalg.lstsq(patterns.T, anomalies.T, rcond=None)[0].T
    done = eofkit(
        "project", "modes.nc", "model.nc", "--regrid", "--climatology", "own", "-o", "out.nc", ranks=2
    )
    np.testing.assert_allclose(output("pc"), expected, atol=1e-9)
    shares = (expected**2).sum(axis=0) * (patterns**2).sum(axis=1) / (anomalies**2).sum()
    np.testing.assert_allclose(output("variance_fraction"), shares)
    assert f"{100 * shares[0]:.2f}%" in done.stdout
    assert "notice" not in done.stderr


def test_a_bias_is_pointed_out():
    x = climate(TIME, 18, 18)
    modes_of(x, "--anomaly", "monthly")
    biased = globe("model.nc", x + output("eof", "modes.nc")[1])
    assert "pc 2 has a mean of 1.00" in eofkit("project", "modes.nc", biased, "-o", "out.nc").stderr


def test_each_sample_is_fitted_to_the_points_that_it_has():
    x = signal(72, 18, 18)
    x[:, :2] = np.nan
    modes_of(x)
    other = with_gaps(signal(72, 18, 18, seed=1), 0.4)[:, :-3]
    other[5, :, 1:] = other[5, 3:] = np.nan
    other[5, 2, 0] = 1
    messages = eofkit(
        "project", "modes.nc", globe("other.nc", other, LAT[:-3]), "-o", "out.nc", ranks=3
    ).stderr
    assert "missing at 54 of the 288 points" in messages
    assert "apart in 1 sample, the first 2001-06-15" in messages
    saved = xarray.open_dataset("modes.nc").isel(lat=slice(0, -3))
    for t, found in enumerate(output("pc")):
        anomaly = other[t] - saved["mean"].values
        present = ~np.isnan(anomaly)
        root = np.sqrt(saved.weight.values[present])
        expected = np.linalg.lstsq(
            (saved.eof.values[:, present] * root).T, anomaly[present] * root, rcond=None
        )[0]
        np.testing.assert_allclose(found, np.nan if t == 5 else expected, atol=1e-9)


def curvilinear(path, x, shift=0.0):
    lat, lon = np.meshgrid(np.linspace(10, 50, 6), np.linspace(0, 70, 8), indexing="ij")
    return save(
        path,
        {
            "time": ("time", TIME, {"units": UNITS}),
            "lat": ("y x", lat + 0.1 * lon + shift, {"units": "degrees_north"}),
            "lon": ("y x", lon, {"units": "degrees_east"}),
            "t": ("time y x", x, {"coordinates": "lat lon"}),
        },
    )


def test_a_curvilinear_grid_must_be_the_same_unless_regridded():
    x = signal(72, 6, 8)
    eofkit(
        "eof",
        curvilinear("in.nc", x),
        "--lat",
        "20:60",
        "--isel",
        "x=2:8",
        "--sign",
        "30,30:-",
        "-k",
        3,
        "-o",
        "modes.nc",
    )
    eofkit("project", "modes.nc", "in.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-7)
    assert "its lat is 13 at" in refusal("modes.nc", curvilinear("other.nc", x, 1), run="project")


@pytest.mark.parametrize("header", ["row,lat", "row,lat,lon"])
def test_a_bare_matrix(header):
    with h5py.File("in.h5", "w") as file:
        file["rows"] = x = signal(30, 12).T
    lines = [",".join(map(str, (i, 10 * (i % 3), 30 * (i // 3))[: header.count(",") + 1])) for i in range(12)]
    with open("rows.csv", "w") as file:
        file.write("\n".join([header, *lines]))
    eofkit("eof", "in.h5", "--row-coords", "rows.csv", "--detrend", "-k", "all", "-o", "modes.nc")
    eofkit("project", "modes.nc", "in.h5", "--row-coords", "rows.csv", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-7)
    eofkit("reconstruct", "modes.nc", "-o", "out.nc")
    np.testing.assert_allclose(
        output("rows").T if "lon" not in header else output("rows").T.reshape(12, 30), x
    )


def test_what_does_not_fit_is_named():
    x = climate(TIME, 18, 18)
    modes_of(x, "--anomaly", "monthly")
    eofkit("eof", "in.nc", "-o", "modes.h5")
    finer = globe("finer.nc", np.repeat(x, 2, axis=2), lon=np.arange(0.0, 360, 10))
    for words, cause in [
        (["modes.nc", globe("wind.nc", x, units="m/s")], "'m/s', and the modes have 'Pa'"),
        (["modes.nc", finer], "36 points from 0 to 350, and that of the modes 18 points from 0 to 340"),
        (["modes.nc", "in.nc", "--resample", "year"], "--resample"),
        (["modes.nc", "in.nc", "--base", "2001"], "goes with --climatology own"),
        (["modes.nc", globe("empty.nc", x * np.nan)], "every selected value is missing"),
        (["in.nc", "modes.nc"], "in.nc: this is not a file of modes"),
        (["modes.h5", "in.nc"], "plain matrices"),
        (["absent.nc", "in.nc"], "absent.nc"),
    ]:
        assert cause in refusal(*words, run="project", ranks=2)
    for run, words in (("project", ["in.nc"]), ("reconstruct", [])):
        assert "never overwritten" in refusal("modes.nc", *words, run=run, to="modes.nc")


def test_a_modes_file_that_was_changed_or_is_too_new():
    modes_of(climate(TIME, 18, 18), "--anomaly", "monthly")
    xarray.load_dataset("modes.nc").drop_vars("climatology").to_netcdf("cut.nc")
    assert "climatology is missing" in refusal("cut.nc", run="reconstruct", ranks=2)
    with netCDF4.Dataset(shutil.copy("modes.nc", "new.nc"), "a") as file:
        file.eofkit_format_version = 99
    assert "format version 99" in refusal("new.nc", "in.nc", run="project")


@pytest.mark.parametrize("words", PREPARATIONS[:4])
def test_all_modes_rebuild_the_field(words):
    x = climate(TIME, 18, 18)
    x[:, 12, 1] = np.nan
    eofkit("eof", globe("in.nc", x), "-k", "all", *words, "-o", "modes.nc")
    eofkit("reconstruct", "modes.nc", "--time", "2003:2004", "-o", "out.nc", ranks=3)
    field = xarray.open_dataset("out.nc").psl
    source = xarray.open_dataset("in.nc").psl.sel(time=field.time, lat=field.lat, lon=field.lon % 360)
    np.testing.assert_allclose(field, source, rtol=1e-9)
    assert field.sizes["time"] == 24
    assert field.attrs.items() >= source.attrs.items()


@pytest.mark.parametrize(
    "steps",
    [{"anomaly": "daily"}, {"anomaly": "daily", "season": "DJF"}, {"anomaly": "monthly", "season": "DJF"}],
)
def test_the_cycle_is_put_back_for_any_time_of_day_and_for_seasons(steps):
    time = np.arange(400.25, 2200, 0.5)
    source = Series(climate(time) + np.sin(2 * np.pi * time)[:, None, None], time)
    save("in.nc", gridded(source.x, time=time, units=UNITS))
    eofkit("eof", "in.nc", *options(**steps), "--detrend", "-k", "all", "-o", "modes.nc")
    eofkit("reconstruct", "modes.nc", "-o", "out.nc")
    np.testing.assert_allclose(
        output("t"), source.means_over(source.seasons("DJF")).x if "season" in steps else source.x
    )


def test_anomalies_from_the_first_modes_of_an_ensemble():
    x = signal(20, 3, 5, 4).astype("f4")
    save("in.nc", gridded(x) | {"t": ("time member lat lon", x, {})})
    eofkit("eof", "in.nc", "--sample-dim", "member", "--standardize", "-k", 3, "-o", "modes.nc")
    eofkit("reconstruct", "modes.nc", "-k", 2, "--anomalies", "-o", "out.nc", ranks=2)
    modes, field = xarray.open_dataset("modes.nc").isel(mode=[0, 1]), xarray.open_dataset("out.nc").t
    assert field.dtype == "f4"
    assert field.dims == ("time", "member", "lat", "lon")
    np.testing.assert_allclose(field, (modes.pc * modes.eof).sum("mode") * modes.scale, atol=1e-5)
    assert "only 3 modes" in eofkit("reconstruct", "modes.nc", "-k", 5, "-o", "out.nc").stderr
    assert "selects nothing" in refusal("modes.nc", "--time", "1990", run="reconstruct")


@pytest.mark.parametrize(
    ("name", "words", "place"),
    [
        ("nao", ["--lat", "20:80", "--lon", "270:40"], (70, -10)),
        ("ao", ["--lat", "20:90"], (85, 5)),
        ("sam", ["--lat=-90:-20"], (-85, 5)),
        ("pdo", ["--lat", "20:70", "--lon", "110:260", "--remove-mean=-60:70"], (37, 200)),
    ],
)
def test_an_index_is_mode_1_of_its_recipe(name, words, place):
    lat, lon = LAT + 1, LON + 3
    globe("in.nc", climate(TIME, 18, 18), lat, lon)
    messages = eofkit("index", name, "in.nc", "-o", "out.nc").stderr
    eofkit("eof", "in.nc", *words, "--anomaly", "monthly", "--weights", "coslat", "-k", 1, "-o", "modes.nc")
    np.testing.assert_allclose(np.abs(output("pc")), np.abs(output("pc", "modes.nc")))
    assert xarray.load_dataset("out.nc").eof.sel(lat=place[0], lon=place[1], method="nearest") < 0
    assert attribute("index") == name
    assert attribute("command") in messages

    pc = output("pc")
    eofkit(*shlex.split(attribute("command"))[1:])
    np.testing.assert_allclose(output("pc"), pc)


def test_options_override_a_recipe_and_a_csv_records_it():
    globe("in.nc", climate(TIME, 18, 18))
    eofkit("index", "--lat", "30:80", "nao", "in.nc", "--season", "DJFM", "-o", "out.csv", ranks=2)
    with open("out.csv") as file:
        header, *rows = csv.reader(file)
    assert header[:2] == ["time", "nao"]
    assert rows[0][0] == "2002-01-30T12:00:00"
    assert "--lat 30:80" in header[2]
    eofkit(*shlex.split(header[2])[2:])
    np.testing.assert_allclose([float(value) for _, value in rows], output("pc")[:, 0])
    assert "nao, ao, sam or pdo" in refusal("enso", "in.nc", run="index")
    assert "selects nothing" in refusal("sam", globe("north.nc", signal(72, 2, 18), LAT[-2:]), run="index")


@pytest.mark.parametrize(
    "words",
    [
        [
            "--anomaly",
            "monthly",
            "--detrend",
            "--standardize",
            "--rotate",
            "promax",
            "--maps",
            "unit,correlation",
        ],
        ["--anomaly", "monthly", "--remove-mean", "60S:70N", "--multiply", 2, "--sign", "0,0:-"],
        ["--gaps", "iterate", "--fill-modes", 2, "-v", "psl", "-v", "t"],
    ],
)
def test_the_least_memory_gives_the_same(words):
    time, lat, lon = monthly_times(120), np.linspace(-80, 80, 200), np.linspace(0, 358, 250)
    x = climate(time, 200, 250).astype("f4")
    x[:70, 150:160] = x[::7, :40] = x[:, 100] = np.nan
    inputs = [globe("in.nc", x, lat, lon, time)] + [globe("t.nc", x[:, ::2], lat[::2], lon, time, "t")] * (
        "t" in words
    )
    eofkit("eof", *inputs, *words, "-k", 3, "-o", "free.nc")
    assert capped("eof", *inputs, *words, "-k", 3, "-o", "modes.nc")["scratch_bytes"] > 0
    xarray.testing.assert_allclose(
        *(xarray.open_dataset(name).drop_vars("residual") for name in ("free.nc", "modes.nc")), atol=1e-5
    )
    for run, others, name in (("project", inputs, "pc"), ("reconstruct", [], "psl")):
        eofkit(run, "free.nc", *others, "-o", "free_out.nc")
        capped(run, "modes.nc", *others, "-o", "out.nc", ranks=2)
        np.testing.assert_allclose(output(name), output(name, "free_out.nc"), atol=1e-4)


@with_a_fixed_cap
@pytest.mark.parametrize("words", [["--resample", "month"], ["--season", "DJF", "--anomaly", "monthly"]])
def test_memory_follows_the_reduced_field(words):
    time = np.arange(1440) + 0.5
    x = np.broadcast_to(np.random.default_rng(0).normal(size=(1440, 1, 200)).astype("f4"), (1440, 100, 200))
    globe("in.nc", x, np.linspace(-80, 80, 100), np.arange(200.0), time, calendar="360_day")
    stats = capped("eof", "in.nc", *words, "-k", 2, "-o", "out.nc", above_least=8)
    assert stats["streamed_bytes"] == 0
    assert stats["memory_cap_bytes"] < x.nbytes + 30e6


def test_a_band_that_the_data_covers_only_in_part():
    x = climate(TIME, 18, 18)
    pc = modes_of(x, "--anomaly", "monthly", "--remove-mean", "60S:70N", "--lat", "20:80")
    x[:, 3] = np.nan  # Another edge of the ice, whose absolute values must not shift the series.
    messages = eofkit("project", "modes.nc", globe("ice.nc", x), "-o", "out.nc").stderr
    assert "has 216 valid points of psl, and had 234" in messages
    np.testing.assert_allclose(output("pc").mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(output("pc"), pc, atol=0.1)
    north = globe("north.nc", x[:, 11:], LAT[11:])
    assert "covers only 33% of the band" in eofkit("index", "pdo", north, "-o", "out.nc").stderr


def test_layers_must_span_the_same_range():
    x = signal(72, 3, 18, 18)
    for name, depth in (("in.nc", [50.0, 150, 250]), ("shallow.nc", [10.0, 30, 50])):
        globe(name, x, dimensions="time depth lat lon")
        with netCDF4.Dataset(name, "a") as file:
            file.createVariable("depth", "f8", "depth")[:] = depth
            file["depth"].setncatts({"units": "m", "positive": "down"})
    words = ["--vertical", "integral", "--level", "0:200", "-k", 3, "-o", "modes.nc"]
    assert "give only 0 to 60 m" in eofkit("eof", "shallow.nc", *words).stderr
    eofkit("eof", "in.nc", *words)
    eofkit("project", "modes.nc", "in.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-7)
    assert "from 0 to 60 m, and those of the modes from 0 to 200" in refusal(
        "modes.nc", "shallow.nc", run="project"
    )


def test_other_members_on_the_modes_of_one():
    x = signal(20, 3, 5, 4)
    save("in.nc", gridded(x) | {"t": ("time member lat lon", x, {}), "member": ("member", [0, 1, 2], {})})
    eofkit("eof", "in.nc", "--isel", "member=0", "-k", 2, "-o", "modes.nc")
    eofkit("project", "modes.nc", "in.nc", "--sample-dim", "member", "-o", "all.nc")
    eofkit("project", "modes.nc", "in.nc", "--isel", "member=2", "-o", "out.nc")
    np.testing.assert_allclose(output("pc", "all.nc")[:, 0], output("pc", "modes.nc"), atol=1e-7)
    np.testing.assert_allclose(output("pc", "all.nc")[:, 2], output("pc"))


def test_a_climatology_of_winters_says_nothing_of_summer():
    time = np.arange(1440) + 0.5
    x, is_winter = climate(time, calendar="360_day"), (time + 30) % 360 < 90
    save("all.nc", gridded(x, time=time, calendar="360_day"))
    save("in.nc", gridded(x[is_winter], time=time[is_winter], calendar="360_day"))
    eofkit("eof", "in.nc", "--anomaly", "daily", "-k", 2, "-o", "modes.nc")
    assert "for the months 1,2,12 alone" in eofkit("project", "modes.nc", "all.nc", "-o", "out.nc").stderr
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-6)


def test_a_record_that_starts_in_the_year_0():
    time = np.arange(800.0)
    save("in.nc", gridded(x := climate(time), units="days since 0000-01-01"))
    eofkit("eof", "in.nc", "--anomaly", "daily", "--detrend", "-k", "all", "-o", "modes.nc")
    eofkit("reconstruct", "modes.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("t"), x)


def test_an_index_can_have_as_many_modes_as_a_variance_takes():
    eofkit("index", "ao", globe("in.nc", climate(TIME, 18, 18)), "--variance", 0.95, "-o", "out.nc")
    assert output("variance_fraction").sum() >= 0.95 > output("variance_fraction")[0]


def test_regridding_keeps_the_mask_that_shaped_the_band():
    x = signal(72, len(LAT), len(LON))
    kept = np.ones(x.shape[1:])
    kept[:, :7] = 0
    save("mask.nc", {"lat": ("lat", LAT, {}), "lon": ("lon", LON, {}), "sea": ("lat lon", kept, {})})
    pcs = modes_of(x, "--lat", "0:60", "--mask", "mask.nc:sea", "--remove-mean", "60S:60N")
    eofkit("project", "modes.nc", "in.nc", "--regrid", "--climatology", "own", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), pcs, atol=1e-6)
    globe("other.nc", x[:, :, ::2], lon=LON[::2] + 5)
    assert "unless --mask gives another" in refusal("modes.nc", "other.nc", "--regrid", run="project")
