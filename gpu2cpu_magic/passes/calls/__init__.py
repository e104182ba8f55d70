"""The passes for the calls that `inline` has to leave, which are mostly recursive ones.

Virtual calls make many kernels recursive: a list of shapes is itself a shape, and its `hit` calls theirs.
`bind_references` takes such a function's references out of memory, and `lane_calls` lets the kernel have
lanes. `vectorise` then makes a version of each function for a whole group of them.
"""
