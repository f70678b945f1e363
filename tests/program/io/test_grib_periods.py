"""GRIB's sums and means, which restart with each forecast."""

import numpy as np
import pytest
from analysis import attribute
from grib_files import COLUMNS, ROWS, dates, message, write
from kit import check_modes, eofkit, output, refusal, signal

RAIN = signal(3, 4, ROWS, COLUMNS).round(0)  # In each quarter of three days.
SURFACE = {"sample": "regular_ll_sfc_grib2"}


def forecasts(keys_at, values=RAIN.cumsum(axis=1), steps=(6, 12, 18, 24)):  # noqa: B008
    return [
        message(values[day, i], day=day, **keys_at(step)) for i, step in enumerate(steps) for day in range(3)
    ]


def summed(step):
    return SURFACE | {"stepType": "accum", "stepRange": f"0-{step}", "paramId": 228228}


def labelled_as_instants(step):
    return {"sample": "regular_ll_sfc_grib1", "paramId": 228, "step": step}


def as_era5_land(step):
    period = {"stepType": "accum", "stepRange": f"{max(step - 6, 0)}-{step}"}
    return {"sample": "regular_ll_sfc_grib1", "paramId": 228, "class": "l5"} | period


@pytest.mark.parametrize("keys_at", [summed, labelled_as_instants, as_era5_land])
def test_sums_need_a_choice(keys_at):
    starts = [message(0 * RAIN[0, 0], day=day, **keys_at(0)) for day in range(3)]
    write("in.grib", [*forecasts(keys_at), *starts])
    error = refusal("in.grib", ranks=2)
    assert "from 0 to 24 hours" in error
    assert "--accumulations difference" in error
    amounts = RAIN.reshape(12, -1)
    check_modes(["in.grib", "--accumulations", "difference"], amounts, ranks=2, rtol=1e-5)
    assert dates()[3] == "2001-01-02T00:00"
    assert dates("time_bnds")[6] == "2001-01-01T18:00"
    check_modes(
        ["in.grib", "--accumulations", "rate", "--time", ":2001-01-02"], amounts[:8] / 21600, rtol=1e-5
    )
    assert attribute("variable") == "tp"
    kept = ["in.grib", "--accumulations", "keep", "--grib", "step!=0"]
    check_modes(kept, RAIN.cumsum(axis=1).reshape(12, -1), rtol=1e-5)
    eofkit("stats", "in.grib", "--grib", "step=24", "-o", "out.nc")
    np.testing.assert_allclose(output("mean").squeeze(), RAIN.sum(axis=1).mean(axis=0), rtol=1e-6)


def test_uneven_steps_give_rates_and_no_amounts():
    hours = np.array([3, 3, 6, 12])[:, None, None]
    write("in.grib", forecasts(summed, (RAIN * hours).cumsum(axis=1), steps=(3, 6, 12, 24)))
    assert "--accumulations rate" in refusal("in.grib", "--accumulations", "difference")
    check_modes(["in.grib", "--accumulations", "rate"], RAIN.reshape(12, -1) / 3600, rtol=1e-5)


def test_means_that_restart_within_a_forecast():
    def keys_at(step):
        return SURFACE | {"stepType": "avg", "stepRange": f"{(step - 1) // 12 * 12}-{step}"}

    means = RAIN.copy()
    means[:, 1::2] = (RAIN[:, ::2] + RAIN[:, 1::2]) / 2
    write("in.grib", forecasts(keys_at, means))
    assert "holds means over periods from 6 to 12 hours" in refusal("in.grib")
    check_modes(["in.grib", "--accumulations", "difference"], RAIN.reshape(12, -1), rtol=1e-5)


def test_seasonal_means_belong_to_the_month_before_their_valid_time():
    keys = {"sample": "regular_ll_sfc_grib1", "localDefinitionNumber": 16, "timeRangeIndicator": 10}
    ends = {1: 31, 2: 59, 3: 90}
    means = [message(RAIN[0, i], **keys, verifyingMonth=200100 + i, step=24 * ends[i]) for i in ends]
    eofkit("stats", write("in.grib", means), "--time", "2001-02:2001-02", "-o", "out.nc")
    np.testing.assert_array_equal(output("mean").squeeze(), RAIN[0, 2])


def test_equal_periods_need_no_choice_and_maxima_have_no_differences():
    write("in.grib", forecasts(lambda step: summed(step) | {"stepRange": f"{step - 6}-{step}"}, RAIN))
    check_modes(["in.grib"], RAIN.reshape(12, -1), rtol=1e-5)
    write("in.grib", forecasts(lambda step: SURFACE | {"stepType": "max", "stepRange": f"0-{step}"}))
    assert "--accumulations keep" in refusal("in.grib", "--accumulations", "difference")


def test_sums_over_a_month_of_one_forecast_and_direct_radiation_need_a_choice():
    write("in.grib", forecasts(summed, steps=(672, 696, 720))[::3])
    assert "--accumulations" in refusal("in.grib")
    write("in.grib", forecasts(lambda step: labelled_as_instants(step) | {"paramId": 47}))
    assert "--accumulations" in refusal("in.grib")


def test_a_download_that_begins_within_a_forecast_gives_amounts():
    messages = forecasts(as_era5_land)
    write("in.grib", [one for i, one in enumerate(messages) if i not in (0, 3, 6)])
    check_modes(["in.grib", "--accumulations", "difference"], RAIN.reshape(12, -1)[4:], rtol=1e-5)
    assert dates()[0] == "2001-01-02T06:00"
    months = forecasts(summed, steps=(31 * 24, 59 * 24, 90 * 24))[::3]
    eofkit("stats", write("in.grib", months), "--accumulations", "difference", "-o", "out.nc")
    np.testing.assert_allclose(output("mean").squeeze(), RAIN[0, :3].mean(axis=0), rtol=1e-6)
