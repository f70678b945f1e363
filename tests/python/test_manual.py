"""Every Python example in the manual runs. Those of a page run in order, in an interpreter of their own."""

import re
import shutil
from pathlib import Path

import eofkit
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from samples import python

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
# What the pages say of their results.
CLAIMS = {
    "python.md": """
assert later.rolling(TIME=6, center=True).mean().idxmax().dt.year in (1991, 1992)  # El Niño.
assert first.shape[0] == 84
assert "UWND" in open("winds.html").read()""",
    "training.md": """
import xarray
sst = xarray.load_dataarray("sst.nc").sel(lat=slice(-30, 30))
assert abs(next(iter(validation))[0] - (sst[372] - sst[12:372:12].mean("time"))).max() < 1e-9""",
    "catalogs.md": "assert data.sst.equals(xarray.open_dataset('sst.nc').sst)",
}
ON_LOOPBACK = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_SUBMIT_ARGS": "--master local[2] --conf spark.ui.enabled=false "
    "--conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 pyspark-shell",
}


def field(name, seed):
    rng = np.random.default_rng(seed)
    coordinates = {
        "time": pd.date_range("1980-01-01", "2020-12-01", freq="MS") + pd.Timedelta(days=14),
        "lat": ("lat", np.arange(-80.0, 81, 10), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(0.0, 360, 20), {"units": "degrees_east"}),
    }
    values = rng.normal(size=(492, 30)) * 0.8 ** np.arange(30) @ rng.normal(size=(30, 17 * 18))
    return xr.DataArray(15 + values.reshape(492, 17, 18), coordinates, ["time", "lat", "lon"], name)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for seed, (stem, name) in enumerate({"sst": "sst", "other": "sst", "rain": "pr"}.items()):
        field(name, seed).to_netcdf(folder / f"{stem}.nc")
    (folder / "era5").mkdir()
    for first in (0, 246):
        part = field("sst", 0)[first : first + 246]
        part.to_netcdf(folder / f"era5/{first}.nc", encoding={"time": {"units": "days since 1980-01-01"}})
    eofkit.eof(folder / "sst.nc", output=folder / "modes.nc").close()
    eofkit.eof(folder / "sst.nc", output=folder / "modes.parquet")
    return folder


# The tutorial's examples need its commands, and tests/program/commands/test_tutorial.py runs both.
@pytest.mark.parametrize(
    "page", sorted({name for name in PAGES if EXAMPLE.search(PAGES[name])} - {"tutorial.md"})
)
def test_the_examples_run(page, files):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    # test_data_loader.py runs those that need PyTorch.
    examples = [code for code in EXAMPLE.findall(PAGES[page]) if "import torch" not in code]
    python("".join(examples) + CLAIMS.get(page, ""), MPLBACKEND="agg", **ON_LOOPBACK)


def test_no_example_stands_outside_a_python_block():
    for page, text in PAGES.items():
        assert not re.search(r"^    .*(\bimport \w|\beofkit\.[\w.]+\()", EXAMPLE.sub("", text), re.M), page
