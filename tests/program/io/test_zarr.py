"""Zarr stores, as zarr-python and xarray write them."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from kit import ROOT, check_modes, eofkit, gridded, output, refusal, save, signal

RANDOM_STORES = 36
X = signal(24, 5, 4)
both_versions = pytest.mark.parametrize("version", [2, 3])


def marked(values, marker):
    """With a whole chunk and one more value replaced."""
    values = values.copy()
    values[:6, :2, :3] = values[20, 4, 1] = marker
    return values


PACKED = np.round((X - 50) * 100).astype("i2")
PACKING = {"scale_factor": 0.01, "add_offset": 50.0, "_FillValue": np.int16(-32000)}
# Each field's stored values and attributes, and the values that they stand for.
FIELDS = {
    "gaps": (marked(X, np.nan), {"actual_range": [np.nan, -np.inf]}, marked(X, np.nan)),
    "marker": (
        marked(X, 1e20).astype("f4"),
        {"_FillValue": np.float32(1e20)},
        marked(X, np.nan).astype("f4"),
    ),
    "default": (marked(PACKED, -32767), {}, marked(PACKED * 1.0, np.nan)),
    "zeros": (marked(PACKED, 0), {}, marked(PACKED, 0)),
    "packed": (marked(PACKED, -32000), PACKING, marked(PACKED / 100 + 50, np.nan)),
    "stored_range": (
        PACKED,
        PACKING | {"valid_max": np.int16(300), "valid_min": np.int16(-30000)},
        np.where(PACKED > 300, np.nan, PACKED / 100 + 50),
    ),
    "unpacked_range": (
        PACKED,
        PACKING | {"valid_range": np.float32([-200, 53])},
        np.where(PACKED > 300, np.nan, PACKED / 100 + 50),
    ),
}
# What settles those that are ambiguous: the only zeros are chunks that are absent, or a range cuts a third.
DOUBTS = {"zeros": ["--trust-values"]} | dict.fromkeys(
    ["stored_range", "unpacked_range"], ("--valid-range", "apply")
)
VARIABLES = gridded(X) | {
    name: ("time lat lon", x, attributes) for name, (x, attributes, _) in FIELDS.items()
}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    (folder / "variables.pickle").write_bytes(pickle.dumps(VARIABLES))
    writer = [
        ROOT / "scripts/zarr-python",
        "-B",
        Path(__file__).with_name("zarr_stores.py"),
        str(RANDOM_STORES),
    ]
    subprocess.run(writer, cwd=folder, check=True)
    return folder


@pytest.fixture
def store(stores):
    """Copies a store into the test's folder."""
    return lambda name, to="in.zarr": Path(shutil.copytree(stores / name, to))


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("seed", range(RANDOM_STORES))
def test_any_layout_reads_as_in_zarr_python(stores, seed):
    expected = np.load(stores / f"random{seed}.npy").astype(float)
    rng = np.random.default_rng(seed)
    axis, ranks, threads = rng.integers(expected.ndim), rng.choice([1, 1, 2, 3]), rng.integers(1, 4)
    plain = ["-k", "all", "--anomaly", "none", "--weights", "none", "--threads", threads, "--trust-values"]
    eofkit("eof", stores / f"random{seed}", "--time-dim", axis, *plain, "-o", "x.h5", ranks=ranks)
    with h5py.File("x.h5") as svd:
        matrix = svd["U"][...] * svd["S"][...] @ svd["V"][...].T
    expected = np.moveaxis(expected, axis, -1).reshape(-1, expected.shape[axis])
    np.testing.assert_allclose(matrix, expected, rtol=0, atol=1e-9 * np.abs(expected).max())


@both_versions
@pytest.mark.parametrize("name", FIELDS)
def test_missing_values_and_packing_mean_what_they_do_in_netcdf(stores, version, name):
    words = [stores / f"fields.v{version}", "-v", name, "--min-valid", 0.01]
    if name in DOUBTS:
        assert " ".join(DOUBTS[name]) in refusal(*words)
    check_modes([*words, *DOUBTS.get(name, [])], FIELDS[name][2], rtol=2e-6)


@pytest.mark.parametrize(
    "name",
    [
        "fields.v3",
        "unconsolidated.v2",
        "unconsolidated.v3",
        "tree.v2",
        "tree.v3",
        "sharded.v3",
        "odd.v2",
        "odd.v3",
    ],
)
def test_weights_and_dates_are_those_of_the_same_data_in_netcdf(stores, name):
    eofkit("eof", save("in.nc", gridded(X)), "-k", 3, "-o", "netcdf.nc")
    eofkit("eof", stores / name, "-v", "ocean/top/t" if "tree" in name else "t", "-k", 3, "-o", "out.nc")
    for variable in ("eigenvalue", "eof", "pc", "weight", "lat"):
        np.testing.assert_allclose(output(variable), output(variable, "netcdf.nc"), atol=1e-9)
    with netCDF4.Dataset("out.nc") as out:
        assert str(netCDF4.num2date(out["time"][-1], out["time"].units)) == "2001-01-24 00:00:00"


@both_versions
def test_strings_and_scalars_are_copied(stores, version):
    check_modes([stores / f"labels.v{version}"], X)
    names = ["Tromsø", "東京", "", "🌊 buoy"]
    with netCDF4.Dataset("out.nc") as out:
        assert out["fixed"].dimensions == ("lon", "string9")
    with xr.open_dataset("out.nc") as out:
        assert out["fixed"].values.tolist() == names
        assert out["free"].values.tolist() == [[f"{name}{i}" for name in names] for i in range(5)]
        assert out["raw"].values.tolist() == [b"0001", b"0005", b"", b"7"]
        assert out["height"] == 2


@pytest.mark.parametrize("words", [["data"], ["data/*"], ["@list"], ["data/a/", "data/b.nc"]])
def test_a_store_is_one_input_whatever_its_name(store, words):
    store("late.v2", "data/a")
    store("early.v3", "data/b.nc")
    Path("list").write_text("data/a\ndata/b.nc\n")
    assert "from 2 files" in check_modes(words, X)


def test_nothing_is_written_inside_an_input(store):
    Path("link").symlink_to(store("early.v3") / "t")
    for outputs in (
        ["-o", "in.zarr/out.nc"],
        ["-o", "link/c/0/0/0"],
        ["-o", "out.nc", "--stats", "link/zarr.json"],
    ):
        assert "inside the input in.zarr" in eofkit("eof", "in.zarr", *outputs, status=2).stderr
    check_modes(["in.zarr"], X[:9])


@both_versions
def test_what_is_not_supported_is_named_when_its_array_is_read(stores, version):
    path = stores / f"odd.v{version}"
    prefix = "" if version == 2 else "numcodecs."
    assert f"codec '{prefix}bz2'" in refusal(path, "-v", "bzip")
    assert f"codec '{prefix}delta'" in refusal(path, "-v", "delta")
    assert ("data type '<c8'" if version == 2 else "data type 'complex64'") in refusal(path, "-v", "complex")
    check_modes([path, "-v", "rounded"], X)


@pytest.mark.parametrize(
    ("name", "key", "damage", "cause"),
    [
        ("fields.v2", "t/1.0.0", lambda b: b[:-9], "chunk t/1.0.0 is damaged: its compressed data (blosc)"),
        ("fields.v2", "t/1.0.0", lambda b: b"", "chunk t/1.0.0 is damaged: it is empty"),
        (
            "fields.v3",
            "t/c/3/2/1",
            lambda b: b[:-9],
            "chunk t/c/3/2/1 is damaged: its compressed data (zstd)",
        ),
        ("fields.v3", "lat/c/0", lambda b: b * 99, "chunk lat/c/0 is damaged"),
        (
            "sharded.v3",
            "t/c/1/0/0",
            lambda b: b[:-1],
            "index of the shard t/c/1/0/0 is damaged: its checksum",
        ),
        ("sharded.v3", "t/c/1/0/0", lambda b: b[:20], "too short"),
        ("sharded.v3", "t/c/1/0/0", lambda b: b"x" + b[1:], "chunk 0 of the shard t/c/1/0/0 is damaged"),
        ("fields.v2", ".zmetadata", lambda b: b[:-9], ".zmetadata: it is not valid JSON"),
        ("fields.v3", "t/zarr.json", lambda b: b"[]", "t/zarr.json: the metadata is damaged"),
        ("unconsolidated.v2", "t/.zarray", lambda b: b.replace(b"24", b"-24"), "shape is -24"),
        (
            "unconsolidated.v2",
            "t/.zarray",
            lambda b: b.replace(b"<f8", b"<f4"),
            "is damaged: it holds 288 bytes",
        ),
        ("unconsolidated.v3", "t/zarr.json", lambda b: b.replace(b"24", b"30"), "its coordinate has 24"),
        ("fields.v2", "t/.zarray", lambda b: b.replace(b"24", b"30"), "zarr.consolidate_metadata"),
    ],
)
def test_damage_is_named(store, name, key, damage, cause):
    path = store(name) / key
    path.write_bytes(damage(path.read_bytes()))
    message = refusal("in.zarr", "-v", "t", ranks=2 if "sharded" in name else 1)
    assert "in.zarr: " in message
    assert cause in message


def test_a_lost_array_or_link_is_not_taken_for_absent_chunks(store):
    chunk = store("fields.v3") / "t/c/0/0/0"
    chunk.unlink()
    chunk.symlink_to("nowhere")
    assert "t/c/0/0/0: it is a link" in refusal("in.zarr", "-v", "t")
    shutil.rmtree("in.zarr/lat")
    assert "lacks the array lat" in refusal("in.zarr", "-v", "gaps")


@pytest.mark.parametrize(("fill", "value"), [("0x4045000000000000", 42), ("-Infinity", np.nan), (0, 0)])
def test_the_fill_value_of_version_3_only_fills(store, fill, value):
    path = store("unconsolidated.v3")
    edit(path / "t/zarr.json", lambda array: array.update(fill_value=fill))
    (path / "t/c/0/0/0").unlink()
    x = X.copy()
    x[:6, :2, :3] = value
    if value == 0:
        assert "lacks chunks" in refusal(path, "-v", "t")
    check_modes([path, "-v", "t", *(["--trust-values"] if value == 0 else [])], x)


def test_an_unknown_extension_stops_the_run_unless_it_is_optional(store):
    path = store("unconsolidated.v3")
    edit(path / "t/zarr.json", lambda array: array.update(offsets={"must_understand": False}))
    check_modes([path, "-v", "t"], X)
    edit(path / "t/zarr.json", lambda array: array.update(offsets={}))
    assert "extension 'offsets'" in refusal(path, "-v", "t")


@pytest.mark.parametrize("name", ["lat", "time"])
def test_a_store_that_lost_a_chunk_of_a_coordinate(name):
    words = ["--chunks", "time=6", "--zarr-format", 2, "-o", "in.zarr"]
    eofkit("rechunk", save("in.nc", gridded(X)), *words)
    Path(f"in.zarr/{name}/0").unlink()
    assert f"{name}: the store lacks a chunk" in refusal("in.zarr", ranks=2)


def test_an_absent_chunk_of_packed_values_is_missing():
    eofkit("rechunk", save("in.nc", gridded(PACKED, PACKING)), "--chunks", "time=6,lat=2", "-o", "in.zarr")
    edit(Path("in.zarr/zarr.json"), lambda root: root.pop("consolidated_metadata"))
    edit(Path("in.zarr/t/zarr.json"), lambda array: array.update(fill_value=0))
    Path("in.zarr/t/c/1/0/0").unlink()
    x = PACKED / 100 + 50
    x[6:12, :2] = np.nan
    check_modes(["in.zarr"], x, rtol=2e-6)


def test_the_metadata_of_nczarr():
    eofkit(
        "rechunk",
        save("in.nc", gridded(X)),
        "--chunks",
        "time=6",
        "--zarr-format",
        2,
        "--codec",
        "deflate",
        "-o",
        "in.zarr",
    )
    Path("in.zarr/.zmetadata").unlink()
    edit(Path("in.zarr/t/.zarray"), lambda array: array["filters"][0].update(elementsize=0))
    for path in Path("in.zarr").glob("*/.zattrs"):
        attributes = json.loads(path.read_text())
        own = {"dimrefs": [f"/{name}" for name in attributes.pop("_ARRAY_DIMENSIONS")], "storage": "chunked"}
        path.write_text(json.dumps(attributes | {"_NCZARR_ATTR": {"types": {"units": "<U1"}}}))
        edit(path.with_name(".zarray"), lambda array, own=own: array.update(_NCZARR_ARRAY=own))
    check_modes(["in.zarr", "--lat", "0:90", "--time", "2001-01-05:"], X[4:, 3:])
