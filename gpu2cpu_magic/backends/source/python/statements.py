"""Python's statements."""

from collections import Counter

from ....ir.nodes import Constant, zero
from ....ir.types import I32, Scalar, element_of, scalar_of, target_of
from ..nesting import outside_brackets
from ..pointers import is_pointer_variable
from ..tree import (
    BODY,
    STEP,
    Expression,
    Name,
    SourceFunction,
    Statement,
    negation,
    node_of,
    nodes_in,
    statements_in,
)
from ..writer import Text, axes_of, call, rank_in
from .expressions import COMPARISON, OPERATORS, PREFIX, binary, held_as
from .loops import CountedLoop, Loops
from .places import ZERO

SMALL_STEP = 1024  # An `int` that only takes such steps is trusted not to overflow.


class PythonStatements(Loops):
    """Writes assignments and control flow."""

    assigned: Counter[Expression | None]  # How often each of the routine's variables is.

    def callees(self, routine: SourceFunction) -> list[SourceFunction]:
        return [self.functions[node.detail] for node in nodes_in(routine.body, "call")]

    def write_statements(self, routine: SourceFunction) -> None:
        assignments = (statement for statement in statements_in(routine.body) if statement.value)
        self.assigned = Counter(statement.target for statement in assignments)
        self.block(routine.body)

    def block(self, block: list[Statement], opening: str = "") -> None:
        with self.indented():
            before = len(self.output)
            if opening:
                self.put(opening)
            for statement in block:
                if statement.blocks:
                    getattr(self, f"write_{statement.code}")(statement)
                elif text := self._simple(statement):
                    self.put(text, statement.span)
            if all(line.text.lstrip().startswith("#") for line in self.output[before:]):
                self.put("pass")

    def _simple(self, statement: Statement) -> str:
        target, value = statement.target, statement.value
        if isinstance(target, Name) and not value:  # Numba wants a value on every path.
            if self.shape(target) or target.kind == "value":
                return ""
            value = zero(target.type)
        if target and value:
            return self.assignment(target, value, statement.code == "declare")
        if statement.code == "do" and value:
            return (self.untruncated(value) if node_of(value, "atomic", "call") else self.text(value)).text
        if value and self.routine in self.callees(self.routine):  # Numba wants its very type, on every path.
            return f"return {call(held_as(value.type), self.text(value)).text}"
        return statement.code + (f" {self.text(value).text}" if value else "")

    def assignment(self, target: Expression, value: Expression, is_new: bool) -> str:
        place = self.untruncated(target).text
        if isinstance(target, Name) and is_pointer_variable(target):
            array, text = self.located(value)
            roots = self.roots_of(target)
            if len(roots) != 1 and array != self.array_variable(target):
                if isinstance(value, Constant) and roots:
                    array = self.array_of(roots[0], element_of(target_of(target.type)))
                return f"{self.array_variable(target).text}, {place} = {array.text}, {text.text}"
        elif not (isinstance(target.type, Scalar) and target.type.is_integer):
            text = self.text(value)
        elif not place.isidentifier() or (self.trusts_overflow and _is_small_step(target, value)):
            text = self.ranged(value).text  # An array truncates by itself.
        else:
            text, low, high, _ = self.exact(value)
            if is_new and self.assigned[target] == 1:
                self.ranges[target] = low, high
        return _in_place(place, text) or f"{place} = {text.text}"

    def write_if(self, branch: Statement, word: str = "if") -> None:
        chosen, otherwise = branch.blocks
        test = branch.value
        assert test
        trap = node_of(chosen[0].value, "trap") if chosen and not otherwise and word == "if" else None
        if trap and trap.is_assertion and not self.form.is_guarded:
            self.put(f"assert {self.text(negation(test)).text}, {trap.detail!r}", branch.span)
            return
        self.put(f"{word} {self.text(test).text}:", branch.span)
        self.block(chosen)
        if [statement.code for statement in otherwise] == ["if"]:
            self.write_if(otherwise[0], "elif")
        elif otherwise:
            self.put("else:", branch.span)
            self.block(otherwise)

    def write_threads(self, loop: Statement) -> None:
        axes, rank = axes_of(self.routine, is_grid=False), rank_in(self.routine, loop)
        for depth, axis in enumerate(reversed(axes)):
            self.put("    " * depth + f"for threadIdx_{axis} in range(blockDim.{axis}):")
        with self.indented(len(axes) - 1):
            self.block(loop.blocks[0], rank and f"thread = {rank}")

    def write_loop(self, loop: Statement) -> None:
        assert loop.value
        counted = self.as_range(loop) if loop.blocks[STEP] else None
        self.put(self._for(counted) if counted else f"while {self.text(loop.value).text}:", loop.span)
        self.loop_body(loop)

    def loop_body(self, loop: Statement) -> None:
        self.block(loop.blocks[BODY])

    def _for(self, counted: CountedLoop) -> str:
        counter, start, test, step = counted
        first = self.exact(start)
        limit = self.compared(test.operands[1])
        amount = self.subscript(step.operands[1])
        if test.code in ("le", "ge"):
            limit = binary("add" if test.code == "le" else "sub", limit, Text("1"))
        if step.code == "add":
            self.ranges[counter] = first.low, scalar_of(counter.type).highest
        else:
            amount = Text(f"-{amount.within(PREFIX)}")
        bounds = [first.text, limit, amount]
        if amount.text == "1":
            bounds = [limit] if first.text == ZERO else [first.text, limit]
        return f"for {counter.text} in {call('range', *bounds).text}:"


def _is_small_step(target: Expression, value: Expression) -> bool:
    step = node_of(value, "add", "sub") if target.type is I32 else None
    amount = step.operands[1] if step and step.operands[0] is target else None
    return isinstance(amount, Constant) and abs(amount.value) <= SMALL_STEP


def _in_place(place: str, value: Text) -> str | None:
    """`x += y` for `x = x + y`, but not for `x = x + y + z`, whose rounding would differ."""
    for symbol, precedence in OPERATORS.values():
        rest = value.text.removeprefix(f"{place} {symbol} ")
        if precedence == value.precedence > COMPARISON and rest != value.text:
            outside = outside_brackets(rest)
            if not any(f" {inner} " in outside for inner, own in OPERATORS.values() if own <= precedence):
                return f"{place} {symbol}= {rest[1:-1] if rest[0] == '(' and outside == '0' else rest}"
    return None
