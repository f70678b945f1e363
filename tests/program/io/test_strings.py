"""Strings in NetCDF-4, which are copied as characters."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from kit import check_modes, gridded, save, signal

X = signal(24, 5, 4)
NAMES = ["Tromsø", "東京", "", "St. Helena"]


def copied_names(ranks=1):
    check_modes(["in.nc"], X, ranks=ranks)
    with netCDF4.Dataset("out.nc") as out:
        out.set_auto_chartostring(False)
        return out["name"].dimensions, [row.tobytes().rstrip(b"\0").decode() for row in out["name"][:].data]


@pytest.mark.parametrize("layout", [{}, {"chunksizes": [3]}])
def test_strings_of_variable_length(layout):
    with netCDF4.Dataset(save("in.nc", gridded(X, {"coordinates": "name expver"})), "a") as file:
        file.createVariable("name", str, ["lon"], **layout)[:] = np.array(NAMES, object)
        file.createVariable("expver", str, ["time"])[:5] = np.array(["0001"] * 5, object)
        file.createVariable("unwritten", str, ["lat"])
    assert copied_names(ranks=2) == (("lon", "string10"), NAMES)


@pytest.mark.parametrize(("padding", "pad"), [(h5py.h5t.STR_NULLPAD, b"\0"), (h5py.h5t.STR_SPACEPAD, b" ")])
def test_strings_of_fixed_width(padding, pad):
    with h5py.File(save("in.nc", gridded(X, {"coordinates": "name"})), "a") as file:
        string = h5py.h5t.C_S1.copy()
        string.set_size(12)
        string.set_strpad(padding)
        dataset = h5py.h5d.create(file.id, b"name", string, h5py.h5s.create_simple((4,)))
        dataset.write(
            h5py.h5s.ALL, h5py.h5s.ALL, np.array([n.encode().ljust(12, pad) for n in NAMES]), string
        )
        file["name"].dims[0].attach_scale(file["lon"])
    assert copied_names() == (("lon", "string12"), NAMES)


def test_strings_that_are_not_used_may_be_damaged_or_too_many():
    with h5py.File("in.h5", "w") as file:
        file["rows"] = X.reshape(24, -1).T
        file.create_dataset("names", data=NAMES, dtype=h5py.string_dtype())
        file.create_dataset("many", shape=(10**12,), chunks=(100,), dtype=h5py.string_dtype())
    contents = Path("in.h5").read_bytes()
    heap = contents.index(b"GCOL") + 16  # HDF5 never leaves an object whose number and size are 0.
    Path("in.h5").write_bytes(contents[:heap] + bytes(64) + contents[heap + 64 :])
    check_modes(["in.h5"], X.reshape(24, -1))
