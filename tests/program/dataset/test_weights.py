from pathlib import Path

import h5py
import numpy as np
import pytest
from kit import LAT, LON, check_modes, gridded, refusal, save, signal

X = signal(20, 5, 4)
BANDS = np.diff(np.sin(np.radians([-90, -57.5, -22.5, 2.5, 36, 88])))
AREAS = np.outer(BANDS, [10, 17.5, 20, 15])
ROW_LATITUDES = np.linspace(-88.5, 88.5, 20)
COSINES = np.cos(np.radians(ROW_LATITUDES))


def test_area_from_midpoints_and_coslat():
    save("in.nc", gridded(X))
    assert "Weights: area" in check_modes(["in.nc"], X, AREAS)
    check_modes(["in.nc", "--weights", "coslat"], X, np.cos(np.radians(LAT))[:, None])
    assert "vertical axis" in refusal("in.nc", "--weights", "volume")
    check_modes(
        [save("in.nc", gridded(X) | {"lat": ("lat", np.radians(LAT), {"units": "radians"})})], X, AREAS
    )


def test_volume_with_the_levels_last():
    x = signal(20, 5, 4, 3)
    depth = ("z", [5.0, 20, 100], {"units": "m", "positive": "down", "bounds": "z_edges"})
    variables = gridded(X) | {
        "z": depth,
        "z_edges": ("z two", [[0, 8], [8, 50], [50, 200]], {}),
        "t": ("time lat lon z", x, {}),
    }
    assert "Weights: volume" in check_modes(
        [save("in.nc", variables)], x, AREAS[..., None] * [8, 42, 150], ranks=3
    )


def test_a_cell_measure_wins_even_with_its_dimensions_swapped():
    cells = np.arange(1.0, 21).reshape(5, 4)
    variables = gridded(X, {"cell_measures": "area: cells"}) | {"cells": ("lon lat", cells.T, {})}
    check_modes([save("in.nc", variables)], X, cells, ranks=2)
    cells[1, 2] = np.nan
    assert "cells is missing at lat -40, lon 45" in refusal(save("in.nc", variables), ranks=2)


def test_a_curvilinear_grid_is_never_quietly_unweighted():
    latitudes = LAT[:, None] + np.arange(4)
    save(
        "in.nc",
        {"phi": ("j i", latitudes, {"units": "degrees_north"}), "t": ("time j i", X, {"coordinates": "phi"})},
    )
    assert "--weights coslat" in refusal("in.nc")
    check_modes(["in.nc", "--weights", "coslat"], X, np.cos(np.radians(latitudes)))


@pytest.fixture
def matrix():
    with h5py.File("in.h5", "w") as file:
        file["rows"] = X.reshape(20, -1).T
    return X.reshape(20, -1)


def table(line, start="", order=1, end="\n"):
    lines = [
        line.format(row=row, lat=lat, comma=str(lat).replace(".", ","))
        for row, lat in enumerate(ROW_LATITUDES)
    ]
    Path("rows.csv").write_bytes((start + end.join(lines[::order])).encode())
    return ["in.h5", "--row-coords", "rows.csv"]


@pytest.mark.parametrize(
    "style",
    [
        {"line": "{row},{lat}", "order": -1},
        {
            "line": "{row};{comma};",
            "start": "\ufeffRows of the ocean, 2020\r\n\r\nRow;Lat;\r\n",
            "end": "\r\n",
        },
        {"line": "{lat}\t{row}", "start": "# a comment\nlatitude (deg)\trow\n", "end": "\n\n"},
        {"line": "{row}\t\t{lat}\t5", "start": "row\tlon\tlat\tlevel\n"},
        {"line": "  {row}   {lat}", "end": "\r"},
        {"line": '"{row}","a, b","{lat}"', "start": '"","name","lat"\n'},
    ],
)
def test_row_tables_as_people_save_them(matrix, style):
    check_modes(table(**style), matrix, COSINES)


def test_row_thickness(matrix):
    words = table("{row},{lat},3,1{row}", "row,lat,lon,thickness\n")
    check_modes(words, matrix, COSINES * [float(f"1{row}") for row in range(20)], ranks=3)
    check_modes([*words, "--weights", "coslat"], matrix, COSINES)


@pytest.mark.usefixtures("matrix")
@pytest.mark.parametrize(
    ("style", "cause"),
    [
        ({"line": "{row},{lat},5"}, "line 1: there are 3 columns"),
        ({"line": "{row},{lat}", "start": "3,0\n"}, "line 5: row 3 is given twice"),
        ({"line": "{row},{lat}", "start": "20,0\n"}, "rows 0 to 19"),
        ({"line": "{row},{lat}", "start": "#"}, "no line for row 0"),
        ({"line": "{row},{lat}", "start": "row,lon\n"}, "no column named lat"),
        ({"line": "{row},{lat}", "start": "row,lat (radians)\n"}, "degrees"),
        ({"line": "{row},10{row}"}, "between -90 and 90"),
        ({"line": "{row};{lat};1,000", "start": "row;lat;thickness\n"}, "thousands"),
        ({"line": "{row};10,5;1.500", "start": "row;lat;thickness\n"}, "the point in 1.500"),
    ],
)
def test_ambiguous_row_tables_are_refused(style, cause):
    message = refusal(*table(**style))
    assert "rows.csv" in message
    assert cause in message


def test_axes_may_be_auxiliary_coordinates():
    x = signal(20, 3, 5, 4)
    variables = {
        "phi": ("y", LAT, {"units": "degN"}),
        "lam": ("x", LON, {"units": "degrees_east"}),
        "h": ("k", [5.0, 15, 45], {"positive": "down"}),
        "t": ("time k y x", x, {"coordinates": "phi lam h"}),
    }
    check_modes([save("in.nc", variables)], x, AREAS * np.array([10, 20, 30])[:, None, None])


def test_an_axis_that_is_not_understood_is_never_passed_over():
    assert "no latitudes" in refusal(save("in.nc", gridded(X) | {"lat": ("lat", LAT, {"units": "km"})}))
    x = signal(20, 2, 5, 4)
    assert "notice: band is not marked" in check_modes(
        [save("in.nc", gridded(X) | {"t": ("time band lat lon", x, {})})], x, AREAS
    )
