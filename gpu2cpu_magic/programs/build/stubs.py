"""The C++ that stands for a file's device code on the host.

As with nvcc, a kernel's host function is a *stub*, which only hands its arguments to the runtime. A function
that runs before `main` registers each stub and each device variable, so that the runtime knows their sizes.
"""

from collections.abc import Callable, Collection

from ...diagnostics import Span
from ...frontend import Unit
from ...frontend.errors import fail
from ...frontend.syntax.names import word_in
from ...ir.nodes import Parameter, Program
from ...ir.types import Pointer, Struct
from ...runtime.shapes import static_shared_bytes
from .host_text import HostText, Word, c_string
from .instances import Instances, address_of, kind_of, launching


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
        self._kernel_names = frozenset((*unit.kernel_names, *unit.template_names) if unit else ())
        self._words = set(map(word_in, self._kernel_names))
        self.instances = instances
        self._kernels: list[str] = []

    def is_kernel(self, name: str) -> bool:
        return name in self._words

    def body(self, text: HostText, opening: int, namespace: list[str], is_template: bool) -> str:
        """The stub's body, for the kernel whose parameters start at `opening`."""
        starts = (at for at in reversed(range(opening)) if self.is_kernel(text[at]) or text[at] == "void")
        start, closing = next(starts, 0), text.partner[opening]
        word = text.words[start]
        name = "::".join([*namespace, word.value])
        if not self._unit or name not in self._kernel_names:
            message = "the device does not see this kernel; does it depend on `__CUDA_ARCH__`?"
            fail("preprocessor", message, self.span_of(text.words[opening - 1]))
        if start + 1 < opening:  # A specialisation.
            name += text.spelling(start + 1, opening - 1)
        elif is_template and self.instances:
            return self.instances.body(name, word.line, self.span_of(word))
        declared = {text[at] for at in range(opening, closing)}
        signature = self._unit.program_or_stand_in(name).signature
        number = len(self._kernels)
        self._kernels.append(name)
        checks = " ".join(_size_check(parameter) for parameter in signature if parameter.name in declared)
        names = [parameter.name if parameter.name in declared else None for parameter in signature]
        launch = launching(f"::gpu2cpu::kernels_of_this_file[{number}]", names)
        # The type of this twin picks the kernel out from any host functions of the same name.
        return f"{{ {checks} {launch} }} void gpu2cpu_like_{number}{text.spelling(opening, closing)};"

    def registration(self, names_on_host: Collection[str]) -> str:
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
        for number, name in enumerate(self._kernels):
            lines += self._kernel_registration(number, name, unit.program_or_stand_in(name))
        for name in self._variables:
            if word_in(name) in names_on_host:
                size = unit.variable(name).content.size
                key = c_string(f"{self.key}:{name}")
                register = "register_managed_variable" if name in unit.managed_names else "register_variable"
                lines.append(_same_size(name, size))
                lines.append(f"::gpu2cpu::{register}({address_of(name)}, {size}, {key});")
        return "\n".join(["", *lines, "}", ""])

    def _kernel_registration(self, number: int, name: str, program: Program) -> list[str]:
        kernel, parameters = f"gpu2cpu_kernels[{number}]", f"gpu2cpu_parameters{number}"
        rows = list(map(_description, program.signature))
        limits = f"{program.most_threads}, {static_shared_bytes(program)}"
        names = f"{c_string(f'{self.key}:{name}')}, {c_string(name)}"
        like = "::".join([*name.partition("<")[0].split("::")[:-1], f"gpu2cpu_like_{number}"])
        stub = f"static_cast<decltype(&{like})>(&{name})"
        return [
            f"static const ::gpu2cpu::Parameter {parameters}[] = {{{', '.join([*rows, '{}'])}}};",
            f"{kernel} = {{{names}, {limits}, {len(rows)}, {parameters}}};",
            f"::gpu2cpu::register_kernel((const void *){stub}, {kernel});",
        ]


def _description(parameter: Parameter) -> str:
    return f"{{::gpu2cpu::Parameter::{kind_of(parameter)}, {parameter.type.size}}}"


def _same_size(expression: str, size: int) -> str:
    message = f"`{expression}` has {size} bytes on the device, but another size on the host"
    return f"static_assert(sizeof({expression}) == {size}, {c_string(message)});"


def _size_check(parameter: Parameter) -> str:
    """C++ that fails unless the host gives it the device's size. `__CUDA_ARCH__` may have changed that."""
    name, type = parameter.name, parameter.type
    if not isinstance(type, Pointer):
        return _same_size(name, type.size)
    if isinstance(type.target, Struct) and type.target.size:
        return _same_size(f"*{name}", type.target.size)
    return ""
