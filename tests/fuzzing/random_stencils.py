"""Seeded random kernels in the style of filters and matrix products, for the passes that speed those up."""

from math import prod

from fuzzing.random_kernels import RandomKernel

BLOCKS = [(16, 4, 1), (32, 2, 1), (64, 1, 1), (8, 8, 1), (20, 4, 1), (4, 2, 2), (32, 1, 1)]
GRIDS = [(3, 1, 1), (3, 2, 1), (2, 3, 1)]


class RandomStencil(RandomKernel):
    def __init__(self, seed):
        super().__init__(seed)
        self.block, self.grid = self.random.choice(BLOCKS), self.random.choice(GRIDS)
        self.n = self.block[0] * self.random.randint(1, 3) + self.random.randint(-2, 2)
        self.has_array = self.random.random() < 0.25
        stages = "\n    ".join(self.stage() for _ in range(self.random.randint(1, 3)))
        self.source = f"""__global__ void kernel(int n, const int *in, int *out, float *sums, int *tally) {{
    __shared__ int s[{prod(self.block)}];
    {self.pick("int", "int", "unsigned", "long")} x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y, a = x, b = y, v[4] = {{}};
    int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int g = (blockIdx.y * gridDim.x + blockIdx.x) * {prod(self.block)} + t;
    s[t] = g; __syncthreads();
    {stages}
    out[8 * g] = a; out[8 * g + 1] = b;
}}"""

    def index(self, counters):
        near = [f"x + {name}" for name in counters] + [f"y - {name}" for name in counters]
        return self.pick(
            "x", "x", "y", "x - 1", "x + 1", "2 * x + 1", "n - x", "x + y", "x + 2147483600", *near
        )

    def edge(self, counters):
        sides = [self.index(counters), self.pick("n", "n", "n - 1", "n / 8", 0, 0, 1, 16, 17, 40)]
        self.random.shuffle(sides)
        return f"{sides[0]} {self.pick('<', '<=', '>', '>=', '==', '!=')} {sides[1]}"

    def term(self, counters):
        index, start = self.index(counters), self.pick("x", "y", "60 - x", "threadIdx.x")
        return self.pick(
            f"in[({index}) & 63]",
            f"in[threadIdx.x + {self.pick(2, *counters)} + 1]",
            f"in[threadIdx.y * 4 + {self.pick(2, *counters)} + 1] * in[threadIdx.x]",
            f"in[min(max((int)({index}), 0), min(n, 95))]",
            f"in[threadIdx.x ^ ((n + {self.pick(1, 16, *counters)}) & 31)]",
            f"({self.edge(counters)} ? b : 3)",
            f"in[{start} + {self.pick('n', 1, 9, -1)} * {self.pick(2, *counters)}]",
            f"v[{self.pick(1, *counters)} + 1 & 3]++" if self.has_array else "5",
        )

    def update(self, counters=()):
        update = f"{self.pick('a', 'b')} = {self.pick('a', 'b')} * 3 + {self.term(counters)};"
        if len(counters) < 2 and self.random.random() < 0.6:
            k = self.counter()
            limit = self.pick(2, 3, 8, "(n & 3)", "(n & 3)", "(y & 1)")
            update = f"for (int {k} = -1; {k} < {limit}; {k}++) {{ {self.update((*counters, k))} {update} }}"
        return self.pick(update, update, f"if ({self.edge(counters)}) {{ {update} }}")

    def stage(self):
        def sync():
            return "__syncthreads();" * self.random.randint(1, 2)

        def place():
            return self.pick("t", "t", f"{prod(self.block) - 1} - t")

        flips = f"n & {min(self.block[0] & -self.block[0], 32) - 1}"
        return self.pick(
            *[self.update] * 4,
            lambda: f"if ({self.edge(())}) return;",
            f"__syncthreads(); if (a & 1) s[t ^ ({flips})] = b; __syncthreads(); a += s[t]; {sync()}",
            "for (int k = 0, sum = 0; k <= n / 4; k++) b = sum += in[k];",
            f"{sync()} s[{place()}] = a; {sync()} b += s[{place()}]; {sync()}",
            f"for (int k = 0; k < 2; k++) {{ s[{place()}] += b; {sync()} b ^= s[{place()}]; {sync()} }}",
            "for (int d = 4; d > 0; d /= 2) a += __shfl_xor_sync(~0u, a, d);",
            "for (int k = 0; k < (a & 7); k++) b = b * 5 + k;",
            "if (a > b) out[8 * g + 2] = b; if (in[threadIdx.x] & 1) sums[g] = a;",
            lambda: f"{self.update()} atomicAdd(tally, a);",
        )
