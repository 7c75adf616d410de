"""Allowed parameter values, as data, so that every estimator words its errors alike."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state

from ..exceptions import RefittedWarning
from .arrays import Seed
from .errors import warn


class ParameterError(ValueError, TypeError):
    """A parameter of the wrong type or value; like scikit-learn's, it is both."""


@dataclass(frozen=True)
class Rule:
    """A test of a value, and the words for what passes it."""

    wording: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.wording} or {other.wording}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, value: Any, name: str) -> None:
        if not self.accepts(value):
            raise ParameterError(f"{name} must be {self.wording}. Got {value!r:.80} instead.")


def is_number(value: Any, kind: type = Real) -> bool:
    is_plain = type(value) is int  # The check against an abstract class is slow.
    return is_plain or (isinstance(value, kind) and not isinstance(value, bool))


def integer(low: int, high: int = 2**31 - 1) -> Rule:
    return Rule(
        f"an integer from {low} to {high:,}",
        lambda value: is_number(value, Integral) and low <= value <= high,
    )


def options(*names: str) -> Rule:
    return Rule(
        " or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names
    )


def instance(wording: str, *types: type) -> Rule:
    return Rule(wording, lambda value: isinstance(value, types))


def offering(wording: str, method: str) -> Rule:
    return Rule(wording, lambda value: hasattr(value, method) and not isinstance(value, type))


def sequence(item: Rule, shortest: int = 1) -> Rule:
    return Rule(
        f"a list of {shortest} or more items, each {item.wording}",
        lambda value: (
            isinstance(value, list | tuple | range | np.ndarray)
            and len(value) >= shortest
            and all(map(item.accepts, value))
        ),
    )


def length_range(most: int) -> Rule:
    lengths = sequence(integer(1, most))
    return Rule(
        f"a pair (shortest, longest) with 1 <= shortest <= longest <= {most}",
        lambda pair: lengths.accepts(pair) and len(pair) == 2 and pair[0] <= pair[1],
    )


NONE = Rule("None", lambda value: value is None)
AUTO = options("auto")
BOOLEAN = instance("a boolean", bool, np.bool_)
CALLABLE = Rule("a callable", lambda value: callable(value) and not isinstance(value, type))
PATH = instance("a path", str, os.PathLike)
POSITIVE = Rule("a positive number", lambda value: is_number(value) and 0 < value < math.inf)
NOT_NEGATIVE = Rule("a number from 0", lambda value: is_number(value) and 0 <= value < math.inf)
FRACTION = Rule("a number from 0 to below 1", lambda value: is_number(value) and 0 <= value < 1)
SHARE = Rule("a number from 0 to 1", lambda value: is_number(value) and 0 <= value <= 1)
SIZE = integer(1, 2**16)

# One name means one thing in every estimator.
COMMON_RULES = {
    "batch_size": integer(1),
    "class_weight": NONE | options("balanced") | instance("a dict", Mapping),
    "device": instance('"auto" or the name of a PyTorch device', str),
    "dropout": FRACTION,
    "freeze_vectors": BOOLEAN,
    "hidden_size": SIZE,
    "early_stopping": BOOLEAN,
    "epochs": AUTO | integer(1),
    "learning_rate": AUTO | POSITIVE,
    "max_length": integer(1),
    "memory": NONE | PATH | offering("a joblib.Memory", "cache"),
    "min_count": AUTO | integer(1),
    "n_jobs": NONE | Rule("a non-zero integer", lambda n: is_number(n, Integral) and n != 0),
    "normalize": BOOLEAN,
    "random_state": NONE
    | integer(0, 2**32 - 1)
    | instance("a NumPy generator", np.random.RandomState, np.random.Generator),
    "validation_fraction": Rule("a number between 0 and 1", lambda x: is_number(x) and 0 < x < 1),
    "vector_size": SIZE,
    "verbose": BOOLEAN | integer(0),
}


def check_params(estimator: Any, rules: Mapping[str, Rule]) -> None:
    for name, value in estimator.get_params(deep=False).items():
        if name in rules:  # A user's subclass may add parameters of its own.
            rules[name].check(value, f"The {name!r} parameter of {type(estimator).__name__}")


def generator(random_state: Seed) -> np.random.Generator:
    """None follows NumPy's global seed, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = int(check_random_state(random_state).randint(2**31))
    return np.random.default_rng(random_state)


def auto(value: Any, automatic: Any) -> Any:
    """The parameter's value as a plain Python number, or the automatic one for "auto"."""
    return automatic if isinstance(value, str) else type(automatic)(value)


def _has_learnt(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):
        return False
    if steps := [step for _, step in getattr(estimator, "steps", [])]:
        return any(map(_has_learnt, steps))
    if not hasattr(estimator, "__sklearn_tags__") or not estimator.__sklearn_tags__().requires_fit:
        return False
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def unfitted_copy(estimator: Any, parameter: str) -> Any:
    """scikit-learn's `clone`, with a warning if that drops what the estimator has learnt."""
    if _has_learnt(estimator):
        warn(
            f"The {type(estimator).__name__} in {parameter}= is fitted, but a copy of it is fitted "
            "anew, on these texts alone. To use it as it is, pass FrozenEstimator(fitted).",
            RefittedWarning,
        )
    return clone(estimator)


def inheriting_copy(outer: Any, estimator: Any, parameter: str) -> Any:
    """An `unfitted_copy` that takes the outer estimator's general settings where it has none."""
    copy = unfitted_copy(estimator, parameter)
    own = copy.get_params(deep=False)
    for name in ("random_state", "n_jobs", "tokenizer", "verbose", "memory"):
        if name in own and (own[name] is None or own[name] is False):
            copy.set_params(**{name: getattr(outer, name, None)})
    return copy


def seeded_copy(estimator: Any, parameter: str, rng: np.random.Generator) -> Any:
    """An `unfitted_copy` in which every `random_state` has a value."""
    copy, seed = unfitted_copy(estimator, parameter), int(rng.integers(2**31))
    if isinstance(copy, FrozenEstimator):
        return copy
    unset = (name for name, value in copy.get_params().items() if value is None)
    return copy.set_params(**{name: seed for name in unset if name.endswith("random_state")})
