"""Skip-Thought and Quick-Thoughts on the novels: find the next sentence, and transfer."""

import argparse
import warnings
from itertools import pairwise

import numpy as np
from common import accuracy, as_rows, novels, probe, show, trained, untrained
from scipy.special import logsumexp
from sklearn.frozen import FrozenEstimator

from sklearn_sentemb import QuickThoughtsEmbedder, SkipThoughtEmbedder, Word2VecVectorizer
from sklearn_sentemb._networks.nets.objectives.generation import NEXT
from sklearn_sentemb.exceptions import TruncatedTextWarning

warnings.simplefilter("ignore", TruncatedTextWarning)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", choices=["skip", "quick"])
parser.add_argument("--every", type=int, default=1, help="train on every n-th chapter")
parser.add_argument("--dev", action="store_true", help="score the chapters kept for tuning")
options = parser.parse_args()

chapters, dev, test = novels()
held_out = dev if options.dev else test
rows, rng = as_rows(chapters[:: options.every]), np.random.default_rng(0)
links = [link for chapter in held_out for link in pairwise(chapter)]
# Twenty groups of 100 random queries. A query's candidates are its group's next sentences.
groups = [
    list(zip(*(links[i] for i in group), strict=True))
    for group in rng.permutation(len(links))[:2000].reshape(20, 100)
]
background = tuple(rows[i] for i in rng.integers(len(rows), size=20))


class KeepingDecoders(SkipThoughtEmbedder):
    """A fitted model has only the encoder."""

    def _train(self, objectives, *others):
        (self.objective,) = objectives
        super()._train(objectives, *others)


def hits(score):
    return 100 * np.mean([score(*group).argmax(axis=1) == np.arange(100) for group in groups])


def likelihood_gain(queries, candidates):
    """The unconditional likelihood is the mean over some random training sentences."""
    with model._inference([*candidates, *queries, *background]) as (network, sentences):
        thoughts = network["encoder"](sentences.take(np.arange(100, 220)))
        score = model.objective.log_likelihood
        log_p = np.column_stack(
            [score(thoughts, sentences, np.full(120, i), NEXT) for i in range(100)]
        )
    return log_p[:100] - logsumexp(log_p[100:], axis=0)


def f_dot_g(queries, candidates):
    return (
        np.hsplit(model.transform(queries), 2)[0] @ np.hsplit(model.transform(candidates), 2)[1].T
    )


kind = KeepingDecoders if options.model == "skip" else QuickThoughtsEmbedder
model = kind(context="rows", epochs=1, random_state=0)
seconds, _ = trained(model.fit, rows)
result = {
    "sentences": len(rows),
    "seconds": seconds,
    "sentences a second": len(rows) / seconds,
    "next sentence": hits(likelihood_gain if options.model == "skip" else f_dot_g),
}
if options.model == "quick":
    words = Word2VecVectorizer(normalize=True, n_jobs=2, random_state=0).fit(rows)
    result["mean word2vec"] = hits(lambda a, b: words.transform(a) @ words.transform(b).T)
show({kind.__name__: result})
show(
    {
        state: {name: accuracy(probe(FrozenEstimator(encoder)), name) for name in ("trec", "mr")}
        for state, encoder in {"trained": model, "untrained": untrained(model, rows)}.items()
    }
)
