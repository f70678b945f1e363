"""The results as a bar chart, with a panel for each workload."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from peers.results import Results, Run
from peers.table import LABELS

_EOFKIT_COLOUR, _PEER_COLOUR = "#0b6fb8", "#a9b1b9"

# One very slow tool would flatten every other bar, so bars are cut at this multiple of the median time.
_LONGEST_BAR = 5


def save_plot(results: Results, path: Path) -> None:
    panels = {name: runs for name in results.shapes if (runs := list(results.typical_runs(name).values()))}
    height = 1 + sum(0.6 + 0.24 * len(runs) for runs in panels.values())
    figure = Figure(figsize=(8, height), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=[len(runs) for runs in panels.values()])
    for axes, (name, runs) in zip(grid[:, 0], panels.items(), strict=True):
        points, samples, modes = results.shapes[name]
        axes.set_title(
            f"{name}: {points:,} points, {samples:,} samples, {modes} modes",
            loc="left",
            fontsize=11,
            fontweight="bold",
        )
        _draw_bars(axes, runs)
    machine = results.machine
    figure.suptitle(f"From files to modes on {machine['cores']} cores of {machine['processor']}")
    figure.savefig(path, dpi=130)


def _draw_bars(axes: Axes, runs: list[Run]) -> None:
    limit = _LONGEST_BAR * runs[len(runs) // 2].seconds
    bars = axes.barh(
        [LABELS[run.tool] for run in runs],
        [min(run.seconds, limit) if run.status == "ok" else 0 for run in runs],
        color=[_EOFKIT_COLOUR if run.tool.startswith("eofkit") else _PEER_COLOUR for run in runs],
    )
    axes.bar_label(bars, [_caption(run, limit) for run in runs], padding=4, fontsize=9)
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _caption(run: Run, limit: float) -> str:
    if run.status != "ok":
        return f"{run.status} after {run.seconds:.0f} s"
    return f"{run.seconds:.1f} s" + (" (bar cut short)" if run.seconds > limit else "")
