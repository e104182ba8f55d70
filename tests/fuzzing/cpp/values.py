"""Random enums and classes, and the families of types and values that convert to each other.

No conversion prints, because the order in which arguments are converted is unspecified. Each leaves
its mark in the value instead: a class's `tag` tells which constructor made it.
"""

from dataclasses import dataclass

from fuzzing.cpp.program import Program, after_colon, block, braces

NUMBERS = {
    "b": "bool", "c": "char", "sc": "signed char", "uc": "unsigned char", "s": "short",
    "us": "unsigned short", "i": "int", "u": "unsigned", "l": "long", "ul": "unsigned long",
    "ll": "long long", "f": "float", "d": "double",
}  # fmt: skip
NUMBER_TYPES = list(NUMBERS.values())
# Floating values are small and positive, so that converting them to any integer type is defined.
LITERALS = ["0", "1", "2", "-1", "300", "70000", "16777217", "3u", "4L", "5ull", "'a'", "true", "1.5", "2.5f"]
PLAIN_NUMBERS = [*LITERALS, "e1", "f1", "v.ci", *(f"v.{name}" for name in NUMBERS)]
NAMESPACES = ["north", "south"]


@dataclass
class Family:
    """Parameter types, and arguments that have a fair chance of converting to them."""

    types: list[str]
    arguments: list[str]

    def __add__(self, other: "Family") -> "Family":
        return Family(self.types + other.types, self.arguments + other.arguments)


def with_references(name: str) -> list[str]:
    return [name, f"{name}&", f"{name} const&", f"{name}&&", f"{name} const&&"]


def in_each_category(lvalue: str) -> list[str]:
    return [lvalue, f"std::move({lvalue})"]


class Values:
    """Declares the types, and a `Values v` with a member of each."""

    def __init__(self, program: Program) -> None:
        self.program = program
        underlying = program.pick(["short", "unsigned char", "int", "unsigned", "long"])
        program.declare("enum E { e0, e1 };", f"enum F : {underlying} {{ f0, f1 }};")
        program.declare("enum class S { s0, s1 };", "struct Plain { int tag; double rest; };")
        self.classes: list[str] = []
        for _ in program.times(3, 5):
            self.classes.append(self._derived_class())
        self.targets = [self._with_constructors() for _ in range(2)]
        self.sources = [self._with_conversion_functions() for _ in range(3)]
        program.declare(*block("struct Values", self._members(), ";"))
        program.run("Values v;")

    def _members(self) -> list[str]:
        members = [f"{kind} {name} = {value};" for value, (name, kind) in enumerate(NUMBERS.items(), 1)]
        members += ["const int ci = 20;", "E e = e1;", "F fixed = f1;", "S scoped = S::s1;"]
        members += ["int array[2] = {21, 22};", "int* p = &i;", "const int* cp = &ci;", "void* vp = &i;"]
        for name in self.classes + self.sources:
            members.append(f"{name} a{name}; const {name} const{name}{{}};")
        return members

    def _derived_class(self) -> str:
        program = self.program
        name = program.fresh("C")
        bases = program.some(self.classes[-2:], 1, 1) if program.chance(0.85) else []
        if self.classes[:-2] and program.chance(0.3):
            bases.append(program.pick(self.classes[:-2]))
        members = f"int tag; __device__ {name}() : tag({len(self.classes) + 30}) {{}}"
        namespace = program.pick(NAMESPACES)
        definition = f"struct {name}{after_colon(bases)} {{ {members} }};"
        program.declare(f"namespace {namespace} {{ {definition} }} using {namespace}::{name};")
        return name

    def _with_constructors(self) -> str:
        program = self.program
        name = program.fresh("From")
        parameters = ["int", "long", "double", "char", "bool", "E", "const int*", "int, int", "int, double"]
        parameters += [f"const {source}&" for source in self.classes]
        members = ["int tag;"]
        for tag, parameter in enumerate(program.some(parameters, 1, 4), 40):
            members.append(
                f"__device__ {program.maybe('explicit ', 0.2)}{name}({parameter}) : tag({tag}) {{}}"
            )
        program.declare(*block(f"struct {name}", members, ";"))
        return name

    def _with_conversion_functions(self) -> str:
        program = self.program
        name = program.fresh("To")
        results = {kind: str(value) for value, kind in enumerate(program.some(NUMBER_TYPES, 4, 4), 50)}
        results |= {"E": "e1", "const int*": "&tag"}
        results |= {result: f"{result}()" for result in program.some(self.classes, 2, 2)}
        members = ["int tag = 60;"]
        for result in program.some(list(results), 1, 3):
            head = f"{program.maybe('explicit ', 0.2)}operator {result}(){program.maybe(' const', 0.7)}"
            members.append(f"__device__ {head} {{ return {results[result]}; }}")
        program.declare(*block(f"struct {name}", members, ";"))
        return name

    def objects(self, classes: list[str]) -> list[str]:
        """Expressions of these classes, in each value category."""
        expressions = []
        for name in classes:
            expressions += [*in_each_category(f"v.a{name}"), *in_each_category(f"v.const{name}")]
            expressions.append(f"As<V, {name}>()")
        return expressions

    def numbers(self) -> Family:
        arguments = [*PLAIN_NUMBERS, "v.e", "v.fixed", "v.scoped", "v.c + v.s", "v.u + v.l", "v.f * 2"]
        return Family([*NUMBER_TYPES, "int", "double", "E", "F", "S"], arguments)

    def references(self) -> Family:
        family = Family([], ["v.ci", "std::move(v.ci)", "1", "v.array[1]", "+v.s"])
        for name in ["i", self.program.pick(list(NUMBERS))]:
            family += Family(with_references(NUMBERS[name]), in_each_category(f"v.{name}"))
        return family

    def pointers(self) -> Family:
        types = ["int*", "const int*", "const volatile int*", "void*", "const void*", "bool", "long"]
        types += ["int**", "int* const*", "const int* const*", "const int**", "const char*"]
        types += ["int*&", "int* const&", "int*&&", "decltype(nullptr)"]
        arguments = ["v.p", "v.cp", "v.vp", "&v.p", "&v.cp", "&v.i", "v.array", "nullptr", "0", '"text"']
        return Family(types, arguments)

    def class_pointers(self) -> Family:
        family = Family(["void*", "const void*", "bool"], ["nullptr"])
        for name in self.classes:
            family += Family([f"{name}*", f"const {name}*"], [f"&v.a{name}", f"&v.const{name}"])
        return family

    def class_objects(self) -> Family:
        types = [kind for name in self.classes for kind in with_references(name)]
        return Family(types, self.objects(self.classes))

    def user_conversions(self) -> Family:
        types = [*self.program.some(NUMBER_TYPES, 5, 5), "const int&", "E", "const void*", *self.classes]
        types += [kind for name in self.targets for kind in (name, f"const {name}&", f"{name}&&")]
        arguments = self.objects(self.sources) + self.program.some(self.objects(self.classes), 4, 4)
        return Family(types, arguments + self.program.some(PLAIN_NUMBERS, 6, 6))

    def lists(self) -> Family:
        elements = ["int", "long", "double", "char", self.targets[0]]
        types = [f"std::initializer_list<{element}>" for element in elements]
        types += ["int", "long", "double", "Plain", *self.targets, f"const {self.targets[1]}&"]
        return Family(types, [braces(self.list_items()) for _ in range(12)])

    def list_items(self) -> list[str]:
        program = self.program
        items = PLAIN_NUMBERS if program.chance(0.5) else ["1", "2", "'a'", "v.i", "v.c", "1.5"]
        return [program.pick(items) for _ in range(program.pick([0, 1, 1, 1, 2, 2, 2, 3]))]

    def family(self) -> Family:
        """A family without braced lists, or a mixture of two."""
        families = [self.numbers, self.references, self.pointers, self.class_pointers]
        families += [self.class_objects, self.user_conversions, self.user_conversions]
        family = self.program.pick(families)()
        if self.program.chance(0.25):
            family += self.program.pick(families)()
        return family
