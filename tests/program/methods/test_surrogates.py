"""mca --surrogates on broken records and on large fields."""

import netCDF4
import numpy as np
import pytest
from kit import capped, eofkit, output, save, with_a_fixed_cap
from two_fields import PAIR

TEST = ("-k", 3, "--surrogates", 19, "-o", "out.nc")


def save_pair(months, points):
    """Noise, with one series in common."""
    rng = np.random.default_rng(0)
    common = rng.normal(size=(len(months), 1))
    time = ("time", 15.0 + 30 * months, {"units": "days since 2001-01-01", "calendar": "360_day"})
    for path in ("a.nc", "b.nc"):
        x = common * rng.normal(size=points) + rng.normal(size=(len(months), points))
        save(path, {"time": time, "t": ("time point", x.astype("f4"), {"units": "K"})})


@pytest.mark.parametrize("words", [[], ["--months", "12,1,2", "--lag", 1]])
def test_holes_and_seasons_give_the_same_on_any_ranks(words):
    save_pair(np.delete(np.arange(400), [7, 90, 91]), 10)
    eofkit("mca", *PAIR, *words, *TEST)
    found = output("p_value")
    assert (found[0] == pytest.approx(0.05)) == (not words)  # The common series has no memory.
    eofkit("mca", *PAIR, *words, *TEST, ranks=3)
    np.testing.assert_array_equal(output("p_value"), found)


@with_a_fixed_cap
@pytest.mark.parametrize(("samples", "points", "eofs"), [(600, 700, None), (5000, 500, 463)])
def test_a_flat_spectrum_is_tested_in_the_least_memory(samples, points, eofs):
    save_pair(np.arange(samples), points)
    capped("mca", *PAIR, *TEST)
    assert output("p_value")[0] == pytest.approx(0.05)
    with netCDF4.Dataset("out.nc") as file:
        assert getattr(file["p_value"], "left_eofs", None) == eofs
