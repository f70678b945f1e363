"""Ensembles whose members are different models."""

import csv

import netCDF4
import numpy as np
import pytest
from analysis import Series, climate, days, monthly_times
from kit import capped, eofkit, output, refusal, signal, with_a_fixed_cap
from regridding import areas, conservative, field, globe

TARGET = globe(20)
GRIDS = [globe(12, west=-177.7), globe(15), globe(10, west=3)]
CALENDARS = ["standard", "360_day", "noleap"]
NAMES = ["Alpha", "Beta 2", "Gamma"]
WORDS = ["--to-grid", 20, "--sample-dim", "source_id"]


def models(counts=(48, 48, 48), **options):
    """The files, whose names do not sort as the models do, and each model on the target."""
    paths, series = [], []
    for i, (grid, calendar, count) in enumerate(zip(GRIDS, CALENDARS, counts, strict=False)):
        time = monthly_times(count, calendar) + i
        x = 230 + 3 * i + climate(time, *map(len, grid), calendar=calendar, seed=i)
        series.append(Series(conservative(x, grid, TARGET), time, calendar))
        own = {
            "attributes": {"source_id": NAMES[i]},
            "calendar": calendar,
            "units": "degC" if i == 1 else "K",
        }
        own["order"] = "time lon lat" if i == 1 else "time lat lon"
        for part, steps in enumerate(np.split(np.arange(count), 2)):
            stored = x[steps] - (273.15 if i == 1 else 0)
            paths.append(field(f"{part}_{(i + 1) % 3}.nc", stored, grid, time=time[steps], **own, **options))
    return paths, series


def check(members, path="out.nc"):
    """Against the members' anomalies, each of which starts at the first time."""
    x = np.concatenate(members).reshape(-1, 9 * 18) * np.sqrt(areas(TARGET) / areas(TARGET).sum()).ravel()
    left, values, _ = np.linalg.svd(x, full_matrices=False)
    np.testing.assert_allclose(output("eigenvalue", path), values[:3] ** 2 / (len(x) - 1), rtol=1e-7)
    pc = np.concatenate([output("pc", path)[: len(own), i] for i, own in enumerate(members)])
    np.testing.assert_allclose(abs(pc), abs(left[:, :3]) * np.sqrt(len(x) - 1), atol=1e-6)


@pytest.mark.parametrize("ranks", [1, 3])
def test_grids_calendars_units_and_spans_may_differ(ranks):
    paths, series = models((48, 36, 60))
    messages = eofkit("eof", *paths, *WORDS, "-k", 3, "-o", "out.nc", ranks=ranks).stderr
    assert all(
        words in messages for words in ("differ in their calendars", "from 'degC' to 'K'", "--by-member")
    )
    mean = np.concatenate([own.x for own in series]).mean(axis=0)
    check([own.x - mean for own in series])
    assert output("pc").shape == (60, 3, 3)
    with netCDF4.Dataset("out.nc") as file:
        assert file["source_id"].labels.split("\n") == NAMES
    eofkit("project", "out.nc", *paths, "--sample-dim", "source_id", "-o", "again.csv", ranks=ranks)
    with open("again.csv") as file:
        header, *rows = csv.reader(file)
    assert header[:2] == ["time", "source_id"]
    found = np.array([row[2:] for row in rows if row[1] == "Beta 2"], float)
    np.testing.assert_allclose(found, output("pc")[:36, 1], atol=1e-7)


@pytest.mark.parametrize("anomaly", ["mean", "monthly"])
def test_each_member_can_have_its_own_climatology_and_trend(anomaly):
    paths, series = models((48, 36, 60))
    words = ["--by-member", "--anomaly", anomaly, "--detrend"]
    eofkit("eof", *paths, *WORDS, *words, "-k", 3, "-o", "out.nc", ranks=2)
    middles = [
        (days("standard", 2001, month) + days("standard", 2001, month + 1)) / 2 for month in range(1, 61)
    ]
    check([Series(own.x, np.array(middles[: len(own.x)])).anomalies(anomaly).detrended().x for own in series])
    eofkit("project", "out.nc", *paths, "--sample-dim", "source_id", "-o", "again.nc")
    np.testing.assert_allclose(output("pc", "again.nc"), output("pc"), atol=1e-7)


def test_seasons_of_each_member():
    paths, series = models()
    words = ["--by-member", "--anomaly", "monthly", "--season", "JJA"]
    eofkit("eof", *paths, *WORDS, *words, "-k", 3, "-o", "out.nc", ranks=2)
    summers = [own.x.reshape(4, 12, 9, 18)[:, 5:8].mean(axis=1) for own in series]
    check([own - own.mean(axis=0) for own in summers])
    eofkit("eof", *paths, *WORDS, *words[1:], "-k", 3, "-o", "out.nc", ranks=2)
    check([own - np.mean(summers, axis=(0, 1)) for own in summers])


def test_prepare_writes_them_as_one_field():
    paths, series = models()
    eofkit("prepare", *paths, *WORDS, "-o", "out.nc", ranks=2)
    np.testing.assert_allclose(output("t"), np.stack([own.x for own in series], axis=1), rtol=1e-6)


def test_levels_are_matched_by_value_and_a_file_can_be_a_member():
    xs = [signal(24, 3, 15, 30), signal(24, 2, 12, 24, seed=1)]
    field("a.nc", xs[0], GRIDS[0], "time depth lat lon", depth=[5, 15, 25])
    field("b.nc", xs[1], GRIDS[1], "time depth lat lon", depth=[25, 10], chunks=(24, 1, 4, 4))
    words = ["a.nc", "b.nc", "--to-grid", 20, "--sample-dim", "file", "--weights", "area"]
    assert "Levels are not interpolated" in refusal(*words, ranks=2)
    eofkit("eof", *words, "--level", "25:25", "-k", 3, "-o", "out.nc", ranks=2)
    members = [conservative(xs[0][:, 2], GRIDS[0], TARGET), conservative(xs[1][:, 0], GRIDS[1], TARGET)]
    check([own - np.mean(members, axis=(0, 1)) for own in members])


def test_a_record_whose_grid_changes():
    time = monthly_times(48)
    xs = [signal(17, 15, 30), signal(31, 12, 24, seed=1)]
    paths = field("b.nc", xs[0], GRIDS[0], time=time[:17]), field("a.nc", xs[1], GRIDS[1], time=time[17:])
    assert "--to-grid" in refusal(*paths)
    eofkit("eof", *paths, "--to-grid", 20, "--resample", "year", "-k", 2, "-o", "out.nc", ranks=2)
    years = np.concatenate(
        [conservative(x, grid, TARGET) for x, grid in zip(xs, GRIDS, strict=False)]
    ).reshape(4, 12, 9, 18)
    variances = years.mean(axis=1).var(axis=0, ddof=1)
    np.testing.assert_allclose(output("total_variance"), np.average(variances, weights=areas(TARGET)))


@with_a_fixed_cap
def test_memory_does_not_grow_with_the_models():
    for i in range(12):
        field(f"{i}.nc", signal(4, 360, 720).astype("f4"), globe(0.5, west=0.01 * i), chunks=(1, 360, 720))
    paths = [f"{i}.nc" for i in range(12)]
    capped("eof", *paths, "--to-grid", 5, "--sample-dim", "file", "-k", 2, "-o", "out.nc")


def test_refusals():
    paths, _ = models()
    assert "--sample-dim" in refusal(*paths, "--to-grid", 20, ranks=2)
    assert "needs members" in refusal(paths[0], "--by-member")
    field("wind.nc", signal(48, 12, 24), GRIDS[1], units="m/s", attributes={"source_id": "Delta"})
    assert "m/s" in refusal(*paths, "wind.nc", *WORDS, ranks=2)
    for name, calendar in zip("ab", CALENDARS, strict=False):
        field(f"{name}.nc", signal(48, 15, 30), GRIDS[0], time=np.arange(48.0), calendar=calendar)
    assert "Average each by month" in refusal("a.nc", "b.nc", "--sample-dim", "file")
    assert "Average them alike" in refusal("a.nc", paths[0], "--sample-dim", "file")


@pytest.mark.parametrize(
    ("units", "name", "mean", "factor", "offset"),
    [
        (["degC", "degF"], "temperature", 15, 1.8, 32),
        (["degC", "degF"], "temperature", 0, 1.8, 0),
        (["K", "degC"], "temperature", 0, 1, 0),
        (["0.001", "1"], "Salinity", 35, 1, 0),
    ],
)
def test_units_are_converted_as_for_a_projection(units, name, mean, factor, offset):
    x = (signal(24, 12, 24) - 50) / 10 + mean
    for path, values, own in zip(("a.nc", "b.nc"), (x, factor * x + offset), units, strict=True):
        with netCDF4.Dataset(field(path, values, GRIDS[1], units=own), "a") as file:
            file["t"].long_name = name
    eofkit("prepare", "a.nc", "b.nc", "--to-grid", 20, "--sample-dim", "file", "-o", "out.nc")
    np.testing.assert_allclose(output("t"), np.stack([conservative(x, GRIDS[1], TARGET)] * 2, 1), atol=1e-10)


def test_a_filter_on_each_regridded_member():
    paths, series = models()
    words = ["--by-member", "--anomaly", "monthly", "--filter", "6:"]
    eofkit("eof", *paths, *WORDS, *words, "-k", 3, "-o", "out.nc", ranks=3)
    weights = np.sinc(np.arange(-6, 7) / 3) * np.sinc(np.arange(-6, 7) / 6)
    windows = [np.lib.stride_tricks.sliding_window_view(own.anomalies("monthly").x, 13, 0) for own in series]
    filtered = [own @ weights / weights.sum() for own in windows]
    check([own - np.mean(filtered, axis=(0, 1)) for own in filtered])


@pytest.mark.parametrize("text", ["2,5", "2°", "1x1", "r360x180", "2deg"])
def test_degrees_in_another_form_are_not_sought_as_a_file(text):
    assert "bare number" in refusal(field("a.nc", signal(4, 12, 24), GRIDS[1]), "--to-grid", text)
