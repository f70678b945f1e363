"""The bar that a long call shows."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

ShowProgress = Callable[[str, float], None]  # The activity, and the fraction done or a negative number.

_DELAY = 1.0  # Seconds. Shorter calls show nothing.
_KNOWN = "eofkit: {desc} |{bar:30}| {percentage:3.0f}% [{elapsed}]"
_UNKNOWN = "eofkit: {desc} [{elapsed}]"


@contextmanager
def progress_bar(is_wanted: bool | None) -> Iterator[ShowProgress]:
    """None shows it where someone is watching. It is text, which a notebook draws without widgets."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if is_wanted is None:
        is_wanted = is_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not is_wanted:
        yield lambda _activity, _fraction: None
        return
    stream = sys.stdout if is_notebook else sys.stderr  # Notebooks paint the other red.
    columns, lines = shutil.get_terminal_size()  # tqdm draws nothing on a terminal that reports no size.
    timing = {"delay": _DELAY, "miniters": 0, "mininterval": 0.2}
    with _Bar(total=1, file=stream, leave=False, ncols=columns - 1, nrows=lines, **timing) as bar:

        def show(activity: str, fraction: float) -> None:
            bar.bar_format = _UNKNOWN if fraction < 0 else _KNOWN
            bar.set_description_str(activity, refresh=False)
            bar.n = min(max(fraction, 0), 1)
            bar.update(0)

        yield show


class _Bar(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # No thread of its own, which would outlive the call.
