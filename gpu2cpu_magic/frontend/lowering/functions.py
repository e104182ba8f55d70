"""Lowers whole functions, and gathers a kernel and all that it calls into a program.

A kernel's body is wrapped in two `parallel` operations, one over the blocks and one over their threads.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ...diagnostics import CompileError, Span
from ...ir import nodes
from ...ir import types as ir
from ...ir.nodes import Function, Op, Program, Region, Value, zero
from ..errors import fail
from ..semantics import bodies, reachable, tree, tree_text
from ..semantics import c_types as c
from ..semantics.checks import nvcc_warnings
from ..semantics.classes import special_members
from ..semantics.declarations import kernels, library_functions
from ..semantics.declarations.definitions import Undefined
from ..semantics.entities import Variable
from ..semantics.names.file_scope import FileScope
from ..semantics.routines import Routine
from . import constants, jumps, launches, places, statics
from .dispatch import Dispatcher
from .emitter import Emitter
from .places import Place
from .statements import StatementLowerer

Callee = Routine | Dispatcher


class Lowered(NamedTuple):
    """A function in the IR, and each function that it calls, with the place of the first call."""

    function: Function
    callees: dict[Callee, Span]


class Lowering:
    """All that has been lowered of one unit. `fuses` says whether `a * b + c` becomes one `fma`."""

    statement_lowerer = StatementLowerer

    def __init__(self, top: FileScope, fuses: bool) -> None:
        self.top = top
        self.compilation = top.compilation
        self.fuses = fuses
        self.compilation.evaluator = constants.Evaluator(self)
        self.symbols: set[str] = set()  # The names by which the host knows its variables.
        self.statics: dict[Variable, nodes.Variable] = {}
        self.launched: dict[
            int, tuple[Routine, Span]
        ] = {}  # The kernels that device code launches, and where.
        self._strings: dict[bytes, nodes.Variable] = {}
        self._names: dict[Callee, str] = {}
        self._lowered: dict[Routine, Lowered] = {}
        self._kernels: list[Routine] = []
        self.allows_undefined = self.has_undefined = False  # See `Unit.allow_undefined`.

    # ---- What the whole unit shares

    def name_of(self, callee: Callee) -> str:
        if callee not in self._names:
            self._names[callee] = self.compilation.unique("function", callee.plain_name)
        return self._names[callee]

    def string(self, text: bytes, span: Span) -> nodes.Variable:
        """A string literal, as a constant array. Equal strings share one."""
        if text not in self._strings:
            name = self.compilation.unique("variable", "__string")
            array = ir.Array(c.CHAR.ir, len(text) + 1)
            self._strings[text] = nodes.Variable(name, "constant", array, text, span=span)
        return self._strings[text]

    def static(self, variable: Variable) -> nodes.Variable:
        """A variable that outlives a thread, with what it holds before any kernel runs."""
        if variable not in self.statics:
            is_reserved = variable.is_symbol and variable.name in self.symbols
            name = variable.name if is_reserved else self.compilation.unique("variable", variable.name)
            self.statics[variable] = statics.empty(name, variable)  # Its initialiser may name it.
            try:
                statics.fill(self.statics[variable], variable, self)
            except CompileError:
                del self.statics[variable]
                raise
        return self.statics[variable]

    def library_function(self, name: str) -> Routine:
        return library_functions.called(name, self.top)

    def by_value(self, routine: Routine) -> Routine | None:
        return library_functions.by_value(routine)

    # ---- Programs

    def program_of(self, kernel: Routine) -> Program:
        """The program of a kernel, with that of each kernel that its launches may lead to."""
        program = self._program_alone(kernel, kernel.span)
        children: dict[int, Program] = {}
        numbers = launches.launched_by(program) if self.launched else []
        for number in numbers:
            if number not in children:
                with self._unless_elsewhere():
                    children[number] = self._program_alone(*self.launched[number])
                    numbers += launches.launched_by(children[number])
        program.children = children
        return program

    def _program_alone(self, kernel: Routine, use: Span) -> Program:
        """The kernel itself, and every function that it reaches."""
        if not kernel.returns or not c.is_void(kernel.returns):
            note = "a kernel gives its results by writing through a pointer"
            fail("type", "a `__global__` function must return `void`", kernel.span, note)
        function, callees = self.lower(kernel, use)
        self._kernels.append(kernel)
        called = self.reached_from(callees)
        program = Program(function, called, kernels.signature_of(kernel), kernels.most_threads(kernel))
        reached = (callee for callee, name in self._names.items() if name in program.functions)
        users = [
            routine
            for routine in (kernel, *reached)
            if isinstance(routine, Routine) and not routine.is_library
        ]
        program.typed_tree = tree_text.Listing([routine.body for routine in users if routine.body])
        nvcc_warnings.check_kernel(kernel)
        warnings = self.compilation.warnings
        warnings += [warning for warning in launches.check_waits(program) if warning not in warnings]
        return launches.with_last_error(program)

    def reached_from(self, callees: Mapping[Callee, Span]) -> dict[str, Function]:
        """These callees and all that they call, lowered, by their names in the IR."""
        found, pending, has_read_all = {}, list(callees.items()), False
        for callee, use in pending:
            if self.name_of(callee) in found:
                continue
            lowered = None
            if isinstance(callee, Dispatcher):
                if not has_read_all:
                    self._read_all_device_code()
                    has_read_all = True
                function, code = callee.lower()
                lowered = Lowered(function, code.callees)
            else:
                with self._unless_elsewhere():
                    lowered = self.lower(callee, use)
            if lowered:
                found[self.name_of(callee)] = lowered.function
                pending += lowered.callees.items()
        return found

    @contextmanager
    def _unless_elsewhere(self) -> Iterator[None]:
        """Passes over a function that has no body here, if a device link may yet find it one."""
        try:
            yield
        except Undefined:
            if not self.allows_undefined:
                raise
            self.has_undefined = True

    def _read_all_device_code(self) -> None:
        """Lower all the device code, to learn which functions have their addresses taken, and which classes
        there are. One kernel may store a pointer for another to call. Its mistakes are not this one's,
        though.
        """
        pending: list[Callee] = [*self._kernels]
        for root in reachable.roots(self.top):
            with suppress(CompileError):
                if isinstance(root, Routine):
                    pending.append(root)
                else:
                    self.static(root)
        seen: dict[Callee, None] = {}
        while pending := pending or [target for target in self._targets(seen) if target not in seen]:
            if (callee := pending.pop()) not in seen:
                seen[callee] = None
                with suppress(CompileError):
                    pending += self.lower(callee, callee.span).callees if isinstance(callee, Routine) else ()

    def _targets(self, callees: Mapping[Callee, None]) -> Iterator[Routine]:
        for dispatcher in (callee for callee in callees if isinstance(callee, Dispatcher)):
            yield from (target.routine for target in dispatcher.targets())

    # ---- Functions

    def lower(self, routine: Routine, use: Span) -> Lowered:
        if routine not in self._lowered:
            definition = bodies.body_of(routine, use)
            try:
                self._lowered[routine] = self.lower_tree(definition)
            except CompileError as error:
                raise bodies.with_uses(error, routine) from None
        return self._lowered[routine]

    def lower_tree(self, definition: tree.Function) -> Lowered:
        routine, span = definition.routine, definition.span
        code = Emitter(self, routine).at(span)
        returns = routine.type.returns
        result = None
        if places.is_in_memory(returns):
            returns, result = c.VOID, Place(returns.plain, Value(ir.Pointer(returns.ir), "result"), span)
        if definition.named_result and result:
            code.variables[definition.named_result] = result.address
        if definition.this:
            code.variables[definition.this] = Value(definition.this.type.ir, "this")
        hidden = [result and result.address, definition.this and code.variables[definition.this]]
        with code.region(span) as body:
            parameters = [_receive(code, parameter, routine.is_kernel) for parameter in definition.parameters]
            self.statement_lowerer(code, result).statement(jumps.structured(definition.body))
            if not c.is_void(returns):  # C++ leaves the result undefined if the end is reached.
                code.at(definition.end).emit("return", zero(returns.ir))
        body.ops = code.whole(body.ops)
        if routine.is_kernel:
            for level in ("threads", "blocks"):
                body = Region([Op("parallel", regions=[body], detail=level, span=span)])
        body.parameters = [*(value for value in hidden if isinstance(value, Value)), *parameters]
        name = routine.plain_name if routine.is_kernel else self.name_of(routine)
        return Lowered(Function(name, body, returns.ir, span), code.callees)


def _receive(code: Emitter, parameter: Variable, is_kernels: bool) -> Value:
    """Declare a parameter, as a variable that starts with the argument's value. Gives the argument."""
    type = parameter.type
    argument = Value(places.as_passed(type), parameter.name)
    if special_members.is_passed_in_place(type) and not is_kernels:
        code.variables[parameter] = argument
    elif parameter.name:
        places.store(code, Place(type.plain, code.declare(parameter), parameter.span), argument)
    return argument
