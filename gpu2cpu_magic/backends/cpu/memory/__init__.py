"""Writes a kernel's loads, stores and atomics as LLVM, with their guards.

accesses.py        what a guard is, and accesses of one element at a time
lane_accesses.py   accesses of a whole vector, chosen by how its lanes lie in memory
runs.py            several neighbouring accesses made as one
gathers.py         the instruction sequences for lanes that lie anywhere
atomics.py         the instruction sequences for atomic updates
alignment.py       the test that an address is aligned as a GPU requires
"""
