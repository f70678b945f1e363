"""Runs the commands of docs/tutorial.md, and checks what it says of their results."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import xarray
from kit import PROGRAM, ROOT, output, save, signal

WINDS, COMPARISON = (ROOT / "docs/tutorial.md").read_text().split("\n## ")


def run_commands(text):
    """All but those that download."""
    commands = re.findall(r"^    (?!curl)(.+)", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE)
    env = os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-euc", "\n".join(commands)], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_comparison_on_files_like_those_it_downloads():
    series = signal(120, 3) - 50
    for path, name, units, zero, step in [
        ("ersst.nc", "sst", "degC", 0, 5),
        ("ipsl.nc", "tos", "K", 273.15, 4),
    ]:
        lat, lon = np.arange(-40.0, 41, step), np.arange(0.0, 360, step)
        patterns = np.array([np.outer(np.cos(i * lat / 50), np.sin(i * lon / 90)) for i in (1, 2, 3)])
        variables = {
            "time": ("time", 15 + 30.43 * np.arange(120), {"units": "days since 2010-01-01"}),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
            name: ("time lat lon", zero + 25 + np.tensordot(series, patterns, 1) / 10, {"units": units}),
        }
        save(path, variables)
    heading = re.search(r"```text\n(.*)", COMPARISON)[1]
    assert heading in run_commands(COMPARISON).stdout
    assert output("pattern_correlation", "model.nc")[0] > 0.999
    assert Path("model.html").exists()


def test_the_tutorial():
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", WINDS, re.DOTALL))
    done = run_commands(WINDS)
    assert done.stderr.count("Mode 1 is the annual cycle") == 1
    assert round(100 * output("variance_fraction", "raw.nc")[0]) == 36
    for line in blocks["text"].splitlines():
        assert line.rsplit(maxsplit=1)[0] in done.stdout
    assert round(output("effective_samples", "enso.nc")[0]) == 39
    assert "1.5 m/s at latitude 0, longitude 205" in subprocess.check_output(
        [sys.executable, "-c", blocks["python"]], text=True
    )

    series = xarray.open_dataset("enso.nc").pc[:, 0].to_series()
    assert (
        min(
            series["1982-09":"1983-04"].mean(),
            series["1986-09":"1987-04"].mean(),
            series["1991-09":"1992-04"].mean(),
        )
        > 0.75
    )
    assert series.idxmin().year == 1988
    later = pandas.read_csv("later.csv", parse_dates=["time"], index_col="time").pc1
    assert later.rolling(6, center=True).mean().idxmax().year in (1991, 1992)
    assert np.isfinite(output("UWND", "el_nino.nc")).all()
    assert len(output("TIME", "el_nino.nc")) == 12
