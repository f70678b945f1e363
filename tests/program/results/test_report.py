"""The report's commands, text, series and size. test_report_maps.py looks at its maps."""

import os
import re
import resource
import struct
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import cftime
import h5py
import netCDF4
import numpy as np
import pytest
from kit import SMALL_MPI_FILES, command, eofkit, gridded, output, refusal, save, signal

X = signal(24, 5, 4)


def analyse(variables, *words, **options):
    return eofkit("eof", save("in.nc", variables), *words, "-o", "out.nc", "--report", "out.html", **options)


def numbers(texts):
    return [float(text.replace("\N{MINUS SIGN}", "-").rstrip("%")) for text in texts]


def time_ticks(browser):
    return dict(browser.each("#pc1 .x-axis text", "[node.textContent, +node.getAttribute('x')]"))


def test_the_page_tells_how_to_repeat_the_run(browser):
    gappy = X.copy()
    gappy[3, 1, 1] = np.nan
    analyse(gridded(gappy, {"units": "K"}), "-k", 3, "--detrend", ranks=3)
    browser.open("out.html")
    with netCDF4.Dataset("out.nc") as file:
        assert browser.text("#command") == file.command
        assert browser.each("#notices li") == file.notices.splitlines()
        assert file.weights in browser.each("#settings dd")
    assert browser.each("#inputs li") == ["in.nc"]
    assert browser.each("#reductions li") == []
    assert numbers(browser.each("td:nth-child(4)")) == pytest.approx(output("eigenvalue"), rel=1e-3)
    assert numbers(browser.each("td:last-child")) == pytest.approx(output("residual"), rel=0.06, abs=0)

    ticks = browser.each("#variance .y-axis text", "[+node.textContent, +node.getAttribute('y')]")
    to_percent = np.polynomial.Polynomial.fit(*np.array(ticks).T[::-1], 1)
    ends = browser.each(
        "#variance .error-bar", "[node.getBBox().y, node.getBBox().y + node.getBBox().height]"
    )
    errors = np.r_[0, output("eigenvalue_error"), 0]
    reach = np.maximum(errors[1:], errors[:-1]) / 2
    expected = output("eigenvalue")[:, None] + np.c_[reach[:-1], -reach[1:]]
    assert to_percent(np.array(ends)) == pytest.approx(100 * expected / output("total_variance"), abs=0.01)

    eofkit("report", "out.nc", "-o", "again.html", ranks=2)
    assert Path("again.html").read_bytes() == Path("out.html").read_bytes()


@pytest.mark.parametrize(
    ("calendar", "start", "step", "tick", "sample"),
    [
        ("360_day", "2001-02-11", 30, "2001-07", 5),
        ("noleap", "0850-01-01", 365, "860", 10),
        ("all_leap", "2001-02-26", 1 / 6, "2001-02-29", 18),
        ("julian", "1900-02-29", 1 / 24, "12:00", 12),
    ],
)
def test_series_have_dates_in_their_calendar(browser, calendar, start, step, tick, sample):
    units = f"days since {start}"
    analyse(gridded(X, time=step * np.arange(24.0), units=units, calendar=calendar), "-k", 1)
    x = time_ticks(browser.open("out.html"))[tick]
    label, value = browser.point("pc1", x, 100).split("\n")
    assert label == str(cftime.num2date(step * sample, units, calendar)).removesuffix(":00").removesuffix(
        " 00:00"
    )
    assert numbers([value]) == pytest.approx(output("pc")[sample], rel=0.01)
    on_bar = f"node.isPointInFill(new DOMPoint({x}, node.getBBox().y + {{}}))"
    assert browser.each("#pc1 .positive", on_bar.format("node.getBBox().height - 0.1")) == [
        output("pc")[sample, 0] > 0
    ]


def test_an_ensemble_is_a_mean_within_its_range(browser):
    x = signal(72, 5, 4).reshape(24, 3, 5, 4)
    variables = gridded(x[:, 0]) | {"t": ("time member lat lon", x, {})}
    analyse(variables, "-k", 2, "--sample-dim", "member")
    assert "3 members" in browser.open("out.html").text("#pc1 .title")
    date, x = next(iter(time_ticks(browser).items()))
    label, value = browser.point("pc1", x, 100).split("\n")
    pc = output("pc")[..., 0]
    assert (label, *numbers([value])) == (date, pytest.approx(pc[int(date[-2:]) - 1].mean(), rel=0.01))
    (band,), (line,) = (browser.each(f"#pc1 .{name}", "node.getBBox().height") for name in ("range", "line"))
    assert band / line == pytest.approx(np.ptp(pc) / np.ptp(pc.mean(axis=1)), rel=0.01)


def test_a_long_undated_series_keeps_its_extremes(browser):
    x = signal(30_000, 3).T
    x[:, 12_345] *= 50
    with h5py.File("in.h5", "w") as file:
        file["rows"] = x
    eofkit("eof", "in.h5", "-k", 1, "-o", "out.nc", "--report", "out.html")
    assert "30000 times" in browser.open("out.html").text("#reductions")
    ticks = time_ticks(browser)
    assert set(ticks) >= {"10000", "20000"}
    axis = browser.each("#pc1 .y-axis text", "[node.textContent, +node.getAttribute('y')]")
    unit = (axis[0][1] - axis[1][1]) / np.diff(numbers([axis[0][0], axis[1][0]]))[0]
    assert browser.each("#pc1 .range", "node.getBBox().height") == pytest.approx(
        [unit * np.ptp(output("pc"))], rel=0.01
    )


def test_several_variables_and_rotation(browser):
    variables = gridded(X, {"units": "K"}) | {"p": ("time lat lon", 100 * X[:, ::-1], {"units": "Pa"})}
    analyse(variables, "-v", "t", "-v", "p", "-k", 3, "--rotate", "varimax")
    eofkit("report", "out.nc", "-k", 2, "-o", "out.html")
    browser.open("out.html")
    assert browser.each("#modes figure", "node.id") == ["eof1_t", "pc1", "eof1_p", "eof2_t", "pc2", "eof2_p"]
    assert [text[-4:] for text in browser.each("#mode1 .colour-bar text:last-child")] == [" (K)", "(Pa)"]
    for column, name in [(4, "eigenvalue"), (5, "unrotated_eigenvalue")]:
        assert numbers(browser.each(f"td:nth-child({column})")) == pytest.approx(output(name), rel=1e-3)


def test_markup_in_names_and_attributes_stays_text(browser):
    text = (
        """</script><img src=x onerror="document.title=1"><!--<script> '"&amp; {{script}} \\u003c \u2028é"""
    )
    name = """<i>"it's" <!-- & {{data}}.nc"""
    save(name, gridded(X, {"units": text[:50] + "\x01", "long_name": text}))
    eofkit("eof", name, "-k", 1, "-o", "out.nc")
    with h5py.File("out.nc", "a") as file:
        file.attrs["remark"] = np.bytes_(b"bad \xff\xc3( bytes")
    eofkit("report", "out.nc", "-o", "out.html")
    Path("out.html").read_text(encoding="utf-8")
    assert browser.open("out.html").text("h1") == f"EOFs of {text}"
    assert browser.each("#inputs li") == [name]
    assert "bad \ufffd\ufffd( bytes" in browser.each("dd")
    assert (browser.each("img, i"), len(browser.each("script", "1"))) == ([], 3)
    assert text[:50] in "".join(ElementTree.fromstring(browser.save("eof1", "SVG")).itertext())


def test_figures_can_be_saved(browser):
    analyse(gridded(X), "-k", 1)
    browser.open("out.html")
    for figure in ("variance", "eof1", "pc1"):
        drawing, picture = ElementTree.fromstring(browser.save(figure, "SVG")), browser.save(figure, "PNG")
        assert browser.text(f"#{figure} .title") in drawing.itertext()
        assert picture.startswith(b"\x89PNG")
        assert struct.unpack(">2i", picture[16:24]) == tuple(
            3 * int(drawing.get(side)) for side in ("width", "height")
        )


@pytest.mark.parametrize(("name", "ranks"), [("sam.nc", 1), ("sam.csv", 1), ("sam.csv", 2), ("sam.h5", 2)])
def test_an_index_gets_a_report_beside_any_output(browser, name, ranks):
    variables = gridded(signal(48, 5, 4), time=30.0 * np.arange(48), calendar="360_day")
    eofkit("index", "sam", save("in.nc", variables), "-o", name, "--report", "sam.html", ranks=ranks)
    assert set(os.listdir()) == {"in.nc", name, "sam.html"}
    page = browser.open("sam.html")
    assert page.each("#modes figure", "node.id") == ["eof1", "pc1", "power1"]
    assert page.each("h1", "node.textContent")[0].startswith("SAM index")


def peak_under_least_cap(*words):
    """The cap that the program asks for, and its peak under that, in MiB."""
    message = eofkit(*words, "--memory", "1M", status=2).stderr
    cap = int(re.search(r"least that would do is --memory (\d+)MiB", message)[1])
    # A small parent, since a child's peak starts from the size of the process that forked it.
    watch = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    watch += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    words = command(*words, "--memory", f"{cap}MiB")
    return cap, int(subprocess.check_output([sys.executable, "-c", watch, *words]).split()[-1]) / 1024


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizers change time and memory")
@pytest.mark.parametrize(
    ("shape", "modes"),
    [
        ("time=4,lat=1750,lon=3500", 2),
        ("time=4,depth=100,lat=175,lon=350", 2),
        ("time=110,lat=200,lon=400", 104),
    ],
)
def test_large_results_make_a_small_page_in_little_memory(browser, shape, modes):
    eofkit("synth", "-o", "in.nc", "--shape", shape, "-k", modes)
    eofkit("eof", "in.nc", "-k", modes, "-o", "out.nc")
    cap, peak = peak_under_least_cap("report", "out.nc", "-k", "all", "-o", "out.html")
    assert peak <= cap < 150
    assert os.path.getsize("out.html") < 10_000_000
    if modes < 100:
        assert "averaged into" in browser.open("out.html").text("#reductions")
        assert len(browser.each("figure[id^=eof] image")) == modes
    for path in ("in.nc", "out.nc"):
        os.remove(path)


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizers change memory")
def test_the_report_of_eof_keeps_to_the_cap():
    eofkit("synth", "-o", "in.nc", "--shape", "time=12,lat=500,lon=1000")
    cap, peak = peak_under_least_cap("eof", "in.nc", "-k", 10, "-o", "out.nc", "--report", "out.html")
    assert peak <= cap
    assert os.path.getsize("out.html") > 5_000_000


@pytest.mark.parametrize(
    ("modes", "to", "cause"),
    [
        ("absent.nc", "out.html", "absent.nc"),
        ("in.nc", "out.html", "not a file of modes"),
        ("out.h5", "out.html", "plain matrices"),
        ("cut.nc", "out.html", "cut.nc: residual is missing"),
        ("out.nc", "out.pdf", "End the name in .html"),
        ("out.nc", "absent/out.html", "cannot be written"),
        ("out.nc", "link.html", "never overwritten"),
    ],
)
def test_what_report_refuses(modes, to, cause):
    save("in.nc", gridded(X))
    if modes not in ("absent.nc", "in.nc"):
        eofkit("eof", "in.nc", "-k", 2, "-o", modes)
        os.symlink(modes, "link.html")
    if modes == "cut.nc":
        with netCDF4.Dataset(modes, "a") as file:
            file.renameVariable("residual", "other")
    assert cause in refusal(modes, run="report", to=to, ranks=3)


@pytest.mark.parametrize(
    ("words", "to", "cause"),
    [
        (["--report", "out.txt"], "out.nc", "End the name in .html"),
        (["--report", "absent/out.html"], "out.nc", "cannot be written"),
        (["--report", "link.html"], "out.nc", "over the input in.nc"),
        (["--report", "out.html", "--stats", "./out.html"], "out.nc", "its own file"),
    ],
)
def test_what_eof_refuses_before_reading(words, to, cause):
    os.symlink(save("in.nc", gridded(0 * X)), "link.html")  # Reading it would end in another error.
    assert cause in refusal("in.nc", *words, to=to, ranks=2)


def test_the_modes_stay_if_the_page_fails():
    eofkit("synth", "-o", "in.nc", "--shape", "time=6,lat=5,lon=5")
    Path("out.html").write_text("older")
    limit = (400_000, 400_000)  # Room for the modes, and none for the page.
    done = eofkit(
        *("eof", "in.nc", "-k", 2, "-o", "out.nc", "--report", "out.html"),
        status=1,
        env=os.environ | SMALL_MPI_FILES,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert "the modes are saved" in done.stderr
    assert "eofkit report out.nc --output out.html" in done.stderr
    assert sorted(os.listdir()) == ["in.nc", "out.html", "out.nc"]
    assert (len(output("eigenvalue")), Path("out.html").read_text()) == (2, "older")


def test_a_stopped_run_resumes_with_a_report_added():
    eofkit("synth", "-o", "in.nc", "--shape", "time=200,lat=10,lon=20", "--noise", 10)
    words = ["eof", "in.nc", "--solver", "block", "-o", "out.nc", "--checkpoint", "kept"]
    eofkit(*words, "--max-passes", 2, status=3)
    assert "Resuming" in eofkit(*words, "--report", "out.html").stderr
    assert "--report out.html" in Path("out.html").read_text()
