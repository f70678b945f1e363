"""Cell sizes on grids that are not latitude by longitude."""

import h5py
import netCDF4
import numpy as np
import pytest
from kit import check_modes, eofkit, gridded, output, refusal, save, signal

X = signal(20, 5, 6)
SIZES = np.random.default_rng(2).uniform(1, 3, (5, 6))
NORTH = {"units": "degrees_north"}
EAST = {"units": "degrees_east"}


def rotated(rlat, rlon):
    """Geographic coordinates on a sphere whose pole is tilted by 50 degrees."""
    phi, lam = np.meshgrid(np.radians(rlat), np.radians(rlon), indexing="ij")
    x, y, z = np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)
    c, s = np.cos(np.radians(50)), np.sin(np.radians(50))
    return np.degrees(np.arcsin(s * x + c * z)), np.degrees(np.arctan2(y, c * x - s * z))


RLAT, RLON = 30 + np.arange(5) * 0.5, np.arange(6) * 0.5
LAT, LON = rotated(RLAT, RLON)
TRUE_AREAS = np.cos(np.radians(RLAT))[:, None] * np.ones(6)


def curvilinear(x=X, lat=LAT, lon=LON, **attributes):
    return {
        "nav_lat": ("y x", lat, NORTH),
        "nav_lon": ("y x", lon, EAST),
        "t": ("time y x", x, {"coordinates": "nav_lat nav_lon"} | attributes),
    }


def weights_of(*words):
    eofkit("eof", *words, "-o", "out.nc", ranks=2)
    return output("weight")


@pytest.mark.parametrize(
    "measures",
    [
        {"TAREA": SIZES},
        {"e1t": SIZES / LAT, "e2t": LAT},
        {"pm": LAT / SIZES, "pn": 1 / LAT},
        {"areacello": SIZES},
    ],
    ids=["POP", "NEMO", "ROMS", "CMIP"],
)
def test_measures_in_the_file_or_in_a_grid_file(measures):
    variables = {name: ("y x", values, {}) for name, values in measures.items()}
    check_modes([save("in.nc", curvilinear() | variables), "-v", "t"], X, SIZES)
    check_modes([save("in.nc", curvilinear()), "--grid", save("grid.nc", variables)], X, SIZES, ranks=2)


def test_areas_from_corners():
    lat, lon = rotated(np.append(RLAT, 32.5) - 0.25, np.append(RLON, 3) - 0.25)
    variables = curvilinear()
    for name, edges in (("nav_lat", lat), ("nav_lon", lon)):
        corners = np.stack([edges[:-1, :-1], edges[:-1, 1:], edges[1:, 1:], edges[1:, :-1]], axis=-1)
        variables[name] = (*variables[name][:2], variables[name][2] | {"bounds": name + "_corners"})
        variables[name + "_corners"] = ("y x four", corners, {})
    np.testing.assert_allclose(weights_of(save("in.nc", variables)), TRUE_AREAS / TRUE_AREAS.sum(), rtol=1e-5)
    with netCDF4.Dataset("out.nc") as out:
        assert "corners" in out.weights
        assert out["nav_lat_corners"].shape == (5, 6, 4)


def test_areas_from_neighbours_and_from_rotated_axes():
    want = TRUE_AREAS / TRUE_AREAS.sum()
    np.testing.assert_allclose(weights_of(save("in.nc", curvilinear())), want, rtol=1e-4)
    axes = {
        "y": ("y", RLAT, {"standard_name": "grid_latitude", "units": "degrees"}),
        "x": ("x", RLON, {"standard_name": "grid_longitude", "units": "degrees"}),
    }
    np.testing.assert_allclose(weights_of(save("in.nc", curvilinear() | axes)), want, rtol=1e-12)


def test_a_box_on_a_curvilinear_grid():
    inside = (LAT >= 80.6) & (LON <= 9)
    assert 3 < inside.sum() < 20
    check_modes(
        [save("in.nc", curvilinear()), "--lat", "80.6:90", "--lon", "0:9"], np.where(inside, X, np.nan)
    )


def test_halo_columns_and_fold_rows_count_once():
    def with_halos(values):
        folded = np.concatenate([values, values[..., -1:, ::-1]], axis=-2)
        return np.concatenate([folded, folded[..., :2]], axis=-1)

    variables = curvilinear(with_halos(X), with_halos(LAT), with_halos(LON))
    once = np.pad(X, ((0, 0), (0, 1), (0, 2)), constant_values=np.nan)
    assert "Left out 18 points" in check_modes([save("in.nc", variables)], once, ranks=3)


def test_a_halo_of_zeros_gives_way_to_the_cell_that_it_copies():
    def with_halo(values, halo):
        return np.concatenate([halo * values[..., -1:], values], axis=-1)

    variables = curvilinear(with_halo(X, 0), with_halo(LAT, 1), with_halo(LON, 1))
    check_modes([save("in.nc", variables)], with_halo(X, np.nan), ranks=2)


def test_an_mpas_mesh_in_its_own_file():
    x = signal(20, 30, 3)
    thickness = np.random.default_rng(3).uniform(5, 50, x.shape)
    fields = {
        "t": ("time nCells nVertLevels", x, {}),
        "layerThickness": ("time nCells nVertLevels", thickness, {}),
    }
    mesh = {
        "latCell": ("nCells", np.radians(LAT.ravel()), {}),
        "lonCell": ("nCells", np.radians(LON.ravel()), {}),
        "areaCell": ("nCells", SIZES.ravel(), {}),
    }
    words = [save("in.nc", fields), "-v", "t", "--grid", save("mesh.nc", mesh)]
    check_modes(words, x, SIZES.reshape(30, 1) * thickness.mean(axis=0), ranks=2)
    check_modes([*words, "--lat", "81:90"], np.where(LAT.reshape(30, 1) >= 81, x, np.nan))


@pytest.mark.parametrize("location", ["face", "node"])
def test_a_ugrid_mesh(location):
    """The northern hemisphere as four triangles, of 30, 60, 120 and 150 degrees of longitude."""
    x = signal(20, 4 if location == "face" else 5)
    topology = {
        "cf_role": "mesh_topology",
        "node_coordinates": "east north",
        "face_node_connectivity": "nodes",
    }
    variables = {
        "mesh": ("", 0, topology),
        "north": ("node", [90.0, 0, 0, 0, 0], NORTH),
        "east": ("node", [0.0, 0, 30, 90, 210], EAST),
        "nodes": ("face three", np.int32([[1, 2, 3], [1, 3, 4], [1, 4, 5], [1, 5, 2]]), {"start_index": 1}),
        "t": (f"time {location}", x, {"mesh": "mesh", "location": location}),
    }
    areas = [30, 60, 120, 150] if location == "face" else [360, 180, 90, 180, 270]
    check_modes([save("in.nc", variables)], x, areas)


def test_a_reduced_gaussian_grid():
    counts = [4, 8, 8, 4]
    variables = {
        "lat": ("values", np.repeat([60.0, 20, -20, -60], counts), NORTH),
        "lon": ("values", np.concatenate([np.arange(count) * 360 / count for count in counts]), EAST),
        "t": ("time values", signal(20, 24), {"coordinates": "lat lon"}),
    }
    bands = np.diff(np.sin(np.radians([-80, -40, 0, 40, 80])))
    check_modes([save("in.nc", variables)], signal(20, 24), np.repeat(bands / counts, counts))


def test_scattered_points_with_no_sizes_ask_for_weights():
    variables = {
        "lat": ("cell", LAT.ravel(), NORTH),
        "lon": ("cell", LON.ravel(), EAST),
        "t": ("time cell", X.reshape(20, -1), {"coordinates": "lat lon", "cell_measures": "area: elsewhere"}),
    }
    assert "--grid" in refusal(save("in.nc", variables))


def test_weights_from_a_variable():
    save("in.nc", curvilinear())
    check_modes(["in.nc", "--weights", f"{save('w.nc', {'w': ('y', SIZES[:, 0], {})})}:w"], X, SIZES[:, :1])
    save("w.nc", {"w": ("y x", -SIZES, {})})
    assert "w.nc:w is -" in refusal("in.nc", "--weights", "w.nc:w", ranks=2)
    assert "never overwritten" in eofkit("eof", "in.nc", "--weights", "w.nc:w", "-o", "w.nc", status=2).stderr


def test_the_rows_of_a_bare_matrix_form_a_map_with_dates():
    cells = np.random.default_rng(4).permutation(30)[:26]
    with h5py.File("in.h5", "w") as file:
        file["rows"] = X.reshape(20, -1).T[cells]
    lines = [f"{row},{10 * (cell // 6)},{20 * (cell % 6)}\n" for row, cell in enumerate(cells)]
    with open("rows.csv", "w") as table:
        table.writelines(["row,lat,lon\n", *lines])
    x = np.where(np.isin(np.arange(30), cells).reshape(5, 6), X, np.nan)
    words = ["in.h5", "--row-coords", "rows.csv", "--time-axis", "1950-01,1month", "--time", "1950-03:"]
    check_modes(words, x[2:], np.cos(np.radians(10 * np.arange(5)))[:, None], ranks=3)
    with netCDF4.Dataset("out.nc") as out:
        assert out["eof"].dimensions == ("mode", "lat", "lon")
        assert str(netCDF4.num2date(out["time"][-1], out["time"].units)).startswith("1951-08-01")


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_first_of_equally_near_points_sets_the_sign(ranks):
    x = signal(20, 5, 4)
    x[:, 2, 1] = -x[:, 2, 0]
    eofkit("eof", save("in.nc", gridded(x)), "--sign", "5S,15E:-", "-k", 1, "-o", "out.nc", ranks=ranks)
    assert output("eof")[0, 2, 0] < 0 < output("eof")[0, 2, 1]
