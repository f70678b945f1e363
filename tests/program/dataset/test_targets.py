"""What --to-grid takes for a grid, and the field that it makes on it."""

import netCDF4
import numpy as np
import pytest
from kit import check_modes, eofkit, output, refusal, save, signal
from spheres import (
    EAST,
    NORTH,
    TIME,
    around,
    cube,
    degrees,
    globe,
    on_axes,
    on_cells,
    regridded,
    tripolar,
    vectors,
)

same = np.testing.assert_allclose
SOURCE = on_axes(*globe(15))
LAT, LON = globe(30)
ROW, COLUMN = np.ogrid[2:13, 0:49]
CORNERS = around(tripolar(ROW, COLUMN))
CENTRES = tripolar(ROW[1:] - 0.5, COLUMN[:, 1:] - 0.5)
POLE = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 40.0,
    "grid_north_pole_longitude": -170.0,
}
ROTATED = {
    "rlat": ("rlat", np.arange(-20.0, 21, 10), {"standard_name": "grid_latitude"}),
    "rlon": ("rlon", np.arange(-30.0, 31, 10), {"standard_name": "grid_longitude"}),
    "pole": ("", 0, POLE),
}


def scrip(centres, corners, units="degrees"):
    scale = 1 if units == "degrees" else np.pi / 180
    variables = {"grid_dims": ("grid_rank", centres.shape[-2::-1], {})}
    for name, middles, edges in zip(("lat", "lon"), degrees(centres), corners, strict=True):
        variables[f"grid_center_{name}"] = ("grid_size", scale * middles.ravel(), {"units": units})
        variables[f"grid_corner_{name}"] = (
            "grid_size grid_corners",
            scale * edges.reshape(-1, 4),
            {"units": units},
        )
    return variables


def test_any_file_on_the_grid_will_do(web):
    expected = regridded(SOURCE, to=30)
    same(output("lon_bnds"), np.c_[LON - 15, LON + 15])
    axes = {"lat": ("lat", LAT, NORTH), "lon": ("lon", LON, EAST)}
    levels = {"z": ("z", [1.0, 2], {"positive": "down"}), "u": ("z lat lon", np.ones((2, 6, 12)), {})}
    save("many.nc", on_axes(LAT, LON) | levels | {"v": ("time z lat lon", signal(6, 2, 6, 12), {})})
    eofkit("eof", "many.nc", "-v", "t", "-k", 2, "-o", "modes.nc")
    eofkit("rechunk", "many.nc", "-v", "t", "--chunks", "time=1", "-o", "store.zarr")
    corners = np.broadcast_arrays(LAT[:, None, None] + [-15, -15, 15, 15], LON[:, None] + [-15, 15, 15, -15])
    save("scrip.nc", scrip(vectors(LAT[:, None], LON), corners, "radians"))
    others = save("bare.nc", axes), save("static.nc", axes | levels), f"{web.url}/bare.nc"
    for target in ("many.nc", "modes.nc", "store.zarr", "scrip.nc", *others):
        same(regridded(SOURCE, to=target, ranks=2 if "http" in target else 1), expected, rtol=1e-12)


def test_cells_become_clean_cf():
    stale = {"grid_mapping": "crs", "cell_measures": "area: area", "coordinates": "height"}
    source = SOURCE | {
        "t": (*SOURCE["t"][:2], stale),
        "crs": ("", 0, {"grid_mapping_name": "latitude_longitude"}),
        "area": ("lat lon", np.ones((12, 24)), {}),
        "height": ("", 2.0, {"units": "m", "positive": "up"}),
    }
    expected = regridded(source, to=save("cells.nc", on_cells(CENTRES, corners=CORNERS)))
    with netCDF4.Dataset("out.nc") as file:
        assert file["t"].dimensions == ("time", "y", "x")
        assert file["t"].coordinates == "lat lon height"
        assert not {"grid_mapping", "cell_measures"} & set(file["t"].ncattrs())
        assert not {"crs", "area"} & set(file.variables)
    same(vectors(output("lat_bnds"), output("lon_bnds")), CORNERS, atol=1e-12)
    same(regridded(source, to=save("scrip.nc", scrip(CENTRES, degrees(CORNERS)))), expected, rtol=1e-12)
    check_modes(
        ["in.nc", "-v", "t", "--to-grid", "cells.nc"],
        expected,
        output("area_b", "map.nc").reshape(10, 48),
        ranks=2,
    )


def test_a_map_keeps_its_axes_and_its_mapping():
    regridded(SOURCE, to=save("bare.nc", ROTATED))
    with netCDF4.Dataset("out.nc") as file:
        assert file["t"].dimensions == ("time", "rlat", "rlon")
        assert file[file["t"].grid_mapping].__dict__ == POLE
    same(output("rlon"), ROTATED["rlon"][1])
    same([output("lat")[2, 3], output("lon")[2, 3]], [50, 10])


def test_three_horizontal_axes():
    target = save("cube.nc", on_cells(cube((np.arange(4) + 0.5) / 4), "face y x"))
    assert regridded(SOURCE, to=target).shape == (6, 6, 4, 4)
    before, after = (output(f"area_{side}", "map.nc") for side in "ab")
    same(output("t").reshape(6, -1) @ after, SOURCE["t"][1].reshape(6, -1) @ before, rtol=1e-10)


@pytest.mark.parametrize("chunks", ["face=1,y=3", "face=4,y=8,x=5"])
def test_faces_give_what_their_cells_do_in_a_list(chunks):
    centres, corners = cube((np.arange(8) + 0.5) / 8), around(cube(np.arange(9) / 8))
    x = signal(6, 6, 2, 8, 8)
    faces = on_cells(centres, "face y x", corners) | {"t": ("time face z y x", x, {"coordinates": "lat lon"})}
    eofkit("rechunk", save("faces.nc", faces), "--chunks", chunks, "-o", "chunked.nc")
    listed = on_cells(centres.reshape(-1, 3), "cell", corners.reshape(-1, 4, 3))
    listed["t"] = ("time z cell", x.swapaxes(1, 2).reshape(6, 2, -1), {"coordinates": "lat lon"})
    expected = regridded(listed, "--lat", "20:70")
    eofkit("prepare", "chunked.nc", "--to-grid", 20, "--lat", "20:70", "-o", "out.nc", ranks=2)
    same(output("t"), expected, rtol=1e-12)
    expected = regridded(SOURCE, "--lat", "20:70", to=save("listed.nc", listed))
    same(regridded(SOURCE, "--lat", "20:70", to="faces.nc", ranks=2).reshape(6, -1), expected, rtol=1e-12)


def test_stations_keep_their_names():
    names = np.array([list("ab"), list("cd")], "S1")
    stations = on_cells(vectors([7.0, -37], [22.0, 98]), "site")
    target = save("sites.nc", stations | {"name": ("site length", names, {"cf_role": "timeseries_id"})})
    same(regridded(SOURCE, "--regrid-method", "nearest", to=target), SOURCE["t"][1][:, [6, 3], [1, 6]])
    with netCDF4.Dataset("out.nc") as file:
        assert netCDF4.chartostring(file["name"][:]).tolist() == ["ab", "cd"]
    assert "sites.nc: its points have no corners" in refusal("in.nc", "--to-grid", target, ranks=2)


def test_of_several_grids_that_of_the_variable_is_taken():
    staggered = on_axes(LAT, LON) | {"xu": ("xu", LON + 15, EAST), "u": ("time lat xu", signal(6, 6, 12), {})}
    regridded(SOURCE, to=save("both.nc", staggered))
    same(output("lon"), LON)
    assert "it has 2 grids, those of t, u" in refusal("in.nc", "--to-grid", "both.nc", ranks=2)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (7, "does not divide 180 degrees, as 6.923077 does"),
        (1e-5, "6.48e+14 cells"),
        (100, "as 90 does"),
        ("times.nc", "times.nc: it has no latitudes"),
    ],
)
def test_refusals(target, message):
    save("times.nc", TIME)
    assert message in refusal(save("in.nc", SOURCE), "--to-grid", target)


X = signal(6, 3, 12, 24)
SURFACE = 9e4 + 1e4 * np.random.default_rng(1).random((6, 1, 12, 24))
FACES = np.array([0, 0.1, 0.5, 1])
THICKNESS = np.diff(FACES)[:, None, None] * SURFACE
AREA = np.diff(np.sin(np.radians(np.r_[-90:91:15])))[:, None] * np.ones(24)
LEVELS = {"t": ("time z lat lon", X, {}), "z": ("z", [0.05, 0.3, 0.75], {"positive": "down", "units": "m"})}
SIGMA = LEVELS | {
    "z": ("z", LEVELS["z"][1], {"positive": "down", "bounds": "z_bnds", "formula_terms": "sigma: z ps: ps"}),
    "z_bnds": ("z two", np.c_[FACES[:-1], FACES[1:]], {}),
}


def coarse(x):
    """Area sums over blocks of two by two."""
    return (x * AREA).reshape(*x.shape[:-2], 6, 2, 12, 2).sum((-3, -1))


@pytest.mark.parametrize(
    "layers",
    [
        SIGMA | {"ps": ("time lat lon", SURFACE[:, 0], {"units": "Pa"})},
        LEVELS | {"thkcello": ("time z lat lon", THICKNESS, {"units": "m"})},
        LEVELS | {"volcello": ("lat lon z", (THICKNESS.mean(0) * AREA).transpose(1, 2, 0), {})},
    ],
    ids=["formula", "thickness", "volume"],
)
def test_layers_take_their_thickness_along(layers):
    words = [save("in.nc", SOURCE | layers), "-v", "t", "--to-grid", 30, "--isel", "z=1:"]
    check_modes(words, (coarse(X) / coarse(np.ones((12, 24))))[:, 1:], coarse(THICKNESS.mean(0))[1:], ranks=2)
    if "z_bnds" in layers:
        same(output("z_bnds"), layers["z_bnds"][1][1:])


def test_layers_without_a_thickness_are_refused():
    assert "needs ps" in refusal(save("in.nc", SOURCE | SIGMA), "--to-grid", 30)
