import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_sentemb import NgramVectorizer, TextTargetEncoder
from tests.samples import topic_texts

TEXTS, LABELS = topic_texts(90)
TAGS = pd.get_dummies(LABELS, dtype=int)


@pytest.mark.parametrize(
    ("y", "suffixes"),
    [
        (LABELS, ["money", "pets", "sky"]),
        (TAGS.sky.astype(bool), ["True"]),
        (TAGS[["pets", "sky"]], ["pets", "sky"]),
        (TAGS.sky * 1.5, ["prediction"]),
        (80 + 20 * TAGS.sky + np.arange(90) % 7, ["prediction"]),
        (TAGS[["pets", "sky"]] * 1.5, ["pets", "sky"]),
    ],
)
def test_a_column_for_each_score(y, suffixes):
    encoder = TextTargetEncoder(cv=3, random_state=0)
    held_out = encoder.fit_transform(pd.DataFrame({"body": TEXTS}), y)
    assert list(encoder.get_feature_names_out()) == [f"body_{suffix}" for suffix in suffixes]
    for scores in (held_out, pickle.loads(pickle.dumps(encoder)).transform(TEXTS)):
        assert (scores.shape, scores.dtype) == ((90, len(suffixes)), np.float32)
        assert roc_auc_score(TAGS.sky, scores[:, -1]) > 0.95


@pytest.mark.parametrize("by", ["copies", "groups"])
def test_no_row_is_scored_by_a_model_that_saw_its_copy_or_its_group(by):
    authors = np.arange(400) // 4
    y = np.random.default_rng(0).integers(2, size=100)[authors]
    texts = [chr(0x4E00 + author) + "!" * (row % 4) for row, author in enumerate(authors)]
    if by == "groups":
        texts = [f"{text} {row % 4}" for row, text in enumerate(texts)]
    encoder = TextTargetEncoder(cv=3, random_state=0)
    scores = encoder.fit_transform(texts, y, groups=authors if by == "groups" else None)
    assert roc_auc_score(y, scores) < 0.65 < 0.95 < roc_auc_score(y, encoder.transform(texts))


def test_weights_and_another_estimator():
    y, texts = [0.5, 9.5] * 30, [f"same {row // 2}" for row in range(60)]
    assert TextTargetEncoder(cv=2).fit_transform(texts, y, [1, 9] * 30).min() > 8
    ridge = make_pipeline(NgramVectorizer(), Ridge())
    expected = ridge.fit(TEXTS, TAGS.sky).predict(TEXTS).astype(np.float32)
    encoder = TextTargetEncoder(make_pipeline(NgramVectorizer(), Ridge())).fit(TEXTS, TAGS.sky)
    assert_array_equal(encoder.transform(TEXTS)[:, 0], expected)


def test_in_a_column_transformer_and_in_skrub():
    frame = pd.DataFrame({"subject": TEXTS[::-1], "body": TEXTS, "amount": range(90)})
    encoder, y = TextTargetEncoder(cv=2, random_state=0), TAGS.sky * 1.5
    parts = (encoder, "subject"), (encoder, ["body"])
    columns = make_column_transformer(
        *parts, remainder="passthrough", verbose_feature_names_out=False
    )
    found = columns.set_output(transform="pandas").fit_transform(frame, y)
    assert list(found) == ["subject_prediction", "body_prediction", "amount"]
    table = pytest.importorskip("skrub").TableVectorizer(high_cardinality=encoder)
    assert_array_equal(table.fit_transform(frame, y), found)
    assert list(table.transform(frame)) == list(found)
