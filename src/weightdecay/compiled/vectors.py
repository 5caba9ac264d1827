"""Teaching numba LLVM's vectors: their types, their operators, and a way to give them functions."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8


class Vector(types.Type):
    def __init__(self, element: Any, count: int = WIDTH) -> None:
        self.element, self.count = element, count
        super().__init__(f"{element}x{count}")


LANES, BITS, MASK = Vector(types.float64), Vector(types.uint64), Vector(types.boolean)
SINGLES, HALVES = Vector(types.float32, 2 * WIDTH), Vector(types.uint32, 2 * WIDTH)
I32 = ir.IntType(32)
FUSE = ("contract",)  # allow fused multiply-adds, and nothing else that changes rounding


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def spread(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = ir.Constant(context.get_value_type(target), None)
    first = builder.insert_element(empty, context.cast(builder, value, source, target.element), I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(I32, target.count), None))


def _define(operations: list[Any], emitters: dict[Vector, Any], result: Any = None) -> None:
    """Teach numba a binary operator, given how to emit it for each type of vector."""

    def typer(left: Any, right: Any) -> Any:
        vector, other = (left, right) if left in emitters else (right, left)
        if vector in emitters and (other == vector or isinstance(other, types.Number)):
            return result or vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        pairs = zip(values, signature.args, strict=True)
        return emitters[vector](builder, *(spread(context, builder, *pair, vector) for pair in pairs))

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
            lower_builtin(operation, *kinds)(lower)


def _instruction(name: str, *leading: str, **options: Any) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(*leading, a, b, **options)


def _arithmetic(name: str) -> dict[Vector, Any]:
    # Whether a product is fused depends on the code around it. In single precision that would show.
    floats = {LANES: _instruction(f"f{name}", flags=FUSE), SINGLES: _instruction(f"f{name}")}
    return floats | _on_integers(name)


def _on_integers(name: str) -> dict[Vector, Any]:
    return dict.fromkeys((BITS, HALVES), _instruction(name))


for _name, _emitters in {
    "add": _arithmetic("add"),
    "sub": _arithmetic("sub"),
    "mul": _arithmetic("mul"),
    "truediv": dict.fromkeys((LANES, SINGLES), _instruction("fdiv")),
    "lshift": _on_integers("shl"),
    "rshift": _on_integers("lshr"),
    "xor": _on_integers("xor"),
    "and": _on_integers("and_") | {MASK: _instruction("and_")},
    "or": _on_integers("or_") | {MASK: _instruction("or_")},
}.items():
    _define([getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")], _emitters)

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define([getattr(operator, _name)], {LANES: _instruction("fcmp_ordered", _symbol)}, MASK)


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    suffix = f"v{values[0].type.count}{values[0].type.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), values)


def lanewise(name: str, result: Any, operands: list[Vector], emit: Callable[..., Any]) -> Any:
    """A compiled function of vectors, which also takes plain numbers in their place."""

    def stub(*values: Any) -> Any:
        raise TypeError(f"{name} works in compiled code only")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        triples = zip(values, signature.args, operands, strict=True)
        return emit(builder, *(spread(context, builder, *triple) for triple in triples))

    typers = [lambda a: result, lambda a, b: result, lambda a, b, c: result]
    stub.__name__ = name
    type_callable(stub)(lambda context: typers[len(operands) - 1])
    lower_builtin(stub, *[types.Any] * len(operands))(lower)
    return stub
