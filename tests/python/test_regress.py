"""The forms that the series of `regress` may take."""

import eofkit
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from samples import assert_same, by_command, sst

pytestmark = pytest.mark.filterwarnings("ignore::eofkit.Notice")


@pytest.mark.parametrize("ranks", [None, 2])
def test_modes_as_a_dataset_bring_their_steps(ranks):
    other = sst(seed=1).rename("other")
    other.to_netcdf("other.nc")
    options = {"modes": 3, "anomaly": "monthly", "detrend": True}
    eofkit.eof(sst(), output="modes.nc", **options).close()
    found = eofkit.regress(eofkit.eof(sst(), **options), other, lags=(-1, 2), detrend=False, ranks=ranks)
    assert_same(
        found, by_command("regress", "modes.nc", "other.nc", "--lags", "-1:2", "--without", "detrend")
    )
    assert found.attrs["anomaly"] == "monthly"


def test_modes_of_the_same_array_are_no_test():
    with pytest.warns(eofkit.Notice, match="same field"):
        eofkit.regress(eofkit.eof(sst(), modes=2), sst())


def test_chosen_modes_and_a_bare_pc():
    modes = eofkit.eof(sst(), modes=3, anomaly="monthly")
    for chosen in (modes.sel(mode=2), modes.sel(mode=[2, 3])):
        np.testing.assert_allclose(eofkit.regress(chosen, sst()).slope[0], modes.eof[1], atol=1e-5)
    with pytest.warns(eofkit.Notice, match="does not record"):
        maps = eofkit.regress(modes.pc.T, sst())
    assert list(maps.series_name) == ["pc1", "pc2", "pc3"]


@pytest.mark.parametrize(
    "form",
    [
        lambda series: series,
        lambda series: series.to_period("M").iloc[::-1].astype("Float64"),
        lambda series: series.tz_localize("Asia/Tokyo").to_frame(),
        lambda series: series.rename_axis("date").reset_index(),
        lambda series: series.rename_axis("time").to_xarray(),
        lambda series: series.rename_axis("time").to_xarray().to_dataset(),
    ],
)
def test_pandas_and_xarray_series(form):
    values = np.random.default_rng(0).normal(size=48)
    values[7] = np.nan
    series = pd.Series(values, pd.date_range("2001-01-01", periods=48, freq="MS"), name="nino")
    maps = eofkit.regress(form(series), sst())
    assert list(maps.series_name) == ["nino"]
    wanted = xr.corr(sst(), xr.DataArray(values, dims="time"), "time")
    np.testing.assert_allclose(maps.correlation[0], wanted, atol=1e-6)


def test_series_that_cannot_be_used():
    series = pd.Series(np.arange(48.0) % 5, sst().time)
    with pytest.raises(eofkit.InputError, match="'kind' holds no numbers"):
        eofkit.regress(series.to_frame("a").assign(kind="warm"), sst())
    with pytest.raises(eofkit.InputError, match="2001-01-15"):
        eofkit.regress(pd.concat([series[:1], series]), sst())
    with pytest.raises(eofkit.InputError, match="series_missing=-999"):
        eofkit.regress(series.where(series < 4, -999), sst())
