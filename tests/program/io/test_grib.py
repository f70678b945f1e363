"""GRIB's messages: finding, arranging and decoding them."""

import itertools
import json
import re
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from grib_files import COLUMNS, ROWS, daily, dates, decoded, key_of, message, with_both_fields, write
from kit import capped, check_modes, eofkit, output, refusal, signal, statistics, with_a_fixed_cap

X = signal(8, ROWS, COLUMNS)
EDITION_1 = {"sample": "regular_ll_pl_grib1", "paramId": 130}


def copied(*words, name="t", ranks=1):
    eofkit("rechunk", *words, "--chunks", "time=2", "-o", "out.nc", ranks=ranks)
    return output(name)


@pytest.mark.parametrize("ranks", [1, 3])
def test_members_and_levels_in_any_order_over_files_of_both_editions(ranks):
    x = signal(6, 3, 2, ROWS, COLUMNS).round(0)
    ensemble = [EDITION_1 | {"marsType": "pf"}, {"productDefinitionTemplateNumber": 1}]
    messages = [
        message(x[day, member, level], day=day, **ensemble[day % 2], number=member, level=(500, 850)[level])
        for day, member, level in np.random.default_rng(0).permutation(list(np.ndindex(x.shape[:3])))
    ]
    Path("data").mkdir()
    paths = [write(f"data/part{part}", messages[part::4]) for part in range(4)]
    check_modes(["data"], x, ranks=ranks, rtol=1e-5)
    with netCDF4.Dataset("out.nc") as out:
        assert out["eof"].dimensions == ("mode", "number", "level", "latitude", "longitude")
        assert list(out["level"][:]) == [500, 850]
        assert out.inputs.split("\n") == paths
    chosen = ["--grib", "number=0/2", "--grib", "level!=500", "--sample-dim", "number"]
    eofkit("eof", "data", *chosen, "--weights", "none", "-k", 2, "-o", "out.nc", ranks=ranks)
    samples = x[:, ::2, 1].reshape(12, -1)
    np.testing.assert_allclose(output("total_variance"), samples.var(axis=0, ddof=1).sum(), rtol=1e-5)


def test_packings_and_bitmaps_decode_as_in_eccodes():
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    gappy[0, 0, :2] = 9999, 0
    kinds = [{"bits": bits} | edition for bits in (1, 7, 12, 16, 23, 25, 32) for edition in ({}, EDITION_1)]
    kinds += [
        {"packingType": f"grid_{name}", "bits": 16} for name in ("jpeg", "ccsds", "ieee", "second_order")
    ]
    kinds += [{"decimalScaleFactor": -1, "bits": 0}, {"decimalScaleFactor": 2, "bits": 0} | EDITION_1]
    maps = [(values, kind) for kind in kinds for values in (X[1] - 60, gappy[0], np.full_like(X[0], 2.5))]
    messages = [message(values, day=day, **kind) for day, (values, kind) in enumerate(maps)]
    wanted = decoded(messages).reshape(-1, 1, ROWS, COLUMNS)
    write("in.grib", messages)
    np.testing.assert_allclose(copied("in.grib", "--trust-values"), wanted, rtol=1e-12)
    part = copied("in.grib", "--trust-values", "--lat", "0:40", "--lon", "10:30")
    np.testing.assert_allclose(part, wanted[..., 1:4, 1:4], rtol=1e-12)


@pytest.mark.parametrize("bits", [11, 16, 24])
def test_a_box_reads_only_its_part_of_simply_packed_messages(bits):
    messages = daily(X, bits=bits)
    words = [write("in.grib", messages), "--lat", "0:20", "--lon", "10:30"]
    wanted = decoded(messages).reshape(X.shape)[:, 2:4, 1:4]
    np.testing.assert_allclose(copied(*words)[:, 0], wanted, rtol=1e-7)
    assert statistics("eof", *words, "-k", 2, "-o", "out.nc")["chunks_decoded"] == 0


def test_small_changes_of_a_large_value_keep_their_digits():
    messages = daily(1e5 + X / 1e3)
    check_modes([write("in.grib", messages)], decoded(messages), rtol=1e-6)


@pytest.mark.parametrize("packing", ["grid_simple", "grid_ccsds"])
def test_each_field_of_a_message_and_a_bitmap_that_they_share(packing):
    x = np.where(np.arange(COLUMNS) == 2, np.nan, X)
    u, v = (daily(values, shortName=name, packingType=packing) for values, name in ((x, "u"), (x**2, "v")))
    write("in.grib", [with_both_fields(u[day], v[day], day % 2) for day in range(len(x))])
    for name, messages in (("u", u), ("v", v)):
        check_modes(["in.grib", "-v", name], decoded(messages), rtol=1e-4)


def test_headings_and_padding_are_passed_over_and_damage_is_not():
    messages = daily(X)
    heading = b"\x01\r\r\n123\r\r\nHTRA50 GRIB 120000\r\r\n"
    write("bulletins", [heading + one + bytes(77) for one in messages])
    assert "passed over" not in check_modes(["bulletins"], decoded(messages), rtol=1e-5)
    whole, last = b"".join(messages), sum(map(len, messages[:-1]))
    for name, contents, offset in [
        ("end", whole[:-1], last),
        ("start", whole[: last + 6], last),
        ("joined", messages[0][:-9] + whole, 0),
    ]:
        error = refusal("bulletins", write(name, [contents]), ranks=2)
        assert f"{name}: the file is truncated or damaged: the message at byte {offset} " in error
    write("holed", [*messages[:3], bytes(5000), *messages[3:]])
    assert "passed over 5000 bytes" in eofkit("info", "holed").stderr
    Path("notes").write_text("Converted from GRIB files.")
    assert "not a NetCDF, HDF5 or GRIB file" in refusal("notes")
    assert "notes: it holds no GRIB message" in refusal("bulletins", "notes")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Enough for several pieces. The values of each map spell the start of a message."""
    x = np.random.default_rng(0).integers(0, 1 << 16, (24, 500, 720)).astype(float)
    x[:, -1, -6:] = 0, 65535, *np.frombuffer(b"GRIB\0\0\0\2", ">u2")
    grid = {"Ni": 720, "Nj": 500, "longitudeOfLastGridPointInDegrees": 359.5}
    folder = tmp_path_factory.mktemp("large")
    for packing in ("simple", "ccsds"):
        write(folder / packing, daily(x, grid=grid, bits=16, packingType=f"grid_{packing}"))
    return folder, x


def test_ranks_and_threads_share_one_file(large):
    folder, x = large
    eofkit("stats", folder / "simple", "--threads", 2, "--trust-values", "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("mean").squeeze(), x.mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize("packing", ["simple", "ccsds"])
def test_a_server_is_asked_ahead_and_only_for_what_is_selected(large, web, packing):
    folder, x = large
    web.root = folder
    waiting, most = set(), [0]

    def slowly(request, serve):
        waiting.add(id(request))
        if len(web.log) > scanning:
            most[0] = max(most[0], len(waiting))
        time.sleep(0.1)
        waiting.remove(id(request))
        return serve()

    eofkit("info", f"{web.url}/{packing}")
    scanning, scanned = len(web.log), sum(request.sent for request in web.log)
    web.log.clear()
    web.tamper = slowly
    words = ["--isel", "time=0:8", "--trust-values", "--threads", 1]
    eofkit("stats", f"{web.url}/{packing}", *words, "-o", "out.nc")
    np.testing.assert_allclose(output("mean").squeeze(), x[:8].mean(axis=0), rtol=1e-6)
    assert most[0] >= 4
    assert sum(request.sent for request in web.log) - scanned < 0.4 * (folder / packing).stat().st_size


@with_a_fixed_cap
def test_decoding_keeps_within_the_memory_cap(large):
    folder, x = large
    capped("eof", folder / "ccsds", "-k", 2, "--weights", "none", "--trust-values", "-o", "out.nc")
    np.testing.assert_allclose(output("total_variance"), x.var(axis=0, ddof=1).sum(), rtol=1e-6)


def test_a_message_of_edition_1_beyond_its_three_bytes_of_length():
    x = np.random.default_rng(0).integers(0, 1 << 24, (1800, 3200)).astype(float)
    large = message(x, **EDITION_1, grid={"Ni": 3200, "Nj": 1800})
    assert len(large) > 1 << 24
    write("in.grib", [large, message(X[0], **EDITION_1 | {"paramId": 131})])
    found = copied("in.grib", "-v", "t", "--isel", "latitude=1799:1800")
    np.testing.assert_array_equal(found.ravel(), key_of(large, "values")[-3200:])


def test_valid_times():
    steps = [
        EDITION_1 | {"dataDate": 19490228, "dataTime": 1830, "step": 6},
        EDITION_1 | {"timeRangeIndicator": 10, "P1": 1, "P2": 44},
        EDITION_1 | {"unitOfTimeRange": 0, "P1": 45},
        {"indicatorOfUnitOfTimeRange": 13, "forecastTime": 120},
        {"indicatorOfUnitOfTimeRange": 3, "forecastTime": 2},
    ]
    copied(write("in.grib", [message(X[0], **keys) for keys in steps]), "--trust-values")
    wanted = [
        "1949-03-01T00:30",
        "2001-01-01T00:02",
        "2001-01-01T00:45",
        "2001-01-13T12:00",
        "2001-03-01T00:00",
    ]
    assert dates() == wanted


def test_layers_of_soil_weigh_by_their_thickness():
    faces = [0, 10, 40, 100]
    layers = [
        {"typeOfFirstFixedSurface": 106, "typeOfSecondFixedSurface": 106}
        | {f"scaleFactorOf{which}FixedSurface": 2 for which in ("First", "Second")}
        | {"scaledValueOfFirstFixedSurface": top, "scaledValueOfSecondFixedSurface": bottom}
        for top, bottom in itertools.pairwise(faces)
    ]
    write("in.grib", [one for i, keys in enumerate(layers) for one in daily(X + i, **keys)])
    eofkit("eof", "in.grib", "-k", 2, "-o", "out.nc")
    np.testing.assert_allclose(output("level"), [0.05, 0.25, 0.7])
    np.testing.assert_allclose(output("weight").sum(axis=(1, 2)), [0.1, 0.3, 0.6])


def test_missing_messages_are_gaps():
    x = signal(8, 2, ROWS, COLUMNS).round(0)
    places = [place for place in np.ndindex(8, 2) if place != (3, 1)]
    write("in.grib", [message(x[day, i], day=day, level=(500, 850)[i]) for day, i in places])
    x[3, 1] = np.nan
    notices = check_modes(["in.grib"], x, rtol=1e-5)
    assert "t lacks 1 of its 16 messages" in notices
    assert "2001-01-04T00:00, level 850" in notices


@pytest.mark.parametrize(
    ("other", "cause", "choice"),
    [
        ({"typeOfLevel": "hybrid"}, "several level types", "typeOfLevel=isobaricInhPa"),
        ({"stepType": "avg", "stepRange": "0-6"}, "several step types", "stepType=instant"),
        ({"Ni": ROWS, "Nj": COLUMNS}, "several grids", "Ni=6"),
        ({"productDefinitionTemplateNumber": 1, "number": 3}, "members of an ensemble", None),
        ({"step": 24}, "two messages for one level and member at 2001-01-02T00:00", "step=0"),
    ],
)
def test_ambiguous_names_list_the_choices_that_settle_them(other, cause, choice):
    messages = daily(X)
    write("in.grib", [*daily(X**2, **other), *messages, *daily(X, shortName="u")])
    error = refusal("in.grib", "-v", "t", ranks=2)
    choice = choice or "productDefinitionTemplateNumber=0"
    assert cause in error
    assert f"--grib {choice}" in error
    check_modes(["in.grib", "-v", "t", "--grib", choice], decoded(messages), rtol=1e-5)
    assert cause in eofkit("info", "in.grib").stdout
    eofkit("eof", "in.grib", "-v", "u", "-k", 2, "-o", "out.nc")


def test_overlap_takes_the_earliest_or_the_latest_forecast():
    x = X.round(0)
    write("in.grib", [*daily(x), *daily(-x, step=24)])
    np.testing.assert_array_equal(copied("in.grib", "--overlap", "first")[:, 0], [x[0], *-x])
    np.testing.assert_array_equal(copied("in.grib", "--overlap", "last")[:, 0], [*x, -x[-1]])
    assert "No usual key tells them apart" in refusal(write("twice.grib", daily(x) * 2))


def test_any_key_chooses_and_a_wrong_choice_lists_the_values():
    messages = daily(X, bits=12)
    write("in.grib", [*daily(X**2), *messages])
    keys = ["--grib", "bitsPerValue=12", "--grib", "centre=98", "--grib", "dataTime=0000"]
    check_modes(["in.grib", *keys], decoded(messages), rtol=1e-5)
    assert re.search(
        "keeps no message of t.*bitsPerValue 12, 24",
        refusal("in.grib", "-v", "t", "--grib", "bitsPerValue=3"),
    )
    assert "None has that key" in refusal("in.grib", "--grib", "colour=red")
    assert "takes one KEY=VALUE" in refusal("in.grib", "--grib", "level")
    assert "no input is" in refusal("out.nc", "--grib", "level=500")


def test_both_names_and_variables_on_other_axes():
    low = daily(X, sample="regular_ll_sfc_grib1", shortName="2t")
    high = [one for level in (500, 850) for one in daily(X[:6] * level, level=level)]
    write("in.grb", [*low, *high])
    for name in ("2t", "t2m"):
        check_modes(["in.grb", "-v", name], decoded(low), rtol=1e-5)
    eofkit("project", "out.nc", "in.grb", "-o", "again.nc")
    np.testing.assert_allclose(output("pc", "again.nc"), output("pc"), atol=1e-4)
    eofkit("eof", "in.grb", "-v", "2t", "-v", "t", "--time", ":2001-01-06", "-k", 2, "-o", "both.nc")
    assert output("eof_t", "both.nc").shape == (2, 2, ROWS, COLUMNS)
    facts = json.loads(eofkit("info", "in.grb", "--json").stdout)
    assert (facts["files"], facts["format"], facts["field"]["name"]) == (["in.grb"], "GRIB", "t")
    assert copied("in.grb").shape == (6, 2, ROWS, COLUMNS)
    assert output("t2m").shape == X.shape


def test_a_file_lends_a_mask_weights_and_a_factor():
    messages = daily(X)
    land, height = np.arange(ROWS * COLUMNS) % 3 > 0, np.arange(1.0, ROWS * COLUMNS + 1)
    surface = {"sample": "regular_ll_sfc_grib1"}
    write(
        "fixed.grib",
        [message(land * 1.0, **surface, shortName="lsm"), message(height, **surface, shortName="2d")],
    )
    words = [write("in.grib", messages), "--mask", "fixed.grib:lsm", "--weights", "fixed.grib:2d"]
    check_modes(words, np.where(land, decoded(messages), np.nan), height, rtol=1e-5)
    check_modes(["in.grib", "--multiply", "fixed.grib:2d"], decoded(messages) * height, rtol=1e-5)
    check_modes(
        ["in.grib", "--multiply", "in.grib:t", "--grid", "fixed.grib"], decoded(messages) ** 2, rtol=1e-5
    )
    write("twice.grib", [message(height, typeOfLevel=kind) for kind in ("hybrid", "theta")])
    assert "grib_copy -w and one of typeOfLevel=hybrid" in refusal("in.grib", "--mask", "twice.grib:t")


def test_extracted_members_keep_their_numbers():
    keys = {"productDefinitionTemplateNumber": 1}
    x = signal(2, ROWS, COLUMNS)
    write("in.grib", [message(x[i], **keys, number=number) for i, number in enumerate((1, 7))])
    eofkit("eof", "in.grib", "--sample-dim", "number", "-k", 1, "-o", "out.nc")
    place = f"{output('latitude')[1]},{output('longitude')[1]}"
    for name in ("out.csv", "out.nc"):
        eofkit("extract", "in.grib", "--at", place, "-o", name)
    assert re.findall(r"number=(\d+)", Path("out.csv").read_text()) == ["1", "7"]
    assert list(output("number")) == [1, 7]


@pytest.mark.parametrize("levels", [(135, 136, 137), (100, 130, 137)])
def test_the_numbers_of_model_levels_are_no_thicknesses(levels):
    x = signal(12, 3, ROWS, COLUMNS)
    messages = [daily(x[:, i], typeOfLevel="hybrid", level=level) for i, level in enumerate(levels)]
    write("in.grib", itertools.chain(*messages))
    for words in ([], ["--vertical", "mean"]):
        assert "only numbers its levels" in refusal("in.grib", *words)
    eofkit("eof", "in.grib", "--weights", "area", "-k", 2, "-o", "out.nc")
    np.testing.assert_array_equal(output("weight")[0], output("weight")[2])
    check_modes(["in.grib", "--level", "137:137"], decoded(messages[2]), rtol=1e-5)
