"""What every kind of look-up offers, and what it returns."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from ..._utils.stored import State
from ..._utils.threads import thread_map
from ..._utils.typing import Array
from ..._utils.warn import warn
from ...exceptions import UnknownTokensWarning
from ..containers import Text, Texts, batches
from ..corpus import Corpus
from ..tokenizer import Segmenter
from ..tokens import Tokens
from ..vocabulary import Vocabulary

Result = TypeVar("Result")


class Match(NamedTuple):
    """Some texts, looked up."""

    corpus: Corpus
    # For each token without a row, the rows whose mean stands for it, such as its n-grams'.
    parts: Corpus | None = None
    tokens: Tokens | None = None  # As written; None if the vocabulary's words spell them.
    place: slice = slice(None)  # Of these texts, among all.

    def tally(self) -> Array:
        """The number of tokens that get no vector, and of all tokens."""
        is_unknown = self.corpus.ids < 0 if self.parts is None else self.parts.lengths == 0
        return np.array([np.count_nonzero(is_unknown), len(self.corpus.ids)])


def warn_if_mostly_unknown(unknown: int, total: int) -> None:
    if 2 * unknown > total:
        warn(
            f"{unknown} of {total} tokens are unknown to the model. Check that the language and "
            "the tokenizer are those of its vocabulary.",
            UnknownTokensWarning,
        )


class Lookup:
    """An immutable map from texts to row numbers. A subclass gives `prepare`, and its state."""

    kinds: ClassVar[dict[str, type["Lookup"]]] = {}
    kind: ClassVar[str]  # Its name in stored state.
    has_parts: ClassVar[bool] = False  # Whether its matches have.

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
    ) -> Iterator[Result]:
        """Look texts up a batch at a time, and apply a function to each match in its thread."""

        def tasks() -> Iterator[tuple[Callable[[], Match], slice]]:
            start = 0
            for group in batches(texts):
                yield self.prepare(group, tokenizer), slice(start, start + len(group))
                start += len(group)

        def run(task: tuple[Callable[[], Match], slice]) -> Result:
            finish, place = task
            return function(finish()._replace(place=place))

        return thread_map(run, tasks(), n_jobs)

    def match(self, texts: Texts, tokenizer: Segmenter, n_jobs: int | None = None) -> Match:
        """Look all texts up at once, keeping no spellings."""
        found = list(self.map(lambda match: match._replace(tokens=None), texts, tokenizer, n_jobs))
        parts = [match.parts for match in found if match.parts is not None]
        corpus = Corpus.concatenate([match.corpus for match in found])
        return Match(corpus, Corpus.concatenate(parts) if parts else None)

    def spell(self, match: Match) -> list[list[str]]:
        """Each text's tokens as strings, for a match that `map` gave."""
        ids, offsets = match.corpus
        if match.tokens is None:
            strings = [self.vocabulary.word(row) if row >= 0 else "\ufffd" for row in ids.tolist()]
        else:
            strings = match.tokens._replace(folded=match.tokens.chars).strings()
        return [strings[start:end] for start, end in pairwise(offsets.tolist())]
