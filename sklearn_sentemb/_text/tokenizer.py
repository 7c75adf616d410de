"""The public tokenizer: its settings, and how they cut one text."""

import copy
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .._kernels.split import CHARACTERS, RUNS, WHITESPACE
from .._utils.extras import require
from .._utils.params import BOOLEAN, CALLABLE, NONE, Rule, check_params, options
from .._utils.stored import Field, Format, State, StoredEstimator, declare
from .._utils.typing import Array
from .characters import CHARACTERS_VERSION, RULES_VERSION
from .spelling import HAN_RUN, Spelling, simplifier
from .tokens import Tokens, pack, pack_normalised
from .variants import normalised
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
    "simplify_chinese": BOOLEAN,
}
_NEGATIONS = frozenset(
    {"cannot", "cant", "couldnt", "hasnt", "neither", "never", "no", "nobody", "none", "noone"}
    | {"nor", "not", "nothing", "nowhere", "without"}
)
_ENGLISH = tuple(ENGLISH_STOP_WORDS - _NEGATIONS)


def _from_1(state: State) -> State:
    return declare({**state, "simplify_chinese": False, "rules": 1}, rules="rules")


def _known_rules(version: int) -> int:
    if version > RULES_VERSION:
        raise ValueError(
            f"This was stored with tokenizer rules {version}. Upgrade sklearn-sentemb."
        )
    return version


class Tokenizer(StoredEstimator):
    """Cut a text into words, punctuation marks, emoji, and characters of unspaced scripts.

    Text is normalised with NFKC. One-letter words, contractions and combining marks are kept.
    An estimator with a table of word vectors also follows that table's case, contractions,
    compounds, phrases, and words of unspaced scripts such as Chinese and Thai.

    Parameters
    ----------
    lowercase : bool, default=True
        If False, a table is searched only for a token's own case.
    stop_words : "english", collection of str or None, default=None
        Words to drop, even where they span several tokens, as "e.g." and "我们" do.
        "english" is scikit-learn's list without its negations.
    segmenter : "whitespace", "jieba", callable or None, default=None
        "whitespace" cuts nowhere else. "jieba" cuts Chinese into words, and needs the ``zh``
        extra. A callable cuts the normalised text; its tokens are also cut at white space.
    simplify_chinese : bool, default=False
        Count traditional Chinese characters as simplified ones, in texts, stop words and a
        table's words. It needs the ``zh`` extra.

    Examples
    --------
    >>> Tokenizer()("I don’t like 下雨!")
    ['i', "don't", 'like', '下', '雨', '!']
    """

    _format = Format(_from_1)
    _stored = {"rules": Field("_rules_version", load=_known_rules)}
    _rules_version = RULES_VERSION
    simplify_chinese = False  # For a subclass whose constructor does not know it.

    def __init__(
        self,
        lowercase: bool = True,
        stop_words: str | Collection[str] | None = None,
        segmenter: AnyTokenizer = None,
        *,
        simplify_chinese: bool = False,
    ) -> None:
        self.lowercase = lowercase
        self.stop_words = stop_words
        self.segmenter = segmenter
        self.simplify_chinese = simplify_chinese
        self._rules_version = RULES_VERSION

    def __sklearn_clone__(self) -> Self:
        cloned: Self = super().__sklearn_clone__()
        cloned._rules_version = self._rules_version
        return cloned

    def __call__(self, text: str) -> list[str]:
        """Return the tokens of one string."""
        if not isinstance(text, str):
            raise ValueError(f"A Tokenizer takes one string, got {type(text).__name__}.")
        check_params(self, _RULES)
        return self._words(*self._pack([text])).strings()

    @property
    def _spelling(self) -> Spelling:
        version = min(self._rules_version, CHARACTERS_VERSION)
        return Spelling(version, bool(self.lowercase), bool(self.simplify_chinese))

    @property
    def _lowers_titles(self) -> bool:
        """Whether the words of a text in title case are looked up in lower case first."""
        return bool(self.lowercase) and self._rules_version > 2

    @property
    def _has_own_cuts(self) -> bool:
        return self.segmenter in (None, "jieba")

    def _pack(self, texts: list[str]) -> tuple[Array, Array]:
        """The steps that need Python."""
        normal = map(self._spelling.normalise, texts)
        if self.segmenter == "jieba":
            return pack([HAN_RUN.sub(lambda run: _jieba_words(run[0]), text) for text in normal])
        if callable(self.segmenter):
            return pack([" ".join(call_tokenizer(self.segmenter, text)) for text in normal])
        if self.simplify_chinese:
            return pack(list(normal))
        return pack_normalised(texts, self._spelling.version)

    def _mode(self, keep_runs: bool) -> int:
        if not self._has_own_cuts:
            return WHITESPACE
        return RUNS if keep_runs or self.segmenter == "jieba" else CHARACTERS

    def _split(self, chars: Array, bounds: Array, keep_runs: bool) -> Tokens:
        spelling = self._spelling
        return spelling.fold(Tokens.split(chars, bounds, spelling.kinds, self._mode(keep_runs)))

    def _words(self, chars: Array, bounds: Array) -> Tokens:
        """The compiled steps, where there is no table."""
        tokens = self._split(chars, bounds, keep_runs=False)
        if self.stop_words is not None:
            tokens = tokens.select(self._is_wanted(tokens))
        return tokens.without_dropped()

    def _to_match(self, chars: Array, bounds: Array) -> Tokens:
        """The steps before a look-up, which cuts runs of ideographs and drops stop words."""
        tokens = self._split(chars, bounds, keep_runs=True)
        if self.stop_words is not None and self._rules_version == 1:
            return tokens.select(self._is_wanted(tokens))
        return tokens

    def _is_wanted(self, tokens: Tokens) -> Array:
        """Whether each token is no stop word, nor a part of one."""
        assert self.stop_words is not None
        words = _ENGLISH if isinstance(self.stop_words, str) else tuple(self.stop_words)
        stops = _stop_vocabulary(words, self._spelling)
        spare = tokens._replace(spans=tokens.spans.copy(), offsets=tokens.offsets.copy())
        joined, ids = stops.join(spare, stops.find(tokens.keys()), self._spelling)
        if len(ids) < len(tokens.spans):
            ids = ids[np.searchsorted(joined.spans[:, 0], tokens.spans[:, 0], "right") - 1]
        return ids < 0


def compiled_rules(tokenizer: Segmenter | None) -> Tokenizer | None:
    """The tokenizer, if kernels can do its work; None if it has to be called on each text."""
    if not isinstance(tokenizer, Tokenizer) or type(tokenizer).__call__ is not Tokenizer.__call__:
        return None
    # Under the first rules, every subclass was called.
    is_subclass = type(tokenizer) is not Tokenizer
    return None if is_subclass and tokenizer._rules_version == 1 else tokenizer


def runs_no_code(tokenizer: Segmenter | None) -> bool:
    """Whether it is settings alone, with no function of the user's."""
    rules = compiled_rules(tokenizer)
    return rules is not None and not callable(rules.segmenter)


def resolve_tokenizer(tokenizer: AnyTokenizer) -> Segmenter:
    """A checked copy for a fitted model to keep; a plain callable stays as it is."""
    if tokenizer is None or isinstance(tokenizer, str):
        tokenizer = Tokenizer(segmenter=tokenizer)
    if (rules := compiled_rules(tokenizer)) is None:
        return tokenizer
    check_params(rules, _RULES)
    if rules.segmenter == "jieba":
        _jieba()
    if rules.simplify_chinese:
        simplifier()
    rules = copy.copy(rules)
    if (words := rules.stop_words) is not None:
        # Spelled out, so that a change to scikit-learn's list cannot alter a stored model.
        rules.stop_words = sorted(map(str, _ENGLISH if isinstance(words, str) else words))
    return rules


def without_code(tokenizer: Segmenter | None) -> Tokenizer | None:
    """The same settings and rules for a table to keep, or None if they involve a user's code."""
    if (rules := compiled_rules(tokenizer)) is None or callable(rules.segmenter):
        return None
    plain = Tokenizer(**{name: getattr(rules, name) for name in _RULES})
    plain._rules_version = rules._rules_version
    return plain


def call_tokenizer(tokenizer: Segmenter, text: str) -> list[str]:
    result = tokenizer(text)
    if isinstance(result, Iterable) and not isinstance(result, str):
        result = list(result)
        if all(isinstance(token, str) for token in result):
            return result
    raise ValueError(f"A tokenizer must return a list of strings, but returned {result!r:.60}.")


@lru_cache(maxsize=16)
def _stop_vocabulary(words: tuple[str, ...], spelling: Spelling) -> Vocabulary:
    return Vocabulary.of(normalised(Tokens.listed([words]), spelling).keys().strings())


@cache
def _jieba() -> Any:
    """A segmenter of our own: words that a program adds to jieba's would change stored models."""
    jieba = require("jieba", "zh")
    segmenter = jieba.Tokenizer()
    # Left to itself, it would trust and write a cache in the temporary folder.
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


@lru_cache(maxsize=2**17)  # A search cuts the same texts for every candidate.
def _jieba_words(run: str) -> str:
    return " ".join(_jieba().cut(run))
