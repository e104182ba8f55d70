"""Turns SBML's MathML, as libSBML has parsed it, into a model's expressions.

Most elements are rows of the tables below, by how many arguments they take. A call of one of the file's own
functions is inlined.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NoReturn

import libsbml

from ...diagnostics import Span
from ...frontend.errors import Kind, fail
from ...wording import plural
from ..equations import Budget
from ..expressions import Expression, Time, apply

# For each name in scope, a function from the depth of a use to its expression. A function's argument is read
# again at each use (call by name), so the budget counts the size that the expression really has.
Names = Mapping[str, Callable[[int], Expression]]


def _over(function: str) -> Callable[[Expression], Expression]:
    """1/f(x), as sec is of cos."""
    return lambda x: apply("/", 1.0, apply(function, x))


def _of_inverse(function: str) -> Callable[[Expression], Expression]:
    """f(1/x), as arcsec is of arccos."""
    return lambda x: apply(function, apply("/", 1.0, x))


def _logarithm(base: Expression, x: Expression) -> Expression:
    return apply("log10", x) if base == 10 else apply("/", apply("log", x), apply("log", base))


def _by_type(table: Mapping[str, Any]) -> dict[int, Any]:
    """The table, with libSBML's numbers for the types of node in place of their names."""
    return {getattr(libsbml, f"AST_{name}"): row for name, row in table.items()}


CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
RECIPROCALS = dict(zip(("CSC", "SEC", "COT", "CSCH", "SECH", "COTH"), CIRCULAR, strict=True))
CONSTANTS = _by_type(
    {"CONSTANT_E": math.e, "CONSTANT_PI": math.pi, "CONSTANT_TRUE": 1.0, "CONSTANT_FALSE": 0.0}
    | {"NAME_AVOGADRO": 6.02214179e23, "NAME_TIME": Time()}  # SBML fixes the number at its value of 2006.
)
OF_ONE = _by_type({
    **{f"FUNCTION_{name.upper()}": partial(apply, name) for name in (*CIRCULAR, "exp", "floor")},
    **{f"FUNCTION_ARC{name.upper()}": partial(apply, f"a{name}") for name in CIRCULAR},
    **{f"FUNCTION_{name}": _over(function) for name, function in RECIPROCALS.items()},
    **{f"FUNCTION_ARC{name}": _of_inverse(f"a{function}") for name, function in RECIPROCALS.items()},
    "FUNCTION_ABS": partial(apply, "fabs"),
    "FUNCTION_CEILING": partial(apply, "ceil"),
    "FUNCTION_LN": partial(apply, "log"),
    "FUNCTION_FACTORIAL": lambda x: apply("round", apply("tgamma", apply("+", x, 1.0))),
    "LOGICAL_NOT": partial(apply, "!"),
    "MINUS": partial(apply, "negative"),
})  # fmt: skip
OF_TWO = _by_type({
    "DIVIDE": partial(apply, "/"),
    "POWER": partial(apply, "pow"),
    "FUNCTION_POWER": partial(apply, "pow"),
    "FUNCTION_REM": partial(apply, "fmod"),
    "FUNCTION_QUOTIENT": lambda a, b: apply("trunc", apply("/", a, b)),
    "FUNCTION_ROOT": lambda degree, x: apply("pow", x, apply("/", 1.0, degree)),
    "FUNCTION_LOG": _logarithm,
    "LOGICAL_IMPLIES": lambda a, b: apply("||", apply("!", a), b),
})  # fmt: skip
# Each with what it comes to when it has no arguments.
OF_ANY_NUMBER = _by_type({
    "TIMES": (partial(apply, "*"), 1.0),
    "LOGICAL_AND": (partial(apply, "&&"), 1.0),
    "LOGICAL_OR": (partial(apply, "||"), 0.0),
    "LOGICAL_XOR": (lambda a, b: apply("!=", apply("!", a), apply("!", b)), 0.0),
    "FUNCTION_MIN": (partial(apply, "fmin"), math.nan),
    "FUNCTION_MAX": (partial(apply, "fmax"), math.nan),
})  # fmt: skip
RELATIONS = _by_type(
    {"RELATIONAL_LT": "<", "RELATIONAL_LEQ": "<=", "RELATIONAL_GT": ">", "RELATIONAL_GEQ": ">="}
    | {"RELATIONAL_EQ": "==", "RELATIONAL_NEQ": "!="}
)


class MathReader:
    """Reads the mathematics of one element. `place` names that in messages, as in "the rule for `A`"."""

    def __init__(self, functions: Mapping[str, Any], budget: Budget, place: str, span: Span | None) -> None:
        self._functions, self._budget, self._place, self._span = functions, budget, place, span

    def read(self, node: Any, names: Names, depth: int = 0) -> Expression:
        if node is None:
            self._fail("syntax", "has no mathematics")
        self._budget.spend(depth, self._span)
        type = node.getType()
        if type in CONSTANTS:
            return CONSTANTS[type]
        if node.isNumber():
            return float(node.getValue())
        if type == libsbml.AST_NAME:
            return names[node.getName()](depth) if node.getName() in names else str(node.getName())
        if type == libsbml.AST_FUNCTION:
            return self._inlined(node, names, depth)
        if type == libsbml.AST_FUNCTION_DELAY:
            self._fail("unsupported", "has a delay, and delays are not supported")
        if type in (libsbml.AST_PLUS, libsbml.AST_MINUS) and node.getNumChildren() != 1:
            return self._sum(node, names, depth)
        children = _children(node)
        depth += max(len(children) - 1, 1)  # Any number of arguments become a chain of pairs.
        return self._applied(node, [self.read(child, names, depth) for child in children])

    def _sum(self, node: Any, names: Names, depth: int) -> Expression:
        """Reads a sum in a loop, since libSBML nests a long one to the left, two terms at a time."""
        terms: list[Expression] = []
        while node.getType() in (libsbml.AST_PLUS, libsbml.AST_MINUS) and node.getNumChildren() == 2:
            term = self.read(node.getChild(1), names, depth + 1)
            terms.append(term if node.getType() == libsbml.AST_PLUS else apply("negative", term))
            node = node.getChild(0)
        if node.getType() == libsbml.AST_MINUS and not terms:
            self._fail("syntax", f"has a `minus` of {node.getNumChildren()} arguments")
        firsts = _children(node) if node.getType() == libsbml.AST_PLUS else [node]
        terms = [self.read(first, names, depth + 1) for first in firsts] + terms[::-1]
        return apply("+", *terms) if terms else 0.0

    def _applied(self, node: Any, arguments: list[Expression]) -> Expression:
        type, count = node.getType(), len(arguments)
        if type == libsbml.AST_PLUS:
            return arguments[0]
        if function := {1: OF_ONE, 2: OF_TWO}.get(count, {}).get(type):
            return function(*arguments)
        if type in OF_ANY_NUMBER:
            function, nothing = OF_ANY_NUMBER[type]
            return reduce(function, arguments) if arguments else nothing
        if type in RELATIONS and count > 1:
            comparisons = [apply(RELATIONS[type], left, right) for left, right in pairwise(arguments)]
            return reduce(partial(apply, "&&"), comparisons)
        if type == libsbml.AST_FUNCTION_PIECEWISE:
            found = arguments.pop() if count % 2 else math.nan
            for value, condition in reversed(list(zip(arguments[::2], arguments[1::2], strict=True))):
                found = apply("?", condition, value, found)
            return found
        name = "rateOf" if type == libsbml.AST_FUNCTION_RATE_OF else node.getName() or node.getOperatorName()
        if type in OF_ONE or type in OF_TWO or type in RELATIONS:
            self._fail("syntax", f"has a `{name}` of {count} {plural(count, 'argument')}")
        self._fail("unsupported", f"uses `{name}`, which is not supported")

    def _inlined(self, node: Any, names: Names, depth: int) -> Expression:
        name, given = node.getName(), _children(node)
        if not (definition := self._functions.get(name)):
            self._fail("undeclared", f"calls `{name}`, which is not defined")
        if (wanted := definition.getNumArguments()) != len(given):
            self._fail("type", f"gives `{name}` {len(given)} arguments, but it takes {wanted}")
        parameters = [definition.getArgument(place).getName() for place in range(wanted)]
        readers = [partial(self.read, argument, names) for argument in given]
        return self.read(definition.getBody(), dict(zip(parameters, readers, strict=True)), depth + 1)

    def _fail(self, kind: Kind, problem: str) -> NoReturn:
        fail(kind, f"{self._place} {problem}", self._span)


def _children(node: Any) -> list[Any]:
    return [node.getChild(place) for place in range(node.getNumChildren())]
