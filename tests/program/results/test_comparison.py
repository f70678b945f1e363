"""project: other units, the data's own patterns, and their report."""

import os
import re
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import LAT, capped, eofkit, gridded, output, refusal, save, signal, statistics, with_a_fixed_cap

X = signal(36, 5, 4) - 50
MONTHS = 15 + 30.4 * np.arange(36)


def field(path, x, units, **attributes):
    return save(path, gridded(x, {"units": units} | attributes, time=MONTHS[: len(x)]))


def ocean(path, x, units, velocity=None, velocity_units="m s-1"):
    variables = gridded(x, time=MONTHS) | {
        "depth": ("depth", [5.0, 20, 60], {"units": "m", "positive": "down"}),
        "t": ("time depth lat lon", x, {"units": units}),
    }
    if velocity is not None:
        variables["v"] = ("time depth lat lon", velocity, {"units": velocity_units})
    return save(path, variables)


def same_series(saved, new, *steps, projecting=(), atol=1e-8, ranks=1):
    """Returns the messages of a projection that must give the saved series back."""
    eofkit("eof", saved, "-k", 3, *steps, "-o", "modes.nc")
    messages = eofkit("project", "modes.nc", new, *projecting, "-o", "out.nc", ranks=ranks).stderr
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=atol)
    return messages


@pytest.mark.parametrize(
    ("saved", "new", "factor", "offset"),
    [
        ("mb", "Pa", 100, 0),
        ("deg C", "K", 1, 273.15),
        ("C", "degF", 1.8, 32),
        ("gpm", "dam", 0.1, 0),
        ("%", "1", 0.01, 0),
        ("psu", "1", 1, 0),
        ("psu", "ppt", 1, 0),
        ("PSU", "kg kg-1", 1e-3, 0),
        ("Sv", "m3 s-1", 1e6, 0),
        ("mm/day", "m s**-1", 1e-3 / 86400, 0),
        ("ppm", "mol mol-1", 1e-6, 0),
    ],
)
def test_units_are_converted(saved, new, factor, offset):
    messages = same_series(field("a.nc", X + 20, saved), field("b.nc", (X + 20) * factor + offset, new))
    assert f"Converted t from '{new}' to '{saved}'" in messages
    np.testing.assert_allclose(output("eof"), output("eof", "modes.nc"), atol=1e-8)


def test_a_salinity_of_1_is_in_thousandths():
    named = {"standard_name": "sea_water_salinity"}
    same_series(field("a.nc", X + 35, "0.001", **named), field("b.nc", X + 35, "1"))


@pytest.mark.parametrize("whose", ["saved", "own"])
@pytest.mark.parametrize(
    "steps",
    [
        ["--anomaly", "none"],
        ["--anomaly", "monthly", "--remove-mean", "80S:70N", "--standardize"],
        ["--vertical", "integral", "--multiply", "4.1e6 J m-3 K-1"],
        ["--vertical", "integral", "--multiply", "1 J m-3 K-1", "--anomaly", "none"],
        ["--multiply", "v"],
    ],
)
def test_an_offset_comes_before_every_step(steps, whose):
    x, velocity = signal(36, 3, 5, 4) / 10 - 5, signal(36, 3, 5, 4, seed=1) - 50
    x[:, 2, :2] = np.nan
    files = [
        ocean("kelvin.nc", x + 273.15, "K", velocity),
        ocean("celsius.nc", x, "degC", 100 * velocity, "cm/s"),
    ]
    for saved, new in (files, files[::-1]):
        same_series(saved, new, "-v", "t", *steps, projecting=["--climatology", whose], atol=1e-6)


@pytest.mark.parametrize("steps", [[], ["--anomaly", "none", "--standardize"], ["--vertical", "integral"]])
def test_anomalies_get_no_offset(steps):
    x = signal(36, 3, 5, 4) / 10 - 5
    files = [ocean("k.nc", x, "K"), ocean("c.nc", x, "degC"), ocean("f.nc", 1.8 * x, "degF")]
    for saved, new in ((0, 1), (1, 0), (1, 2)):
        assert "taken for anomalies" in same_series(files[saved], files[new], *steps)


def test_modes_without_the_units_of_their_input():
    x = signal(36, 3, 5, 4) / 10
    eofkit("eof", ocean("c.nc", x, "degC"), "--vertical", "integral", "-k", 3, "-o", "modes.nc")
    with netCDF4.Dataset("modes.nc", "a") as file:
        del file["eof"].input_units, file["eof"].input_size
    assert "--convert" in refusal("modes.nc", ocean("k.nc", x + 273.15, "K"), run="project")
    eofkit("project", "modes.nc", "k.nc", "--convert", "1,-273.15", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-8)


def test_a_factor_on_another_scale_is_refused():
    x = signal(36, 3, 5, 4)
    eofkit("eof", ocean("a.nc", x, "m/s", x, "degC"), "-v", "t", "--multiply", "v", "-o", "modes.nc")
    assert "'K', and had 'degC'" in refusal("modes.nc", ocean("b.nc", x, "m/s", x, "K"), run="project")


def test_small_changes_in_float32_survive_an_offset():
    celsius = (X * 1e-4).astype("f4")
    kelvins = field("k.nc", celsius.astype("f8") + 273.15, "K")
    same_series(kelvins, field("c.nc", celsius, "degC"), atol=1e-8)
    words = ["project", "modes.nc", "c.nc", "--climatology", "own", "-o", "out.nc"]
    assert statistics(*words)["held_as"] == "float32"
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-5)


@pytest.mark.parametrize(
    ("saved", "new", "factor"), [("mm/day", "kg m-2 s-1", 86400), ("gpm", "m**2 s**-2", 1 / 9.80665)]
)
def test_a_refusal_gives_the_factor_that_is_lacking(saved, new, factor):
    eofkit("eof", field("a.nc", X, saved), "-k", 3, "-o", "modes.nc")
    message = refusal("modes.nc", field("b.nc", X / factor, new), run="project", ranks=2)
    assert f"'{new}', and the modes have '{saved}'" in message
    same_series("a.nc", "b.nc", projecting=re.search(r"(--convert \S+)\.$", message)[1].split(), atol=1e-7)


def test_stated_conversions():
    def pair(path, t, p, units):
        return save(path, gridded(t, units[0]) | {"p": ("time lat lon", p, units[1])})

    y = signal(36, 5, 4, seed=1)
    saved = pair("a.nc", X + 290, y, [{"units": "K"}, {"units": "hPa"}])
    new = pair("b.nc", X + 16.85, 100 * y, [{}, {"units": "Pa"}])
    same_series(saved, new, "-v", "t", "-v", "p", projecting=["--convert", "t=1,273.15"], ranks=2)
    for values, cause in [
        (["2"], "must name one of t, p"),
        (["t=1", "t=2"], "twice"),
        (["t=0"], "other than 0"),
        (["t=1,2,3"], "not 't=1,2,3'"),
        (["t=nan"], "not 't=nan'"),
    ]:
        assert cause in refusal("modes.nc", new, *(f"--convert={value}" for value in values), run="project")


def regressions(x, pc):
    """Modes by points, for x of samples by points."""
    z = (pc - np.nanmean(pc, axis=0)) / np.nanstd(pc, axis=0, ddof=1)
    slopes = np.full((pc.shape[1], x.shape[1]), np.nan)
    for point, values in enumerate(x.T):
        valid = np.isfinite(values + z[:, 0])
        if valid.sum() >= np.isfinite(z[:, 0]).sum() / 2:
            slopes[:, point] = [np.polyfit(series[valid], values[valid], 1)[0] for series in z.T]
    return slopes


def correlations(*variables):
    """Each variable is its own patterns, the saved ones and the weights."""
    sums = 0
    for own, saved, weights in variables:
        both = np.isfinite(own[0] + saved[0])
        a, b = (p[:, both] - np.average(p[:, both], 1, weights[both])[:, None] for p in (own, saved))
        sums = sums + np.array([a * b, a * a, b * b]) @ weights[both]
    return sums[0] / np.sqrt(sums[1] * sums[2])


def check_patterns(x, suffix=""):
    """Compares out.nc with NumPy, and returns the arguments of `correlations`."""
    saved = output(f"eof{suffix}", "modes.nc")
    np.testing.assert_array_equal(output(f"saved_eof{suffix}"), saved)
    saved, weights = saved.reshape(3, -1), output(f"weight{suffix}", "modes.nc").ravel()
    own = regressions(x.reshape(-1, weights.size), output("pc").reshape(-1, 3)) + 0 * saved
    np.testing.assert_allclose(output(f"eof{suffix}").reshape(3, -1), own, atol=1e-9)
    np.testing.assert_allclose(output(f"pattern_correlation{suffix}"), correlations((own, saved, weights)))
    return own, saved, weights


@pytest.mark.parametrize(
    ("steps", "whose", "ranks"),
    [([], "saved", 3), (["--standardize"], "own", 1), (["--rotate", "varimax"], "own", 2)],
)
def test_own_patterns_with_levels_and_gaps(steps, whose, ranks):
    observed = signal(36, 3, 5, 4)
    model = observed + signal(36, 3, 5, 4, seed=1) / 2
    model[np.random.default_rng(0).random(model.shape) < 0.1] = np.nan
    observed[:, 0, 0], model[:, 1, 1], model[10:, 2, 2, 2] = np.nan, np.nan, np.nan
    model[7].flat[6:] = np.nan  # Too few points for a fit.
    eofkit("eof", ocean("a.nc", observed, "K"), "-k", 3, *steps, "-o", "modes.nc")
    words = ["project", "modes.nc", ocean("b.nc", model, "K"), "--climatology", whose, "--threads", 2]
    printed = eofkit(*words, "-o", "out.nc", ranks=ranks).stdout
    assert np.isnan(output("pc")[7]).all()
    check_patterns(model / output("scale", "modes.nc") if "--standardize" in steps else model)
    assert [line.split()[-1] for line in printed.splitlines()[1:]] == [
        f"{value:.3f}" for value in output("pattern_correlation")
    ]
    assert "correlation" not in eofkit(*words, "-o", "out.csv").stdout


def test_own_patterns_of_an_ensemble_with_two_variables(browser):
    def pair(path, t, p, members=""):
        return save(
            path,
            gridded(t, time=MONTHS)
            | {
                "y": ("y", LAT[:3], {"units": "degrees_north"}),
                "t": (f"time {members} lat lon", t, {"units": "K"}),
                "p": (f"time {members} y lon", p, {"units": "Pa"}),
            },
        )

    both = signal(36, 8, 4)
    eofkit(
        "eof", pair("a.nc", both[:, :5], 99 * both[:, 5:]), "-v", "t", "-v", "p", "-k", 3, "-o", "modes.nc"
    )
    model = both[:, None] + signal(36, 2, 8, 4, seed=1) / 2
    t, p = model[:, :, :5], 99 * model[:, :, 5:]
    words = [pair("b.nc", t, p, "member"), "--sample-dim", "member", "--report", "out.html"]
    eofkit("project", "modes.nc", *words, "-o", "out.nc", ranks=3)
    joint = correlations(check_patterns(t, "_t"), check_patterns(p, "_p"))
    np.testing.assert_allclose(output("pattern_correlation"), joint)
    browser.open("out.html")
    assert f"{output('pattern_correlation_p')[0]:.2f}" in browser.text("#difference1_p .title")
    assert "2 members" in browser.text("#pc1 .title")


def test_the_saved_grid_and_the_new_times_may_use_one_name():
    lat, lon = np.meshgrid(LAT, np.arange(4.0), indexing="ij")
    grid = {
        "lat": ("y x", lat, {"units": "degrees_north", "bounds": "lat_corners"}),
        "lon": ("y x", lon, {"units": "degrees_east"}),
        "t": ("time y x", X, {"coordinates": "lat lon"}),
    }
    corners = lat[..., None] + [-1, -1, 1, 1]
    saved = save("a.nc", gridded(X) | grid | {"lat_corners": ("y x nv", corners, {})})
    edges = {"time_edges": ("time nv", np.arange(36.0)[:, None] + [-0.5, 0.5], {})}
    new = save("b.nc", gridded(X, bounds="time_edges") | grid | edges)
    same_series(saved, new, "--weights", "none")
    np.testing.assert_array_equal(output("lat_corners"), corners)
    np.testing.assert_array_equal(output("time_edges"), edges["time_edges"][1])


def test_series_that_do_not_vary(browser):
    eofkit("eof", field("a.nc", X, "K"), "-k", 3, "-o", "modes.nc")
    first_mode = np.multiply.outer(np.arange(36.0), output("eof", "modes.nc")[0])
    for x, has_pattern in [(X[:1], [0, 0, 0]), (X[:1].repeat(9, 0), [0, 0, 0]), (first_mode, [1, 0, 0])]:
        eofkit("project", "modes.nc", field("b.nc", x, "K"), "-o", "out.nc", "--report", "out.html")
        assert list(np.isfinite(output("pattern_correlation"))) == has_pattern
        assert list(np.isfinite(output("eof")).any(axis=(1, 2))) == has_pattern
        assert browser.open("out.html").each("td:nth-child(2)")[1:] == ["none", "none"]


@with_a_fixed_cap
def test_own_patterns_in_the_least_memory():
    shape = "time=100,lat=300,lon=400"
    eofkit("synth", "--shape", shape, "-k", 12, "--land", 0.2, "-o", "in.nc")
    eofkit("eof", "in.nc", "-k", 12, "-o", "modes.nc")
    capped("project", "modes.nc", "in.nc", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("eof"), output("eof", "modes.nc"), atol=1e-5)
    np.testing.assert_array_equal(output("saved_eof"), output("eof", "modes.nc"))
    np.testing.assert_allclose(output("pattern_correlation"), 1)


def test_the_report_needs_no_modes_and_shares_one_scale(browser):
    x = signal(36, 3, 5, 4)
    eofkit("eof", ocean("a.nc", x, "K"), "-k", 3, "-o", "modes.nc")
    ocean("b.nc", 2 * x, "K")
    eofkit("project", "modes.nc", "b.nc", "-o", "out.csv", "--report", "table.html")
    eofkit("project", "modes.nc", "b.nc", "-o", "out.nc", "--report", "out.html", ranks=2)
    for command, words in [("project", ["out.nc", "b.nc"]), ("reconstruct", ["out.nc"])]:
        assert "out.nc: this is a projection" in refusal(*words, run=command)
    os.symlink("modes.nc", "link.html")
    assert "over the input" in refusal("modes.nc", "b.nc", "--report", "link.html", run="project")
    shares = 100 * output("variance_fraction", "modes.nc")
    os.remove("modes.nc")
    eofkit("report", "out.nc", "-o", "again.html")
    assert Path("again.html").read_bytes() == Path("out.html").read_bytes()

    browser.open("table.html")
    assert browser.each("td:nth-child(2)") == ["1.00"] * 3
    for column in (3, 4):
        listed = [float(text[:-1]) for text in browser.each(f"td:nth-child({column})")]
        assert listed == pytest.approx(shares, abs=0.06)
    for kinds in (["saved", "eof", "difference"], ["saved-section", "section", "difference-section"]):
        bars = [browser.each(f"#{kind}2 .colour-bar", "node.innerHTML") for kind in kinds]
        assert bars[0] == bars[1] == bars[2] != []
    boxes = [browser.each(f"#{name}", "node.getBoundingClientRect().top")[0] for name in ("saved1", "eof1")]
    assert boxes[0] == boxes[1]
    readouts = [
        browser.point(f"{kind}1", 336, 150).split("\n")[-1] for kind in ("saved", "eof", "difference")
    ]
    saved, own, difference = (float(text.split()[0].replace("\N{MINUS SIGN}", "-")) for text in readouts)
    assert (own, difference) == pytest.approx((2 * saved, saved), rel=0.1)


@pytest.mark.parametrize(("saved", "new"), [("degC", "degC"), ("degC", "K"), ("K", "degC"), ("hPa", "hPa")])
def test_anomalies_do_not_lose_a_second_climatology(saved, new):
    x = X / 10 + 20
    whole = field("whole.nc", x + (273.15 if saved == "K" else 0), saved)
    eofkit("prepare", field("new.nc", x, new), "--anomaly", "monthly", "-o", "anomalies.nc")
    same_series(whole, "anomalies.nc", "--anomaly", "monthly", projecting=["--climatology", "own"])
    assert "--climatology own" in refusal("modes.nc", "anomalies.nc", run="project", ranks=2)
    same_series(whole, field("misnamed.nc", x, "degC" if saved == "K" else saved, long_name="anomaly"))
    same_series(field("unnamed.nc", output("t", "anomalies.nc"), saved), "anomalies.nc")


def test_a_comma_within_a_number_is_not_taken_for_an_offset():
    saved, new = field("a.nc", 86 * X + 400, "m"), field("b.nc", X, "m")
    same_series(saved, new, projecting=["--convert", "86,+400"])
    for text in ("86,400", "t=1,8"):
        assert "one number or two" in refusal("modes.nc", new, "--convert", text, run="project")


def test_data_that_is_too_short_for_the_saved_filter():
    eofkit("eof", field("a.nc", X, "m"), "--filter", "6:", "-k", 2, "-o", "modes.nc")
    assert "the modes' --filter 6:" in refusal("modes.nc", field("b.nc", X[:12], "m"), run="project")
