"""The figures that sum up the tables, each with the project's goal for it."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

Gains = dict[str, float]

LIBRARY_SUMS = ("weighted-bins", "embedding-grad")
LIBRARY_ATOMICS = (
    *("pooled-bincount", "view-bincount", "float-max-cas", *LIBRARY_SUMS),
    *("expert-ranks", "group-by", "count-then-last", "warp-sum"),
)
LIBRARY_ORDINARY = ("matmul", "softmax", "bytes")


@dataclass(frozen=True)
class Figure:
    """One speed-up for some of a table's rows, or with none named for all."""

    label: str
    goal: float
    rows: tuple[str, ...] = ()
    fold: Callable[[list[float]], float] = statistics.geometric_mean

    def is_among(self, gains: Gains) -> bool:
        # A table of one row, as --workload leaves, says nothing of a whole program.
        return gains.keys() >= set(self.rows) if self.rows else len(gains) > 1

    def cells(self, gains: Gains) -> list[str]:
        gain = self.fold([gains[row] for row in self.rows or gains])
        return [f"{gain:.3f}", f"{self.goal:g}", "yes" if gain >= self.goal else "NO"]


def of_rows(source: str, goal: float, *rows: str) -> tuple[Figure, ...]:
    return tuple(Figure(f"{source}: {row}", goal, (row,)) for row in rows)


CUDA = (Figure("GPU, cuda.cu: geometric mean", 5),)
LIBRARY = (
    Figure("GPU, library.cu: geometric mean of the nine atomics", 6, LIBRARY_ATOMICS),
    Figure("GPU, library.cu: least of all rows", 0.95, fold=min),
)
DETERMINISTIC = of_rows("GPU, --deterministic library.cu", 10, *LIBRARY_SUMS)
SUMS = (
    *of_rows("GPU, --deterministic sums.cu", 10, "normal-bins", "normal-embedding"),
    *of_rows("GPU, --deterministic sums.cu", 0.25, "scatter"),
)
INDEX_ADD = of_rows("GPU, --deterministic sums.cu", 1, "scatter")
RELEASE = (
    Figure("CPU, library.cu: geometric mean", 2.5),
    *of_rows("CPU, library.cu", 10, "warp-sum", "softmax"),
)
POCL = (Figure("CPU, opencl.cpp: geometric mean", 6),)

OCLGRIND = (Figure("check, opencl.cpp: geometric mean (goal for 2 cores)", 120),)
CHECK_RELEASE = (Figure("check, library.cu: geometric mean (goal for 2 cores)", 3),)
PRODUCTS = of_rows("check, products.cu", 0.5, "naive")
RACECHECK = (Figure("check, library.cu: geometric mean (goal for 16 cores and an H100)", 1),)
THREADS = tuple(
    Figure(f"check, library.cu: {row} (goal for 16 cores)", 8, (row,)) for row in LIBRARY_ORDINARY
)
