"""What a result and a long call show: summaries, plots and progress."""

import os
import pickle
import pty
import re
import subprocess
import sys

import eofkit
import matplotlib
import nbclient
import nbformat
import numpy as np
import pytest
import xarray as xr
from matplotlib import pyplot
from samples import sst

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::eofkit.Notice")

# Its steps take 60 ms each to compute, so the call lasts for seconds on any machine.
LONG_CALL = """
import time, dask.array, eofkit, numpy
def slowly(chunk):
    time.sleep(0.06)
    return chunk
values = dask.array.random.default_rng(0).random((50, 512, 512), chunks=(1, 512, 512))
with dask.config.set(scheduler="synchronous"):
    modes = eofkit.eof(values.map_blocks(slowly, dtype=float), modes=1, time_dim=0, threads=1, ranks={ranks})
"""


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    pyplot.close("all")


def analyses():
    rain = (sst() + sst(seed=1)).rename("rain")
    modes = eofkit.eof(sst(), modes=3)
    return {
        "eof": (modes, ["eof"], "variance_fraction"),
        "two": (
            eofkit.eof([sst(), rain], modes=3, maps="unit"),
            ["eof_rain", "eof_sst"],
            "variance_fraction",
        ),
        "hilbert": (
            eofkit.eof(sst(), hilbert=True, modes=3),
            ["eof_amplitude", "eof_phase"],
            "variance_fraction",
        ),
        "embed": (eofkit.eof(sst(), embed=3, modes=3), ["eof, lag 0"], "variance_fraction"),
        "pop": (eofkit.pop(sst(), pcs=4), ["eof_amplitude", "eof_phase"], "e_folding"),
        "lfca": (eofkit.lfca(sst(), pcs=3, cutoff=12), ["eof"], "ratio"),
        "mca": (eofkit.mca(sst(), rain, modes=3), ["eof_left", "eof_right"], "squared_covariance_fraction"),
        "cca": (eofkit.cca(sst(), rain, pcs=3), ["eof_left", "eof_right"], "correlation"),
        "project": (eofkit.project(modes, sst(seed=1)), ["eof"], "variance_fraction"),
        "regress": (eofkit.regress(modes, rain, lags=(-1, 1)), ["slope, lag 0"], None),
    }


def test_every_kind_of_result_is_drawn_and_summed_up():
    for kind, (result, titles, ordered_by) in analyses().items():
        assert sorted(filter(None, (ax.get_title() for ax in result.plot(2).axes))) == titles, kind
        assert result._repr_html_().split("<details>")[0].count("<tr>") == 1 + result.sizes["mode"], kind
        if ordered_by is not None:
            drawn = result.plot.spectrum().axes[0].lines[0].get_ydata()
            factor = 100 if "fraction" in ordered_by else 1
            np.testing.assert_allclose(drawn, factor * result[ordered_by], err_msg=kind)
        pyplot.close("all")


def test_a_plot_shows_the_values_of_its_mode():
    modes = eofkit.eof(sst().transpose("time", "lon", "lat"), modes=3)
    for figure in (modes.plot(2), modes.sel(mode=2).plot(), modes.chunk().plot(2)):
        figure.canvas.draw()
        pattern, series = figure.axes[:2]
        np.testing.assert_array_equal(pattern.collections[0].get_array().filled(np.nan), modes.eof[1])
        np.testing.assert_array_equal(series.lines[0].get_ydata(), modes.pc[:, 1])
        assert pattern.get_xlim() == (-15, 345)
        assert f"Mode 2, {modes.variance_fraction[1].item():.1%}" in figure.get_suptitle()
    with pytest.raises(eofkit.InputError, match=r"no mode 4. The modes are \[1, 2, 3\]"):
        modes.plot(4)
    with pytest.raises(eofkit.InputError, match="dimension 'depth'"):
        modes.plot(depth=4)


def test_longitudes_are_a_circle():
    modes = eofkit.eof(sst().isel(lon=[0, 1, 2, 10, 11]), modes=2)
    pattern = modes.plot().axes[0]
    assert pattern.get_xlim() == (285, 435)
    np.testing.assert_array_equal(pattern.collections[0].get_array(), modes.eof[0, :, [3, 4, 0, 1, 2]])
    assert modes.plot(lon=-60).axes[0].get_title() == "eof, lon 300.0"


def test_names_do_not_mislead_a_plot():
    modes = eofkit.eof([sst().rename("tidal_amplitude"), sst(seed=1).rename("moon_phase")], modes=3)
    for panel in modes.plot().axes[:2]:
        end = abs(modes[panel.get_title()][0]).max().item()
        assert panel.collections[0].get_clim() == (-end, end)
    assert eofkit.regress(modes.sel(mode=[3, 2]), sst()).plot(1).get_suptitle() == "Mode 1, pc3"
    projected = eofkit.project(eofkit.pop(sst(), pcs=3), sst())
    assert projected.plot.spectrum().axes[0].get_ylabel() == "variance (%)"


def test_levels_stations_members_and_other_calendars_are_drawn():
    depth = xr.DataArray([5.0, 100.0], dims="depth", attrs={"units": "m", "positive": "down"})
    ocean = xr.concat([sst(), sst(seed=1)], depth).transpose("time", ...).convert_calendar("noleap")
    modes = eofkit.eof(ocean.assign_attrs(units="$\\no"), modes=2)
    figure = modes.plot(depth=90)
    figure.canvas.draw()
    assert figure.axes[0].get_title() == "eof, depth 100.0"
    assert figure.axes[1].lines[0].get_xdata()[0] == pytest.approx(2001 + 14 / 365)
    assert modes.plot(lat=0).axes[0].yaxis_inverted()

    stations = eofkit.eof(sst().stack(station=["lat", "lon"]), modes=2)
    assert len(stations.plot().axes[0].collections[0].get_offsets()) == 7 * 12
    members = eofkit.eof(xr.concat([sst(), sst(seed=1)], "member"), sample_dim="member", modes=2)
    assert len(members.plot().axes[1].lines) == 2 + 1
    bare = eofkit.eof(np.random.default_rng(0).normal(size=(9, 20)), modes=2)
    np.testing.assert_array_equal(bare.plot().axes[0].lines[0].get_ydata(), bare.eof[0])


def test_the_summary_is_short_and_keeps_text_as_text():
    modes = eofkit.eof(sst().rename("a<b>"), modes=25)
    summary = modes._repr_html_().split("<details>")[0]
    assert summary.count("<tr>") == 11
    assert f"<td>{modes.variance_fraction[0].item():.1%}</td>" in summary
    assert "a&lt;b&gt;" in summary
    assert "<table><tr><th>mode" not in modes[["mean"]]._repr_html_()


def test_a_result_is_still_a_dataset():
    with eofkit.eof(sst(), modes=2, output="modes.nc") as modes, xr.open_dataset("modes.nc") as saved:
        assert not modes.eof.variable._in_memory
        assert modes.equals(saved)
        assert eofkit.Modes.of(saved).plot().axes[0].get_title() == "eof"
        assert pickle.loads(pickle.dumps(modes.load())).identical(modes)
        assert len(modes.plot.scatter(x="mode", y="eigenvalue").get_offsets()) == 2


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_long_call_shows_progress_on_a_terminal(ranks):
    ours, theirs = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", LONG_CALL.format(ranks=ranks)], stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while part := terminal.read(4096):
                shown += part
    assert process.returncode == 0
    assert len(set(re.findall(r"\reofkit: reading \|.{30}\| +(\d+)%", shown.decode()))) > 1


def test_a_log_gets_no_progress():
    assert (
        subprocess.run(
            [sys.executable, "-c", LONG_CALL.format(ranks=None)], capture_output=True, check=True
        ).stderr
        == b""
    )


def test_a_notebook_shows_progress_the_summary_and_a_plot():
    cells = [LONG_CALL.format(ranks=None), "modes", "modes.plot()", "eofkit.info(values, time_dim=0)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook)
    call, summary, plot, info = (cell.outputs for cell in notebook.cells)
    assert re.search(r"eofkit: reading .* \d+%", "".join(output.text for output in call))
    assert "<b>1 mode</b>" in summary[0].data["text/html"]
    assert ["image/png" in output.data for output in plot] == [True]
    assert "\n" in info[0].data["text/plain"]
