"""Means over columns and periods that are partly missing, and gaps shaped like clouds."""

import numpy as np
import pytest
from analysis import UNITS, attribute, band_areas, days, monthly_times
from kit import check_modes, eofkit, gridded, output, refusal, save, signal
from levels import NOMINAL, ocean


def eigenvalues(x, time, *words, ranks=1):
    eofkit("eof", save("in.nc", gridded(x, time=time, units=UNITS)), *words, "-o", "out.nc", ranks=ranks)
    return output("eigenvalue")[:2]


@pytest.mark.parametrize(("how", "ranks"), [("integral", 1), ("mean", 3)])
def test_a_column_that_lacks_a_layer_is_a_gap(how, ranks):
    x = signal(24, 3, 5, 4)
    x[:, 1:, 0] = np.nan
    thickness = NOMINAL * ~np.isnan(x[0])
    expected = np.nansum(x * thickness, axis=1) / (thickness.sum(axis=0) if how == "mean" else 1)
    for step, level, row in ((0, 2, 1), (23, 0, 3), (9, 1, 3)):
        x[step, level, row, :2] = expected[step, row, :2] = np.nan
    check_modes([save("in.nc", ocean(x)), "--vertical", how], expected, band_areas(), ranks=ranks)


@pytest.mark.parametrize(
    ("step", "period", "words"),
    [
        ("month", 365.25, ["--season", "ANN"]),
        ("month", 365.25, ["--season", "MAMJ"]),
        ("month", 365.25, ["--resample", "year"]),
        ("month", 365.25, ["--resample", "year", "--anomaly", "monthly"]),
        (1, 365.25, ["--season", "MAM"]),
        (1, 365.25, ["--resample", "month", "--anomaly", "monthly"]),
        (0.125, 1, ["--resample", "day"]),
        (0.125, 1, ["--resample", "month"]),
    ],
)
def test_gaps_do_not_bring_a_cycle_into_the_means(step, period, words):
    time = monthly_times(360) if step == "month" else days("standard", 2001, 1) + step * np.arange(7305)
    slow = np.cumsum(signal(len(time), 5, 4) - 50, axis=0)
    x = slow / slow.std() + 100 * np.cos(2 * np.pi * time / period)[:, None, None]
    whole = eigenvalues(x, time, *words)
    rising = np.cos(2 * np.pi * time / period) > 0.1
    x[rising & (np.sin(9 * time / np.ptp(time)) > 0.5) & (np.arange(len(time)) % 30 < 20), 3:] = np.nan
    assert eigenvalues(x, time, *words, ranks=2)[0] == pytest.approx(whole[0], rel=0.1)


def test_steps_that_the_record_lacks_do_not_either():
    time = days("standard", 2001, 1) + np.arange(3652.0)
    slow = np.cumsum(signal(len(time), 5, 4) - 50, axis=0)
    x = slow / slow.std() + 300 * np.cos(2 * np.pi * time / 365.25)[:, None, None]
    whole = eigenvalues(x, time, "--season", "MAM")
    kept = ~np.isin(np.arange(3652), np.add.outer([365, 1461, 2191], [60, 61, 62, 63, 90, 91, 92]))
    assert eigenvalues(x[kept], time[kept], "--season", "MAM")[0] == pytest.approx(whole[0], rel=0.05)


def test_a_period_that_the_record_cuts_is_dropped():
    x, time = signal(96, 5, 4), monthly_times(96)
    save("in.nc", gridded(x[5:-1], time=time[5:-1], units=UNITS))
    years = x.reshape(8, 12, 5, 4).mean(axis=1)
    assert "Dropped 2 years" in check_modes(["in.nc", "--resample", "year"], years[1:-1])
    assert "covers no year whole" in refusal("in.nc", "--resample", "year", "--time", ":2002-10")


@pytest.mark.parametrize("words", [["--resample", "year"], ["--season", "ANN"]])
def test_years_of_dekads_are_whole(words):
    time = np.array([days("standard", 2001, month, day) for month in range(1, 97) for day in (1, 11, 21)])
    x = signal(288, 5, 4) + 100 * np.cos(2 * np.pi * time / 365.25)[:, None, None]
    save("in.nc", gridded(x, time=time, units=UNITS))
    check_modes(["in.nc", *words], x.reshape(8, 36, 5, 4).mean(axis=1))


def test_what_no_year_has_none_lacks():
    time = np.array([days("standard", year, 5) + day for year in range(2000, 2008) for day in range(153)])
    x = signal(len(time), 5, 4)
    save("in.nc", gridded(x, time=time, units=UNITS))
    assert "Dropped" not in eofkit("eof", "in.nc", "--resample", "year", "-k", 3, "-o", "out.nc").stderr
    assert len(output("pc")) == 8


def test_a_year_that_is_padded_with_empty_maps_is_dropped():
    x = signal(96, 5, 4)
    x[-9:] = np.nan
    save("in.nc", gridded(x, time=monthly_times(96), units=UNITS))
    check_modes(["in.nc", "--resample", "year"], x[:84].reshape(7, 12, 5, 4).mean(axis=1))


def test_hours_in_float32_keep_their_time_of_day():
    hours = np.arange(960)
    x = signal(40, 5, 4).repeat(24, axis=0) + 100 * np.cos(2 * np.pi * hours / 24)[:, None, None]
    x[(hours % 120 < 9), 2:] = np.nan
    whole = eigenvalues(x, 36524 + hours / 24, "--resample", "day")
    assert eigenvalues(x, np.float32(36524 + hours / 24), "--resample", "day") == pytest.approx(whole)


def test_clouds_are_filled_everywhere_with_the_error_that_is_reported():
    rng = np.random.default_rng(0)
    steps, shape = 120, (24, 32)

    def smooth(length):
        waves = np.hypot(*np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij"))
        maps = np.fft.ifft2(
            np.fft.fft2(rng.normal(size=(steps, *shape))) * np.exp(-((length * waves) ** 2))
        ).real
        return maps / maps.std()

    x = smooth(9)
    for t in range(1, steps):
        x[t] = 0.9 * x[t - 1] + 0.44 * x[t]
    cloudy = smooth(14) + 0.7 * rng.normal(size=(steps, 1, 1)) > -0.1
    cloudy[[30, 77]] = True
    variables = {"time": gridded(x)["time"], "t": ("time y x", np.where(cloudy, np.nan, x), {})}
    eofkit("eof", save("in.nc", variables), "--gaps", "iterate", "-k", "all", "-o", "out.nc", ranks=2)
    errors = output("mean") + np.tensordot(output("pc"), output("eof"), 1) - x
    assert not np.isnan(errors).any()
    assert attribute("fill_error") == pytest.approx(np.sqrt(np.mean(errors[cloudy] ** 2)), rel=0.2)
    assert errors[[30, 77]].std() < 0.6 * x.std()
