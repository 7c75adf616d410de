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
    return declare(
        state,
        loss="_loss_",
        tree="_tree_",
        tokens_read="_n_tokens_",
        objective="_objective_",
        models="_models_",
    )


FORMAT = Format(_from_1)
