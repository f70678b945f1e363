"""GRIB is not read, but is answered with a command that converts it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from kit import check_modes, gridded, refusal, save, signal

X = signal(24, 5, 4)
BULLETIN_HEADING = b"\x01\r\r\n123\r\r\nHTXA50 ECMF 010000\r\r\n"


@pytest.mark.parametrize(
    ("edition", "heading", "argument"),
    [("grb1", b"", "data/it's"), ("grb2", BULLETIN_HEADING, "data/it's"), ("grb1", BULLETIN_HEADING, "data")],
)
def test_the_command_in_the_refusal_makes_a_readable_file(edition, heading, argument):
    x = X.round()  # Whole numbers survive GRIB's packing.
    save(
        "in.nc",
        gridded(x)
        | {
            "lat": ("lat", np.arange(5.0), {"units": "degrees_north"}),
            "lon": ("lon", np.arange(4.0), {"units": "degrees_east"}),
        },
    )
    subprocess.run(["cdo", "-s", "-f", edition, "copy", "in.nc", "grib"], check=True)
    Path("data").mkdir()
    Path("data/it's").write_bytes(heading + Path("grib").read_bytes())
    cause, command = refusal(argument).split(". Convert it first: ")
    assert cause.endswith("data/it's: this is a GRIB file")
    subprocess.run(command, shell=True, check=True)
    check_modes(["data"], x)


def test_text_that_mentions_grib_is_not_taken_for_it():
    Path("notes").write_text("Converted from GRIB files.")
    assert "neither a NetCDF nor an HDF5 file" in refusal("notes")
