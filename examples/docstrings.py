"""Real text that every installation has: SciPy's and scikit-learn's docstrings."""

import ast
from functools import cache
from pathlib import Path

import pandas as pd
import scipy
import sklearn

PACKAGES = {
    scipy: ["integrate", "interpolate", "linalg", "ndimage", "optimize", "signal", "sparse"],
    sklearn: ["cluster", "datasets", "ensemble", "linear_model", "metrics", "model_selection"],
}


def _definitions(folder):
    for path in sorted(folder.rglob("*.py")):
        if "tests" not in path.parts:
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
                    yield node


@cache
def load_docstrings():
    """A row for each function or class. `text` stops before the list of parameters."""
    rows = []
    for package, names in PACKAGES.items():
        for name in names:
            for node in _definitions(Path(package.__file__).with_name(name)):
                prose, has_sections, _ = ast.get_docstring(node).partition("\n---")
                words = (prose.rpartition("\n")[0] if has_sections else prose).split()
                rows.append((node.name, " ".join(words[:100]), node.end_lineno - node.lineno, name))
    table = pd.DataFrame(rows, columns=["name", "text", "n_lines", "subpackage"])
    table = table[table.text.str.count(" ") >= 5].drop_duplicates("text")
    return table.sample(frac=1, random_state=0, ignore_index=True)
