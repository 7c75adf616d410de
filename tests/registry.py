"""Every text estimator joins the conformance suite here."""

from dataclasses import dataclass, field

from sklearn.base import clone

import sklearn_sentemb as sentemb
from tests.samples import table

SHARED_CHANGES = {
    "tokenizer": sentemb.Tokenizer(stop_words=["the"]),
    "normalize": True,
    "random_state": 1,
    "vectors": table(seed=1),
    "unknown": "hash",
    "vector_size": 5,
    "epochs": 1,
    "learning_rate": 0.0123,
    "min_count": 15,
    "loss": "hierarchical",
    "window": 1,
    "negative": 9,
    "subsample": 0.3,
    "early_stopping": True,
    "validation_fraction": 0.5,
    "class_weight": {"pets": 5},
}
NO_EFFECT_ON_RESULTS = {"n_jobs", "verbose", "memory", "device"}


@dataclass
class Case:
    estimator: object
    changes: dict = field(default_factory=dict)  # Another value for each parameter of its own.
    needs: dict = field(default_factory=dict)  # Settings under which a parameter matters.
    tolerance: float = 0  # Networks round by batch.
    zero_when_empty: bool = True
    cuts_texts: bool = False

    def new(self, **params):
        return clone(self.estimator).set_params(**params)

    @property
    def name(self):
        return type(self.estimator).__name__


def pooling(kind, **changes):
    return Case(kind(table(), random_state=0), changes, {"random_state": {"vectors": None}})


VALIDATING = {"validation_fraction": {"early_stopping": True}}
CASES = [
    Case(sentemb.Word2VecVectorizer(9, epochs=8, random_state=0), {"architecture": "cbow"}),
    pooling(sentemb.MeanEmbedder),
    pooling(sentemb.TfidfEmbedder),
    pooling(
        sentemb.SIFSentenceEmbedder,
        a=0.1,
        n_removed_components=2,
        weighting="usif",
        word_frequencies={"cat": 1, "tax": 1},
    ),
    pooling(sentemb.PowerMeanEmbedder, powers=(2, 3, 4), standardize=True),
    Case(
        sentemb.Doc2VecTransformer(9, epochs=8, subsample=0.02, random_state=0),
        {"architecture": "dm", "train_words": True, "infer_epochs": 3},
        {"window": {"architecture": "dm"}},
    ),
    Case(
        sentemb.DANClassifier(vector_size=9, hidden_layer_sizes=(7,), epochs=4, random_state=0),
        {
            "hidden_layer_sizes": (7, 7),
            "word_dropout": 0.1,
            "ngram_range": (1, 1),
            "freeze_vectors": True,
        },
        {"freeze_vectors": {"vectors": table()}, **VALIDATING},
        zero_when_empty=False,
    ),
]
