"""Python handles Ctrl-C only between calls into compiled code, so those must stay short."""

import numpy as np
import pytest
from tqdm import tqdm

import sklearn_sentemb as sentemb
from tests.registry import EMBEDDERS
from tests.samples import topic_texts

ONE_LONG_TEXT = [" ".join(map(str, np.random.default_rng(0).integers(3000, size=300_000))), "1 2"]
TRAINED = [case.new(epochs=10**4) for case in EMBEDDERS if hasattr(case.new(), "epochs")]
TRAINED.append(sentemb.SIFSentenceEmbedder(sentemb.Word2VecVectorizer(epochs=10**4)))


@pytest.fixture
def first_step(monkeypatch):
    """Press Ctrl-C when training first reports progress, and keep how much that was."""

    def interrupt(bar, amount=1):
        amounts.append(amount)
        raise KeyboardInterrupt

    amounts = []
    monkeypatch.setattr(tqdm, "update", interrupt)
    return amounts


@pytest.mark.parametrize("model", TRAINED, ids=lambda model: type(model).__name__)
def test_ctrl_c_leaves_the_estimator_unfitted(model, first_step):
    if isinstance(model, sentemb.SentenceBERTEmbedder):
        model.set_params(objective="classification")
    with pytest.raises(KeyboardInterrupt):
        model.fit(*topic_texts(300))
    assert not [name for name in vars(model) if name.endswith("_")]


@pytest.mark.parametrize(
    ("model", "products_per_token"),
    [
        (sentemb.Word2VecVectorizer(loss="softmax"), 3000 * 200 * 5),
        (sentemb.Word2VecVectorizer(500, window=50, negative=200, n_jobs=2), 200 * 500 * 50),
        (sentemb.Doc2VecTransformer(500, architecture="dm-concat"), 6 * 500 * 11),
    ],
)
def test_one_long_text_is_trained_in_short_steps(model, products_per_token, first_step):
    with pytest.raises(KeyboardInterrupt):
        model.fit(ONE_LONG_TEXT)
    (n_tokens,) = first_step
    assert n_tokens * products_per_token < 10**9
