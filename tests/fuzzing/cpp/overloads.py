"""Overload sets of functions, member functions and operators. Each call prints which overload ran."""

from fuzzing.cpp.program import Program, block, commas, say
from fuzzing.cpp.values import NAMESPACES, Family, Values

TEMPLATE_PARAMETERS = ["T", "T&", "const T&", "T&&", "T*", "const T*"]


def write(program: Program) -> None:
    values = Values(program)
    kinds = [_static_members, _static_members, _free_functions, _member_functions, _operators]
    for _ in range(6):
        program.pick(kinds)(program, values)


def signatures(program: Program, families: list[Family]) -> list[tuple[str, ...]]:
    """Distinct lists of parameter types, with one type from each family."""
    drawn = [tuple(program.pick(family.types) for family in families) for _ in program.times(3, 7)]
    return list(dict.fromkeys(drawn))


def parameters(types: tuple[str, ...]) -> list[str]:
    return [f"{kind} p{position}" for position, kind in enumerate(types)]


def body(program: Program, types: tuple[str, ...]) -> str:
    """Prints the overload's number and its parameters, unless it is deleted."""
    if program.chance(0.06):
        return "= delete;"
    shown = "".join(f" show(p{position});" for position in range(len(types)))
    return f"{{ {say(program.fresh('overload'))}{shown} }}"


def _overloads(program: Program, name: str, families: list[Family], specifier: str = "") -> list[str]:
    head = f"__device__ {specifier}void {name}"
    overloads = []
    for types in signatures(program, families):
        extra = program.pick([[]] * 10 + [["char32_t = 7"], ["..."]])
        overloads.append(f"{head}({commas(parameters(types) + extra)}) {body(program, types)}")
    if program.chance(0.25):
        types = (program.pick(TEMPLATE_PARAMETERS), *(program.pick(other.types) for other in families[1:]))
        overloads.append(f"template <class T> {head}({commas(parameters(types))}) {body(program, types)}")
    if program.chance(0.2):
        overloads.append(f"{head}(...) {body(program, ())}")
    return overloads


def _families(program: Program, values: Values) -> list[Family]:
    if program.chance(0.7):
        return [values.family()]
    return [program.pick([values.numbers, values.references, values.family])(), values.numbers()]


def _arguments(program: Program, families: list[Family]) -> str:
    return commas(program.pick(family.arguments) for family in families)


def _static_members(program: Program, values: Values) -> None:
    name = program.fresh("Set")
    families = [values.lists()] if program.chance(0.35) else _families(program, values)
    program.declare(*block(f"struct {name}", _overloads(program, "f", families, "static "), ";"))
    for _ in range(9):
        program.probe(f"As<V, {name}>::f({_arguments(program, families)})")


def _free_functions(program: Program, values: Values) -> None:
    """Those in a namespace are found only by argument-dependent lookup."""
    name = program.fresh("function")
    first = program.pick([values.class_objects, values.class_pointers])()
    first.arguments = [argument for argument in first.arguments if argument != "nullptr"]
    families = [first] if program.chance(0.7) else [first, values.family()]
    for overload in _overloads(program, name, families):
        _declare_anywhere(program, overload)
    for _ in range(9):
        program.probe(f"{name}({_arguments(program, families)})")


def _declare_anywhere(program: Program, function: str) -> None:
    if program.chance(0.3):
        program.declare(function)
    else:
        program.declare(f"namespace {program.pick(NAMESPACES)} {{ {function} }}")


def _qualified_members(program: Program, name: str, family: Family) -> list[str]:
    qualifiers = program.pick([["", "const"], ["&", "const&", "&&", "const&&"]])
    return [
        f"__device__ void {name}({commas(parameters(types))}) {qualifier} {body(program, types)}"
        for types in signatures(program, [family])[:3]
        for qualifier in program.some(qualifiers, 1, 3)
    ]


def _object(program: Program, name: str) -> str:
    reference = program.pick([f"{name}&", f"const {name}&", f"{name}&&", f"const {name}&&"])
    temporary = f"As<V, {name}>()"
    return program.pick(
        [temporary, f"const_cast<As<V, {reference}>>(static_cast<const {name}&>({temporary}))"]
    )


def _member_functions(program: Program, values: Values) -> None:
    name = program.fresh("Set")
    family = values.family()
    member, call = program.pick([("f", ".f({})"), ("operator()", "({})"), ("operator[]", "[{}]")])
    program.declare(*block(f"struct {name}", _qualified_members(program, member, family), ";"))
    for _ in range(9):
        program.probe(_object(program, name) + call.format(program.pick(family.arguments)))


def _operators(program: Program, values: Values) -> None:
    """Members, hidden friends and free functions compete."""
    name = program.fresh("Set")
    family = values.family()
    symbol = program.pick(["+", "-", "*", "%", "<<", "==", "<", "&", "^", "+=", "|="])
    members = ["int tag = 70;", *_qualified_members(program, f"operator{symbol}", family)]
    free = []
    left = Family([name, f"{name}&", f"const {name}&", f"{name}&&"], [])
    for types in signatures(program, [left, family])[:3]:
        function = f"__device__ void operator{symbol}({commas(parameters(types))}) {body(program, types)}"
        if program.chance(0.5):
            members.append(f"friend {function}")
        else:
            free.append(function)
    program.declare(*block(f"struct {name}", members, ";"), *free)
    for _ in range(9):
        program.probe(f"{_object(program, name)} {symbol} ({program.pick(family.arguments)})")
