"""Keep trained tables in `memory=`, under a key that covers all that the training depends on."""

import hashlib
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
from sklearn.frozen import FrozenEstimator

from .._text.containers import Texts, batches, read_texts
from .._text.tokenizer import Segmenter, call_tokenizer, compiled_rules
from .._utils.cache import cache_key, warn_unusable, writing_to
from .._utils.files import file_version, locked, replacing, tree_version
from .addresses import local_path
from .formats.native import read_native, write_native
from .word_vectors import WordVectors

_WITHOUT_EFFECT = {"memory", "verbose"}


class _Uncertain(Exception):
    """No key can cover this."""


def _fingerprint(texts: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for batch in batches(texts):
        digest.update(ascii(batch).encode())
    return digest.hexdigest()


def _foreign_code(kind: type) -> Iterator[Any]:
    """The methods of a user's class, and the versions of the packages that it comes from."""
    for ancestor in kind.__mro__:
        package = ancestor.__module__.partition(".")[0]
        yield ancestor.__qualname__, getattr(sys.modules.get(package), "__version__", None)
        if package not in ("builtins", "sklearn", "sklearn_sentemb"):
            for member in vars(ancestor).values():
                member = getattr(member, "fget", getattr(member, "__wrapped__", member))
                if isinstance(member, FunctionType):
                    yield marshal.dumps(member.__code__, 2)  # Later versions vary by run.


class _Description:
    """Describes an estimator's parameters by content, for training on some texts."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self.other_paths: list[str] = []  # A user's estimator may read these, or write them.

    def of(self, value: Any, name: str = "") -> Any:
        if name == "tokenizer" and callable(value):
            return self._of_tokenizer(value)
        if isinstance(value, str | os.PathLike):
            if name == "vectors":
                return tree_version(local_path(value))
            self.other_paths.append(os.fspath(value))
            return os.fspath(value)
        if name == "corpus" and isinstance(value, Iterable) and not isinstance(value, Iterator):
            return _fingerprint(read_texts(value))
        if isinstance(value, FrozenEstimator):
            tokenizer = self.of(getattr(value, "tokenizer_", None), "tokenizer")
            return _hash(getattr(value, "word_vectors_", value)), tokenizer
        if hasattr(value, "get_params") and not isinstance(value, type):
            return self._of_estimator(value)
        if isinstance(value, list | tuple):
            return [self.of(item, name) for item in value]
        if isinstance(value, Mapping) and name != "vectors":
            return [(_hash(key), self.of(item)) for key, item in value.items()]
        if isinstance(value, type):
            return list(_foreign_code(value))
        if callable(value):
            raise _Uncertain(f"{name} is a function, which may change unnoticed")
        return _hash(value)

    def _of_estimator(self, estimator: Any) -> Any:
        params = estimator.get_params(deep=False)
        described = [(k, self.of(v, k)) for k, v in params.items() if k not in _WITHOUT_EFFECT]
        if hasattr(estimator, "_model_folder"):
            described.append(("model", tree_version(estimator._model_folder(self._texts))))
        return list(_foreign_code(type(estimator))), described

    def _of_tokenizer(self, tokenizer: Segmenter) -> Any:
        """A user's code may depend on anything, so it is known by what it makes of the texts."""
        settings, texts = None, (text for text in self._texts if isinstance(text, str))
        if rules := compiled_rules(tokenizer):
            params = rules.get_params(deep=False) | {"segmenter": None}
            settings = _hash(params), rules._rules_version
            if not callable(rules.segmenter):
                return settings, rules.segmenter
            tokenizer, texts = rules.segmenter, (rules._spelling.normalise(text) for text in texts)
        return settings, _fingerprint(text and call_tokenizer(tokenizer, text) for text in texts)


def _hash(value: Any) -> Any:
    try:
        return joblib.hash(value, coerce_mmap=True)
    except (AttributeError, TypeError, pickle.PicklingError) as error:
        raise _Uncertain(f"a {type(value).__name__} cannot be hashed") from error


def _file_versions(paths: Iterable[str]) -> dict[str, list[int]]:
    files = filter(os.path.isfile, map(os.path.expanduser, paths))
    return {file: list(file_version(Path(file)) or ()) for file in files}


def _read(path: Path) -> WordVectors | None:
    """None if the entry is absent, damaged, or older than a file that its training could read."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        state = read_native(file, path.stat().st_size, may_map=False).state
        if _file_versions(files := state.pop("files")) == files:
            return WordVectors._from_state(state)
    return None


def cached_table(
    folder: Path, train: Callable[[], WordVectors], estimator: Any, texts: Texts, y: Any
) -> WordVectors:
    """What `train()` gives, which fits `estimator` on `texts` and `y`."""
    description = _Description(texts)
    try:
        key = cache_key(description.of(estimator), _fingerprint(texts), _hash(y))
    except _Uncertain as error:
        warn_unusable(folder, error)
        return train()
    path = folder / key / "table.sentemb"
    if (table := _read(path)) is not None:
        return table
    with suppress(OSError):  # Writing the entry will say so.
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / f"{key}.lock"):  # Workers that reach one fold together would each train.
        if (table := _read(path)) is None:
            before = _file_versions(description.other_paths)
            table, after = train(), _file_versions(description.other_paths)
            inputs = {file: before[file] for file in before if before[file] == after.get(file)}
            with writing_to(folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft, open(draft, "wb") as file:
                    write_native(file, {**table.__getstate__(), "files": inputs})
    return table
