"""Evaluates the condition of an `#if` ([cpp.cond]), in 64 bits. pcpp would use unbounded integers."""

from dataclasses import dataclass
from typing import NoReturn

from pycparser import c_ast, c_parser

from ...diagnostics import Span
from ...ir.arithmetic import fit
from ...ir.operations import evaluate
from ...ir.types import BOOL, I64, U64, Scalar
from ..errors import fail
from . import literals
from .tokens import Token, reject_if_stray
from .vocabulary import COMPARING, ON_INTEGERS, ON_NUMBERS, OPERATOR_WORDS

Integer = tuple[Scalar, int]  # Its type and its value.


def holds(tokens: list[Token], span: Span) -> bool:
    """Whether a condition is true. Its macros have been expanded.

    Its grammar is C's, so pycparser parses it. Its literals are C++'s, so each is handed over as a name.
    """
    operands: dict[str, Integer] = {}
    words = []
    for position, token in enumerate(tokens):
        reject_if_stray(token)
        if token.type in ("name", "number", "character") and token.value not in OPERATOR_WORDS:
            words.append(f"operand{position}")
            operands[words[-1]] = _operand(token, span)
        else:
            words.append(OPERATOR_WORDS.get(token.value, token.value))
    try:
        [declaration] = c_parser.CParser().parse(f"int condition = ({' '.join(words)});").ext
    except (c_parser.ParseError, ValueError):
        _refuse(span)
    return bool(_Evaluator(operands, span).value(declaration.init, is_used=True)[1])


def _refuse(span: Span) -> NoReturn:
    fail("preprocessor", "this condition is not an integer constant expression", span)


def _operand(token: Token, span: Span) -> Integer:
    """Any name but `true` stands for 0."""
    if token.type == "name":
        return I64, int(token.value == "true")
    read = literals.number if token.type == "number" else literals.character
    _, number = read(token.value, token.span)
    if not isinstance(number, int):
        _refuse(span)
    is_unsigned = number > I64.highest or (token.type == "number" and "u" in token.value.lower())
    return U64 if is_unsigned else I64, number


@dataclass
class _Evaluator:
    operands: dict[str, Integer]
    span: Span

    def value(self, node: c_ast.Node, is_used: bool) -> Integer:
        """An operand that `&&`, `||` or `?:` passes over still has a type, but it may divide by zero."""
        match node:
            case c_ast.ID():
                return self.operands[node.name]
            case c_ast.UnaryOp(op="+" | "-" | "~" | "!"):
                type, a = self.value(node.expr, is_used)
                result = {"+": a, "-": -a, "~": ~a, "!": not a}[node.op]
                return (I64, result) if node.op == "!" else (type, int(fit(type, result)))
            case c_ast.BinaryOp(op="&&" | "||"):
                left = bool(self.value(node.left, is_used)[1])
                is_settled = left == (node.op == "||")
                right = bool(self.value(node.right, is_used and not is_settled)[1])
                return I64, left if is_settled else right
            case c_ast.BinaryOp():
                return self._arithmetic(node, is_used)
            case c_ast.TernaryOp():
                test = bool(self.value(node.cond, is_used)[1])
                true_type, if_true = self.value(node.iftrue, is_used and test)
                false_type, if_false = self.value(node.iffalse, is_used and not test)
                type = U64 if U64 in (true_type, false_type) else I64
                return type, int(fit(type, if_true if test else if_false))
        _refuse(self.span)

    def _arithmetic(self, node: c_ast.BinaryOp, is_used: bool) -> Integer:
        type, a = self.value(node.left, is_used)
        right_type, b = self.value(node.right, is_used)
        if right_type is U64 and node.op not in ("<<", ">>"):
            type = U64
        if node.op in ("/", "%") and b == 0 and is_used:
            fail("preprocessor", "this condition divides by zero", self.span)
        operands = [fit(type, a), fit(type, b)]
        if node.op in COMPARING:
            return I64, int(evaluate(COMPARING[node.op], BOOL, type, operands))
        return type, int(evaluate((ON_NUMBERS | ON_INTEGERS)[node.op], type, type, operands))
