"""`regress` against dense definitions."""

import os
import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from kit import LAT, LON, ROOT, capped, eofkit, gridded, output, refusal, save, statistics
from scipy import signal, stats

GRID = (len(LAT), len(LON))
NAMES = ("slope", "correlation", "effective_samples", "p_value")
RUN = ("regress", "series.csv", "in.nc")


def red(*shape, memory=0.6, seed=0):
    values = np.random.default_rng(seed).normal(size=shape)
    for t in range(1, len(values)):
        values[t] += memory * values[t - 1]
    return values


def linked(n, count=2, grid=GRID):
    """Series, and a field that follows them more or less."""
    series = red(n, count)
    patterns = np.random.default_rng(1).normal(size=(count, *grid)) ** 3 / 5
    return series, np.tensordot(series, patterns, 1) + red(n, *grid, seed=2) + 280


def months(steps):
    return np.datetime64("2001-01") + np.asarray(steps)


def monthly(x, steps=None, path="in.nc"):
    time = 15.0 + 30 * (np.arange(len(x)) if steps is None else steps)
    return save(path, gridded(x, time=time, calendar="360_day"))


def cells(x, path="in.nc"):
    time = gridded(x, time=15.0 + 30 * np.arange(len(x)), calendar="360_day")["time"]
    return save(path, {"time": time, "t": ("time cell", x, {})})


def table(series, dates=None, names="abcdefghijkl", path="series.csv"):
    dates = months(range(len(series))) if dates is None else dates
    rows = [
        ("time", *names[: series.shape[1]]),
        *((date, *row) for date, row in zip(dates, series, strict=True)),
    ]
    Path(path).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def one_link(x, y, steps, continuity=1):
    """Of two series without NaN, at these steps."""
    n, next_to = len(x), np.flatnonzero(np.diff(steps) == 1)
    if np.ptp(y) == 0:
        return 0, np.nan, np.nan, np.nan
    x, y = stats.zscore(x, ddof=1), y - y.mean()
    line, memory = stats.linregress(x, y), 1
    for z in (x, y):
        memory *= z[next_to] @ z[next_to + 1] / len(next_to) / z.var(ddof=1) if len(next_to) else 0
    effective = np.clip(n * (1 - memory) / (1 + memory), 3, n)
    effective = n / (1 + continuity * (n / effective - 1))
    return line.slope, line.rvalue, effective, p_of(line.rvalue, effective)


def p_of(r, effective):
    return 2 * stats.t.sf(abs(r) * np.sqrt((effective - 2) / (1 - r**2)), effective - 2)


def links(series, field, steps=None, lags=(0,), fills=False):
    """By result, series, lag and point. NaN is a hole in a series, and a gap in the field."""
    steps = np.arange(len(field)) if steps is None else np.asarray(steps)
    field = field.reshape(len(field), -1)
    if fills:
        field = np.where(np.isnan(field), np.ma.masked_invalid(field).mean(0).filled(np.nan), field)
    is_valid, follows = ~np.isnan(field), np.diff(steps) == 1
    neighbours = (is_valid[1:] & is_valid[:-1])[follows].sum(0)
    continuity = np.minimum(1, neighbours / np.maximum(1, is_valid.sum(0)) * len(field) / follows.sum())
    found = np.full((4, series.shape[1], len(lags), field.shape[1]), np.nan)
    for j, x in enumerate(series.T):
        row_at = {step: row for row, step in enumerate(steps) if not np.isnan(x[row])}
        for i, lag in enumerate(lags):
            between = range(min(lag, 0), max(lag, 0) + 1)
            pairs = np.array(
                [(row_at[s], row_at[s + lag]) for s in row_at if all(s + d in row_at for d in between)]
            )
            for point, y in enumerate(field.T):
                a, b = pairs[~np.isnan(y[pairs[:, 1]])].T
                if len(a):
                    found[:, j, i, point] = one_link(x[a], y[b], steps[b], continuity[point])
    return found


def discoveries(p, alpha):
    tested = np.sort(p[~np.isnan(p)])
    for k in range(len(tested), 0, -1):
        if tested[k - 1] <= alpha * k / len(tested):
            return p <= tested[k - 1]
    return np.zeros(p.shape, bool)


def check(wanted, alpha=0.05, rtol=2e-7):
    for name, values in zip(NAMES, wanted, strict=True):
        found = output(name).reshape(values.shape)
        np.testing.assert_allclose(found, values, rtol, 0 if name == "p_value" else rtol / 100, err_msg=name)
    check_significance(alpha)


def check_significance(alpha=0.05):
    maps = output("samples").size
    p, significant = output("p_value").reshape(maps, -1), output("significant").reshape(maps, -1)
    assert (np.isnan(significant) == np.isnan(output("slope").reshape(maps, -1))).all()
    wanted = np.array([discoveries(row, alpha) for row in p])
    assert ((significant == 1) == wanted).all()
    assert ((p <= output("p_threshold").reshape(maps, 1)) == wanted).all()
    np.testing.assert_allclose(output("significant_fraction").ravel(), wanted.sum(1) / (p >= 0).sum(1))


def regress(*words, **options):
    return eofkit("regress", *words, "-o", "out.nc", **options).stderr


def read_as(*words, **options):
    return statistics(*words, "-o", "out.nc", **options)["read_as"]


def series_names():
    with netCDF4.Dataset("out.nc") as file:
        return list(file["series_name"][:])


def anomalies(x, in_base=slice(None)):
    month = np.arange(len(x)) % 12
    return x - np.array([np.nanmean(x[in_base][month[in_base] == m], axis=0) for m in range(12)])[month]


def detrended(x):
    t = np.arange(len(x)) - (len(x) - 1) / 2
    return x - np.multiply.outer(t, np.tensordot(t, x, 1) / (t @ t))


@pytest.mark.parametrize(("ranks", "threads"), [(1, 1), (3, 2)])
def test_maps_with_land_a_constant_point_and_a_large_offset(ranks, threads):
    series, x = linked(150, 3)
    x = 1e5 + 0.1 * x
    x[:, 0, :2], x[:, 1, 1] = np.nan, 100028.1
    for year in range(30):  # Enough files for the ranks to share the times, and not named in their order.
        steps = np.arange(5 * year, 5 * year + 5)
        monthly(x[steps], steps, f"in{7 * year % 30}.nc")
    words = ("regress", table(series), "in*.nc", "--alpha", 0.2, "--threads", threads)
    assert read_as(*words, ranks=ranks) == "stream"
    check(links(series, x), alpha=0.2)
    assert (output("slope")[:, 1, 1] == 0).all()
    assert 0 < output("significant_fraction").min() < 1
    np.testing.assert_allclose(output("pc"), stats.zscore(series, ddof=1), atol=1e-12)
    assert series_names() == ["a", "b", "c"]


@pytest.mark.parametrize("n", [3, 4, 9, 17, 19, 40, 1000])
def test_p_values_are_exact_for_any_freedom_and_size(n):
    rng = np.random.default_rng(n)
    series = red(n, 1, memory=0.3)
    x = series[:, :, None] * np.geomspace(1e-3, 30, 20).reshape(GRID) + rng.normal(size=(n, *GRID))
    regress(table(series), monthly(x))
    found, wanted = output("p_value").ravel(), links(series, x)[3].ravel()
    np.testing.assert_allclose(found, wanted, rtol=1e-8, atol=1e-290)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("steps", ["monthly", "base and trend", "trend"])
def test_linear_steps_stream_and_agree_with_whole_series(steps, standardize):
    series, x = linked(200)
    x += np.multiply.outer(30 * np.sin(np.arange(200) * np.pi / 6) + np.arange(200) / 50, np.ones(GRID))
    options, prepared = {
        "monthly": ("--anomaly monthly", anomalies(x)),
        "base and trend": (
            "--anomaly monthly --base 2003:2010 --detrend",
            detrended(anomalies(x, slice(24, 120))),
        ),
        "trend": ("--detrend", detrended(x)),
    }[steps]
    table(series), monthly(x)
    way = read_as(*RUN, *options.split(), *["--standardize"] * standardize, "--lags", "-1:2")
    assert way == ("series" if standardize else "stream")
    check(links(series, prepared / (prepared.std(0, ddof=1) if standardize else 1), lags=range(-1, 3)))


def test_daily_harmonics_stream():
    series, x = linked(800)
    waves = np.column_stack(
        [f(2 * np.pi * k * np.arange(800) / 365) for k in range(4) for f in (np.sin, np.cos)]
    )
    save("in.nc", gridded(x + 20 * waves[:, 2, None, None], calendar="noleap"))
    table(series, np.datetime64("2001-01-01") + np.arange(800))
    assert read_as(*RUN, "--anomaly", "daily") == "stream"
    x = x.reshape(800, -1)
    check(links(series, x - waves @ np.linalg.lstsq(waves, x, rcond=None)[0]))


def test_a_point_with_nothing_but_a_cycle_is_constant():
    series, x = linked(120)
    x[:, 0, 0] = np.tile(np.random.default_rng(3).normal(280, 10, 12), 10)
    regress(table(series), monthly(x), "--anomaly", "monthly", "--detrend")
    prepared = detrended(anomalies(x))
    prepared[:, 0, 0] = 0
    check(links(series, prepared))


@pytest.mark.parametrize("ranks", [1, 2])
def test_lags_keep_clear_of_holes_in_the_field_and_in_each_series(ranks):
    series, x = linked(160)
    steps = np.flatnonzero(np.arange(160) % 25 < 21)
    series[[0, 1, 2, 60, 110], 1] = series[30] = np.nan
    assert "b lacks 5 of the" in regress(table(series), monthly(x[steps], steps), "--lags=-3:2", ranks=ranks)
    check(links(series[steps], x[steps], steps, range(-3, 3)))
    assert list(output("lag")) == list(range(-3, 3))
    assert list(output("samples")[:, 3]) == [len(steps) - 1, len(steps) - 6]


@pytest.mark.parametrize("gaps", ["mean", "drop", "keep"])
def test_gaps_and_an_empty_step(gaps):
    series, x = linked(100)
    x[:, :2][np.random.default_rng(4).random((100, 2, 4)) < 0.2] = x[40] = np.nan
    messages = regress(table(series), monthly(x), "--gaps", gaps, "--lags", "0:1", ranks=2)
    assert "Dropped 1 step" in messages
    assert ("--gaps keep allows for them" in messages) == (gaps == "mean")
    steps = np.delete(np.arange(100), 40)
    x = x[steps]
    if gaps == "drop":
        x[:, :2] = np.nan
    check(links(series[steps], x, steps, (0, 1), fills=gaps == "mean"))
    assert "has a gap at" in refusal(*RUN[1:], "--gaps", "error", run="regress")


@pytest.mark.parametrize(
    "steps",
    [
        "--anomaly monthly --base 2002:2008 --detrend",
        "--season NDJF --detrend",
        "--resample year --anomaly monthly",
        "--months 12,1,2 --anomaly monthly",
        "--months 7",
        "--filter 4:12 --detrend",
        "--filter 3: --months 11,12,1,2 --anomaly monthly",
    ],
)
def test_a_field_on_its_own_modes_gives_their_patterns(steps):
    monthly(linked(150)[1])
    eofkit("eof", "in.nc", *steps.split(), "-k", 3, "-o", "modes.nc")
    assert "p-values do not hold" in regress("modes.nc", "in.nc", "-k", 2)
    np.testing.assert_allclose(output("slope"), output("eof", "modes.nc")[:2], atol=1e-6)
    np.testing.assert_array_equal(output("time"), output("time", "modes.nc"))


@pytest.mark.parametrize(
    ("options", "prepare"),
    [
        ("", lambda x: detrended(anomalies(x))),
        ("--anomaly mean", detrended),
        ("--without detrend", anomalies),
        ("--detrend=false --base none", anomalies),
        ("--without all", lambda x: x),
    ],
)
def test_options_override_the_recorded_steps(options, prepare):
    x = linked(100)[1]
    eofkit(
        "eof",
        monthly(red(100, *GRID), path="other.nc"),
        "--anomaly",
        "monthly",
        "--detrend",
        "-k",
        2,
        "-o",
        "m.nc",
    )
    assert "do not hold" not in regress("m.nc", monthly(x), *options.split())
    wanted = links(output("pc", "m.nc"), prepare(x))
    check(wanted)
    with netCDF4.Dataset("out.nc") as file:
        again = file.command.split()[1:]
    eofkit(*again)
    check(wanted)


@pytest.mark.parametrize(
    ("making", "name", "names"),
    [
        ("eof other.nc -k 2", "s.parquet", ["pc1", "pc2"]),
        ("index ao other.nc --lat 0:90", "s.csv", ["ao"]),
        ("project m.nc other.nc", "s.nc", ["pc1", "pc2"]),
        ("project m.nc other.nc", "s.parquet", ["pc1", "pc2"]),
        ("extract other.nc --mean", "s.nc", ["t"]),
        ("extract other.nc --stations places.csv", "s.nc", ["Darwin", "Tahiti"]),
        ("extract other.nc --stations places.csv", "s.parquet", ["Darwin", "Tahiti"]),
    ],
)
def test_other_outputs_as_series(making, name, names):
    x, steps = linked(100)[1], ["--anomaly", "monthly", "--detrend"]
    monthly(red(100, *GRID), path="other.nc")
    Path("places.csv").write_text("name,lat,lon\nDarwin,-5,20\nTahiti,10,45\n")
    if making.startswith("project"):
        eofkit("eof", "other.nc", *steps, "-k", 2, "-o", "m.nc")
    eofkit(*making.split(), *([] if making.startswith("project") else steps), "-o", name)
    regress(name, monthly(x))
    assert series_names() == names
    check(links(output("pc"), detrended(anomalies(x))))
    assert "do not hold" in regress(name, "other.nc", "--series-name", names[-1])
    assert series_names() == names[-1:]


@pytest.mark.parametrize("lacking", [slice(0, 20), slice(50, 60), slice(50, 51)])
def test_a_point_that_comes_or_goes_among_land_is_noticed(lacking):
    series, x = linked(60)
    x[:, 0, :2] = x[lacking, 1, 1] = np.nan
    x[~np.isnan(x[:, 1, 1]), 2, 2] = np.nan  # So that each map has as many values.
    table(series), monthly(x)
    assert read_as(*RUN) == "series"
    x[:, 2, 2] = np.nan
    check(links(series, x, fills=True))


def test_times_that_one_lacks_go_before_the_climatology():
    series, x = linked(120)
    messages = regress(table(series[:96]), monthly(x[24:], np.arange(24, 120)), "--anomaly", "monthly")
    assert "Using the 72 samples" in messages
    check(links(series[24:96], anomalies(x[24:96])))


def test_finer_series_are_averaged_like_the_field():
    series, x = linked(240)
    regress(table(series), monthly(x), "--season", "NDJF", "--lags", "0:1")
    winters = [z[10:238].reshape(19, 12, -1)[:, :4].mean(1) for z in (series, x)]
    check(links(*winters, lags=(0, 1)))

    days = red(360 * 3, 1)
    table(days, [f"{2001 + d // 360}-{d // 30 % 12 + 1:02}-{d % 30 + 1:02}" for d in range(len(days))])
    assert "--resample" in refusal(*RUN[1:], run="regress")
    regress(*RUN[1:], "--resample", "month")
    check(links(days.reshape(36, 30, 1).mean(1), x[:36]))


def test_ensembles():
    series, x = linked(3 * 40)
    variables = gridded(x[:40], time=15.0 + 30 * np.arange(40), calendar="360_day")
    variables["member"] = ("member", [2, 5, 7], {})
    variables["t"] = ("time member lat lon", x.reshape(3, 40, *GRID).swapaxes(0, 1), {})
    members, steps = (
        (save("in.nc", variables), "--sample-dim", "member"),
        np.arange(120) + np.arange(120) // 40,
    )
    regress(table(series[:40]), *members, "--lags", "-1:1", ranks=2)
    check(links(np.tile(series[:40], (3, 1)), x, steps, (-1, 0, 1)))

    for name in ("pcs.csv", "modes.nc"):
        eofkit("eof", *members, "-k", 2, "-o", name)
    pcs = output("pc", "modes.nc").swapaxes(0, 1).reshape(120, 2)
    for name in ("pcs.csv", "modes.nc"):
        regress(name, *members, "--isel", "member=1:3", "--lags", 1)
        check(links(pcs[40:], x[40:], steps[40:], (1,)))
    assert "only the series have members" in refusal("modes.nc", "in.nc", run="regress")


def test_members_that_are_named_by_their_files():
    x = linked(80)[1]
    members = (monthly(x[:40], path="a.nc"), monthly(x[40:], path="b.nc"), "--sample-dim", "file")
    eofkit("eof", *members, "-k", 2, "-o", "modes.nc")
    regress("modes.nc", *members)
    np.testing.assert_allclose(output("slope"), output("eof", "modes.nc"), atol=1e-6)


def test_tables_as_users_keep_them():
    series, x = linked(96)
    series = series.round(2)
    wanted, order = links(series, x), np.random.default_rng(5).permutation(96)
    regress(table(series[order], months(order)), monthly(x))
    check(wanted)
    regress(table(series[:, :1], names=["index"]), "in.nc")
    check(wanted[:, :1])
    rows = [
        f"{2001 + t // 12};{t % 12 + 1};{name};{series[t, j]}" for t in order for j, name in enumerate("ab")
    ]
    Path("series.csv").write_text("\r\n".join(["Year;Month;name;value", *rows]).replace(".", ","))
    regress(*RUN[1:])
    check(wanted)

    series[:, 0] *= 300  # The marker lies among this one's values.
    series[-3:, 1] = -99.99
    assert "--series-missing -99.99" in refusal(table(series), "in.nc", run="regress")
    regress(*RUN[1:], "--series-missing", -99.99)
    series[-3:, 1] = np.nan
    check(links(series, x))


def test_a_table_can_be_both_series_and_field():
    series = linked(50, 3)[0]
    regress(table(series), "series.csv", "--series-name", "c")
    np.testing.assert_allclose(output("correlation")[0], np.corrcoef(series.T)[2], rtol=1e-6)
    assert output("p_value")[0, 2] < 1e-100


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("late.csv in.nc", "no time in common"),
        ("constant.csv in.nc", "a is constant"),
        ("repeated.csv in.nc", "more than one row for"),
        ("in.nc series.csv", "t is a field, and the series come first"),
        ("series.csv in.nc --series-name z", "Choose among these with --series-name: a, b"),
        ("series.csv in.nc --lags 0:46", "at a lag of 46, a has 2 pairs"),
        ("series.csv in.nc --lags 3:1", "--lags takes"),
        ("series.csv in.nc --months 1,2 --lags 2", "No pair crosses"),
        ("series.csv in.nc --alpha 5", "--alpha must"),
        ("series.csv in.nc --without mean", "--without takes"),
        ("series.csv in.nc -v t -v u", "one at a time"),
    ],
)
def test_refusals(words, cause):
    series, x = linked(48)
    table(series), monthly(x)
    table(series, months(range(60, 108)), path="late.csv")
    table(0 * series + 0.1, path="constant.csv")
    table(series, months([0, *range(47)]), path="repeated.csv")
    assert cause in refusal(*words.split(), run="regress", ranks=2 if words.endswith(".csv in.nc") else 1)


def test_the_series_are_not_overwritten_and_explain_writes_nothing():
    eofkit("eof", monthly(linked(48)[1]), "-o", "modes.nc")
    assert "is also the input" in refusal("modes.nc", "in.nc", run="regress", to="modes.nc")
    assert "streams once" in eofkit("regress", "modes.nc", "in.nc", "--explain").stdout
    assert "whole series" in eofkit("regress", "modes.nc", "in.nc", "--explain", "--season", "JJA").stdout
    assert sorted(os.listdir()) == ["in.nc", "modes.nc"]


@pytest.mark.parametrize(("ranks", "options"), [(2, []), (1, ["--standardize"])])
def test_results_larger_than_the_cap(ranks, options):
    series, x = linked(64, 6, (50,))
    x = stats.zscore(x, ddof=1).astype("f4")
    copies = np.random.default_rng(6).permutation(60_000) % 50
    table(series), cells(x[:, copies])
    report = capped(*RUN, *options, "--lags", "-2:2", "-o", "out.nc", ranks=ranks, above_least=4)
    assert report["scratch_bytes"] > 0
    wanted = links(series, x.astype("f8"), lags=range(-2, 3))
    np.testing.assert_allclose(output("slope"), wanted[0][..., copies], atol=1e-6)
    np.testing.assert_allclose(output("p_value"), wanted[3][..., copies], rtol=1e-4)
    np.testing.assert_array_equal(
        output("significant") == 1, output("p_value") <= output("p_threshold")[..., None]
    )


def test_a_filter_stays_under_the_cap():
    series, x = linked(9000, 2, (300,))
    words = ("regress", cells(series, "series.nc"), cells(x), "--filter", "8:", "--threads", 2)
    eofkit(*words, "-o", "free.nc")
    capped(*words, "-o", "out.nc", above_least=4)
    np.testing.assert_allclose(output("p_value"), output("p_value", "free.nc"), rtol=1e-9)


def test_the_false_discovery_rate_of_many_points_and_the_level_on_red_noise():
    series, x = red(240, 8, memory=0.8), red(240, 12_000, memory=0.8, seed=1)
    x[:, :6000] += series[:, :1] * np.linspace(0, 0.6, 6000)
    cells(x.astype("f4"))
    for alpha, ranks in ((0.05, 1), (0.9, 3)):
        regress(table(series), "in.nc", "--alpha", alpha, ranks=ranks)
        check_significance(alpha)
        assert output("significant_fraction")[0] > 0.1
    assert 0.04 < (output("p_value")[:, 6000:] < 0.05).mean() < 0.06


@pytest.mark.parametrize(
    ("options", "gaps"),
    [
        ("--gaps keep", 0.4),
        ("--filter 24:", 0),
        ("--filter :12", 0),
        ("--filter 3:6", 0),
        ("--filter 6: --gaps mean", 0.3),
        ("--filter 24: --months 12,1,2", 0),
        ("--filter 6:24 --gaps keep", 0.3),
    ],
)
def test_the_level_holds_with_gaps_and_filters(options, gaps):
    series, x = red(360, 200, memory=0.85), red(360, 200, memory=0.85, seed=1)
    x[np.random.default_rng(2).random(x.shape) < gaps] = np.nan
    eofkit("prepare", cells(series, "raw.nc"), *options.split(), "-o", "series.nc")
    regress("series.nc", cells(x), *options.split())
    assert 0.03 < (output("p_value") < 0.05).mean() < 0.07


@pytest.mark.parametrize(
    ("n", "kept", "members"), [(131, range(12), 1), (90, (10, 11, 0), 1), (57, range(12), 3)]
)
def test_a_filter_brings_the_memory_at_all_lags(n, kept, members):
    series, x = linked(n * members)
    paths = [monthly(part, path=f"in{i}.nc") for i, part in enumerate(np.split(x, members))]
    options = ["--filter", "8:", "--months", ",".join(str(month + 1) for month in kept), "--lags", "0:1"]
    regress(table(series[:n]), *paths, *["--sample-dim", "file"] * (members > 1), *options, ranks=2)

    offsets = np.arange(-8, 9)
    window = np.sinc(offsets / 4) * np.sinc(offsets / 8)
    steps = np.array([t for t in range(8, n - 8) if t % 12 in kept])
    y = signal.convolve(x.reshape(members, n, -1), window[None, :, None], "valid")[:, steps - 8]
    y = stats.zscore(y.reshape(members * len(steps), -1))
    own_steps = np.concatenate([steps + 2 * n * member for member in range(members)])
    distances, span = abs(np.subtract.outer(own_steps, own_steps)), np.ptp(steps) + 1
    for j, lag in np.ndindex(2, 2):
        is_paired = np.tile(np.isin(steps - lag, steps), members)
        z = np.zeros(len(y))
        z[is_paired] = stats.zscore(np.tile(series[steps - lag, j], members)[is_paired])
        pairs, total = is_paired.sum(), 0
        for k in np.unique(distances[distances < span]):
            a, b = np.nonzero(distances == k)
            total += z[a] @ z[b] / pairs * (y[a] * y[b]).mean(0) * (1 - k / (members * span))
        effective = np.clip(1 + pairs / np.maximum(1, total), 3, pairs)
        r = np.corrcoef(z[is_paired], y[is_paired].T)[0, 1:]
        np.testing.assert_allclose(output("effective_samples")[j, lag].ravel(), effective, rtol=1e-6)
        np.testing.assert_allclose(output("p_value")[j, lag].ravel(), p_of(r, effective), rtol=1e-6)


@pytest.mark.parametrize("making", ["mca -k 2", "cca --pcs 2,3 --lag 2"])
def test_either_side_of_coupled_modes_as_series(making):
    sides = {
        "left": monthly(linked(100)[1], path="left.nc"),
        "right": monthly(red(100, *GRID), path="right.nc"),
    }
    command, *options = making.split()
    eofkit(command, "left.nc", "--with", "right.nc", *options, "-o", "pairs.nc")
    for side, name, modes in (
        ("left", [], [0, 1]),
        ("right", ["pc_right"], [0, 1]),
        ("right", ["pc_right2"], [1]),
    ):
        assert "do not hold" in regress("pairs.nc", sides[side], *["--series-name"] * len(name), *name)
        assert series_names() == [f"pc_{side}{mode + 1}" for mode in modes]
        np.testing.assert_allclose(output("slope"), output(f"eof_{side}", "pairs.nc")[modes], atol=1e-6)


def test_yearly_series_say_which_season_they_go_with():
    series, x = linked(120)
    messages = regress(table(series[:10], range(2001, 2011)), monthly(x), "--season", "DJF")
    assert "around 2002-01-16 is paired with the series' 2002" in messages
    check(links(series[1:10], x[11:119].reshape(9, 12, -1)[:, :3].mean(1)))


def test_a_long_table_with_several_quantities():
    series, x = linked(48)
    rows = [
        f"{date},{j},{series[t, j]},{t % 7}" for t, date in enumerate(months(range(48))) for j in range(2)
    ]
    Path("series.csv").write_text("\n".join(["time,origin,rain,wind", *rows]))
    words = ("series.csv", monthly(x), "--series-name", "rain")
    assert "--series-by" in refusal(*words, run="regress")
    regress(*words, "--series-by", "origin")
    check(links(series, x))


def test_a_stored_regression_still_serves():
    shutil.copy(ROOT / "tests/program/stored/regression_1/lagged.nc", "old.nc")
    regress("old.nc", ROOT / "tests/program/stored/field.nc", "--lags", "-1:1")
    for name in (*NAMES, "significant"):
        np.testing.assert_allclose(output(name), output(name, "old.nc"), rtol=1e-6, atol=1e-9)
