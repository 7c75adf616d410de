import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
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


@pytest.mark.parametrize("n_titles", [6, 60])
def test_texts_that_repeat_are_categories(n_titles):
    rng = np.random.default_rng(0)
    titles = np.array(["".join(rng.choice(list("abcdefgh"), 7)) for _ in range(n_titles)])
    rows = rng.integers(n_titles, size=900)
    X, y = titles[rows], rng.uniform(25, 300, n_titles)[rows] + rng.normal(0, 5, 900)
    model = make_pipeline(TextTargetEncoder(random_state=0), Ridge()).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.95


def test_a_frequent_text_is_encoded_alike_in_fit_and_later():
    texts = [f"{word} visit number {n}" for n in range(100) for word in ("lovely", "awful")]
    y, encoder = [1, 0] * 100 + ([1] * 9 + [0]) * 40, TextTargetEncoder(random_state=0)
    assert_allclose(encoder.fit_transform(texts + ["no comment"] * 400, y)[200:], 0.9, atol=0.01)
    assert_allclose(encoder.transform(["no comment"]), 0.9, atol=0.01)


@pytest.mark.parametrize("y", [[1] + [0] * 89, [[1, 0]] + [[0, 0]] * 89])
def test_a_class_of_one_row(y):
    scores = TextTargetEncoder(cv=3, random_state=0).fit_transform(TEXTS, y)
    assert not scores[0].any()


def test_whole_amounts_and_durations_are_regressed():
    amounts = 100 + 400 * TAGS.sky + np.arange(90)
    encoder = TextTargetEncoder(cv=3, random_state=0)
    both = encoder.fit_transform(TEXTS, pd.DataFrame({"price": amounts, "tax": amounts // 5}))
    assert_allclose(both.mean(axis=0), [amounts.mean(), amounts.mean() / 5], rtol=0.1)
    durations = pd.to_timedelta(amounts, "min")
    for y in (durations, durations.to_numpy(), list(durations), pd.Timestamp(0) + durations):
        assert_allclose(encoder.fit_transform(TEXTS, y), 60 * both[:, :1], rtol=0.25)


def test_a_pipeline_gets_its_weights():
    y, texts = [0.5, 9.5] * 30, [f"same {row // 2}" for row in range(60)]
    encoder = TextTargetEncoder(make_pipeline(NgramVectorizer(), Ridge()), cv=2)
    assert encoder.fit_transform(texts, y, [1, 9] * 30).min() > 8


def test_every_fold_reads_a_frame_as_all_rows_show():
    dates = ["25/01/2026", *(f"0{1 + row % 9}/0{1 + row % 7}/2026" for row in range(89))]
    frame = pd.DataFrame({"body": "hello", "sent": dates})
    months = np.array([float(date[3:5]) for date in dates]) + 0.5
    scores = TextTargetEncoder(cv=2, random_state=0).fit_transform(frame, months)
    assert np.abs(scores[:, 0] - months).mean() < 0.5
