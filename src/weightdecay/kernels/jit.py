"""The one place that sets how kernels are compiled and cached."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) would only cost time.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _cache_folder() -> Path:
    # numba's cache misses an edit to a callee in another file, so name the folder by all of them.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("weightdecay")
    return Path(root, hashlib.sha256(sources).hexdigest()[:16])


_CACHE = _cache_folder()


def inline(function: Function) -> Function:
    """Compile a small function into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


@contextmanager
def _numba_config(name: str, value: object) -> Iterator[None]:
    """Change one of numba's settings for our kernels, and not for the caller's own."""
    with global_compiler_lock:
        before = getattr(numba.config, name)
        setattr(numba.config, name, value)
        try:
            yield
        finally:
            setattr(numba.config, name, before)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    with _numba_config("CACHE_DIR", str(_CACHE)):
        dispatcher: Any = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    compile_or_load = dispatcher.compile

    def compile_once(signature: Any) -> Any:
        # Parallel jobs wait here for the first one, and then load what it compiled.
        _CACHE.mkdir(parents=True, exist_ok=True)
        lock = FileLock(_CACHE / f"{function.__module__}.{function.__name__}.lock")
        # The kernels are in lanes already. Vectorising their short scalar loops costs a quarter more.
        with _numba_config("LOOP_VECTORIZE", False), lock:
            return compile_or_load(signature)

    dispatcher.compile = compile_once
    return cast(Function, dispatcher)
