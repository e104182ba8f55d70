"""The profile: what a GPU's warps would ask of its memory, worked out from the addresses of a real run.

    rules.py      what one request costs: coalescing in global memory, and bank conflicts in shared memory
    records.py    what Python and the compiled half share
    native.py     gathers the lanes' reports into requests during the launch, and tallies their costs
    profiler.py   chooses a sample of blocks, and runs it
    counts.py     sums the tallies for each line and each access of the source
    steps.py      which threads of the first block ran each line

`instrument/for_profile.py` prepares the kernel, and `display/profile/` shows the result.
"""
