"""Vectors of sixteen 32-bit numbers, which take the same room and time as the eight numbers of a `Lanes`.

They serve to draw random numbers, for which single precision is enough. `Lanes32` holds floats and `Bits32` holds
unsigned integers. Both have the arithmetic operators of `Lanes` and `Bits`.
"""

from typing import Any, TypeAlias

from llvmlite import ir

from .vectors import BITS, BITS32, INT32, LANES, LANES32, WIDTH, emit_shuffle, llvm_function, vector_function

# These types exist only in compiled code, where a type checker cannot follow.
Lanes32: TypeAlias = Any
Bits32: TypeAlias = Any

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), 2 * WIDTH), ir.VectorType(INT32, 2 * WIDTH)


def _emit_low_bits(builder: Any, first: Any, second: Any) -> Any:
    return builder.trunc(emit_shuffle(builder, first, second, list(range(2 * WIDTH))), _INTEGERS)


def _eight_lanes_from(start: int, name: str) -> Any:
    """Return the function that converts the eight lanes from `start` on to double precision."""

    def emit(builder: Any, x: Any) -> Any:
        chosen = emit_shuffle(builder, x, x, list(range(start, start + WIDTH)))
        return builder.fpext(chosen, ir.VectorType(ir.DoubleType(), WIDTH))

    return vector_function(name, LANES, [LANES32], emit)


# `low_bits(first, second)` joins two `Bits` into one `Bits32`, and keeps the low 32 bits of each lane.
low_bits = vector_function("low_bits", BITS32, [BITS] * 2, _emit_low_bits)
# These return the first eight and the last eight lanes as `Lanes`.
first_half, second_half = _eight_lanes_from(0, "first_half"), _eight_lanes_from(WIDTH, "second_half")
sqrt = vector_function("sqrt", LANES32, [LANES32], llvm_function("sqrt"))
# `to_float` converts the value of an integer, whereas the other two keep the bits and only change their type.
to_float = vector_function("to_float", LANES32, [BITS32], lambda builder, x: builder.uitofp(x, _FLOATS))
as_bits = vector_function("as_bits", BITS32, [LANES32], lambda builder, x: builder.bitcast(x, _INTEGERS))
as_lanes = vector_function("as_lanes", LANES32, [BITS32], lambda builder, x: builder.bitcast(x, _FLOATS))
