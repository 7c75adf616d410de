"""Word and sentence embeddings as scikit-learn estimators."""

import lazy_loader

__version__ = "0.4.0"

# Each name of `__init__.pyi` is imported on its first use, so a program loads only what it needs.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("datasets", "evaluation", "exceptions")]
