"""The page of a regression: where its dots fall, its slider, and the values under the pointer."""

import csv
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import netCDF4
import numpy as np
import pytest
from kit import eofkit, output, refusal, save
from test_report import numbers
from test_report_maps import (
    DEPTH,
    DEPTHS,
    EAST,
    NORTH,
    along,
    axes,
    blob,
    degrees,
    labels,
    rotated_grid,
    x_of,
    y_of,
)

LAT, LON = np.arange(-58.0, 60, 4), np.arange(2.0, 360, 4)
WARM = 20, 100


def table(series, names=("index",)):
    with open("series.csv", "w", newline="") as file:
        rows = zip(
            np.datetime64("2001-01-01") + np.arange(len(series)), series.reshape(len(series), -1), strict=True
        )
        csv.writer(file).writerows([("time", *names), *((day, *row) for day, row in rows)])
    return "series.csv"


def field(dimensions, x, coordinates):
    time = ("time", np.arange(len(x), dtype="f8"), {"units": "days since 2001-01-01"})
    return save(
        "in.nc", {"time": time, "t": (f"time {dimensions}", x.astype("f4"), {"units": "K"})} | coordinates
    )


def linked(slopes, samples=40):
    """A series, and a field with just these slopes on it. Where they are 0, p is 1."""
    series, noise = np.random.default_rng(1).normal(size=(2, samples))
    series = (series - series.mean()) / series.std(ddof=1)
    noise -= series * (noise @ series) / (samples - 1)
    return series, (np.multiply.outer(series, slopes).T + noise).T


def draw(browser, dimensions, slopes, coordinates, *words):
    series, x = linked(slopes)
    eofkit(
        "regress",
        table(series),
        field(dimensions, x, coordinates),
        *words,
        "-o",
        "out.nc",
        "--report",
        "out.html",
    )
    browser.open("out.html")


def dots_in(paths):
    return np.array(re.findall(r"M([\d.]+),([\d.]+)", "".join(paths)), float).reshape(-1, 2)


def dots(browser, figure):
    return dots_in(browser.each(f"#{figure} .stipple", "node.getAttribute('d')"))


def parallels(browser, figure):
    return [(degrees(name), y) for name, _, y in labels(browser, f"#{figure} .y-axis text")]


def locate(browser, figure, lat, lon):
    return x_of(browser, figure, lon), along(parallels(browser, figure), lat)


def dotted_places(browser, figure):
    """Latitudes and longitudes, by the map's own labels."""
    x, y = dots(browser, figure).T
    meridians = [(x_of(browser, figure, lon), lon) for lon in (90, 110)]
    return along([tick[::-1] for tick in parallels(browser, figure)], y), along(meridians, x) % 360


def test_dots_and_readout_are_those_of_the_file(browser):
    rng = np.random.default_rng(2)
    series = rng.normal(size=60)
    x = rng.normal(size=(60, len(LAT), len(LON))) + np.multiply.outer(
        series, blob(LAT[:, None], LON, WARM, 40)
    )
    x[:, 3, 5], x[:, 3, 9] = np.nan, 7
    eofkit(
        "regress",
        table(series),
        field("lat lon", x, axes(LAT, LON)),
        "-o",
        "out.nc",
        "--report",
        "out.html",
        ranks=2,
    )
    browser.open("out.html")
    significant = output("significant")[0] == 1
    lat, lon = dotted_places(browser, "slope1")
    is_clear = (abs((lat + 60) % 4 - 2) < 1.98) & (abs(lon % 4 - 2) < 1.98)  # Of the cells' edges.
    dotted = np.zeros_like(significant)
    dotted[((lat[is_clear] + 60) // 4).astype(int), (lon[is_clear] // 4).astype(int)] = True
    assert (dotted == significant).all()
    assert f"5% ({100 * output('significant_fraction')[0]:.1f}% of the points tested)" in browser.text(
        "#slope1 .legend"
    )

    p_values = output("p_value")[0]
    for p in (1e-4, 0.003, 0.05, 0.5):
        j, i = np.unravel_index(np.nanargmin(abs(np.log(p_values / p))), p_values.shape)
        _, *lines, verdict = browser.point("slope1", *locate(browser, "slope1", LAT[j], LON[i])).split("\n")
        shown = numbers([re.search(r" ([\N{MINUS SIGN}\d]\S*)", line)[1] for line in lines])
        stored = [output(name)[0, j, i] for name in ("slope", "correlation", "p_value", "effective_samples")]
        assert shown == pytest.approx(stored, rel=0.08)
        assert verdict == ("significant" if significant[j, i] else "not significant")
    assert browser.point("slope1", *locate(browser, "slope1", LAT[3], LON[5])).endswith("missing")
    assert browser.point("slope1", *locate(browser, "slope1", LAT[3], LON[9])).endswith("not tested")

    drawing = ElementTree.fromstring(browser.save("slope1", "SVG"))
    assert np.array_equal(
        dots_in(path.get("d") for path in drawing.findall(".//*[@class='stipple']")), dots(browser, "slope1")
    )
    assert "Dots: significant" in "".join(drawing.itertext())
    dot = dots(browser, "slope1")[0]
    assert max(browser.colours("slope1", [dot.tolist()])[0]) < 80

    browser.choose("Colours", "correlation")
    assert browser.each("#correlation1 .colour-bar text")[-1] == "correlation with index"
    assert len(dots(browser, "correlation1")) == len(lat)
    eofkit("report", "out.nc", "-o", "again.html", ranks=3)
    assert Path("again.html").read_bytes() == Path("out.html").read_bytes()


@pytest.mark.parametrize("layout", ["curvilinear", "mesh", "stations"])
def test_dots_on_cells_with_places_of_their_own(browser, layout):
    if layout == "curvilinear":
        dimensions, (lat, lon) = "j i", rotated_grid(np.arange(-88.5, 90, 3), np.arange(0, 360, 3), (60, 100))
    else:
        cells = 5000 if layout == "mesh" else 150
        dimensions, lat = "cell", np.degrees(np.arcsin(np.linspace(-0.99, 0.99, cells)))
        lon = np.arange(cells) * 137.508 % 360
    is_linked = blob(lat, lon, WARM, 30) > 1 / np.e
    draw(
        browser,
        dimensions,
        2.0 * is_linked,
        {"lat": (dimensions, lat, NORTH), "lon": (dimensions, lon, EAST)},
    )
    places = dotted_places(browser, "slope1")
    if layout == "stations":
        assert np.sort(places[0]) == pytest.approx(lat[is_linked], abs=0.01)
    else:
        assert blob(*places, WARM, 33).min() > 1 / np.e > blob(*places, WARM, 27).min()
        assert len(places[0]) > 500


def test_a_merged_cell_is_dotted_only_if_all_of_it_is_significant(browser):
    lat, lon = np.linspace(-59.7, 59.7, 200), np.linspace(0.45, 359.55, 400)
    is_odd = np.add.outer(np.arange(200), np.arange(400)) % 2
    draw(
        browser,
        "lat lon",
        2.0 * np.where(lon < 108, 1, is_odd * (lon < 240)),
        axes(lat, lon),
        "--lags=-10:10",
    )
    assert "averaged into" in browser.text("#reductions")
    assert os.path.getsize("out.html") < 10_000_000
    figure = "slope1_lag0"
    assert 104 < dotted_places(browser, figure)[1].max() < 108
    assert "every point merged here" in browser.text(f"#{figure} .legend")
    *_, p, _, verdict = browser.point(figure, *locate(browser, figure, 0, 170)).split("\n")
    assert (p, verdict) == ("p ≤ 1", "significant at 50% of its points")


def test_dots_in_sections(browser):
    slopes = np.zeros((4, len(LAT), len(LON)))
    slopes[1, 20], slopes[2, 20, :45] = 2, 3  # A whole parallel, and half of it.
    draw(browser, "depth lat lon", slopes, axes(LAT, LON) | DEPTH)
    figure = "slope-section1"

    def dotted_levels():
        y = dots(browser, figure)[:, 1:]
        return abs(y - [y_of(browser, figure, depth) for depth in DEPTHS]).argmin(axis=1)

    assert (len(dots(browser, "slope1")), set(dotted_levels())) == (0, {1, 2})
    assert dots(browser, figure)[dotted_levels() == 2, 0].max() == pytest.approx(
        x_of(browser, figure, 180) - 2.5, abs=2.5
    )
    browser.choose("Section", "Zonal mean")
    assert set(dotted_levels()) == {1}
    text = browser.point(figure, x_of(browser, figure, LAT[20]), y_of(browser, figure, 250))
    assert text.endswith("significant at 50% of its points")
    browser.choose("Level", "depth 150 m")
    assert dotted_places(browser, "slope1")[0] == pytest.approx(LAT[20], abs=2)


@pytest.mark.parametrize("dimensions", ["cell", "row cell"])
def test_dots_without_geography(browser, dimensions):
    slopes = 2.0 * np.isin(np.arange(50), (10, 30))
    draw(browser, dimensions, slopes if dimensions == "cell" else np.tile(slopes, (3, 1)), {})
    ticks = [(x, float(name)) for name, x, _ in labels(browser, "#slope1 .x-axis text")]
    assert set(along(ticks, dots(browser, "slope1")[:, 0]).round()) == {10, 30}


def test_the_slider_keeps_one_scale_and_works_by_keyboard(browser):
    rng = np.random.default_rng(3)
    series = rng.normal(size=202)
    x = 0.1 * rng.normal(size=(200, len(LAT), len(LON)))
    x += np.multiply.outer(series[:-2], 2 * blob(LAT[:, None], LON, (0, 180), 30))  # Two days later.
    eofkit(
        "regress",
        table(series[2:]),
        field("lat lon", x, axes(LAT, LON)),
        "--lags=-3:4",
        "-o",
        "out.nc",
        "--report",
        "out.html",
    )
    browser.open("out.html")
    assert browser.each("td")[:3] == ["index", "+2 days", "198"]
    bar = browser.each("#slope1_lag0 .colour-bar text")
    browser.focus("input[name=Lag]")
    browser.press("ArrowRight", "ArrowRight")
    assert browser.text("nav output") == "+2 days"
    figure = "slope1_lag2"
    assert browser.text(f"#{figure} .title") == "t on index, lag +2 days (the series leads)"
    assert (browser.each(f"#{figure} .colour-bar text"), bar[-2]) == (bar, "2")
    assert len(dots(browser, figure)) > 500

    browser.focus(f"#{figure} svg")
    browser.press("ArrowUp", "ArrowRight")
    place, slope, *_, verdict = browser.text("#readout").split("\n")
    assert (place, verdict) == ("2°N, 178°W", "significant")
    assert float(slope.split()[1]) == pytest.approx(output("slope")[0, 5, 15, 45], rel=0.04)


def test_many_lags_are_thinned_around_zero(browser):
    rng = np.random.default_rng(4)
    lat = np.arange(-88.0, 90, 4)
    inputs = (
        table(rng.normal(size=(90, 4)), "abcd"),
        field("lat lon", rng.normal(size=(90, 45, 90)), axes(lat, LON)),
    )
    eofkit("regress", *inputs, "--lags=-45:50", "-o", "out.nc", "--report", "out.html")
    assert os.path.getsize("out.html") < 10_000_000
    assert "48 of the 96 lags" in browser.open("out.html").text("#reductions")
    assert browser.text("nav output") == "0"
    browser.focus("input[name=Lag]")
    browser.press("Home")
    figure = "slope4_lag-44"
    slope = browser.point(figure, *locate(browser, figure, 0, 102)).split("\n")[1]
    assert numbers([slope.split()[1]])[0] == pytest.approx(output("slope")[3, 1, 22, 25], abs=0.01)


def test_names_of_series_stay_text(browser):
    names = ["""</script><img src=x onerror=1>""", 'Niño 3.4, "&amp;" {{data}}']
    x = np.random.default_rng(5).normal(size=(30, 5))
    eofkit(
        "regress",
        table(x[:, :2], names),
        field("cell", x, {}),
        "--lags",
        "0:1",
        "-o",
        "out.nc",
        "--report",
        "out.html",
    )
    assert browser.open("out.html").each("#modes h2", "node.firstChild.textContent") == names
    assert browser.each("td:first-child") == browser.each("[id^=pc] .title") == names
    assert (browser.each("img"), len(browser.each("script", "1"))) == ([], 3)
    assert names[0] in "".join(ElementTree.fromstring(browser.save("slope1_lag0", "SVG")).itertext())


@pytest.mark.parametrize("name", ["p_value", "slope", "series_name", "samples", "newer"])
def test_a_file_that_does_not_fit_is_refused(name):
    series, x = linked(np.arange(5.0))
    eofkit("regress", table(series), field("cell", x, {}), "-o", "out.nc")
    with netCDF4.Dataset("out.nc", "a") as file:
        if name == "newer":
            file.eofkit_regression_version = np.int32(2)
        else:
            file.renameVariable(name, "other")
    cause = "Use a newer eofkit" if name == "newer" else f"out.nc: {name} is missing"
    assert cause in refusal("out.nc", run="report", to="out.html", ranks=2)
