"""Word and sentence embeddings as scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

from . import exceptions as exceptions
from ._dan.classifier import DANClassifier
from ._dan.regressor import DANRegressor
from ._dask import embed_dask
from ._meta.cascade import CascadeClassifier
from ._meta.few_shot import FewShotClassifier, FewShotKFold
from ._meta.frame_vectorizer import FrameVectorizer
from ._meta.svm import CalibratedSVM
from ._meta.target_encoder import TextTargetEncoder
from ._networks.infersent import InferSentEmbedder
from ._networks.quick_thoughts import QuickThoughtsEmbedder
from ._networks.self_attentive import SelfAttentiveClassifier
from ._networks.skip_thought import SkipThoughtEmbedder
from ._networks.universal import UniversalSentenceEmbedder
from ._ngrams import HashingEmbedder, NgramVectorizer
from ._pooling.mean import MeanEmbedder, TfidfEmbedder
from ._pooling.power_mean import PowerMeanEmbedder
from ._pooling.sif import SIFSentenceEmbedder
from ._pretrained.classifier import SentenceBERTClassifier
from ._pretrained.sentence_bert import SentenceBERTEmbedder
from ._pretrained.static import StaticEmbedder
from ._similarity.nearest import NearestTexts
from ._similarity.pair_classifier import PairClassifier
from ._similarity.pairs import PairFeatures, PairSimilarity
from ._text.files import TextFiles
from ._text.tokenizer import Tokenizer
from ._vectors.word_vectors import WordVectors
from ._word2vec.doc2vec import Doc2VecTransformer
from ._word2vec.word2vec import Word2VecVectorizer

if TYPE_CHECKING:
    from . import datasets as datasets
    from . import evaluation as evaluation

__version__ = "0.1.0"
__all__ = [
    "CalibratedSVM",
    "CascadeClassifier",
    "DANClassifier",
    "DANRegressor",
    "Doc2VecTransformer",
    "FewShotClassifier",
    "FewShotKFold",
    "FrameVectorizer",
    "HashingEmbedder",
    "InferSentEmbedder",
    "MeanEmbedder",
    "NearestTexts",
    "NgramVectorizer",
    "PairClassifier",
    "PairFeatures",
    "PairSimilarity",
    "PowerMeanEmbedder",
    "QuickThoughtsEmbedder",
    "SIFSentenceEmbedder",
    "SelfAttentiveClassifier",
    "SentenceBERTClassifier",
    "SentenceBERTEmbedder",
    "SkipThoughtEmbedder",
    "StaticEmbedder",
    "TextFiles",
    "TextTargetEncoder",
    "TfidfEmbedder",
    "Tokenizer",
    "UniversalSentenceEmbedder",
    "Word2VecVectorizer",
    "WordVectors",
    "embed_dask",
]

# Pickles then name each class by its public home, so that private files can move.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> Any:
    """Import these two on first use, since they need much of scikit-learn."""
    if name in ("datasets", "evaluation"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
