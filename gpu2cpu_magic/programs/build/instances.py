"""Kernel templates. Only the host's compiler knows which instances a program uses, so it is made to say.

A template's stub mentions `__PRETTY_FUNCTION__` for its own arguments, and that text is then found in the
object file. Each instance is lowered, and described to the runtime in a table that is linked beside it.
"""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from ...diagnostics import Span
from ...frontend import Unit
from ...frontend.errors import fail, unsupported
from ...frontend.skimming.declarators import (
    TemplateParameter,
    after_angles,
    is_pack,
    items,
    parameter_name,
    parameters_at,
    template_parameter,
)
from ...frontend.skimming.kernel_names import KernelName
from ...ir.nodes import Parameter, Program
from ...ir.types import Pointer, Struct
from ...runtime.shapes import static_shared_bytes
from ...wording import counted
from .closures import Closures
from .host_text import HostText, c_string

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
LAMBDA = re.compile(r"<lambda\(.*\)>(?!::)|\(lambda at ")  # As g++ and clang name one.
LOCAL_TYPE = re.compile(r"\)( const|>)?::")
HELD_TEMPLATE = re.compile(r"(?:\w+::)*gpu2cpu_template_\w+<([\w:]+) ?>")
# What the front end knows by another name: a library's inline namespaces, and g++'s order of two words.
RESPELLED = {
    r"gpu2cpu_cccl::(std::)?(__\d+::)?": "thrust::",
    r"\bstd::(__cxx11|__1)::": "std::",
    "__int128 unsigned": "unsigned __int128",
    " >": ">",
}
OWN_SIZE = "sizeof(::gpu2cpu::passed_value<decltype({0})>())"
POINTEE_SIZE = "sizeof(::gpu2cpu::pointee(::gpu2cpu::passed_value<decltype({0})>()))"
KINDS = ("Number", "Pointer", "Struct")  # As in `Parameter::Kind`.


class KernelHead(NamedTuple):
    """The positions of a kernel's first token, which may be `template`, and of its parameters' `(`."""

    start: int
    opening: int


class StubParameter(NamedTuple):
    """A parameter of a kernel's host function. Its `name` may be empty."""

    name: str
    is_pack: bool


class Stub(NamedTuple):
    """One kernel template."""

    name: KernelName
    span: Span | None


class Instances:
    """The instances of one file's templates. `table` is that file's own name for their table."""

    def __init__(self, unit: Unit, key: str, table: str, closures: Closures) -> None:
        self._unit, self._key, self._table = unit, key, table
        self.closures = closures
        self._stubs: list[Stub] = []
        self.inline_namespaces: set[tuple[str, ...]] = set()  # Each after the plain ones that hold it.

    def declaration(self) -> str:
        """C++ that goes before all of the user's code, on its first line."""
        text = f'extern "C" const char *const {self._table}[]; '
        return self.closures.declarations() + (text if self._unit.template_names else "")

    def body(self, text: HostText, head: KernelHead, name: KernelName, span: Span | None) -> str:
        """The host's body for a kernel template. It registers the instance that it is compiled for."""
        number, named = len(self._stubs), _named_parameters(text, head, span)
        self._stubs.append(Stub(name, span))
        parameters = stub_parameters(text, head.opening)
        sizes = [_each(parameters, OWN_SIZE, "0"), _each(parameters, POINTEE_SIZE, "0")]
        parts = [str(number), f"::gpu2cpu::Sizes<{', '.join(filter(None, sizes))}>"]
        for position, parameter in enumerate(named):
            if parameter.takes == "template":
                parts.append(_holder(text, head, parameter, f"gpu2cpu_template_{number}_{position}"))
            else:
                parts.append(_argument(text, parameter))
        instance = f"::gpu2cpu::Instance<{', '.join(parts)}>"

        stub = "void *, nullptr"  # The type and the value of its address, which needs all the names.
        if all(parameter.name for parameter in parameters):
            types = _each(parameters, "typename ::gpu2cpu::Passed<decltype({0})>::Declared", "")
            arguments = ", ".join(_expanded(text[parameter.name or 0], parameter) for parameter in named)
            stub = f"void (*)({types}), &{name.word}<{arguments}>"
        kernel = f"::gpu2cpu::Registered<{self._table}, {instance}, {stub}>::kernel()"
        return f"{{ {launching(kernel, parameters)} }}"

    def table_for(self, machine_code: bytes) -> str:
        """The table in C, or "" if the file has no templates. The unit gains each instance as a kernel."""
        matches = {match[0]: match for match in PRETTY.finditer(machine_code)}
        rows = [", ".join(map(c_string, self._row(match))) + ",\n" for match in matches.values()]
        return f"const char *const {self._table}[] = {{\n{''.join(rows)}0}};\n" if self._stubs else ""

    def _row(self, pretty: re.Match[bytes]) -> list[str]:
        """Lowers one instance, and returns the four strings that `register_instance` reads."""
        stub = self._stubs[int(pretty[1])]
        arguments = self._for_device(pretty[3].decode())
        name = str(stub.name._replace(arguments=f"<{arguments}>"))
        self._check_nameable(arguments, stub.span)
        program = self._unit.program_or_stand_in(name)
        if not program.obstacle:
            _check_sizes(program, stub, list(map(int, re.findall(rb"\d+", pretty[2]))))
        numbers = [program.most_threads, static_shared_bytes(program), len(program.signature)]
        for parameter in program.signature:
            numbers += KINDS.index(kind_of(parameter)), parameter.type.size
        return [pretty[0].decode(), f"{self._key}:{name}", name, " ".join(map(str, numbers))]

    def _for_device(self, spelled: str) -> str:
        """Turns the host compiler's words for a template's arguments into the front end's."""
        spelled = self.closures.for_device(NAMELESS.sub("", spelled))
        spelled = TYPED.sub(r"(\1)\2", HELD_TEMPLATE.sub(r"\1", ADDRESS.sub(r"\1", spelled)))
        spelled = VALUE.sub(_literal, QUALIFIERS.sub(self._without_inline_namespaces, spelled))
        for theirs, ours in RESPELLED.items():
            spelled = re.sub(theirs, ours, spelled)
        return spelled.strip(", ")

    def _check_nameable(self, arguments: str, span: Span | None) -> None:
        """Fails if the front end could not tell these arguments from the host compiler's words for them."""
        if LAMBDA.search(arguments):
            self.closures.refuse_lambda(span)
        if LOCAL_TYPE.search(arguments):
            message = "types from inside a host function are not supported as a kernel's"
            fail("unsupported", message, span, "nvcc refuses them too; define the type outside the function")
        if "gpu2cpu::UnknownResult" in arguments:
            message = "host code cannot tell what a `__device__` lambda returns"
            fail("type", message, span, "write its type after `->`, or mark it `__host__ __device__`")
        if any(map(self._has_auto_parameter, re.findall(r"(\w+)<", arguments))):
            note = "the host's compiler does not tell such a value's type; give the parameter one"
            unsupported("a kernel's type arguments that have `auto` parameters of their own", span, note)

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


def stub_parameters(text: HostText, opening: int) -> list[StubParameter]:
    """The parameters in the brackets that open here. A pack with no name is given one."""
    parameters: list[StubParameter] = []
    for positions in parameters_at(text, opening):
        at = parameter_name(text, positions)
        parameter = StubParameter(text[at] if at else "", is_pack(text, positions))
        if parameter.is_pack and not parameter.name:
            parameter = StubParameter(f"gpu2cpu_pack{len(parameters)}", True)
            text.insert(text.words[positions[-1]].end, f" {parameter.name}")
        parameters.append(parameter)
    return parameters


def _each(parameters: Iterable[StubParameter], pattern: str, nameless: str) -> str:
    """A list in C++ with the pattern for each parameter, or for each member of a pack."""
    return ", ".join(
        _expanded(pattern.format(parameter.name), parameter) if parameter.name else nameless
        for parameter in parameters
    )


def _expanded(pattern: str, parameter: StubParameter | TemplateParameter) -> str:
    return f"{pattern}..." if parameter.is_pack else pattern


def launching(kernel: str, parameters: Iterable[StubParameter]) -> str:
    """A C++ statement that launches the kernel with the addresses of a stub's parameters."""
    addresses = _each(parameters, "::gpu2cpu::Passed<decltype({0})>({0}).address", "nullptr")
    return f"::gpu2cpu::launch({kernel}, std::initializer_list<const void *>{{{addresses}}});"


def _named_parameters(text: HostText, head: KernelHead, span: Span | None) -> list[TemplateParameter]:
    """The template's parameters that tell its instances apart. Any others come last, and have defaults."""
    end = (after_angles(text, head.start + 1) or head.opening) - 1
    parameters = [template_parameter(text, item) for item in items(text, head.start + 2, end)]
    if any(text[at] == "::" and text[at + 1] == "*" for at in range(head.start, end)):
        unsupported("pointers to members as a kernel's template arguments", span, "pass it as a parameter")
    named = list(takewhile(lambda parameter: parameter.name, parameters))
    if any(last.name or not last.has_default for last in parameters[len(named) :]):
        unsupported("a kernel template's parameters that have no name", span, "give each a name")
    if any(parameter.is_pack for parameter in named[:-1]):
        unsupported("kernel templates with a named parameter after a pack", span, "put the pack last")
    return named


def _argument(text: HostText, parameter: TemplateParameter) -> str:
    """C++ for a type whose name spells out what the parameter stands for."""
    name = text[parameter.name or 0]
    if parameter.takes == "type":
        return _expanded(name, parameter)
    member = "typed" if any(text[at] == "auto" for at in parameter.declaration) else "type"
    return _expanded(
        f"typename ::gpu2cpu::Argument<decltype({name})>::template Of<{name}>::{member}", parameter
    )


def _holder(text: HostText, head: KernelHead, parameter: TemplateParameter, holder: str) -> str:
    """As `_argument`, for a template. It goes into a class, declared here, that has the same parameter."""
    declaration = text.spelling(parameter.declaration[0], (parameter.name or 0) - 1 - parameter.is_pack)
    text.insert(text.words[head.start].start, f"template <{declaration}> struct {holder}; ")
    return _expanded(f"{holder}<{text[parameter.name or 0]}>", parameter)


def _literal(value: re.Match[str]) -> str:
    number, is_positive = int(value[1]), value[2] == "true"
    return f"{number + 2**64}ul" if is_positive and number < 0 else str(number)


def check_count(program: Program, on_host: int, span: Span | None) -> None:
    """Fails unless both compilers give the kernel as many parameters."""
    if not program.obstacle and len(program.signature) != on_host:
        on_device = counted(len(program.signature), "parameter")
        fail("type", f"this kernel has {on_device} on the device, but {on_host} on the host", span)


def _check_sizes(program: Program, stub: Stub, sizes: list[int]) -> None:
    """Fails unless both compilers give each struct one size. `__CUDA_ARCH__` may have changed its text.

    `sizes` has each parameter's, and then that of what each points to. One with no name has 0.
    """
    count = len(program.signature)
    check_count(program, len(sizes) // 2, stub.span)
    for parameter, own, pointee in zip(program.signature, sizes[:count], sizes[count:], strict=True):
        type, size = parameter.type, own
        if isinstance(type, Pointer):
            type, size = type.target, pointee
        if isinstance(type, Struct) and size and type.size not in (0, size):
            message = f"`{parameter.spelling}` has {type.size} bytes on the device, but {size} on the host"
            fail("type", message, stub.span)
