"""The pages of coupled modes and of a projection on them, and bootstrap intervals on the spectrum."""

import netCDF4
import numpy as np
import pytest
from kit import eofkit, gridded, output, save, signal
from test_report import numbers
from test_report_maps import DEPTH, EAST, NORTH, axes
from test_report_regression import locate

LAT, LON = np.arange(-20.0, 21, 5), np.arange(150.0, 281, 10)
STATIONS = np.array([[30.0, 35, 40, 45, 33], [-100, -90, -80, -110, -120]])


def two_fields():
    """An ocean with levels in K, and stations in mm that follow it two days later."""
    rng = np.random.default_rng(6)
    series = rng.normal(size=(82, 2)) * [3, 1]
    ocean = series[2:] @ rng.normal(size=(2, 4 * 9 * 14)) + rng.normal(size=(80, 4 * 9 * 14))
    rain = 100 * (series[:-2] @ rng.normal(size=(2, 5)) + 3 * rng.normal(size=(80, 5)))
    time = {"time": ("time", np.arange(80.0), {"units": "days since 2001-01-01"})}
    left = {"t": ("time depth lat lon", ocean.reshape(80, 4, 9, 14), {"units": "K"})} | axes(LAT, LON) | DEPTH
    right = {
        "rain": ("time station", rain, {"units": "mm", "coordinates": "lat lon"}),
        "lat": ("station", STATIONS[0], NORTH),
        "lon": ("station", STATIONS[1], EAST),
    }
    return save("left.nc", time | left), "--with", save("right.nc", time | right), "--lag", 2


def value_at(browser, figure, lat, lon):
    value, units = browser.point(figure, *locate(browser, figure, lat, lon)).split("\n")[-1].split()
    return numbers([value])[0], units


def heights(browser, selector, figure):
    """The tops and bottoms of some boxes, in the units of the figure's upright axis."""
    ticks = browser.each(f"#{figure} .y-axis text", "[+node.getAttribute('y'), +node.textContent]")
    ends = browser.each(
        f"#{figure} {selector}", "[node.getBBox().y, node.getBBox().y + node.getBBox().height]"
    )
    return np.polynomial.Polynomial.fit(*np.array(ticks).T, 1)(np.array(ends))


@pytest.mark.parametrize("words", [("mca", "-k", 3, "--surrogates", 39), ("cca", "--pcs", "4,3")])
def test_each_side_has_its_own_grid_units_and_dates(browser, words):
    eofkit(words[0], *two_fields(), *words[1:], "-o", "out.nc", "--report", "out.html", ranks=2)
    browser.open("out.html").choose("Level of left t", "depth 250 m")
    for kind, name in [("homogeneous", "eof"), ("heterogeneous", "heterogeneous")]:
        left, right = output(f"{name}_left")[1, 2, 6, 3], output(f"{name}_right")[1, 2]
        assert value_at(browser, f"{kind}2_left", 10, 180) == (pytest.approx(left, rel=0.06, abs=0.01), "K")
        assert value_at(browser, f"{kind}2_right", 40, -80) == (pytest.approx(right, rel=0.06, abs=1), "mm")
    own, other = (browser.each(f"#{kind}geneous1_right .colour-bar text") for kind in ("homo", "hetero"))
    assert own[:-1] == other[:-1]
    assert (own[-1][-21:], other[-1][-20:]) == ("the right series (mm)", "the left series (mm)")
    left, right = browser.each("[id^=homogeneous1]:is(figure)", "node.getBoundingClientRect().toJSON()")
    assert (left["top"], left["right"] < right["left"]) == (right["top"], True)
    assert browser.each("#mode1 figure[id*=section]", "node.id") == [
        "homogeneous-section1_left",
        "heterogeneous-section1_left",
    ]

    assert f"r = {output('correlation')[0]:.2f}" in browser.text("#pc1 .title")
    assert browser.each("#pc1 .legend") == ["left: t", "right: rain, 2 steps later"]
    lines = [line.split(": ") for line in browser.point("pc1", 64, 100).split("\n")]
    assert [line[0] for line in lines] == ["left, 2001-01-01", "right, 2001-01-03"]
    assert numbers(line[1] for line in lines) == pytest.approx(
        [output("pc_left")[0, 0], output("pc_right")[0, 0]], rel=0.01
    )

    assert heights(browser, ".share", "covariance")[:, 0] == pytest.approx(
        100 * output("squared_covariance_fraction"), abs=0.01
    )
    assert "estimate" not in browser.text("#spectrum")
    if words[0] == "mca":
        p = output("p_value")
        assert numbers(text[2:] for text in browser.each("#covariance .value")) == pytest.approx(p, rel=0.05)
        assert browser.each("#covariance .share", "node.getAttribute('fill') === '#fff'") == list(p > 0.05)
    else:
        assert "squared correlations" in browser.text("#covariance .title")


def test_an_estimated_total_is_marked(browser):
    eofkit("mca", *two_fields(), "-k", 1, "-o", "out.nc")
    with netCDF4.Dataset("out.nc", "a") as file:
        file["total_squared_covariance"].standard_error = 0.02 * output("total_squared_covariance")
    eofkit("report", "out.nc", "-o", "out.html")
    assert "standard error of 2.0%" in browser.open("out.html").text("#spectrum .note")
    assert "estimate" in browser.text("#covariance .title")
    assert browser.text("#mode1 h2 small").startswith("≈")


def test_several_variables_on_a_side(browser):
    x = signal(30, 5, 4)
    save("in.nc", gridded(x) | {"u": ("time lat lon", x[::-1], {})})
    eofkit(
        "mca",
        "in.nc",
        "-v",
        "t",
        "-v",
        "u",
        "--with",
        "in.nc",
        "-v",
        "u",
        "-k",
        1,
        "-o",
        "out.nc",
        "--report",
        "out.html",
    )
    figures = browser.open("out.html").each("figure[id^=homo]", "node.id")
    assert figures == ["homogeneous1_left_t", "homogeneous1_left_u", "homogeneous1_right"]


def test_a_projection_on_one_side(browser):
    eofkit("mca", *two_fields(), "-k", 2, "-o", "modes.nc")
    eofkit("project", "modes.nc", "right.nc", "--side", "right", "-o", "out.nc", "--report", "out.html")
    assert browser.open("out.html").text("#saved1 .title").startswith("Saved: right pattern 1 of rain")
    saved = output("eof_right", "modes.nc")[0, 2]
    assert value_at(browser, "saved1", 40, -80) == (pytest.approx(saved, rel=0.06), "mm")


def test_bootstrap_intervals_are_on_the_spectrum(browser):
    eofkit(
        "eof",
        save("in.nc", gridded(signal(60, 5, 4))),
        "-k",
        3,
        "--bootstrap",
        50,
        "--block",
        4,
        "-o",
        "out.nc",
        "--report",
        "out.html",
    )
    intervals = output("eigenvalue_interval")
    ends = heights(browser.open("out.html"), ".interval", "variance")
    assert ends[:, ::-1] == pytest.approx(100 * intervals / output("total_variance"), abs=0.01)
    cells = [numbers(cell.split()[::2]) for cell in browser.each("td:nth-child(5)")]
    assert np.array(cells) == pytest.approx(intervals, rel=0.01)
    assert "50 resamples, in blocks of 4 samples" in browser.text("#spectrum .note")
