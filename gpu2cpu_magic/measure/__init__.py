"""Times one launch in several ways, beside other kernels and Python.

`replay` runs a launch on copies of its memory, `agreement` compares results, and `timing` is the harness.
Other packages use those three too. The rest is the benchmark: `variants` has the ways to run one kernel,
`candidates` warms each up and checks its result, and `benchmarks` sets them side by side.
"""
