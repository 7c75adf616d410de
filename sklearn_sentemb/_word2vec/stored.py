"""The versions of word2vec's and doc2vec's stored state."""

from .._kernels.rows import unpad
from .._utils.stored import Format, State, declare


def _from_1(state: State) -> State:
    if "_models_" in state:
        size = state["word_vectors_"].vectors.shape[1]
        state["_models_"] = [
            {
                "window": model["window"],
                "inputs": unpad(model["inputs"], size) if model["window"] else None,
                "outputs": unpad(model["outputs"], size),
            }
            for model in state["_models_"]
        ]
        state["_reads_every_text_"] = False
    if "output_vectors_" in state:
        state["_weights_"] = {
            "table": state.pop("word_vectors_"),
            "outputs": state.pop("output_vectors_"),
            "tree": state.pop("_tree_"),
            "origin": None,
        }
    if "architecture" in state and "train_words" not in state:
        state |= {
            "char_ngram_range": None,
            "phrases": False,
            "vectors": None,
            "freeze_known": False,
        }
    return declare(
        state,
        loss="_loss_",
        weights="_weights_",
        tokens_read="_n_tokens_",
        objective="_objective_",
        models="_models_",
        reads_every_text="_reads_every_text_",
    )


def _from_2(state: State) -> State:
    return {**state, "min_df": 1}


FORMAT = Format(_from_1, _from_2)
