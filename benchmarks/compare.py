#!/usr/bin/env python3
"""Times programs under atomscope beside peers. They take turns, so all meet the same machine, and each
keeps its best turn. With no contest named, it runs those about speed that this machine has the peers for.
A contest that fails does not stop the others."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contests import CONTESTS, Contest, Setting, own_program, usual_contests
from peers import RELEASE
from programs import HERE, WORKLOADS, Failure, Times, as_command, execute


def best_times(contest: Contest, rounds: int) -> dict[str, Times]:
    best: dict[str, Times] = {}
    for _ in range(rounds):
        for name, command in {"atomscope": contest.ours, **contest.peers}.items():
            times = best.setdefault(name, {})
            output = "".join(execute(command + run, contest.directory) for run in contest.runs())
            for row, taken in contest.read(output).items():
                times[row] = min(taken, times.get(row, taken))
    return best


def print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    """As Markdown, with all columns but the first to the right."""
    first, *widths = (max(map(len, column)) for column in zip(headings, *rows, strict=True))
    lines = [
        f"| {' | '.join([label.ljust(first), *map(str.rjust, cells, widths)])} |"
        for label, *cells in [headings, *rows]
    ]
    lines.insert(1, f"|{'-' * (first + 2)}|{''.join('-' * (width + 1) + ':|' for width in widths)}")
    print("", title, "", *lines, sep="\n", flush=True)


def hold(contest: Contest, rounds: int) -> list[list[str]]:
    """Prints the contest's table, and returns a row for each of its figures."""
    best = best_times(contest, rounds)
    ours, *peers = best.values()
    if not all(peers) and contest.is_optional:
        print(f"\n{contest.title}: skipped, as its peer cannot run here", flush=True)
        return []
    if not ours or any(peer.keys() != ours.keys() for peer in peers):
        raise Failure("the sides printed no times, or not the same rows")
    gains = {row: min(peer[row] for peer in peers) / own for row, own in ours.items()}
    rows = [[row, *(f"{times[row]:.4g}" for times in best.values()), f"{gains[row]:.2f}"] for row in gains]
    print_table(contest.title, ["Workload", *(f"{name}, ms" for name in best), "Speed-up"], rows)
    mean, least = statistics.geometric_mean(gains.values()), min(gains.values())
    print(f"\nSpeed-up over the fastest peer: geometric mean {mean:.2f}, least {least:.2f}", flush=True)
    return [
        [figure.label, ", ".join(contest.peers), *figure.cells(gains)]
        for figure in contest.figures
        if figure.is_among(gains)
    ]


def hold_all(contests: list[Contest], rounds: int | None) -> bool:
    """Returns whether each ran, with right results. All that is built is built first, so that it disturbs no time."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = {contest.build for contest in contests if contest.build}
        built = {build: pool.submit(execute, list(build.command), build.directory) for build in builds}
    figures, have_run = [], True
    for contest in contests:
        try:
            if contest.build:
                built[contest.build].result()
            figures += hold(contest, rounds or contest.rounds)
        except Failure as failure:
            print(f"\n{contest.title} FAILED:\n{failure}", file=sys.stderr, flush=True)
            have_run = False
    if figures:
        print_table("Figures", ["Figure", "Beside", "Speed-up", "Goal", "Met"], figures)
    return have_run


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


def parse_options() -> argparse.Namespace:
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
        "--atomscope",
        type=as_command,
        default=str(HERE.parent / "scripts/atomscope"),
        help="the command to time",
    )
    parser.add_argument(
        "--baseline",
        type=as_command,
        metavar="PATH",
        help="an earlier atomscope, for `release` and `check-release` "
        f"(default: commit {RELEASE}, built once into target/)",
    )
    parser.add_argument("--log2-items", type=int, help="the size of each launch")
    parser.add_argument("--rounds", type=int, help="turns that each side takes (default: 2 or 3)")
    parser.add_argument("--workload", help="time only this one")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if unknown := set(options.contests) - {*CONTESTS, "start"}:
        parser.error(f"no contest is called {min(unknown)}")
    return options


def main() -> int:
    options = parse_options()
    devices = execute([options.atomscope, "devices"])
    print(devices, end="", flush=True)
    on_gpu = "nvidia:0" in devices.split() and shutil.which("nvcc") is not None
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(
            options.atomscope, options.baseline, on_gpu, Path(scratch), options.log2_items, options.workload
        )
        names = options.contests or ([] if options.program else usual_contests(setting))
        contests = [CONTESTS[name](setting) for name in names if name != "start"]
        contests += [own_program(words, setting) for words in options.program]
        have_run = hold_all(contests, options.rounds)
        if "start" in names:
            print_start_times(setting, options.rounds or 3)
    return int(not have_run)


if __name__ == "__main__":
    sys.exit(main())
