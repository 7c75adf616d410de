"""The pair models align a transformer's tokens."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sentence_transformers import SentenceTransformer
from sklearn.frozen import FrozenEstimator

from sklearn_sentemb import PairClassifier, PairRegressor, SentenceBERTEmbedder
from sklearn_sentemb._pretrained import transformer
from sklearn_sentemb._transformer.files import Unsupported
from tests.samples import tiny_bert, topic_pairs

PAIRS, SAME = topic_pairs()


@pytest.mark.parametrize("backend", ["onnx", "torch"])
def test_the_states_are_those_of_the_first_window(backend):
    texts = ["cat dog tax", "", "rain", "cat dog " * 9]
    embedder = SentenceBERTEmbedder(tiny_bert(), backend=backend, max_length=8).fit(texts)
    found, peer = embedder.token_states(texts), SentenceTransformer(tiny_bert(), device="cpu")
    states = peer.encode([*texts[:3], "cat dog " * 3], output_value="token_embeddings")
    assert found.tokens.lengths.tolist() == [3, 0, 1, 6]
    assert_allclose(found.states, np.vstack([one[1:-1] for one in states]), atol=1e-5)
    assert_allclose(found.vectors, embedder.set_params(normalize=False).transform(texts), atol=1e-5)


@pytest.mark.parametrize("kind", [PairRegressor, PairClassifier])
def test_a_pair_has_one_answer_in_any_order_and_batch(kind):
    embedder = FrozenEstimator(SentenceBERTEmbedder(tiny_bert()).fit(["cat"]))
    model = pickle.loads(pickle.dumps(kind(embedder).fit(PAIRS, SAME)))
    answer = getattr(model, "predict_proba", model.predict)
    pairs = [*PAIRS[:5], ("", ""), ("cat", ""), ("雨 zorblat", "cat dog " * 400)]
    assert model._piece_rarities_ is not None
    found = answer(pairs)
    assert np.isfinite(found).all()
    assert_allclose([answer([pair[::-1]])[0] for pair in pairs], found, atol=1e-4)


def test_a_checkpoint_that_only_pytorch_runs_is_not_aligned(monkeypatch):
    embedder = FrozenEstimator(SentenceBERTEmbedder(tiny_bert(), backend="torch").fit(["cat"]))
    monkeypatch.setattr(transformer.network, "load", lambda _: Unsupported("it is a test"))
    model = PairRegressor(embedder).fit(PAIRS, SAME)
    assert model._piece_rarities_ is None
    assert model.score(PAIRS, SAME) > 0.5
