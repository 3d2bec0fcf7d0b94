#!/usr/bin/env python3
"""Shows the CPU time that compiling takes, beside nvcc's if that is installed. No GPU is needed.

The first table is for one sort of CUB's, which must be on the include path, as Debian's libcub-dev is. nvcc uses its
own. The second shows how the time of a whole `run` or `check` grows with the length of a kernel."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import HERE, Command

SORT = str(HERE / "workloads/segmented_sort.cu")
LONG_KERNEL = str(HERE / "workloads/long_kernel.cu")
STEPS = ["shuffles", "barriers", "statements"]


def cpu_seconds(command: Command) -> float:
    """Runs it with an empty cache. The time is that of all its processes, in user and in system mode."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"ATOMSCOPE_CACHE": f"{scratch}/cache"}
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(
            f"{done.stderr.decode(errors='replace')}{' '.join(command)} ended with status {done.returncode}"
        )
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_sort(atomscope: str, nvcc: str | None) -> None:
    flags = ["-O3", "-arch=sm_90", "-c", SORT]
    ours = cpu_seconds([atomscope, "cc", *flags])
    theirs = cpu_seconds([nvcc, *flags]) if nvcc else None
    print_row("File", "`cc`, s", "nvcc, s", "Ratio")
    print("|---|--:|--:|--:|")
    compared = [f"{theirs:.1f}", f"{ours / theirs:.1f}"] if theirs else ["", ""]
    print_row("`segmented_sort.cu`", f"{ours:.1f}", *compared)


def print_growth(atomscope: str, nvcc: str | None, lengths: list[int]) -> None:
    tools = {"`run`": [atomscope, "run", "--backend", "cpu"], "`check`": [atomscope, "check"]}
    if nvcc:
        tools["nvcc"] = [nvcc, "-O3", "-arch=sm_90", "-c"]
    print_row("Steps", "Tool", *(f"{100 * length} steps, s" for length in lengths), "Growth")
    print("|---|---|--:|--:|--:|")
    for steps in STEPS:
        for name, tool in tools.items():
            short, long = (
                cpu_seconds([*tool, f"-D{steps.upper()}", f"-DN={n}", LONG_KERNEL]) for n in lengths
            )
            print_row(steps, name, f"{short:.1f}", f"{long:.1f}", f"{long / short:.1f}x")


def located(command: str) -> str | None:
    """By its absolute path, since each runs in a directory of its own."""
    found = shutil.which(command)
    return str(Path(found).absolute()) if found else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--atomscope", default=str(HERE.parent / "scripts/atomscope"), help="the command to time"
    )
    parser.add_argument("--nvcc", default="nvcc", help="NVIDIA's compiler")
    parser.add_argument(
        "--lengths", type=int, nargs=2, choices=[1, 4, 16], default=[1, 4], help="in hundreds of steps"
    )
    options = parser.parse_args()
    atomscope = located(options.atomscope) or sys.exit(f"{options.atomscope} was not found")
    # The script builds the command if it must, which is not to be timed.
    subprocess.run([atomscope, "--version"], stdout=subprocess.DEVNULL, check=True)
    print_sort(atomscope, located(options.nvcc))
    print()
    print_growth(atomscope, located(options.nvcc), options.lengths)


if __name__ == "__main__":
    main()
