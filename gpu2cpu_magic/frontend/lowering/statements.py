"""Lowers statements. Variables stay in memory and exits stay exits, so the IR has the shape of the source."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from pycparser import c_ast

from ...diagnostics import Diagnostic, Span
from ...ir import types as ir
from ...ir.arithmetic import fit
from ...ir.nodes import TRUE, Constant, Operand, Region, Value
from ..errors import fail, unsupported
from ..semantics import c_types as c
from ..semantics import declarators
from ..semantics.checks import nvcc_warnings
from ..semantics.scopes import Object, Scope
from ..semantics.templates import deduction
from ..syntax.names import Tokens, value_at
from ..syntax.nodes import ConstantIf, Directed, Node, RangeFor, Unrolled, Using
from ..syntax.parser import parse_body
from . import constants, expressions, initialisers, lvalues, objects, range_for, variables
from .callees import function_pointers
from .emitter import Emitter, Place, Rvalue
from .jumps import Jumps

if TYPE_CHECKING:
    from ..semantics.signatures import Routine


LABELS = (c_ast.Case, c_ast.Default)
Starts = dict[Constant | None, int]  # For each label of a switch (None is `default`), the body that follows.


class Statements:
    """The statements of one function. `head` is its syntax, for when it returns `auto`."""

    def __init__(self, code: Emitter, routine: Routine, head: Node, body: Tokens) -> None:
        self.code, self.routine, self.head, self.outermost = code, routine, head, code.scope
        # The loops and switches around the current statement, each with the scope that `break` leaves.
        self.enclosing: list[tuple[str, Scope]] = []
        self.jumps, self.body = Jumps(code), body

    @cached_property
    def result(self) -> Value | None:
        """Where a struct that it returns goes."""
        returns = self.routine.returns
        if isinstance(returns, c.Structure) and declarators.size_of(returns, self.head.coord):
            return Value(ir.Pointer(returns.ir), "result")
        return None

    @contextmanager
    def block(self, kind: str = "") -> Iterator[None]:
        with self.code.within(scope := Scope(self.code.scope)):
            self.enclosing += [(kind, scope)] * bool(kind)
            yield
            del self.enclosing[len(self.enclosing) - bool(kind) :]
            objects.leave(self.code, scope)

    def sequence(self, nodes: list[Node] | None) -> None:
        with self.jumps.block(nodes or ()) as block:
            for node in nodes or ():
                while isinstance(node, c_ast.Label):
                    self.jumps.arrive(node.name, node.coord)
                    node = node.stmt
                block.position = len(self.code.ops)
                self.statement(node)

    def statement(self, node: Node) -> None:
        code = self.code
        match node:
            case c_ast.Decl():
                variables.declare_local(code, node)
            case c_ast.Compound():
                with code.braces(), self.block():
                    self.sequence(node.block_items)
            case ConstantIf():
                holds = constants.typed(node.cond, code.scope, "the condition of an `if constexpr`")[1].value
                if tokens := node.sides[not holds]:
                    self.statement(parse_body(tokens, (), code.scope))
            case Using():
                code.scope.use(node)
            case RangeFor():
                with self.block():
                    self._loop(range_for.as_plain_loop(code, node))
            case c_ast.If():
                test = expressions.condition(code, node.cond)
                regions = [self._region(node.iftrue), self._region(node.iffalse)]
                code.at(node.cond.coord).emit("if", test, regions=regions)
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                self._loop(node)
            case Unrolled():
                count = node.count and constants.scalar(node.count, c.INT, code.scope)
                if isinstance(node.loop, RangeFor):
                    return self.statement(node.loop)
                self._loop(node.loop, **({"unroll": int(count.value)} if count and count.value > 0 else {}))
            case Directed():
                for each in node.directive.names:
                    code.scope.require(each.value, each.span)
                self._loop(node.loop, directive=node.directive)
            case c_ast.Switch():
                self._switch(node)
            case c_ast.Return():
                self._return(node)
            case c_ast.Break() | c_ast.Continue():
                self._leave(node)
            case c_ast.Case() | c_ast.Default():
                if "switch" in dict(self.enclosing):
                    unsupported("`case` labels inside another statement", node.coord)
                fail("syntax", "this label is not inside a `switch`", node.coord)
            case c_ast.DeclList():
                self.sequence(node.decls)
            case c_ast.Typedef():
                declarators.declare_typedef(node, code.scope)
            case c_ast.StaticAssert():
                constants.check_assertion(node, code.scope)
            case c_ast.Goto():
                self.jumps.goto(node.name, node.coord)
            case c_ast.Label():
                self.sequence([node])
            case None | c_ast.EmptyStatement():
                pass
            case _:
                start, term = len(code.ops), expressions.evaluate(code, node)
                nvcc_warnings.check_statement(code, node, code.ops[start:])
                if isinstance(term, function_pointers.Named) and isinstance(node, c_ast.ID):
                    message = f"this does not call `{node.name}`; write `{node.name}(...)`"
                    code.scope.top.compilation.warnings.append(
                        Diagnostic(message, node.coord, "type", "warning")
                    )

    def _region(self, node: Node | None) -> Region:
        if node is None:
            return Region()
        with self.code.region(node.coord) as region:
            self.statement(node)
        return region

    def _loop(self, node: Node, **attributes: object) -> None:
        code = self.code
        with self.block():
            self.statement(getattr(node, "init", None))
            with code.region(node.coord) as test:
                holds = TRUE if node.cond is None else expressions.condition(code, node.cond)
                code.at((node.cond or node).coord).emit("yield", holds)
            step = self._region(getattr(node, "next", None))
            earlier = len(code.locals.ops)
            with self.block("loop"):
                body = self._region(node.stmt)
            if code.scope.top.compilation.is_c:  # Which variables each round has for itself matters there.
                body.ops[:0], code.locals.ops[earlier:] = code.locals.ops[earlier:], []
                attributes["word"] = "for" if isinstance(node, c_ast.For) else "while"
            op = code.at(node.coord).emit("while", regions=[test, body, step])
        op.attributes = attributes | ({"body_first": 1} if isinstance(node, c_ast.DoWhile) else {})

    def _switch(self, node: Node) -> None:
        """Find the number of the case to start at. That case and all after it run, until one breaks."""
        code, subject = self.code, objects.as_built_in(self.code, expressions.value(self.code, node.cond))
        if not c.is_integer(subject.type):
            fail("type", f"a `switch` needs an integer, not `{subject.type}`", subject.span)
        type = c.promoted(subject.type).ir
        with self.block("switch"):
            bodies, starts = self._cases(node.stmt, type)
            if code.scope.doomed:
                unsupported("variables with a destructor that are not inside a case's braces", node.coord)
        value = code.at(subject.span).convert(subject.operand, type)
        start: Operand = Constant(ir.I32, starts.get(None, len(bodies)))
        for label, position in starts.items():
            if label is not None:
                start = code.compute(
                    "select", code.fold("eq", value, label), Constant(ir.I32, position), start
                )
        with code.inside(Region()) as scope:
            for position, (body, span) in enumerate(bodies):
                reached = code.at(span).fold("le", start, Constant(ir.I32, position))
                code.emit("if", reached, regions=[body, Region()])
        code.at(node.coord).emit("scope", regions=[scope])

    def _cases(self, block: Node, type: ir.Scalar) -> tuple[list[tuple[Region, Span]], Starts]:
        code = self.code
        items = (block.block_items or []) if isinstance(block, c_ast.Compound) else [block]
        bodies: list[tuple[Region, Span]] = []
        starts: Starts = {}
        with code.region(block.coord):  # This stands for the `scope`. Nothing before the first label runs.
            self.sequence([each for each in items if not isinstance(each, LABELS)])
            for case in (each for each in items if isinstance(each, LABELS)):
                label = None
                if isinstance(case, c_ast.Case):
                    label = Constant(type, fit(type, constants.integer(case.expr, code.scope, "a `case`")))
                if label in starts:
                    fail("type", "this `switch` already has this label", case.coord)
                starts[label] = len(bodies)
                if case.stmts:
                    with code.region(case.coord) as body:
                        self.sequence(case.stmts)
                    bodies.append((body, case.coord))
        return bodies, starts

    def _leave(self, node: Node) -> None:
        word = "break" if isinstance(node, c_ast.Break) else "continue"
        left = [scope for kind, scope in self.enclosing if word == "break" or kind == "loop"]
        if not left:
            fail("syntax", f"this `{word}` is not inside a loop", node.coord)
        objects.leave(self.code, left[-1])
        self.code.at(node.coord).emit(word)

    def _return(self, node: Node) -> None:
        code, given, operands = self.code, node.expr, []
        if self.routine.returns is None:
            given = given and expressions.value(code, given, deduction.is_reference(self.head.type.type))
            is_void = not given or c.is_void(given.type)
            self.routine.returns = (
                c.VOID if is_void else c.as_result(declarators.deduced(self.head.type, given, code.scope))
            )
            given = None if is_void else given
        if c.is_void(returns := self.routine.returns):
            if given and not c.is_void(expressions.evaluate(code, given).type):
                fail("type", "this function is `void`, so it cannot return a value", given.coord)
        elif given is None:
            fail("type", f"this function must return a `{returns}`", node.coord)
        elif self.result:
            self._return_object(Place(returns.plain, self.result, node.coord), given, node.expr)
        else:
            value = initialisers.converted(code, given, returns)
            nvcc_warnings.check_returned(code, value)
            operands.append(value.operand)
        objects.leave(code, self.outermost)
        code.at(node.coord).emit("return", *operands)

    def _return_object(self, result: Place, given: Node | Rvalue, node: Node) -> None:
        """A local variable is moved, unless every `return` names it: then it is the result itself (NRVO)."""
        code = self.code
        variable = code.scope.find(node.name) if isinstance(node, c_ast.ID) else None
        if (
            c.keeps_its_address(result.type)
            and isinstance(variable, Object)
            and isinstance(variable.address, Value)
            and variable.type.plain == result.type
            and code.owns(variable.address)
        ):
            is_outermost = self.outermost.names.get(node.name) is variable and variable.address.op
            if is_outermost and self._always_returns(node.name):
                code.relocate(variable.address, result.address)
                return
            moved = Place(variable.type, variable.address, node.coord, is_temporary=True, is_moved=True)
            given = lvalues.with_origin(code, moved)
        lvalues.take_over(code, result, initialisers.converted(code, given, result.type))

    def _always_returns(self, name: str) -> bool:
        returns = (at for at, token in enumerate(self.body) if token.value == "return")
        return all(
            (value_at(self.body, at + 1), value_at(self.body, at + 2)) == (name, ";") for at in returns
        )
