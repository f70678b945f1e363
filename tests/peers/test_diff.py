"""The diff command and the check of answers, on modes whose differences are known exactly."""

import json
import math
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from peers import diff
from peers.launch import TOOLS
from peers.modes import Modes, write_modes
from peers.trial import is_right

BASE = Modes(np.eye(8, 3), np.array([4.0, 2.0, 1.0]), np.eye(5, 3))


def tilted(mode: int, angle: float) -> Modes:
    """BASE, with one spatial vector turned out of the span of the others."""
    u = BASE.u.copy()
    u[mode, mode], u[-1, mode] = math.cos(angle), math.sin(angle)
    return replace(BASE, u=u)


def run_diff(folder: Path, modes: Modes, *options: str) -> int:
    write_modes(folder / "first.h5", modes)
    write_modes(folder / "second.h5", BASE)
    return diff.main([str(folder / "first.h5"), str(folder / "second.h5"), *options])


@pytest.mark.parametrize("angle", [1e-10, 0.3, 1.5])
def test_reports_the_planted_angle_and_difference(
    angle: float, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    assert run_diff(tmp_path, replace(tilted(2, angle), s=np.array([4, 2.5, 0.9])), "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["singular_values"] == pytest.approx([0, 0.25, 0.1])
    assert report["spatial_angles"][-1] == pytest.approx(angle, rel=1e-5)
    assert max(report["temporal_angles"]) < 1e-14


def test_signs_and_mixing_within_the_subspace_do_not_count(tmp_path: Path) -> None:
    mixing = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, -1]])
    assert run_diff(tmp_path, Modes(BASE.u @ mixing, BASE.s, -BASE.v), "--tol", "1e-12") == 0


@pytest.mark.parametrize(
    "modes",
    [
        tilted(2, 1e-3),
        replace(BASE, s=BASE.s * [1, 1, 1.001]),
        replace(BASE, v=np.eye(5)[:, [0, 1, 4]]),
        replace(BASE, u=BASE.u[:, [0, 1, 1]]),
    ],
    ids=["U", "S", "V", "repeated vector"],
)
def test_tolerance_applies_to_the_chosen_modes(modes: Modes, tmp_path: Path) -> None:
    assert run_diff(tmp_path, modes, "--tol", "1e-4") == 1
    assert run_diff(tmp_path, modes, "--tol", "1e-4", "-k", "2") == 0


@pytest.mark.parametrize(
    ("modes", "message"),
    [(replace(BASE, u=np.eye(9, 3)), "9 by 5 and 8 by 5"), (replace(BASE, s=BASE.s * np.nan), "NaN")],
)
def test_refuses_what_cannot_be_compared(
    modes: Modes, message: str, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    assert run_diff(tmp_path, modes) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["absent.h5", "empty.h5"])
def test_names_an_unusable_file(name: str, tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    h5py.File(tmp_path / "empty.h5", "w").close()
    assert diff.main([str(tmp_path / name)] * 2) == 2
    assert name in capsys.readouterr().err


@pytest.mark.parametrize(
    ("modes", "exact", "randomized"),
    [
        (BASE, True, True),
        (replace(BASE, s=BASE.s * 1.01), False, True),
        (replace(BASE, s=BASE.s * 1.5), False, False),
        (tilted(2, 0.5), False, True),
        (tilted(0, 0.5), False, False),
        (BASE.leading(2), False, False),
    ],
)
def test_each_tool_is_held_to_its_own_accuracy(modes: Modes, exact: bool, randomized: bool) -> None:
    assert is_right(TOOLS["spark"], modes, BASE) == exact
    assert is_right(TOOLS["sklearn"], modes, BASE) == randomized
