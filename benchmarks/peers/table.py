"""The results as Markdown."""

from collections.abc import Iterator

from peers.results import Results, Run

LABELS = {
    "eofkit": "eofkit",
    "eofkit-arpack": "eofkit --solver arpack",
    "spark": "Spark MLlib",
    "numpy": "Hand-tuned NumPy/SciPy",
    "sklearn": "scikit-learn randomized",
    "xeofs": "xeofs",
    "dask": "dask svd_compressed",
    "eofs": "eofs",
}


def markdown(results: Results) -> str:
    machine = results.machine
    parts = [
        f"Time from files to modes, for the whole process, on {machine['cores']} cores of "
        f"{machine['processor']} with {machine['memory_gib']} GiB and a warm page cache. "
        "Each row is the run of median time. Errors are relative, against a float64 reference; the angle "
        "is the largest between the subspaces, in radians."
    ]
    for workload, (points, samples, modes) in results.shapes.items():
        columns = [
            "Tool",
            "Seconds",
            "Range (runs)",
            "÷ eofkit",
            "Peak GB",
            f"Error in s{modes}",
            "Angle",
        ]
        parts.append(f"### `{workload}`: {points:,} points, {samples:,} samples, {modes} modes")
        parts.append(_table(columns, list(_timing_rows(results, workload))))
    if rows := list(_phase_rows(results)):
        columns = [
            "Workload",
            "Tool",
            "Load",
            "Solve",
            "Write",
            "Start and stop",
            "Total",
            "Solve ÷ eofkit's run",
        ]
        parts += ["### The same algorithm, in seconds by phase", _table(columns, rows)]
    parts += ["### Software", _table(["Tool", "Versions", "BLAS kernel"], _software_rows(results))]
    return "\n\n".join(parts) + "\n"


def _table(columns: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _ratio(seconds: float, base: Run | None) -> str:
    return f"{seconds / base.seconds:.2f}" if base and base.status == "ok" else ""


def _error(value: float | None) -> str:
    return "" if value is None else f"{value:.0e}"


def _timing_rows(results: Results, workload: str) -> Iterator[list[str]]:
    typical = results.typical_runs(workload)
    for tool, run in typical.items():
        if run.status == "ok":
            times = [repeat.seconds for repeat in results.runs_of(workload, tool)]
            spread = f"{min(times):.2f} to {max(times):.2f} ({len(times)})"
            timing = [f"{run.seconds:.2f}", spread, _ratio(run.seconds, typical.get("eofkit"))]
        else:
            timing = [f"{run.status} after {run.seconds:.0f}", "", ""]
        errors = [_error(run.last_singular_value_error), _error(run.largest_angle)]
        yield [LABELS[tool], *timing, f"{run.peak_memory_bytes / 1e9:.2f}", *errors]


def _phase_rows(results: Results) -> Iterator[list[str]]:
    for workload in results.shapes:
        typical = results.typical_runs(workload)
        for tool in ("eofkit-arpack", "spark"):
            if (run := typical.get(tool)) and run.status == "ok":
                phases = [run.phases[phase] for phase in ("load", "solve", "write")]
                seconds = [f"{value:.2f}" for value in (*phases, run.seconds - sum(phases), run.seconds)]
                ratio = _ratio(run.phases["solve"], typical.get("eofkit"))
                yield [f"`{workload}`", LABELS[tool], *seconds, ratio]


def _software_rows(results: Results) -> list[list[str]]:
    rows = (
        (LABELS[run.tool], ", ".join(map(" ".join, run.versions.items())), run.blas)
        for run in results.runs
        if run.versions
    )
    return [list(row) for row in dict.fromkeys(rows)]
