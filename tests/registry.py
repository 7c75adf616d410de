"""Every public estimator joins the conformance suite here."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import sklearn_sentemb as sentemb
from tests.samples import HAS_TORCH, table, tickets, tiny_bert, topic_pairs, topic_texts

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
    "min_df": 15,
    "long_texts": "cut",
    "loss": "hierarchical",
    "window": 1,
    "negative": 9,
    "subsample": 0.3,
    "early_stopping": True,
    "validation_fraction": 0.5,
    "class_weight": {"pets": 5},
    "hidden_size": 4,
    "batch_size": 7,
    "max_length": 4,
    "dropout": 0.25,
}
NO_EFFECT_ON_RESULTS = {"n_jobs", "verbose", "memory", "device"}


@dataclass
class Case:
    estimator: object
    changes: dict = field(default_factory=dict)  # Another value for each parameter of its own.
    needs: dict = field(default_factory=dict)  # Settings, or "data", under which one matters.
    tolerance: float = 0  # Networks round by batch.
    zero_when_empty: bool = True
    refused: tuple = ()  # Parameters whose other value is an error on the shared texts.
    data: Callable = topic_texts  # It gives X and y for a number of rows and a seed.
    method: str = "transform"  # What gives its output.
    variant: str = ""  # For a second case of one estimator.
    default_parts: dict = field(default_factory=dict)  # A nested parameter of each, with a value.

    def new(self, **params):
        return clone(self.estimator).set_params(**params)

    def fitted(self, **params):
        return self.new(**params).fit(*self.data(60, 0))

    def probes(self):
        return self.data(12, 1)[0]

    def output(self, model, X=None):
        """A dense matrix with a row for each of X."""
        found = getattr(model, self.method)(self.probes() if X is None else X)
        found = found[0] if isinstance(found, tuple) else found
        found = found.toarray() if sparse.issparse(found) else np.asarray(found)
        return found[:, None] if found.ndim == 1 else found

    @property
    def name(self):
        return type(self.estimator).__name__


def pooling(kind, **changes):
    return Case(
        kind(table(), random_state=0),
        changes | {"spelling": 0.5},
        {"random_state": {"vectors": None}},
    )


VALIDATING = {"validation_fraction": {"early_stopping": True}}
FREEZING = {"freeze_vectors": {"vectors": table()}}
TUNING = {"objective": "classification", "epochs": 2, "learning_rate": 1e-2}


def dan(kind):
    return Case(
        kind(vector_size=9, hidden_layer_sizes=(7,), epochs=4, random_state=0),
        {
            "hidden_layer_sizes": (7, 7),
            "word_dropout": 0.1,
            "ngram_range": (1, 1),
            "char_ngram_range": None,
            "linear_path": False,
            "freeze_vectors": True,
        },
        FREEZING | VALIDATING | {"linear_path": {"vectors": table()}},
        zero_when_empty=False,
    )


def network(kind, changes, needs=None, **params):
    estimator = kind(
        vector_size=12, hidden_size=10, epochs=3, batch_size=30, random_state=0, **params
    )
    return Case(
        estimator,
        changes,
        VALIDATING | {"long_texts": {"max_length": 4}} | (needs or {}),
        tolerance=1e-5,
        zero_when_empty=False,
        refused=("context",) * ("context" in params),
    )


EMBEDDERS = [
    Case(
        sentemb.Word2VecVectorizer(9, epochs=8, random_state=0),
        {"architecture": "cbow", "char_ngram_range": (3, 6), "phrases": True, "freeze_known": True},
        {"freeze_known": {"vectors": table()}, "phrases": {"data": (["the cat", "dog"] * 20,)}},
    ),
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
    dan(sentemb.DANClassifier),
]


def neural_cases():
    return [
        network(
            sentemb.SelfAttentiveClassifier,
            {"attention_size": 3, "n_hops": 2, "attention_penalty": 1, "freeze_vectors": True},
            FREEZING,
        ),
        network(sentemb.InferSentEmbedder, {"encoder": "gru", "freeze_vectors": False}, FREEZING),
        network(
            sentemb.SkipThoughtEmbedder, {"encoder": "bi", "context": "sentences"}, context="rows"
        ),
        network(
            sentemb.QuickThoughtsEmbedder,
            {"encoder": "bow", "context": "sentences"},
            context="rows",
        ),
        network(
            sentemb.UniversalSentenceEmbedder,
            {"encoder": "transformer", "n_layers": 1, "context": "rows"},
        ),
        Case(
            sentemb.SentenceBERTEmbedder(tiny_bert(), random_state=0),
            {
                "model": "google/bert_uncased_L-2_H-128_A-2",
                "revision": "no-such-revision",
                "pooling": "max",
                "layers": [0],
                "objective": "triplet",
                "backend": "onnx-int8",
                "prompt": "good ",
                "y_range": (-5, 5),
                "pair_features": ["product"],
            },
            {
                **dict.fromkeys(
                    ["epochs", "batch_size", "learning_rate", "early_stopping", "random_state"],
                    TUNING,
                ),
                "long_texts": {"max_length": 5},
                "validation_fraction": TUNING | {"early_stopping": True},
                "y_range": TUNING | {"objective": "regression", "data": topic_pairs()},
                "pair_features": TUNING | {"data": topic_pairs()},
            },
            tolerance=1e-5,
            zero_when_empty=False,
            refused=("revision",),
        ),
        Case(
            sentemb.SentenceBERTClassifier(tiny_bert(), learning_rate=3e-3, random_state=0),
            {
                "model": tiny_bert(seed=1),
                "revision": "no-such-revision",
                "pooling": "max",
                "backend": "onnx-int8",
                "prompt": "good ",
            },
            VALIDATING | {"long_texts": {"max_length": 5}},
            tolerance=1e-5,
            zero_when_empty=False,
            refused=("revision",),
        ),
        Case(
            sentemb.StaticEmbedder(tiny_bert(), random_state=0),
            {
                "model": tiny_bert(seed=1),
                "revision": "no-such-revision",
                "corpus": ["good film", "bad cat"],
                "dtype": "int8",
                "normalize": False,
            },
            refused=("revision",),
        ),
    ]


if HAS_TORCH:
    EMBEDDERS += neural_cases()


def text_lengths(n, seed):
    texts = topic_texts(n, seed)[0]
    return texts, [len(text) / 7 for text in texts]


def few_labels(n, seed):
    texts, labels = topic_texts(n, seed)
    return texts, [*labels[:12], *[None] * (n - 12)]


def pair_frame(n, seed):
    pairs, y = topic_pairs(n, seed)
    return pd.DataFrame(pairs, columns=["question", "answer"]), y


def hashed_texts(n, seed):
    texts, labels = topic_texts(n, seed)
    return sentemb.HashingEmbedder(32).fit_transform(texts), labels


SMALL_DAN = sentemb.DANClassifier(vector_size=4, hidden_layer_sizes=(), epochs=2)
MEAN = sentemb.MeanEmbedder(table())
OF_PAIRS = {"data": pair_frame, "tolerance": 1e-5}


def hybrid(kind, **settings):
    return Case(kind(MEAN, vector_size=4, random_state=0), tolerance=1e-4, **settings)


# The embedders of single texts have more promises to keep than the others.
CASES = [
    *EMBEDDERS,
    Case(sentemb.Tokenizer(), method=""),
    Case(sentemb.HashingEmbedder(16)),
    Case(sentemb.NgramVectorizer()),
    Case(sentemb.FrameVectorizer(), data=tickets, default_parts={"embedder__char_min_df": 5}),
    Case(sentemb.DANRegressor(vector_size=4, random_state=0), data=text_lengths, method="predict"),
    Case(
        clone(SMALL_DAN).set_params(random_state=0),
        data=tickets,
        method="predict_proba",
        variant="frame",
    ),
    Case(
        sentemb.CalibratedSVM(random_state=0),
        data=hashed_texts,
        method="predict_proba",
        tolerance=1e-5,
    ),
    Case(
        sentemb.CascadeClassifier(slow=SMALL_DAN, random_state=0),
        method="predict_proba",
        default_parts={"fast__vector_size": 4},
    ),
    Case(
        sentemb.FewShotClassifier(teacher=SMALL_DAN, random_state=0),
        data=few_labels,
        method="predict_proba",
        default_parts={"student__vector_size": 4},
    ),
    Case(
        sentemb.TextTargetEncoder(cv=2, random_state=0),
        data=text_lengths,
        default_parts={"estimator__vector_size": 4},
    ),
    hybrid(sentemb.HybridClassifier, method="predict_proba"),
    hybrid(sentemb.HybridClassifier, method="predict_proba", data=tickets, variant="frame"),
    hybrid(sentemb.HybridRegressor, method="predict", data=text_lengths),
    Case(sentemb.TextClusterer(MEAN, random_state=0), method="predict"),
    Case(sentemb.NearestTexts(), method="search"),
    Case(sentemb.NearestTexts(MEAN), method="search", variant="vectors", tolerance=1e-5),
    Case(sentemb.PairSimilarity(MEAN), method="predict", **OF_PAIRS),
    Case(sentemb.PairFeatures(MEAN), **OF_PAIRS),
    Case(sentemb.PairRegressor(MEAN, symmetric=False), method="predict", **OF_PAIRS),
    Case(sentemb.PairClassifier(MEAN, symmetric=False), method="predict_proba", **OF_PAIRS),
]
