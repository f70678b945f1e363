"""GRIB messages for the tests, made by ecCodes."""

import datetime
import os
from pathlib import Path
from unittest import mock

import netCDF4
import numpy as np

with mock.patch.dict(os.environ):  # It would hide the system's fonts from the browser of other tests.
    import eccodes

ROWS, COLUMNS = 5, 6
LATITUDES, LONGITUDES = 60.0 - 20 * np.arange(ROWS), 10.0 * np.arange(COLUMNS)
REGULAR = {
    "Ni": COLUMNS,
    "Nj": ROWS,
    "latitudeOfFirstGridPointInDegrees": 60,
    "latitudeOfLastGridPointInDegrees": -20,
    "longitudeOfFirstGridPointInDegrees": 0,
    "longitudeOfLastGridPointInDegrees": 50,
    "iDirectionIncrementInDegrees": 10,
    "jDirectionIncrementInDegrees": 20,
}


def message(values, sample="regular_ll_pl_grib2", grid=REGULAR, day=0, bits=24, **keys):
    """NaN goes under a bitmap. The date counts days from 2001."""
    handle = eccodes.codes_grib_new_from_samples(sample)
    date = int(f"{datetime.date(2001, 1, 1) + datetime.timedelta(int(day)):%Y%m%d}")
    packing = keys.pop("packingType", None)
    gaps = {"missingValue": -1e9, "bitmapPresent": int(np.isnan(values).any()), "bitsPerValue": bits}
    for key, value in (grid | {"dataDate": date, "dataTime": 0} | keys | gaps).items():
        (eccodes.codes_set_array if np.ndim(value) else eccodes.codes_set)(handle, key, value)
    eccodes.codes_set_values(handle, np.nan_to_num(values, nan=-1e9).ravel())
    if packing:
        eccodes.codes_set(handle, "packingType", packing)
    encoded = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return encoded


def daily(x, **keys):
    return [message(values, day=day, **keys) for day, values in enumerate(x)]


def write(path, messages):
    Path(path).write_bytes(b"".join(messages))
    return path


def key_of(encoded, key):
    """As ecCodes reads it, with NaN for missing values."""
    handle = eccodes.codes_new_from_message(encoded)
    eccodes.codes_set(handle, "missingValue", -1e9)
    found = eccodes.codes_get_array(handle, key)
    eccodes.codes_release(handle)
    return np.where(found == -1e9, np.nan, found)


def decoded(messages):
    return np.array([key_of(one, "values") for one in messages])


def sections_of(encoded):
    """Of edition 2, by number."""
    sections, at = {}, 16
    while at < len(encoded) - 4:
        length = int.from_bytes(encoded[at : at + 4])
        sections[encoded[at + 4]] = encoded[at : at + length]
        at += length
    return sections


def with_both_fields(first, second, repeats_bitmap=False):
    """One message, as NCEP writes the two components of the wind."""
    later = sections_of(second) | ({6: bytes([0, 0, 0, 6, 6, 254])} if repeats_bitmap else {})
    body = first[16:-4] + b"".join(later[number] for number in (4, 5, 6, 7)) + b"7777"
    return first[:8] + (16 + len(body)).to_bytes(8) + body


def dates(name="time", path="out.nc"):
    with netCDF4.Dataset(path) as file:
        found = netCDF4.num2date(file[name][...], file["time"].units, file["time"].calendar)
    return [date.strftime("%Y-%m-%dT%H:%M") for date in found.ravel()]
