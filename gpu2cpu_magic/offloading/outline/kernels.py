"""Outlines a task as a kernel. What is live into it becomes parameters, and what is live out, outputs.

    for (i = 0; i < n; i++)      =>      kernel(n, a, sum_parts)
        sum += a[i];

The function's own IR is left as it is, since one task may be outlined in several ways.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...diagnostics import Span
from ...ir.builder import Builder
from ...ir.nodes import (
    TRUE,
    Function,
    Op,
    Operand,
    Parameter,
    Program,
    Region,
    Shape,
    Value,
    Variable,
    clone,
    regions_within,
    walk,
)
from ...ir.types import BOOL, I64, VOID, Pointer, Type, target_of
from ..analysis.calls import callees_of
from ..analysis.loops import Loop
from ..analysis.nests import Axis
from ..analysis.polynomials import Polynomial
from ..analysis.variables import declared_in, name_of, touched
from ..prepare.preparing import remove_unused
from .reductions import IDEMPOTENT, combine_in_block, identity_stores
from .tasks import Task, Tasks
from .threads import ThreadMapper


@dataclass(slots=True)
class Outlined:
    """A task's kernel, and what its parameters stand for.

    They are `inputs`, then an offset for each displaced one, then `numbers`, then `outputs`. A plain variable
    is passed by value. `numbers` are trip counts and strides, which the host works out. An output is one
    element or, for a reduction, one for each block.
    """

    program: Program
    inputs: list[Operand] = field(default_factory=list)
    numbers: list[Polynomial] = field(default_factory=list)
    outputs: list[Operand] = field(default_factory=list)
    result: Value | None = None  # Two more outputs, of a task that may `return`.
    has_returned: Value | None = None


def outlined(
    tasks: Tasks,
    task: Task,
    mapping: tuple[Axis, ...] = (),
    block: Shape = (1, 1, 1),
    displaced: tuple[Operand, ...] = (),
) -> Outlined:
    """The task as a kernel. With no `mapping` it is for one thread.

    Only a reduction's code depends on the `block`. The `displaced` inputs point into the middle of an array,
    all of which the kernel may reach.
    """
    return _Outliner(tasks, task, bool(mapping)).run(mapping, block, displaced)


def for_each_thread(ops: list[Op], span: Span | None = None) -> list[Op]:
    """Wraps the operations in the loops over blocks and threads, as every kernel's body is."""
    threads = Op("parallel", regions=[Region(ops)], detail="threads", span=span)
    return [Op("parallel", regions=[Region([threads])], detail="blocks", span=span)]


def inputs_of(tasks: Tasks, task: Task, is_parallel: bool) -> list[Operand]:
    """What the task needs from outside, in the order in which the function defines it."""
    plain, liveness, ops = tasks.nests.plain, tasks.nests.liveness, task.ops
    own: set[Operand] = {result for op in walk(ops) for result in op.results}
    live = liveness.needed_by(ops, frozenset(_live_out(tasks, task)))
    if is_parallel and (nest := task.nest):
        own.update(nest.private_arrays, nest.scalars.last)
        live -= {variable for variable, code in nest.scalars.reductions.items() if code not in IDEMPOTENT}
    used = {operand for op in walk(ops) for operand in op.operands if isinstance(operand, Value | Variable)}
    body = tasks.program.kernel.body
    ordered = [*body.parameters, *(result for op in walk(body.ops) for result in op.results)]
    needed = used - own - (plain - live)
    return [value for value in (*ordered, *passed_variables(tasks.program)) if value in needed]


def passed_variables(program: Program) -> list[Variable]:
    """The globals that are passed like any array, so that they too can stay on a device."""
    named = {variable for callee in program.functions.values() for variable in Program(callee).variables()}
    passed = (variable for variable in program.variables() if variable not in named and not variable.links)
    return [variable for variable in passed if not variable.name.startswith("__string")]


def _live_out(tasks: Tasks, task: Task) -> list[Operand]:
    """The variables that the task sets, and that are read after it."""
    if task is tasks.whole:
        return []
    wanted = tasks.nests.liveness.after[task.ops[-1]] - declared_in(task.ops)
    return [variable for variable in touched(task.ops, "store", tasks.nests.plain) if variable in wanted]


class _Outliner:
    """Builds one kernel. `copies` maps what the function has to what the kernel has in its place."""

    def __init__(self, tasks: Tasks, task: Task, is_parallel: bool) -> None:
        self.tasks, self.task, self.nest = tasks, task, task.nest if is_parallel else None
        self.body, self.code = Region(), Builder(span=task.ops[-1].span if task.ops else None)
        self.program = Program(Function(task.name, self.body, span=self.code.span))
        self.found = Outlined(self.program)
        self.copies: dict[Any, Any] = {}

    def parameter(self, stem: str, type: Type) -> Value:
        taken = {parameter.name for parameter in self.program.signature}
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 2)))
        name = next(name for name in names if name not in taken)
        self.program.signature += (Parameter(name, type, name),)
        self.body.parameters.append(Value(type, name))
        return self.body.parameters[-1]

    def number(self, name: str, value: Polynomial) -> Value:
        """A parameter that the host will set to the polynomial's value."""
        if value not in self.found.numbers:
            self.found.numbers.append(value)
            self.copies[value] = self.parameter(name, I64)
        parameter: Value = self.copies[value]
        return parameter

    def output(self, source: Operand, type: Type, suffix: str = "_out") -> Value:
        self.found.outputs.append(source)
        return self.parameter((name_of(source) or "result") + suffix, Pointer(type))

    def run(self, mapping: tuple[Axis, ...], block: Shape, displaced: tuple[Operand, ...]) -> Outlined:
        if self.task.ops:
            self.receive(displaced)
            copies = [clone(op, self.copies) for op in self.task.ops]
            self.code.ops += copies
            if self.nest:
                self.spread(mapping, block, dict(zip(walk(self.task.ops), walk(copies), strict=True)))
            else:
                self.hand_back()
        self.body.ops = for_each_thread(self.code.ops, self.code.span)
        remove_unused(self.body)
        self.program.functions = callees_of(self.body.ops, self.tasks.program)
        return self.found

    def receive(self, displaced: tuple[Operand, ...]) -> None:
        """Makes the parameters for the inputs, and declares the kernel's own copy of each variable."""
        plain, code, ops = self.tasks.nests.plain, self.code, self.task.ops
        self.found.inputs = inputs_of(self.tasks, self.task, bool(self.nest))
        given = {}
        for operand in self.found.inputs:
            type = target_of(operand.type) if operand in plain else operand.type
            given[operand] = self.parameter(name_of(operand) or "given", type)
        for operand in displaced:
            given[operand] = code.index(given[operand], self.parameter(f"{given[operand].name}_start", I64))
        variables = dict.fromkeys(touched(ops, "load", plain) + touched(ops, "store", plain))
        declared = declared_in(ops)
        for variable in (*variables, *(self.nest.private_arrays if self.nest else ())):
            if variable not in declared and isinstance(variable, Value) and variable.op:
                self.copies[variable] = code.local(variable.op.attributes["content"], variable.name)
        for operand, value in given.items():
            if operand in plain:
                code.store(self.copies[operand], value)
            else:
                self.copies[operand] = value

    def hand_back(self) -> None:
        """Stores the outputs of a task that runs on one thread."""
        code = self.code
        if any(op.code == "return" for op in walk(code.ops)):
            self.turn_returns_into_outputs()
        if self.task is self.tasks.whole:
            return
        for variable in _live_out(self.tasks, self.task):
            code.store(self.output(variable, target_of(variable.type)), code.load(self.copies[variable]))
        for result in self.task.ops[-1].results:
            code.store(self.output(result, result.type), self.copies[result])

    def turn_returns_into_outputs(self) -> None:
        """Makes each `return` store its value, and the fact that it ran, since a kernel returns nothing."""
        found, returns = self.found, self.tasks.program.kernel.returns
        places = []
        if self.task is not self.tasks.whole:
            found.has_returned = Value(BOOL, "returned")
            places.append(self.output(found.has_returned, BOOL))
        if returns is not VOID:
            found.result = Value(returns)
            places.insert(0, self.output(found.result, returns))
        for region in regions_within(Region(self.code.ops)):
            if region.ops and (op := region.ops[-1]).code == "return":
                values = zip(places, [*op.operands, TRUE], strict=False)
                region.ops[-1:-1] = [Op("store", list(pair), span=op.span) for pair in values]
                op.operands = []

    def only_repeats(self, loop: Loop, mapping: tuple[Axis, ...]) -> bool:
        """Whether the loop is serial, and would have no effect if it had nothing inside it."""
        is_serial = len(loop.children) == 1 and all(loop not in axis.loops for axis in mapping)
        wanted = self.tasks.nests.liveness.after[loop.op]
        is_alone = wanted.isdisjoint(touched([loop.op], "store", self.tasks.nests.plain))
        return is_serial and is_alone and bool(loop.counter) and not loop.obstacles

    def spread(self, mapping: tuple[Axis, ...], block: Shape, copies: dict[Op, Op]) -> None:
        """Spreads the nest's iterations over the threads, and stores its outputs."""
        assert self.nest
        code, scalars = self.code, self.nest.scalars
        reductions = {self.copies[variable]: operation for variable, operation in scalars.reductions.items()}
        at = code.ops.index(copies[self.task.ops[0]])
        code.ops[at:at] = identity_stores(reductions, code.span)
        threads = ThreadMapper(Region(code.ops), self.number, scalars)
        for dimension, axis in sorted(enumerate(mapping), key=lambda pair: len(pair[1].loops[0].nesting)):
            for loop, count in zip(axis.loops, axis.counts, strict=True):
                assert loop.counter
                variable = self.copies[loop.counter.variable]
                threads.map_loop(copies[loop.op], loop.counter, variable, count, dimension)
        for loop in (loop for axis in mapping for loop in axis.loops):
            for serial in reversed(loop.nesting_from(self.nest.root)[:-1]):
                if not (self.only_repeats(serial, mapping) and threads.unswitch(copies[serial.op])):
                    break
        if scalars.last:
            is_last = threads.has_last_iteration(code, mapping[0].trip_count)
            with code.inside(Region()) as keep:
                for variable in scalars.last:
                    output = self.output(variable, target_of(variable.type), "_last")
                    code.store(output, code.load(self.copies[variable]))
            code.emit("if", is_last, regions=[keep, Region()])
        if reductions:
            parts = [self.output(total, target_of(total.type), "_parts") for total in scalars.reductions]
            combine_in_block(code, reductions, parts, block, len(mapping))
