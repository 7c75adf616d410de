"""Cut a very long text where that changes no token, so that work on it needs little memory."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from .containers import BATCH_CHARACTERS, Text

_SEARCHED = 2**14  # Characters before the end of a full stretch.
_CONTEXT = 500
_TRIES = 16
_SPACE = re.compile(r"(?<!\s)\s")

Cutter = Callable[[str], list[Any]]  # From a text to its tokens, or their ids.


def is_long(text: Text) -> bool:
    """Such a text is the last of its batch."""
    return isinstance(text, str) and len(text) > BATCH_CHARACTERS


def _is_clean(text: str, place: int, cut: Cutter) -> bool:
    before, after = text[place - _CONTEXT : place], text[place : place + _CONTEXT]
    return cut(before) + cut(after) == cut(before + after)


def stretches(text: str, cut: Cutter) -> Iterator[str]:
    """Only a token of thousands of characters may be cut in two."""
    start = 0
    while (limit := start + BATCH_CHARACTERS) < len(text):
        spaces = (space.start() for space in _SPACE.finditer(text, limit - _SEARCHED, limit))
        places = chain(islice(spaces, _TRIES), range(limit, limit - 4 * _TRIES, -1))
        end = next((place for place in places if _is_clean(text, place, cut)), limit)
        yield text[start:end]
        start = end
    yield text[start:]
