"""The encoders that learn from running text, beside their untrained selves and the plain mean."""

import argparse
import warnings
from itertools import pairwise

import numpy as np
from common import GOOGLE_NEWS, accuracy, as_rows, novels, pairs, probe, show, trained, untrained
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import cosine_similarity

import sklearn_sentemb as sentemb
from sklearn_sentemb.exceptions import TruncatedTextWarning

MODELS = {
    "mean": sentemb.MeanEmbedder(),
    "skip": sentemb.SkipThoughtEmbedder(context="rows"),
    "quick": sentemb.QuickThoughtsEmbedder(context="rows"),
    "quick-bow": sentemb.QuickThoughtsEmbedder(context="rows", encoder="bow"),
    "quick-two-channel": sentemb.QuickThoughtsEmbedder(context="rows", encoder="two-channel"),
    "use": sentemb.UniversalSentenceEmbedder(context="rows"),
    "use-transformer": sentemb.UniversalSentenceEmbedder(context="rows", encoder="transformer"),
}
warnings.simplefilter("ignore", TruncatedTextWarning)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("models", nargs="+", choices=MODELS)
parser.add_argument("--every", type=int, default=1, help="train on every n-th chapter")
parser.add_argument("--epochs", type=int, help="instead of the default")
parser.add_argument("--dev", action="store_true", help="score the rows kept for tuning")
options = parser.parse_args()

chapters, dev, test = novels()
rows = as_rows(chapters[:: options.every])
links = [link for chapter in (dev if options.dev else test) for link in pairwise(chapter)]
# Twenty groups of 100 random queries. A query's candidates are its group's next sentences.
groups = np.random.default_rng(0).permutation(len(links))[:2000].reshape(20, 100)


def snli_tasks():
    """There are no dialogues, so an entailed hypothesis stands in for a premise's reply."""
    nli = pairs("snli_train_sample", "label")
    entailed = [pair for pair, label in zip(*nli, strict=True) if label == "entailment"]
    return {"nli": nli, "responses": entailed}


def next_sentence(model, group):
    queries, candidates = (model.transform([links[i][side] for i in group]) for side in (0, 1))
    if isinstance(model, sentemb.QuickThoughtsEmbedder):
        queries, candidates = np.hsplit(queries, 2)[0], np.hsplit(candidates, 2)[1]
    return np.mean(cosine_similarity(queries, candidates).argmax(axis=1) == np.arange(len(group)))


def scores(model):
    frozen, sets = FrozenEstimator(model), ("mr", "subj", "trec", "sst2")
    found = {name: accuracy(probe(frozen), name, options.dev) for name in sets}
    similarity = sentemb.PairSimilarity(frozen).fit([("a", "a")])
    return found | {
        "mean": np.mean(list(found.values())),
        "stsb": 100 * similarity.score(*pairs("stsb_dev" if options.dev else "stsb_test")),
        "next": 100 * np.mean([next_sentence(model, group) for group in groups]),
    }


vectors = sentemb.WordVectors.load(GOOGLE_NEWS)
for name in options.models:
    model = MODELS[name].set_params(vectors=vectors, random_state=0)
    if options.epochs and name != "mean":
        model.set_params(epochs=options.epochs)
    tasks = {"tasks": snli_tasks()} if name.startswith("use") else {}
    seconds, _ = trained(model.fit, rows, **tasks)
    results = {name: scores(model) | {"sentences": sum(map(bool, rows)), "seconds": seconds}}
    if name != "mean":
        results["untrained"] = scores(untrained(model, rows, **tasks))
    show(results, 2)
