"""Every method on English and Chinese sets, beside TF-IDF. English has pretrained word vectors."""

import argparse
import warnings
from functools import cache

from common import GOOGLE_NEWS, accuracy, lines, pairs, probe, show, tfidf_svm
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

import sklearn_sentemb as sentemb
from sklearn_sentemb._methods import METHODS, named_embedder
from sklearn_sentemb.exceptions import TruncatedTextWarning

SETS = {
    "novels_en": (["mr", "trec", "sst2"], "stsb"),
    "zhwiki": (["zh_waimai_10k", "zh_thucnews_titles"], "stsb_zh_mt"),
}
FROM_RUNNING_TEXT = "skip-thought", "quick-thoughts", "use"
FROM_LABELS = "self-attentive", "infersent"


@cache
def running_text(corpus):
    """Whole documents, spread over the corpus: about half a million tokens."""
    documents = "\n".join(lines(corpus)).split("\n\n")[::12]
    return "\n\n".join(documents).split("\n")


def embedder_for(name, corpus):
    if name == "tfidf":
        return tfidf_svm()
    embedder = named_embedder(name, random_state=0)
    if name == "static-dan":
        embedder.set_params(vectors=embedder_for("static", corpus))
    elif corpus == "novels_en" and name != "word2vec" and "vectors" in embedder.get_params():
        embedder.set_params(vectors=GOOGLE_NEWS)
    if name in FROM_RUNNING_TEXT:
        embedder.set_params(context="rows", epochs=1)
        return FrozenEstimator(embedder.fit(running_text(corpus)))
    if name in FROM_LABELS:
        return embedder.set_params(epochs=options.epochs)
    return embedder


def scores(name):
    for corpus in options.corpora:
        labelled, sts = SETS[corpus]
        embedder = embedder_for(name, corpus)
        predicts = is_classifier(embedder) or name in FROM_LABELS
        for one in labelled:
            yield one, accuracy(clone(embedder if predicts else probe(embedder)), one)
        if name == "tfidf":
            embedder, predicts = embedder[0].set_params(ngram_range=(1, 1)), False
        if not predicts:
            model = sentemb.PairSimilarity(embedder).fit(pairs(f"{sts}_train")[0])
            yield sts, 100 * model.score(*pairs(f"{sts}_test"))


warnings.simplefilter("ignore", TruncatedTextWarning)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "methods",
    nargs="*",
    default=[
        "tfidf",
        *(name for name, one in METHODS.items() if one.shares in ("table", "encodings")),
    ],
)
parser.add_argument("--corpora", nargs="+", choices=SETS, default=SETS, help="one for a language")
parser.add_argument("--epochs", type=int, default=4, help="of the networks that learn from labels")
options = parser.parse_args()
for method in options.methods:
    show({method: dict(scores(method))})
