"""Fields to analyse, and what the command makes of them."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

COMMAND = os.environ.get("EOFKIT") or str(Path(sys.executable).with_name("eofkit"))
_IMPORTED_FROM = [Path(__file__).parent, *filter(None, [os.environ.get("PYTHONPATH")])]
AS_ANYONE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def sst(seed=0, steps=48, dtype="f8"):
    """Monthly, with three distinct modes, a little noise and some land."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(steps, 3)) * [9, 4, 2] @ rng.normal(size=(3, 7 * 12))
    values = (15 + values + rng.normal(scale=0.1, size=values.shape)).reshape(steps, 7, 12).astype(dtype)
    values[:, 2:4, 5] = np.nan
    coordinates = {
        "time": pd.date_range("2001-01-01", periods=steps, freq="MS") + pd.Timedelta(days=14),
        "lat": ("lat", np.linspace(-75, 75, 7), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(0.0, 360, 30), {"units": "degrees_east"}),
    }
    return xr.DataArray(values, coordinates, ["time", "lat", "lon"], "sst", {"units": "degC"})


def by_command(*words):
    subprocess.run([COMMAND, *map(str, words), "-q", "-o", "command.nc"], check=True, capture_output=True)
    return xr.load_dataset("command.nc")


def assert_same(found, expected):
    """But for rounding, residuals and the names of files."""
    assert set(found.variables) == set(expected.variables)
    found, expected = (result.drop_vars("residual", errors="ignore") for result in (found, expected))
    xr.testing.assert_allclose(type(expected)(found.data_vars, found.coords), expected, rtol=1e-6, atol=1e-6)
    assert set(found.attrs) == set(expected.attrs)


def start_python(code, *launcher, **environment):
    """Another interpreter, in which `samples` can be imported. It hears Ctrl-C even in a background job."""
    return subprocess.Popen(
        ["env", "--default-signal=INT", *launcher, sys.executable, "-B", "-c", textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, _IMPORTED_FROM))} | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def python(code, *launcher, **environment):
    with start_python(code, *launcher, **environment) as process:
        try:
            printed, _ = process.communicate(timeout=120)
        finally:
            process.terminate()
    assert process.returncode == 0
    return printed
