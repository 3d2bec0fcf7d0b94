#!/usr/bin/env python3
"""Times programs under atomscope beside peers. They take turns, so all meet the same machine, and each
keeps its best turn. With no contest named, it runs those about speed that this machine has the peers for."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from contests import CONTESTS, HERE, WORKLOADS, Contest, Setting, Times, execute, has_nvcc, own_program


def best_times(contest: Contest, rounds: int) -> dict[str, Times]:
    best: dict[str, Times] = {}
    for _ in range(rounds):
        for name, command in {"atomscope": contest.ours, **contest.peers}.items():
            times = best.setdefault(name, {})
            for row, taken in contest.read(execute(command + contest.arguments, contest.directory)).items():
                times[row] = min(taken, times.get(row, taken))
    return best


def print_table(title: str, best: dict[str, Times]) -> None:
    ours, *peers = best.values()
    if not ours:
        sys.exit(f"`{title}` printed no time")
    width = max(len(row) for row in [*ours, "Workload"])
    headings = [f"{name}, ms" for name in best] + ["Speed-up"]
    print(f"\n{title}\n\n| {'Workload':{width}} | {' | '.join(headings)} |")
    print(f"|{'-' * (width + 2)}|{''.join('-' * (len(heading) + 1) + ':|' for heading in headings)}")
    gains = {row: min(peer[row] for peer in peers) / own for row, own in ours.items()}
    for row, gain in gains.items():
        cells = [f"{times[row]:.4g}" for times in best.values()] + [f"{gain:.2f}"]
        padded = (cell.rjust(len(heading)) for cell, heading in zip(cells, headings, strict=True))
        print(f"| {row:{width}} | {' | '.join(padded)} |")
    mean, least = statistics.geometric_mean(gains.values()), min(gains.values())
    print(f"\nSpeed-up over the fastest peer: geometric mean {mean:.2f}, least {least:.2f}", flush=True)


def print_start_times(setting: Setting, rounds: int) -> None:
    """Of whole runs of a small program, with an empty cache and again."""

    def milliseconds(cache: Path) -> float:
        command = [setting.atomscope, "run", "--backend", "cpu", "cuda.cu", "--", "8", "1"]
        environment, start = {**os.environ, "ATOMSCOPE_CACHE": str(cache)}, time.perf_counter()
        subprocess.run(command, cwd=WORKLOADS, env=environment, stdout=subprocess.DEVNULL, check=True)
        return (time.perf_counter() - start) * 1e3

    caches = [setting.scratch / f"cache{turn}" for turn in range(rounds)]
    first, repeated = (min(map(milliseconds, caches)) for _ in range(2))
    print(f"\n`atomscope run cuda.cu -- 8 1`: {first:.0f} ms with an empty cache, then {repeated:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    described = "; ".join(f"{name}: {prepare.__doc__}" for name, prepare in CONTESTS.items())
    parser.add_argument("contests", nargs="*", help=f"{described}; start: a first and a repeated run")
    parser.add_argument(
        "--program",
        action="append",
        default=[],
        metavar="'SOURCE... [-- ARGS]'",
        help="a CUDA program of your own: the times that it prints, beside the same peer as for shapes",
    )
    parser.add_argument(
        "--atomscope", default=str(HERE.parent / "scripts/atomscope"), help="the command to time"
    )
    parser.add_argument("--log2-items", type=int, help="the size of each launch")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes (default: 3)")
    parser.add_argument("--workload", help="time only this one")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if unknown := set(options.contests) - {*CONTESTS, "start"}:
        parser.error(f"no contest is called {min(unknown)}")
    atomscope = str(Path(options.atomscope).resolve()) if "/" in options.atomscope else options.atomscope
    usual = ["nvcc" if has_nvcc() else "pocl", "shapes", *(["start"] if shutil.which("clang-22") else [])]

    print(execute([atomscope, "devices"]), end="")
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(atomscope, Path(scratch), options.log2_items, options.workload)
        for name in options.contests or ([] if options.program else usual):
            if name == "start":
                print_start_times(setting, options.rounds)
            else:
                contest = CONTESTS[name](setting)
                print_table(contest.title, best_times(contest, options.rounds))
        for words in options.program:
            contest = own_program(words, setting)
            print_table(contest.title, best_times(contest, options.rounds))


if __name__ == "__main__":
    main()
