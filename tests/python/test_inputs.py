"""Whatever holds the values, the result is the command's."""

import tracemalloc
from pathlib import Path

import dask.array
import eofkit
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from samples import assert_same, by_command, python, sst

pytestmark = pytest.mark.filterwarnings("ignore::eofkit.Notice")


def eigenvalues_of(by_sample):
    anomalies = by_sample - by_sample.mean(axis=0)
    return np.linalg.svd(anomalies, compute_uv=False)[:3] ** 2 / (len(anomalies) - 1)


def test_for_a_path_the_dataset_is_the_commands_file():
    sst().to_netcdf("sst.nc")
    expected = by_command("eof", "sst.nc", "-k", 3, "--anomaly", "monthly", "--lat", "20:80")
    with eofkit.eof(Path("sst.nc"), modes=3, anomaly="monthly", lat=(20, 80), output="command.nc") as found:
        xr.testing.assert_identical(found, eofkit.Modes.of(expected))


FORMS = {
    "a glob": lambda: "s*.nc",
    "an array": sst,
    "a Dataset": lambda: sst().to_dataset(),
    "not yet read": lambda: xr.open_dataset("sst.nc").sst,
    "dask": lambda: sst().chunk(time=7, lon=5),
    "Fortran order": lambda: sst().copy(data=np.asfortranarray(sst())),
    "backward strides": lambda: sst().copy(data=sst().values[::-1, :, ::-1].copy()[::-1, :, ::-1]),
    "big-endian": lambda: sst().astype(">f8"),
    "two periods": lambda: [sst()[20:], sst()[:20]],
}


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_field_gives_the_commands_result(form, ranks):
    sst().to_netcdf("sst.nc")
    expected = by_command("eof", "sst.nc", "-k", 3, "--anomaly", "monthly", "--lon", "300:120")
    assert_same(eofkit.eof(FORMS[form](), modes=3, anomaly="monthly", lon=(300, 120), ranks=ranks), expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g", "u1", "i2", "u2", "i8", "?"])
def test_numpy_arrays_of_any_real_type(dtype):
    values = np.nan_to_num(abs(sst().values))
    values = values > 15 if dtype == "?" else values.astype(dtype)
    found = eofkit.eof(values, modes=3, time_dim=0)
    assert found.eof.shape == (3, 7, 12)
    np.testing.assert_allclose(found.eigenvalue, eigenvalues_of(values.reshape(48, -1).astype(float)), 1e-6)


def test_a_bare_matrix_has_points_as_rows_and_says_so():
    matrix = np.random.default_rng(1).normal(size=(30, 20))
    with pytest.warns(eofkit.Notice, match=r"Axis 1 of the array of shape \(30, 20\) is taken for time"):
        np.testing.assert_allclose(eofkit.eof(matrix, modes=3).eigenvalue, eigenvalues_of(matrix.T))
    np.testing.assert_allclose(eofkit.eof(matrix, modes=3, time_dim=0).eigenvalue, eigenvalues_of(matrix))


def test_so_has_a_data_array_without_time_but_not_a_dated_table():
    matrix = np.random.default_rng(1).normal(size=(30, 20))
    with pytest.warns(eofkit.Notice, match="No dimension is time, so dim_1 is taken"):
        np.testing.assert_allclose(
            eofkit.eof(xr.DataArray(matrix), modes=3).eigenvalue, eigenvalues_of(matrix.T)
        )
    table = pd.DataFrame(matrix, pd.date_range("2001", periods=30))
    np.testing.assert_allclose(eofkit.eof(table, modes=3).eigenvalue, eigenvalues_of(matrix))


def test_time_is_the_dimension_that_it_is_in_a_file():
    matrix = np.random.default_rng(1).normal(size=(30, 20))
    marked = {"step": ("step", np.arange(30), {"axis": "T"})}
    for name, coordinates in [("year", None), ("t", None), ("Date", None), ("step", marked)]:
        found = eofkit.eof(xr.DataArray(matrix, coordinates, [name, "site"]), modes=3)
        np.testing.assert_allclose(found.eigenvalue, eigenvalues_of(matrix), err_msg=name)
    unmarked = xr.DataArray(matrix, dims=["lead_time", "site"], name="x")
    with pytest.warns(eofkit.Notice, match="so site is taken"):
        eofkit.eof(unmarked)
    with pytest.warns(eofkit.Notice, match="20 columns are samples"):
        eofkit.eof(unmarked.to_dataset())


def test_arrays_without_dates_keep_the_order_of_their_list():
    field = sst().drop_vars("time")
    found = eofkit.eof([field[:20].to_dataset(), field[20:]], modes=2)
    np.testing.assert_allclose(found.pc, eofkit.eof(field, modes=2).pc, atol=1e-7)


def test_paths_in_a_numpy_array():
    sst().to_netcdf("sst.nc")
    assert_same(eofkit.eof(np.sort(["sst.nc"]), modes=2), eofkit.eof("sst.nc", modes=2))


@pytest.mark.parametrize("labels", [list("abcd"), [7, 3, 9, 1]])
def test_weights_and_masks_follow_the_labels_of_stations(labels):
    field = xr.DataArray(sst().values[:, 0, :4], {"time": sst().time, "station": labels})
    weights = xr.DataArray([1.0, 2, 3, 9], {"station": labels})
    found = eofkit.eof(field, modes=2, weights=weights[::-1], mask=weights[[1, 0, 3, 2]] > 1)
    np.testing.assert_allclose(found.weight / found.weight[1], [np.nan, 1, 1.5, 4.5])
    with pytest.raises(eofkit.InputError, match="lacks the field's station 'a'"):
        eofkit.eof(
            field.assign_coords(station=list("abcd")), weights=weights.assign_coords(station=list("bcde"))
        )


@pytest.mark.parametrize(("dtype", "value"), [("u2", 65535), ("i2", -32767), ("i4", -2147483647)])
def test_no_integer_is_quietly_taken_for_missing(dtype, value):
    values = np.random.default_rng(0).integers(0, 30_000, (30, 20)).astype(dtype)
    values[3, 4] = value
    with pytest.raises(eofkit.InputError, match=f"missing={value}"):
        eofkit.eof(values, modes=3, time_dim=0)
    found = eofkit.eof(values, modes=3, time_dim=0, trust_values=True).eigenvalue
    np.testing.assert_allclose(found, eigenvalues_of(values.astype(float)), 1e-6)


MONTHS = pd.date_range("2001-01-01", periods=48, freq="MS")
TIMES = {
    "periods": MONTHS.to_period("M"),
    "dates": MONTHS.date,
    "a time zone": MONTHS.tz_localize("Asia/Tokyo"),
    "intervals": pd.IntervalIndex.from_arrays(MONTHS, MONTHS + pd.offsets.MonthBegin()),
}


@pytest.mark.parametrize("kind", TIMES)
def test_the_times_of_pandas(kind):
    found = eofkit.eof(sst().assign_coords(time=TIMES[kind]), modes=2, anomaly="monthly")
    assert list(found.time.dt.month) == list(MONTHS.month)
    np.testing.assert_allclose(found.pc, eofkit.eof(sst(), modes=2, anomaly="monthly").pc, atol=1e-7)


@pytest.mark.parametrize("name", ["(sst)", "-x", "sst ", "a/b:c", ("a", 1), "", "lat"])
def test_names_and_attributes_that_netcdf_refuses(name):
    field = sst().assign_attrs(NAME="x", small=np.float16(1), large=2**70)
    field.name = name
    np.testing.assert_allclose(eofkit.eof(field, modes=2).pc, eofkit.eof(sst(), modes=2).pc)


def test_what_is_left_of_the_encoding_of_dates_does_not_apply():
    field = sst().assign_coords(step=((), np.timedelta64(1, "h"), {"units": "days"}))
    field.time.attrs = {"units": "months since 1960-01-01", "calendar": "360_day"}
    field.time.encoding = {"units": "nanoseconds since 2001-01-01"}
    found = eofkit.eof(field, modes=2, anomaly="monthly")
    xr.testing.assert_allclose(found.pc.variable, eofkit.eof(sst(), modes=2, anomaly="monthly").pc.variable)
    np.testing.assert_array_equal(found.time, field.time)


def test_a_marker_may_be_an_array_without_dimensions():
    field = sst().fillna(-5).assign_attrs(missing_value=np.array(-5.0))
    assert_same(eofkit.eof(field, modes=2), eofkit.eof(sst(), modes=2))


def test_anomalies_of_a_whole_dataset_with_bounds():
    data = sst().to_dataset()
    data["time_bnds"] = (("time", "nv"), np.c_[MONTHS, MONTHS + pd.offsets.MonthBegin()])
    data.time.attrs["bounds"] = "time_bnds"
    anomalies = data - data.isel(time=0, drop=True)
    np.testing.assert_allclose(eofkit.eof(anomalies, modes=2).pc, eofkit.eof(sst(), modes=2).pc, atol=1e-7)


def test_a_masked_array_is_missing_where_it_is_masked():
    values = sst().values
    masked = np.ma.masked_equal(np.nan_to_num(values, nan=-999), -999)
    assert_same(eofkit.eof(masked, modes=3), eofkit.eof(values, modes=3))


@pytest.mark.parametrize("chunks", [None, {"time": 10}])
def test_packing_and_ranges_that_the_values_have_outgrown_do_not_apply(chunks):
    expected = eofkit.eof(sst() * 1000, modes=3)
    field = sst() * 1000
    field.attrs["valid_range"] = [-2.0, 45.0]
    field.encoding = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32767}
    assert_same(eofkit.eof(field if chunks is None else field.chunk(chunks), modes=3), expected)


@pytest.mark.parametrize("chunks", [None, {}])
def test_values_that_are_still_packed_are_unpacked(chunks):
    sst().to_netcdf("sst.nc", encoding={"sst": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -9999}})
    with xr.open_dataset("sst.nc", decode_cf=False, chunks=chunks) as stored:
        assert_same(eofkit.eof(stored, modes=3), by_command("eof", "sst.nc", "-k", 3))


def test_the_callers_array_is_left_as_it_was():
    field = sst().assign_attrs(valid_min=-99, note=None, flags={"a": 1}, checked=True, ragged=[[1], [2, 3]])
    field.time.encoding["dtype"] = "int32"
    before = field.copy(deep=True)
    eofkit.eof(field, modes=2, detrend=True)
    xr.testing.assert_identical(field, before)
    assert field.time.encoding == {"dtype": "int32"}


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_other_calendars(calendar):
    dates = xr.date_range("0001-01-01", periods=48, freq="MS", calendar=calendar, use_cftime=True)
    found = eofkit.eof(sst().assign_coords(time=dates), modes=2, anomaly="monthly", time=(dates[12], None))
    assert list(found.time.values) == list(dates[12:])


def test_a_stacked_array_keeps_its_places():
    cells = sst().stack(cell=["lat", "lon"]).dropna("cell")
    expected = eofkit.eof(sst(), modes=3, weights="coslat")
    np.testing.assert_allclose(eofkit.eof(cells, modes=3, weights="coslat").pc, expected.pc, atol=1e-7)


def test_masks_weights_and_several_variables_as_arrays():
    weights = (1 + 0 * sst()[0].drop_vars("time")) * np.arange(1, 13)
    both = xr.Dataset({"sst": sst(), "slp": sst(seed=1), "w": weights, "keep": (weights > 3).astype("i1")})
    both.to_netcdf("in.nc")
    expected = by_command(*"eof in.nc -v sst -v slp -k 3 --weights in.nc:w --mask in.nc:keep".split())  # noqa: SIM905
    assert_same(eofkit.eof([both.sst, both.slp], modes=3, weights=both.w, mask=both.w > 3), expected)


def test_a_mask_may_have_one_time_as_land_masks_do():
    assert_same(
        eofkit.eof(sst(), modes=2, mask=sst()[:1] > 15), eofkit.eof(sst(), modes=2, mask=sst()[0] > 15)
    )


def test_bounds_in_a_dataset_count():
    data = sst().to_dataset()
    edges = np.array([-90, -70, -30, -10, 5, 30, 70, 80.0])
    data["lat_bnds"] = (("lat", "nv"), np.c_[edges[:-1], edges[1:]])
    data.lat.attrs["bounds"] = "lat_bnds"
    data.to_netcdf("in.nc")
    expected = by_command("eof", "in.nc", "-k", 3)
    assert "bounds" in expected.attrs["weights"]
    assert_same(eofkit.eof(xr.load_dataset("in.nc", decode_coords="all"), modes=3), expected)
    with pytest.warns(eofkit.Notice, match="A DataArray lacks lat_bnds.*var='sst'"):
        assert "midpoints" in eofkit.eof(data.sst, modes=3).attrs["weights"]


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.transpose(),
        lambda data: data.chunk(time=9).where(data.sst.notnull()),
        lambda data: xr.concat([data], "member", data_vars="all"),
    ],
)
def test_bounds_still_count_when_xarray_has_changed_their_dimensions(change):
    starts = pd.date_range("2001", periods=49, freq="MS")
    edges = np.array([-90, -70, -30, -10, 5, 30, 70, 80.0])
    data = sst().assign_coords(time=starts[1:]).to_dataset()
    data["time_bnds"] = (("time", "nv"), np.c_[starts[:-1], starts[1:]])
    data["lat_bnds"] = (("lat", "nv"), np.c_[edges[:-1], edges[1:]])
    data.time.attrs["bounds"], data.lat.attrs["bounds"] = "time_bnds", "lat_bnds"
    found = eofkit.eof(change(data), modes=3, months=[1, 2])
    np.testing.assert_allclose(found.eigenvalue, eofkit.eof(data, modes=3, months=[1, 2]).eigenvalue)


def test_values_in_memory_are_neither_copied_nor_written():
    values = np.random.default_rng(0).normal(size=(40, 100_000))
    eofkit.eof(sst(), modes=1)

    def written():
        return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])

    before = written()
    tracemalloc.start()
    eofkit.eof(values, modes=1, time_dim=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(peak, written() - before) < values.nbytes / 4


def test_a_dataset_in_memory_needs_no_file_and_says_all_that_its_file_would(monkeypatch):
    data = sst().stack(station=["lat", "lon"]).reset_index("station").to_dataset()
    data = data.assign_coords(
        name=("station", np.array([f"Tromsø {i}" for i in range(84)], object)),
        code=("station", np.arange(84).astype("S2")),
        is_coastal=("station", np.arange(84) % 2 == 0),
        height=((), 2.0, {"units": "m"}),
    )
    data["time_bnds"] = (("time", "nv"), np.c_[MONTHS, MONTHS + pd.offsets.MonthBegin()])
    data.time.attrs["bounds"] = "time_bnds"
    data["sst"] = data.sst.fillna(1e20).astype("f4").assign_attrs(_FillValue=1e20, none=[])
    expected = eofkit.eof(data.assign(sst=data.sst.variable.chunk()), modes=3)
    data["time_bnds"] = data.time_bnds.chunk()
    monkeypatch.delattr(xr.Dataset, "to_netcdf")
    found = eofkit.eof(data, modes=3)
    assert_same(found, expected)
    assert found.name[83] == "Tromsø 83"


def test_each_dask_chunk_is_worked_out_once():
    calls = []

    def counted(block):
        calls.append(block.shape)
        return block

    field = sst().chunk(time=6)
    field.data = dask.array.map_blocks(counted, field.data, meta=field.data._meta)
    eofkit.eof(field - field.mean("time"), modes=3)
    assert calls == [(6, 7, 12)] * 8


def test_a_dask_array_is_never_held_whole():
    growth = python("""
        import resource, dask.array, eofkit, samples, xarray
        eofkit.eof(samples.sst().chunk(), modes=1)
        values = dask.array.random.default_rng(0).random((100, 1_000_000), chunks=(1, -1))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        with dask.config.set(num_workers=2):
            field = xarray.DataArray(values, dims=["time", "cell"])
            modes = eofkit.eof(field, modes=1, memory=(before << 10) + (250 << 20), solver="gram")
        assert abs(modes.total_variance / 1e6 - 1 / 12) < 1e-4
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """)
    assert int(growth) << 10 < 800e6 / 2


def test_flags_that_xarray_has_unpacked_are_missing():
    field = sst().clip(0, 2).round(2)
    flagged = field.copy()
    field[::3, 2, 2], flagged[::3, 2, 2] = np.nan, 2.51
    flagged.attrs = {"flag_values": np.uint8([251, 252]), "flag_meanings": "pole coast"}
    packing = {"dtype": "uint8", "scale_factor": 0.01, "_FillValue": 255}
    flagged.to_netcdf("ice.nc", encoding={"sst": packing})
    assert_same(eofkit.eof(xr.load_dataarray("ice.nc"), modes=3), eofkit.eof(field, modes=3))
