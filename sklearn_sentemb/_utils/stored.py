"""What users store: each class declares its state, and each family has versions of it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from sklearn.base import BaseEstimator

from .callables import guarded, unguarded
from .mapping import WatchedFile

State = dict[str, Any]


class Format:
    """A family's stored state. The first migration takes version 1 to 2, and so on."""

    def __init__(self, *migrations: Callable[[State], State]) -> None:
        self._migrations = migrations
        self.version = len(migrations) + 1

    def stamp(self, state: State) -> State:
        return {**state, "_format_version": self.version}

    def upgrade(self, stored: State) -> State:
        state = dict(stored)
        version = state.pop("_format_version", None)
        if version not in range(1, self.version + 1):
            raise ValueError(
                f"This was stored in format {version}, but the installed sklearn-sentemb reads "
                f"formats up to {self.version}. Upgrade sklearn-sentemb."
            )
        for migrate in self._migrations[version - 1 :]:
            state = migrate(state)
        return state


def declare(state: State, **old_names: str) -> State:
    """For migrations from version 1, which stored private attributes under their own names."""
    declared = {name: state.pop(old) for name, old in old_names.items() if old in state}
    return {**state, "_declared": declared}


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

    _format: ClassVar[Format]
    _stored: ClassVar[Mapping[str, str | Field]] = {}  # By stored name. Ancestors' count too.
    _mapped_file_: WatchedFile | None = None  # If joblib has mapped the learnt arrays.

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
        return self._format.stamp(_each(guarded, state) | {"_declared": _each(guarded, declared)})

    def __setstate__(self, stored: State) -> None:
        state = self._format.upgrade(stored)
        learnt = [state[name] for name in state if name.endswith("_") or name == "_declared"]
        if file := WatchedFile.behind(learnt):
            self._mapped_file_ = file
        declared = state.pop("_declared")
        for name, field in self._fields():
            if name in declared:
                state[field.attribute] = field.load(declared[name])
        self.__dict__.update(_each(unguarded, state))
