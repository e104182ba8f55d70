"""Expressions in `__int128`. Those that could overflow are computed unsigned."""

from fuzzing.cpp.program import Program

TYPES = [
    "Wide",
    "Wide",
    "Unsigned",
    "Unsigned",
    "int",
    "unsigned",
    "long long",
    "unsigned long long",
    "short",
]
HALVES = [0, 0, 1, 2**31, 2**32 - 1, 2**63, 2**63 - 1, 2**64 - 1]
PRELUDE = r"""typedef __int128 Wide;
typedef unsigned __int128 Unsigned;
__device__ constexpr Unsigned join(unsigned long long high, unsigned long long low) {
    return Unsigned(high) << 64 | low;
}
template <class T> __device__ void print(int line, T x) {
    printf("%d: %d %d", line, int(sizeof x), T(-1) < T(0));
    printf(" %llx %llx\n", (unsigned long long)(Unsigned(x) >> 64), (unsigned long long)x);
}"""


def write(program: Program) -> None:
    program.declare(PRELUDE)
    names = [program.fresh("x") for _ in range(6)]
    for name in names:
        program.run(f"{program.pick(TYPES)} {name} = {_constant(program)};")
    for line in range(30):
        if program.chance(0.2):
            name = program.fresh("constant")
            program.run(f"constexpr auto {name} = {_expression(program, [], 2)};")
        else:
            name = program.pick(names)
            symbol = program.pick(["=", "+=", "-=", "*=", "^=", "|="])
            program.run(f"{name} {symbol} Unsigned({_expression(program, names, 2)});")
        program.run(f"print({line}, {name});", f"print({line}, {_expression(program, names, 3)});")


def _constant(program: Program) -> str:
    high, low = (
        program.pick([*HALVES, *(program.random.getrandbits(64) for _ in range(4))]) for _ in range(2)
    )
    return f"({program.pick(TYPES)})join({high:#x}ull, {low:#x}ull)"


def _expression(program: Program, names: list[str], depth: int) -> str:
    if depth == 0 or program.chance(0.15):
        return program.pick(names) if names and program.chance(0.8) else _constant(program)
    left, right = (_expression(program, names, depth - 1) for _ in range(2))
    forms = [
        f"(Unsigned({left}) {program.pick('+-*')} {right})",
        f"({left} {program.pick('&|^')} {right})",
        f"({left} {program.pick(['<', '<=', '==', '!=', '>'])} {right} ? {left} : {right})",
        f"({left} {program.pick('/%')} (({right} & ~3) | 2))",  # The divisor is neither 0 nor -1.
        f"(Unsigned({left}) << ({right} & 127))",
        f"({program.pick(['Wide', 'Unsigned'])}({left}) >> ({right} & 127))",
        f"({program.pick(TYPES)})({left})",
        f"(~Wide({left}) ^ !{right})",
        f"-(Wide({left}) / 2)",
        f"Wide({program.pick(['double', 'float'])}(Wide({left}) / 4))",
    ]
    return program.pick(forms)
