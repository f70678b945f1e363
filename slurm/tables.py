"""tables.py strong|weak STATS... or spark SPARK_STATS EOFKIT_STATS: prints times by phase, in seconds."""

import json
import sys
from pathlib import Path
from typing import Any

PHASES = ("load", "solve", "write")


def seconds(stats: Any) -> Any:
    """eofkit's phases on the slowest rank, grouped as Spark's are."""
    slowest = {phase: spread["max"] for phase, spread in stats["seconds"].items()}
    return dict(slowest, load=sum(slowest[phase] for phase in ("open", "plan", "read", "prepare")))


def print_row(*cells: object) -> None:
    print(" ".join(f"{cell:10.3f}" if isinstance(cell, float) else f"{cell!s:>10}" for cell in cells))


def scaling(kind: str, runs: Any) -> None:
    """Efficiency is relative to the first run, and 1 is ideal."""
    print_row("ranks", "points", "solver", "passes", *PHASES, "total", "efficiency")
    costs = [seconds(run)["total"] * (run["ranks"] if kind == "strong" else 1) for run in runs]
    for index, run in enumerate(runs):
        counts = (run[key] for key in ("ranks", "points", "solver", "passes"))
        print_row(*counts, *(seconds(run)[phase] for phase in (*PHASES, "total")), costs[0] / costs[index])


def comparison(spark: Any, eofkit: Any) -> None:
    """Neither tool's start-up is counted."""
    print_row("tool", *PHASES, "total")
    print_row("Spark", *(spark["phases"][phase] for phase in PHASES), sum(spark["phases"].values()))
    print_row("eofkit", *(seconds(eofkit)[phase] for phase in (*PHASES, "total")))


if __name__ == "__main__":
    accounts = [json.loads(Path(name).read_text()) for name in sys.argv[2:]]
    if sys.argv[1] == "spark":
        comparison(*accounts)
    else:
        scaling(sys.argv[1], accounts)
