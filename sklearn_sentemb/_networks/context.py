"""Find running text in the rows, for Skip-Thought, Quick-Thoughts and the Universal encoder."""

import re
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np

from .._base.estimator import parameters
from .._text.containers import Text, Texts
from .._utils.arrays import Array
from .._utils.errors import warn
from .._utils.params import AUTO, SIZE, options
from .._word2vec.word2vec import Word2VecVectorizer
from ..exceptions import RowOrderWarning
from .word_network import Config, WordNetwork

CONTEXT = options("auto", "sentences", "rows")

_CLOSERS = "\"'”’)）」』"
_ABBREVIATIONS = "".join(
    rf"(?<!\b{title})" for title in ("Mr", "Mrs", "Ms", "Dr", "St", "vs", "Prof", "[A-Za-z]")
)
_END = re.compile(
    rf"(?:{_ABBREVIATIONS}\.|[!?…])[{_CLOSERS}]*(?=\s+\S*\w)|[。！？]+[{_CLOSERS}]*|\n\s*\n"
    r"|(?<=[\u4e00-\u9fff])[!?]+(?=[\u4e00-\u9fff])"
)
_END_TOKENS = frozenset(".!?。！？")


class RunningText(NamedTuple):
    sentences: list[Text]
    documents: Array

    def neighbours(self) -> Array:
        """Each sentence's previous and next one, or -1."""
        numbers, linked = np.arange(len(self.documents)), np.diff(self.documents) == 0
        before = np.where(np.append(False, linked), numbers - 1, -1)
        return np.column_stack([before, np.where(np.append(linked, False), numbers + 1, -1)])


def _is_blank(text: Text) -> bool:
    return not (text.strip() if isinstance(text, str) else text)


def split_sentences(text: Text) -> list[Text]:
    if isinstance(text, str):
        ends = [found.end() for found in _END.finditer(text)]
    else:
        marks = [token in _END_TOKENS for token in text]
        ends = [i for i in range(1, len(text)) if marks[i - 1] and not marks[i]]
    parts = (text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))
    return [part for part in parts if not _is_blank(part)]


def running_text(texts: Texts, context: str, optional: bool = False) -> RunningText | None:
    """If `optional`, "auto" gives None where it would have to rely on the rows' order."""
    rows = list(texts)
    split = [] if context == "rows" else list(map(split_sentences, rows))
    sizes = np.array(list(map(len, split)), int)
    if context == "sentences" or 2 * np.sum(sizes > 1) >= (np.count_nonzero(sizes) or 1):
        text = RunningText(
            [one for row in split for one in row], np.repeat(range(len(rows)), sizes)
        )
        remedy = (
            'No row has two sentences. If consecutive rows are running text, use context="rows".'
        )
    elif context == "auto" and optional:
        return None
    else:
        blank = np.array(list(map(_is_blank, rows)), bool)
        text = RunningText([row for row in rows if not _is_blank(row)], blank.cumsum()[~blank])
        remedy = (
            "No two rows with text follow each other. For rows of several sentences, use "
            'context="sentences".'
        )
        if context == "auto":
            warn(
                "Most rows hold one sentence, so consecutive rows are taken as neighbours. If "
                "their order means nothing, so will the model; if it is the text's, set "
                'context="rows".',
                RowOrderWarning,
            )
    if not (np.diff(text.documents) == 0).any():
        raise ValueError(f"There are no neighbouring sentences to learn from. {remedy}")
    return text


@parameters
class ContextNetwork(WordNetwork):
    """A network that learns from running text. It always has a table, and a bag of its rows."""

    _rules = {"context": CONTEXT, "hidden_size": AUTO | SIZE}

    _: KW_ONLY
    hidden_size: int | str = "auto"
    context: str = "auto"

    def _table_source(self) -> Any:
        if self.vectors is not None:
            return self.vectors
        # One thread, so that the table does not depend on the network's `n_jobs`.
        return Word2VecVectorizer(self.vector_size, min_count=self.min_count, n_jobs=1)

    def _word_config(self) -> Config:
        size = None if isinstance(self.hidden_size, str) else int(self.hidden_size)
        return super()._word_config() | {"hashes_unknown_words": True, "hidden_size": size}
