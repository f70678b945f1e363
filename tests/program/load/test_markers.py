"""Numbers that pass for data and are none, and data that must not be taken for such."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from kit import check_modes, eofkit, gridded, output, refusal, save, signal

X = signal(60, 5, 4) / 10
SPOTS = np.random.default_rng(2).random(X.shape) < 0.01
GAPS = np.where(SPOTS, np.nan, X)


@pytest.mark.parametrize(
    ("marker", "scale", "dtype"),
    [
        (-1000, 1, "f4"),
        (-99.9, 1, "f4"),
        (9999, 1, "f8"),
        (-999, 1e-9, "f4"),
        (-999, 1e4, "f8"),
        (3.4028235e38, 1, "f4"),
        (-32768, 100, "i2"),
        (65535, 100, "i4"),
        (0, 1, "f4"),
        (-1272.15, 1, "f8"),
        (255, 3, "i2"),
    ],
)
def test_an_undeclared_marker_is_named(marker, scale, dtype):
    x = (scale * (X + 20)).astype(dtype)
    save("in.nc", gridded(np.where(SPOTS, marker, x).astype(dtype)))
    option = refusal("in.nc", ranks=2).split()[-1]
    assert float(option.removeprefix("--missing=")) == marker
    check_modes(["in.nc", option], np.where(SPOTS, np.nan, x), rtol=1e-4)


def test_markers_in_one_of_several_packed_files():
    packed = np.round(100 * X).astype("i2")
    marked = packed.copy()
    marked[40, 1, 1], marked[50, 2, :2] = -9999, 32766
    for name, part in (("a.nc", slice(30)), ("b.nc", slice(30, 60))):
        save(name, gridded(marked[part], {"scale_factor": 0.01}, time=np.arange(60.0)[part]))
    message = refusal("a.nc", "b.nc", ranks=3)
    assert "b.nc" in message
    assert message.endswith("--missing=-9999 --missing=32766")
    words = ["a.nc", "b.nc", "--missing=-9999", "--missing=32766"]
    check_modes(words, np.where(marked == packed, packed / 100, np.nan), rtol=1e-5)


@pytest.mark.parametrize(
    "words", [["stats"], ["extract", "--mean"], ["extract", "--at", "5S,20E"], ["rechunk", "--chunks", "eof"]]
)
def test_every_command_screens_what_it_reads(words):
    x = X.copy()
    x[7, 2, 1] = -999
    assert "--missing=-999" in refusal(save("in.nc", gridded(x)), *words[1:], run=words[0])
    eofkit(*words, "in.nc", "--trust-values", "-o", "out.nc")


def test_a_file_of_nothing_but_a_marker():
    save("b.nc", gridded(np.zeros((1, 5, 4), "i2"), {"add_offset": -999.0}, time=[60.0]))
    assert "b.nc: t is -999 throughout" in refusal(save("a.nc", gridded(X)), "b.nc")


def test_a_marker_in_a_factor_without_time():
    density = 1025 + X[0]
    density[1, 2] = -999
    save("in.nc", gridded(X) | {"rho": ("lat lon", density, {})})
    assert "rho holds -999" in refusal("in.nc", "-v", "t", "--multiply", "rho", ranks=2)


def test_a_marker_outside_the_selection_does_not_matter():
    x = X.copy()
    x[:, 0] = -999
    check_modes([save("in.nc", gridded(x)), "--lat", "-50:90"], x[:, 1:])


def fields():
    rng = np.random.default_rng(5)
    outlier, lake = X.copy(), 297 + X / 10
    outlier[9, 3, 3] = 412.73
    lake[:, 0, 0] = 278.68768
    return {
        "rain": rng.gamma(0.1, 30, X.shape) * (rng.random(X.shape) < 0.1),
        "outlier": outlier,
        "lake": lake,
        "ice": np.clip(80 * (X - 4.5), 0, 100),
        "ice in summer": np.where(SPOTS, 0, np.clip(100 - (X - 5) ** 2, 90, 100)),
        "events": (X > 6) * 1.0,
        "albedo with water": np.where(np.arange(4) == 0, 0.08, 0.17 + X / 300),
        "snow with glaciers": np.where(np.arange(4) == 0, 10, np.maximum(0, X - 5) / 10),
    }


@pytest.mark.parametrize("name", fields())
def test_extremes_that_are_data(name):
    check_modes([save("in.nc", gridded(fields()[name]))], fields()[name])


@pytest.mark.parametrize(
    ("period", "offset", "amplitude", "dtype"),
    [(6, 0, 1, "f8"), (12, 0, 1, "f4"), (15, 0, -1, "f8"), (20, 0, 100, "f8"), (12, 1, 2, "f8")],
)
def test_the_trough_of_a_pure_wave_is_data(period, offset, amplitude, dtype):
    phases = (2 * np.pi * np.arange(240)[:, None, None] / period).astype(dtype)
    x = offset + amplitude * np.cos(phases - phases[:20].reshape(5, 4))
    eofkit("stats", save("in.nc", gridded(x)), "-o", "out.nc")
    np.testing.assert_allclose(output("mean"), offset, atol=1e-5)


@pytest.mark.parametrize(("period", "amplitude"), [(4, 10), (8, 2.5), (12, 1)])
def test_the_few_levels_of_a_rounded_wave_are_data_and_mirrored_markers_are_not(period, amplitude):
    x = np.cos(2 * np.pi * (np.arange(240)[:, None, None] - np.arange(20).reshape(5, 4)) / period)
    eofkit("stats", save("in.nc", gridded((amplitude * x).astype("f4"))), "-o", "out.nc")
    np.testing.assert_allclose(output("mean"), 0, atol=1e-5)
    marked = np.where(SPOTS, 999 * np.sign(X - X.mean()), 1e-9 * X)
    assert refusal(save("in.nc", gridded(marked))).endswith("--missing=-999 --missing=999")


@pytest.mark.parametrize(
    ("marker", "least", "most"), [(-1, 0, 1), (-1, 0, 50), (-9, -1.8, 30), (-1, -0.5, 0.5), (-99, -70, 70)]
)
def test_a_marker_beyond_a_level_with_rounding_errors(marker, least, most):
    x = np.clip((X - X.mean()) / X.std() * (most - least), least, most) + 1e-12 * (X - X.mean())
    assert refusal(save("in.nc", gridded(np.where(SPOTS, marker, x)))).endswith(f"--missing={marker}")


def test_flags_beside_a_quantity_are_missing_and_classes_are_data():
    stored = np.where(SPOTS, 253, np.round(10 * X).clip(0, 100)).astype("u1")
    flags = {"flag_values": np.uint8([251, 253]), "flag_meanings": "pole coast", "units": "%"}
    check_modes([save("in.nc", gridded(stored, flags))], np.where(SPOTS, np.nan, stored), rtol=1e-5)
    classes = np.round(X).clip(3, 7).astype("i1")
    flags = {"flag_values": np.int8(range(3, 8)), "flag_meanings": "a b c d e"}
    check_modes([save("in.nc", gridded(classes, flags))], classes, rtol=1e-5)


def test_a_flag_of_zero_that_is_a_measurement():
    stored = np.where(SPOTS, 250, np.round(30 * (X - 5)).clip(0, 100)).astype("u1")
    flags = {"flag_values": "0, 250", "flag_meanings": "snow_free_land cloud", "units": "%"}
    check_modes([save("in.nc", gridded(stored, flags))], np.where(SPOTS, np.nan, stored), rtol=1e-5)


def test_a_valid_range_in_other_units():
    rain = fields()["rain"]
    assert "--valid-range" in refusal(save("in.nc", gridded(rain, {"valid_range": [0.0, 1]})))
    save("in.nc", gridded(100 * X, {"units": "Pa", "valid_range": [0.0, 450]}))
    assert "--valid-range ignore" in refusal("in.nc")
    check_modes(["in.nc", "--valid-range", "ignore"], 100 * X)


def test_a_valid_range_with_its_ends_reversed():
    check_modes([save("in.nc", gridded(np.where(SPOTS, 77, X), {"valid_range": [40.0, -40]}))], GAPS)


def test_a_valid_range_from_before_the_packing():
    stored = np.round((X - 5) * 3000).astype("i2")
    attributes = {"scale_factor": 1 / 3000, "add_offset": 5.0, "valid_range": [-20.0, 45]}
    check_modes([save("in.nc", gridded(stored, attributes))], stored / 3000 + 5, rtol=1e-5)


def test_a_valid_range_left_by_unpacking():
    attributes = {"valid_range": np.int16([-32765, 32765])}
    check_modes([save("in.nc", gridded(1e5 + 100 * X, attributes))], 1e5 + 100 * X)


def test_the_zeros_that_a_broken_download_leaves():
    x = X + 280
    x[50, 3:], x[51:] = 0, 0
    assert "all zeros from step 51" in refusal(save("in.nc", gridded(x)), ranks=2)
    check_modes(["in.nc", "--isel", "time=:50"], x[:50])
    rain = fields()["rain"]
    rain[55:] = 0
    check_modes([save("in.nc", gridded(rain))], rain)


def test_a_packed_flux_that_ends_at_rest():
    flux = np.round(1000 * (X - 5)).astype("i2")
    flux[-5:] = 0
    assert "all zeros" in refusal(save("in.nc", gridded(flux)), run="stats")
    flux[np.arange(60) % 12 > 6] = 0
    eofkit("stats", save("in.nc", gridded(flux)), "-o", "out.nc")
    np.testing.assert_allclose(output("mean"), flux.mean(axis=0))


def test_a_virtual_dataset_needs_all_its_sources():
    layout = h5py.VirtualLayout((20, 60), "f8")
    for first in (0, 30):
        with h5py.File(f"from{first}.h5", "w") as file:
            file["x"] = X.reshape(60, 20).T[:, first : first + 30]
            layout[:, first : first + 30] = h5py.VirtualSource(file["x"])
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=np.nan)
    os.remove("from30.h5")
    assert "from30.h5" in refusal("in.h5", ranks=2)


def test_a_classic_header_whose_variables_overlap():
    variables = {name: ("sample point", X.reshape(60, 20), {}) for name in "ab"}
    content = Path(save("in.nc", variables, "NETCDF3_CLASSIC")).read_bytes()
    begin = len(content) - X.nbytes
    Path("in.nc").write_bytes(content.replace(begin.to_bytes(4, "big"), (begin - 800).to_bytes(4, "big"), 1))
    assert "overlap" in refusal("in.nc", "-v", "b")
