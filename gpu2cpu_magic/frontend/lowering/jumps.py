"""Rewrites any `goto` as those that the IR has: forward, to a label of a block that it is in.

A jump backward becomes a loop. A jump into a statement sets a variable, `target`, and goes to the start of
that statement. The tests on the way in then look at the variable:

    if (a) goto in;                if (a) { target = 1; goto entry; }
    work();                        work();
    if (b) {                 =>    entry: if (target == 1 ? true : b) {
        more();                        if (target == 1) goto in;
        in: finish();                  more();
    }                                  in: target = 0; finish();
                                   }

This follows Erosa and Hendren, "Taming Control Flow" (1994). A function that needs none of it is left as it
is.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...diagnostics import Span
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.entities import Variable
from ..semantics.tree import Block, Expression, Jump, Label, Statement


def structured(body: Block) -> Block:
    """The body, with only the jumps that the IR has."""
    if _is_structured(body, frozenset()):
        return body
    return _Structurer(body.span).run(_with_only_gotos(body, None, None))


def cases_of(switch: tree.Switch) -> list[tuple[list[Label], Block]]:
    """The labels and the statements of each case. First comes what stands before any label."""
    own = set(switch.cases.values())
    cases = [(list[Label](), Block(switch.span, []))]
    for statement in switch.body.statements:
        if not (isinstance(statement, Label) and statement in own):
            cases[-1][1].statements.append(statement)
        elif cases[-1][0] and not cases[-1][1].statements:
            cases[-1][0].append(statement)
        else:
            cases.append(([statement], Block(statement.span, [])))
    return cases


def _blocks_in(statement: Statement) -> list[Block]:
    match statement:
        case tree.If():
            return [statement.if_true, statement.if_false]
        case tree.Loop() | tree.Switch():
            return [statement.body]
    return [statement] if isinstance(statement, Block) else []


def _is_structured(statement: Statement, ahead: frozenset[Statement]) -> bool:
    """Whether each `goto` in it goes to a label that lies `ahead`, or to a later one of its own blocks."""
    if isinstance(statement, Jump):
        return statement.label is None or statement.label in ahead
    blocks = _blocks_in(statement)
    if isinstance(statement, tree.Switch):
        if not set(statement.cases.values()) <= set(statement.body.statements):
            return False
        blocks = [body for _, body in cases_of(statement)]
    for block in blocks:
        later = ahead
        for inner in reversed(block.statements):
            if isinstance(inner, Label):
                later |= {inner}
            elif not _is_structured(inner, later):
                return False
    return True


# ---- First, `switch`, `break` and `continue` become `goto` too, so that a new loop captures none of them


def _goto(label: Label, span: Span) -> Jump:
    return Jump(span, "goto", label=label)


def _name(variable: Variable) -> Expression:
    return tree.Name(variable.type, variable.span, variable, category=tree.LVALUE)


def _equals(variable: Variable, number: int) -> Expression:
    type, span = variable.type, variable.span
    current = tree.Read(type, span, _name(variable))
    return tree.Binary(c.BOOL, span, "==", current, tree.Literal(type, span, number))


def _goto_if(test: Expression, jump: Jump) -> Statement:
    return tree.If(jump.span, test, Block(jump.span, [jump]), Block(jump.span, []))


def _with_only_gotos(block: Block, exit: Label | None, next_iteration: Label | None) -> Block:
    """A copy of the block. `break` goes to `exit`, and `continue` to `next_iteration`."""
    statements: list[Statement] = []
    for node in block.statements:
        span = node.span
        match node:
            case Block():
                node = _with_only_gotos(node, exit, next_iteration)
            case tree.If():
                sides = [_with_only_gotos(side, exit, next_iteration) for side in _blocks_in(node)]
                node = tree.If(span, node.test, *sides)
            case tree.Loop():
                after, again = Label(span, "break"), Label(span, "continue")
                body = Block(span, [_with_only_gotos(node.body, after, again), again])
                node = Block(span, [replace(node, body=body), after])
            case tree.Switch():
                after = Label(span, "break")
                subject = Variable("subject", node.subject.type, span)
                numbered = ((number, label) for number, label in node.cases.items() if number is not None)
                choice = [
                    _goto_if(_equals(subject, number), _goto(label, span)) for number, label in numbered
                ]
                otherwise = _goto(node.cases.get(None, after), span)
                body = _with_only_gotos(node.body, after, next_iteration)
                declaration = tree.Declare(span, subject, node.subject)
                node = Block(span, [declaration, *choice, otherwise, *body.statements, after])
            case Jump():
                label = {"break": exit, "continue": next_iteration}.get(node.word, node.label)
                node = replace(node, word="goto" if label else node.word, label=label)
        statements.append(node)
    return Block(block.span, statements, block.is_braced)


# ---- Then each `goto` is mended in the innermost block that holds both it and its label


def _within(statement: Statement) -> Iterator[Statement]:
    yield statement
    for block in _blocks_in(statement):
        for inner in block.statements:
            yield from _within(inner)


class _Edge(NamedTuple):
    """A `goto` and its label, each with the position in some block of the statement that holds it."""

    jump: Jump
    label: Label
    start: int
    end: int


class _Structurer:
    def __init__(self, span: Span) -> None:
        self.span, self.target = span, Variable("target", c.INT, span)
        self.numbers: dict[Label, int] = {}  # Of the labels that are sought through `target`.
        self.mended: set[Jump] = set()
        self.entered: set[tuple[Statement, Label]] = set()

    def run(self, body: Block) -> Block:
        self._mend(body)
        declaration = tree.Declare(self.span, self.target, tree.Literal(c.INT, self.span, 0))
        return Block(self.span, [declaration, body])

    def _edges(self, block: Block) -> list[_Edge]:
        """The jumps still to mend that stay within the block."""
        positions = {node: at for at, statement in enumerate(block.statements) for node in _within(statement)}
        jumps = (node for node in positions if isinstance(node, Jump) and node not in self.mended)
        return [
            _Edge(jump, jump.label, positions[jump], positions[jump.label])
            for jump in jumps
            if jump.label and jump.label in positions
        ]

    def _mend(self, block: Block) -> None:
        for inner in (inner for statement in block.statements for inner in _blocks_in(statement)):
            self._mend(inner)
        if backward := [edge for edge in self._edges(block) if edge.end <= edge.start]:
            self._make_loop(block, backward)
        self._mend_forward(block)

    def _make_loop(self, block: Block, backward: list[_Edge]) -> None:
        """Put all that the backward jumps span into a loop, whose next iteration they start."""
        first = min(edge.end for edge in backward)
        last = max(edge.start for edge in backward)
        span = block.statements[first].span
        again = Label(block.statements[first].span, "again")
        body = Block(span, [*block.statements[first : last + 1], Jump(span, "break"), again])
        endless = tree.Loop(span, "while", tree.Literal(c.BOOL, span, 1), body, Block(span, []))
        block.statements[first : last + 1] = [endless]
        start = body.statements[0]
        for edge in backward:
            self._redirect(edge, again, None if edge.label is start else body)
        self._mend_forward(body)

    def _mend_forward(self, block: Block) -> None:
        statements = block.statements[:]
        for edge in self._edges(block):
            holder = statements[edge.end]
            if holder is edge.label:
                self.mended.add(edge.jump)
            else:
                self._redirect(edge, self._label_before(holder, block), holder)

    def _redirect(self, edge: _Edge, stop: Label, holder: Statement | None) -> None:
        """Make the jump go to `stop`, and from there into the `holder` as far as its own label."""
        edge.jump.label = stop
        self.mended.add(edge.jump)
        if holder:
            self._enter(holder, edge.label)
            edge.jump.cleanups = [*edge.jump.cleanups, self._set_target(self.numbers[edge.label])]

    def _set_target(self, number: int) -> Expression:
        literal = tree.Literal(c.INT, self.span, number)
        return tree.Assign(c.INT, self.span, _name(self.target), literal, category=tree.LVALUE)

    def _label_before(self, statement: Statement, block: Block) -> Label:
        at = block.statements.index(statement)
        if not (at and isinstance(label := block.statements[at - 1], Label) and label.name == "entry point"):
            block.statements.insert(at, label := Label(statement.span, "entry point"))
        return label

    def _enter(self, statement: Statement, label: Label) -> None:
        """Make control that comes to the statement while `target` is the label's go on to that label."""
        if (statement, label) in self.entered:
            return
        self.entered.add((statement, label))
        is_new = label not in self.numbers
        span = statement.span
        is_sought = _equals(self.target, self.numbers.get(label, len(self.numbers) + 1))
        (block,) = (block for block in _blocks_in(statement) if label in _within(block))
        if isinstance(statement, tree.If):
            side = tree.Literal(c.BOOL, span, int(block is statement.if_true))
            statement.test = tree.Conditional(c.BOOL, span, is_sought, side, statement.test)
        elif isinstance(statement, tree.Loop) and statement.word != "do":
            statement.test = tree.Binary(c.BOOL, span, "||", is_sought, statement.test)
        if block is not statement:
            return self._enter(block, label)
        (holder,) = (inner for inner in block.statements if label in _within(inner))
        if holder is not label:
            self._enter(holder, label)
        elif is_new:
            self.numbers[label] = len(self.numbers) + 1
            after_label = block.statements.index(label) + 1
            block.statements.insert(after_label, tree.Evaluate(span, self._set_target(0)))
        if holder is not block.statements[0]:
            jump = _goto(label if holder is label else self._label_before(holder, block), span)
            self.mended.add(jump)
            block.statements.insert(0, _goto_if(is_sought, jump))
        return None
