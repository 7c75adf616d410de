"""The versions of the pooling embedders' stored state."""

from .._utils.stored import Format, State, declare


def _from_1(state: State) -> State:
    return declare(
        state,
        hashes_unknown_tokens="_hashed_",
        unknown_hashes="_hashes_",
        unknown_idf="_unknown_idf_",
        is_usif="_usif_",
        word_weights="_weights_",
        unknown_weights="_unknown_weights_",
        component_shares="_shares_",
        tokenizers="_tokenizers_",
        powers="_powers_",
    )


FORMAT = Format(_from_1)
