"""Texts that are read several times without being held."""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from .._utils.files import changed, check_unchanged, content_versions


class Stream:
    """Every reading gives as many texts, from the same versions of `files`, or else an error.

    Outputs are sized in one reading and filled in another, by kernels that check no bounds.
    """

    def __init__(self, source: Iterable[Any], files: Iterable[Path] = ()) -> None:
        self._source, self._versions = source, content_versions(files)
        self._length: int | None = None

    def __iter__(self) -> Iterator[Any]:
        check_unchanged(self._versions)
        texts, counter = iter(self._source), count()
        try:
            yield from map(itemgetter(0), zip(islice(texts, self._length), counter, strict=False))
        except (OSError, ValueError):
            check_unchanged(self._versions)  # Half a character, say, is only a symptom.
            raise
        check_unchanged(self._versions)
        length = next(counter)
        if self._length not in (None, length) or next(texts, None) is not None:
            raise changed(self._source)
        self._length = length
