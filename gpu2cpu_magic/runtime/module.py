"""The kernels and variables of one piece of source."""

import warnings
from collections.abc import Iterable
from typing import Any

from ..backends.forms import FORMS
from ..diagnostics import CompileError, KernelWarning
from ..frontend.skimming.kernel_names import KernelName
from ..frontend.unit import Unit, stand_in
from ..ir.nodes import Variable
from ..passes.options import Options
from ..wording import listed, suggestion
from .kernel import Kernel
from .numba_target import NumbaOptions, translated
from .overloads import OverloadedKernel
from .shapes import check_static_shared
from .symbols import Symbols


class Module:
    """The kernels and variables of some CUDA source.

    Each kernel is an attribute, and also `module["name"]`. `symbols` has the variables.
    One of several overloads is `module["name(float *, int)"]`.
    """

    _is_unpickled = False  # Its unit then knows nothing yet of its kernels and its variables.

    def __init__(
        self, unit: Unit, options: Options, kind: type[Kernel] = Kernel, target: str = "cpu"
    ) -> None:
        self._unit, self._options, self._kind = unit, options, kind
        self._target = target  # A name and not a device, so that it can be pickled.
        variables = {name: self._variable(name) for name in unit.variable_names}
        self.symbols = Symbols({name: variable for name, variable in variables.items() if variable})
        self._kernels = {name: self._kernel_or_stand_in(name) for name in list(unit.kernel_names)}
        self._overloaded = _overloaded_among(self._kernels)
        refusals = [kernel.program.obstacle for kernel in self._kernels.values()]
        if refusals and refusals[0] and all(refusals) and not (unit.template_names or unit.has_main):
            raise CompileError(refusals[0])  # There is nothing else to launch.

    def _variable(self, name: str) -> Variable | None:
        return self._unit.variable(name)

    def _kernel(self, name: str) -> Kernel:
        is_instance = KernelName.of(name).arguments
        program = self._unit.add_instance(name) if is_instance else self._unit.program(name)
        check_static_shared(program)
        if isinstance(self._options, NumbaOptions) and not program.obstacle:
            translated(
                program
            )  # So that a cell fails where its mistake is. Numba waits for the first launch.
        return self._kind(name, program, self.symbols, self._options, self._unit.device_text, self._target)

    def _kernel_or_stand_in(self, name: str) -> Kernel:
        """The kernel, or else one whose launch raises the error, so that its neighbours can be used."""
        try:
            return self._kernel(name)
        except CompileError as error:
            return Kernel(name, stand_in(name, error), self.symbols, self._options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state | {"_is_unpickled": True}

    def _rejoin(self) -> None:
        """Ties the variables that the unit reads afresh to those that were pickled.

        A new instance of a template then shares its variables with the older kernels.
        """
        for name, pickled in self.symbols.variables.items():
            self.symbols.alias(self._unit.variable(name), pickled)
        for name, kernel in self._kernels.items():
            variables = [] if kernel.obstacle else self._unit.program(name).variables()
            for fresh, pickled in zip(variables, kernel.program.variables(), strict=True):
                self.symbols.alias(fresh, pickled)
        self._is_unpickled = False

    def source(self, form: str) -> str:
        """All the kernels as one file: of `"numba"`, `"openmp"`, `"opencl"` or `"cuda"`."""
        from ..backends.source import translate

        if form not in FORMS:
            raise ValueError(f"form must be one of {', '.join(map(repr, FORMS))}, not {form!r}")
        programs = list(map(self._unit.program, self._unit.kernel_names))
        return "".join(line.text + "\n" for line in translate(programs, form))

    def __repr__(self) -> str:
        names = [*self._kernels, *(f"{template}<...>" for template in self._unit.template_names)]
        return f"<module with {', '.join(names) or 'no kernels'}>"

    def __dir__(self) -> Iterable[str]:
        return ["source", "symbols", *self._kernels, *self._overloaded]

    def __getitem__(self, name: str) -> Kernel:
        if kernel := self._find(str(name)):
            return kernel
        raise KeyError(self._no_such_kernel(str(name)))

    def __getattr__(self, name: str) -> Kernel:
        if name == "_kernels":  # It is being unpickled, and is still empty.
            raise AttributeError(name)
        if kernel := self._find(name):
            return kernel
        raise AttributeError(self._no_such_kernel(name))

    def _find(self, name: str) -> Kernel | None:
        """The kernel of that name. A namespace may be left out, if only one kernel then fits."""
        if kernel := self._kernels.get(name) or self._overloaded.get(name):
            return kernel
        word, arguments, parameters = KernelName.of(name)
        plain = (stem for stem, given, _ in map(KernelName.of, self._kernels) if not given)
        known = dict.fromkeys(self._unit.template_names if arguments else plain)
        matches = [word] if word in known else [full for full in known if full.endswith(f"::{word}")]
        if len(matches) != 1:
            return None
        if arguments:
            return self._instance(KernelName(matches[0], arguments, parameters))
        return self._kernels.get(matches[0] + parameters) or self._overloaded.get(matches[0] + parameters)

    def _instance(self, name: KernelName) -> Kernel | None:
        """An instance of a template. Several that take the same arguments are overloads."""
        overloads = self._unit.overloads(name.stem, of_templates=True)
        if name.parameters and name.parameters not in overloads:
            return None
        candidates = [name.parameters] if name.parameters or not overloads else list(overloads)
        instances, errors = [], []
        for whole in (name.stem + name.arguments + parameters for parameters in candidates):
            try:
                if whole not in self._kernels:
                    self._instantiate(whole)
                instances.append(self._kernels[whole])
            except CompileError as error:
                if error.diagnostics[0].kind == "unsupported":  # It does not rule that template out.
                    raise
                errors.append(error)
        if not instances:
            raise errors[0]
        if len(instances) == 1:
            return instances[0]
        return self._overloaded.setdefault(str(name), OverloadedKernel(str(name), instances))

    def _instantiate(self, name: str) -> None:
        """Adds an instance of a template, such as `sum<float, 256>`."""
        if self._is_unpickled:
            self._rejoin()
        self._unit.take_warnings()  # The earlier ones were given when the source was compiled.
        self._kernels[name] = self._kernel(name)
        for kernel in self._kernels.values():
            if not kernel.obstacle:
                kernel.update(self._unit.program(kernel.name))
        for warning in self._unit.take_warnings():
            warnings.warn(str(warning), KernelWarning, stacklevel=5)

    def _no_such_kernel(self, name: str) -> str:
        if any(f"::{template}".endswith(f"::{name}") for template in self._unit.template_names):
            return f'{name} is a template; give its arguments, as in module["{name}<float, 256>"]'
        if overloaded := self._overloaded.get(KernelName.of(name).stem):
            names = listed([kernel.name for kernel in overloaded.as_kernels()])
            return f"this module has no kernel called {name}; the overloads are {names}"
        return f"this module has no kernel called {name}; {suggestion(str(name), self._kernels, 0.6)}"


def _overloaded_among(kernels: dict[str, Kernel]) -> dict[str, OverloadedKernel]:
    """The kernels that are no templates and that share a name, under that name."""
    groups: dict[str, list[Kernel]] = {}
    for name, kernel in kernels.items():
        stem, arguments, parameters = KernelName.of(name)
        if parameters and not arguments:
            groups.setdefault(stem, []).append(kernel)
    return {stem: OverloadedKernel(stem, overloads) for stem, overloads in groups.items()}


def kernels_of(module: Module) -> dict[str, Kernel]:
    """A module's kernels so far, by name. This is no method, as it would hide a kernel of the same name."""
    return module._kernels
