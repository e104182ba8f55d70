"""Seeded random kernels in the styles that the planner has a plan for: tiles, networks, rows and pixels.

They have no races. Their floats are small whole numbers wherever atomics add them, so no order can round.
"""

import random
from math import prod

import numpy as np

INPUTS = 700
HEADER = """#include <cuda_fp16.h>
__global__ void kernel(int n, const int *in, int *out, float *sums, int *tally) {{
    const int t = threadIdx.y * blockDim.x + threadIdx.x, g = blockIdx.x * {threads} + t;
    int a = in[t + blockIdx.x], b = 1;
    float f = 0.5f;
    {body}
    out[8 * g + 6] += a; out[8 * g + 7] += b; sums[g] += f;
}}"""


class RandomPlans:
    STYLES = ("network", "tile", "nest", "rows", "pixels", "halo", "march", "scatter", "members", "tables")
    STYLES += ("limits", "buffers", "channels", "forces", "backward")

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.n = self.pick(0, 3, 9, 17, 33, 70)
        self.grid, self.shared_bytes = (self.pick(1, 2), 1, 1), 0
        body = getattr(self, self.STYLES[seed % len(self.STYLES)])()
        self.source = HEADER.format(threads=prod(self.block), body=body)

    def arguments(self):
        threads = prod(self.block) * prod(self.grid)
        inputs = np.random.default_rng(self.n).integers(-9, 300, INPUTS).astype(np.int32)
        return [
            self.n,
            inputs,
            np.zeros(8 * threads, np.int32),
            np.zeros(threads, np.float32),
            np.zeros(64, np.int32),
        ]

    def pick(self, *choices):
        return self.random.choice(choices)

    def network(self):
        """Steps through shared memory, in a grid that may leave some lanes without a block."""
        self.block, self.grid = (
            self.pick((8, 1, 1), (16, 1, 1), (6, 1, 1), (4, 3, 1)),
            (self.pick(1, 5, 17), 1, 1),
        )
        threads, type = prod(self.block), self.pick("int", "int", "short", "double")
        is_dynamic = self.random.random() < 0.3
        size = {"short": 2, "int": 4, "double": 8}[type]
        self.shared_bytes = (
            2 * threads * size if is_dynamic else 0
        )  # Any more would be read before it is set.
        declared = f"extern __shared__ {type} s[];" if is_dynamic else f"__shared__ {type} s[{2 * threads}];"
        other = self.pick(
            f"(t ^ step) % {threads}",
            f"(t + step * blockIdx.x) % {2 * threads}",
            f"(a & 255) % {threads}",
            "t + step * 3",
        )
        limit = self.pick(5, "(n & 7)", "(in[blockIdx.x] & 7)", "(int)blockIdx.x % 3 + 2")
        active = self.pick("true", "t < step * 2", "t >= step", "a & 1", "t < (int)blockIdx.x")
        update = self.pick(
            f"a += s[{other}];",
            f"b = max(b, (int)s[{other}]);",
            f"for (int k = t; k < t + step; k++) a ^= (int)s[k] + (int)s[{other}];",
        )
        steps = f"""for (int step = 1; step < {limit}; step {self.pick("++", "*= 2")}) {{
        if ({active}) {update}
        __syncthreads();
        if ({self.pick("true", "a > b", "t & 1")}) s[{self.pick("t", "2 * t + (step & 1)")}] = a & 1023;
        __syncthreads();
    }}"""
        if self.random.random() < 0.4:  # Two buffers that change places.
            declared += f" __shared__ {type} spare[{2 * threads}]; spare[t] = spare[t + {threads}] = 7;"
            swap = f"{type} *held = s; s = later; later = held; __syncthreads();"
            steps = (
                f"{{ {type} *first = s, *later = spare; {{ {type} *s = first; {steps[:-1]} {swap} }} }} }}"
            )
        steps = self.pick(steps, steps, f"if (blockIdx.x % 3 != 1) {{ {steps} }}")
        return f"""{declared}
    s[t] = in[blockIdx.x * {threads} + t]; s[t + {threads}] = {self.pick("t", "in[g + 500]")};
    __syncthreads();
    {steps}
    b += s[{threads - 1} - t];
    {self.pick("", "", "b += __syncthreads_count(a & 1);", "if (__syncthreads_or(a == 7)) b++;")}
    {self.pick("", "atomicAdd(&tally[a & 63], b);", "if (t == 0) out[8 * g] = s[1];")}"""

    def tile(self):
        """A product of two tiles, with several totals for each thread."""
        self.block, self.grid = self.pick((16, 4, 1), (64, 1, 1), (8, 8, 1)), (1, 1, 1)
        columns = min(self.block[0], 16) if self.block[1] > 1 else self.pick(16, 8, 4)
        x, y = ("threadIdx.x", "threadIdx.y") if self.block[1] > 1 else (f"t % {columns}", f"t / {columns}")
        high, wide, depth = self.pick((2, 2, 10), (6, 5, 3), (1, 4, 17), (4, 8, 2))
        column = self.pick(f"x * {wide} + j", f"x + {columns} * j")
        right = self.pick(f"right[k][{column}]", f"((float *)right)[({column}) * {depth} + k]")
        count = self.pick(depth, depth, f"min(n, {depth})")
        return f"""__shared__ float left[{depth}][{16 * high}], right[{depth}][{16 * wide}];
    const int x = {x}, y = {y};
    float total[{high}][{wide}] = {{}};
    for (int round = 0; round < {self.pick(1, "(n & 1) + 1")}; round++) {{
        for (int i = t; i < {depth * 16 * high}; i += 64)
            left[i / {16 * high}][i % {16 * high}] = in[i + round] / 7.0f;
        for (int i = t; i < {depth * 16 * wide}; i += 64) right[i % {depth}][i / {depth}] = in[i];
        __syncthreads();
        for (int k = 0; k < {count}; k++)
            for (int i = 0; i < {high}; i++)
                for (int j = 0; j < {wide}; j++) total[i][j] += left[k][y * {high} + i] * {right};
        __syncthreads();
    }}
    for (int i = 0; i < {high}; i++)
        for (int j = 0; j < {wide}; j++) f += total[i][j] / (i + 2 * j + 1);"""

    def nest(self):
        """Loops inside a loop, as in attention. Some carry values from one iteration to the next."""
        self.block = self.pick((8, 1, 1), (16, 1, 1), (5, 1, 1))
        factor, shift = self.pick("0.5f", "s * 1e-3f", "f * 1e-3f"), self.pick("", "+ 1")
        stages = [
            "for (int d = 0; d < 18; d++) s += q[d] * in[j * 18 + d];",
            f"for (int d = 0; d < 18; d++) sum[d] = sum[d] * {factor} + in[j + d];",
            f"for (int d = 0; d < 17; d++) sum[d {shift}] += {self.pick('sum', 'q', 'kept')}[d] * 0.25f;",
            "for (int d = 0; d < 18; d++) f += q[d] * 0.125f;",
            "f = fmaxf(f, s);",
            "s += f;",
            "kept[j % 18] = s;",
            "s += kept[(j + 17) % 18];",
            "out[8 * g + (j & 3)] += (int)s;",
        ]
        chosen = [stages[0], *self.random.sample(stages, self.random.randint(1, 3))]
        self.random.shuffle(chosen)
        return f"""float q[18], sum[18], kept[18];
    for (int d = 0; d < 18; d++) q[d] = in[t * 18 + d] / 64.0f, sum[d] = d, kept[d] = 1;
    for (int j = {self.pick(0, 1)}; j < {self.pick(8, 11, "min(n, 13)")}; j++) {{
        float s = 0; {" ".join(chosen)} b += s > 9;
    }}
    for (int d = 0; d < 18; d++) f += sum[d] + kept[d];"""

    def rows(self):
        """Rows that a warp, or a part of one, shares out and then sums."""
        self.block = self.pick((32, 1, 1), (64, 1, 1), (32, 2, 1))
        share, type = self.pick(32, 32, 8, 4), self.pick("int", "int", "unsigned", "long")
        first, end = self.pick(
            ("0", "n"), ("0", "3 * n"), ("(in[row] & 15)", "(in[row + 1] & 127)"), ("n - 20", "70")
        )
        term = self.pick(
            "in[i]",
            "in[i / 8] + in[i ^ 1]",
            "in[in[i] & 255]",
            "__dp4a(in[i] * 77777, a, 3)",
            "in[t % 4 * 9 + i / 4]",
            "quads[i].x - quads[i].y * quads[i].z + quads[i].w",
        )
        source = self.pick(
            "down_sync(~0u, b, step", "xor_sync(~0u, b, step", "up_sync(~0u, b, step", "sync(~0u, b, a + step"
        )
        return f"""const int row = g / {share}, lane = t % {share};
    const int4 *quads = (const int4 *)in;
    for ({type} i = {first} + lane; i < {end}; i += {share}) b += {term};
    for (int step = {share // 2}; step > 0; step /= 2) b += __shfl_{source}, {share});"""

    def pixels(self):
        """Bytes and halves, some of them read through another type."""
        self.block = self.pick((32, 1, 1), (64, 1, 1), (32, 2, 1), (20, 1, 1))
        type, stride = (
            self.pick("unsigned char", "unsigned char", "signed char", "short"),
            self.pick(1, 3, 4, 8),
        )
        first = self.pick(f"{stride} * g", f"{stride} * g", "(a & 255)")

        def term(depth):
            if not depth:
                return self.pick(
                    *[f"p[{self.random.randrange(max(stride, 4))}]"] * 4, str(self.pick(3, 128, -7, 255))
                )
            left, right = term(depth - 1), term(depth - 1)
            return self.pick(
                f"({left} {self.pick(*'+-+-&|^')} {right})",
                f"{self.pick('min', 'max')}((int){left}, (int){right})",
                f"({left} * {self.pick(2, 77, -38)})",
                f"({left} >> {self.pick(1, 8)})",
                f"abs({left} - {right})",
                f"({left} < {right} ? {left} : 9)",
                f"({left} / 3)",
            )

        stores = " ".join(f"q[{place}] = {term(2)};" for place in range(self.pick(1, 3, 4, 8)))
        return f"""const {type} *p = (const {type} *)in + {first};
    unsigned char *q = (unsigned char *)out + 32 * g;
    {self.pick("", "if (a & 1)", "if (g < n)")} {{ {stores} }}
    b = {term(3)};
    int2 words = make_int2(a * 40503, b * 2654435761u);
    ((unsigned char *)&words)[{self.random.randrange(8)}] = t;
    f = __half2float(__hadd(((half *)&words)[{self.random.randrange(4)}], __float2half(a * 300.1f)));
    a += words.x ^ words.y;"""

    def halo(self):
        """A tile whose rows are not the block's, read with its edges clamped."""
        self.block = self.pick((16, 4, 1), (8, 8, 1), (32, 2, 1), (4, 16, 1))
        side, pitch = self.pick(5, 8, 10, 18), self.pick(0, 1)
        x, y = self.pick(("threadIdx.x", "threadIdx.y"), ("threadIdx.y", "threadIdx.x"))
        return f"""__shared__ int tile[{side}][{side + pitch}];
    for (int i = t; i < {side * side}; i += 64) {{
        int r = i / {side}, c = i % {side};
        tile[r][c] = {self.pick("r > 0 && c < n ? in[r * n + c - 1] : 0", "in[r * 40 + c + blockIdx.x]")};
    }}
    __syncthreads();
    const int x = blockIdx.x * 8 + {x}, y = {y};
    a += tile[y % {side}][x % {side}];
    a += in[min(max(y - 1, 0), n) * 20 + min(max(x + {self.pick(1, -1)}, 0), n)];
    for (int k = 0; k < {self.pick(9, "n")}; k++)
        b += tile[{self.pick("k", "k + 1", "y & 3")}][{self.pick("x & 3", 1)}];"""

    def march(self):
        """A tile of threads that goes through planes."""
        self.block = self.pick((16, 2, 1), (8, 8, 1), (5, 3, 1))
        return f"""const int plane = gridDim.x * blockDim.x * blockDim.y;
    if ({self.pick("true", "threadIdx.x < n", "a & 1")})
        for (int z = 0; z < min(n, 5); z++) {{
            int here = in[z * 30 + t];
            out[z * plane + g] = here - a;
            b += here * a; a = here;
        }}
    out += 5 * plane - 6 * g - 6;  // So the last two results go past the planes."""

    def members(self):
        """The same work, or nearly, for each member of a struct."""
        self.block = self.pick((32, 1, 1), (16, 2, 1), (20, 1, 1))
        type, names = self.pick(
            ("int4", "xyzw"), ("int4", "xyzw"), ("uint2", "xy"), ("int3", "xyz"), ("short4", "xyzw")
        )
        work = self.pick(
            "p.@ * a + q.@", "max(p.@, q.@) / (# - 1)", "p.@ < q.@ ? p.@ >> # : n", "p.@ * 0.3f + f", "p.@"
        )
        members = [work.replace("@", name).replace("#", str(place)) for place, name in enumerate(names)]
        members[-1] = self.pick(*[members[-1]] * 5, "p.x")
        return f"""const {type} *from = (const {type} *)in;
    {type} p = from[g + {self.pick(0, "n", "2 * n")}], q = from[{self.pick("t", "t", "n", "a & 63")}];
    {self.pick("", "if (a & 1)", "if (g < n)")} (({type} *)out)[g] = make_{type}({", ".join(members)});
    b = {self.pick(1, "p.y")};
    out += 4 * int(gridDim.x * blockDim.x * blockDim.y) - 6 * g - 6;  // So the last two results go past."""

    def tables(self):
        """Gathers from a few elements, some at an array's end, in a loop with a varying start."""
        self.block = self.pick((16, 4, 1), (32, 1, 1), (8, 8, 1), (20, 1, 1))
        size, step = self.pick(4, 8, 16, 32, 64), self.pick(1, 2, 4)
        small = self.pick("signed char", "unsigned char", "short")
        row = self.pick("threadIdx.y & 3", "3", "threadIdx.x & 3", "n & 3")
        reads = [
            f"b += tile[{row}][k % {size}];",
            f"b += tile[{row}][(unsigned)a % {size - 1}u + 1] * k;",
            f"b += in[{self.pick(0, 'n', INPUTS - size, INPUTS - 3)} + (a & {size - 1})];",
            f"b += (in + 9)[(signed char)(a + k) % {min(size, 9)}];",
            f"{{ int4 v = *(int4 *)&tile[{row}][4 * k % {size}]; b += v.x - 2 * v.y + v.z * v.w; }}",
            f"if (k - first < (int)threadIdx.y + n) b += tile[1][(k - first) % {size}];",
            f"b += (({small} *)tile)[(a + k) & {size - 1}] + ((const {small} *)in)[n + 2 * t + (k & 1)];",
            "if (n > 5) b += n; if (blockIdx.x) b += tile[0][1];",
        ]
        chosen = [self.pick("", "", "if (a & 2)") + read for read in self.random.sample(reads, 3)]
        return f"""__shared__ __align__(16) int tile[4][{size}];
    for (int i = t; i < {4 * size}; i += {prod(self.block)}) tile[i / {size}][i % {size}] = in[i];
    __syncthreads();
    const int first = {step} * t;
    for (int k = first; k < first + {self.pick(1, 7, 8, 16)}; k += {step}) {{ {" ".join(chosen)} }}"""

    def scatter(self):
        """Atomics of one kind, which each core may make in its own copy."""
        self.block, self.grid = (
            self.pick((32, 1, 1), (20, 1, 1), (16, 2, 1), (1, 1, 1)),
            (self.pick(1, 3, 9), 1, 1),
        )
        place = self.pick("a & 63", "t", "(t + k) & 63", "5", "t / 4", "t + k")
        kind = self.pick("Add", "Add", "Min", "Max", "Or", "And", "Xor", "Sub")
        update = self.pick(
            f"atomic{kind}(&tally[{place}], a - k);", f"atomicAdd((float *)&tally[{place}], (float)(a - k));"
        )
        return (
            f"for (int k = 0; k < min(n, 4) + 1; k++) {self.pick('', 'if (a & 2)', 'if (t == 3)')} {update}"
        )

    def limits(self):
        """Loops with two limits, some where a sum wraps around, over rows that are found in 64 bits."""
        self.block = self.pick((32, 1, 1), (64, 1, 1), (32, 2, 1))
        type, wide = self.pick("int", "int", "unsigned"), self.pick("size_t", "long")
        base, limit = self.pick(
            ("0", "n"),
            ("t", "n"),
            ("(a & 31)", "20"),
            ("(2147483640 + (n & 3))", "2147483647"),
            ("(unsigned)(n - 9)", "4294967295u"),
            ("-n", "(int)blockIdx.x"),
        )
        tests = [f"k < {self.pick(12, '(n & 15)', '(a & 7)')}", f"{base} + k {self.pick('<', '<=')} {limit}"]
        self.random.shuffle(tests)
        term = self.pick(
            f"in[({wide})n * 3 + k]",
            f"in[k + ({wide})n * 2 + (t - 3) + 3]",
            f"in[({wide})(a & 63) * n % 99 + t]",
            f"({base} + k) % 7",
        )
        if "a &" not in "".join(tests) and base != "t":
            term += self.pick("", " + in[__shfl_sync(~0u, a, k) & 255]", " * __shfl_sync(~0u, n, k + n)")
        return f"""{type} k = {self.pick(0, 0, 3, "n")};
    for (; {" && ".join(tests)}; k++) b += {term};
    a += {self.pick(0, "k")};"""

    def buffers(self):
        """A product whose next tile is written while this one is read, before the reads or after them."""
        self.block, self.grid = self.pick((16, 4, 1), (64, 1, 1)), (1, 1, 1)
        now, later = self.pick(
            ("round & 1", "(round + 1) & 1"), ("side", "side ^ 1"), ("round % 2", "1 - round % 2")
        )
        steps = [
            f"for (int i = t; i < 256; i += 64) tile[{later}][i / 64][i % 64] = in[i + round];",
            f"for (int k = 0; k < 4; k++) b += tile[{now}][k][t % 16 * 4 + {self.pick(0, 'k')}] * (a + k);",
        ]
        self.random.shuffle(steps)
        return f"""__shared__ int tile[2][4][64];
    for (int i = t; i < 256; i += 64) tile[0][i / 64][i % 64] = in[i];
    __syncthreads();
    for (int round = 0, side = 0; round < (n & 3) + 1; round++, side ^= 1) {{
        {" ".join(steps)}
        __syncthreads();
    }}"""

    def channels(self):
        """A struct of totals, in a row that a division finds, carried through loops and branches."""
        self.block = self.pick((32, 1, 1), (16, 2, 1), (20, 1, 1))
        type, names = self.pick(("float4", "xyzw"), ("float4", "xyzw"), ("float2", "xy"), ("int4", "xyzw"))
        work = self.pick(
            "sum.@ += p.@ * f", "sum.@ = max(sum.@, p.@) + k", "sum.@ = p.@ < 1 ? sum.@ * 2 : p.@ + a"
        )
        place = self.pick(
            "row * width + k * width + c", "k * width + c", "(a + k) & 63", "60 - c - k", "g * 9"
        )
        return f"""__shared__ {type} from[128];
    for (int i = t; i < 128; i += {prod(self.block)})
        from[i] = make_{type}({", ".join(f"in[i + {place}]" for place in range(len(names)))});
    __syncthreads();
    const int width = {self.pick(8, "n % 8 + 1", "(n & 1) * 4 + 4")}, c = g % width, row = g / width;
    {type} sum = {self.pick("from[c]", "{}")};
    for (int k = 0; k < {self.pick(3, "(n & 3)", "(a & 3)")}; k++) {{
        {self.pick("", "if (row + k < 3) continue;", "if (a & 1 << k) continue;", "if (a & 4) break;")}
        {type} p = from[{place}];
        {" ".join(work.replace("@", name) + ";" for name in names)}
    }}
    {self.pick("", "if (a & 8)")} (({type} *)out)[{self.pick("g", "g", "g ^ 1", "row * width + c")}] = sum;
    b = {self.pick(1, 1, "sum.y")};
    out += 4 * int(gridDim.x * blockDim.x * blockDim.y) - 6 * g - 6;  // So the last two results go past."""

    def forces(self):
        """Additions to neighbouring elements, in shared memory or in each core's own copy."""
        self.block, self.grid = self.pick((32, 1, 1), (20, 1, 1), (16, 2, 1)), (self.pick(1, 3), 1, 1)
        type, array, count = self.pick("int", "float"), self.pick("tally", "near"), self.pick(2, 3, 4)
        first = self.pick(f"{count} * (a & 15)", "(a & 31)", f"(unsigned)a % {65 - count}u")
        places = self.random.sample(range(count), count)
        additions = [f"atomicAdd(({type} *){array} + {first} + {k}, ({type})in[t + {k}]);" for k in places]
        return f"""__shared__ int near[64];
    for (int i = t; i < 64; i += {prod(self.block)}) near[i] = 0;
    __syncthreads();
    {self.pick("", "if (a & 2)")} {{ {" ".join(additions)} }}
    __syncthreads();
    b = near[t] + near[t + 32];"""

    def backward(self):
        """A long row for each thread, which may lie before its neighbour's, and may leave the array."""
        self.block = self.pick((32, 1, 1), (16, 1, 1), (20, 1, 1))
        row = self.pick(f"{self.block[0] - 1} - t", "t", "(a & 31)", "t + n")
        return f"""const int *row = in + 8 * ({row}) + {self.pick(0, 0, 400, -4)};
    int *mine = out + 8 * ({self.pick("g", f"g - 2 * t + {self.block[0] - 1}")});
    {self.pick("", "if (a & 1)")} {{
        int {", ".join(f"v{k} = row[{k}]" for k in range(8))};
        {" ".join(f"mine[{k}] = v{k} * a + n;" for k in range(self.pick(4, 8)))}
    }}
    out = mine - 8 * g;"""
