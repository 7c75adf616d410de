"""This checkout beside another, such as `git worktree add ../release 4cf78b3`.

Each lives in a process of its own, and they take turns. A ratio above 1 means that this is faster.
"""

import argparse
import multiprocessing
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import GLOVE, GOOGLE_NEWS, classification, lines, show, speed_up, timed

SEEDED = {"random_state": 0, "n_jobs": 2}
NETWORK = {"vector_size": 128, "hidden_size": 128, "epochs": 1, **SEEDED}
# The DAN of 4cf78b3, which has neither of the last two parameters.
WORD_DAN = {
    "vector_size": 100,
    "word_dropout": 0.3,
    "learning_rate": 0.05,
    "char_ngram_range": None,
    "linear_path": False,
    **SEEDED,
}


@cache
def corpus(name):
    return list(filter(None, lines(name)))[:100_000]


@cache
def table(name):
    model = sentemb.Word2VecVectorizer(256, epochs=1, min_count=2, **SEEDED)
    return model.fit(corpus(name)).word_vectors_


def word2vec(architecture, loss):
    settings = {"window": 5, "negative": 5, "min_count": 5, "subsample": 1e-3, "epochs": 3}
    model = sentemb.Word2VecVectorizer(
        100, architecture=architecture, loss=loss, **settings, **SEEDED
    )
    return partial(model.fit, corpus("enwiki_part1")[:50_000])


def doc2vec(step):
    texts = classification("bbc_news")[0]
    model = sentemb.Doc2VecTransformer(100, epochs=10, **SEEDED).fit(texts)
    return partial(getattr(model, step), texts)


def pooling(estimator, name, **settings):
    vectors = sentemb.WordVectors.load(GOOGLE_NEWS) if name == "GoogleNews" else table(name)
    texts = corpus("enwiki_part1" if name == "GoogleNews" else name)
    model = getattr(sentemb, estimator)(vectors, n_jobs=2, **settings).fit(texts[:10_000])
    return partial(model.transform, texts)


def one_text_a_call(estimator):
    transform = pooling(estimator, "enwiki_part1").func
    texts = [text for text in corpus("enwiki_part1") if 30 < len(text) < 60][:2000]
    return lambda: [transform([text]) for text in texts]


def labelled(estimator, step, **settings):
    texts, labels, *_ = classification("trec")
    model = getattr(sentemb, estimator)()
    settings = {name: value for name, value in settings.items() if name in model.get_params()}
    model.set_params(**settings).fit(texts, labels)
    return (
        partial(model.fit, texts, labels) if step == "fit" else partial(getattr(model, step), texts)
    )


def loading(suffix):
    folder = tempfile.TemporaryDirectory()
    sentemb.WordVectors.load(GLOVE).save(Path(folder.name, f"table{suffix}"))
    return lambda: sentemb.WordVectors.load(Path(folder.name, f"table{suffix}"))


# Each makes the function to time.
CASES = {
    **{
        f"word2vec, {architecture}, {loss}": partial(word2vec, architecture, loss)
        for architecture in ("skipgram", "cbow")
        for loss in ("negative", "hierarchical")
    },
    **{f"doc2vec, {step}": partial(doc2vec, step) for step in ("fit", "transform")},
    **{
        f"pooling, mean, {name}": partial(pooling, "MeanEmbedder", name)
        for name in ("enwiki_part1", "novels_en", "zhwiki", "GoogleNews")
    },
    "pooling, TF-IDF": partial(pooling, "TfidfEmbedder", "enwiki_part1"),
    "pooling, SIF": partial(pooling, "SIFSentenceEmbedder", "enwiki_part1"),
    "pooling, uSIF": partial(pooling, "SIFSentenceEmbedder", "enwiki_part1", weighting="usif"),
    "pooling, power mean": partial(pooling, "PowerMeanEmbedder", "enwiki_part1"),
    **{
        f"one text a call, {name}": partial(one_text_a_call, name)
        for name in ("MeanEmbedder", "SIFSentenceEmbedder", "TfidfEmbedder", "PowerMeanEmbedder")
    },
    **{
        f"{name}, {step}": partial(labelled, name, step, **settings)
        for name, settings in [
            ("DANClassifier", SEEDED),
            ("SelfAttentiveClassifier", NETWORK),
            ("InferSentEmbedder", NETWORK),
        ]
        for step in ("fit", "transform")
    },
    **{
        f"DANClassifier of words, {step}": partial(labelled, "DANClassifier", step, **WORD_DAN)
        for step in ("fit", "transform")
    },
    "Sentence-BERT": partial(
        labelled, "SentenceBERTEmbedder", "transform", model="google/bert_uncased_L-2_H-128_A-2"
    ),
    **{f"loading {suffix}": partial(loading, suffix) for suffix in (".txt", ".bin", ".sentemb")},
}


def use_checkout(folder):
    global sentemb
    sys.path.insert(0, str(folder))
    import sklearn_sentemb as sentemb

    assert Path(sentemb.__file__).is_relative_to(folder)
    warnings.simplefilter("ignore")


@cache
def warmed(name):
    function = CASES[name]()
    function()
    return function


def seconds(name):
    return timed(warmed(name))[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--only", default="", help="run only the cases whose names hold this")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    sides = [
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), use_checkout, [path.resolve()])
        for path in (options.other, Path(__file__).parents[2])
    ]
    rows = {}
    for name in filter(lambda name: options.only in name, CASES):
        runs = [
            [side.submit(seconds, name).result() for side in sides] for _ in range(options.runs)
        ]
        theirs, ours = np.transpose(runs)
        rows[name] = {"seconds": np.median(ours), "speed-up": speed_up(theirs, ours)}
    show(rows, 4)
