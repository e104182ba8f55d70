"""The kernels and variables of one piece of source."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from ..backends.forms import FORMS
from ..diagnostics import CompileError, KernelWarning
from ..frontend.unit import Unit, stand_in
from ..ir.nodes import Variable
from ..passes.pipeline import Options
from .kernel import Kernel
from .shapes import check_static_shared
from .symbols import Symbols


class Module:
    """Each kernel is an attribute, and also `module["name"]`. `symbols` has the variables."""

    _is_unpickled = False  # Its unit then knows nothing yet of its kernels and its variables.

    def __init__(
        self, unit: Unit, options: Options, kind: type[Kernel] = Kernel, target: str = "cpu"
    ) -> None:
        self._unit, self._options, self._kind = unit, options, kind
        self._target = target  # A name and not a device, so that it can be pickled.
        variables = {name: self._variable(name) for name in unit.variable_names}
        self.symbols = Symbols({name: each for name, each in variables.items() if each})
        self._kernels = {name: self._kernel_or_stand_in(name) for name in list(unit.kernel_names)}
        refusals = [each.program.obstacle for each in self._kernels.values()]
        if refusals and refusals[0] and all(refusals) and not (unit.template_names or unit.has_main):
            raise CompileError(refusals[0])  # There is nothing else to launch.

    def _kernel_or_stand_in(self, name: str) -> Kernel:
        try:
            return self._kernel(name, self._kind, self._options)
        except CompileError as error:
            return Kernel(name, stand_in(name, error), self.symbols, self._options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state | {"_is_unpickled": True}

    def _rejoin(self) -> None:
        """So that a new instance of a template shares its variables with the kernels that were pickled."""
        for name, old in self.symbols.variables.items():
            self.symbols.alias(self._unit.variable(name), old)
        for name, kernel in self._kernels.items():
            news = [] if kernel.obstacle else self._unit.program(name).variables()
            for new, old in zip(news, kernel.program.variables(), strict=True):
                self.symbols.alias(new, old)
        self._is_unpickled = False

    def _variable(self, name: str) -> Variable | None:
        return self._unit.variable(name)

    def _kernel(self, name: str, kind: type[Kernel], options: Options) -> Kernel:
        check_static_shared(
            program := self._unit.add_instance(name) if "<" in name else self._unit.program(name)
        )
        return kind(name, program, self.symbols, options, self._unit.device_text, self._target)

    def source(self, form: str) -> str:
        """All the kernels as one file: of `"numba"`, `"openmp"`, `"opencl"` or `"cuda"`."""
        from ..backends.source import translate

        if form not in FORMS:
            raise ValueError(f"form must be one of {', '.join(map(repr, FORMS))}, not {form!r}")
        programs = list(map(self._unit.program, self._unit.kernel_names))
        return "".join(each.text + "\n" for each in translate(programs, form))

    def __repr__(self) -> str:
        names = [*self._kernels, *(f"{each}<...>" for each in self._unit.template_names)]
        return f"<module with {', '.join(names) or 'no kernels'}>"

    def __dir__(self) -> Iterable[str]:
        return ["source", "symbols", *self._kernels]

    def __getitem__(self, name: str) -> Kernel:
        if not (found := self._find(str(name))):
            raise KeyError(self._no_such_kernel(name))
        return found

    def __getattr__(self, name: str) -> Kernel:
        if name == "_kernels" or not (found := self._find(name)):
            raise AttributeError(name if name == "_kernels" else self._no_such_kernel(name))
        return found

    def _find(self, name: str) -> Kernel | None:
        """Its namespace may be left out, if no other kernel has that name."""
        word, bracket, arguments = name.partition("<")
        known = dict.fromkeys(self._unit.template_names if bracket else self._kernels)
        found = (
            [word.strip()]
            if word.strip() in known
            else [each for each in known if each.endswith(f"::{word.strip()}")]
        )
        if len(found) != 1:
            return None
        if (whole := found[0] + bracket + arguments) not in self._kernels:
            if self._is_unpickled:
                self._rejoin()
            self._unit.take_warnings()  # The earlier ones were given when the source was compiled.
            self._kernels[whole] = self._kernel(whole, self._kind, self._options)
            for each in self._kernels.values():
                if not each.obstacle:
                    each.update(self._unit.program(each.name))
            for warning in self._unit.take_warnings():
                warnings.warn(str(warning), KernelWarning, stacklevel=3)
        return self._kernels[whole]

    def _no_such_kernel(self, name: str) -> str:
        if any(each == name or each.endswith(f"::{name}") for each in self._unit.template_names):
            return f'{name} is a template; give its arguments, as in module["{name}<float, 256>"]'
        near = get_close_matches(str(name), self._kernels, 1)
        hint = f"did you mean {near[0]}?" if near else f"it has {', '.join(self._kernels) or 'none'}"
        return f"this module has no kernel called {name}; {hint}"
