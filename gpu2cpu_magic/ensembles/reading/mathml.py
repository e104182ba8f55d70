"""SBML's MathML, as libSBML has parsed it, to a model's expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import Any, NoReturn

import libsbml

from ...diagnostics import Span
from ...frontend.errors import Kind, fail
from ..equations import Budget
from ..expressions import Expression, Time, call

# What each name in reach stands for, given the depth of its use. So an argument is paid for at every use.
Names = Mapping[str, Callable[[int], Expression]]


def _over(function: str) -> Callable[[Expression], Expression]:
    return lambda x: call("/", 1.0, call(function, x))


def _of_inverse(function: str) -> Callable[[Expression], Expression]:
    return lambda x: call(function, call("/", 1.0, x))


def _logarithm(base: Expression, x: Expression) -> Expression:
    return call("log10", x) if base == 10 else call("/", call("log", x), call("log", base))


def _by_type(table: Mapping[str, Any]) -> dict[int, Any]:
    return {getattr(libsbml, f"AST_{name}"): each for name, each in table.items()}


CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
RECIPROCALS = dict(zip(("CSC", "SEC", "COT", "CSCH", "SECH", "COTH"), CIRCULAR, strict=True))
CONSTANTS = _by_type(
    {"CONSTANT_E": math.e, "CONSTANT_PI": math.pi, "CONSTANT_TRUE": 1.0, "CONSTANT_FALSE": 0.0}
    | {"NAME_AVOGADRO": 6.02214179e23, "NAME_TIME": Time()}  # SBML fixes the number at its value of 2006.
)
OF_ONE = _by_type({
    **{f"FUNCTION_{name.upper()}": partial(call, name) for name in (*CIRCULAR, "exp", "floor")},
    **{f"FUNCTION_ARC{name.upper()}": partial(call, f"a{name}") for name in CIRCULAR},
    **{f"FUNCTION_{name}": _over(function) for name, function in RECIPROCALS.items()},
    **{f"FUNCTION_ARC{name}": _of_inverse(f"a{function}") for name, function in RECIPROCALS.items()},
    "FUNCTION_ABS": partial(call, "fabs"),
    "FUNCTION_CEILING": partial(call, "ceil"),
    "FUNCTION_LN": partial(call, "log"),
    "FUNCTION_FACTORIAL": lambda x: call("round", call("tgamma", call("+", x, 1.0))),
    "LOGICAL_NOT": partial(call, "!"),
    "MINUS": partial(call, "negative"),
})  # fmt: skip
OF_TWO = _by_type({
    "DIVIDE": partial(call, "/"),
    "POWER": partial(call, "pow"),
    "FUNCTION_POWER": partial(call, "pow"),
    "FUNCTION_REM": partial(call, "fmod"),
    "FUNCTION_QUOTIENT": lambda a, b: call("trunc", call("/", a, b)),
    "FUNCTION_ROOT": lambda degree, x: call("pow", x, call("/", 1.0, degree)),
    "FUNCTION_LOG": _logarithm,
    "LOGICAL_IMPLIES": lambda a, b: call("||", call("!", a), b),
})  # fmt: skip
# Each with what it comes to when it has no arguments.
OF_ANY_NUMBER = _by_type({
    "TIMES": (partial(call, "*"), 1.0),
    "LOGICAL_AND": (partial(call, "&&"), 1.0),
    "LOGICAL_OR": (partial(call, "||"), 0.0),
    "LOGICAL_XOR": (lambda a, b: call("!=", call("!", a), call("!", b)), 0.0),
    "FUNCTION_MIN": (partial(call, "fmin"), math.nan),
    "FUNCTION_MAX": (partial(call, "fmax"), math.nan),
})  # fmt: skip
RELATIONS = _by_type(
    {"RELATIONAL_LT": "<", "RELATIONAL_LEQ": "<=", "RELATIONAL_GT": ">", "RELATIONAL_GEQ": ">="}
    | {"RELATIONAL_EQ": "==", "RELATIONAL_NEQ": "!="}
)


class MathReader:
    """For the mathematics of one element, which `place` describes."""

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
            return self._expanded(node, names, depth)
        if type == libsbml.AST_FUNCTION_DELAY:
            self._fail("unsupported", "has a delay, and delays are not supported")
        if type in (libsbml.AST_PLUS, libsbml.AST_MINUS) and node.getNumChildren() != 1:
            return self._sum(node, names, depth)
        children = _children(node)
        return self._applied(
            node, [self.read(each, names, depth + max(len(children) - 1, 1)) for each in children]
        )

    def _sum(self, node: Any, names: Names, depth: int) -> Expression:
        """libSBML nests a long sum to the left, two terms at a time."""
        terms: list[Expression] = []
        while node.getType() in (libsbml.AST_PLUS, libsbml.AST_MINUS) and node.getNumChildren() == 2:
            term = self.read(node.getChild(1), names, depth + 1)
            terms.append(term if node.getType() == libsbml.AST_PLUS else call("negative", term))
            node = node.getChild(0)
        if node.getType() == libsbml.AST_MINUS and not terms:
            self._fail("syntax", f"has a `minus` of {node.getNumChildren()} arguments")
        firsts = _children(node) if node.getType() == libsbml.AST_PLUS else [node]
        return call("+", *[*(self.read(each, names, depth + 1) for each in firsts), *terms[::-1]] or [0.0])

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
            return reduce(partial(call, "&&"), (call(RELATIONS[type], *each) for each in pairwise(arguments)))
        if type == libsbml.AST_FUNCTION_PIECEWISE:
            found = arguments.pop() if count % 2 else math.nan
            for value, condition in reversed(list(zip(arguments[::2], arguments[1::2], strict=True))):
                found = call("?", condition, value, found)
            return found
        name = "rateOf" if type == libsbml.AST_FUNCTION_RATE_OF else node.getName() or node.getOperatorName()
        if type in OF_ONE or type in OF_TWO or type in RELATIONS:
            self._fail("syntax", f"has a `{name}` of {count} argument{'s' * (count != 1)}")
        self._fail("unsupported", f"uses `{name}`, which is not supported")

    def _expanded(self, node: Any, names: Names, depth: int) -> Expression:
        name, given = node.getName(), _children(node)
        if not (definition := self._functions.get(name)):
            self._fail("undeclared", f"calls `{name}`, which is not defined")
        if (wanted := definition.getNumArguments()) != len(given):
            self._fail("type", f"gives `{name}` {len(given)} arguments, but it takes {wanted}")
        own = {
            definition.getArgument(at).getName(): partial(self.read, each, names)
            for at, each in enumerate(given)
        }
        return self.read(definition.getBody(), own, depth + 1)

    def _fail(self, kind: Kind, problem: str) -> NoReturn:
        fail(kind, f"{self._place} {problem}", self._span)


def _children(node: Any) -> list[Any]:
    return [node.getChild(at) for at in range(node.getNumChildren())]
