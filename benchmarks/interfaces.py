"""The time of every estimator and command, as users call them. Run these on an idle machine."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import make_pipeline

import sklearn_sentemb as sentemb
from sklearn_sentemb._text import language

from . import data, peers
from .measure import race, show, timed
from .speed import one_by_one

CORPORA = "enwiki_part1", "zhwiki"
N_FEW, N_SOME, N_LARGE, N_ALONE = 50, 1000, 20_000, 200
N_LARGE_IF_SLOW = 3000
TOKEN = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]{2,}"  # A Chinese character, or a word.


@cache
def sentences(corpus):
    """In random order, each with the fifth of the corpus that it is from."""
    texts = data.sentences(corpus, 5 * N_LARGE)
    rows = np.resize(np.random.default_rng(0).permutation(len(texts)), 3 * N_LARGE)
    return [texts[row] for row in rows], 5 * rows // len(texts)


def as_texts(texts, y):
    return texts, y


def as_pairs(texts, y):
    return list(zip(texts, texts[1:] + texts[:1], strict=True)), y % 2


def as_frame(texts, y):
    """Four columns."""
    sizes = np.array(list(map(len, texts)))
    columns = {"text": texts, "size": sizes, "first": [text[0] for text in texts]}
    return pd.DataFrame(columns | {"day": pd.to_datetime(sizes, unit="D")}), y


def with_few_labels(texts, y):
    return texts, [None if row % 5 else label for row, label in enumerate(y)]


class Entry(NamedTuple):
    make: Callable
    method: str = "transform"
    shape: Callable = as_texts
    is_slow: bool = False  # It is fitted only on the fewer rows.
    peer: str = ""  # The package that it needs.


def loaded_by(load):
    """A pretrained peer. `load` takes texts, and returns what embeds a list of them."""
    return lambda: SimpleNamespace(fit=lambda texts, _: SimpleNamespace(encode=load(texts)))


def model2vec(texts):
    """On a table of ours, since its own would not know Chinese."""
    from model2vec import StaticModel

    with tempfile.TemporaryDirectory() as folder:
        sentemb.StaticEmbedder(epochs=0).fit(texts).save_pretrained(folder)
        return StaticModel.from_pretrained(folder).encode


def sentence_transformers(texts):
    is_chinese = language.needs_multilingual(texts)
    return peers.sentence_transformer(language.MULTILINGUAL if is_chinese else None).encode


def entries():
    def own(name, *rest, title="", **settings):
        make = partial(getattr(sentemb, name), **settings)
        return f"`{name}`{title}", Entry(make, *rest)

    def slow(name, method="transform", shape=as_texts, **settings):
        return own(name, method, shape, True, **settings)

    hybrid, sif = sentemb.HybridClassifier(), sentemb.SIFSentenceEmbedder()
    svm = sentemb.NgramVectorizer(), sentemb.CalibratedSVM()
    rows = [
        own("DANRegressor", "predict"),
        own("DANClassifier", "predict", title=", word pieces", tokenizer="wordpiece"),
        own("DANClassifier", "predict", title=", a table", vectors=sentemb.Word2VecVectorizer(64)),
        own("DANClassifier", "predict", as_frame, title=", four columns"),
        own("DANClassifier", "explain", title=", `explain`"),
        own("DANClassifier", "score_samples", title=", `score_samples`"),
        ("fastText", Entry(peers.FastText, "predict", peer="fasttext")),
        ("`CalibratedSVM` on n-grams", Entry(lambda: make_pipeline(*svm), "predict")),
        own("NgramVectorizer"),
        ("scikit-learn's TF-IDF", Entry(lambda: peers.tfidf()[0])),
        own("HashingEmbedder"),
        (
            "scikit-learn's hashing",
            Entry(partial(HashingVectorizer, analyzer="char_wb", ngram_range=(3, 5))),
        ),
        own("FrameVectorizer", "transform", as_frame),
        own("TextTargetEncoder"),
        *map(own, ["Word2VecVectorizer", "Doc2VecTransformer", "MeanEmbedder", "TfidfEmbedder"]),
        *map(own, ["PowerMeanEmbedder", "SIFSentenceEmbedder"]),
        own("SIFSentenceEmbedder", title=", uSIF", weighting="usif"),
        slow("StaticEmbedder"),
        ("model2vec", Entry(loaded_by(model2vec), "encode", is_slow=True, peer="model2vec")),
        slow("SentenceBERTEmbedder"),
        ("sentence-transformers", Entry(loaded_by(sentence_transformers), "encode", is_slow=True)),
        slow("HybridClassifier", "predict"),
        slow("HybridRegressor", "predict"),
        slow("SentenceBERTClassifier", "predict"),
        slow("CascadeClassifier", "predict", slow=hybrid),
        slow("FewShotClassifier", "predict", with_few_labels, teacher=hybrid),
        slow("TextClusterer", "predict"),
        slow("SelfAttentiveClassifier", "predict"),
        slow("InferSentEmbedder", "predict", as_pairs),
        *map(slow, ["SkipThoughtEmbedder", "QuickThoughtsEmbedder", "UniversalSentenceEmbedder"]),
        own("NearestTexts", "search"),
        ("bm25s", Entry(partial(peers.BM25s, token_pattern=TOKEN), "search", peer="bm25s")),
        own("PairSimilarity", "similarity", as_pairs, embedder=sif),
        own("PairFeatures", "transform", as_pairs, embedder=sif),
        own("PairRegressor", "predict", as_pairs, embedder=sif),
        own("PairClassifier", "predict", as_pairs, embedder=sif),
    ]
    return {name: one for name, one in rows if not one.peer or peers.is_installed(one.peer)}


def seconds_for_a_row(entry, corpus):
    """Each call gets texts that the model has not seen."""
    texts, labels = sentences(corpus)

    def rows(start, count):
        return entry.shape(texts[start : start + count], labels[start : start + count])

    def per_row(function, X, *y):
        seconds, result = timed(function, X, *y)
        return seconds / len(X), result

    if not entry.is_slow:  # This compiles and loads.
        getattr(entry.make().fit(*rows(0, N_SOME // 5)), entry.method)(rows(0, 2)[0])
    seconds, model = per_row(entry.make().fit, *rows(0, N_SOME))
    found = {} if entry.method == "encode" else {"fit": seconds}
    if not entry.is_slow:
        found["a large fit"], model = per_row(entry.make().fit, *rows(0, N_LARGE))
    predict = getattr(model, entry.method)
    found["a first batch"] = per_row(predict, rows(N_LARGE, N_SOME)[0])[0]
    found["a later one"] = per_row(predict, rows(N_LARGE + N_SOME, N_SOME)[0])[0]
    n_large = N_LARGE_IF_SLOW if entry.is_slow else N_LARGE
    found["a large one"] = per_row(predict, rows(2 * N_LARGE, n_large)[0])[0]
    singles = [rows(2 * N_LARGE - 1 - row, 1)[0] for row in range(N_ALONE)]
    predict(singles.pop())
    found["one row"] = timed(one_by_one(predict, singles))[0] / len(singles)
    return found


def in_both_languages(ratios):
    """`ratios` gives a row of figures for a corpus."""
    rows = pd.DataFrame(map(ratios, CORPORA))
    short = partial(np.format_float_positional, precision=2, fractional=False, trim="-")
    return {name: " / ".join(map(short, column)) for name, column in rows.items()}


def every_estimator():
    dan = Entry(sentemb.DANClassifier, "predict")
    runs = {corpus: race({"DAN": partial(seconds_for_a_row, dan, corpus)})[1] for corpus in CORPORA}

    def ratios(entry, corpus):
        own = seconds_for_a_row(entry, corpus)
        return {name: seconds / runs[corpus]["DAN"][name] for name, seconds in own.items()}

    rows = {name: in_both_languages(partial(ratios, one)) for name, one in entries().items()}
    show("time, in DANs", rows)


MAIN = "import sys; from sklearn_sentemb._cli.main import main; sys.exit(main())"
COMMANDS = {
    "compare": "compare {} --text text --label label --method dan --portable --save model.skops",
    "predict": "predict model.skops {} -o out.csv",
    "score": "score model.skops {}",
    "export": "export model.skops {}.onnx",
    "embed": "embed {} --text text -o out.npy",
    "search": "search {} --text text --query history",
    "match": "match {} {} --text text -o out.csv",
    "dedupe": "dedupe {} --text text -o out.csv",
    "cluster": "cluster {} --text text --method tfidf",
    "label": "label {} --text text --label some -o {}.parquet",
    "train": "train {} -o words.sentemb --subwords",
    "neighbors": "neighbors words.sentemb text",
    "--help": "--help",
}


def in_new_process(code, line="", folder=None):
    command = [sys.executable, "-c", code, *line.split()]
    return timed(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True))[0]


def seconds_of_commands(corpus, n_rows):
    texts, labels = (column[:n_rows] for column in sentences(corpus))
    rows = pd.DataFrame({"text": texts, "label": [f"part {one}" for one in labels]})
    with tempfile.TemporaryDirectory() as folder:
        rows.assign(some=rows.label[::4]).to_csv(Path(folder, "rows.csv"), index=False)
        return {
            name: in_new_process(MAIN, line.replace("{}", "rows.csv"), folder)
            for name, line in COMMANDS.items()
            if name != "label" or n_rows < N_LARGE
        }


def prepare_install():
    compileall.compile_dir(Path(sentemb.__file__).parent, quiet=1)
    sentemb.warm()


def every_command():
    prepare_install()
    unit = np.median([in_new_process("import sklearn.linear_model") for _ in range(3)])
    sizes = {"a small file": N_FEW, "a medium one": N_SOME, "a large one": N_LARGE}
    found = {
        corpus: pd.DataFrame({title: seconds_of_commands(corpus, n) for title, n in sizes.items()})
        for corpus in CORPORA
    }
    rows = {
        f"`{name}`": in_both_languages(lambda one, name=name: found[one].loc[name].dropna() / unit)
        for name in COMMANDS
    }
    show("time, in imports", rows)


SECTIONS = [every_estimator, every_command]
