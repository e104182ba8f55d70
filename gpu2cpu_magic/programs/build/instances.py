"""Kernel templates. Only the host's compiler knows which instances a program uses, so it is made to say.

A template's stub mentions `__PRETTY_FUNCTION__` for its own arguments, and that text is then found in the
object file. Each instance is lowered, and described to the runtime in a table that is linked beside it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...diagnostics import Span
from ...frontend import Unit
from ...frontend.errors import fail, unsupported
from ...frontend.semantics.templates import instantiation
from ...frontend.syntax.names import word_in
from ...ir.nodes import Program
from ...ir.types import Pointer, Struct
from ...runtime.shapes import static_shared_bytes
from .host_text import c_string

PRETTY = re.compile(
    rb"const char ?\* ?gpu2cpu_name_of\(\) \[(?:with )?Type = "
    rb"gpu2cpu::Instance<(\d+), gpu2cpu::Sizes<([^>]*)>([^\0]*)>\]"
)
NAMELESS = re.compile(r"(\{anonymous\}|\(anonymous namespace\))::")
# A value as a `long long`, and then whether it was positive before that.
VALUE = re.compile(r"gpu2cpu::Value<(-?\d+)\w*, (true|false)>")
# The value of an `auto` parameter, which comes with its type.
TYPED = re.compile(r"gpu2cpu::Typed<gpu2cpu::From, (.*?), gpu2cpu::To, (gpu2cpu::Value<[^>]*>) ?>")
QUALIFIERS = re.compile(r"(?<![\w:])(\w+::)+")
ADDRESS = re.compile(r"gpu2cpu::Pointing<.*?gpu2cpu::From, (.*?), gpu2cpu::To>")
UNQUALIFIED = "gpu2cpu_unqualified"  # g++ matches no template to a type that has `__restrict__` parameters.


@dataclass(frozen=True, slots=True)
class Stub:
    """`sized` are the positions of the parameters that have names, and so can be measured."""

    name: str
    sized: list[int]
    span: Span | None


class Instances:
    """Of one file. `table` is its own name for the table."""

    def __init__(self, unit: Unit, key: str, table: str) -> None:
        self._unit, self._key, self._table = unit, key, table
        self._stubs: list[Stub] = []
        self.inline_namespaces: set[tuple[str, ...]] = set()  # Each after the plain ones that hold it.

    def declaration(self) -> str:
        """It goes before all of the user's code, on its first line."""
        text = f'extern "C" const char *const {self._table}[]; template <class T> T {UNQUALIFIED}(T); '
        return text * bool(self._unit.template_names)

    def body(self, name: str, line: int, span: Span | None) -> str:
        parameters, names = self._unit.template(name, line)
        if any(each.takes_template for each in parameters):
            unsupported("kernel templates that take a template", span, "pass an instance of it instead")
        named = [each for each in parameters if each.name.isidentifier()]
        if named != parameters[: len(named)] or not all(each.default for each in parameters[len(named) :]):
            unsupported("a kernel template's parameters that have no name", span, "give each a name")
        arguments = [_argument(parameter) for parameter in named]
        sizes = ", ".join(
            f"sizeof(decltype({each})), sizeof(::gpu2cpu::pointee({each}))" for each in names if each
        )
        parts = ", ".join([str(len(self._stubs)), f"::gpu2cpu::Sizes<{sizes}>", *arguments])
        instance = f"::gpu2cpu::Instance<{parts}>"
        self._stubs.append(Stub(name, [at for at, each in enumerate(names) if each], span))

        pointer, stub = (
            f"void (*)({', '.join(f'decltype(::{UNQUALIFIED}({each}))' for each in names)})",
            "nullptr",
        )
        if all(names):
            stub = f"&{word_in(name)}<{', '.join(each.name for each in named)}>"
        addresses = "".join(f"{address_of(name)}, " for name in names)
        registered = (
            f"::gpu2cpu::Registered<{self._table}, {instance}, {pointer if all(names) else 'void *'}, {stub}>"
        )
        return (
            f"{{ const void *gpu2cpu_arguments[] = {{{addresses}nullptr}}; "
            f"::gpu2cpu::launch({registered}::kernel(), gpu2cpu_arguments); }}"
        )

    def table_for(self, machine_code: bytes) -> str:
        """In C. It is empty if the file has no templates. The unit gains each instance as a kernel."""
        rows = [", ".join(map(c_string, each)) + ",\n" for each in self._rows(machine_code)]
        return f"const char *const {self._table}[] = {{\n{''.join(rows)}0}};\n" * bool(self._stubs)

    def _rows(self, machine_code: bytes) -> Iterator[list[str]]:
        for pretty, match in {each[0]: each for each in PRETTY.finditer(machine_code)}.items():
            stub, sizes = self._stubs[int(match[1])], list(map(int, re.findall(rb"\d+", match[2])))
            spelled = ADDRESS.sub(r"\1", NAMELESS.sub("", match[3].decode()))
            spelled = QUALIFIERS.sub(self._without_inline_namespaces, TYPED.sub(r"(\1)\2", spelled))
            arguments = VALUE.sub(_literal, spelled).strip(", ")
            name = f"{stub.name}<{arguments}>"
            if "<lambda" in name or "(lambda" in name or ")::" in name:
                fail(
                    "unsupported",
                    "types from inside a host function are not supported as a kernel's",
                    stub.span,
                )
            if any(map(self._has_auto_parameter, re.findall(r"(\w+)<", arguments))):
                note = "the host's compiler does not tell such a value's type; give the parameter one"
                unsupported(
                    "a kernel's type arguments that have `auto` parameters of their own", stub.span, note
                )
            program = self._unit.program_or_stand_in(name)
            if not program.obstacle:
                _check_sizes(program, stub, sizes)
            kinds = [
                (isinstance(each.type, Pointer) + 2 * isinstance(each.type, Struct), each.type.size)
                for each in program.signature
            ]
            numbers = [
                program.most_threads,
                static_shared_bytes(program),
                len(kinds),
                *(each for pair in kinds for each in pair),
            ]
            yield [pretty.decode(), f"{self._key}:{name}", name, " ".join(map(str, numbers))]

    def _has_auto_parameter(self, template: str) -> bool:
        declarations = self._unit.outline.by_name.get(template, ())
        headers = (header for declaration in declarations for header in declaration.templates)
        return any(token.value == "auto" for header in headers for parameter in header for token in parameter)

    def _without_inline_namespaces(self, qualifiers: re.Match[str]) -> str:
        """The front end takes what is in an inline namespace to be outside it."""
        kept: list[str] = []
        for name in qualifiers[0].split("::")[:-1]:
            if (*kept, name) not in self.inline_namespaces:
                kept.append(name)
        return "".join(f"{name}::" for name in kept)


def address_of(name: str | None) -> str:
    """C++ for a variable's address, whatever `operator&` its class has. It is null if there is no name."""
    return f"(const void *)__builtin_addressof({name})" if name else "nullptr"


def _argument(parameter: instantiation.Parameter) -> str:
    """C++ for a type whose name spells out what the parameter stands for."""
    if not parameter.type:
        return parameter.name
    member = "typed" if any(token.value == "auto" for token in parameter.type) else "type"
    return (
        f"typename ::gpu2cpu::Argument<decltype({parameter.name})>::template Of<{parameter.name}>::{member}"
    )


def _literal(value: re.Match[str]) -> str:
    number, is_positive = int(value[1]), value[2] == "true"
    return f"{number + 2**64}ul" if is_positive and number < 0 else str(number)


def _check_sizes(program: Program, stub: Stub, sizes: list[int]) -> None:
    """Two compilers have laid out each struct, from text that `__CUDA_ARCH__` may have changed."""
    for at, own, pointee in zip(stub.sized, sizes[::2], sizes[1::2], strict=True):
        parameter = program.signature[at]
        type, size = (
            (parameter.type.target, pointee) if isinstance(parameter.type, Pointer) else (parameter.type, own)
        )
        if isinstance(type, Struct) and type.size not in (0, size):
            message = f"`{parameter.spelling}` has {type.size} bytes on the device, but {size} on the host"
            fail("type", message, stub.span)
