"""A class or a tag that comes late, with a handful of rows."""

import copy

import numpy as np
import pandas as pd
import pytest

from benchmarks import data, labelling
from sklearn_sentemb import DANClassifier, HybridClassifier, MeanEmbedder
from sklearn_sentemb._dan.rare_classes import rarity_factors
from tests.samples import table, topic_texts

TEXTS, LABELS = topic_texts(300)
NEW, TRUTH = topic_texts(150, seed=1)


def test_only_a_class_that_is_small_in_itself_and_beside_the_others_is_helped():
    assert rarity_factors(np.array([40.0, 40, 40, 20, 2, 0])).tolist() == [1, 1, 1, 2, 4, 1]
    assert rarity_factors(np.array([9000.0, 50])).tolist() == [1, 1]
    assert rarity_factors(np.array([3.0, 3])).tolist() == [1, 1]


@pytest.mark.skipif(not data.FOLDER.is_dir(), reason="It needs the real data sets.")
def test_ten_examples_of_an_intent_are_found_without_costing_the_others():
    known, others, _ = labelling.tickets(0)
    new = others[others.is_new].groupby("label").head(10)
    test, both = others.drop(new.index), pd.concat([known, new])
    old_test, new_test = (
        (test.text[rows], test.label[rows]) for rows in (~test.is_new, test.is_new)
    )
    before = DANClassifier(random_state=0).fit(known.text, known.label)
    refitted = DANClassifier(random_state=0).fit(both.text, both.label)
    for model in (refitted, copy.deepcopy(before).partial_fit(new.text, new.label)):
        assert model.score(*new_test) > 0.55
        assert model.score(*old_test) > before.score(*old_test) - 0.015


@pytest.mark.parametrize("model", [DANClassifier(), HybridClassifier(MeanEmbedder(table()))])
def test_a_new_tag_joins_by_its_name_in_any_order(model):
    tags, truth = (pd.get_dummies(one, dtype=int) for one in (LABELS, TRUTH))
    is_old, texts = tags.money == 0, pd.Series(TEXTS)
    model.set_params(random_state=0).fit(texts[is_old], tags[is_old][["sky", "pets"]])
    model.threshold_ = np.array([0.4, 0.4])
    model.partial_fit(texts[~is_old][:10], tags[~is_old][:10])
    assert model.classes_.tolist() == ["sky", "pets", "money"]
    is_right = model.predict(NEW) == truth[model.classes_]
    assert is_right.money.mean() > 0.9
    assert is_right[truth.money == 0][["sky", "pets"]].all(axis=None)


def test_new_columns_need_names_and_old_ones_must_stay():
    tags = pd.get_dummies(LABELS, dtype=int).to_numpy()
    model = DANClassifier(random_state=0).fit(TEXTS, tags[:, :2])
    for y, names in [(tags, None), (tags, [0, 2, 3]), (tags, [0, 1, 1])]:
        with pytest.raises(ValueError, match="To add tags, name all columns"):
            model.partial_fit(TEXTS, y, classes=names)
    assert model.partial_fit(TEXTS, tags, classes=range(3)).predict(NEW).shape == (150, 3)


@pytest.mark.skipif(not data.FOLDER.is_dir(), reason="It needs the real data sets.")
@pytest.mark.parametrize("count", [10, 60])
def test_a_new_class_does_not_take_over_a_small_model_by_its_common_words(count):
    questions = data.frame("trec_train")
    old, new = questions[questions.label != "LOC"], questions[questions.label == "LOC"]
    model = DANClassifier(random_state=0).fit(old.text[:300], old.label[:300])
    before = model.score(old.text[300:], old.label[300:])
    model.partial_fit(new.text[:count], new.label[:count])
    assert model.score(old.text[300:], old.label[300:]) > before - 0.05
    assert model.score(new.text[count:], new.label[count:]) > 0.25
