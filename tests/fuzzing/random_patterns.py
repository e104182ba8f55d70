"""Seeded random kernels made of trees, scans, flat indices, records and counts, with wide blocks."""

import numpy as np
from fuzzing.random_kernels import RandomKernel

WIDTHS = [8, 32, 64, 64, 72, 96, 128]
TYPES = ["unsigned char", "short", "int", "int", "long long", "float"]


class RandomPatterns(RandomKernel):
    def __init__(self, seed):
        super().__init__(seed)
        self.width = self.random.choice(WIDTHS)
        self.block, self.grid = (self.width, 2 if self.width <= 32 else 1, 1), (2, 1, 1)
        self.threads, self.shared_bytes = self.width * self.block[1], 4 * self.width * self.block[1]
        self.n = self.random.choice([0, 1, 3, 16, 17, 24, 32, 40, 64, 100, -5])
        self.overlaps = self.random.random() < 0.2
        stages = "\n    ".join(self.stage() for _ in range(self.random.randint(1, 3)))
        self.source = f"""__global__ void kernel(int n, const int *in, int *out, int *other, int *tally) {{
    {self.pick(f"__shared__ int s[{self.threads}];", "extern __shared__ int s[];")}
    {self.pick("int", "int", "unsigned")} t = threadIdx.y * blockDim.x + threadIdx.x;
    {self.pick("int", "int", "unsigned", "long", "size_t")} x = blockIdx.x * blockDim.x + threadIdx.x;
    int g = blockIdx.x * {self.threads} + t, a = in[t & 63], b = g;
    s[t] = a; __syncthreads();
    {stages}
    __syncthreads(); out[16 * g + 14] += a + s[t]; out[16 * g + 15] += b;
}}"""

    def arguments(self):
        out = np.arange(32 * self.threads, dtype=np.int32) % 7
        return [self.n, self.inputs.copy(), out, out if self.overlaps else out + 1, np.ones(8, np.int32)]

    def limit(self):
        return self.pick(0, 1, 4, 8, 16, 21, 32, 48, self.width - 1, "n", "n - 2", "(n & 15)")

    def condition_on_lanes(self):
        sides = [self.pick("t", "t", "(int)t - 3", "t + 2", "threadIdx.x", "x"), self.limit()]
        self.random.shuffle(sides)
        edge = f"{sides[0]} {self.pick('<', '<=', '>', '>=', '==', '!=')} {sides[1]}"
        return self.pick(edge, edge, "a & 1", lambda: f"{edge} && {self.condition_on_lanes()}")

    def cut(self):
        by = self.pick("n", "n", "(n + 8)", 24, 40)
        index = self.pick("x", "x", "(x + n)", "(x - 20)", f"(x % {by})", "(x + 2147483600)")
        return self.pick(
            f"{index} % {by}",
            f"{index} / {by}",
            f"{index} / {by} * 3 + {index} % {by}",
            f"({index} >> (n & 7)) + ({index} & ({by} - 1))",
            f"({index} ^ {by})",
            f"({index} & {by}) + t",
        )

    def term(self):
        """Some of these read outside the array."""
        start = self.pick("n", 50, -3, "(a & 15)", "x")
        return self.pick(
            lambda: f"in[{self.cut()}]",
            lambda: f"in[{self.cut()}]",
            f"(in + {start})[{self.pick('a', '-(int)t', '(unsigned)a', 'b & 7')}]",
            f"in[x {self.pick('', '- 1', '+ n', '- 33')}]",
            "in[blockIdx.x * n + threadIdx.y * (n & 31) + threadIdx.x]",
            f"s[min((int)t + 1, {self.pick(self.threads - 1, 'max(n & 15, 0)')})]",
            f"s[max((int)t - 2, {self.pick(0, '(n & 3)')})]",
            f"(t >= 3 && t < 6 ? s[{self.pick(1, 2, 3, -1)} * ((int)t - 3) + 2] : 1)",
            "a * 3",
        )

    def record(self):
        """Each thread has 14 words of its own in `out` and `other`, or else records that leave no gaps."""
        type, length = self.pick(*TYPES), self.random.randint(2, 4)
        places = [f"(({type} *)({self.pick('out', 'other')} + 16 * g))[{k}]" for k in range(6)]
        if self.random.random() < 0.5:
            array = self.pick("out", "other")
            start = f"({type} *)({array} + 16 * {self.threads} * blockIdx.x)"
            places = [f"({start})[{length} * t + {k}]" for k in range(length)]
        steps = [
            self.pick(
                f"{place} = (a + {k}) & 63;",
                f"{place} = (int){self.random.choice(places)} & 63;",
                f"a += (int){place};",
                lambda place=place: f"{place} = {self.term()} & 63;",
            )
            for k, place in enumerate(places + self.random.sample(places, self.random.randint(0, 2)))
        ]
        if self.random.random() < 0.5:
            steps = [f"{place} = (b + {k}) & 63;" for k, place in enumerate(places)]
        body = self.pick("{0}", f"if ({self.condition_on_lanes()}) {{{{ {{0}} }}}}").format(" ".join(steps))
        return f"__syncthreads(); {body} __syncthreads();"

    def tree(self):
        half, last = self.threads // 2, self.threads - 1
        sync = "__syncthreads();"
        up = f"for ({self.pick('int', 'unsigned')} d = 1; d < {self.threads}; d *= 2)"
        shift, some = self.pick(1, 3, 16, 20), self.condition_on_lanes()
        return sync + self.pick(
            f"for (int d = {half}; d > 0; d >>= 1) {{ if (t < d) s[t] += s[t + d]; {sync} }}",
            f"{up} {{ int v = 0; if (t >= d) v = s[t - d]; {sync} s[t] += v; {sync} }}",
            f"{up} {{ int v = t + d <= {last} ? s[t + d] : 1; {sync} s[t] ^= v; {sync} }}",
            f"{up} {{ if (t % (2 * d) == 0 && t + d <= {last}) s[t] -= s[t + d]; {sync} }}",
            f"{up} {{ int i = 2 * d * t; if (i + d <= {last}) s[i + d] += s[i]; {sync} }}",
            f"if (t >= {shift}) a += s[t - {shift}]; {sync} if ({some}) s[t] = a; {sync}",
            f"a += (t ? s[t - 1] : 0) + (t < {last} ? s[t + 1] : 0); {sync} s[t] = a; {sync}",
        )

    def both_sides(self):
        def side():
            place = self.pick("out[16 * g]", "out[16 * g]", "other[16 * g]", "out[16 * g + (n & 1)]")
            return self.pick(f"{place} = {self.term()};", f"{place} = b;", f"b += {place};")

        return f"if ({self.condition_on_lanes()}) {{ {side()} {side()} }} else {{ {side()} {side()} }}"

    def counters(self):
        head = f"{self.pick('int', 'unsigned')} k = {self.pick(0, 1, 't & 3')}; k < min(n, 9) + 5"
        steps = (
            f"k += {self.pick(1, 1, 2)}, p += {self.pick(2, -4, 'n & 3')}, i += {self.pick(4, 6, 'n', -2)}"
        )
        start = f"const int *p = in + {self.pick(40, '(t & 7)')}; {self.pick('int', 'long', 'char')} i = t;"
        after = self.pick("", "a += i + *p;")
        return f"{{ {start} for ({head}; {steps}) b += *p + in[i] {self.pick('', '+ i')}; {after} }}"

    def stage(self):
        return self.pick(
            *[self.record, self.tree] * 2,
            self.both_sides,
            self.counters,
            lambda: f"b += {self.term()};",
            lambda: f"if ({self.condition_on_lanes()}) b += {self.term()}; else a -= {self.term()};",
            lambda: f"if ({self.condition_on_lanes()}) other[16 * g + (a & 7)] = {self.term()};",
            lambda: f"if ({self.condition_on_lanes()}) atomicAdd(&tally[{self.pick('a & 7', 2)}], b);",
            "for (int d = -1; d <= 1; d++) if (x + d >= 0 && x + d < n) b += d * in[x + d];",
            "for (int k = 0; k < min(n, 13); k++) other[16 * g + k] = in[(t & 3) * n + k] + out[16 * g + 1];",
        )
