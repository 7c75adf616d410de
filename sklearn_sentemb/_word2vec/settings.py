"""The parameters that word2vec and doc2vec share, and what "auto" stands for."""

from typing import Any, NamedTuple

import numpy as np

from .._utils.params import AUTO, NOT_NEGATIVE, SIZE, auto, integer, options

# Wider vectors make better features, and a corpus of so few tokens can afford them.
SMALL_CORPUS, USUAL_SIZE, WIDE_SIZE = 10**6, 200, 512

SHARED_RULES = {
    "loss": options("negative", "hierarchical", "softmax"),
    "vector_size": AUTO | SIZE,
    "window": AUTO | integer(1, 10_000),
    "negative": integer(1, 1000),
    "min_df": integer(1),
    "subsample": NOT_NEGATIVE,
}


class Settings(NamedTuple):
    is_wide: bool
    vector_size: int
    window: int
    epochs: int
    learning_rate: float
    subsample: float


def auto_min_count(n_tokens: int) -> int:
    return 1 if n_tokens < 20_000 else 2 if n_tokens < 2_000_000 else 5


def resolve_settings(model: Any, n_tokens: int, width: int | None = None) -> Settings:
    """For either estimator. `partial_fit` passes the `width` that its vectors have already."""
    architecture = model.architecture
    is_wide = (
        (model.vector_size, model.loss) == ("auto", "negative")
        and architecture in ("skipgram", "dbow")
        and not getattr(model, "train_words", False)
        and all(getattr(model, name, None) is None for name in ("char_ngram_range", "vectors"))
        and (n_tokens < SMALL_CORPUS if width is None else width == WIDE_SIZE)
    )
    window, rate, subsample = 5, 0.05 if architecture == "cbow" else 0.025, 1e-3
    fewest_epochs, most_epochs = (5, 100) if architecture in ("skipgram", "cbow") else (10, 50)
    tokens_to_read = 10**7
    if is_wide and architecture == "skipgram":
        window, rate, tokens_to_read, most_epochs = 10, 0.07, 5 * 10**6, 50
    elif is_wide:
        subsample, most_epochs = 1e-2, 40
    return Settings(
        is_wide,
        auto(model.vector_size, WIDE_SIZE if is_wide else USUAL_SIZE),
        auto(model.window, window),
        auto(model.epochs, int(np.clip(tokens_to_read // n_tokens, fewest_epochs, most_epochs))),
        auto(model.learning_rate, rate),
        auto(model.subsample, subsample),
    )
