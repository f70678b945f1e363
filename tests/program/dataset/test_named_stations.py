"""Stations that have labels and no places, as xarray saves the columns of a table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from kit import check_modes, eofkit, output, refusal, signal

NAMES = ["Oslo", "Tromsø", "Bergen", "Bodø", "Vardø"]
ORDER = [3, 0, 4, 1, 2]
TIMES = pd.date_range("2001-01-01", periods=24, freq="MS")
FIELD = xr.DataArray(signal(24, 5), {"time": TIMES, "station": NAMES}, name="rain")


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_modes_keep_the_names_and_project_by_them(form):
    FIELD.to_netcdf("in.nc", format=form)
    FIELD[:, ORDER].to_netcdf("shuffled.nc", format=form)
    eofkit("eof", "in.nc", "-k", 3, "-o", "modes.nc", ranks=2)
    assert list(xr.load_dataset("modes.nc").station.values) == NAMES
    eofkit("project", "modes.nc", "shuffled.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", "modes.nc"), atol=1e-9)


def test_the_report_names_them_on_its_map():
    lat = ("station", [59.9, 69.6, 60.4, 67.3, 70.4], {"units": "degrees_north"})
    lon = ("station", [10.8, 19.0, 5.3, 14.4, 31.1], {"units": "degrees_east"})
    FIELD.assign_coords(lat=lat, lon=lon).to_netcdf("in.nc")
    eofkit("eof", "in.nc", "-k", 2, "-o", "modes.nc", "--report", "modes.html")
    assert "Bergen" in Path("modes.html").read_text()


@pytest.mark.parametrize("labels", [NAMES, [7, 3, 9, 1, 4]])
def test_weights_and_masks_follow_the_labels(labels):
    FIELD.assign_coords(station=labels).to_netcdf("in.nc")
    weights = xr.DataArray([1.0, 2, 3, 4, 8], {"station": labels})
    xr.Dataset({"w": weights, "kept": (weights > 1) * 1})[{"station": ORDER}].to_netcdf("other.nc")
    eofkit("eof", "in.nc", "-k", 2, "--weights", "other.nc:w", "--mask", "other.nc:kept", "-o", "out.nc")
    np.testing.assert_allclose(output("weight") / output("weight")[1], [np.nan, 1, 1.5, 2, 4])


def test_weights_may_cover_more_stations_but_not_fewer():
    FIELD[:, :4].to_netcdf("in.nc")
    weights = xr.DataArray([1.0, 2, 3, 4, 8], {"station": NAMES}, name="w")
    weights[ORDER].to_netcdf("more.nc")
    eofkit("eof", "in.nc", "-k", 2, "--weights", "more.nc:w", "-o", "out.nc")
    np.testing.assert_allclose(output("weight") / output("weight")[0], [1, 2, 3, 4])
    weights[1:].to_netcdf("others.nc")
    assert "lacks the field's station 'Oslo'" in refusal("in.nc", "--weights", "others.nc:w", ranks=2)


def test_files_are_joined_only_if_their_stations_agree():
    FIELD[:12].to_netcdf("a.nc")
    FIELD[12:].to_netcdf("b.nc")
    check_modes(["a.nc", "b.nc"], FIELD.values, ranks=2)
    FIELD[12:, ORDER].to_netcdf("b.nc")
    assert "its station has 'Bodø' in place of 'Oslo'" in refusal("a.nc", "b.nc", ranks=2)
