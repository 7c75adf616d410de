"""The baseline, and how an embedder becomes a model for a task."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin, clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import get_tags

from .._base.embedder import TextEmbedder
from .._linear.frame_vectorizer import FrameVectorizer
from .._linear.ngrams import HashingEmbedder, NgramVectorizer
from .._linear.svm import CalibratedSVM
from .._meta.cascade import CascadeClassifier
from .._meta.few_shot import FewShotClassifier
from .._meta.target_encoder import TextTargetEncoder
from .._networks.word_network import NetworkClassifier
from .._pretrained.classifier import SentenceBERTClassifier
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._similarity.aligned import PairClassifier
from .._similarity.pairs import PairFeatures, PairSimilarity
from ._data import Data

# These read one text, and no frame.
TEXT_CLASSIFIERS = NetworkClassifier, SentenceBERTClassifier, CascadeClassifier, FewShotClassifier
_MOST_WEIGHTS = 2**27  # Of the baseline, however many classes there are.
_FEW_TEXTS = 200  # These may share no character n-gram.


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
    """TF-IDF: the cosine of character n-grams for similarity, else words too in a linear model."""
    if data.is_similarity or _has_two_classes_of_pairs(data):
        return as_model(NgramVectorizer(ngram_range=None), data)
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
    is_scaled = isinstance(embedder, SentenceBERTEmbedder | StaticEmbedder | HashingEmbedder)
    if (is_scaled or getattr(embedder, "spelling_share", None)) and data.width == 1:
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
    if data.frame is not None and isinstance(embedder, TEXT_CLASSIFIERS):
        return _frame_model(TextTargetEncoder(embedder, cv=3, random_state=0), data)
    if predicts and not (is_frozen and hasattr(embedder, "transform")):
        return _for_tags(embedder) if data.task == "multilabel" else embedder
    if data.frame is not None:
        return _frame_model(embedder, data)
    if _has_two_classes_of_pairs(data):
        return PairClassifier(embedder, class_weight=data.class_weight)
    features = embedder if data.width == 1 else PairFeatures(embedder)
    return _pipeline(features, *_probe(embedder.estimator if is_frozen else embedder, data))
