"""Parameter packs: expansions, folds, recursion and perfect forwarding, in functions that call each other."""

from fuzzing.cpp.program import NEW_LINE, Program, block, commas, say

PRELUDE = r"""template <class T> __device__ unsigned category(T& x) { printf(" lvalue"); return x; }
template <class T> __device__ unsigned category(const T& x) { printf(" const"); return x; }
template <class T, class = std::enable_if_t<!std::is_reference<T>::value>>
__device__ unsigned category(T&& x) { printf(" rvalue"); return x; }
template <unsigned... Ns> struct Numbers { static constexpr unsigned sum = (0u + ... + Ns); };"""
ARGUMENTS = ["i", "c", "k", "l", "std::move(i)", "std::move(k)", "7", "'a'", "9ul", "true", "i + c"]
PACKS = ["Ts... xs", "Ts&&... xs", "Ts&&... xs", "const Ts&... xs"]


def write(program: Program) -> None:
    program.declare(PRELUDE)
    program.run("int i = 3; char c = 4; const short k = 5; long l = 6;")
    functions: list[str] = []
    for _ in range(6):
        functions.append(program.pick([_variadic, _variadic, _recursive])(program, functions))
    for _ in range(10):
        arguments = commas(program.pick(ARGUMENTS) for _ in program.times(0, 4))
        program.run(f"{program.pick(functions)}({arguments}); {NEW_LINE}")


def _pattern(program: Program, depth: int, leaves: list[str]) -> str:
    """An unsigned expression without side effects, which names a pack."""
    if depth == 0 or program.chance(0.3):
        return program.pick(leaves)
    other = program.pick(
        [f"{program.number(1, 9)}u", "unsigned(sizeof...(Ts))", _pattern(program, 0, leaves)]
    )
    if program.chance(0.2):
        other = _fold(program, _pattern(program, 0, leaves))
    return f"({_pattern(program, depth - 1, leaves)} {program.pick('+-*^')} {other})"


def _fold(program: Program, pattern: str) -> str:
    symbol, start = program.pick("+--*^|"), f"{program.number(0, 99)}u"
    return program.pick(
        [f"({start} {symbol} ... {symbol} {pattern})", f"({pattern} {symbol} ... {symbol} {start})"]
    )


def _passed_on(program: Program, pack: str) -> str:
    forms = ["xs", "std::move(xs)", "std::forward<decltype(xs)>(xs)", "(xs + 1u)"]
    if not pack.startswith("const"):
        forms.append("std::forward<Ts>(xs)")
    return program.pick(forms)


def _statement(program: Program, pack: str) -> str:
    of_types = ["unsigned(sizeof(Ts))", "unsigned(std::is_reference<Ts>::value)"]
    pattern = _pattern(program, 2, ["unsigned(xs)", "unsigned(xs)", *of_types])
    logged = f"category({_passed_on(program, pack)})"
    logical = program.pick(["&&", "||"])
    unary = say("unary", f"int(({pattern} - ...))", f"int((... - {pattern}))")
    item = say("item", "int(x)")
    capture = program.pick(["=", "&", "xs...", "&xs..."])
    generic_lambda = "[](auto&&... ys) { (category(std::forward<decltype(ys)>(ys)), ...); }"
    statements = [
        say("fold", f"int({_fold(program, pattern)})"),
        f"if constexpr (sizeof...(xs) > 0) {unary}",
        program.pick([f"({logged}, ...);", f"(..., {logged});"]),
        say("logical", f"int((({logged} > {program.number(2, 8)}) {logical} ...))"),
        f"{{ unsigned all[] = {{1u, {logged} + {pattern}...}}; for (unsigned x : all) {item} }}",
        say("constant", f"int(Numbers<{_pattern(program, 2, of_types)}...>::sum)"),
        say("captured", f"int([{capture}] {{ return {_fold(program, pattern)}; }}())"),
        f"{generic_lambda}({_passed_on(program, pack)}...);",
        "(show_type<Ts>(), ...);",
    ]
    return program.pick(statements)


def _variadic(program: Program, functions: list[str]) -> str:
    name, pack = program.fresh("variadic"), program.pick(PACKS)
    statements = [_statement(program, pack) for _ in program.times(1, 3)]
    for callee in program.some(functions, 0, 1):
        arguments = [f"{_passed_on(program, pack)}...", *program.some(["1", "'b'"], 0, 1)]
        program.random.shuffle(arguments)
        statements.append(f"{callee}({commas(arguments)});")
    program.declare(*block(f"template <class... Ts> __device__ void {name}({pack})", statements))
    return name


def _recursive(program: Program, functions: list[str]) -> str:
    name, pack = program.fresh("recursive"), program.pick(PACKS)
    first = pack.replace("Ts", "T").replace("... xs", " x")
    statements = ["show_type<T>();", _statement(program, pack), f"{name}({_passed_on(program, pack)}...);"]
    program.random.shuffle(statements)
    program.declare(f"__device__ void {name}() {{ {say('end')} }}")
    program.declare(
        *block(f"template <class T, class... Ts> __device__ void {name}({first}, {pack})", statements)
    )
    return name
