"""The native file: a signature, a JSON header, raw arrays and checksums.

Errors follow "Cannot read FILE: ".
"""

import io
import json
import math
import zlib
from typing import IO, Any, NamedTuple

import numpy as np

from ..._utils.limits import most_unpacked
from ..._utils.stored import State
from ..._utils.typing import Array

SIGNATURE = b"\x93SENTEMB"
_ALIGNMENT = 64
_DTYPES = ("<f2", "<f4", "<f8", "|i1", "|u1", "<i4", "<u4", "<i8")
_LONGEST_HEADER = 2**26
_CHECKED_AT_ONCE = 2**16
_READ_AT_ONCE = 2**22


class RowChecks:
    """A CRC-32 for each block of a matrix's rows, so that a look at a few rows stays cheap.

    Format 1 has none. Its blocks get theirs when they are first read.
    """

    def __init__(self, matrix: Array) -> None:
        self._matrix, self._block = matrix, max(_CHECKED_AT_ONCE // max(matrix[:1].nbytes, 1), 1)
        self.sums = np.full(-(-len(matrix) // self._block), -1, np.int64)
        self.forget()

    def forget(self) -> None:
        self._is_unread: Array | None = np.ones(len(self._matrix), bool)

    def check(self, rows: Any = slice(None)) -> None:
        """Check the blocks of some rows, unless that has been done."""
        if (is_unread := self._is_unread) is None or not (wanted := is_unread[rows]).any():
            return
        rows = np.arange(*rows.indices(len(is_unread))) if isinstance(rows, slice) else rows
        for block in np.unique(np.asarray(rows)[wanted] % len(is_unread) // self._block).tolist():
            place = slice(block * self._block, (block + 1) * self._block)
            found = zlib.crc32(self._matrix[place].data)
            if self.sums[block] not in (found, -1):
                raise ValueError(f"it is damaged, or was overwritten, near row {place.start:,}.")
            self.sums[block], is_unread[place] = found, False
        if not is_unread.any():
            self._is_unread = None


def write_native(file: IO[bytes], state: State) -> None:
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    header = {
        "values": {name: value for name, value in state.items() if name not in arrays},
        "arrays": [[name, array.dtype.str, array.shape] for name, array in arrays.items()],
        "checksums": "crc32",
    }
    text, total = json.dumps(header).encode(), 0

    def write(data: Any) -> None:
        nonlocal total
        file.write(data)
        total = zlib.crc32(data, total)

    write(SIGNATURE + len(text).to_bytes(8, "little") + text)
    for name, array in arrays.items():
        write(bytes(-file.tell() % _ALIGNMENT))
        (file.write if name == "vectors" else write)(array.reshape(-1).data)
    (checks := RowChecks(arrays["vectors"])).check()
    write(checks.sums.astype("<u4").data)
    file.write(total.to_bytes(4, "little"))


class _Source:
    """Reads arrays off a stream, and keeps the checksum of what it has read."""

    def __init__(self, stream: IO[bytes], stored_bytes: int) -> None:
        self.stream, self.checksum = stream, 0
        self.is_plain = isinstance(stream, io.BufferedReader)
        self._end = stored_bytes if self.is_plain else most_unpacked(stored_bytes)

    def _expect(self, dtype: str, shape: tuple[int, ...]) -> int:
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        if self.stream.tell() + n_bytes > self._end:
            packed = f", or would expand past {self._end:,} bytes. If it is whole, unpack it first"
            raise ValueError(f"it is cut short or damaged{'' if self.is_plain else packed}.")
        return n_bytes

    def read(self, dtype: str, *shape: int, is_summed: bool = True) -> Array:
        data = np.empty(self._expect(dtype, shape), np.uint8)
        for start in range(0, len(data), _READ_AT_ONCE):
            part = data[start : start + _READ_AT_ONCE].data
            if self.stream.readinto(part) < len(part):  # type: ignore[attr-defined]
                raise ValueError("it is cut short or damaged.")
            self.checksum = zlib.crc32(part, self.checksum) if is_summed else self.checksum
        return data.view(dtype).reshape(shape)

    def map(self, dtype: str, *shape: int) -> Array:
        start, n_bytes = self.stream.tell(), self._expect(dtype, shape)
        mapped = np.memmap(self.stream, np.uint8, "r", start, n_bytes)
        self.stream.seek(start + n_bytes)
        return np.asarray(mapped).view(dtype).reshape(shape)


class Native(NamedTuple):
    state: State
    checks: RowChecks  # Of `state["vectors"]`. All else has been checked.
    is_mapped: bool


def _read_header(source: _Source) -> dict[str, Any]:
    length = int(source.read("<u8", 2)[1])
    try:
        header = json.loads(source.read("u1", min(length, _LONGEST_HEADER)).tobytes())
        is_sound = isinstance(header["values"], dict) and all(
            isinstance(name, str)
            and dtype in _DTYPES
            and all(type(n) is int and 0 <= n < 2**62 for n in shape)
            for name, dtype, shape in header["arrays"]
        )
        (shape,) = (shape for name, _, shape in header["arrays"] if name == "vectors")
    except (LookupError, RecursionError, TypeError, ValueError):
        is_sound = False
    if not is_sound or len(shape) != 2 or 0 in shape:
        raise ValueError("its header is damaged or cut short.")
    return dict(header)


def read_native(stream: IO[bytes], stored_bytes: int, may_map: bool = True) -> Native:
    """Only the vectors are mapped: the kernels trust the other arrays, which must not change."""
    source = _Source(stream, stored_bytes)
    header, is_mapped = _read_header(source), may_map and source.is_plain
    state = header["values"]
    for name, dtype, shape in header["arrays"]:
        source.read("u1", -stream.tell() % _ALIGNMENT)
        if name == "vectors" and is_mapped:
            state[name] = source.map(dtype, *shape)
        else:
            state[name] = source.read(dtype, *shape, is_summed=name != "vectors")
    checks = RowChecks(state["vectors"])
    if "checksums" in header:
        checks.sums[:] = source.read("<u4", len(checks.sums))
        if source.checksum != source.read("<u4", 1, is_summed=False)[0]:
            raise ValueError("it is damaged: its checksum does not match.")
    if stream.read(1):
        raise ValueError("it is damaged: it goes on after its end.")
    if not is_mapped:
        checks.check()
    return Native(state, checks, is_mapped)
