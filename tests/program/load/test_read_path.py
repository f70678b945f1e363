"""Every command sees the same values, whatever the layout of the files and the selection."""

import netCDF4
import numpy as np
import pytest
from kit import eofkit, output, statistics

AXES = {"time": np.arange(14.0), "lat": np.arange(-40.0, 41, 10), "lon": np.arange(0.0, 360, 30)}
UNITS = {"time": "days since 2001-01-01", "lat": "degrees_north", "lon": "degrees_east"}
ALL = slice(None)
SELECTIONS = {
    "strides": (
        ["--isel", "time=1::3", "--isel", "lon=::2"],
        (slice(1, None, 3), ALL, slice(None, None, 2)),
    ),
    "seam": (["--lon", "300:60", "--lat", "20S:20N"], (ALL, slice(2, 7), [10, 11, 0, 1, 2])),
    "mask": (["--mask", "in0.nc:sea", "--isel", "time=::2"], (slice(None, None, 2), ALL, ALL)),
}


def write_files(order, chunks):
    """Two files that are packed differently, the later one first. Returns their values and their mask."""
    rng = np.random.default_rng(0)
    stored = rng.integers(-2000, 2000, [len(axis) for axis in AXES.values()]).astype("i2")
    stored[rng.random(stored.shape) < 0.05] = -32767
    sea = np.indices(stored.shape[1:]).sum(axis=0) % 3 > 0
    values = np.where(stored == -32767, np.nan, stored)
    for number, steps in enumerate([slice(6, None), slice(6)]):
        with netCDF4.Dataset(f"in{number}.nc", "w") as file:
            for name, axis in (AXES | {"time": AXES["time"][steps]}).items():
                file.createDimension(name, len(axis))
                file.createVariable(name, "f8", name)[:] = axis
                file[name].units = UNITS[name]
            file.createVariable("sea", "i1", ["lat", "lon"])[:] = sea
            field = file.createVariable("t", "i2", order, chunksizes=chunks, fill_value=-32767)
            field[:] = stored[steps].transpose([list(AXES).index(name) for name in order])
            field.scale_factor = 0.5**number
        values[steps] *= 0.5**number
    return values, sea


@pytest.mark.parametrize(
    ("order", "chunks", "selection"),
    [
        ("time lat lon", (4, 2, 5), "strides"),
        ("time lat lon", None, "mask"),
        ("lat time lon", (4, 3, 5), "mask"),
        ("lat time lon", None, "seam"),
        ("lat lon time", (2, 5, 4), "seam"),
        ("lon lat time", None, "strides"),
    ],
)
def test_all_commands_read_alike(order, chunks, selection):
    order = order.split()
    x, sea = write_files(order, chunks)
    options, (steps, rows, columns) = SELECTIONS[selection]
    x = np.where(sea | (selection != "mask"), x, np.nan)[steps][:, rows][:, :, columns]
    mean = np.ma.masked_invalid(x).mean(axis=0).filled(np.nan)
    as_map = np.transpose if order.index("lon") < order.index("lat") else np.asarray
    words = ["in0.nc", "in1.nc", "-v", "t", *options, "-o", "out.nc"]

    eofkit("stats", *words, ranks=2)
    np.testing.assert_allclose(output("mean"), as_map(mean), rtol=1e-13)
    eofkit("eof", *words, "-k", 1, "--min-valid", 0)
    np.testing.assert_allclose(output("mean"), as_map(mean), rtol=1e-6)
    eofkit("extract", *words, "--mean", "--weights", "none")
    np.testing.assert_allclose(output("t"), np.nanmean(x, axis=(1, 2)), rtol=1e-13)
    eofkit("extract", *words, "--at", "0,0")
    at_origin = x[:, AXES["lat"][rows] == 0, AXES["lon"][columns] == 0]
    np.testing.assert_array_equal(output("t"), at_origin)
    eofkit("rechunk", *words, "--chunks", "time=2")
    np.testing.assert_array_equal(output("t"), x.transpose([list(AXES).index(name) for name in order]))


def test_queries_pass_over_the_chunks_that_a_mask_leaves_out():
    write_files(list(AXES), (4, 1, 1))
    words = ["in0.nc", "-v", "t", "--mask", "in0.nc:sea", "-o", "out.nc"]
    assert statistics("stats", *words)["chunks_decoded"] == 2 * 72
    assert statistics("extract", *words, "--mean")["chunks_decoded"] == 2 * 72
