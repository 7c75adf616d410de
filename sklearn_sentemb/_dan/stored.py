"""The versions of the deep averaging network's stored state."""

from .._utils.stored import Format, State, declare
from .network import without_padding


def _from_1(state: State) -> State:
    if "_state_" in state:
        if not state.pop("_is_pretrained_"):  # A column of zeros stood in for a table.
            state["_words_"] = state["_table_"]._lookup.vocabulary.to_plain()
            state["_table_"] = None
        state["_grams_"] = {name: state["_grams_"][name] for name in ("chars", "offsets")}
        state["_state_"] = without_padding(state["_state_"])
    return declare(
        state,
        table="_table_",
        words="_words_",
        is_frozen="_frozen_",
        ngram_range="_ngram_range_",
        ngrams="_grams_",
        network="_state_",
    )


FORMAT = Format(_from_1)
