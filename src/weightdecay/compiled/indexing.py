"""Finding the entries of an array that `lanes` reads or writes, and checking their bounds if that is asked for.

With the environment variable NUMBA_BOUNDSCHECK set to 1, numba checks ordinary indexing, and this module checks the
indexing of vectors. Either raises an IndexError. Otherwise no check is compiled in.
"""

from typing import Any

import numba
from numba import types
from numba.core import cgutils

from .vectors import WIDTH

BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)


class Entry:
    """The entry `array[index]` of an array in C order, while the code that uses it is being emitted.

    It is made from the arguments of an intrinsic, of which the first two must be the array and the index. The forms
    that an index can take are described in `lanes`.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        array_type, index_type = signature.args[:2]
        array = cgutils.create_struct_proxy(array_type)(context, builder, values[0])
        if isinstance(index_type, types.BaseTuple):
            parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
        else:
            parts = [(values[1], index_type)]
        is_flat = parts[0][1] == types.none
        self.data, self.size = array.data, array.nitems
        self.shape = [array.nitems] if is_flat else cgutils.unpack_tuple(builder, array.shape)
        self.index = [context.cast(builder, *part, types.intp) for part in (parts[1:] if is_flat else parts)]

    def vector_pointer(self) -> Any:
        """Emit a pointer to the entry, which is the first of the WIDTH entries of a vector."""
        shape, width = self.shape, cgutils.intp_t(WIDTH)
        if len(self.index) < len(shape):
            self._require("==", shape[-1], width, "an index omits a last axis that does not have eight entries")
            shape = [*shape[:-1], width]  # As a constant, the length saves a multiplication.
        index = self._full_index()
        self._require_inside(index)
        self._require("<=", self.builder.add(index[-1], width), shape[-1], "a vector ends beyond the last axis")
        return self.builder.gep(self.data, [self._offset(index, shape)], inbounds=True)

    def pointer_after(self, distance: Any) -> Any:
        """Emit a pointer to the entry that comes `distance` places after this one in C order."""
        builder, index = self.builder, self._full_index()
        self._require_inside(index)
        offset = self._offset(index, self.shape)
        self._require("<", distance, builder.sub(self.size, offset), "a gathered entry is out of bounds")
        return builder.gep(builder.gep(self.data, [offset], inbounds=True), [distance])

    def _full_index(self) -> list[Any]:
        """Return the index, with 0 for each axis that it omits."""
        return self.index + [cgutils.intp_t(0)] * (len(self.shape) - len(self.index))

    def _offset(self, index: list[Any], shape: list[Any]) -> Any:
        """Emit an entry's place in C order, which is (index[0] shape[1] + index[1]) shape[2] + index[2], and so on."""
        builder, offset = self.builder, index[0]
        for position, length in zip(index[1:], shape[1:], strict=True):
            # The flag promises that nothing overflows, which lets LLVM move most of this out of loops.
            offset = builder.add(builder.mul(offset, length, flags=["nsw"]), position, flags=["nsw"])
        return offset

    def _require_inside(self, index: list[Any]) -> None:
        for position, length in zip(index, self.shape, strict=True):
            self._require("<", position, length, "the index of a vector is out of bounds")

    def _require(self, comparison: str, left: Any, right: Any, message: str) -> None:
        """If bounds are checked, emit code that raises an IndexError unless the comparison holds.

        The numbers are compared as unsigned integers, so that a negative index counts as too large.
        """
        if BOUNDS_CHECKED:
            builder = self.builder
            with builder.if_then(builder.not_(builder.icmp_unsigned(comparison, left, right)), likely=False):
                text = f"{message}, in {self.context.fndesc.qualname}"
                self.context.call_conv.return_user_exc(builder, IndexError, (text,))
