"""Write results: whole or not at all, and with no text that a spreadsheet would run."""

import csv
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.files import replacing
from .._utils.typing import Array

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def check_target(path: str | None, sources: list[Any], suffixes: tuple[str, ...] = ()) -> None:
    """Refuse before the work, not after it."""
    if path is None:
        return
    target = Path(path).expanduser().resolve()
    if suffixes and target.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if not target.parent.is_dir() or target.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder, or its folder does not exist.")
    if target in [Path(source).expanduser().resolve() for source in sources if source]:
        raise ValueError(f"Cannot write {path}: the command uses that file for something else.")


def _inert(value: Any) -> Any:
    if isinstance(value, str) and _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _write_csv(frame: Any, file: Any) -> None:
    frame = frame.rename(columns=_inert)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].map(_inert)
    # Quoted, since a spreadsheet that splits at semicolons would start cells inside a text.
    frame.to_csv(file, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def write_rows(path: str | None, texts: dict[str, list[str]], values: Array, names: Any) -> None:
    """The texts beside their values; .npy has the values alone. None is standard output."""
    pandas = require("pandas", "cli")
    texts = {f"input_{name}" if name in list(names) else name: one for name, one in texts.items()}
    frame = pandas.DataFrame(texts, dtype=object).join(pandas.DataFrame(values, columns=names))
    if path is None:
        _write_csv(frame, sys.stdout)
        return
    suffix = Path(path).suffix.lower()
    with replacing(path) as draft, open(draft, "wb") as file:
        if suffix == ".npy":
            np.save(file, values)
        elif suffix == ".parquet":
            frame.to_parquet(file, index=False)
        else:
            _write_csv(frame, file)
