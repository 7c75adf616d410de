"""The look-up of word pieces: the rows that a model's own `tokenizer.json` gives."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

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

_UNKNOWN = -2  # In place of a hash. The networks keep -1 for padding.


class Reading(NamedTuple):
    """What a model does with a text, beyond cutting it into pieces."""

    skips_unknown: bool = True
    most_characters: int | None = None
    most_pieces: int | None = None
    keeps_end: bool = False  # Of a text with more pieces.


class PieceLookup(Lookup):
    kind = "word pieces"

    def __init__(self, definition: bytes, reading: Reading) -> None:
        for most in (reading.most_characters, reading.most_pieces):
            (NONE | integer(0, 2**63 - 1)).check(most, "The limit on a text's length")
        self.pieces, self.reading = word_pieces(definition), reading
        super().__init__(self.pieces.vocabulary)

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        strings = _as_strings(texts, tokenizer)
        most = self.reading.most_characters
        if is_cut := most is not None and max(map(len, strings)) > most:
            strings = [text[:most] for text in strings]
        return partial(self._match, self.pieces.prepare(strings), is_cut)

    def _match(self, encode: Callable[[], Corpus], is_cut: bool) -> Match:
        corpus, most = encode(), self.reading.most_pieces
        if most is not None and corpus.lengths.max() > most:
            corpus, is_cut = _truncated(corpus, most, self.reading.keeps_end), True
        if is_cut:
            warn(
                f"Some texts were cut, as this table was stored with a limit of {most} tokens. "
                "Load it again from the model's own files to read texts whole.",
                TruncatedTextWarning,
            )
        if self.reading.skips_unknown and self.pieces.unknown_id is not None:
            corpus.ids[corpus.ids == self.pieces.unknown_id] = _UNKNOWN
        return Match(corpus)

    def short_reader(self, tokenizer: Segmenter, found: Corpus) -> ShortReader | None:
        if _needs_pretokenising(tokenizer):
            return None
        ids, count_ids, room = found.ids, self.pieces.short_reader(found), len(found.ids)
        limits = room, self.reading.most_characters, self.reading.most_pieces
        most = min(limit for limit in limits if limit is not None)
        skipped = self.pieces.unknown_id if self.reading.skips_unknown else None

        def read(text: str) -> bool:
            count = count_ids(text) if len(text) <= most else None
            return count is not None and count <= most and skipped not in ids[:count].tolist()

        return read

    def _reads_in_stretches(self, tokenizer: Segmenter) -> bool:
        has_limit = (self.reading.most_characters, self.reading.most_pieces) != (None, None)
        return not has_limit and super()._reads_in_stretches(tokenizer)

    def to_state(self) -> State:
        definition = np.frombuffer(self.pieces.definition, np.uint8)
        return {"tokenizer_json": definition, "reading": self.reading._asdict()}

    @classmethod
    def from_state(cls, state: State) -> Lookup:
        return cls(state["tokenizer_json"].tobytes(), Reading(**state["reading"]))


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


def _truncated(corpus: Corpus, most: int, keeps_end: bool) -> Corpus:
    lengths = np.minimum(corpus.lengths, most)
    starts = corpus.offsets[1:] - lengths if keeps_end else corpus.offsets[:-1]
    return corpus.ranges(starts, lengths)
