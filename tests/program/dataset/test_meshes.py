"""The cells that regridding finds in each layout of grid."""

import numpy as np
import pytest
from kit import eofkit, output, refusal, save, signal
from spheres import (
    EAST,
    NORTH,
    TIME,
    around,
    corners_found,
    cover,
    cube,
    degrees,
    globe,
    on_axes,
    on_cells,
    regridded,
    triangulated,
    tripolar,
    unit,
    vectors,
)

same = np.testing.assert_allclose
LAT, LON = globe(12)
X = signal(6, 15, 30)


def test_axes_in_any_order_direction_and_convention():
    expected = regridded(on_axes(LAT, LON, X))
    halos = np.r_[29, 0:30, 0]
    unfilled = X[..., halos] * np.r_[0, np.ones(30), 0]
    half_cells = np.c_[np.r_[6, LON + 6], np.r_[LON + 6, 366]]
    for variables in (
        on_axes(LAT[::-1], np.roll(LON, 7)[::-1] - 360, np.roll(X, 7, -1)[:, ::-1, ::-1]),
        on_axes(LAT, LON) | {"t": ("lon time lat", X.transpose(2, 0, 1), {})},
        on_axes(LAT, np.r_[-6, LON, 366], unfilled),
        on_axes(LAT, np.r_[LON, 366], X[..., halos[1:]])
        | {"lon": ("lon", np.r_[LON, 366], EAST | {"bounds": "b"}), "b": ("lon two", half_cells, {})},
        on_cells(vectors(LAT[:, None], LON), x=X),
    ):
        same(regridded(variables), expected, rtol=1e-12)
        same(cover(), 1, rtol=1e-12)


def test_float32_leaves_no_gap_at_the_seam_or_the_poles():
    lat, lon = (axis.astype("f4") for axis in globe(180 / 77))
    assert np.isfinite(regridded(on_axes(lat, lon), "--min-cover", 1)).all()
    same(cover(), 1, rtol=1e-12)


def test_a_hole_in_an_axis_covers_nothing():
    regridded(on_axes(LAT, np.r_[5:60:10, 305:360:10]))
    same(cover().reshape(9, 18), np.tile(np.r_[1, 1, 1, np.zeros(12), 1, 1, 1], (9, 1)), atol=1e-12)


@pytest.mark.parametrize("fold", [0.5, 0], ids=["between_rows", "through_a_row"])
@pytest.mark.parametrize("halo", [0, 1])
def test_a_tripolar_grid_tiles_without_corners(fold, halo):
    j, i = np.ogrid[1 - fold : 20.1 + halo, -halo : 48 + halo]
    regridded(on_cells(tripolar(j, i + fold)))
    is_inside = np.arange(162) >= 4 * 18
    is_inside[[7 * 18, 7 * 18 + 9]] = fold or halo  # Else the two poles lie on the edge.
    same(cover()[is_inside], 1, rtol=1e-9)
    padded = tripolar(
        *np.meshgrid(np.r_[j[0] - 1, j[:, 0], j[-1] + 1], np.r_[-halo - 1 : 49 + halo] + fold, indexing="ij")
    )
    midway = around(unit(around(padded).sum(-2)))
    counts = output("mask_a", "map.nc").reshape(midway.shape[:2]) == 1
    assert counts.sum() == 48 * 20 - (0 if fold else 23)
    counts[0] = counts[19:, np.isin(i[0] % 24, (0, 1, 2, 22, 23))] = False  # The southern edge and the poles.
    same(corners_found().reshape(midway.shape)[counts], midway[counts], atol=1e-12)


def test_unfilled_halos_do_not_count():
    j, i = np.ogrid[0.5:21, -0.5:49]
    x = np.zeros((6, 21, 50))
    x[:, :-1, 1:-1] = signal(6, 20, 48)
    inner = regridded(on_cells(tripolar(j, i)[:-1, 1:-1], x=x[:, :-1, 1:-1]))
    same(regridded(on_cells(tripolar(j, i), x=x), ranks=2)[:, 4:], inner[:, 4:], rtol=1e-9)


@pytest.mark.parametrize("shape", [(6, 8, 8), (48, 8)], ids=["faces", "stacked"])
def test_a_cubed_sphere_tiles_without_corners(shape):
    centres = cube((np.arange(8) + 0.5) / 8).reshape(*shape, 3)
    regridded(on_cells(centres, "face y x"[-3 if len(shape) == 2 else 0 :]))
    same(cover(), 1, rtol=1e-9)
    # Lines bend between the faces, so there midway is up to a fifth of a step along the edge.
    same(corners_found(), around(cube(np.arange(9) / 8)).reshape(-1, 4, 3), atol=0.04)


ROW, COLUMN = np.ogrid[2:13, 0:49]
CORNERS = around(tripolar(ROW, COLUMN))
CENTRES = tripolar(ROW[1:] - 0.5, COLUMN[:, 1:] - 0.5)


@pytest.mark.parametrize("order", [[3, 2, 1, 0], [0, 1, 3, 2], [0, 3, 1, 2]])
def test_corners_in_any_order(order):
    expected = regridded(on_cells(CENTRES, corners=CORNERS))
    same(corners_found(), CORNERS.reshape(-1, 4, 3), atol=1e-12)
    same(regridded(on_cells(CENTRES, corners=CORNERS[:, :, order])), expected, rtol=1e-10)


def test_wrong_corners_give_way_to_those_midway():
    corners = CORNERS.copy()
    corners[4, 7, 1], corners[5, 20] = -corners[4, 7, 0], np.nan
    regridded(on_cells(CENTRES, corners=corners))
    same(corners_found(), CORNERS.reshape(-1, 4, 3), atol=0.01)
    path = save("in.nc", on_cells(CENTRES, corners=np.roll(CORNERS, 9, 1)))
    assert "do not enclose" in eofkit("prepare", path, "--to-grid", 20, "-o", "out.nc").stderr


def test_a_models_own_corners():
    lat, lon = degrees(tripolar(ROW, COLUMN)[1:, 1:])
    regridded(on_cells(CENTRES) | {"ULAT": ("y x", lat, NORTH), "ULONG": ("y x", lon, EAST)})
    same(corners_found()[48:], CORNERS[1:].reshape(-1, 4, 3), atol=1e-12)


@pytest.mark.parametrize("blank", [0, -1, np.nan])
def test_blanked_land_leaves_the_coast_its_cells(blank):
    variables = on_cells(CENTRES)
    for name in ("lat", "lon"):
        variables[name][1][3:6, 10:17] = variables[name][1][7, 30] = blank
    regridded(variables)
    is_sea = np.isfinite(variables["lat"][1]) & (variables["lat"][1] != blank)
    assert np.array_equal(output("mask_a", "map.nc"), is_sea.ravel())
    same(corners_found()[is_sea.ravel()], CORNERS[is_sea], atol=0.02)


def test_columns_cut_out_of_the_middle_cover_nothing():
    kept = np.r_[0:9, 37:48]
    regridded(on_cells(CENTRES[:, kept]))
    same(corners_found(), CORNERS[:, kept].reshape(-1, 4, 3), atol=0.02)


def rotated(has_places):
    axes = vectors([50.75, 0, 39.25], [18, 108, -162])
    variables = on_cells(vectors(LAT[:, None], LON) @ axes, "rlat rlon") | {
        "rlat": ("rlat", LAT, {"standard_name": "grid_latitude"}),
        "rlon": ("rlon", LON, {"standard_name": "grid_longitude"}),
        "pole": (
            "",
            0,
            {
                "grid_mapping_name": "rotated_latitude_longitude",
                "grid_north_pole_latitude": 39.25,
                "grid_north_pole_longitude": -162.0,
            },
        ),
        "t": ("time rlat rlon", X, {"grid_mapping": "pole"}),
    }
    if not has_places:
        del variables["lat"], variables["lon"]
    return variables, around(vectors(np.r_[-90:91:12][:, None], np.r_[0:361:12]) @ axes)


@pytest.mark.parametrize("has_places", [False, True])
def test_a_rotated_pole_gives_the_corners(has_places):
    variables, corners = rotated(has_places)
    regridded(variables)
    same(corners_found(), corners.reshape(-1, 4, 3), atol=1e-12)
    same(cover(), 1, rtol=1e-9)


def test_rings_are_boxes():
    counts = [6, 11, 16, 16, 11, 6]
    lat = np.repeat(np.arange(75.0, -90, -30), counts)
    lon = np.concatenate([np.arange(count) * 360 / count for count in counts])
    variables = on_cells(vectors(lat, lon), "cell") | {"lat": ("cell", lat, NORTH)}
    bands = regridded(variables | {"t": ("time cell", np.tile(lat, (6, 1)), {})}, to=10)
    same(bands[0], np.tile(np.repeat(np.arange(-75.0, 90, 30), 3)[:, None], 36), rtol=1e-12)
    same(cover(), 1, rtol=1e-12)


NODES, FACES = triangulated()
MIDDLES = unit(NODES[FACES].sum(1))


def ugrid(location):
    lat, lon = degrees(NODES)
    topology = {"cf_role": "mesh_topology", "face_node_connectivity": "faces", "node_coordinates": "nx ny"}
    return TIME | {
        "mesh": ("", 0, topology),
        "ny": ("node", lat, NORTH),
        "nx": ("node", lon, EAST),
        "faces": ("face four", np.c_[FACES + 1, -(FACES[:, 0] ** 0)], {"start_index": 1, "_FillValue": -1}),
        "t": (f"time {location}", signal(6, len(NODES if location == "node" else FACES)), {"mesh": "mesh"}),
    }


def in_radians(names, dimension, places):
    return {
        name: (dimension, np.radians(v), {"units": "radians"})
        for name, v in zip(names.split(), degrees(places), strict=True)
    }


def test_each_description_of_a_mesh_gives_the_same_cells():
    expected = regridded(on_cells(MIDDLES, "cell", NODES[FACES]))
    same(regridded(ugrid("face")), expected, rtol=1e-10)
    mpas = in_radians("latCell lonCell", "cell", MIDDLES) | in_radians("latVertex lonVertex", "vertex", NODES)
    mpas["verticesOnCell"] = ("cell most", np.c_[FACES + 1, FACES[:, 0] * 0 + len(NODES) + 1], {})
    mpas["nEdgesOnCell"] = ("cell", np.full(len(FACES), 3), {})
    icon = in_radians("clat clon", "cell", MIDDLES) | in_radians("vlat vlon", "vertex", NODES)
    for name, (_, _, attributes) in icon.items():
        attributes["standard_name"] = "grid_latitude" if name.endswith("lat") else "grid_longitude"
    icon["vertex_of_cell"] = ("nv cell", FACES.T + 1, {})
    field = TIME | {"t": ("time cell", signal(6, len(FACES)), {})}
    for mesh in (mpas, icon):
        same(regridded(field, "--grid", save("mesh.nc", mesh)), expected, rtol=1e-10)
        same(regridded(field | mesh, to="mesh.nc"), field["t"][1], rtol=1e-9)


def test_nodes_share_the_faces_as_their_weights_do():
    regridded(ugrid("node"))
    same(cover(), 1, rtol=1e-9)
    eofkit("eof", "in.nc", "-k", 1, "-o", "modes.nc")
    same(output("area_a", "map.nc") / (4 * np.pi), output("weight", "modes.nc"), rtol=0.02)
    north = FACES[MIDDLES[:, 2] > 0]
    regridded(ugrid("node") | {"faces": ("face three", north, {})}, to=10)
    same(cover().reshape(18, 36)[:, 0], np.repeat([0, 1], 9), atol=1e-9)


def test_the_rows_of_a_bare_matrix():
    lat, lon = (axis.ravel() for axis in np.meshgrid(LAT, LON, indexing="ij"))
    np.savetxt("rows.csv", np.c_[np.arange(450), lat, lon], "%g", ",", header="row,lat,lon", comments="")
    expected = regridded(on_axes(LAT, LON, X))
    same(
        regridded({"t": ("row sample", X.reshape(6, -1).T, {})}, "--row-coords", "rows.csv"),
        expected,
        rtol=1e-12,
    )


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (on_cells(MIDDLES, "station"), "no corners"),
        (on_cells(0 * MIDDLES + [1, 0, 0], "cell"), "all the same"),
        (on_axes(LAT[:1], LON), "lat has one value and no bounds"),
        (on_axes(LAT + 20, LON), "the coordinate lat holds 92"),
        (on_axes(LAT, LON) | {"t": ("time lat", X[..., 0], {})}, "lacks latitudes or longitudes"),
        (on_axes(LAT, LON) | {"t": ("time lat lon", X, {"coordinates": "geolat geolon"})}, "only nominal"),
    ],
)
def test_refusals(variables, message):
    error = refusal(save("in.nc", variables), "--to-grid", 20)
    assert "in.nc" in error
    assert message in error
