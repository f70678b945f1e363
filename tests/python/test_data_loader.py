"""`batches` in a real PyTorch, each time in an interpreter of its own."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from samples import python, sst
from test_manual import EXAMPLE, PAGES, field

LOOP = """
import sys
sys.path.append(sys.argv[1])
if sys.argv[2] == "torch first":
    import torch
import eofkit, xarray

if __name__ == "__main__":
    options = {"anomaly": "monthly"} if sys.argv[3] == "spawn" else {}
    samples = eofkit.batches("fine.nc", 32, shuffle=0, shard=(1, 2), **options)
    pair = xarray.load_dataset("fine.nc").isel(time=slice(50)).assign(twice=lambda one: 2 * one.sst)
    stored = eofkit.batches(pair, 8, var=["sst", "twice"], shuffle=0, anomaly="mean")
    assert ("torch" in sys.modules) == (sys.argv[2] == "torch first")
    from torch.utils.data import DataLoader, IterableDataset

    assert isinstance(samples, IterableDataset)
    alive = iter(samples)
    next(alive)
    workers = {"num_workers": 2, "multiprocessing_context": sys.argv[3], "timeout": 100}
    loaders = [DataLoader(samples, batch_size=None, persistent_workers=True, **workers)]
    if sys.argv[3] == "fork":
        for one in (samples, stored):
            loaders += [DataLoader(one, batch_size=None), DataLoader(one, batch_size=None, **workers)]
    for loader in loaders:
        for epoch in range(2):
            loader.dataset.set_epoch(epoch)
            found = list(loader)
            assert len(found) == len(loader)
            for batch, expected in zip(found, loader.dataset, strict=True):
                xarray.testing.assert_identical(batch, expected)
    if sys.argv[3] == "fork":
        import manual
        assert manual.tensor.shape == (372 % 32, 7, 18)
    print(len(loaders))
"""


@pytest.fixture(scope="module")
def prefix():
    script = Path(__file__).parents[2] / "scripts/torch"
    found = subprocess.run([script, sys.executable], stdout=subprocess.PIPE, text=True)
    if found.returncode == 3:
        pytest.skip("there is no micromamba to fetch PyTorch")
    found.check_returncode()
    return found.stdout.strip()


@pytest.mark.parametrize(
    ("order", "start", "loaders"), [("torch last", "fork", 5), ("torch first", "spawn", 1)]
)
def test_workers_give_the_same_batches_in_each_epoch(prefix, order, start, loaders):
    fine = sst(steps=400).isel(lat=np.arange(7).repeat(8), lon=np.arange(12).repeat(5))
    fine.assign_coords(lat=np.linspace(-80, 80, 56), lon=np.arange(0.0, 360, 6)).to_netcdf("fine.nc")
    field("sst", 0).to_netcdf("sst.nc")
    Path("manual.py").write_text("".join(EXAMPLE.findall(PAGES["training.md"])))
    Path("loop.py").write_text(LOOP)
    words = ["loop.py", f"{prefix}/lib/python{sysconfig.get_python_version()}/site-packages", order, start]
    code = f"import os, sys; os.execv(sys.executable, [sys.executable, '-B', *{words}])"
    # conda-forge's libraries need its C++ runtime, which is newer than the system's.
    assert python(code, LD_PRELOAD=f"{prefix}/lib/libstdc++.so.6") == f"{loaders}\n"
