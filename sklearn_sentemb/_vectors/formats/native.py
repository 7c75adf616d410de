"""The native file: a signature, a JSON header and raw arrays, opened by memory-mapping."""

import json
import math
from pathlib import Path
from typing import IO, Any

import numpy as np

SIGNATURE = b"\x93SENTEMB"
_ALIGNMENT = 64
_DTYPES = ("<f2", "<f4", "<f8", "|i1", "|u1", "<i4", "<u4", "<i8")


def _aligned(position: int) -> int:
    return position + -position % _ALIGNMENT


def write_native(file: IO[bytes], state: dict[str, Any]) -> None:
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    header = {
        "values": {name: value for name, value in state.items() if name not in arrays},
        "arrays": [[name, array.dtype.str, array.shape] for name, array in arrays.items()],
    }
    text = json.dumps(header).encode()
    file.write(SIGNATURE + len(text).to_bytes(8, "little") + text)
    for array in arrays.values():
        file.write(bytes(_aligned(file.tell()) - file.tell()))
        file.write(array.reshape(-1).data)


def read_native(path: Path) -> dict[str, Any]:
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    position = 16 + int.from_bytes(data[8:16].tobytes(), "little")
    header = json.loads(data[16:position].tobytes())
    state = dict(header["values"])
    for name, dtype, shape in header["arrays"]:
        if dtype not in _DTYPES or min(shape) < 0:
            raise ValueError(f"its array {name!r} is damaged.")
        start = _aligned(position)
        position = start + math.prod(shape) * np.dtype(dtype).itemsize
        if position > len(data):
            raise ValueError("it is cut short.")
        state[name] = data[start:position].view(dtype).reshape(shape)
    return state
