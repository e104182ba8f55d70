"""The functions of one piece of sequential C."""

from __future__ import annotations

from collections.abc import Iterable

from ..frontend.c99.sequential import SequentialUnit
from ..ir.nodes import walk
from ..runtime.symbols import Symbols
from ..wording import suggestion
from .outline.tasks import Tasks
from .running.function import OffloadedFunction, Reporter
from .running.keeping import checked_target
from .verdicts import Verdict, verdicts_of

FORMS = ("cuda", "opencl")


class Library:
    """What `offload` returns. Each function is an attribute, and also `lib["name"]`.

    `loops` has a verdict for each `for`, and `symbols` has the global variables as arrays. Its other members
    start with an underscore, so that they hide no function of the user's.
    """

    def __init__(self, unit: SequentialUnit, target: str, check: bool, reporter: Reporter) -> None:
        if check and target not in ("auto", "cpu"):
            raise ValueError(f"the checker runs on the CPU, so it does not go with the target {target}")
        self._unit, target = unit, checked_target(target)
        variables = {variable.name: variable for program in unit.programs for variable in program.variables()}
        self.symbols = symbols = Symbols({name: variables[name] for name in variables if "." not in name})
        self._functions: dict[str, OffloadedFunction] = {}
        self._verdicts: list[Verdict] = []
        for program, shapes in zip(unit.programs, unit.shapes, strict=True):
            tasks = Tasks(program)
            self._functions[tasks.name] = OffloadedFunction(tasks, shapes, symbols, target, check, reporter)
            self._verdicts += verdicts_of(tasks.nests, {op.span for op in walk(program.kernel.body.ops)})
        self.loops = [verdict for verdict in self._verdicts if verdict.is_for]

    def source(self, form: str) -> str:
        """`"cuda"` gives a whole file, with kernels and host code. `"opencl"` gives the kernels."""
        from .translating import translated

        if form not in FORMS:
            raise ValueError(f"form must be one of {', '.join(map(repr, FORMS))}, not {form!r}")
        functions = [function.planned() for function in self._offered().values()]
        return "".join(line.text + "\n" for line in translated(functions, form))

    def _offered(self) -> dict[str, OffloadedFunction]:
        """The functions that Python can call, without the `static` ones that are only another's helpers."""
        called = {name.partition(".")[0] for program in self._unit.programs for name in program.functions}
        helpers = called & self._unit.static_names
        names = [name for name, function in self._functions.items() if function.is_callable]
        return {name: self[name] for name in names if name not in helpers}

    def __repr__(self) -> str:
        return f"<library with {', '.join(self._functions) or 'no functions'}>"

    def __dir__(self) -> Iterable[str]:
        return ["loops", "source", "symbols", *self._functions]

    def __getitem__(self, name: str) -> OffloadedFunction:
        if name not in self._functions:
            raise KeyError(self._no_such_function(name))
        return self._functions[name]

    def __getattr__(self, name: str) -> OffloadedFunction:
        if name == "_functions" or name not in self._functions:
            raise AttributeError(name if name == "_functions" else self._no_such_function(name))
        return self._functions[name]

    def _no_such_function(self, name: str) -> str:
        hint = suggestion(str(name), self._functions, cutoff=0.6)
        return f"this library has no function called {name}; {hint}"
