"""The stored state of an estimator: what its class declares, stamped with the format's version."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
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
    """An entry of a state that makes skops refuse to save a function that it could not load again.

    pickle and copy ask `__reduce_ex__`, and so get a harmless value. skops asks `__reduce__`.
    """

    def __init__(self, function: Any) -> None:
        self.function = function

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return bool, ()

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


def _skops_guard(values: list[Any]) -> State:
    """An `_Unnamed` entry, if a value or a member of a list is such a function."""
    members = (one for value in values for one in (value if type(value) is list else [value]))
    function = next(filter(_is_unnamed, filter(callable, members)), None)
    return {} if function is None else {"_skops_guard": _Unnamed(function)}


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
        guard = _skops_guard([*state.values(), *declared.values()])
        return stamp(guard | state | {"_declared": declared})

    def __setstate__(self, stored: State) -> None:
        public = next(kind for kind in type(self).__mro__ if kind.__module__ == "sklearn_sentemb")
        state = upgrade(public.__name__, stored)
        state.pop("_skops_guard", None)
        learnt = [state[name] for name in state if name.endswith("_") or name == "_declared"]
        if file := WatchedFile.behind(learnt):
            self._mapped_file_ = file
        declared = state.pop("_declared")
        for name, field in self._fields():
            if name in declared:
                state[field.attribute] = field.load(declared[name])
        self.__dict__.update(state)
