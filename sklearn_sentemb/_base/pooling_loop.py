"""The loop of every estimator that fills its output a batch of texts at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._text.containers import Texts
from .._text.lookups.base import Lookup, Match, warn_if_mostly_unknown
from .._text.tokenizer import Segmenter
from .._utils.typing import Array


def fill_rows(
    embed: Callable[[Match, Array], Any],
    lookup: Lookup,
    texts: Texts,
    tokenizer: Segmenter,
    out: Array,
    n_jobs: int | None,
) -> None:
    """Let `embed` fill each batch's rows of `out`, and warn if most tokens are unknown."""

    def fill(match: Match) -> Array:
        embed(match, out[match.place])
        return match.tally()

    tally = sum(lookup.map(fill, texts, tokenizer, n_jobs), np.zeros(2, int))
    warn_if_mostly_unknown(*tally.tolist())
