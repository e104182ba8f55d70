"""Writes a kernel's loads, stores and atomics as LLVM, with their guards.

accesses.py        what a guard is, and accesses of one element at a time
scattered.py       accesses of a whole vector, whose lanes may lie anywhere
lane_accesses.py   quicker ones, chosen by how its lanes lie in memory
runs.py            several neighbouring accesses made as one
unsorted.py        runs that stay in the order of memory
shuffling.py       a few vector loads or stores, with the shuffles that sort their elements
tables.py          gathers from a table that fits in a few registers
gathers.py         the instruction sequences for lanes that lie anywhere
lane_atomics.py    the atomics of a whole vector
atomic_runs.py     several neighbouring additions made as one
atomics.py         the instruction sequences for atomic updates
heap_calls.py      `malloc` and `free`
heap_bounds.py     the bounds of a block that may have been freed
alignment.py       the test that an address is aligned as a GPU requires
"""
