"""A command's keywords and their types, from its table of options.

The build runs this file to write the stub, so it imports nothing but the standard library.
"""

import re
import textwrap
from collections.abc import Callable, Iterable
from typing import NamedTuple

Row = tuple[str, str, str, bool, bool]

NOT_FOR_BATCHES = ("output", "stats", "explain", "ranks", "comm")  # Of the keywords of `prepare`.


class Option(NamedTuple):
    name: str
    form: str  # As in the command's help. Empty for a switch.
    help: str
    is_repeatable: bool
    is_for_one_field: bool


class Keyword(NamedTuple):
    annotation: str  # In the names of _commands.py.
    help: str


# Options that take more than their form says.
_TYPES_BY_NAME = {
    "at": "Listing | Sequence[Listing]",
    "convert": "Listing | Mapping[str, Listing]",
    "grid": "PathOrDataset | Sequence[PathOrDataset]",
    "mask": "str | xr.DataArray",
    "weights": "str | xr.DataArray",
}
# The first that matches the whole form.
_TYPES_BY_FORM = {
    r"": "bool",
    r"[A-Z]+=.*": "str | Sequence[str] | Mapping[str, Any]",
    r"N|P|LEVEL|2\|3": "int",
    r"N\|all": "int | Literal['all']",
    r"F|X|SECONDS|VALUE": "float",
    r"NAME(\[:LEVEL\])?|STEP\|all|DJFM": "str",
    r"NAME\|INDEX|SIZE": "str | int",
    r"DIR|FILE(\.\w+)?": "Path",
    r".*,.*": "Listing",
    r"\w+:\w+": "Range",
    r".*": "Path | float",
}
_OF_A_FIELD = {
    side: Keyword("Mapping[str, Any] | None", f"Keywords for the {side} field alone, such as var and lat")
    for side in ("left", "right")
}
_OF_A_CALL = {
    "ranks": Keyword(
        "int | None", "Run as a local MPI job of this many ranks, or with explain plan for them"
    ),
    "comm": Keyword("Any", "Run on an mpi4py communicator, whose ranks all make the same call"),
    "quiet": Keyword("bool | None", "False prints what the run found and chose"),
    "progress": Keyword(
        "bool | None", "Whether a long call shows a bar; by default in a terminal or notebook"
    ),
}


def by_keyword(rows: Iterable[Row]) -> dict[str, Option]:
    return {row[0].replace("-", "_"): Option(*row) for row in rows if row[0] != "with"}


def keywords_of(function: str, rows_of: Callable[[str], Iterable[Row]]) -> dict[str, Keyword]:
    """Its command's options, and those that Python adds."""
    if function == "batches":
        return {
            name: one for name, one in keywords_of("prepare", rows_of).items() if name not in NOT_FOR_BATCHES
        }
    options = by_keyword(rows_of(function))
    keywords = {
        name: Keyword(f"{_type_of(option)} | None", f"{option.form}: {option.help}".removeprefix(": "))
        for name, option in options.items()
    }
    has_two_fields = any(option.is_for_one_field for option in options.values())
    return (_OF_A_FIELD if has_two_fields else {}) | keywords | _OF_A_CALL


def documented(docstring: str, keywords: dict[str, Keyword]) -> str:
    lines = [
        textwrap.fill(keyword.help, 100, initial_indent=f"    {name:<20}", subsequent_indent=" " * 24)
        for name, keyword in keywords.items()
    ]
    return "\n".join([docstring, "", "Keywords:", *lines])


def _type_of(option: Option) -> str:
    if option.name in _TYPES_BY_NAME:
        return _TYPES_BY_NAME[option.name]
    if re.fullmatch(r"[a-z]\w*(\|[a-z]\w*)+", option.form):
        return f"Literal{option.form.split('|')}"
    kind = next(kind for form, kind in _TYPES_BY_FORM.items() if re.fullmatch(form, option.form))
    return f"{kind} | Sequence[{kind}]" if option.is_repeatable and "=" not in option.form else kind
