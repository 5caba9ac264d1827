"""A numba type for eight numbers at once, so that a SIMD kernel reads like scalar code.

`Lanes` holds floats, `Bits` unsigned integers and `Mask` truth values. Operators work lane by
lane and spread a plain number over all lanes. LLVM maps the vectors onto whatever the CPU has.
"""

import ctypes
from collections.abc import Callable
from itertools import zip_longest
from math import prod
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from .jit import inline
from .vectors import BITS, FUSE, I32, LANES, MASK, Vector, call_llvm, lanewise, spread
from .vectors import WIDTH as WIDTH

# These exist only in compiled code, where a type checker cannot follow.
Lanes: TypeAlias = Any
Bits: TypeAlias = Any
Mask: TypeAlias = Any
Array: TypeAlias = NDArray[Any]


def padded(count: int) -> int:
    """Round up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def aligned_empty(*shape: int, dtype: type = np.float64) -> Array:
    """An array that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, buffer, -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % 64)


def aligned_zeros(*shape: int, dtype: type = np.float64) -> Array:
    array = aligned_empty(*shape, dtype=dtype)
    array.fill(0)
    return array


def _emit_total(builder: Any, x: Any) -> Any:
    for half in (4, 2, 1):  # a fixed order, so that every CPU rounds alike
        order = ir.Constant(ir.VectorType(I32, WIDTH), [lane ^ half for lane in range(WIDTH)])
        x = builder.fadd(x, builder.shuffle_vector(x, x, order))
    return builder.extract_element(x, I32(0))


def _emit_every(builder: Any, mask: Any) -> Any:
    packed = ir.IntType(WIDTH)
    return builder.icmp_unsigned("==", builder.bitcast(mask, packed), packed(-1))


def _emit_choice(symbol: str) -> Callable[..., Any]:
    # Keep the first operand if it is NaN, so that clipping never hides a failure.
    return lambda builder, x, bound: builder.select(builder.fcmp_ordered(symbol, x, bound), bound, x)


def _emit_rough_inverse_root(builder: Any, x: Any, offset: Any) -> Any:
    size = builder.fadd(call_llvm(builder, "sqrt", builder.fptrunc(x, _SINGLES)), builder.fptrunc(offset, _SINGLES))
    return builder.fpext(builder.fdiv(ir.Constant(_SINGLES, [1.0] * WIDTH), size), x.type)


_SINGLES = ir.VectorType(ir.FloatType(), WIDTH)
_DOUBLES, _WORDS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)

splat = lanewise("splat", LANES, [LANES], lambda builder, x: x)
sqrt = lanewise("sqrt", LANES, [LANES], lambda builder, x: call_llvm(builder, "sqrt", x))
# 1/(√x + offset) in single precision, which is three times as fast
rough_inverse_root = lanewise("rough_inverse_root", LANES, [LANES] * 2, _emit_rough_inverse_root)
fabs = lanewise("fabs", LANES, [LANES], lambda builder, x: call_llvm(builder, "fabs", x))
floor = lanewise("floor", LANES, [LANES], lambda builder, x: call_llvm(builder, "floor", x))
copysign = lanewise("copysign", LANES, [LANES] * 2, lambda builder, x, y: call_llvm(builder, "copysign", x, y))
maximum = lanewise("maximum", LANES, [LANES] * 2, _emit_choice("<"))
minimum = lanewise("minimum", LANES, [LANES] * 2, _emit_choice(">"))
where = lanewise("where", LANES, [MASK, LANES, LANES], ir.IRBuilder.select)
total = lanewise("total", types.float64, [LANES], _emit_total)
first_lane = lanewise("first_lane", types.float64, [LANES], lambda builder, x: builder.extract_element(x, I32(0)))
every = lanewise("every", types.boolean, [MASK], _emit_every)
as_bits = lanewise("as_bits", BITS, [LANES], lambda builder, x: builder.bitcast(x, _WORDS))
as_lanes = lanewise("as_lanes", LANES, [BITS], lambda builder, x: builder.bitcast(x, _DOUBLES))

_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes_last: bool = True) -> Any:
    """Point at `array[index]`. (None, n) is entry n in C order.

    An omitted last index is zero. With `lanes_last` that axis must have WIDTH entries, which spares a product.
    """
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple) and index_type[0] == types.none:
        return builder.gep(array.data, [builder.extract_value(values[1], 1)])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        parts = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    shape = cgutils.unpack_tuple(builder, array.shape)
    if len(index) < len(shape) and lanes_last:
        shape[-1] = shape[-1].type(WIDTH)
    offset = index[0]
    for position, size in zip_longest(index[1:], shape[1:], fillvalue=offset.type(0)):
        offset = builder.add(builder.mul(offset, size, flags=["nsw"]), position, flags=["nsw"])
    return builder.gep(array.data, [offset], inbounds=True)


def _vector_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.bitcast(_address(context, builder, signature, values), vector.as_pointer())


def _vector_of(array: Any) -> Vector:
    """An array in single precision is read and written as `Lanes` too."""
    return LANES if array.dtype == types.float32 else Vector(array.dtype)


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The eight entries of a C-ordered array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_vector_address(context, builder, signature, values), align=4)
        return builder.fpext(vector, _DOUBLES) if array.dtype == types.float32 else vector

    return (_vector_of(array)(array, index), emit) if array.layout == "C" else None


@_intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set the eight entries of a C-ordered array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = spread(context, builder, values[2], vector, _vector_of(array))
        place = _vector_address(context, builder, signature, values)
        builder.store(builder.fptrunc(value, _SINGLES) if array.dtype == types.float32 else value, place, align=4)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


@_intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an entry into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, *map(I32, (0, 2, 1))]
        )

    return types.void(array, index), emit


@_intrinsic
def add_to(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add to the eight entries of a C-ordered float array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _vector_address(context, builder, signature, values)
        builder.store(builder.fadd(builder.load(address, align=8), values[2], flags=FUSE), address, align=8)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


@_intrinsic
def gather(typing: Any, array: Any, row: Any, columns: Any) -> Any:
    """`array[row, columns]`, with a column for each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, signature, values, lanes_last=False)
        vector = ir.Constant(_DOUBLES, None)
        for lane in map(I32, range(WIDTH)):
            entry = builder.load(builder.gep(start, [builder.extract_element(values[2], lane)]))
            vector = builder.insert_element(vector, entry, lane)
        return vector

    return (LANES(array, row, columns), emit) if array.layout == "C" else None


@inline
def copy(source: Array, out: Array, count: int) -> None:
    """The first `count` entries of one C-ordered array into another, whatever their shapes."""
    for flat in range(0, count, WIDTH):
        store(out, (None, flat), load(source, (None, flat)))


@inline
def fill(out: Array, value: float) -> None:
    for flat in range(0, out.size, WIDTH):
        store(out, (None, flat), value)


@_intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Σ coefficients[n] xⁿ by Estrin's scheme, whose short chains keep the CPU busy."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        power = values[0]
        terms = [spread(context, builder, c, types.float64, x) for c in cgutils.unpack_tuple(builder, values[1])]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [call_llvm(builder, "fmuladd", high, power, low) for low, high in pairs] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return x(x, coefficients), emit
