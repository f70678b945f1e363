"""Merges saved results, and writes results.json, results.md and results.png."""

import argparse
import sys
from pathlib import Path

from peers.plot import save_plot
from peers.results import Results
from peers.table import markdown


def write_report(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    results.save(folder / "results.json")
    table = markdown(results)
    (folder / "results.md").write_text(table)
    save_plot(results, folder / "results.png")
    print(table, end="")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="compare report", description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="JSON files; later ones win where they overlap")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to write in")
    options = parser.parse_args(arguments)
    try:
        results, *later = map(Results.load, options.results)
        for newer in later:
            results.merge(newer)
        write_report(results, options.output)
    except (OSError, ValueError) as error:
        print(f"compare report: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
