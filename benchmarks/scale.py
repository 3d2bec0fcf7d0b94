#!/usr/bin/env python3
"""Shows how the time of `atomscope check` grows with the size of a launch, and how much memory the checker
adds to the larger one: the process's peak resident memory under `check`, less that under `run`. Then it
plants one race in a large launch, and fails unless `check` finds just that."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from peers import opencl_program
from programs import HERE, Command, as_command, execute, workload_times

MEBIBYTE = 1 << 20
FOUND_ERRORS = 66

# Ten times the work may take this many times as long.
MOST_GROWTH = 12
# The checker may take this many times the program's buffers, and these bytes more.
MOST_PER_BUFFER_BYTE = 5
MOST_FIXED_BYTES = 200_000_000

RUNS = 3
LONG_MILLISECONDS = 10_000

PLANTED_RACE = "one-race"
LOG2_ITEMS_AROUND_RACE = 22


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    buffer_bytes: int
    peak_bytes: int


def output_of(command: Command, status: int = 0) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"{done.stdout}{' '.join(command)} ended with status {done.returncode}, not {status}")
    return done.stdout


def measure_once(command: Command) -> Measurement:
    """Of a command that launches one workload once. The program itself reads its peak, after the launch."""
    output = output_of(["env", "PRINT_MEMORY=1", *command])
    memory = re.search(r"^memory (\d+) (\d+)$", output, re.MULTILINE)
    if not memory:
        sys.exit(f"{output}{' '.join(command)} did not print its memory")
    (milliseconds,) = workload_times(output).values()
    return Measurement(milliseconds, int(memory[1]), int(memory[2]))


def measure(command: Command) -> Measurement:
    """The run with the median time. A long launch evens out the machine's noise by itself."""
    first = measure_once(command)
    if first.milliseconds >= LONG_MILLISECONDS:
        return first
    runs = [first, *(measure_once(command) for _ in range(RUNS - 1))]
    return sorted(runs, key=lambda run: run.milliseconds)[RUNS // 2]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headings(*headings: str) -> None:
    print_row(*headings)
    print("|---|" + "---:|" * (len(headings) - 1))


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "NO"


def growth_cells(checked: list[Measurement], unchecked: list[Measurement], times_the_work: int) -> list[str]:
    """The growth is ten times the ratio of the two sizes' times for one work-item, so 10x is linear."""
    growth, unchecked_growth = (
        large.milliseconds / small.milliseconds * 10 / times_the_work for small, large in (checked, unchecked)
    )
    times = [f"{each.milliseconds:.0f}" for each in checked]
    growths = [f"{growth:.1f}x", f"{unchecked_growth:.1f}x", f"{MOST_GROWTH}x"]
    return [*times, *growths, verdict(growth <= MOST_GROWTH)]


def memory_cells(checked: Measurement, unchecked: Measurement) -> list[str]:
    checker_bytes = checked.peak_bytes - unchecked.peak_bytes
    goal_bytes = MOST_PER_BUFFER_BYTE * checked.buffer_bytes + MOST_FIXED_BYTES
    sizes = [f"{size / MEBIBYTE:.0f}" for size in (checked.buffer_bytes, checker_bytes, goal_bytes)]
    return [*sizes, verdict(checker_bytes <= goal_bytes)]


def cuda_program(atomscope: str, source: str, scratch: Path) -> str:
    program = str(scratch / Path(source).stem)
    execute([atomscope, "cc", "-O2", source, "-o", program])
    return program


def print_growth(atomscope: str, sizes: list[int], workload: str | None, scratch: Path) -> None:
    small, large = sizes
    check = [atomscope, "check", "--deny", "warnings", "--"]
    # Combining takes memory for its tables, which `check` does without.
    run = [atomscope, "run", "--backend", "cpu", "--no-combine", "--"]
    print_headings(
        *["Workload", f"2^{small}, ms", f"2^{large}, ms", "Growth for 10x", "Under run", "Goal", "Met"],
        *["Buffers, MiB", "Checker, MiB", "Goal, MiB", "Met"],
    )
    programs = [cuda_program(atomscope, source, scratch) for source in ("bytes.cu", "signals.cu")]
    for program in opencl_program("opencl.cpp", scratch), *programs:
        # These first runs fill the cache, and name the workloads.
        output_of([*run, program, "10", "1"])
        for name in workload_times(output_of([*check, program, "10", "1"])):
            if workload in (None, name):
                checked, unchecked = (
                    [measure([*command, program, str(size), "1", name]) for size in sizes]
                    for command in (check, run)
                )
                growth = growth_cells(checked, unchecked, 2 ** (large - small))
                print_row(name, *growth, *memory_cells(checked[-1], unchecked[-1]))


def print_planted_race(atomscope: str, scratch: Path) -> bool:
    """Returns whether the check found the race at its cell, and nothing else."""
    program, report = cuda_program(atomscope, "planted_race.cu", scratch), scratch / "report.json"
    check = [atomscope, "check", "--report", str(report), "--", program, str(LOG2_ITEMS_AROUND_RACE), "1"]
    clean, racy = output_of([*check, "no-race"]), output_of([*check, PLANTED_RACE], FOUND_ERRORS)
    planted = [("data-race", int(offset), 1) for offset in re.findall(r"^planted (\d+)$", racy, re.MULTILINE)]
    findings = json.loads(report.read_text())["findings"]
    found = [(it["kind"], (it.get("allocation") or {}).get("offset"), it["count"]) for it in findings]
    times = [f"{taken:.0f}" for output in (racy, clean) for taken in workload_times(output).values()]
    if len(times) != 2:
        sys.exit(f"{clean}{racy}planted_race.cu gave a wrong result")
    print()
    print_headings("Workload", "Work-items", "With the race, ms", "Without, ms", "Found")
    print_row(PLANTED_RACE, f"2^{LOG2_ITEMS_AROUND_RACE}", *times, verdict(found == planted))
    return found == planted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--atomscope",
        type=as_command,
        default=str(HERE.parent / "scripts/atomscope"),
        help="the command to time",
    )
    parser.add_argument("--log2-items", type=int, nargs=2, default=[20, 24], metavar=("SMALL", "LARGE"))
    parser.add_argument("--workload", help=f"measure only this one; the planted race is {PLANTED_RACE}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.workload != PLANTED_RACE:
            print_growth(options.atomscope, options.log2_items, options.workload, Path(scratch))
        if options.workload in (None, PLANTED_RACE):
            return int(not print_planted_race(options.atomscope, Path(scratch)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
