"""The scores of classifiers and regressors."""

import pickle
from functools import cache

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import sklearn_sentemb as sentemb
from sklearn_sentemb import DANClassifier, DANRegressor
from sklearn_sentemb.evaluation import compare

from . import data, peers
from .measure import (
    calibration_error,
    memory,
    over_seeds,
    score,
    show,
    timed,
    transposed,
    with_mean,
)

WITHOUT_DOWNLOAD = {
    "word2vec": sentemb.Word2VecVectorizer,
    "TF-IDF mean": sentemb.TfidfEmbedder,
    "SIF": sentemb.SIFSentenceEmbedder,
    "power mean": sentemb.PowerMeanEmbedder,
    "doc2vec": sentemb.Doc2VecTransformer,
}
CASCADE_SETS = ["SST-2", "TREC", "Banking77"]


def distilled(texts):
    return FrozenEstimator(sentemb.StaticEmbedder(memory=memory(), random_state=0).fit(texts))


def classification():
    def dan(split, seed):
        model = DANClassifier(random_state=seed)
        accuracy = score(model, *split)
        return {
            "DAN": accuracy,
            "its calibration error": 100 * calibration_error(model, *split[2:]),
        }

    others = {"TF-IDF": peers.tfidf}
    if peers.is_installed("fasttext"):
        others["fastText"] = peers.FastText
    columns = {}
    for name in data.EIGHT_SETS:
        split = data.labelled(name)
        columns[name] = over_seeds(dan, split)
        columns[name] |= {peer: score(make(), *split) for peer, make in others.items()}
    show("accuracy", with_mean(transposed(columns)))


def the_hybrid():
    def hybrid(kind, seed):
        return kind(memory=memory(), random_state=seed)

    def of_labels(split, seed):
        accuracy = score(model := hybrid(sentemb.HybridClassifier, seed), *split)
        error = 100 * calibration_error(model, *split[2:])
        return {"hybrid": accuracy, "its calibration error": error}

    def of_numbers(seed):
        sets = {"EmoBank valence": data.emobank(), "wine reviews": data.wines()}
        return {name: score(hybrid(sentemb.HybridRegressor, seed), *sets[name]) for name in sets}

    columns = {name: over_seeds(of_labels, data.labelled(name)) for name in data.EIGHT_SETS}
    show("accuracy", with_mean(transposed(columns)))
    show("R²", {"hybrid": over_seeds(of_numbers)})


def embeddings_as_features():
    rows = {}
    for method, kind in WITHOUT_DOWNLOAD.items():
        model = make_pipeline(kind(random_state=0), LogisticRegression())
        rows[method] = {name: score(model, *data.labelled(name)) for name in data.EIGHT_SETS}
    show("accuracy", with_mean(rows))


def typos_multi_label_and_regression():
    def typos(seed):
        texts, y, test_texts, test_y = data.labelled("Banking77")
        split = texts, y, data.with_typos(test_texts, seed), test_y
        models = {"TF-IDF": peers.tfidf(), "DAN": DANClassifier(random_state=seed)}
        return {name: score(model, *split) for name, model in models.items()}

    texts, y, test_texts, test_y = data.goemotions()

    def f1(predicted):
        return 100 * f1_score(test_y, predicted, average="micro")

    def emotions(seed):
        return {"DAN": f1(DANClassifier(random_state=seed).fit(texts, y).predict(test_texts))}

    def valence(seed):
        models = {"TF-IDF": peers.tfidf(Ridge()), "DAN": DANRegressor(random_state=seed)}
        return {name: score(model, *data.emobank()) for name, model in models.items()}

    svms = peers.tfidf(OneVsRestClassifier(LinearSVC(random_state=0))).fit(texts, y)
    svms_f1 = f1(svms.decision_function(test_texts) > -0.25)
    rows = {
        "Banking77 with typos, accuracy": over_seeds(typos),
        "GoEmotions, micro-F1": {"TF-IDF": svms_f1} | over_seeds(emotions),
        "EmoBank valence, R²": over_seeds(valence),
    }
    show("", rows)


def data_frames():
    from skrub import TableVectorizer, tabular_pipeline

    def scores(seed):
        encoder = sentemb.TextTargetEncoder(random_state=seed), ["title", "description"]
        others = TableVectorizer().set_params(high_cardinality__random_state=seed)
        columns = make_column_transformer(encoder, remainder=others)
        trees = make_pipeline(columns, HistGradientBoostingRegressor(random_state=seed))
        peer = tabular_pipeline("regressor")
        peer.set_params(**{name: seed for name in peer.get_params() if "random_state" in name})
        dan, split = DANRegressor(random_state=seed), data.wines()
        return {
            "`DANRegressor` on all columns": score(dan, *split),
            "`TextTargetEncoder` and trees": score(trees, *split),
            "`DANRegressor` on the description": score(dan, *data.wines("description")),
            "skrub's `tabular_pipeline`": score(peer, *split),
        }

    show("", transposed({"R²": over_seeds(scores)}))


def wrong_labels():
    texts, labels, *_ = data.labelled("Banking77")
    rng = np.random.default_rng(0)
    planted = rng.choice(len(labels), len(labels) // 20, replace=False)
    for row in planted:
        labels[row] = rng.choice(np.setdiff1d(labels, labels[row]))
    _, errors = compare(texts, labels, ["dan"], return_errors=True)
    share = 100 * np.isin(errors.suspects.index[:300], planted).mean()
    show("", {"Banking77": {"% of the first 300 suspects that were replaced": share}})


def out_of_distribution_texts():
    texts, labels, test_texts, test_labels = data.labelled("Banking77")
    classes = np.random.default_rng(0).permutation(np.unique(labels))
    known = classes[-(len(classes) * 60 // 77) :]
    is_kept, is_known = np.isin(labels, known), np.isin(test_labels, known)
    texts, labels = np.array(texts, object)[is_kept], labels[is_kept]

    def scores(model, seed):
        found = model.set_params(random_state=seed).fit(texts, labels).score_samples(test_texts)
        return {
            "AUROC": 100 * roc_auc_score(is_known, found),
            "% of known flagged": 100 * np.mean(found[is_known] < 0.05),
            "% of unknown flagged": 100 * np.mean(found[~is_known] < 0.05),
        }

    models = {
        "DAN": DANClassifier(),
        "DAN on `StaticEmbedder`": DANClassifier(distilled(texts)),
        "hybrid": sentemb.HybridClassifier(memory=memory()),
    }
    show("", {name: over_seeds(scores, model) for name, model in models.items()})


@cache
def cascade(name, n_rows):
    """With the seconds of its tuning. It is kept, since `the_ladder` needs it too."""
    texts, labels, *_ = data.labelled(name)
    if n_rows:
        texts, labels = data.sample(texts, labels, n_rows)
    seconds, slow = timed(sentemb.SentenceBERTClassifier(random_state=0).fit, texts, labels)
    model = sentemb.CascadeClassifier(slow=FrozenEstimator(slow), random_state=0)
    return model.fit(texts, labels), seconds


def fine_tuning_and_the_cascade():
    def scores(name, n_rows):
        (model, _), test = cascade(name, n_rows), data.labelled(name)[2:]
        parts = {"fine-tuned": model.slow_, "cascade": model}
        if n_rows:  # `classification` has the DAN's scores on all rows.
            parts = {"DAN": model.fast_} | parts
        return {title: 100 * part.score(*test) for title, part in parts.items()}

    columns = {name: scores(name, None) for name in CASCADE_SETS}
    show("all rows", with_mean(transposed(columns)))
    columns = {name: scores(name, 2000) for name in ("MR", "SUBJ", "TweetEval", "Waimai")}
    show("2,000 rows", transposed(columns))


def shrinking():
    def scores(kind, split, sizes, seed):
        model = kind(random_state=seed)
        row = {"whole": score(model, *split), "its MB": len(pickle.dumps(model)) / 1e6}
        return row | {f"{size} MB": 100 * model.shrink(size).score(*split[2:]) for size in sizes}

    rows = {
        f"{name}, accuracy": over_seeds(scores, DANClassifier, data.labelled(name), [2, 0.5])
        for name in ("Banking77", "MR")
    }
    descriptions = data.wines("description")
    rows["wine descriptions, R²"] = over_seeds(scores, DANRegressor, descriptions, [2, 0.5, 0.2])
    show("", rows)


SECTIONS = [
    classification,
    the_hybrid,
    embeddings_as_features,
    typos_multi_label_and_regression,
    data_frames,
    wrong_labels,
    out_of_distribution_texts,
    fine_tuning_and_the_cascade,
    shrinking,
]
