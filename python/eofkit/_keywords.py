"""From keywords to the text of the library's options."""

import difflib
import os
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from eofkit import _core
from eofkit._signatures import Option, by_keyword

Settings = list[tuple[str, str]]


@cache
def options_of(command: str) -> dict[str, Option]:
    return by_keyword(_core.options(command))


def take_fields(command: str, keywords: dict[str, object]) -> list[dict[str, object]]:
    """Moves those of the left and of the right field out of `keywords`. One that stands alone is for both."""
    options = options_of(command)
    shared = {
        name: keywords.pop(name) for name in options if options[name].is_for_one_field and name in keywords
    }
    fields = []
    for side in ("left", "right"):
        if (own := keywords.pop(side, None)) is None:
            own = {}
        if not isinstance(own, Mapping):
            raise TypeError(f"{side} takes a dict of keywords, and not this {type(own).__name__}.")
        given = {name: value for name, value in own.items() if value is not None}
        if wrong := [name for name in given if name in options and not options[name].is_for_one_field]:
            raise TypeError(f"{wrong[0]} is for both fields, so give it outside {side}.")
        fields.append(shared | given)
    return fields


def settings_for(command: str, keywords: Mapping[str, object]) -> Settings:
    """None leaves an option as it is."""
    options = options_of(command)
    settings = []
    for keyword, value in keywords.items():
        if keyword not in options:
            meant = difflib.get_close_matches("modes" if keyword in ("k", "neofs") else keyword, options, 1)
            guesses = [f" Did you mean {name!r}?" for name in meant]
            raise TypeError(f"{command}() got an unexpected keyword argument {keyword!r}.{''.join(guesses)}")
        if value is None:
            continue
        try:
            settings += [(options[keyword].name, text) for text in _texts(options[keyword], value)]
        except TypeError:
            form = options[keyword].form or "True or False"
            raise TypeError(f"{keyword} takes {form}, and not this {type(value).__name__}.") from None
    return settings


def _texts(option: Option, value: object) -> Iterator[str]:
    if not option.form:
        if not isinstance(value, bool | np.bool_):
            raise TypeError
        yield "true" if value else "false"
    elif option.is_repeatable and isinstance(value, Mapping):
        for key, item in value.items():
            separator = {"grib": "/", "convert": ","}.get(option.name, ":")
            yield f"{key}={_joined(_as_slice(item) if option.name == 'isel' else item, separator)}"
    elif "=" in option.form and isinstance(value, Mapping):
        yield ",".join(f"{key}={_word(item)}" for key, item in value.items())
    elif option.name == "at" and isinstance(value, list | tuple | np.ndarray):
        # Each place is a pair or its text, and a lone pair needs no list.
        are_places = all(np.ndim(item) > 0 or "," in str(item) for item in value)
        yield from (_joined(place, ",") for place in (value if are_places else [value]))
    elif option.name == "convert" and isinstance(value, list | tuple) and "=" not in _joined(value, ","):
        yield _joined(value, ",")
    elif option.is_repeatable and (isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1):
        yield from map(_word, value)  # type: ignore[call-overload]
    elif option.name == "sign" and isinstance(value, list | tuple) and value:
        yield f"{_joined(value[:-1], ',')}:{_word(value[-1])}"
    else:
        yield _joined(value, "," if "," in option.form else ":")


def _as_slice(item: object) -> object:
    """As xarray's `isel` means it. A list there is of indices, and must not pass for a range."""
    if isinstance(item, list):
        raise TypeError
    return slice(item, int(item) + 1 or None) if isinstance(item, int | np.integer) else item


def _joined(value: object, separator: str) -> str:
    if isinstance(value, slice):
        value = (value.start, value.stop, value.step)[: 2 if value.step is None else 3]
    # Where a range is wanted, the items of these must not pass for its ends.
    is_listing = isinstance(value, range | set) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if isinstance(value, list | tuple) or (is_listing and separator == ","):
        return separator.join(map(_word, value))  # type: ignore[call-overload]
    return _word(value)


def _word(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, np.datetime64):
        return str(value)[: len("2000-01-01T00:00:00")]
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if isinstance(value, int | float | np.integer | np.floating):
        return str(value)
    if getattr(value, "shape", None) == ():  # Such as data.lat.max().
        return _word(np.asarray(value)[()])
    raise TypeError
