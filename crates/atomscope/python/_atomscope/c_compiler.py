"""Triton builds its launcher with a C compiler. On a machine that has none, it gets atomscope's clang."""

from __future__ import annotations

import os
import shutil


def offer_clang(_build: object) -> None:
    clang = os.environ.get("ATOMSCOPE_CLANG")
    if clang and not (shutil.which("gcc") or shutil.which("clang")):
        os.environ.setdefault("CC", clang)
