"""Vectors of eight floats, which LLVM lowers for any CPU, and rows that are padded to them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .._utils.arrays import CACHE_LINE_BYTES, Array, zeros_at_cache_line
from .jit import inline

LANES = 8
Vector = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
# What a matrix may hold. Numba has no float16, so int16 stands for its bits.
_ELEMENTS = {
    types.float32: _FLOATS,
    types.int16: ir.VectorType(ir.IntType(16), LANES),
    types.int8: ir.VectorType(ir.IntType(8), LANES),
}
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

CACHE_LINE = CACHE_LINE_BYTES // 4  # In floats, or in ids.


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


extending.register_model(_VectorType)(_VectorModel)
_vector = _VectorType()


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(_INTS, lanes))


def _as_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if value_type == _vector:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: int = LANES) -> Any:
    """Point at `matrix[row, column]`; under NUMBA_BOUNDSCHECK, check the first and last lane."""
    matrix_type = signature.args[0]
    if matrix_type.dtype not in _ELEMENTS or (matrix_type.ndim, matrix_type.layout) != (2, "C"):
        raise TypeError(f"Expected a C-contiguous matrix of float32, int16 or int8: {matrix_type}.")
    # This emits nothing, but keeps LLVM from unrolling the loop around it. Loops over a row are
    # short and use every register, so unrolled they spill and are mostly remainder.
    _call(builder, "llvm.sideeffect", ir.VoidType()).attributes.add("convergent")
    matrix = context.make_array(matrix_type)(context, builder, args[0])
    row, column = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    if context.enable_boundscheck:
        height, width = cgutils.unpack_tuple(builder, matrix.shape)
        last = builder.add(column, column.type(lanes - 1))
        for index, size in ((row, height), (column, width), (last, width)):
            cgutils.do_boundscheck(context, builder, index, size)
    pointer = cgutils.get_item_pointer(context, builder, matrix_type, matrix, [row, column])
    return builder.bitcast(pointer, _ELEMENTS[matrix_type.dtype].as_pointer())


def _from_half(builder: Any, bits: Any) -> Any:
    """Finite float16 values. LLVM's own conversion needs a run-time library on some CPUs."""
    moved = builder.shl(builder.sext(bits, _INTS), ir.Constant(_INTS, [13] * LANES))
    without_sign_copies = builder.and_(moved, ir.Constant(_INTS, [~0x70000000] * LANES))
    exponent_bias = ir.Constant(_FLOATS, [2.0 ** (127 - 15)] * LANES)
    return builder.fmul(builder.bitcast(without_sign_copies, _FLOATS), exponent_bias)


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Read `matrix[row, column : column + LANES]`, as floats."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        dtype, address = matrix.dtype, _address(context, builder, signature, args)
        values = builder.load(address, align=dtype.bitwidth // 8, typ=_ELEMENTS[dtype])
        if dtype == types.int16:
            return _from_half(builder, values)
        return builder.sitofp(values, _FLOATS) if dtype == types.int8 else values

    return _vector(matrix, row, column), generate


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Write `matrix[row, column : column + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _as_vector(context, builder, args[3], signature.args[3])
        builder.store(vector, _address(context, builder, signature, args), align=4)

    return types.void(matrix, row, column, value), generate


def _prefetch(builder: Any, address: Any) -> None:
    address = builder.bitcast(address, _FLOATS.as_pointer())
    to_read, keep_close, as_data = _INT(0), _INT(3), _INT(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, keep_close, as_data)


@_intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to fetch the cache line of `matrix[row, column]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _prefetch(builder, _address(context, builder, signature, args, lanes=1))

    return types.void(matrix, row, column), generate


@_intrinsic
def prefetch_item(_: Any, array: Any, index: Any) -> Any:
    """The same for `array[index]`, which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        _prefetch(builder, builder.gep(data, [context.cast(builder, args[1], index, types.intp)]))

    return types.void(array, index), generate


def _operation(emit: Callable[..., Any], arity: int, returns: Any = _vector) -> Callable[..., Any]:
    """Wrap `emit(builder, *vectors)` as an intrinsic of `arity` arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        typed = zip(args, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in typed))

    # Numba reads the arity from the function's own signature.
    typers: dict[int, Callable[..., Any]] = {
        1: lambda _, a: (returns(a), generate),
        2: lambda _, a, b: (returns(a, b), generate),
        3: lambda _, a, b, c: (returns(a, b, c), generate),
        6: lambda _, a, b, c, d, e, f: (returns(a, b, c, d, e, f), generate),
    }
    return _intrinsic(typers[arity])


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, *args: _call(builder, f"llvm.{name}.v{LANES}f32", _FLOATS, *args)


def _select(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _emit_sums(builder: Any, *vectors: Any) -> Any:
    def fold(a: Any, b: Any, lanes: list[int], step: int) -> Any:
        partners = [lane + step for lane in lanes]
        return builder.fadd(_shuffle(builder, a, b, lanes), _shuffle(builder, a, b, partners))

    level = [*vectors, *[ir.Constant(_FLOATS, None)] * (LANES - len(vectors))]
    while len(level) > 2:
        pairs = zip(level[::2], level[1::2], strict=True)
        level = [fold(a, b, [0, 2, 8, 10, 4, 6, 12, 14], 1) for a, b in pairs]
    return fold(level[0], level[1], [0, 1, 2, 3, 8, 9, 10, 11], 4)


def _emit_total(builder: Any, vector: Any) -> Any:
    for step in (4, 2, 1):
        partners = [lane ^ step for lane in range(LANES)]
        vector = builder.fadd(vector, _shuffle(builder, vector, vector, partners))
    return builder.extract_element(vector, _INT(0))


splat = _operation(lambda _, a: a, 1)
add = _operation(ir.IRBuilder.fadd, 2)
subtract = _operation(ir.IRBuilder.fsub, 2)
multiply = _operation(ir.IRBuilder.fmul, 2)
divide = _operation(ir.IRBuilder.fdiv, 2)
fma = _operation(_llvm("fmuladd"), 3)  # a * b + c
absolute = _operation(_llvm("fabs"), 1)
copysign = _operation(_llvm("copysign"), 2)
minimum = _operation(_select("<"), 2)
maximum = _operation(_select(">"), 2)
total = _operation(_emit_total, 1, returns=types.float32)  # The sum of one vector's lanes.
totals = _operation(_emit_sums, 6)  # Six vectors' sums, in the first six lanes.


def padded(size: int) -> int:
    """Round up to whole vectors."""
    return -(-size // LANES) * LANES


def aligned_zeros(n_rows: int, size: int) -> Array:
    """Allocate padded rows that start on a cache line."""
    return zeros_at_cache_line((n_rows, padded(size)), np.float32)


def pad(matrix: Array, size: int | None = None) -> Array:
    """Pad each row, or each of its blocks of `size` columns, to whole vector registers."""
    blocks = matrix.reshape(-1, size or matrix.shape[1])
    result = aligned_zeros(*blocks.shape)
    result[:, : blocks.shape[1]] = blocks
    return result.reshape(len(matrix), matrix.shape[1] // blocks.shape[1] * result.shape[1])


def unpad(matrix: Array, size: int) -> Array:
    return matrix.reshape(-1, padded(size))[:, :size].copy().reshape(len(matrix), -1)


@inline
def prefetch_row(matrix: Array, row: Any) -> None:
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
