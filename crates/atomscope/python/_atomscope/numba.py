"""Has Numba compile with line numbers, and load each kernel's PTX in place of its machine code."""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from . import runtime


def adapt_dispatcher(dispatcher: Any) -> None:
    compile_function, make_kernel = dispatcher.compile_cuda, dispatcher._Kernel.__init__

    @functools.wraps(compile_function)
    def compile_with_lines(*arguments: Any, **keywords: Any) -> Any:
        return compile_function(*arguments, **{**keywords, "lineinfo": not keywords.get("debug")})

    @functools.wraps(make_kernel)
    def make_named_kernel(kernel: Any, function: Any, *arguments: Any, **keywords: Any) -> None:
        with warnings.catch_warnings():
            # It is about the kernels that Numba generates, which have no source to give lines of.
            warnings.filterwarnings("ignore", ".*Could not find source for function")
            try:
                make_kernel(kernel, function, *arguments, **keywords)
            except Exception as error:
                # NVVM's optimiser fails on a few loops once they have line numbers. The class differs by version.
                if type(error).__name__.lower() != "nvvmerror":
                    raise
                make_kernel(kernel, function, *arguments, **{**keywords, "opt": False})
        declared = zip(inspect.signature(function).parameters, kernel.argument_types)
        names = [each for name, kind in declared for each in parameter_names(name, kind)]
        kernel.library.atomscope_names = function.__name__, names

    dispatcher.compile_cuda = compile_with_lines
    dispatcher._Kernel.__init__ = make_named_kernel
    # What is in the user's cache has no lines, and what we compile does not belong there.
    dispatcher.CUDADispatcher.enable_caching = lambda _: None


def parameter_names(name: str, kind: Any) -> Iterator[str]:
    """One for each of the PTX kernel's parameters that an argument of this type becomes."""
    types = sys.modules["numba.cuda.dispatcher"].types
    if isinstance(kind, types.Array):
        yield from [f"{name}.{part}" for part in ("meminfo", "parent", "size", "itemsize")]
        yield name
        yield from [f"{name}.{part}[{axis}]" for part in ("shape", "strides") for axis in range(kind.ndim)]
    elif isinstance(kind, types.BaseTuple):
        for index, each in enumerate(kind):
            yield from parameter_names(f"{name}[{index}]", each)
    else:
        yield from [name] * (2 if isinstance(kind, types.Complex) else 1)


def adapt_libraries(codegen: Any) -> None:
    load = codegen.CUDACodeLibrary.get_cufunc

    @functools.wraps(load)
    def load_ptx(library: Any) -> Any:
        library.get_cubin = lambda cc=None: code_of(library, codegen.driver)
        try:
            return load(library)
        finally:
            vars(library).pop("get_cubin", None)

    codegen.CUDACodeLibrary.get_cufunc = load_ptx
    runtime.note_use_of("numba")


def code_of(library: Any, driver: Any) -> Any:
    modules = [library.get_asm_str(), *linked_modules(library, driver)]
    name, parameters = getattr(library, "atomscope_names", (library._entry_name, []))
    ptx = runtime.described("\n".join(modules), "numba", library._entry_name, name, parameters)
    return driver.ObjectCode.from_ptx(ptx) if hasattr(driver, "ObjectCode") else ptx


def linked_modules(library: Any, driver: Any) -> Iterator[str]:
    if not library._linking_files:
        return
    if not hasattr(driver, "ObjectCode"):
        runtime.refuse("`link=` needs a later numba-cuda, one that is built on cuda-core")
    # Numba's linker compiles the CUDA sources as they are added. It is never asked to link.
    linker = driver._Linker(cc=library._ensure_cc(None), lto=False)
    for file in library._linking_files:
        linker.add_file_guess_ext(file)
    for code in linker._object_codes:
        if code.code_type != "ptx":
            runtime.refuse(f"Numba links `{code.name}`, which is no PTX: link its source or its PTX instead")
        yield bytes(code.code).decode(errors="replace")


def adapt_shared_arrays(implementations: Any) -> None:
    """Names a shared array after the variable that it is assigned to. Numba would only number it."""
    number = implementations._get_unique_smem_id

    def name_after_variable(prefix: str) -> str:
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_name != "lower_inst":
            frame = frame.f_back
        target = getattr(frame and frame.f_locals.get("inst"), "target", None)
        name = getattr(target, "name", "").split(".")[0]
        return f"{number(prefix)}__{name}" if name.isascii() and name.isidentifier() else str(number(prefix))

    implementations._get_unique_smem_id = name_after_variable
