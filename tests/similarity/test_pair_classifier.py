import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from sklearn_sentemb import MeanEmbedder, NgramVectorizer, PairClassifier
from tests.samples import table, topic_pairs, topic_texts

PAIRS, SAME = topic_pairs()


def test_on_lcqmc_equal_texts_are_duplicates_and_order_does_not_count(data):
    rows = pd.read_csv(data / "pairs/zh_lcqmc_dev.tsv.gz", sep="\t", quoting=3)
    pairs, y = rows.iloc[:, :2].to_numpy(), rows.label
    model = PairClassifier(NgramVectorizer()).fit(pairs[:3000], y[:3000])
    assert model.score(pairs[3000:], y[3000:]) > 0.65
    assert model.predict(pairs[:, [0, 0]]).all()
    assert_allclose(model.predict_proba(pairs), model.predict_proba(pairs[:, ::-1]))


def test_without_symmetry_it_tells_which_text_holds_the_other():
    parts = [(text, text.split()[0]) for text in topic_texts()[0]]
    pairs = [*parts, *(pair[::-1] for pair in parts), *((text, text) for text, _ in parts)]
    y = np.repeat(["first", "second", "both"], len(parts))
    search = GridSearchCV(PairClassifier(MeanEmbedder(table())), {"symmetric": [True, False]})
    symmetric, ordered = search.fit(pairs, y).cv_results_["mean_test_score"]
    assert symmetric < 0.7 < 0.95 < ordered


def test_weights():
    def odds(sample_weight=None, **params):
        model = PairClassifier(MeanEmbedder(table()), **params).fit(PAIRS, SAME, sample_weight)
        return model.predict_proba(PAIRS)[:, 1]

    assert_allclose(odds(class_weight={1: 5}), odds(1 + 4 * np.array(SAME)))
    assert odds(class_weight={1: 5}).mean() > odds().mean() + 0.05


def test_storing_and_refusals():
    model = PairClassifier(MeanEmbedder(table())).fit(PAIRS, SAME)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(PAIRS), model.predict(PAIRS))
    assert model.predict([]).shape == (0,)
    with pytest.raises(ValueError, match="at least 2 classes"):
        model.fit(PAIRS, [1] * len(PAIRS))
    with pytest.raises(ValueError, match="Expected 2 texts in each row"):
        model.fit(["cat", "dog"], [0, 1])
