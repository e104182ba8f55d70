"""What each optional pass is worth: how many times slower the kernels run without it.

python -m benchmarks.ablation
"""

import statistics
from functools import partial

import gpu2cpu_magic
from gpu2cpu_magic.passes.pipeline import OPTIONAL_PASSES

from .against_openmp import HERE, fastest
from .cases import SUITES


def main() -> None:
    sources = [((HERE / suite.kernels).read_text(), list(suite.cases())) for suite in SUITES]
    print(f"{'without':16}{'geometric mean':>16}   most for")
    for name in OPTIONAL_PASSES:
        slowdowns = {}
        for source, cases in sources:
            modules = gpu2cpu_magic.compile(source), gpu2cpu_magic.compile(source, disable=name)
            for case in cases:
                kernels = [module[case.name] for module in modules]
                slowdowns[case.name] = 1.0
                if len({kernel.passes(case.block)[-1].ir for kernel in kernels}) > 1:
                    launches = [partial(kernel[case.grid, case.block], *case.args) for kernel in kernels]
                    with_it, without = fastest(*launches)
                    slowdowns[case.name] = without / with_it
        most = max(slowdowns, key=slowdowns.get)
        mean = statistics.geometric_mean(slowdowns.values())
        print(f"{name:16}{mean:15.2f}x   {most} ({slowdowns[most]:.1f}x)", flush=True)


if __name__ == "__main__":
    main()
