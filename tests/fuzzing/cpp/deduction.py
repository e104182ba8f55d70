"""Template argument deduction, partial ordering, SFINAE and partial specialisation.

A pattern is made from a random type by replacing some of its parts with template parameters. The
arguments are small mutations of the same type, so many of them match several patterns.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fuzzing.cpp.program import NEW_LINE, Program, commas

PRELUDE = r"""struct Values {};
template <class T> struct Box {};
template <class T> struct Crate : Box<T> {};
template <class T, class U> struct Pair {};
template <class... Ts> struct List {};
template <int N, class... Ts> struct Chosen {};
template <unsigned long N> struct Length {};
template <class... Ts> struct Name<List<Ts...>> {
    __device__ static void print() { printf(" <"); (show_type<Ts>(), ...); printf(" >"); } };
SUFFIX(Box<T>, " Box") SUFFIX(Crate<T>, " Crate")
template <class T, class U> struct Name<Pair<T, U>> {
    __device__ static void print() { show_type<List<T, U>>(); printf(" Pair"); } };
template <unsigned long N> struct Name<Length<N>> {
    __device__ static void print() { printf(" %d", int(N)); } };
template <int N, class... Ts> struct Name<Chosen<N, Ts...>> {
    __device__ static void print() { printf(" chose %d", N); show_type<List<Ts...>>(); } };"""
TRAITS = ["is_integral", "is_pointer", "is_class", "is_const", "is_reference", "is_arithmetic", "is_array"]
HEADS = ["*", "[]", "Box", "Pair", "List"]


@dataclass(frozen=True)
class Type:
    """`head` is a name, a template, or one of `const`, `*`, `&`, `&&` and `[]`."""

    head: str
    parts: tuple["Type", ...] = ()
    length: str = ""

    def spell(self, declarator: str = "") -> str:
        if self.head == "const":
            return self.parts[0].spell(f" const{declarator}")
        if self.head in ("*", "&", "&&"):
            inner = self.head + declarator
            return self.parts[0].spell(f"({inner})" if self.parts[0].head == "[]" else inner)
        if self.head == "[]":
            return self.parts[0].spell(f"{declarator}[{self.length}]")
        if self.head in ("Box", "Crate", "Pair", "List"):
            return f"{self.head}<{commas(part.spell() for part in self.parts)}>{declarator}"
        return self.head + declarator

    def walk(self) -> Iterator["Type"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def write(program: Program) -> None:
    program.declare(PRELUDE)
    program.run("Values v;")
    for _ in range(4):
        _function_templates(program)
    for _ in range(2):
        _partial_specialisations(program)


def _const(kind: Type) -> Type:
    return kind if kind.head in ("const", "[]") else Type("const", (kind,))


def _type(program: Program, depth: int, head: str = "") -> Type:
    if not head and (depth == 0 or program.chance(0.2)):
        return Type(program.pick(["int", "int", "char", "long", "double"]))
    head = head or program.pick(["*", *HEADS])
    count = {"Pair": 2, "List": program.number(0, 3)}.get(head, 1)
    parts = [_type(program, depth - 1) for _ in range(count)]
    parts = [_const(part) if program.chance(0.25) else part for part in parts]
    return Type(head, tuple(parts), str(program.number(2, 3)) if head == "[]" else "")


def _mutate(program: Program, kind: Type) -> Type:
    if kind.head == "const":
        inner = _mutate(program, kind.parts[0])
        return inner if program.chance(0.25) else _const(inner)
    if program.chance(0.15):
        return _type(program, 1)
    kind = replace(kind, parts=tuple(_mutate(program, part) for part in kind.parts))
    if kind.head == "Box" and program.chance(0.25):
        return replace(kind, head="Crate")
    return _const(kind) if program.chance(0.1) else kind


def _pattern(program: Program, kind: Type) -> Type:
    if program.chance(0.25) or (not kind.parts and program.chance(0.7)):
        return Type(program.pick("TTUW"))
    parts = [_pattern(program, part) for part in kind.parts]
    if kind.head == "List" and program.chance(0.6):
        parts[program.number(0, len(parts)) :] = [Type("Ts...")]
    length = "N" if kind.length and program.chance(0.7) else kind.length
    return Type(kind.head, tuple(parts), length)


def _template_parameters(patterns: list[Type]) -> dict[str, str]:
    """The declaration of each parameter in the patterns, by a type that shows its value."""
    parameters = {}
    for part in (part for pattern in patterns for part in pattern.walk()):
        if part.head == "Ts...":
            parameters["List<Ts...>"] = "class... Ts"
        elif part.head[0] in "TUW":
            parameters[part.head] = f"class {part.head}"
        elif part.length == "N":
            parameters["Length<N>"] = "unsigned long N"
    return dict(sorted(parameters.items(), key=lambda entry: "..." in entry[0]))


def _passed(program: Program, kind: Type) -> Type:
    references = [Type("&", (kind,)), Type("&", (_const(kind),)), Type("&&", (kind,))]
    return program.pick(references if kind.head == "[]" else [*references, kind, kind])


def _function_templates(program: Program) -> None:
    """Every parameter is deduced: how the others take part in partial ordering is an open core issue."""
    name = program.fresh("function")
    originals = [_type(program, 2) for _ in range(program.pick([1, 1, 2]))]
    for number in program.times(3, 6):
        patterns = [_pattern(program, original) for original in originals]
        patterns = [pattern if _template_parameters([pattern]) else Type("T") for pattern in patterns]
        parameters = _template_parameters(patterns)
        result = f"Chosen<{commas([str(number), *parameters])}>"
        if "T" in parameters and program.chance(0.3):
            result = f"std::enable_if_t<{program.maybe('!')}std::{program.pick(TRAITS)}<T>::value, {result}>"
        signature = commas(_passed(program, pattern).spell() for pattern in patterns)
        program.declare(f"template <{commas(parameters.values())}> __device__ {result} {name}({signature});")
    if program.chance(0.3):
        signature = commas(_passed(program, original).spell() for original in originals)
        program.declare(f"__device__ Chosen<9> {name}({signature});")
    for _ in range(8):
        arguments = [_passed(program, _mutate(program, original)) for original in originals]
        call = f"{name}({commas(f'std::declval<As<V, {argument.spell()}>>()' for argument in arguments)})"
        program.probe(f"show_type<decltype({call})>()")


def _generalise(program: Program, kind: Type) -> Type:
    """The same, with a new template parameter in the place of one part."""
    if not kind.parts:
        return kind
    parts = list(kind.parts)
    place = program.number(0, len(parts) - 1)
    inner = _generalise(program, parts[place])
    is_parameter = parts[place].head.startswith("T")
    if not is_parameter and (inner == parts[place] or program.chance(0.3)):
        inner = Type(program.fresh("T"))
    parts[place] = inner
    return replace(kind, parts=tuple(parts))


def _partial_specialisations(program: Program) -> None:
    """An ambiguity would be an error. So those that can match one type each generalise the one before."""
    name = program.fresh("Trait")
    program.declare(f"template <class T> struct {name} {{ using type = Chosen<0, T>; }};")
    originals = [_type(program, 3, head) for head in program.some(HEADS, 2, 3)]
    number = 0
    for original in originals:
        chain = [original]
        for _ in range(5):
            chain.append(_generalise(program, chain[-1]))
        for pattern in program.some(list(dict.fromkeys(chain)), 2, 4):
            number += 1
            parameters = _template_parameters([pattern])
            head = f"template <{commas(parameters.values())}> struct {name}<{pattern.spell()}>"
            program.declare(f"{head} {{ using type = Chosen<{commas([str(number), *parameters])}>; }};")
    for _ in range(8):
        argument = _mutate(program, program.pick(originals))
        program.run(f"show_type<{name}<{argument.spell()}>::type>(); {NEW_LINE}")
