"""The methods that have a name."""

from importlib.util import find_spec
from typing import Any

from .._dan.classifier import DANClassifier
from .._dan.regressor import DANRegressor
from .._networks.infersent import InferSentEmbedder
from .._networks.quick_thoughts import QuickThoughtsEmbedder
from .._networks.self_attentive import SelfAttentiveClassifier
from .._networks.skip_thought import SkipThoughtEmbedder
from .._networks.universal import UniversalSentenceEmbedder
from .._ngrams.hashing import HashingEmbedder
from .._pooling.base import PoolingEmbedder
from .._pooling.mean import MeanEmbedder
from .._pooling.power_mean import PowerMeanEmbedder
from .._pooling.sif import SIFSentenceEmbedder
from .._pooling.tfidf import TfidfEmbedder
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._pretrained.static import StaticEmbedder
from .._utils.params import options
from .._word2vec.doc2vec import Doc2VecTransformer
from .._word2vec.word2vec import Word2VecVectorizer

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
}
PRETRAINED = "sbert", "static", "static-dan"  # These download their model.
SUPERVISED = "dan", "static-dan", "self-attentive", "infersent"


def default_names(width: int) -> list[str]:
    """Those that need no tuning, for single texts (width 1) or for pairs."""
    names = ["mean", "tfidf-mean", "sif", "power-mean", "doc2vec", "dan"]
    names += PRETRAINED if find_spec("sentence_transformers") else []
    return [name for name in names if width == 1 or name not in SUPERVISED]


def named_embedder(name: str, task: str = "auto", **settings: Any) -> Any:
    """A method with its defaults, and those of `settings` that it takes."""
    options(*METHODS).check(name, "A method's name")
    kind = METHODS[name]
    embedder = DANRegressor() if kind is DANClassifier and task == "regression" else kind()
    if name == "static-dan":
        settings["vectors"] = named_embedder("static", **settings)
    if name == "word2vec":
        settings["vectors"] = None  # It stands for training from scratch.
    if name in ("sif", "tfidf-mean") and settings.get("vectors") is not None:
        settings["unknown"] = "hash"  # Names that a table lacks tell texts apart best.
    trains_word2vec = isinstance(embedder, PoolingEmbedder) and settings.get("vectors") is None
    if trains_word2vec and "min_df" in settings:
        settings["vectors"] = Word2VecVectorizer(min_df=settings["min_df"])
    taken = settings.keys() & embedder.get_params(deep=False).keys()
    return embedder.set_params(**{key: settings[key] for key in taken})
