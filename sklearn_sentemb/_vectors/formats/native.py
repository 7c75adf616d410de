"""The native file: a signature, a JSON header, raw arrays and checksums.

Errors follow "Cannot read FILE: ".
"""

import json
import math
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..._utils.arrays import Array, State
from ..._utils.files import WatchedFile
from ..rows import RowChecks, block_sums
from ..table import Table
from .source import ByteSource

SIGNATURE = b"\x93SENTEMB"
SMALLEST_MAPPED = 2**20  # Bytes of rows. Fewer are read whole.
_ALIGNMENT = 64
_DTYPES = ("<f2", "<f4", "<f8", "|i1", "|u1", "<i4", "<u4", "<i8")
_LONGEST_HEADER = 2**26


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
    write(block_sums(arrays["vectors"]).data)
    file.write(total.to_bytes(4, "little"))


def _parse_header(text: bytes) -> dict[str, Any]:
    try:
        header = json.loads(text)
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


def read_native(source: ByteSource, mapped_path: Path | None = None) -> Table:
    """Given the file's path, many rows stay memory-mapped, and are checked as they are needed."""
    total, file = 0, None

    def read(dtype: str, *shape: int) -> Array:
        nonlocal total
        array = source.array(dtype, shape, "its contents")
        total = zlib.crc32(array.reshape(-1).data, total)
        return array

    length = min(int(read("<u8", 2)[1]), _LONGEST_HEADER)
    header = _parse_header(read("u1", length).tobytes())
    state = header["values"]
    for name, dtype, shape in header["arrays"]:
        read("u1", -source.stream.tell() % _ALIGNMENT)
        is_large = math.prod(shape) * np.dtype(dtype).itemsize >= SMALLEST_MAPPED
        if name != "vectors":
            state[name] = read(dtype, *shape)
        elif mapped_path and source.is_plain and is_large:
            file = WatchedFile(mapped_path, source.stream.fileno())
            state[name] = source.mapped(dtype, shape, "its vectors")
        else:
            state[name] = source.array(dtype, shape, "its vectors")
    checks = None
    if "checksums" in header:
        checks = RowChecks(state["vectors"], lambda n_blocks: read("<u4", n_blocks))
        if total != int.from_bytes(source.read(4, "its checksum"), "little"):
            raise ValueError("it is damaged: its checksum does not match.")
    if source.stream.read(1):
        raise ValueError("it is damaged: it goes on after its end.")
    table = Table.from_state(state)
    if file:
        table.rows.file, table.rows.checks = file, checks
    elif checks:
        checks.check()
    return table
