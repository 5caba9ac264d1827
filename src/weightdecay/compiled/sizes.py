"""Compiling a kernel for one set of sizes, so that LLVM can unroll its loops and compute its offsets in advance.

A NamedTuple takes part by having a field `compiled_for`. While that is None, one compiled kernel serves all sizes.
`with_fixed_sizes` sets it to a value whose numba type holds the sizes, and numba compiles a kernel afresh for each new
type. The source of the kernel stays the same. Only the fields that it reads through a `hooks.reference` become
constants.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from math import prod
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

AnyNamedTuple = TypeVar("AnyNamedTuple", bound=Any)


@dataclass(frozen=True)
class Sizes:
    """The fixed sizes of a NamedTuple, as pairs of a field's name and an integer, a shape or the inner `Sizes`."""

    by_field: tuple[tuple[str, Any], ...]


def with_fixed_sizes(named_tuple: AnyNamedTuple, integers: Collection[str]) -> AnyNamedTuple:
    """Return a copy of a NamedTuple for which kernels are compiled with its present sizes as constants.

    The sizes are the fields named in `integers` and the shapes of all arrays, in inner NamedTuples too. The arrays must
    be in C order. None of these sizes may be changed afterwards.
    """
    fields = named_tuple._asdict()
    inner: dict[str, Any] = {
        name: with_fixed_sizes(value, integers) for name, value in fields.items() if isinstance(value, tuple)
    }
    by_field = (
        *((name, int(value)) for name, value in fields.items() if name in integers),
        *((name, value.shape) for name, value in fields.items() if isinstance(value, np.ndarray)),
        *((name, value.compiled_for) for name, value in inner.items()),
    )
    return cast(AnyNamedTuple, named_tuple._replace(**inner, compiled_for=Sizes(by_field)))


class _SizesType(types.Type):
    """numba's type for one value of `Sizes`. The type holds the sizes, so nothing needs to be passed at run time."""

    def __init__(self, sizes: Sizes) -> None:
        self.by_field = dict(sizes.by_field)
        super().__init__(f"Sizes{hashlib.sha256(repr(sizes).encode()).hexdigest()[:16]}")


typeof_impl.register(Sizes)(lambda sizes, context: _SizesType(sizes))
register_model(_SizesType)(models.OpaqueModel)
unbox(_SizesType)(lambda sizes_type, sizes, unboxer: NativeValue(ir.Constant(cgutils.voidptr_t, None)))


def fixed_sizes_of(value_type: Any) -> dict[str, Any]:
    """Return the fixed size of each field, given numba's type for a NamedTuple. Any other type has none."""
    field_types = value_type if isinstance(value_type, types.BaseNamedTuple) else ()
    return next((field.by_field for field in field_types if isinstance(field, _SizesType)), {})


def emit_fixed_size(context: Any, builder: Any, value_type: Any, value: Any, size: Any) -> Any:
    """Emit the constant `size` in place of an integer, or an array whose shape is the constant `size`."""
    if not isinstance(value_type, types.Array):
        return ir.Constant(value.type, size)
    array = cgutils.create_struct_proxy(value_type)(context, builder, value)
    itemsize = context.get_abi_sizeof(context.get_data_type(value_type.dtype))
    array.itemsize = ir.Constant(array.itemsize.type, itemsize)
    array.nitems = ir.Constant(array.nitems.type, prod(size))
    array.shape = ir.Constant(array.shape.type, size)
    array.strides = ir.Constant(array.strides.type, [itemsize * prod(size[axis + 1 :]) for axis in range(len(size))])
    return array._getvalue()
