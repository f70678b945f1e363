"""Writes the Zarr tests' stores into the current folder. Run it with scripts/zarr-python."""

import pickle
import sys
import warnings
from pathlib import Path

import numcodecs
import numpy as np
import xarray as xr
import zarr
from zarr import codecs

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def options_v2(rng, dtype):
    cname = pick(rng, "lz4", "zstd", "zlib", "blosclz", "lz4hc")
    compressors = [numcodecs.Blosc(cname, shuffle=pick(rng, 0, 1, 2)), numcodecs.Zstd(checksum=True)]
    filters = [numcodecs.Shuffle(dtype.itemsize), numcodecs.Fletcher32(), numcodecs.CRC32C()]
    return {
        "compressors": pick(rng, None, *compressors, numcodecs.GZip(), numcodecs.Zlib(), numcodecs.LZ4()),
        "filters": [each for each in filters if rng.random() < 0.3] or None,
        "order": pick(rng, "C", "F"),
        "chunk_key_encoding": {"name": "v2", "separator": pick(rng, ".", "/")},
    }


def options_v3(rng, dtype, chunks, sharded):
    blosc = codecs.BloscCodec(cname=pick(rng, "lz4", "zstd"), shuffle=pick(rng, "shuffle", "bitshuffle"))
    compressors = [
        blosc,
        codecs.ZstdCodec(),
        codecs.GzipCodec(),
        codecs.Crc32cCodec(),
        codecs.numcodecs.LZ4(),
    ]
    options = {
        "filters": [
            codecs.TransposeCodec(order=rng.permutation(len(chunks)).tolist()) for _ in range(rng.integers(3))
        ],
        "serializer": codecs.BytesCodec(endian=pick(rng, "little", "big")),
        "compressors": [pick(rng, *compressors) for _ in range(rng.integers(3))],
        "chunk_key_encoding": {"name": pick(rng, "default", "v2"), "separator": pick(rng, ".", "/")},
    }
    if sharded:
        shard = tuple(size * int(rng.integers(1, 4)) for size in chunks)
        options["shards"] = {"shape": shard, "index_location": pick(rng, "start", "end")}
    return options


def write_random(seed):
    """An array of any layout, with part of it never written, and what zarr-python reads from it."""
    rng = np.random.default_rng(seed)
    version, sharded = [(2, False), (3, False), (2, False), (3, True), (3, True)][seed % 5]
    dtype = np.dtype(TYPES[seed % len(TYPES)])
    shape = rng.integers(3, 9, size=rng.integers(2, 5)).tolist()
    chunks = [int(rng.integers(2, size + 2)) for size in shape]
    if dtype.kind in "iu":
        values = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size=shape, dtype=dtype)
    else:
        values = (rng.random(shape) < 0.5 if dtype.kind == "b" else rng.normal(size=shape)).astype(dtype)
    fill = pick(rng, None, values.flat[0])
    if version == 2:
        dtype, options = dtype.newbyteorder(pick(rng, "<", ">")), options_v2(rng, dtype)
    else:
        options = options_v3(rng, dtype, chunks, sharded)
    store = f"random{seed}"
    name = pick(rng, None, "a", "deep/in/a")
    array = zarr.create_array(
        store,
        name=name,
        shape=shape,
        chunks=chunks,
        dtype=dtype,
        fill_value=fill,
        zarr_format=version,
        **options,
    )
    written = tuple(
        slice(size if size < extent - 1 and rng.random() < 0.5 else 0, None)
        for size, extent in zip(chunks, shape, strict=True)
    )
    array[written] = values[written]
    if name and rng.random() < 0.5:
        zarr.consolidate_metadata(store)
    np.save(f"{store}.npy", zarr.open_array(store, path=name, mode="r")[...])


def write_datasets(variables, version):
    """Stores by xarray of the variables that kit.save takes, which are named `<what>.v<version>`."""
    data = xr.decode_cf(xr.Dataset({name: (d.split(), x, a) for name, (d, x, a) in variables.items()}))

    def write(name, dataset=data, **options):
        dataset.to_zarr(f"{name}.v{version}", zarr_format=version, **options)

    chunked = {name: data[name].encoding | {"chunks": (6, 2, 3)} for name in data.data_vars}
    write("fields", encoding=chunked)
    write("unconsolidated", encoding=chunked, consolidated=False)
    t = data[["t"]]
    write("early", t.isel(time=slice(9)))
    write("late", t.isel(time=slice(9, None)))
    write("tree", xr.DataTree.from_dict({"/": t.coords.to_dataset(), "/ocean/top": t}))
    if version == 3:
        write("sharded", t, encoding={"t": {"chunks": (6, 2, 2), "shards": (12, 4, 4)}})

    names = ["Tromsø", "東京", "", "🌊 buoy"]
    labels = {
        "fixed": ("lon", np.array(names)),
        "free": (("lat", "lon"), np.array([[f"{name}{i}" for name in names] for i in range(5)], object)),
        "raw": ("lon", np.array([b"0001", b"0005", b"", b"7"])),
        "height": 2.0,
    }
    transposed = {"filters": [codecs.TransposeCodec(order=(1, 0))]} if version == 3 else {}
    with zarr.config.set({"array.order": "F"}):  # Which only version 2 stores.
        write("labels", t.assign_coords(labels), encoding={"free": {"chunks": (2, 3)} | transposed})

    write("odd", t)
    group = zarr.open_group(f"odd.v{version}", use_consolidated=False)

    def add(name, values, dimensions=("time", "lat", "lon"), **options):
        named = (
            {"attributes": {"_ARRAY_DIMENSIONS": dimensions}}
            if version == 2
            else {"dimension_names": dimensions}
        )
        group.create_array(name, data=values, fill_value=None, overwrite=True, **named, **options)

    library = numcodecs if version == 2 else codecs.numcodecs
    add("time", data.time.values.astype("M8[h]"), ["time"])
    add("complex", t.t.values.astype("c8"))
    add("bzip", t.t.values, compressors=library.BZ2())
    add("delta", t.t.values, filters=[library.Delta(dtype="f8")])
    add("rounded", t.t.values, filters=[library.BitRound(keepbits=40)])
    add("names", np.array(names), ["lon"], compressors=library.BZ2())
    zarr.consolidate_metadata(f"odd.v{version}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # About the parts of version 3 that are zarr-python's own.
    for seed in range(int(sys.argv[1])):
        write_random(seed)
    for version in (2, 3):
        write_datasets(pickle.loads(Path("variables.pickle").read_bytes()), version)
