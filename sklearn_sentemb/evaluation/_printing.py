"""Show frames that hold users' texts in a terminal."""

import unicodedata
from typing import Any

_WIDEST_CELL = 60


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(one) in "WF") for one in text)


def _printable(cell: Any) -> str:
    """On one line, and with no character that a terminal would obey."""
    text = f"{cell:.3f}" if isinstance(cell, float) else str(cell)[: 4 * _WIDEST_CELL]
    text = " ".join("".join(one if one.isprintable() else " " for one in text).split())
    while _width(text) > _WIDEST_CELL:
        text = text.removesuffix("...")[:-1] + "..."
    return text


def as_lines(table: Any) -> str:
    """Numbers are aligned to the right, and texts to the left."""
    columns = []
    for name, values in [("", table.index), *table.items()]:
        cells = list(map(_printable, [name, *values]))
        widest = max(map(_width, cells))
        gaps = [" " * (widest - _width(cell)) for cell in cells]
        pairs = (
            zip(gaps, cells, strict=True)
            if values.dtype.kind in "iuf"
            else zip(cells, gaps, strict=True)
        )
        columns.append(list(map("".join, pairs)))
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
