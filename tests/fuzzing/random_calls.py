"""Seeded random kernels whose functions call one another in cycles, and pass variables by reference."""

from math import prod

from fuzzing.random_kernels import RandomKernel

BLOCKS = [(32, 1, 1), (8, 4, 1), (20, 1, 1), (6, 3, 1)]
PARAMETERS = "int depth, int x, const Record &seen, Record &found, const int *p"


class RandomCalls(RandomKernel):
    def __init__(self, seed):
        super().__init__(seed)
        self.block, self.grid = self.random.choice(BLOCKS), (2, 1, 1)
        self.functions = [f"f{number}" for number in range(self.random.randint(1, 2))]
        self.is_tangled = self.random.random() < 0.4  # Then references alias, and some must stay in memory.
        declarations = "".join(f"__device__ int {name}({PARAMETERS});\n" for name in self.functions)
        functions = "".join(map(self.function, self.functions))
        self.source = f"""struct Record {{ int a; bool flag; const int *where; short pair[2]; }};
{declarations}{functions}
__global__ void kernel(int n, const int *in, int *out) {{
    int g = blockIdx.x * {prod(self.block)} + threadIdx.y * blockDim.x + threadIdx.x;
    Record seen = {{g, g % 3 == 0, in + g % 5, {{1, 2}}}}, found = {{7, false, in, {{3, 4}}}};
    int depth = {self.pick("2", "g % 3")};
    int total = f0(depth, {self.pick("g", "n")}, seen, found, {self.pick("in", "in + g")});
    {self.pick("", "__syncthreads();")}
    if ({self.pick("g % 4", "n > 0", "false")}) total += {self.functions[-1]}(1, total, seen, found, in);
    int *mine = out + 8 * g;
    mine[0] = total, mine[1] = found.a, mine[2] = found.flag, mine[3] = found.where - in;
    mine[4] = found.pair[0], mine[5] = found.pair[1];
}}"""

    def arguments(self):
        return super().arguments()[:3]

    def function(self, name):
        statements = "\n    ".join(self.act(2) for _ in range(self.random.randint(2, 4)))
        return f"""__device__ int {name}({PARAMETERS}) {{
    Record own = {{x, true, p, {{5, 6}}}};
    int v[3] = {{1, 2, 3}};
    if (depth <= 0) return {self.value()};
    {statements}
    x += {self.recursion()};
    return {self.value()} + own.a;
}}
"""

    def value(self):
        record = self.pick("seen", "found", "own")
        members = [f"{record}.a", f"{record}.flag", f"*{record}.where", f"{record}.pair[1]"]
        rare = [f"{record}.pair[x & 1]", "v[x & 1]"] if self.is_tangled else ["v[depth & 1]"]
        return self.pick(
            "x", "depth", "p[1]", "(int)(threadIdx.x + 3 * threadIdx.y + blockIdx.x)", *members, *rare
        )

    def recursion(self):
        references = [("seen", "found"), ("seen", "own")]
        references += [("own", "found"), ("found", "found"), ("own", "own")] if self.is_tangled else []
        seen, found = self.random.choice(references)
        callee, pointer = self.pick(*self.functions), self.pick("p", "p + 1")
        return f"{callee}(depth - 1, {self.value()}, {seen}, {found}, {pointer})"

    def act(self, nesting):
        record = self.pick("found", "own")
        choices = [
            lambda: f"x += {self.value()};",
            lambda: f"{record}.a += {self.value()};",
            lambda: f"{record}.flag = {self.value()} & 1;",
            lambda: f"{record}.where = {self.pick('p', 'seen.where', 'p + (x & 3)')};",
            lambda: f"{record}.pair[0] += {self.value()};",
            lambda: f"v[x & 1] += {self.value()};",
        ]
        if nesting:
            choices += [
                lambda: f"if ({self.value()} & 1) {{ {self.act(nesting - 1)} found = own; }}",
                lambda: f"if ({self.value()} & 2) return {self.recursion()};",
                lambda: f"for (int i = 0, m = {self.value()} & 1; i <= m; i++) {{ {self.act(nesting - 1)} }}",
                lambda: f"x ^= {self.recursion()};",
            ]
        return self.pick(*choices)
