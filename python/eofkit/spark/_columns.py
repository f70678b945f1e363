"""Finding and naming columns, whatever characters their names have."""

import re
from collections.abc import Callable, Iterable

from pyspark.sql import Column, DataFrame, functions

# The best comes first, as in dataset/pivot/column_roles.cpp.
TIME_NAMES = ("time", "valid_time", "datetime", "date_time", "timestamp", "time_stamp", "date", "dates")


def named(name: str) -> Column:
    """A dot in the name does not stand for a struct's field."""
    return functions.col(f"`{name.replace('`', '``')}`")


def positions_of(frame: DataFrame, name: str) -> list[int]:
    """Of the columns that the command would take for this name: the same, or else of the same usual form."""
    forms: list[Callable[[str], str]] = [str, str.lower, usual_form]
    for form in forms:
        if found := [i for i, column in enumerate(frame.columns) if form(column) == form(name)]:
            return found
    return []


def usual_form(name: str) -> str:
    """Of "Valid Time (UTC)", it is valid_time."""
    return re.sub("[ ./-]", "_", re.split(r"[(\[]", name)[0].strip().lower())


def unused(name: str, taken: Iterable[str]) -> str:
    """Spark takes names that differ only in case for one."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name += "_2"
    return name
