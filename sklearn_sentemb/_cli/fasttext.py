"""fastText's files of labelled texts, whose lines look like "__label__pos great film"."""

import re
import warnings
from collections.abc import Iterator

from .._text.files import TextFiles
from .header import Row

PREFIX = "__label__"
COLUMNS = ["label", "text"]
_LABEL = re.compile(rf"(?<!\S){PREFIX}([^\s,]+)(?:\s?,)?\s*")


def fasttext_rows(lines: Iterator[str]) -> Iterator[Row]:
    """Several labels on a line become a list of tags."""
    yield 0, COLUMNS
    for number, line in enumerate(lines, 1):
        yield number, [", ".join(_LABEL.findall(line)), _LABEL.sub("", line).strip()]


class UnlabelledFiles(TextFiles):
    """A corpus without its labels, which are no words."""

    _has_warned = False

    def __iter__(self) -> Iterator[str]:
        for line in super().__iter__():
            if PREFIX in line and not self._has_warned:
                warnings.warn(f"fastText's {PREFIX} words were left out.", stacklevel=1)
                self._has_warned = True
            yield _LABEL.sub("", line) if PREFIX in line else line
