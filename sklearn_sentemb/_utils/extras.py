"""Import optional dependencies when they are first needed."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which could not be imported ({error}). Install it with: "
            f'pip install "sklearn-sentemb[{extra}]" (in a clone: pip install ".[{extra}]")'
        ) from error
