"""Kerchunk references, written here by hand."""

import base64
import json
import os
from pathlib import Path

import numpy as np
import pytest
from kit import LAT, LON, check_modes, refusal, signal

X = signal(12, 5, 4)
STEP = X[0].nbytes
START = 16


def described(name, values, dimensions, chunks=None, **attributes):
    array = {"shape": values.shape, "chunks": chunks or values.shape, "dtype": "<f8", "fill_value": None}
    array |= {"zarr_format": 2, "order": "C", "filters": None, "compressor": None}
    return {
        f"{name}/.zarray": json.dumps(array),
        f"{name}/.zattrs": attributes | {"_ARRAY_DIMENSIONS": dimensions},
    }


def metadata():
    """All but the chunks of t."""
    refs = {".zgroup": '{"zarr_format": 2}'} | described("t", X, ["time", "lat", "lon"], (1, 5, 4))
    axes = {
        "time": (np.arange(12.0), "days since 2001-01-01"),
        "lat": (LAT, "degrees_north"),
        "lon": (LON, "degrees_east"),
    }
    for name, (values, units) in axes.items():
        refs |= described(name, values, [name], units=units)
        refs[f"{name}/0"] = "base64:" + base64.b64encode(values.tobytes()).decode()
    return refs


def parts(target):
    return metadata() | {f"t/{t}.0.0": [target, START + t * STEP, STEP] for t in range(12)}


def written(document, name="refs/in.json"):
    Path(name).write_text(json.dumps(document))
    return name


@pytest.fixture(autouse=True)
def _targets():
    Path("refs").mkdir()
    Path("all.bin").write_bytes(bytes(START) + X.tobytes())
    for t, step in enumerate(X):
        Path(f"refs/step {t + 1:03}.bin").write_bytes(step.tobytes())


def test_both_versions_and_every_spelling_of_a_file():
    check_modes([written(parts("../all.bin"))], X, ranks=2)
    check_modes([written({"refs": parts(f"file://{os.getcwd()}/all.bin"), "version": 1})], X)
    late = {"version": 1, "refs": parts("{{ root }}/{{name(stem='all')}}")}
    check_modes([written(late | {"templates": {"root": os.getcwd(), "name": "{{stem}}.bin"}})], X)


def test_whole_files_and_held_chunks():
    refs = metadata() | {f"t/{t}.0.0": [f"step {t + 1:03}.bin"] for t in range(12)}
    refs["t/3.0.0"] = "base64:" + base64.b64encode(X[3].tobytes()).decode()
    check_modes([written(refs)], X)


@pytest.mark.parametrize(
    "number",
    [
        "'%03d' % (6 * i + j + 1)",
        "'{:03d}'.format(j - -1 + i * 6)",
        "'%03d'|format((12 * i + 2 * j + 3) // 2)",
    ],
)
def test_generated_references(number):
    by_file = {"key": "t/{{6 * i + j}}.0.0", "url": "step {{" + number + "}}.bin"}
    by_file["dimensions"] = {"i": [0], "j": {"stop": 6}}
    by_offset = {
        "key": "t/{{t}}.0.0",
        "url": "{{u}}",
        "offset": f"{{{{{START} + t * {STEP}}}}}",
        "length": str(STEP),
    }
    by_offset["dimensions"] = {"t": {"start": 11, "stop": 5, "step": -1}}
    document = {
        "version": 1,
        "templates": {"u": "../all.bin"},
        "gen": [by_file, by_offset],
        "refs": metadata(),
    }
    check_modes([written(document)], X)


def test_a_missing_or_short_target_is_no_gap():
    assert "lost.bin" in refusal(written(parts("../all.bin") | {"t/7.0.0": ["lost.bin", 0, STEP]}), ranks=2)
    assert "lost.bin" in refusal(written(parts("../all.bin") | {"t/7.0.0": ["lost.bin"]}))
    Path("all.bin").write_bytes(X.tobytes())
    assert "all.bin: the file is truncated" in refusal(written(parts("../all.bin")))


def test_a_target_is_never_overwritten():
    os.rename("all.bin", "all.nc")
    assert "refers to" in refusal(written(parts("../all.nc")), to="all.nc")
    check_modes(["refs/in.json"], X)


HUGE = {"key": "t/{{i}}.0.0", "url": "a", "dimensions": {"i": {"stop": 10**12}}}


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"type": "FeatureCollection"}, "neither a catalog nor kerchunk"),
        ({"version": 2, "refs": {}}, "version 0 or 1"),
        (parts("a") | {"t/0.0.0": ["a?secret", -1, 4]}, "t/0.0.0"),
        (parts("ftp://127.0.0.1/a?secret"), "ftp://127.0.0.1/a,"),
        (parts("zip::file://a.zip"), "reads only files"),
        ({"version": 1, "refs": parts("{{u}}?secret")}, "'u' is not defined"),
        ({"version": 1, "refs": parts("{{ 2 ** 3 }}?secret")}, "expression"),
        ({"version": 1, "gen": [HUGE]}, "limit"),
    ],
)
def test_what_is_wrong_is_named_without_a_query(document, words):
    message = refusal(written(document))
    assert words in message
    assert "in.json" in message
    assert "secret" not in message


def test_a_cut_file_is_not_quoted():
    text = json.dumps(parts("a?secret"))
    Path("cut.json").write_text(text[: text.rindex("secret") + 6])
    message = refusal("cut.json")
    assert "not valid JSON" in message
    assert "secret" not in message
