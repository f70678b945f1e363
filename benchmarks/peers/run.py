"""Times each tool on each workload. Runs already saved in the output folder are not repeated."""

import argparse
import hashlib
import os
import platform
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import psutil

from peers.arguments import positive
from peers.job import Job
from peers.launch import TOOLS, Setup, default_eofkit
from peers.modes import Modes, read_modes, write_modes
from peers.reference import reference_modes
from peers.report import write_report
from peers.results import Results
from peers.trial import run_trial
from peers.workloads import CACHE, WORKLOADS, Workload


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="compare run", description=__doc__)
    add = parser.add_argument
    add("--tools", nargs="+", choices=TOOLS, default=list(TOOLS), metavar="TOOL", help="of %(choices)s")
    add(
        "--workloads",
        nargs="+",
        choices=WORKLOADS,
        default=list(WORKLOADS),
        metavar="NAME",
        help="of %(choices)s",
    )
    add("--scale", type=positive(float), default=1.0, help="of the full size, for generated workloads")
    add("--data", type=Path, help="a folder with a subfolder for each workload; absent ones are generated")
    add("--repeats", type=positive(int), default=3, help="the median is reported (default: 3)")
    add("--time-limit", type=positive(float), default=600, metavar="SECONDS", help="a run (default: 600)")
    add("--cores", type=positive(int), default=2, help="how many every tool is confined to (default: 2)")
    add("--ranks", type=positive(int), help="eofkit's MPI ranks (default: one a core)")
    add("--eofkit", type=Path, default=default_eofkit(), help="default: $EOFKIT or build/bin/eofkit")
    add("--rerun", action="store_true", help="discard saved runs of the chosen tools and workloads")
    add("-o", "--output", type=Path, default=Path("build/comparison"), help="folder (default: %(default)s)")
    options = parser.parse_args(arguments)
    if options.cores > len(os.sched_getaffinity(0)):
        parser.error(f"only {len(os.sched_getaffinity(0))} cores are available")
    if any(tool.startswith("eofkit") for tool in options.tools) and not options.eofkit.is_file():
        parser.error(f"{options.eofkit} does not exist: build it, or name it with --eofkit")
    options.data = options.data or CACHE / f"workloads-{options.scale:g}"
    return options


def _describe_machine(cores: int) -> dict[str, Any]:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": cores,
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
    }


def _cached_reference(job: Job) -> Modes:
    files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in job.inputs]
    key = hashlib.sha256(repr((files, job.variable, job.weights, job.modes)).encode()).hexdigest()
    path = CACHE / "references" / f"{key[:16]}.h5"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".partial")
        write_modes(draft, reference_modes(job))
        draft.replace(path)
    return read_modes(path)


def _run_workload(workload: Workload, results: Results, setup: Setup, options: argparse.Namespace) -> None:
    print(f"{workload.name}: preparing the data and the reference", file=sys.stderr)
    workload.generate_if_absent(options.data, options.scale)
    reference = _cached_reference(workload.job(options.data, options.output))
    results.add_workload(workload.name, [len(reference.u), len(reference.v), workload.modes])
    if options.rerun:
        for tool in options.tools:
            results.forget(workload.name, tool)
    # Tools take turns, so that a slow spell of the machine falls on all of them.
    for repeat in range(options.repeats):
        for tool in options.tools:
            earlier = results.runs_of(workload.name, tool)
            if len(earlier) > repeat or any(run.status != "ok" for run in earlier):
                continue
            log = options.output / "logs" / f"{workload.name}-{tool}.log"
            with tempfile.TemporaryDirectory(dir=options.output.absolute()) as scratch:
                job = workload.job(options.data, Path(scratch))
                run = run_trial(workload.name, tool, job, setup, reference, options.time_limit, log)
            results.runs.append(run)
            results.save(options.output / "results.json")
            outcome = "" if run.status == "ok" else f", {run.status}: see {log}"
            print(f"{workload.name}: {tool} {run.seconds:.1f} s{outcome}", file=sys.stderr)


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    cores = sorted(os.sched_getaffinity(0))[: options.cores]
    setup = Setup(options.eofkit, cores, options.ranks or len(cores))
    results = Results(_describe_machine(len(cores)))
    try:
        (options.output / "logs").mkdir(parents=True, exist_ok=True)
        if (saved := options.output / "results.json").exists():
            results.merge(Results.load(saved))
        for name in options.workloads:
            _run_workload(WORKLOADS[name], results, setup, options)
        write_report(results, options.output)
    except (OSError, ValueError) as error:
        print(f"compare run: {error}", file=sys.stderr)
        return 2
    return int(any(run.status in ("failed", "wrong answer") for run in results.runs))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
