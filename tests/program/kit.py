"""Running the program, making its inputs, and working out what it should find."""

import json
import os
import re
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("EOFKIT", str(ROOT / "build/bin/eofkit"))
LAT = np.array([-75.0, -40, -5, 10, 62])
LON = np.array([10.0, 20, 45, 60])


def command(*words, ranks=1):
    launcher = [os.environ.get("MPIEXEC", "mpirun"), "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, *(str(word) for word in words)]


def eofkit(*words, ranks=1, status=0, **options):
    done = subprocess.run(
        command(*words, ranks=ranks), capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*words, ranks=1, run="eof", to="never.nc", status=2, **options):
    """The one error line of a run that must fail and leave nothing behind."""
    before = sorted(os.listdir())
    lines = eofkit(run, *words, "-o", to, ranks=ranks, status=status, **options).stderr.splitlines()
    assert sorted(os.listdir()) == before
    (message,) = (line for line in lines if line.startswith("eofkit: error: "))
    return message


def statistics(*words, **options):
    eofkit(*words, "--stats", "stats.json", **options)
    return json.loads(Path("stats.json").read_text())


# For one rank under a limit on file sizes, which the shared memory of Open MPI, UCX and MPICH would exceed.
SMALL_MPI_FILES = {"PMIX_MCA_gds": "hash", "UCX_TLS": "self", "MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS": "8"}

with_a_fixed_cap = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="the sanitizers need more than these caps"
)


def capped(*words, ranks=1, above_least=0):
    """Runs with the least memory that the program asks for, plus some MiB, and checks the peak."""
    # The address sanitizer would keep freed memory, and it shadows the rest, so its peak says nothing.
    sanitizer = os.environ.get("ASAN_OPTIONS")
    env = os.environ | ({"ASAN_OPTIONS": f"{sanitizer}:quarantine_size_mb=0"} if sanitizer else {})
    message = eofkit(*words, "--memory", "1M", ranks=ranks, status=2, env=env).stderr
    cap = int(re.search(r"least that would do is --memory (\d+)MiB", message)[1]) + above_least
    stats = statistics(*words, "--memory", f"{cap + (8 if sanitizer else 0)}MiB", ranks=ranks, env=env)
    assert sanitizer or stats["peak_memory_bytes"]["max"] <= cap << 20
    return stats


def signal(*shape, seed=0):
    """Samples first, with three distinct modes over a little noise."""
    rng = np.random.default_rng(seed)
    points = int(np.prod(shape[1:]))
    x = rng.normal(size=(shape[0], 3)) * [9, 4, 2] @ rng.normal(size=(3, points))
    return (50 + x + rng.normal(scale=0.1, size=x.shape)).reshape(shape)


def save(path, variables, format="NETCDF4"):
    """`variables` maps each name to (dimensions, stored values, attributes). Time is unlimited."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name, (dimensions, values, attributes) in variables.items():
            values, attributes = np.asarray(values), dict(attributes)
            for axis, dimension in enumerate(dimensions.split()):
                if dimension not in file.dimensions:
                    file.createDimension(
                        dimension, None if (dimension, axis) == ("time", 0) else values.shape[axis]
                    )
            variable = file.createVariable(
                name, values.dtype, dimensions.split(), fill_value=attributes.pop("_FillValue", None)
            )
            variable.set_auto_maskandscale(False)
            variable.setncatts(attributes)
            variable[...] = values
    return path


def gridded(x, attributes=(), time=None, **time_attributes):
    """Variables for `save`: x as t(time, lat, lon), daily from 2001 unless told otherwise."""
    return {
        "time": (
            "time",
            np.arange(len(x), dtype="f8") if time is None else time,
            {"units": "days since 2001-01-01"} | time_attributes,
        ),
        "lat": ("lat", LAT, {"units": "degrees_north"}),
        "lon": ("lon", LON, {"units": "degrees_east"}),
        "t": ("time lat lon", x, attributes),
    }


def output(name, path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return np.ma.filled(file[name][...].astype(float), np.nan)


def check_modes(words, x, weights=None, ranks=1, rtol=1e-7, centre=True):
    """Runs `eof` and compares out.nc with NumPy for x (samples first, NaN in gaps, all-NaN points unused)."""
    messages = eofkit(
        "eof",
        *words,
        *(["--weights", "none"] if weights is None else []),
        "-k",
        3,
        "-o",
        "out.nc",
        ranks=ranks,
    ).stderr
    n = len(x)
    w = np.broadcast_to(1.0 if weights is None else weights, x.shape[1:]).ravel()
    x = x.reshape(n, -1).astype(float)
    used = ~np.isnan(x).all(axis=0)
    x, w = x[:, used], w[used] / (1 if weights is None else w[used].sum())
    mean = np.nanmean(x, axis=0)
    x = np.where(np.isnan(x), mean, x) - (mean if centre else 0)
    left, values, right = np.linalg.svd((x * np.sqrt(w)).T, full_matrices=False)
    signs = np.sign(left[np.abs(left).argmax(axis=0), range(len(values))])
    pc = (right.T * signs)[:, :3] * np.sqrt(n - 1)

    eof = output("eof").reshape(3, -1)
    assert (np.isnan(eof) == ~used).all()
    np.testing.assert_allclose(output("weight").ravel()[used], w, rtol=1e-6, atol=1e-15)
    np.testing.assert_allclose(output("mean").ravel()[used], mean if centre else 0, rtol=rtol)
    np.testing.assert_allclose(output("eigenvalue"), values[:3] ** 2 / (n - 1), rtol=rtol)
    np.testing.assert_allclose(output("total_variance"), (values**2).sum() / (n - 1), rtol=rtol)
    np.testing.assert_allclose(output("pc"), pc, atol=10 * rtol)
    np.testing.assert_allclose(eof[:, used], pc.T @ x / (n - 1), atol=10 * rtol * np.abs(x).max())
    return messages
