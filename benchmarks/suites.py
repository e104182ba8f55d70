"""The sets of kernels that the benchmarks run."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import cases, hard_cases, idiom_cases, real_cases, unseen_cases


class Suite(NamedTuple):
    title: str
    kernels: str
    twins: str
    cases: Callable[[], Iterator[cases.Case]]


TEACHING = [
    Suite("course kernels", "kernels.cu", "openmp.c", cases.cases),
    Suite("other styles", "more_kernels.cu", "more_openmp.c", cases.more_cases),
]
REAL = Suite("real workloads", "real_kernels.cu", "real_openmp.c", real_cases.cases)
SUITES = [*TEACHING, REAL]
HARD = Suite("hard twins", "hard_kernels.cu", "hard_openmp.c", hard_cases.cases)
UNSEEN = Suite("unseen kernels", "unseen_kernels.cu", "unseen_openmp.c", unseen_cases.cases)
WITH_TWINS = [*SUITES, HARD, UNSEEN]
IDIOMS = Suite("idioms", "idioms.cu", "", idiom_cases.cases)
