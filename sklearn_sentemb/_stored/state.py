"""The stored state of an estimator: what its class declares, stamped with the format's version."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from operator import getitem
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import Any, ClassVar, NamedTuple, NoReturn

from sklearn.base import BaseEstimator

from .._utils.arrays import State
from .._utils.files import WatchedFile
from . import format_1, format_2, format_3

# Each leads to the next format.
_MIGRATIONS = format_1.MIGRATIONS, format_2.MIGRATIONS, format_3.MIGRATIONS
VERSION = len(_MIGRATIONS) + 1
UNSTAMPED: State = {"_format_version": 1}  # An empty state, which every migration may add to.


def stamp(state: State) -> State:
    return {**state, "_format_version": VERSION}


def upgrade(class_name: str, stored: State) -> State:
    """Bring a stamped state of any version to the current one."""
    state = dict(stored)
    version = state.pop("_format_version", None)
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"This was stored in format {version}, but the installed sklearn-sentemb reads "
            f"formats up to {VERSION}. Upgrade sklearn-sentemb."
        )
    for migrations in _MIGRATIONS[version - 1 :]:
        state = migrations.get(class_name, dict)(state)
    return state


class _Unnamed:
    """Makes skops refuse to save a function that it could not load again.

    pickle and copy ask `__reduce_ex__`, and so get the function. skops asks `__reduce__`.
    """

    def __init__(self, function: Any) -> None:
        self.function = function

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return getitem, ((self.function,), 0)

    def __reduce__(self) -> NoReturn:
        raise ValueError(
            f"skops cannot store {self.function!r}, because it finds a function again only by its "
            "name at the top level of a module. Define it there, or for str.split pass "
            'tokenizer="whitespace".'
        )


def _is_unnamed(value: Any) -> bool:
    if isinstance(value, partial):
        return _is_unnamed(value.func)
    if not isinstance(value, FunctionType | BuiltinFunctionType | MethodDescriptorType):
        return False
    module = sys.modules.get(getattr(value, "__module__", ""))
    return getattr(module, value.__name__, None) is not value


def _guarded(value: Any) -> Any:
    if type(value) is list and any(map(_is_unnamed, filter(callable, value))):
        return list(map(_guarded, value))
    return _Unnamed(value) if _is_unnamed(value) else value


def _unguarded(value: Any) -> Any:
    """For `copy.copy`, which hands the state over as it is."""
    if type(value) is list and _Unnamed in map(type, value):
        return list(map(_unguarded, value))
    return value.function if isinstance(value, _Unnamed) else value


def _each(function: Callable[[Any], Any], state: State) -> State:
    return {name: function(value) for name, value in state.items()}


class Field(NamedTuple):
    """A private attribute whose value has to become plain data, and come back from it."""

    attribute: str
    dump: Callable[[Any], Any] = lambda value: value
    load: Callable[[Any], Any] = lambda value: value


class StoredEstimator(BaseEstimator):
    """Stores public attributes under their names, and private ones as `_stored` declares.

    A `cached_property` is never stored. What others have added, such as a user's subclass or
    `set_output`, is kept as it is.
    """

    _stored: ClassVar[Mapping[str, str | Field]] = {}  # By stored name. Ancestors' count too.
    _mapped_file_: WatchedFile | None = None  # If joblib has mapped the learnt arrays.

    def __init_subclass__(cls, **settings: Any) -> None:
        """Pickles name each public class by the package, so that private files can move."""
        super().__init_subclass__(**settings)
        package = sys.modules["sklearn_sentemb"]
        if cls.__module__.startswith("sklearn_sentemb.") and cls.__name__ in package.__all__:
            cls.__module__ = package.__name__

    def _fields(self) -> Iterator[tuple[str, Field]]:
        for ancestor in type(self).__mro__:
            for name, field in vars(ancestor).get("_stored", {}).items():
                yield name, Field(field) if isinstance(field, str) else field

    def _is_cache(self, name: str) -> bool:
        is_cached = isinstance(getattr(type(self), name, None), cached_property)
        return is_cached or name == "_mapped_file_"

    def _check_mapped_file(self) -> None:
        if self._mapped_file_:
            self._mapped_file_.check()

    def __getstate__(self) -> State:
        self._check_mapped_file()
        state = {name: value for name, value in vars(self).items() if not self._is_cache(name)}
        declared = {
            name: field.dump(state.pop(field.attribute))
            for name, field in self._fields()
            if field.attribute in state
        }
        return stamp(_each(_guarded, state) | {"_declared": _each(_guarded, declared)})

    def __setstate__(self, stored: State) -> None:
        public = next(kind for kind in type(self).__mro__ if kind.__module__ == "sklearn_sentemb")
        state = upgrade(public.__name__, stored)
        learnt = [state[name] for name in state if name.endswith("_") or name == "_declared"]
        if file := WatchedFile.behind(learnt):
            self._mapped_file_ = file
        declared = state.pop("_declared")
        for name, field in self._fields():
            if name in declared:
                state[field.attribute] = field.load(declared[name])
        self.__dict__.update(_each(_unguarded, state))
