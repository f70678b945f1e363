"""`eofkit catalog`, and catalogs as inputs."""

import datetime
import json
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from grib_files import COLUMNS, ROWS, daily, decoded, write
from kit import (
    LAT,
    ROOT,
    capped,
    check_modes,
    eofkit,
    gridded,
    refusal,
    save,
    signal,
    statistics,
    with_a_fixed_cap,
)

X = signal(24, 5, 4)
DAYS = np.datetime64("2001-01-01") + np.arange(24)
MIDDLE = ("--time", "2001-01-09:2001-01-16")


def plain(x, first):
    return gridded(x, time=first + np.arange(len(x), dtype="f8"))


def own_units(x, first):
    """Times count from the file's first day, and have bounds."""
    days = np.arange(len(x), dtype="f8")
    variables = gridded(x, time=24 * days, units=f"hours since {DAYS[first]}", bounds="time_bnds")
    return variables | {"time_bnds": ("time bnds", 24 * np.stack([days, days + 1], axis=1), {})}


def packed(x, first, scale=0.01):
    stored = np.round((x - 50) / scale).astype("i2")
    stored[0, 0, 0] = -32767
    packing = {"scale_factor": scale, "add_offset": 50.0, "_FillValue": np.int16(-32767)}
    return plain(stored, first) | {"t": ("time lat lon", stored, packing)}


def own_packing(x, first):
    return own_units(x, first) | {"t": packed(x, first, 0.01 + first / 1000)["t"]}


def scalar_time(x, first):
    time = ("", float(first), {"units": "days since 2001-01-01"})
    return gridded(x) | {"time": time, "t": ("lat lon", x[0], {"coordinates": "time"})}


def text_dates(x, first):
    text = np.array([list(f"{day}_00:00:00") for day in DAYS[first : first + len(x)]], "S1")
    variables = gridded(x) | {"Times": ("time characters", text, {})}
    del variables["time"]
    return variables


def several(x, first):
    area = ("lat lon", 1.0 + np.arange(20).reshape(5, 4), {"units": "m2", "standard_name": "cell_area"})
    measured = ("time lat lon", x, {"cell_measures": "area: area"})
    return plain(x, first) | {"t": measured, "u": ("lat time lon", x.swapaxes(0, 1) ** 2, {}), "area": area}


def collection(layout=plain, steps=4, folder="data", **options):
    """The names run against the order of time."""
    Path(folder).mkdir(exist_ok=True)
    return [
        save(Path(f"{folder}/{99 - first}.nc"), layout(X[first : first + steps], first), **options)
        for first in range(0, 24, steps)
    ]


def converted(suffix, *options, folder="data"):
    files = collection(steps=8, folder=folder)
    for path in files:
        eofkit(
            "rechunk",
            path,
            "--chunks",
            "time=4,lat=2",
            *options,
            "-o",
            path.with_name(f"c{path.stem}{suffix}"),
        )
        path.unlink()
    return sorted(Path(folder).iterdir(), reverse=True)


def remove(paths):
    for path in paths:
        (shutil.rmtree if path.is_dir() else os.remove)(path)


def result_of(*words, **options):
    eofkit(*words, "-o", "result.nc", **options)
    return xr.load_dataset("result.nc", decode_times=False)


COLLECTIONS = {
    "netcdf4": collection,
    "classic": lambda **where: collection(packed, format="NETCDF3_CLASSIC", **where),
    "own_units": lambda **where: collection(own_units, **where),
    "own_packing": lambda **where: collection(own_packing, **where),
    "scalar_time": lambda **where: collection(scalar_time, 1, **where),
    "text_dates": lambda **where: collection(text_dates, **where),
    "several": lambda **where: collection(several, **where),
    "deflated": lambda **where: converted(".nc", "--codec", "deflate", **where),
    "zarr": lambda **where: converted(".zarr", "--codec", "zstd", **where),
}


@pytest.mark.parametrize("kind", COLLECTIONS)
def test_a_catalog_gives_what_its_files_give_and_needs_only_those_selected(kind):
    files = COLLECTIONS[kind]()
    ranks = 1 + list(COLLECTIONS).index(kind) % 2
    words = ("-v", "t", *MIDDLE, "-k", 3)
    expected = result_of("eof", "data", *words, ranks=ranks)
    eofkit("catalog", "data", "-o", "all.json", ranks=3 - ranks)
    third = len(files) // 3
    remove(files[:third] + files[2 * third :])
    found = result_of("eof", "all.json", *words, ranks=ranks)
    xr.testing.assert_allclose(found, expected, rtol=1e-12)
    assert found.inputs.split() == [os.path.abspath(path) for path in expected.inputs.split()]
    assert f"{files[2 * third].name}: " in refusal("all.json", "-v", "t", "--time", "2001-01-09:2001-01-17")


def test_xarray_opens_the_joined_variables():
    expected = {}
    for kind, make in COLLECTIONS.items():
        make(folder=kind)
        done = eofkit("catalog", kind, "-o", f"{kind}.json")
        if kind == "own_packing":
            assert "scale_factor differs" in done.stderr
            assert "refs" not in json.loads(Path(f"{kind}.json").read_text())
        elif kind == "classic":
            expected[kind] = np.round((X - 50) / 0.01) * 0.01 + 50
            expected[kind][::4, 0, 0] = np.nan
        else:
            expected[kind] = X
    opener = [ROOT / "scripts/zarr-python", "-B", Path(__file__).with_name("open_references.py")]
    subprocess.run([*opener, *(os.path.abspath(f"{kind}.json") for kind in expected)], check=True, cwd="/")
    for kind, values in expected.items():
        found = pickle.loads(Path(f"{kind}.pickle").read_bytes())
        assert found["t"][0] == ("time", "lat", "lon")
        np.testing.assert_allclose(found["t"][1], values, rtol=1e-15, err_msg=kind)
        assert found["time"][1] == [f"{day}T00:00" for day in DAYS], kind
        assert found["lat"][1] == LAT.tolist()
        if kind == "own_units":
            assert found["time_bnds"][1][-1] == ["2001-01-24T00:00", "2001-01-25T00:00"]
        if kind == "several":
            assert found["area"][1][4][3] == 20


def test_files_that_end_within_a_chunk_are_not_joined():
    for first in (0, 12):
        with netCDF4.Dataset(save(f"{first}.nc", plain(X[first : first + 12], first)), "a") as file:
            file.createVariable("u", "f8", ("time", "lat", "lon"), chunksizes=(5, 5, 4))[:] = file["t"][:]
    assert "within a chunk" in eofkit("catalog", "0.nc", "12.nc", "-o", "all.json").stderr
    refs = json.loads(Path("all.json").read_text())["refs"]
    assert "t/.zarray" in refs
    assert "u/.zarray" not in refs
    check_modes(["all.json", "-v", "u"], X)


def test_every_command_takes_a_catalog():
    collection(several)
    eofkit("catalog", "data", "-o", "data/all.json")
    eofkit("eof", "data", "-v", "t", "-k", 2, "-o", "modes.nc")
    for words in (
        ("eof", "-v", "t", "-v", "u", "-k", 2),
        ("project", "modes.nc"),
        ("stats", "-v", "u"),
        ("extract", "-v", "t", "--mean"),
        ("rechunk", "--chunks", "time=-1,lat=1"),
    ):
        xr.testing.assert_allclose(result_of(*words, "data/all.json"), result_of(*words, "data"), rtol=1e-12)
    remove(Path("data").glob("*.nc"))
    assert "2001-01-24" in eofkit("info", "data/all.json").stdout


def test_a_bare_matrix_and_a_virtual_dataset():
    with h5py.File("a.h5", "w") as file:
        file["rows"] = X.reshape(24, -1).T
    with h5py.File("v.h5", "w") as file:
        layout = h5py.VirtualLayout((20, 24), "f8")
        layout[:] = h5py.VirtualSource("a.h5", "rows", (20, 24))
        file.create_virtual_dataset("rows", layout)
    for name in ("v", "a"):
        eofkit("catalog", f"{name}.h5", "-o", f"{name}.json")
        check_modes([f"{name}.json"], X.reshape(24, -1), ranks=2)
    os.utime("a.h5", (1, 1))
    assert "a.h5: " in refusal("a.json")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lat": ("lat", LAT + 1, {"units": "degrees_north"})}, "not on the same grid"),
        ({"t": ("time lat lon", X[:4], {"units": "K"})}, "has the units"),
        (
            {
                "time": (
                    "time",
                    np.arange(20.0, 24),
                    {"units": "days since 2001-01-01", "calendar": "360_day"},
                )
            },
            "calendar",
        ),
        ({"time": ("time", np.arange(8.0, 12), {"units": "days since 2001-01-01"})}, "is in both"),
    ],
)
def test_the_checks_of_the_files_apply_to_the_catalog(change, words):
    files = collection()
    save(files[5].rename("data/late.nc"), plain(X[:4], 20) | change)
    assert "will not find t" in eofkit("catalog", "data", "-o", "all.json").stderr
    message = refusal("all.json", *MIDDLE, ranks=2)
    assert words in message
    assert message == refusal(os.path.abspath("data"), *MIDDLE)


def test_a_second_run_reads_only_new_and_changed_files():
    files = collection()
    aside = files[0].rename("aside.nc")
    assert statistics("catalog", "data", "-o", "data/all.json")["files_read"] == 5
    save(files[2], plain(2 * X[8:12], 8))
    assert f"{files[2].name}: " in refusal("data/all.json", ranks=2)
    check_modes(["data/all.json", "--time", "2001-01-13:"], X[12:])

    aside.rename(files[0])
    # A file that keeps its size and time is not read, whatever it holds.
    kept, times = files[3].read_bytes(), files[3].stat()
    for contents in (bytes(len(kept)), kept):
        files[3].write_bytes(contents)
        os.utime(files[3], ns=(times.st_atime_ns, times.st_mtime_ns))
        if contents != kept:
            assert statistics("catalog", "data", "-o", "data/all.json", ranks=3)["files_read"] == 2
    check_modes(["data/all.json"], np.concatenate([X[:8], 2 * X[8:12], X[12:]]))
    eofkit("catalog", "data", "-o", "data/fresh.json")
    fresh, renewed = (json.loads(Path(f"data/{name}.json").read_text())["refs"] for name in ("fresh", "all"))
    assert fresh == renewed

    assert "1 file that the inputs lack" in eofkit("catalog", *files[:-1], "-o", "data/all.json").stderr


def test_catalogs_join_each_other_and_files():
    files = collection()
    eofkit("catalog", *files[:2], "-o", "a.json")
    eofkit("catalog", *files[2:5], "-o", "b.json")
    check_modes(["a.json", "b.json", files[5]], X, ranks=2)
    assert "Name each file once" in refusal("a.json", files[0])
    assert statistics("catalog", "a.json", "b.json", files[5], "-o", "all.json")["files_read"] == 1
    check_modes(["all.json"], X)
    assert "Name each file once" in refusal("a.json", "all.json", ranks=2)


def test_a_catalog_moves_with_its_files_or_alone_and_may_be_laid_out_anew():
    collection()
    eofkit("catalog", "data", "-o", "data/all.json")
    Path("alone.json").write_text(
        json.dumps(json.loads(Path("data/all.json").read_text()), indent=4, sort_keys=True)
    )
    check_modes(["alone.json"], X)
    os.rename("data", "moved")
    check_modes(["moved/all.json"], X)


def test_no_output_loses_data():
    files = collection()
    Path("notes.json").write_text('{"mine": 1}')
    assert "is not a catalog" in refusal("data", run="catalog", to="notes.json")
    assert "ends in .json" in refusal("data", run="catalog", to="all.nc")
    eofkit("catalog", "data", "-o", "all.json")
    assert "never overwritten" in refusal("all.json", run="catalog", to="all.json")
    assert "never overwritten" in refusal("all.json", *MIDDLE, to=files[0])
    files[0].rename("target.nc")
    files[0].symlink_to("../target.nc")
    assert "never overwritten" in refusal("all.json", to="target.nc")
    check_modes(["all.json"], X)


def test_a_catalog_gives_a_mask_weights_and_a_grid():
    files = collection(several)
    save("bare.nc", {name: plain(X, 0)[name] for name in ("time", "t")})
    area = several(X, 0)["area"][1]
    save("mask.nc", gridded(X) | {"m": ("lat lon", (area > 6).astype("f4"), {})})
    eofkit("catalog", "data", "-o", "all.json")
    eofkit("catalog", "mask.nc", "-o", "mask.json")
    words = ["bare.nc", "--grid", "all.json", "--mask", "mask.json:m", "--weights", "all.json:area"]
    check_modes([*words, "--lat", "50S:90N"], np.where(area > 6, X, np.nan)[:, 1:], area[1:], ranks=2)
    check_modes(["all.json", "-v", "t", "--weights", "all.json:area"], X, area)
    assert "never overwritten" in refusal(*words, to="mask.nc")
    assert "may differ among the 6 files" in refusal("mask.nc", "-v", "t", "--mask", "all.json:t", ranks=2)
    os.utime("mask.nc", (1, 1))
    assert "has changed" in refusal(*words)
    eofkit("catalog", *files, "mask.nc", "-o", "all.json")
    assert "hold different things" in refusal("bare.nc", "--grid", "all.json")


@with_a_fixed_cap
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_small_cap_is_told_the_least(ranks):
    Path("data").mkdir()
    rng = np.random.default_rng(0)
    for part in range(40):  # Their times take more than all else.
        times = 1e4 * part + np.sort(rng.uniform(0, 9000, 5000))
        variables = gridded(np.zeros((5000, 5, 4), "i1"), time=times, units="hours since 2001-01-01")
        save(f"data/{part}.nc", variables, format="NETCDF3_CLASSIC")
    assert capped("catalog", "data", "-o", "all.json", ranks=ranks)["files"] == 40


def test_damaged_and_later_catalogs_are_refused():
    collection()
    eofkit("catalog", "data", "-o", "all.json")
    text = Path("all.json").read_text()
    for changed, words in (
        (text[:150], "damaged"),
        (text[:120] + text[120:140].swapcase() + text[140:], "damaged"),
        (text.replace('"eofkit_catalog": 1', '"eofkit_catalog": 2'), "version 2"),
    ):
        Path("bad.json").write_text(changed)
        assert words in refusal("bad.json", ranks=2)
        assert words in refusal("data", run="catalog", to="bad.json")


def test_grib_files():
    x = signal(12, ROWS, COLUMNS)
    messages = daily(x)
    files = [write(Path(f"{part}.grib"), messages[3 * part : 3 * part + 3][::-1]) for part in range(4)]
    x = decoded(messages)
    eofkit("catalog", *files[1:3], "-o", "all.json")
    check_modes(["all.json", files[0]], x[:9], rtol=1e-5)
    assert statistics("catalog", *files[:3], "-o", "all.json", ranks=2)["files_read"] == 1
    check_modes(["all.json", "--grib", "bitsPerValue=24"], x[:9], rtol=1e-5)
    assert "never overwritten" in refusal("all.json", to=files[1])

    eofkit("catalog", *files, save("other.nc", plain(X, 0)), "-o", "all.json")
    assert "t/.zarray" in json.loads(Path("all.json").read_text())["refs"]
    eofkit("catalog", *files, "-o", "all.json")
    files[0].unlink()
    os.utime(files[3], (1, 1))
    check_modes(["all.json", "--time", "2001-01-04:2001-01-09"], x[3:9], ranks=2, rtol=1e-5)
    assert "3.grib: it has changed" in refusal("all.json", "--time", "2001-01-04:", ranks=2)
    assert "0.grib: it has gone" in refusal("all.json", "--time", ":2001-01-09")


def test_grib_messages_in_several_blocks():
    x = signal(3, ROWS, COLUMNS)
    first = daily(x)[0]
    at = first.index((2001).to_bytes(2) + bytes([1, 1]))
    for part in range(5):
        dates = (datetime.date(1970, 1, 1) + datetime.timedelta(2100 * part + day) for day in range(2100))
        stamps = (date.year.to_bytes(2) + bytes([date.month, date.day]) for date in dates)
        write(f"{part}.grib", [first[:at] + stamp + first[at + 4 :] for stamp in stamps])
    eofkit("catalog", "*.grib", "-o", "all.json")
    write("2.grib", daily(x))
    assert statistics("catalog", "*.grib", "-o", "all.json")["files_read"] == 1
    xr.testing.assert_equal(
        result_of("extract", "all.json", "--mean"), result_of("extract", "*.grib", "--mean")
    )
