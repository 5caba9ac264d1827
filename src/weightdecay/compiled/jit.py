"""The one place that sets how kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

from .cache import KernelCache
from .pipeline import CalleeCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) would only cost time.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_CALLEE = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": CalleeCompiler}


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_CALLEE)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    return cast(Function, numba.njit(**_CALLEE)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    cache = dispatcher._cache = KernelCache(dispatcher)
    compile_or_load = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        with global_compiler_lock, cache.turn(signature):
            return compile_or_load(signature)

    dispatcher.compile = compile_once
    return cast(Function, dispatcher)


def kernel_for(name: str) -> Callable[[Function], Function]:
    """As `kernel`, for a closure. The name must tell its variants apart: the cache does not see what they hold."""

    def named(function: Function) -> Function:
        function.__qualname__ = function.__name__ = f"{function.__name__}_{name.rpartition('.')[2]}"
        return kernel(function)

    return named
