"""Products, columns, and several variables in one analysis."""

import h5py
import numpy as np
import pytest
import xarray
from analysis import UNITS, band_areas, check_against, days, monthly_times, with_gaps
from kit import LAT, LON, eofkit, gridded, output, refusal, save, signal

K3 = ("-k", 3, "-o", "out.nc")
TIME = monthly_times(24)
DEPTH = np.array([500.0, 2000, 5000, 10000])  # In centimetres, with edges at 0, 12.5, 35, 75 and 125 m.


def ocean(x, name="t", dimensions="time depth lat lon", time=TIME, units="degC"):
    variables = gridded(x, time=time, units=UNITS)
    del variables["t"]
    order = [["time", "depth", "lat", "lon"].index(dimension) for dimension in dimensions.split()]
    return variables | {
        "depth": ("depth", DEPTH, {"units": "cm", "positive": "down"}),
        name: (dimensions, x.transpose(order), {"units": units}),
    }


def centred(x):
    return x - x.mean(axis=0)


@pytest.mark.parametrize("dimensions", ["time depth lat lon", "time lat lon depth", "depth lat lon time"])
@pytest.mark.parametrize("method", ["integral", "mean"])
def test_layers_count_for_their_part_in_the_range(dimensions, method):
    x = signal(24, 4, 5, 4)
    x[:, 2:, 1, 1] = x[:, :, 0, 0] = np.nan
    thickness = np.array([2.5, 22.5, 40, 5])[:, None, None]  # The outer two have their centres outside.
    eofkit(
        "eof",
        save("in.nc", ocean(x, dimensions=dimensions)),
        "--vertical",
        method,
        "--level",
        "10:80",
        *K3,
        ranks=2,
    )
    depth = (thickness * ~np.isnan(x)).sum(axis=1)
    column = np.nansum(x * thickness, axis=1) / np.where(depth > 0, depth if method == "mean" else 1, np.nan)
    check_against(centred(column), band_areas())
    eof = xarray.open_dataset("out.nc")["eof"]
    assert eof.dims == ("mode", "lat", "lon")
    assert eof.units == ("degC m" if method == "integral" else "degC")


def test_a_thickness_that_moves_on_a_mesh():
    x, thickness = signal(24, 30, 4), np.random.default_rng(1).uniform(1, 9, (24, 30, 4))
    variables = {
        "time": ("time", TIME, {"units": UNITS}),
        "latCell": ("cell", np.linspace(-60, 60, 30), {"units": "degrees_north"}),
        "lonCell": ("cell", np.linspace(0, 300, 30), {"units": "degrees_east"}),
        "areaCell": ("cell", np.arange(30.0) + 1, {}),
        "layerThickness": ("time cell layer", thickness, {"units": "m"}),
        "t": ("time cell layer", x, {}),
    }
    eofkit("eof", save("in.nc", variables), "-v", "t", "--vertical", "integral", *K3)
    check_against(centred((x * thickness).sum(axis=2)), np.arange(30.0) + 1)


def test_heat_content_with_a_density_in_other_files():
    x, density = signal(24, 4, 5, 4), 1000 + signal(30, 4, 5, 4, seed=1)
    save("theta.nc", ocean(x))
    stamps = np.array(
        [days("standard", 2000, month) for month in range(10, 40)]
    )  # From three months earlier.
    for name, part in (("rho_b.nc", slice(0, 11)), ("rho_a.nc", slice(11, 30))):
        save(name, ocean(density[part], "rho", time=stamps[part], units="kg m-3"))
    heat = (x * density[3:27] * np.array([12.5, 22.5, 40, 50])[:, None, None]).sum(axis=1)
    for words in (["rho_a.nc", "rho_b.nc", "--multiply", "rho"], ["--multiply", "rho_*.nc:rho"]):
        eofkit("eof", "theta.nc", *words, "--vertical", "integral", *K3, ranks=2)
        check_against(centred(heat), band_areas())
    assert xarray.load_dataset("out.nc")["eof"].units == "degC kg m-2"
    assert "no step on 2001-09-15" in refusal("theta.nc", "--multiply", "rho_b.nc:rho")


def test_a_factor_without_time_and_a_number():
    x, profile = signal(24, 4, 5, 4), np.array([1.0, 2, 3, 5])
    save("in.nc", ocean(x) | {"rho": ("depth", profile, {})})
    eofkit("eof", "in.nc", "--multiply", "rho", "--weights", "none", *K3)
    check_against(centred(x * profile[:, None, None]))
    eofkit("eof", "in.nc", "--multiply=-0.01", "--weights", "none", *K3)
    check_against(centred(-0.01 * x))
    eofkit("eof", save("in.nc", ocean(x := x.astype("f4"))), "--multiply", 1e-50, "--weights", "none", *K3)
    check_against(centred(1e-50 * x.astype(float)))


def test_an_undeclared_fill_value_is_named_as_stored_although_it_is_averaged():
    x = signal(24, 4, 5, 4)
    x[3, 1, 2, 2] = -1e30
    assert "--missing=-1e+30" in refusal(
        save("in.nc", ocean(x)), "--vertical", "mean", "--multiply", 4e6, "--resample", "year"
    )


def test_each_levels_share_of_a_modes_variance():
    x = with_gaps(signal(24, 4, 5, 4) * np.array([1, 5, 2, 0.1])[:, None, None], 0.02)
    eofkit("eof", save("in.nc", ocean(x, dimensions="time lat depth lon")), "--level", "10:200", *K3, ranks=3)
    modes = xarray.open_dataset("out.nc")
    expected = (modes.weight * modes.eof**2).sum(["lat", "lon"]) / modes.eigenvalue
    np.testing.assert_allclose(modes.variance_by_level, expected.transpose("mode", "depth"))


def two_files(second_time=None):
    """Temperature, and on another grid and in another calendar a far larger pressure."""
    both = signal(24, 26)
    t, p = both[:, :20].reshape(24, 5, 4), 1000 * both[:, 20:].reshape(24, 2, 3)
    stamps = (
        np.array([days("noleap", 2001, month) for month in range(1, 25)])
        if second_time is None
        else second_time
    )
    save("t.nc", gridded(t.astype("f4"), {"units": "K"}, time=TIME, units=UNITS))
    save(
        "p.nc",
        {
            "time": ("time", stamps, {"units": UNITS, "calendar": "noleap"}),
            "lat": ("lat", [0.0, 30], {"units": "degrees_north"}),
            "lon": ("lon", [0.0, 10, 20], {"units": "degrees_east"}),
            "p": ("time lat lon", p, {"units": "Pa"}),
        },
    )
    return t.astype("f4").astype(float), p


@pytest.mark.parametrize("balance", ["variance", "none"])
def test_variables_on_different_grids(balance):
    fields = dict(zip("tp", two_files(), strict=True))
    eofkit(
        "eof", "t.nc", "p.nc", "-v", "t", "-v", "p", "--balance", balance, "--weights", "coslat", *K3, ranks=2
    )
    modes, columns = xarray.open_dataset("out.nc"), []
    for (name, x), lat in zip(fields.items(), (LAT, [0, 30]), strict=True):
        w = np.broadcast_to(np.cos(np.radians(lat))[:, None], x.shape[1:])
        w = w / ((w * x.var(axis=0, ddof=1)).sum() if balance == "variance" else w.sum())
        columns.append((centred(x) * np.sqrt(w)).reshape(24, -1))
        np.testing.assert_allclose(modes[f"weight_{name}"], w)
        np.testing.assert_allclose(
            modes[f"eof_{name}"], np.tensordot(modes.pc.T, centred(x), 1) / 23, atol=1e-6
        )
    values = np.linalg.svd(np.hstack(columns), compute_uv=False)
    np.testing.assert_allclose(modes.eigenvalue, values[:3] ** 2 / 23)
    assert modes.eof_p.dims == ("mode", "lat_p", "lon_p")
    assert modes.eof_p.units == "Pa"
    np.testing.assert_array_equal(modes.lon, LON)

    eofkit("project", "out.nc", "p.nc", "t.nc", "-v", "p", "-v", "t", "-o", "again.nc")
    np.testing.assert_allclose(output("pc", "again.nc"), modes.pc, atol=1e-6)
    eofkit("eof", "t.nc", "p.nc", "-v", "t", "-v", "p", "-k", "all", "-o", "all.nc")
    eofkit("reconstruct", "all.nc", "-o", "field.nc")
    for name, x in fields.items():
        np.testing.assert_allclose(output(name, "field.nc"), x, rtol=1e-6)


def test_variables_as_plain_matrices():
    t, p = two_files()
    eofkit("eof", "t.nc", "p.nc", "-v", "p", "-v", "t", "--standardize", "-k", "all", "-o", "out.h5", ranks=3)
    with h5py.File("out.h5") as file:
        f = {name: values[...] for name, values in file.items()}
    x = (f["U"] * f["S"] @ f["V"].T) / f["rowWeights"][:, None] * f["rowScale"][:, None] + f["rowMeans"][
        :, None
    ]
    np.testing.assert_allclose(x.T, np.hstack([p.reshape(24, -1), t.reshape(24, -1)]))
    np.testing.assert_array_equal(f["rowIndex"], np.arange(26))


def test_levels_are_chosen_where_a_variable_has_them_and_one_grid_is_shared():
    x = signal(24, 5, 5, 4)
    save("in.nc", ocean(x[:, :4]) | {"ssh": ("time lat lon", x[:, 4], {})})
    eofkit("eof", "in.nc", "-v", "ssh", "-v", "t", "--level", "0:30", *K3)
    modes = xarray.open_dataset("out.nc")
    assert modes.eof_ssh.dims == ("mode", "lat", "lon")
    assert modes.eof_t.shape == (3, 2, 5, 4)
    np.testing.assert_allclose(modes.total_variance, 2)


def test_only_the_times_that_all_variables_have_count():
    two_files(np.array([days("noleap", 2001, month) for month in range(7, 31)]))
    assert (
        "Using the 18 steps that all variables have"
        in eofkit("eof", "t.nc", "p.nc", "-v", "t", "-v", "p", *K3).stderr
    )
    np.testing.assert_array_equal(output("time"), TIME[6:])
    two_files(np.array([days("noleap", 2011, month) for month in range(1, 25)]))
    assert "no time in common" in refusal("t.nc", "p.nc", "-v", "t", "-v", "p", ranks=2)
    two_files(np.arange(400.0, 424))
    assert "1 month and 1 day apart" in refusal("t.nc", "p.nc", "-v", "t", "-v", "p")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["t.nc", "--vertical", "mean"], "needs levels"),
        (["t.nc", "p.nc", "-v", "t", "-v", "p", "--level", "500"], "none of t, p has any"),
        (["t.nc", "p.nc", "-v", "t", "-v", "p", "--isel", "x=0:2"], "none of t, p has that dimension"),
        (["t.nc", "-v", "t", "-v", "q"], "no input holds a variable 'q'"),
        (["t.nc", "-v", "t", "-v", "t"], "twice"),
        (["t.nc", "p.nc", "-v", "t", "--multiply", "p"], "not on the axes"),
        (["t.nc", "--multiply", "rho"], "no input holds a variable 'rho'"),
        (["t.nc", "--multiply", "0"], "other than 0"),
        (["in.nc", "--vertical", "integral", "--level", "200:300"], "run from 0 to 125 m"),
        (["in.nc", "--vertical", "integral", "--weights", "volume"], "needs a vertical axis"),
    ],
)
def test_refusals(words, cause):
    two_files()
    save("in.nc", ocean(signal(24, 4, 5, 4)))
    assert cause in refusal(*words, ranks=2)
