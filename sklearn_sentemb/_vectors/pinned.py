"""The tables of the latest files outlive the estimators of a search, so each is opened once."""

from pathlib import Path
from typing import Any

_MOST_TABLES = 8

_tables: dict[Path, tuple[object, Any]] = {}


def pinned(file: Path, version: object) -> Any:
    """The table of this version of a file, or None."""
    kept_version, table = _tables.get(file, (None, None))
    return table if kept_version == version else None


def pin(file: Path, version: object, table: Any) -> None:
    unpin(file)
    _tables[file] = version, table
    for oldest in list(_tables)[:-_MOST_TABLES]:
        unpin(oldest)


def unpin(file: Path) -> None:
    _tables.pop(file, None)
