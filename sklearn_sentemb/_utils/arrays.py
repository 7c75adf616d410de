"""Type aliases, small array helpers, and arrays that grow."""

import math
import tempfile
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Seed = int | np.random.RandomState | np.random.Generator | None
Undo = list[Callable[[], object]]  # Functions that revert changes, in the order of the changes.
State = dict[str, Any]  # What is stored of an object.

CACHE_LINE_BYTES = 64


def read_only(array: Any, dtype: Any) -> Array:
    """A contiguous, read-only view, since Numba would compile again for a writable array."""
    view: Array = np.asarray(array, dtype, order="C")
    view = view.view() if view.flags.aligned else view.copy()
    view.setflags(write=False)
    return view


def zeros_at_cache_line(shape: tuple[int, ...], dtype: Any) -> Array:
    """NumPy's own arrays start within a line, so every other vector of floats spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    skip = -buffer.ctypes.data % CACHE_LINE_BYTES
    zeros: Array = buffer[skip : skip + size].view(dtype).reshape(shape)
    return zeros


def sparse_rows(matrix: Any) -> tuple[Array, Array, Array]:
    """A CSR matrix for a kernel: its offsets, columns and values."""
    arrays = matrix.indptr, matrix.indices, matrix.data
    offsets, columns, values = map(read_only, arrays, (np.int64, np.int32, np.float32))
    return offsets, columns, values


def offsets_of(lengths: Iterable[int]) -> Array:
    """Where each of some consecutive ranges starts, and where the last one ends."""
    if not isinstance(lengths, np.ndarray):
        return np.fromiter(accumulate(lengths, initial=0), np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def places_in(starts: Array, offsets: Array) -> Array:
    """The indices of some ranges, joined. Each has a start, and a length that `offsets` gives."""
    places: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], np.diff(offsets))
    return places


def places_among(known: Array, keys: Array) -> Array:
    """Each key's place in a sorted array, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    places = known.searchsorted(keys)
    return np.where(known.take(places, mode="clip") == keys, places, -1)


def number_by_first(values: Array) -> Array:
    """A number for each value, from 0, in the order of their first appearance."""
    _, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[places])


def unit_rows(rows: Array) -> Array:
    """Scale rows to length 1, leaving zero rows as they are."""
    norms = np.sqrt(np.square(rows, dtype=np.float64).sum(axis=-1, keepdims=True))
    scaled: Array = (rows / np.where(norms > 0, norms, 1)).astype(np.float32)
    return scaled


def within(values: Array, low: int, high: int) -> bool:
    """Whether every value is in [low, high)."""
    return values.size == 0 or bool(low <= values.min() and values.max() < high)


def with_room(array: Array, n_rows: int, fill: float = 0) -> Array:
    """A copy with `n_rows` and some to spare, so that many small additions take linear time."""
    larger = zeros_at_cache_line((n_rows + n_rows // 8, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if fill:
        larger[len(array) :] = fill
    return larger


class Growing:
    """An array with room for more rows. It copies itself before it changes what others hold."""

    def __init__(self, values: Array, is_shared: bool = True) -> None:
        self.values, self._room = values, values[:0] if is_shared else values

    def share(self) -> Array:
        self._room = self.values[:0]
        return read_only(self.values, self.values.dtype)

    def put(self, n_rows: int, rows: Array, values: Array, undo: Undo) -> None:
        """Grow to `n_rows`, and set some of them."""
        if n_rows > len(self._room):
            room = with_room(self.values, n_rows)
            self.values, self._room = room[: len(self.values)], room
        old = rows[rows < len(self.values)]
        undo.append(partial(setattr, self, "values", self.values))
        undo.append(partial(self.values.__setitem__, old, self.values[old]))
        self.values = self._room[:n_rows]
        self.values[rows] = values

    def take(self, rows: Array) -> Array:
        """Rows beyond the end are zeros."""
        if not len(self.values):
            return np.zeros((len(rows), *self.values.shape[1:]), self.values.dtype)
        taken = self.values.take(rows, axis=0, mode="clip")
        taken[rows >= len(self.values)] = 0
        return taken


class Spool:
    """An array that is appended to in place. Joining parts at the end would double the memory.

    Past `most_bytes` it moves to a file without a name, which the system removes however we end.
    """

    def __init__(self, dtype: Any, most_bytes: float = math.inf) -> None:
        self._dtype, self._most_bytes, self._held = dtype, most_bytes, bytearray()
        self._file: IO[bytes] | None = None

    def append(self, values: Array) -> None:
        self._held += np.ascontiguousarray(values, self._dtype).data
        if self._file is None and len(self._held) > self._most_bytes:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        if self._file:
            self._file.write(self._held)
            self._held = bytearray()

    def finish(self) -> Array:
        if self._file is None:
            return np.frombuffer(self._held, self._dtype)
        with self._file as file:
            file.flush()
            return np.memmap(file, self._dtype, "r")
