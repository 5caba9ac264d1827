"""Sixteen numbers in single precision, in the room of one `Lanes`. They are for random draws, which need no more.

`Singles` holds floats and `Halves` unsigned integers, with the operators of `Lanes` and `Bits`.
"""

from typing import Any, TypeAlias

from llvmlite import ir

from .vectors import BITS, HALVES, I32, LANES, SINGLES, WIDTH, call_llvm, lanewise

Singles: TypeAlias = Any
Halves: TypeAlias = Any

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), 2 * WIDTH), ir.VectorType(I32, 2 * WIDTH)


def _picked(builder: Any, first: Any, second: Any, places: range) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(places)), list(places)))


def _emit_low_halves(builder: Any, first: Any, second: Any) -> Any:
    return builder.trunc(_picked(builder, first, second, range(2 * WIDTH)), _INTEGERS)


def _widening(name: str, places: range) -> Any:
    doubles = ir.VectorType(ir.DoubleType(), WIDTH)
    return lanewise(name, LANES, [SINGLES], lambda builder, x: builder.fpext(_picked(builder, x, x, places), doubles))


low_halves = lanewise("low_halves", HALVES, [BITS] * 2, _emit_low_halves)
front, back = _widening("front", range(WIDTH)), _widening("back", range(WIDTH, 2 * WIDTH))
sqrt = lanewise("sqrt", SINGLES, [SINGLES], lambda builder, x: call_llvm(builder, "sqrt", x))
value_of = lanewise("value_of", SINGLES, [HALVES], lambda builder, x: builder.uitofp(x, _FLOATS))
as_halves = lanewise("as_halves", HALVES, [SINGLES], lambda builder, x: builder.bitcast(x, _INTEGERS))
as_singles = lanewise("as_singles", SINGLES, [HALVES], lambda builder, x: builder.bitcast(x, _FLOATS))
