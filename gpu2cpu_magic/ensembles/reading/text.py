"""Reads a model's lines. The right of each is a C expression, which the front end's parser reads.

k1 = 0.5        k2 ~ uniform(0.1, 0.3)        A(0) = 1        dA/dt = -k1*A
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import NoReturn

from pycparser import c_ast

from ...diagnostics import Source, Span
from ...frontend.errors import fail, room_to_recurse
from ...frontend.syntax import literals
from ...frontend.syntax.nodes import Node, Using
from ...frontend.syntax.parser import Parser
from ...frontend.syntax.vocabulary import SYMBOLS
from ...frontend.text.tokens import BLANK, Token, joined, reject_if_stray, tokenise
from ..equations import MOST_CHARACTERS, Budget, Equation, Equations, start_of
from ..expressions import DISTRIBUTIONS, FUNCTIONS, OPERATORS, Call, Expression, call

FORMS = "a line is one of `k = 0.5`, `k ~ uniform(0.1, 0.3)`, `A(0) = 1` and `dA/dt = -k*A`"
COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*|(#[^\n]*)", re.DOTALL)
SLOPE = re.compile(r"(?:d(\w+)|d (\w+)|d \( (\w+) \)) / dt")
START = re.compile(r"(\w+) \( 0(?:\.0*)? \)")
SYMBOLS_OF_A_LINE = frozenset((*OPERATORS, "-", ":", "(", ")", ",", "=", "~"))
SYNONYMS = {"abs": "fabs", "min": "fmin", "max": "fmax", "ln": "log"}
INSTEAD = {
    "^": "for a power, write pow(x, y)",
    "**": "for a power, write pow(x, y)",
    "%": "for a remainder, write fmod(x, y)",
    "[": "write a concentration as `A`, with no brackets",
    "'": "write a derivative as `dA/dt`",
}


def read_text(source: Source, changed: Equations | None = None) -> Equations:
    """With `changed`, each line replaces what that model says of its name."""
    if len(source.text) > MOST_CHARACTERS:
        fail("limit", f"a model may have at most {MOST_CHARACTERS:,} characters", Span(source, 0, 0))
    found, budget, initial = Equations(), Budget(), dict[str, Span]()
    with room_to_recurse(source):
        for tokens in _statements(source):
            _read_statement(tokens, found, initial, budget)
    for name, span in initial.items():
        if name not in found.slopes and not (changed and (name in changed.starts or name in changed.unset)):
            notes = [f"write `d{name}/dt = ...`, or for a constant, `{name} = ...`"]
            fail("undeclared", f"`{name}` has an initial value but no equation", span, *notes)
    for name, slope in found.slopes.items():
        if name not in initial and (given := found.starts.get(name) or found.values.get(name)):
            notes = [f"for its initial value, write `{start_of(name)}` here"]
            line = slope.span and slope.span.line
            fail("syntax", f"`{name}` is a variable, by line {line}", given.span, *notes)
    return _with_changes(changed, found, initial) if changed else found


def _with_changes(model: Equations, changes: Equations, initial: dict[str, Span]) -> Equations:
    for name, equation in (changes.starts | changes.values).items():
        model.unset.pop(name, None)
        if name in initial:
            continue
        if name in model.slopes or (name in model.starts and name in model.values):
            note = f"to change its initial value, write `{start_of(name)}` here"
            fail("syntax", f"`{name}` is a variable", equation.span, note)
        model.starts.pop(name, None)
        model.values.pop(name, None)
    for name in changes.slopes.keys() & model.values.keys():
        model.starts.setdefault(name, model.values.pop(name))
    model.starts |= changes.starts
    model.values |= changes.values
    model.slopes |= changes.slopes
    return model


def _statements(source: Source) -> Iterator[list[Token]]:
    """A line goes on into the next if an operator or a bracket stands at the break."""
    statement: list[Token] = []
    for line in _lines(source):
        is_new = any(each.value in ("=", "~") for each in line)
        if statement and (is_new or not _is_open(statement[-1], line[0])):
            yield statement
            statement = []
        statement += line
    if statement:
        yield statement


def _is_open(last: Token, following: Token) -> bool:
    return following.type == "symbol" or (last.type == "symbol" and last.value != ")")


def _lines(source: Source) -> Iterator[list[Token]]:
    """A `#` comment is blanked out first, as a quote or a `/*` in it would start a token."""
    bare = COMMENT.sub(lambda found: " " * len(found[0]) if found[1] else found[0], source.text)
    line: list[Token] = []
    for token in tokenise(Source(source.name, bare + "\n")):
        if token.type == "newline" or token.value == ";":
            yield from [line] * bool(line)
            line = []
        elif token.type not in BLANK:
            line.append(replace(token, span=replace(token.span, source=source)))
            _check_token(line)


def _check_token(line: list[Token]) -> None:
    token = line[-1]
    if token.type in ("name", "number"):
        return
    if "".join(each.value for each in line[-2:]) == "**":
        token = Token("symbol", "**", joined(line[-2].span, token.span))
    if token.value not in SYMBOLS_OF_A_LINE:
        if not token.value.startswith(("'", '"')):
            reject_if_stray(token)
        text = token.value if token.type == "symbol" else token.value[0]
        fail("syntax", f"`{text}` cannot appear in a model", token.span, INSTEAD.get(text, FORMS))


def _read_statement(tokens: list[Token], found: Equations, initial: dict[str, Span], budget: Budget) -> None:
    at = next((at for at, each in enumerate(tokens) if each.value in ("=", "~")), 0)
    if not at:
        fail("syntax", "this is not an equation", joined(tokens[0].span, tokens[-1].span), FORMS)
    left, span = " ".join(each.value for each in tokens[:at]), joined(tokens[0].span, tokens[at - 1].span)
    is_drawn = tokens[at].value == "~"
    if slope := SLOPE.fullmatch(left):
        name, table, rivals = slope[slope.lastindex or 0], found.slopes, [found.slopes]
    elif start := START.fullmatch(left):
        name, table, rivals = start[1], found.starts, [found.starts, found.values]
        initial[name] = span
    else:
        name, table, rivals = left, found.starts if is_drawn else found.values, [found.starts, found.values]
    if not re.fullmatch(r"[^\W\d]\w*", name):
        fail("syntax", f"`{span.text}` cannot be given a value", span, FORMS)
    if earlier := next((each[name].span for each in rivals if name in each), None):
        fail("syntax", f"`{name}` is already defined, on line {earlier.line}", span)
    if slope and is_drawn:
        fail("syntax", "a derivative takes `=`", tokens[at].span, "draw a parameter, and use that here")
    if not tokens[at + 1 :]:
        fail("syntax", f"expected an expression after `{tokens[at].value}`", tokens[at].span)
    reader, tree = _Reader(budget), _ModelParser(tokens[at + 1 :]).whole()
    expression = reader.draw(tree) if is_drawn else reader.expression(tree, 0)
    table[name] = Equation(expression, span, reader.mentions)


class _ModelParser(Parser):
    """A model has no keywords and no types, so `float` and `if` are names like any other."""

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens, _OnlyValues())

    def _typed(self, tokens: list[Token]) -> Iterator[tuple[Token, int]]:
        for at, each in enumerate(tokens):
            type = {"name": "ID", "number": "FLOAT_CONST"}.get(each.type) or SYMBOLS[each.value]
            yield Token(type, each.value, each.span), at

    def whole(self) -> Node:
        tree = self._parse_conditional_expression()
        if self._peek_type() == "COMMA":
            fail("syntax", "expected an operator before `,`", self._peek().span, "a decimal point is `.`")
        return tree if self._peek_type() == "END" else self.expected("an operator")

    def _blame_a_feature(self) -> None:
        pass


class _OnlyValues:
    def is_type(self, name: str) -> bool:
        return False

    is_template = may_be_template = is_type

    def is_declared(self, name: str) -> bool:
        return True

    def with_used(self, used: Using) -> "_OnlyValues":
        return self

    def obstacle(self, name: str) -> str:
        return ""

    def refuse(self, name: str, span: Span) -> NoReturn:
        fail("syntax", f"`{name}` cannot stand here", span)


class _Reader:
    def __init__(self, budget: Budget) -> None:
        self.budget, self.mentions = budget, dict[str, Span]()

    def draw(self, node: Node) -> Expression:
        name = getattr(node.name, "name", "") if isinstance(node, c_ast.FuncCall) else ""
        if name not in DISTRIBUTIONS:
            note = f"the distributions are {', '.join(DISTRIBUTIONS)}"
            fail("undeclared", "expected a distribution after `~`", node.coord, note)
        return self._call(name, 2, node, 0)

    def expression(self, node: Node, depth: int) -> Expression:
        self.budget.spend(depth, node.coord)
        match node:
            case c_ast.Constant():
                return _number(node.value, node.coord)
            case c_ast.ID():
                self.mentions.setdefault(node.name, node.coord)
                return str(node.name)
            case c_ast.BinaryOp(op="+" | "-"):
                return self._sum(node, depth + 1)
            case c_ast.BinaryOp(op="<" | "<=" | ">" | ">=", left=c_ast.BinaryOp(op="<" | "<=" | ">" | ">=")):
                fail("syntax", "comparisons cannot be chained", node.coord, "write `a < t && t < b`")
            case c_ast.BinaryOp():
                return call(node.op, *(self.expression(each, depth + 1) for each in (node.left, node.right)))
            case c_ast.UnaryOp(op="+" | "-" | "!"):
                return call("negative" if node.op == "-" else node.op, self.expression(node.expr, depth + 1))
            case c_ast.TernaryOp():
                sides = node.cond, node.iftrue, node.iffalse
                return call("?", *(self.expression(each, depth + 1) for each in sides))
            case c_ast.FuncCall(name=c_ast.ID()):
                return self._function(node, depth)
        fail("syntax", "this is not an expression that a model can have", node.coord, FORMS)

    def _sum(self, node: Node, depth: int) -> Expression:
        terms = []
        while isinstance(node, c_ast.BinaryOp) and node.op in ("+", "-"):
            term = self.expression(node.right, depth)
            terms.append(call("negative", term) if node.op == "-" else term)
            node = node.left
        return call("+", self.expression(node, depth), *reversed(terms))

    def _function(self, node: Node, depth: int) -> Expression:
        """`expf` is `exp`, as the run chooses the precision. `A(0)` is an initial value."""
        name, arguments = node.name.name, node.args.exprs
        for each in (name, SYNONYMS.get(name), name.removesuffix("f")):
            if each in FUNCTIONS:
                return self._call(each, FUNCTIONS[each].arguments, node, depth)
        if [each.coord.text for each in arguments] == ["0"]:
            self.mentions.setdefault(start_of(name), node.name.coord)
            return start_of(name)
        if name in DISTRIBUTIONS:
            note = f"give it a line of its own, with `~`, as in `k ~ {node.coord.text}`"
            fail("syntax", f"`{name}` is a distribution", node.name.coord, note)
        near = [
            f"did you mean `{each}`?" for each in get_close_matches(name, [*FUNCTIONS, *SYNONYMS], 1, 0.7)
        ]
        notes = near or [f"for a product, write `{name}*(...)`"]
        fail("undeclared", f"`{name}` is not a function", node.name.coord, *notes)

    def _call(self, name: str, wanted: int, node: Node, depth: int) -> Call:
        if (given := len(node.args.exprs)) != wanted:
            takes = "one argument" if wanted == 1 else "two arguments"
            fail("type", f"`{node.name.name}` takes {takes}, not {given}", node.coord)
        return Call(name, tuple(self.expression(each, depth + 1) for each in node.args.exprs))


def _number(text: str, span: Span) -> float:
    """`1/2` is a half and `010` is ten, as a modeller means them."""
    if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?f?", text, re.IGNORECASE | re.ASCII):
        value = float(text.rstrip("fF"))
    elif re.fullmatch(r"[\d.]+[^\W\d_eEuUlLxX]\w*", text):
        fail("syntax", f"`{text}` is not a number", span, "a product needs its `*`")
    else:
        value = float(literals.number(text, span)[1])
    if math.isinf(value):
        fail("type", "this number is too large", span)
    return value
