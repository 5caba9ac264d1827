"""Compiling a kernel for one set of sizes, so that its loops unroll and its addresses are constants.

A NamedTuple takes part through a field `compiled_for`, which is None for the kernel that serves all sizes.
The source is the same for both. Only what a kernel reads through a `hooks.reference` becomes a constant.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from math import prod
from typing import Any, TypeVar, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

Holder = TypeVar("Holder", bound=Any)


@dataclass(frozen=True)
class Sizes:
    """Integers, shapes and inner `Sizes`, each with its field's name."""

    named: tuple[tuple[str, Any], ...]

    @property
    def _numba_type_(self) -> Any:
        return _SizesType(self)


class _SizesType(types.Dummy):
    """The type holds the sizes, and a value holds nothing."""

    def __init__(self, sizes: Sizes) -> None:
        self.by_name = dict(sizes.named)
        super().__init__(f"Sizes{hashlib.sha256(repr(sizes).encode()).hexdigest()[:16]}")


register_model(_SizesType)(models.OpaqueModel)
unbox(_SizesType)(lambda kind, value, unboxer: NativeValue(unboxer.context.get_dummy_value()))


def with_fixed_sizes(holder: Holder, integers: Collection[str]) -> Holder:
    """Fix those integers and the shape of every array, in inner NamedTuples too. None may be replaced afterwards."""
    members = holder._asdict()
    inner: dict[str, Any] = {
        name: with_fixed_sizes(value, integers) for name, value in members.items() if isinstance(value, tuple)
    }
    named = (
        *((name, int(value)) for name, value in members.items() if name in integers),
        *((name, value.shape) for name, value in members.items() if isinstance(value, np.ndarray)),
        *((name, value.compiled_for) for name, value in inner.items()),
    )
    return cast(Holder, holder._replace(**inner, compiled_for=Sizes(named)))


def sizes_type_in(kind: Any) -> Any:
    """Of the type of a NamedTuple with fixed sizes. For any other it is None."""
    members = kind if isinstance(kind, types.BaseNamedTuple) else ()
    return next((member for member in members if isinstance(member, _SizesType)), None)


def emit_fixed(context: Any, builder: Any, kind: Any, value: Any, size: Any) -> Any:
    """An integer or a C-ordered array, with its size as a constant."""
    if not isinstance(kind, types.Array):
        return context.get_constant(kind, size)
    given, fixed = context.make_array(kind)(context, builder, value), context.make_array(kind)(context, builder)
    itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [itemsize * prod(size[axis + 1 :]) for axis in range(len(size))]
    shape, strides = ([cgutils.intp_t(number) for number in numbers] for numbers in (size, strides))
    return populate_array(fixed, given.data, shape, strides, itemsize, meminfo=None)._getvalue()
