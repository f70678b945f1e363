"""Which of a model's coordinates and sizes are the real ones."""

import numpy as np
import pytest
from analysis import band_areas, climate, monthly_times
from kit import LAT, LON, check_modes, eofkit, gridded, output, refusal, save, signal
from levels import FACES, NOMINAL, X, layered, middles, ocean, pairs

TIME = {"time": gridded(X)["time"]}
DEPTH = np.linspace(80, 3000, 20).reshape(5, 4)
PRESSURE = np.linspace(6e4, 1.02e5, 20).reshape(5, 4)
NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}


def check_layers(variables, thickness, *words):
    """The weights take the mean thickness, and an integral that of each step."""
    words = [save("in.nc", variables), "-v", "t", *words]
    check_modes(words, X, np.broadcast_to(thickness, X.shape).mean(axis=0) * band_areas(), rtol=1e-6)
    check_modes([*words, "--vertical", "integral"], (X * thickness).sum(axis=1), band_areas(), ranks=2)


def test_true_latitudes_beat_nominal_axes():
    lat = LAT[:, None] + np.array([0, 9, 14, 3])
    area = np.cos(np.radians(lat)) * [1, 2, 3, 4]
    variables = gridded(X[:, 0], {"coordinates": "geolon geolat"}) | {
        "geolat": ("lat lon", lat, NORTH),
        "geolon": ("lat lon", LON + 0 * lat, EAST),
        "areacello": ("lat lon", area, {"units": "m2"}),
    }
    words = [save("in.nc", variables), "-v", "t"]
    check_modes([*words, "--lat", "0:30"], np.where((lat >= 0) & (lat <= 30), X[:, 0], np.nan), area)
    check_modes([*words, "--weights", "coslat"], X[:, 0], np.cos(np.radians(lat)))


@pytest.mark.parametrize("blank", [-1, 0, np.nan])
def test_coordinates_blanked_over_land_leave_the_coast_its_size(blank):
    lon, lat = np.meshgrid(np.arange(150, 170.0), np.arange(-50, -35.0))
    land = (abs(lon - 158) < 4) & (abs(lat + 44) < 3)
    variables = TIME | {
        "nav_lat": ("y x", np.where(land, blank, lat), NORTH),
        "nav_lon": ("y x", np.where(land, blank, lon), EAST),
        "t": ("time y x", np.where(land, np.nan, signal(24, 15, 20)), {"coordinates": "nav_lat nav_lon"}),
    }
    eofkit("eof", save("in.nc", variables), "-o", "out.nc")
    expected = np.cos(np.radians(lat[~land]))
    np.testing.assert_allclose(output("weight")[~land], expected / expected.sum(), rtol=2e-3)


def test_a_hole_in_an_axis_belongs_to_no_cell():
    lon, x = np.r_[0:40:5, 320:360:5], signal(24, 5, 16)
    variables = gridded(x) | {"lon": ("lon", lon, EAST)}
    check_modes([save("in.nc", variables)], x, band_areas()[:, :1])


def test_a_nest_that_moves_is_refused():
    lon, lat = (np.tile(grid, (24, 1, 1)) for grid in np.meshgrid(LON, LAT))
    lon[12:] += 0.1
    variables = TIME | {
        "XLAT": ("time y x", lat, NORTH),
        "XLONG": ("time y x", lon, EAST),
        "t": ("time y x", X[:, 0], {"coordinates": "XLONG XLAT"}),
    }
    assert "moving nest" in refusal(save("in.nc", variables))


def test_a_depth_beats_a_level_index():
    depths = ("z", -middles(FACES), {"units": "m", "positive": "up", "bounds": "edges"})
    variables = layered((range(3), {"axis": "Z"}), Z=depths, edges=("z nv", -pairs(FACES), {}))
    check_layers(variables, NOMINAL)
    check_modes(["in.nc", "--level", "50:400"], X[:, 1:])


def test_levels_that_are_only_numbered_have_no_thickness():
    assert "only numbers its levels" in refusal(save("in.nc", layered(([1, 2, 3], {"axis": "Z"}))))


@pytest.mark.parametrize("name", ["thkcello", "e3t"])
@pytest.mark.parametrize("varies", [False, True])
def test_the_models_thickness_beats_the_nominal_one(name, varies):
    thickness = NOMINAL * np.random.default_rng(0).uniform(0.2, 1, X.shape if varies else X.shape[1:])
    dimensions = "time z lat lon" if varies else "z lat lon"
    check_layers(ocean(**{name: (dimensions, thickness, {"units": "m"})}), thickness)


def test_thickness_from_a_grid_file():
    thickness = NOMINAL * DEPTH / 3000
    grid = ocean(thkcello=("z lat lon", thickness, {"units": "m"}))
    save("grid.nc", {name: grid[name] for name in ("z", "z_bnds", "lat", "lon", "thkcello")})
    check_layers(ocean(), thickness, "--grid", "grid.nc")


def test_a_range_is_cut_by_the_sum_of_the_thicknesses():
    thickness = NOMINAL * DEPTH / 1500
    levels = (middles(FACES), {"units": "m", "positive": "down"})
    save("in.nc", layered(levels, e3t=("z lat lon", thickness, {"units": "m"})))
    within = np.diff(np.cumsum(np.r_[0 * thickness[:1], thickness], axis=0).clip(10, 100), axis=0)
    words = ["in.nc", "--vertical", "integral", "--level", "10:100"]
    check_modes(words, (X * within).sum(axis=1), band_areas(), ranks=2)


def test_thickness_from_volumes_and_areas():
    thickness = NOMINAL * DEPTH / 3000
    volumes = ("z lat lon", thickness * band_areas(), {"units": "m3"})
    check_layers(ocean(volcello=volumes, areacello=("lat lon", band_areas(), {"units": "m2"})), thickness)


def test_faces_that_lie_on_an_axis_of_their_own():
    levels = (middles(FACES), {"units": "m", "positive": "down", "edges": "z_i"})
    check_layers(layered(levels, z_i=("z_i", FACES, {})), NOMINAL)


def test_rechunk_keeps_a_thickness_that_varies():
    thickness = NOMINAL * np.random.default_rng(0).uniform(0.2, 1, X.shape)
    save("in.nc", ocean(e3t=("time z lat lon", thickness, {"units": "m"})))
    eofkit("rechunk", "in.nc", "-v", "t", "--chunks", "eof", "-o", "copy.nc")
    check_modes(["copy.nc", "-v", "t"], X, thickness.mean(axis=0) * band_areas())


def test_a_static_file_with_staggered_axes():
    static = {name: gridded(X)[name] for name in ("lat", "lon")} | {
        "areacello": ("lat lon", DEPTH, {}),
        "yq": ("yq", LAT + 2, NORTH),
        "xq": ("xq", LON + 2, EAST),
        "areacello_bu": ("yq xq", 1 / DEPTH, {}),
    }
    check_modes([save("in.nc", gridded(X[:, 0])), "--grid", save("static.nc", static)], X[:, 0], DEPTH)


def test_bounds_that_gained_a_time_axis():
    check_layers(ocean(z_bnds=("time z nv", np.tile(pairs(FACES), (24, 1, 1)), {})), NOMINAL)


def test_hybrid_levels_as_cam_writes_them():
    a, b = np.array([0.002, 0.15, 0.08, 0]), np.array([0, 0.05, 0.55, 1])
    surface = PRESSURE + 300 * np.sin(np.arange(24))[:, None, None]
    name = {"standard_name": "atmosphere_hybrid_sigma_pressure_coordinate", "units": "hPa"}
    variables = layered(
        (1000 * middles(a + b), name | {"formula_terms": "a: hyam b: hybm p0: P0 ps: PS"}),
        ilev=("ilev", 1000 * (a + b), name | {"formula_terms": "a: hyai b: hybi p0: P0 ps: PS"}),
        hyam=("z", middles(a), {}),
        hybm=("z", middles(b), {}),
        hyai=("ilev", a, {}),
        hybi=("ilev", b, {}),
        P0=("", 1e5, {"units": "Pa"}),
        PS=("time lat lon", surface, {"units": "Pa"}),
    )
    faces = (1e5 * a[:, None, None] + b[:, None, None] * surface[:, None]) / 100
    check_layers(variables, np.diff(faces, axis=1))
    upper = (X * np.diff(faces.clip(None, 500), axis=1)).sum(axis=1)
    check_modes(["in.nc", "-v", "t", "--vertical", "integral", "--level", "0:500"], upper, band_areas())
    del variables["PS"]
    assert "needs PS" in refusal(save("in.nc", variables))


def test_eta_levels_as_wrf_writes_them():
    steps = np.array([-0.1, -0.3, -0.6])
    variables = gridded(X) | {
        "t": ("time bottom_top lat lon", X, {}),
        "DNW": ("time bottom_top", np.tile(steps, (24, 1)), {}),
        "MUB": ("time lat lon", np.tile(PRESSURE, (24, 1, 1)), {"units": "Pa"}),
    }
    check_layers(variables, -steps[:, None, None] * PRESSURE / 100)


def test_s_levels_as_roms_writes_them():
    s, c = np.array([-1, -2 / 3, -1 / 3, 0]), np.array([-1, -0.4, -0.1, 0])
    zeta = np.sin(np.arange(24))[:, None, None] + 0 * DEPTH

    def terms(at):
        formula = f"s: {'z' if at == 'r' else 's_w'} C: Cs_{at} eta: zeta depth: h depth_c: hc"
        return {"standard_name": "ocean_s_coordinate_g2", "positive": "up", "formula_terms": formula}

    variables = layered(
        (middles(s), terms("r")),
        s_w=("s_w", s, terms("w")),
        Cs_r=("z", middles(c), {}),
        Cs_w=("s_w", c, {}),
        hc=("", 50.0, {"units": "m"}),
        h=("lat lon", DEPTH, {"units": "m"}),
        zeta=("time lat lon", zeta, {"units": "m"}),
    )
    stretch = (50 * s[:, None, None] + DEPTH * c[:, None, None]) / (50 + DEPTH)
    check_layers(variables, np.diff(stretch, axis=0) * (zeta + DEPTH)[:, None])

    variables["u"] = ("time z lat between", X[..., 1:], {})
    variables["between"] = ("between", middles(LON), EAST)
    depth = middles(DEPTH.T).T
    faces = depth * (50 * s[:, None, None] + depth * c[:, None, None]) / (50 + depth)
    weights = np.diff(faces, axis=0) * band_areas(LAT, middles(LON))
    check_modes([save("in.nc", variables), "-v", "u"], X[..., 1:], weights)


@pytest.mark.parametrize(
    ("levels", "units", "kept"), [([5, 300, 1500], "dbar", "0:400"), ([-1000, -850, -200], "hPa", "800:1000")]
)
def test_pressures_select_as_they_are_meant(levels, units, kept):
    check_modes([save("in.nc", layered((np.float32(levels), {"units": units}))), "--level", kept], X[:, :2])


# With the place of the grid's first cell, and its area over that of the last, from PROJ.
MAPPINGS = [
    (
        {  # As NSIDC writes it.
            "grid_mapping_name": "polar_stereographic",
            "straight_vertical_longitude_from_pole": 135.0,
            "longitude_of_projection_origin": -45.0,
            "standard_parallel": 70.0,
        },
        80.383982,
        118.300756,
        1.01591981,
    ),
    (
        {
            "grid_mapping_name": "polar_stereographic",
            "straight_vertical_longitude_from_pole": -45.0,
            "standard_parallel": 70.0,
            "latitude_of_projection_origin": 90.0,
        },
        80.383982,
        118.300756,
        1.01591981,
    ),
    (
        {
            "grid_mapping_name": "lambert_conformal_conic",
            "standard_parallel": 25.0,
            "longitude_of_central_meridian": 265.0,
            "earth_radius": 6371229.0,
        },
        33.923942,
        -91.788760,
        1.02391853,
    ),
    (
        {
            "grid_mapping_name": "lambert_conformal_conic",
            "standard_parallel": [-30.0, -60.0],
            "longitude_of_central_meridian": 135.0,
            "latitude_of_projection_origin": -40.0,
        },
        -30.764249,
        138.144483,
        1.03507065,
    ),
    (
        {"grid_mapping_name": "mercator", "standard_parallel": 20.0, "longitude_of_projection_origin": 110.0},
        9.574852,
        112.866778,
        1.02686838,
    ),
    (
        {
            "grid_mapping_name": "transverse_mercator",
            "scale_factor_at_central_meridian": 0.9996,
            "longitude_of_central_meridian": 15.0,
            "latitude_of_projection_origin": 49.0,
        },
        57.887799,
        20.062403,
        1.00662621,
    ),
    (
        {
            "grid_mapping_name": "albers_conical_equal_area",
            "standard_parallel": [29.5, 45.5],
            "longitude_of_central_meridian": -96.0,
            "latitude_of_projection_origin": 23.0,
        },
        32.028541,
        -92.808216,
        1.00000000,
    ),
    (
        {
            "grid_mapping_name": "lambert_azimuthal_equal_area",
            "longitude_of_projection_origin": 10.0,
            "latitude_of_projection_origin": 52.0,
        },
        60.885341,
        15.513656,
        1.00000000,
    ),
]


@pytest.mark.parametrize(("mapping", "lat", "lon", "areas"), MAPPINGS)
def test_a_grid_mapping_gives_places_and_areas(mapping, lat, lon, areas):
    variables = ocean(t=("time z y x", X, {"grid_mapping": "crs"}), crs=("", 0, mapping))
    del variables["lat"], variables["lon"]
    for name, kilometres in (("x", [300.0, 400, 500, 600]), ("y", [1000.0, 1100, 1200, 1300, 1400])):
        attributes = {"units": "km", "standard_name": f"projection_{name}_coordinate"}
        variables[name] = (name, kilometres, attributes)
    eofkit("eof", save("in.nc", variables), "-o", "out.nc")
    weights = output("weight")
    assert (output("lat")[0, 0], output("lon")[0, 0]) == pytest.approx((lat, lon), abs=1e-5)
    assert weights[:, 0, 0] / weights[0, -1, -1] == pytest.approx(areas * np.diff(FACES) / 20, rel=1e-6)
    edge = output("lat").mean() + 0.01
    north, words = output("lat") > edge, ["in.nc", "--lat", f"{edge}:90"]
    check_modes(words, np.where(north, X, np.nan), weights, rtol=1e-6)


@pytest.mark.parametrize("on_nodes", [False, True])
def test_a_mesh_as_fvcom_writes_it(on_nodes):
    x, y = np.array([0.0, 4, 4, 0, 1]), np.array([0.0, 0, 3, 3, 1])
    faces, areas = np.array([[1, 2, 5], [2, 3, 5], [3, 4, 5], [4, 1, 5]]), np.array([2, 4.5, 4, 1.5])
    if on_nodes:
        areas = np.bincount(faces.ravel() - 1, areas.repeat(3))
    values = signal(24, len(areas))
    variables = TIME | {
        "x": ("node", x, {"units": "meters"}),
        "y": ("node", y, {"units": "meters"}),
        "nv": ("three nele", faces.T.astype("i4"), {}),
        "t": ("time node" if on_nodes else "time nele", values, {}),
    }
    check_modes([save("in.nc", variables)], values, areas)

    depths = np.array([10.0, 30, 50, 20, 80])
    for powers in (np.ones(5), np.linspace(1, 2, 5))[: 1 + on_nodes]:
        sigma = -(np.array([[0], [0.1], [0.4], [1]]) ** powers)
        terms = {"positive": "up", "formula_terms": "sigma: siglay eta: zeta depth: h"}
        values = signal(24, 3, len(areas))
        variables |= {
            "h": ("node", depths, {"units": "m"}),
            "siglay": ("siglay node", middles(sigma), terms),
            "siglev": ("siglev node", sigma, terms),
            "t": (
                variables["t"][0].replace("siglay ", "").replace(" ", " siglay "),
                values,
                {"coordinates": "siglay"},
            ),
        }
        thickness = -np.diff(sigma, axis=0) * depths
        thickness = thickness if on_nodes else thickness[:, faces - 1].mean(axis=2)
        check_modes([save("in.nc", variables)], values, thickness * areas)


def test_the_areas_of_fesom_are_those_at_the_surface():
    values, areas = signal(24, 7), np.arange(1, 8.0)
    mesh = {
        "lat": ("nod2", np.linspace(-60, 60, 7), NORTH),
        "lon": ("nod2", np.linspace(0, 300, 7), EAST),
        "nod_area": ("nz nod2", [areas, areas * (areas > 3)], {}),
    }
    words = [save("in.nc", TIME | {"t": ("time nod2", values, {})}), "--grid", save("mesh.nc", mesh)]
    check_modes(words, values, areas)


def test_an_index_weighs_an_uneven_grid_by_area():
    lat, lon, time = np.array([22.0, 25, 30, 50, 78]), np.array([-80.0, -70, -20, 35]), monthly_times(48)
    variables = gridded(climate(time), time=time) | {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}
    eofkit("index", "nao", save("in.nc", variables), "-o", "out.nc")
    np.testing.assert_allclose(output("weight"), band_areas(lat, lon) / band_areas(lat, lon).sum())


def test_a_surface_for_each_member_is_averaged():
    sigma, x = np.array([0, 0.2, 0.5, 1]), signal(12, 2, 3, 5, 4)
    surfaces = np.stack([PRESSURE, PRESSURE[::-1] * 0.9])
    variables = gridded(x) | {
        "t": ("time member z lat lon", x, {}),
        "z": ("z", middles(sigma), {"positive": "down", "formula_terms": "sigma: sigma ps: ps"}),
        "sigma": ("z", middles(sigma), {}),
        "sigma_bnds": ("z nv", pairs(sigma), {}),
        "ps": ("member lat lon", surfaces, {"units": "Pa"}),
    }
    eofkit("eof", save("in.nc", variables), "-v", "t", "--sample-dim", "member", "-k", 2, "-o", "out.nc")
    volumes = np.diff(sigma)[:, None, None] * surfaces.mean(axis=0) * band_areas()
    np.testing.assert_allclose(output("weight"), volumes / volumes.sum(), rtol=1e-6)
