"""GRIB's grids: where their points lie, and their areas."""

import numpy as np
import pytest
from analysis import band_areas
from grib_files import COLUMNS, LATITUDES, LONGITUDES, REGULAR, ROWS, daily, key_of, message, write
from kit import check_modes, eofkit, output, refusal, signal

X = signal(6, ROWS, COLUMNS).round(0)


def corner(which, latitude, longitude):
    return {
        f"latitudeOf{which}GridPointInDegrees": latitude,
        f"longitudeOf{which}GridPointInDegrees": longitude,
    }


def on_sphere(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def check_places(like, lat, lon, tolerance=1e-6):
    wanted = on_sphere(key_of(like, "latitudes"), key_of(like, "longitudes"))
    np.testing.assert_allclose(
        on_sphere(*np.broadcast_arrays(lat, lon)).reshape(-1, 3), wanted, atol=tolerance
    )


@pytest.mark.parametrize("mode", [0, 64, 128, 32, 16, 240])
def test_scanning_modes(mode):
    rows, columns = slice(None, None, -1 if mode & 64 else 1), slice(None, None, -1 if mode & 128 else 1)
    lat, lon, x = LATITUDES[rows], LONGITUDES[columns] - 20, X[:, rows, columns]
    stored = (x.swapaxes(1, 2) if mode & 32 else x).copy()
    if mode & 16:
        stored[:, 1::2] = stored[:, 1::2, ::-1]
    grid = (
        REGULAR | {"scanningMode": mode} | corner("First", lat[0], lon[0]) | corner("Last", lat[-1], lon[-1])
    )
    write("in.grib", daily(stored, grid=grid))
    check_modes(["in.grib"], x, band_areas(LATITUDES, LONGITUDES)[rows, columns], rtol=1e-5)
    np.testing.assert_allclose(output("latitude"), lat)
    np.testing.assert_allclose(output("longitude"), lon)
    check_modes(["in.grib", "--isel", "latitude=1:4", "--isel", "longitude=2:5"], x[:, 1:4, 2:5], rtol=1e-5)


@pytest.mark.parametrize("edition", [1, 2])
@pytest.mark.parametrize("kind", ["regular", "reduced"])
def test_gaussian_grids_have_the_weights_of_their_quadrature(kind, edition):
    keys = {"sample": f"{kind}_gg_pl_grib{edition}", "grid": {}}
    like = message(np.zeros(8192 if kind == "regular" else 6114), **keys)
    _, ring, counts = np.unique(key_of(like, "latitudes"), return_inverse=True, return_counts=True)
    x = signal(5, len(ring)).round(0)
    weights = (np.polynomial.legendre.leggauss(len(counts))[1] / counts)[ring]
    check_modes([write("in.grib", daily(x, **keys))], x, weights, rtol=1e-5)
    lat = output("latitude")[:, None] if kind == "regular" else output("latitude")
    # ecCodes goes by the last longitude, of which edition 1 keeps three decimals.
    check_places(like, lat, output("longitude"), np.radians(1e-3) if edition == 1 else 1e-6)


def test_a_sector_of_a_reduced_grid():
    rings = np.array([20, 27, 36])
    north = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(64)[0]))[::-1]
    grid = {"Nj": 3, "pl": rings} | corner("First", north[0], 15) | corner("Last", north[2], 80)
    messages = daily(signal(5, 16), sample="reduced_gg_pl_grib2", grid=grid | {"numberOfDataPoints": 16})
    eofkit("eof", write("in.grib", messages), "-k", 2, "-o", "out.nc")
    check_places(messages[0], output("latitude"), output("longitude"))


def projected(number, shape=6, **keys):
    grid = {"gridDefinitionTemplateNumber": number, "shapeOfTheEarth": shape, "Ni": COLUMNS, "Nj": ROWS}
    return grid | {"scanningMode": 64, "DxInMetres": 2e5, "DyInMetres": 1.5e5} | keys


def lambert(first, second):
    return {"Latin1InDegrees": first, "Latin2InDegrees": second, "LaDInDegrees": first, "LoVInDegrees": 265}


POLAR = {"LaDInDegrees": 60, "orientationOfTheGridInDegrees": 250}
PROJECTIONS = {
    "rotated": {"gridType": "rotated_ll", "latitudeOfSouthernPoleInDegrees": -40}
    | {"longitudeOfSouthernPoleInDegrees": 10}
    | REGULAR
    | {"latitudeOfLastGridPointInDegrees": 56, "longitudeOfLastGridPointInDegrees": 5}
    | {"iDirectionIncrementInDegrees": 1, "jDirectionIncrementInDegrees": 1},
    "tangent": projected(30, **lambert(25, 25), **corner("First", 50, 230)),
    "secant": projected(30, 5, **lambert(33, 45), **corner("First", 20, 280)),
    "north": projected(20, **POLAR, **corner("First", 30, 200)),
    "south": projected(
        20, **POLAR | {"LaDInDegrees": -60}, projectionCentreFlag=128, **corner("First", -40, 20)
    ),
    # ecCodes 2.28 takes the step along x for both.
    "mercator": projected(
        10, DyInMetres=2e5, LaDInDegrees=20, orientationOfTheGrid=0, **corner("First", 45, 355)
    ),
    "azimuthal": projected(
        140, 4, standardParallel=52_000_000, centralLongitude=10_000_000, **corner("First", 35, 2)
    ),
}


@pytest.mark.parametrize("name", PROJECTIONS)
def test_projected_grids(name):
    messages = daily(X, grid=PROJECTIONS[name])
    eofkit("eof", write("in.grib", messages), "-k", 2, "-o", "out.nc")
    check_places(messages[0], output("lat"), output("lon"))
    places = on_sphere(output("lat"), output("lon"))
    areas = np.linalg.norm(np.cross(*np.gradient(places, axis=(0, 1), edge_order=2)), axis=-1)
    np.testing.assert_allclose(output("weight")[0], areas / areas.sum(), rtol=2e-3)


def test_a_southern_cone_mirrors_the_northern_one():
    """ecCodes 2.28 misplaces the points of the southern one."""
    like = message(X[0], grid=projected(30, **lambert(30, 60), **corner("First", 20, 250)))
    grid = projected(30, **lambert(-30, -60), **corner("First", -20, 250), scanningMode=0)
    eofkit("eof", write("in.grib", daily(X, grid=grid)), "-k", 2, "-o", "out.nc")
    check_places(like, -output("lat"), output("lon"))


def test_a_projection_that_is_scanned_from_the_north_and_a_mask_that_is_not():
    like = message(X[0] * 0 + 1, grid=PROJECTIONS["tangent"], typeOfLevel="surface")
    lat, lon = (key_of(like, key).reshape(ROWS, COLUMNS)[::-1] for key in ("latitudes", "longitudes"))
    grid = PROJECTIONS["tangent"] | {"scanningMode": 0} | corner("First", lat[0, 0], lon[0, 0])
    eofkit("eof", write("in.grib", daily(X, grid=grid)), "-k", 2, "-o", "out.nc")
    check_places(like, output("lat")[::-1], output("lon")[::-1])
    assert "on another grid" in refusal("in.grib", "--mask", write("mask.grib", [like]) + ":t")


def test_what_has_no_grid_or_contradicts_itself_is_refused():
    spectral = message(np.ones(64 * 65), sample="sh_pl_grib2", grid={})
    assert "spherical harmonics" in refusal(write("in.grib", [spectral]))
    assert "jScansPositively" in refusal(write("in.grib", daily(X, grid=REGULAR | {"scanningMode": 64})))
