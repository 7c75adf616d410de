"""From texts, or a frame's rows, to the features that each input of an ensemble reads."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from .._features.frames import Frame, join
from .._features.terms import FeatureBatch, Featurizer
from .._text.containers import Text, Texts, batches
from .._text.lookups.base import Match, warn_if_mostly_unknown
from .._text.tokenizer import Segmenter
from .._utils.threads import thread_map
from .ensemble import CELLS, Batches

Rows = list[Text] | Frame


def read_features(
    inputs: dict[str, Featurizer], rows: Rows, tokenizer: Segmenter, n_jobs: int | None
) -> Batches:
    """All of the rows at once, for each input."""
    found = {}
    for name, featurizer in inputs.items():
        collect = partial(_collect, featurizer, tokenizer, n_jobs)
        if isinstance(rows, Frame):
            found[name] = join_columns(featurizer, rows, column_batches(name, rows, collect))
        else:
            found[name] = featurizer.find_rows(collect(rows))
    return found


def column_batches(
    name: str, frame: Frame, collect: Callable[[Texts], FeatureBatch]
) -> list[FeatureBatch]:
    """A batch for each column that the named input reads. The texts come first."""
    return ([] if name == CELLS else frame.text_batches(collect)) + frame.cell_batches()


def join_columns(featurizer: Featurizer, frame: Frame, columns: list[FeatureBatch]) -> FeatureBatch:
    n_texts = len(columns) - len(frame.cells)
    of_texts = zip(frame.layout.text_columns, columns[:n_texts], strict=False)
    empty_texts = {column.name: batch.sizes == 0 for column, batch in of_texts}
    batch = replace(featurizer.find_rows(join(columns)), empty_texts=empty_texts)
    if featurizer.table:  # The columns cannot tell the width if none has a word of the table.
        return replace(batch, vectors=batch.vectors.reshape(-1, featurizer.table.rows.width))
    return batch


def _collect(
    featurizer: Featurizer, tokenizer: Segmenter, n_jobs: int | None, texts: Texts
) -> FeatureBatch:
    """Warn if a table lacks most of the tokens."""
    counts = np.zeros(2, int)

    def matches() -> Iterator[Match]:
        tasks = (task for group in batches(texts) for task in featurizer.prepare(group, tokenizer))
        for match in thread_map(call, tasks, n_jobs):
            counts[:] += match.count_unknown() if featurizer.table else 0
            yield match

    batch = featurizer.collect(matches())
    warn_if_mostly_unknown(*counts.tolist())
    return batch
