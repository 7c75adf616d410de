"""Decode a vector file's words, telling a few broken ones from a file in another encoding."""

from ..._utils.warn import warn
from ...exceptions import VectorFileWarning

_GOOD_FOR_EACH_BAD = 20
_CUT_AT = 48  # Tools cut words at 50 bytes or more, even inside a character.


class WordDecoder:
    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding
        self._n_good = 0  # Words that are evidence of the encoding: valid, and not ASCII.
        self._n_bad = self._n_stumps = 0
        self._example = b""

    def decode(self, words: list[bytes]) -> list[str]:
        return [word.decode() if word.isascii() else self._decode(word) for word in words]

    def _decode(self, word: bytes) -> str:
        encoding = self._encoding or "utf-8"
        try:
            text = word.decode(encoding)
        except UnicodeDecodeError as error:
            stem = word[: error.start]
            is_stump = error.reason == "unexpected end of data" and (
                len(word) >= _CUT_AT or not stem.isascii()
            )
            self._n_bad += 1
            self._n_stumps += is_stump
            self._example = self._example or word
            return word.decode(encoding, "backslashreplace")
        self._n_good += 1
        return text

    def finish(self) -> None:
        if not self._n_bad:
            return
        fault = f"{self._n_bad} words are not valid {self._encoding or 'UTF-8'}"
        fault += f", such as {self._example[:40]!r}"
        unexplained = self._n_bad - self._n_stumps
        if self._encoding is None and unexplained * _GOOD_FOR_EACH_BAD > self._n_good:
            raise ValueError(
                f'{fault}. Name its encoding, such as encoding="cp1252" or encoding="gb18030", '
                'or pass encoding="utf-8" to keep such bytes as escapes.'
            )
        warn(f"{fault}. They are kept, with those bytes as escapes.", VectorFileWarning)
