"""Attention weights, shown as shaded text."""

from html import escape
from typing import NamedTuple

from .._utils.files import PathLike, replacing
from .._utils.typing import Array


class Attention(NamedTuple):
    """One text's tokens, and their weights of shape (n_hops, n_tokens). Each hop's sum to 1."""

    tokens: list[str]
    weights: Array

    def _repr_html_(self) -> str:
        shades = self.weights.mean(axis=0)
        spans = (
            f'<span title="{shade:.3f}" style="background:rgba(255,140,0,'
            f'{0.9 * shade / shades.max():.2f});padding:2px">{escape(token)}</span>'
            for token, shade in zip(self.tokens, shades, strict=True)
        )
        return f'<p style="font-family:sans-serif;line-height:1.7">{" ".join(spans)}</p>'


class HeatMap(list[Attention]):
    """A list of ``(tokens, weights)``, which a notebook shows shaded by the mean of the hops."""

    def _repr_html_(self) -> str:
        return "\n".join(text._repr_html_() for text in self)

    def save(self, path: PathLike) -> None:
        """Write the heat map as a web page."""
        head = '<!doctype html>\n<meta charset="utf-8">\n<title>Attention</title>'
        with replacing(path) as draft:
            draft.write_text(f"{head}\n{self._repr_html_()}\n", encoding="utf-8", errors="replace")
