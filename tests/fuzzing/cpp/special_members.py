"""Special member functions that are user-written, defaulted, deleted or implicit, in classes that nest."""

from fuzzing.cpp.program import NEW_LINE, Program, after_colon, block, say

SPECIAL_MEMBERS = {
    "default": "{0}()",
    "copy": "{0}(const {0}& other)",
    "move": "{0}({0}&& other)",
    "copy=": "{0}& operator=(const {0}& other)",
    "move=": "{0}& operator=({0}&& other)",
    "destroy": "~{0}()",
}
TRAITS = ["default_constructible", "copy_constructible", "move_constructible", "copy_assignable"]
TRAITS += ["move_assignable", "destructible", "trivially_destructible"]


def write(program: Program) -> None:
    program.declare("template <class T> __device__ void by_value(T x) { show(x); }")
    program.run("Values v;", NEW_LINE)
    classes: list[str] = []
    for _ in range(5):
        classes.append(_class(program, classes))
    members = [
        f"{name} a{name}{{{n}}}, b{name}{{{n + 1}}};"
        for name, n in zip(classes, range(1, 11, 2), strict=True)
    ]
    program.declare(*block("struct Values", members, ";"))
    for _ in range(35):
        program.probe(_operation(program, program.pick(classes)))
    for name in classes + [_never_made(program, classes) for _ in range(2)]:
        traits = [f"int(std::is_{trait}<{name}>::value)" for trait in program.some(TRAITS, 3, 3)]
        program.run(say(name, *traits), NEW_LINE)


def _class(program: Program, classes: list[str]) -> str:
    """Every class has a constructor from `int`, so user-written members can always make their parts."""
    name = program.fresh("M")
    inner = program.some(classes, 0, 2)
    bases = inner[: program.number(0, 1)]
    fields = {program.fresh("m"): kind for kind in inner[len(bases) :]}
    parts = [f"{part}(n * 10 + {place})" for place, part in enumerate([*bases, *fields], 1)]
    members = [f"{kind} {field};" for field, kind in fields.items()]
    members.append(f"int tag = {program.number(1, 9)};")
    members.append(f"__device__ explicit {name}(int n){after_colon([*parts, 'tag(n)'])} {{}}")
    share = program.pick([0.2, 0.5, 0.9])
    for role, declarator in SPECIAL_MEMBERS.items():
        if program.chance(0.8 if role == "default" else share):
            members.append(_special_member(program, name, role, declarator.format(name)))
    program.declare(*block(f"struct {name}{after_colon(bases)}", members, ";"))
    return name


def _special_member(program: Program, name: str, role: str, declarator: str) -> str:
    if program.chance(0.3):
        return f"{declarator} = default;"
    if role != "destroy" and program.chance(0.15):
        return f"{declarator} = delete;"
    log = say(f"{name}:{role}", "tag")
    if role == "destroy":
        return f"__device__ {declarator} {{ {log} }}"
    if role.endswith("="):
        return f"__device__ {declarator} {{ tag = other.tag; {log} return *this; }}"
    tag = "7" if role == "default" else "other.tag % 100 + 100"
    explicit = program.maybe("explicit ", 0.1) if role == "copy" else ""
    return f"__device__ {explicit}{declarator} : {name}({tag}) {{ {log} }}"


def _never_made(program: Program, classes: list[str]) -> str:
    """Its members may be const or references, and its destructor may be deleted."""
    name = program.fresh("Unmade")
    kinds = [*classes, "int", "const int", "int&", "int&&"]
    members = [f"{kind} {program.fresh('m')};" for kind in program.some(kinds, 1, 2)]
    for declarator in program.some(list(SPECIAL_MEMBERS.values()), 0, 3):
        access = program.pick(["public", "public", "public", "private"])
        members.append(
            f"{access}: {declarator.format(name)} = {program.pick(['default', 'default', 'delete'])};"
        )
    program.declare(*block(f"struct {name}", members, ";"))
    return name


def _operation(program: Program, name: str) -> str:
    """`by_value` is the last thing to happen, so it does not matter when its parameter is destroyed."""
    kind, lvalue = f"As<V, {name}>", f"v.a{name}"
    sources = [lvalue, f"std::move({lvalue})"]
    sources += [f"static_cast<const {kind}&>({lvalue})", f"static_cast<const {kind}&&>({lvalue})"]
    glvalue = program.pick(sources)  # Elision from a prvalue in braces is not guaranteed.
    source = program.pick([*sources, f"{kind}({program.number(20, 29)})"])
    operations = [f"show({kind}({source}))", f"show({kind}{{{glvalue}}})", f"by_value<{name}>({source})"]
    operations += [f"show(v.b{name} = {source})"] * 2
    operations.append(program.pick([f"show({kind}())", f"show({kind}{{}})"]))
    return program.pick(operations)
