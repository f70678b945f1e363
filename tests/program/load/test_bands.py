"""Matrices that do not fit, and are read twice, a band of the grid at a time."""

import os
import re
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from kit import capped, eofkit, output, refusal, signal, statistics, with_a_fixed_cap

pytestmark = with_a_fixed_cap

SHAPE = (96, 12, 90, 121)  # 100 MB as float64
LEVELS = (1, 1, 90, 121)


def field(seed=0):
    """With land that grows with depth, points that start late, and points too sparse to keep."""
    x = signal(*SHAPE, seed=seed)
    for level in range(SHAPE[1]):
        x[:, level, : 10 + 3 * level, 20:90] = np.nan
    x[:30, 5, 70:75] = x[:80, 7, 80:85, ::3] = np.nan
    return x


def write(path, variables, chunks=LEVELS, last_longitude=358.0, format="NETCDF4", type="f8"):
    axes = {
        "time": (np.arange(SHAPE[0]) * 30 + 15, {"units": "days since 2001-01-01", "calendar": "360_day"}),
        "depth": (np.cumsum(np.arange(1, 13)), {"units": "m", "positive": "down"}),
        "lat": (np.linspace(-89, 89, SHAPE[2]), {"units": "degrees_north"}),
        "lon": (np.linspace(0, last_longitude, SHAPE[3]), {"units": "degrees_east"}),
    }
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name, (values, attributes) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name).setncatts(attributes)
            file[name][:] = values
        for name, x in variables.items():
            file.createVariable(name, type, tuple(axes), chunksizes=chunks)[:] = np.ma.masked_invalid(x)
    return path


@pytest.fixture(scope="module")
def levels(tmp_path_factory):
    return write(tmp_path_factory.mktemp("bands") / "levels.nc", {"t": field()})


def in_bands(*words, ranks=1, above_least=8):
    """Checks the modes against those of a run in memory. Returns how often it decoded what that did."""
    free = statistics("eof", *words, "-o", "free.nc")
    stats = capped("eof", *words, "-o", "out.nc", ranks=ranks, above_least=above_least)
    assert (stats["solver"], stats["passes"], stats["scratch_bytes"]) == ("gram", 2, 0)
    assert stats["streamed_bytes"] > 0
    assert output("residual").max() < 1e-11
    found, wanted = (xarray.load_dataset(name).drop_vars("residual") for name in ("out.nc", "free.nc"))
    xarray.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-6)
    assert found.attrs.get("notices") == wanted.attrs.get("notices")
    return stats["bytes_decoded"] / free["bytes_decoded"]


@pytest.mark.parametrize(
    ("ranks", "words"),
    [
        (1, ["--weights", "none", "--anomaly", "none", "--maps", "correlation"]),
        (2, ["--weights", "volume", "--anomaly", "monthly", "--detrend", "--standardize"]),
        (3, ["--gaps", "drop", "--rotate", "varimax", "--sign", "0,0:-"]),
        (2, ["--lon", "200:170", "--months", "1,2,3,4,5,6,7,8,9,12", "--threads", 2]),
    ],
)
def test_two_reads_give_the_modes_of_a_run_in_memory(levels, ranks, words):
    assert 1 < in_bands(levels, "-k", 3, *words, ranks=ranks) <= 2


def test_many_modes(levels):
    eofkit("eof", levels, "-k", 40, "-o", "free.nc")
    stats = capped("eof", levels, "-k", 40, "-o", "out.nc", ranks=2, above_least=12)
    assert (stats["passes"], stats["scratch_bytes"]) == (2, 0)
    for name in ("eigenvalue", "eof"):
        np.testing.assert_allclose(output(name), output(name, "free.nc"), rtol=1e-7, atol=1e-6)


def test_a_goal_for_the_variance(levels):
    assert in_bands(levels, "--variance", 0.9, ranks=2) <= 2


@pytest.mark.parametrize(
    "storage", [{"chunks": None, "format": "NETCDF3_64BIT_OFFSET"}, {"chunks": (96, 1, 9, 11)}]
)
def test_contiguous_maps_and_whole_series(storage):
    assert in_bands(write("in.nc", {"t": field()}, **storage), "-k", 3, ranks=2) <= 2


def test_a_bare_matrix_with_its_table_of_rows():
    with h5py.File("in.h5", "w") as file:
        file["rows"] = signal(200, 60_000).T
    Path("rows.csv").write_text("row,lat\n" + "".join(f"{i},{i % 171 - 85}\n" for i in range(60_000)))
    assert in_bands("in.h5", "--row-coords", "rows.csv", "-k", 3, ranks=3) <= 2


def test_many_packed_files_under_a_mask(levels):
    whole = xarray.load_dataset(levels, decode_times=False)
    whole["t"] = whole["t"].where(whole["t"] < 1e30)
    for i in range(24):
        packing = {"dtype": "i4", "scale_factor": 1e-4 * (i + 1), "_FillValue": -(2**31)}
        part = whole.isel(time=slice(4 * i, 4 * i + 4))
        part.to_netcdf(f"{23 - i:02}.nc", encoding={"t": packing}, format="NETCDF3_64BIT")
    (whole["t"][0, 0] > 45).astype("i1").drop_vars(["time", "depth"]).rename("m").to_netcdf("mask.nc")
    words = [*sorted(Path().glob("??.nc")), "--mask", "mask.nc:m", "--lat", "70S:80N", "-k", 3]
    assert in_bands(*words, ranks=2, above_least=14) <= 2


def test_bands_stay_in_memory_while_there_is_room(levels):
    assert in_bands(levels, "-k", 3, above_least=80) < 1.7


def test_a_step_that_the_first_band_lacks_and_one_that_all_do():
    x = field()
    x[:, 0] = x[7, :3] = np.nan
    assert in_bands(write("in.nc", {"t": x}), "-k", 3, "--detrend", ranks=2) <= 2.25
    x[40] = np.nan
    assert in_bands(write("in.nc", {"t": x}), "-k", 3, "--detrend", ranks=2) < 3
    assert len(output("pc")) == 95


@pytest.mark.parametrize("fault", ["a missing day", "a gap"])
@pytest.mark.parametrize("ranks", [2, 3])
def test_means_over_time_whose_steps_several_ranks_read(fault, ranks):
    days = np.arange(7 * 360.0)
    x = signal(len(days), 60, 80)
    x[400, 5, 5] = np.nan if fault == "a gap" else 50
    kept = days != (900 if fault == "a missing day" else -1)
    time = ("time", days[kept], {"units": "days since 2001-01-01", "calendar": "360_day"})
    xarray.Dataset({"t": (("time", "y", "x"), x[kept])}, {"time": time}).to_netcdf("in.nc")
    words = ["eof", "in.nc", "--resample", "year", "--weights", "none", "-k", 3]
    eofkit(*words, "-o", "free.nc")
    cap = least_cap(*words[1:], ranks=ranks)
    stats = statistics(*words, *cap, "-o", "out.nc", ranks=ranks)
    assert stats["streamed_bytes"] > 0
    assert (stats["samples"], stats["scratch_bytes"]) == (7, 0)
    np.testing.assert_allclose(output("pc"), output("pc", "free.nc"), atol=1e-7)


def test_fewer_valid_points_than_samples_take_no_more_reads():
    x = np.full(SHAPE, np.nan)
    x[:, :, ::45, ::41] = signal(*SHAPE)[:, :, ::45, ::41]
    words = ["eof", write("in.nc", {"t": x}), "-k", 3]
    free = statistics(*words, "-o", "free.nc")
    stats = capped(*words, "--checkpoint", "kept", "-o", "out.nc", above_least=8)
    assert stats["points"] < stats["samples"]
    assert free["bytes_decoded"] < stats["bytes_decoded"] <= 2 * free["bytes_decoded"]
    np.testing.assert_allclose(output("pc"), output("pc", "free.nc"), atol=1e-7)


def test_a_repeated_meridian_counts_once():
    x = field()
    x[..., -1] = x[..., 0]
    x[:, 3, :, 0] = 50  # Here the later copy is the one that counts.
    in_bands(write("in.nc", {"t": x}, last_longitude=360), "-k", 3, ranks=3)
    assert np.isnan(output("weight")[[2, 3], 60, [-1, 0]]).all()


def test_variables_are_balanced_and_share_their_steps():
    first = field()
    first[11] = np.nan
    in_bands(write("in.nc", {"t": first, "s": 1000 * field(1)}), "-v", "t", "-v", "s", "-k", 6, ranks=2)
    assert len(output("pc")) == 96


def test_modes_below_the_digits_of_the_gram_matrix_take_more_reads():
    x = field()
    x += 1e6 * np.multiply.outer(np.sin(np.arange(SHAPE[0])), np.ones(SHAPE[1:]))
    words = ["eof", write("in.nc", {"t": x}), "-k", 4, "--gaps", "drop"]
    eofkit(*words, "-o", "free.nc")
    stats = capped(*words, "-o", "out.nc", ranks=2, above_least=8)
    assert stats["passes"] > 2
    assert stats["scratch_bytes"] == 0
    np.testing.assert_allclose(output("eigenvalue"), output("eigenvalue", "free.nc"), rtol=1e-7)


def least_cap(*words, ranks=1):
    message = refusal(*words, "--memory", "1M", ranks=ranks)
    return ["--memory", f"{int(re.search(r'--memory ([0-9]+)MiB[.]', message)[1]) + 8}MiB"]


def test_no_scratch_is_needed_and_explain_says_so(levels):
    words = [levels, "-k", 3, *least_cap(levels, "-k", 3), "--scratch", "/dev/shm"]
    plan = eofkit("eof", *words, "--explain").stdout
    assert "bands of the grid" in plan
    assert "Scratch   none" in plan
    assert statistics("eof", *words, "-o", "out.nc")["streamed_bytes"] > 0
    assert "this folder is in memory" in refusal(*words, "--solver", "block")


@pytest.mark.parametrize("ranks", [1, 3])
def test_faults_in_a_late_band_end_every_rank(ranks):
    x = field()
    x[5, 11, 80, 100:110] = -9e33
    words = [write("in.nc", {"t": x}), "-k", 3]
    words += least_cap(*words, ranks=ranks)
    assert "looks like a fill value" in refusal(*words, ranks=ranks)
    assert "has a gap" in refusal(*words, "--missing=-9e33", "--gaps", "error", ranks=ranks)
    eofkit("rechunk", "in.nc", "--chunks", "time=1,depth=1", "--trust-values", "-o", "in.zarr")
    os.truncate(Path("in.zarr/t/c/50/9/0/0"), 100)
    assert "t/c/50/9/0/0" in refusal(
        "in.zarr", "-k", 3, *least_cap("in.zarr", "-k", 3, ranks=ranks), ranks=ranks
    )
