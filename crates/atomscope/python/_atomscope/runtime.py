"""Calls of atomscope's runtime library, which is loaded at the first."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

# This file lies in the toolchain, beside the libraries.
LIBRARIES = Path(__file__).resolve().parents[2] / "lib"

SUCCESS = 0
NOT_READY = 600


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARIES / "libatomscope.so"))


@functools.cache
def entry_point(name: str) -> Any:
    """One of those that only these hooks use. Any result is a handle."""
    function = library()[f"__atomscope_python_{name}"]
    function.restype = ctypes.c_void_p
    return function


def call(name: str, *arguments: object) -> Any:
    return entry_point(name)(*arguments)


def driver(name: str, *arguments: object) -> bool:
    """Calls a function of CUDA's driver API. Returns False if what it asks about is not ready."""
    status = library()[name](*arguments)
    if status not in (SUCCESS, NOT_READY):
        text = ctypes.c_char_p()
        library().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError(f"CUDA error: {(text.value or b'unknown error').decode()}")
    return bool(status == SUCCESS)


def ask(name: str, result_type: Any, *arguments: object) -> Any:
    """The same for a function whose first parameter takes its result."""
    result = result_type()
    driver(name, ctypes.byref(result), *arguments)
    return result.value


def note_use_of(package: str) -> None:
    call("uses", package.encode())


def refuse(reason: str) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    call("refuse", reason.encode(errors="replace"))
    raise AssertionError("a refusal ends the process")


def described(ptx: str, origin: str, symbol: str, name: str, parameters: Iterable[str]) -> bytes:
    """Adds what the PTX does not say: its language, and the names that its kernel has there."""
    names = " ".join([symbol, name, *parameters])
    return f'{ptx}\n.pragma "atomscope origin {origin}", "atomscope kernel {names}";\n'.encode()
