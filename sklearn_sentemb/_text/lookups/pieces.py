"""The look-up of word pieces: the rows that a model's own `tokenizer.json` gives."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from ..._utils.arrays import State
from ..._utils.errors import warn
from ..._utils.params import NONE, integer
from ...exceptions import TruncatedTextWarning
from ..containers import Text
from ..tokenizer import Segmenter, as_compiled, call_tokenizer
from ..tokens import Corpus
from ..word_pieces import word_pieces
from .base import Lookup, Match, ShortReader

UNKNOWN_ID = -2  # In place of a hash. The networks keep -1 for padding.


class PieceLookup(Lookup):
    kind = "word pieces"
    truncation: State | None = None  # As `tokenizer.json` states it, if it keeps only some pieces.

    def __init__(self, definition: bytes, skips_unknown: bool = True) -> None:
        self.pieces, self.skips_unknown = word_pieces(definition), skips_unknown
        self.skipped_id = self.pieces.unknown_id if skips_unknown else None
        super().__init__(self.pieces.vocabulary)

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        return partial(self._match, self.pieces.prepare(_as_strings(texts, tokenizer)))

    def _match(self, encode: Callable[[], Corpus]) -> Match:
        corpus = encode()
        if self.skipped_id is not None:
            corpus.ids[corpus.ids == self.skipped_id] = UNKNOWN_ID
        return Match(corpus)

    def short_reader(self, tokenizer: Segmenter, found: Corpus) -> ShortReader | None:
        if _needs_pretokenising(tokenizer):
            return None
        ids, count_ids, room = found.ids, self.pieces.short_reader(found), self._room(found)
        skipped = self.skipped_id

        def read(text: str) -> bool:
            count = count_ids(text) if len(text) <= room else None
            return count is not None and count <= room and skipped not in ids[:count].tolist()

        return read

    def _room(self, found: Corpus) -> int:
        """The most characters and pieces that the short reader takes."""
        return len(found.ids)

    def to_state(self) -> State:
        definition = np.frombuffer(self.pieces.definition, np.uint8)
        return {"tokenizer_json": definition, "skips_unknown": self.skips_unknown}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(state["tokenizer_json"].tobytes(), state["skips_unknown"])


class TruncatingLookup(PieceLookup):
    """It reads a text's first characters, and of their pieces only the first or the last."""

    kind = "truncated word pieces"

    def __init__(self, definition: bytes, skips_unknown: bool, limits: State) -> None:
        super().__init__(definition, skips_unknown)
        self._limits, self._keeps_end = limits, limits["keeps_end"]
        self._n_characters, self._n_pieces = limits["most_characters"], limits["most_pieces"]
        for most in (self._n_characters, self._n_pieces):
            (NONE | integer(0, 2**63 - 1)).check(most, "The limit on a text's length")
        if self._n_pieces:
            self.truncation = {
                "direction": "Left" if self._keeps_end else "Right",
                "max_length": self._n_pieces,
                "strategy": "LongestFirst",
                "stride": 0,
            }

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        strings = _as_strings(texts, tokenizer)
        starts = [text[: self._n_characters] for text in strings]
        return partial(self._truncated, self.pieces.prepare(starts), starts != strings)

    def _truncated(self, encode: Callable[[], Corpus], is_cut: bool) -> Match:
        corpus, most = self._match(encode).corpus, self._n_pieces
        if most is not None and corpus.lengths.max() > most:
            lengths = np.minimum(corpus.lengths, most)
            starts = corpus.offsets[1:] - lengths if self._keeps_end else corpus.offsets[:-1]
            corpus, is_cut = corpus.ranges(starts, lengths), True
        if is_cut:
            warn(
                f"Some texts were cut, as this table was stored with a limit of {most} tokens. "
                "Load it again from the model's own files to read texts whole.",
                TruncatedTextWarning,
            )
        return Match(corpus)

    def _room(self, found: Corpus) -> int:
        limits = len(found.ids), self._n_characters, self._n_pieces
        return int(min(limit for limit in limits if limit is not None))

    def _reads_in_stretches(self, tokenizer: Segmenter) -> bool:
        return False

    def to_state(self) -> State:
        return super().to_state() | {"limits": self._limits}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(state["tokenizer_json"].tobytes(), state["skips_unknown"], state["limits"])


def _needs_pretokenising(tokenizer: Segmenter) -> bool:
    """Whether the outer tokenizer must run before the word-piece one."""
    compiled = as_compiled(tokenizer)
    return not compiled or compiled.stop_words is not None or callable(compiled.segmenter)


def _as_strings(texts: list[Text], tokenizer: Segmenter) -> list[str]:
    if not isinstance(texts[0], str):
        return list(map(" ".join, texts))
    strings = cast(list[str], texts)
    if not _needs_pretokenising(tokenizer):
        return strings
    return [" ".join(call_tokenizer(tokenizer, text)) if text else "" for text in strings]
