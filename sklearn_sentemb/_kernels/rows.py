"""Whole-row operations, for matrices whose width is a multiple of the vector width."""

import numpy as np

from .._utils.typing import Array
from .jit import inline
from .simd import LANES, fma, load, prefetch, store

CACHE_LINE = 16  # In floats.


def padded(size: int) -> int:
    """Round up to whole vectors."""
    return -(-size // LANES) * LANES


def aligned_zeros(n_rows: int, size: int) -> Array:
    """Allocate padded rows that start on a cache line."""
    length = n_rows * padded(size)
    buffer = np.zeros(length + CACHE_LINE, np.float32)
    skip = -(buffer.ctypes.data // buffer.itemsize) % CACHE_LINE
    return buffer[skip : skip + length].reshape(n_rows, padded(size))


def pad(matrix: Array, size: int | None = None) -> Array:
    """Pad each row, or each of its blocks of `size` columns, to whole vector registers."""
    blocks = matrix.reshape(-1, size or matrix.shape[1])
    result = aligned_zeros(*blocks.shape)
    result[:, : blocks.shape[1]] = blocks
    return result.reshape(len(matrix), matrix.shape[1] // blocks.shape[1] * result.shape[1])


def unpad(matrix: Array, size: int) -> Array:
    return matrix.reshape(-1, padded(size))[:, :size].copy().reshape(len(matrix), -1)


@inline
def prefetch_row(matrix: Array, row: int) -> None:
    for column in range(0, matrix.shape[1], CACHE_LINE):
        prefetch(matrix, row, column)


@inline
def clear_row(matrix: Array, row: int) -> None:
    for column in range(0, matrix.shape[1], LANES):
        store(matrix, row, column, 0.0)


@inline
def add_row(target: Array, row: int, source: Array, source_row: int, scale: float) -> None:
    """target[row] += scale * source[source_row]"""
    for column in range(0, target.shape[1], LANES):
        value = fma(scale, load(source, source_row, column), load(target, row, column))
        store(target, row, column, value)
