"""The power spectra of a page's series, and their test against red noise."""

import base64
import json
import re
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import eofkit, gridded, save, signal
from scipy import stats
from scipy.signal import lfilter
from test_report import numbers


def page_of(series, time=None, **time_attributes):
    """Draws modes whose series are replaced by these, which are (time[, member], mode)."""
    x = np.random.default_rng(0).normal(size=(*series.shape[:-1], series.shape[-1] + 1)).astype("f4")
    is_ensemble = series.ndim == 3
    variables = {
        "time": gridded(x, time=time, **time_attributes)["time"],
        "t": ("time member x" if is_ensemble else "time x", x, {}),
    }
    words = ["-k", series.shape[-1], "--weights", "none", *(["--sample-dim", "member"] * is_ensemble)]
    eofkit("eof", save("in.nc", variables), *words, "-o", "out.nc")
    with netCDF4.Dataset("out.nc", "a") as file:
        file["pc"][:] = series
    eofkit("report", "out.nc", "-k", "all", "-o", "out.html")
    return "out.html"


def spectra(page):
    """For each series, its bands' frequencies, power, red noise, level and degrees of freedom."""
    data = json.loads(re.search(r'id="data">(.*?)</script>', Path(page).read_text())[1])
    packed = [curve["power"]["bands"] for curve in data["series"][0]["curves"]]
    return [np.frombuffer(base64.b64decode(text), "<f4").reshape(-1, 5).T for text in packed]


def red_noise(memory, *shape):
    """Stationary along the first axis, with unit variance."""
    shocks = np.random.default_rng(1).normal(size=shape)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks, axis=0)


@pytest.mark.parametrize(
    ("memory", "lengths", "members"),
    [
        (0, [601], 0),
        (0.95, [1500], 0),
        (0.8, [90] * 12, 0),
        (0.6, [200, 37, 410, 1, 120], 0),
        (0.9, [150], 6),
    ],
)
def test_red_noise_exceeds_its_level_in_one_band_of_twenty(memory, lengths, members):
    pieces = red_noise(memory, max(lengths), len(lengths), *([members] if members else []), 100)
    series = np.concatenate([pieces[:length, i] for i, length in enumerate(lengths)])
    time = np.concatenate([2000.0 * i + np.arange(length) for i, length in enumerate(lengths)])
    frequency, power, noise, level, freedom = np.hstack(spectra(page_of(series, time)))
    assert len(power) >= 2400  # So the share has a standard error of under 0.45%.
    assert 0.035 < np.mean(power > level) < 0.06
    assert level / noise == pytest.approx(stats.chi2.ppf(0.95, freedom) / freedom, rel=0.005)
    exact = 2 * (1 - memory**2) / abs(1 - memory * np.exp(2j * np.pi * frequency)) ** 2
    assert np.mean(power / exact) == pytest.approx(1, abs=0.03)
    assert np.median(noise / exact) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("seam", ["hole", "member"])
def test_no_transform_crosses_a_seam(seam):
    """The wave flips its sign from piece to piece. Across them, it would have no power at its period."""
    pieces = np.outer(np.cos(2 * np.pi * np.arange(60) / 10), [1, -1] * 4) + 0.1 * red_noise(0, 60, 8)
    if seam == "member":
        page = page_of(pieces[..., None])
    else:
        page = page_of(pieces.T.reshape(-1, 1), np.add.outer(365.0 * np.arange(8), np.arange(60)).ravel())
    ((frequency, power, _, _, freedom),) = spectra(page)
    peak = power.argmax()
    assert (frequency[0], frequency[peak], freedom[peak]) == pytest.approx((1 / 60, 1 / 10, 16))
    assert power[peak] / 60 == pytest.approx(pieces.var(), rel=0.1)


def peak_readout(browser):
    peaks = browser.each("#power1 .peak", "[+node.getAttribute('cy'), +node.getAttribute('cx')]")
    return min(peaks)[1], browser.point("power1", min(peaks)[1], 60).split("\n")


@pytest.mark.parametrize(
    ("step", "calendar", "samples", "period", "tick", "unit"),
    [
        (30, "360_day", 1200, 60, "5 yr", "years"),
        (1, "standard", 900, 10, "10 d", "days"),
        (1 / 24, "noleap", 30_000, 6, "6 h", "hours"),  # Drawn in runs of 8, which could not show the wave.
    ],
)
def test_a_peak_is_at_its_period_in_calendar_units(browser, step, calendar, samples, period, tick, unit):
    t = np.arange(samples)
    series = np.cos(2 * np.pi * t / period) + 0.5 * red_noise(0.5, samples)
    browser.open(page_of(series[:, None], step * (t + 0.5), calendar=calendar))
    x, (duration, _, verdict) = peak_readout(browser)
    shortest, longest = numbers(re.fullmatch(rf"about (\S+) {unit} to (\S+) {unit}", duration).groups())
    assert shortest < int(tick.split()[0]) < longest < 1.2 * shortest
    assert verdict.startswith("above its 95% level")
    ticks = dict(browser.each("#power1 .x-axis text", "[node.textContent, +node.getAttribute('x')]"))
    assert x == pytest.approx(ticks[tick], abs=6)


@pytest.mark.parametrize(
    ("time", "reason"),
    [
        (np.cumsum(np.tile([1.0, 1.4, 1, 0.6], 30)), "not evenly spaced"),
        (np.add.outer(365.0 * np.arange(30), np.arange(4)).ravel(), "too short"),
    ],
)
def test_the_page_says_why_it_has_no_spectra(browser, time, reason):
    eofkit(
        "eof", save("in.nc", gridded(signal(120, 5, 4), time=time)), "-o", "out.nc", "--report", "out.html"
    )
    assert browser.open("out.html").each("figure[id^=power]") == []
    assert reason in browser.text("#spectrum .note")


def test_the_peak_of_filtered_data_is_not_called_a_signal(browser):
    path = save("in.nc", gridded(signal(400, 5, 4)))
    eofkit("eof", path, "--filter", "10d:20d", "-k", 1, "-o", "out.nc", "--report", "out.html")
    assert browser.open("out.html").each("#power1 .peak")
    assert "filtered, so here even noise can give a peak" in browser.text("#spectrum .note")
