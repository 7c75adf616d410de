"""A `tokenizer.json`, run by the `tokenizers` library and, where that is exact, through a cache."""

import json
import re
import string
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._kernels.jit import unchecked
from .._kernels.unigrams import FIRST_IDEOGRAPH, WORD_START, Unigrams, add_pieces, new_lattice
from .._kernels.word_pieces import (
    ABSENT,
    ALONE,
    BETWEEN,
    END,
    END_OF_TEXT,
    FIRST_PIECES,
    HEADER,
    IDEOGRAPH,
    INSIDE,
    LATER_PIECES,
    LONGEST_WORD,
    NO_LETTER,
    PIECE,
    Memory,
    Trie,
    overlap_rows,
    publish,
    recall,
    write_records,
)
from .._utils.arrays import Array, offsets_of, read_only
from .._utils.errors import require
from .._utils.threads import ForkSafeLock
from .characters import without_surrogates
from .tokens import Corpus, pack
from .vocabulary import Vocabulary

_LETTERS = string.ascii_letters + string.digits
_is_plain = re.compile(f"[{_LETTERS}]*").fullmatch
_is_visible_ascii = re.compile("[!-~]*").fullmatch

RECORD_ROOM = 2**22  # In numbers of eight bytes. A full cache is replaced by an empty one.
_writing = ForkSafeLock()

# Other white space is deleted by some normalisers, which joins its neighbours.
_SPACES = b" \t\n\r"
_IDEOGRAPH_STARTS = slice(0xE4, 0xEA)
# Characters that join a space before them into one grapheme cluster.
_JOINING_CATEGORIES = ("Mn", "Mc", "Me", "Cf", "Sk", "Cn")
_JOINING_LETTERS = "\u0e33\u0eb3\uff9e\uff9f"

# Characters that never join a neighbour into one grapheme cluster, so each is normalised alone:
# Latin, Greek, Cyrillic, punctuation, kana, ideographs and full-width forms.
_LONE_CHARACTERS = (
    *((0x21, 0x7E), (0xB0, 0x24F), (0x391, 0x45F), (0x2010, 0x2027), (0x3001, 0x3029)),
    *((0x3041, 0x3096), (0x30A1, 0x30FF), (FIRST_IDEOGRAPH, 0x9FFF), (0xFF01, 0xFF5E)),
)

# The steps that cut normalised text into words, by the settings that matter.
_BERT_CUTTERS = [{"type": "BertPreTokenizer"}]
_XLMR_CUTTERS = [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "prepend_scheme": "always"}]
_XLMR_CUTTERS_SINCE_1: list[dict[str, Any]] = [  # As tokenizers 1.0 rewrites them.
    {
        "type": "Metaspace",
        "prepend": "always",
        "replacement": "▁",
        "whitespace_match": "any_unicode",
    },
    {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False},
]


def piece_trie(settings: dict[str, Any]) -> Trie:
    """A trie without letters, unless the model is BERT's kind and no added token can interfere."""
    model, added = settings["model"], [token["content"] for token in settings["added_tokens"]]
    if (
        model["type"] != "WordPiece"
        or not _cuts_by(settings, _BERT_CUTTERS)
        or model["max_input_chars_per_word"] in range(LONGEST_WORD)  # None is no limit.
        or any(map(_is_plain, added))
    ):
        return _build({}, "", {})
    steps = steps_of(settings["normalizer"])
    lowers = any(step["type"] == "Lowercase" or step.get("lowercase") for step in steps)
    forms = {letter: letter.lower() if lowers else letter for letter in _LETTERS}
    return _build(model["vocab"], model["continuing_subword_prefix"], forms)


def _build(pieces: dict[str, int], prefix: str, forms: dict[str, str]) -> Trie:
    """`forms` has each letter as the normaliser leaves it."""
    column_of = {form: column for column, form in enumerate(dict.fromkeys(forms.values()), 1)}
    columns = np.full(256, NO_LETTER, np.uint8)
    for letter, form in forms.items():
        columns[ord(letter)] = column_of[form]

    cells: dict[tuple[int, int], int] = {}
    n_nodes = LATER_PIECES + 1
    for root, start in ((FIRST_PIECES, ""), (LATER_PIECES, prefix)):
        for piece, number in pieces.items():
            letters = piece[len(start) :]
            if not piece.startswith(start) or not column_of.keys() >= set(letters):
                continue
            node = root
            for letter in letters:
                node = cells.setdefault((node, column_of[letter]), n_nodes)
                n_nodes += node == n_nodes
            cells[node, PIECE] = number

    nodes = np.full((n_nodes, len(column_of) + 1), ABSENT, np.int32)
    rows, places = np.array(list(cells), np.int64).reshape(-1, 2).T
    nodes[rows, places] = list(cells.values())
    room = nodes.size + nodes.shape[1] + 1
    starts, packed = np.empty(n_nodes, np.int32), np.full(room, ABSENT, np.int32)
    size = overlap_rows(nodes, starts, np.zeros(room, bool), packed)
    return Trie(packed[:size].copy(), columns, (int(starts[0]), int(starts[1])))


def unigram_model(settings: dict[str, Any], ask: Callable[[list[str]], Corpus]) -> Unigrams:
    """A model without characters, unless the tokenizer is XLM-R's kind."""
    model = settings["model"]
    if model["type"] != "Unigram" or _cuts_by(settings, _BERT_CUTTERS):
        return Unigrams(np.zeros((0, 2), np.int64), np.zeros(0), np.zeros(0, np.uint32))
    pieces, scores = zip(*model["vocab"], strict=True)
    chars, bounds = pack(pieces)
    slots = np.full((1 << len(chars).bit_length(), 2), -1, np.int64)
    add_pieces(slots, chars, bounds)
    # The pieces of a character alone spell its normal form.
    characters = [chr(code) for first, last in _LONE_CHARACTERS for code in range(first, last + 1)]
    (ids, offsets), forms = ask(characters), np.zeros(ord(characters[-1]) + 1, np.uint32)
    is_known = (ids < len(pieces)) & (ids != model["unk_id"])
    spelt = [pieces[one] if one >= 0 else "<unk>" for one in np.where(is_known, ids, -1).tolist()]
    reserved = {token["content"][:1] for token in settings["added_tokens"]} | {chr(WORD_START)}
    for character, span in zip(characters, pairwise(offsets.tolist()), strict=True):
        word = "".join(spelt[slice(*span)])
        if len(word) == 2 and ord(word[0]) == WORD_START and not reserved & {character, word[1]}:
            forms[ord(character)] = ord(word[1])
    return Unigrams(slots, np.array(scores, float), forms)


def join_texts(encoded: list[bytes]) -> Array:
    return np.frombuffer(END_OF_TEXT.join([*encoded, b""]), np.uint8)


class _Store:
    """Records that are only ever added to, so that threads can read while one writes."""

    def __init__(self, room: int) -> None:
        # A record takes more than two numbers, so the slots never fill.
        self.memory = Memory(np.zeros(room // 2, np.int32), np.zeros(room, np.int64))
        self._used = 1  # No record starts at FREE.

    def add(self, chunks: list[bytes], pieces: Corpus, kinds: Array) -> bool:
        """False if there is no room."""
        data, entries = join_texts(chunks), np.empty((len(chunks), 2), np.int64)
        with _writing:
            if self._used + HEADER * len(chunks) + len(pieces.ids) + len(data) > len(
                self.memory.records
            ):
                return False
            self._used = write_records(
                self.memory.records, self._used, data, kinds, *pieces, entries
            )
            publish(self.memory.slots, entries)
        return True


class ChunkCache:
    """The word-piece ids of chunks, which are parts of a text that can be tokenised alone.

    `kinds` says where chunks end. `trie` finds the ids of plain words, or `unigrams` those of
    Chinese. `ask` gives those of the others, or None if they need context.
    """

    def __init__(
        self,
        kinds: Array,
        trie: Trie,
        unigrams: Unigrams,
        ask: Callable[[list[str]], Corpus | None],
    ) -> None:
        self._kinds, self._models, self._ask = kinds, (trie, unigrams), ask
        self._store = _Store(RECORD_ROOM)

    def _arguments(self, found: Corpus, missing: Array) -> tuple[Any, ...]:
        """Those of `recall`, up to the memory. `missing` has a row for each byte."""
        return *self._models, self._kinds, *found, missing, new_lattice(len(missing))

    def short_reader(self, found: Corpus) -> Callable[[str], int | None]:
        """A function that writes one text's ids and counts them, if its chunks are all known."""
        room = len(found.ids)
        direct = unchecked(recall, *self._arguments(found, np.empty((room, 4), np.int64)))

        def read(text: str) -> int | None:
            # A lone surrogate makes a chunk that is never known.
            if len(data := text.encode("utf-8", "surrogatepass") + END_OF_TEXT) > room:
                return None
            n_ids, n_missing = direct(self._store.memory, np.frombuffer(data, np.uint8))
            return None if n_missing else int(n_ids)

        return read

    def encode(self, data: Array, n_texts: int) -> Corpus | None:
        """The ids of the texts that `join_texts` joined."""
        ids, offsets = np.empty(len(data), np.int32), np.zeros(n_texts + 1, np.int64)
        missing = np.empty((len(data), 4), np.int64)
        while True:
            fixed = self._arguments(Corpus(ids, offsets), missing)
            arguments: tuple[Any, ...] = *fixed, self._store.memory, data
            n_ids, n_missing = recall(*arguments)
            if n_ids <= len(ids):
                break
            ids = np.empty(n_ids, np.int32)
        known = Corpus(ids[:n_ids], offsets)
        return self._fill_in(known, data.tobytes(), missing[:n_missing]) if n_missing else known

    def _fill_in(self, known: Corpus, data: bytes, missing: Array) -> Corpus | None:
        """Ask about the missing chunks, remember their ids, and put those in their places."""
        starts, ends, texts, places = missing.T
        distinct: dict[bytes, int] = {}
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        choices = [distinct.setdefault(data[start:end], len(distinct)) for start, end in spans]
        if (pieces := self._ask([chunk.decode() for chunk in distinct])) is None:
            return None
        if not self._store.add(list(distinct), pieces, self._kinds):
            self._store = _Store(RECORD_ROOM)

        new = pieces.take(choices)
        lengths = known.lengths
        np.add.at(lengths, texts, new.lengths)
        ids = np.insert(known.ids, np.repeat(places, new.lengths), new.ids)
        return Corpus(ids, offsets_of(lengths))


def steps_of(part: dict[str, Any] | None) -> list[dict[str, Any]]:
    """A normaliser or pre-tokenizer as a flat list."""
    if part is None:
        return []
    if part["type"] != "Sequence":
        return [part]
    members = part.get("normalizers") or part.get("pretokenizers") or []
    return [step for member in members for step in steps_of(member)]


def _cuts_by(settings: dict[str, Any], expected: list[dict[str, Any]]) -> bool:
    steps = steps_of(settings.get("piece_normalizer")) + steps_of(settings["pre_tokenizer"])
    return len(steps) == len(expected) and all(
        wanted.items() <= step.items() for step, wanted in zip(steps, expected, strict=True)
    )


def _byte_kinds(settings: dict[str, Any]) -> Array | None:
    """Where a text can be cut so that its ids are its chunks'; None if that is not known."""
    normalisers, added = steps_of(settings["normalizer"]), settings["added_tokens"]
    normaliser_types = {step["type"] for step in normalisers}
    added_text = "".join(token["content"] for token in added)
    # An added token with other characters may span a cut, as it is or once it is normalised.
    if not _is_visible_ascii(added_text) or any(token["single_word"] for token in added):
        return None
    kinds = np.full(256, INSIDE, np.uint8)
    kinds[list(_SPACES)], kinds[END_OF_TEXT[0]] = BETWEEN, END
    if normaliser_types <= {"BertNormalizer", "Lowercase"} and _cuts_by(settings, _BERT_CUTTERS):
        kinds[[ord(mark) for mark in string.punctuation if mark not in added_text]] = ALONE
        if any(step.get("handle_chinese_chars") for step in normalisers):
            kinds[_IDEOGRAPH_STARTS] = IDEOGRAPH
    elif not (
        normaliser_types <= {"Precompiled"}
        and (_cuts_by(settings, _XLMR_CUTTERS) or _cuts_by(settings, _XLMR_CUTTERS_SINCE_1))
    ):
        return None
    return read_only(kinds, np.uint8)


@lru_cache(maxsize=4)  # A multilingual one takes hundreds of megabytes.
def _open(definition: bytes) -> tuple[Any, Any]:
    """The library's tokenizer and its encoder, which neither pads nor truncates."""
    tokenizers = require("tokenizers", "static")
    try:
        encoder = tokenizer = tokenizers.Tokenizer.from_str(definition.decode())
        if hasattr(tokenizer, "compile"):  # Since 1.0, a Tokenizer only holds the settings.
            tokenizer.padding = tokenizer.truncation = None
            encoder = tokenizer.compile()
        else:
            tokenizer.no_padding()
            tokenizer.no_truncation()
    except AttributeError as error:
        raise ImportError(
            f"This library cannot work with tokenizers {tokenizers.__version__} ({error}). "
            "Install its static extra again, which takes a release that suits it."
        ) from error
    except Exception as error:  # The library raises nothing narrower.
        raise ValueError(
            "tokenizer.json is damaged, or it needs another release of tokenizers than "
            f"{tokenizers.__version__}: {error}"
        ) from error
    return tokenizer, encoder


class LibraryTokenizer:
    """A definition, run by the `tokenizers` library."""

    def __init__(self, definition: bytes) -> None:
        self.tokenizer, self.encoder = _open(definition)
        # Before tokenizers 1.0, `encode_batch` also finds offsets, which takes time.
        self._encode_batch = getattr(self.encoder, "encode_batch_fast", self.encoder.encode_batch)

    def ids(self, texts: list[str], add_special_tokens: bool = False) -> Corpus:
        try:
            found = self._encode_batch(texts, add_special_tokens=add_special_tokens)
        except Exception as error:  # Such as an unknown token that is not in the vocabulary.
            raise ValueError(f"tokenizer.json cannot cut these texts: {error}") from error
        return Corpus.of_lists([encoding.ids for encoding in found])


class WordPieces:
    """Gives exactly the library's ids, with no special tokens, padding or truncation."""

    def __init__(self, definition: bytes) -> None:
        library = LibraryTokenizer(definition)
        self._library, self._ask = library.encoder, library.ids
        settings = json.loads(library.tokenizer.to_str())  # With those that the file leaves out.
        self.definition, model = definition, settings["model"]
        self.vocabulary = self._read_vocabulary()
        unknown = model.get("unk_token")
        self.unknown_id = self._library.token_to_id(unknown) if unknown else model.get("unk_id")
        self.continuing_prefix = (
            model["continuing_subword_prefix"] if model["type"] == "WordPiece" else ""
        )
        kinds = None if model.get("dropout") else _byte_kinds(settings)
        self._cache = None
        if kinds is not None:
            models = piece_trie(settings), unigram_model(settings, self._ask)
            self._cache = ChunkCache(kinds, *models, self._ask_about_chunks)
        self._reads_graphemes = any(
            "precompiled_charsmap" in step for step in steps_of(settings["normalizer"])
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
        return self._cache.short_reader(found) if self._cache else lambda _: None

    def _encode(self, texts: list[str], data: Array) -> Corpus:
        corpus = self._cache and self._cache.encode(data, len(texts))
        return corpus or self._ask(texts)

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
