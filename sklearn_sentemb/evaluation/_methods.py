"""The methods that have a name, and how an embedder becomes a model for a task."""

import re
from importlib.util import find_spec
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from .._base.embedder import TextEmbedder
from .._dan.classifier import DANClassifier
from .._networks.infersent import InferSentEmbedder
from .._networks.quick_thoughts import QuickThoughtsEmbedder
from .._networks.self_attentive import SelfAttentiveClassifier
from .._networks.skip_thought import SkipThoughtEmbedder
from .._networks.universal import UniversalSentenceEmbedder
from .._pooling.mean import MeanEmbedder
from .._pooling.power_mean import PowerMeanEmbedder
from .._pooling.sif import SIFSentenceEmbedder
from .._pooling.tfidf import TfidfEmbedder
from .._pretrained.sentence_bert import SentenceBERTEmbedder
from .._similarity.pairs import PairFeatures, PairSimilarity
from .._text.containers import Text
from .._utils.params import options
from .._word2vec.doc2vec import Doc2VecTransformer
from .._word2vec.word2vec import Word2VecVectorizer
from ._data import Data

BASELINE = "tfidf"
METHODS: dict[str, Any] = {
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
}
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_BASELINE_TOKEN = r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+|\S"


def default_names(data: Data, offline: bool = False) -> list[str]:
    """Those that need no tuning, and take seconds."""
    names = ["mean", "tfidf-mean", "sif", "power-mean", "doc2vec"]
    names += ["dan"] if data.width == 1 else []
    return names + (["sbert"] if find_spec("sentence_transformers") and not offline else [])


def _is_multilingual(texts: list[Text]) -> bool:
    """Whether over a fifth of a sample's letters lie outside ASCII."""
    sample = "".join("".join(text)[:200] for text in texts[:: len(texts) // 500 + 1])
    return 5 * len(re.findall(r"[^\W\x00-\x7f]", sample)) > len(re.findall(r"\w", sample))


def named_embedder(name: str, texts: list[Text], **settings: Any) -> Any:
    """A method with its defaults, and those of `settings` that it takes."""
    options(*METHODS).check(name, "A method's name")
    embedder = METHODS[name]()
    if name == "sbert" and _is_multilingual(texts):
        settings["model"] = MULTILINGUAL
    if name in ("sif", "tfidf-mean") and settings.get("vectors") is not None:
        settings["unknown"] = "hash"  # Names that a table lacks tell texts apart best.
    return embedder.set_params(**{k: v for k, v in settings.items() if k in embedder.get_params()})


def baseline(data: Data) -> Any:
    """TF-IDF: its cosine for scores, else words and bigrams into a linear SVM."""
    tfidf = TfidfVectorizer(token_pattern=_BASELINE_TOKEN, sublinear_tf=True)
    if not isinstance(data.texts[0], str):
        tfidf.set_params(preprocessor=list, tokenizer=list, token_pattern=None, lowercase=False)
    if data.is_scored:
        return PairSimilarity(tfidf)
    tfidf.set_params(ngram_range=(1, 2))
    return make_pipeline(
        tfidf if data.width == 1 else PairFeatures(tfidf), LinearSVC(random_state=0)
    )


def as_model(embedder: Any, data: Data) -> Any:
    """Something that predicts y. What already does stays as it is, unless it is frozen."""
    if data.is_scored:
        return embedder if is_regressor(embedder) else PairSimilarity(embedder)
    is_frozen = isinstance(embedder, FrozenEstimator)
    if is_classifier(embedder) and not (is_frozen and hasattr(embedder, "transform")):
        return embedder
    is_dense = isinstance(embedder.estimator if is_frozen else embedder, TextEmbedder)
    features = embedder if data.width == 1 else PairFeatures(embedder)
    scaler = StandardScaler(with_mean=is_dense)  # Sparse rows cannot be centred.
    return make_pipeline(features, scaler, LogisticRegression(max_iter=300))
