# The public names. Type checkers read this file, and so does `__init__.py`.
from . import datasets as datasets
from . import evaluation as evaluation
from . import exceptions as exceptions
from ._cli.saved_model import SavedModel as SavedModel
from ._cli.saved_model import load as load
from ._cluster.clusterer import TextClusterer as TextClusterer
from ._dan.classifier import DANClassifier as DANClassifier
from ._dan.regressor import DANRegressor as DANRegressor
from ._dask import embed_dask as embed_dask
from ._export.folder import to_onnx as to_onnx
from ._hybrid.estimators import HybridClassifier as HybridClassifier
from ._hybrid.estimators import HybridRegressor as HybridRegressor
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

__version__: str
__all__: list[str]
