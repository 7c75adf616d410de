"""What a deployed model costs: its latency, its start, its size, and distilling a large teacher."""

import argparse
import compileall
import os
import pickle
import subprocess
import sys
import tempfile

import numpy as np
from common import (
    GOOGLE_NEWS,
    classification,
    lines,
    model2vec_folder,
    pairs,
    peer_tokens,
    race_times,
    show,
    speed_up,
    timed,
)
from sklearn.frozen import FrozenEstimator

import sklearn_sentemb as sentemb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["latency", "pooling", "start", "shrink", "distil"])
arguments = parser.parse_args()

FIRST_FIT = """
from sklearn_sentemb import DANClassifier
texts = [f"text {number} about {number % 7}" for number in range(100)]
DANClassifier().fit(texts, [number % 2 for number in range(100)]).predict(texts)
"""


def one_by_one(function, inputs):
    return lambda: [function(one) for one in inputs]


def fasttext_model(texts, labels, **settings):
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for text, label in zip(texts, labels, strict=True):
            print(f"__label__{label}", *peer_tokens(text), file=file)
        file.flush()
        usual = {"lr": 0.5, "epoch": 25, "wordNgrams": 2, "thread": 1, "verbose": 0}
        return fasttext.train_supervised(file.name, **usual, **settings).f


def latency():
    """One thread. fastText gets ready-made tokens, through its compiled functions."""
    for name in ("mr", "banking77"):
        texts, labels, X, _ = classification(name)
        ready = [" ".join(peer_tokens(text)) + "\n" for text in X]
        words, spelled = (
            fasttext_model(texts, labels),
            fasttext_model(texts, labels, minn=2, maxn=5),
        )
        dan = sentemb.DANClassifier(random_state=0).fit(texts, labels)
        dan.predict(X[:1])
        fresh = [pickle.loads(pickle.dumps(dan)) for _ in range(7)]
        runs = {
            "peer": lambda one=words, ready=ready: one.multilinePredict(ready, 1, 0.0, "strict"),
            "batch": lambda dan=dan, X=X: dan.predict(X),
            "first batch": lambda fresh=fresh, X=X: fresh.pop().predict(X),
            "peer alone": one_by_one(
                lambda t, one=spelled: one.predict(t, 1, 0.0, "strict"), ready
            ),
            "alone": one_by_one(dan.predict, [[text] for text in X]),
        }
        times = race_times(runs, 7)[0]
        for ours, peer in (("batch", "peer"), ("first batch", "peer"), ("alone", "peer alone")):
            micros = 1e6 * np.median(times[ours]) / len(X)
            print(f"{name}, {ours}: {micros:.1f} µs, {speed_up(times[peer], times[ours])}")


def pooling():
    """One text through SIF with the GoogleNews sample, beside model2vec."""
    from model2vec import StaticModel

    texts = list(filter(None, lines("enwiki_part1")))[:10_000]
    sif, short = sentemb.SIFSentenceEmbedder(GOOGLE_NEWS).fit(texts), [[t[:60]] for t in texts]
    encoders = {
        "peer": StaticModel.from_pretrained(model2vec_folder()).encode,
        "SIF": sif.transform,
    }
    times = race_times({name: one_by_one(one, short) for name, one in encoders.items()}, 7)[0]
    print(f"{1e6 * np.median(times['SIF']) / len(short):.1f} µs, {speed_up(*times.values())}")


def start():
    """A whole process that fits and predicts, over one that imports `sklearn.linear_model`."""

    def run(code, cache):
        command, env = [sys.executable, "-c", code], os.environ | {"NUMBA_CACHE_DIR": cache}
        return timed(subprocess.run, command, env=env, check=True, capture_output=True)[0]

    compileall.compile_dir(sentemb.__path__[0], quiet=1)  # As pip does.
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            codes = "import sklearn.linear_model", FIRST_FIT, FIRST_FIT
            times.append([run(code, cache) for code in codes])
    peer, empty, warm = np.transpose(times)
    print(f"The import takes {np.median(peer):.1f} s.")
    print(f"Empty cache: {speed_up(empty, peer)}; warm: {speed_up(warm, peer)}")


def shrink():
    for name in ("banking77", "mr"):
        texts, labels, *test = classification(name)
        models = [sentemb.DANClassifier(random_state=seed).fit(texts, labels) for seed in range(3)]
        scores = {"MB": len(pickle.dumps(models[0])) / 1e6}
        scores["whole"] = 100 * np.mean([model.score(*test) for model in models])
        for size in (2, 0.5):
            scores[size] = 100 * np.mean([model.shrink(size).score(*test) for model in models])
        show({name: scores}, 2)


def distil():
    """The multilingual teacher on 2,000 Chinese sentences, with nothing cached."""
    from sentence_transformers import SentenceTransformer

    from sklearn_sentemb._text.language import MULTILINGUAL

    texts = list(dict.fromkeys(text for pair in pairs("stsb_zh_mt_train")[0] for text in pair))
    texts = list(np.random.default_rng(0).permutation(np.array(texts, object))[:2000])
    ours, table = timed(sentemb.StaticEmbedder(random_state=0).fit, texts)
    theirs = timed(SentenceTransformer(MULTILINGUAL).encode, texts)[0]
    test = pairs("stsb_zh_mt_test")
    score = sentemb.PairSimilarity(FrozenEstimator(table)).fit(test[0]).score(*test)
    print(f"{ours:.0f} s, {ours / theirs:.1f} encodings; {len(pickle.dumps(table)) / 1e6:.0f} MB")
    print(f"Chinese STS-B: {100 * score:.2f}")


globals()[arguments.job]()
