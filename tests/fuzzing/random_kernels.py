"""Seeded random kernels, with barriers, divergence and odd block shapes.

They have no races, so every correct way of running one gives the same bits. Some read outside their arrays.
"""

import random
from dataclasses import dataclass, replace
from math import prod

import numpy as np

BLOCKS = [(1, 1, 1), (3, 1, 1), (7, 3, 1), (16, 2, 1), (17, 1, 1), (32, 1, 1), (33, 1, 1), (5, 2, 3)]
BLOCKS += [(2, 9, 2), (64, 1, 1), (20, 2, 1), (8, 4, 2), (48, 1, 1)]
GRIDS = [(1, 1, 1), (2, 1, 1), (1, 2, 1), (3, 1, 1)]
INPUTS, OUTPUTS = 96, 8

PRELUDE = """
struct Pair { short low; int high; };
__constant__ int table[8] = {3, -1, 4, 1, -5, 9, 2, 6};
__device__ int clamp(int x, int limit) { if (x < 0) return 0; if (x > limit) return limit; return x; }
__device__ void bump(int *x, int by) { for (int k = 0; k < 3; k++) { if (*x & 4) return; *x += by; } }
__device__ int trade(int *s, int t, int x, unsigned from) {
    s[t] = x; __syncthreads(); int got = s[from % THREADS]; __syncthreads(); return got;
}
__global__ void kernel(int n, const int *in, int *out, float *sums, int *tally) {
    __shared__ int s[THREADS];
    extern __shared__ int mine[];
    int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int g = (blockIdx.y * gridDim.x + blockIdx.x) * THREADS + t;
    int a = in[t], b = threadIdx.x, c = n, v[4] = {1, t, 2, g};
    unsigned u = g; long long w = a; float f = 0.25f * a; bool flag = a > 0; Pair pair = {2, b};
    const int *p = in + threadIdx.x;
    out += 8 * g; s[t] = g; mine[t] = 0;
    __syncthreads();
"""
POSTLUDE = """
    out[0] += a; out[1] += b; out[2] += c; out[3] += u ^ (w >> 20); out[4] += v[a & 3] + flag;
    out[5] += pair.low + pair.high + mine[t] + *p; sums[g] = f;
}
"""


@dataclass(frozen=True)
class Where:
    depth: int = 0
    together: bool = True  # Whether all the live threads of a block come here.
    loop: str = ""  # The innermost loop: "together" if it may have barriers, or else "apart".
    counters: tuple = ()
    shared_counters: tuple = ()


class RandomKernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.block, self.grid = self.random.choice(BLOCKS), self.random.choice(GRIDS)
        self.uses_warps, self.strays = self.random.random() < 0.3, self.random.random() < 0.3
        self.names = 0
        self.shared_bytes = 4 * prod(self.block)
        body = self.statements(Where(), self.random.randint(3, 6))
        self.source = f"#define THREADS {prod(self.block)}{PRELUDE}{body}{POSTLUDE}"
        self.inputs = np.random.default_rng(seed).integers(-20, 60, INPUTS, np.int32)
        self.n = self.random.randint(0, 5)

    def arguments(self):
        threads = prod(self.block) * prod(self.grid)
        outputs = np.zeros(OUTPUTS * threads, np.int32), np.zeros(threads, np.float32), np.zeros(8, np.int32)
        return [self.n, self.inputs.copy(), *outputs]

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return str(choice() if callable(choice) else choice)

    def small(self):
        return self.random.choice([0, 1, 1, 2, 3, 4, 5, 8, 15, 16, 31, 32, -1, -7])

    def uniform(self, at):
        """The same in all the threads of a block, though the compiler cannot always tell."""
        return self.pick("n", "blockIdx.x", "(blockDim.x & 3)", "(in[n] & 3)", 1, 2, 3, *at.shared_counters)

    def number(self, at, depth=2):
        if not depth or self.random.random() < 0.2:
            leaves = [
                "a",
                "b",
                "c",
                "t",
                "g",
                "u",
                "threadIdx.x",
                "threadIdx.y",
                "(int)threadIdx.x",
                "flag",
                "pair.low",
                "mine[t]",
                "*p",
            ]
            return self.pick(*leaves, *at.counters, self.small, self.small, lambda: self.uniform(at))

        def inner():
            return self.number(at, depth - 1)

        return self.pick(
            lambda: f"({inner()} {self.pick(*'++--*&|^/%')} {inner()})",
            lambda: f"({inner()} {self.pick(*'++--*&|^/%')} {self.small() or 6})",
            lambda: f"({inner()} {self.pick('<<', '>>')} {self.pick(1, 2, 4, 5, inner)})",
            lambda: f"({self.condition(at, depth - 1)} ? {inner()} : {inner()})",
            lambda: f"({self.pick('char', 'unsigned char', 'short', 'unsigned', 'int')}){inner()}",
            lambda: f"{self.pick('min', 'max', 'clamp')}((int){inner()}, (int){inner()})",
            lambda: f"{self.pick('v', 'table')}[{inner()} & 3]",
            lambda: f"in[{inner()}]" if self.strays else f"in[{inner()} & 63]",
            lambda: f"in[{self.pick('t', 'threadIdx.x', '70 - t', '2 * (t & 31)')} + {self.uniform(at)}]",
            lambda: self.pick("(int)f", "(int)(w >> 3)", "__popc(u)"),
        )

    def condition(self, at, depth=1):
        def comparison():
            sign = self.pick("<", "<", ">=", ">", "<=", "==", "!=")
            return f"{self.number(at, depth)} {sign} {self.number(at, 0)}"

        thread = self.pick("t", "threadIdx.x", "t / 32", "t % 32")
        return self.pick(
            lambda: f"({comparison()})",
            lambda: f"({thread} {self.pick('<', '>=', '==')} {self.small()})",
            lambda: f"({self.number(at, depth)} & 1)",
            lambda: f"({comparison()} {self.pick('&&', '||')} {comparison()})",
        )

    def statements(self, at, count=None):
        return "".join(
            "    " * (at.depth + 1) + self.statement(at) + "\n"
            for _ in range(count or self.random.randint(1, 3))
        )

    def body(self, at, **changes):
        inner = replace(at, depth=at.depth + 1, **changes)
        return f"{{\n{self.statements(inner)}{'    ' * inner.depth}}}"

    def statement(self, at):
        kinds = [self.assignment] * 3 + [self.exit]
        kinds += [self.meeting] * 3 * at.together
        if at.depth < 3:
            kinds += [self.divergent] * 2 + [self.in_step] * 3 * at.together
        return self.random.choice(kinds)(at)

    def assignment(self, at):
        number = self.number(at)
        targets = ["a", "b", "c", "u", "w", "pair.low", "pair.high", "mine[t]", "out[6]"]
        return self.pick(
            *[lambda: f"{self.pick(*targets)} {self.pick('=', '+=', '^=', '-=')} {number};"] * 5,
            lambda: f"{self.pick('v', 'out')}[{self.number(at, 1)} & 3] += {number};",
            f"f = f * 0.5f + {number};",
            f"flag = {self.condition(at)};",
            "for (int k = 0; k < n; k++) c += in[k];",
            f"bump(&{self.pick('a', 'c', 'v[1]', 'mine[t]')}, {number});",
            f"p = {self.pick('in', 'in', 'table', 'v')} + ({number} & 3);",
            f"atomicAdd(&tally[{self.number(at, 1)} & 3], (int){number});",
            f"atomicMax(&tally[4 + ({self.uniform(at)} & 3)], (int){number});",
        )

    def exit(self, at):
        ways = ["{ out[7] = a; return; }"]
        if at.loop == "apart" or (at.loop and at.together):
            ways += ["break;", "continue;"] * 2
        way = self.pick(*ways)
        if at.loop == "together" and not way.startswith("{"):
            return f"if ({self.uniform(at)} == {self.uniform(at)}) {way}"
        return f"if ({self.condition(at)} && {self.condition(at)}) {way}"

    def meeting(self, at):
        target, number = self.pick("a", "b", "c"), f"(int){self.number(at, 1)}"
        source = self.pick("t + 1", "THREADS - 1 - t", "t ^ 1", "0", lambda: self.number(at, 1))
        warps = [
            f"{target} += __shfl_sync(~0u, {number}, {self.number(at, 1)});",
            f"a += __shfl_{self.pick('down', 'up', 'xor')}_sync(~0u, {number}, {self.pick(1, 2, 16)});",
            f"u ^= __ballot_sync(~0u, {self.condition(at)});",
        ]
        index = f"{self.pick('t', 'threadIdx.x', '(long)threadIdx.x')} {self.pick(*'+-')} {self.uniform(at)}"
        few = f"{index} {self.pick('<', '<=', '>', '>=', '==')} {self.pick(self.small, self.uniform(at))}"
        near = f"{self.pick('t', 'threadIdx.x', '2 * t', 'n - t')} {self.pick(*'+-')} {self.pick(1, 3, 17)}"
        return self.pick(
            "__syncthreads();",
            f"__syncthreads(); if ({few}) mine[t] += {number}; __syncthreads();",
            f"s[t] = {number}; __syncthreads(); if ({near} + 0u < THREADS) c += s[{near}]; __syncthreads();",
            f"{target} += trade(s, t, {number}, {source});",
            f"s[t] = {number}; __syncthreads(); b ^= s[({source} + 0u) % THREADS]; __syncthreads();",
            f"{target} += __syncthreads_{self.pick('count', 'or', 'and')}({self.condition(at)});",
            *warps * self.uses_warps,
        )

    def counter(self):
        self.names += 1
        return f"k{self.names}"

    def divergent(self, at):
        at, k = replace(at, together=False), self.counter()
        limit = f"({self.number(at, 1)} & 3)"

        def body():
            return self.body(at, loop="apart", counters=(*at.counters, k))

        def case(label):
            return f"{label}: {self.body(at, loop='')} {self.pick('break;', '')} "

        return self.pick(
            lambda: f"if ({self.condition(at)}) {self.body(at)}",
            lambda: f"if ({self.condition(at)}) {self.body(at)} else {self.body(at)}",
            lambda: f"for (int {k} = 0; {k} < 3 && {k} < {limit}; {k}++) {body()}",
            lambda: f"for (int {k} = t; {k} < THREADS + n; {k} += 1 + THREADS / 2) {body()}",
            lambda: f"int {k} = {limit}; do {body()} while (--{k} > 0);",
            lambda: f"switch ({limit}) {{ {''.join(map(case, ['case 0', 'default', 'case 2']))}}}",
        )

    def in_step(self, at):
        k, apart = self.counter(), replace(at, together=False, loop="")
        strides = (
            f"{self.pick('int', 'unsigned', 'long')} {k} = threadIdx.x + {self.pick(0, 2, 'blockIdx.x')}; "
        )
        strides += f"{k} {self.pick('<', '<=')} blockDim.x + n; {k} += {self.pick('blockDim.x', '70')}"

        def body():
            counters = {"counters": (*at.counters, k), "shared_counters": (*at.shared_counters, f"({k} & 3)")}
            return self.body(at, loop="together", **counters)

        return self.pick(
            lambda: f"if ({self.uniform(at)} > 1) {self.body(at)}",
            lambda: f"if ({self.uniform(at)} & 1) {self.body(at)} else {self.body(at)}",
            lambda: f"for (int {k} = 0; {k} < min(3, (int){self.uniform(at)}); {k}++) {body()}",
            lambda: f"for (int {k} = 4; {k} > 0; {k} >>= 1) {body()}",
            lambda: f"int {k} = 0; while (__syncthreads_or({k}++ < (a & 3))) {body()}",
            lambda: f"int {k} = 0; do {body()} while (++{k} < 2);",
            lambda: f"for ({strides}) {self.body(apart, counters=(*at.counters, k))}",
        )
