"""Types for eight numbers at once, with which a SIMD kernel reads like scalar code.

`Lanes` holds eight floats, `Bits` eight unsigned integers, and `Mask` eight truth values. Operators and functions work
lane by lane, and broadcast a plain number to all lanes. LLVM maps the vectors onto whatever the CPU has.

`load`, `store` and `add_to` work on eight neighbouring entries of an array in C order. Their index gives the first of
those entries, in one of three forms:

- `(a, b, c)`, with a number for every axis, means `array[a, b, c : c + 8]`.
- `(a, b)` or `a`, which omit the last axis, mean `array[a, b, :]` and `array[a, 0, :]`. The last axis must then have
  exactly eight entries.
- `(None, n)` means `array.ravel()[n : n + 8]`.

An index cannot be negative. Bounds are checked only if the environment variable NUMBA_BOUNDSCHECK is 1.
"""

import ctypes
from collections.abc import Callable
from math import prod
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from .indexing import Entry
from .jit import inline
from .vectors import BITS, FUSE, INT32, LANES, MASK, Vector, broadcast, emit_shuffle, intrinsic, llvm_function
from .vectors import WIDTH as WIDTH
from .vectors import vector_function as function

# These types exist only in compiled code, where a type checker cannot follow.
Lanes: TypeAlias = Any
Bits: TypeAlias = Any
Mask: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

_CACHE_LINE_BYTES = 64
_FLOAT32S, _FLOAT64S = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)
_INT64S = ir.VectorType(ir.IntType(64), WIDTH)


# Arrays for kernels, which are made in Python


def padded(count: int) -> int:
    """Return the smallest multiple of WIDTH that is at least `count`."""
    return -(-count // WIDTH) * WIDTH


def aligned_empty(*shape: int, dtype: type = np.float64) -> Array:
    """Return an uninitialised array that starts on a cache line, so that no vector in it straddles two lines."""
    buffer = np.empty(prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE_BYTES, np.uint8)
    start = ctypes.addressof(ctypes.c_char.from_buffer(buffer.data))
    return np.ndarray(shape, dtype, buffer, offset=-start % _CACHE_LINE_BYTES)


def aligned_zeros(*shape: int, dtype: type = np.float64) -> Array:
    """Return an array of zeros that starts on a cache line."""
    array = aligned_empty(*shape, dtype=dtype)
    array.fill(0)
    return array


# Functions of vectors


def _emit_total(builder: Any, x: Any) -> Any:
    for distance in (4, 2, 1):  # The order of the additions is fixed, so that every CPU rounds alike.
        x = builder.fadd(x, emit_shuffle(builder, x, x, [lane ^ distance for lane in range(WIDTH)]))
    return builder.extract_element(x, INT32(0))


def _emit_every(builder: Any, mask: Any) -> Any:
    packed = ir.IntType(WIDTH)
    return builder.icmp_unsigned("==", builder.bitcast(mask, packed), packed(-1))


def _bound_where(comparison: str) -> Callable[..., Any]:
    """Return an emitter that replaces x by a bound in the lanes where `x comparison bound` holds."""
    return lambda builder, x, bound: builder.select(builder.fcmp_ordered(comparison, x, bound), bound, x)


def _emit_rough_inverse_root(builder: Any, x: Any, offset: Any) -> Any:
    root = llvm_function("sqrt")(builder, builder.fptrunc(x, _FLOAT32S))
    denominator = builder.fadd(root, builder.fptrunc(offset, _FLOAT32S))
    return builder.fpext(builder.fdiv(ir.Constant(_FLOAT32S, [1.0] * WIDTH), denominator), _FLOAT64S)


# These do what NumPy's functions of the same names do.
sqrt = function("sqrt", LANES, [LANES], llvm_function("sqrt"))
fabs = function("fabs", LANES, [LANES], llvm_function("fabs"))
floor = function("floor", LANES, [LANES], llvm_function("floor"))
copysign = function("copysign", LANES, [LANES] * 2, llvm_function("copysign"))
where = function("where", LANES, [MASK, LANES, LANES], ir.IRBuilder.select)
# If either argument is NaN, these two return the first. So clipping a value to a bound never hides a failure.
maximum = function("maximum", LANES, [LANES] * 2, _bound_where("<"))
minimum = function("minimum", LANES, [LANES] * 2, _bound_where(">"))
# `splat(x)` has the number x in every lane.
splat = function("splat", LANES, [LANES], lambda builder, x: x)
# `rough_inverse_root(x, offset)` is 1/(√x + offset) in single precision, which is three times as fast as in double.
rough_inverse_root = function("rough_inverse_root", LANES, [LANES] * 2, _emit_rough_inverse_root)
# These return one number: the sum of the lanes, the value in the first lane, and whether a mask is true in all lanes.
total = function("total", types.float64, [LANES], _emit_total)
first_lane = function("first_lane", types.float64, [LANES], lambda builder, x: builder.extract_element(x, INT32(0)))
every = function("every", types.boolean, [MASK], _emit_every)
# These keep the bits of a vector, and only change their type.
as_bits = function("as_bits", BITS, [LANES], lambda builder, x: builder.bitcast(x, _INT64S))
as_lanes = function("as_lanes", LANES, [BITS], lambda builder, x: builder.bitcast(x, _FLOAT64S))


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Return Σ_n coefficients[n] xⁿ, for a vector x and a tuple of plain numbers.

    It uses Estrin's scheme, which combines neighbouring terms in pairs. Unlike the steps of Horner's scheme, those
    pairs do not depend on each other, so the CPU can work on several at once.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power, multiply_add = values[0], llvm_function("fmuladd")
        terms = [broadcast(context, builder, c, types.float64, x) for c in cgutils.unpack_tuple(builder, values[1])]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            unpaired = terms[-1:] if len(terms) % 2 else []
            terms = [multiply_add(builder, high, power, low) for low, high in pairs] + unpaired
            power = builder.fmul(power, power)
        return terms[0]

    return x(x, coefficients), emit


# Reading and writing arrays. An intrinsic that returns None makes numba refuse the types of its arguments.


def _emit_vector_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.bitcast(Entry(context, builder, signature, values).vector_pointer(), vector.as_pointer())


def _vector_type(array: Any) -> Vector:
    """Return the type of vector as which an array is read and written. Single precision is converted to `Lanes`."""
    return LANES if array.dtype == types.float32 else Vector(array.dtype)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return the eight entries of an array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_emit_vector_pointer(context, builder, signature, values), align=4)
        return builder.fpext(vector, _FLOAT64S) if array.dtype == types.float32 else vector

    return (_vector_type(array)(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set the eight entries of an array from `index` on to a vector, or all to one plain number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = broadcast(context, builder, values[2], vector, _vector_type(array))
        pointer = _emit_vector_pointer(context, builder, signature, values)
        builder.store(builder.fptrunc(value, _FLOAT32S) if array.dtype == types.float32 else value, pointer, align=4)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


@intrinsic
def add_to(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add a vector to the eight entries of an array in double precision from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _emit_vector_pointer(context, builder, signature, values)
        builder.store(builder.fadd(builder.load(pointer, align=8), values[2], flags=FUSE), pointer, align=8)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


@intrinsic
def gather(typing: Any, array: Any, row: Any, columns: Any) -> Any:
    """Return `array[row, columns]`, where `columns` is a vector of integers that gives a column for each lane.

    A column beyond the end of the row continues into the following rows. So for a matrix C with n columns,
    `gather(C, 0, i * n + k)` is `C[i, k]`.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row_start, vector = Entry(context, builder, signature, values), ir.Constant(_FLOAT64S, None)
        for lane in map(INT32, range(WIDTH)):
            pointer = row_start.pointer_after(builder.extract_element(values[2], lane))
            vector = builder.insert_element(vector, builder.load(pointer), lane)
        return vector

    return (LANES(array, row, columns), emit) if array.layout == "C" else None


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask the CPU to start bringing the eight entries from `index` on into its cache, since they are needed soon."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.bitcast(_emit_vector_pointer(context, builder, signature, values), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        llvm_prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, second_level_cache, data_not_code = INT32(0), INT32(2), INT32(1)
        builder.call(llvm_prefetch, [pointer, for_reading, second_level_cache, data_not_code])

    return types.void(array, index), emit


@inline
def copy(source: Array, out: Array, count: int) -> None:
    """Copy the first `count` entries of one array into another, whatever their shapes, in whole vectors."""
    for flat in range(0, count, WIDTH):
        store(out, (None, flat), load(source, (None, flat)))


@inline
def fill(out: Array, value: float) -> None:
    """Set all the entries of an array, whose size must be a multiple of WIDTH, to one number."""
    for flat in range(0, out.size, WIDTH):
        store(out, (None, flat), value)
