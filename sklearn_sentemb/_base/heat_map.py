"""Weights of words, shown as shaded text."""

from html import escape
from typing import Any, NamedTuple, Self

import numpy as np

from .._utils.extras import require
from .._utils.files import PathLike, replacing
from .._utils.typing import Array

_ORANGE, _BLUE = "255,140,0", "70,150,255"  # For positive and for negative weights.


def _shaded(tokens: list[str], shades: Array, label: str = "") -> str:
    depths = 0.9 * np.abs(shades) / (np.abs(shades).max(initial=0) or 1)
    spans = (
        f'<span title="{shade:.3f}" style="background:rgba({_BLUE if shade < 0 else _ORANGE},'
        f'{depth:.2f});padding:2px">{escape(token)}</span>'
        for token, shade, depth in zip(tokens, shades, depths, strict=True)
    )
    heading = f"<b>{escape(label)}:</b> " if label else ""
    return f'<p style="font-family:sans-serif;line-height:1.7">{heading}{" ".join(spans)}</p>'


class Attention(NamedTuple):
    """One text's tokens, and their weights of shape (n_hops, n_tokens). Each hop's sum to 1."""

    tokens: list[str]
    weights: Array

    def _repr_html_(self) -> str:
        return _shaded(self.tokens, self.weights.mean(axis=0))


class Explanation(Attention):
    """One text's tokens, and their signed weights of shape (n_outputs, n_tokens).

    ``outputs`` names the rows, and ``shown`` is the number of the one that the heat map shows.
    """

    outputs: list[Any]
    shown: int

    @classmethod
    def of(cls, tokens: list[str], weights: Array, outputs: list[Any], shown: int) -> Self:
        explanation = cls(tokens, weights)
        explanation.outputs, explanation.shown = outputs, shown
        return explanation

    def _repr_html_(self) -> str:
        return _shaded(self.tokens, self.weights[self.shown], str(self.outputs[self.shown]))

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each token and a column for each output."""
        pandas = require("pandas", "cli")
        tokens = pandas.Index(self.tokens, dtype=object, name="token")
        return pandas.DataFrame(self.weights.T, tokens, self.outputs)


class HeatMap(list[Any]):
    """A list of ``(tokens, weights)``, which a notebook shows as shaded text."""

    _title = "Attention"

    def _repr_html_(self) -> str:
        return "\n".join(text._repr_html_() for text in self)

    def save(self, path: PathLike) -> None:
        """Write the heat map as a web page."""
        head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{self._title}</title>'
        with replacing(path) as draft:
            draft.write_text(f"{head}\n{self._repr_html_()}\n", encoding="utf-8", errors="replace")


class Explanations(HeatMap):
    """Orange words speak for the output that is shown, and blue ones against it."""

    _title = "Explanation"

    def to_frame(self) -> Any:
        """Return a pandas frame, indexed by text and token, with a column for each output."""
        pandas = require("pandas", "cli")
        frames = {number: text.to_frame() for number, text in enumerate(self)}
        return pandas.concat(frames, names=["text"]) if frames else pandas.DataFrame()
