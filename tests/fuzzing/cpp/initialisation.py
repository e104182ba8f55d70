"""Direct, copy and list initialisation of classes and scalars; narrowing; inherited constructors; casts."""

from fuzzing.cpp.overloads import body, parameters, signatures
from fuzzing.cpp.program import Program, block, braces, commas
from fuzzing.cpp.values import NUMBER_TYPES, PLAIN_NUMBERS, Family, Values

EDGES = ["127", "128", "255", "256", "-128", "-129", "65535", "2147483648", "4294967296", "1e300", "2.0"]


def write(program: Program) -> None:
    values = Values(program)
    program.declare("enum class Quietly { please };")
    program.declare("template <class T> __device__ void copy_initialise(T x) { show(x); }")
    program.declare("template <class T> __device__ void unevaluated() {}")
    for _ in range(2):
        _constructors(program, values)
        _list_constructors(program, values)
    for _ in range(10):
        _narrowing(program)
        _scalar_conversion(program, values)
        _cast(program, values)


def _class(program: Program, overloads: list[tuple[str, ...]], base: str = "") -> str:
    name = program.fresh("K")
    if base:
        members = [f"using {base}::{base};", f"int tag = {program.number(2, 9)};"]
    else:
        members = ["int tag = 1;", f"__device__ {name}(Quietly) {{}}"]
    for types in overloads:
        explicit = program.maybe("explicit ", 0.25) if types else ""
        definition = body(program, types)
        if base and definition.startswith("{"):
            definition = f": {base}(Quietly::please) {definition}"
        members.append(f"__device__ {explicit}{name}({commas(parameters(types))}) {definition}")
    program.declare(*block(f"struct {name} : {base}" if base else f"struct {name}", members, ";"))
    return name


def _constructors(program: Program, values: Values) -> None:
    family = values.family()
    classes = [_class(program, signatures(program, [family]))]
    if program.chance(0.6):
        classes.append(_class(program, signatures(program, [family])[: program.number(0, 2)], classes[0]))
    forms = ["show({}({}))", "show(static_cast<{}>({}))", "copy_initialise<{}>({})"]
    for _ in range(8):
        target = f"As<V, {program.pick(classes)}>"
        program.probe(program.pick(forms).format(target, program.pick(family.arguments)))


def _list_constructors(program: Program, values: Values) -> None:
    numbers = Family(["int", "long", "double", "char", "unsigned", "float"], [])
    overloads = signatures(program, [numbers])[:2] + signatures(program, [numbers, numbers])[:2]
    overloads += [(f"std::initializer_list<{kind}>",) for kind in program.some(numbers.types, 0, 2)]
    if program.chance(0.6):
        overloads.append(())
    name = _class(program, overloads)
    if program.chance(0.3):
        name = _class(program, [()], name)
    forms = ["show({}({}))", "show({}{{{}}})", "copy_initialise<{}>({{{}}})"]
    for _ in range(8):
        program.probe(program.pick(forms).format(f"As<V, {name}>", commas(values.list_items())))


def _narrowing(program: Program) -> None:
    target = f"As<V, {program.pick(NUMBER_TYPES)}>"
    source = braces([program.pick(PLAIN_NUMBERS + EDGES)])
    program.probe(program.pick([f"show({target}{source})", f"copy_initialise<{target}>({source})"]))


def _scalar_conversion(program: Program, values: Values) -> None:
    target = f"As<V, {program.pick(NUMBER_TYPES)}>"
    source = program.pick(program.pick([values.objects(values.sources), values.numbers().arguments]))
    program.probe(
        program.pick([f"show(static_cast<{target}>({source}))", f"copy_initialise<{target}>({source})"])
    )


def _cast(program: Program, values: Values) -> None:
    """It is not run, because a cast down to the wrong class is undefined."""
    family = values.class_pointers()
    cast = program.pick(["static_cast", "static_cast", "static_cast", "const_cast"])
    target = program.pick([kind for kind in family.types if kind.endswith("*")])
    source = program.pick(family.arguments)
    if source != "nullptr" and "void" not in target and program.chance(0.5):
        target, source = target.replace("*", "&"), source.removeprefix("&")
    program.probe(f"unevaluated<decltype({cast}<As<V, {target}>>({source}))>()")
