"""The public tokenizer, and how any tokenizer cuts batches of texts and very long ones."""

import copy
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain, islice
from typing import Any, Self, TypeGuard

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .._kernels.jit import unchecked
from .._kernels.tokens import CHARACTERS, RUNS, WHITESPACE, split
from .._stored.state import StoredEstimator
from .._utils.arrays import Array
from .._utils.errors import require
from .._utils.params import BOOLEAN, CALLABLE, NONE, Rule, check_params, options
from .._utils.threads import cached_property, thread_map
from .characters import to_code_points
from .containers import BATCH_CHARACTERS, Text, Texts, batches
from .piece_words import LONGEST_WORD, Pieces, character_pieces, pretrained_pieces
from .spelling import PlainSpelling, Spelling, simplifier
from .tokens import HAN_RUN, Tokens, pack
from .vocabulary import Vocabulary

Segmenter = Callable[[str], Iterable[str]]
AnyTokenizer = str | Segmenter | None

TOKENIZER = NONE | options("whitespace", "jieba", "wordpiece") | CALLABLE
_WORDS = Rule(
    "a list of words",
    lambda words: (
        isinstance(words, Collection)
        and not isinstance(words, str)
        and all(isinstance(word, str) for word in words)
    ),
)
_PARAMETER_RULES = {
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

_SEARCHED = 2**14  # Characters before the end of a full stretch.
_CONTEXT = 500
_TRIES = 16
_SPACE = re.compile(r"(?<!\s)\s")
_CHARACTERS_PER_TOKEN = 16  # More than real text has.
_SPARE_TOKENS = 16  # The tokens at a cut may differ from the whole text's.

Cutter = Callable[[str], list[Any]]  # From a text to its tokens, or their ids.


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
    segmenter : "whitespace", "jieba", "wordpiece", callable or None, default=None
        "whitespace" cuts nowhere else. "jieba" cuts Chinese into words, and needs the ``zh``
        extra. A callable cuts the normalised text; its tokens are also cut at white space.
        "wordpiece" puts words together from pieces that a ``tokenizer.json`` can cut too, so that
        ``to_onnx`` can export the model. It takes none of the other settings.
    simplify_chinese : bool, default=False
        Count traditional Chinese characters as simplified ones, in texts, stop words and a
        table's words. It needs the ``zh`` extra.

    Examples
    --------
    >>> Tokenizer()("I don’t like 下雨!")
    ['i', "don't", 'like', '下', '雨', '!']
    """

    rule_set = "usual"  # A key of `_RULE_SETS`. Stored and cloned tokenizers keep theirs.
    pieces: Array | None = None  # For "wordpiece": a model's `tokenizer.json`, compressed.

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

    def __sklearn_clone__(self) -> Self:
        cloned: Self = super().__sklearn_clone__()
        if cloned.rule_set != self.rule_set:  # scikit-learn expects only parameters on a clone.
            cloned.rule_set = self.rule_set
        if self.pieces is not None:
            cloned.pieces = self.pieces
        return cloned

    def __getstate__(self) -> dict[str, Any]:
        return {"rule_set": self.rule_set} | super().__getstate__()

    @cached_property
    def opened_pieces(self) -> Pieces:
        own = self.pieces
        return character_pieces() if own is None else pretrained_pieces(own.tobytes())

    def __call__(self, text: str) -> list[str]:
        """Return the tokens of one string."""
        if not isinstance(text, str):
            raise ValueError(f"A Tokenizer takes one string, got {type(text).__name__}.")
        _check(self)
        compiled = _rules_of(self)(self)
        return compiled.words(*compiled.pack([text])).strings()


def _check(tokenizer: Tokenizer) -> None:
    check_params(tokenizer, _PARAMETER_RULES)
    is_plain = (
        tokenizer.lowercase and tokenizer.stop_words is None and not tokenizer.simplify_chinese
    )
    if tokenizer.segmenter == "wordpiece" and not is_plain:
        raise ValueError(
            'segmenter="wordpiece" takes no other setting, since ONNX could not follow it.'
        )


class CompiledTokenizer:
    """The steps of a `Tokenizer`. All but `pack` are kernels, which any thread may run."""

    spelling_type = Spelling
    may_lower_titles = True
    serves_subclasses = True  # Of `Tokenizer`, if they leave `__call__` alone.

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.segmenter, self.stop_words = tokenizer.segmenter, tokenizer.stop_words
        lowercase = bool(tokenizer.lowercase)
        self.spelling = self.spelling_type(lowercase, bool(tokenizer.simplify_chinese))
        # Whether the words of a text in title case are looked up in lower case first.
        self.lowers_titles = lowercase and self.may_lower_titles
        # Whether a look-up may cut its tokens further, as it may not cut a user's.
        self.is_divisible = self.segmenter in (None, "jieba")

    def pack(self, texts: list[str]) -> tuple[Array, Array]:
        if self.segmenter in (None, "whitespace"):
            return self.spelling.pack(texts)
        normal = map(self.spelling.normalise, texts)
        if callable(self.segmenter):
            return pack([" ".join(call_tokenizer(self.segmenter, text)) for text in normal])
        return pack([HAN_RUN.sub(lambda run: _jieba_words(run[0]), text) for text in normal])

    def mode(self, keep_runs: bool) -> int:
        if not self.is_divisible:
            return WHITESPACE
        return RUNS if keep_runs or self.segmenter == "jieba" else CHARACTERS

    def _spans(self, chars: Array, bounds: Array, keep_runs: bool) -> Tokens:
        spans, offsets = np.empty((len(chars), 2), np.int64), np.zeros(len(bounds), np.int64)
        split(chars, bounds, self.spelling.kinds, self.mode(keep_runs), spans, offsets)
        return Tokens(chars, chars, spans[: offsets[-1]], offsets)

    def _split(self, chars: Array, bounds: Array, keep_runs: bool) -> Tokens:
        return self.spelling.fold(self._spans(chars, bounds, keep_runs))

    def _without_stop_words(self, tokens: Tokens) -> Tokens:
        return tokens if self.stop_words is None else tokens.select(self.is_wanted(tokens))

    def words(self, chars: Array, bounds: Array) -> Tokens:
        """The final tokens of packed texts, where there is no table."""
        tokens = self._split(chars, bounds, keep_runs=False)
        return self._without_stop_words(tokens).without_dropped()

    def to_match(self, chars: Array, bounds: Array) -> Tokens:
        """The tokens for a look-up, which cuts runs of ideographs and drops stop words itself."""
        return self._split(chars, bounds, keep_runs=True)

    def is_wanted(self, tokens: Tokens) -> Array:
        """Whether each token is no stop word, nor a part of one."""
        assert self.stop_words is not None
        stops = _stop_vocabulary(_listed(self.stop_words), self.spelling)
        spare = tokens._replace(spans=tokens.spans.copy(), offsets=tokens.offsets.copy())
        joined, ids = stops.join(spare, stops.find(tokens.keys()), self.spelling)
        if len(ids) < len(tokens.spans):
            ids = ids[np.searchsorted(joined.spans[:, 0], tokens.spans[:, 0], "right") - 1]
        return ids < 0


class _TitlesAsWritten(CompiledTokenizer):
    may_lower_titles = False


class _Plain(_TitlesAsWritten):
    """It also drops stop words before a look-up can join them into a table's words."""

    spelling_type = PlainSpelling
    serves_subclasses = False

    def to_match(self, chars: Array, bounds: Array) -> Tokens:
        return self._without_stop_words(super().to_match(chars, bounds))


class _FromPieces(CompiledTokenizer):
    """The pieces' spellings are in lower case already, and have a space wherever a word ends."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__(tokenizer)
        self.pieces = tokenizer.opened_pieces

    def pack(self, texts: list[str]) -> tuple[Array, Array]:
        return self.pieces.spell(texts)

    def _split(self, chars: Array, bounds: Array, keep_runs: bool) -> Tokens:
        tokens = self._spans(chars, bounds, keep_runs)
        ends = tokens.spans[:, 1]
        np.minimum(ends, tokens.spans[:, 0] + LONGEST_WORD, out=ends)
        return tokens

    def words(self, chars: Array, bounds: Array) -> Tokens:
        return self._split(chars, bounds, keep_runs=False)


_RULE_SETS = {"usual": CompiledTokenizer, "titles as written": _TitlesAsWritten, "plain": _Plain}


def _rules_of(tokenizer: Tokenizer) -> type[CompiledTokenizer]:
    return _FromPieces if tokenizer.segmenter == "wordpiece" else _RULE_SETS[tokenizer.rule_set]


def _has_usual_call(tokenizer: Segmenter | None) -> TypeGuard[Tokenizer]:
    return isinstance(tokenizer, Tokenizer) and type(tokenizer).__call__ is Tokenizer.__call__


def as_compiled(tokenizer: Segmenter | None) -> CompiledTokenizer | None:
    """The tokenizer's steps, if kernels can do its work; None if it must be called on each text."""
    if not _has_usual_call(tokenizer):
        return None
    rules = _rules_of(tokenizer)
    return rules(tokenizer) if rules.serves_subclasses or type(tokenizer) is Tokenizer else None


def runs_no_code(tokenizer: Segmenter | None) -> TypeGuard[Tokenizer]:
    """Whether it is settings alone, with no function of the user's."""
    compiled = as_compiled(tokenizer)
    return compiled is not None and not callable(compiled.segmenter)


def pieces_of(tokenizer: Segmenter) -> Pieces | None:
    compiled = as_compiled(tokenizer)
    return compiled.pieces if isinstance(compiled, _FromPieces) else None


def on_pieces(definition: bytes) -> Tokenizer:
    """A "wordpiece" tokenizer that reads the pieces of a model's own `tokenizer.json`."""
    tokenizer = Tokenizer(segmenter="wordpiece")
    tokenizer.pieces = _compressed(definition)
    return tokenizer


@lru_cache(maxsize=4)
def _compressed(definition: bytes) -> Array:
    return np.frombuffer(zlib.compress(definition, level=1), np.uint8)


def _listed(stop_words: str | Collection[str]) -> tuple[str, ...]:
    return _ENGLISH if isinstance(stop_words, str) else tuple(stop_words)


def resolve_tokenizer(tokenizer: AnyTokenizer) -> Segmenter:
    """A checked copy for a fitted model to keep; a plain callable stays as it is."""
    if tokenizer is None or isinstance(tokenizer, str):
        tokenizer = Tokenizer(segmenter=tokenizer)
    if not _has_usual_call(tokenizer):
        return tokenizer
    _check(tokenizer)
    if tokenizer.segmenter == "jieba":
        _jieba()
    if tokenizer.simplify_chinese:
        simplifier()
    kept = copy.copy(tokenizer)
    if kept.stop_words is not None:
        # Spelled out, so that a change to scikit-learn's list cannot alter a stored model.
        kept.stop_words = sorted(map(str, _listed(kept.stop_words)))
    return kept


def without_code(tokenizer: Segmenter | None) -> Tokenizer | None:
    """The same settings and rules for a table to keep, or None if they involve a user's code."""
    if not runs_no_code(tokenizer):
        return None
    plain = Tokenizer(**{name: getattr(tokenizer, name) for name in _PARAMETER_RULES})
    plain.rule_set = tokenizer.rule_set
    if tokenizer.pieces is not None:
        plain.pieces = tokenizer.pieces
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
    return Vocabulary.of(spelling.as_in_texts(Tokens.listed([words])).keys().strings())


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


def is_long(text: Text) -> bool:
    """Such a text is the last of its batch."""
    return isinstance(text, str) and len(text) > BATCH_CHARACTERS


def _is_clean(text: str, place: int, cut: Cutter) -> bool:
    """Whether a cut at this place changes no token."""
    before, after = text[place - _CONTEXT : place], text[place : place + _CONTEXT]
    return cut(before) + cut(after) == cut(before + after)


def stretches(text: str, cut: Cutter) -> Iterator[str]:
    """Cut a very long text between its tokens, unless one has thousands of characters."""
    start = 0
    while (limit := start + BATCH_CHARACTERS) < len(text):
        spaces = (space.start() for space in _SPACE.finditer(text, limit - _SEARCHED, limit))
        places = chain(islice(spaces, _TRIES), range(limit, limit - 4 * _TRIES, -1))
        end = next((place for place in places if _is_clean(text, place, cut)), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def start_of(text: Any, max_length: int, count: Callable[[Any], int]) -> Any:
    """A start that has far more than `max_length` tokens by `count`, or else the whole text."""
    size = _CHARACTERS_PER_TOKEN * max_length
    while size < len(text):
        if count(text[:size]) > 2 * max_length + _SPARE_TOKENS:
            return text[:size]
        size *= 4
    return text


class Batch:
    """Some texts, packed by Python in the calling thread, for kernels to cut in any thread.

    `compiled` is None if the tokens are a user's own, which are taken as they are.
    """

    def __init__(self, texts: list[Any], tokenizer: Segmenter) -> None:
        is_raw = isinstance(texts[0], str)
        self.compiled = as_compiled(tokenizer) if is_raw else None
        if self.compiled:
            self._packed = self.compiled.pack(texts)
            return
        if is_raw:
            texts = [call_tokenizer(tokenizer, text) if text else [] for text in texts]
        self._given = Tokens.listed(texts)

    def tokens(self) -> Tokens:
        return self.compiled.words(*self._packed) if self.compiled else self._given

    def tokens_to_match(self) -> Tokens:
        """Runs of ideographs and stop words are left to a look-up."""
        return self.compiled.to_match(*self._packed) if self.compiled else self._given


def cutter(tokenizer: Segmenter) -> Callable[[list[Any]], Callable[[], Tokens]]:
    """As a `Batch` and its `tokens`, but with less overhead for one text."""
    compiled = as_compiled(tokenizer)
    is_plain = compiled and compiled.segmenter is None and compiled.stop_words is None
    kinds = (
        compiled.spelling.kinds if compiled and is_plain and compiled.spelling.lowercase else None
    )
    split_directly = unchecked(split)

    def cut_ascii(text: str) -> Tokens:
        chars, bounds = to_code_points(text), np.array((0, len(text)))
        spans, offsets = np.empty((len(text), 2), np.int64), np.zeros(2, np.int64)
        split_directly(chars, bounds, kinds, CHARACTERS, spans, offsets)
        return Tokens(chars, to_code_points(text.lower()), spans[: offsets[1]], offsets)

    def prepare(texts: list[Any]) -> Callable[[], Tokens]:
        if not (compiled and isinstance(first := texts[0], str)):
            return Batch(texts, tokenizer).tokens
        if kinds is not None and len(texts) == 1 and first.isascii() and "`" not in first:
            return partial(cut_ascii, first)  # A backtick may be an apostrophe.
        return partial(compiled.words, *compiled.pack(texts))

    return prepare


def short_batches(texts: Texts, tokenizer: Segmenter) -> Iterator[tuple[list[Text], bool]]:
    """Batches, and whether each one's last text is only a stretch that goes on in the next."""
    for *others, last in batches(texts):
        parts: Iterator[Text] = iter([last])
        if is_long(last) and runs_no_code(tokenizer):
            parts = stretches(str(last), lambda part: list(tokenizer(part)))
        group = [*others, next(parts)]
        for part in parts:
            yield group, True
            group = [part]
        yield group, False


def tokenize(
    texts: Texts, tokenizer: Segmenter, n_jobs: int | None, keeps_texts_whole: bool = True
) -> Iterator[Tokens]:
    """Each batch's tokens. Any after its last offset begin the next batch's first text."""

    def cut(job: tuple[Batch, bool]) -> Tokens:
        batch, goes_on = job
        tokens = batch.tokens()
        is_open = goes_on and keeps_texts_whole
        return tokens._replace(offsets=tokens.offsets[:-1]) if is_open else tokens

    groups = short_batches(texts, tokenizer)
    return thread_map(cut, ((Batch(group, tokenizer), on) for group, on in groups), n_jobs)
