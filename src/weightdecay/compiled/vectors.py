"""Teaching numba about LLVM's vectors: their types, their operators, and a way to define functions on them.

Kernels use these through `lanes` and `float32`. A function whose name begins with `emit` runs while a kernel is being
compiled. It does not compute a result, but writes the LLVM instructions that will, with llvmlite's `builder`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8  # the number of lanes in a vector of 64-bit numbers
INT32 = ir.IntType(32)
FUSE = ("contract",)  # This flag allows fused multiply-adds, and nothing else that changes rounding.

# This is numba's decorator for a function that emits its own instructions, with a type that mypy accepts.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


class Vector(types.Type):
    """numba's type for `count` numbers of the type `element`, on which the CPU operates at once."""

    def __init__(self, element: Any, count: int = WIDTH) -> None:
        self.element, self.count = element, count
        super().__init__(f"{element}x{count}")


LANES, BITS, MASK = Vector(types.float64), Vector(types.uint64), Vector(types.boolean)
LANES32, BITS32 = Vector(types.float32, 2 * WIDTH), Vector(types.uint32, 2 * WIDTH)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """Tells numba which of LLVM's types represents a `Vector`."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def broadcast(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    """Emit a vector that has a plain number in every lane. A value that is a vector already is returned as it is."""
    if isinstance(value_type, Vector):
        return value
    zeros = ir.Constant(context.get_value_type(vector), None)
    in_first_lane = builder.insert_element(zeros, context.cast(builder, value, value_type, vector.element), INT32(0))
    return emit_shuffle(builder, in_first_lane, zeros, [0] * vector.count)


def emit_shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """Emit a vector of the chosen lanes of two vectors. The lanes of the second are numbered on from the first's."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes))


def llvm_function(name: str) -> Callable[..., Any]:
    """Return an emitter for one of LLVM's built-in functions on vectors of floats, such as `sqrt`."""

    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        function_type = ir.FunctionType(vector, [value.type for value in values])
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), values)

    return emit


def vector_function(name: str, result: Any, operands: list[Vector], emit: Callable[..., Any]) -> Any:
    """Return a function of one to three vectors for use in compiled code, given its types and its emitter.

    The function also accepts a plain number in place of any vector.
    """

    def function(*values: Any) -> Any:
        raise TypeError(f"{name} works in compiled code only")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = zip(values, signature.args, operands, strict=True)
        return emit(builder, *(broadcast(context, builder, *argument) for argument in arguments))

    # numba learns the number of arguments from the signature of the function that gives the result's type.
    result_types = [lambda a: result, lambda a, b: result, lambda a, b, c: result]
    function.__name__ = name
    type_callable(function)(lambda context: result_types[len(operands) - 1])
    lower_builtin(function, *[types.Any] * len(operands))(lower)
    return function


def _define_operator(operation: Any, emitters: dict[Vector, Any], result: Vector | None = None) -> None:
    """Define a binary operator between two vectors of one type, or between a vector and a plain number.

    `emitters` has an entry for each type of vector that supports it. The result has that type too, unless it is given.
    """

    def result_type(left: Any, right: Any) -> Any:
        vector, other = (left, right) if left in emitters else (right, left)
        if vector in emitters and (other == vector or isinstance(other, types.Number)):
            return result or vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(argument for argument in signature.args if isinstance(argument, Vector))
        operands = zip(values, signature.args, strict=True)
        return emitters[vector](builder, *(broadcast(context, builder, *operand, vector) for operand in operands))

    type_callable(operation)(lambda context: result_type)
    for operand_types in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        lower_builtin(operation, *operand_types)(lower)


def _instruction(name: str, *leading: str, **options: Any) -> Callable[..., Any]:
    """Return an emitter for the instruction with two operands that llvmlite's builder knows by this name."""
    return lambda builder, a, b: getattr(builder, name)(*leading, a, b, **options)


def _on_integers(name: str) -> dict[Vector, Any]:
    """Return the emitters of an instruction for both types of vectors of integers."""
    return dict.fromkeys((BITS, BITS32), _instruction(name))


def _on_numbers(name: str) -> dict[Vector, Any]:
    """Return the emitters of an arithmetic instruction for vectors of floats and of integers."""
    # Whether LLVM fuses a product with a sum depends on the surrounding code and on the CPU. In single precision the
    # difference would be large enough to show in results, so it is allowed in double precision only.
    on_floats = {LANES: _instruction(f"f{name}", flags=FUSE), LANES32: _instruction(f"f{name}")}
    return on_floats | _on_integers(name)


for _name, _emitters in {
    "add": _on_numbers("add"),
    "sub": _on_numbers("sub"),
    "mul": _on_numbers("mul"),
    "truediv": dict.fromkeys((LANES, LANES32), _instruction("fdiv")),
    "lshift": _on_integers("shl"),
    "rshift": _on_integers("lshr"),
    "xor": _on_integers("xor"),
    "and": _on_integers("and_") | {MASK: _instruction("and_")},
    "or": _on_integers("or_") | {MASK: _instruction("or_")},
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _emitters)
    _define_operator(getattr(operator, f"__i{_name}__"), _emitters)

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define_operator(getattr(operator, _name), {LANES: _instruction("fcmp_ordered", _symbol)}, MASK)
