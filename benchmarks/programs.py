"""Runs programs, and reads the times that they print."""

import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"

Command = list[str]
Times = dict[str, float]


class Failure(SystemExit):
    """Ends a script with its message, unless the script catches it to go on with other work."""


def execute(command: Command, directory: Path = WORKLOADS) -> str:
    try:
        done = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error}") from error
    if done.returncode:
        raise Failure(f"{done.stdout}{' '.join(command)} ended with status {done.returncode}")
    return done.stdout


def workload_times(output: str) -> Times:
    """Each workload's milliseconds for one launch. The program fails if a result is wrong."""
    rows = (line.split() for line in output.splitlines())
    return {row[0]: float(row[2]) for row in rows if row[-1:] == ["ok"]}


def printed_times(output: str) -> Times:
    """The milliseconds on each line of any program's output that has a time. A rate counts as a GB's time."""
    scales = {"us": 1e-3, "ms": 1.0, "s": 1e3}
    if re.search(r"\bFAIL", output):
        raise Failure(f"{output}the program reports a failure")
    times: Times = {}
    for line in output.splitlines():
        if found := re.search(r"(\d[\d.e+-]*) *\(?(us|ms|s|GB(?:ytes)?/s(?:ec)?)\b", line):
            number, unit = float(found[1]), found[2]
            label = f"{len(times) + 1}. {line[: found.start()].strip(' :=')[-44:]}"
            times[label] = number * scales[unit] if unit in scales else 1e3 / number
    return times


def as_command(name: str) -> str:
    """Programs run in another directory."""
    return str(Path(name).resolve()) if "/" in name else name
