"""The baseline, and how an embedder becomes a model for a task."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils import get_tags

from .._base.embedder import TextEmbedder
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._similarity.pairs import PairFeatures, PairSimilarity
from .._text.containers import Text
from ._data import Data

BASELINE = "tfidf"
_TOKEN = r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+|\S"
_MOST_WEIGHTS = 2**26  # For each half of the baseline, however many classes there are.
_FEW_TEXTS = 200  # These may share no character n-gram.


def word_tfidf(texts: list[Text]) -> Any:
    """Of words, punctuation marks, and single Chinese and Japanese characters."""
    tfidf = TfidfVectorizer(token_pattern=_TOKEN, sublinear_tf=True)
    if not isinstance(texts[0], str):
        tfidf.set_params(preprocessor=list, tokenizer=list, token_pattern=None, lowercase=False)
    return tfidf


def _strong_tfidf(data: Data) -> Any:
    n_outputs = len(set(data.y)) if data.task == "classification" else data.y[0].size
    limit = _MOST_WEIGHTS // n_outputs
    words = word_tfidf(data.texts).set_params(ngram_range=(1, 2), max_features=limit)
    characters = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(3, 5),
        min_df=2 if len(data.texts) > _FEW_TEXTS else 1,
        max_features=limit,
        sublinear_tf=True,
        preprocessor=None if isinstance(data.texts[0], str) else " ".join,
    )
    return make_union(words, characters)


def baseline(data: Data) -> Any:
    """TF-IDF: its cosine for similarity, else words, bigrams and characters in a linear model."""
    if data.is_similarity:
        return PairSimilarity(word_tfidf(data.texts))
    features = _strong_tfidf(data) if data.width == 1 else PairFeatures(_strong_tfidf(data))
    if data.task == "regression":
        return make_pipeline(features, Ridge(3))
    if data.task == "multilabel":
        # Most tags are rare, and F1 gains from finding more of them.
        svm = LinearSVC(C=0.1, class_weight={0: 1, 1: 3}, random_state=0)
        return make_pipeline(features, OneVsRestClassifier(svm))
    return make_pipeline(features, LinearSVC(random_state=0))


def _probe(embedder: Any, data: Data) -> list[Any]:
    """The steps that go after an embedder."""
    is_dense = isinstance(embedder, TextEmbedder)
    scaler = StandardScaler(with_mean=is_dense)  # Sparse rows cannot be centred.
    if data.task == "regression":
        return [scaler, RidgeCV(np.logspace(0, 5, 11))] if is_dense else [Normalizer(), Ridge()]
    classifier = LogisticRegression(max_iter=300)
    if isinstance(embedder, SentenceBERTEmbedder | StaticEmbedder) and data.width == 1:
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


def as_model(embedder: Any, data: Data) -> Any:
    """Something that predicts y. What already does stays as it is, unless it is frozen."""
    if data.is_similarity:
        return embedder if is_regressor(embedder) else PairSimilarity(embedder)
    is_frozen = isinstance(embedder, FrozenEstimator)
    predicts = is_regressor(embedder) if data.task == "regression" else is_classifier(embedder)
    if predicts and not (is_frozen and hasattr(embedder, "transform")):
        return _for_tags(embedder) if data.task == "multilabel" else embedder
    features = embedder if data.width == 1 else PairFeatures(embedder)
    return make_pipeline(features, *_probe(embedder.estimator if is_frozen else embedder, data))
