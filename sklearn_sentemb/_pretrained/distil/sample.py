"""Choose what the teacher reads: short windows of the texts, and no more than it can in minutes."""

import re
import zlib
from collections.abc import Iterable

import numpy as np

from ..._text.containers import Text
from ..._utils.strings import without_surrogates

MOST_CHARACTERS = 10_000_000
# Up to 400 characters, ending at white space if there is any.
_WINDOW = re.compile(r"\S.{0,399}(?!\S)|\S.{0,399}", re.DOTALL)


def _fingerprint(window: str) -> tuple[int, str]:
    return zlib.crc32(window.encode()), window


def _first_by_fingerprint(windows: Iterable[str]) -> list[str]:
    ordered = sorted(windows, key=_fingerprint)
    sizes = np.cumsum(list(map(len, ordered)))
    return ordered[: np.searchsorted(sizes, MOST_CHARACTERS, side="right")]


def sample_windows(texts: Iterable[Text]) -> list[str]:
    """Distinct windows. Their content chooses them, so the folds of a search choose alike."""
    kept: set[str] = set()
    size = 0
    for text in texts:
        whole = without_surrogates(text if isinstance(text, str) else " ".join(text))
        for window in _WINDOW.findall(whole.strip()):
            kept.add(window)
            size += len(window)
            if size > 3 * MOST_CHARACTERS:  # Memory stays bounded, however many texts come.
                kept, size = set(_first_by_fingerprint(kept)), MOST_CHARACTERS
    return _first_by_fingerprint(kept)
