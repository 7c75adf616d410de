"""Words that are put together from the pieces of a `tokenizer.json`, as an ONNX graph can do too.

Each piece has a fixed spelling, with a space wherever a word ends. A text's words are those of its
pieces' spellings, so they hardly depend on which pieces there are.
"""

import json
import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice

import numpy as np

from .._kernels.tokens import DOT_ABOVE, DROPPED, LETTER, MARK, QUOTE_LIKE, SPACE, spell
from .._utils.arrays import Array, offsets_of
from .._utils.threads import cached_property
from .characters import folded_forms, kinds, lower_cases, to_code_points
from .containers import Texts, count_texts, joined
from .tokens import Corpus, pack
from .word_pieces import word_pieces

LONGEST_WORD = 32  # The graph takes a step for each character. Any further ones are not read.
_UNKNOWN = "\ufffd"
# Unicode's first plane without surrogates and private use, and the emoji.
_RANGES = (0, 0xD800), (0xF900, 0x10000), (0x1F000, 0x1FB00)
_SAME = {"ς": "σ", "’": "'"}
_SPACE_MARKS = str.maketrans("▁ĠĊ", "   ")  # SentencePiece's and GPT-2's.
_TEXTS_READ, _CHARACTERS_READ = 2000, 1000
_MOST_UNKNOWN_TEXTS = 0.01


@dataclass(frozen=True)
class Pieces:
    spellings: Corpus  # For each id, code points.
    ids: Callable[[list[str]], Corpus]
    definition: Callable[[], bytes]

    @cached_property
    def _longest(self) -> int:
        return int(self.spellings.lengths.max())

    def spell(self, texts: list[str]) -> tuple[Array, Array]:
        """The spellings of the texts' pieces, as `pack` gives texts."""
        return self.spell_ids(self.ids(texts))

    def spell_ids(self, texts: Corpus) -> tuple[Array, Array]:
        chars = np.empty(len(texts.ids) * self._longest, np.uint32)
        spell(
            (self.spellings.ids, self.spellings.offsets),
            *texts,
            chars,
            bounds := np.zeros_like(texts.offsets),
        )
        (chars := chars[: bounds[-1]]).setflags(write=False)
        return chars, bounds


def _spellings(characters: str) -> Corpus:
    """In lower case. A letter joins its neighbours, and any other character stands alone."""

    def plain(character: str) -> str:
        form = unicodedata.normalize("NFKC", character)
        return _SAME.get(form, form) if len(form) == 1 else character

    chars = lower_cases()[to_code_points("".join(map(plain, characters)))]
    roles, its_kinds = folded_forms(lowercase=True)[chars], kinds()[chars]
    is_kept = (roles < DOT_ABOVE) & (roles != DROPPED)
    chars = np.where(roles == QUOTE_LIKE, ord("'"), np.where(its_kinds == SPACE, ord(" "), chars))
    is_alone = ~np.isin(kinds()[chars], [LETTER, MARK, SPACE])
    padded = np.pad(chars[:, None], ((0, 0), (1, 1)), constant_values=ord(" "))
    is_written = np.column_stack([is_alone, is_kept, is_alone]) & is_kept[:, None]
    return Corpus(padded[is_written].astype(np.uint32), offsets_of(is_written.sum(axis=1)))


@cache
def _alphabet() -> tuple[str, Array]:
    """The characters that are pieces, and each code point's id. The last is for all higher ones."""
    codes = np.concatenate([np.arange(*one) for one in _RANGES])
    ids = np.full(codes[-1] + 2, codes.searchsorted(ord(_UNKNOWN)), np.int32)
    ids[codes] = np.arange(len(codes))
    return "".join(map(chr, codes.tolist())), ids


def _character_ids(chars: Array, bounds: Array) -> Corpus:
    return Corpus(_alphabet()[1].take(chars, mode="clip"), bounds)


@cache
def character_pieces() -> Pieces:
    """Each character is a piece. They need no download, and say nothing of the training texts."""
    alphabet = _alphabet()[0]

    def ids(texts: list[str]) -> Corpus:
        return _character_ids(*pack([unicodedata.normalize("NFC", text) for text in texts]))

    def definition() -> bytes:
        vocabulary = {character: number for number, character in enumerate(alphabet)}
        model = {"type": "BPE", "unk_token": _UNKNOWN, "vocab": vocabulary, "merges": []}
        steps = {"normalizer": {"type": "NFC"}, "pre_tokenizer": None, "decoder": None}
        return json.dumps({"version": "1.0", "added_tokens": [], **steps, "model": model}).encode()

    return Pieces(_spellings(alphabet), ids, definition)


@lru_cache(maxsize=4)
def pretrained_pieces(compressed_definition: bytes) -> Pieces:
    pieces = word_pieces(definition := zlib.decompress(compressed_definition))
    names = pieces.vocabulary.words()
    if prefix := pieces.continuing_prefix:
        names = [name[len(prefix) :] if name.startswith(prefix) else f" {name}" for name in names]
    else:
        names = [name.translate(_SPACE_MARKS) for name in names]
    if pieces.unknown_id is not None:
        names[pieces.unknown_id] = _UNKNOWN
    chars, bounds = character_pieces().spell_ids(_character_ids(*pack(names)))
    spellings = Corpus(chars.copy(), bounds)
    return Pieces(spellings, lambda texts: pieces.prepare(texts)(), lambda: definition)


def knows_characters(definition: bytes, texts: Texts) -> bool:
    """Whether a tokenizer has pieces for nearly all texts. BERT's lacks emoji, for example."""
    pieces, step = word_pieces(definition), count_texts(texts) // _TEXTS_READ + 1
    sample = [joined(text)[:_CHARACTERS_READ] for text in islice(texts, 0, None, step)]
    found = pieces.prepare(sample)()
    n_unknown = np.count_nonzero(found.select(found.ids == pieces.unknown_id).lengths)
    return bool(n_unknown <= _MOST_UNKNOWN_TEXTS * len(sample))
