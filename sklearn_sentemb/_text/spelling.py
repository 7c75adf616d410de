"""Which ways to write a word count as one. Texts and a table's words go through the same."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from .._kernels.fold import fold
from .._utils.arrays import read_only
from .._utils.extras import require
from .._utils.typing import Array
from .characters import HAN, NO_LOOSE_FORMS, folded_forms, kinds, loose_forms, normalise
from .tokens import Tokens

HAN_RUN = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in HAN) + "]+")


class Spelling(NamedTuple):
    version: int
    lowercase: bool = True
    simplify_chinese: bool = False

    @property
    def kinds(self) -> Array:
        return kinds(self.version)

    @property
    def forms(self) -> Array:
        return folded_forms(self.version, self.lowercase)

    @property
    def loose_forms(self) -> Array:
        return loose_forms(self.lowercase) if self.version > 1 else NO_LOOSE_FORMS

    def normalise(self, text: str) -> str:
        text = normalise(text, self.version)
        if self.simplify_chinese and not text.isascii():
            return HAN_RUN.sub(lambda run: simplifier()(run[0]), text)
        return text

    def fold(self, tokens: Tokens) -> Tokens:
        """Fill in `folded`, for tokens that cover all their characters but white space."""
        folded = np.empty_like(tokens.chars)
        fold(tokens.chars, tokens.spans, self.forms, self.kinds, folded)
        return tokens._replace(folded=read_only(folded, np.uint32))


@cache
def simplifier() -> Callable[[str], str]:
    convert: Callable[[str], str] = require("opencc", "zh").OpenCC("t2s").convert
    return convert
