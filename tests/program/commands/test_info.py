import json
from pathlib import Path

import numpy as np
from kit import LAT, eofkit, gridded, save, signal

X = signal(24, 5, 4).astype("f4")


def described(*words, ranks=1):
    return json.loads(eofkit("info", *words, "--json", ranks=ranks).stdout)


def test_axes_dates_weights_and_size():
    save("b.nc", gridded(X[:10], calendar="noleap"))
    save("a.nc", gridded(X[10:], time=np.arange(10.0, 24), calendar="365_day"))
    field = described(".", ranks=3)["field"]
    assert [(axis["name"], axis["length"], axis["role"]) for axis in field["axes"]] == [
        ("time", 24, "time"),
        ("lat", 5, "latitude"),
        ("lon", 4, "longitude"),
    ]
    assert "degrees_north" in field["axes"][1]["reason"]
    assert (field["start"], field["end"], field["calendar"]) == ("2001-01-01", "2001-01-24", "noleap")
    assert (field["files"], field["matrix_bytes"], field["held_as"]) == (2, X.nbytes, "float32")
    assert field["weights"].startswith("area")
    assert described(".", "--lat", "0:90", "--time", "2001-01-20:")["field"]["matrix_bytes"] == 5 * 2 * 4 * 4
    assert "2001-01-01 to 2001-01-24, every 1 day" in eofkit("info", ".").stdout


def test_no_field_data_is_read():
    eofkit("synth", "-o", "in.nc", "--deflate", 1, "--noise", 1)
    contents = bytearray(Path("in.nc").read_bytes())
    middle = len(contents) // 2
    contents[middle : middle + 64] = bytes(64)
    Path("in.nc").write_bytes(contents)
    eofkit("eof", "in.nc", "-o", "out.nc", status=2)
    assert described("in.nc")["field"]["samples"] == 120


def test_several_fields_and_text_that_is_not_plain():
    name = 'sea "surface"\n\\ température'
    facts = described(save("in.nc", gridded(X, {"long_name": name}) | {"band": ("time lat", X[..., 0], {})}))
    assert {variable["name"] for variable in facts["variables"] if variable["is_field"]} == {"t", "band"}
    assert facts["field"]["long_name"] == name


def test_what_eof_would_refuse_is_still_described():
    facts = described(save("mesh.nc", {"latCell": ("nCells", LAT, {})}))
    assert facts["field"] is None
    assert facts["problem"]
    variables = {
        "lat": ("j i", X[0], {"units": "degrees_north"}),
        "t": ("time j i", X, {"coordinates": "lat"}),
    }
    assert "--weights" in described(save("in.nc", variables))["field"]["weights_problem"]
