"""Kernel templates. Only the host's compiler knows which instances a program uses, so it is made to say.

A template's stub mentions `__PRETTY_FUNCTION__` for its own arguments, and that text is then found in the
object file. Each instance is lowered, and described to the runtime in a table that is linked beside it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from ...diagnostics import Span
from ...frontend import Unit
from ...frontend.errors import fail, unsupported
from ...frontend.semantics.templates import instantiation
from ...frontend.syntax.names import word_in
from ...ir.nodes import Parameter, Program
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
KINDS = ("Number", "Pointer", "Struct")  # As in `Parameter::Kind`.


@dataclass(frozen=True, slots=True)
class Stub:
    """One kernel template. `sized` has the positions of its named parameters, which can be measured."""

    name: str
    sized: list[int]
    span: Span | None


class Instances:
    """The instances of one file's templates. `table` is that file's own name for their table."""

    def __init__(self, unit: Unit, key: str, table: str) -> None:
        self._unit, self._key, self._table = unit, key, table
        self._stubs: list[Stub] = []
        self.inline_namespaces: set[tuple[str, ...]] = set()  # Each after the plain ones that hold it.

    def declaration(self) -> str:
        """C++ that goes before all of the user's code, on its first line."""
        text = f'extern "C" const char *const {self._table}[]; template <class T> T {UNQUALIFIED}(T); '
        return text if self._unit.template_names else ""

    def body(self, name: str, line: int, span: Span | None) -> str:
        """The host's body for a kernel template. It registers the instance that it is compiled for."""
        parameters, names = self._unit.template(name, line)
        if any(parameter.takes_template for parameter in parameters):
            unsupported("kernel templates that take a template", span, "pass an instance of it instead")
        named = list(takewhile(lambda parameter: parameter.name.isidentifier(), parameters))
        if any(last.name.isidentifier() or not last.default for last in parameters[len(named) :]):
            unsupported("a kernel template's parameters that have no name", span, "give each a name")
        sizes = [f"sizeof(decltype({word})), sizeof(::gpu2cpu::pointee({word}))" for word in names if word]
        parts = [str(len(self._stubs)), f"::gpu2cpu::Sizes<{', '.join(sizes)}>", *map(_argument, named)]
        instance = f"::gpu2cpu::Instance<{', '.join(parts)}>"
        self._stubs.append(Stub(name, [at for at, word in enumerate(names) if word], span))

        stub = "void *, nullptr"  # The type and the value of its address, which needs all the names.
        if all(names):
            types = ", ".join(f"decltype(::{UNQUALIFIED}({word}))" for word in names)
            stub = f"void (*)({types}), &{word_in(name)}<{', '.join(parameter.name for parameter in named)}>"
        kernel = f"::gpu2cpu::Registered<{self._table}, {instance}, {stub}>::kernel()"
        return f"{{ {launching(kernel, names)} }}"

    def table_for(self, machine_code: bytes) -> str:
        """The table in C, or "" if the file has no templates. The unit gains each instance as a kernel."""
        matches = {match[0]: match for match in PRETTY.finditer(machine_code)}
        rows = [", ".join(map(c_string, self._row(match))) + ",\n" for match in matches.values()]
        return f"const char *const {self._table}[] = {{\n{''.join(rows)}0}};\n" if self._stubs else ""

    def _row(self, pretty: re.Match[bytes]) -> list[str]:
        """Lowers one instance, and returns the four strings that `register_instance` reads."""
        stub = self._stubs[int(pretty[1])]
        spelled = ADDRESS.sub(r"\1", NAMELESS.sub("", pretty[3].decode()))
        spelled = QUALIFIERS.sub(self._without_inline_namespaces, TYPED.sub(r"(\1)\2", spelled))
        arguments = VALUE.sub(_literal, spelled).strip(", ")
        name = f"{stub.name}<{arguments}>"
        if "<lambda" in name or "(lambda" in name or ")::" in name:
            message = "types from inside a host function are not supported as a kernel's"
            fail("unsupported", message, stub.span)
        if any(map(self._has_auto_parameter, re.findall(r"(\w+)<", arguments))):
            note = "the host's compiler does not tell such a value's type; give the parameter one"
            unsupported("a kernel's type arguments that have `auto` parameters of their own", stub.span, note)
        program = self._unit.program_or_stand_in(name)
        if not program.obstacle:
            _check_sizes(program, stub, list(map(int, re.findall(rb"\d+", pretty[2]))))
        numbers = [program.most_threads, static_shared_bytes(program), len(program.signature)]
        for parameter in program.signature:
            numbers += KINDS.index(kind_of(parameter)), parameter.type.size
        return [pretty[0].decode(), f"{self._key}:{name}", name, " ".join(map(str, numbers))]

    def _has_auto_parameter(self, template: str) -> bool:
        declarations = self._unit.outline.by_name.get(template, ())
        headers = (header for declaration in declarations for header in declaration.templates)
        return any(token.value == "auto" for header in headers for parameter in header for token in parameter)

    def _without_inline_namespaces(self, qualifiers: re.Match[str]) -> str:
        """Drops the inline namespaces from `a::b::`, as the front end takes their names to be outside."""
        kept: list[str] = []
        for name in qualifiers[0].split("::")[:-1]:
            if (*kept, name) not in self.inline_namespaces:
                kept.append(name)
        return "".join(f"{name}::" for name in kept)


def kind_of(parameter: Parameter) -> str:
    return {Pointer: "Pointer", Struct: "Struct"}.get(type(parameter.type), "Number")


def launching(kernel: str, parameters: Iterable[str | None]) -> str:
    """C++ statements that launch the kernel with the addresses of a stub's parameters."""
    addresses = "".join(f"{address_of(name)}, " for name in parameters)
    array = f"const void *gpu2cpu_arguments[] = {{{addresses}nullptr}};"
    return f"{array} ::gpu2cpu::launch({kernel}, gpu2cpu_arguments);"


def address_of(name: str | None) -> str:
    """C++ for a variable's address, whatever `operator&` its class has. It is null if there is no name."""
    return f"(const void *)__builtin_addressof({name})" if name else "nullptr"


def _argument(parameter: instantiation.TemplateParameter) -> str:
    """C++ for a type whose name spells out what the parameter stands for."""
    if not parameter.type:
        return parameter.name
    member = "typed" if any(token.value == "auto" for token in parameter.type) else "type"
    argument = f"::gpu2cpu::Argument<decltype({parameter.name})>"
    return f"typename {argument}::template Of<{parameter.name}>::{member}"


def _literal(value: re.Match[str]) -> str:
    number, is_positive = int(value[1]), value[2] == "true"
    return f"{number + 2**64}ul" if is_positive and number < 0 else str(number)


def _check_sizes(program: Program, stub: Stub, sizes: list[int]) -> None:
    """Fails unless both compilers give each struct one size. `__CUDA_ARCH__` may have changed its text."""
    for at, own, pointee in zip(stub.sized, sizes[::2], sizes[1::2], strict=True):
        parameter = program.signature[at]
        type, size = parameter.type, own
        if isinstance(type, Pointer):
            type, size = type.target, pointee
        if isinstance(type, Struct) and type.size not in (0, size):
            message = f"`{parameter.spelling}` has {type.size} bytes on the device, but {size} on the host"
            fail("type", message, stub.span)
