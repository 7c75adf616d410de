"""SIF on the GoogleNews sample: fitted on STS-B train, tuned on dev, scored on test."""

from common import GOOGLE_NEWS, pairs, show
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import ParameterGrid

from sklearn_sentemb import MeanEmbedder, PairSimilarity, SIFSentenceEmbedder

train, dev, test = (pairs(f"stsb_{split}") for split in ("train", "dev", "test"))


def spearman(embedder, rows):
    return 100 * PairSimilarity(embedder).fit(*train).score(*rows)


grid = {
    "a": [1e-4, 3e-4, 1e-3, 3e-3, 1e-2],
    "n_removed_components": [1, 5, 10, 15, 20],
    "unknown": ["skip", "hash"],
}
best = max(ParameterGrid(grid), key=lambda p: spearman(SIFSentenceEmbedder(GOOGLE_NEWS, **p), dev))
embedders = {
    "TF-IDF cosine": TfidfVectorizer(),
    "mean": MeanEmbedder(GOOGLE_NEWS),
    "SIF, defaults": SIFSentenceEmbedder(GOOGLE_NEWS),
    "uSIF, 5 components": SIFSentenceEmbedder(
        GOOGLE_NEWS, weighting="usif", n_removed_components=5
    ),
    f"SIF, {best}": SIFSentenceEmbedder(GOOGLE_NEWS, **best),
}
show(
    {name: {"dev": spearman(e, dev), "test": spearman(e, test)} for name, e in embedders.items()}, 2
)
