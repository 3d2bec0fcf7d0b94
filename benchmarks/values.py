#!/usr/bin/env python3
"""Compares every value of the programs in tests/values with nvcc's. It needs nvcc and an NVIDIA GPU.

Each program runs under nvcc and on atomscope's three back ends. An exact row must agree bit for bit. A rough row, such
as a transcendental function's, must agree in sign and class, and the greatest distance in its last place is shown.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parent.parent
NVCC = ["nvcc", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a", "--extended-lambda", "-w"]
BACK_ENDS = {"cpu": ["run", "--backend", "cpu"], "check": ["check"], "nvidia": ["run", "--backend", "nvidia"]}
# atomscope has `wgmma` and `tensormap` only on the CPU.
NOT_ON_NVIDIA = {"warpgroups", "device-maps"}
# Smaller distances are not shown.
USUAL_DISTANCE = 8


class Value(NamedTuple):
    inputs: str
    bits: int
    digested: int


def output(command: list[str], directory: Path) -> str:
    environment = os.environ | {"EVERY_VALUE": "1"}
    done = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def rows(text: str) -> dict[str, list[Value]]:
    found: dict[str, list[Value]] = {}
    values: list[Value] = []
    for line in text.splitlines():
        if line.startswith("\t"):
            inputs, bits, digested = line.split()
            values.append(Value(inputs, int(bits, 16), int(digested, 16)))
        else:
            values = found[line.split(" ", 1)[1]] = []
    return found


def distance(wanted: Value, got: Value) -> int:
    """In units in the last place, for two finite results of a rough row. Their digested form ends in 1."""
    return abs(wanted.bits - got.bits) if wanted.digested & 0xFF == 1 else 0


def compare(label: str, nvcc: dict[str, list[Value]], ours: dict[str, list[Value]]) -> tuple[list[str], int]:
    """Returns what there is to say, and how many rows differ."""
    lines, differing = [], 0
    for name, values in nvcc.items():
        pairs = list(zip(values, ours[name], strict=True))
        wrong = [(wanted, got) for wanted, got in pairs if wanted.digested != got.digested]
        wanted, got = wrong[0] if wrong else max(pairs, key=lambda pair: distance(*pair))
        example = f"{name}: {wanted.inputs} gives {got.bits:x}, and with nvcc {wanted.bits:x}"
        if wrong:
            differing += 1
            lines.append(f"  DIFFERS in {len(wrong)} values: {example}")
        elif distance(wanted, got) > USUAL_DISTANCE:
            lines.append(f"  {distance(wanted, got)} ulp: {example}")
    count = sum(map(len, nvcc.values()))
    return [f"{label}: {differing} of {len(nvcc)} rows differ ({count} values)", *lines], differing


def run_build(line: str, options: argparse.Namespace) -> tuple[list[str], int]:
    name, source, *flags = line.split()
    arguments = [f"values/{source}", *flags]
    with tempfile.TemporaryDirectory() as scratch:
        output([*NVCC, *arguments, "-o", f"{scratch}/program"], options.tests)
        text = output([f"{scratch}/program"], options.tests)
    if options.record:
        digests = [row for row in text.splitlines(keepends=True) if not row.startswith("\t")]
        (options.record / f"{name}.txt").write_text("".join(digests))
    lines, differing = [], 0
    for back_end, mode in BACK_ENDS.items():
        if back_end == "nvidia" and name in NOT_ON_NVIDIA:
            continue
        ours = output([options.atomscope, *mode, *arguments], options.tests)
        said, count = compare(f"{name}, {back_end}", rows(text), rows(ours))
        lines += said
        differing += count
    return lines, differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atomscope", default="atomscope", help="the command, by name or absolute path")
    parser.add_argument(
        "--tests", type=Path, default=TOP / "crates/atomscope/tests", help="the tests' directory"
    )
    parser.add_argument("--record", type=Path, metavar="DIRECTORY", help="write nvcc's digests here")
    options = parser.parse_args()
    builds = (options.tests / "values/builds.txt").read_text().splitlines()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda line: run_build(line, options), builds))
    print("\n".join(line for lines, _ in results for line in lines))
    return int(any(differing for _, differing in results))


if __name__ == "__main__":
    sys.exit(main())
