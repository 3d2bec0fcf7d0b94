"""What is timed beside what. Each contest's commands print a row for each thing that they time."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
SYSTEM_POCL = Path("/etc/OpenCL/vendors/pocl.icd")

Command = list[str]
Times = dict[str, float]


def execute(command: Command, directory: Path = WORKLOADS) -> str:
    try:
        done = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error}")
    if done.returncode:
        sys.exit(f"{done.stdout}{' '.join(command)} ended with status {done.returncode}")
    return done.stdout


def workload_times(output: str) -> Times:
    """Each workload's milliseconds for one launch. The program fails if a result is wrong."""
    rows = (line.split() for line in output.splitlines())
    return {row[0]: float(row[2]) for row in rows if row[-1:] == ["ok"]}


def printed_times(output: str) -> Times:
    """The milliseconds on each line of any program's output that has a time. A rate counts as a GB's time."""
    scales = {"us": 1e-3, "ms": 1.0, "s": 1e3}
    if re.search(r"\bFAIL", output):
        sys.exit(f"{output}the program reports a failure")
    times: Times = {}
    for line in output.splitlines():
        if found := re.search(r"(\d[\d.e+-]*) *\(?(us|ms|s|GB(?:ytes)?/s(?:ec)?)\b", line):
            number, unit = float(found[1]), found[2]
            label = f"{len(times) + 1}. {line[: found.start()].strip(' :=')[-44:]}"
            times[label] = number * scales[unit] if unit in scales else 1e3 / number
    return times


@dataclass(frozen=True)
class Setting:
    atomscope: str
    scratch: Path
    log2_items: int | None
    workload: str | None

    def arguments(self, log2_items: int, repeats: int) -> list[str]:
        return [str(self.log2_items or log2_items), str(repeats), *filter(None, [self.workload])]


@dataclass(frozen=True)
class Contest:
    title: str
    ours: Command
    peers: dict[str, Command]
    arguments: list[str]
    read: Callable[[str], Times] = workload_times
    directory: Path = WORKLOADS


def has_nvcc() -> bool:
    return shutil.which("nvcc") is not None


def cuda_contest(setting: Setting, build: Command, arguments: list[str], directory: Path) -> Contest:
    """On a GPU beside nvcc if that is here, and otherwise on the CPU beside no combining."""
    backend = "nvidia" if has_nvcc() else "cpu"
    ours = [setting.atomscope, "run", "--backend", backend, "-O3", *build]
    peers = {"--no-combine": [*ours, "--no-combine", "--"]}
    if has_nvcc():
        program = str(setting.scratch / "nvcc")
        execute(["nvcc", "-O3", "-arch=native", "-w", *build, "-o", program], directory)
        peers = {"nvcc": [program]}
    return Contest(shlex.join(build + arguments), [*ours, "--"], peers, arguments, directory=directory)


def cuda_workloads(source: str, setting: Setting) -> Contest:
    arguments = setting.arguments(24, 9) if has_nvcc() else setting.arguments(22, 5)
    return cuda_contest(setting, [source], arguments, WORKLOADS)


def nvcc(setting: Setting) -> Contest:
    """cuda.cu on an NVIDIA GPU, beside `nvcc -O3 -arch=native`"""
    if not has_nvcc():
        sys.exit("nvcc was not found")
    return cuda_workloads("cuda.cu", setting)


def shapes(setting: Setting) -> Contest:
    """shapes.cu, beside nvcc, or without nvcc on the CPU beside --no-combine"""
    return cuda_workloads("shapes.cu", setting)


def own_program(words: str, setting: Setting) -> Contest:
    build, _, arguments = words.partition(" -- ")
    contest = cuda_contest(setting, shlex.split(build), shlex.split(arguments), Path.cwd())
    return Contest(contest.title, contest.ours, contest.peers, contest.arguments, printed_times, Path.cwd())


def opencl_program(source: str, scratch: Path) -> str:
    program = str(scratch / "opencl")
    execute(["c++", "-std=c++17", "-O2", source, "-lOpenCL", "-o", program])
    return program


def pocl_drivers() -> Iterator[tuple[str, Path]]:
    """Debian's, and conda-forge's if micromamba is there to install it."""
    if SYSTEM_POCL.exists():
        version = execute(["dpkg-query", "-W", "-f=${Version}", "pocl-opencl-icd"])
        yield f"PoCL {version.split('-')[0]}", SYSTEM_POCL
    prefix = HERE.parent / "target/pocl"
    if not prefix.exists() and shutil.which("micromamba"):
        execute(["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", "pocl-cpu=7.1"])
    if prefix.exists():
        yield "PoCL 7.1", prefix / "etc/OpenCL/vendors/pocl.icd"


def beside_pocl(source: str, setting: Setting) -> Contest:
    program, arguments = opencl_program(source, setting.scratch), setting.arguments(22, 5)
    peers = {name: ["env", f"OCL_ICD_VENDORS={driver}", program] for name, driver in pocl_drivers()}
    if not peers:
        sys.exit("PoCL was not found: install pocl-opencl-icd or micromamba")
    ours = [setting.atomscope, "run", "--backend", "cpu", "--", program]
    return Contest(shlex.join([source, *arguments]), ours, peers, arguments)


def pocl(setting: Setting) -> Contest:
    """opencl.cpp on the CPU, beside PoCL"""
    return beside_pocl("opencl.cpp", setting)


def pocl_builds(setting: Setting) -> Contest:
    """clBuildProgram of small kernels, new and cached, beside PoCL"""
    return beside_pocl("opencl_builds.cpp", setting)


def oclgrind(setting: Setting) -> Contest:
    """opencl.cpp under `check`, beside `oclgrind --data-races`"""
    program, arguments = opencl_program("opencl.cpp", setting.scratch), setting.arguments(18, 3)
    ours = [setting.atomscope, "check", "--deny", "warnings", "--", program]
    peers = {"Oclgrind": ["oclgrind", "--data-races", program]}
    return Contest(shlex.join(["opencl.cpp", *arguments]), ours, peers, arguments)


def tiles(setting: Setting) -> Contest:
    """tiles.asc, on a GPU beside tiles.cu under nvcc, or without nvcc on the CPU beside a CAS loop"""
    program = str(setting.scratch / "tiles")
    if has_nvcc():
        execute(["nvcc", "-O3", "-arch=native", "tiles.cu", "-o", program])
        peer, backend, cores, arguments = "nvcc", "nvidia", "1024", setting.arguments(26, 9)
    else:
        execute(["c++", "-std=c++17", "-O3", "-pthread", "tiles_cas.cpp", "-o", program])
        peer, backend, cores, arguments = "CAS loop", "cpu", "48", setting.arguments(22, 9)
    cores = os.environ.get("CORES", cores)
    ours = ["env", f"CORES={cores}", setting.atomscope, "run", "--backend", backend, "-O3", "tiles.asc", "--"]
    return Contest(f"tiles.asc {shlex.join(arguments)}, on {cores} cores", ours, {peer: [program]}, arguments)


CONTESTS: dict[str, Callable[[Setting], Contest]] = {
    "nvcc": nvcc,
    "oclgrind": oclgrind,
    "pocl": pocl,
    "pocl-builds": pocl_builds,
    "shapes": shapes,
    "tiles": tiles,
}
