"""The weighted terms of queries. In plain Python, since NumPy's overhead would outweigh a query."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise, repeat

from .._features.hashes import string_hashes
from .._features.terms import is_word
from .._kernels.tokens import IDEOGRAPH
from .._text.characters import kinds
from .._text.containers import Texts, batches, joined
from .._text.tokenizer import Tokenizer, cutter
from .._text.tokens import Tokens
from .terms import (
    FUNCTION_WORDS,
    LEFT_OUT,
    Stem,
    forms_of,
    is_left_out,
    joined_compounds,
    pair_hash,
    query_weights,
)

Terms = Sequence[tuple[int, float]]  # Hashes, each with a weight. They may repeat.

_MOST_REMEMBERED = 2**16
_NOT_PLAIN = FUNCTION_WORDS | LEFT_OUT


class _Words:
    """What is known of the words of earlier queries. Entries are only ever added."""

    def __init__(self) -> None:
        self.terms: dict[str, Terms] = {}  # It gets a word last, so the others then have it.
        self.content: dict[str, Terms] = {}  # Empty for a function word.
        self.characters: dict[str, int] = {}  # The hashes of Chinese ones.


class QueryReader:
    """It knows compounds. Threads may share it."""

    _weight_without_content = 0.1  # Of a query of function words. So "can I" is no sure match.
    _forms, _is_left_out = staticmethod(forms_of), staticmethod(is_left_out)

    def __init__(self, tokenizer: Tokenizer, stem: Stem) -> None:
        self._cut, self._stem, self._known = cutter(tokenizer), stem, _Words()

    def _tokens(self, texts: Texts) -> Iterator[Tokens]:
        return (joined_compounds(self._cut(some)()) for some in batches(map(joined, texts)))

    def _weighted(self, word: str, forms: list[str], hashes: Iterator[int]) -> Terms:
        weights = query_weights(forms)
        found = [(term, one) for one, term in zip(weights, hashes, strict=False) if one]
        return found * is_word(word)

    def _hashes(self, forms: Iterable[str]) -> list[int]:
        return list(string_hashes(self._stem(list(forms))).tolist())

    def _learn(self, words: list[str], known: _Words) -> None:
        """Most words are their own only term, and need no step of Python each."""
        letters = (word for word in words if word.isascii() and word.isalpha())
        plain = [one for one in letters if one[1:].islower() and one.lower() not in _NOT_PLAIN]
        terms = zip(self._hashes(map(str.lower, plain)), repeat(1))
        found = dict[str, Terms](zip(plain, zip(terms), strict=True))
        known.content |= found
        forms = {word: self._forms(word) for word in words if word not in found}
        hashes = iter(self._hashes(chain.from_iterable(forms.values())))
        for word, own in forms.items():
            found[word] = self._weighted(word, own, hashes)
            known.content[word] = () if self._is_left_out(word) else found[word]
            if not word.isascii() and kinds()[ord(word[0])] == IDEOGRAPH:
                known.characters[word] = found[word][0][0]
        known.terms |= found

    def read(self, texts: Texts) -> Iterator[Terms]:
        if len((known := self._known).terms) > _MOST_REMEMBERED:
            known = self._known = _Words()
        for tokens in self._tokens(texts):
            words = tokens.strings()
            if new := [word for word in set(words) if word not in known.terms]:
                self._learn(new, known)
            for start, end in pairwise(tokens.offsets.tolist()):
                yield self._query(words[start:end], known)

    def _query(self, words: list[str], known: _Words) -> Terms:
        content = words[1:] if words[:1] == ["A"] else words  # Elsewhere, "A" may be a name.
        if not (terms := list(chain.from_iterable(map(known.content.__getitem__, content)))):
            found = chain.from_iterable(map(known.terms.__getitem__, words))
            terms = [(term, self._weight_without_content * weight) for term, weight in found]
        if not known.characters.keys().isdisjoint(words):
            pairs = pairwise(map(known.characters.get, words))
            terms += [(pair_hash(first, second), 1) for first, second in pairs if first and second]
        return terms


class WholeWordReader(QueryReader):
    _weight_without_content = 1
    _forms, _is_left_out = (
        staticmethod(lambda word: [word]),
        staticmethod(lambda word: word in FUNCTION_WORDS),
    )

    def _tokens(self, texts: Texts) -> Iterator[Tokens]:
        return (self._cut(some)() for some in batches(texts))

    def _weighted(self, word: str, forms: list[str], hashes: Iterator[int]) -> Terms:
        return [(next(hashes), 1)] * is_word(word)
