"""A numba type for eight numbers at once, so that a SIMD kernel reads like scalar code.

`Lanes` holds floats, `Bits` unsigned integers and `Mask` truth values. Operators work lane by
lane and spread a plain number over all lanes. LLVM maps the vectors onto whatever the CPU has.
"""

import ctypes
import operator
from collections.abc import Callable
from math import prod
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from .jit import inline

WIDTH = 8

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


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{element}x{WIDTH}")


_LANES, _BITS, _MASK = _Vector(types.float64), _Vector(types.uint64), _Vector(types.boolean)
_I32 = ir.IntType(32)
_FUSE = ("contract",)  # allow fused multiply-adds, and nothing else that changes rounding


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


def _spread(context: Any, builder: Any, value: Any, source: Any, target: _Vector) -> Any:
    if isinstance(source, _Vector):
        return value
    empty = ir.Constant(context.get_value_type(target), None)
    first = builder.insert_element(empty, context.cast(builder, value, source, target.element), _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, WIDTH), None))


def _define(operations: list[Any], emitters: dict[_Vector, Any], result: Any = None) -> None:
    """Teach numba a binary operator, given how to emit it for each type of vector."""

    def typer(left: Any, right: Any) -> Any:
        vector, other = (left, right) if left in emitters else (right, left)
        if vector in emitters and (other == vector or isinstance(other, types.Number)):
            return result or vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, _Vector))
        pairs = zip(values, signature.args, strict=True)
        return emitters[vector](builder, *(_spread(context, builder, *pair, vector) for pair in pairs))

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for kinds in [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]:
            lower_builtin(operation, *kinds)(lower)


def _instruction(name: str, *leading: str, **options: Any) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(*leading, a, b, **options)


for _name, _emitters in {
    "add": {_LANES: _instruction("fadd", flags=_FUSE), _BITS: _instruction("add")},
    "sub": {_LANES: _instruction("fsub", flags=_FUSE), _BITS: _instruction("sub")},
    "mul": {_LANES: _instruction("fmul", flags=_FUSE), _BITS: _instruction("mul")},
    "truediv": {_LANES: _instruction("fdiv")},
    "lshift": {_BITS: _instruction("shl")},
    "rshift": {_BITS: _instruction("lshr")},
    "xor": {_BITS: _instruction("xor")},
    "and": {_BITS: _instruction("and_"), _MASK: _instruction("and_")},
    "or": {_BITS: _instruction("or_"), _MASK: _instruction("or_")},
}.items():
    _define([getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")], _emitters)

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define([getattr(operator, _name)], {_LANES: _instruction("fcmp_ordered", _symbol)}, _MASK)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), values)


def _lanewise(name: str, result: Any, operands: list[_Vector], emit: Callable[..., Any]) -> Any:
    """A compiled function of vectors, which also takes plain numbers in their place."""

    def stub(*values: Any) -> Any:
        raise TypeError(f"{name} works in compiled code only")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        triples = zip(values, signature.args, operands, strict=True)
        return emit(builder, *(_spread(context, builder, *triple) for triple in triples))

    typers = [lambda a: result, lambda a, b: result, lambda a, b, c: result]
    stub.__name__ = name
    type_callable(stub)(lambda context: typers[len(operands) - 1])
    lower_builtin(stub, *[types.Any] * len(operands))(lower)
    return stub


def _emit_total(builder: Any, x: Any) -> Any:
    for half in (4, 2, 1):  # a fixed order, so that every CPU rounds alike
        order = ir.Constant(ir.VectorType(_I32, WIDTH), [lane ^ half for lane in range(WIDTH)])
        x = builder.fadd(x, builder.shuffle_vector(x, x, order))
    return builder.extract_element(x, _I32(0))


def _emit_every(builder: Any, mask: Any) -> Any:
    packed = ir.IntType(WIDTH)
    return builder.icmp_unsigned("==", builder.bitcast(mask, packed), packed(-1))


def _emit_choice(symbol: str) -> Callable[..., Any]:
    # Keep the first operand if it is NaN, so that clipping never hides a failure.
    return lambda builder, x, bound: builder.select(builder.fcmp_ordered(symbol, x, bound), bound, x)


def _emit_rough_inverse_root(builder: Any, x: Any, offset: Any) -> Any:
    root = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_SINGLES, [_SINGLES]), f"llvm.sqrt.v{WIDTH}f32"
    )
    size = builder.fadd(builder.call(root, [builder.fptrunc(x, _SINGLES)]), builder.fptrunc(offset, _SINGLES))
    return builder.fpext(builder.fdiv(ir.Constant(_SINGLES, [1.0] * WIDTH), size), x.type)


_SINGLES = ir.VectorType(ir.FloatType(), WIDTH)
_DOUBLES, _WORDS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)

splat = _lanewise("splat", _LANES, [_LANES], lambda builder, x: x)
sqrt = _lanewise("sqrt", _LANES, [_LANES], lambda builder, x: _call(builder, "sqrt", x))
# 1/(√x + offset) in single precision, which is three times as fast
rough_inverse_root = _lanewise("rough_inverse_root", _LANES, [_LANES] * 2, _emit_rough_inverse_root)
fabs = _lanewise("fabs", _LANES, [_LANES], lambda builder, x: _call(builder, "fabs", x))
floor = _lanewise("floor", _LANES, [_LANES], lambda builder, x: _call(builder, "floor", x))
copysign = _lanewise("copysign", _LANES, [_LANES] * 2, lambda builder, x, y: _call(builder, "copysign", x, y))
maximum = _lanewise("maximum", _LANES, [_LANES] * 2, _emit_choice("<"))
minimum = _lanewise("minimum", _LANES, [_LANES] * 2, _emit_choice(">"))
where = _lanewise("where", _LANES, [_MASK, _LANES, _LANES], ir.IRBuilder.select)
total = _lanewise("total", types.float64, [_LANES], _emit_total)
first_lane = _lanewise("first_lane", types.float64, [_LANES], lambda builder, x: builder.extract_element(x, _I32(0)))
every = _lanewise("every", types.boolean, [_MASK], _emit_every)
as_bits = _lanewise("as_bits", _BITS, [_LANES], lambda builder, x: builder.bitcast(x, _WORDS))
as_lanes = _lanewise("as_lanes", _LANES, [_BITS], lambda builder, x: builder.bitcast(x, _DOUBLES))

_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Point at `array[index]`, taking an omitted last index as zero. (None, n) is entry n in C order."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple) and index_type[0] == types.none:
        return builder.gep(array.data, [builder.extract_value(values[1], 1)])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    else:
        parts = zip([values[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _vector_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = context.get_value_type(_Vector(signature.args[0].dtype))
    return builder.bitcast(_address(context, builder, signature, values), vector.as_pointer())


def _vector_of(array: Any) -> _Vector:
    """An array in single precision is read and written as `Lanes` too."""
    return _LANES if array.dtype == types.float32 else _Vector(array.dtype)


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
        value = _spread(context, builder, values[2], vector, _vector_of(array))
        place = _vector_address(context, builder, signature, values)
        builder.store(builder.fptrunc(value, _SINGLES) if array.dtype == types.float32 else value, place, align=4)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


@_intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an entry into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, *map(_I32, (0, 2, 1))]
        )

    return types.void(array, index), emit


@_intrinsic
def add_to(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add to the eight entries of a C-ordered float array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _vector_address(context, builder, signature, values)
        builder.store(builder.fadd(builder.load(address, align=8), values[2], flags=_FUSE), address, align=8)

    return (types.void(array, index, vector), emit) if array.layout == "C" else None


@_intrinsic
def gather(typing: Any, array: Any, row: Any, columns: Any) -> Any:
    """`array[row, columns]`, with a column for each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, signature, values)
        vector = ir.Constant(_DOUBLES, None)
        for lane in map(_I32, range(WIDTH)):
            entry = builder.load(builder.gep(start, [builder.extract_element(values[2], lane)]))
            vector = builder.insert_element(vector, entry, lane)
        return vector

    return (_LANES(array, row, columns), emit) if array.layout == "C" else None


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
        terms = [_spread(context, builder, c, types.float64, _LANES) for c in cgutils.unpack_tuple(builder, values[1])]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [_call(builder, "fmuladd", high, power, low) for low, high in pairs] + odd_one
            power = builder.fmul(power, power)
        return terms[0]

    return _LANES(x, coefficients), emit
