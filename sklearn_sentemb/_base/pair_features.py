"""The ways to combine two texts' vectors."""

from collections.abc import Callable
from typing import Any

from .._utils.params import Rule, options, sequence

# Written to work on NumPy arrays, SciPy's sparse arrays and PyTorch's tensors.
PAIR_FEATURES: dict[str, Callable[[Any, Any], Any]] = {
    "u": lambda u, v: u,
    "v": lambda u, v: v,
    "abs_difference": lambda u, v: abs(u - v),
    "product": lambda u, v: u * v,
}
FEATURE_NAMES = Rule(
    f"a list of distinct names from {list(PAIR_FEATURES)}",
    lambda names: sequence(options(*PAIR_FEATURES)).accepts(names) and len({*names}) == len(names),
)
