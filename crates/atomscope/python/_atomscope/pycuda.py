"""Has the command compile PyCUDA's sources, in place of nvcc and of PyCUDA's cache.

PyCUDA gets a source as a bare string. To find its lines, the command is also given what the string may have been made of.
"""

from __future__ import annotations

import ast
import functools
import importlib
import json
import os
import re
import subprocess
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import runtime

# The command's path, and the name under which it serves us.
COMMAND_VARIABLE, COMMAND_NAME = "ATOMSCOPE_COMMAND", "atomscope-pycuda"

SOURCE_SUFFIXES = (".cu", ".cuh", ".c", ".cpp", ".h", ".hpp", ".in", ".j2", ".jinja", ".mako", ".tmpl")
INSTALLED = {"site-packages", "dist-packages"}
TEST_RUNNERS = {"_pytest", "pluggy"}

# In the order of their last opening.
opened_sources: dict[str, None] = {}


def watch_files(_package: Any) -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            path = os.fsdecode(arguments[0])
            if path.endswith(SOURCE_SUFFIXES):
                opened_sources.pop(os.path.abspath(path), None)
                opened_sources[os.path.abspath(path)] = None

    sys.addaudithook(note)


def adapt_compiler(compiler: Any) -> None:
    def compile_plain(
        source: str, options: list[str], keep: bool, nvcc: str, cache_dir: object, target: str = "cubin"
    ) -> bytes:
        if target == "ptx":
            runtime.refuse("PyCUDA's `compile(target='ptx')` is not supported")
        return compile_module(with_warp_barriers(str(source)), options, compiler._find_pycuda_include_path())

    def refuse_linking(*_arguments: object, **_keywords: object) -> None:
        runtime.refuse("PyCUDA's DynamicModule and DynamicSourceModule are not supported")

    compiler.compile_plain = compile_plain
    compiler.DynamicModule.__init__ = refuse_linking
    runtime.note_use_of("pycuda")


def with_warp_barriers(source: str) -> str:
    """PyCUDA's own reductions count on a warp's lanes keeping in step, which under the checks they do not."""
    if all(frame.f_globals.get("__name__") != "pycuda.reduction" for frame, _ in traceback.walk_stack(None)):
        return source
    step = r"smem\[tid\] = REDUCE\(smem\[tid\], smem\[tid \+ (\d+)\]\);"
    return re.sub(step, r"{ if (tid < \1) \g<0> __syncwarp(); }", source)


def compile_module(source: str, options: list[str], headers: str) -> bytes:
    command = os.environ.get(COMMAND_VARIABLE)
    if not command:
        runtime.refuse(f"PyCUDA's sources cannot be compiled in a process that has lost {COMMAND_VARIABLE}")
    request = {"source": source, "options": options, "headers": headers, "pieces": list(pieces())}
    ended = subprocess.run(
        [COMMAND_NAME], executable=command, input=json.dumps(request).encode(), capture_output=True
    )
    log = ended.stderr.decode(errors="replace")
    if ended.returncode != 0:
        error = importlib.import_module("pycuda.driver").CompileError
        raise error("atomscope's compilation failed", ["nvcc", "--cubin", *options], stderr=log)
    if log:
        warnings.warn(f"The CUDA compiler succeeded, but said the following:\n{log}", stacklevel=5)
    return ended.stdout


def pieces() -> Iterator[dict[str, Any]]:
    """The likeliest come first: the files that were read, then the literals of the callers, then those of other modules."""
    for path in reversed(list(opened_sources)):
        yield {"path": path, "line": 1, "column": 0, "text": read(path)}
    callers = {frame.f_code.co_filename: line for frame, line in reversed(list(traceback.walk_stack(None)))}
    modules = [vars(each).get("__file__") for each in list(sys.modules.values()) if type(each) is type(sys)]
    own_modules = [path for path in modules if isinstance(path, str) and not is_in(INSTALLED, path)]
    for path in dict.fromkeys([*reversed(callers), *own_modules]):
        if may_hold_kernels(path):
            # Of two equal literals, the call more likely takes the one that comes just before it.
            call = callers.get(path, 0)
            found = literals(os.path.abspath(path), read(path))
            yield from sorted(found, key=lambda piece: (piece["line"] > call, abs(piece["line"] - call)))


def is_in(directories: set[str], path: str) -> bool:
    return not directories.isdisjoint(path.split(os.sep))


def may_hold_kernels(path: str) -> bool:
    is_standard = path.startswith(sysconfig.get_path("stdlib")) and not is_in(INSTALLED, path)
    is_ours = path.startswith(str(runtime.LIBRARIES.parent))
    return path.endswith(".py") and not (is_standard or is_ours or is_in(TEST_RUNNERS, path))


def read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


@functools.cache
def literals(path: str, text: str) -> list[dict[str, Any]]:
    """Each string as it is spelled in the file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            nodes: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError):
        return []
    lines, found = text.encode().split(b"\n"), []
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.JoinedStr) or (
            isinstance(node, ast.Constant) and isinstance(node.value, str)
        ):
            spelled = lines[node.lineno - 1 : node.end_lineno]
            spelled[-1] = spelled[-1][: node.end_col_offset]
            string = b"\n".join(spelled)[node.col_offset :].decode(errors="replace")
            found.append({"path": path, "line": node.lineno, "column": node.col_offset, "text": string})
        else:
            nodes.extend(ast.iter_child_nodes(node))
    return found
