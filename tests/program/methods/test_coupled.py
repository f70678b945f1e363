"""`mca` and `cca`: their results, and what belongs to which field."""

import os
import shlex
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
from analysis import (
    Series,
    attribute,
    band_areas,
    climate,
    dated,
    monthly_times,
    options,
    prepared,
    with_gaps,
)
from kit import LAT, LON, eofkit, gridded, output, refusal, save, statistics
from two_fields import PAIR, PLAIN, Side, check_coupled, check_mca, dense_cca, dense_mca, linked, side

K3 = ("-k", 3, "-o", "out.nc")


def pair(x, y, time=None):
    save("a.nc", gridded(x, time=time))
    save("b.nc", gridded(y, time=time))


@pytest.mark.parametrize(("ranks", "solver"), [(1, "auto"), (2, "block"), (3, "gram")])
def test_mca_is_the_svd_of_the_weighted_covariance(ranks, solver):
    x, y = linked(60)
    x[:, 0, :2] = y[:, 3] = np.nan
    y = with_gaps(y, 0.05)
    pair(x, y)
    printed = eofkit("mca", "a.nc", "--with", "b.nc", *PLAIN, "--solver", solver, *K3, ranks=ranks)
    check_mca(side(x, band_areas()), side(y), tolerance=1e-6 if solver != "block" else 1e-5)
    assert output("residual").max() < 1e-8
    assert "points of the right field with zero anomaly" in printed.stderr.replace(
        "each point's mean", "zero anomaly"
    )
    rows = [line.split() for line in printed.stdout.splitlines()[1:]]
    np.testing.assert_allclose([float(row[1]) for row in rows], output("singular_value"), rtol=1e-6)


@pytest.mark.parametrize(
    ("ranks", "pcs", "whiten"), [(1, (4, 3), "both"), (2, (2, 5), "left"), (3, (4,), "both")]
)
def test_cca_is_that_of_the_pcs(ranks, pcs, whiten):
    x, y = linked(60)
    pair(x, y)
    eofkit("cca", *PAIR, "--pcs", ",".join(map(str, pcs)), "--whiten", whiten, "-o", "out.nc", ranks=ranks)
    check_coupled(side(x), side(y), dense_cca(side(x), side(y), (pcs[0], pcs[-1]), whiten == "both"))


def test_options_go_by_where_they_stand_and_the_recorded_command_repeats_them():
    x, y = linked(40)
    y[3, 1, 1], x[5, 2, 2] = -7, -7
    save("both.nc", gridded(x) | {"rain": ("time lat lon", y, {})})
    left = ("-v", "t", "both.nc", "--lat", "-50:70", "--time", ":2001-02-04")
    right = ("--with", "both.nc", "-v", "rain", "--missing", -7, "--multiply", 2, *PLAIN, "--lat", ":20")
    eofkit("mca", *left, *right, *K3, ranks=2)
    y[3, 1, 1] = np.nan
    check_mca(side(x[:35, 1:], band_areas()[1:]), side(2 * y[:35, :4]))

    os.rename("out.nc", "first.nc")
    eofkit(*shlex.split(attribute("command", "first.nc"))[1:])
    assert attribute("command") == attribute("command", "first.nc")
    np.testing.assert_allclose(output("eof_right"), output("eof_right", "first.nc"), rtol=1e-5)


def test_each_field_may_have_many_files():
    x, y = linked(40)
    for name, values in (("a", x), ("b", y)):
        for part in (slice(0, 15), slice(15, 40)):
            save(f"{name}{part.start}.nc", gridded(values[part], time=np.arange(40.0)[part]))
    eofkit("mca", "a15.nc", *PLAIN, "a0.nc", "--with", "b0.nc", *PLAIN, "b15.nc", *K3)
    check_mca(side(x), side(y))


@pytest.mark.parametrize(
    "steps",
    [
        {"anomaly": "monthly", "detrend": True},
        {"anomaly": "monthly", "season": "NDJF", "standardize": True},
        {"months": (6, 7, 8)},
    ],
)
def test_each_field_is_prepared_in_its_own_calendar_over_the_common_months(steps):
    left, right = monthly_times(150), monthly_times(140, "360_day", 2003) - 14
    x, y = climate(left), climate(right, calendar="360_day", seed=1)
    dated(x, left, path="a.nc")
    dated(y, right + 14 * ("season" in steps), "360_day", path="b.nc")
    messages = eofkit("mca", *PAIR, *options(**steps), *K3, ranks=2).stderr
    assert "Using the 126 steps that both fields have" in messages
    fields = (Series(x[24:], left[24:]), Series(y[:126], right[:126] + 14 * ("season" in steps), "360_day"))
    check_mca(*(side(prepared(field, **steps).x) for field in fields), tolerance=1e-5)


def undated(path, x, time, units):
    save(path, gridded(x) | {"time": ("time", time, {"units": units} if units else {})})


@pytest.mark.parametrize(
    ("units", "left", "right", "are_the_same"),
    [
        ("ka", np.arange(30.0), np.arange(30.0) + 1, False),
        ("ka", np.arange(30.0), np.arange(30.0)[::-1], False),
        ("", np.arange(30.0), np.arange(30.0) + 10, False),
        ("ka", np.arange(30.0)[::-1] / 10, np.arange(30, dtype="f4")[::-1] / 10 + 0.05, True),
        ("", np.arange(30.0), np.arange(30.0) + 1, True),
    ],
)
def test_times_that_are_no_dates_must_agree(units, left, right, are_the_same):
    x, y = linked(30)
    undated("a.nc", x, left, units)
    undated("b.nc", y, right, units)
    if are_the_same:
        eofkit("mca", *PAIR, *K3)
        return check_mca(side(x), side(y))
    cause = f"the time 0 of one would go with {right[0]:g} of the other"
    assert cause in refusal(*PAIR, run="mca", ranks=2)
    with netCDF4.Dataset("b.nc", "a") as file:
        file.renameVariable("t", "u")
    assert cause in refusal("a.nc", "b.nc", "-v", "t", "-v", "u")
    assert cause in refusal("a.nc", "--multiply", "b.nc:u")


@pytest.mark.parametrize(("season", "months", "lag"), [("DJF", [11, 12, 13], 0), ("NDJ", [10, 11, 12], 1)])
def test_a_winter_goes_with_the_next_spring(season, months, lag):
    x, y = linked(240)
    dated(x, monthly_times(240), path="x.nc")
    dated(y, monthly_times(240), path="y.nc")
    eofkit("prepare", "x.nc", "--season", season, "-o", "a.nc")
    eofkit("prepare", "y.nc", "--season", "MAM", "-o", "b.nc")
    messages = eofkit("mca", *PAIR, "--lag", lag, *K3).stderr
    assert ("Yearly steps match by their calendar year" in messages) == (lag == 1)
    years = 12 * np.arange(19 - lag)[:, None]
    check_mca(side(x[years + months].mean(axis=1)), side(y[years + np.arange(14, 17)].mean(axis=1)))


def test_variables_are_balanced_within_their_field():
    x, u, v = linked(40, (5, 4), (5, 4), (5, 4))
    save("a.nc", gridded(x))
    save("b.nc", gridded(u) | {"v": ("time lat lon", 1000 * v, {})})
    eofkit("mca", *PAIR, "-v", "t", "-v", "v", *K3, ranks=2)
    parts = [side(u), side(1000 * v)]
    weights = np.concatenate([part.w / part.x.var(axis=0, ddof=1).sum() for part in parts])
    check_mca(side(x), Side(np.hstack([part.x for part in parts]), weights, None), maps=False)
    np.testing.assert_allclose(
        output("eof_right_v").reshape(3, -1), output("pc_right").T @ parts[1].x / 39, rtol=1e-4, atol=1e-2
    )


@pytest.mark.parametrize("gaps", ["mean", "drop", "iterate"])
def test_a_step_that_either_field_lacks_is_dropped_from_both(gaps):
    x, y = linked(40)
    x[[3, 20]] = y[[20, 31]] = np.nan
    pair(x, y)
    messages = eofkit("mca", *PAIR, "--gaps", gaps, *K3, ranks=2).stderr
    assert messages.count("Dropped 2 samples of both fields") == 2
    kept = ~np.isin(range(40), [3, 20, 31])
    check_mca(side(x[kept]), side(y[kept]))


def test_gaps_are_filled_from_their_own_field_alone():
    x, y = (with_gaps(field, 0.1, seed) for seed, field in enumerate(linked(60)))
    pair(x, y)
    filled = []
    for path in ("a.nc", "b.nc"):
        eofkit("eof", path, *PLAIN, "--gaps", "iterate", "-k", "all", "-o", "own.nc")
        filled.append(side(np.tensordot(output("pc", "own.nc"), output("eof", "own.nc"), 1)))
    eofkit("mca", *PAIR, "--gaps", "iterate", "--checkpoint", "kept", *K3)
    check_mca(*filled, tolerance=1e-5)


@pytest.mark.parametrize("lag", [2, -3])
def test_a_lag_crosses_no_hole(lag):
    x, y = linked(90)
    y = np.roll(y, lag, axis=0)
    y[50] = np.nan
    kept = np.setdiff1d(range(90), [20, 21, 50])
    stored = np.setdiff1d(range(90), [20, 21])
    pair(x[stored], y[stored], time=stored.astype(float))
    starts = [i for i, t in enumerate(kept) if 0 <= i + lag < len(kept) and kept[i + lag] == t + lag]
    left, right = side(x[kept]).at(starts), side(y[kept]).at(np.add(starts, lag))
    eofkit("mca", *PAIR, "--lag", lag, *K3, ranks=2)
    check_mca(left, right)
    eofkit("cca", *PAIR, "--lag", lag, "--pcs", "4,3", "-o", "out.nc")
    check_coupled(left, right, dense_cca(left, right, (4, 3)))


def test_a_lag_stays_within_each_season():
    x, y = linked(120)
    dated(x, monthly_times(120), path="a.nc")
    dated(y, monthly_times(120), path="b.nc")
    eofkit("mca", *PAIR, "--months", "6,7,8", "--lag", 1, *K3)
    starts = np.flatnonzero(np.isin(np.arange(120) % 12, [5, 6]))
    check_mca(side(x).at(starts), side(y).at(starts + 1))


def ensemble(path, x, members, dimension="member"):
    variables = gridded(x[:, 0])
    variables["t"] = (f"time {dimension} lat lon", x, {})
    return save(path, variables | {dimension: (dimension, np.array(members, "i4"), {})})


def test_members_are_paired_by_their_labels():
    x, y = (field.reshape(3, 20, 5, 4).swapaxes(0, 1) for field in linked(60))
    ensemble("a.nc", x, [1, 2, 3])
    ensemble("b.nc", y[:, ::-1], [3, 2, 1])
    eofkit("mca", *PAIR, "--sample-dim", "member", "--lag", 1, *K3, ranks=2)
    starts = np.flatnonzero(np.arange(60) % 20 < 19)
    left, right = (side(field.swapaxes(0, 1).reshape(60, 5, 4)) for field in (x, y))
    covariance = left.at(starts).x.T @ right.at(starts + 1).x / 56
    np.testing.assert_allclose(output("singular_value"), np.linalg.svd(covariance)[1][:3], rtol=1e-7)

    ensemble("b.nc", y, [4, 5, 6], "number")
    words = ("a.nc", "--sample-dim", "member", "--with", "b.nc", "--sample-dim", "number")
    assert "members are paired by their labels" in refusal(*words, run="mca")
    save("b.nc", gridded(y[:, 0]) | {"t": ("time number lat lon", y, {})})
    assert "has 1, 2, 3 where t of the right field has 0, 1, 2" in refusal(*words, run="mca")


def named_ensemble(path, x, names, time=None):
    variables = gridded(x[:, 0], time=time) | {"t": ("time member lat lon", x, {})}
    with netCDF4.Dataset(save(path, variables), "a") as file:
        file.createVariable("member", str, "member")[:] = np.array(names, object)
    return path


def test_members_with_names_are_paired_by_those():
    x, y = (field.reshape(3, 20, 5, 4).swapaxes(0, 1) for field in linked(60))
    left, right = (side(field[:, 1:].swapaxes(0, 1).reshape(40, 5, 4)) for field in (x, y))
    values = dense_mca(left, right, 3)[2][:3]
    named_ensemble("a.nc", x, ["r1", "r2", "r10"])
    named_ensemble("b.nc", y[:, [1, 2, 0]], ["r2", "r10", "r11"])
    # A later file has its members in another order.
    named_ensemble("c1.nc", y[:8, 1:], ["r2", "r10"])
    named_ensemble("c2.nc", y[8:, :0:-1], ["r10", "r2"], np.arange(8.0, 20))
    members = ("--sample-dim", "member")
    eofkit("prepare", "b.nc", *members, "-o", "prepared.nc")
    eofkit("catalog", "c1.nc", "c2.nc", "-o", "c.json")
    for files in (["b.nc"], ["prepared.nc"], ["c1.nc", "c2.nc"], ["c.json"]):
        eofkit("mca", "a.nc", *PLAIN, "--with", *files, *PLAIN, *members, *K3, ranks=len(files))
        np.testing.assert_allclose(output("singular_value"), values, rtol=1e-7)

    eofkit("mca", *PAIR, *members, "--isel", "member=0:1", "-k", 1, "-o", "out.csv")
    assert set(pd.read_csv("out.csv").member) == {"r2"}
    named_ensemble("b.nc", y, ["r2", "r1", "r10"])
    assert "in the same order" in refusal(*PAIR, *members, run="mca")


def test_formats_mix_and_may_be_on_both_sides():
    x, y = linked(30, (5, 4), (6,))
    save("a.nc", gridded(x))
    table = pd.DataFrame(
        {
            "when": np.repeat(pd.date_range("2001-01-01", periods=30), 6),
            "station": np.tile(list("abcdef"), 30),
            "rain": y.ravel(),
            "snow": x[:, :3, :2].ravel(),
        }
    )
    table.to_csv("b.csv", index=False)
    eofkit("catalog", "a.nc", "-o", "a.json")
    rain = ("b.csv", "--time-dim", "when", "-v", "rain")
    eofkit("mca", "a.json", *PLAIN, "--with", *rain, *K3, ranks=2)
    check_mca(side(x), side(y))
    eofkit("mca", *rain, "--with", *rain[:-1], "snow", *K3, ranks=2)
    check_mca(side(y), side(x[:, :3, :2]))
    eofkit("mca", "a.json", "--lat", ":0", *PLAIN, "--with", "a.json", "--lat", "0:", *PLAIN, *K3, ranks=2)
    check_mca(side(x[:, :3]), side(x[:, 3:]))
    assert "never overwritten" in refusal(*rain, "--with", "a.json", run="mca", to="a.nc")


@pytest.mark.parametrize("columns", ["lat", "lat,lon"])
def test_a_bare_matrix_gets_axes_of_its_own(columns):
    x, y = linked(30)
    save("a.nc", gridded(x))
    with h5py.File("b.h5", "w") as file:
        file["rows"] = y.reshape(30, -1).T
    rows = (f"{i},{LAT[i // 4]}" + (f",{LON[i % 4]}" if "lon" in columns else "") for i in range(20))
    Path("rows.csv").write_text("\n".join([f"row,{columns}", *rows]))
    matrix = ("b.h5", "--time-dim", 1, "--time-axis", "2001-01-01,1d", "--row-coords", "rows.csv")
    eofkit("mca", "a.nc", *PLAIN, "--with", *matrix, *PLAIN, "--lag", 1, *K3, ranks=2)
    check_mca(side(x[:-1]), side(y[1:]))
    eofkit("project", "out.nc", *matrix, "-o", "again.nc")
    np.testing.assert_allclose(output("pc", "again.nc")[1:], output("pc_right"), atol=1e-7)


def test_the_left_field_may_have_the_names_that_the_right_one_would_get():
    x, y = linked(30)
    left = gridded(x, {"coordinates": "lat_right"}) | {"lat_right": ("lat", np.arange(5.0), {})}
    save("a.nc", left)
    save("b.nc", gridded(y))
    eofkit("mca", *PAIR, *K3)
    check_mca(side(x), side(y))
    np.testing.assert_array_equal(output("lat_right_right"), LAT)


def test_one_field_is_regridded_and_float64_stays_on_its_side():
    x, y = linked(30)
    pair(x.astype("f4"), y)
    eofkit("prepare", "b.nc", "--to-grid", 30, "-o", "coarse.nc")
    stats = statistics("mca", "a.nc", *PLAIN, "--with", "b.nc", "--to-grid", 30, *PLAIN, *K3)
    check_mca(side(x.astype("f4")), side(output("t", "coarse.nc")), tolerance=1e-5)
    assert (stats["held_as_left"], stats["held_as_right"]) == ("float32", "float64")


def test_each_field_loses_the_mean_of_its_own_band():
    x, y = linked(30)
    pair(x, y)
    eofkit("mca", *PAIR, "--remove-mean", "-90:90", *K3, ranks=2)
    areas = band_areas() / band_areas().sum()
    check_mca(*(side(field - (field * areas).sum(axis=(1, 2), keepdims=True)) for field in (x, y)))


def test_surrogates_series_as_a_table_and_the_plan():
    pair(*linked(80))
    printed = eofkit("mca", *PAIR, "--surrogates", 99, "--seed", 4, *K3).stdout
    assert output("p_value")[0] == pytest.approx(0.01)
    assert printed.splitlines()[1].endswith(" 0.01")
    eofkit("mca", *PAIR, "-k", 3, "-o", "out.csv")
    table = pd.read_csv("out.csv", comment="#")
    np.testing.assert_allclose(table.filter(like="right"), output("pc_right"), atol=1e-5)

    plan = eofkit("cca", *PAIR, "--pcs", 3, "--explain", "--ranks", 4, "-o", "never.nc").stdout
    assert plan.count("Input") == 2
    assert "--ntasks=4" in plan
    assert not Path("never.nc").exists()


@pytest.mark.parametrize(
    ("words", "causes"),
    [
        (("a.nc",), ["two fields", "--with"]),
        (("a.nc", "--with", "absent.nc"), ["the right field", "absent.nc"]),
        (("a.nc", "--lat", "north", "--with", "b.nc"), ["the left field", "--lat"]),
        (("a.nc", "--with", "b.nc", "--lat", "0:9", "--lat", "0:70"), ["--lat is given twice"]),
        (("a.nc", "--with", "b.nc", "-v", "rain"), ["the right field", "rain"]),
        (
            ("marked.nc", "--with", "b.nc", "--missing", -9999),
            ["the left field", "its own --trust-values and --missing."],
        ),
        (("a.nc", "--with", "b.nc", "--by-member"), ["both fields need them"]),
        (("a.nc", "--with", "flat.nc"), ["the right field", "constant"]),
        (("a.nc", "--with", "later.nc"), ["no time in common", "t of the right field"]),
        (("a.nc", "--with", "monthly.nc"), ["steps are 1 day and 1 month apart"]),
        (("uneven.nc", "--with", "uneven.nc", "--lag", 1), ["--lag needs evenly spaced steps"]),
        (("a.nc", "--with", "b.nc", "--lag", 30), ["--lag"]),
        (("a.nc", "--with", "b.nc", "--seed", 1), ["--surrogates"]),
        (("a.nc", "--with", "b.nc", "--gaps", "keep"), ["error: modes need a value"]),
        (("a.nc", "--with", "b.nc", "--stats", "b.nc"), ["never overwritten"]),
        (("a.nc", "--with", "b.nc", "--mask", "flat.nc:t", "--stats", "flat.nc"), ["never overwritten"]),
    ],
)
def test_refusals_name_the_cause_and_the_field(words, causes):
    x, y = linked(30)
    pair(x, y)
    save("flat.nc", gridded(0 * y + 1))
    save("later.nc", gridded(y, units="days since 2030-01-01"))
    dated(y, monthly_times(30), path="monthly.nc")
    save("uneven.nc", gridded(y, time=np.cumsum(np.tile([1.0, 1, 1, 0.3, 1], 6))))
    x[:, 0, 0] = -9999
    save("marked.nc", gridded(x))
    message = refusal(*words, run="mca", ranks=1 + len(words) % 2)
    assert all(cause in message for cause in causes), message


def test_cca_needs_its_pcs():
    pair(*linked(30))
    for pcs in ((), ("--pcs", "3,"), ("--pcs", "1,2,3"), ("--pcs", 25)):
        assert "--pcs" in refusal(*PAIR, *pcs, run="cca")
