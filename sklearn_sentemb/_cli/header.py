"""Find a table's header among its first rows, by the names of the user's columns."""

import unicodedata
from typing import Any

Row = tuple[int, list[Any]]  # Its number in the file, and its cells.

ROWS_SEARCHED = 50


def fold(name: Any) -> str:
    """A column's name, without its case and stray spaces."""
    text = unicodedata.normalize("NFKC", "" if name is None else str(name))
    return " ".join(text.replace("\ufeff", "").replace("\u200b", "").split()).casefold()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def n_filled(cells: list[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def find_header(candidates: list[list[Any]], columns: list[str]) -> int:
    """The place of the widest candidate that has the columns. What is above it is a title."""
    if not any(map(n_filled, candidates)):
        raise ValueError("it is empty.")
    wanted = set(map(fold, columns))
    merits = [(len(wanted & set(map(fold, cells))), n_filled(cells)) for cells in candidates]
    best = merits.index(max(merits))
    for name in columns:
        if fold(name) not in map(fold, candidates[best]):
            names = ", ".join(f"{cell!r:.30}" for cell in candidates[best][:20] if cell)
            raise ValueError(f"it has no column {name!r}. Its header seems to be: {names}.")
    return best
