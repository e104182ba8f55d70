"""Evaluates the condition of an `#if` ([cpp.cond]), in 64 bits. pcpp would use unbounded integers."""

from typing import NoReturn

from pycparser import c_ast

from ...diagnostics import CompileError, Span
from ...ir.arithmetic import fit
from ...ir.operations import evaluate
from ...ir.types import BOOL, I64, U64, Scalar
from ..errors import fail
from ..syntax import literals
from ..syntax.nodes import Node, Using
from ..syntax.parser import parse_expression
from ..syntax.vocabulary import COMPARING, ON_INTEGERS, ON_NUMBERS, OPERATOR_WORDS
from .tokens import Token, reject_if_stray


class _NoNames:
    """The parser's `OuterNames` for a condition, in which nothing is declared."""

    def is_type(self, name: str) -> bool:
        return False

    is_declared = is_template = may_be_template = is_type

    def with_used(self, used: Using) -> "_NoNames":
        return self

    def obstacle(self, name: str) -> str:
        return ""

    def refuse(self, name: str, span: Span) -> NoReturn:
        _refuse(span)


def _refuse(span: Span) -> NoReturn:
    fail("preprocessor", "this condition is not an integer constant expression", span)


def holds(tokens: list[Token], span: Span) -> bool:
    """Whether a condition is true. Its macros have been expanded, and any name but `true` stands for 0."""
    numbers = []
    for token in tokens:
        reject_if_stray(token)
        is_name = token.type == "name" and token.value not in OPERATOR_WORDS
        numbers.append(Token("number", str(int(token.value == "true")), token.span) if is_name else token)
    try:
        tree = parse_expression(numbers, _NoNames()) if numbers else _refuse(span)
    except CompileError:
        _refuse(span)
    return bool(_value(tree, is_used=True)[1])


def _value(node: Node, is_used: bool) -> tuple[Scalar, int]:
    """The type and the value of an expression.

    An operand that `&&`, `||` or `?:` passes over still has a type, but it may divide by zero.
    """
    match node:
        case c_ast.Constant(type="number" | "character"):
            read = literals.number if node.type == "number" else literals.character
            _, number = read(node.value, node.coord)
            if isinstance(number, int):
                is_unsigned = number > I64.highest or (node.type == "number" and "u" in node.value.lower())
                return U64 if is_unsigned else I64, number
        case c_ast.UnaryOp(op="+" | "-" | "~" | "!"):
            type, a = _value(node.expr, is_used)
            result = {"+": a, "-": -a, "~": ~a, "!": not a}[node.op]
            return (I64, result) if node.op == "!" else (type, int(fit(type, result)))
        case c_ast.BinaryOp(op="&&" | "||"):
            left = bool(_value(node.left, is_used)[1])
            is_settled = left == (node.op == "||")
            right = bool(_value(node.right, is_used and not is_settled)[1])
            return I64, left if is_settled else right
        case c_ast.BinaryOp():
            return _arithmetic(node, is_used)
        case c_ast.TernaryOp():
            test = bool(_value(node.cond, is_used)[1])
            true_type, if_true = _value(node.iftrue, is_used and test)
            false_type, if_false = _value(node.iffalse, is_used and not test)
            type = U64 if U64 in (true_type, false_type) else I64
            return type, int(fit(type, if_true if test else if_false))
    _refuse(node.coord)


def _arithmetic(node: Node, is_used: bool) -> tuple[Scalar, int]:
    type, a = _value(node.left, is_used)
    right_type, b = _value(node.right, is_used)
    if right_type is U64 and node.op not in ("<<", ">>"):
        type = U64
    if node.op in ("/", "%") and b == 0 and is_used:
        fail("preprocessor", "this condition divides by zero", node.coord)
    operands = [fit(type, a), fit(type, b)]
    if node.op in COMPARING:
        return I64, int(evaluate(COMPARING[node.op], BOOL, type, operands))
    return type, int(evaluate((ON_NUMBERS | ON_INTEGERS)[node.op], type, type, operands))
