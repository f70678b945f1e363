"""The file of coupled modes, and project and reconstruct on it."""

import csv

import netCDF4
import numpy as np
import pytest
import xarray
from analysis import UNITS, attribute, climate, monthly_times, with_gaps
from kit import ROOT, capped, eofkit, output, refusal, save, with_a_fixed_cap

TIME = monthly_times(84)
MCA, CCA, RDA = ("mca", "-k", 3), ("cca", "--pcs", "3,5"), ("cca", "--pcs", "5,3", "--whiten", "left")
SIDES = {"left": "a.nc", "right": "b.nc"}


def write(path, fields, time=TIME, calendar="standard", south=-40, units="K", marked=True):
    shape = next(iter(fields.values())).shape
    axes = {
        "time": ("time", time, {"units": UNITS, "calendar": calendar}),
        "lat": ("lat", south + 10.0 * np.arange(shape[1]), {"units": "degrees_north"} if marked else {}),
        "lon": ("lon", 20.0 * np.arange(shape[2]), {"units": "degrees_east"} if marked else {}),
    }
    return save(path, axes | {name: ("time lat lon", x, {"units": units}) for name, x in fields.items()})


def noisy(*shape, seed):
    return climate(TIME, *shape, seed=seed) + np.random.default_rng(seed).normal(size=(len(TIME), *shape))


def two_fields(change=lambda x: x):
    x, y = change(noisy(8, 9, seed=1)), change(noisy(6, 7, seed=2))
    write("a.nc", {"sst": x})
    write("b.nc", {"air": y}, south=-15)
    return x, y


def couple(method, *words, ranks=1):
    eofkit(method[0], "a.nc", "--with", "b.nc", *method[1:], *words, "-o", "modes.nc", ranks=ranks)


def check_own_series(side, data, *words, lag=0, ranks=1):
    done = eofkit("project", "modes.nc", data, *words, "-o", "out.nc", ranks=ranks)
    saved = output(f"pc_{side}", "modes.nc")
    first = max(0, -lag if side == "left" else lag)
    np.testing.assert_allclose(output("pc")[first : first + len(saved)], saved, atol=1e-7)
    assert attribute("modes_side") == side
    return done.stderr


@pytest.mark.parametrize("lag", [0, 2, -5])
@pytest.mark.parametrize("method", [MCA, CCA, RDA])
def test_each_field_gets_its_own_series_back(method, lag):
    two_fields()
    couple(method, f"--lag={lag}", "--anomaly", "monthly", "--detrend", "--standardize", ranks=2)
    for ranks, (side, data) in enumerate(SIDES.items(), 1):
        check_own_series(side, data, lag=lag, ranks=ranks)
        if lag == 0:
            np.testing.assert_allclose(output("eof"), output(f"eof_{side}", "modes.nc"), atol=1e-7)
            np.testing.assert_allclose(output("pattern_correlation"), 1)
            np.testing.assert_allclose(output("variance_fraction"), output("saved_variance_fraction"))
    assert xarray.load_dataset("out.nc").eof.dims == ("mode", "lat", "lon")


@pytest.mark.parametrize(
    ("words", "change"),
    [
        (["--anomaly", "none"], np.copy),
        (["--anomaly", "monthly", "--remove-mean", "40S:40N"], np.copy),
        (["--anomaly", "monthly", "--detrend"], with_gaps),
        (["--filter", "6:", "--filter-width", 4], with_gaps),
    ],
)
def test_other_preparations_carry_over(words, change):
    two_fields(change)
    couple(CCA, "--lag", 1, *words)
    for side, data in SIDES.items():
        assert ("with zero anomaly" in check_own_series(side, data, lag=1)) == (change is with_gaps)


def test_each_series_has_its_own_dates_and_each_side_its_own_grid():
    _, y = two_fields()
    couple(MCA, "--lag", 2)
    modes = xarray.load_dataset("modes.nc", decode_times=False)
    np.testing.assert_array_equal(modes.pc_left.time, TIME[:-2])
    np.testing.assert_array_equal(modes.pc_right.time_right, TIME[2:])
    assert (modes.eof_left.lat[0], modes.eof_right.lat_right[0]) == (-40, -15)
    assert (modes.eof_left.units, modes.adjoint_right.units) == ("K", "(K)^-1")
    prepared = y[2:] - (modes.mean_right + modes.pair_mean_right).values
    series = np.einsum("tij,mij->tm", prepared * modes.weight_right.values, modes.adjoint_right)
    np.testing.assert_allclose(series, modes.pc_right, atol=1e-8)
    assert "eofkit_format_version" not in modes.attrs
    couple(MCA)
    assert xarray.load_dataset("modes.nc").pc_right.dims == ("time", "mode")

    eofkit("mca", "a.nc", "--with", "b.nc", "-k", 3, "-o", "series.csv")
    with open("series.csv") as file:
        column = [float(row["pc2_right"]) for row in csv.DictReader(file)]
    np.testing.assert_allclose(column, output("pc_right", "modes.nc")[:, 1])


def test_two_boxes_of_one_variable_need_the_side():
    write("a.nc", {"sst": noisy(8, 9, seed=1)}, marked=False)
    eofkit(
        "mca", "a.nc", "--lat", "40S:10S", "--with", "a.nc", "--isel", "lat=4:8", "-k", 2, "-o", "modes.nc"
    )
    assert "--side left for sst" in refusal("modes.nc", "a.nc", run="project", ranks=2)
    assert "--side left" in refusal("modes.nc", run="reconstruct")
    for side in SIDES:
        check_own_series(side, "a.nc", "--side", side)
    write("north.nc", {"sst": output("sst", "a.nc")[:, 4:]}, south=0)
    check_own_series("right", "north.nc", ranks=2)
    assert "--side" in refusal("modes.nc", "north.nc", "--regrid", run="project")
    assert "has none" in refusal(
        ROOT / "tests/program/stored/modes_1/monthly.nc", "a.nc", "--side", "left", run="project"
    )


def test_several_variables_other_calendars_and_units():
    x, u, v = (noisy(5, 6, seed=seed) for seed in range(3))
    write("a.nc", {"sst": x})
    other_dates = {"time": 30.0 * np.arange(84) + 360, "calendar": "360_day"}
    write("b.nc", {"u": u, "v": 100 * v}, units="m/s", **other_dates)
    couple(("cca", "-v", "u", "-v", "v", "--pcs", "3,4"), "--detrend", "--anomaly", "monthly", ranks=3)
    assert xarray.load_dataset("modes.nc").heterogeneous_right_v.dims == ("mode", "lat_right", "lon_right")
    check_own_series("right", write("c.nc", {"u": 100 * u, "v": 1e4 * v}, units="cm/s", **other_dates))
    assert output("pattern_correlation_v") == pytest.approx(1)
    check_own_series(
        "right", write("c.nc", {"u": u + 7, "v": 100 * v}, units="m/s", **other_dates), "--climatology", "own"
    )


@pytest.mark.parametrize("method", [MCA, CCA])
def test_missing_values_come_from_a_fit_of_the_patterns(method):
    x, _ = two_fields()
    couple(method, "--lag", 3)
    x = with_gaps(x)
    x[:, :2] = x[5, :, 1:] = x[5, 4:] = np.nan
    assert (
        "estimates"
        in eofkit("project", "modes.nc", write("c.nc", {"sst": x}), "-o", "out.nc", ranks=2).stderr
    )
    patterns, adjoints = (output(f"{name}_left", "modes.nc").reshape(3, -1) for name in ("eof", "adjoint"))
    weight, mean, shift = (
        output(f"{name}_left", "modes.nc").ravel() for name in ("weight", "mean", "pair_mean")
    )
    expected = []
    for sample in x.reshape(len(x), -1) - mean - shift:
        has, root = ~np.isnan(sample), np.sqrt(weight)
        fit, _, rank, _ = np.linalg.lstsq((patterns * root).T[has], (sample * root)[has], rcond=None)
        expected.append(
            adjoints @ (weight * np.where(has, sample, fit @ patterns)) * (1 if rank == 3 else np.nan)
        )
    np.testing.assert_allclose(output("pc"), expected, atol=1e-7)


def test_a_finer_grid_is_regridded():
    _, y = two_fields()
    couple(CCA)
    write("fine.nc", {"air": y.repeat(2, axis=1)}, south=-15)
    with netCDF4.Dataset("fine.nc", "a") as file:
        file["lat"][:] = np.arange(-15, 45, 5)
    assert "--regrid" in refusal("modes.nc", "fine.nc", run="project")
    check_own_series("right", "fine.nc", "--regrid")


@pytest.mark.parametrize("modes", [2, 3])
def test_a_field_is_rebuilt_as_its_fit_to_the_series(modes):
    _, y = two_fields()
    couple(MCA, "--lag", 4, "--standardize")
    eofkit("reconstruct", "modes.nc", "--side", "right", "-k", modes, "-o", "out.nc", ranks=2)
    terms = np.c_[np.ones(80), output("pc_right", "modes.nc")[:, :modes]]
    fit = terms @ np.linalg.lstsq(terms, y[4:].reshape(80, -1), rcond=None)[0]
    np.testing.assert_allclose(output("air").reshape(80, -1), fit, atol=1e-8)
    np.testing.assert_array_equal(output("time"), TIME[4:])


def test_a_later_or_incomplete_file_is_refused():
    two_fields()
    couple(MCA)
    xarray.load_dataset("modes.nc", decode_times=False).drop_vars("adjoint_left").to_netcdf("less.nc")
    assert "adjoint_left is missing" in refusal("less.nc", "a.nc", run="project", ranks=2)
    with netCDF4.Dataset("modes.nc", "a") as file:
        file.eofkit_coupled_version = 2
    assert "format version 2" in refusal("modes.nc", "a.nc", run="project")


@with_a_fixed_cap
def test_projecting_within_the_least_memory():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(84, 3)) * [3, 2, 1]
    for path, points in (("a.nc", 120_000), ("b.nc", 50)):
        x = (series @ rng.normal(size=(3, points))).astype("f4")
        save(path, {"time": ("time", TIME, {"units": UNITS}), path[0]: ("time point", x, {})})
    couple(MCA)
    assert capped("project", "modes.nc", "a.nc", "-o", "out.nc")["peak_memory_bytes"]["max"] > 0
    np.testing.assert_allclose(output("pc"), output("pc_left", "modes.nc"), atol=1e-5)
