"""xeofs and NCL give eofkit's regressions and coupled modes, once converted as docs/choosing.md says."""

import subprocess

import numpy as np
import pytest
import xeofs
from test_conventions import K, agree, eofkit, field, load

PAIR = ("left.nc", "--weights", "none", "--with", "right.nc", "--weights", "none")


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """Two fields without land, which share a part of their series."""
    monkeypatch.chdir(tmp_path)
    left, other = field("a.nc", 0), field("b.nc", 1)
    right = other + 0.7 * left.roll(lon=3)
    left, right = left.isel(lat=slice(6, 12)), right.isel(lat=slice(7, None), lon=slice(12))
    left.to_netcdf("left.nc")
    right.to_netcdf("right.nc")
    return left, right


def ncl(script):
    opening = 'a = addfile("left.nc", "r")\nb = addfile("right.nc", "r")\nout = addfile("ncl.nc", "c")\n'
    subprocess.run(["ncl", "-Q"], input=opening + script, text=True, check=True)
    return load("ncl.nc")


def agree_in_series(ours, theirs):
    """Returns the signs that take their modes to ours."""
    left, right = (one.transpose("time", "mode").values for one in theirs.scores())
    signs = np.sign((left * ours.pc_left.values).sum(axis=0))
    agree(ours.pc_left, signs * left / left.std(axis=0, ddof=1))
    agree(ours.pc_right, signs * right / right.std(axis=0, ddof=1))
    return signs


def test_mca_of_xeofs(pair):
    ours = eofkit("mca", *PAIR, "-k", K)
    theirs = xeofs.cross.MCA(n_modes=K, use_pca=False, solver="full").fit(*pair, "time")
    signs = agree_in_series(ours, theirs)
    agree(ours.squared_covariance_fraction, theirs.squared_covariance_fraction())
    maps = theirs.heterogeneous_patterns()[0][0].transpose("mode", "lat", "lon")
    agree(ours.heterogeneous_left / pair[0].std("time", ddof=1), signs[:, None, None] * maps.values)


@pytest.mark.parametrize(("whiten", "model"), [("both", xeofs.cross.CCA), ("left", xeofs.cross.RDA)])
def test_cca_of_xeofs(pair, whiten, model):
    ours = eofkit("cca", *PAIR, "--pcs", f"{K},{K + 1}", "--whiten", whiten)
    theirs = model(n_modes=K, n_pca_modes=[K, K + 1], solver="full")
    for step in (theirs.pca1, theirs.pca2):
        step.solver_kwargs = {"solver": "full"}
    agree_in_series(ours, theirs.fit(*pair, "time"))


@pytest.mark.parametrize(("function", "words"), [("svdcov", []), ("svdstd", ["--standardize"])])
def test_mca_of_ncl(pair, function, words):
    ours = eofkit("mca", *PAIR, "-k", K, *words)
    m, p = (one[0].size for one in pair)
    theirs = ncl(f"""
        x = dim_rmvmean(transpose(reshape(a->t, (/72, {m}/))))
        y = dim_rmvmean(transpose(reshape(b->t, (/72, {p}/))))
        own_left = new((/{K}, {m}/), double)
        other_left = own_left
        own_right = new((/{K}, {p}/), double)
        other_right = own_right
        percent = {function}(x, y, {K}, own_left, other_left, own_right, other_right)
        out->percent = (/percent/)
        out->other_left = other_left
    """)
    agree(100 * ours.squared_covariance_fraction, theirs.percent, 1e-6)
    maps = ours.heterogeneous_left / (1 if words else pair[0].std("time", ddof=1))
    agree(abs(maps.values.reshape(K, -1)), abs(theirs.other_left.values), 1e-6)


@pytest.mark.usefixtures("pair")
def test_cca_of_ncl():
    ours = eofkit("cca", *PAIR, "--pcs", K)
    theirs = ncl(f"""
        x = eofunc_ts_n(a->t, eofunc_n(a->t, {K}, False, 0), False, 0)
        y = eofunc_ts_n(b->t, eofunc_n(b->t, {K}, False, 0), False, 0)
        out->correlation = (/cancor(x, y, False)/)
    """)
    agree(ours.correlation, theirs.correlation, 1e-6)


def test_regression_of_ncl(pair):
    eofkit("extract", "left.nc", "--at", "0,120", output="index.nc")
    ours = eofkit("regress", "index.nc", "right.nc").isel(mode=0)
    theirs = ncl("""
        x = a->t(:, {0}, {120})
        out->slope = (/regCoef_n(x, b->t, 0, 0)/)
        out->correlation = (/escorc_n(x, b->t, 0, 0)/)
    """)
    spread = pair[0].sel(lat=0, lon=120).std(ddof=1).item()
    agree(ours.slope / spread, theirs.slope, 1e-6)  # The maps are float32.
    agree(ours.correlation, theirs.correlation, 1e-6)
