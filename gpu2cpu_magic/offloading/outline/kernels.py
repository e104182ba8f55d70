"""Makes a task into a kernel: what it uses from outside becomes parameters, and what it leaves, outputs."""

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
from ..analysis.facts import Loop
from ..analysis.nests import Axis
from ..analysis.polynomials import Polynomial
from ..analysis.variables import declared_in, name_of, touched
from ..prepare.preparing import drop_unused, reached_from
from .reductions import IDEMPOTENT, combine_in_block, start_of
from .tasks import Task, Tasks
from .threads import Threads


@dataclass(slots=True)
class Outlined:
    """Its parameters are `inputs`, then an offset for each displaced one, then `numbers`, then `outputs`.

    A plain variable is passed by value. An output is one element, or a reduction's one for each block.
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
    """With no `mapping` it is for one thread. Only a reduction's code depends on the `block`.

    The `displaced` inputs point into the middle of an array, all of which the kernel may reach.
    """
    return _Outliner(tasks, task, bool(mapping)).run(mapping, block, displaced)


def for_each_thread(ops: list[Op], span: Span | None = None) -> list[Op]:
    """A kernel's body."""
    threads = Op("parallel", regions=[Region(ops)], detail="threads", span=span)
    return [Op("parallel", regions=[Region([threads])], detail="blocks", span=span)]


def inputs_of(tasks: Tasks, task: Task, is_parallel: bool) -> list[Operand]:
    plain, liveness, ops = tasks.nests.plain, tasks.nests.liveness, task.ops
    own = {each for op in walk(ops) for each in op.results}
    live = liveness.needed_by(ops, frozenset(_left_by(tasks, task)))
    if is_parallel and (nest := task.nest):
        own.update(nest.private_arrays, nest.scalars.last)  # type: ignore[arg-type]
        live -= {each for each, code in nest.scalars.reductions.items() if code not in IDEMPOTENT}
    used = {each for op in walk(ops) for each in op.operands if isinstance(each, Value | Variable)}
    body = tasks.program.kernel.body
    ordered = [*body.parameters, *(each for op in walk(body.ops) for each in op.results)]
    return [
        each
        for each in (*ordered, *passed_variables(tasks.program))
        if each in used and each not in own and (each in live or each not in plain)
    ]


def passed_variables(program: Program) -> list[Variable]:
    """The globals that are passed like any array, so that they too can stay on a device."""
    named = {one for each in program.functions.values() for one in Program(each).variables()}
    return [
        each
        for each in program.variables()
        if each not in named and not each.links and not each.name.startswith("__string")
    ]


def _left_by(tasks: Tasks, task: Task) -> list[Operand]:
    if task is tasks.whole:
        return []
    wanted = tasks.nests.liveness.after[task.ops[-1]] - declared_in(task.ops)
    return [each for each in touched(task.ops, "store", tasks.nests.plain) if each in wanted]


class _Outliner:
    def __init__(self, tasks: Tasks, task: Task, is_parallel: bool) -> None:
        self.tasks, self.task, self.nest = tasks, task, task.nest if is_parallel else None
        self.body, self.code = Region(), Builder(span=task.ops[-1].span if task.ops else None)
        self.program = Program(Function(task.name, self.body, span=self.code.span))
        self.found = Outlined(self.program)
        self.copies: dict[Any, Any] = {}

    def parameter(self, name: str, type: Type) -> Value:
        taken = {each.name for each in self.program.signature}
        name = next(each for k in range(1, len(taken) + 2) if (each := name + f"_{k}" * (k > 1)) not in taken)
        self.program.signature += (Parameter(name, type, name),)
        self.body.parameters.append(Value(type, name))
        return self.body.parameters[-1]

    def number(self, name: str, value: Polynomial) -> Value:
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
        drop_unused(self.body)
        self.program.functions = reached_from(self.body.ops, self.tasks.program)
        return self.found

    def receive(self, displaced: tuple[Operand, ...]) -> None:
        plain, code, ops = self.tasks.nests.plain, self.code, self.task.ops
        self.found.inputs = inputs_of(self.tasks, self.task, bool(self.nest))
        given = {
            each: self.parameter(
                name_of(each) or "given", target_of(each.type) if each in plain else each.type
            )
            for each in self.found.inputs
        }
        for each in displaced:
            given[each] = code.index(given[each], self.parameter(f"{given[each].name}_start", I64))
        variables = dict.fromkeys(touched(ops, "load", plain) + touched(ops, "store", plain))
        declared = declared_in(ops)
        for each in (*variables, *(self.nest.private_arrays if self.nest else ())):
            if each not in declared and isinstance(each, Value) and each.op:
                self.copies[each] = code.local(each.op.attributes["content"], each.name)
        for each, value in given.items():
            if each in plain:
                code.store(self.copies[each], value)
            else:
                self.copies[each] = value

    def hand_back(self) -> None:
        code = self.code
        if any(op.code == "return" for op in walk(code.ops)):
            self.turn_returns_into_outputs()
        if self.task is self.tasks.whole:
            return
        for each in _left_by(self.tasks, self.task):
            code.store(self.output(each, target_of(each.type)), code.load(self.copies[each]))
        for each in self.task.ops[-1].results:
            code.store(self.output(each, each.type), self.copies[each])

    def turn_returns_into_outputs(self) -> None:
        found, returns, places = self.found, self.tasks.program.kernel.returns, []
        if self.task is not self.tasks.whole:
            found.has_returned = Value(BOOL, "returned")
            places.append(self.output(found.has_returned, BOOL))
        if returns is not VOID:
            found.result = Value(returns)
            places.insert(0, self.output(found.result, returns))
        for region in regions_within(Region(self.code.ops)):
            if region.ops and (op := region.ops[-1]).code == "return":
                values = zip(places, [*op.operands, TRUE], strict=False)
                region.ops[-1:-1] = [Op("store", list(each), span=op.span) for each in values]
                op.operands = []

    def only_repeats(self, loop: Loop, mapping: tuple[Axis, ...]) -> bool:
        """Whether it is serial, and would leave no trace if it had nothing inside it."""
        is_serial = len(loop.children) == 1 and all(loop not in each.loops for each in mapping)
        wanted = self.tasks.nests.liveness.after[loop.op]
        is_alone = wanted.isdisjoint(touched([loop.op], "store", self.tasks.nests.plain))
        return is_serial and is_alone and bool(loop.counter) and not loop.obstacles

    def spread(self, mapping: tuple[Axis, ...], block: Shape, copies: dict[Op, Op]) -> None:
        assert self.nest
        code, scalars = self.code, self.nest.scalars
        reductions = {self.copies[each]: operation for each, operation in scalars.reductions.items()}
        at = code.ops.index(copies[self.task.ops[0]])
        code.ops[at:at] = [each for pair in reductions.items() for each in start_of(*pair, code.span)]
        threads = Threads(Region(code.ops), self.number, bool(reductions), bool(reductions or scalars.last))
        for letter, axis in sorted(enumerate(mapping), key=lambda pair: len(pair[1].loops[0].nesting)):
            for loop, count in zip(axis.loops, axis.counts, strict=True):
                assert loop.counter
                threads.share(
                    copies[loop.op], loop.counter, self.copies[loop.counter.variable], count, letter
                )
        for loop in (each for axis in mapping for each in axis.loops):
            for serial in reversed(loop.nesting[len(self.nest.root.nesting) - 1 : -1]):
                if not (self.only_repeats(serial, mapping) and threads.test_ahead_of(copies[serial.op])):
                    break
        if scalars.last:
            is_last, keep = threads.has_last_round(code, mapping[0].rounds), Region()
            with code.inside(keep):
                for each in scalars.last:
                    code.store(self.output(each, target_of(each.type), "_last"), code.load(self.copies[each]))
            code.emit("if", is_last, regions=[keep, Region()])
        if reductions:
            parts = [self.output(each, target_of(each.type), "_parts") for each in scalars.reductions]
            combine_in_block(code, reductions, parts, block, len(mapping))
