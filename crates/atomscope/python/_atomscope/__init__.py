"""Adapts the packages that launch GPU kernels, each when the program imports it.

A program that imports none of them is left as it is.
"""

from __future__ import annotations

import importlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Each watched module, with our module and its function that takes the watched one once it has run.
ADAPTERS = {
    "torch": ("pytorch", "adapt"),
    "triton.compiler.compiler": ("triton", "adapt_compiler"),
    "triton.runtime.autotuner": ("triton", "adapt_autotuner"),
    "triton.runtime.build": ("c_compiler", "offer_clang"),
    "numba.cuda.codegen": ("numba", "adapt_libraries"),
    "numba.cuda.cudaimpl": ("numba", "adapt_shared_arrays"),
    "numba.cuda.dispatcher": ("numba", "adapt_dispatcher"),
    "pycuda": ("pycuda", "watch_files"),
    "pycuda.compiler": ("pycuda", "adapt_compiler"),
}


class Watcher:
    """A finder that lets the others find a module, and only adds a step to its loading."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            # One loader may serve many modules, as those of archives do.
            if module.__name__ == name:
                adapter, function = ADAPTERS[name]
                getattr(importlib.import_module(f"{__name__}.{adapter}"), function)(module)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


def start() -> None:
    sys.meta_path.insert(0, Watcher())
