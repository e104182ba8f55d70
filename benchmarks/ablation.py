"""What each optional pass is worth: how many times slower the kernels run without it.

python -m benchmarks.ablation [PASS ...]
"""

import statistics
import sys
from functools import partial
from itertools import pairwise

import gpu2cpu_magic
from gpu2cpu_magic.passes.pipeline import OPTIONAL_PASSES
from gpu2cpu_magic.runtime.kernel import Kernel

from .against_openmp import HERE, fastest
from .cases import Case
from .suites import HARD, IDIOMS, SUITES


def launch_of(kernel: Kernel, case: Case) -> partial:
    return partial(kernel[case.grid, case.block, 0, case.shared_bytes], *case.args)


def passes_that_change(kernel: Kernel, case: Case) -> set[str]:
    launch_of(kernel, case)()
    snapshots = kernel.passes()
    return {after.name for before, after in pairwise(snapshots) if after.ir != before.ir}


def main(names: list[str]) -> None:
    slowdowns: dict[str, dict[str, float]] = {name: {} for name in names or OPTIONAL_PASSES}
    for suite in [*SUITES, HARD, IDIOMS]:
        module = gpu2cpu_magic.compile((HERE / suite.kernels).read_text())
        for case in suite.cases():
            kernel = module[case.name]
            changing = passes_that_change(kernel, case)
            for name, by_kernel in slowdowns.items():
                with_it = without = 1.0
                if name in changing:
                    with_it, without = fastest(
                        launch_of(kernel, case), launch_of(kernel.without(frozenset([name])), case), rounds=2
                    )
                by_kernel[f"{case.name} ({suite.title})"] = without / with_it

    print(f"{'without':16}{'geometric mean':>16}   most for")
    for name, by_kernel in slowdowns.items():
        most = max(by_kernel, key=by_kernel.get)
        mean = statistics.geometric_mean(by_kernel.values())
        print(f"{name:16}{mean:15.2f}x   {most}, {by_kernel[most]:.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
