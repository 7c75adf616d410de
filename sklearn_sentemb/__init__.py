"""Word and sentence embeddings as scikit-learn estimators."""

from . import datasets as datasets
from . import evaluation as evaluation
from . import exceptions as exceptions
from ._dask import embed_dask
from ._neural.infersent import InferSentEmbedder
from ._neural.quick_thoughts import QuickThoughtsEmbedder
from ._neural.self_attentive import SelfAttentiveClassifier
from ._neural.sentence_bert import SentenceBERTEmbedder
from ._neural.skip_thought import SkipThoughtEmbedder
from ._neural.universal import UniversalSentenceEmbedder
from ._pairs import PairFeatures, PairSimilarity
from ._pooling.mean import MeanEmbedder
from ._pooling.power_mean import PowerMeanEmbedder
from ._pooling.sif import SIFSentenceEmbedder
from ._pooling.tfidf import TfidfEmbedder
from ._shallow.dan import DANClassifier
from ._shallow.doc2vec import Doc2VecTransformer
from ._shallow.word2vec import Word2VecVectorizer
from ._text.files import TextFiles
from ._text.tokenizer import Tokenizer
from ._vectors.word_vectors import WordVectors

__version__ = "0.1.0"
__all__ = [
    "DANClassifier",
    "Doc2VecTransformer",
    "InferSentEmbedder",
    "MeanEmbedder",
    "PairFeatures",
    "PairSimilarity",
    "PowerMeanEmbedder",
    "QuickThoughtsEmbedder",
    "SIFSentenceEmbedder",
    "SelfAttentiveClassifier",
    "SentenceBERTEmbedder",
    "SkipThoughtEmbedder",
    "TextFiles",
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
