"""Saving, merging and tabulating runs."""

from pathlib import Path

import pytest
from peers.results import Results, Run
from peers.table import markdown


def results_of(*runs: tuple[str, str, float], cores: int = 2, points: int = 1000) -> Results:
    machine = {"processor": "Some CPU", "cores": cores, "memory_gib": 8}
    records = [Run("cfsr", tool, status, seconds, 10**9) for tool, status, seconds in runs]
    return Results(machine, {"cfsr": [points, 100, 20]}, records)


def test_merging_keeps_other_tools_and_replaces_repeated_ones(tmp_path: Path) -> None:
    results_of(("eofkit", "ok", 5), ("numpy", "ok", 9)).save(tmp_path / "results.json")
    merged = Results.load(tmp_path / "results.json")
    merged.merge(results_of(("eofkit", "ok", 2), ("eofkit", "ok", 3)))
    assert merged == results_of(("numpy", "ok", 9), ("eofkit", "ok", 2), ("eofkit", "ok", 3))


@pytest.mark.parametrize("other", [results_of(cores=4), results_of(points=10)])
def test_other_machines_and_sizes_do_not_merge(other: Results) -> None:
    with pytest.raises(ValueError, match="cannot mix"):
        results_of().merge(other)


def test_the_table_gives_medians_and_never_hides_a_bad_run() -> None:
    eofkit = [("eofkit", "ok", seconds) for seconds in (9, 1, 2)]
    table = markdown(results_of(*eofkit, ("numpy", "ok", 7), ("eofs", "ok", 1), ("eofs", "timed out", 60)))
    assert "| eofkit | 2.00 | 1.00 to 9.00 (3) | 1.00 |" in table
    assert "| 7.00 | 7.00 to 7.00 (1) | 3.50 |" in table
    assert "| eofs | timed out after 60 |  |  |" in table
