"""Ten times the input should cost at most eleven times the time. It takes about five minutes.

The texts are 20 words of Wikipedia each, so the vocabulary grows with them. Epochs are fixed,
since "auto" would shorten the larger runs. Times are CPU seconds on one thread.
"""

import argparse
import time
import tracemalloc
import warnings
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from common import GLOVE, lines, show
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import sklearn_sentemb as sentemb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=float, default=1, help="a factor on every input's size")
parser.add_argument("--only", default="", help="run only the cases whose names hold this")
parser.add_argument("--runs", type=int, default=3)
arguments = parser.parse_args()

warnings.simplefilter("ignore")
torch.set_num_threads(1)
words = " ".join(lines("enwiki_part1")).split(maxsplit=4_000_000)[:-1]
TEXTS = [" ".join(words[start : start + 20]) for start in range(0, len(words), 20)]
glove = sentemb.WordVectors.load(GLOVE)
mean = sentemb.MeanEmbedder(glove)


def texts(rows):
    return rows, np.arange(len(rows)) % 2


def pairs(rows):
    return texts(list(pairwise(rows)))


def one_text(rows):
    return [" ".join(rows)], None


def unknown_words(rows):
    return [" ".join(f"{word}x{hash(row)}" for word in row.split()) for row in rows], None


def seconds(function, *args):
    start = time.process_time()
    function(*args)
    return time.process_time() - start


def fit_and_use(model, make, parts):
    """Each part is fitted on. The model of the last part, which is the whole, is used on each."""
    inputs, fits, uses = [make(rows) for rows in parts], [], []
    for X, y in inputs:
        model = clone(model)
        fits.append(seconds(model.fit, X, y))
        if hasattr(model, "kneighbors"):  # The same queries, among more texts.
            uses.append(seconds(model.kneighbors, TEXTS[:200]))
    use = getattr(model, "predict", None) or getattr(model, "transform", None)
    return fits, uses or [seconds(use, X) for X, _ in inputs]


def stream(model, parts):
    def total(model, rows):
        batches = (texts(rows[start : start + 20]) for start in range(0, len(rows), 20))
        return sum(seconds(model.partial_fit, *batch) for batch in batches)

    return ([total(clone(model), rows) for rows in parts],)


word2vec = partial(sentemb.Word2VecVectorizer, 100, epochs=1, min_count=1, random_state=0)
dan = {"epochs": 2, "min_count": 1, "random_state": 0}
small = {"vector_size": 32, "hidden_size": 32, "epochs": 1, "min_count": 1, "random_state": 0}
bert = "google/bert_uncased_L-2_H-128_A-2"
# The smaller input's number of texts, the estimator, and its input.
FITS = {
    "word2vec": (5000, word2vec(), texts),
    "word2vec, hierarchical": (3000, word2vec(loss="hierarchical"), texts),
    "word2vec, subwords and phrases": (
        2000,
        word2vec(char_ngram_range=(3, 6), phrases=True),
        texts,
    ),
    "word2vec, one text": (5000, word2vec(), one_text),
    "doc2vec": (3000, sentemb.Doc2VecTransformer(100, epochs=3, min_count=1), texts),
    "mean": (15_000, mean, texts),
    "mean, one text": (15_000, mean, one_text),
    "TF-IDF": (15_000, sentemb.TfidfEmbedder(glove), texts),
    "SIF": (15_000, sentemb.SIFSentenceEmbedder(glove), texts),
    "SIF, hashed words": (5000, sentemb.SIFSentenceEmbedder(glove, unknown="hash"), unknown_words),
    "power mean": (15_000, sentemb.PowerMeanEmbedder(glove, standardize=True), texts),
    "DAN classifier": (1000, sentemb.DANClassifier(**dan), texts),
    "DAN regressor": (1000, sentemb.DANRegressor(**dan), texts),
    "self-attentive": (300, sentemb.SelfAttentiveClassifier(**small), texts),
    "InferSent": (200, sentemb.InferSentEmbedder(**small), texts),
    "Skip-Thought": (100, sentemb.SkipThoughtEmbedder(context="rows", **small), texts),
    "Quick-Thoughts": (300, sentemb.QuickThoughtsEmbedder(context="rows", **small), texts),
    "universal": (300, sentemb.UniversalSentenceEmbedder(**small), texts),
    "Sentence-BERT": (200, sentemb.SentenceBERTEmbedder(bert), texts),
    "static, distilled": (200, sentemb.StaticEmbedder(bert, epochs=1), texts),
    "pair features": (10_000, sentemb.PairFeatures(mean), pairs),
    "pair similarity": (10_000, sentemb.PairSimilarity(mean), pairs),
    "nearest texts": (10_000, sentemb.NearestTexts(mean), texts),
}
STREAMS = {
    "word2vec": (2000, word2vec()),
    "word2vec, hierarchical": (2000, word2vec(loss="hierarchical")),
    "word2vec, subwords": (1000, word2vec(char_ngram_range=(3, 6))),
    "DAN classifier": (600, sentemb.DANClassifier(**dan)),
    "DAN regressor": (600, sentemb.DANRegressor(**dan)),
}


def growth(run, n, *steps):
    """The whole's time over the mean time of its tenths. Each time is the best of the runs."""
    n = max(round(n * arguments.size), 20)
    parts = [TEXTS[start : start + n] for start in range(0, 10 * n, n)] + [TEXTS[: 10 * n]]
    run(parts[:1])  # Compiles, and loads.
    times = np.min([run(parts) for _ in range(arguments.runs)], axis=0)
    tenth, whole = times[:, :-1].mean(axis=1), times[:, -1]
    ratios = np.where(whole > 0.005, whole / tenth, np.nan)  # Quicker steps have only noise.
    return {"texts": 10 * n, "seconds": whole.sum(), **dict(zip(steps, ratios, strict=True))}


def bytes_a_character(model):
    """The peak memory of using a fitted model on one text of ten million characters."""
    model, text = clone(model).fit(*texts(TEXTS[:1000])), " ".join(TEXTS)[:10_000_000]
    use = getattr(model, "predict", None) or model.transform
    use([text[:100]])  # Compiles.
    tracemalloc.start()
    use([text])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"bytes a character": peak / len(text)}


rows = {}
with threadpool_limits(1):
    for name, (n, model, make) in FITS.items():
        if arguments.only in name:
            rows[name] = growth(partial(fit_and_use, model, make), n, "fit", "use")
    for name, (n, model) in STREAMS.items():
        if arguments.only in (name := f"{name}, in batches of 20"):
            rows[name] = growth(partial(stream, model), n, "partial_fit")
show(rows)
show({name: bytes_a_character(FITS[name][1]) for name in ("mean", "DAN classifier")})
