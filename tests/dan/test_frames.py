import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sklearn_sentemb as sentemb
from sklearn_sentemb import DANClassifier, DANRegressor, FrameVectorizer
from sklearn_sentemb.evaluation import compare
from sklearn_sentemb.exceptions import ColumnWarning
from tests.registry import EMBEDDERS
from tests.samples import table, tickets, topic_pairs, topic_texts

KINDS = {
    "subject": "text",
    "body": "text",
    "channel": "category",
    "amount": "number",
    "vip": "category",
    "sent": "date",
    "ticket": "id",
}


@pytest.fixture(scope="module")
def model():
    return DANClassifier(random_state=0).fit(*tickets())


def kind_of(values, name="x"):
    frame = pd.DataFrame({name: values, "other": "a"})
    return FrameVectorizer().fit(frame).column_kinds_[name]


def test_the_columns_are_told_apart_and_all_of_them_count(model):
    X, y = tickets(seed=1)
    assert model.column_kinds_ == KINDS
    assert model.feature_names_in_.tolist() == list(KINDS)
    assert (whole := model.score(X, y)) > 0.85
    for name in ("subject", "body", "channel", "amount"):
        assert model.score(X.assign(**{name: X[name].to_numpy()[::-1]}), y) < whole - 0.04


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (range(100), "id"),
        (np.random.default_rng(0).permutation(100), "id"),
        ([f"T-{n:05}" for n in range(100)], "id"),
        ([f"{n:05}" for n in range(100)], "id"),
        (np.random.default_rng(0).integers(10**6, size=100), "number"),
        (np.arange(100) / 3, "number"),
        (["$1,200.50", "7", "n/a"] * 10, "number"),
        (pd.array([1, None, 3] * 10, "Int64"), "number"),
        (pd.to_timedelta(range(100), "h"), "number"),
        (pd.Categorical([1, 2, 3] * 10), "category"),
        (["New York", "San Francisco"] * 20, "category"),
        (["北京", "上海"] * 20, "category"),
        ([None] * 30, "category"),
        (["我的卡丢了怎么办呢请帮忙", "退款还没有到账请查一下"] * 2, "text"),
        ([["a", "b"], ["c"]] * 3, "text"),
        (["5 Jan 2026", "March 3, 2025"] * 3, "date"),
        (["2026年1月5日", "2026/01/31 10:00"] * 3, "date"),
        (["1 may be enough for 2026", "I bought it in may 2024"] * 3, "text"),
    ],
)
def test_a_kind_is_told_by_type_and_content(values, kind):
    assert kind_of(values) == kind


def test_repeated_numbers_that_are_named_as_ids_are_categories():
    assert kind_of([7, 9, 12] * 20, "shopId") == "category"
    assert kind_of([7, 9, 12] * 20, "paid") == "number"


def test_ids_are_not_learnt_although_they_follow_the_labels():
    X, y = tickets()
    X = X.iloc[np.argsort(y)].assign(row=range(len(y)))
    model = DANClassifier(random_state=0).fit(X, np.sort(y))
    other = X.assign(row=X.row.to_numpy()[::-1], ticket="T-1")
    assert_array_equal(model.predict_proba(other), model.predict_proba(X))


def test_a_word_means_something_else_in_each_column():
    pairs = [("good", "bad"), ("bad", "good")] * 20
    X = pd.DataFrame([[f"it was {one} all in all" for one in pair] for pair in pairs])
    assert DANClassifier(random_state=0).fit(X, [0, 1] * 20).predict(X[:2]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "respell",
    [
        lambda X: X[X.columns[::-1]].assign(extra=1),
        lambda X: X.set_axis(range(len(X), 0, -1)),
        lambda X: X.convert_dtypes(),
        lambda X: X.astype(str),
        lambda X: X.astype({"channel": "category", "vip": int}),
        lambda X: X.assign(channel=" " + X.channel.str.upper()),
        lambda X: X.assign(amount=X.amount.map("{:.2f} €".format).str.replace(".", ",")),
        lambda X: X.assign(sent=X.sent.dt.strftime("%d.%m.%Y %H:%M")),
        lambda X: X.assign(sent=X.sent.dt.strftime("%b %d, %Y %I:%M %p")),
        lambda X: X.assign(sent=X.sent.dt.tz_localize("UTC").dt.tz_convert("Asia/Shanghai")),
        pl.from_pandas,
    ],
)
def test_another_spelling_of_the_frame_gives_the_same(model, respell):
    X, y = tickets()
    assert_allclose(model.predict_proba(respell(X)), model.predict_proba(X), atol=1e-6)
    if "extra" not in respell(X).columns and respell(X)["vip"].dtype != int:
        refitted = DANClassifier(random_state=0).fit(respell(X), y)
        assert_allclose(refitted.predict_proba(X), model.predict_proba(X), atol=1e-4)


def test_dates_that_may_start_with_day_or_month_are_refused_unless_the_column_tells():
    X = pd.DataFrame({"body": "a", "sent": ["03/04/2026", "05/06/2026"]})
    with pytest.raises(ValueError, match=r"'sent'.*day or with its month"):
        DANClassifier().fit(X, [0, 1])
    model = DANRegressor(random_state=0).fit(X.assign(sent=["03/04/2026", "25/06/2026"]), [0, 1])
    assert_array_equal(model.predict(X), model.predict(X.assign(sent=["2026-04-03", "2026-06-05"])))


def test_new_rows_do_not_settle_the_order_of_day_and_month_and_are_no_serial_numbers(model):
    X = tickets()[0]
    is_clear = (X.sent.dt.day > 12) | (X.sent.dt.day == X.sent.dt.month)
    for form in ("%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"):
        respelled = X.assign(sent=X.sent.dt.strftime(form))
        with pytest.warns(ColumnWarning, match=f"'sent', {sum(~is_clear)} of 800"):
            found = model.predict_proba(respelled)
        assert_array_equal(found[is_clear], model.predict_proba(X)[is_clear])
    with pytest.raises(ValueError, match="'sent': 46033 is a number, among dates"):
        model.predict(X.assign(sent=46033))


def test_missing_and_unseen_cells_are_scored_and_a_missing_column_is_named(model):
    X = tickets()[0][:3]
    changed = [X.assign(**dict.fromkeys(X, value)) for value in (None, np.nan, "unheard of")]
    for rows in (*changed, X.assign(amount=[np.inf, -1e300, 0])):
        with pytest.warns(ColumnWarning):
            assert np.isfinite(model.predict_proba(rows)).all()
    assert model.predict_proba(X[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match=r"lacks its columns \['channel'\]"):
        model.predict(X.drop(columns="channel"))
    with pytest.raises(ValueError, match="fitted on a frame"):
        model.predict(["a text"])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame([["a", "b"]] * 2, columns=["x", "x"]), "2 columns are named 'x'"),
        (pd.DataFrame({"a": [b"x", b"y"], "b": 1}), "'a'.*bytes"),
        (pd.DataFrame({"a": [], "b": []}), "no rows"),
        (pd.DataFrame({"a": range(30), "b": range(30)}), "every column holds ids"),
    ],
)
def test_a_bad_frame_is_refused(frame, message):
    model = DANClassifier()
    with pytest.raises(ValueError, match=message):
        model.fit(frame, np.arange(len(frame)) % 2)
    assert not hasattr(model, "column_kinds_")


def test_a_number_is_learnt_as_a_line_and_a_date_by_its_weekday():
    X = tickets(1500)[0]
    y = 3 * X.amount + 40 * (X.sent.dt.weekday > 4)
    model = DANRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.95


@pytest.mark.parametrize("params", [{}, {"vectors": table()}, {"linear_path": False}])
def test_every_method_takes_the_frame_and_a_row_does_not_depend_on_its_batch(params):
    X, y = tickets(200)
    model = DANClassifier(random_state=0, **params)
    assert_array_equal(model.fit_transform(X, y), model.transform(X))
    model.partial_fit(*tickets(20, seed=1))
    assert "cat" in model.word_vectors_
    stored = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=stored)
    for copy in (pickle.loads(pickle.dumps(model)), skops.io.loads(stored, trusted=trusted)):
        for name in ("predict_proba", "score_samples", "transform"):
            assert_allclose(getattr(copy, name)(X[5:6]), getattr(model, name)(X)[5:6], atol=1e-6)


def test_an_explanation_covers_the_columns_and_sums_to_the_change_in_the_score():
    X = tickets()[0]
    model = DANRegressor(hidden_layer_sizes=(), random_state=0).fit(X, X.amount + 50 * X.vip)
    rows = X[:2].assign(amount=[90.0, 10.0], vip=[True, False])
    high, low = explanations = model.explain(rows)
    assert high.tokens[-4:-2] == ["amount=90", f"channel={rows.channel[0]}"]
    weights = explanations.to_frame()[0].groupby(["text", "column"]).sum()
    assert set(high.columns) == KINDS.keys() - {"ticket"}
    assert weights[0, "amount"] - weights[1, "amount"] > 40
    assert weights[0, "vip"] - weights[1, "vip"] > 25
    assert_allclose(high.weights.sum() - low.weights.sum(), -np.diff(model.predict(rows)), 1e-3)


def test_a_frame_of_one_column_is_its_texts():
    texts, labels = topic_texts()
    one, other = (
        DANClassifier(random_state=0).fit(X, labels) for X in (texts, pd.DataFrame(texts))
    )
    assert_array_equal(other.predict_proba(texts), one.predict_proba(texts))


def test_the_vectorizer_serves_a_linear_model():
    X, y = tickets()
    for embedder in (None, sentemb.MeanEmbedder(table())):
        model = make_pipeline(FrameVectorizer(embedder), LogisticRegression(C=10))
        assert cross_val_score(model, X, y, cv=2).mean() > 0.7
    vectorizer = FrameVectorizer().fit(X[["amount", "channel"]])
    assert vectorizer.transform(X).shape == (len(X), len(vectorizer.get_feature_names_out()))


def test_the_vectorizer_fits_where_transformers_are_set_to_give_frames():
    with config_context(transform_output="pandas"):
        assert FrameVectorizer().fit(tickets(40)[0]).column_kinds_ == KINDS


def test_compare_takes_further_columns_as_features_but_two_texts_as_pairs():
    X, y = tickets()
    methods = ["dan", "hashing", sentemb.CascadeClassifier(slow=DANClassifier())]
    scores, best = compare(X, y, methods, cv=2, return_best=True)
    assert scores.score["dan"] > compare(X.body, y, ["dan"], cv=2).score["dan"] + 0.08
    assert (scores.score > 0.7).all()
    assert best.score(*tickets(seed=1)) > 0.8
    held_out = compare(pl.from_pandas(X), y, ["dan"], test=tickets(seed=1))
    assert held_out.score["dan"] > 0.85
    for pairs, kind in (("auto", sentemb.PairClassifier), (False, FrameVectorizer)):
        best = compare(X[["subject", "body"]], y, [], pairs=pairs, cv=2, return_best=True)[1]
        assert isinstance(getattr(best, "steps", [(0, best)])[0][1], kind)


@pytest.mark.parametrize(
    "new",
    [*(case.new for case in EMBEDDERS), sentemb.HashingEmbedder],
    ids=lambda new: repr(new())[:20],
)
def test_a_transformer_names_its_output_after_its_column(new):
    skrub = pytest.importorskip("skrub")
    texts, labels = topic_texts()
    X = pd.DataFrame({"title": texts, "body": texts[::-1]})
    both = ColumnTransformer([(name, new(), name) for name in X], verbose_feature_names_out=False)
    columns = both.set_output(transform="pandas").fit_transform(X, labels).columns
    assert columns[0] == f"title_{type(new()).__name__.lower()}0"
    assert columns.tolist() == both.get_feature_names_out().tolist()
    vectorizer = skrub.TableVectorizer(high_cardinality=new(), cardinality_threshold=5)
    assert vectorizer.fit_transform(X, labels).columns.tolist() == columns.tolist()
    assert vectorizer.transform(X[:2]).shape == (2, len(columns))


def test_pair_features_are_named_after_both_columns():
    pairs = pd.DataFrame(topic_pairs()[0], columns=["asked", "known"])
    features = sentemb.PairFeatures(sentemb.MeanEmbedder(table())).fit(pairs)
    assert features.get_feature_names_out()[0] == "asked_known_u0"


def test_the_target_encoder_reads_several_columns_together():
    X, y = tickets()
    encoder = sentemb.TextTargetEncoder(random_state=0).set_output(transform="pandas")
    both, one = (encoder.fit_transform(X[names], y) for names in (["subject", "body"], ["body"]))
    assert [*both, *one] == ["subject_body_1", "body_1"]
    assert both.iloc[:, 0].corr(pd.Series(y)) > one.iloc[:, 0].corr(pd.Series(y)) + 0.05


@pytest.mark.parametrize("estimator", [DANClassifier, DANRegressor])
@pytest.mark.parametrize("body", ["the cat and the dog", "zzq zzx zzy", "", None])
@pytest.mark.filterwarnings("ignore::sklearn_sentemb.exceptions.SentembWarning")
def test_a_table_needs_none_of_a_frames_words(estimator, body):
    X = pd.DataFrame({"body": body, "amount": np.arange(40) / 2})
    X = X.assign(channel="mail").drop(columns="body") if body is None else X
    y = (X.amount >= 10).astype(int)
    model = estimator(table(), random_state=0).fit(X, y)
    assert model.score(X, y) > 0.8
    empty = X.assign(body="")
    assert model.partial_fit(empty, y).score(X, y) > 0.8
    alone, in_a_batch = model.explain(empty[:1])[0], model.explain(pd.concat([empty[:1], X]))[0]
    assert alone.tokens == in_a_batch.tokens
    assert_allclose(alone.weights, in_a_batch.weights, atol=1e-5)
