"""Take bytes, arrays and words from a vector file. Errors follow "Cannot read FILE: "."""

import io
import math
import struct
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from ..._utils.arrays import Array
from ..._utils.errors import NeedsSetting, most_unpacked, warn
from ...exceptions import VectorFileWarning

_BLOCK = 2**22
_GOOD_FOR_EACH_BAD = 20
_CUT_AT = 48  # word2vec's own tool cuts long words, even inside a character.


class ByteSource:
    """A plain or compressed stream, in which no size is believed before it is checked."""

    def __init__(self, stream: IO[bytes], stored_bytes: int) -> None:
        self.stream, self.stored_bytes = stream, stored_bytes
        self.is_plain = isinstance(stream, io.BufferedReader)

    def expect(self, n_bytes: int, what: str) -> None:
        """Refuse at once what cannot be there, or what would take too long to unpack."""
        end, stored = self.stream.tell() + n_bytes, self.stored_bytes
        fault = f"it is cut short or damaged: {what} would end at byte {end:,}"
        if self.is_plain and end > stored:
            raise ValueError(f"{fault} of {stored:,}.")
        if not self.is_plain and end > most_unpacked(stored):
            raise ValueError(
                f"{fault}, from {stored:,} compressed. If it is whole, unpack it first."
            )

    def read(self, n_bytes: int, what: str) -> bytes:
        if len(data := self.stream.read(n_bytes)) < n_bytes:
            raise ValueError(f"it is cut short or damaged in {what}.")
        return data

    def unpack(self, fields: str, what: str) -> tuple[Any, ...]:
        return struct.unpack(fields, self.read(struct.calcsize(fields), what))

    def skip(self, n_bytes: int, what: str) -> None:
        self.expect(n_bytes, what)
        if n_bytes:  # A compressed stream lets a seek pass its end, but not a read.
            self.stream.seek(n_bytes - 1, io.SEEK_CUR)
            self.read(1, what)

    def fill(self, array: Array, what: str) -> None:
        data = array.reshape(-1).view(np.uint8)
        for start in range(0, len(data), _BLOCK):
            part = data[start : start + _BLOCK].data
            if self.stream.readinto(part) < len(part):  # type: ignore[attr-defined]
                raise ValueError(f"it is cut short or damaged in {what}.")

    def array(self, dtype: str, shape: Sequence[int], what: str) -> Array:
        self.expect(math.prod(shape) * np.dtype(dtype).itemsize, what)
        self.fill(array := np.empty(shape, dtype), what)
        return array

    def mapped(self, dtype: str, shape: Sequence[int], what: str) -> Array:
        start, n_bytes = self.stream.tell(), math.prod(shape) * np.dtype(dtype).itemsize
        self.expect(n_bytes, what)
        mapped = np.memmap(self.stream, dtype, "r", start, tuple(shape))
        self.stream.seek(start + n_bytes)
        return np.asarray(mapped)


class WordDecoder:
    """A few words may be broken, as when a tool has cut them short. Many mean another encoding."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding, self._n_good, self._n_cut = encoding, 0, 0
        self._bad: list[bytes] = []

    def decode(self, words: list[bytes]) -> list[str]:
        return [word.decode() if word.isascii() else self._decode(word) for word in words]

    def _decode(self, word: bytes) -> str:
        encoding = self._encoding or "utf-8"
        try:
            word.decode(encoding)
            self._n_good += 1
        except UnicodeDecodeError as error:
            self._bad.append(word[:40])
            may_be_cut = len(word) >= _CUT_AT or not word[: error.start].isascii()
            self._n_cut += may_be_cut and error.reason == "unexpected end of data"
        return word.decode(encoding, "backslashreplace")

    def finish(self) -> None:
        if not self._bad:
            return
        fault = f"{len(self._bad)} words are not valid {self._encoding or 'UTF-8'}"
        fault += f", such as {self._bad[0]!r}"
        unexplained = len(self._bad) - self._n_cut
        if self._encoding is None and unexplained * _GOOD_FOR_EACH_BAD > self._n_good:
            raise NeedsSetting(
                f'{fault}. Name its encoding, such as encoding="cp1252" or encoding="gb18030", '
                'or pass encoding="utf-8" to keep such bytes as escapes.',
                "encoding",
            )
        warn(f"{fault}. They are kept, with those bytes as escapes.", VectorFileWarning)
