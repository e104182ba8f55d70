"""The base of all the writers. It takes programs through each step, to trees that are ready to print.

A subclass sets `form`, may adjust the trees through the hooks below, and prints them in `lines`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ...diagnostics import Span
from ...ir import nodes
from ...ir.arithmetic import fit, from_bits
from ...ir.nodes import Builtin, Constant, Function, Program, Variable
from ...ir.printer import Line
from ...ir.types import F32, Array, Pointer, Scalar, Struct, Type, scalar_of
from ...passes.normalise.inline import is_library
from .coalescing import coalesce
from .naming import Names
from .nesting import TreeBuilder
from .pointers import PointerFlow
from .preparing import SourceForm, prepare
from .purity import purities
from .shaping import declare, merge_parameters, shape
from .tree import (
    Name,
    SourceFunction,
    Statement,
    is_string,
    names_in,
    nodes_in,
    parts_in,
    pointer_to,
    statements_in,
)

ATOM = 100  # Binds more tightly than any operator.


class Text(NamedTuple):
    """An expression, and how tightly its outermost operator binds."""

    text: str
    precedence: int = ATOM

    def within(self, precedence: int) -> str:
        """The text as an operand that must bind at least this tightly, with brackets if it does not."""
        return self.text if self.precedence >= precedence else f"({self.text})"


def call(name: str, *arguments: Text) -> Text:
    return Text(f"{name}({', '.join(argument.text for argument in arguments)})")


class Writer:
    """One file of a translation: its routines, its names, and the lines that have been written so far."""

    form: SourceForm
    routine: SourceFunction  # The one that is being worked on.
    has_block_scope = True

    def __init__(self, programs: Sequence[Program], names: Names) -> None:
        self.names, self.programs = names, list(map(self.prepared, programs))
        self.variables: dict[Variable, Name] = {}  # Those that the whole module sees.
        self.functions: dict[str, SourceFunction] = {}  # Each after those that it calls.
        self.helpers: dict[str, str] = {}  # The text of the small functions that the file turns out to need.
        self.structs: dict[Struct, str] = {}  # Each after those that it contains.
        self.output: list[Line] = []
        self._depth = 0
        self.name_ahead()
        titles = [names.take(program.kernel.name) for program in self.programs]
        self.kernels = list(map(self._kernel, self.programs, titles))
        self.routines = [*self.functions.values(), *self.kernels]
        kernels = {f"kernel {kernel.name}": kernel for kernel in self.kernels}
        self.pointers = PointerFlow(self.functions | kernels)
        for routine in self.visiting(self.routines):
            self.adjust(routine)
            shape(routine, self.is_header)
            _leave_threads(routine)
            declare(routine)
            shared = filter(self._is_own_shared, names_in(routine.body))
            routine.body[:0] = [Statement("declare", target=name, span=name.span) for name in shared]
            self._note_structs(routine)
        for routine in self.routines:
            names.name_variables(routine, self.has_block_scope)

    def lines(self) -> list[Line]:
        raise NotImplementedError

    def visiting(self, routines: Iterable[SourceFunction]) -> Iterator[SourceFunction]:
        """Iterates over the routines, making each in turn the current `routine`."""
        for routine in routines:
            self.routine = routine
            yield routine

    def name_ahead(self) -> None:
        """A form's chance to take names before any of the module's things do."""

    def prepared(self, program: Program) -> Program:
        return prepare(program, self.form)

    def adjust(self, routine: SourceFunction) -> None:
        """A form's chance to rewrite the statements, or to refuse them."""

    def is_header(self, loop: Statement) -> bool:
        """Whether the loop's start, test and step can all stand in its first line."""
        raise NotImplementedError

    def _is_own_shared(self, name: Name) -> bool:
        return name.kind == "shared" and name not in self.variables.values()

    def _kernel(self, program: Program, title: str) -> SourceFunction:
        """The tree of a kernel. Those of the functions that it reaches are added to `functions`."""
        started = set[str]()

        def add_callees(routine: SourceFunction) -> SourceFunction:
            for name in (node.detail for node in nodes_in(routine.body, "call")):
                callee = program.functions[name]
                is_given = self.form.has_warps and is_library(callee)
                if not is_given and name not in started | self.functions.keys():
                    started.add(name)
                    title = self.names.take(name.lstrip("_") if is_library(callee) else name)
                    self.functions[name] = add_callees(self._routine(program, callee, title))
            return routine

        for function in program.functions.values():
            for variable in Program(function).variables():
                self._module_variable(variable)
        return add_callees(self._routine(program, program.kernel, title))

    def _module_variable(self, variable: Variable) -> Name:
        if variable not in self.variables:
            if variable.links:
                self.form.refuse("variables whose first value is a pointer", variable.span)
            text = "" if is_string(variable) else self.names.take(variable.name)
            self.variables[variable] = Name(text, variable.content, variable.space, variable, variable.span)
        return self.variables[variable]

    def _routine(self, program: Program, function: Function, title: str) -> SourceFunction:
        own: dict[Variable, Name] = {}

        def name_of(variable: Variable) -> Name:
            if variable.space != "shared" or variable in self.variables:
                return self._module_variable(variable)
            name = Name(variable.name, variable.content, "shared", variable, variable.span)
            return own.setdefault(variable, name)

        is_kernel = function is program.kernel
        builder = TreeBuilder(function.body, purities(program), name_of, has_loops=not self.form.has_barriers)
        parameters = []
        for position, value in enumerate(function.body.parameters):
            type = program.signature[position].type if is_kernel else value.type
            name = Name(value.name or "unused", type, "parameter", span=function.span)
            parameters.append(name)
            builder.known[value] = pointer_to(name) if isinstance(type, Struct) else name
        body = builder.statements(function.body.ops)
        coalesce(body)
        routine = SourceFunction(title, parameters, function.returns, body, function.span)
        merge_parameters(routine, may_assign=self.form.has_warps or not is_kernel)
        return routine

    def _note_structs(self, routine: SourceFunction) -> None:
        def note(type: Type, seen: set[Struct]) -> None:
            if isinstance(type, Pointer | Array):
                note(type.target if isinstance(type, Pointer) else type.element, seen)
            elif isinstance(type, Struct) and type not in self.structs and type not in seen:
                for field in type.fields.values():
                    note(field.type, seen | {type})
                self.structs[type] = self.names.take(type.name)

        for part in (*routine.parameters, *parts_in(routine.body)):
            note(part.type, set())

    # ---- Lines

    def put(self, text: str = "", span: Span | None = None) -> None:
        self.output += [Line("    " * self._depth + row if row else "", span) for row in text.split("\n")]

    @contextmanager
    def indented(self, steps: int = 1) -> Iterator[None]:
        self._depth += steps
        yield
        self._depth -= steps

    def taken_lines(self) -> list[Line]:
        """Removes and gives the lines so far, so that what must precede them can be written afterwards."""
        lines, self.output = self.output, []
        return lines


def axes_of(routine: SourceFunction, is_grid: bool) -> str:
    """The axes of the grid or of a block, up to the last that the kernel asks about."""
    used = {part for part in parts_in(routine.body) if isinstance(part, Builtin)}
    rows = (nodes.BLOCK_INDEX, nodes.GRID_SIZE) if is_grid else (nodes.THREAD_INDEX, nodes.BLOCK_SIZE)
    last = max((axis for row in rows for axis, builtin in enumerate(row) if builtin in used), default=0)
    return "xyz"[: last + 1]


def has_slots(block: list[Statement]) -> bool:
    return any(name.kind == "slot" for name in names_in(block))


def has_dynamic_shared(kernel: SourceFunction) -> bool:
    return any(name.is_dynamic for name in names_in(kernel.body))


def slot_of(kernel: SourceFunction) -> str:
    """The subscript of a thread's own slot."""
    return "thread" if len(axes_of(kernel, is_grid=False)) > 1 else "threadIdx_x"


def rank_in(kernel: SourceFunction, threads: Statement) -> str:
    """The value of `thread`, or "" if this loop does not need that. C and Python write it alike."""
    axes = axes_of(kernel, is_grid=False)
    row = "(threadIdx_z * blockDim.y + threadIdx_y)" if "z" in axes else "threadIdx_y"
    return f"{row} * blockDim.x + threadIdx_x" if len(axes) > 1 and has_slots(threads.blocks[0]) else ""


def _leave_threads(routine: SourceFunction) -> None:
    """Turns `return` in a thread loop into `continue`: a thread that ends lets the next one run."""
    for loop in statements_in(routine.body, "threads"):
        for statement in statements_in(loop.blocks[0], "return"):
            statement.code = "continue"


def counts_of(type: Type) -> tuple[int, ...]:
    """An array's dimensions, such as (2, 3) for `int[2][3]`."""
    return (type.count, *counts_of(type.element)) if isinstance(type, Array) else ()


def float_text(constant: Constant) -> str:
    """The fewest digits that give the same bits, even in Python, which first rounds them to a double."""
    short = float(str(np.float32(constant.value))) if constant.type is F32 else constant.value
    return repr(short if fit(scalar_of(constant.type), short) == constant.value else constant.value)


def first_value(type: Type, content: bytes) -> Constant | list[object]:
    """A variable's bytes, as constants in nested lists. An array's zeros at the end are left out."""
    if isinstance(type, Scalar):
        return Constant(type, from_bits(type, int.from_bytes(content[: type.size], "little")))
    if isinstance(type, Struct):
        return [first_value(field.type, content[field.offset :]) for field in type.fields.values()]
    if not isinstance(type, Array):
        return Constant(type, 0)
    size, used = type.element.size, len(content[: type.size].rstrip(b"\0"))
    return [first_value(type.element, content[at : at + size]) for at in range(0, max(used, 1), size)]
