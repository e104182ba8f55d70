"""The types and value categories of expressions, as `decltype` and `auto` see them."""

from fuzzing.cpp.program import NEW_LINE, Program

PRELUDE = """enum E { e0 };
struct Inner { int n = 1; const short k = 2; mutable long changing = 3; };
NAME(E) NAME(Inner)
struct Values {
    bool b = true; char c = 1; short s = 2; int i = 3; const int ci = 4; unsigned u = 5; long l = 6;
    unsigned long ul = 7; float f = 8; double d = 9; E e = e0; int& r = i;
    int array[2] = {}; const int constants[2] = {};
    int* p = array; const int* cp = array; int* const pc = array;
    Inner inner; const Inner constant{};
};"""
NUMBERS = [f"v.{name}" for name in ["b", "c", "s", "i", "i", "ci", "u", "l", "ul", "f", "d", "e", "r"]]
POINTERS = ["v.array", "v.constants", "v.p", "v.cp", "v.pc"]
OBJECTS = ["v.inner", "v.constant", "std::move(v.inner)", "std::move(v.constant)"]
MEMBERS = ["n", "k", "changing"]
BINARY = ["+", "-", "*", "%", "&", "<<", "<", "==", "&&", ",", "=", "+="]
PLACEHOLDERS = ["auto", "const auto", "auto&&", "const auto&", "decltype(auto)"]


def write(program: Program) -> None:
    program.declare(PRELUDE)
    program.run("Values v;")
    for _ in range(45):
        expression = program.pick([_number, _number, _pointer, _object])(program, 2)
        program.probe(f"show_type<decltype({program.pick([expression, f'({expression})'])})>()")
    for _ in range(15):
        _placeholder(program)


def _number(program: Program, depth: int) -> str:
    if depth == 0 or program.chance(0.25):
        return program.pick(NUMBERS)
    left, right = _number(program, depth - 1), _number(program, depth - 1)
    forms = [f"({left} {program.pick(BINARY)} {right})"] * 3 + [f"(v.b ? {left} : {right})"] * 2
    forms += [f"({program.pick('+-~!')}{left})", f"std::move({left})"]
    forms.append(program.pick(["(++{})", "({}--)"]).format(program.pick(NUMBERS)))
    forms += [f"(*{_pointer(program, depth - 1)})", f"{_pointer(program, depth - 1)}[1]"]
    forms.append(f"{_object(program, depth - 1)}.{program.pick(MEMBERS)}")
    return program.pick(forms)


def _pointer(program: Program, depth: int) -> str:
    if depth == 0 or program.chance(0.25):
        return program.pick(POINTERS)
    left, right = _pointer(program, depth - 1), _pointer(program, depth - 1)
    forms = [f"({left} + {_number(program, 0)})", f"(v.b ? {left} : {right})", f"({left} = {right})"]
    forms += [
        f"(&{_number(program, depth - 1)})",
        f"(++{_pointer(program, 0)})",
        f"(+{left})",
        f"(v.i, {left})",
    ]
    return program.pick(forms)


def _object(program: Program, depth: int) -> str:
    if depth == 0 or program.chance(0.5):
        return program.pick(OBJECTS)
    arms = program.pick([OBJECTS[:2], OBJECTS[2:], OBJECTS[::2]])  # A const arm never changes category.
    return f"(v.b ? {program.pick(arms)} : {program.pick(arms)})"


def _placeholder(program: Program) -> None:
    """A variable's type, or a function's result, is deduced from an expression that is always valid."""
    member = f"{program.pick(OBJECTS[:2])}.{program.pick(MEMBERS)}"
    lvalue = program.pick([*NUMBERS, *POINTERS[2:], *OBJECTS[:2], member])
    number = program.pick(NUMBERS)
    forms = [lvalue, f"({lvalue})", f"std::move({lvalue})", f"({program.pick(POINTERS)})", f"&{lvalue}"]
    expression = program.pick([*forms, f"{number} + {program.pick(NUMBERS)}"])
    placeholder, name = program.pick(PLACEHOLDERS), program.fresh("deduced")
    if program.chance(0.5):
        program.run(f"{placeholder} {name} = {expression}; show_type<decltype({name})>(); {NEW_LINE}")
    else:
        program.declare(f"__device__ {placeholder} {name}(Values& v) {{ return {expression}; }}")
        program.run(f"show_type<decltype({name}(v))>(); {NEW_LINE}")
