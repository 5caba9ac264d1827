"""Compiling a function that only kernels call, no further than to LLVM's IR.

numba would optimise it and make machine code, and then do both again for every caller on the way up
to the kernel. That is half of the time that a kernel takes to compile.
"""

from typing import Any

from llvmlite.binding import parse_assembly
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy for the callers
        # numba writes to each function's environment, so those alone need an address.
        environments = [str(value) for value in self._final_module.global_variables if "NumbaEnv" in value.name]
        self._final_module = parse_assembly("\n".join(environments))
        super()._finalize_final_module()


class Deferred(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
