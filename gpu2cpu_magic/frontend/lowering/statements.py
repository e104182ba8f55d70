"""Lowers statements. Variables stay in memory and exits stay exits, so the IR has the shape of the source."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from ...ir import types as ir
from ...ir.nodes import Constant, Operand, Region
from ..semantics import c_types as c
from ..semantics import tree
from . import arithmetic, expressions, jumps
from .emitter import Emitter
from .places import Place


class StatementLowerer:
    """Lowers the statements of one function. A struct that it returns goes to `result`."""

    def __init__(self, code: Emitter, result: Place | None) -> None:
        self.code, self.result = code, result
        self.label_names: dict[tree.Label, str] = {}
        self.jumped_to: set[tree.Label] = set()  # Labels ahead, to which a `goto` has been lowered.

    def statement(self, node: tree.Statement) -> None:
        code = self.code
        match node:
            case tree.Evaluate(expression=expression):
                self._run(expression)
            case tree.Declare(variable=variable, value=value) if variable.is_local:
                target = Place(variable.type, code.declare(variable), variable.span)
                if variable.value is not None:
                    value = tree.Literal(value.type, value.span, variable.value)
                with code.full_expression():
                    expressions.initialise(code, target, value)
            case tree.Block():
                with code.braces() if node.is_braced else nullcontext():
                    self.sequence(node.statements)
            case tree.If():
                test = self._value(node.test)
                regions = [self.region(node.if_true), self.region(node.if_false)]
                code.at(node.span).emit("if", test, regions=regions)
            case tree.Loop():
                self._loop(node)
            case tree.Switch():
                self._switch(node)
            case tree.Jump():
                self._jump(node)

    def _run(self, expression: tree.Expression) -> None:
        with self.code.full_expression():
            expressions.discard(self.code, expression)

    def _value(self, expression: tree.Expression) -> Operand:
        with self.code.full_expression():
            return expressions.value(self.code, expression)

    def region(self, block: tree.Block) -> Region:
        with self.code.region(block.span) as region:
            self.statement(block)
        return region

    def sequence(self, statements: Sequence[tree.Statement]) -> None:
        """A block's statements. The IR has no jumps, so what a `goto` skips is a region that it leaves.

        if (bad) goto done;        label name="done" {
        work();               =>     if %bad { goto name="done" }
        done: finish();              call work
                                   }
                                   call finish
        """
        code = self.code
        ahead = {node for node in statements if isinstance(node, tree.Label)}
        starts: dict[tree.Label, int] = {}  # Of the first statement that jumps to each.
        for node in statements:
            position = len(code.ops)
            if isinstance(node, tree.Label) and (start := starts.pop(node, None)) is not None:
                skipped = code.ops[start:]
                del code.ops[start:]
                with code.region(node.span) as region:
                    region.ops += skipped
                code.at(node.span).emit("label", regions=[region], name=self._name_of(node))
                # A jump from inside this region to a later label now comes from the region's own position.
                starts = {label: min(other, start) for label, other in starts.items()}
            self.statement(node)
            for label in ahead & self.jumped_to:
                starts.setdefault(label, position)
            self.jumped_to -= ahead

    def _name_of(self, label: tree.Label) -> str:
        if label not in self.label_names:
            is_taken = label.name in self.label_names.values()
            self.label_names[label] = f"{label.name} {len(self.label_names)}" if is_taken else label.name
        return self.label_names[label]

    def _loop(self, node: tree.Loop) -> None:
        """Lower any kind of loop to a `while`, whose regions are the test, the body and the step."""
        code = self.code
        with code.region(node.span) as test:
            holds = self._value(node.test)
            code.at(node.test.span).emit("yield", holds)
        step, attributes = self.region(node.step), dict(node.hints)
        body = self.loop_body(node, attributes)
        if node.word == "do":
            attributes["body_first"] = 1
        code.at(node.span).emit("while", regions=[test, body, step], **attributes)

    def loop_body(self, node: tree.Loop, attributes: dict[str, Any]) -> Region:
        return self.region(node.body)

    def _switch(self, node: tree.Switch) -> None:
        """Lower a `switch` with no jumps: find the number of the case to start at, and guard each case by it.

        That case and all after it run, until one breaks:

            start = x == 1 ? 0 : x == 7 ? 1 : 2;
            scope { if (start <= 0) {...}  if (start <= 1) {...} }
        """
        code = self.code
        type = node.subject.type
        subject = self._value(node.subject)
        (_, unreached), *cases = jumps.cases_of(node)
        with code.region(node.span):  # This stands for the `scope`. Nothing before the first label runs.
            self.sequence(unreached.statements)
            bodies = [self.region(body) for _, body in cases]
        positions = {label: position for position, (labels, _) in enumerate(cases) for label in labels}
        start: Operand = Constant(ir.I32, positions[node.cases[None]] if None in node.cases else len(cases))
        for number, label in node.cases.items():
            if number is not None:
                case_value = expressions.literal(code, type, number)
                matches = arithmetic.binary(code, "==", subject, case_value, type, node.subject.span)
                start = code.compute("select", matches, Constant(ir.I32, positions[label]), start)
        with code.inside(Region()) as scope:
            for position, ((_, block), body) in enumerate(zip(cases, bodies, strict=True)):
                reached = code.at(block.span).fold("le", start, Constant(ir.I32, position))
                code.emit("if", reached, regions=[body, Region()])
        code.at(node.span).emit("scope", regions=[scope])

    def _jump(self, node: tree.Jump) -> None:
        code, operands = self.code, []
        if node.value and self.result:
            with code.full_expression():
                result = Place(self.result.type, self.result.address, node.span)
                expressions.initialise(code, result, node.value)
        elif node.value and c.is_void(node.value.type):
            self._run(node.value)
        elif node.value:
            operands.append(self._value(node.value))
        for cleanup in node.cleanups:
            self._run(cleanup)
        if node.label:
            self.jumped_to.add(node.label)
            code.at(node.span).emit("goto", name=self._name_of(node.label))
        else:
            code.at(node.span).emit(node.word, *operands)
