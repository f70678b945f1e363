"""Saves what xarray finds in each catalog as NAME.pickle. Run it with scripts/zarr-python."""

import pickle
import sys
from pathlib import Path

import xarray as xr

for name in sys.argv[1:]:
    options = {"consolidated": False, "storage_options": {"fo": name}}
    with xr.open_dataset("reference://", engine="zarr", backend_kwargs=options) as dataset:
        found = {
            key: (
                array.dims,
                (
                    array.values.astype("M8[m]").astype(str) if array.dtype.kind == "M" else array.values
                ).tolist(),
            )
            for key, array in dataset.variables.items()
        }
    Path(name).with_suffix(".pickle").write_bytes(pickle.dumps(found))
