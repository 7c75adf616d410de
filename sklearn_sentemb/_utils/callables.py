"""Make skops refuse to save a function that it could not load. Pickles are not affected."""

import sys
from functools import partial
from operator import getitem
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import Any, NoReturn


class _Unnamed:
    """pickle and copy ask `__reduce_ex__`, and so get the function. skops asks `__reduce__`."""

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


def guarded(value: Any) -> Any:
    if type(value) is list and any(map(_is_unnamed, filter(callable, value))):
        return list(map(guarded, value))
    return _Unnamed(value) if _is_unnamed(value) else value


def unguarded(value: Any) -> Any:
    """For `copy.copy`, which hands the state over as it is."""
    if type(value) is list and _Unnamed in map(type, value):
        return list(map(unguarded, value))
    return value.function if isinstance(value, _Unnamed) else value
