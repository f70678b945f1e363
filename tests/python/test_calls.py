"""Keywords, the functions on saved modes, errors and notices."""

import datetime
import inspect
import re
import shlex
import subprocess
import sys
import typing
import warnings
from importlib.metadata import version
from pathlib import Path

import eofkit
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from samples import COMMAND, assert_same, by_command, sst

pytestmark = pytest.mark.filterwarnings("ignore::eofkit.Notice")


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({"lat": slice(-30, 60.5), "lon": ("90W", "40E")}, "--lat -30:60.5 --lon 90W:40E"),
        ({"lat": (sst().lat[1], np.float32(50))}, "--lat -50.0:50.0"),
        ({"time": (2002, None)}, "--time 2002:"),
        ({"time": (datetime.date(2002, 3, 1), np.datetime64("2004-02"))}, "--time 2002-03-01:2004-02"),
        ({"time": (None, sst().time[30])}, "--time :2003-07-15T00:00:00"),
        ({"isel": {"lon": slice(0, 10, 2), "lat": -1}}, "--isel lon=0:10:2 --isel lat=-1:"),
        ({"months": range(1, 4), "detrend": True, "standardize": False}, "--months 1,2,3 --detrend"),
        ({"sign": (50, 30, "-"), "maps": ["unit", "correlation"]}, "--sign 50,30:- --maps unit,correlation"),
        ({"min_valid": 0.9, "modes": "all", "level": None}, "--min-valid 0.9 --modes all"),
    ],
)
def test_keywords_are_the_long_options(keywords, options):
    command = shlex.split(eofkit.eof(sst(), **keywords).attrs["command"])
    output = command.index("--output")
    del command[output : output + 2]
    assert command == ["eofkit", "eof", "DataArray", "--var", "sst", *options.split()]


def commands():
    listing = (
        subprocess.check_output([COMMAND, "--help"], text=True).split("Subcommands:")[1].split("\n\n")[0]
    )
    return re.findall(r"^  (\w+) ", listing, re.M)


@pytest.mark.parametrize("name", commands())
def test_every_command_is_a_function_with_every_option(name):
    text = subprocess.check_output([COMMAND, name, "--help"], text=True).split("Examples")[0]
    keywords = {word.replace("-", "_") for word in re.findall(r"^  (?:-\w,)?--([\w-]+)", text, re.M)}
    function = getattr(eofkit, name)
    keywords -= {"help", "with"}
    assert len(keywords) > 3
    assert keywords <= set(inspect.signature(function).parameters) & set(typing.get_type_hints(function))
    assert all(f"    {keyword} " in function.__doc__ for keyword in keywords)


def test_a_type_checker_knows_the_keywords():
    Path("user.py").write_text(
        "import eofkit\n"
        "eofkit.eof('a.nc', modes=3, lat=(0, 9), sign=(0, 9, '+'), isel={'z': 1}, anomaly='daily').plot(2)\n"
        "eofkit.stats('a.nc', explain=True).splitlines()\n"
        "eofkit.eof('a.nc', anomaly='weekly')\n"
        "eofkit.pop('a.nc', n_modes=3)\n"
        "eofkit.synth(noise='little')\n"
    )
    # Without the types of xarray and NumPy, which take a minute to read.
    Path("mypy.ini").write_text(
        "[mypy]\n[mypy-xarray.*,numpy.*,pyspark.*,matplotlib.*]\nfollow_imports = skip\n"
    )
    checked = subprocess.run([sys.executable, "-m", "mypy", "user.py"], capture_output=True, text=True).stdout
    assert set(re.findall(r"^user.py:(\d): error", checked, re.M)) == {"4", "5", "6"}, checked


@pytest.mark.parametrize("ranks", [None, 2])
def test_synth_info_and_rechunk(ranks):
    made = eofkit.synth(shape={"time": 30, "lat": 8, "lon": 9}, modes=3, decay=1, ranks=ranks)
    np.testing.assert_allclose(eofkit.eof(made, modes=3).eigenvalue, [1, 1 / 2, 1 / 3], rtol=1e-5)
    assert eofkit.info(made, json=True, time=(None, made.time[9]), ranks=ranks)["field"]["samples"] == 10
    made.to_netcdf("made.nc")
    printed = subprocess.check_output([COMMAND, "info", "made.nc"], text=True)
    assert eofkit.info("made.nc", ranks=ranks).splitlines()[:8] == printed.splitlines()[:8]  # But for memory.
    with eofkit.rechunk(made, "series.nc", chunks={"lat": 4}, ranks=ranks) as copy:
        assert copy.field.encoding["chunksizes"] == (30, 4, 9)
        xr.testing.assert_equal(copy.field, made.field)


def test_tables_are_written_and_not_opened():
    assert eofkit.extract(sst(), at=(50, 30), output="series.csv") is None
    np.testing.assert_allclose(pd.read_csv("series.csv").iloc[:, -1], sst().sel(lat=50, lon=30))


def test_versions_agree():
    assert subprocess.check_output([COMMAND, "--version"], text=True).startswith(
        f"eofkit {eofkit.__version__}\n"
    )
    assert eofkit.__version__ == version("eofkit")


@pytest.mark.parametrize("ranks", [None, 2])
def test_modes_as_a_dataset_serve_like_their_file(ranks):
    sst(seed=1).to_netcdf("other.nc")
    options = {"modes": 3, "anomaly": "monthly", "detrend": True, "standardize": True, "lat": (-30, 80)}
    eofkit.eof(sst(), output="modes.nc", **options).close()
    modes = eofkit.eof(sst(), **options)
    assert_same(
        eofkit.project(modes, sst(seed=1), ranks=ranks), by_command("project", "modes.nc", "other.nc")
    )
    rebuilt = eofkit.reconstruct(modes, modes=2, time=("2002", "2003"), ranks=ranks)
    assert_same(rebuilt, by_command("reconstruct", "modes.nc", "-k", 2, "--time", "2002:2003"))


def test_a_projection_compares_patterns_and_can_be_drawn():
    modes = eofkit.eof(sst(), modes=3)
    with pytest.warns(eofkit.Notice, match="multiplied by 0.5 and subtracted 3"):
        found = eofkit.project(modes, (2 * sst() + 6).assign_attrs(sst().attrs), convert=(0.5, -3))
    np.testing.assert_allclose(found.eof, modes.eof, atol=1e-7)
    np.testing.assert_allclose(found.pattern_correlation, 1)
    eofkit.report(found, "found.html")
    assert '"key":"difference"' in Path("found.html").read_text()


def test_all_modes_give_the_field_back_and_it_projects_on_its_own_series():
    modes = eofkit.eof(sst(), modes="all")
    xr.testing.assert_allclose(eofkit.reconstruct(modes).sst, sst(), atol=1e-8)
    leading = modes.sel(mode=[1, 2])
    xr.testing.assert_allclose(eofkit.project(leading, sst().rename("tos")).pc, leading.pc, atol=1e-7)


@pytest.mark.parametrize("chosen", [2, [3, 2]])
def test_chosen_modes_keep_their_numbers(chosen):
    modes = eofkit.eof(sst(), modes=3, maps="unit")
    found = eofkit.project(modes.sel(mode=chosen), sst()).pc
    xr.testing.assert_allclose(found, modes.pc.sel(mode=np.atleast_1d(chosen)), atol=1e-7)
    part = (modes.pc * modes.eof).sel(mode=np.atleast_1d(chosen)).sum("mode", skipna=False)
    np.testing.assert_allclose(
        eofkit.reconstruct(modes.sel(mode=chosen), anomalies=True).sst, part, atol=1e-9
    )


@pytest.mark.parametrize("chosen", [2, [3, 2]])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("eof", {"hilbert": True, "modes": 3}),
        ("eof", {"embed": 3, "modes": 3}),
        ("pop", {"pcs": 3}),
        ("lfca", {"pcs": 3, "cutoff": 12}),
    ],
)
def test_chosen_modes_of_any_kind_project_and_reconstruct(method, options, chosen):
    modes = getattr(eofkit, method)(sst(), **options)
    found = eofkit.project(modes.sel(mode=chosen), sst())
    for name in ["pc"] if "pc" in modes else ["pc_real", "pc_imag"]:
        xr.testing.assert_allclose(found[name], modes[name].sel(mode=np.atleast_1d(chosen)), atol=1e-7)
    xr.testing.assert_allclose(
        eofkit.reconstruct(modes.sel(mode=chosen)).sst, eofkit.reconstruct(modes, only=chosen).sst
    )


def test_the_modes_show_which_axis_of_a_new_array_is_time():
    values = np.random.default_rng(0).normal(size=(30, 20))
    modes = eofkit.eof(values, modes=2, time_dim=0)
    np.testing.assert_allclose(eofkit.project(modes, values).pc, modes.pc, atol=1e-7)
    with pytest.raises(eofkit.InputError, match="could be time"):
        eofkit.project(modes, values[:20])


def test_the_file_behind_an_array_is_never_overwritten():
    sst().to_netcdf("sst.nc")
    with xr.open_dataset("sst.nc") as held, pytest.raises(eofkit.InputError, match="never overwritten"):
        eofkit.eof(2 * held.sst[:, ::2], output="./sst.nc")
    eofkit.eof(sst(), output="modes.nc").close()
    with pytest.raises(eofkit.InputError, match="never overwritten"):
        eofkit.project(xr.load_dataset("modes.nc").sel(mode=1), sst(), output="modes.nc")
    xr.testing.assert_identical(xr.load_dataarray("sst.nc"), sst())


def test_an_index():
    sst().to_netcdf("slp.nc")
    assert_same(eofkit.index("ao", sst(), detrend=True), by_command("index", "ao", "slp.nc", "--detrend"))


def test_a_report_from_the_call_or_from_its_result():
    modes = eofkit.eof(sst().assign_attrs(units="furlongs"), modes=3, report="with.html")
    eofkit.report(modes, "after.html", modes=2)
    pages = [Path(name).read_text() for name in ("with.html", "after.html")]
    assert all("furlongs" in page for page in pages)
    assert len(pages[0]) > len(pages[1])


def test_explain_returns_the_plan():
    assert "--ntasks=64" in eofkit.eof(sst(), explain=True, ranks=64)


@pytest.mark.parametrize("ranks", [None, 2])
def test_notices_are_warnings_at_the_callers_line(ranks, capfd):
    gappy = sst()
    gappy[3, 0, 0] = np.nan
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        modes = eofkit.eof(gappy, modes=2, ranks=ranks)
    notices = [warning for warning in caught if warning.category is eofkit.Notice]
    assert [str(notice.message) for notice in notices] == modes.attrs["notices"].splitlines() != []
    assert {notice.filename for notice in notices} == {__file__}
    assert capfd.readouterr() == ("", "")
    eofkit.eof(gappy, modes=2, ranks=ranks, quiet=False)
    assert "eofkit: Weights: area" in capfd.readouterr().err


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize(
    ("data", "keywords", "kind", "message"),
    [
        ("absent.nc", {}, eofkit.InputError, "^absent.nc: there is no such file.*in.$"),
        ("caf\udce9.nc", {}, eofkit.InputError, "^caf.*there is no such file"),
        ([], {}, eofkit.InputError, "INPUT|no input"),
        (sst(), {"lat": (1, 2)}, eofkit.InputError, "^DataArray: lat='1:2' selects nothing"),
        (
            sst().where(sst() < 60, -999),
            {},
            eofkit.InputError,
            "add trust_values=True. Otherwise .* missing=-999$",
        ),
        (sst(), {"fill_modes": 3}, eofkit.InputError, "^fill_modes= takes .* goes with gaps='iterate'"),
        (sst(), {"anomaly": "weekly"}, ValueError, "takes one of mean, none, monthly, daily"),
        (sst(), {"n_modes": 3}, TypeError, "unexpected keyword argument 'n_modes'. Did you mean 'modes'"),
        (sst(), {"detrend": "no"}, TypeError, "detrend takes True or False"),
        (sst(), {"multiply": sst()}, TypeError, "multiply takes NUMBER"),
        (sst(), {"isel": {"lon": [1, 5]}}, TypeError, "isel takes DIM=A:B"),
        (sst(), {"output": "absent/out.nc"}, eofkit.InputError, "^absent: no file can be made"),
        (sst(), {"solver": "arpack", "max_passes": 2}, eofkit.ConvergenceError, "did not converge"),
        (sst() * 0, {}, eofkit.InputError, "no variance"),
        (sst() * 1j, {}, eofkit.InputError, "real numbers"),
        (sst()[:, 0, 0], {}, eofkit.InputError, "is no field"),
        (sst().sel(lat=slice(20, -20)), {}, eofkit.InputError, "^lat is empty"),
        (sst(), {"mask": sst() > 15}, eofkit.InputError, "data.where"),
        (np.zeros((4, 5)), {"time_dim": 2}, eofkit.InputError, "time_dim is 2"),
        ([[1.0, 2.0]], {}, TypeError, "dask array, and not this list"),
        ({"absent.nc": sst()}, {}, TypeError, "and not this dict"),
        (sst().to_dataset().sel(lat=slice(20, -20)), {}, eofkit.InputError, "^lat is empty"),
        (sst()[0], {}, eofkit.InputError, "neither lat nor lon is time"),
    ],
)
def test_errors_are_exceptions_that_name_the_cause(data, keywords, kind, message, ranks):
    with pytest.raises(kind, match=message):
        eofkit.eof(data, ranks=ranks, **keywords)
    assert list(Path().iterdir()) == []


def test_a_dataset_that_holds_no_modes_is_refused():
    with pytest.raises(eofkit.InputError, match=r"^modes: this is not a file of modes"):
        eofkit.project(sst().to_dataset(), sst())


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_catalog_stands_for_its_files(ranks):
    files = [Path("early.nc"), Path("late.nc")]
    sst()[:20].to_netcdf(files[0])
    sst()[20:].to_netcdf(files[1])
    assert eofkit.catalog(files, "all.json", ranks=ranks) is None
    xr.testing.assert_allclose(eofkit.eof("all.json", modes=2), eofkit.eof(files, modes=2))
    with pytest.raises(TypeError, match="takes paths"):
        eofkit.catalog(sst(), "all.json")


def test_prepare_extract_and_stats():
    field = sst()
    anomalies = (field.groupby("time.month") - field.groupby("time.month").mean()).drop_vars("month")
    xr.testing.assert_allclose(eofkit.prepare(field, anomaly="monthly").sst, anomalies)
    one_map = field.isel(time=0, drop=True)
    xr.testing.assert_allclose(eofkit.prepare(one_map, multiply=2).sst, 2 * one_map)
    for at in ((50, 30), ["50N,30E", (0, 0)]):
        series = eofkit.extract(field, at=at, anomaly="monthly").sst.isel(station=0)
        np.testing.assert_allclose(series, anomalies.sel(lat=50, lon=30), atol=1e-12)
    xr.testing.assert_allclose(
        eofkit.stats(field, anomaly="monthly")["max"], anomalies.max("time", skipna=False)
    )
    assert "Memory" in eofkit.prepare(field, detrend=True, explain=True)


@pytest.mark.parametrize("ranks", [None, 2])
def test_two_fields_share_the_keywords_that_are_not_their_own(ranks):
    left, right = sst(), (sst() + sst(seed=1)).rename("rain")
    left.to_netcdf("left.nc")
    right.to_netcdf("right.nc")
    shared = {"anomaly": "monthly", "weights": "none", "ranks": ranks}
    own = {"left": {"lat": (-30, 60)}, "right": {"weights": "coslat", "lon": (0, 200)}}
    words = (
        "left.nc --lat -30:60 --weights none --with right.nc --lon 0:200 --weights coslat --anomaly monthly"
    )
    assert_same(eofkit.mca(left, right, modes=2, **shared, **own), by_command("mca", *words.split(), "-k", 2))
    assert_same(
        eofkit.cca("left.nc", right, pcs=(3, 2), lag=-1, **shared, **own),
        by_command("cca", *words.split(), "--pcs", "3,2", "--lag", -1),
    )


def test_waves_are_options_of_eof():
    sst().to_netcdf("sst.nc")
    assert_same(
        eofkit.eof(sst(), hilbert=True, pad=True, modes=2),
        by_command("eof", "sst.nc", "--hilbert", "--pad", "-k", 2),
    )
    assert_same(
        eofkit.eof(sst(), embed=(3, 2), modes=2), by_command("eof", "sst.nc", "--embed", "3,2", "-k", 2)
    )
    with pytest.raises(eofkit.InputError, match="hilbert=True"):
        eofkit.eof(sst(), pad=True)


def test_pop_and_lfca_are_their_commands():
    sst().to_netcdf("sst.nc")
    assert_same(eofkit.pop(sst(), pcs=3, lag=2), by_command("pop", "sst.nc", "--pcs", 3, "--lag", 2))
    assert_same(
        eofkit.lfca(sst(), pcs=3, cutoff="1y", modes=2),
        by_command("lfca", "sst.nc", "--pcs", 3, "--cutoff", "1y", "-k", 2),
    )
    with pytest.raises(eofkit.InputError, match="cutoff="):
        eofkit.lfca(sst(), pcs=3)


@pytest.mark.parametrize("chosen", [2, [3, 2]])
def test_chosen_coupled_modes_keep_their_numbers(chosen):
    rain = (sst() + sst(seed=1)).rename("rain")
    links = eofkit.mca(sst(), rain, modes=3, surrogates=9)
    found = eofkit.project(links.sel(mode=chosen), rain).pc
    xr.testing.assert_allclose(found, links.pc_right.sel(mode=np.atleast_1d(chosen)), atol=1e-7)
    assert eofkit.reconstruct(links.sel(mode=chosen), side="left").sst.shape == sst().shape
    eofkit.report(links.sel(mode=1), "first.html")
    assert '"heterogeneous"' in Path("first.html").read_text()


def test_two_bare_arrays():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(30, 20)), rng.normal(size=(30, 7))
    links = eofkit.mca(left, right, modes=2, time_dim=0)
    values = np.linalg.svd(np.cov(left.T, right.T)[:20, 20:])[1]
    np.testing.assert_allclose(links.singular_value, values[:2])
    np.testing.assert_allclose(eofkit.project(links, right, side="right").pc, links.pc_right, atol=1e-7)


def test_mistakes_in_the_keywords_of_two_fields():
    with pytest.raises(TypeError, match="detrend is for both fields"):
        eofkit.mca(sst(), sst(), left={"detrend": True})
    with pytest.raises(TypeError, match="Did you mean 'lat'"):
        eofkit.mca(sst(), sst(), right={"lats": (0, 9)})
    with pytest.raises(eofkit.InputError, match=r"the right field: .*lat="):
        eofkit.mca(sst(), sst(), right={"lat": (1, 2)})
    assert {"left", "right", "lat", "pcs"} <= set(inspect.signature(eofkit.cca).parameters)
