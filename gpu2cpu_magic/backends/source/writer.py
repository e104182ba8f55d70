"""What the writers of all the forms share: a module's routines, its names, and lines of text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ...diagnostics import Span
from ...ir.arithmetic import from_bits
from ...ir.nodes import (
    BLOCK_INDEX,
    BLOCK_SIZE,
    GRID_SIZE,
    THREAD_INDEX,
    Builtin,
    Constant,
    Function,
    Program,
    Variable,
)
from ...ir.printer import Line
from ...ir.types import F32, Array, Pointer, Scalar, Struct, Type
from ...passes.normalise.inline import is_library
from .coalescing import coalesce
from .naming import Names
from .nesting import Nester
from .pointers import Pointers
from .preparing import Form, prepare
from .purity import purities
from .shaping import declare, merge_parameters, shape
from .tree import Name, Routine, Statement, is_string, names_in, nodes_in, parts_in, pointer_to, statements_in

ATOM = 100  # Binds more tightly than any operator.


class Text(NamedTuple):
    """An expression, and how tightly its outermost operator binds."""

    text: str
    strength: int = ATOM

    def within(self, strength: int) -> str:
        return self.text if self.strength >= strength else f"({self.text})"


class Writer:
    form: Form
    routine: Routine  # The one that is being worked on.
    has_block_scope = True

    def __init__(self, programs: Sequence[Program], names: Names) -> None:
        self.names, self.programs = names, [self.prepared(each) for each in programs]
        self.variables: dict[Variable, Name] = {}  # Those that the whole module sees.
        self.functions: dict[str, Routine] = {}  # Each after those that it calls.
        self.helpers: dict[str, str] = {}
        self.structs: dict[Struct, str] = {}  # Each after those that it contains.
        self._lines: list[Line] = []
        self._depth = 0
        self.name_ahead()
        titles = [names.take(each.kernel.name) for each in self.programs]
        self.kernels = [self._kernel(*each) for each in zip(self.programs, titles, strict=True)]
        self.routines = [*self.functions.values(), *self.kernels]
        self.pointers = Pointers(self.functions | {f"kernel {each.name}": each for each in self.kernels})
        for routine in self.each(self.routines):
            self.adjust(routine)
            shape(routine, self.is_header)
            _leave_threads(routine)
            declare(routine)
            shared = [each for each in names_in(routine.body) if self.is_own_shared(each)]
            routine.body[:0] = [Statement("declare", target=each, span=each.span) for each in shared]
            self._note_structs(routine)
        for routine in self.routines:
            names.name_variables(routine, self.has_block_scope)

    def lines(self) -> list[Line]:
        raise NotImplementedError

    def each(self, routines: Iterable[Routine]) -> Iterator[Routine]:
        for routine in routines:
            self.routine = routine
            yield routine

    def name_ahead(self) -> None:
        """A form's chance to take names before any of the module's things do."""

    def prepared(self, program: Program) -> Program:
        return prepare(program, self.form)

    def adjust(self, routine: Routine) -> None:
        """A form's chance to rewrite the statements, or to refuse them."""

    def is_header(self, loop: Statement) -> bool:
        raise NotImplementedError

    def is_own_shared(self, name: Name) -> bool:
        return name.kind == "shared" and name not in self.variables.values()

    def _kernel(self, program: Program, title: str) -> Routine:
        started = set[str]()

        def add_callees(routine: Routine) -> Routine:
            for name in (each.detail for each in nodes_in(routine.body, "call")):
                callee = program.functions[name]
                is_given = self.form.has_warps and is_library(callee)
                if not is_given and name not in started | self.functions.keys():
                    started.add(name)
                    title = self.names.take(name.lstrip("_") if is_library(callee) else name)
                    self.functions[name] = add_callees(self._routine(program, callee, title))
            return routine

        for function in program.functions.values():
            for each in Program(function).variables():
                self._module_variable(each)
        return add_callees(self._routine(program, program.kernel, title))

    def _module_variable(self, variable: Variable) -> Name:
        if variable not in self.variables:
            if variable.links:
                self.form.refuse("variables whose first value is a pointer", variable.span)
            text = "" if is_string(variable) else self.names.take(variable.name)
            self.variables[variable] = Name(text, variable.content, variable.space, variable, variable.span)
        return self.variables[variable]

    def _routine(self, program: Program, function: Function, title: str) -> Routine:
        own: dict[Variable, Name] = {}

        def name_of(variable: Variable) -> Name:
            if variable.space != "shared" or variable in self.variables:
                return self._module_variable(variable)
            return own.setdefault(
                variable, Name(variable.name, variable.content, "shared", variable, variable.span)
            )

        is_kernel = function is program.kernel
        nester = Nester(function.body, purities(program), name_of, has_loops=not self.form.has_barriers)
        parameters = []
        for position, value in enumerate(function.body.parameters):
            type = program.signature[position].type if is_kernel else value.type
            parameters.append(name := Name(value.name or "unused", type, "parameter", span=function.span))
            nester.known[value] = pointer_to(name) if isinstance(type, Struct) else name
        routine = Routine(
            title, parameters, function.returns, nester.statements(function.body.ops), function.span
        )
        coalesce(routine.body)
        merge_parameters(routine, may_assign=self.form.has_warps or not is_kernel)
        return routine

    def _note_structs(self, routine: Routine) -> None:
        def note(type: Type, seen: set[Struct]) -> None:
            if isinstance(type, Pointer | Array):
                note(type.target if isinstance(type, Pointer) else type.element, seen)
            elif isinstance(type, Struct) and type not in self.structs and type not in seen:
                for each in type.fields.values():
                    note(each.type, seen | {type})
                self.structs[type] = self.struct_name(type)

        for each in (*routine.parameters, *parts_in(routine.body)):
            note(each.type, set())

    def struct_name(self, struct: Struct) -> str:
        return self.names.take(struct.name)

    # ---- Lines

    def put(self, text: str = "", span: Span | None = None) -> None:
        self._lines += [Line("    " * self._depth + each if each else "", span) for each in text.split("\n")]

    @contextmanager
    def indented(self, steps: int = 1) -> Iterator[None]:
        self._depth += steps
        yield
        self._depth -= steps

    def taken_lines(self) -> list[Line]:
        lines, self._lines = self._lines, []
        return lines


def axes_of(routine: Routine, is_grid: bool) -> str:
    """The axes of the grid or of a block, up to the last that the kernel asks about."""
    used = {each for each in parts_in(routine.body) if isinstance(each, Builtin)}
    rows = (BLOCK_INDEX, GRID_SIZE) if is_grid else (THREAD_INDEX, BLOCK_SIZE)
    last = max((axis for row in rows for axis, each in enumerate(row) if each in used), default=0)
    return "xyz"[: last + 1]


def has_slots(block: list[Statement]) -> bool:
    return any(each.kind == "each" for each in names_in(block))


def has_dynamic_shared(kernel: Routine) -> bool:
    return any(each.kind == "shared" and not each.type.size for each in names_in(kernel.body))


def slot_of(kernel: Routine) -> str:
    """The subscript of a thread's own slot."""
    return "thread" if len(axes_of(kernel, is_grid=False)) > 1 else "threadIdx_x"


def rank_in(kernel: Routine, threads: Statement) -> str:
    """The value of `thread`, if this loop needs that. C and Python write it alike."""
    axes = axes_of(kernel, is_grid=False)
    row = "(threadIdx_z * blockDim.y + threadIdx_y)" if "z" in axes else "threadIdx_y"
    return f"{row} * blockDim.x + threadIdx_x" * (len(axes) > 1 and has_slots(threads.blocks[0]))


def _leave_threads(routine: Routine) -> None:
    """A thread that returns lets the next one run."""
    for loop in (each for each in statements_in(routine.body) if each.code == "threads"):
        for each in statements_in(loop.blocks[0]):
            each.code = "continue" if each.code == "return" else each.code


def counts_of(type: Type) -> tuple[int, ...]:
    return (type.count, *counts_of(type.element)) if isinstance(type, Array) else ()


def float_text(constant: Constant) -> str:
    """The fewest digits that give the same bits."""
    return repr(float(str(np.float32(constant.value))) if constant.type is F32 else constant.value)


def first_value(type: Type, content: bytes) -> Constant | list[object]:
    """A variable's bytes, as constants in nested lists. An array's zeros at the end are left out."""
    if isinstance(type, Scalar):
        return Constant(type, from_bits(type, int.from_bytes(content[: type.size], "little")))
    if isinstance(type, Struct):
        return [first_value(each.type, content[each.offset :]) for each in type.fields.values()]
    if not isinstance(type, Array):
        return Constant(type, 0)
    size, used = type.element.size, len(content[: type.size].rstrip(b"\0"))
    return [first_value(type.element, content[at : at + size]) for at in range(0, max(used, 1), size)]
