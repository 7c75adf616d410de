"""Migrations of word2vec, the poolings and the transformers."""

from collections.abc import Callable

from ..._utils.arrays import State


def _transformer(state: State) -> State:
    """All windows but a text's last were full, also after tuning."""
    declared = state["_declared"]
    if "settings" not in declared:
        return state
    settings = declared["settings"] | {"even_windows": False}
    return state | {"_declared": declared | {"settings": settings}}


MIGRATIONS: dict[str, Callable[[State], State]] = {
    "SentenceBERTClassifier": _transformer,
    "SentenceBERTEmbedder": _transformer,
}
