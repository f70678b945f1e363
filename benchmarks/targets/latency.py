"""What a network's delay costs each solver, on the three hosts of scripts/local-hosts. It needs root."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from targets.figure import Figure
from targets.program import Bench, Outcome, Words

_CHECKOUT = Path(__file__).parents[2]
_LOCAL_HOSTS = _CHECKOUT / "scripts/local-hosts"
_NO_NAMESPACES = 77
# Adding a delay takes a relay, whose own cost the second network shows.
_NETWORKS: dict[str, Words] = {"direct": [], "relayed": ["--delay", 0], "1 ms added": ["--delay", 1]}


def latency(bench: Bench) -> Iterator[Figure]:
    if subprocess.run([_LOCAL_HOSTS, "true"]).returncode == _NO_NAMESPACES:
        return  # It has said why.
    for network in _NETWORKS:
        seconds = float(_on_hosts(bench, network, sys.executable, _CHECKOUT / "tests/cluster/round_trip.py"))
        yield Figure(f"{network}: round trip, ms", 1000 * seconds)

    shape = "time=1000,depth=2,lat=180,lon=288"
    field = bench.synth("field.nc", "--shape", shape, "--land", 0.3, "--noise", 0.01, "-k", 60)
    for solver in ("block", "gram", "arpack", "randomized"):
        arguments = [field, "-k", 20, "--solver", solver]
        runs = bench.medians({network: partial(_eof, bench, network, arguments) for network in _NETWORKS})
        for network, run in runs.items():
            solve, total = (run.stats["seconds"][phase]["max"] for phase in ("solve", "total"))
            counts = f"{run.stats['passes']} passes, {run.stats['collectives']} collectives"
            detail = f"{solve:.2f} s solving, {run.seconds:.2f} s with the launch; {counts}"
            yield Figure(f"{solver}, {network}: seconds", total, detail=detail)


def _on_hosts(bench: Bench, network: str, *words: object) -> str:
    command = ["timeout", bench.time_limit, _LOCAL_HOSTS, *_NETWORKS[network], *words]
    return subprocess.check_output(list(map(str, command)), text=True)


def _eof(bench: Bench, network: str, arguments: Words) -> Outcome:
    stats = bench.scratch / "stats.json"
    options = ["-q", "--threads", 1, "--stats", stats, "-o", bench.scratch / "modes.nc"]
    start = time.perf_counter()
    _on_hosts(bench, network, "mpirun", "-n", 3, bench.eofkit, "eof", *arguments, *options)
    return Outcome(time.perf_counter() - start, json.loads(stats.read_text()))
