"""The pages of Hilbert and extended EOFs, POPs and low-frequency components, with planted waves."""

import os
import time
from xml.etree import ElementTree

import netCDF4
import numpy as np
import pytest
from kit import eofkit, output, save
from test_report import numbers
from test_report_coupled import heights
from test_report_maps import DEPTH, EAST, NORTH, axes, shades
from test_report_regression import locate

LAT, LON = np.arange(-30.0, 31, 10), np.arange(5.0, 360, 10)
HILBERT, POP, EMBED = ("eof", "--hilbert", "-k", 2), ("pop", "--pcs", 3), ("eof", "--embed", 12, "-k", 3)


def wave(lat=LAT[:, None], lon=LON, period=24, eastward=1, samples=240):
    """Wavenumber 1 with an amplitude of 3 K at 0°N 185°E, over a weaker pattern that decays, and noise."""
    t, rng = np.arange(samples), np.random.default_rng(3)
    size = 3 * np.exp(-((lat / 15) ** 2)) * (0.8 + 0.2 * np.cos(np.radians(lon - 185)))
    x = size * np.cos(np.add.outer(-2 * np.pi * t / period, eastward * np.radians(lon - 185) + 0 * lat))
    slow = np.convolve(rng.normal(size=samples + 19), 0.7 ** np.arange(20), "valid")
    return x + np.multiply.outer(0.2 * slow, lat / 30 + 0 * lon) + 0.02 * rng.normal(size=x.shape)


def field(x, dimensions="lat lon", coordinates=None):
    time = ("time", np.arange(len(x), dtype="f8"), {"units": "days since 2001-01-01"})
    variable = (f"time {dimensions}", x.astype("f4"), {"units": "K"})
    return {"time": time, "t": variable} | (coordinates or axes(LAT, LON))


def draw(browser, words, variables, *more, **options):
    path = save("in.nc", variables)
    eofkit(words[0], path, *words[1:], *more, "-o", "out.nc", "--report", "out.html", **options)
    return browser.open("out.html")


def go_to(browser, frame, mode=1):
    browser.focus(f"#mode{mode} .player input")
    browser.press("Home", *["ArrowRight"] * frame)
    return browser.text(f"#mode{mode} .player output")


def moving_map(browser):
    return browser.each("#mode1 figure", "node.id")[0]


def lines_at(browser, figure, lat, lon):
    return browser.point(figure, *locate(browser, figure, lat, lon)).split("\n")[1:]


def crest(browser, figure):
    """The longitude of wavenumber 1's crest along the equator."""
    lons = np.array([5, 95, 185, 275])
    values = numbers(lines_at(browser, figure, 0, lon)[0].split()[0] for lon in lons)
    return np.angle(values @ np.exp(1j * np.radians(lons)), deg=True)


def turned(degrees):
    return (degrees + 180) % 360 - 180


@pytest.mark.parametrize("words", [HILBERT, POP, EMBED], ids=["hilbert", "pop", "embed"])
@pytest.mark.parametrize("eastward", [1, -1])
def test_a_mode_plays_the_way_that_its_wave_travels(browser, words, eastward):
    draw(browser, words, field(wave(eastward=eastward)), ranks=2 if eastward < 0 else 1)
    start, bar = crest(browser, moving_map(browser)), browser.each("#mode1 .colour-bar")[0]
    assert go_to(browser, 6) == ("+6 days" if words == EMBED else "90°, 6 days")
    assert turned(crest(browser, moving_map(browser)) - start) == pytest.approx(90 * eastward, abs=5)
    assert browser.each("#mode1 .colour-bar")[0] == bar
    assert browser.each(".warning") == []


def test_a_lag_that_aliases_a_pop_does_not_reverse_it(browser):
    draw(browser, POP, field(wave(period=8)), "--lag", 6)
    assert output("period")[0] == pytest.approx(24, rel=0.01)
    assert "turns once in 8 days" in browser.text("#mode1 .warning")
    start = crest(browser, "cycle1")
    assert go_to(browser, 6) == "90°, 2 days"
    assert turned(crest(browser, "cycle1") - start) == pytest.approx(90, abs=5)


def test_lags_too_far_apart_for_a_wave_get_a_warning(browser):
    draw(browser, ("eof", "--embed", "5,6", "-k", 2), field(wave(period=8)))
    assert "6 days apart" in browser.text("#mode1 .warning")


@pytest.mark.parametrize(("words", "factor"), [(HILBERT, 1), (POP, 2)], ids=["hilbert", "pop"])
def test_amplitude_phase_and_envelope_are_those_of_the_file(browser, words, factor):
    x = wave()
    x[:, 5, 3] = np.nan
    draw(browser, words, field(x))
    for j, i in [(3, 18), (3, 9), (4, 20), (1, 1)]:
        amplitude, phase = lines_at(browser, "phase1", LAT[j], LON[i])
        assert lines_at(browser, "amplitude1", LAT[j], LON[i]) == [amplitude, phase]
        assert float(amplitude.split()[1]) == pytest.approx(
            factor * output("eof_amplitude")[0, j, i], rel=0.05
        )
        (shown,) = numbers([phase.split()[1].rstrip("°")])
        assert turned(shown - np.degrees(output("eof_phase")[0, j, i])) == pytest.approx(0, abs=2)
    assert lines_at(browser, "amplitude1", 0, 185)[0] == "amplitude 3 K"

    places = [(3, 185), (3, 5), (29, 185), (20, 35)]
    points = [locate(browser, "phase1", *place) for place in places]
    assert shades(browser, points, "phase1") == ["red", "blue", "white", "grey"]

    day, value, envelope = browser.point("pc1", 200, 100).split("\n")
    t = (np.datetime64(day) - np.datetime64("2001-01-01")).astype(int)
    stored = [output("pc_real")[t, 0], output("pc_amplitude")[t, 0]]
    assert numbers([value, envelope.split()[1]]) == pytest.approx(stored, rel=0.01)
    assert len(browser.each("#pc1 .overlay")) == 2
    assert "period 24 days" in browser.text("#mode1 h2")


def test_merged_cells_are_means_of_complex_numbers(browser):
    """Where neighbours have the phases ±170°, the mean of those would be 0. Opposite neighbours cancel."""
    lat, lon = np.linspace(-59.95, 59.95, 600), np.arange(0.1, 360, 0.2)
    sign = np.where(np.add.outer(range(len(lat)), range(len(lon))) % 2, 1, -1)
    pattern = np.where(lat[:, None] > 0, np.exp(1j * np.radians(170) * sign), sign).astype("c8")
    pattern[0, 0] = 1.5  # It fixes the phase.
    x = np.multiply.outer(np.exp(2j * np.pi * np.arange(4) / 4).astype("c8"), pattern).real
    draw(browser, ("eof", "--hilbert", "-k", 1), field(x, coordinates=axes(lat, lon)), "--weights", "none")
    assert "averaged into 540000 cells" in browser.text("#reductions")
    amplitude, phase = lines_at(browser, "phase1", 30, 100)
    assert float(amplitude.split()[1]) == pytest.approx(0.985 * output("eof_amplitude")[0, -1, 0], rel=0.05)
    assert abs(numbers([phase.split()[1].rstrip("°")])[0]) == 180
    assert lines_at(browser, "phase1", -30, 100) == ["amplitude 0 K", "phase none"]


def test_pops_are_in_the_unit_circle_and_a_pair_is_one(browser):
    draw(browser, POP, field(wave()))
    assert browser.each("#modes h2", "node.firstChild.textContent") == ["Modes 1 and 2", "Mode 3"]
    assert browser.each("#mode3 figure, #mode3 .player", "node.id") == ["eof3", "pc3", "power3"]
    (shown,) = numbers(lines_at(browser, "eof3", 30, 95)[0].split()[:1])
    assert shown == pytest.approx(output("eof_real")[2, 6, 9], rel=0.05)
    assert numbers(browser.point("pc3", 62.5, 100).split("\n")[1:]) == pytest.approx(
        [output("pc_real")[0, 2]], rel=0.01
    )
    assert browser.each("td:first-child a", "[node.textContent, node.hash]") == [
        ["1 and 2", "#mode1"],
        ["3", "#mode3"],
    ]
    assert browser.each("td:nth-child(2)") == ["24 days", "none"]
    assert browser.each("td:nth-child(3)")[1] == f"{output('e_folding')[2]:.3g} days"
    circles = "['cx', 'cy', 'r'].map((name) => +node.getAttribute(name))"
    ((x, y, radius),), dots = (
        np.array(browser.each(name, circles)) for name in (".unit-circle", ".multiplier")
    )
    assert (dots[:, 0] - x) / radius == pytest.approx(output("multiplier_real"))
    assert (y - dots[:, 1]) / radius == pytest.approx(output("multiplier_imag"))

    eofkit("report", "out.nc", "-k", 1, "-o", "one.html")
    assert browser.open("one.html").text("#summary").endswith("the first 2 of 3 modes")


def test_extended_modes_have_their_pairs_and_lags(browser):
    draw(browser, ("eof", "--embed", "12,2", "-k", 3), field(wave()))
    assert list(output("pair")) == [2, 1, 0]
    assert len(browser.each("#variance .partners")) == 1
    assert ["pair with mode 2" in text for text in browser.each("#modes h2")] == [True, False, False]
    assert go_to(browser, 3, mode=2) == "+6 days"
    (shown,) = numbers(lines_at(browser, "eof2_lag6", 10, 125)[0].split()[:1])
    assert shown == pytest.approx(output("eof")[1, 3, 4, 12], rel=0.05, abs=0.01)
    assert moving_map(browser) == "eof1_lag0"
    assert "even noise can give a peak" in browser.text("#spectrum .note")


def test_lags_keep_their_length_where_each_season_has_one_window(browser):
    variables = field(wave())
    variables["time"][1][:] = np.add.outer(365 * np.arange(20), np.arange(12)).ravel()
    draw(browser, EMBED, variables)
    assert go_to(browser, 2) == "+2 days"


def test_low_frequency_components_have_ratios_and_smooth_series(browser):
    draw(browser, ("lfca", "--pcs", 3, "--cutoff", "40d"), field(wave()))
    assert heights(browser, ".share", "ratios")[:, 0] == pytest.approx(100 * output("ratio"), abs=0.01)
    assert "at 40 days" in browser.text("#spectrum .note")
    _, value, smooth = browser.point("pc1", 62.5, 100).split("\n")
    stored = [output("pc")[0, 0], output("pc_filtered")[0, 0]]
    assert numbers([value, smooth.split()[1]]) == pytest.approx(stored, rel=0.01)
    (shown,) = numbers(lines_at(browser, "eof1", 30, 95)[0].split()[:1])
    assert shown == pytest.approx(output("eof")[0, 6, 9], rel=0.05)


def test_a_player_waits_to_be_asked_and_obeys_the_keyboard(browser):
    def frames():
        return browser.each(".player input", "node.valueAsNumber")

    def stand_still():
        before = frames()
        time.sleep(0.5)
        return frames() == before

    def press_button(mode):
        browser.focus(f"#mode{mode} .player button")
        for kind in ("keyDown", "keyUp"):
            browser.call(
                "Input.dispatchKeyEvent", type=kind, key="Enter", text="\r", windowsVirtualKeyCode=13
            )
        return browser.each(".player button")

    draw(browser, HILBERT, field(wave()))
    browser.focus("#mode1 .player button")
    assert (stand_still(), frames()) == (True, [0, 0])
    assert press_button(1) == ["Pause", "Play"]
    browser.wait_until(lambda: frames()[0] > 1)
    assert press_button(2) == ["Play", "Pause"]
    browser.wait_until(lambda: frames()[1] > 1)
    assert press_button(2) == ["Play", "Play"]
    browser.wait_for_figures()
    assert stand_still()
    assert f", {15 * frames()[1]}° into" in browser.text("#cycle2 .title")
    assert browser.run("() => document.activeElement.textContent") == "Play"


@pytest.mark.parametrize("words", [HILBERT, POP, EMBED], ids=["hilbert", "pop", "embed"])
def test_levels_stations_and_lines_move_together(browser, words):
    text = "</script><img src=x onerror=alert(1)>"
    lat, lon = np.array([0.0, 5, -5, 10, 0]), np.array([100.0, 150, 185, 230, 280])
    variables = field(wave()[:, None] * np.c_[[1, 0.8, 0.5, 0.2]][..., None], "depth lat lon") | DEPTH
    variables |= {
        "s": ("time station", wave(lat, lon), {"units": text, "coordinates": "y x"}),
        "y": ("station", lat, NORTH),
        "x": ("station", lon, EAST),
        "u": ("time place", wave(0, LON), {}),
    }
    draw(browser, words, variables, "-v", "t", "-v", "s", "-v", "u", "--weights", "none")
    drawings = "[...node.querySelectorAll('image, circle, .line')].map((part) => part.outerHTML).join()"
    before = browser.each("#mode1 figure", drawings)
    go_to(browser, 3)
    after = browser.each("#mode1 figure", f"[node.id, {drawings}]")
    moved = [name for (name, new), old in zip(after, before, strict=True) if new != old]
    if words == EMBED:
        assert moved == ["eof1_t_lag3", "section1_t_lag3", "eof1_s_lag3", "eof1_u_lag3"]
    else:
        assert moved == ["cycle1_t", "cycle-section1_t", "cycle1_s", "cycle1_u"]
        browser.choose("Level of t", "depth 250 m")
        assert "45° into the cycle, depth 250 m" in browser.text("#cycle1_t .title")
        assert lines_at(browser, "amplitude1_t", 0, 185)[0] == "amplitude 1.5 K"
        browser.choose("Section of t", "Zonal mean")  # Round the globe, a wave nearly cancels.
        assert float(browser.point("amplitude-section1_t", 360, 32).split()[1]) == pytest.approx(
            0.3, abs=0.05
        )
    assert browser.each("img") == []
    assert text in "".join(ElementTree.fromstring(browser.save(moved[2], "SVG")).itertext())


@pytest.mark.parametrize(
    "words",
    [HILBERT, POP, EMBED, ("lfca", "--pcs", 3, "--cutoff", "40d")],
    ids=["hilbert", "pop", "embed", "lfca"],
)
def test_a_projection_plays_saved_and_new_in_step(browser, words):
    eofkit(words[0], save("old.nc", field(wave())), *words[1:], "-o", "modes.nc")
    eofkit("project", "modes.nc", save("new.nc", field(2 * wave())), "-o", "out.nc", "--report", "out.html")
    browser.open("out.html")
    if words[0] == "lfca":
        assert "adjoint" in browser.text("#spectrum .note")
        assert browser.each("#mode1 figure", "node.id") == ["saved1", "eof1", "difference1", "pc1", "power1"]
        return
    start = crest(browser, "saved1")
    go_to(browser, 6)
    for figure in ("saved1", "eof1", "difference1"):
        assert turned(crest(browser, figure) - start) == pytest.approx(90, abs=5)


def test_many_lags_on_a_large_grid_make_a_small_page(browser):
    eofkit("synth", "-o", "in.nc", "--shape", "time=190,lat=70,lon=100", "-k", 10, "--noise", 1)
    eofkit("eof", "in.nc", "--embed", 160, "-k", 10, "-o", "out.nc", "--report", "out.html")
    assert 5_000_000 < os.path.getsize("out.html") < 10_000_000
    assert "80 of the 160 lags" in browser.open("out.html").text("#reductions")
    for path in ("in.nc", "out.nc"):
        os.remove(path)


def test_a_file_without_its_amplitudes_is_refused():
    eofkit("eof", save("in.nc", field(wave())), "--hilbert", "-k", 1, "-o", "out.nc")
    with netCDF4.Dataset("out.nc", "a") as file:
        file.renameVariable("pc_amplitude", "other")
    assert "out.nc: pc_amplitude is missing" in eofkit("report", "out.nc", "-o", "out.html", status=2).stderr
