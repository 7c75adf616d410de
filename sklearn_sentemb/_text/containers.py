"""Read users' containers into plain lists. Type decides what a row is, never length."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set, Sized
from itertools import count, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.arrays import Array
from .._utils.errors import warn
from .._utils.files import changed, file_version, unchanged
from ..exceptions import MissingTextWarning
from .files import TextFiles

Text = str | list[str]
Texts = Iterable[Text]  # Always readable more than once.

BATCH_CHARACTERS = 2**19
_BATCH_TEXTS = 3000
_COLUMN_TYPES = list, tuple, np.ndarray
_COLUMNS_ADVICE = (
    "For pairs use PairSimilarity or PairFeatures, and for a whole frame a DAN or FrameVectorizer; "
    "otherwise select one column, or join them. "
    "Rows of tokens must be lists, not tuples or the rows of a 2-D array."
)


def as_rows(X: Any) -> list[Any]:
    """List the rows by position. Rows of frames and 2-D arrays become tuples."""
    if isinstance(X, str | bytes | os.PathLike):
        raise ValueError(
            f"Expected a collection of texts, got a single {type(X).__name__}. "
            "Put one text in a list: [text]. To read files, use TextFiles(path)."
        )
    if sparse.issparse(X):
        raise ValueError("Expected raw texts, got a sparse matrix. Remove the vectorizer.")
    if hasattr(X, "columns") and hasattr(X, "shape"):
        X = np.asarray(X, dtype=object)
    if isinstance(X, np.ndarray):
        if X.ndim not in (1, 2):
            raise ValueError(f"Expected one row per text, got an array of shape {X.shape}.")
        return list(map(tuple, X.tolist()) if X.ndim == 2 else X.tolist())
    if isinstance(X, Mapping | Set) or not isinstance(X, Iterable):
        raise ValueError(
            f"Expected texts in order, such as a list or a Series, got {type(X).__name__}."
        )
    for method in ("to_list", "to_pylist"):
        if hasattr(X, method):
            return list(getattr(X, method)())
    return list(X)


def _respelled(record: Mapping[Any, Any], expected: Collection[str]) -> dict[str, Any]:
    """An expected key that it lacks may be there in another case, or with stray spaces."""
    cells = {str(key): cell for key, cell in record.items()}
    if absent := {name.strip().casefold(): name for name in expected if name not in cells}:
        cells = {
            key if key in expected else absent.get(key.strip().casefold(), key): cell
            for key, cell in cells.items()
        }
    return cells


def plain_columns(X: Any, expected: Collection[str] = ()) -> dict[str, list[Any]]:
    """The cells of a dict of columns or of a list of records, as a server passes them.

    It is empty for any other X. A key that a record lacks is a missing cell. If all lack an
    expected one, that holds only without an unexpected key, which could be its misspelling.
    """
    if isinstance(X, Mapping) and all(isinstance(one, _COLUMN_TYPES) for one in X.values()):
        columns = {str(name): as_rows(column) for name, column in X.items()}
        lengths = {name: len(column) for name, column in columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The columns differ in length: {lengths!s:.200}.")
        return columns
    if isinstance(X, Mapping) and expected:
        raise ValueError("Put one record in a list: [record]. A dict must have whole columns.")
    if isinstance(X, list | tuple) and all(isinstance(row, Mapping) for row in X):
        rows = [_respelled(row, expected) for row in X]
        names = dict.fromkeys(name for row in rows for name in row)
        names = dict.fromkeys(expected) if names.keys() <= set(expected) else names
        return {name: [row.get(name) for row in rows] for name in names}
    return {}


def is_one_text(X: Any) -> bool:
    return type(X) is list and len(X) == 1 and type(X[0]) is str


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _as_text(value: Any, row: int) -> Text:
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        raise ValueError(
            f"Expected one text per row, but row {row} has {len(value)} columns. {_COLUMNS_ADVICE}"
        )
    if isinstance(value, np.ndarray) and value.ndim == 1:
        value = value.tolist()
    strays = [value]
    if isinstance(value, list):
        if set(map(type, value)) <= {str}:
            return value
        strays = [token for token in value if not isinstance(token, str)]
        if not strays:
            return value
    remedy = (
        "Decode it first: text.decode('utf-8')."
        if isinstance(strays[0], bytes)
        else "Pass the column of raw text; if this is text, convert it with str()."
    )
    raise ValueError(
        f"Expected a string or a list of string tokens, but row {row} holds "
        f"{type(strays[0]).__name__} {strays[0]!r:.40}. {remedy}"
    )


def _mixed(row: str) -> ValueError:
    return ValueError(
        f"{row} is a string, but others are lists of tokens. Pass every row in the same form."
    )


def _clean(values: list[Any], per_row: int, warns: bool = True) -> list[Text]:
    if set(map(type, values)) <= {str}:
        return values
    missing = list(map(is_missing, values))
    texts = ["" if missing[i] else _as_text(value, i // per_row) for i, value in enumerate(values)]
    if any(isinstance(text, list) for text in texts):
        for i, text in enumerate(texts):
            if isinstance(text, str) and text:
                raise _mixed(f"Row {i // per_row}")
        texts = [text or [] for text in texts]
    if warns and any(missing):
        warn(
            f"{sum(missing)} of {len(values)} texts are missing (None, NaN or NA) and count as "
            "empty.",
            MissingTextWarning,
        )
    return texts


def _list_texts(X: Any, warns: bool = True) -> list[Text]:
    if is_one_text(X):
        return list(X)
    columns = plain_columns(X)
    rows: list[Any] = list(zip(*columns.values(), strict=True)) if columns else as_rows(X)
    kinds = set(map(type, rows))
    if kinds <= {str}:
        return rows
    if any(issubclass(kind, tuple) for kind in kinds):
        rows = [row[0] if isinstance(row, tuple) and len(row) == 1 else row for row in rows]
    return _clean(rows, 1, warns)


class _Partitions:
    """The texts of a Dask Series or Bag, computed one partition at a time."""

    def __init__(self, collection: Any) -> None:
        self._parts, self._seen = collection.to_delayed(), set[int]()
        # A partition of only missing values does not show whether the rows are lists of tokens.
        texts = (text for number in range(len(self._parts)) for text in self._read(number))
        self._is_tokenised = isinstance(next(filter(None, texts), ""), list)

    def _read(self, number: int) -> list[Text]:
        texts = _list_texts(self._parts[number].compute(), warns=number not in self._seen)
        self._seen.add(number)
        return texts

    def __iter__(self) -> Iterator[Text]:
        for number in range(len(self._parts)):
            texts = self._read(number)
            if texts and isinstance(texts[0], list) != self._is_tokenised:
                if any(texts):
                    raise _mixed("A row of one partition")
                texts = [[] if self._is_tokenised else "" for _ in texts]
            yield from texts

    def __repr__(self) -> str:
        return "The Dask collection"


def read_texts(X: Any) -> Texts:
    """Return strings, or lists of tokens."""
    if isinstance(X, TextFiles):
        return Stream(X, X.files)
    if hasattr(X, "to_delayed") and hasattr(X, "map_partitions"):
        return Stream(_Partitions(X))
    return X if isinstance(X, Stream) else _list_texts(X)


def check_has_texts(texts: Texts) -> None:
    if next(iter(texts), None) is None:
        raise ValueError("There are no texts to fit on. If X is an iterator, it may be used up.")


def read_training_texts(X: Any) -> Texts:
    check_has_texts(texts := read_texts(X))
    return texts


def read_columns(X: Any, width: int) -> list[Text]:
    """Return the texts of pairs or triplets, row by row."""
    rows = as_rows(X)
    for i, row in enumerate(rows):
        is_row = isinstance(row, list | tuple | np.ndarray)
        if not is_row or len(row) != width:
            found = f"has {len(row)}" if is_row else f"is a single {type(row).__name__}"
            raise ValueError(
                f"Expected {width} texts in each row, but row {i} {found}. "
                f"Pass list(zip(...)) of the columns, or a frame of {width} columns."
            )
    return _clean([text for row in rows for text in row], width)


def read_texts_or_columns(X: Any) -> tuple[list[Text], int]:
    """For an estimator that learns from either: the texts row by row, and how many a row has."""
    rows = as_rows(X)
    if rows and all(isinstance(row, list) and len(row) in (2, 3) for row in rows):
        raise ValueError(
            "Rows that are all lists of two or three strings may be tokens or pairs. Write pairs "
            'and triplets as tuples, [("a b", "c d")], and single texts as strings, ["a b"].'
        )
    if rows and isinstance(rows[0], tuple) and len(rows[0]) > 1:
        return read_columns(rows, len(rows[0])), len(rows[0])
    return list(read_texts(rows)), 1


def column_names(X: Any) -> list[str]:
    """Those of a frame or a Series, if all of them are strings."""
    names: list[Any] = list(X.columns) if hasattr(X, "columns") else [getattr(X, "name", None)]
    return names if all(isinstance(name, str) for name in names) and any(names) else []


def indexable(X: Any) -> Any:
    """For another estimator to read: a frame or an array as it is, and anything else as a list."""
    if columns := plain_columns(X):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return X if hasattr(X, "shape") and len(X.shape) == 2 and not sparse.issparse(X) else as_rows(X)


def take(X: Any, rows: Array) -> Any:
    """Some rows of what `indexable` gave, by position."""
    return [X[row] for row in rows] if isinstance(X, list) else getattr(X, "iloc", X)[rows]


def count_texts(texts: Texts) -> int:
    return len(texts) if isinstance(texts, Sized) else sum(1 for _ in texts)


def joined(text: Text) -> str:
    return text if isinstance(text, str) else " ".join(text)


def distinct_objects(cells: list[Any]) -> tuple[list[Any], Array]:
    """The distinct values in the order of their first appearance, and each cell's place."""
    places: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    except TypeError as error:
        raise ValueError(f"Expected one value in each cell, but got an {error}.") from None
    return list(places), codes


def number_distinct(texts: Iterable[Text]) -> tuple[list[str], Array]:
    """The same for texts, whose tokens are joined by spaces."""
    distinct, places = distinct_objects(list(map(joined, texts)))
    return distinct, places.astype(np.int64)


def batches(texts: Texts) -> Iterator[list[Text]]:
    """Group texts into batches that are worth a kernel call and stay in the CPU's cache."""
    if not isinstance(texts, list):
        yield from _batches_by_size(texts)
        return
    # A loop over the texts would keep the GIL from the threads that wait to start their kernels.
    for start in range(0, len(texts), _BATCH_TEXTS):
        group = texts[start : start + _BATCH_TEXTS]
        yield from [group] if sum(map(len, group)) < BATCH_CHARACTERS else _batches_by_size(group)


def _batches_by_size(texts: Texts) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text)
        if size >= BATCH_CHARACTERS or len(batch) == _BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Stream:
    """Texts that are read in several passes. It raises if their number or their `files` change.

    Outputs are sized in one pass and filled in another, by kernels that check no bounds.
    """

    def __init__(self, source: Iterable[Any], files: Iterable[Path] = ()) -> None:
        self._source, self._files = source, {file: file for file in files}
        self._versions = list(map(file_version, self._files))
        self._length: int | None = None

    def __iter__(self) -> Iterator[Any]:
        texts, counter = iter(self._source), count()
        with unchanged(self._files, self._versions):
            yield from map(itemgetter(0), zip(islice(texts, self._length), counter, strict=False))
        length = next(counter)
        if self._length not in (None, length) or next(texts, None) is not None:
            raise changed(self._source)
        self._length = length
