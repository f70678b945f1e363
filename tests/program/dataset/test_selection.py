"""Choosing times and points, and reading no more than those."""

import json
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import check_modes, eofkit, output, refusal, save, signal

X = signal(36, 4, 6, 8)
LAT = np.array([75.0, 45, 15, -15, -45, -75])
LON = np.arange(8) * 45.0
PLANE = {"lat": ("lat", LAT, {"units": "degrees_north"}), "lon": ("lon", LON, {"units": "degrees_east"})}


def atmosphere(steps=slice(None), levels=([100000.0, 85000, 50000, 20000], {"units": "Pa"})):
    """Monthly means from January 2000, stamped at the end of each month as CESM does."""
    starts = 30.0 * np.arange(36)[steps]
    return PLANE | {
        "time": (
            "time",
            starts + 30,
            {"units": "days since 2000-01-01", "calendar": "360_day", "bounds": "edges"},
        ),
        "edges": ("time two", np.stack([starts, starts + 30], axis=1), {}),
        "lev": ("lev", *levels),
        "t": ("time lev lat lon", X[steps], {}),
    }


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        (["--time", "2001"], X[12:24]),
        (["--time", "2000-03:2001-02"], X[2:14]),
        (["--time", ":2000-12-31"], X[:12]),
        (["--time", "2001-07:"], X[18:]),
        (["--lat", "15N:45S"], X[:, :, 2:5]),
        (["--lat=-45:15"], X[:, :, 2:5]),
        (["--lon", "45:180"], X[..., 1:5]),
        (["--level", "500:850"], X[:, 1:3]),
        (["--isel", "time=3:30:4", "--isel", "lon=1::3"], X[3:30:4, :, :, 1::3]),
        (["--isel", "lev=-1", "--time", "2001:", "--lat", "0:"], X[12:, 3:, :3]),
    ],
)
def test_each_choice_over_several_files(words, kept):
    save("late.nc", atmosphere(slice(17, None)))
    save("early.nc", atmosphere(slice(17)), "NETCDF3_CLASSIC")
    check_modes([".", *words], kept, ranks=2)
    assert output("mean").shape == kept.shape[1:]


@pytest.mark.parametrize("box", ["-90:45", "270:45", "90W:45E"])
def test_a_box_across_the_seam_comes_out_in_one_piece(box):
    check_modes([save("in.nc", atmosphere()), f"--lon={box}"], X[..., [6, 7, 0, 1]], ranks=3)
    assert list(np.diff(output("lon"))) == [45, 45, 45]
    assert output("lon")[0] % 360 == 270


@pytest.mark.parametrize(
    "levels",
    [
        ([500.0, 2000, 9000, 40000], {"units": "centimeters", "positive": "down"}),
        ([-5.0, -20, -90, -400], {"units": "m", "positive": "up"}),
        (np.float32([0.005, 0.02, 0.09, 0.4]), {"units": "km", "axis": "Z"}),
    ],
)
def test_levels_are_metres_whatever_the_file_has(levels):
    messages = check_modes([save("in.nc", atmosphere(levels=levels)), "--level", "20:90"], X[:, 1:3])
    assert "90 m" in messages


def test_cell_edges_come_from_the_whole_axis():
    bands = -np.diff(np.sin(np.radians([90, 60, 30, 0])))
    volumes = np.array([250, 325])[:, None, None] * bands[:, None]
    check_modes([save("in.nc", atmosphere()), "--level", "500:850", "--lat", "0:90"], X[:, 1:3, :3], volumes)


def test_a_mask_may_run_the_other_way_and_start_elsewhere():
    sea = np.random.default_rng(1).integers(0, 3, (6, 8)).astype("f4")
    turned = np.roll(np.where(sea == 2, np.nan, sea)[::-1], 4, axis=1)
    mask = {
        "y": ("y", LAT[::-1], {"units": "degrees_north"}),
        "x": ("x", LON - 180, {"units": "degrees_east"}),
        "sea": ("x y", turned.T, {}),
    }
    save("mask.nc", mask)
    check_modes(
        [save("in.nc", atmosphere()), "--mask", "mask.nc:sea"], np.where(sea == 1, X, np.nan), ranks=2
    )
    save("mask.nc", mask | {"y": ("y", LAT + 3, {"units": "degrees_north"})})
    assert "mask.nc" in refusal("in.nc", "--mask", "mask.nc:sea")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["--time", "1990:1995"], "2000-01"),
        (["--lat", "80:90"], "-75 to 75"),
        (["--lon", "10:20"], "0 to 315"),
        (["--level", "0:100"], "200 to 1000 hPa"),
        (["--isel", "lat=9:12"], "0 to 5"),
        (["--isel", "depth=0"], "lev"),
        (["--time", "2002:2000"], "Swap"),
        (["--time", "2001-13"], "1979:2020"),
        (["--lat", "0:100"], "-90 to 90"),
        (["--level", "500hPa"], "without units"),
    ],
)
def test_an_unusable_selection_says_what_would_do(words, advice):
    assert advice in refusal(save("in.nc", atmosphere()), *words, ranks=2)


def test_a_hundredth_of_the_chunks_reads_a_hundredth_of_the_bytes():
    eofkit(
        "synth",
        "-o",
        "in.nc",
        "--shape",
        "time=100,lat=100,lon=100",
        "--chunks",
        "time=10,lat=10,lon=10",
        "--deflate",
        1,
        "--noise",
        1,
    )
    counts = []
    for words in ([], ["--isel", "lat=20:30", "--isel", "time=50:60"]):
        eofkit("eof", "in.nc", *words, "-k", 2, "-o", "out.nc", "--stats", "stats.json", ranks=2)
        counts.append(json.loads(Path("stats.json").read_text()))
    assert [count["chunks_decoded"] for count in counts] == [1000, 10]
    assert counts[1]["bytes_read"] < 0.012 * counts[0]["bytes_read"]


def test_a_file_outside_the_period_is_not_read():
    save("a.nc", atmosphere(slice(12)))
    save("b.nc", atmosphere(slice(12, None)))
    eofkit("eof", "a.nc", "b.nc", "--time", "2000", "-o", "out.nc", "--stats", "stats.json")
    assert json.loads(Path("stats.json").read_text())["bytes_read"] == X[:12].nbytes
    with netCDF4.Dataset("out.nc") as out:
        assert out.inputs == "a.nc"


def test_levels_from_a_grid_file_select_in_each_of_several_variables():
    variables = atmosphere() | {"u": ("time lev lat lon", 2 * X, {})}
    save("grid.nc", {"lev": variables.pop("lev")})
    words = [save("in.nc", variables), "-v", "t", "-v", "u", "--grid", "grid.nc", "--level", "500:850"]
    eofkit("eof", *words, "-k", 2, "-o", "out.nc")
    assert list(output("lev")) == [85000, 50000]
