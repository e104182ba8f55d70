"""The passes for the calls that `inline` has to leave, which are mostly recursive ones.

Virtual calls make many kernels recursive in name only: a list of shapes is itself a shape, but is seldom in
a list. `inline_recursion` brings the usual path into the kernel, `copy_arguments` keeps the rare calls from
slowing that path down, and `lane_calls` lets the kernel have lanes in spite of them.
"""
