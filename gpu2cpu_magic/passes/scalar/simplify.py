"""The pass that tidies up after the others."""

from collections.abc import Hashable
from typing import Any

from ...analysis.flow import defined_in
from ...ir.builder import Builder
from ...ir.loops import counter_of
from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Program, Region, Value
from ...ir.operations import OPERATIONS, Effect, effects, evaluate, is_pure
from ...ir.types import BOOL, scalar_of
from ...wording import counted
from ..remarks import PassResult, is_temporary
from .algebra import simpler
from .dead_code import remove_dead_code

CHEAP_BRANCHES = 12  # Cycles. Computing this much on both sides costs less than choosing between them.
MOST_SWEEPS = 4


def simplify(program: Program) -> PassResult:
    """Works out what is constant, computes nothing twice, and drops what is never used.

    These are constant folding, common-subexpression elimination (by value numbering) and dead-code
    elimination. A branch whose condition is known is replaced by the side that runs. One that only does a
    little arithmetic becomes a `select` (if-conversion). Float arithmetic is never reordered, so results keep
    every bit.

        %a = mul 4, 8
        %b = add %i, %a         =>   %b = add %i, 32
        %c = add %i, %a
    """
    before = sum(1 for _ in program.walk())
    result = PassResult()
    for _ in range(MOST_SWEEPS):
        simplifier = _Simplifier()
        for function in program.all_functions:
            simplifier.region(function.body)
        result.changed |= remove_dead_code(program) or simplifier.changed or simplifier.reshaped
        if not simplifier.reshaped:
            break
    removed = before - sum(1 for _ in program.walk())
    if removed > 0:
        result.did(f"removed {counted(removed, 'operation')} of {before}")
    return result


def _never_runs(loop: Op) -> bool:
    """Whether its test fails at once, as that of a loop for the iterations that are left over may."""
    counter = counter_of(loop)
    if not counter or not isinstance(counter.start, Constant) or not isinstance(counter.limit, Constant):
        return False
    are_alike = all(
        value.type == start.type
        for value, start in zip(loop.regions[0].parameters, loop.operands, strict=True)
    )
    numbers = [counter.start.value, counter.limit.value]
    return are_alike and not evaluate(counter.test.code, BOOL, scalar_of(counter.limit.type), numbers)


class _Simplifier:
    """One sweep over the code. `available` has the pure operations in scope, by code and operands."""

    def __init__(self) -> None:
        self.replaced: dict[Any, Operand] = {}
        self.available: dict[Hashable, Value] = {}  # Ordered, so that leaving a region pops its entries.
        self.known_conditions: dict[Any, Operand] = {}  # Of the branches that we are inside.
        self.changed = False
        self.reshaped = False  # Whether control flow changed, so that another sweep may find more.

    def current(self, operand: Operand) -> Operand:
        """What stands for the operand now."""
        while operand in self.replaced:
            operand = self.replaced[operand]
        self.changed |= operand in self.known_conditions
        return self.known_conditions.get(operand, operand)

    def replace(self, value: Value, by: Operand) -> None:
        self.replaced[value] = by
        self.changed = True
        if isinstance(by, Value) and is_temporary(by) and not is_temporary(value):
            by.name = value.name

    def region(self, *regions: Region) -> None:
        """Simplifies regions of which each sees the values of those before it."""
        outer = len(self.available)
        for region in regions:
            self._statements(region)
        self._forget_all_but(outer)

    def _statements(self, region: Region) -> None:
        ops: list[Op] = []
        for op in region.statements:
            self.visit(op, ops)
        region.set(ops, map(self.current, region.yielded))

    def _forget_all_but(self, outer: int) -> None:
        while len(self.available) > outer:
            self.available.popitem()

    def visit(self, op: Op, ops: list[Op]) -> None:
        """Appends to `ops` whatever is left of the operation once it is simplified."""
        op.operands = [self.current(operand) for operand in op.operands]
        op.mask = op.mask and self.current(op.mask)
        if is_pure(op):
            self._pure(op, ops)
        elif op.code == "if":
            self._branch(op, ops)
        elif op.code == "while":
            self._loop(op, ops)
        else:
            self.region(*op.regions)
            ops.append(op)

    def _pure(self, op: Op, ops: list[Op]) -> None:
        builder = Builder(span=op.span)
        if OPERATIONS[op.code].commutes and isinstance(op.operands[0], Constant):
            op.operands.reverse()  # So the identities need look for a constant only on the right.
            self.changed = True
        found = simpler(op, builder)
        if found is not None and found.type == op.result.type:
            for new in builder.ops:
                self.visit(new, ops)
            self.replace(op.result, self.current(found))
            return
        key = (op.code, op.detail, op.result.type, op.attributes.get("offsets"), *op.operands)
        if key in self.available:
            self.replace(op.result, self.available[key])
        else:
            self.available[key] = op.result
            ops.append(op)

    def _splice(self, region: Region, results: list[Value], ops: list[Op], skip: int = 0) -> bool:
        """Puts a region's code in place of its owner, if it can: one value cannot replace lanes."""
        yielded = region.yielded[skip:]
        if any(operand.type != result.type for operand, result in zip(yielded, results, strict=True)):
            return False
        for op in region.statements:
            self.visit(op, ops)
        for result, operand in zip(results, yielded, strict=True):
            self.replace(result, self.current(operand))
        self.reshaped = True
        return True

    def _branch(self, op: Op, ops: list[Op]) -> None:
        (condition,) = op.operands
        if isinstance(condition, Constant):
            taken = op.regions[0 if condition.value else 1]
            if self._splice(taken, op.results, ops):
                return
        for region, truth in zip(op.regions, (TRUE, FALSE), strict=True):
            if isinstance(condition, Value):
                self.known_conditions[condition] = truth
            self.region(region)
        self.known_conditions.pop(condition, None)

        inside = [inner for region in op.regions for inner in region.statements]
        cost = sum(OPERATIONS[inner.code].cost for inner in inside)
        if cost <= CHEAP_BRANCHES and all(map(is_pure, inside)) and "skips" not in op.attributes:
            self.changed |= bool(inside)
            for inner in inside:
                self.visit(inner, ops)
            for region in op.regions:
                region.set([], map(self.current, region.yielded))
        elif op.results and effects([op]) & Effect.BLOCK:
            self._speculate(op, ops)
        self._select_results(op, ops)
        if not op.regions[0].ops and op.regions[1].ops:
            builder = Builder(span=op.span)
            opposite = builder.compute("not", condition)
            self.visit(builder.ops[0], ops)
            op.operands, op.regions = [self.current(opposite)], op.regions[::-1]
            self.changed = True
        if op.regions[0].ops:
            ops.append(op)

    def _speculate(self, op: Op, ops: list[Op]) -> None:
        """Moves out of an `if` the arithmetic that gives its flags. A `break` in a loop with barriers can
        then be seen to be uniform, though other results of the same `if` are not."""
        for region in op.regions:
            late, movable = defined_in(region.ops), list[Op]()
            for inner in filter(is_pure, region.ops):
                if late.isdisjoint(inner.operands):
                    late.discard(inner.result)
                    movable.append(inner)
            needed: set[Operand] = {operand for operand in region.yielded if operand.type is BOOL}
            for inner in reversed(movable):
                needed.update(inner.operands if inner.result in needed else ())
            moved = [inner for inner in movable if inner.result in needed]
            region.ops = [inner for inner in region.ops if inner not in moved]
            ops += moved
            self.changed |= bool(moved)

    def _select_results(self, op: Op, ops: list[Op]) -> None:
        """Makes a `select` of each result that neither branch computes, as its two values are from before."""
        inside = {result for region in op.regions for inner in region.ops for result in inner.results}
        rows = list(zip(op.results, *(region.yielded for region in op.regions), strict=True))
        stay = [row for row in rows if not inside.isdisjoint(row[1:])]
        for result, *choices in rows:
            if inside.isdisjoint(choices):
                self.visit(Op("select", [op.operands[0], *choices], [result], span=op.span), ops)
                self.reshaped = True
        op.results = [row[0] for row in stay]
        for side, region in enumerate(op.regions, 1):
            region.set(region.statements, [row[side] for row in stay])

    def _test_and_body(self, test: Region, body: Region) -> None:
        """In the body, the test has passed. So no body uses its result, and passes may rewrite the test."""
        outer = len(self.available)
        self._statements(test)
        condition = test.yielded[0]
        is_own = condition.type is BOOL and any(condition in op.results for op in test.statements)
        if is_own:
            self.known_conditions[condition] = TRUE
        self._statements(body)
        if is_own:
            del self.known_conditions[condition]
        self._forget_all_but(outer)

    def _loop(self, op: Op, ops: list[Op]) -> None:
        """Simplifies a loop. A carried value that never changes is replaced by its first value."""
        test, body = op.regions
        for parameter, start, following in zip(test.parameters, op.operands, body.yielded, strict=True):
            is_fixed = self.current(following) in (parameter, start) or test.yielded[0] == FALSE
            if is_fixed and start.type == parameter.type:
                self.replace(parameter, start)
        if _never_runs(op):
            for parameter, start in zip(test.parameters, op.operands, strict=True):
                self.replace(parameter, start)
        self._test_and_body(test, body)
        for parameter, start, following in zip(test.parameters, op.operands, body.yielded, strict=True):
            if following in (parameter, start) and start.type == parameter.type:
                self.reshaped |= parameter not in self.replaced  # The next sweep will find it fixed.
        inside = defined_in([op]) if op.results else set()
        for result, operand in zip(op.results, test.yielded[1:], strict=True):
            if operand not in inside and operand.type == result.type:
                self.replace(result, operand)
        # Macros are often wrapped in `do { ... } while (0)`.
        runs_once = test.yielded[0] == FALSE and all(
            parameter in self.replaced for parameter in test.parameters
        )
        if not (runs_once and self._splice(test, op.results, ops, skip=1)):
            ops.append(op)
