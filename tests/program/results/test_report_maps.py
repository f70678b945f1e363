"""Two blobs are planted on each kind of grid, and looked for where the map's own labels say that they are."""

import math

import numpy as np
import pytest
from kit import eofkit, save

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}


def blob(lat, lon, place, radius):
    lat, lon, (lat0, lon0) = np.radians(lat), np.radians(lon), np.radians(place)
    cosine = np.sin(lat) * np.sin(lat0) + np.cos(lat) * np.cos(lat0) * np.cos(lon - lon0)
    return np.exp(-((np.degrees(np.arccos(cosine.clip(-1, 1))) / radius) ** 4))


def planted(lat, lon, warm, cold, hole, radius):
    return np.where(
        blob(lat, lon, hole, radius) > 0.4,
        np.nan,
        2 * blob(lat, lon, warm, radius) - blob(lat, lon, cold, radius),
    )


def draw(browser, dimensions, pattern, coordinates, *words, **attributes):
    series = np.array([-1, 0, 1], "f4")  # With unit variance, so that the EOF is the pattern.
    variables = {
        "time": ("time", [0.0, 1, 2], {"units": "days since 2001-01-01"}),
        "t": (
            f"time {dimensions}",
            np.multiply.outer(series, pattern.astype("f4")),
            {"units": "K"} | attributes,
        ),
    }
    path = save("in.nc", variables | coordinates)
    eofkit("eof", path, "-k", 1, "--weights", "none", *words, "-o", "out.nc", "--report", "out.html")
    browser.open("out.html")


def axes(lat, lon):
    return {"lat": ("lat", lat, NORTH), "lon": ("lon", lon, EAST)}


def labels(browser, selector):
    return browser.each(selector, "[node.textContent, +node.getAttribute('x'), +node.getAttribute('y')]")


def degrees(label):
    number, side = label.split("°")
    return float(number) * (-1 if side in ("S", "W") else 1)


def along(ticks, value):
    (first, start), (second, end) = ticks[:2]
    return start + (value - first) / (second - first) * (end - start)


def x_of(browser, figure, lon):
    names, xs, _ = zip(*labels(browser, f"#{figure} .x-axis text"), strict=True)
    lons = np.unwrap([degrees(name) for name in names], period=360)
    return along(list(zip(lons, xs, strict=True)), lons.mean() + (lon - lons.mean() + 180) % 360 - 180)


def locate(browser, lat, lon):
    parallels = [(degrees(name), y) for name, _, y in labels(browser, "#eof1 .y-axis text")]
    return x_of(browser, "eof1", lon), along(parallels, lat)


def shades(browser, points, figure="eof1"):
    """Each is the commonest of a few pixels, because a line may cross one."""

    def name(red, green, blue):
        if abs(red - blue) > 60:
            return "red" if red > blue else "blue"
        return "white" if green > 235 else "grey" if red == green == blue == 184 else "other"

    nearby = [(x + dx, y + dy) for x, y in points for dx in (-1.5, 0, 1.5) for dy in (-1.5, 0, 1.5)]
    names = [name(*colour) for colour in browser.colours(figure, nearby)]
    return [max(names[i : i + 9], key=names[i : i + 9].count) for i in range(0, len(names), 9)]


def check_places(browser, warm, cold, hole, calm):
    points = [locate(browser, *place) for place in (warm, cold, hole, calm)]
    assert shades(browser, points) == ["red", "blue", "grey", "white"]
    assert browser.point("eof1", *points[0]).endswith("\n2 K")


PLACES = (35, -40), (-20, 178), (-40, 70), (10, -140)


@pytest.mark.parametrize("layout", ["from greenwich", "southwards", "transposed"])
def test_a_global_grid(browser, layout):
    lat = np.arange(-88.0, 90, 4)[:: -1 if layout == "southwards" else 1]
    lon = np.arange(0.0, 360, 4) - (0 if layout == "from greenwich" else 180)
    pattern = planted(lat[:, None], lon, *PLACES[:3], 15)
    draw(
        browser, *(("lon lat", pattern.T) if layout == "transposed" else ("lat lon", pattern)), axes(lat, lon)
    )
    check_places(browser, *PLACES)
    bar = browser.each("#eof1 .colour-bar text")
    assert bar[-1].endswith("(K)")
    ticks = [float(tick.replace("\N{MINUS SIGN}", "-")) for tick in bar[:-1]]
    assert (ticks[-1], ticks) == (2, [-tick for tick in reversed(ticks)])

    on_coast = "(node.style.strokeWidth = 2, node.isPointInStroke(new DOMPoint({}, {})))"
    for place, is_coast in [((-34.8, 20), True), ((8.1, 77.5), True), ((-30, -120), False)]:
        assert browser.each("#eof1 .coasts", on_coast.format(*locate(browser, *place))) == [is_coast]


@pytest.mark.parametrize(("start", "centre"), [(0, 0), (-180, 180)])
@pytest.mark.parametrize("is_cut_already", [False, True])
def test_a_box_across_the_seam(browser, start, centre, is_cut_already):
    lat, lon = np.arange(20.0, 71, 2), np.arange(0.0, 360, 2) + start
    lon = lon[abs((lon - centre + 180) % 360 - 180) <= (40 if is_cut_already else 180)]
    places = (43, centre - 1), (57, centre + 25), (33, centre - 25), (27, centre + 25)
    pattern = planted(lat[:, None], lon, *places[:3], 7)
    draw(browser, "lat lon", pattern, axes(lat, lon), "--lon", f"{centre - 40}:{centre + 40}")
    check_places(browser, *places)
    assert all(
        abs((degrees(name) - centre + 180) % 360 - 180) <= 40 for name in browser.each("#eof1 .x-axis text")
    )


@pytest.mark.parametrize("pole", [1, -1])
def test_a_polar_cap_is_seen_from_above(browser, pole):
    lat, lon = pole * np.arange(30.0, 91, 2), np.arange(0.0, 360, 3)
    pattern = planted(lat[:, None], lon, (pole * 60, 45), (pole * 60, -105), (pole * 60, 105), 12)
    draw(browser, "lat lon", pattern, axes(lat, lon))
    rim = {degrees(name): np.array(place) for name, *place in labels(browser, "#eof1 .meridian")}
    centre = (rim[0] + rim[180]) / 2
    (x0, y0), (x90, y90) = rim[0] - centre, rim[90] - centre
    assert np.sign(x0 * y90 - y0 * x90) == -pole  # From above the north pole, east is anticlockwise.
    points = [centre + 0.43 * ((rim[lon - 15] + rim[lon + 15]) / 2 - centre) for lon in (45, -105, 105, -15)]
    assert shades(browser, points) == ["red", "blue", "grey", "white"]


def rotated_grid(rlat, rlon, pole):
    """The true latitudes and longitudes of a grid whose north pole is elsewhere."""
    a, b = np.radians(np.meshgrid(rlat, rlon, indexing="ij"))
    tilt, turn = math.radians(90 - pole[0]), pole[1] + 180
    x, y, z = np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), np.sin(a)
    x, z = x * math.cos(tilt) - z * math.sin(tilt), x * math.sin(tilt) + z * math.cos(tilt)
    return np.degrees(np.arcsin(z)), np.degrees(np.arctan2(y, x)) + turn


@pytest.mark.parametrize("rows", [60, 480])
def test_a_curvilinear_globe_with_displaced_poles(browser, rows):
    step = 180 / rows
    lat, lon = rotated_grid(np.arange(step / 2 - 90, 90, step), np.arange(0, 360, step), (60, 100))
    coordinates = {"lat": ("j i", lat, NORTH), "lon": ("j i", lon, EAST)}
    draw(browser, "j i", planted(lat, lon, *PLACES[:3], 15), coordinates)
    check_places(browser, *PLACES)
    far_north = [locate(browser, lat, lon) for lat in (63, 75, 84) for lon in range(-175, 180, 10)]
    assert "grey" not in shades(browser, far_north)
    assert bool(browser.each("#reductions li")) == (rows > 60)


def test_a_rotated_pole_without_latitudes(browser):
    rlat, rlon = np.arange(-20.0, 21), np.arange(-25.0, 21)
    places = (52, 13), (41, -3), (62, 33), (38, 23)
    pattern = planted(*rotated_grid(rlat, rlon, (39.25, -162)), *places[:3], 4)
    coordinates = {
        "rlat": ("rlat", rlat, {"standard_name": "grid_latitude", "units": "degrees"}),
        "rlon": ("rlon", rlon, {"standard_name": "grid_longitude", "units": "degrees"}),
        "pole": ("", 0, {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}),
    }
    draw(browser, "rlat rlon", pattern, coordinates, grid_mapping="pole")
    check_places(browser, *places)


@pytest.mark.parametrize("cells", [3000, 150_000])
def test_a_mesh_in_radians(browser, cells):
    lat = np.arcsin(np.linspace(-1, 1, cells))
    lon = np.arange(cells) * math.pi * (3 - math.sqrt(5)) % (2 * math.pi)
    pattern = planted(np.degrees(lat), np.degrees(lon), *PLACES[:3], 15)
    is_sea = ~np.isnan(pattern)  # An ocean's mesh has no cells on land.
    coordinates = {
        "latCell": ("cell", lat[is_sea], {"units": "radians"}),
        "lonCell": ("cell", lon[is_sea], {"units": "radians"}),
    }
    draw(browser, "cell", pattern[is_sea], coordinates)
    check_places(browser, *PLACES)
    assert "grey" not in shades(browser, [locate(browser, 70, lon) for lon in range(-175, 180, 10)])
    assert bool(browser.each("#reductions li")) == (cells > 3000)


def test_stations_are_dots_with_names(browser):
    places = (5, 170), (-7, -165), (2, -175), (-2, 150)
    lat, lon = np.array([*places, (np.nan, np.nan)]).T
    names = np.array([b"<b>warm", b"cold", b"gone", b"calm", b"lost"]).view("S1").reshape(5, -1)
    coordinates = {
        "lat": ("station", lat, NORTH),
        "lon": ("station", lon, EAST),
        "name": ("station letter", names, {"cf_role": "timeseries_id"}),
    }
    draw(browser, "station", np.array([2, -1, np.nan, 0.01, 1]), coordinates)
    points = [locate(browser, *place) for place in places]
    assert shades(browser, points) == ["red", "blue", "grey", "white"]
    assert browser.point("eof1", *points[0]) == "<b>warm\n5°N, 170°E\n2 K"
    assert "leave out 1 point without coordinates" in browser.text("#notices")


DEPTHS = np.array([50.0, 150, 250, 350])
DEPTH = {"depth": ("depth", DEPTHS, {"units": "m", "positive": "down"})}


def y_of(browser, figure, depth):
    ticks = [(float(name), y) for name, _, y in labels(browser, f"#{figure} .y-axis text")]
    assert ticks[0][1] < ticks[1][1]  # Depth runs down.
    return along(ticks, depth)


def test_levels_can_be_chosen_and_cut(browser):
    lat, lon = np.arange(-88.0, 90, 4), np.arange(0.0, 360, 4)
    warm, cold = 2 * blob(lat[:, None], lon, (20, 100), 15), -blob(lat[:, None], lon, (-40, 250), 15)
    warm[lat == 20] *= 1.1  # The first section goes through the strongest column.
    pattern = np.array([cold, 0 * cold, warm, np.where(lon < 180, np.nan, 0 * cold)])
    draw(browser, "depth lat lon", pattern, axes(lat, lon) | DEPTH)
    points = [locate(browser, 20, 100), locate(browser, -40, 250)]
    assert shades(browser, points) == ["white", "blue"]

    def section_at(lon):
        points = [(x_of(browser, "section1", lon), y_of(browser, "section1", depth)) for depth in DEPTHS]
        return shades(browser, points, "section1")

    assert browser.text("#section1 .title").endswith("along 20°N")
    assert section_at(100) == ["white", "white", "red", "grey"]
    browser.point("eof1", *points[1], click=True)
    assert section_at(250) == ["blue", "white", "white", "white"]

    browser.choose("Level", "depth 250 m")
    assert shades(browser, points) == ["red", "white"]
    browser.choose("Section", "Zonal mean")
    south, north = ((x_of(browser, "section1", lat), y_of(browser, "section1", 250)) for lat in (-40, 20))
    assert shades(browser, [south, north], "section1") == ["white", "red"]
    assert float(browser.point("section1", *north).split()[0]) == pytest.approx(warm[27].mean(), rel=0.05)

    widths = np.array(browser.each("#levels1 .share", "+node.getAttribute('width')"))
    squares = np.nansum(pattern**2, axis=(1, 2))
    assert widths / widths.sum() == pytest.approx(squares / squares.sum(), abs=1e-4)


def test_latitude_against_depth(browser):
    lat = np.arange(60.0, -61, -10)
    pattern = np.outer([2, 0, 0, 0], lat == 40) - np.outer([0, 0, 1, 0], lat == -20)
    draw(browser, "depth lat", pattern, DEPTH | {"lat": ("lat", lat, NORTH)})
    points = [
        (x_of(browser, "eof1", lat), y_of(browser, "eof1", z)) for lat, z in [(40, 50), (-20, 250), (40, 250)]
    ]
    assert shades(browser, points) == ["red", "blue", "white"]


def test_points_without_geography_are_a_line(browser):
    draw(browser, "cell", np.where(np.arange(50) == 30, 2.0, -1.0), {})
    ticks = [(float(name), x) for name, x, _ in labels(browser, "#eof1 .x-axis text")]
    assert [browser.point("eof1", along(ticks, cell), 100) for cell in (29, 30)] == [
        "\N{MINUS SIGN}1 K",
        "2 K",
    ]
