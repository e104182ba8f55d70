"""Prints typed trees, for the explorer. A line is a node and its type, with its operands indented below.

x = x * n;        assign : float &
                    x : float &
                    * : float
                      read(x) : float
                      convert(read(n)) : float
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ...ir.printer import Line
from . import c_types as c
from . import tree

INDENT = "  "
DEEPEST_INDENT = 40
# The word for each node that has only its operands to show.
WORDS: dict[type, str] = {
    tree.Read: "read", tree.Decay: "decay", tree.AddressOf: "address", tree.Dereference: "pointee",
    tree.Convert: "convert", tree.Retype: "retype", tree.Rebase: "rebase", tree.Subscript: "subscript",
    tree.Conditional: "choose", tree.Assign: "assign", tree.CallThrough: "call_through", tree.Zero: "zero",
    tree.Temporary: "temporary", tree.Aggregate: "parts", tree.AfterStatements: "statements",
}  # fmt: skip


class Listing:
    """The lines of some functions' trees, made only when they are read. A pickle leaves them out."""

    def __init__(self, functions: Sequence[tree.Function]) -> None:
        self._functions = functions

    def __iter__(self) -> Iterator[Line]:
        for position, function in enumerate(self._functions):
            yield from [Line("")] if position else []
            yield from _function(function)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def _function(function: tree.Function) -> Iterator[Line]:
    routine = function.routine
    parameters = ", ".join(parameter.type.declaring(parameter.name) for parameter in function.parameters)
    word = "kernel" if routine.is_kernel else "implicit function" if routine.is_defaulted else "function"
    yield Line(f"{word} {routine.title}({parameters}) : {routine.returns}", function.span)
    pending: list[tuple[tree.Node | Line, int]] = [(function.body, 1)]
    while pending:
        node, depth = pending.pop()
        text, children = (node.text, []) if isinstance(node, Line) else _describe(node)
        if text:
            yield Line(INDENT * min(depth, DEEPEST_INDENT) + text, node.span)
        inner = depth + 1 if text else depth
        pending += [(child, depth if isinstance(child, Line) else inner) for child in reversed(children)]


def _titled(title: str, block: tree.Block) -> list[tree.Node | Line]:
    return [Line(title, block.span), block] if block.statements else []


def _describe(node: tree.Node) -> tuple[str, Sequence[tree.Node | Line]]:
    """A node's own line, if it has one, and what comes under it. A `Line` among those is not indented."""
    match node:
        case tree.Expression():
            short = _short(node)
            operands = [] if short else tree.children(node)
            return f"{short or _word(node)} : {tree.declared_type(node)}", operands
        case tree.Declare(variable=variable, value=value):
            initialiser = [] if tree.does_nothing(value) else [value]
            return f"declare {variable.type.declaring(variable.name)}", initialiser
        case tree.If():
            return "if", [node.test, Line("then", node.span), node.if_true, *_titled("else", node.if_false)]
        case tree.Loop():
            title = "while, after the body" if node.word == "do" else "while"
            return title, [node.test, Line("do", node.span), node.body, *_titled("step", node.step)]
        case tree.Switch():
            return "switch", [node.subject, node.body]
        case tree.Label(name=name):
            return f"label {name}", []
        case tree.Jump(word=word, label=label):
            return f"{word} {label.name}" if label else word, tree.children(node)
    return "", tree.children(node)


def _short(node: tree.Expression) -> str:
    """A leaf with any conversions around it, such as `convert(read(i))`. It is empty for anything larger."""
    match node:
        case tree.Literal(origin=origin, value=value):
            name = getattr(origin, "name", origin)
            if node.type == c.BOOL:
                text = str(bool(value)).lower()
            else:
                text = f"{value:.9g}" if node.type == c.FLOAT else str(value)
            return f"{text} ({name})" if name else text
        case tree.String(text=content):
            return '"' + repr(content)[2:-1] + '"'
        case tree.Name(variable=variable):
            return variable.name or "(hidden)"
        case tree.Coordinate(builtin=builtin):
            return builtin.name
        case tree.FunctionName(routine=routine):
            return routine.title
        case tree.Member(operand=owner, member=member) if not member.is_base:
            return (inner := _short(owner)) and f"{inner}.{member.name}"
        case tree.Read() | tree.Decay() | tree.AddressOf() | tree.Dereference() | tree.Convert():
            return (inner := _short(node.operand)) and f"{_word(node)}({inner})"
    return ""


def _word(node: tree.Expression) -> str:
    match node:
        case tree.Binary(symbol=symbol) | tree.Prefix(symbol=symbol):
            return symbol
        case tree.Update(symbol=symbol):
            return f"{symbol}=" if node.is_object else f"{symbol}=, giving the old value"
        case tree.Call(routine=routine):
            return f"call {'virtual ' if node.is_virtual else ''}{routine}"
        case tree.Construct(routine=routine):
            return f"construct {routine}"
        case tree.Destroy(routine=routine):
            return f"destroy {routine}"
        case tree.Member(member=member):
            return "base" if member.is_base else f"member {member.name}"
        case tree.Initialise(path=path):
            return f"initialise {'.'.join(member.name for member in path)}".rstrip()
        case tree.Intrinsic(operation=operation):
            return operation
        case tree.Let(variable=variable):
            return f"let {variable.name}"
        case tree.Repeat(index=index):
            return f"repeat {index.name}"
        case tree.Temporary(destructor=destructor) if destructor:
            return f"temporary, destroyed {'with its reference' if node.variable else 'after the statement'}"
        case tree.Read() if not c.is_scalar(node.type):
            return "copy"
    return WORDS[type(node)]
