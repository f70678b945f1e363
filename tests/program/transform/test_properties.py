"""Seeded random cases. A failure's name gives its seed."""

import json

import cftime
import netCDF4
import numpy as np
import pytest
from kit import check_modes, eofkit, gridded, save, signal, statistics

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


@pytest.mark.parametrize("seed", range(6))
def test_dates_agree_with_cftime(seed):
    """Each date comes in a file of its own, with its own units, and all leave in those of the first."""
    rng, calendar = np.random.default_rng(seed), CALENDARS[seed]
    days = np.sort(rng.choice(np.r_[400:900_000:7, 577_000:578_500], 60, replace=False))
    dates = cftime.num2date(days * 24 + rng.integers(0, 24, 60), "hours since 0001-01-01", calendar)
    x = signal(60, 5, 4)
    for step, date in enumerate(dates):
        origin = cftime.num2date(rng.integers(0, 900_000 * 24), "hours since 0001-01-01", calendar)
        units = f"{rng.choice(list(SECONDS))} since {origin}"
        time = [float(cftime.date2num(date, units, calendar))]
        save(
            f"in{59 - step}.nc",
            gridded(x[[step]], time=time, units=units, calendar=calendar),
            "NETCDF3_CLASSIC",
        )
    check_modes(["in*.nc"], x)
    with netCDF4.Dataset("out.nc") as out:
        found = cftime.num2date(out["time"][:], out["time"].units, out["time"].calendar)
    assert max(abs((a - b).total_seconds()) for a, b in zip(found, dates, strict=True)) < 1e-3
    field = json.loads(eofkit("info", "in*.nc", "--json").stdout)["field"]
    assert [field["start"][:10], field["end"][:10]] == [str(dates[0])[:10], str(dates[-1])[:10]]


def write_part(path, rng, names, x, steps):
    format = rng.choice(["NETCDF4", "NETCDF4", "NETCDF3_64BIT_OFFSET"])
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name, length in zip(names, x.shape, strict=True):
            file.createDimension(name, length)
        file.createVariable("time", "f8", ["time"])[:] = steps
        file["time"].units = "days since 2001-01-01"
        storage = {
            "chunksizes": [rng.integers(1, length + 1) for length in x.shape],
            "zlib": rng.random() < 0.7,
        }
        is_chunked = format == "NETCDF4" and rng.random() < 0.8
        file.createVariable("t", "f8", names, **(storage if is_chunked else {}))[:] = x


@pytest.mark.parametrize("seed", range(24))
def test_layout_never_changes_the_matrix(seed):
    rng = np.random.default_rng(seed)
    space = ["a", "b", "c"][: rng.integers(1, 4)]
    x = signal(
        rng.integers(20, 60),
        *rng.integers(16 // len(space), 60 // len(space) ** 2 + 4, len(space)),
        seed=seed,
    )
    x[:, rng.random(x.shape[1:]) < 0.15] = np.nan
    x[rng.integers(len(x)), ..., -1] = np.nan
    place = rng.integers(len(space) + 1)
    cuts = np.sort(rng.choice(np.arange(1, len(x)), rng.integers(5), replace=False))
    for number, steps in zip(rng.permutation(5), np.split(np.arange(len(x)), cuts), strict=False):
        write_part(
            f"in{number}.nc",
            rng,
            [*space[:place], "time", *space[place:]],
            np.moveaxis(x[steps], 0, place),
            steps,
        )

    words, slices = ["in*.nc", "--threads", rng.integers(1, 4)], []
    for name in ["time", *space]:
        start, step = (rng.integers(2), rng.integers(1, 3)) if seed % 2 else (0, 1)
        slices.append(slice(start, None, step))
        words += ["--isel", f"{name}={start}::{step}"] if seed % 2 else []
    check_modes(words, x[tuple(slices)], ranks=rng.choice([1, 2, 3, 5]))


@pytest.mark.parametrize("tolerance", [1e-11, 1e-13])
def test_float32_passes_do_not_keep_a_flat_spectrum_from_a_tight_tolerance(tolerance):
    eofkit("synth", "--shape", "time=400,lat=60,lon=100", "--noise", 3, "--land", 0.2, "-o", "in.nc")
    words = ["in.nc", "--solver", "block", "--tol", tolerance, "--max-passes", 400, "-o", "out.nc"]
    assert statistics("eof", *words)["largest_residual"] <= tolerance
