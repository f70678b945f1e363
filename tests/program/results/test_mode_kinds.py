"""The files of Hilbert and extended EOFs, POPs and LFCA, and project, reconstruct and regress on them."""

import csv
import re

import netCDF4
import numpy as np
import pytest
import xarray
from analysis import UNITS, attribute, climate, dated, monthly_times, with_gaps
from dynamics import lively
from kit import LON, ROOT, capped, eofkit, gridded, output, refusal, save, with_a_fixed_cap
from numpy.testing import assert_allclose

STORED = ROOT / "tests/program/stored/modes_3"
TIME = monthly_times(96)
COPIES, STEP = 3, 2
KINDS = {
    "hilbert": ("eof", "--hilbert", "-k", 3),
    "embed": ("eof", "--embed", f"{COPIES},{STEP}", "-k", 4),
    "pop": ("pop", "--pcs", 5),
    "lfca": ("lfca", "--pcs", 5, "--cutoff", 24),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def analyse(kind, *words, ranks=1, to="modes.nc"):
    command, *options = KINDS[kind]
    eofkit(command, "in.nc", *options, *words, "-o", to, ranks=ranks)


def run(command, *words, ranks=1):
    return eofkit(command, "modes.nc", *words, "-o", "out.nc", ranks=ranks).stderr


def value(name, path="out.nc", suffix=""):
    """Real or complex."""
    with netCDF4.Dataset(path) as file:
        is_real = name + suffix in file.variables
    if is_real:
        return output(name + suffix, path)
    return output(f"{name}_real{suffix}", path) + 1j * output(f"{name}_imag{suffix}", path)


def saved(name):
    """With the grid as one axis."""
    values = value(name, "modes.nc")
    return values if name.startswith("pc") else values.reshape(*values.shape[:-2], -1)


def analytic(x, lengths):
    def of_piece(piece):
        gain = 1 + np.sign(np.fft.fftfreq(len(piece)))
        gain[len(piece) // 2] = 1 if len(piece) % 2 == 0 else 2
        return np.fft.ifft(np.fft.fft(piece, axis=0) * gain[:, None], axis=0)

    return np.concatenate([of_piece(piece) for piece in np.split(x, np.cumsum(lengths)[:-1])])


def window_starts(lengths):
    ends = np.cumsum(lengths)
    return np.concatenate(
        [np.arange(e - n, e - (COPIES - 1) * STEP) for n, e in zip(lengths, ends, strict=True)]
    )


def fitted(x, patterns, w):
    """By least squares, each sample over the values that it has."""
    root = np.sqrt(w)
    return np.array(
        [
            np.linalg.lstsq((patterns * root).T[~np.isnan(row)], (row * root)[~np.isnan(row)], rcond=1e-8)[0]
            for row in x
        ]
    )


def dense_projection(kind, x, lengths):
    """The series of samples by points, and the matrix that they describe."""
    x, w, eof = x - saved("mean"), saved("weight"), saved("eof")
    if kind == "embed":
        t = window_starts(lengths)
        x = np.hstack([x[t + lag * STEP] - saved("lag_mean")[lag] for lag in range(COPIES)])
        return fitted(x, eof.reshape(len(eof), -1), np.tile(w, COPIES)), x
    present = ~np.isnan(x).all(axis=0) | (kind != "hilbert")
    x, w, eof = x[:, present], w[present], eof[:, present]
    parts = np.vstack([eof.real, eof.imag])
    x = np.where(np.isnan(x), fitted(x, parts, w) @ parts, x)
    if kind == "hilbert":
        return fitted(analytic(x, lengths), eof, w), analytic(x, lengths)
    return (x * w) @ saved("adjoint").T, x


def dense_field(kind, modes, lengths=(96,)):
    """The anomalies that some modes, counted from 0, account for."""
    pc, eof = saved("pc")[:, modes], saved("eof")[modes]
    if kind != "embed":
        return (pc @ eof).real
    t, sums, counts = window_starts(lengths), np.zeros((sum(lengths), eof.shape[-1])), np.zeros(sum(lengths))
    for lag in range(COPIES):
        sums[t + lag * STEP] += pc @ eof[:, lag]
        counts[t + lag * STEP] += 1
    return sums[counts > 0] / counts[counts > 0, None]


def field(name="t"):
    values = output(name)
    return values.reshape(*values.shape[:-2], -1)


@each_kind
def test_their_own_data_gives_the_series_and_the_patterns_back(kind):
    x = lively(96) + 0.1 * climate(TIME)
    x[:, 0, :2] = np.nan
    dated(x, TIME)
    analyse(kind, "--anomaly", "monthly", "--detrend", "--standardize", ranks=2)
    assert (attribute("method", "modes.nc"), attribute("eofkit_format_version", "modes.nc")) == (kind, 3)
    for ranks, whose in enumerate(("saved", "own"), 1):
        assert "warning" not in run("project", "in.nc", "--climatology", whose, ranks=ranks)
        for name in ("pc", "eof", "time", "variance_fraction", "total_variance"):
            assert_allclose(value(name), value(name, "modes.nc"), atol=1e-7, err_msg=name)
        assert_allclose(value("saved_eof"), value("eof", "modes.nc"))
        assert_allclose(output("pattern_correlation"), 1)


@pytest.mark.parametrize(("kind", "stored"), [("hilbert", "f8"), ("pop", "f4")])
def test_amplitudes_and_phases_are_those_of_the_parts_with_the_digits_of_the_data(kind, stored):
    x = lively(96, 40, 30).astype(stored)
    x[:, 3] = np.nan
    save("in.nc", {"time": ("time", TIME, {"units": UNITS}), "t": ("time y x", x, {})})
    analyse(kind, "--weights", "none", ranks=3)
    run("project", "in.nc")
    assert_allclose(value("pc"), saved("pc"), atol=2e-6)
    for path, name in [("modes.nc", "eof"), ("modes.nc", "pc"), ("out.nc", "eof"), ("out.nc", "pc")]:
        precision = 2e-7 if (stored, path, name) == ("f4", "modes.nc", "eof") else 1e-15
        assert_allclose(output(f"{name}_amplitude", path), np.abs(value(name, path)), rtol=precision)
        turned = np.exp(1j * output(f"{name}_phase", path))
        assert_allclose(turned, np.exp(1j * np.angle(value(name, path))), atol=2 * precision, rtol=0)


@each_kind
def test_other_data_with_a_hole_and_then_with_gaps(kind):
    x = lively(200)
    dated(x[:96], TIME)
    analyse(kind)
    kept, lengths = np.r_[96:137, 140:200], (41, 60)
    dated(x[kept], monthly_times(200)[kept], path="new.nc")
    run("project", "new.nc", ranks=2)
    pc, matrix = dense_projection(kind, x[kept].reshape(len(kept), -1), lengths)
    assert_allclose(value("pc"), pc, atol=1e-9)
    rows = window_starts(lengths) if kind == "embed" else slice(None)
    assert_allclose(output("time"), monthly_times(200)[kept][rows])

    w = np.resize(saved("weight"), matrix.shape[1])
    assert_allclose(output("total_variance"), matrix.var(axis=0, ddof=1) @ w)
    unit, matrix = (pc - pc.mean(axis=0)) / pc.std(axis=0, ddof=1), matrix - matrix.mean(axis=0)
    own = (
        np.linalg.lstsq(unit, matrix, rcond=None)[0]
        if kind == "pop"
        else unit.conj().T @ matrix / (len(pc) - 1)
    )
    assert_allclose(value("eof").reshape(own.shape), own, atol=1e-9)
    w, both = saved("weight"), [p.reshape(len(own), -1, 20) for p in (own, saved("eof"))]
    a, b = ((p - (p @ w)[..., None] / w.sum()) * np.sqrt(w) for p in both)
    norms = np.linalg.norm(a, axis=(1, 2)) * np.linalg.norm(b, axis=(1, 2))
    assert_allclose(output("pattern_correlation"), (a * b.conj()).real.sum(axis=(1, 2)) / norms)

    gappy = with_gaps(x[kept], 0.05)
    gappy[:, 1, 1] = np.nan
    dated(gappy, monthly_times(200)[kept], path="new.nc")
    assert "missing value" in run("project", "new.nc", ranks=3)
    assert_allclose(value("pc"), dense_projection(kind, gappy.reshape(len(kept), -1), lengths)[0], atol=1e-6)


def test_a_sample_with_too_few_values_is_a_hole_to_the_transform():
    x = lively(96)
    dated(x, TIME)
    analyse("hilbert")
    x[40].flat[2:] = np.nan
    dated(x, TIME, path="new.nc")
    assert "Too few points" in run("project", "new.nc")
    assert np.isnan(value("pc")[40]).all()
    expected = dense_projection("hilbert", np.delete(x, 40, 0).reshape(95, -1), (40, 55))[0]
    assert_allclose(np.delete(value("pc"), 40, 0), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("hilbert", ("--pad",)),
        ("hilbert", ("--anomaly", "none")),
        ("embed", ("--anomaly", "none")),
        ("embed", ("--months", "10,11,12,1,2,3")),
        ("embed", ("--filter", "6:")),
        ("pop", ("--anomaly", "none")),
    ],
)
def test_the_saved_choices_apply_again_and_gaps_are_filled_as_they_were(kind, words):
    dated(lively(96) if "none" in words else with_gaps(lively(96), 0.03), TIME)
    analyse(kind, *words)
    run("project", "in.nc")
    for name in ("pc", "time", "total_variance"):
        assert_allclose(value(name), value(name, "modes.nc"), atol=1e-7, err_msg=name)


def test_one_window_is_enough_and_less_is_refused():
    dated(lively(96), TIME)
    analyse("embed")
    run("project", "in.nc", "--isel", "time=91:")
    assert_allclose(output("pc"), saved("pc")[-1:], atol=1e-9)
    assert 0.5 < output("variance_fraction").sum() < 1.1
    message = refusal("modes.nc", "in.nc", "--isel", "time=92:", run="project", ranks=2)
    assert "needs 5 samples in a row, and the data has at most 4" in message


@each_kind
def test_other_steps_are_refused_where_their_order_counts(kind):
    dated(lively(96), TIME)
    analyse(kind)
    dated(lively(96), np.arange(96.0), path="daily.nc")
    dated(lively(96), np.arange(96.0) ** 2, path="uneven.nc")
    for path, cause in (("daily.nc", "steps of 1 month .* 1 day"), ("uneven.nc", "evenly spaced")):
        if kind in ("pop", "lfca"):
            run("project", path)
            assert_allclose(value("pc"), saved("pc"), atol=1e-7)
        else:
            assert re.search(cause, refusal("modes.nc", path, run="project", ranks=2))


@each_kind
def test_other_units_on_another_grid_as_a_table(kind):
    x = lively(96)
    save("in.nc", gridded(x, {"units": "m"}, TIME, units=UNITS))
    analyse(kind)
    analyse(kind, to="modes.csv")
    lon = np.linspace(10, 60, 11)
    fine = np.apply_along_axis(lambda row: np.interp(lon, LON, row), 2, 100 * x)
    save(
        "new.nc",
        gridded(fine, {"units": "cm"}, TIME, units=UNITS) | {"lon": ("lon", lon, {"units": "degrees_east"})},
    )
    eofkit("project", "modes.nc", "new.nc", "--regrid", "-o", "out.csv")
    pc = saved("pc")
    parts = {"_real": pc.real, "_imag": pc.imag, "_amplitude": abs(pc)} if np.iscomplexobj(pc) else {"": pc}
    for path in ("modes.csv", "out.csv"):
        with open(path) as file:
            rows = list(csv.DictReader(file))
        assert rows[0]["time"] == "2001-01-15"
        for ending, values in parts.items():
            assert_allclose([float(row[f"pc2{ending}"]) for row in rows], values[:, 1], atol=1e-7)


@each_kind
def test_all_modes_give_the_field_back(kind):
    x = lively(96) + 0.1 * climate(TIME)
    x[:, 0, :2] = np.nan
    dated(x, TIME)
    all_modes = ("--pcs", 18) if kind in ("pop", "lfca") else ("-k", "all")
    command, *options = KINDS[kind]
    options = options[2:] if kind in ("pop", "lfca") else options[:-2]
    words = ("--anomaly", "monthly", "--detrend", "--standardize", "--remove-mean", "50S:20N")
    if kind in ("pop", "lfca"):
        words = words[:-2]
    eofkit(command, "in.nc", *options, *all_modes, *words, "-o", "modes.nc")
    run("reconstruct", ranks=2)
    assert_allclose(output("t"), x, atol=1e-6)
    with xarray.open_dataset("out.nc") as out, xarray.open_dataset("in.nc") as original:
        assert out.t.dims == original.t.dims
        assert (out.time == original.time).all()
    run("reconstruct", "--time", "2008:2008")
    assert_allclose(output("t"), x[84:], atol=1e-6)


@each_kind
def test_some_modes_give_their_own_part(kind):
    dated(lively(96), TIME)
    analyse(kind)
    for words, modes in [(("-k", 2), [0, 1]), (("--only", "3,2:3"), [1, 2])]:
        messages = run("reconstruct", *words, "--anomalies")
        assert_allclose(field(), dense_field(kind, modes), atol=1e-10)
        assert ("Mode 2 is one of a pair, and without mode 1" in messages) == (
            kind in ("embed", "pop") and modes[0] == 1
        )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--only", "2:29"), "names mode 29, and modes.nc has only 19"),
        (("--only", "0,1"), "such as 3,4"),
        (("--only", "3:2"), "such as 3,4"),
        (("--only", ","), "such as 3,4"),
        (("--only", "1", "-k", 1), "Give one of them"),
    ],
)
def test_a_bad_choice_of_modes(words, cause):
    assert cause in refusal(STORED / "pop.nc", *words, run="reconstruct", ranks=2).replace(
        f"{STORED}/pop", "modes"
    )


def test_windows_are_averaged_piece_by_piece_at_the_steps_that_they_cover():
    kept, lengths = np.r_[0:40, 42:47, 50:53, 60:96], (40, 5, 3, 36)
    dated(lively(96)[kept], TIME[kept])
    analyse("embed")
    run("reconstruct", "--anomalies", ranks=2)
    assert_allclose(output("time"), TIME[np.r_[0:40, 42, 44, 46, 60:96]])
    assert_allclose(field(), dense_field("embed", slice(None), lengths), atol=1e-10)
    assert "Left out 1 piece" in run("project", "in.nc")
    assert_allclose(output("pc"), saved("pc"), atol=1e-9)


def test_extended_eofs_of_seasons_give_their_means_back():
    time = monthly_times(241, month=12)
    x = lively(241) + 0.1 * climate(time)
    dated(x, time)
    eofkit(
        "eof", "in.nc", "--embed", 3, "-k", "all", "--season", "DJF", "--anomaly", "monthly", "-o", "modes.nc"
    )
    run("reconstruct")
    eofkit("prepare", "in.nc", "--season", "DJF", "-o", "means.nc")
    assert_allclose(output("t"), output("t", "means.nc"), atol=1e-7)
    with xarray.open_dataset("out.nc") as out, xarray.open_dataset("means.nc") as means:
        assert (out[out.time.bounds].values == means[means.time.bounds].values).all()


@pytest.mark.parametrize("kind", ["hilbert", "embed", "pop"])
def test_members_of_two_variables_with_levels(kind):
    u, v = lively(120, 2, 5, 4).reshape(3, 40, 2, 5, 4), lively(120, seed=5).reshape(3, 40, 5, 4)
    axes = gridded(v[0], time=TIME[:40], units=UNITS)
    del axes["t"]
    axes |= {
        "member": ("member", [4, 5, 9], {}),
        "depth": ("depth", [5.0, 15], {"units": "m", "positive": "down"}),
    }
    save("in.nc", axes | {"u": ("member time depth lat lon", u, {}), "v": ("member time lat lon", v, {})})
    reading = ("-v", "u", "-v", "v", "--sample-dim", "member")
    command, *options = KINDS[kind]
    options = ["--pcs", 60] if kind == "pop" else [*options[:-1], "all"]
    eofkit(command, "in.nc", *reading, *options, "-o", "modes.nc", ranks=2)
    eof, w = value("eof", "modes.nc", "_u"), output("weight_u", "modes.nc")
    by_level = (abs(eof) ** 2 * w).sum(axis=(-1, -2)).reshape(len(eof), -1, 2).sum(axis=1)
    variances = output("variance_fraction", "modes.nc") * output("total_variance", "modes.nc")
    assert_allclose(output("variance_by_level_u", "modes.nc"), by_level / variances[:, None], rtol=1e-6)
    run("reconstruct", ranks=3)
    for name, x in (("u", u), ("v", v)):
        assert_allclose(output(name), x.swapaxes(0, 1), atol=1e-6)
    assert list(output("member")) == [4, 5, 9]
    run("project", "in.nc", *reading, ranks=2)
    assert_allclose(value("pc"), saved("pc"), atol=1e-5)
    assert_allclose(value("eof", suffix="_v"), value("eof", "modes.nc", "_v"), atol=1e-5)


@with_a_fixed_cap
@pytest.mark.parametrize("kind", ["hilbert", "embed", "pop"])
def test_under_the_least_memory(kind):
    x = lively(40, 300, 400).astype("f4")
    save("in.nc", {"time": ("time", TIME[:40], {"units": UNITS}), "t": ("time y x", x, {})})
    command, *options = KINDS[kind]
    capped(command, "in.nc", *options, "--weights", "none", "-o", "modes.nc")
    capped("project", "modes.nc", "in.nc", "-o", "out.nc")
    assert_allclose(value("pc"), saved("pc"), atol=1e-5)
    assert_allclose(value("eof"), value("eof", "modes.nc"), atol=1e-4)
    capped("reconstruct", "modes.nc", "--anomalies", "-o", "out.nc")
    assert_allclose(field(), dense_field(kind, slice(None), (40,)), atol=1e-4)


@each_kind
@pytest.mark.parametrize("series", ["modes.nc", "modes.csv", "modes.parquet"])
def test_a_field_is_regressed_on_their_series(kind, series):
    x = lively(96)
    dated(x, TIME)
    analyse(kind)
    analyse(kind, to=series)
    eofkit("regress", series, "in.nc", "-k", 3, "-o", "out.nc")
    pc = saved("pc")[:, :3]
    if np.iscomplexobj(pc):
        pc = np.column_stack([part for z in pc.T for part in (z.real, z.imag) if part.any()])
    unit, x = (pc - pc.mean(axis=0)) / pc.std(axis=0, ddof=1), x[: len(pc)].reshape(len(pc), -1)
    assert_allclose(field("slope"), unit.T @ x / (len(pc) - 1), atol=1e-7)


def test_an_amplitude_is_a_series_too():
    dated(lively(96), TIME)
    analyse("hilbert")
    run("regress", "in.nc", "--series-name", "pc_amplitude2")
    assert_allclose(np.corrcoef(output("pc")[:, 0], abs(saved("pc")[:, 1]))[0, 1], 1)


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("pop", lambda modes: modes.drop_vars("adjoint_imag"), "adjoint_imag is missing"),
        ("hilbert", lambda modes: modes.drop_vars("pc_imag"), "pc_imag is missing"),
        ("embed", lambda modes: modes.isel(lag=[1, 0]), "lag is missing"),
        ("embed", lambda modes: modes.drop_vars("sample_number"), "sample_number is missing"),
        ("lfca", lambda modes: modes.assign_attrs(method="other"), "the attribute method"),
    ],
)
def test_a_changed_file_is_refused(kind, change, cause):
    change(xarray.load_dataset(STORED / f"{kind}.nc", decode_times=False)).to_netcdf("changed.nc")
    assert cause in refusal("changed.nc", run="reconstruct", ranks=2)
