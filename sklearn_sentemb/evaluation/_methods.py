"""The methods that have a name, the baseline, and how an embedder becomes a model for a task."""

import pickle
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import get_tags

from .._base.embedder import TextEmbedder
from .._dan.classifier import DANClassifier
from .._dan.regressor import DANRegressor
from .._meta.cascade import CascadeClassifier
from .._meta.few_shot import FewShotClassifier
from .._meta.frame_vectorizer import FrameVectorizer
from .._meta.svm import CalibratedSVM
from .._meta.target_encoder import TextTargetEncoder
from .._networks.infersent import InferSentEmbedder
from .._networks.quick_thoughts import QuickThoughtsEmbedder
from .._networks.self_attentive import SelfAttentiveClassifier
from .._networks.skip_thought import SkipThoughtEmbedder
from .._networks.universal import UniversalSentenceEmbedder
from .._ngrams import HashingEmbedder, NgramVectorizer
from .._pooling.base import PoolingEmbedder
from .._pooling.mean import MeanEmbedder, TfidfEmbedder
from .._pooling.power_mean import PowerMeanEmbedder
from .._pooling.sif import SIFSentenceEmbedder
from .._pretrained.classifier import SentenceBERTClassifier, expected_seconds
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._similarity.aligned import PairClassifier, PairRegressor
from .._similarity.pairs import PairFeatures, PairSimilarity
from .._utils.errors import TooLarge, in_words
from .._utils.params import options
from .._word2vec.doc2vec import Doc2VecTransformer
from .._word2vec.word2vec import Word2VecVectorizer
from ._data import Data

METHODS: dict[str, Any] = {
    "hashing": HashingEmbedder,
    "word2vec": Word2VecVectorizer,
    "mean": MeanEmbedder,
    "tfidf-mean": TfidfEmbedder,
    "sif": SIFSentenceEmbedder,
    "power-mean": PowerMeanEmbedder,
    "doc2vec": Doc2VecTransformer,
    "dan": DANClassifier,
    "self-attentive": SelfAttentiveClassifier,
    "infersent": InferSentEmbedder,
    "skip-thought": SkipThoughtEmbedder,
    "quick-thoughts": QuickThoughtsEmbedder,
    "use": UniversalSentenceEmbedder,
    "sbert": SentenceBERTEmbedder,
    "static": StaticEmbedder,
    "static-dan": DANClassifier,
    "tuned-sbert": SentenceBERTClassifier,
    "cascade": CascadeClassifier,
    "few-shot": FewShotClassifier,
}
_FROZEN = "sbert", "static", "static-dan"
TUNED = "tuned-sbert", "cascade", "few-shot"
PRETRAINED = *_FROZEN, *TUNED  # These download their model.
SUPERVISED = "dan", "static-dan", "self-attentive", "infersent", *TUNED
# These read one text, and no frame.
_TEXT_CLASSIFIERS = tuple(
    METHODS[name] for name in SUPERVISED if METHODS[name] is not DANClassifier
)

ALIGNED = "aligned"
BASELINE = "tfidf"
MAJORITY = "majority"
_MOST_WEIGHTS = 2**27  # Of the baseline, however many classes there are.
_FEW_TEXTS = 200  # These may share no character n-gram.


def default_names(width: int, has_unlabelled: bool = False) -> list[str]:
    """Those that need no tuning, for single texts (width 1) or for pairs."""
    names = ["mean", "tfidf-mean", "sif", "power-mean", "doc2vec", "dan"]
    if find_spec("sentence_transformers"):
        names += [*_FROZEN, "few-shot"] if has_unlabelled else _FROZEN
    return names if width == 1 else [*(one for one in names if one not in SUPERVISED), ALIGNED]


def aligned_model(task: str, downloads: bool = True, **settings: Any) -> Any:
    """The pair model, on a distilled table if there is nothing against that, and else on SIF."""
    distils = downloads and settings.get("vectors") is None and find_spec("sentence_transformers")
    embedder = named_embedder("static" if distils else "sif", **settings)
    model = PairRegressor(embedder) if task == "regression" else PairClassifier(embedder)
    taken = settings.keys() & model.get_params(deep=False).keys()
    return model.set_params(**{key: settings[key] for key in taken})


def named_embedder(name: str, task: str = "auto", **settings: Any) -> Any:
    """A method with its defaults, and those of `settings` that it takes."""
    options(*METHODS, ALIGNED).check(name, "A method's name")
    if name == ALIGNED:
        return aligned_model(task, **settings)
    kind = METHODS[name]
    embedder = DANRegressor() if kind is DANClassifier and task == "regression" else kind()
    if name == "static-dan":
        settings["vectors"] = named_embedder("static", **settings)
    if name == "cascade":
        fast, slow = (named_embedder(part, **settings) for part in ("dan", "tuned-sbert"))
        settings |= {"fast": fast, "slow": slow}
    if name == "few-shot":
        settings["teacher"] = named_embedder("tuned-sbert", task, **settings | {"memory": None})
    if name == "word2vec":
        settings["vectors"] = None  # It stands for training from scratch.
    trains_word2vec = isinstance(embedder, PoolingEmbedder) and settings.get("vectors") is None
    if trains_word2vec and "min_df" in settings:
        settings["vectors"] = Word2VecVectorizer(min_df=settings["min_df"])
    taken = settings.keys() & embedder.get_params(deep=False).keys()
    return embedder.set_params(**{key: settings[key] for key in taken})


def settings_taken(embedder: Any) -> set[str]:
    """The names of its parameters, and of those of the estimators in it."""
    return {key.rpartition("__")[2] for key in embedder.get_params()}


def parts_of(estimator: Any) -> Iterator[Any]:
    """An estimator and all those inside it, fitted or not."""
    if isinstance(estimator, list | tuple):
        for one in estimator:
            yield from parts_of(one)
    elif isinstance(estimator, BaseEstimator):
        yield estimator
        yield from parts_of(list(vars(estimator).values()))


def slower_methods(X: list[Any], task: str, n_folds: int) -> str:
    """A line on the methods that are too slow to run unasked, or nothing if they do not apply."""
    if task == "regression" or isinstance(X[0], tuple):
        return ""
    n_rows = len(X) if n_folds == 1 else len(X) * (n_folds - 1) // n_folds
    duration = in_words(n_folds * expected_seconds(X, max(n_rows, 1)))
    extra = "" if find_spec("sentence_transformers") else ", with the sbert extra"
    return (
        f'The methods "tuned-sbert" and "cascade" are often more accurate{extra}. They run only '
        f"when named, and would together take about {duration} on this CPU."
    )


def _giving_arrays(step: Any) -> Any:
    """A copy that heeds no global ``transform_output``, under which sparse rows are an error."""
    if isinstance(step, FrozenEstimator) or not isinstance(step, TransformerMixin):
        return step
    return clone(step).set_output(transform="default") if hasattr(step, "set_output") else step


def _pipeline(*steps: Any) -> Pipeline:
    return make_pipeline(*map(_giving_arrays, steps))


def _strong_tfidf(data: Data) -> NgramVectorizer:
    n_outputs = len(set(data.y)) if data.task == "classification" else data.y[0].size
    return NgramVectorizer(
        char_min_df=2 if len(data.texts) > _FEW_TEXTS else 1,
        max_features=_MOST_WEIGHTS // n_outputs,
    )


def _has_two_classes_of_pairs(data: Data) -> bool:
    return data.width == 2 and data.task == "classification" and len(set(data.y)) == 2


def baseline(data: Data) -> Any:
    """TF-IDF: its cosine for similarity, else words, bigrams and characters in a linear model."""
    if data.is_similarity or _has_two_classes_of_pairs(data):
        return as_model(NgramVectorizer(ngram_range=(1, 1), char_ngram_range=None), data)
    features = _strong_tfidf(data) if data.width == 1 else PairFeatures(_strong_tfidf(data))
    if data.frame is not None:
        features = FrameVectorizer(features)
    if data.task == "regression":
        return _pipeline(features, Ridge(3 if data.frame is None else 1))
    # With a weak penalty it fits every row, so that weights would change nothing.
    cost = 0.1 if data.class_weight or data.task == "multilabel" else 1
    return _pipeline(features, CalibratedSVM(cost, class_weight=data.class_weight, random_state=0))


def _probe(embedder: Any, data: Data) -> list[Any]:
    """The steps that go after an embedder."""
    is_dense = isinstance(embedder, TextEmbedder)
    scaler = StandardScaler(with_mean=is_dense)  # Sparse rows cannot be centred.
    if data.task == "regression":
        return [scaler, RidgeCV(np.logspace(0, 5, 11))] if is_dense else [Normalizer(), Ridge()]
    classifier = LogisticRegression(max_iter=300, class_weight=data.class_weight)
    if (
        isinstance(embedder, SentenceBERTEmbedder | StaticEmbedder | HashingEmbedder)
        and data.width == 1
    ):
        # Their features are on one scale already, and standardising them costs accuracy.
        scaler, classifier = Normalizer(), classifier.set_params(C=10)
    return [scaler, OneVsRestClassifier(classifier) if data.task == "multilabel" else classifier]


def _for_tags(classifier: Any) -> Any:
    """One classifier for each tag, if it takes no tags. A pipeline's features serve them all."""
    if isinstance(classifier, Pipeline):
        *features, (name, last) = classifier.steps
        return Pipeline([*features, (name, _for_tags(last))], memory=classifier.memory)
    takes_tags = get_tags(classifier).classifier_tags.multi_label
    if takes_tags or isinstance(classifier, OneVsRestClassifier):  # Its tags do not say so.
        return classifier
    return OneVsRestClassifier(classifier)


def _frame_model(method: Any, data: Data) -> Any:
    """An embedder's vectors, or a text model's predictions, beside the other columns."""
    features = FrameVectorizer(method)
    if data.task == "regression":
        return _pipeline(features, Ridge())
    classifier = LogisticRegression(C=10, max_iter=300, class_weight=data.class_weight)
    return _pipeline(features, _for_tags(classifier) if data.task == "multilabel" else classifier)


def as_model(embedder: Any, data: Data) -> Any:
    """Something that predicts y. What already does stays as it is, unless it is frozen."""
    if data.is_similarity:
        return embedder if is_regressor(embedder) else PairSimilarity(embedder)
    is_frozen = isinstance(embedder, FrozenEstimator)
    predicts = is_regressor(embedder) if data.task == "regression" else is_classifier(embedder)
    if data.frame is not None and isinstance(embedder, _TEXT_CLASSIFIERS):
        return _frame_model(TextTargetEncoder(embedder, cv=3, random_state=0), data)
    if predicts and not (is_frozen and hasattr(embedder, "transform")):
        return _for_tags(embedder) if data.task == "multilabel" else embedder
    if data.frame is not None:
        return _frame_model(embedder, data)
    if _has_two_classes_of_pairs(data):
        return PairClassifier(embedder, class_weight=data.class_weight)
    features = embedder if data.width == 1 else PairFeatures(embedder)
    return _pipeline(features, *_probe(embedder.estimator if is_frozen else embedder, data))


def within_size(model: Any, megabytes: float | None) -> Any:
    """The model, shrunk if it is larger and can be."""
    if megabytes is None or (size := len(pickle.dumps(model)) / 10**6) <= megabytes:
        return model
    if not hasattr(model, "shrink"):
        raise TooLarge(f"It takes {size:.3g} MB, and only a DAN can shrink.")
    return model.shrink(megabytes)
