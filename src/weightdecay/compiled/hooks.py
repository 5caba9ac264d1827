"""Kernels that call each other by address, so that each is compiled once, whatever it is combined with.

A hook is a kernel that returns nothing. A NamedTuple goes to it by reference, and reads as usual.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from .sizes import emit_fixed, sizes_type_in

_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic
_addresses: dict[tuple[Any, Any], int] = {}


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target, self.sizes = target, sizes_type_in(target)
        super().__init__(f"Reference({target.instance_class.__name__}, {self.sizes})")

    @property
    def key(self) -> Any:
        return self.target


def _as_passed(kind: Any) -> Any:
    return _Reference(kind) if isinstance(kind, types.BaseNamedTuple) else types.unliteral(kind)


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_data_type().as_pointer())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return _as_passed(kind.target[kind.target.fields.index(name)]) if name in kind.target.fields else None


def _load_once(builder: Any, place: Any) -> Any:
    data = builder.load(place)
    data.set_metadata("invariant.load", builder.module.add_metadata([]))  # or each store would force it again
    return data


def _read_attribute(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    position = kind.target.fields.index(name)
    member, place = kind.target[position], cgutils.gep_inbounds(builder, pointer, 0, position)
    if isinstance(member, types.BaseNamedTuple):
        return place
    value = context.data_model_manager[member].from_data(builder, _load_once(builder, place))
    size = kind.sizes and kind.sizes.by_name.get(name)
    return value if size is None else emit_fixed(context, builder, member, value, size)


lower_getattr_generic(_Reference)(_read_attribute)


@_intrinsic
def reference(typing: Any, value: Any) -> Any:
    """A NamedTuple by reference. It lasts as long as the kernel that asks for it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = cgutils.alloca_once_value(builder, context.get_value_as_data(builder, value, values[0]))
        # An empty instruction that LLVM cannot see through, so that no read moves above the writing.
        return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0,~{memory}", [pointer], True)

    return _Reference(value)(value), emit


@_intrinsic
def unchanging(typing: Any, record: Any) -> Any:
    """A copy of a record that the hook in hand never writes to, so that it can stay in registers through a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.ArrayType(ir.IntType(64), record.size // 8)
        source, own = builder.bitcast(values[0], words.as_pointer()), cgutils.alloca_once(builder, words)
        for n in range(words.count):
            word = _load_once(builder, cgutils.gep_inbounds(builder, source, 0, n))
            builder.store(word, cgutils.gep_inbounds(builder, own, 0, n))
        return builder.bitcast(own, values[0].type)

    return record(record), emit


@_intrinsic
def call(typing: Any, hook: Any, *arguments: Any) -> Any:
    """Call the hook at an address. The arguments must have the types that `address` was shown."""
    kinds = [_as_passed(kind) for kind in arguments]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = builder.inttoptr(values[0], context.call_conv.get_function_type(types.none, kinds).as_pointer())
        context.call_conv.call_function(builder, target, types.none, kinds, cgutils.unpack_tuple(builder, values[1]))

    return types.void(hook, types.StarArgTuple.from_types(kinds)), emit


def address(hook: Any, *examples: Any) -> int:
    """Where a hook is, once compiled for arguments like these. It is 0 for no hook."""
    if hook is None:
        return 0
    key = hook, getattr(examples[0], "compiled_for", None)  # the first argument alone may have fixed sizes
    if key not in _addresses:
        signature = tuple(_as_passed(numba.typeof(example)) for example in examples)
        hook.compile(signature)
        compiled = hook.overloads[signature]
        _addresses[key] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return _addresses[key]
