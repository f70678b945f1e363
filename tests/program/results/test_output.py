"""What other programs see in the output."""

import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from kit import LAT, LON, eofkit, gridded, output, save, signal

X = signal(24, 5, 4)


def cdo(*words, path="out.nc"):
    done = subprocess.run(["cdo", "-s", *words, path], capture_output=True, text=True, check=True)
    return done.stdout.split()


def test_xarray_and_cdo_see_the_grid_and_the_dates():
    bounds = np.arange(24.0)[:, None] * 30 + [0, 30]
    variables = gridded(X, {"units": "K"}, bounds.mean(axis=1), calendar="360_day", bounds="time_bnds")
    eofkit(
        "eof",
        save("in.nc", variables | {"time_bnds": ("time nv", bounds, {})}),
        "-k",
        3,
        "-o",
        "out.nc",
        ranks=2,
    )
    with xarray.open_dataset("out.nc") as modes, xarray.open_dataset("in.nc") as source:
        assert modes.eof.dims == ("mode", "lat", "lon")
        assert modes.eof.units == "K"
        for name in ("time", "time_bnds", "lat", "lon"):
            xarray.testing.assert_equal(modes[name], source[name])
        assert abs(modes["mean"] + modes.eof.dot(modes.pc) - source.t).max() < 0.5
    assert cdo("showdate", "-selname,pc")[:2] == ["2001-01-16", "2001-02-16"]
    cells = np.array(cdo("outputtab,nohead,lat,lon,value", "-sellevel,2", "-selname,eof"), float).reshape(
        5, 4, 3
    )
    np.testing.assert_allclose(cells[:, 0, 0], LAT)
    np.testing.assert_allclose(cells[0, :, 1], LON)
    np.testing.assert_allclose(cells[..., 2], output("eof")[1], rtol=1e-5)


@pytest.mark.parametrize(
    ("units", "calendar", "second_date"),
    [
        ("months since 1958-1-1", "standard", "1958-02-01"),
        ("hour since 0000-01-01 00:00:00", "standard", "0000-01-01"),
        ("years since 0000-00-00", "365_days", "0001-01-01"),
    ],
)
def test_odd_time_units_are_rewritten_so_that_readers_decode_them(units, calendar, second_date):
    eofkit("eof", save("in.nc", gridded(X, units=units, calendar=calendar)), "-o", "out.nc")
    with xarray.open_dataset("out.nc", use_cftime=True) as modes:
        assert modes.time.values[1].isoformat().startswith(second_date)
    assert cdo("showtimestamp", "-selname,pc")[1].startswith(second_date)


@pytest.mark.parametrize("name", ["weight", "eigenvalue", "trend"])
def test_an_input_name_that_the_output_or_its_readers_need_is_moved_aside(name):
    variables = gridded(X, {"coordinates": name, "grid_mapping": "crs"})
    variables |= {
        name: ("lat", LAT * 2, {}),
        "crs": ("", np.int32(0), {"grid_mapping_name": "latitude_longitude"}),
    }
    eofkit("eof", save("in.nc", variables), "-o", "out.nc", ranks=2)
    with netCDF4.Dataset("out.nc") as out:
        assert (out["eof"].coordinates, out["eof"].grid_mapping) == (f"{name}_input", "crs")
        assert list(out[f"{name}_input"][:]) == list(LAT * 2)


def test_the_recorded_command_repeats_the_run():
    name = "it's $(here).nc"
    eofkit("eof", save(name, gridded(X[:4])), "--weights", "coslat", "-k", 7, "-o", "out.nc")
    with netCDF4.Dataset("out.nc") as out:
        assert out.eofkit_format_version == 1
        assert out.inputs == name
        assert "only 3 modes" in out.notices
        printed = subprocess.run(
            ["sh", "-c", f"printf '%s\\n' {out.command}"], capture_output=True, text=True
        ).stdout
    assert printed.splitlines() == [
        "eofkit",
        "eof",
        name,
        "--output",
        "out.nc",
        "--weights",
        "coslat",
        "--modes",
        "7",
    ]


def test_matrices_rebuild_the_field():
    eofkit("eof", save("in.nc", gridded(X)), "-k", "all", "-o", "svd.h5", ranks=3)
    with h5py.File("svd.h5") as svd:
        u, s, v, means, roots = (svd[name][:] for name in ("U", "S", "V", "rowMeans", "rowWeights"))
    np.testing.assert_allclose(u.T @ u, np.eye(20), atol=1e-10)
    np.testing.assert_allclose(
        (u * s) @ v.T / roots[:, None] + means[:, None], X.reshape(24, -1).T, rtol=1e-10
    )


def test_error_bars_allow_for_autocorrelation():
    eofkit("eof", save("in.nc", gridded(X.cumsum(axis=0))), "-k", 2, "-o", "out.nc")
    pc = output("pc")
    r = (pc[1:] * pc[:-1]).sum(axis=0) / (pc**2).sum(axis=0)
    independent = np.maximum(2, 24 * (1 - r**2) / (1 + r**2))
    np.testing.assert_allclose(output("eigenvalue_error"), output("eigenvalue") * np.sqrt(2 / independent))


def test_cdo_and_a_field_with_levels():
    levels = {
        "z": ("z", [5.0, 20], {"units": "m", "positive": "down"}),
        "t": ("time z lat lon", signal(24, 2, 5, 4), {}),
    }
    eofkit("eof", save("in.nc", gridded(X) | levels), "-k", 3, "-o", "modes.nc")
    assert cdo("showlevel", "-selname,mean", path="modes.nc") == ["5", "20"]
    assert cdo("showdate", "-selname,pc", path="modes.nc")[-1] == "2001-01-24"
    xarray.load_dataset("modes.nc")[["eof"]].to_netcdf("out.nc", unlimited_dims=["mode"])
    values = np.array(cdo("outputf,%.9g", "-seltimestep,2")[-40:], float)  # After a warning about dates.
    np.testing.assert_allclose(values, output("eof", "modes.nc")[1].ravel(), rtol=1e-8)
