"""Lowers statements. Variables stay in memory and exits stay exits, so the IR has the shape of the source."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from pycparser import c_ast

from ...diagnostics import Diagnostic, Span
from ...ir import types as ir
from ...ir.arithmetic import fit
from ...ir.nodes import TRUE, Constant, Operand, Region, Value
from ..errors import fail, unsupported
from ..semantics import c_types as c
from ..semantics import declarators
from ..semantics.checks import nvcc_warnings
from ..semantics.routines import Routine
from ..semantics.scopes import Object, Scope
from ..semantics.templates import deduction
from ..syntax.nodes import ConstexprIf, Directed, Node, RangeFor, Unrolled, Using
from ..syntax.parser import parse_body
from ..text.tokens import Tokens
from . import constants, expressions, initialisers, lvalues, objects, range_for, variables
from .callees import function_pointers
from .emitter import Emitter, Lvalue, Rvalue
from .jumps import Jumps

LABELS = (c_ast.Case, c_ast.Default)
Starts = dict[Constant | None, int]  # For each label of a switch (None is `default`), the body that follows.


class StatementLowerer:
    """Lowers the statements of one function. `head` is its syntax, for when it returns `auto`."""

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
        """A new scope, whose variables are destroyed at its end. `kind` is "loop" or "switch" if `break`
        leaves it.
        """
        scope, outer = Scope(self.code.scope), self.enclosing
        if kind:
            self.enclosing = [*outer, (kind, scope)]
        with self.code.within(scope):
            yield
            objects.run_cleanups(self.code, scope)
        self.enclosing = outer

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
            case ConstexprIf():
                holds = constants.typed(node.cond, code.scope, "the condition of an `if constexpr`")[1].value
                if tokens := node.if_true if holds else node.if_false:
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
                attributes = {"unroll": int(count.value)} if count and count.value > 0 else {}
                self._loop(node.loop, **attributes)
            case Directed():
                for name in node.directive.names:
                    code.scope.require(name.value, name.span)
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
                if isinstance(term, function_pointers.FunctionName) and isinstance(node, c_ast.ID):
                    message = f"this does not call `{node.name}`; write `{node.name}(...)`"
                    code.compilation.warnings.append(Diagnostic(message, node.coord, "type", "warning"))

    def _region(self, node: Node | None) -> Region:
        if node is None:
            return Region()
        with self.code.region(node.coord) as region:
            self.statement(node)
        return region

    def _loop(self, node: Node, **attributes: Any) -> None:
        """Lower any kind of loop to a `while`, whose regions are the test, the body and the step."""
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
            if code.compilation.is_c:  # Which variables each iteration has for itself matters there.
                body.ops[:0] = code.locals.ops[earlier:]
                del code.locals.ops[earlier:]
                attributes["word"] = "for" if isinstance(node, c_ast.For) else "while"
            if isinstance(node, c_ast.DoWhile):
                attributes["body_first"] = 1
            code.at(node.coord).emit("while", regions=[test, body, step], **attributes)

    def _switch(self, node: Node) -> None:
        """Lower a `switch` with no jumps: find the number of the case to start at, and guard each case by it.

        That case and all after it run, until one breaks:

            start = x == 1 ? 0 : x == 7 ? 1 : 2;
            scope { if (start <= 0) {...}  if (start <= 1) {...} }
        """
        code = self.code
        subject = objects.as_built_in(code, expressions.value(code, node.cond))
        if not c.is_integer(subject.type):
            fail("type", f"a `switch` needs an integer, not `{subject.type}`", subject.span)
        type = c.promoted(subject.type).ir
        with self.block("switch"):
            bodies, starts = self._cases(node.stmt, type)
            if code.scope.cleanups:
                unsupported("variables with a destructor that are not inside a case's braces", node.coord)
        value = code.at(subject.span).convert(subject.operand, type)
        start: Operand = Constant(ir.I32, starts.get(None, len(bodies)))
        for label, position in starts.items():
            if label is not None:
                matches = code.fold("eq", value, label)
                start = code.compute("select", matches, Constant(ir.I32, position), start)
        with code.inside(Region()) as scope:
            for position, (body, span) in enumerate(bodies):
                reached = code.at(span).fold("le", start, Constant(ir.I32, position))
                code.emit("if", reached, regions=[body, Region()])
        code.at(node.coord).emit("scope", regions=[scope])

    def _cases(self, block: Node, type: ir.Scalar) -> tuple[list[tuple[Region, Span]], Starts]:
        """The body of each case, and which body each label starts at."""
        code = self.code
        items = (block.block_items or []) if isinstance(block, c_ast.Compound) else [block]
        bodies: list[tuple[Region, Span]] = []
        starts: Starts = {}
        with code.region(block.coord):  # This stands for the `scope`. Nothing before the first label runs.
            self.sequence([node for node in items if not isinstance(node, LABELS)])
            for case in (node for node in items if isinstance(node, LABELS)):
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
        """Lower `break` or `continue`."""
        word = "break" if isinstance(node, c_ast.Break) else "continue"
        left = [scope for kind, scope in self.enclosing if word == "break" or kind == "loop"]
        if not left:
            fail("syntax", f"this `{word}` is not inside a loop", node.coord)
        objects.run_cleanups(self.code, left[-1])
        self.code.at(node.coord).emit(word)

    def _return(self, node: Node) -> None:
        code, given, operands = self.code, node.expr, []
        if self.routine.returns is None:
            given = given and expressions.value(code, given, deduction.is_reference(self.head.type.type))
            if given and not c.is_void(given.type):
                self.routine.returns = c.as_result(declarators.deduced(self.head.type, given, code.scope))
            else:
                self.routine.returns, given = c.VOID, None
        returns = self.routine.returns
        if c.is_void(returns):
            if given and not c.is_void(expressions.evaluate(code, given).type):
                fail("type", "this function is `void`, so it cannot return a value", given.coord)
        elif given is None:
            fail("type", f"this function must return a `{returns}`", node.coord)
        elif self.result:
            self._return_object(Lvalue(returns.plain, self.result, node.coord), given, node.expr)
        else:
            value = initialisers.converted(code, given, returns)
            nvcc_warnings.check_returned(code, value)
            operands.append(value.operand)
        objects.run_cleanups(code, self.outermost)
        code.at(node.coord).emit("return", *operands)

    def _return_object(self, result: Lvalue, given: Node | Rvalue, node: Node) -> None:
        """Return a struct. A local variable is moved, or is the result itself if every `return` names it
        (NRVO).
        """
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
            moved = Lvalue(variable.type, variable.address, node.coord, is_temporary=True, is_xvalue=True)
            given = lvalues.with_origin(code, moved)
        lvalues.elide_copy(code, result, initialisers.converted(code, given, result.type))

    def _always_returns(self, name: str) -> bool:
        """Whether every `return` in the function is `return name;`."""
        starts = (at for at, token in enumerate(self.body) if token.value == "return")
        return all([token.value for token in self.body[at + 1 : at + 3]] == [name, ";"] for at in starts)
