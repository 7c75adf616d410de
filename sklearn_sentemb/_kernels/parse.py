"""Read the rows of a text vector file from its bytes."""

from typing import Any

import numpy as np

from .._utils.arrays import Array
from .jit import inline, kernel

_TAB, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\t\r +-.09e"
_POWERS = 10.0 ** np.arange(301)
_MOST_DIGITS = 10**17


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _RETURN)


@inline
def _digit(byte: int) -> Any:
    return np.int64(byte) - _ZERO


@inline
def _number(data: Array, position: int, end: int) -> Any:
    """The decimal number that fills `data[position:end]`, else NaN."""
    negative = data[position] == _MINUS
    position += negative | (data[position] == _PLUS)
    mantissa, exponent, digits, after_point = 0, 0, 0, False
    while position < end:
        byte = data[position]
        if _ZERO <= byte <= _NINE:
            digits += 1
            exponent -= after_point
            if mantissa < _MOST_DIGITS:
                mantissa = mantissa * 10 + _digit(byte)
            else:
                exponent += 1
        elif byte == _POINT and not after_point:
            after_point = True
        else:
            break
        position += 1
    if position + 1 < end and data[position] | 0x20 == _E:
        sign = -1 if data[position + 1] == _MINUS else 1
        position += 1 + (position + 2 < end and (sign < 0 or data[position + 1] == _PLUS))
        written = 0
        while position < end and _ZERO <= data[position] <= _NINE:
            written = min(written * 10 + _digit(data[position]), 10**9)
            position += 1
        exponent += sign * written
    if position < end or digits == 0:
        return np.float32(np.nan)
    power = _POWERS[min(abs(exponent), len(_POWERS) - 1)]
    value = mantissa / power if exponent < 0 else mantissa * power
    return np.float32(value * (1 - 2 * negative))


@kernel
def parse_rows(data: Array, lines: Array, out: Array, word_ends: Array) -> int:
    """Read the last fields of each line into `out`, and note where the word before them ends.

    Return the number of lines read: all, or those before the first that lacks a word or a
    finite value.
    """
    for line in range(len(lines)):
        start, end = lines[line, 0], lines[line, 1]
        for column in range(out.shape[1] - 1, -1, -1):
            while end > start and _is_blank(data[end - 1]):
                end -= 1
            first = end
            while first > start and not _is_blank(data[first - 1]):
                first -= 1
            if first == start:
                return line
            value = _number(data, first, end)
            if not abs(value) < np.inf:
                return line
            out[line, column] = value
            end = first
        word_ends[line] = end
    return len(lines)
