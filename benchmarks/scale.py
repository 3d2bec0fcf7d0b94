#!/usr/bin/env python3
"""Shows how the time of `atomscope check` grows with the size of a launch, and how much memory the checker
adds to the larger one: the process's peak resident memory under `check`, less that under `run`."""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from peers import opencl_program
from programs import HERE, Command, execute, workload_times

MEBIBYTE = 1 << 20


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    buffer_bytes: int
    peak_bytes: int


def measure(command: Command) -> Measurement:
    """Of a command that launches one workload once. The program itself reads its peak, after the launch."""
    command = ["env", "PRINT_MEMORY=1", *command]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout}{' '.join(command)} ended with status {done.returncode}")
    memory = re.search(r"^memory (\d+) (\d+)$", done.stdout, re.MULTILINE)
    if not memory:
        sys.exit(f"{done.stdout}{' '.join(command)} did not print its memory")
    (milliseconds,) = workload_times(done.stdout).values()
    return Measurement(milliseconds, int(memory[1]), int(memory[2]))


def row(name: str, small: Measurement, large: Measurement, unchecked: Measurement) -> str:
    checker_bytes = large.peak_bytes - unchecked.peak_bytes
    cells = [
        name,
        f"{small.milliseconds:.0f}",
        f"{large.milliseconds:.0f}",
        f"{large.milliseconds / small.milliseconds:.1f}x",
        f"{large.buffer_bytes / MEBIBYTE:.0f}",
        f"{checker_bytes / MEBIBYTE:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--atomscope", default=str(HERE.parent / "scripts/atomscope"), help="the command to time"
    )
    parser.add_argument("--log2-items", type=int, nargs=2, default=[20, 24], metavar=("SMALL", "LARGE"))
    parser.add_argument("--workload", help="measure only this one")
    options = parser.parse_args()
    atomscope = str(Path(options.atomscope).resolve()) if "/" in options.atomscope else options.atomscope
    small, large = options.log2_items
    check = [atomscope, "check", "--deny", "warnings", "--"]
    # Combining takes memory for its tables, which `check` does without.
    run = [atomscope, "run", "--backend", "cpu", "--no-combine", "--"]

    print(f"| Workload | 2^{small}, ms | 2^{large}, ms | Growth | Buffers, MiB | Checker, MiB |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        signals = str(Path(scratch) / "signals")
        execute([atomscope, "cc", "-O2", "signals.cu", "-o", signals])
        for program in opencl_program("opencl.cpp", Path(scratch)), signals:
            # These first runs fill the cache, and name the workloads.
            execute([*run, program, "10", "1"])
            for name in workload_times(execute([*check, program, "10", "1"])):
                if options.workload in (None, name):
                    at_small, at_large = ([program, str(size), "1", name] for size in (small, large))
                    commands = [check + at_small, check + at_large, run + at_large]
                    print(row(name, *map(measure, commands)), flush=True)


if __name__ == "__main__":
    main()
