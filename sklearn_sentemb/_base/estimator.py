"""The base class of every estimator."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

from sklearn.utils.validation import check_is_fitted

from .._text.tokenizer import TOKENIZER
from .._utils.params import COMMON_RULES, Rule, check_params
from .._utils.stored import StoredEstimator
from .._vectors.sources import SOURCE

T = TypeVar("T")

_SHARED_RULES = {**COMMON_RULES, "tokenizer": TOKENIZER, "vectors": SOURCE}
_MOST_ITEMS_SHOWN = 30
_PRINTERS = "_changed_params", "_get_params_html"


class _Summary(str):
    def __repr__(self) -> str:
        return str(self)


def _abridged(value: Any) -> Any:
    if isinstance(value, Mapping | list | tuple | set) and len(value) > _MOST_ITEMS_SHOWN:
        return _Summary(f"<{type(value).__name__} of {len(value):,} items>")
    return value


@dataclass_transform(eq_default=False)
def parameters(estimator: type[T]) -> type[T]:
    """Make the class's fields, and its ancestors', a constructor that only stores them."""
    return dataclass(eq=False, repr=False)(estimator)


class Estimator(StoredEstimator):
    """Checks parameters at `fit`, and is either wholly fitted or not at all.

    Everything that `fit` learns has a name that ends in an underscore, private or not.
    So has a `cached_property` that depends on it.
    """

    _rules: ClassVar[dict[str, Rule]] = {}

    def _check_params(self) -> None:
        rules = dict(_SHARED_RULES)
        for ancestor in reversed(type(self).__mro__):
            rules.update(vars(ancestor).get("_rules", {}))
        check_params(self, rules)

    def _take_fitted_state(self) -> dict[str, Any]:
        """Remove and return all that was learnt. Caches of it are dropped."""
        taken = {name: self.__dict__.pop(name) for name in list(vars(self)) if name.endswith("_")}
        return {name: value for name, value in taken.items() if not self._is_cache(name)}

    @contextmanager
    def _fitting(self, resume: bool = False) -> Iterator[None]:
        """Undo a failed fit. One that resumes must replace what it updates, not change it."""
        if resume:
            self._check_mapped_file()
        before = self._take_fitted_state()
        before = before if resume else {}
        self.__dict__.update(before)
        try:
            self._check_params()
            yield
        except BaseException:
            self._take_fitted_state()
            self.__dict__.update(before)
            raise

    def _check_fitted(self) -> None:
        # scikit-learn's check costs more than embedding a short text.
        for name in reversed(self.__dict__):
            if name[-1] == "_":
                break
        else:
            check_is_fitted(self)
        self._check_mapped_file()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name; if ``deep``, those of nested estimators too."""
        params: dict[str, Any] = super().get_params(deep)
        # scikit-learn writes each parameter out in full, repeatedly, only to cut the text short.
        # Inside a Pipeline it calls no other method of ours, so its printers are known by name.
        if sys._getframe(1).f_code.co_name in _PRINTERS:
            return {name: _abridged(value) for name, value in params.items()}
        return params

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = []
        return tags
