"""Spare a kernel's first call the work that Numba would waste on each of its helpers."""

from typing import Any

from numba.core import codegen, compiler


def _set_linkage(module: Any, linkage: str) -> Any:
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = linkage
    return module


class _SourceLibrary(codegen.JITCodeLibrary):
    """It is neither optimised nor made into machine code. The kernel that links it is."""

    def _optimize_final_module(self) -> None:
        _set_linkage(self._final_module, "available_externally")  # LLVM emits no code for these.

    def _get_module_for_linking(self) -> Any:
        return _set_linkage(super()._get_module_for_linking().clone(), "linkonce_odr")


class HelperCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _SourceLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)
