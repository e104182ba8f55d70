"""Numba's thread pool. This is imported by the first launch that is worth sharing out."""

import sys

import numba
from numba import int64

from ...backends.cpu.support.native_calls import call_address

# Starting the pool sets OpenMP's number of threads, which is PyTorch's too.
if torch := sys.modules.get("torch"):
    its_threads = torch.get_num_threads()
    numba.get_num_threads()
    torch.set_num_threads(its_threads)


@numba.njit(numba.void(int64, int64), parallel=True, nogil=True, cache=True)
def _drive(work: int, workers: int) -> None:
    for worker in numba.prange(workers):
        call_address(work, (int64(worker),))


def run_on_cores(work: int, workers: int) -> None:
    """Calls the function at the address `work` on each of so many threads, with that thread's number.

    It wakes no more threads than that, as the others would spin. Numba's own limit, which belongs to the
    calling thread, is kept to, and is as it was afterwards.
    """
    allowed = numba.get_num_threads()
    if allowed <= workers:
        return _drive(work, allowed)
    numba.set_num_threads(workers)
    try:
        _drive(work, workers)
    finally:
        numba.set_num_threads(allowed)
