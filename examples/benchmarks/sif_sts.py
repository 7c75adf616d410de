"""SIF on the GoogleNews sample: fitted on STS-B train, tuned on dev, scored on test."""

from common import GLOVE, GOOGLE_NEWS, pairs, show
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_sentemb import MeanEmbedder, PairSimilarity, SIFSentenceEmbedder

train, dev, test = (pairs(f"stsb_{split}") for split in ("train", "dev", "test"))


def lower_cased(embedder):
    """The table tells "Killed" from "killed", and many of the sentences are headlines."""
    return make_pipeline(FunctionTransformer(lambda X: [text.lower() for text in X]), embedder)


def spearman(embedder, rows):
    return 100 * PairSimilarity(embedder).fit(*train).score(*rows)


grid = {
    "a": [1e-4, 3e-4, 1e-3, 3e-3, 1e-2],
    "n_removed_components": [1, 5, 10, 15, 20],
    "unknown": ["skip", "hash"],
}
candidates = [SIFSentenceEmbedder(GOOGLE_NEWS, **settings) for settings in ParameterGrid(grid)]
embedders = {"TF-IDF cosine": TfidfVectorizer(), "SIF on GloVe": SIFSentenceEmbedder(GLOVE)}
for case, wrap in {"as written": lambda embedder: embedder, "lower-cased": lower_cased}.items():
    best = max(candidates, key=lambda embedder: spearman(wrap(embedder), dev))
    print(case, {name: getattr(best, name) for name in grid})
    embedders |= {
        f"mean, {case}": wrap(MeanEmbedder(GOOGLE_NEWS, normalize=False)),
        f"SIF, defaults, {case}": wrap(SIFSentenceEmbedder(GOOGLE_NEWS)),
        f"SIF, tuned, {case}": wrap(best),
    }
show(
    {name: {"dev": spearman(e, dev), "test": spearman(e, test)} for name, e in embedders.items()}, 2
)
