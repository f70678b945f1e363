"""--to-grid among the other steps, and project on other grids."""

import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from analysis import Series, check_against, climate, monthly_times, with_gaps
from kit import capped, eofkit, output, refusal, save, signal, statistics, with_a_fixed_cap
from regridding import UNITS, areas, conservative, field, globe

SOURCE, TARGET = globe(12, west=-177.7), globe(20)
TIME = monthly_times(48)
DEPTH = [5, 15, 25]


def centred(x):
    return x - x.mean(axis=0)


def modes(*words, ranks=1, to="out.nc"):
    return eofkit("eof", *words, "-k", 3, "-o", to, ranks=ranks).stderr


def with_land(x):
    return np.where(np.random.default_rng(5).random(x.shape[1:]) < 0.3, np.nan, x)


@pytest.mark.parametrize(
    ("order", "chunks"),
    [
        ("time depth lat lon", None),
        ("time depth lat lon", (48, 2, 4, 7)),
        ("time depth lon lat", (1, 3, 30, 15)),
        ("lat time depth lon", (4, 5, 1, 30)),
        ("lon depth lat time", None),
    ],
)
def test_each_level_is_regridded_however_it_is_stored(order, chunks):
    x = with_land(signal(48, 3, 15, 30))
    field("in.nc", x, SOURCE, order, depth=DEPTH, chunks=chunks)
    modes("in.nc", "--to-grid", 20, "--level", "10:30", "--weights", "area", ranks=2)
    check_against(centred(conservative(x[:, 1:], SOURCE, TARGET)), areas(TARGET))


@pytest.mark.parametrize("least", [0, 0.5, 1])
def test_a_mask_that_moves(least):
    x = with_gaps(signal(48, 15, 30), 0.03 if least == 1 else 0.4)
    modes(field("in.nc", x, SOURCE), "--to-grid", 20, "--min-cover", least, "--min-valid", 0)
    expected = conservative(x, SOURCE, TARGET, least)
    assert least == 0 or np.isnan(expected).any()
    check_against(expected - np.nanmean(expected, axis=0), areas(TARGET))


def test_the_box_the_mask_and_the_band_are_on_the_new_grid():
    x = climate(TIME, 15, 30)
    sea = np.random.default_rng(2).random((9, 18)) < 0.8
    variables = {
        "lat": ("lat", TARGET[0], {}),
        "lon": ("lon", TARGET[1], {}),
        "sea": ("lat lon", 1.0 * sea, {}),
    }
    words = [
        "--to-grid",
        20,
        "--lat",
        "10:70",
        "--lon",
        "60W:60E",
        "--mask",
        save("mask.nc", variables) + ":sea",
    ]
    words += ["--anomaly", "monthly", "--remove-mean", "50S:50N"]
    modes(field("in.nc", x, SOURCE), *words, ranks=3)
    anomalies = Series(conservative(x, SOURCE, TARGET), TIME).anomalies("monthly").x
    band = areas(TARGET) * sea * (abs(TARGET[0]) <= 50)[:, None]
    anomalies -= (anomalies * band).sum(axis=(1, 2), keepdims=True) / band.sum()
    box = np.ix_(range(5, 8), [15, 16, 17, 0, 1, 2])
    check_against(np.where(sea, anomalies, np.nan)[:, box[0], box[1]], areas(TARGET)[box])
    eofkit("project", "out.nc", "in.nc", "-o", "again.nc", ranks=2)
    np.testing.assert_allclose(output("pc", "again.nc"), output("pc"), atol=1e-7)


def test_it_follows_multiply_and_vertical_and_comes_before_means_over_time():
    x = with_land(climate(TIME, 3, 15, 30)[:, 0])[:, None] * np.array([1, 2, 4])[:, None, None]
    field("in.nc", x, SOURCE, "time depth lat lon", depth=DEPTH)
    modes("in.nc", "--multiply", 3, "--vertical", "mean", "--to-grid", 20, "--season", "MAM", ranks=2)
    springs = conservative(3 * x.mean(axis=1), SOURCE, TARGET).reshape(4, 12, 9, 18)[:, 2:5].mean(axis=1)
    check_against(centred(springs), areas(TARGET))


def test_variables_on_one_grid_share_their_weights():
    xs = [signal(48, 15, 30), signal(48, 15, 30, seed=1), signal(48, 12, 24, seed=2)]
    grids = [SOURCE, SOURCE, globe(15)]
    paths = [field(f"{name}.nc", x, grid, name=name) for name, x, grid in zip("abc", xs, grids, strict=False)]
    words = [*paths, "-v", "a", "-v", "b", "-v", "c", "--to-grid", 20]
    assert modes(*words).count("Regridding") == 2
    for name, x, grid in zip("abc", xs, grids, strict=False):
        np.testing.assert_allclose(output(f"mean_{name}"), conservative(x, grid, TARGET).mean(axis=0))
    assert "holds the weights of one" in refusal(*words, "--save-weights", "map.nc", ranks=2)


@pytest.mark.parametrize("chunks", [(1, 180, 360), (200, 10, 10), (20, 45, 45)])
def test_each_chunk_is_decoded_about_once(chunks):
    x = signal(200, 180, 360).astype("f4")
    field("in.nc", x, globe(1, west=0.3), chunks=chunks)
    words = ["eof", "in.nc", "--to-grid", 3, "-k", 2, "-o", "out.nc"]
    assert statistics(*words)["bytes_decoded"] < 1.25 * x.nbytes
    expected = conservative(x.mean(axis=0, dtype=float), globe(1, west=0.3), globe(3))
    np.testing.assert_allclose(output("mean"), expected, rtol=1e-6)
    if chunks[1] == 10:
        assert statistics(*words, "--lat", "0:30", "--lon", "21W:21E")["chunks_decoded"] == 3 * 6


@with_a_fixed_cap
@pytest.mark.parametrize("options", [{"chunks": (300, 30, 30)}, {"cells": True}])
def test_the_least_memory_is_enough(options):
    field("in.nc", signal(300, 180, 360).astype("f4"), globe(1), **options)
    capped("eof", "in.nc", "--to-grid", 2, "-k", 2, "-o", "out.nc")


@with_a_fixed_cap
@pytest.mark.parametrize("method", ["conservative", "bilinear"])
def test_the_least_memory_holds_the_making_of_weights(method):
    field("in.nc", signal(4, 600, 1200).astype("f4"), globe(0.3), cells=True)
    capped("eof", "in.nc", "--to-grid", 2, "--regrid-method", method, "-k", 2, "-o", "out.nc")


@pytest.mark.parametrize("method", ["conservative", "bilinear", "nearest"])
def test_project_regrids_as_the_modes_did(method):
    x = with_land(signal(48, 3, 15, 30))
    field("in.nc", x, SOURCE, "time depth lat lon", depth=DEPTH)
    field("target.nc", x[:1, 0, :9, :18], TARGET, "time lon lat")
    cover = ["--min-cover", 0.8] if method == "conservative" else []
    modes(
        "in.nc",
        "--to-grid",
        "target.nc",
        "--regrid-method",
        method,
        *cover,
        "--lon",
        "90W:90E",
        to="modes.nc",
    )
    os.remove("target.nc")
    field("other.nc", x[:, ::-1, ::-1], (SOURCE[0][::-1], SOURCE[1]), "time lat depth lon", depth=DEPTH[::-1])
    for path in ("in.nc", "other.nc"):
        assert "missing" not in eofkit("project", "modes.nc", path, "-o", "out.nc", ranks=2).stderr
        np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-7)


def test_project_takes_cells_onto_axes_and_zonal_means_onto_zonal_means():
    def smooth(lat, lon):
        lat, lon = np.radians(lat)[:, None], np.radians(lon)
        patterns = np.broadcast_arrays(np.sin(lat), np.cos(lat) * (1 + np.cos(lon)), np.sin(lat) ** 2)
        return np.tensordot(signal(48, 3), patterns, 1)

    modes(field("in.nc", smooth(*globe(6)), globe(6)), "--lat", "70S:70N", to="modes.nc")
    field("cells.nc", smooth(*globe(2.5)), globe(2.5), cells=True)
    assert "Add --regrid" in refusal("modes.nc", "cells.nc", run="project")
    eofkit("project", "modes.nc", "cells.nc", "--regrid", "--regrid-method", "conservative", "-o", "out.nc")
    np.testing.assert_allclose(output("pc")[:, :2], output("pc", "modes.nc")[:, :2], atol=0.02)

    def zonal(path, lat):
        x = signal(48, 2) @ [lat, abs(lat)]
        return save(path, {"time": ("time", TIME, {}), "lat": ("lat", lat, {}), "t": ("time lat", x, {})})

    eofkit("eof", zonal("in.nc", np.arange(-55.0, 60, 10)), "-k", 2, "-o", "modes.nc")
    eofkit("project", "modes.nc", zonal("other.nc", np.arange(-72.0, 73, 12)), "--regrid", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-7)


def test_saved_weights_are_an_output_and_then_an_input():
    path = field("in.nc", with_land(signal(48, 15, 30)), SOURCE)
    words = [path, "--to-grid", field("target.nc", signal(1, 9, 18), TARGET)]
    assert "selects nothing" in refusal(*words, "--save-weights", "map.nc", "--lat", "88:89")
    eofkit("eof", *words, "--save-weights", "map.nc", "--explain")
    assert not Path("map.nc").exists()
    for taken in ("in.nc", "target.nc", "never.nc"):
        assert taken in refusal(*words, "--save-weights", taken, ranks=2)
    assert "also the input" in refusal(*words, to="target.nc")
    modes(*words, "--save-weights", "map.nc", to="first.nc", ranks=2)
    words += ["--regrid-weights", "map.nc"]
    modes(*words)
    np.testing.assert_allclose(output("pc"), output("pc", "first.nc"), atol=1e-9)
    assert "its weights are conservative" in refusal(*words, "--regrid-method", "nearest")
    assert "map.nc" in refusal("out.nc", field("other.nc", signal(48, 12, 24), globe(15)), run="project")
    eofkit("project", "out.nc", "other.nc", "--regrid", "-o", "again.nc")


@pytest.mark.parametrize("changed", ["target.nc", "map.nc"])
def test_a_changed_grid_or_file_of_weights_is_not_resumed(changed):
    x = np.random.default_rng(0).normal(size=(200, 15, 30))
    words = [field("in.nc", x, SOURCE), "--to-grid", field("target.nc", x[:1, :9, :18], TARGET)]
    modes(*words, "--save-weights", "map.nc")
    words += ["--regrid-weights", "map.nc", "--solver", "block", "-k", 4, "--checkpoint", "kept"]
    eofkit("eof", *words, "--checkpoint-interval", 0, "--max-passes", 3, "-o", "out.nc", status=3)
    os.utime(changed)
    assert f"the input {changed} has changed" in refusal(*words)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--min-cover", 0.5], "goes with --to-grid"),
        (["--to-grid", 0], "degrees above 0"),
        (["--to-grid", 20, "--min-cover", 2], "from 0 to 1"),
        (["--to-grid", 20, "--regrid-method", "nearest", "--min-cover", 1], "is for conservative weights"),
        (["--to-grid", 20, "--lat", "40:90"], "reaches none of the chosen cells"),
        (["--to-grid", 180], "lower --min-cover"),
        (["--to-grid", "absent.nc"], "absent.nc"),
    ],
)
def test_refusals(words, message):
    path = field("in.nc", signal(48, 5, 30), (SOURCE[0][:5], SOURCE[1]))
    assert message in refusal(path, *words, ranks=2)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "words",
    [["prepare"], ["prepare", "--anomaly", "monthly"], ["stats"], ["extract", "--mean"], ["eof"]],
    ids=" ".join,
)
def test_data_that_cover_too_little_of_every_cell_are_refused(words, ranks):
    x = np.full((48, 15, 30), np.nan)
    x[:, 7, 3] = signal(48, 1, 1)[:, 0, 0]
    message = refusal(field("in.nc", x, SOURCE), "--to-grid", 60, *words[1:], run=words[0], ranks=ranks)
    assert "--min-cover" in message


def winds(path, names, height):
    """Each variable on longitudes of its own, as on a staggered grid."""
    variables = {
        "time": ("time", TIME, {"units": UNITS}),
        "lat": ("lat", SOURCE[0], {"units": "degrees_north"}),
        "height": ("", float(height), {"units": "m"}),
    }
    for name in names:
        variables[f"x{name}"] = (f"x{name}", SOURCE[1] + 6 * (name == "u"), {"units": "degrees_east"})
        variables[name] = (f"time lat x{name}", signal(48, 15, 30), {"coordinates": "height"})
    return save(path, variables)


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize(("run", "names"), [("prepare", ["u", "v"]), ("eof", ["eof_u", "eof_v"])])
def test_variables_share_the_axes_of_their_new_grid(run, names, cells):
    target = field("target.nc", signal(2, 9, 18), TARGET, cells=cells)
    eofkit(run, winds("in.nc", "uv", 10), "-v", "u", "-v", "v", "--to-grid", target, "-o", "out.nc", ranks=2)
    with netCDF4.Dataset("out.nc") as file:
        assert file[names[0]].dimensions == file[names[1]].dimensions
        assert "lat_v" not in file.variables
    if run == "eof":
        eofkit("project", "out.nc", "in.nc", "-o", "again.nc")
        np.testing.assert_allclose(output("pc", "again.nc")[:, :2], output("pc")[:, :2], atol=1e-7)
    elif not cells:
        np.testing.assert_allclose(output("v"), conservative(signal(48, 15, 30), SOURCE, TARGET), atol=1e-9)


def test_variables_keep_their_own_heights_on_the_new_grid():
    files = winds("u.nc", "u", 10), winds("v.nc", "v", 2)
    eofkit("prepare", *files, "-v", "u", "-v", "v", "--to-grid", 20, "-o", "out.nc")
    assert (output("height"), output("height_v")) == (10, 2)


def test_the_file_that_a_glob_gives_as_the_target_is_not_overwritten():
    before = Path(field("target.nc", signal(2, 9, 18), TARGET)).read_bytes()
    source = field("in.nc", signal(4, 15, 30), SOURCE)
    assert "never overwritten" in refusal(source, "--to-grid", "tar*.nc", run="prepare", to="target.nc")
    assert Path("target.nc").read_bytes() == before


@pytest.mark.parametrize("cells", [False, True])
def test_bilinear_spans_the_wide_cells_of_a_stretched_grid_and_no_hole(cells):
    latitudes = np.r_[-78:-47:5.0, 48:79:5.0]
    longitudes = np.r_[0:100:1.0, 100:360:10.0]
    along = np.random.default_rng(3).random(len(longitudes))
    x = latitudes[:, None] + along + np.zeros((2, 1, 1))
    target = field("target.nc", signal(2, 9, 18), TARGET, cells=cells)
    source = field("in.nc", x, (latitudes, longitudes))
    eofkit("prepare", source, "--to-grid", target, "--regrid-method", "bilinear", "-o", "out.nc")
    expected = TARGET[0][:, None] + np.interp(TARGET[1], longitudes, along, period=360)
    expected[abs(TARGET[0]) != 60] = np.nan
    np.testing.assert_allclose(output("t")[0].reshape(9, 18), expected, atol=1e-9)
