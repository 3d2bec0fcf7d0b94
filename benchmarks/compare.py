#!/usr/bin/env python3
"""Times the workloads under atomscope beside a peer. The two take turns, so both meet the same machine."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"

Command = list[str]


@dataclass(frozen=True)
class Contest:
    """Two commands that take a workload program's arguments, and the size to run them at."""

    ours: Command
    peer: Command
    log2_items: int
    repeats: int


def execute(command: Command) -> str:
    try:
        done = subprocess.run(command, cwd=WORKLOADS, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error}")
    if done.returncode:
        sys.exit(f"{done.stdout}{' '.join(command)} ended with status {done.returncode}")
    return done.stdout


def nvcc(atomscope: str, scratch: Path) -> Contest:
    """cuda.cu on an NVIDIA GPU, beside `nvcc -O3 -arch=native`"""
    program = str(scratch / "nvcc")
    execute(["nvcc", "-O3", "-arch=native", "cuda.cu", "-o", program])
    return Contest([atomscope, "run", "--backend", "nvidia", "-O3", "cuda.cu", "--"], [program], 24, 9)


def opencl_program(source: str, scratch: Path) -> str:
    program = str(scratch / "opencl")
    execute(["c++", "-std=c++17", "-O2", source, "-lOpenCL", "-o", program])
    return program


def beside_pocl(source: str, atomscope: str, scratch: Path) -> Contest:
    program = opencl_program(source, scratch)
    peer = ["env", "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd", program]
    return Contest([atomscope, "run", "--backend", "cpu", "--", program], peer, 22, 5)


def pocl(atomscope: str, scratch: Path) -> Contest:
    """opencl.cpp on the CPU, beside PoCL"""
    return beside_pocl("opencl.cpp", atomscope, scratch)


def pocl_builds(atomscope: str, scratch: Path) -> Contest:
    """clBuildProgram of small kernels, new and cached, beside PoCL"""
    return beside_pocl("opencl_builds.cpp", atomscope, scratch)


def oclgrind(atomscope: str, scratch: Path) -> Contest:
    """opencl.cpp under `check`, beside `oclgrind --data-races`"""
    program = opencl_program("opencl.cpp", scratch)
    ours = [atomscope, "check", "--deny", "warnings", "--", program]
    return Contest(ours, ["oclgrind", "--data-races", program], 18, 3)


PEERS: dict[str, Callable[[str, Path], Contest]] = {
    "nvcc": nvcc,
    "oclgrind": oclgrind,
    "pocl": pocl,
    "pocl-builds": pocl_builds,
}


def milliseconds(command: Command) -> dict[str, float]:
    """Each workload's time for one launch. The program fails if a result is wrong."""
    rows = (line.split() for line in execute(command).splitlines())
    return {row[0]: float(row[2]) for row in rows if row[-1:] == ["ok"]}


def print_table(peer: str, ours: list[dict[str, float]], theirs: list[dict[str, float]]) -> None:
    print(f"| {'Workload':16} | atomscope, ms | {peer + ', ms':>14} | {'Ratio':>7} |")
    print(f"|{'-' * 18}|{'-' * 14}:|{'-' * 15}:|{'-' * 8}:|")
    ratios = []
    for name in ours[0]:
        own, other = (statistics.median(times[name] for times in side) for side in (ours, theirs))
        ratios.append(own / other)
        print(f"| {name:16} | {own:13.4f} | {other:14.4f} | {ratios[-1]:7.4g} |")
    mean = statistics.geometric_mean(ratios)
    print(f"\natomscope's time over {peer}'s: geometric mean {mean:.4g}, worst {max(ratios):.4g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peers = "; ".join(f"{name}: {prepare.__doc__}" for name, prepare in PEERS.items())
    parser.add_argument("peer", choices=PEERS, help=peers)
    parser.add_argument(
        "--atomscope", default=str(HERE.parent / "scripts/atomscope"), help="the command to time"
    )
    parser.add_argument("--log2-items", type=int, help="the size of each launch")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes (default: 3)")
    parser.add_argument("--workload", help="time only this one")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    atomscope = str(Path(options.atomscope).resolve()) if "/" in options.atomscope else options.atomscope

    with tempfile.TemporaryDirectory() as scratch:
        contest = PEERS[options.peer](atomscope, Path(scratch))
        log2_items = options.log2_items or contest.log2_items
        arguments = [str(log2_items), str(contest.repeats), *filter(None, [options.workload])]
        ours, theirs = [], []
        for _ in range(options.rounds):
            ours.append(milliseconds(contest.ours + arguments))
            theirs.append(milliseconds(contest.peer + arguments))
    if not ours[0]:
        parser.error(f"no workload is called {options.workload}")
    print(execute([atomscope, "devices"]))
    print(f"2^{log2_items} work-items; medians of {options.rounds} turns of {contest.repeats} launches\n")
    print_table(options.peer, ours, theirs)


if __name__ == "__main__":
    main()
