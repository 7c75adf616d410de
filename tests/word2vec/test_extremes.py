"""Odd parameters and damaged arrays. These also run with bounds checks on."""

from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sklearn_sentemb as sentemb
from tests.samples import table, topic_texts

pytestmark = pytest.mark.filterwarnings("ignore")
TEXTS, LABELS = topic_texts(30)
SHORT_TEXTS = st.lists(st.text("ab c", max_size=12), max_size=4).map(lambda more: ["a", "a", *more])
PREDICTORS = {
    "vector_size": st.sampled_from([1, 7, 8, 17]),
    "loss": st.sampled_from(["negative", "hierarchical", "softmax"]),
    "window": st.sampled_from([1, 3, 100]),
    "negative": st.sampled_from([1, 5, 6, 40]),
    "subsample": st.sampled_from([0, 1e-12, 0.1]),
    "epochs": st.just(2),
    "n_jobs": st.sampled_from([None, 2, 7]),
    "random_state": st.just(0),
}
MODELS = st.one_of(
    st.builds(
        sentemb.Word2VecVectorizer,
        architecture=st.sampled_from(["skipgram", "cbow"]),
        char_ngram_range=st.sampled_from([None, (1, 3), (9, 9)]),
        phrases=st.booleans(),
        vectors=st.sampled_from([None, {"a": [1, 0], "b_c": [0, 1]}]),
        freeze_known=st.booleans(),
        **PREDICTORS,
    ),
    st.builds(
        sentemb.Doc2VecTransformer,
        architecture=st.sampled_from(["dbow", "dm", "dm-concat", "dm+dbow"]),
        train_words=st.booleans(),
        **PREDICTORS,
    ),
    st.builds(
        sentemb.DANClassifier,
        vector_size=PREDICTORS["vector_size"],
        hidden_layer_sizes=st.lists(st.integers(1, 20), max_size=3),
        ngram_range=st.sampled_from([(1, 1), (1, 10)]),
        word_dropout=st.sampled_from([0, 0.99]),
        epochs=st.just(2),
        random_state=st.just(0),
    ),
)


@given(MODELS, SHORT_TEXTS)
def test_any_shape_gives_finite_rows(model, texts):
    assert np.isfinite(model.fit_transform(texts, np.arange(len(texts)) % 2)).all()


def array_places(holder):
    """Yield (container, key) for each array in a stored state."""
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        if isinstance(holder[key], tuple):
            holder[key] = list(holder[key])
        if isinstance(holder[key], np.ndarray):
            yield holder, key
        elif isinstance(holder[key], dict | list):
            yield from array_places(holder[key])


DAMAGES = [
    lambda array: array[: len(array) // 2],
    lambda array: array[..., :1],
    lambda array: np.concatenate([array, array]),
    lambda array: array + np.int32(10**6) if array.dtype.kind in "iu" else array[:0],
    lambda array: np.zeros_like(array),
    lambda array: np.full_like(array, -5) if array.dtype.kind == "i" else array[::-1],
]


@pytest.mark.parametrize(
    "model",
    [
        sentemb.Doc2VecTransformer(9, architecture="dm+dbow", loss="hierarchical", epochs=1),
        sentemb.Doc2VecTransformer(9, architecture="dm-concat", epochs=1),
        sentemb.DANClassifier(table(), epochs=1),
        sentemb.SIFSentenceEmbedder(table(), unknown="hash"),
        sentemb.TfidfEmbedder(table(), unknown="hash"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_damaged_arrays_never_reach_a_kernel(model):
    def stored():
        state = deepcopy(fitted.__getstate__())
        tables = [
            key
            for key in state
            if key.endswith("_") and isinstance(state[key], sentemb.WordVectors)
        ]
        return state | {key: state[key].__getstate__() for key in tables}, tables

    fitted, n_refused = model.fit([*TEXTS[1:], "zzzq"], LABELS), 0
    for place in range(len(list(array_places(stored()[0])))):
        for damage in DAMAGES:
            state, tables = stored()
            holder, key = list(array_places(state))[place]
            holder[key] = damage(holder[key])
            try:
                for name in tables:
                    arrays, state[name] = state[name], object.__new__(sentemb.WordVectors)
                    state[name].__setstate__(arrays)
                (damaged := type(model)()).__setstate__(state)
                damaged.transform([*TEXTS, "zzzq Cat"])
            except (IndexError, ValueError) as error:  # NumPy's own checks count too.
                assert "index is out of bounds" not in str(error)  # noqa: PT017  (Numba's words)
                n_refused += 1
    assert n_refused > 20
