"""Small files that claim too much are refused at once, and in little memory."""

import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
from kit import command

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}


def cheap_refusal(path):
    Path("/proc/self/clear_refs").write_text(
        "5"
    )  # Forgets the peak of earlier tests, which a child would inherit.
    with subprocess.Popen(
        command("eof", path, "-o", "never.nc"), stderr=subprocess.PIPE, text=True
    ) as process:
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 2, message
    assert usage.ru_utime + usage.ru_stime < 1
    # In KiB. A child's peak starts at the size of its parent.
    assert usage.ru_maxrss < 150_000 + int(Path("/proc/self/statm").read_text().split()[1]) * 4
    assert f"error: {path}: " in message
    return message


def zarr_array(shape=(4, 4), chunks=(4, 4), codecs=(BYTES,), chunk=None, **more):
    Path("in.zarr").mkdir()
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": "float64",
        "fill_value": 0,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": "v2",
        "codecs": codecs,
    }
    Path("in.zarr/zarr.json").write_text(json.dumps(metadata | more))
    if chunk is not None:
        Path("in.zarr/0.0").write_bytes(chunk)
    return "in.zarr"


def sharded(chunks):
    settings = {"chunk_shape": chunks, "codecs": [BYTES], "index_codecs": [BYTES]}
    return [{"name": "sharding_indexed", "configuration": settings}]


def zstd_zeros(declared, blocks):
    """A frame of blocks that each repeat one byte 128 Ki times."""
    header = b"\x28\xb5\x2f\xfd" + (b"\xc0\x38" + struct.pack("<Q", declared) if declared else b"\0\x38")
    return header + b"\x02\0\x10\0" * (blocks - 1) + b"\x03\0\x10\0"


GIB = 1 << 30
LARGE = {"chunks": [1 << 13, 1 << 14]}  # 1 GiB, which is allowed.
ZARR_CLAIMS = {
    "chunk": ({"chunks": [10**6, 10**6]}, "each chunk takes 7.3 TiB, and the limit is 2.0 GiB"),
    "shape": ({"shape": [2**62, 2**62]}, "the array takes"),
    "hidden shape": ({"shape": [2**62, 0]}, "the array takes"),
    "number": ({"shape": [2**64, 4]}, "not a whole number"),
    "dimensions": ({"shape": [1] * 33, "chunks": [1] * 33}, "33 dimensions, and the limit is 32"),
    "nesting": ({"attributes": {"a": json.loads("[" * 500 + "]" * 500)}}, "nested JSON levels"),
    "attributes": ({"attributes": dict.fromkeys(range(10001), 1)}, "10001 attributes"),
    "codecs": ({"codecs": [BYTES] + ["crc32c"] * 33}, "33 codecs"),
    "index": ({"chunks": [10**6, 10**6], "codecs": sharded([2, 2])}, "the index of each shard takes"),
    "offset": (
        {"codecs": sharded([4, 4]), "chunk": bytes(128) + struct.pack("<QQ", 2**63 - 1, 128)},
        "impossible",
    ),
    "length": (
        {"codecs": sharded([4, 4]), "chunk": bytes(128) + struct.pack("<QQ", 8, 2**64 - 4)},
        "impossible",
    ),
    "zlib bomb": ({"codecs": [BYTES, "numcodecs.zlib"], "chunk": zlib.compress(bytes(1 << 20))}, "too many"),
    "zstd bomb": (
        {"chunks": [64, 64], "codecs": [BYTES, "zstd"], "chunk": zstd_zeros(GIB, 8192)},
        "too many",
    ),
    "unsized bomb": (
        {"chunks": [64, 64], "codecs": [BYTES, "zstd"], "chunk": zstd_zeros(0, 8192)},
        "damaged",
    ),
    "zstd size": (LARGE | {"codecs": [BYTES, "zstd"], "chunk": zstd_zeros(GIB, 1)}, "(zstd) is not valid"),
    "lz4 size": (LARGE | {"codecs": [BYTES, "numcodecs.lz4"], "chunk": struct.pack("<IQ", GIB, 0)}, "(lz4)"),
    "blosc size": (
        LARGE | {"codecs": [BYTES, "blosc"], "chunk": struct.pack("<4B3IQ", 2, 1, 0, 8, GIB, GIB, 24, 0)},
        "(blosc) is not valid",
    ),
}


@pytest.mark.parametrize("claim", ZARR_CLAIMS)
def test_zarr(claim):
    metadata, cause = ZARR_CLAIMS[claim]
    assert cause in cheap_refusal(zarr_array(**metadata))


def test_zarr_metadata_that_is_too_large_or_leaves_the_store():
    os.truncate(Path(zarr_array(), "zarr.json"), GIB)
    assert "the metadata takes 1.0 GiB" in cheap_refusal("in.zarr")
    group = {"node_type": "group", "consolidated_metadata": {"metadata": {"../a": {"node_type": "array"}}}}
    Path("in.zarr/zarr.json").write_text(json.dumps(group))
    assert "not a path within the store" in cheap_refusal("in.zarr")


@pytest.mark.parametrize(
    ("shape", "chunks", "cause"),
    [
        ((20000, 20000), (20000, 20000), "each chunk takes 3.0 GiB"),
        ((2**30, 2**30), (9, 9), "the array takes"),
    ],
)
def test_hdf5(shape, chunks, cause):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", shape, "f8", chunks=chunks, compression="gzip")
    assert cause in cheap_refusal("in.h5")


def test_netcdf_with_countless_chunks_that_were_never_written():
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, size, units in [
            ("time", 40, "days since 2001-01-01"),
            ("lat", 10**6, "degrees_north"),
            ("lon", 10**6, "degrees_east"),
        ]:
            file.createDimension(name, size)
            file.createVariable(name, "f4", [name], chunksizes=[4]).units = units
        file.createVariable("t", "f4", ["time", "lat", "lon"], chunksizes=[4, 4, 4])
    assert "lat" in cheap_refusal("in.nc")


def test_an_hdf5_string_that_claims_gibibytes():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", data=np.eye(3)).attrs["title"] = "x" * 1234
    contents = Path("in.h5").read_bytes()
    reference = struct.pack("<IQ", 1234, contents.index(b"GCOL"))
    Path("in.h5").write_bytes(contents.replace(reference, struct.pack("<I", 3 * GIB) + reference[4:]))
    assert "its text takes 3.0 GiB" in cheap_refusal("in.h5")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([10, GIB], "1073741824 dimensions"),
        ([10, 1, GIB], "a name takes 1.0 GiB"),
        ([0, 0, 12, 1, 1, 0x61000000, 6, GIB], "an attribute takes 8.0 GiB"),
        ([0, 0, 0, 0, 11, 1, 1, 0x61000000, 33], "a: it has 33 dimensions"),
    ],
)
def test_classic_netcdf(words, cause):
    Path("in.nc").write_bytes(b"CDF\x01" + struct.pack(f">{len(words) + 1}I", 0, *words))
    assert cause in cheap_refusal("in.nc")
