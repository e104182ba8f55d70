"""Random scripts of accesses and barriers, against an oracle that compares every pair of accesses.

One kernel plays them all. In each step one thread makes an access, and then some threads meet.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from random import Random

import numpy as np
from observers.checker.checking import launched

import gpu2cpu_magic

PLAYER = """
struct Step { int who, action, is_shared, byte, is_narrow; unsigned lanes; int is_barrier; };
__global__ void play(int count, const int *script, int *global, int *out) {
    __shared__ int shared[2];
    int t = threadIdx.x, i = 64 * blockIdx.x + t;
    if (t < 2) shared[t] = 0;
    __syncthreads();
    for (int k = 0; k < count; k++) {
        Step step = ((const Step *)script)[k];
        char *byte = (char *)(step.is_shared ? shared : global) + step.byte;
        int *word = (int *)byte;
        if (step.who == i) {
            if (step.action == 0) out[i] += step.is_narrow ? *byte : *word;
            else if (step.action == 2) atomicAdd(word, 0x10101010);
            else if (step.is_narrow) *byte = k + 1;
            else *word = 0x01010101 * (k + 1);
        }
        if (step.is_barrier) __syncthreads();
        if (step.lanes >> t % 32 & 1) __syncwarp(step.lanes);
    }
}"""
READ, WRITE, ATOMIC = range(3)
THREADS = (0, 1, 2, 31, 32, 33, 64, 65, 96)
WHOLE_WARP = 0xFFFFFFFF


@dataclass
class Step:
    who: int
    action: int
    is_shared: bool
    byte: int
    is_narrow: bool
    lanes: int
    is_barrier: bool

    @property
    def bytes(self):
        owner = self.who // 64 if self.is_shared else "global"
        return {(owner, self.byte + offset) for offset in range(1 if self.is_narrow else 4)}

    def company_of(self, thread):
        """Those that the thread meets after this step's access."""
        if self.is_barrier:
            return {member for member in range(128) if member // 64 == thread // 64}
        members = {thread // 32 * 32 + lane for lane in range(32) if self.lanes >> lane & 1}
        return members if thread in members else {thread}


def script_of(random):
    """A word remembers two readers, which is exact for any number only if warps meet whole."""
    length, threads = random.randint(2, 8), THREADS[: random.choice((3, 6, 9))]
    masks = (0, WHOLE_WARP, *((0b011, 0b110, 0x80000005) if length <= 3 else ()))
    for _ in range(length):
        action = random.choice((READ, READ, WRITE, ATOMIC))
        is_narrow = action != ATOMIC and random.random() < 0.3
        byte = random.choice((0, 0, 4)) + random.randrange(4) * is_narrow
        meeting = random.choice(masks), random.random() < 0.25
        yield Step(random.choice(threads), action, random.random() < 0.3, byte, is_narrow, *meeting)


def has_race(script):
    for (start, one), (end, other) in combinations(enumerate(script), 2):
        if one.bytes & other.bytes and (one.action != other.action or one.action == WRITE):
            informed = {one.who}
            for step in script[start:end]:
                informed = set().union(*map(step.company_of, informed))
            if other.who not in informed:
                return True
    return False


def test_the_checker_agrees_with_the_oracle():
    kernel, seen = gpu2cpu_magic.compile(PLAYER, check=True).play, Counter()
    for seed in range(500):
        script = list(script_of(Random(seed)))
        table = np.array([list(vars(step).values()) for step in script], np.uint32).view(np.int32)
        found = launched(kernel, (2, 64), len(script), table, np.zeros(2, np.int32), np.zeros(128, np.int32))
        assert {finding.kind for finding in found} == ({"race"} if has_race(script) else set()), (
            seed,
            script,
        )
        seen[bool(found)] += 1
    assert min(seen[True], seen[False]) > 150
