"""The public tokenizer: its settings, and how they cut one text."""

import logging
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache
from typing import Any

from .._kernels.split import CHARACTERS, RUNS, WHITESPACE
from .._utils.extras import require
from .._utils.params import BOOLEAN, CALLABLE, NONE, Rule, check_params, options
from .._utils.stored import StoredEstimator
from .._utils.typing import Array
from .characters import HAN, normalise
from .tokens import Tokens, pack, pack_normalised
from .vocabulary import Vocabulary

Segmenter = Callable[[str], Iterable[str]]
AnyTokenizer = str | Segmenter | None

TOKENIZER = NONE | options("whitespace", "jieba") | CALLABLE
_WORDS = Rule(
    "a list of words",
    lambda words: (
        isinstance(words, Collection)
        and not isinstance(words, str)
        and all(isinstance(word, str) for word in words)
    ),
)
_RULES = {
    "lowercase": BOOLEAN,
    "stop_words": NONE | options("english") | _WORDS,
    "segmenter": TOKENIZER,
}
_NEGATIONS = frozenset(
    {"cannot", "cant", "couldnt", "hasnt", "neither", "never", "no", "nobody", "none", "noone"}
    | {"nor", "not", "nothing", "nowhere", "without"}
)
_HAN_RUN = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in HAN) + "]+")


class Tokenizer(StoredEstimator):
    """Cut a text into words, punctuation marks, emoji and Chinese or Japanese characters.

    Text is normalised with NFKC. One-letter words, contractions and combining marks are kept.
    An estimator with a table of word vectors also follows that table's case, contractions and
    Chinese words.

    Parameters
    ----------
    lowercase : bool, default=True
        If False, a table is searched only for a token's own case.
    stop_words : "english", collection of str or None, default=None
        Tokens to drop. "english" is scikit-learn's list without its negations.
    segmenter : "whitespace", "jieba", callable or None, default=None
        "whitespace" cuts nowhere else. "jieba" cuts Chinese into words, and needs the ``zh``
        extra. A callable cuts the normalised text; its tokens are also cut at white space.

    Examples
    --------
    >>> Tokenizer()("I don’t like 下雨!")
    ['i', "don't", 'like', '下', '雨', '!']
    """

    def __init__(
        self,
        lowercase: bool = True,
        stop_words: str | Collection[str] | None = None,
        segmenter: AnyTokenizer = None,
    ) -> None:
        self.lowercase = lowercase
        self.stop_words = stop_words
        self.segmenter = segmenter

    def __call__(self, text: str) -> list[str]:
        """Return the tokens of one string."""
        if not isinstance(text, str):
            raise ValueError(f"A Tokenizer takes one string, got {type(text).__name__}.")
        check_params(self, _RULES)
        return self._split(*self._pack([text]), keep_runs=False).strings()

    def _pack(self, texts: list[str]) -> tuple[Array, Array]:
        """The steps that need Python."""
        normal = map(normalise, texts)
        if self.segmenter == "jieba":
            return pack([_HAN_RUN.sub(lambda run: _jieba_words(run[0]), text) for text in normal])
        if callable(self.segmenter):
            return pack([" ".join(call_tokenizer(self.segmenter, text)) for text in normal])
        return pack_normalised(texts)

    @property
    def _has_own_cuts(self) -> bool:
        return self.segmenter in (None, "jieba")

    def _split(self, chars: Array, bounds: Array, keep_runs: bool) -> Tokens:
        """The compiled steps. With `keep_runs`, ideographs are left for a table to cut."""
        mode = RUNS if keep_runs or self.segmenter == "jieba" else CHARACTERS
        tokens = Tokens.split(chars, bounds, mode if self._has_own_cuts else WHITESPACE)
        tokens = tokens.lowered() if self.lowercase else tokens
        return tokens if self.stop_words is None else tokens.select(self._is_wanted(tokens))

    def _is_wanted(self, tokens: Tokens) -> Any:
        assert self.stop_words is not None
        words = _english() if isinstance(self.stop_words, str) else tuple(self.stop_words)
        return _stop_vocabulary(words, self.lowercase).find(tokens) < 0


def resolve_tokenizer(tokenizer: AnyTokenizer) -> Segmenter:
    """A checked copy for a fitted model to keep; a plain callable stays as it is."""
    if tokenizer is None or isinstance(tokenizer, str):
        tokenizer = Tokenizer(segmenter=tokenizer)
    if type(tokenizer) is not Tokenizer:
        return tokenizer
    check_params(tokenizer, _RULES)
    if tokenizer.segmenter == "jieba":
        _jieba()
    settings = tokenizer.get_params(deep=False)
    if (words := tokenizer.stop_words) is not None:
        # Spelled out, so that a change to scikit-learn's list cannot alter a stored model.
        settings["stop_words"] = sorted(map(str, _english() if isinstance(words, str) else words))
    return Tokenizer(**settings)


def call_tokenizer(tokenizer: Segmenter, text: str) -> list[str]:
    result = tokenizer(text)
    if isinstance(result, Iterable) and not isinstance(result, str):
        result = list(result)
        if all(isinstance(token, str) for token in result):
            return result
    raise ValueError(f"A tokenizer must return a list of strings, but returned {result!r:.60}.")


@cache
def _english() -> tuple[str, ...]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # Slow to import.

    return tuple(ENGLISH_STOP_WORDS - _NEGATIONS)


@lru_cache(maxsize=16)
def _stop_vocabulary(words: tuple[str, ...], lowercase: bool) -> Vocabulary:
    tokens = Tokens.listed([map(normalise, words)])
    return Vocabulary.of((tokens.lowered() if lowercase else tokens).strings())


@cache
def _jieba() -> Any:
    """A segmenter of our own: words that a program adds to jieba's would change stored models."""
    jieba = require("jieba", "zh")
    jieba.setLogLevel(logging.WARNING)
    return jieba.Tokenizer()


@lru_cache(maxsize=2**17)  # A search cuts the same texts for every candidate.
def _jieba_words(run: str) -> str:
    return " ".join(_jieba().cut(run))
