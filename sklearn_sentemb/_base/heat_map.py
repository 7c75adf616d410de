"""Weights of words, shown as shaded text."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from .._utils.arrays import Array
from .._utils.errors import require
from .._utils.files import PathLike, replacing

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


@dataclass(eq=False)
class Explanation:
    """One text's tokens and their weights, which it unpacks as: ``tokens, weights = explanation``.

    ``weights`` has a row for each of ``outputs``: a DAN's classes, tags or targets, or the hops
    of attention. The heat map shows the row ``shown``, or else the mean of all. For a row of a
    frame, ``columns`` names each token's column.
    """

    tokens: list[str]
    weights: Array
    outputs: list[Any] | None = None
    shown: int | None = None
    columns: list[str] | None = None

    def __getitem__(self, index: int) -> Any:
        return (self.tokens, self.weights)[index]

    def __len__(self) -> int:
        return 2

    def _repr_html_(self) -> str:
        if self.outputs is None or self.shown is None:
            return _shaded(self.tokens, self.weights.mean(axis=0))
        return _shaded(self.tokens, self.weights[self.shown], str(self.outputs[self.shown]))

    def to_frame(self) -> Any:
        """Return a pandas frame with a row for each token and a column for each output."""
        pandas = require("pandas", "cli")
        tokens = pandas.Index(self.tokens, dtype=object, name="token")
        if self.columns is not None:
            tokens = pandas.MultiIndex.from_arrays(
                [self.columns, tokens], names=["column", "token"]
            )
        return pandas.DataFrame(self.weights.T, tokens, self.outputs)


class Explanations(list[Explanation]):
    """A notebook shows these as shaded text: orange for positive weights, blue for negative."""

    def _repr_html_(self) -> str:
        return "\n".join(text._repr_html_() for text in self)

    def save(self, path: PathLike) -> None:
        """Write the heat map as a web page."""
        head = '<!doctype html>\n<meta charset="utf-8">\n<title>Weights of words</title>'
        with replacing(path) as draft:
            draft.write_text(f"{head}\n{self._repr_html_()}\n", encoding="utf-8", errors="replace")

    def to_frame(self) -> Any:
        """Return a pandas frame, indexed by text and token, with a column for each output."""
        pandas = require("pandas", "cli")
        frames = {number: text.to_frame() for number, text in enumerate(self)}
        return pandas.concat(frames, names=["text"]) if frames else pandas.DataFrame()
