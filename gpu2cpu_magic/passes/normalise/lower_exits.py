"""The pass that removes `return`, `break`, `continue` and `goto`."""

from dataclasses import dataclass

from ...analysis.flow import free_inputs
from ...ir.builder import Builder
from ...ir.nodes import (
    FALSE,
    TRUE,
    Function,
    Op,
    Operand,
    Program,
    Region,
    Value,
    regions_within,
    substitute,
    walk,
    zero,
)
from ...ir.operations import EXITS
from ...ir.types import BOOL, VOID
from ..remarks import PassResult, Remark

TARGETS = {"break": ("loop", "scope"), "continue": ("loop",), "return": ("function",)}


def lower_exits(program: Program, clears_results: bool = False) -> PassResult:
    """Turns `return`, `break`, `continue` and `goto` into flags (goto elimination).

    Threads that run together cannot jump away one by one. So an exit only clears a flag, and what it would
    have skipped runs if the flag is still set. Afterwards every region is left only at its end.

        if (i >= n) return;          running = true;
        out[i] = 1;             =>   if (i >= n) running = false;
                                     if (running) out[i] = 1;

    It needs variables to be in memory still, so that no value has to be carried past an exit.
    """
    changed = any(op.code in (*EXITS, "while", "scope", "label") for op in program.walk())
    exits = [op for op in program.walk() if op.code in EXITS and op.span and not op.span.source.is_library]
    endings = {function.body.ops[-1] for function in program.functions.values() if function.body.ops}
    for function in program.functions.values():
        returns = sum(op.code == "return" for op in walk(function.body.ops))
        lower_exits_of(function, function.body)
        if clears_results and returns > 1 and function.returns is not VOID:
            _clear_result(function)
    lower_exits_of(program.kernel, program.block_body.ops[-1].regions[0])
    remarks = [Remark(f"`{op.code}` now clears a flag", op.span) for op in exits if op not in endings]
    return PassResult(changed, remarks)


def _clear_result(function: Function) -> None:
    """Gives the function's result a value from the start.

    The flags hide that some `return` always sets it. Inlined in a loop, it would then seem to last from one
    iteration to the next, and could not be uniform.
    """
    declaration, *rest = function.body.ops
    start = Builder([declaration], function.span)
    start.store(declaration.result, zero(function.returns))
    function.body.ops = start.ops + rest


def lower_exits_of(function: Function, body: Region) -> None:
    """Lowers the exits of one function. A kernel's `body` is that of its thread loop."""
    _Lowering(function).lower_body(body)


@dataclass(eq=False, slots=True)
class _Construct:
    """A function, a loop, a scope or a label's region.

    `running` is cleared to skip the rest of it, and `looping` to end it.
    """

    kind: str
    running: Value
    looping: Value | None = None
    exits: int = 0
    ends_early: bool = False


def _label_of(op: Op) -> str:
    return f"label {op.attributes['name']}"


class _Lowering:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.locals = Builder(span=function.span)
        self.constructs: list[_Construct] = []
        self.result = self.locals.local(function.returns, "result") if function.returns is not VOID else None

    def lower_body(self, body: Region) -> None:
        ops = self._within(_Construct("function", self.locals.local(BOOL, "running")), body.ops)
        builder = Builder(ops, self.function.span)
        if self.result:
            builder.emit("return", builder.load(self.result))
        body.ops = ops
        read = {op.operands[0] for op in walk(ops) if op.code == "load"}
        unread = {op.result for op in self.locals.ops} - read
        for region in regions_within(body):
            region.ops = [op for op in region.ops if op.code != "store" or op.operands[0] not in unread]
        body.ops[:0] = [op for op in self.locals.ops if op.result not in unread]

    def _within(self, construct: _Construct, ops: list[Op]) -> list[Op]:
        """Lowers a construct's operations, which start by setting its flag."""
        self.constructs.append(construct)
        builder = Builder(span=ops[0].span if ops else None)
        builder.store(construct.running, TRUE)
        builder.ops += self._sequence(ops)
        self.constructs.pop()
        return builder.ops

    def _sequence(self, ops: list[Op]) -> list[Op]:
        """Lowers a list of operations. What follows one that may exit goes into a new `if (running)`.

        Those `if`s follow one another, and do not nest.
        """
        construct = self.constructs[-1]
        stretches = [Builder()]
        for op in ops:
            exits = construct.exits
            stretches[-1].span = op.span
            self._lower(op, stretches[-1])
            if construct.exits != exits and op is not ops[-1]:
                stretches.append(Builder())
        first, *rest = stretches
        self._pass_through_memory([stretch.ops for stretch in rest])
        for stretch in rest:
            first.span = stretch.ops[0].span
            first.emit("if", first.load(construct.running), regions=[Region(stretch.ops), Region()])
        return first.ops

    def _pass_through_memory(self, stretches: list[list[Op]]) -> None:
        """Stores each value that a later stretch uses, such as a switch's, and loads it there.

        It would not be visible outside its own `if`.
        """
        homes = {result: ops for ops in stretches[:-1] for op in ops for result in op.results}
        for ops in stretches[1:]:
            loads = Builder(span=ops[0].span)
            loaded: dict[Operand, Operand] = {}
            for value in free_inputs(ops):
                if isinstance(value, Value) and value in homes:
                    cell = self.locals.local(value.type)
                    Builder(homes[value], loads.span).store(cell, value)
                    loaded[value] = loads.load(cell)
            substitute(ops, loaded)
            ops[:0] = loads.ops

    def _lower(self, op: Op, builder: Builder) -> None:
        if op.code in EXITS:
            self._exit(op, builder)
        elif op.code == "scope":
            flag = self.locals.local(BOOL, "in_switch")
            builder.ops += self._within(_Construct("scope", flag), op.regions[0].ops)
        elif op.code == "label":
            flag = self.locals.local(BOOL, f"before_{op.attributes['name']}")
            builder.ops += self._within(_Construct(_label_of(op), flag), op.regions[0].ops)
        elif op.code == "while" and len(op.regions) == 3:
            self._loop(op, builder)
        else:
            for region in op.regions:
                region.ops = self._sequence(region.ops)
            builder.ops.append(op)

    def _exit(self, op: Op, builder: Builder) -> None:
        """Clears the flags of every construct that the exit leaves."""
        if self.result and op.operands:
            builder.store(self.result, op.operands[0])
        targets = (_label_of(op),) if op.code == "goto" else TARGETS[op.code]
        for construct in reversed(self.constructs):
            builder.store(construct.running, FALSE)
            construct.exits += 1
            if construct.looping and op.code != "continue":
                builder.store(construct.looping, FALSE)
                construct.ends_early = True
            if construct.kind in targets:
                break

    def _loop(self, op: Op, builder: Builder) -> None:
        """Makes the two regions of a loop, test and body, of the front end's three: test, body and step.

        A body that can end its loop moves into the test. The step stays unconditional, so that the counter
        is the same in all the threads that are still looping.
        """
        looping = self.locals.local(BOOL, "looping")
        construct = _Construct("loop", self.locals.local(BOOL, "in_round"), looping)
        (condition,) = op.regions[0].yielded
        test = self._sequence(op.regions[0].statements)
        body = self._within(construct, op.regions[1].ops)
        step = self._sequence(op.regions[2].ops)

        first = Builder(span=op.span)
        body_first = op.attributes.pop("body_first", False)
        if not construct.ends_early:
            first.ops, step = (body + test, step) if body_first else (test, body + step)
        else:
            if body_first:
                first.store(looping, TRUE)
                first.ops += body
                Builder(test, op.span).store(looping, condition)
                first.emit("if", first.load(looping), regions=[Region(test), Region()])
            else:
                first.ops += test
                first.store(looping, condition)
                first.emit("if", condition, regions=[Region(body), Region()])
            condition = first.load(looping)
        op.regions = [Region().set(first.ops, [condition]), Region(step)]
        builder.ops.append(op)
