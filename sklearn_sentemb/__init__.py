"""Word and sentence embeddings as scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

from . import exceptions as exceptions

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import evaluation as evaluation
    from ._dan.classifier import DANClassifier as DANClassifier
    from ._dan.regressor import DANRegressor as DANRegressor
    from ._dask import embed_dask as embed_dask
    from ._kernels.warming import warm as warm
    from ._linear.frame_vectorizer import FrameVectorizer as FrameVectorizer
    from ._linear.ngrams import HashingEmbedder as HashingEmbedder
    from ._linear.ngrams import NgramVectorizer as NgramVectorizer
    from ._linear.svm import CalibratedSVM as CalibratedSVM
    from ._meta.cascade import CascadeClassifier as CascadeClassifier
    from ._meta.few_shot import FewShotClassifier as FewShotClassifier
    from ._meta.few_shot import FewShotKFold as FewShotKFold
    from ._meta.target_encoder import TextTargetEncoder as TextTargetEncoder
    from ._networks.infersent import InferSentEmbedder as InferSentEmbedder
    from ._networks.quick_thoughts import QuickThoughtsEmbedder as QuickThoughtsEmbedder
    from ._networks.self_attentive import SelfAttentiveClassifier as SelfAttentiveClassifier
    from ._networks.skip_thought import SkipThoughtEmbedder as SkipThoughtEmbedder
    from ._networks.universal import UniversalSentenceEmbedder as UniversalSentenceEmbedder
    from ._pooling.mean import MeanEmbedder as MeanEmbedder
    from ._pooling.mean import TfidfEmbedder as TfidfEmbedder
    from ._pooling.power_mean import PowerMeanEmbedder as PowerMeanEmbedder
    from ._pooling.sif import SIFSentenceEmbedder as SIFSentenceEmbedder
    from ._pretrained.classifier import SentenceBERTClassifier as SentenceBERTClassifier
    from ._pretrained.export import to_onnx as to_onnx
    from ._pretrained.sentence_bert import SentenceBERTEmbedder as SentenceBERTEmbedder
    from ._pretrained.static import StaticEmbedder as StaticEmbedder
    from ._similarity.aligned import PairClassifier as PairClassifier
    from ._similarity.aligned import PairRegressor as PairRegressor
    from ._similarity.nearest import NearestTexts as NearestTexts
    from ._similarity.pairs import PairFeatures as PairFeatures
    from ._similarity.pairs import PairSimilarity as PairSimilarity
    from ._text.files import TextFiles as TextFiles
    from ._text.tokenizer import Tokenizer as Tokenizer
    from ._vectors.word_vectors import WordVectors as WordVectors
    from ._word2vec.doc2vec import Doc2VecTransformer as Doc2VecTransformer
    from ._word2vec.word2vec import Word2VecVectorizer as Word2VecVectorizer

__version__ = "0.4.0"
_HOMES = {
    "CalibratedSVM": "_linear.svm",
    "CascadeClassifier": "_meta.cascade",
    "DANClassifier": "_dan.classifier",
    "DANRegressor": "_dan.regressor",
    "Doc2VecTransformer": "_word2vec.doc2vec",
    "FewShotClassifier": "_meta.few_shot",
    "FewShotKFold": "_meta.few_shot",
    "FrameVectorizer": "_linear.frame_vectorizer",
    "HashingEmbedder": "_linear.ngrams",
    "InferSentEmbedder": "_networks.infersent",
    "MeanEmbedder": "_pooling.mean",
    "NearestTexts": "_similarity.nearest",
    "NgramVectorizer": "_linear.ngrams",
    "PairClassifier": "_similarity.aligned",
    "PairFeatures": "_similarity.pairs",
    "PairRegressor": "_similarity.aligned",
    "PairSimilarity": "_similarity.pairs",
    "PowerMeanEmbedder": "_pooling.power_mean",
    "QuickThoughtsEmbedder": "_networks.quick_thoughts",
    "SIFSentenceEmbedder": "_pooling.sif",
    "SelfAttentiveClassifier": "_networks.self_attentive",
    "SentenceBERTClassifier": "_pretrained.classifier",
    "SentenceBERTEmbedder": "_pretrained.sentence_bert",
    "SkipThoughtEmbedder": "_networks.skip_thought",
    "StaticEmbedder": "_pretrained.static",
    "TextFiles": "_text.files",
    "TextTargetEncoder": "_meta.target_encoder",
    "TfidfEmbedder": "_pooling.mean",
    "Tokenizer": "_text.tokenizer",
    "UniversalSentenceEmbedder": "_networks.universal",
    "Word2VecVectorizer": "_word2vec.word2vec",
    "WordVectors": "_vectors.word_vectors",
    "embed_dask": "_dask",
    "to_onnx": "_pretrained.export",
    "warm": "_kernels.warming",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import each name on its first use, so that a program pays only for what it needs."""
    if name in ("datasets", "evaluation"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, "datasets", "evaluation"})
