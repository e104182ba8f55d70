"""The C++ that stands for a file's device code on the host.

As with nvcc, a kernel's host function is a *stub*, which only hands its arguments to the runtime. A function
that runs before `main` registers each stub and each device variable, so that the runtime knows their sizes.
"""

from collections.abc import Callable, Collection, Mapping
from pathlib import PurePath

from ...diagnostics import Span
from ...frontend import Unit
from ...frontend.errors import fail
from ...frontend.skimming.declarators import parameters_at
from ...frontend.skimming.kernel_names import KernelName
from ...frontend.syntax.declaration import Declaration
from ...frontend.syntax.names import word_in
from ...ir.nodes import Parameter, Program
from ...ir.types import Pointer, Struct, Type
from ...runtime.shapes import static_shared_bytes
from .host_text import HostText, Word, c_string
from .instances import Instances, KernelHead, check_count, kind_of, launching, stub_parameters


class Stubs:
    """Writes the stubs of one file, and then their registration.

    `key` names the `unit` to the worker, and `variables` are those that this file defines. A .cpp file has no
    unit.
    """

    def __init__(
        self,
        unit: Unit | None,
        key: str,
        variables: list[str],
        span_of: Callable[[Word], Span | None],
        instances: Instances | None = None,
    ) -> None:
        self._unit, self.key, self.span_of = unit, key, span_of
        self._variables = variables
        names = (*unit.kernel_names, *unit.template_names) if unit else ()
        self._stems = {KernelName.of(name).stem for name in names}
        self._words = set(map(word_in, self._stems))
        self.instances = instances
        self._kernels: list[KernelName] = []
        self._overloads_seen: set[Declaration] = set()

    def is_kernel(self, name: str) -> bool:
        return name in self._words

    def body(self, text: HostText, head: KernelHead, namespace: list[str]) -> str:
        """The stub's body, for the kernel that has this head."""
        opening, closing = head.opening, text.partner[head.opening]
        starts = (at for at in reversed(range(opening)) if self.is_kernel(text[at]) or text[at] == "void")
        start = next(starts, 0)
        word = text.words[start]
        first = start
        while text[first - 1] == "::" and text.is_name(first - 2) and text[first - 2] != "void":
            first -= 2  # It is defined outside its namespace.
        qualifiers = [text[at] for at in range(first, start, 2)]
        stem = "::".join([*namespace, *qualifiers, word.value])
        if not self._unit or stem not in self._stems:
            message = "the device does not see this kernel; does it depend on `__CUDA_ARCH__`?"
            fail("preprocessor", message, self.span_of(text.words[opening - 1]))
        is_template = text[head.start] == "template"
        if start + 1 < opening:  # A specialisation.
            template = _overload_with(len(parameters_at(text, opening)), self._unit.overloads(stem, True))
            name = KernelName(stem, text.spelling(start + 1, opening - 1), template)
        else:
            name = KernelName(stem, "", self._overload_at(word, self._unit.overloads(stem, is_template)))
            if is_template and self.instances:
                return self.instances.body(text, head, name, self.span_of(word))
        number = len(self._kernels)
        self._kernels.append(name)
        parameters = stub_parameters(text, opening)
        program = self._unit.program_or_stand_in(str(name))
        check_count(program, len(parameters), self.span_of(word))
        pairs = zip(parameters, program.signature, strict=False)  # A kernel that was refused has none.
        checks = " ".join(_size_check(ours.name, theirs.type) for ours, theirs in pairs if ours.name)
        launch = launching(f"::gpu2cpu::kernels_of_this_file[{number}]", parameters)
        # The type of this twin picks the kernel out from its overloads, and from host functions of its name.
        twin = f"void gpu2cpu_like_{number}{text.spelling(opening, closing)};"
        for qualifier in reversed(qualifiers):
            twin = f"namespace {qualifier} {{ {twin} }}"
        return f"{{ {checks} {launch} }} {twin}"

    def _overload_at(self, word: Word, overloads: Mapping[str, Declaration]) -> str:
        """The parameters of the overload that has its name here. Several on a line are taken in order."""

        def distance(parameters: str) -> tuple[bool, int, bool]:
            overload = overloads[parameters]
            span = overload.name.span
            is_elsewhere = PurePath(span.source.name).name != PurePath(word.file).name
            return is_elsewhere, abs(span.line - word.line), overload in self._overloads_seen

        if not overloads:
            return ""
        nearest = min(overloads, key=distance)
        self._overloads_seen.add(overloads[nearest])
        return nearest

    def registration(self, names_on_host: Collection[str], names_in_functors: Collection[str]) -> str:
        """The function that registers them all. It runs before any constructor, which may launch."""
        if not (unit := self._unit):
            return ""
        lines = [
            '# 1 "<registration>"',
            "__attribute__((constructor(101))) static void gpu2cpu_register() {",
            f"static ::gpu2cpu::Kernel gpu2cpu_kernels[{len(self._kernels) + 1}];",
            "::gpu2cpu::kernels_of_this_file = gpu2cpu_kernels;",
            "::gpu2cpu::program_handle = &__dso_handle;",
        ]
        for number, kernel in enumerate(self._kernels):
            lines += self._kernel_registration(number, kernel, unit.program_or_stand_in(str(kernel)))
        for name in self._variables:
            if word_in(name) in names_on_host:
                size = unit.variable(name).content.size
                key = c_string(f"{self.key}:{name}")
                register = "register_managed_variable" if name in unit.managed_names else "register_variable"
                lines.append(_same_size(name, size))
                lines.append(
                    f"::gpu2cpu::{register}((const void *)__builtin_addressof({name}), {size}, {key});"
                )
            if word_in(name) in names_in_functors and name not in unit.managed_names:
                lines.append(
                    f"::gpu2cpu::share_variable((const void *)__builtin_addressof({name}), sizeof {name});"
                )
        return "\n".join(["", *lines, "}", ""])

    def _kernel_registration(self, number: int, name: KernelName, program: Program) -> list[str]:
        kernel, parameters = f"gpu2cpu_kernels[{number}]", f"gpu2cpu_parameters{number}"
        rows = list(map(_description, program.signature))
        limits = f"{program.most_threads}, {static_shared_bytes(program)}"
        names = f"{c_string(f'{self.key}:{name}')}, {c_string(str(name))}"
        like = "::".join([*name.stem.split("::")[:-1], f"gpu2cpu_like_{number}"])
        stub = f"static_cast<decltype(&{like})>(&{name.stem}{name.arguments})"
        return [
            f"static const ::gpu2cpu::Parameter {parameters}[] = {{{', '.join([*rows, '{}'])}}};",
            f"{kernel} = {{{names}, {limits}, {len(rows)}, {parameters}}};",
            f"::gpu2cpu::register_kernel((const void *){stub}, {kernel});",
        ]


def _overload_with(count: int, overloads: Mapping[str, Declaration]) -> str:
    """The parameters of the only overload that has so many. Otherwise the front end must tell them apart."""
    found = [parameters for parameters, kernel in overloads.items() if len(kernel.parameter_tokens) == count]
    return found[0] if len(found) == 1 else ""


def _description(parameter: Parameter) -> str:
    return f"{{::gpu2cpu::Parameter::{kind_of(parameter)}, {parameter.type.size}}}"


def _same_size(expression: str, size: int, shown: str = "") -> str:
    message = f"`{shown or expression}` has {size} bytes on the device, but another size on the host"
    return f"static_assert(sizeof({expression}) == {size}, {c_string(message)});"


def _size_check(name: str, type: Type) -> str:
    """C++ that fails unless the host gives it the device's size. `__CUDA_ARCH__` may have changed that."""
    passed = f"::gpu2cpu::passed_value<decltype({name})>()"
    if not isinstance(type, Pointer):
        return _same_size(name, type.size)
    if isinstance(type.target, Struct) and type.target.size:
        return _same_size(f"*{passed}", type.target.size, f"*{name}")
    return ""
