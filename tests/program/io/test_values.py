"""Masks, packing, gaps and storage, as other programs write them."""

import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from kit import ROOT, check_modes, eofkit, gridded, output, refusal, save, signal

X = signal(30, 5, 4)


@pytest.mark.parametrize("format", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"])
def test_each_file_has_its_own_packing_and_markers(format):
    x = X.copy()
    x[:, 0, 0] = x[4, 1, 1] = x[25, 2, 2] = np.nan
    for name, steps, scale, offset, fill in (
        ("b.nc", range(15), 0.01, 40.0, -1),
        ("a.nc", range(15, 30), -0.02, 3e2, 7),
    ):
        stored = np.round((x[steps] - offset) / scale)
        stored[stored == fill] += 1
        x[steps] = stored * scale + offset
        attributes = {"scale_factor": scale, "add_offset": offset, "_FillValue": fill}
        save(
            name,
            gridded(np.nan_to_num(stored, nan=fill).astype("i2"), attributes, np.array(steps, "i4")),
            format,
        )
    assert "Filled 2 gaps" in check_modes(["a.nc", "b.nc"], x, ranks=2, rtol=1e-6)


def test_a_huge_packing_offset_costs_no_digits():
    stored = np.round(X * 100).astype("i2")
    check_modes(
        [save("in.nc", gridded(stored, {"scale_factor": 2.0**-10, "add_offset": 2.0**30}))],
        stored / 2**10 + 2.0**30,
        rtol=1e-6,
    )


def test_a_lone_record_variable_has_no_padding():
    stored = np.round(signal(9, 5)).astype("i2")
    check_modes([save("in.nc", {"t": ("time x", stored, {})}, "NETCDF3_CLASSIC")], stored, rtol=1e-6)


@pytest.mark.parametrize("fill_value", [None, False])
def test_steps_that_were_never_written_are_missing(fill_value):
    with netCDF4.Dataset(save("in.nc", gridded(X)), "a") as file:
        short = file.createVariable(
            "short", "f8", ("time", "lat", "lon"), chunksizes=(1, 5, 4), zlib=True, fill_value=fill_value
        )
        short[:10], short[12:25] = X[:10], X[12:25]
    assert "Dropped 7 samples" in check_modes(["in.nc", "-v", "short"], np.concatenate([X[:10], X[12:25]]))
    assert list(output("time")) == [*range(10), *range(12, 25)]


def test_gap_policies():
    x = X.copy()
    x[3, 1, 2] = np.nan
    x[:20, 4, 0] = np.nan
    save("in.nc", gridded(x))
    check_modes(["in.nc", "--min-valid", 0.3], x)
    check_modes(["in.nc", "--gaps", "drop"], np.where(np.isnan(x).any(axis=0), np.nan, x))
    assert "lat -40, lon 45 on 2001-01-04" in refusal("in.nc", "--gaps", "error", ranks=3)
    x[:, 4, 0] = np.nan
    check_modes(["in.nc", "--anomaly", "none"], x, centre=False)


def test_an_undeclared_fill_is_refused_but_a_huge_field_is_not():
    x = X.astype("f4")
    x[:, 2, 1] = 1e34
    assert "--missing=1e+34" in refusal(save("in.nc", gridded(x)))
    check_modes(["in.nc", "--missing=1e+34"], np.where(x > 1e30, np.nan, x), rtol=1e-6)
    check_modes([save("in.nc", gridded(X * 2e18))], X * 2e18)


@pytest.mark.parametrize(
    "storage",
    [
        {"dtype": ">f8"},
        {"dtype": ">i4", "chunks": (7, 9), "compression": "gzip", "shuffle": True, "fletcher32": True},
        {"dtype": "u1", "chunks": (3, 5), "fletcher32": True},
        {"dtype": "i2", "chunks": (7, 9), "scaleoffset": 0},
        {"dtype": "f2"},
    ],
)
def test_plain_hdf5_matrices(storage):
    x = np.round(X.reshape(30, -1)).clip(0, 200)
    with h5py.File("in.h5", "w", userblock_size=1024) as file:
        file.create_dataset("group/a", data=x.T, **storage)
        file["nowhere"] = h5py.SoftLink("/absent")
    check_modes(["in.h5"], x, ranks=2, rtol=1e-6)


def test_a_filter_that_is_not_installed_is_named():
    with h5py.File("in.h5", "w") as file:
        rows = file.create_dataset("a", (30, 20), "f8", compression=32013, allow_unknown_filter=True)
        rows.id.write_direct_chunk((0, 0), b"zfp")
    assert "32013" in refusal("in.h5")


def test_the_sample_axis_can_be_named():
    with h5py.File("in.h5", "w") as file:
        file["cube"] = np.moveaxis(X, 0, 1)
    assert "--time-dim" in refusal("in.h5")
    check_modes(["in.h5", "--time-dim", 1], X)


def test_a_matrix_over_two_gibibytes_from_the_start_of_its_file():
    with h5py.File("in.h5", "w") as file:
        early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        h5py.h5d.create(file.id, b"sparse", h5py.h5t.NATIVE_UINT8, h5py.h5s.create_simple((5 << 30,)), early)
        file["a"] = X.reshape(30, -1).T
        assert file["a"].id.get_offset() > 4 << 30
    check_modes(["in.h5"], X.reshape(30, -1), ranks=2)


def test_more_modes_than_exist_is_a_notice():
    assert "only 5 modes" in eofkit("eof", save("in.nc", gridded(X[:6])), "-o", "out.nc").stderr
    assert output("variance_fraction").sum() == pytest.approx(1, abs=1e-12)


def test_absent_chunks_of_plain_hdf5_are_not_taken_for_zeros():
    x = X.reshape(30, -1).copy()
    x[25:] = 0
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("a", (20, 30), "f8", chunks=(20, 5))[:, :25] = x.T[:, :25]
    assert "--missing=0" in refusal("in.h5")
    check_modes(["in.h5", "--trust-values"], x)
    check_modes(["in.h5", "--missing", 0], x[:25])


def test_a_virtual_dataset():
    with h5py.File("parts.h5", "w") as parts, h5py.File("in.h5", "w") as file:
        parts["a"] = X.reshape(30, -1).T
        layout = h5py.VirtualLayout((20, 30), "f8")
        layout[:] = h5py.VirtualSource(parts["a"])
        file.create_virtual_dataset("view", layout)
    check_modes(["in.h5"], X.reshape(30, -1), ranks=2)


def test_chunks_behind_a_user_block_an_external_link_and_a_symbolic_link():
    Path("real").mkdir()
    with h5py.File("real/parts.h5", "w", userblock_size=512) as parts, h5py.File("real/in.h5", "w") as file:
        parts.create_dataset("a", data=X.reshape(30, -1).T, chunks=(7, 11), compression="gzip")
        file["a"] = h5py.ExternalLink("parts.h5", "/a")
    Path("in.h5").symlink_to("real/in.h5")
    for words in (["real/parts.h5", "--io", "posix"], ["real/in.h5"], ["in.h5", "--io", "posix"]):
        check_modes(words, X.reshape(30, -1))


def test_lzf_and_a_boolean_mask_as_h5py_writes_them():
    x, kept = np.round(X.reshape(30, -1)), np.arange(20) % 4 > 0
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("a", data=x.T, compression="lzf", shuffle=True, chunks=(10, 30))
        file["kept"] = kept
    eofkit("eof", "in.h5", "--mask", "in.h5:kept", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("total_variance"), x[:, kept].var(axis=0, ddof=1).sum())


@pytest.mark.parametrize(("number", "codec"), [(32015, "Zstd"), (32001, "Blosc")])
def test_filters_that_need_no_plugin(number, codec):
    x = np.ascontiguousarray(X.reshape(30, -1).T)
    script = (
        f"import sys, numcodecs as c; sys.stdout.buffer.write(c.{codec}().encode(sys.stdin.buffer.read()))"
    )
    chunk = subprocess.check_output([ROOT / "scripts/zarr-python", "-c", script], input=x.tobytes())
    with h5py.File("in.h5", "w") as file:
        rows = file.create_dataset(
            "a", x.shape, "f8", chunks=x.shape, compression=number, allow_unknown_filter=True
        )
        rows.id.write_direct_chunk((0, 0), chunk)
    check_modes(["in.h5"], x.T)


def test_a_file_of_a_newer_hdf5_is_not_called_damaged():
    h5py.File("in.h5", "w", libver="latest").close()
    with open("in.h5", "r+b") as file:
        file.seek(8)
        file.write(b"\x09")
    assert "newer" in refusal("in.h5")


@pytest.mark.parametrize(("format", "width"), [("NETCDF3_CLASSIC", 4), ("NETCDF3_64BIT_DATA", 8)])
def test_a_classic_file_that_was_written_as_a_stream(format, width):
    with open(save("in.nc", gridded(X), format), "r+b") as file:
        file.seek(4)
        file.write(b"\xff" * width)
    check_modes(["in.nc"], X)
