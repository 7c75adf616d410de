"""What every kind of look-up offers, and what it returns."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import chain, pairwise
from operator import call
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from ..._utils.arrays import Array, State
from ..._utils.errors import warn
from ..._utils.threads import thread_map
from ...exceptions import UnknownTokensWarning
from ..containers import Text, Texts, batches
from ..tokenizer import Segmenter, is_long, runs_no_code, stretches
from ..tokens import Corpus, CorpusBuilder, Tokens
from ..vocabulary import Vocabulary

Result = TypeVar("Result")
# Writes one text's ids into the corpus that it was made for, which has room for so many
# characters. It returns False for a text that must go the usual way.
ShortReader = Callable[[str], bool]

FEWEST_UNKNOWN = 30  # Fewer may well be names, numbers and typos.


class Match(NamedTuple):
    """Some texts, looked up."""

    corpus: Corpus
    # For each token without a row, the rows whose mean stands for it, such as its n-grams'.
    parts: Corpus | None = None
    tokens: Tokens | None = None  # As written; None if the vocabulary's words spell them.

    @classmethod
    def concatenate(cls, matches: Iterable["Match"]) -> "Match":
        """It drops `tokens`, and copies the ids out of their larger scratch arrays."""
        corpus, parts = CorpusBuilder(), []
        for match in matches:
            corpus.add(*match.corpus)
            parts += [] if match.parts is None else [match.parts]
        return cls(corpus.build(), Corpus.concatenate(parts) if parts else None)

    def count_unknown(self) -> Array:
        """The number of tokens that get no vector, and of all tokens."""
        is_unknown = self.corpus.ids < 0 if self.parts is None else self.parts.lengths == 0
        return np.array([np.count_nonzero(is_unknown), len(self.corpus.ids)])


def warn_if_mostly_unknown(unknown: int, total: int) -> None:
    """The message has a round share and no counts, so that Python shows a repeated one once."""
    if 2 * unknown > total and unknown >= FEWEST_UNKNOWN:
        warn(
            f"About {round(unknown / total, 1):.0%} of the tokens are unknown to the model. Check "
            "that the language and the tokenizer are those of its vocabulary.",
            UnknownTokensWarning,
        )


def fill_batches(
    out: Array,
    prepare: Callable[[Any], Callable[[Array], Array]],
    groups: Iterable[Sized],
    n_jobs: int | None,
) -> None:
    """Fill the rows of each batch of texts in a thread, and warn if most tokens are unknown.

    `prepare` does a batch's steps that need Python, and returns a function that fills its rows.
    That returns the number of unknown tokens, and of all tokens.
    """

    def jobs() -> Iterator[Callable[[], Array]]:
        start = 0
        for group in groups:
            yield partial(prepare(group), out[start : start + len(group)])
            start += len(group)

    warn_if_mostly_unknown(*sum(thread_map(call, jobs(), n_jobs), np.zeros(2, int)).tolist())


class Lookup:
    """An immutable map from texts to row numbers. A subclass gives `prepare`, and its state."""

    kinds: ClassVar[dict[str, type["Lookup"]]] = {}
    kind: ClassVar[str]  # Its name in stored state.
    has_parts: ClassVar[bool] = False  # Whether its matches have `parts`.

    def __init_subclass__(cls) -> None:
        Lookup.kinds[cls.kind] = cls

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary  # It names the first rows.

    @property
    def n_rows(self) -> int:
        return len(self.vocabulary)

    def prepare(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        """Do the steps that need Python, and return the rest, which any thread may call."""
        raise NotImplementedError

    def _prepare_ids(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        """`prepare`, for a caller that needs no spelling."""
        return self.prepare(texts, tokenizer)

    def short_reader(self, tokenizer: Segmenter, found: Corpus) -> ShortReader | None:
        """A function with the least overhead for one text, if this kind of look-up has one."""
        return None

    def _reads_in_stretches(self, tokenizer: Segmenter) -> bool:
        """A user's code must see each text whole."""
        return runs_no_code(tokenizer)

    def prepare_stretches(
        self, texts: list[Text], tokenizer: Segmenter, keeps_spelling: bool = False
    ) -> Iterable[Callable[[], Match]]:
        """`prepare`, but a very long text comes in stretches, so that it takes little memory.

        The match of a stretch lacks its last offset, since its text goes on in the next match.
        """
        prepare = self.prepare if keeps_spelling else self._prepare_ids
        if not (is_long(texts[-1]) and self._reads_in_stretches(tokenizer)):
            return [prepare(texts, tokenizer)]

        def match(text: str) -> Match:
            found = prepare([text], tokenizer)()
            return found._replace(corpus=Corpus(found.corpus.ids, found.corpus.offsets[:1]))

        parts = stretches(str(texts[-1]), lambda text: match(text).corpus.ids.tolist())
        others = [prepare(texts[:-1], tokenizer)] if len(texts) > 1 else []
        return chain(others, (partial(match, part) for part in parts), [prepare([""], tokenizer)])

    def _prepare_whole(self, texts: list[Text], tokenizer: Segmenter) -> Callable[[], Match]:
        jobs = self.prepare_stretches(texts, tokenizer)
        return jobs[0] if isinstance(jobs, list) else lambda: Match.concatenate(map(call, jobs))

    def head(self, n_words: int) -> tuple["Lookup", Any]:
        """The look-up of only the first words, and an index of the rows that it needs."""
        raise ValueError(f"limit= does not apply to a table of {self.kind}.")

    def to_state(self) -> State:
        """Arrays, and values that JSON can hold."""
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> "Lookup":
        raise NotImplementedError

    def map(
        self,
        function: Callable[[Match], Result],
        texts: Texts,
        tokenizer: Segmenter,
        n_jobs: int | None = None,
        keeps_spelling: bool = False,
    ) -> Iterator[Result]:
        """Look texts up a batch at a time, and apply a function to each match in its thread."""
        prepare = self.prepare if keeps_spelling else self._prepare_whole
        jobs = (prepare(group, tokenizer) for group in batches(texts))
        return thread_map(lambda job: function(job()), jobs, n_jobs)

    def fill(
        self,
        out: Array,
        embed: Callable[[Match, Array], object],
        texts: Texts,
        tokenizer: Segmenter,
        n_jobs: int | None,
    ) -> None:
        """Let `embed` fill each batch's rows of `out` from its match."""

        def fill(job: Callable[[], Match], rows: Array) -> Array:
            embed(match := job(), rows)
            return match.count_unknown()

        fill_batches(
            out,
            lambda group: partial(fill, self._prepare_whole(group, tokenizer)),
            batches(texts),
            n_jobs,
        )

    def match(self, texts: Texts, tokenizer: Segmenter, n_jobs: int | None = None) -> Match:
        """Look all texts up at once, keeping no spellings."""
        return Match.concatenate(self.map(lambda match: match, texts, tokenizer, n_jobs))

    def spell(self, match: Match) -> list[list[str]]:
        """Each text's tokens as strings, for a match that `map` gave."""
        ids, offsets = match.corpus
        if match.tokens is None:
            strings = [self.vocabulary.word(row) if row >= 0 else "\ufffd" for row in ids.tolist()]
        else:
            strings = match.tokens._replace(folded=match.tokens.chars).strings()
        return [strings[start:end] for start, end in pairwise(offsets.tolist())]
