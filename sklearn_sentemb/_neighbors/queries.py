"""The weighted terms of queries. In plain Python, since NumPy's overhead would outweigh a query."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from .._features.hashes import string_hashes
from .._features.terms import is_word
from .._kernels.tokens import IDEOGRAPH
from .._text.characters import kinds
from .._text.containers import Texts, batches, joined
from .._text.tokenizer import Tokenizer, cutter
from .._text.tokens import Tokens
from .terms import FUNCTION_WORDS, Stem, joined_compounds, pair_hash, weighted_forms

Query = dict[int, float]  # The weight of each term's hash.

_MOST_REMEMBERED = 2**16


class _Word(NamedTuple):
    terms: list[tuple[int, float]]  # Their hashes and weights, the whole word's first.
    is_content: bool
    is_character: bool  # Of Chinese.


class QueryReader:
    """It knows compounds, and remembers the latest words. Threads may share it."""

    _weight_without_content = 0.1  # Of a query of function words. So "can I" is no sure match.
    _forms: Callable[[str], tuple[list[str], list[float], bool]] = staticmethod(weighted_forms)

    def __init__(self, tokenizer: Tokenizer, stem: Stem) -> None:
        self._cut, self._stem, self._known = cutter(tokenizer), stem, dict[str, _Word]()

    def _tokens(self, texts: Texts) -> Iterator[Tokens]:
        return (joined_compounds(self._cut(some)()) for some in batches(map(joined, texts)))

    def _look_up(self, words: list[str]) -> dict[str, _Word]:
        if len(known := self._known) > _MOST_REMEMBERED:
            known = self._known = {}
        if new := {word: self._forms(word) for word in dict.fromkeys(words) if word not in known}:
            terms = self._stem([form for forms, _, _ in new.values() for form in forms])
            hashes = iter(string_hashes(terms).tolist())
            for word, (_, weights, is_left_out) in new.items():
                own = [(next(hashes), one) for one in weights]
                is_character = not word.isascii() and kinds()[ord(word[0])] == IDEOGRAPH
                known[word] = _Word(
                    own * is_word(word), is_word(word) and not is_left_out, is_character
                )
        return known

    def read(self, texts: Texts) -> Iterator[Query]:
        for tokens in self._tokens(texts):
            known = self._look_up(words := tokens.strings())
            for start, end in pairwise(tokens.offsets.tolist()):
                has_article = words[start : start + 1] == ["A"]  # Elsewhere, it may be a name.
                yield self._query([known[word] for word in words[start:end]], has_article)

    def _query(self, words: list[_Word], has_article: bool) -> Query:
        content, query = [word for word in words[has_article:] if word.is_content], Query()
        factor = 1 if content else self._weight_without_content
        for word in content or words:
            for term, weight in word.terms:
                if weight:
                    query[term] = query.get(term, 0) + factor * weight
        for first, second in pairwise(words):
            if first.is_character and second.is_character:
                term = pair_hash(first.terms[0][0], second.terms[0][0])
                query[term] = query.get(term, 0) + 1
        return query


class WholeWordReader(QueryReader):
    _weight_without_content = 1
    _forms = staticmethod(lambda word: ([word], [1.0], word in FUNCTION_WORDS))

    def _tokens(self, texts: Texts) -> Iterator[Tokens]:
        return (self._cut(some)() for some in batches(texts))
