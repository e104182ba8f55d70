"""Reads a model in our own notation, whose statements have four forms:

    k1 = 0.5        k2 ~ uniform(0.1, 0.3)        A(0) = 1        dA/dt = -k1*A

The front end's lexer gives the tokens, which are cut into statements. A pattern matches the left of each.
The right is a C expression: the front end's parser reads it, and `_Reader` makes an `Expression` of its tree.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from pycparser import c_ast

from ...diagnostics import Source, Span
from ...frontend.errors import fail, room_to_recurse
from ...frontend.syntax.nodes import Node
from ...frontend.syntax.parser import Parser
from ...frontend.text import literals
from ...frontend.text.tokens import BLANK, Token, joined, reject_if_stray, tokenise
from ...frontend.text.vocabulary import SYMBOLS
from ...wording import closest
from ..equations import MOST_CHARACTERS, Budget, Equation, Equations, start_of
from ..expressions import DISTRIBUTIONS, FUNCTIONS, OPERATORS, Expression, apply

FORMS = "a line is one of `k = 0.5`, `k ~ uniform(0.1, 0.3)`, `A(0) = 1` and `dA/dt = -k*A`"
COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*|(#[^\n]*)", re.DOTALL)
SLOPE = re.compile(r"(?:d(\w+)|d (\w+)|d \( (\w+) \)) / dt")
START = re.compile(r"(\w+) \( 0(?:\.0*)? \)")
SYMBOLS_OF_A_LINE = frozenset((*OPERATORS, "-", ":", "(", ")", ",", "=", "~"))
SYNONYMS = {"abs": "fabs", "min": "fmin", "max": "fmax", "ln": "log"}
INSTEAD = {  # What to write in place of a symbol that a model cannot have.
    "^": "for a power, write pow(x, y)",
    "**": "for a power, write pow(x, y)",
    "%": "for a remainder, write fmod(x, y)",
    "[": "write a concentration as `A`, with no brackets",
    "'": "write a derivative as `dA/dt`",
}


def read_text(source: Source, changed: Equations | None = None) -> Equations:
    """Reads a model's text. With `changed`, each line replaces what that model says of its name."""
    if len(source.text) > MOST_CHARACTERS:
        fail("limit", f"a model may have at most {MOST_CHARACTERS:,} characters", Span(source, 0, 0))
    found, budget = Equations(), Budget()
    initial: dict[str, Span] = {}  # The names that stand on the left as `A(0)`.
    with room_to_recurse(source):
        for tokens in _statements(source):
            _read_statement(tokens, found, initial, budget)
    for name, span in initial.items():
        if name not in found.slopes and not (changed and (name in changed.starts or name in changed.unset)):
            note = f"write `d{name}/dt = ...`, or for a constant, `{name} = ...`"
            fail("undeclared", f"`{name}` has an initial value but no equation", span, note)
    for name, slope in found.slopes.items():
        given = found.starts.get(name) or found.values.get(name)
        if given and name not in initial:
            note = f"for its initial value, write `{start_of(name)}` here"
            line = slope.span and slope.span.line
            fail("syntax", f"`{name}` is a variable, as line {line} gives its derivative", given.span, note)
    return _with_changes(changed, found, initial) if changed else found


def _with_changes(model: Equations, changes: Equations, initial: dict[str, Span]) -> Equations:
    """Puts the changes into the model. A value that is given a derivative becomes an initial value."""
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
    """The tokens of each statement. It goes on past a line's end if an operator or a bracket is there."""
    statement: list[Token] = []
    for line in _lines(source):
        is_new = any(token.value in ("=", "~") for token in line)
        if statement and (is_new or not _continues(statement[-1], line[0])):
            yield statement
            statement = []
        statement += line
    if statement:
        yield statement


def _continues(last: Token, following: Token) -> bool:
    return following.type == "symbol" or (last.type == "symbol" and last.value != ")")


def _lines(source: Source) -> Iterator[list[Token]]:
    """The tokens of each line that has any. A `;` ends a line too."""
    # A `#` comment is blanked out first, as a quote or a `/*` in it would start a token.
    bare = COMMENT.sub(lambda found: " " * len(found[0]) if found[1] else found[0], source.text)
    line: list[Token] = []
    for token in tokenise(Source(source.name, bare + "\n")):
        if token.type == "newline" or token.value == ";":
            if line:
                yield line
            line = []
        elif token.type not in BLANK:
            line.append(replace(token, span=replace(token.span, source=source)))
            _check_token(line)


def _check_token(line: list[Token]) -> None:
    """Refuses the line's last token, if a model cannot have it."""
    token = line[-1]
    if token.type in ("name", "number"):
        return
    if len(line) > 1 and line[-2].value == token.value == "*":
        token = Token("symbol", "**", joined(line[-2].span, token.span))
    if token.value not in SYMBOLS_OF_A_LINE:
        if not token.value.startswith(("'", '"')):
            reject_if_stray(token)
        text = token.value if token.type == "symbol" else token.value[0]
        fail("syntax", f"`{text}` cannot appear in a model", token.span, INSTEAD.get(text, FORMS))


def _read_statement(tokens: list[Token], found: Equations, initial: dict[str, Span], budget: Budget) -> None:
    """Adds one equation to `found`."""
    middle = next((place for place, token in enumerate(tokens) if token.value in ("=", "~")), 0)
    if not middle:
        fail("syntax", "this is not an equation", joined(tokens[0].span, tokens[-1].span), FORMS)
    sign, right = tokens[middle], tokens[middle + 1 :]
    left = " ".join(token.value for token in tokens[:middle])
    span = joined(tokens[0].span, tokens[middle - 1].span)
    is_drawn = sign.value == "~"
    if slope := SLOPE.fullmatch(left):
        name, table = slope[slope.lastindex or 0], found.slopes
    elif start := START.fullmatch(left):
        name, table = start[1], found.starts
        initial[name] = span
    else:
        name, table = left, found.starts if is_drawn else found.values
    if not re.fullmatch(r"[^\W\d]\w*", name):
        fail("syntax", f"`{span.text}` cannot be given a value", span, FORMS)
    earlier = found.slopes.get(name) if slope else found.starts.get(name) or found.values.get(name)
    if earlier and earlier.span:
        fail("syntax", f"`{name}` is already defined, on line {earlier.span.line}", span)
    if slope and is_drawn:
        fail("syntax", "a derivative takes `=`", sign.span, "draw a parameter, and use that here")
    if not right:
        fail("syntax", f"expected an expression after `{sign.value}`", sign.span)
    reader, tree = _Reader(budget), _ModelParser(right).whole()
    expression = reader.draw(tree) if is_drawn else reader.expression(tree, 0)
    table[name] = Equation(expression, span, reader.mentions)


class _ModelParser(Parser):
    """Parses one expression. A model has no keywords or types, so `float` and `if` are ordinary names."""

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens, _OnlyValues())

    def _next_token(self, tokens: list[Token], at: int) -> tuple[Token, int]:
        token = tokens[at]
        type = {"name": "ID", "number": "FLOAT_CONST"}.get(token.type) or SYMBOLS[token.value]
        return Token(type, token.value, token.span), at + 1

    def whole(self) -> Node:
        tree = self._parse_conditional_expression()
        if self._peek_type() == "COMMA":
            fail("syntax", "expected an operator before `,`", self._peek().span, "a decimal point is `.`")
        return tree if self._peek_type() == "END" else self.expected("an operator")

    def _blame_a_feature(self) -> None:
        pass


class _OnlyValues:
    """The scope that the parser asks about names. In a model, every name is a value."""

    def is_type(self, name: str) -> bool:
        return False

    is_template = may_be_template = is_type

    def is_declared(self, name: str) -> bool:
        return True

    def obstacle(self, name: str) -> str:
        return ""

    def refuse(self, name: str, span: Span) -> NoReturn:
        fail("syntax", f"`{name}` cannot stand here", span)


class _Reader:
    """Makes an `Expression` of the parser's tree, and notes in `mentions` where each name first stands."""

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
                return self._applied(node.op, [node.left, node.right], depth)
            case c_ast.UnaryOp(op="+" | "-" | "!"):
                return self._applied("negative" if node.op == "-" else node.op, [node.expr], depth)
            case c_ast.TernaryOp():
                return self._applied("?", [node.cond, node.iftrue, node.iffalse], depth)
            case c_ast.FuncCall(name=c_ast.ID()):
                return self._function(node, depth)
        fail("syntax", "this is not an expression that a model can have", node.coord, FORMS)

    def _applied(self, operation: str, arguments: list[Node], depth: int) -> Expression:
        return apply(operation, *(self.expression(argument, depth + 1) for argument in arguments))

    def _sum(self, node: Node, depth: int) -> Expression:
        """Reads a chain of `+` and `-` in a loop, so that a long sum does not count as deep."""
        terms = []
        while isinstance(node, c_ast.BinaryOp) and node.op in ("+", "-"):
            term = self.expression(node.right, depth)
            terms.append(apply("negative", term) if node.op == "-" else term)
            node = node.left
        return apply("+", self.expression(node, depth), *reversed(terms))

    def _function(self, node: Node, depth: int) -> Expression:
        """Reads a call, or an initial value such as `A(0)`. `expf` is `exp`: a run chooses the precision."""
        name, span = node.name.name, node.name.coord
        for spelling in (name, SYNONYMS.get(name), name.removesuffix("f")):
            if spelling in FUNCTIONS:
                return self._call(spelling, FUNCTIONS[spelling].arguments, node, depth)
        if [argument.coord.text for argument in node.args.exprs] == ["0"]:
            self.mentions.setdefault(start_of(name), span)
            return start_of(name)
        if name in DISTRIBUTIONS:
            note = f"give it a line of its own, with `~`, as in `k ~ {node.coord.text}`"
            fail("syntax", f"`{name}` is a distribution", span, note)
        guess = closest(name, [*FUNCTIONS, *SYNONYMS], 0.7)
        note = f"did you mean `{guess}`?" if guess else f"for a product, write `{name}*(...)`"
        fail("undeclared", f"`{name}` is not a function", span, note)

    def _call(self, name: str, wanted: int, node: Node, depth: int) -> Expression:
        if (given := len(node.args.exprs)) != wanted:
            takes = "one argument" if wanted == 1 else "two arguments"
            fail("type", f"`{node.name.name}` takes {takes}, not {given}", node.coord)
        return self._applied(name, node.args.exprs, depth)


def _number(text: str, span: Span) -> float:
    """Reads a number as a modeller means it. It is always real, so `1/2` is a half, and `010` is ten."""
    if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?f?", text, re.IGNORECASE | re.ASCII):
        value = float(text.rstrip("fF"))
    elif re.fullmatch(r"[\d.]+[^\W\d_eEuUlLxX]\w*", text):
        fail("syntax", f"`{text}` is not a number", span, "a product needs its `*`")
    else:
        value = float(literals.number(text, span)[1])
    if math.isinf(value):
        fail("type", "this number is too large", span)
    return value
