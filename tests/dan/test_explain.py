import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from sklearn_sentemb import DANClassifier, DANRegressor, WordVectors
from sklearn_sentemb._text.lookups.words import WordLookup
from sklearn_sentemb._vectors.table import Table
from sklearn_sentemb._vectors.word_vectors import table_of, wrap
from tests.samples import TOPICS, WORDS, table, topic_texts

TEXTS, LABELS = topic_texts(150)
NUMBERS = [10.0 * list(TOPICS).index(label) for label in LABELS]
SETTINGS = [
    {},
    {"linear_path": False},
    {"vectors": table()},
    {"vectors": table(), "linear_path": False},
]


@pytest.fixture(scope="module")
def model():
    return DANClassifier(random_state=0).fit(TEXTS, LABELS)


@pytest.mark.parametrize("settings", SETTINGS)
def test_removing_the_top_words_costs_far_more_than_removing_others(settings):
    model = DANClassifier(random_state=0, epochs=10, **settings).fit(TEXTS, LABELS)
    rng = np.random.default_rng(0)
    texts = [rng.choice(WORDS, 12).tolist() for _ in range(60)]
    before = model.predict_proba(texts)
    best = before.argmax(axis=1)
    top = [found.weights[c].argsort()[-2:] for found, c in zip(model.explain(texts), best)]  # noqa: B905

    def fall(removed):
        rests = [np.delete(*pair).tolist() for pair in zip(texts, removed, strict=True)]
        return (before - model.predict_proba(rests))[np.arange(60), best].mean()

    assert fall(top) > 3 * abs(fall([rng.choice(12, 2, replace=False) for _ in texts]))
    assert fall(top) > 0.3


@pytest.mark.parametrize("settings", SETTINGS)
def test_without_hidden_layers_the_weights_add_up_to_the_prediction(settings):
    model = DANRegressor(hidden_layer_sizes=(), epochs=5, random_state=0, **settings)
    texts = [*TEXTS[:5], "Cats, cat and zzzq tax tax!"]
    sums = [weights.sum() for _, weights in model.fit(TEXTS, NUMBERS).explain(texts)]
    assert np.ptp(sums) > 10
    assert np.ptp(model.predict(texts) - sums) < 1e-3  # What is left is the bias.


def test_each_word_as_written_gets_a_signed_weight_for_each_class(model):
    (tokens, weights), (nothing, no_weights) = model.explain(["Cat TAX 🦩", ""])
    pets = model.classes_.tolist().index("pets")
    assert tokens == ["Cat", "TAX", "🦩"]
    assert np.sign(weights[pets]).tolist() == [1, -1, 0]
    assert_allclose(weights.sum(axis=0), 0, atol=1e-9)
    assert (nothing, no_weights.shape) == ([], (3, 0))


def test_the_characters_of_a_tables_word_share_its_weight():
    vectors = {"喜欢": [1, 0], "讨厌": [-1, 0], "我": [0, 1]}
    model = DANClassifier(vectors, linear_path=False, ngram_range=(1, 1), random_state=0)
    ((tokens, weights),) = model.fit(["我喜欢", "我讨厌"], [1, 0]).explain(["喜欢 讨厌"])
    assert tokens == list("喜欢讨厌")
    assert_allclose(weights[1, ::2], weights[1, 1::2])
    assert weights[1, 0] > 0 > weights[1, 2]


class Letters(WordLookup):
    """Like word pieces, it cuts words up and keeps no places."""

    kind = "letters"

    def prepare(self, texts, tokenizer):
        match = super().prepare([list("".join(text).replace(" ", "")) for text in texts], None)
        return lambda: match()._replace(tokens=None)

    _prepare_ids = prepare


def test_a_word_gets_the_weights_of_its_pieces():
    plain = WordVectors(["a", "b"], [[1, 0], [0, 1]])
    vectors = wrap(Table(Letters(table_of(plain).lookup.vocabulary), table_of(plain).rows))
    model = DANRegressor(vectors, linear_path=False, ngram_range=(1, 1), random_state=0)
    ((_, (weights,)),) = model.fit(["aa", "bb"], [1, -1]).explain(["a aaa b ab"])
    a, b = weights[[0, 2]]
    assert a > 0 > b
    assert_allclose(weights, [a, 3 * a, b, a + b], atol=1e-6)


def test_table(model):
    found = pickle.loads(pickle.dumps(model.explain(["cat", "the tax"])))
    frame = found.to_frame()
    assert list(frame.index) == [(0, "cat"), (1, "the"), (1, "tax")]
    assert list(frame) == list(model.classes_)
    assert_allclose(frame.loc[1].T, found[1].weights)


def test_heat_map_shows_the_predicted_class_and_keeps_text_as_text(tmp_path):
    model = DANClassifier(random_state=0).fit([["<i>"], ["x"]], ["<u>", "other"])
    model.explain([["<i>", "<i>", "<i>"], [], ["x", "<i>"]]).save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<b>&lt;u&gt;:</b>" in page
    assert "<i>" not in page
    assert (page.count("rgba(255,140,0"), page.count("rgba(70,150,255")) == (4, 1)


def test_needs_a_fit():
    with pytest.raises(NotFittedError):
        DANClassifier().explain(["cat"])
