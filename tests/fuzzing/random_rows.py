"""Seeded random kernels whose threads walk along rows and add into memory. Two arguments may overlap."""

from math import prod

from fuzzing.random_kernels import RandomKernel

BLOCKS = [(32, 1, 1), (16, 2, 1), (20, 1, 1), (48, 1, 1), (8, 4, 1)]


class RandomRows(RandomKernel):
    def __init__(self, seed):
        super().__init__(seed)
        self.block, self.grid = self.random.choice(BLOCKS), (2, 1, 1)
        self.n, self.overlaps = self.random.choice([0, 1, 3, 4, 5, 7, 9, 17]), self.random.random() < 0.5
        stages = "\n    ".join(self.stage() for _ in range(self.random.randint(1, 3)))
        self.source = f"""struct Three {{ int x, y, z; }};
__global__ void kernel(int n, const int *in, int *out, int *other) {{
    {self.pick("int", "int", "unsigned", "long")} x = blockIdx.x * blockDim.x + threadIdx.x;
    int g = blockIdx.x * {prod(self.block)} + threadIdx.y * blockDim.x + threadIdx.x, a = g, b = 1;
    int *mine = out + 8 * g, *also = other + 8 * g;
    {stages}
    mine[6] += a; mine[7] += b;
}}"""

    def arguments(self):
        n, inputs, out, *_ = super().arguments()
        out += inputs[0]
        return [n, inputs, out, out if self.overlaps else out + 1]

    def subscript(self, k):
        row = self.pick("x", "x", "(x & 7)", "(in[threadIdx.x] & 15)", "threadIdx.x")
        shifted = f"x {self.pick(*'+-')} {self.pick(1, 2, 'n', k)}"
        return self.pick(
            *[f"{row} * {self.pick('n', 'n', 5)} + {k} {self.pick('', '- 1', '+ 1', '+ 2')}"] * 3,
            f"max((int)({shifted}), 0)",
            f"min((int)({shifted}), 40 + n)",
            f"({shifted}) % (n + 16)",
            f"({shifted}) / (n + {self.pick(1, 16)})",
            f"({shifted}) & 31",
            f"x / (n + 20) * 3 + x % (n + 20) + {k}",
        )

    def place(self, k):
        """One of the thread's own elements."""
        which = self.pick(0, 0, 1, 1, "(n & 3)", f"({k} & 3)", "(g & 1)")
        return self.pick(
            f"mine[{which}]", f"also[{which}]", f"out[8 * g + {which}]", f"((short *)mine)[{which}]"
        )

    def term(self, k):
        at = self.subscript(k)
        three = f"((const Three *)in)[{at}]"
        return self.pick(
            *[f"in[{at}]"] * 3,
            f"in[{at}] - 2 * in[({at}) {self.pick('+ 1', '- 1')}]",
            f"{three}.{self.pick(*'xy')} + 3 * {three}.{self.pick(*'yz')}",
            self.place(k),
            k,
        )

    def update(self, k):
        target = self.pick("a", "b", *[self.place(k)] * 3)
        update = f"{target} {self.pick('+=', '+=', '^=', '=')} {self.term(k)};"
        return self.pick(*[update] * 4, f"if ({self.pick('a & 1', 'x < 21', f'{k} != 2')}) {update}")

    def loop(self, outer):
        k = self.counter()
        body = " ".join(self.update(k) for _ in range(self.random.randint(1, 3)))
        if outer == "0" and self.random.random() < 0.2:
            body += self.loop(k)
        body += self.pick(*[""] * 8, " if (a == 7) break;")
        limit = self.pick("n", "n", "n", 6, "(x & 7)", "(mine[2] & 3)")
        start = f"{self.pick('int', 'unsigned')} {k} = {self.pick(0, 0, 1, outer)}"
        return f"for ({start}; {k} < {limit}; {k}++) {{ {body} }}"

    def stage(self):
        stage = self.pick(self.update("0"), *[self.loop("0")] * 3)
        return self.pick(stage, stage, f"if (x < {self.pick('n', 27, '3 * n')}) {{ {stage} }}")
