"""`ocean` in a bucket 50 ms away, beside the same on disk and beside xarray with s3fs and NumPy."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import netCDF4
import numpy as np
from peers.workloads import MODES

from targets.figure import Figure, speed_up
from targets.program import Bench, timed

_LATENCY = 0.05
_CHUNKS = {"years": "time=12,depth=1", "maps": "time=1,depth=1"}  # 2.5 MB and 0.2 MB each, with Blosc.

# With zarr-python 3, which is let to make as many requests at once as a rank of eofkit does.
_PYTHON = Path(__file__).parents[2] / "scripts/zarr-python"
_XARRAY = f"""
import sys, numpy, xarray, zarr
zarr.config.set({{"async.concurrency": 128}})
options = {{"anon": True, "config_kwargs": {{"max_pool_connections": 128}}}}
v = xarray.open_zarr(sys.argv[1], chunks=None, decode_times=False, storage_options=options).v
a = v.values.reshape(len(v), -1)
wet = numpy.isfinite(a[0])
a = a.compress(wet, axis=1)
a -= a.mean(axis=0)
weights = numpy.broadcast_to(numpy.cos(numpy.radians(v.lat.values))[:, None], v.shape[1:]).ravel()[wet]
a *= numpy.sqrt(weights / weights.sum()).astype(a.dtype)
values, series = numpy.linalg.eigh((a @ a.T).astype("f8"))
values, series = values[-{MODES}:], series[:, -{MODES}:]
patterns = series.T.astype(a.dtype) @ a
numpy.savez(sys.argv[2], eigenvalues=values[::-1] / (len(a) - 1), series=series, patterns=patterns)
"""


@contextmanager
def _served(folder: Path) -> Iterator[None]:
    """Each of its folders is a bucket, and no other server or credential is in reach."""
    command = [sys.executable, "-m", "targets.slow_bucket", str(folder), str(_LATENCY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        settings = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ENDPOINT_URL": server.stdout.readline().strip(),
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "*",
        }
        try:
            with mock.patch.dict(os.environ, settings, clear=True):
                yield
        finally:
            server.kill()


def remote(bench: Bench) -> Iterator[Figure]:
    files = bench.files("ocean")
    bucket = bench.scratch / "bucket"
    bucket.mkdir()
    timed([_PYTHON, "-c", "import s3fs"])  # The first call installs it.
    for name, chunks in _CHUNKS.items():
        bench.run("rechunk", [*files, "--chunks", chunks, "--zarr-format", 2], f"bucket/{name}.zarr")
    for path in files:
        shutil.copy(path, bucket)
    options = ["--weights", "coslat", "-k", MODES]
    theirs = bench.scratch / "theirs.npz"
    for name in ("years.zarr", "maps.zarr", "*.nc"):
        url, is_store = f"s3://bucket/{name}", name.endswith(".zarr")
        runs = {
            "near": partial(bench.eof, [bucket / name, *options]),
            "far": partial(bench.eof, [url, *options]),
        }
        peer = {"xarray": partial(timed, [_PYTHON, "-c", _XARRAY, url, theirs])} if is_store else {}
        with _served(bench.scratch):
            near, far, *xarray = bench.medians(runs | peer).values()
        most = 1.5 if is_store else None
        yield Figure(
            f"{name} 50 ms away: time over local", far.seconds / near.seconds, None, most, f"{far}, {near}"
        )
        if is_store:
            with netCDF4.Dataset(bench.scratch / "modes.nc") as ours:
                np.testing.assert_allclose(ours["eigenvalue"][:], np.load(theirs)["eigenvalues"], rtol=1e-3)
            yield speed_up(f"{name} 50 ms away: speed-up on xarray", far, xarray[0], least=3)
