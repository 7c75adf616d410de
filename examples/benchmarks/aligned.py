"""The pair models, on a table that is distilled on their training texts."""

import argparse

import numpy as np
from common import pairs, race_times, show, speed_up
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split

from sklearn_sentemb import (
    PairClassifier,
    PairRegressor,
    PairSimilarity,
    SentenceBERTEmbedder,
    StaticEmbedder,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["sts", "lcqmc", "speed"])
parser.add_argument("--memory", help="a folder for the transformers' vectors")
arguments = parser.parse_args()
static = StaticEmbedder(memory=arguments.memory, random_state=0)


def sts():
    for name in ("stsb", "sick"):
        train, test = pairs(f"{name}_train"), pairs(f"{name}_test")
        models = {"cosine": PairSimilarity(static), "aligned": PairRegressor(static)}
        show({name: {key: 100 * one.fit(*train).score(*test) for key, one in models.items()}}, 2)


def lcqmc():
    """Beside the threshold on the cosine that is best on the training pairs, and on the test's."""
    train, test = pairs("zh_lcqmc_dev", "label"), pairs("zh_lcqmc_test", "label")
    cosine, thresholds = PairSimilarity(static).fit(*train), np.linspace(0, 1, 201)[:, None]
    on_train, on_test = (
        ((cosine.similarity(X) > thresholds) == y).mean(1) for X, y in (train, test)
    )
    scores = {"cosine": on_test[on_train.argmax()], "at the test's best": on_test.max()}
    scores["aligned"] = PairClassifier(FrozenEstimator(cosine.embedder_)).fit(*train).score(*test)
    X, held_X, y, held_y = train_test_split(*train, random_state=0)
    scores["a quarter of dev: cosine"] = (
        ((cosine.similarity(held_X) > thresholds) == held_y).mean(1).max()
    )
    scores["and aligned"] = (
        PairClassifier(FrozenEstimator(cosine.embedder_)).fit(X, y).score(held_X, held_y)
    )
    show({"LCQMC": {name: 100 * score for name, score in scores.items()}}, 2)


def speed():
    train, (X, _) = pairs("stsb_train"), pairs("stsb_test")
    peer = PairSimilarity(SentenceBERTEmbedder(backend="onnx")).fit(X)
    ours = PairRegressor(static).fit(*train)
    runs = {"Sentence-BERT": lambda: peer.predict(X), "ours": lambda: ours.predict(X)}
    race_times(runs, 1)
    times = race_times(runs, 5)[0]
    print(f"{len(X) / np.median(times['ours']):,.0f} pairs a second, {speed_up(*times.values())}")


globals()[arguments.job]()
