"""The base class of every estimator."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._stored.state import StoredEstimator
from .._text.containers import column_names
from .._text.files import TextFiles
from .._text.tokenizer import TOKENIZER
from .._utils.arrays import State, Undo
from .._utils.errors import OutOfMemory
from .._utils.params import COMMON_RULES, Rule, check_params
from .._utils.threads import one_blas_thread
from .._vectors.sources import SOURCE

T = TypeVar("T")

_SHARED_RULES = {**COMMON_RULES, "tokenizer": TOKENIZER, "vectors": SOURCE}


def _without_corpus(value: Any, name: str) -> Any:
    """A fitted estimator's parameter, less any texts in a `corpus`, however deeply nested."""
    if name == "corpus":
        return value if isinstance(value, TextFiles) else None
    if name.endswith("_") or isinstance(value, FrozenEstimator):
        return value  # What is fitted does this for itself.
    if type(value) in (list, tuple) and any(isinstance(one, BaseEstimator) for one in value):
        return type(value)(_without_corpus(one, name) for one in value)
    if isinstance(value, BaseEstimator):
        params = value.get_params().items()
        keys = [key for key, one in params if key.split("__")[-1] == "corpus" and one is not None]
        return clone(value).set_params(**dict.fromkeys(keys)) if keys else value
    return value


@dataclass_transform(eq_default=False)
def parameters(estimator: type[T]) -> type[T]:
    """Make the class's fields, and its ancestors', a constructor that only stores them."""
    # A twin is the dataclass, since Dask would tell dataclasses apart by their fields alone.
    annotations = inspect.get_annotations(estimator)
    defaults = {name: vars(estimator)[name] for name in annotations if name in vars(estimator)}
    twins = (vars(ancestor).get("_parameters") for ancestor in estimator.__mro__)
    namespace = {"__annotations__": annotations, **defaults}
    twin = type(estimator.__name__, tuple(filter(None, twins)), namespace)
    constructor = vars(dataclass(eq=False, repr=False)(twin))["__init__"]
    for name, value in (("_parameters", twin), ("__init__", constructor)):
        setattr(estimator, name, value)
    return estimator


class Estimator(StoredEstimator):
    """Checks parameters at `fit`, and is either wholly fitted or not at all.

    Everything that `fit` learns has a name that ends in an underscore, private or not.
    So has a `cached_property` that depends on it.
    """

    _rules: ClassVar[dict[str, Rule]] = {}
    # What None stands for in a parameter. With `dict`, the part depends on the data, and so only
    # its parameters can be kept until `fit`.
    _default_parts: ClassVar[Mapping[str, Callable[[], Any]]] = {}

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Nested ones, such as ``vectors__window``, also reach a default part."""
        for name, kind in self._default_parts.items():
            nested = [key for key in params if key.startswith(f"{name}__")]
            part = params.get(name, getattr(self, name))
            if nested and part is None:
                part = params[name] = kind()
            if kind is dict and isinstance(part, dict):
                params[name] = part | {
                    key.removeprefix(f"{name}__"): params.pop(key) for key in nested
                }
        super().set_params(**params)
        return self

    def _part(self, name: str) -> Any:
        """The estimator in a parameter, or else its default."""
        part = getattr(self, name)
        return self._default_parts[name]() if part is None else part

    def _check_params(self) -> None:
        rules = dict(_SHARED_RULES)
        for ancestor in reversed(type(self).__mro__):
            rules.update(vars(ancestor).get("_rules", {}))
        check_params(self, rules)

    def _forget_fitted_state(self, keep: Mapping[str, Any]) -> None:
        """Leave only `keep` of all that was learnt and of its caches, in one step."""
        others = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = {**others, **keep}

    @contextmanager
    def _fitting(self, X: Any = None, resume: bool = False) -> Iterator[Undo]:
        """Undo a failed fit. Given `X`, also keep the names of its columns.

        A fit that resumes may replace attributes freely. Before it changes an object in place, it
        must add a function that reverts the change to the yielded list.
        """
        before: dict[str, Any] = {}
        undo: Undo = []
        if resume:
            self._check_mapped_file()
            learnt = (name for name in vars(self) if name.endswith("_"))
            before = {name: vars(self)[name] for name in learnt if not self._is_cache(name)}
        try:
            self._forget_fitted_state(keep=before)
            self._check_params()
            if not before:
                self._keep_column_names(X)
            with one_blas_thread():
                yield undo
        except GeneratorExit:  # Ctrl-C came just before the work or just after it.
            raise
        except BaseException as error:
            for revert in reversed(undo):
                revert()
            self._forget_fitted_state(keep=before)
            if isinstance(error, MemoryError):
                raise OutOfMemory(f"{type(self).__name__} ran out of memory. {error}") from error
            raise

    def _keep_column_names(self, X: Any) -> None:
        if names := column_names(X):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _output_prefix(self, input_features: Any, width: int = 1) -> str:
        """The input's names, each with an underscore, if it has as many as the estimator reads."""
        names = getattr(self, "feature_names_in_", []) if input_features is None else input_features
        return "".join(f"{name}_" for name in names) if len(names) == width else ""

    def _check_fitted(self) -> None:
        # scikit-learn's check costs more than embedding a short text.
        for name in reversed(self.__dict__):
            if name[-1] == "_":
                break
        else:
            check_is_fitted(self)
        self._check_mapped_file()

    @property
    def fingerprint_(self) -> str:
        """A digest of the fitted model. Dask-ML tells models apart by their public attributes."""
        self._check_fitted()
        return str(joblib.hash(joblib.wrap_non_picklable_objects(self, keep_wrapper=False)))

    def __getstate__(self) -> State:
        state = super().__getstate__()
        if not any(name.endswith("_") for name in vars(self)):
            return state  # It is yet to be fitted, perhaps in a worker, and needs its corpus.
        return {name: _without_corpus(value, name) for name, value in state.items()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = []
        return tags
