"""The terms by which keyword search finds a text: stems of words, and of the parts of compounds.

A compound is written without spaces, and has joints: a hyphen or the like, a change of case or
between letters and digits, or the end of a Korean syllable. Each run of its parts is a term. So
"PS-LX350H", "PSLX350H" and "lx 350" find each other.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import add
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import strip_accents_unicode
from Stemmer import Stemmer

from .._features.hashes import char_ngram_hashes, string_hashes, text_hashes
from .._features.terms import are_words, number_words
from .._kernels.bm25 import pair_hash
from .._kernels.compounds import join_at_marks
from .._kernels.tokens import IDEOGRAPH
from .._text.characters import END_OF_LATIN, kinds, to_code_points, without_surrogates
from .._text.containers import Texts, joined
from .._text.tokenizer import Tokenizer
from .._text.tokens import Corpus, Tokens, pack
from .._utils.arrays import Array, offsets_of

_LISTED = """
a about also am an and any are as at be been being between but by can could did do does for from
had has have he her his how i if in into is it its may me more most my no not of on or other our she
should so some such than that the their them then there these they this those to was we were what
when where which who why will with would you your 的 了 吗 呢
"""
FUNCTION_WORDS = frozenset(_LISTED.split())
# A query goes without these, unless it has nothing else. "May" is also a month.
LEFT_OUT = FUNCTION_WORDS - {"may"} | {"us"}
ACRONYMS = [word.upper() for word in sorted(LEFT_OUT) if word.isascii()]  # Terms of their own.
_ACRONYMS = frozenset(ACRONYMS)
_JOINTS, _SIGNS = "-‐–_./&@", "+#"  # A sign ends a name, as in "C#".
_MARKS = to_code_points(_JOINTS), to_code_points(_SIGNS)
# In the letters of `_shape`. The end of "we'll" is no part of its own, unlike that of "l'hôtel".
_PART = re.compile(r"(?:0+|k|\++|A+(?!a)|A?a+)(?:'[Aa]{1,2}(?![Aa]))?")
_LONGEST_RUN = 4  # In parts. The whole compound is a term in any case.
# A code has a digit, and is longer than a year. An embedder cannot tell it from a similar one.
_CODE = re.compile(r"(?=.*\d)(?:.{5,}|(?=.*[a-z]).{4})")
_CODE_WEIGHTS = 5, 3  # In a query: of the whole code, and of all its shorter runs together.
_NGRAM_RANGE = 3, 4
# Unicode does not count these as letters with an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)

Stem = Callable[[list[str]], list[str]]


class Terms(NamedTuple):
    counts: sparse.coo_array  # A row for each text and a column for each hash. Entries may repeat.
    hashes: Array  # Sorted.
    spellings: Corpus  # For each hash, those of its term's character n-grams, in 32 bits.

    @classmethod
    def of(cls, counts: sparse.coo_array, hashes: Array, spellings: Corpus) -> Self:
        """From hashes that are in any order, and may repeat."""
        hashes, firsts, columns = np.unique(hashes, return_index=True, return_inverse=True)
        places = counts.row, columns.astype(np.int32)[counts.col]
        counts = sparse.coo_array((counts.data, places), (counts.shape[0], len(hashes)))
        return cls(counts, hashes, spellings.take(firsts))

    @classmethod
    def concatenate(cls, parts: Iterable["Terms"]) -> Self:
        counts, hashes, spellings = zip(*parts, strict=True)
        ngrams = np.concatenate([one.ids for one in spellings])
        offsets = offsets_of(np.concatenate([one.lengths for one in spellings]))
        return cls.of(sparse.block_diag(counts), np.concatenate(hashes), Corpus(ngrams, offsets))

    def select(self, is_kept: Array) -> "Terms":
        """Some of the texts, with no trace of the terms that only the others have."""
        counts = self.counts.tocsr()[is_kept]
        used = np.unique(counts.indices)
        return Terms(counts[:, used].tocoo(), self.hashes[used], self.spellings.take(used))


def stems(words: list[str], algorithm: str = "english") -> list[str]:
    """Stored indexes rely on them, so the package admits only releases that give the same."""
    plain = [word if word.isascii() else _without_accents(word) for word in words]
    return list(Stemmer(algorithm, 0).stemWords(plain))


def _without_accents(word: str) -> str:
    word = without_surrogates(word)
    return word if word >= END_OF_LATIN else str(strip_accents_unicode(word))


def joined_compounds(tokens: Tokens) -> Tokens:
    """It takes over the arrays of `tokens`."""
    join_at_marks(tokens.folded, tokens.spans, tokens.offsets, kinds(), _MARKS)
    return tokens._replace(spans=tokens.spans[: tokens.offsets[-1]])


class _Shapes(dict[int, str]):
    """For `str.translate`."""

    def __missing__(self, code: int) -> str:
        if (character := chr(code)) in _JOINTS + "'":
            shape = character
        elif character in _SIGNS:
            shape = "+"
        elif "가" <= character <= "힣":
            shape = "k"
        else:
            shape = "0" if character.isdigit() else "A" if character.isupper() else "a"
        return self.setdefault(code, shape)


_SHAPES = _Shapes()


@lru_cache(2**14)
def _part_places(shape: str) -> list[slice]:
    return [slice(*found.span()) for found in _PART.finditer(shape)] or [slice(0, None)]


def is_left_out(word: str) -> bool:
    """Whether a query goes without it. A part in capitals may be an acronym."""
    for place in _part_places(word.translate(_SHAPES)):
        start = word[place].partition("'")[0]
        if start.lower() not in LEFT_OUT or (start.isupper() and start != "I"):
            return False
    return True


def _plain(word: str) -> str:
    return word.lower() if word.isascii() else word.casefold().translate(_PLAIN_LETTERS)


def forms_of(word: str) -> list[str]:
    """The word's terms before stemming, the whole one first."""
    if word.isalpha() and word[1:].islower() and (word.isascii() or max(word) < "가"):
        return [_plain(word)]
    places = _part_places(shape := word.translate(_SHAPES))
    parts = [word[place] for place in places]
    plain = within = list(map(str.lower if word.isascii() else _plain, parts))
    if len(parts) == 1 and parts[0] not in _ACRONYMS:
        return plain
    if "0.0" in shape:  # 1.2 is not 12, so such a point stays within a run.
        points = (shape[: place.start + 1].endswith("0.0") for place in places)
        within = ["." * has_point + part for has_point, part in zip(points, plain, strict=True)]
    forms, n_parts = ["".join(within)], len(parts)
    runs = plain
    for length in range(1, min(n_parts, _LONGEST_RUN + 1)):
        forms += [run for run in runs if run[0] not in _SIGNS] if "+" in shape else runs
        runs = list(map(add, runs, within[length:]))
    if "A" in shape:
        forms += filter(_ACRONYMS.__contains__, parts)
    return forms


def query_weights(forms: list[str]) -> list[float]:
    """Of a word's terms."""
    of_whole, of_runs = _CODE_WEIGHTS if _CODE.match(forms[0]) else (1, 1)
    if len(forms) == 1:
        return [of_whole]
    counted = [one not in LEFT_OUT for one in forms[1:]]
    each = of_runs / max(sum(counted), 1)
    return [of_whole, *(each * one for one in counted)]


def _with_character_pairs(
    counts: sparse.coo_array, hashes: Array, spellings: Corpus, corpus: Corpus, words: Tokens
) -> Terms:
    """In Chinese, each two neighbouring characters are a term too."""
    ids, owners = corpus.ids, corpus.owners()
    is_character = (kinds()[words.folded.take(words.spans[:, 0], mode="clip")] == IDEOGRAPH)[ids]
    firsts = np.flatnonzero(is_character[:-1] & is_character[1:] & (owners[:-1] == owners[1:]))
    of_pairs = pair_hash(hashes[ids[firsts]], hashes[ids[firsts + 1]])
    of_pairs, columns = np.unique(of_pairs, return_inverse=True)
    values = np.append(counts.data, np.ones(len(firsts), np.float32))
    places = np.append(counts.row, owners[firsts]), np.append(counts.col, len(hashes) + columns)
    counts = sparse.coo_array((values, places), (corpus.n_texts, len(hashes) + len(of_pairs)))
    offsets = np.pad(spellings.offsets, (0, len(of_pairs)), "edge")
    return Terms.of(counts, np.append(hashes, of_pairs), Corpus(spellings.ids, offsets))


def _counts(corpus: Corpus, n_words: int) -> sparse.coo_array:
    ones = np.ones(len(corpus.ids), np.float32)
    return sparse.coo_array((ones, (corpus.owners(), corpus.ids)), (corpus.n_texts, n_words))


def compound_terms(texts: Texts, tokenizer: Tokenizer) -> Terms:
    """The tokenizer must keep the case."""
    corpus, tokens = number_words(list(map(joined, texts)), tokenizer, joined_compounds)
    words = tokens.strings()
    wholes, runs, ends = [], [], [0]
    for forms in map(forms_of, words):
        wholes.append(forms[0])
        runs += forms[1:]
        ends.append(len(runs))
    # Each word's whole form has the word's own number, and the further ones follow.
    terms = stems(wholes + runs)
    counts = _counts(corpus.select(are_words(words)[corpus.ids]), len(terms))
    further = Corpus(np.arange(len(words), len(terms)), np.array(ends))
    compounds = np.flatnonzero((further.lengths > 0)[counts.col])
    added = further.take(counts.col[compounds])
    rows = np.append(counts.row, counts.row[compounds].repeat(added.lengths))
    places = rows, np.append(counts.col, added.ids)
    counts = sparse.coo_array((np.ones(len(rows), np.float32), places), counts.shape)
    chars, bounds = pack(terms)
    ngrams, offsets = char_ngram_hashes(Tokens.packed(chars, bounds), _NGRAM_RANGE)
    spellings, hashes = (
        Corpus(ngrams.astype(np.uint32), offsets),
        text_hashes(chars.view(np.int32), bounds),
    )
    return _with_character_pairs(counts, hashes, spellings, corpus, tokens)


def whole_word_terms(texts: Texts, tokenizer: Tokenizer, stem: Stem) -> Terms:
    """Each token is one term, without its spelling."""
    corpus, tokens = number_words(texts, tokenizer)
    is_kept = are_words(words := tokens.strings())[corpus.ids]
    counts, hashes = _counts(corpus.select(is_kept), len(words)), string_hashes(stem(words))
    spellings = Corpus(np.empty(0, np.uint32), np.zeros(len(words) + 1, np.int64))
    return _with_character_pairs(counts, hashes, spellings, corpus, tokens)
