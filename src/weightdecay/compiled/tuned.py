"""Compiling with the help of numba's internals, for the releases in `jit.TESTED_RELEASES`.

This module offers `callee`, `Kernel` and `call`, as `stock` does, and saves time in three ways:

- numba optimises every function and makes machine code for it, and then does so again within each caller on the way up
  to the kernel. Here a function stays in LLVM's intermediate representation, and only the whole kernel is optimised.
- Kernels never allocate, so numba's counting of references to arrays is switched off.
- A kernel is loaded from disk without first loading all that numba would need to compile it.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import create_pass_builder, create_pipeline_tuning_options, parse_assembly
from numba import types
from numba.core import cgutils
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.serialize import dumps

from ..atomic import replacing
from . import cache
from .sizes import fixed_sizes_of
from .vectors import intrinsic

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _CalleeLibrary(JITCodeLibrary):
    """The code of a function that only compiled code calls. It is neither optimised nor turned into machine code."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # This keeps a copy of the code for the callers.
        # numba writes to a global variable that it calls the function's environment, so that alone needs an address.
        environments = [str(value) for value in self._final_module.global_variables if "NumbaEnv" in value.name]
        self._final_module = parse_assembly("\n".join(environments))
        super()._finalize_final_module()


class _KernelLibrary(JITCodeLibrary):
    """The code of a kernel and of all that it calls, which is optimised in one pass."""

    has_fixed_sizes: bool

    def _optimize_final_module(self) -> None:
        # Kernels are written in vectors already, and their loops are short. Vectorising those loops only adds
        # branches, and so does unrolling them, unless their lengths are known.
        options = create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.slp_vectorization = False
        options.loop_unrolling = self.has_fixed_sizes
        builder = create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _CalleeCompiler(Compiler):
    """numba's compiler, made to put its output into a `_CalleeLibrary`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _KernelCompiler(Compiler):
    """numba's compiler, made to put its output into a `_KernelLibrary`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        # A hook receives its NamedTuples as references, each of which has the tuple's type as its `target`.
        arguments = (getattr(argument, "target", argument) for argument in self.state.args)
        self.state.library.has_fixed_sizes = any(map(fixed_sizes_of, arguments))
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _KernelFiles(NullCache):
    """The saved versions of one kernel. Each has its own file, which begins with a checksum.

    A file that is missing, damaged or impossible to write costs a compilation, and causes no error.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def path(self, signature: Any) -> Path:
        return cache.FOLDER / f"{cache.unique_name(self.function, signature)}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            saved = self.path(signature).read_bytes()
        except OSError:
            return None
        checksum, content = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() != checksum:
            return None
        saved_signature, compiled = pickle.loads(content)
        return CompileResult._rebuild(context, *compiled) if saved_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # The code holds addresses, which mean nothing to another process.
            return
        content = dumps((signature, compiled._reduce()))
        with suppress(OSError), replacing(self.path(signature)) as partial:
            partial.write_bytes(hashlib.sha256(content).digest() + content)


def callee(function: Callable[..., Any], **options: Any) -> Any:
    """Return a version of the function that compiled code can call. The options are those of `numba.njit`."""
    return numba.njit(no_cpython_wrapper=True, pipeline_class=_CalleeCompiler, **options, **_OPTIONS)(function)


class Kernel(CPUDispatcher):
    """A function that is compiled, or loaded from disk, for each combination of argument types that it meets."""

    def __init__(self, function: Callable[..., Any]) -> None:
        options = _OPTIONS | {"nopython": True, "nogil": True}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._cache = _KernelFiles(function)

    def compile(self, signature: Any) -> Any:
        """Compile or load the kernel. If it is not on disk, first wait for any other job that is compiling it."""
        path = self._cache.path(signature)
        with global_compiler_lock, nullcontext() if os.path.exists(path) else cache.turn_to_compile(path.stem):
            return super().compile(signature)

    def address(self, signature: tuple[Any, ...]) -> int:
        """Return the address at which `call` can run the kernel on arguments of these types."""
        self.compile(signature)
        compiled = self.overloads[signature]
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """Run the kernel at an address that `Kernel.address` gave, and pass on any exception that it raises."""
    argument_types = [types.unliteral(argument) for argument in arguments]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        convention = context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(types.none, argument_types).as_pointer())
        passed = cgutils.unpack_tuple(builder, values[1])
        status, _ = convention.call_function(builder, function, types.none, argument_types, passed)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)

    return types.void(address, types.StarArgTuple.from_types(argument_types)), emit
