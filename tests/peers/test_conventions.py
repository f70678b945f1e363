"""eofs, xeofs, CDO and NCL give eofkit's results, once converted by the table in docs/switching.md."""

import os
import subprocess

import numpy as np
import pytest
import xarray
import xeofs
from eofs.standard import Eof
from peers.launch import default_eofkit

K = 4


def field(path, seed):
    """Six years of months with land, an annual cycle, a trend, and four overlapping patterns."""
    rng = np.random.default_rng(seed)
    lat, lon = np.linspace(-70, 70, 15), np.arange(0.0, 360, 20)
    centres = np.array([[-40, 60], [0, 120], [35, 200], [10, 290]])[:, :, None, None]
    patterns = np.exp(-(((lat[:, None] - centres[:, 0]) / 30) ** 2) - ((lon - centres[:, 1]) / 60) ** 2)
    month = np.arange(72.0)[:, None, None]
    x = np.tensordot((rng.normal(size=(72, K)) + 0.4 * rng.normal(size=(72, 1))) * [5, 4, 3, 2], patterns, 1)
    x += 280 + np.cos(month * np.pi / 6) * lat[:, None] / 9 + 0.01 * month + rng.normal(0, 0.1, x.shape)
    x[:, 3:6, 10:13] = np.nan
    coordinates = {
        "time": ("time", 30 * month.ravel() + 15, {"units": "days since 2001-01-01", "calendar": "360_day"}),
        "lat": ("lat", lat, {"units": "degrees_north"}),
        "lon": ("lon", lon, {"units": "degrees_east"}),
    }
    xarray.Dataset({"t": (("time", "lat", "lon"), x)}, coordinates).to_netcdf(
        path, encoding={"t": {"_FillValue": -9e9}}
    )
    return load(path).t


def load(path):
    return xarray.load_dataset(path, decode_times=False)


def eofkit(*words, output="modes.nc"):
    subprocess.run([default_eofkit(), *map(str, words), "-q", "-o", output], check=True)
    return load(output)


def cdo(*words):
    settings = {"CDO_SVD_MODE": "danielson_lanczos", "CDO_WEIGHT_MODE": "on"}
    subprocess.run(["cdo", "-s", "-b", "F64", *words], check=True, env=os.environ | settings)


def agree(ours, theirs, tolerance=1e-7):
    ours = np.asarray(ours)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.nanmax(np.abs(ours)))


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return field("in.nc", 0), field("other.nc", 1)


def test_eofs(data):
    x, other = data
    ours = eofkit(
        "eof",
        "in.nc",
        "-k",
        K,
        "--weights",
        "coslat",
        "--maps",
        "unit,correlation",
        "--effective-samples",
        72,
    )
    cosines = np.cos(np.radians(x.lat)) * x[0].notnull()
    theirs = Eof(x.values, weights=np.sqrt(cosines.values))
    signs = np.sign((theirs.pcs(npcs=K) * ours.pc.values).sum(axis=0))
    flips = signs[:, None, None]
    agree(ours.variance_fraction, theirs.varianceFraction(K))
    agree(ours.eigenvalue * cosines.sum(), theirs.eigenvalues(K))
    agree(ours.eigenvalue_error * cosines.sum(), theirs.northTest(K))
    agree(ours.pc, signs * theirs.pcs(pcscaling=1, npcs=K))
    agree(ours.eof_unit, flips * theirs.eofs(neofs=K))
    agree(ours.eof_correlation, flips * theirs.eofsAsCorrelation(K))
    projected = theirs.projectField((other - x.mean("time")).values, neofs=K, eofscaling=1)
    agree(eofkit("project", "modes.nc", "other.nc", output="pcs.nc").pc, signs * projected)
    rebuilt = eofkit("reconstruct", "modes.nc", "-k", 2, "--anomalies", output="field.nc")
    with np.errstate(invalid="ignore"):
        agree(rebuilt.t, theirs.reconstructedField(2))
        agree(ours.eof, flips * theirs.eofsAsCovariance(K))


@pytest.mark.parametrize(("rotation", "power"), [("none", 0), ("varimax", 1), ("promax", 4)])
@pytest.mark.parametrize("standardize", [False, True])
def test_xeofs(data, rotation, power, standardize):
    x, other = data
    words = ["--weights", "coslat", "--maps", "unit", "--rotate", rotation] + ["--standardize"] * standardize
    ours = eofkit("eof", "in.nc", "-k", K, *words)
    theirs = xeofs.single.EOF(n_modes=K, use_coslat=True, standardize=standardize, solver="full").fit(
        x, "time"
    )
    if power:
        theirs = xeofs.single.EOFRotator(n_modes=K, power=power, rtol=1e-15, max_iter=10_000).fit(theirs)
    tolerance = 1e-6 if power else 1e-7  # It stops on its criterion, which is quadratic in the angle.
    total = (np.cos(np.radians(x.lat)) * x[0].notnull()).sum() * (72 / 71 if standardize else 1)
    root = np.sqrt(ours.eigenvalue * total)
    agree(ours.variance_fraction, theirs.explained_variance_ratio(), tolerance)
    agree(ours.eigenvalue * total, theirs.explained_variance(), tolerance)
    agree(ours.eof_unit, theirs.components().transpose(*ours.eof.dims), tolerance)
    agree(ours.pc * root, theirs.scores().transpose("time", "mode"), tolerance)
    projected = eofkit("project", "modes.nc", "other.nc", output="pcs.nc")
    agree(projected.pc * root, theirs.transform(other).transpose("time", "mode"), tolerance)


@pytest.mark.usefixtures("data")
def test_cdo_from_anomalies_to_projection():
    cdo("detrend", "-ymonsub", "in.nc", "-ymonmean", "in.nc", "anomalies.nc")
    cdo(f"eof,{K}", "anomalies.nc", "values.nc", "patterns.nc")
    cdo("eofcoeff", "patterns.nc", "anomalies.nc", "pc")
    cdo("gridarea", "in.nc", "areas.nc")
    ours = eofkit(
        "eof", "in.nc", "-k", K, "--anomaly", "monthly", "--detrend", "--weights", "areas.nc:cell_area"
    )

    values = load("values.nc").t.values.ravel()
    patterns = load("patterns.nc").t.values
    signs = np.sign(np.nansum(patterns * ours.eof.values, axis=(1, 2)))
    agree(ours.eigenvalue * 71 / 72, values[:K])
    agree(ours.variance_fraction, values[:K] / values.sum())
    accuracy = 1e-5  # CDO's patterns are 2.5e-6 from LAPACK's for the same anomalies.
    agree(ours.eof / np.sqrt(ours.eigenvalue), signs[:, None, None] * patterns, accuracy)
    coefficients = np.column_stack([load(f"pc{j:05}.nc").t.values.ravel() for j in range(K)])
    agree(
        (ours.eof * load("anomalies.nc").t).sum(["lat", "lon"]).T / np.sqrt(ours.eigenvalue),
        signs * coefficients,
        accuracy,
    )


@pytest.mark.usefixtures("data")
def test_cdo_seasons():
    cdo("timselmean,3,2", "-selmon,12,1,2", "-seldate,2001-01-01,2006-11-30", "in.nc", "winters.nc")
    ours = eofkit("eof", "in.nc", "--season", "DJF", "-k", 3)
    agree(ours.eof, eofkit("eof", "winters.nc", "-k", 3, output="theirs.nc").eof)


def test_ncl(data):
    script = f"""
        source = addfile("in.nc", "r")
        x = source->t
        x = x * conform(x, sqrt(cos(x&lat * get_d2r("double"))), 1)
        patterns = eofunc_n(x, {K}, False, 0)
        series = eofunc_ts_n(x, patterns, False, 0)
        output = addfile("ncl.nc", "c")
        output->patterns = patterns
        output->series = series
    """
    subprocess.run(["ncl", "-Q"], input=script, text=True, check=True)
    theirs = load("ncl.nc")
    ours = eofkit("eof", "in.nc", "-k", K, "--weights", "coslat", "--maps", "unit")
    total = (np.cos(np.radians(data[0].lat)) * data[0][0].notnull()).sum()
    signs = np.sign((theirs.series.values.T * ours.pc.values).sum(axis=0))
    agree(ours.variance_fraction * 100, theirs.patterns.pcvar, 1e-6)  # NCL gives these as float32.
    agree(ours.eigenvalue * total, theirs.series.values.var(axis=1, ddof=1))
    agree(ours.eof_unit, signs[:, None, None] * theirs.patterns.values)
    agree(ours.pc * np.sqrt(ours.eigenvalue * total), signs * theirs.series.values.T)
