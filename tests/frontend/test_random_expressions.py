"""Random expressions have the type and the value that g++ gives them, whether they are folded or run."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpu2cpu_magic import frontend
from gpu2cpu_magic.ir.interpreter import interpret

INTEGERS = ["bool", "char", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned"]
INTEGERS += ["long", "unsigned long", "long long", "unsigned long long"]
TYPES = [*INTEGERS, "float", "double"]
NUMBERS = [0, 1, 2, 7, 100, 128, 255, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**40 + 3, 2**63 - 1]
PRELUDE = "".join(f"__device__ int type({type}) {{ return {n}; }}\n" for n, type in enumerate(TYPES))
PRELUDE += '#define SHOW(e) printf("%s: %d %llx %a\\n", #e, type(e), BITS(e), (double)(e) + 0);\n'
PRELUDE += f"#define BITS(e) (type(e) < {len(INTEGERS)} ? (unsigned long long)(e) : 0)\n"


def expression(random, depth, integer):
    """Nothing here is undefined: divisors and shifts are tamed, and no float is converted to an integer."""

    def operand(integer=integer):
        return f"({expression(random, depth - 1, integer)})"

    pick = random.choice
    if depth == 0:
        literal = pick(["{}", "{:#x}"]).format(pick(NUMBERS)) + pick(["", "", "u", "l", "ull"])
        variable = f"v{random.randrange(len(INTEGERS if integer else TYPES))}"
        return pick([literal, variable, variable] + [pick(["0.1f", "2.5", "1e3f"])] * (not integer))
    forms = [
        lambda: f"{operand()} {pick('+-*')} {operand()} {pick('+-')} {expression(random, 0, integer)}",
        lambda: f"{operand(True)} {pick('&|^')} {operand(True)} {pick('&|^+')} {operand(True)}",
        lambda: f"{operand(False)} {pick(['<', '<=', '>', '>=', '==', '!=', '&&', '||'])} {operand(False)}",
        lambda: f"{operand()} / (({operand(True)} & 62) + 1)",
        lambda: f"{operand(True)} % (({operand(True)} & 62) - 65)",
        lambda: f"{operand(True)} {pick(['<<', '>>'])} ({operand(True)} & 31)",
        lambda: f"{pick('+-!')}{operand()}",
        lambda: f"~{operand(True)}",
        lambda: f"({pick(INTEGERS)}){operand(True)}",
        lambda: f"({'bool' if integer else pick(['float', 'double'])}){operand(False)}",
        lambda: f"{operand(False)} ? {operand()} : {operand()}",
    ]
    return pick(forms)()


@settings(max_examples=6, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(random=st.randoms(use_true_random=True))
def test_types_and_values_agree_with_gcc(run_with_gcc, random):
    qualifier = random.choice(["", "const "])
    lines = [
        f"{qualifier}{type} v{n} = {random.choice('+-')}{random.choice(NUMBERS)}ll;"
        for n, type in enumerate(TYPES)
    ]
    lines += [f"SHOW({expression(random, random.randint(1, 3), False)})" for _ in range(80)]
    source = PRELUDE + "__global__ void test() {\n" + "\n".join(lines) + "\n}"
    program = frontend.load(source, fuse_multiply_add=False).program("test")
    ours, theirs = interpret(program, (1, 1, 1), (1, 1, 1), []).output, run_with_gcc(source)
    assert ours.replace("-nan", "nan").splitlines() == theirs.replace("-nan", "nan").splitlines()
