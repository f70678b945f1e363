"""`rechunk` keeps every value and all that describes it, in any layout and format."""

import os
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from kit import ROOT, capped, eofkit, gridded, output, refusal, save, signal, statistics

X = signal(12, 5, 4).astype("f4")
X[3, 1, 2] = -999


def rich_file(path="in.nc", format="NETCDF4"):
    days = np.arange(12.0)
    variables = gridded(
        X, {"_FillValue": np.float32(-999), "units": "K", "grid_mapping": "crs"}, bounds="time_bnds"
    )
    return save(
        path,
        variables
        | {
            "q": (
                "time lat lon",
                (X * 9).astype("i2"),
                {"scale_factor": 0.25, "_FillValue": np.int16(-8991)},
            ),
            "time_bnds": ("time nv", np.stack([days, days + 1], axis=1), {}),
            "area": ("lat lon", X[0].astype("f8"), {"long_name": "área"}),
            "date": ("time", np.arange(12, dtype="i4") + 20010101, {}),
            "region": ("lat letters", np.array([list(f"r{i}") for i in range(5)], "S1"), {}),
            "crs": ("", np.int32(7), {"grid_mapping_name": "latitude_longitude"}),
        },
        format,
    )


def assert_equal_datasets(path, wanted):
    with xarray.open_dataset(path) as found:
        assert found.attrs["eofkit_store_version"] == 1
        assert found.attrs["history"].startswith("eofkit rechunk")
        xarray.testing.assert_identical(found.assign_attrs(wanted.attrs), wanted.assign_attrs(found.attrs))


@pytest.mark.parametrize(
    ("name", "ranks", "codec"), [("out.nc", 1, "none"), ("out.nc", 3, "deflate:4"), ("out.h5", 2, "deflate")]
)
def test_files_keep_values_attributes_and_companions(name, ranks, codec):
    eofkit(
        "rechunk",
        rich_file(format="NETCDF3_CLASSIC"),
        "--chunks",
        "time=-1,lat=2,lon=3",
        "--codec",
        codec,
        "-o",
        name,
        ranks=ranks,
    )
    assert_equal_datasets(name, xarray.load_dataset("in.nc"))
    with netCDF4.Dataset(name) as file:
        assert file["t"].chunking() == file["q"].chunking() == [12, 2, 3]
        assert file["q"].dtype == np.int16
        assert file["t"].filters()["complevel"] == {"none": 0, "deflate": 1, "deflate:4": 4}[codec]


def test_xarray_reads_every_kind_of_store_back_equal():
    rich_file()
    names = []
    for version in (2, 3):
        for codec in ("none", "deflate", "zstd:5", "blosc"):
            names.append(f"{version}-{codec}.zarr")
            eofkit(
                "rechunk",
                "in.nc",
                "--chunks",
                "time=5,lon=3",
                "--zarr-format",
                version,
                "--codec",
                codec,
                "-o",
                names[-1],
                ranks=version,
            )
            eofkit("rechunk", names[-1], "--chunks", "eof", "-o", "back.nc")
            assert_equal_datasets("back.nc", xarray.load_dataset("in.nc"))
    xarray.load_dataset("in.nc")[["t", "q", "area", "date", "crs"]].drop_vars("time").to_dataframe().to_csv(
        "wanted.csv"
    )
    reader = """
import sys, numpy, pandas, xarray
wanted = pandas.read_csv("wanted.csv", index_col=["time", "lat", "lon"]).to_xarray()
for name in sys.argv[1:]:
    found = xarray.open_zarr(name, consolidated=True, chunks=None)
    assert found.t.encoding["chunks"] == (5, 5, 3) and found.area.long_name == "\\u00e1rea", name
    assert str(found.time_bnds.values[0, 1]).startswith("2001-01-02"), name
    assert found.region.values[4] == b"r4", name
    for variable in wanted:
        ours = found[variable].broadcast_like(found.t).transpose(*found.t.dims)
        numpy.testing.assert_allclose(ours, wanted[variable].astype(ours.dtype), rtol=1e-15)
"""
    subprocess.run([ROOT / "scripts/zarr-python", "-B", "-c", reader, *names], check=True)


def test_only_the_named_fields_are_copied():
    eofkit("rechunk", rich_file(), "-v", "q", "--chunks", "time=1", "-o", "out.nc")
    assert_equal_datasets("out.nc", xarray.load_dataset("in.nc").drop_vars(["t"]))


def test_a_selection_crops_the_companions_too_and_keeps_longitudes_in_order():
    eofkit(
        "rechunk",
        rich_file(),
        "--lon",
        "40:15",
        "--lat",
        "-50:20",
        "--isel",
        "time=1:11:3",
        "--chunks",
        "lon=2",
        "-o",
        "out.nc",
        ranks=2,
    )
    wanted = xarray.load_dataset("in.nc").isel(lon=[2, 3, 0], lat=[1, 2, 3], time=[1, 4, 7, 10])
    assert_equal_datasets("out.nc", wanted.assign_coords(lon=("lon", [45.0, 60, 370], wanted.lon.attrs)))


def test_a_mask_leaves_missing_values():
    keep = np.arange(20.0).reshape(5, 4) % 3
    save("mask.nc", gridded(X) | {"keep": ("lat lon", keep, {})})
    eofkit("rechunk", save("in.nc", gridded(X)), "--mask", "mask.nc:keep", "--chunks", "eof", "-o", "out.nc")
    np.testing.assert_array_equal(output("t"), np.where(keep, X, np.nan))


def test_files_are_joined_by_date_whatever_their_units_and_packing():
    stored = (X * 100).astype("i2")
    save("b.nc", gridded(stored[:6], {"scale_factor": 0.001, "_FillValue": stored[0, 0, 0]}))
    save(
        "a.nc",
        gridded(
            stored[6:],
            {"scale_factor": 0.5, "add_offset": 3.0},
            24.0 * np.arange(6),
            units="hours since 2001-01-07",
        ),
    )
    assert (
        "written unpacked, as float64"
        in eofkit("rechunk", "a.nc", "b.nc", "--chunks", "time=4", "-o", "out.nc", ranks=2).stderr
    )
    first = np.where(stored[:6] == stored[0, 0, 0], np.nan, stored[:6] * 0.001)
    np.testing.assert_array_equal(output("t"), np.concatenate([first, stored[6:] * 0.5 + 3]))
    np.testing.assert_array_equal(output("time"), np.arange(12))


def test_a_bare_matrix_stays_one():
    with h5py.File("in.h5", "w") as file:
        file["rows"] = X.reshape(12, 20).T
    eofkit("rechunk", "in.h5", "--chunks", "row=6", "--trust-values", "-o", "out.h5", ranks=2)
    with h5py.File("out.h5") as file:
        assert list(file) == ["rows"]
        assert file["rows"].chunks == (6, 12)
        np.testing.assert_array_equal(file["rows"], X.reshape(12, 20).T)


@pytest.mark.parametrize("seed", range(8))
def test_any_layout_to_any_other_under_a_cap(seed):
    rng = np.random.default_rng(seed)
    names = list(rng.permutation(["time", "y", "x"]))
    shape = rng.integers(150, 330, 3)
    values = rng.integers(0, 30000, shape).astype(rng.choice(["i2", "f4", "f8"]))
    source, target = (
        np.where(whole, shape, rng.integers(1, 40, 3)) for whole in ([0, 1, 1], rng.permutation([1, 1, 0]))
    )
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in zip(names, shape, strict=True):
            file.createDimension(name, length)
        file.createVariable(
            "v", values.dtype, names, chunksizes=source if seed % 4 else None, zlib=seed % 4 == 1, complevel=1
        )[:] = values
    chunks = ",".join(f"{name}={length}" for name, length in zip(names, target, strict=True))
    words = ["rechunk", "in.nc", "--chunks", chunks, "--threads", rng.integers(1, 3), "-o", "out.nc"]
    stats = capped(*words, ranks=int(rng.integers(1, 4)), above_least=int(rng.choice([0, 60])))
    assert stats["bytes_decoded"] < 1.6 * values.nbytes
    with netCDF4.Dataset("out.nc") as file:
        assert file["v"].chunking() == list(target)
        assert np.array_equal(file["v"][:], values)


def test_scratch_is_used_only_when_the_cap_calls_for_it():
    eofkit("synth", "-o", "in.nc", "--shape", "time=100,lat=400,lon=500", "--chunks", "time=1")
    words = ["rechunk", "in.nc", "--chunks", "lat=20,lon=20", "-o", "out.zarr"]
    assert statistics(*words)["scratch_bytes"] == 0
    assert capped(*words)["scratch_bytes"] >= 80e6
    assert sorted(os.listdir()) == ["in.nc", "out.zarr", "stats.json"]


@pytest.mark.parametrize(
    ("words", "to", "cause"),
    [
        ([], "out.nc", "name the new layout with --chunks"),
        (["--chunks", "time=0"], "out.nc", "such as time=-1,lat=30"),
        (["--chunks", "depth=3"], "out.nc", "the dimensions are time, lat, lon"),
        (["--chunks", "eof", "--codec", "zstd"], "out.nc", "Use deflate, or write .zarr"),
        (["--chunks", "eof", "--codec", "blosc:12"], "out.zarr", "from 1 to 9"),
        (["--chunks", "eof"], "in.nc", "also the input"),
        (["--chunks", "eof"], "papers.zarr", "is not a Zarr store"),
        (["--chunks", "eof"], "no/out.zarr", "cannot be written"),
    ],
)
def test_refusals(words, to, cause):
    os.mkdir("papers.zarr")
    Path("papers.zarr/thesis.txt").write_text("mine")
    assert cause in refusal(rich_file(), *words, run="rechunk", to=to, ranks=2)


def test_integers_that_would_be_rounded_are_refused():
    save("in.nc", gridded(np.full(X.shape, 2**53 + 1)))
    assert "cannot copy exactly" in refusal("in.nc", "--chunks", "eof", run="rechunk", ranks=2)
