"""Compiled kernels on disk. Whatever goes wrong there costs a compilation, and nothing else.

numba's own cache misses an edit to a callee in another file, fails for good on a damaged file, and mixes
up two signatures that are saved at once. Here each signature has a file of its own, with a checksum.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from ..atomic import replacing
from ..provenance.fingerprint import text_hash
from ..provenance.imports import PACKAGE, closure_of
from ..provenance.memory import cache_root, remembered

_LOCK_SECONDS = 120  # a holder that takes longer has been suspended
_COMPILES = re.compile(rb"^\s*(from|import) .*\b(numba|llvmlite|jit)\b", re.MULTILINE)


def compiled_files() -> list[Path]:
    """Each file that holds compiled code, and those from which it can take constants."""
    return closure_of(path for path in PACKAGE.rglob("*.py") if _COMPILES.search(path.read_bytes()))


@remembered
def _compiled_text() -> str:
    return text_hash(compiled_files())


# Named on import, so that it stands for the code in memory even if the files are edited later.
FOLDER = cache_root() / _compiled_text()


class KernelCache(NullCache):
    def __init__(self, dispatcher: Any) -> None:
        self.function, self.context = dispatcher.py_func, dispatcher.targetctx

    def _path(self, signature: Any) -> Path:
        identity = (
            self.function.__code__.co_firstlineno, str(signature), self.context.codegen().magic_tuple(),
            numba.__version__, sys.implementation.cache_tag,
        )  # fmt: skip
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        return FOLDER / f"{self.function.__module__}.{self.function.__name__}-{digest}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._path(signature).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(content[32:]).digest() != content[:32]:
            return None
        saved_signature, compiled = pickle.loads(content[32:])
        return CompileResult._rebuild(context, *compiled) if saved_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses mean nothing to another process
            content = dumps((signature, compiled._reduce()))
            with suppress(OSError), replacing(self._path(signature)) as partial:
                partial.write_bytes(hashlib.sha256(content).digest() + content)

    @contextmanager
    def turn(self, signature: Any) -> Iterator[None]:
        """Wait for a job that is compiling this already, where the file system has locks."""
        path = self._path(signature)
        with ExitStack() as stack:
            if not os.path.exists(path):
                with suppress(OSError, NotImplementedError):
                    stack.enter_context(FileLock(path.with_suffix(".lock"), _LOCK_SECONDS, fallback_to_soft=False))
            yield
