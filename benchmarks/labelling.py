"""From a pile of texts to a model's second month: clusters, few labels, new classes, drift."""

import copy
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from io import StringIO
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_mutual_info_score

import sklearn_sentemb as sentemb
from sklearn_sentemb import DANClassifier, FewShotClassifier, HybridClassifier, TextClusterer
from sklearn_sentemb._cli.main import main as command
from sklearn_sentemb._cli.model_file import load_model
from sklearn_sentemb.evaluation import drift_report

from . import data, peers
from .measure import (
    calibration_error,
    memory,
    over_seeds,
    peak_bytes,
    score,
    show,
    timed,
    transposed,
    with_mean,
)

FOUR_SETS = "SUBJ", "SST-2", "TREC", "Banking77"
PILE, N_ROUNDS, N_MONTHS = 4000, 5, 10
LARGE_PILES = {"25,000": 25_000, "100,000": 100_000}


def clusters():
    def scores(name, seed):
        texts, labels = data.sample(*data.labelled(name)[:2], PILE, seed)
        count, settings = len(set(labels)), {"memory": memory(), "random_state": seed}
        told = TextClusterer(n_clusters=count, **settings).fit(texts)
        chosen = TextClusterer(**settings).fit(texts)
        found = {
            "k-means, with the true count": KMeans(count, random_state=seed).fit_predict(
                told.embedder_.transform(texts)
            ),
            "`TextClusterer`, with the true count": told.labels_,
            "without it": chosen.labels_,
            "without it, and with no download": TextClusterer(
                sentemb.NgramVectorizer(), random_state=seed
            ).fit_predict(texts),
        }
        figures = {
            title: 100 * adjusted_mutual_info_score(labels, one) for title, one in found.items()
        }
        return figures | {"clusters chosen": chosen.n_clusters_, "true count": count}

    show(
        "AMI",
        transposed({name: over_seeds(scores, name) for name in ("Banking77", "BBC", "THUCNews")}),
    )


def cluster_large_pile(table, texts):
    seconds, _ = timed(TextClusterer(table, random_state=0).fit, texts)
    peak = peak_bytes(Path("/proc/self/status").read_text())
    return {"seconds": seconds, "peak GB": peak / 1e9}


def clustering_at_scale():
    texts = data.sentences("enwiki_part1", 2000)
    table, rows = FrozenEstimator(sentemb.StaticEmbedder(random_state=0).fit(texts)), {}
    for title, count in LARGE_PILES.items():
        pile = data.sentences("enwiki_part1", count)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows[title] = process.submit(cluster_large_pile, table, pile).result()
    show("sentences", rows)


def few_labels():
    def pile(name):
        texts, labels, *test = data.labelled(name)
        return *data.sample(texts, labels, 6000), data.sample(
            *test, 3080 if name == "Banking77" else 1500
        )

    def figures(title, model, test):
        error = 100 * calibration_error(model, *test)
        return {title: 100 * model.score(*test), f"{title}: calibration error": error}

    def scores(name, seed):
        (texts, labels, test), rng = pile(name), np.random.default_rng(seed)
        shown = np.concatenate(
            [rng.permutation(np.flatnonzero(labels == one))[:8] for one in np.unique(labels)]
        )
        y = np.where(np.isin(np.arange(len(labels)), shown), labels, None)
        found = {
            "DAN": score(
                DANClassifier(random_state=seed), np.take(texts, shown), labels[shown], *test
            )
        }
        for title, teacher in {"tuned teacher": None, "hybrid teacher": HybridClassifier()}.items():
            model = FewShotClassifier(teacher=teacher, memory=memory(), random_state=seed)
            found |= figures(title, model.fit(texts, y), test)
        return found

    def from_names(name):
        texts, labels, test = pile(name)
        model = FewShotClassifier(sorted(set(labels)), memory=memory(), random_state=0)
        return figures("class names alone", model.fit(texts), test)

    # TREC's classes have codes for names.
    named = transposed({name: from_names(name) for name in FOUR_SETS if name != "TREC"})
    show(
        "accuracy",
        with_mean(transposed({name: over_seeds(scores, name) for name in FOUR_SETS})) | named,
    )


def run_label(sheet, seed):
    """One round of the command. Return its sheet, and the model that it saves once it can."""
    with TemporaryDirectory() as folder, redirect_stderr(StringIO()) as notes:
        given, made, saved = (
            str(Path(folder, name)) for name in ("a.parquet", "b.parquet", "model")
        )
        sheet.to_parquet(given)
        line = [
            "label",
            given,
            "--text",
            "text",
            "--label",
            "label",
            "-o",
            made,
            "--seed",
            str(seed),
        ]
        saving = ["--save", saved] if sheet.label.nunique() > 1 else []
        if command([*line, *saving, "--cache", memory(), "--quiet"]):
            raise RuntimeError(notes.getvalue())
        return pd.read_parquet(made), saving and load_model(saved, False).estimator


def active_learning():
    def scores(name, seed):
        texts, labels, *test = data.labelled(name)
        texts, labels = data.sample(texts, labels, PILE, seed)
        size = min(150 if name == "Banking77" else 50, len(texts) // (N_ROUNDS + 1))

        def fitted(rows, student=None):
            settings = {"student": student, "memory": memory(), "random_state": seed}
            y = np.where(np.isin(np.arange(len(texts)), rows), labels, None)
            return FewShotClassifier(teacher=HybridClassifier(), **settings).fit(texts, y)

        sheet, _ = run_label(pd.DataFrame({"text": texts, "label": None}), seed)
        chosen = sheet[sheet.random_sample == "no"].nsmallest(size, "rank").index
        for _ in range(N_ROUNDS - 1):  # The order does not depend on the student.
            chosen = np.append(chosen, fitted(chosen, DummyClassifier()).label_next_[:size])
        for _ in range(N_ROUNDS):
            sheet["label"] = sheet.label.astype(object).mask(sheet["rank"] <= size, labels)
            sheet, saved = run_label(sheet, seed)
        models = {
            "random rows": fitted(range(N_ROUNDS * size)),
            "`label_next_`": fitted(chosen),
            "`sentemb label`, with its random fifth": saved,
        }
        return {title: 100 * model.score(*test) for title, model in models.items()}

    show("accuracy", with_mean(transposed({name: over_seeds(scores, name) for name in FOUR_SETS})))


def tickets(seed):
    """3,000 tickets that lack seven intents, all other tickets of the training file, and a test."""
    frames = (data.frame(f"banking77_{part}") for part in ("train", "test"))
    train, test = (one.sample(frac=1, random_state=seed) for one in frames)
    intents = train.label.drop_duplicates()
    new = intents.sample(max(len(intents) // 11, 1), random_state=seed)
    train, test = (one.assign(is_new=one.label.isin(new)) for one in (train, test))
    known = train[~train.is_new]
    known = known[: min(3000, len(known) // 2)]
    return known, train.drop(known.index), test


def new_classes():
    def scores(make, seed):
        known, others, test = tickets(seed)
        # The file's first ten are alike, as a first handful of examples often is.
        new = others[others.is_new].sort_index().groupby("label").head(10)
        both, before = pd.concat([known, new]), make().fit(known.text, known.label)
        models = {"a new `fit`": make().fit(both.text, both.label)}
        if hasattr(before, "partial_fit"):
            models["`partial_fit`"] = copy.deepcopy(before).partial_fit(new.text, new.label)
        old_test, new_test = (
            (test.text[rows], test.label[rows]) for rows in (~test.is_new, test.is_new)
        )
        found = {}
        for title, model in models.items():
            found[f"new intents, after {title}"] = 100 * model.score(*new_test)
            found[f"change in the old ones, after {title}"] = 100 * (
                model.score(*old_test) - before.score(*old_test)
            )
        return found

    makers = {
        "TF-IDF": peers.tfidf,
        "DAN": lambda: DANClassifier(random_state=0),
        "hybrid": lambda: HybridClassifier(memory=memory(), random_state=0),
    }
    show("accuracy", transposed({name: over_seeds(scores, make) for name, make in makers.items()}))


def drift():
    def reports(make, n_labels, seed):
        known, others, _ = tickets(seed)
        y = known.label.where(np.arange(len(known)) < n_labels)
        model = make(memory=memory(), random_state=seed).fit(known.text, y)
        old, new = (list(others.text[rows]) for rows in (~others.is_new, others.is_new))
        months = {"with new intents": old[:900] + new[:100], "unchanged": old[-1000:]}
        return {title: drift_report(model, month).has_drifted for title, month in months.items()}

    def few_shot(**settings):
        return FewShotClassifier(teacher=HybridClassifier(), **settings)

    models = {
        "DAN": (DANClassifier, 3000),
        "hybrid": (HybridClassifier, 3000),
        "few-shot": (few_shot, 600),
    }
    rows = {
        name: pd.DataFrame(reports(*model, seed) for seed in range(N_MONTHS))
        .sum()
        .astype(str)
        .to_dict()
        for name, model in models.items()
    }
    show("months reported", rows)


SECTIONS = [clusters, clustering_at_scale, few_labels, active_learning, new_classes, drift]
