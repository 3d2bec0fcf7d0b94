#!/usr/bin/env python3
"""Shows how the time and memory of `atomscope check` grow with the size of a launch."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from contests import HERE, Command, execute, opencl_program, workload_times


def measure(command: Command) -> tuple[float, float]:
    """The launch's milliseconds, and the peak memory in MB, of a command that runs one workload."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{output}{' '.join(command)} failed")
    (milliseconds,) = workload_times(output).values()
    return milliseconds, usage.ru_maxrss / 1024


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

    print(f"| Workload | 2^{small}, ms | 2^{large}, ms | Growth | Peak, MB | Peak under `run`, MB |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        signals = str(Path(scratch) / "signals")
        execute([atomscope, "cc", "-O2", "signals.cu", "-o", signals])
        for program in opencl_program("opencl.cpp", Path(scratch)), signals:
            # This first run names the workloads, and fills the cache.
            for name in workload_times(execute([*check, program, "10", "1"])):
                if options.workload in (None, name):
                    before, _ = measure([*check, program, str(small), "1", name])
                    at_large = [program, str(large), "1", name]
                    after, peak = measure(check + at_large)
                    _, own = measure([atomscope, "run", "--backend", "cpu", "--", *at_large])
                    cells = f"{before:.0f} | {after:.0f} | {after / before:.1f}x | {peak:.0f} | {own:.0f}"
                    print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
