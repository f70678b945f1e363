"""What a release wrote from stored/field.nc. Every later one must read it, so it is never remade."""

import os
import shutil

import netCDF4
import numpy as np
import pytest
import xarray
from kit import ROOT, check_modes, eofkit, gridded, output, refusal, save, signal

STORED = ROOT / "tests/program/stored"
FIELD = STORED / "field.nc"


@pytest.mark.parametrize("name", ["monthly.nc", "rotated.nc"])
def test_their_own_data_projects_on_the_series_of_format_1_modes(name):
    eofkit("project", STORED / "modes_1" / name, FIELD, "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", STORED / "modes_1" / name), atol=1e-7)


def test_their_own_data_projects_on_the_series_of_format_2_modes():
    eofkit("project", STORED / "modes_2/filtered.nc", FIELD, "-o", "out.nc")
    np.testing.assert_allclose(output("pc"), output("pc", STORED / "modes_2/filtered.nc"), atol=1e-7)


@pytest.mark.parametrize("kind", ["hilbert", "embed", "pop", "lfca"])
def test_modes_of_format_3_give_their_series_and_the_field_back(kind):
    modes = STORED / f"modes_3/{kind}.nc"
    eofkit("project", modes, FIELD, "-o", "out.nc")
    for name in ["pc_real", "pc_imag"] if kind in ("hilbert", "pop") else ["pc"]:
        np.testing.assert_allclose(output(name), output(name, modes), atol=1e-7)
    eofkit("reconstruct", modes, "-o", "out.nc")
    np.testing.assert_allclose(output("t"), output("t", FIELD), atol=1e-7)


def test_a_projection_of_format_2_is_drawn(browser):
    eofkit("report", STORED / "projection_2/hilbert.nc", "-k", 1, "-o", "out.html")
    assert "pattern correlation 1.00" in browser.open("out.html").text("#mode1 h2")


def test_all_modes_of_format_1_give_the_field_back():
    eofkit("reconstruct", STORED / "modes_1/monthly.nc", "-o", "out.nc")
    np.testing.assert_allclose(output("t"), output("t", FIELD), atol=1e-9)


@pytest.mark.parametrize("name", ["mca.nc", "cca.nc"])
@pytest.mark.parametrize(("side", "pairs"), [("left", slice(-2)), ("right", slice(2, None))])
def test_their_own_data_projects_on_the_series_of_format_1_coupled_modes(name, side, pairs):
    modes = STORED / "coupled_1" / name
    eofkit("project", modes, FIELD, "--side", side, "-o", "out.nc")
    np.testing.assert_allclose(output("pc")[pairs], output(f"pc_{side}", modes), atol=1e-7)


def test_coupled_modes_of_format_1_give_a_field_back_and_are_drawn(browser):
    eofkit("reconstruct", STORED / "coupled_1/mca.nc", "--side", "right", "-o", "out.nc")
    np.testing.assert_allclose(output("t")[:, -1], output("t", FIELD)[2:, -1], atol=1e-9)
    eofkit("report", STORED / "coupled_1/mca.nc", "-k", 1, "-o", "out.html")
    p = output("p_value", STORED / "coupled_1/mca.nc")[0]
    assert f"p = {p:g}" in browser.open("out.html").text("#mode1 h2")


def test_a_projection_of_format_1_is_drawn(browser):
    eofkit("report", STORED / "projection_1/monthly.nc", "-k", 1, "-o", "out.html")
    assert "pattern correlation 1.00" in browser.open("out.html").text("#mode1 h2")


@pytest.mark.parametrize("dimension", ["mode", "month"])
def test_reordered_modes_are_refused(dimension):
    modes = xarray.load_dataset(STORED / "modes_1/monthly.nc", decode_times=False)
    modes.roll({dimension: 1}, roll_coords=True).to_netcdf("rolled.nc")
    assert f"{dimension} must count 1, 2, 3" in refusal("rolled.nc", run="reconstruct", ranks=2)


@pytest.mark.parametrize("name", ["version_2.zarr", "version_3.zarr", "netcdf.nc"])
def test_stores_of_format_1(name):
    check_modes([STORED / "store_1" / name], output("t", FIELD))


def test_a_catalog_of_format_1():
    """A checkout does not keep the time of change that the catalog has."""
    shutil.copy(STORED / "catalog_1/all.json", ".")
    os.utime(shutil.copy(STORED / "store_1/netcdf.nc", "."), (1e9, 1e9))
    check_modes(["all.json"], output("t", FIELD))


def test_a_store_of_a_later_release_is_refused():
    with netCDF4.Dataset(save("in.nc", gridded(signal(8, 5, 4))), "a") as file:
        file.eofkit_store_version = 2
    assert "store of version 2" in refusal("in.nc", ranks=2)
