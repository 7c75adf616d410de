"""Drop the end of a huge text before it is tokenised, so that the cost follows `max_length`."""

from collections.abc import Callable
from typing import Any

from .._text.tokenizer import Segmenter, compiled_rules

_CHARACTERS_PER_TOKEN = 16  # More than real text has.
_SPARE_TOKENS = 16  # The tokens at a cut may differ from the whole text's.


def start_of(text: Any, max_length: int, count: Callable[[Any], int]) -> Any:
    """A start that has far more than `max_length` tokens by `count`, or else the whole text."""
    size = _CHARACTERS_PER_TOKEN * max_length
    while size < len(text):
        if count(text[:size]) > 2 * max_length + _SPARE_TOKENS:
            return text[:size]
        size *= 4
    return text


def reads_in_order(tokenizer: Segmenter) -> bool:
    """Whether a text's first tokens are known to depend on its start alone. A user's may not."""
    rules = compiled_rules(tokenizer)
    return rules is not None and not callable(rules.segmenter)
