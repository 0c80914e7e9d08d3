"""Keywords, as the library's options."""

import datetime
import functools
import os
from collections.abc import Iterator, Mapping
from ctypes import Array, c_char_p

import numpy as np

from ._library import OPTION_LIST, Option, OptionSet, encode, library


@functools.cache
def _types(option_set: OptionSet) -> dict[str, int]:
    types: dict[str, int] = {}
    option = Option()
    while library.tgpipe_option_at(option_set, len(types), option):
        types[option.name.decode()] = option.type
    return types


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return str(value.astimezone(datetime.timezone.utc).replace(tzinfo=None))
    if isinstance(value, np.datetime64):
        return str(value + np.timedelta64(0, "s")).replace("T", " ")
    if isinstance(value, datetime.date) and not isinstance(value, datetime.datetime):
        return f"{value} 00:00:00"
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return ",".join(map(_text, value))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _words(types: Mapping[str, int], keywords: Mapping[str, object]) -> Iterator[str]:
    for keyword, value in keywords.items():
        name = keyword.replace("_", "-")
        if value is False and f"no-{name}" in types:
            yield f"no-{name}"
        elif types.get(name) == OPTION_LIST and isinstance(value, list | tuple):
            yield from (f"{name}={_text(item)}" for item in value)
        elif value is not None:
            yield f"{name}={_text(value)}"


def option_list(option_set: OptionSet | None, keywords: Mapping[str, object]) -> Array[c_char_p]:
    """A keyword whose value is None is left out."""
    words = [encode(word) for word in _words({} if option_set is None else _types(option_set), keywords)]
    return (c_char_p * (len(words) + 1))(*words)
