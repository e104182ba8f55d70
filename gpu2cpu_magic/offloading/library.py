"""The functions of one piece of sequential C."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

from ..frontend.c99.sequential import SequentialUnit
from ..ir.nodes import walk
from ..runtime.symbols import Symbols
from .outline.tasks import Tasks
from .running.function import Function, Reporter
from .running.keeping import checked_target
from .verdicts import Verdict, verdicts_of

FORMS = ("cuda", "opencl")


class Library:
    """Each function is an attribute, and also `lib["name"]`.

    `loops` has a verdict for each `for`, and `symbols` has the global variables as arrays.
    """

    def __init__(self, unit: SequentialUnit, target: str, check: bool, reporter: Reporter) -> None:
        if check and target not in ("auto", "cpu"):
            raise ValueError(f"the checker runs on the CPU, so it does not go with the target {target}")
        self._unit, target = unit, checked_target(target)
        variables = (each for program in unit.programs for each in program.variables())
        self.symbols = Symbols({each.name: each for each in variables if "." not in each.name})
        self._functions: dict[str, Function] = {}
        self._verdicts: list[Verdict] = []
        for program, shapes in zip(unit.programs, unit.shapes, strict=True):
            tasks = Tasks(program)
            self._functions[tasks.name] = Function(tasks, shapes, self.symbols, target, check, reporter)
            self._verdicts += verdicts_of(tasks.nests, {op.span for op in walk(program.kernel.body.ops)})
        self.loops = [each for each in self._verdicts if each._is_for]

    def source(self, form: str) -> str:
        """`"cuda"` gives a whole file, with kernels and host code. `"opencl"` gives the kernels."""
        from .translating import translated

        if form not in FORMS:
            raise ValueError(f"form must be one of {', '.join(map(repr, FORMS))}, not {form!r}")
        functions = [each._planned() for each in self._offered().values()]
        return "".join(each.text + "\n" for each in translated(functions, form))

    def _offered(self) -> dict[str, Function]:
        """A `static` function that another calls is only its helper."""
        called = {name.partition(".")[0] for each in self._unit.programs for name in each.functions}
        helpers = called & self._unit.static_names
        return {
            name: each for name, each in self._functions.items() if each._is_callable and name not in helpers
        }

    def __repr__(self) -> str:
        return f"<library with {', '.join(self._functions) or 'no functions'}>"

    def __dir__(self) -> Iterable[str]:
        return ["loops", "source", "symbols", *self._functions]

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            raise KeyError(self._no_such_function(name))
        return self._functions[name]

    def __getattr__(self, name: str) -> Function:
        if name == "_functions" or name not in self._functions:
            raise AttributeError(name if name == "_functions" else self._no_such_function(name))
        return self._functions[name]

    def _no_such_function(self, name: str) -> str:
        near = get_close_matches(str(name), self._functions, 1)
        hint = f"did you mean {near[0]}?" if near else f"it has {', '.join(self._functions) or 'none'}"
        return f"this library has no function called {name}; {hint}"
