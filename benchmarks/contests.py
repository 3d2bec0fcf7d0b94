"""What is timed beside what. Each contest's commands print a row for each thing that they time."""

import hashlib
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import figures
import peers
from figures import Figure
from programs import HERE, WORKLOADS, Command, Times, execute, printed_times, workload_times


@dataclass(frozen=True)
class Setting:
    atomscope: str
    baseline: str | None
    # This machine has an NVIDIA GPU and nvcc.
    on_gpu: bool
    scratch: Path
    log2_items: int | None
    workload: str | None

    def arguments(self, log2_items: int, repeats: int) -> list[str]:
        return [str(self.log2_items or log2_items), str(repeats), *filter(None, [self.workload])]

    def only(self, *workloads: str) -> tuple[str, ...]:
        """For a contest of some of a program's workloads. The user's choice goes first."""
        return () if self.workload else workloads


@dataclass(frozen=True)
class Build:
    """Of a peer's program. Contests that have equal ones share it."""

    command: tuple[str, ...]
    directory: Path


@dataclass(frozen=True)
class Contest:
    title: str
    ours: Command
    peers: dict[str, Command]
    arguments: list[str]
    read: Callable[[str], Times] = workload_times
    directory: Path = WORKLOADS
    build: Build | None = None
    rounds: int = 3
    # If there are any, the programs run once for each.
    workloads: tuple[str, ...] = ()
    figures: tuple[Figure, ...] = ()
    # A peer that prints no time has said why, and that is no failure.
    is_optional: bool = False

    def runs(self) -> list[list[str]]:
        return [[*self.arguments, workload] for workload in self.workloads] or [self.arguments]


def run_on(backend: str, atomscope: str, *words: str) -> Command:
    return [atomscope, "run", "--backend", backend, "-O3", *words, "--"]


def check_of(atomscope: str, *words: str) -> Command:
    return [atomscope, "check", "-O3", *words, "--"]


def cuda_contest(setting: Setting, build: Command, arguments: list[str], directory: Path) -> Contest:
    """On a GPU beside nvcc if those are here, and otherwise on the CPU beside no combining."""
    title = shlex.join(build + arguments)
    if not setting.on_gpu:
        ours, plain = (run_on("cpu", setting.atomscope, *build, *more) for more in [[], ["--no-combine"]])
        return Contest(title, ours, {"--no-combine": plain}, arguments, directory=directory)
    program = str(setting.scratch / hashlib.sha256(repr((build, directory)).encode()).hexdigest()[:16])
    compiled = Build(("nvcc", "-O3", "-arch=native", "-w", *build, "-o", program), directory)
    ours = run_on("nvidia", setting.atomscope, *build)
    # A GPU's times vary little, and most of a turn goes to drawing inputs and verifying results.
    return Contest(title, ours, {"nvcc": [program]}, arguments, directory=directory, build=compiled, rounds=2)


def cuda_workloads(source: str, setting: Setting) -> Contest:
    arguments = setting.arguments(24, 9) if setting.on_gpu else setting.arguments(22, 5)
    return cuda_contest(setting, [source], arguments, WORKLOADS)


def beside_nvcc(source: str, setting: Setting) -> Contest:
    if not setting.on_gpu:
        sys.exit("that contest needs nvcc and an NVIDIA GPU")
    return cuda_workloads(source, setting)


def deterministic_beside_nvcc(source: str, setting: Setting) -> Contest:
    plain = beside_nvcc(source, setting)
    ours = ["env", "SAME_BITS=1", *run_on("nvidia", setting.atomscope, "--deterministic", source)]
    return replace(plain, title=f"--deterministic {plain.title}", ours=ours)


def nvcc(setting: Setting) -> Contest:
    """cuda.cu on an NVIDIA GPU, beside `nvcc -O3 -arch=native`"""
    return replace(beside_nvcc("cuda.cu", setting), figures=figures.CUDA)


def library(setting: Setting) -> Contest:
    """library.cu on an NVIDIA GPU, beside nvcc"""
    return replace(beside_nvcc("library.cu", setting), figures=figures.LIBRARY)


def deterministic(setting: Setting) -> Contest:
    """library.cu's float sums with --deterministic, beside nvcc's plain ones"""
    contest = deterministic_beside_nvcc("library.cu", setting)
    return replace(contest, workloads=setting.only(*figures.LIBRARY_SUMS), figures=figures.DETERMINISTIC)


def sums(setting: Setting) -> Contest:
    """the same for sums.cu, whose addends are random"""
    return replace(deterministic_beside_nvcc("sums.cu", setting), figures=figures.SUMS)


def index_add(setting: Setting) -> Contest:
    """sums.cu's scatter with --deterministic, beside PyTorch's deterministic index_add_"""
    contest = sums(replace(setting, workload="scatter"))
    torch = {"PyTorch": [sys.executable, str(HERE / "index_add.py")]}
    # Starting PyTorch takes seconds.
    return replace(contest, peers=torch, build=None, rounds=1, figures=figures.INDEX_ADD, is_optional=True)


def shapes(setting: Setting) -> Contest:
    """shapes.cu, on a GPU beside nvcc, or without them on the CPU beside --no-combine"""
    return cuda_workloads("shapes.cu", setting)


def idioms(setting: Setting) -> Contest:
    """the same for idioms.cu"""
    return cuda_workloads("idioms.cu", setting)


def last_release(setting: Setting) -> tuple[str, str]:
    """Its name and its command."""
    return ("baseline", setting.baseline) if setting.baseline else (peers.RELEASE, peers.release())


def release(setting: Setting) -> Contest:
    """library.cu on the CPU, beside the last release"""
    name, earlier = last_release(setting)
    ours, theirs = (run_on("cpu", command, "library.cu") for command in [setting.atomscope, earlier])
    arguments = setting.arguments(20, 5)
    title = shlex.join(["library.cu", *arguments])
    return Contest(f"{title}, on the CPU", ours, {name: theirs}, arguments, figures=figures.RELEASE)


def own_program(words: str, setting: Setting) -> Contest:
    build, _, arguments = words.partition(" -- ")
    contest = cuda_contest(setting, shlex.split(build), shlex.split(arguments), Path.cwd())
    return replace(contest, read=printed_times)


def beside_pocl(source: str, setting: Setting) -> Contest:
    program, arguments = peers.opencl_program(source, setting.scratch), setting.arguments(22, 5)
    drivers = {name: ["env", f"OCL_ICD_VENDORS={driver}", program] for name, driver in peers.pocl_drivers()}
    if not drivers:
        sys.exit("PoCL was not found: install pocl-opencl-icd or micromamba")
    ours = [setting.atomscope, "run", "--backend", "cpu", "--", program]
    return Contest(shlex.join([source, *arguments]), ours, drivers, arguments)


def pocl(setting: Setting) -> Contest:
    """opencl.cpp on the CPU, beside PoCL"""
    return replace(beside_pocl("opencl.cpp", setting), figures=figures.POCL)


def pocl_builds(setting: Setting) -> Contest:
    """clBuildProgram of small kernels, new and cached, beside PoCL"""
    return beside_pocl("opencl_builds.cpp", setting)


def oclgrind(setting: Setting) -> Contest:
    """opencl.cpp under `check`, beside `oclgrind --data-races`"""
    program, arguments = peers.opencl_program("opencl.cpp", setting.scratch), setting.arguments(18, 3)
    ours = [setting.atomscope, "check", "--deny", "warnings", "--", program]
    peer = {"Oclgrind": ["oclgrind", "--data-races", program]}
    return Contest(shlex.join(["opencl.cpp", *arguments]), ours, peer, arguments, figures=figures.OCLGRIND)


def checked_library(setting: Setting, others: dict[str, Command], goals: tuple[Figure, ...]) -> Contest:
    arguments, ours = setting.arguments(20, 3), check_of(setting.atomscope, "library.cu")
    title = shlex.join(["check", "library.cu", *arguments])
    return Contest(title, ours, others, arguments, rounds=2, figures=goals)


def check_release(setting: Setting) -> Contest:
    """library.cu under `check`, beside the last release's `check`"""
    name, earlier = last_release(setting)
    return checked_library(setting, {name: check_of(earlier, "library.cu")}, figures.CHECK_RELEASE)


def racecheck(setting: Setting) -> Contest:
    """library.cu under `check` on the CPU, beside `compute-sanitizer --tool racecheck` on an NVIDIA GPU"""
    plain = beside_nvcc("library.cu", setting)
    sanitized = ["compute-sanitizer", "--tool", "racecheck", *plain.peers["nvcc"]]
    return replace(checked_library(setting, {"racecheck": sanitized}, figures.RACECHECK), build=plain.build)


def threads(setting: Setting) -> Contest:
    """library.cu's ordinary kernels under `check` on all threads, beside one thread"""
    one = {"--threads 1": check_of(setting.atomscope, "--threads", "1", "library.cu")}
    contest = checked_library(setting, one, figures.THREADS)
    return replace(contest, workloads=setting.only(*figures.LIBRARY_ORDINARY))


def products(setting: Setting) -> Contest:
    """a naive matrix product under `check`, beside a tiled one of the same size"""
    arguments = replace(setting, workload=None).arguments(18, 1)
    command = check_of(setting.atomscope, "--deny", "warnings", "products.cu") + arguments

    def in_one_row(output: str) -> Times:
        return {"naive": taken for taken in workload_times(output).values()}

    title, tiled = shlex.join(["check", "products.cu", *arguments]), {"tiled": [*command, "tiled"]}
    return Contest(title, [*command, "naive"], tiled, [], read=in_one_row, figures=figures.PRODUCTS)


def tiles(setting: Setting) -> Contest:
    """tiles.asc, on a GPU beside tiles.cu under nvcc, or without them on the CPU beside a CAS loop"""
    program = str(setting.scratch / "tiles")
    if setting.on_gpu:
        execute(["nvcc", "-O3", "-arch=native", "tiles.cu", "-o", program])
        peer, backend, cores, arguments = "nvcc", "nvidia", "1024", setting.arguments(26, 9)
    else:
        execute(["c++", "-std=c++17", "-O3", "-pthread", "tiles_cas.cpp", "-o", program])
        peer, backend, cores, arguments = "CAS loop", "cpu", "48", setting.arguments(22, 9)
    cores = os.environ.get("CORES", cores)
    ours = ["env", f"CORES={cores}", *run_on(backend, setting.atomscope, "tiles.asc")]
    return Contest(f"tiles.asc {shlex.join(arguments)}, on {cores} cores", ours, {peer: [program]}, arguments)


CONTESTS: dict[str, Callable[[Setting], Contest]] = {
    contest.__name__.replace("_", "-"): contest
    for contest in [
        *[library, nvcc, deterministic, sums, index_add, shapes, idioms],
        *[release, pocl, pocl_builds, tiles],
        *[oclgrind, check_release, products, racecheck, threads],
    ]
}


def usual_contests(setting: Setting) -> list[str]:
    """Those about speed that this machine has the peers for. It says which it leaves out."""
    has_clang = shutil.which("clang-22") is not None
    has_release = bool(setting.baseline) or has_clang and peers.has_release()
    has_racecheck = setting.on_gpu and shutil.which("compute-sanitizer") is not None
    needs = [
        (["library", "nvcc", "deterministic", "sums", "index-add"], setting.on_gpu, "nvcc and an NVIDIA GPU"),
        (["racecheck"], has_racecheck, "nvcc, compute-sanitizer and an NVIDIA GPU"),
        (
            ["release", "check-release"],
            has_release,
            f"--baseline, or clang-22 and a clone that has commit {peers.RELEASE}",
        ),
        (["pocl"], has_clang and peers.has_pocl(), "clang-22 and PoCL"),
        (["oclgrind"], has_clang and shutil.which("oclgrind") is not None, "clang-22 and Oclgrind"),
        (["start"], has_clang, "clang-22"),
    ]
    for names, is_met, what in needs:
        if not is_met:
            print(f"Skipped without {what}: {', '.join(names)}", flush=True)
    return [name for names, is_met, _ in needs if is_met for name in names] + [
        "shapes",
        "idioms",
        "products",
        "threads",
    ]
