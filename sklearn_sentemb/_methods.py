"""The methods that have a name: one record for each."""

import pickle
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

from ._dan.classifier import DANClassifier
from ._dan.regressor import DANRegressor
from ._hybrid.base import default_embedder
from ._hybrid.estimators import HybridClassifier, HybridRegressor
from ._linear.ngrams import HashingEmbedder
from ._meta.cascade import CascadeClassifier
from ._meta.few_shot import FewShotClassifier
from ._networks.infersent import InferSentEmbedder
from ._networks.quick_thoughts import QuickThoughtsEmbedder
from ._networks.self_attentive import SelfAttentiveClassifier
from ._networks.skip_thought import SkipThoughtEmbedder
from ._networks.universal import UniversalSentenceEmbedder
from ._pooling.mean import MeanEmbedder, TfidfEmbedder
from ._pooling.power_mean import PowerMeanEmbedder
from ._pooling.sif import SIFSentenceEmbedder
from ._pretrained.classifier import SentenceBERTClassifier
from ._pretrained.sentence_bert import SentenceBERTEmbedder
from ._pretrained.static import StaticEmbedder
from ._similarity.aligned import PairClassifier, PairRegressor
from ._utils.errors import TooLarge
from ._utils.params import options
from ._word2vec.doc2vec import Doc2VecTransformer
from ._word2vec.word2vec import Word2VecVectorizer

BASELINE = "tfidf"
MAJORITY = "majority"

Settings = dict[str, Any]


class Method(NamedTuple):
    make: Callable[[str, Settings], Any]  # From the task, and settings that may not all apply.
    is_default: bool = False
    is_supervised: bool = False
    downloads: bool = False
    widths: tuple[int, ...] = 1, 2  # The texts in a row that it reads: one, or a pair.
    # The work that a comparison does once for all methods: see `SharedWork`.
    shares: Literal["table", "encodings", "memory", "itself", "slow part", "embedder"] = "table"


def _with(estimator: Any, settings: Settings) -> Any:
    taken = settings.keys() & estimator.get_params(deep=False).keys()
    return estimator.set_params(**{key: settings[key] for key in taken})


def _plain(kind: type) -> Callable[[str, Settings], Any]:
    return lambda task, settings: _with(kind(), settings)


def _word2vec(task: str, settings: Settings) -> Any:
    """It stands for training from scratch."""
    return _with(Word2VecVectorizer(), settings | {"vectors": None})


def _pooling(kind: type) -> Callable[[str, Settings], Any]:
    def make(task: str, settings: Settings) -> Any:
        pooling = _with(kind(), settings)
        if pooling.vectors is None and "min_df" in settings:
            return pooling.with_own_table(Word2VecVectorizer(min_df=settings["min_df"]))
        return pooling

    return make


def _dan(task: str, settings: Settings) -> Any:
    return _with(DANRegressor() if task == "regression" else DANClassifier(), settings)


def _static_dan(task: str, settings: Settings) -> Any:
    return _dan(task, settings | {"vectors": _with(StaticEmbedder(), settings)})


def _hybrid(task: str, settings: Settings) -> Any:
    embedder = _with(default_embedder(), settings | {"memory": None})
    kind = HybridRegressor if task == "regression" else HybridClassifier
    return _with(kind(embedder), settings)


def _cascade(task: str, settings: Settings) -> Any:
    parts = _with(DANClassifier(), settings), _with(SentenceBERTClassifier(), settings)
    return _with(CascadeClassifier(*parts), settings)


def _few_shot(task: str, settings: Settings) -> Any:
    teacher = _with(SentenceBERTClassifier(), settings | {"memory": None})
    return _with(FewShotClassifier(), settings | {"teacher": teacher})


def _few_shot_hybrid(task: str, settings: Settings) -> Any:
    teacher = _hybrid(task, settings | {"memory": None, "class_weight": None})
    return _with(FewShotClassifier(), settings | {"teacher": teacher})


def _aligned(task: str, settings: Settings) -> Any:
    """The pair model, on a distilled table if there is nothing against that, and else on SIF."""
    distils = (
        _has_transformers() and settings.get("vectors") is None and not settings.get("offline")
    )
    embedder = named_embedder("static" if distils else "sif", **settings)
    kind = PairRegressor if task == "regression" else PairClassifier
    return _with(kind(embedder), settings)


_SUPERVISED = partial(Method, is_supervised=True, widths=(1,))
_ON_A_TRANSFORMER = partial(_SUPERVISED, downloads=True)
METHODS = {
    "hashing": Method(_plain(HashingEmbedder)),
    "word2vec": Method(_word2vec),
    "mean": Method(_pooling(MeanEmbedder), is_default=True),
    "tfidf-mean": Method(_pooling(TfidfEmbedder), is_default=True),
    "sif": Method(_pooling(SIFSentenceEmbedder), is_default=True),
    "power-mean": Method(_pooling(PowerMeanEmbedder), is_default=True),
    "doc2vec": Method(_plain(Doc2VecTransformer), is_default=True),
    "dan": _SUPERVISED(_dan, is_default=True),
    "self-attentive": _SUPERVISED(_plain(SelfAttentiveClassifier)),
    "infersent": _SUPERVISED(_plain(InferSentEmbedder), widths=(1, 2)),
    "skip-thought": Method(_plain(SkipThoughtEmbedder)),
    "quick-thoughts": Method(_plain(QuickThoughtsEmbedder)),
    "use": Method(_plain(UniversalSentenceEmbedder)),
    "sbert": Method(
        _plain(SentenceBERTEmbedder), is_default=True, downloads=True, shares="encodings"
    ),
    "static": Method(_plain(StaticEmbedder), is_default=True, downloads=True),
    "static-dan": _ON_A_TRANSFORMER(_static_dan, is_default=True),
    "hybrid": _ON_A_TRANSFORMER(_hybrid, is_default=True, shares="encodings"),
    "tuned-sbert": _ON_A_TRANSFORMER(_plain(SentenceBERTClassifier), shares="itself"),
    "cascade": _ON_A_TRANSFORMER(_cascade, shares="slow part"),
    "few-shot": _ON_A_TRANSFORMER(_few_shot, shares="memory"),
    "few-shot-hybrid": _ON_A_TRANSFORMER(_few_shot_hybrid, shares="memory"),
    "aligned": _SUPERVISED(_aligned, is_default=True, widths=(2,), shares="embedder"),
}


def _has_transformers() -> bool:
    return all(map(find_spec, ["onnx", "onnxruntime", "tokenizers"]))


def default_names(width: int, has_unlabelled: bool = False, portable: bool = False) -> list[str]:
    """Those that need no tuning, for single texts (width 1) or for pairs."""
    can_tune = find_spec("sentence_transformers") is not None
    few_shot = ["few-shot-hybrid", *["few-shot"] * can_tune] if has_unlabelled else []
    return [
        name
        for name, method in METHODS.items()
        if (method.is_default or name in few_shot)
        and (_has_transformers() or not method.downloads)
        and width in method.widths
        and (not portable or is_portable(named_embedder(name)))
    ]


def is_portable(method: Any) -> bool:
    """Whether it predicts, and `to_onnx` takes its kind."""
    return hasattr(method, "predict") and hasattr(method, "plain_model")


def made_portable(method: Any) -> Any:
    """Set a named method to read word pieces, if that lets `to_onnx` export it."""
    settings = {"tokenizer": "wordpiece"}
    return _with(method, settings | {"student": settings}) if is_portable(method) else method


def named_embedder(name: str, task: str = "auto", **settings: Any) -> Any:
    """A method with its defaults, and those of `settings` that it takes."""
    options(*METHODS).check(name, "A method's name")
    return METHODS[name].make(task, settings)


def settings_taken(embedder: Any) -> set[str]:
    """The names of its parameters, and of those of the estimators in it."""
    return {key.rpartition("__")[2] for key in embedder.get_params()}


def within_size(model: Any, megabytes: float | None) -> Any:
    """The model, shrunk if it is larger and can be."""
    if megabytes is None or (size := len(pickle.dumps(model)) / 10**6) <= megabytes:
        return model
    if not hasattr(model, "shrink"):
        raise TooLarge(f"It takes {size:.3g} MB, and only a DAN can shrink.")
    return model.shrink(megabytes)
