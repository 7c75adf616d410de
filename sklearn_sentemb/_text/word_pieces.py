"""A `tokenizer.json`, run by the `tokenizers` library and, where that is exact, through a cache."""

import json
import re
import string
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from .._kernels.chunks import ALONE, BETWEEN, END, END_OF_TEXT, IDEOGRAPH, INSIDE
from .._utils.arrays import offsets_of, read_only
from .._utils.extras import require
from .._utils.strings import without_surrogates
from .._utils.typing import Array
from .chunk_cache import ChunkCache, join_texts, room_for_missing
from .corpus import Corpus
from .piece_trie import piece_trie
from .vocabulary import Vocabulary

# Other white space is deleted by some normalisers, which joins its neighbours.
_SPACES = b" \t\n\r"
_IDEOGRAPH_STARTS = slice(0xE4, 0xEA)
# Characters that join a space before them into one grapheme cluster.
_JOINING_CATEGORIES = ("Mn", "Mc", "Me", "Cf", "Sk", "Cn")
_JOINING_LETTERS = "\u0e33\u0eb3\uff9e\uff9f"


def _steps(part: dict[str, Any] | None) -> list[dict[str, Any]]:
    """A normaliser or pre-tokenizer as a flat list."""
    if part is None:
        return []
    if part["type"] != "Sequence":
        return [part]
    members = part.get("normalizers") or part.get("pretokenizers") or []
    return [step for member in members for step in _steps(member)]


def _byte_kinds(settings: dict[str, Any], added_text: str) -> Array | None:
    """Where a text can be cut so that its ids are its chunks'; None if that is not known."""
    normalisers, cutters = _steps(settings["normalizer"]), _steps(settings["pre_tokenizer"])
    normaliser_types = {step["type"] for step in normalisers}
    cutter_types = [step["type"] for step in cutters]
    if re.search(r"\s", added_text) or any(one["single_word"] for one in settings["added_tokens"]):
        return None
    kinds = np.full(256, INSIDE, np.uint8)
    kinds[list(_SPACES)], kinds[END_OF_TEXT[0]] = BETWEEN, END
    if normaliser_types <= {"BertNormalizer", "Lowercase"} and cutter_types == ["BertPreTokenizer"]:
        kinds[[ord(mark) for mark in string.punctuation if mark not in added_text]] = ALONE
        if any(step.get("handle_chinese_chars") for step in normalisers):
            kinds[_IDEOGRAPH_STARTS] = IDEOGRAPH  # An added token with one is normalised to spaces.
    elif not (
        normaliser_types <= {"Precompiled"}
        and cutter_types == ["WhitespaceSplit", "Metaspace"]
        and cutters[1]["prepend_scheme"] == "always"
    ):
        return None
    return read_only(kinds, np.uint8)


class WordPieces:
    """Gives exactly the library's ids, with no special tokens, padding or truncation."""

    def __init__(self, definition: bytes) -> None:
        tokenizers = require("tokenizers", "static")
        try:
            self._library = tokenizers.Tokenizer.from_buffer(definition)
        except Exception as error:  # The library raises nothing narrower.
            raise ValueError(f"tokenizer.json is damaged: {error}") from error
        self._library.no_padding()
        self._library.no_truncation()
        settings = json.loads(self._library.to_str())
        self.definition, model = definition, settings["model"]
        self.vocabulary = self._read_vocabulary()
        unknown = model.get("unk_token")
        self.unknown_id = self._library.token_to_id(unknown) if unknown else model.get("unk_id")
        added = "".join(token["content"] for token in settings["added_tokens"])
        normalise = self._library.normalizer.normalize_str if self._library.normalizer else str
        kinds = None if model.get("dropout") else _byte_kinds(settings, added + normalise(added))
        self._cache = None
        if kinds is not None:
            self._cache = ChunkCache(kinds, piece_trie(settings, normalise), self._ask_about_chunks)
        self._reads_graphemes = any(
            "precompiled_charsmap" in step for step in _steps(settings["normalizer"])
        )

    def _read_vocabulary(self) -> Vocabulary:
        n_ids = max(self._library.get_vocab().values(), default=-1) + 1
        if n_ids > 2 * self._library.get_vocab_size():
            raise ValueError("tokenizer.json is damaged: most of its ids have no token.")
        names: dict[str, int] = {}
        for number in range(n_ids):
            name = self._library.id_to_token(number) or ""
            while name in names:  # A row needs a name of its own.
                name += f"<{number}>"
            names[name] = number
        return Vocabulary.of(list(names))

    def prepare(self, texts: list[str]) -> Callable[[], Corpus]:
        """Do the steps that need Python, and return the rest."""
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:
            return self.prepare(list(map(without_surrogates, texts)))
        return partial(self._encode, texts, join_texts(encoded))

    def short_reader(self, found: Corpus) -> Callable[[str], int | None]:
        """A function that writes one text's ids and counts them, if its chunks are all known."""
        cache, missing = self._cache, room_for_missing(len(found.ids))

        def read(text: str) -> int | None:
            # A lone surrogate makes a chunk that is never known.
            data = text.encode("utf-8", "surrogatepass") + END_OF_TEXT
            if cache is None or len(data) > len(missing):
                return None
            n_ids, n_missing = cache.recall(np.frombuffer(data, np.uint8), found, missing)
            return None if n_missing else n_ids

        return read

    def _encode(self, texts: list[str], data: Array) -> Corpus:
        corpus = self._cache and self._cache.encode(data, len(texts))
        return corpus or self._ask(texts)

    def _ask(self, texts: list[str]) -> Corpus:
        try:
            found = self._library.encode_batch_fast(texts, add_special_tokens=False)
        except Exception as error:  # Such as an unknown token that is not in the vocabulary.
            raise ValueError(f"tokenizer.json cannot cut these texts: {error}") from error
        ids = [encoding.ids for encoding in found]
        return Corpus(np.fromiter(chain.from_iterable(ids), np.int32), offsets_of(map(len, ids)))

    def _ask_about_chunks(self, chunks: list[str]) -> Corpus | None:
        if self._reads_graphemes and any(_joins_a_space(chunk[0]) for chunk in chunks):
            return None
        return self._ask(chunks)


def _joins_a_space(character: str) -> bool:
    is_joining = unicodedata.category(character) in _JOINING_CATEGORIES
    return not character.isascii() and (is_joining or character in _JOINING_LETTERS)


@lru_cache(maxsize=4)
def word_pieces(definition: bytes) -> WordPieces:
    """Models with one tokenizer, such as those of a search, share it and its cache."""
    return WordPieces(definition)
