"""Compiling with numba's own compiler and cache, through their documented interfaces, for any release of numba.

numba keeps all the compiled versions of a function under one index file, which concurrent jobs can corrupt, and which
it discards only when the function's own file changes. So numba never sees a kernel itself. For each combination of
argument types it gets a small entry function that calls the kernel, and that bears the name from `cache.unique_name`.
Each index then lists one version only, and an edit to any compiled file leads to a new index.
"""

import inspect
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import register_jitable, typeof_impl

from . import cache
from .sizes import Sizes
from .vectors import intrinsic

_OPTIONS = {"error_model": "numpy"}
# numba raises the first of these if it finds no folder that it can write to, and the others for a damaged file.
_CACHE_ERRORS = RuntimeError, OSError, EOFError, pickle.UnpicklingError
_compiling = threading.RLock()

# Each copy of the two entry functions has its own value of this global. A closure would not do, since numba's cache
# would pickle the captured function, which gives different bytes in every process.
_body: Any = None


def _python_entry(arguments: tuple[Any, ...]) -> Any:
    """Run a kernel for Python."""
    return _body(*arguments)


def _hook_entry(arguments: tuple[Any, ...]) -> bool:
    """Run a kernel for `call`, and return whether it succeeded. An exception cannot leave a C function."""
    try:
        _body(*arguments)
    except Exception:
        return False
    return True


def _type_key(value: Any) -> Any:
    """Return a key that differs for any two values of different numba types. `numba.typeof` takes far longer."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    if isinstance(value, np.void):
        return value.dtype
    return value if isinstance(value, Sizes) else type(value)


def _load_or_compile(entry: Callable[..., Any], decorator: Callable[..., Any]) -> Any:
    """Return an entry function as compiled code. Trouble with the files on disk only costs a compilation."""
    with suppress(*_CACHE_ERRORS):
        return decorator(cache=True)(entry)
    with suppress(*_CACHE_ERRORS):
        numba.njit(cache=True)(entry).recompile()  # This discards the saved files, in case they are damaged.
        return decorator(cache=True)(entry)
    return decorator(cache=False)(entry)


def callee(function: Callable[..., Any], **options: Any) -> Any:
    """Return a version of the function that compiled code can call. The options are those of `numba.njit`."""
    return register_jitable(**options, **_OPTIONS)(function)


class Kernel:
    """A function that is compiled, or loaded from disk, for each combination of argument types that it meets."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = callee(function, forceinline=False)
        self.for_compiled_callers = numba.njit(**_OPTIONS)(function)
        self._by_type_key: dict[Any, Any] = {}
        self._versions: dict[str, Any] = {}  # This also keeps alive the code to which an address points.

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords:
            bound = inspect.signature(self.function).bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = bound.args
        key = _type_key(arguments)
        if key not in self._by_type_key:
            self._by_type_key[key] = self._compiled(_python_entry, numba.njit, (numba.typeof(arguments),), nogil=True)
        return self._by_type_key[key](arguments)

    def address(self, signature: tuple[Any, ...]) -> int:
        """Return the address at which `call` can run the kernel on arguments of these types."""
        return self._compiled(_hook_entry, numba.cfunc, types.boolean(types.Tuple(signature))).address

    def _compiled(self, template: Callable[..., Any], decorator: Any, signature: Any, **options: Any) -> Any:
        """Return a copy of the entry function `template` that calls this kernel, compiled by numba's `decorator`."""
        name = cache.unique_name(self.function, signature)
        entry = FunctionType(template.__code__, globals() | {"_body": self.function}, name)
        entry.__qualname__ = name
        with _compiling, cache.turn_to_compile(name):
            if name not in self._versions:
                self._versions[name] = _load_or_compile(entry, partial(decorator, signature, **options, **_OPTIONS))
        return self._versions[name]


# This lets compiled code call a kernel by name, like any other function.
typeof_impl.register(Kernel)(lambda kernel, context: numba.typeof(kernel.for_compiled_callers))


@intrinsic
def _succeeds(typing: Any, address: Any, arguments: Any) -> Any:
    """Run the copy of `_hook_entry` at an address, and return its result."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function_type = ir.FunctionType(context.get_value_type(types.boolean), [values[1].type])
        return builder.call(builder.inttoptr(values[0], function_type.as_pointer()), [values[1]])

    return types.boolean(address, arguments), emit


def _call(address: int, *arguments: Any) -> None:
    """Run the kernel at an address that `Kernel.address` gave, and raise an exception if it raised one.

    The hook's own exception is lost here. The `tuned` compiler passes it on, and so is the one to debug with.
    """
    if not _succeeds(address, arguments):
        raise RuntimeError("a hook raised an exception, such as that for an index out of bounds")


call = callee(_call, forceinline=True)
