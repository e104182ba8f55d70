"""Types statements ([stmt.stmt]), and writes out the destructors that run at each way out of a scope."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from pycparser import c_ast

from ...diagnostics import Span
from ...ir.arithmetic import fit
from ..errors import fail, ill_formed, unsupported
from ..syntax import nodes
from ..syntax.names import CONVERSION
from ..syntax.nodes import Node
from ..syntax.parser import parse_statements
from ..text.tokens import Tokens
from . import assembly, range_for, tree
from . import c_types as c
from .classes import special_members
from .conversions import initialisation, values
from .declarations import declarators, signatures, variables
from .entities import Functions, Variable
from .expressions import analyse, built_in, constants
from .names.scopes import Scope
from .routines import COPY, DEFAULT, Routine
from .substitution import SubstitutionFailure, attempt
from .tree import Block, Expression, Statement

Alive = list[Expression]  # The cleanups of the variables that are in scope at some point, outermost first.
LOOP_WORDS: dict[type, tree.LoopWord] = {c_ast.For: "for", c_ast.While: "while"}
WIDEST_CASE_RANGE = 1024  # Each of its values becomes a comparison.


@dataclass
class Enclosing:
    """A loop or a `switch`, with what is alive outside its body."""

    alive: Alive
    switch: tree.Switch | None = None
    # Where `continue` goes and what is alive there, if that is not the loop's own step.
    next_iteration: tuple[tree.Label, Alive] | None = None


class BodyReader:
    """Reads the statements of one function. `result` is the syntax of its type, for when that has `auto`."""

    def __init__(self, routine: Routine, result: Node, outermost: Scope) -> None:
        self.routine = routine
        self.result = result
        self.outermost = outermost
        self.is_deduced = result is not None and declarators.is_auto(result)
        self.enclosing: list[Enclosing] = []
        self.labels: dict[str, tuple[tree.Label, Alive]] = {}
        self.gotos: list[tuple[str, tree.Jump, Alive]] = []
        self.returns: list[tuple[tree.Jump, Variable | None]] = []  # Each with the variable that it names.

    def function_body(self, tokens: Tokens) -> Block:
        statements = self._statements(parse_statements(tokens, self.outermost), self.outermost)
        body = self._scoped(statements, self.outermost, tokens[0].span)
        for name, jump, alive in self.gotos:
            if name not in self.labels:
                fail("undeclared", f"this function has no label `{name}`", jump.span)
            jump.label, there = self.labels[name]
            _check_jump(f"`goto {name}`", alive, there)
            jump.cleanups = _ended(alive, there)
        return body

    # ---- Scopes

    def _alive(self, scope: Scope) -> Alive:
        blocks = [block for block in scope.outward() if block.frame is scope.frame]
        return [cleanup for block in reversed(blocks) for cleanup in block.cleanups]

    def _scoped(
        self, statements: list[Statement], scope: Scope, span: Span, is_braced: bool = False
    ) -> Block:
        """The statements of a scope, and then the destructors of its variables."""
        ends = [tree.Evaluate(cleanup.span, cleanup) for cleanup in reversed(scope.cleanups)]
        return Block(span, [*statements, *ends], is_braced)

    def block(self, body: nodes.Body | None, outer: Scope, span: Span) -> Block:
        if body is None:
            return Block(span, [])
        scope = Scope(outer)
        statements = self._statements(parse_statements(body.tokens, scope), scope)
        return self._scoped(statements, scope, body.coord, is_braced=body.tokens[0].value == "{")

    def _statements(self, items: Iterable[Node], scope: Scope) -> list[Statement]:
        return [statement for node in items for statement in self.statement(node, scope)]

    def statement(self, node: Node, scope: Scope, **hints: Any) -> list[Statement]:
        span = node.coord
        match node:
            case c_ast.Decl():
                return variables.declare_local(node, scope)
            case nodes.Body():
                return [self.block(node, scope, span)]
            case nodes.ConstexprIf():
                inner = Scope(scope)
                declared, test = self._condition(node.cond, inner)
                truth = initialisation.to_bool(test, inner)
                holds = constants.number(truth, inner, "the condition of an `if constexpr`")
                taken = self.block(node.iftrue if holds else node.iffalse, inner, span)
                return [self._scoped([*declared, taken], inner, span)]
            case c_ast.If():
                return self._if(node, Scope(scope))
            case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                return [self._loop(node, Scope(scope), hints)]
            case nodes.RangeFor():
                inner = Scope(scope)
                declared, loop = range_for.as_plain_loop(node, inner)
                return [self._scoped([*declared, self._loop(loop, Scope(inner), hints, node)], inner, span)]
            case nodes.Unrolled():
                written = node.count and values.read(analyse.typed(node.count, scope), scope)
                count = written and constants.try_number(written, scope)
                unrolling = {"unroll": int(count)} if count and count > 0 else {}
                return self.statement(node.loop, scope, **unrolling)
            case nodes.Directed():
                for name in node.directive.names:
                    scope.require(name.value, name.span)
                return self.statement(node.loop, scope, directive=node.directive)
            case nodes.Assembly():
                return assembly.statements(node, scope, self.statement)
            case nodes.WithInitialiser():
                inner = Scope(scope)
                return [self._scoped(self._statements([*node.init, node.stmt], inner), inner, span)]
            case c_ast.Switch():
                return [self._switch(node, Scope(scope))]
            case c_ast.Case() | c_ast.Default() | nodes.CaseRange():
                return [self._case(node, scope)]
            case c_ast.Return():
                return [self._return(node, scope)]
            case c_ast.Break() | c_ast.Continue():
                return [self._leave(node, scope)]
            case c_ast.Goto():
                self.gotos.append((node.name, jump := tree.Jump(span, "goto"), self._alive(scope)))
                return [jump]
            case c_ast.Label():
                if node.name in self.labels:
                    fail("type", f"this function already has a label `{node.name}`", span)
                self.labels[node.name] = tree.Label(span, node.name), self._alive(scope)
                return [self.labels[node.name][0]]
            case c_ast.Typedef():
                declarators.declare_typedef(node, scope)
            case nodes.Using():
                scope.use(node)
            case c_ast.StaticAssert():
                constants.check_assertion(node, scope)
            case c_ast.EmptyStatement():
                pass
            case _:
                return self._expression(node, scope)
        return []

    def _expression(self, node: Node, scope: Scope) -> list[Statement]:
        if isinstance(node, c_ast.ID) and isinstance(scope.find(node.name, span=node.coord), Functions):
            scope.compilation.warn(f"this does not call `{node.name}`; write `{node.name}(...)`", node.coord)
            return []
        expression = analyse.typed(node, scope)
        return [tree.Evaluate(expression.span, values.discarded(expression, scope))]

    # ---- Branches and loops

    def _condition(
        self, node: Node, scope: Scope, as_bool: bool = True
    ) -> tuple[list[Statement], Expression]:
        """The declaration that a condition may be, and its value."""
        declared = variables.declare_local(node, scope) if isinstance(node, c_ast.Decl) else []
        if isinstance(node, c_ast.Decl):
            node = c_ast.ID(node.name, node.coord)
        return declared, analyse.condition(node, scope) if as_bool else analyse.typed(node, scope)

    def _if(self, node: Node, scope: Scope) -> list[Statement]:
        declared, test = self._condition(node.cond, scope)
        if_true = self.block(node.iftrue, scope, node.coord)
        if_false = self.block(node.iffalse, scope, node.coord)
        branch = tree.If(test.span, test, if_true, if_false)
        return [self._scoped([*declared, branch], scope, node.coord)] if declared else [branch]

    def _loop(
        self, node: Node, scope: Scope, hints: dict[str, Any], range: nodes.RangeFor | None = None
    ) -> Statement:
        span, inner = node.coord, Scope(scope)
        start = self._statements(getattr(node, "init", None) or (), scope)
        enclosing = Enclosing(self._alive(scope))
        always = tree.Literal(c.BOOL, span, 1)
        declared, test = ([], always) if node.cond is None else self._condition(node.cond, inner)
        step = Block(span, self.statement(node.next, inner) if getattr(node, "next", None) else [])
        if declared:
            enclosing.next_iteration = tree.Label(span, "continue"), self._alive(inner)
        self.enclosing.append(enclosing)
        body = self._range_body(range, node.stmt, inner) if range else self.block(node.stmt, inner, span)
        self.enclosing.pop()
        if enclosing.next_iteration:
            # The variable is made afresh for each iteration, and lasts to the end of the step.
            leave = tree.Jump(span, "break", cleanups=_ended(self._alive(inner), enclosing.alive))
            check = tree.If(span, test, Block(span, []), Block(span, [leave]))
            iteration = [*declared, check, body, enclosing.next_iteration[0], step]
            test = always
            body = self._scoped(iteration, inner, span)
            step = Block(span, [])
        word = LOOP_WORDS.get(type(node), "do")
        return self._scoped([*start, tree.Loop(span, word, test, body, step, hints)], scope, span)

    def _range_body(self, range: nodes.RangeFor, element: Expression, outer: Scope) -> Block:
        scope, variable = Scope(outer), copy(range.variable)
        variable.init = element
        statements = [*variables.declare_local(variable, scope), self.block(range.stmt, scope, range.coord)]
        return self._scoped(statements, scope, range.coord, is_braced=True)

    def _switch(self, node: Node, scope: Scope) -> Statement:
        declared, given = self._condition(node.cond, scope, as_bool=False)
        subject = values.read(initialisation.as_built_in(given, scope), scope)
        if not c.is_integer(subject.type):
            ill_formed(f"a `switch` needs an integer, not `{subject.type}`", subject.span)
        switch = tree.Switch(node.coord, built_in.promoted(subject), Block(node.coord, []), {})
        self.enclosing.append(Enclosing(self._alive(scope), switch))
        switch.body = self.block(node.stmt, scope, node.coord)
        self.enclosing.pop()
        return self._scoped([*declared, switch], scope, node.coord)

    def _case(self, node: Node, scope: Scope) -> Statement:
        enclosing = next((outer for outer in reversed(self.enclosing) if outer.switch), None)
        if not (enclosing and enclosing.switch):
            fail("syntax", "this label is not inside a `switch`", node.coord)
        cases = enclosing.switch.cases
        numbers = _numbers_of_case(node, enclosing.switch.subject.type, scope)
        if any(number in cases for number in numbers):
            fail("type", "this `switch` already has this label", node.coord)
        _check_jump("the `switch`", enclosing.alive, self._alive(scope))
        label = tree.Label(node.coord, "default" if numbers[0] is None else f"case {numbers[0]}")
        cases.update(dict.fromkeys(numbers, label))
        return label

    # ---- Jumps

    def _leave(self, node: Node, scope: Scope) -> Statement:
        """`break` or `continue`."""
        is_break, alive = isinstance(node, c_ast.Break), self._alive(scope)
        left = next((outer for outer in reversed(self.enclosing) if is_break or not outer.switch), None)
        if not left:
            fail("syntax", f"this `{'break' if is_break else 'continue'}` is not inside a loop", node.coord)
        if left.next_iteration and not is_break:
            label, there = left.next_iteration
            return tree.Jump(node.coord, "goto", cleanups=_ended(alive, there), label=label)
        return tree.Jump(node.coord, "break" if is_break else "continue", cleanups=_ended(alive, left.alive))

    def _return(self, node: Node, scope: Scope) -> Statement:
        given = node.expr and analyse.expression(node.expr, scope)
        returns = self._deduce_result(node, given, scope) if self.is_deduced else self.routine.returns
        assert returns
        jump = tree.Jump(node.coord, "return", cleanups=_ended(self._alive(scope), []))
        variable = _movable(given, scope)
        if c.is_void(returns):
            if given and not c.is_void(given.type):
                ill_formed("this function is `void`, so it cannot return a value", given.span)
            jump.value = given
        elif not given:
            ill_formed(f"this function must return a `{returns}`", node.coord)
        else:
            jump.value = _returned(returns, given, variable is not None, scope)
        self.returns.append((jump, variable))
        return jump

    def _deduce_result(self, node: Node, given: Expression | None, scope: Scope) -> c.CType:
        returns: c.CType = c.VOID
        if given and not c.is_void(values.check_typed(given).type):
            deduced = declarators.deduced(self.result, node.expr, given, scope)
            returns = signatures.as_result(deduced, node.coord)
        if self.routine.returns not in (None, returns):
            earlier = self.routine.returns
            message = f"this returns a `{returns}`, but an earlier `return` gave a `{earlier}`"
            ill_formed(message, node.coord)
        self.routine.returns = returns
        return returns

    def take_named_result(self, body: Block) -> Variable | None:
        """The variable that every `return` names, if it can be the result itself (copy elision)."""
        variable, *others = {variable for _, variable in self.returns} or [None]
        returns = self.routine.returns
        if others or not variable:
            return None
        if not isinstance(returns, c.Structure) or variable.type.plain != returns.plain:
            return None
        is_outermost = self.outermost.names.get(variable.name) is variable and not variable.is_parameter
        if not is_outermost or variable.alignment or returns.record.simple >= {DEFAULT, COPY}:
            return None
        for jump, _ in self.returns:
            jump.value = None
            jump.cleanups = [cleanup for cleanup in jump.cleanups if _destroyed_by(cleanup) is not variable]
        return variable


class StatementExpressionReader(BodyReader):
    """Reads GCC's `({ ... })`. Control must leave it by its closing brace."""

    def __init__(self, routine: Routine, outer: Scope) -> None:
        super().__init__(routine, None, Scope(outer))
        self._undiscarded: list[tree.Evaluate] = []  # Any of these may turn out to be the last statement.

    def expression(self, body: nodes.Body) -> Expression:
        scope, span = self.outermost, body.coord
        statements = self._statements(parse_statements(body.tokens, scope), scope)
        for cleanup in scope.cleanups:
            unsupported("variables with destructors in statement expressions", cleanup.span)
        if self._undiscarded and statements[-1] is self._undiscarded[-1]:
            statements.pop()
            value = _as_result(self._undiscarded.pop().expression, scope)
        else:
            value = tree.Convert(c.VOID, span, tree.Literal(c.INT, span, 0))
        for statement in self._undiscarded:
            statement.expression = values.discarded(statement.expression, scope)
        return tree.AfterStatements(value.type, span, Block(span, statements), value)

    def statement(self, node: Node, scope: Scope, **hints: Any) -> list[Statement]:
        loops = [outer for outer in self.enclosing if isinstance(node, c_ast.Break) or not outer.switch]
        leaves = isinstance(node, c_ast.Break | c_ast.Continue) and not loops
        if leaves or isinstance(node, c_ast.Return | c_ast.Goto | c_ast.Label):
            unsupported("labels in statement expressions, and jumps out of them,", node.coord)
        return super().statement(node, scope, **hints)

    def _expression(self, node: Node, scope: Scope) -> list[Statement]:
        if scope is not self.outermost:
            return super()._expression(node, scope)
        self._undiscarded.append(tree.Evaluate(node.coord, analyse.typed(node, scope)))
        return [self._undiscarded[-1]]


def _as_result(given: Expression, scope: Scope) -> Expression:
    """A copy of the expression's value, as a function would return it."""
    if isinstance(given.type, c.Structure):
        return initialisation.copy_initialise(given.type.plain, given, scope)
    return given if c.is_void(given.type) else values.read(given, scope)


def _numbers_of_case(node: Node, type: c.CType, scope: Scope) -> Sequence[int | None]:
    """The values for which a `switch` goes to this label. None stands for `default`."""
    if isinstance(node, c_ast.Default) or not isinstance(type, c.Basic):
        return [None]
    ends = (node.first, node.last) if isinstance(node, nodes.CaseRange) else (node.expr,)
    numbers = [int(fit(type.number, constants.integer(end, scope, "a `case`"))) for end in ends]
    if not 0 <= numbers[-1] - numbers[0] < WIDEST_CASE_RANGE:
        unsupported(f"`case` ranges of no values, or of more than {WIDEST_CASE_RANGE},", node.coord)
    return range(numbers[0], numbers[-1] + 1)


def _destroyed_by(cleanup: Expression) -> Variable | None:
    return tree.variable_under(cleanup.operand) if isinstance(cleanup, tree.Destroy) else None


def _ended(here: Alive, there: Alive) -> list[Expression]:
    """The cleanups that a jump runs: those of the variables that are alive here and not there, last first."""
    return [cleanup for cleanup in reversed(here) if cleanup not in there]


def _check_jump(what: str, here: Alive, there: Alive) -> None:
    for skipped in _ended(there, here)[-1:]:
        fail("type", f"{what} jumps past this variable, which has a destructor", skipped.span)


def _movable(given: Expression | None, scope: Scope) -> Variable | None:
    """The function's own object that a `return` names, which is about to end."""
    variable = given.variable if isinstance(given, tree.Name) else None
    is_own = variable and variable.storage == "automatic" and variable.frame is scope.frame
    if is_own and variable and isinstance(variable.type, c.Structure) and not variable.type.volatile:
        return variable
    return None


def _returned(returns: c.CType, given: Expression, may_move: bool, scope: Scope) -> Expression:
    """The initialiser of a function's result. A local object is moved if it can be ([class.copy.elision])."""
    special_members.destructor_of(returns, scope, given.span)
    if may_move and not isinstance(returns, c.ReferenceTo):
        rvalue = values.moved(given)
        moved = attempt(scope.compilation, lambda: initialisation.copy_initialise(returns, rvalue, scope))
        if not isinstance(moved, SubstitutionFailure) and not any(map(_is_conversion, tree.walk(moved))):
            return moved
    return initialisation.copy_initialise(returns, given, scope)


def _is_conversion(node: tree.Node) -> bool:
    """In C++17 only a constructor may move what is returned, and a conversion function may not."""
    return isinstance(node, tree.Call) and node.routine.name == CONVERSION
