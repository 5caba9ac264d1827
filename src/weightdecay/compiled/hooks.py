"""Hooks, which are kernels that other kernels call by their address.

A solver does not know which activation or which parts of the learning rule it will meet. If it called them by name, it
would have to be compiled again for every combination. Instead, Python looks up each function with `address` and hands
the solver that integer, and the solver runs it with `call(hook, *arguments)`. So each function is compiled only once.

A hook returns nothing, and writes its results into its arguments. These must have the same types as the examples that
`address` was given. A NamedTuple must be passed as a `reference`, whose fields the hook reads in the usual way. If a
hook raises an exception, so does `call`.
"""

import hashlib
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from .jit import compiler
from .sizes import emit_fixed_size, fixed_sizes_of
from .vectors import intrinsic

call = compiler.call
_addresses: dict[tuple[Any, Any], int] = {}


def address(hook: Any, *examples: Any) -> int:
    """Return the address of a kernel, compiled for arguments of the same types as `examples`, or 0 if it is None.

    A hook must always be given examples of the same types, except that the first may have fixed sizes (see `sizes`).
    """
    if hook is None:
        return 0
    key = hook, getattr(examples[0], "compiled_for", None)
    if key not in _addresses:
        _addresses[key] = hook.address(tuple(_as_passed(numba.typeof(example)) for example in examples))
    return _addresses[key]


class _Reference(types.Type):
    """numba's type for a pointer to a NamedTuple, whose own type is `target`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        # The name must identify the type, since saved kernels go by it. In full it would run to thousands of letters.
        digest = hashlib.sha256(str(target).encode()).hexdigest()[:16]
        super().__init__(f"Reference({target.instance_class.__name__}, {digest})")

    @property
    def key(self) -> Any:
        return self.target


def _as_passed(value_type: Any) -> Any:
    """Return the type with which a hook receives a value of this type."""
    return _Reference(value_type) if isinstance(value_type, types.BaseNamedTuple) else types.unliteral(value_type)


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    """Tells numba that a reference is a plain pointer in LLVM."""

    def __init__(self, manager: Any, reference_type: _Reference) -> None:
        super().__init__(manager, reference_type, manager.lookup(reference_type.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    """Tells numba the type of each field of a reference. An inner NamedTuple is a reference in turn."""

    key = _Reference

    def generic_resolve(self, reference_type: _Reference, name: str) -> Any:
        target = reference_type.target
        return _as_passed(target[target.fields.index(name)]) if name in target.fields else None


def _load_invariant(builder: Any, pointer: Any) -> Any:
    """Emit a load of a value that never changes. Unless told so, LLVM would read it again after every store."""
    value = builder.load(pointer)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _borrowed(context: Any, builder: Any, value_type: Any, value: Any) -> Any:
    """Return the value with its arrays marked as owning no memory, so that numba counts no references to them."""
    if isinstance(value_type, types.Array):
        array = cgutils.create_struct_proxy(value_type)(context, builder, value)
        array.meminfo = ir.Constant(array.meminfo.type, None)
        return array._getvalue()
    if isinstance(value_type, types.BaseTuple):
        for position, member_type in enumerate(value_type):
            member = _borrowed(context, builder, member_type, builder.extract_value(value, position))
            value = builder.insert_value(value, member, position)
    return value


def _emit_field(context: Any, builder: Any, reference_type: _Reference, pointer: Any, name: str) -> Any:
    """Emit the code that reads a field of a reference, with its size as a constant if that is fixed."""
    target = reference_type.target
    position = target.fields.index(name)
    field_type, field_pointer = target[position], cgutils.gep_inbounds(builder, pointer, 0, position)
    if isinstance(field_type, types.BaseNamedTuple):
        return field_pointer
    value = _borrowed(context, builder, field_type, _load_invariant(builder, field_pointer))
    size = fixed_sizes_of(target).get(name)
    return value if size is None else emit_fixed_size(context, builder, field_type, value, size)


lower_getattr_generic(_Reference)(_emit_field)


@intrinsic
def reference(typing: Any, named_tuple: Any) -> Any:
    """Return a reference to a NamedTuple. It is valid until the function that asked for it returns."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = cgutils.alloca_once_value(builder, values[0])
        # The fields are read as values that never change, so LLVM could move a read ahead of the store above. Passing
        # the pointer through an empty piece of assembly, which LLVM cannot see through, prevents that.
        return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0,~{memory}", [pointer], True)

    return _Reference(named_tuple)(named_tuple), emit


@intrinsic
def unchanging(typing: Any, record: Any) -> Any:
    """Return a copy of a NumPy record, whose fields can then stay in registers throughout a loop.

    The hook that asks for the copy must not write to the original.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.ArrayType(ir.IntType(64), record.size // 8)
        original, copy = builder.bitcast(values[0], words.as_pointer()), cgutils.alloca_once(builder, words)
        for n in range(words.count):
            word = _load_invariant(builder, cgutils.gep_inbounds(builder, original, 0, n))
            builder.store(word, cgutils.gep_inbounds(builder, copy, 0, n))
        return builder.bitcast(copy, values[0].type)

    return record(record), emit
