"""Units are compared by what they mean."""

import pytest
import xarray
from kit import check_modes, eofkit, gridded, refusal, save, signal

X = signal(20, 5, 4)


def halves(first, second):
    save("a.nc", gridded(X[:10], {"units": first}))
    return ["a.nc", save("b.nc", gridded(X[10:], {"units": second}, time=range(10, 20)))]


@pytest.mark.parametrize(
    "spellings",
    [
        ("m/s", "m s**-1"),
        ("kg m-2 s-1", "kg/m^2/s"),
        ("degC", "degrees Celsius"),
        ("mb", "hPa"),
        ("W m-2", "J s-1 m-2"),
        ("PSU", "1e-3"),
        ("10^6 km^2", "1e6 km2"),
    ],
)
def test_one_unit_spelt_two_ways(spellings):
    check_modes(halves(*spellings), X)


@pytest.mark.parametrize(
    "units",
    [
        ("mW m-2", "MW m-2"),
        ("K", "degC"),
        ("Pa", "hPa"),
        ("m/s", "s/m"),
        ("mgC", "MgC"),
        ("mol/mol", "kg/kg"),
    ],
)
def test_other_units_do_not_join(units):
    assert all(one in refusal(*halves(*units)) for one in units)


@pytest.mark.parametrize(
    "units", [("m/s", "s/m"), ("mgC", "MgC"), ("mol/mol", "g/kg"), ("ppm", "kg/kg"), ("dBZ", "mm6 m-3")]
)
def test_units_that_no_factor_links_do_not_project(units):
    halves(*units)
    eofkit("eof", "a.nc", "-k", 2, "-o", "modes.nc")
    assert units[1] in refusal("modes.nc", "b.nc", run="project")


@pytest.mark.parametrize(
    ("units", "factor", "expected"),
    [
        ("Pa", 0.01, "hPa"),
        ("kg m-2 s-1", 86400, "kg m-2 d-1"),
        ("1", 100, "%"),
        ("degC", "4.1e6 J m-3 K-1", "J m-3"),
        ("K", 4, "0.25 K"),
    ],
)
def test_the_units_of_a_product(units, factor, expected):
    eofkit("eof", save("in.nc", gridded(X, {"units": units})), "--multiply", factor, "-o", "out.nc")
    assert xarray.load_dataset("out.nc")["eof"].units == expected
