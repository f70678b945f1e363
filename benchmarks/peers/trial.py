"""One run of one tool, measured and checked."""

import math
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

from peers.diff import difference
from peers.job import Job
from peers.launch import TOOLS, Setup, Tool
from peers.measure import measure
from peers.modes import Modes, read_modes
from peers.results import Run


def is_right(tool: Tool, modes: Modes, reference: Modes) -> bool:
    """Randomized tools answer for the direction of the first mode alone; exact ones for every mode."""
    if len(modes.s) != len(reference.s):
        return False
    found = difference(modes, reference)
    directions = found if tool.exact else difference(modes.leading(1), reference)
    # An error in a singular value goes as the square of the angle of its vectors.
    allowed_angle = math.sqrt(tool.allowed_error)
    return max(found.singular_values) <= tool.allowed_error and directions.largest_angle <= allowed_angle


def run_trial(
    workload: str, tool_name: str, job: Job, setup: Setup, reference: Modes, time_limit: float, log: Path
) -> Run:
    tool = TOOLS[tool_name]
    warm_page_cache(job.inputs)
    measured = measure(tool.command(job, setup), setup.cores, time_limit, log)
    run = Run(workload, tool_name, date=date.today().isoformat(), **asdict(measured))
    if run.status != "ok":
        return run
    try:
        if job.stats:
            run = replace(run, **tool.parse_account(job.stats.read_text()))
        modes = read_modes(job.output)
        found = difference(modes, reference)
    except (OSError, ValueError) as error:
        return replace(run, status="wrong answer", details={"reason": str(error)})
    return replace(
        run,
        status="ok" if is_right(tool, modes, reference) else "wrong answer",
        last_singular_value_error=found.singular_values[-1],
        largest_angle=found.largest_angle,
    )


def warm_page_cache(paths: list[Path]) -> None:
    buffer = bytearray(1 << 24)
    for path in paths:
        with path.open("rb") as file:
            while file.readinto(buffer):
                pass
