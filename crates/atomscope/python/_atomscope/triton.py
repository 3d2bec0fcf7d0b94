"""Has Triton load each kernel's PTX in place of its machine code. Nothing that Triton stores is changed."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from . import runtime


def adapt_compiler(compiler: Any) -> None:
    load = compiler.CompiledKernel._init_handles

    @functools.wraps(load)
    def load_ptx(kernel: Any) -> None:
        if kernel.module is None and "ptx" in kernel.asm:
            origin = "gluon" if "gluon" in type(kernel.src).__module__ else "triton"
            ptx = with_present_path(kernel.asm["ptx"], kernel.src)
            kernel.kernel = runtime.described(ptx, origin, kernel.name, kernel.name, parameter_names(kernel))
        load(kernel)

    compiler.CompiledKernel._init_handles = load_ptx


def with_present_path(ptx: str, source: Any) -> str:
    """Triton's cache goes by a kernel's text, so the PTX may name another file that once had the same."""
    function = getattr(getattr(source, "fn", None), "fn", None)
    first = re.search(r"^\s*\.loc\s+(\d+)", ptx, re.MULTILINE)
    if function is None or first is None:
        return ptx
    path = "".join(f"\\{byte:03o}" for byte in function.__code__.co_filename.encode(errors="replace"))
    return f'{ptx}\n.file {first[1]} "{path}"\n'


def parameter_names(kernel: Any) -> Iterator[str]:
    """One for each of the PTX kernel's parameters, as far as they are known."""
    descriptors = list(getattr(kernel.metadata, "tensordesc_meta", None) or [])
    for name, kind in flattened(getattr(kernel.src, "signature", {})):
        if not kind.startswith("tensordesc"):
            yield name
        elif descriptors:
            # The tensor map is followed by the shape and the strides.
            yield from [name] * (1 + 2 * len(descriptors.pop(0)["block_size"]))
        else:
            yield name
            return


def flattened(signature: dict[Any, Any]) -> Iterator[tuple[str, str]]:
    for name, kind in signature.items():
        if isinstance(kind, tuple):
            yield from flattened({f"{name}[{index}]": each for index, each in enumerate(kind)})
        elif kind != "constexpr":
            yield str(name), kind


def adapt_autotuner(autotuner: Any) -> None:
    """On a GPU any configuration could win, so each is run. Once is enough, and the first is then taken."""
    measure = autotuner.Autotuner._bench

    def run_once(launch: Callable[[], None], quantiles: tuple[float, ...]) -> list[float]:
        launch()
        return [1.0] * len(quantiles)

    @functools.wraps(measure)
    def try_configuration(tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        tuner.do_bench = run_once
        return measure(tuner, *arguments, **keywords)

    def tune_without_cache(tuner: Any, key: Any, configurations: Any, tune: Callable[[], None]) -> bool:
        tune()
        return False

    autotuner.Autotuner._bench = try_configuration
    autotuner.Autotuner.check_disk_cache = tune_without_cache
