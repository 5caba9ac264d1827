"""Naming the compiled kernels that are kept on disk, and letting concurrent jobs take turns to compile them.

Left to itself, numba's cache misses an edit to a function that a kernel calls in another file. It can also mix up two
versions of a kernel that two jobs save at the same moment. Both compilers therefore save each version under a name of
its own, which depends on everything that decides its machine code.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from llvmlite import binding as llvm

from ..provenance.fingerprint import text_hash
from ..provenance.imports import PACKAGE, closure_of
from ..provenance.memory import cache_root, remembered

_LOCK_SECONDS = 120  # A job that holds a lock for longer than this has probably been suspended.
_IMPORTS_A_COMPILER = re.compile(rb"^\s*(from|import) .*\b(numba|llvmlite|jit)\b", re.MULTILINE)


def compiled_files() -> list[Path]:
    """Return the package's files that hold compiled code, and those from which that code can take constants."""
    return closure_of(path for path in PACKAGE.rglob("*.py") if _IMPORTS_A_COMPILER.search(path.read_bytes()))


@remembered
def _hash_of_compiled_files() -> str:
    return text_hash(compiled_files())


# The hash is taken on import, so that it describes the code in memory even if the files are edited later.
_SOURCE_HASH = _hash_of_compiled_files()
FOLDER = cache_root() / _SOURCE_HASH


@cache
def _target() -> tuple[Any, ...]:
    """Return a description of the CPU, of the releases of Python and numba, and of numba's settings."""
    features = ""
    with suppress(RuntimeError):  # LLVM cannot list the features on every platform, and then uses none.
        features = llvm.get_host_cpu_features().flatten()
    cpu = llvm.get_process_triple(), llvm.get_host_cpu_name(), features
    settings = numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.config.ENABLE_AVX, numba.config.BOUNDSCHECK
    return cpu, sys.implementation.cache_tag, numba.__version__, settings


def unique_name(function: Callable[..., Any], signature: Any) -> str:
    """Return the name under which to save a function that is compiled for the argument types in `signature`."""
    identity = _SOURCE_HASH, _target(), function.__module__, function.__code__.co_firstlineno, str(signature)
    return f"{function.__name__}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"


@contextmanager
def turn_to_compile(name: str) -> Iterator[None]:
    """Wait until no other job is compiling the kernel of this name, and make others wait until the block ends.

    This only saves work. Where the file system has no locks, each job goes ahead and compiles the kernel for itself.
    """
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            stack.enter_context(FileLock(FOLDER / f"{name}.lock", _LOCK_SECONDS, fallback_to_soft=False))
        yield
