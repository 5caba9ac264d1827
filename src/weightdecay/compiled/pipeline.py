"""How far LLVM takes a function: a kernel is optimised once, whole, and what it calls stays as IR until then.

numba would optimise each function twice and make machine code, and then do it all again for every caller
on the way up to the kernel. That is half of the time that a kernel takes to compile.
"""

from typing import Any

from llvmlite.binding import create_pass_builder, create_pipeline_tuning_options, parse_assembly
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from .sizes import sizes_type_in


class _CalleeLibrary(JITCodeLibrary):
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


class _KernelLibrary(JITCodeLibrary):
    has_fixed_sizes: bool

    def _optimize_final_module(self) -> None:
        # Kernels are in lanes already, and their loops are short. Unless their lengths are known,
        # vectorising or unrolling them only adds branches.
        options = create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.slp_vectorization = False
        options.loop_unrolling = self.has_fixed_sizes
        builder = create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class CalleeCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _CalleeLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        arguments = (getattr(kind, "target", kind) for kind in self.state.args)  # a hook has them by reference
        self.state.library.has_fixed_sizes = any(map(sizes_type_in, arguments))
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
