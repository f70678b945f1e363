"""Opens the input as an xarray field, for the peers whose manuals start from one."""

import dask.array
import h5py
import numpy as np
import xarray as xr

from peers.job import Job
from peers.sources import root_coslat_weights


def open_field(job: Job) -> xr.DataArray:
    """The field, not yet read, with its samples along `time` and NaN where it is missing."""
    if job.is_bare_matrix:
        stored = h5py.File(job.inputs[0], "r")[job.variable]
        rows = dask.array.from_array(stored, chunks=("auto", -1))
        points, samples = rows.shape
        return xr.DataArray(rows, coords=[("point", np.arange(points)), ("time", np.arange(samples))])
    # These are the settings that xarray's manual gives for files that share a grid.
    files = xr.open_mfdataset(
        job.inputs,
        combine="nested",
        concat_dim="time",
        data_vars="minimal",
        coords="minimal",
        compat="override",
        decode_times=False,
        chunks={"time": "auto"},
    )
    field: xr.DataArray = files[job.variable]
    return field


def root_weights(field: xr.DataArray, job: Job) -> xr.DataArray:
    """√w at each point, in the field's precision so that weighting does not widen it."""
    used = field.isel(time=0, drop=True).notnull().compute()
    roots = np.ones(used.shape)
    if job.weights == "coslat":
        roots = root_coslat_weights(field["lat"].broadcast_like(used).values, used.values)
    return xr.DataArray(roots.astype(field.dtype), coords=used.coords, dims=used.dims)
