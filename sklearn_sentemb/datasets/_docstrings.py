"""Real text that every installation has: SciPy's and scikit-learn's docstrings."""

import ast
import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import scipy
import sklearn

from .._utils.errors import require
from ._loaders import as_bunch

_SUBPACKAGES = {
    scipy: ["integrate", "interpolate", "linalg", "ndimage", "optimize", "signal", "sparse"],
    sklearn: ["cluster", "datasets", "ensemble", "linear_model", "metrics", "model_selection"],
}
_FEWEST_WORDS, _MOST_WORDS = 6, 100
_SECTION = re.compile(r"^.*\n *---", re.MULTILINE)  # An underlined heading.


class _Row(NamedTuple):
    name: str
    text: str
    n_lines: int
    subpackage: str


def _rows_of(folder: Path) -> Iterator[_Row]:
    for path in sorted(folder.rglob("*.py")):
        if "tests" in path.relative_to(folder).parts:
            continue
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                words = _SECTION.split(ast.get_docstring(node) or "")[0].split()
                if len(words) >= _FEWEST_WORDS:
                    n_lines = (node.end_lineno or node.lineno) - node.lineno + 1
                    yield _Row(node.name, " ".join(words[:_MOST_WORDS]), n_lines, folder.name)


@cache
def _rows() -> list[_Row]:
    """Distinct texts, shuffled by their content, so that a new release moves few of them."""
    by_text = {
        row.text: row
        for package, names in _SUBPACKAGES.items()
        for name in names
        for row in _rows_of(Path(package.__file__).with_name(name))
    }
    return sorted(by_text.values(), key=lambda row: zlib.crc32(row.text.encode()))


def load_docstrings(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """About 1,600 docstrings of SciPy and scikit-learn, in 13 classes by their subpackage.

    They are read from your installation, so they need no download and differ a little between
    releases. A text stops before the list of parameters, or after 100 words. The rows are shuffled.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a Bunch.
    as_frame : bool, default=False
        Add ``frame`` to the Bunch: a pandas frame with each function's or class's ``name``,
        ``text``, ``n_lines`` of code and ``subpackage``.

    Returns
    -------
    Bunch
        ``data``, ``target`` (numbers into ``target_names``) and ``DESCR``.
    """
    labelled = ((row.text, row.subpackage) for row in _rows())
    result = as_bunch(labelled, load_docstrings.__doc__, return_X_y)
    if as_frame and not return_X_y:
        result.frame = require("pandas", "cli").DataFrame(_rows())
    return result
