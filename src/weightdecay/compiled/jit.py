"""The decorators that compile a function with numba.

Two modules can do the compiling, and they give the same results to within rounding. `stock` uses numba as it is
documented, and serves any release. `tuned` compiles faster by reaching into numba's internals, so it is used only with
the releases on which it was tested. Setting the environment variable WEIGHTDECAY_STOCK_NUMBA to 1 selects `stock` on
those too.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

TESTED_RELEASES = {(0, 68)}

if numba.version_info.short in TESTED_RELEASES and os.environ.get("WEIGHTDECAY_STOCK_NUMBA") != "1":
    from . import tuned as compiler
else:
    from . import stock as compiler  # type: ignore[no-redef]

__all__ = ["compiler", "inline", "kernel", "kernel_for", "subroutine"]


def inline(function: Function) -> Function:
    """Compile a small function into the body of each compiled function that calls it. Python must not call it."""
    return cast(Function, compiler.callee(function, forceinline=True))


def subroutine(function: Function) -> Function:
    """Compile a larger function that other compiled functions call. Python must not call it.

    LLVM decides whether to inline it, except that numba always does so where the caller is itself `inline`.
    """
    return cast(Function, compiler.callee(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that serves as a hook.

    A kernel is compiled when it is first needed, and is then kept on disk. It releases the GIL while it runs. It must
    not allocate arrays, so the caller passes in those that it fills.
    """
    return cast(Function, compiler.Kernel(function))


def kernel_for(variant: str) -> Callable[[Function], Function]:
    """Return a decorator like `kernel` for a closure, of which there is one variant for each value that it captures.

    The cache on disk cannot see captured values, so each variant needs a name of its own. Of a dotted name, such as
    that of a module, only the last part counts.
    """

    def decorate(function: Function) -> Function:
        function.__qualname__ = function.__name__ = f"{function.__name__}_{variant.rpartition('.')[2]}"
        return kernel(function)

    return decorate
