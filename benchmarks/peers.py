"""Finds or builds what atomscope is timed beside."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from programs import HERE, execute

TOP = HERE.parent
SYSTEM_POCL = Path("/etc/OpenCL/vendors/pocl.icd")
CONDA_POCL = TOP / "target/pocl"

RELEASE = "7a91fe3"
BUILT_RELEASE = TOP / f"target/atomscope-{RELEASE}"


def opencl_program(source: str, scratch: Path) -> str:
    program = str(scratch / Path(source).stem)
    execute(["c++", "-std=c++17", "-O2", source, "-lOpenCL", "-o", program])
    return program


def has_pocl() -> bool:
    return SYSTEM_POCL.exists() or CONDA_POCL.exists() or shutil.which("micromamba") is not None


def pocl_drivers() -> Iterator[tuple[str, Path]]:
    """Debian's, and conda-forge's if micromamba is there to install it."""
    if SYSTEM_POCL.exists():
        version = execute(["dpkg-query", "-W", "-f=${Version}", "pocl-opencl-icd"])
        yield f"PoCL {version.split('-')[0]}", SYSTEM_POCL
    if not CONDA_POCL.exists() and shutil.which("micromamba"):
        execute(["micromamba", "create", "-qy", "-p", str(CONDA_POCL), "-c", "conda-forge", "pocl-cpu=7.1"])
    if CONDA_POCL.exists():
        yield "PoCL 7.1", CONDA_POCL / "etc/OpenCL/vendors/pocl.icd"


def has_release() -> bool:
    """Whether the last release has been built, or this is a clone that has its commit."""
    if BUILT_RELEASE.exists():
        return True
    if not (TOP / ".git").exists() or not shutil.which("git"):
        return False
    find = ["git", "cat-file", "-e", f"{RELEASE}^{{commit}}"]
    return subprocess.run(find, cwd=TOP, capture_output=True, check=False).returncode == 0


def release() -> str:
    """The last release's command. It is built only once, and nothing but the executable is kept."""
    if not BUILT_RELEASE.exists():
        print(f"Building commit {RELEASE}, which takes some minutes", file=sys.stderr)
        BUILT_RELEASE.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILT_RELEASE.parent) as scratch:
            source = Path(scratch)
            execute(["git", "archive", f"--output={source}/source.tar", RELEASE], TOP)
            execute(["tar", "-xf", "source.tar"], source)
            build = ["build", "--release", "--locked", "--package", "atomscope", "--target-dir", "target"]
            execute([str(source / "scripts/cargo"), *build], source)
            (source / "target/release/atomscope").rename(BUILT_RELEASE)
    return str(BUILT_RELEASE)
