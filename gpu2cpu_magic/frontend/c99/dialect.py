"""What sequential C means differently from CUDA C++.

Its variables outside functions are the device's. It has arrays of varying length, `calloc`, looser
conversions, and no overloads of its maths: `sqrt(x)` takes a `double`, whatever `x` is.
"""

from __future__ import annotations

from typing import Any

from pycparser import c_ast

from ...diagnostics import Span
from ...ir.nodes import Region
from .. import library
from ..errors import fail, unsupported
from ..lowering.functions import Lowering
from ..lowering.statements import StatementLowerer
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.compilation import Dialect
from ..semantics.conversions import initialisation, values
from ..semantics.entities import Functions, Storage, Variable
from ..semantics.expressions import analyse, built_in, calls, intrinsics
from ..semantics.names.scopes import Scope
from ..semantics.tree import Expression
from ..syntax.declaration import Declaration
from ..syntax.nodes import Node
from . import varying_arrays

OF_INTEGERS = {"abs": c.INT, "labs": c.LONG, "llabs": c.LONG_LONG}
MEMORY = {"malloc": 1, "calloc": 2, "free": 1}  # With the number of their arguments.
ENDING = ("exit", "abort")  # They end only the call.


class SequentialC(Dialect):
    has_warnings = False

    def is_entry(self, declaration: Declaration) -> bool:
        return bool(declaration.values)

    def storage_of_global(self, type: c.CType) -> Storage:
        return "constant" if type.const else "device"

    def converts_loosely(self, source: c.CType, target: c.CType) -> bool:
        """C also converts from `void *`, to an enum, and between arrays whose lengths may or may not vary."""
        if not (isinstance(source, c.PointerTo) and isinstance(target, c.PointerTo)):
            return c.is_number(source) and c.is_number(target)
        ours, theirs = c.element_of(source.target), c.element_of(target.target)
        return c.is_void(ours) or ours.plain == theirs.plain

    def varying_array(self, element: c.CType, bound: Node, scope: Scope) -> c.CType | None:
        return varying_arrays.array_type(element, bound, scope)

    def declare_varying(self, variable: Variable, node: Node, scope: Scope) -> list[tree.Statement]:
        return varying_arrays.declare(variable, node, scope)

    def varying_size(self, type: c.CType, scope: Scope, span: Span) -> Expression | None:
        if isinstance(type, varying_arrays.VaryingArray):
            return varying_arrays.size_of(type, scope, span)
        return None

    def step(self, pointer: Expression, index: Expression, scope: Scope) -> tuple[Expression, Expression]:
        return varying_arrays.step(pointer, index, scope)

    def call(self, node: Node, scope: Scope) -> Expression | None:
        if not isinstance(node.name, c_ast.ID) or node.coord.source.is_library:
            return None
        name, span, nodes = node.name.name, node.coord, node.args.exprs
        found = scope.find(name)
        if found and not (isinstance(found, Functions) and found.is_library):
            return None
        if name in MEMORY:
            return _memory(name, analyse.arguments(nodes, scope), scope, span)
        if name in ENDING:
            trap = tree.Intrinsic(c.VOID, span, "trap", f"this calls `{name}`", [])
            return values.after(analyse.typed(nodes[0], scope), trap, scope) if nodes else trap
        if name == "fprintf" and nodes and getattr(nodes[0], "name", "") in ("stdout", "stderr"):
            return intrinsics.call("printf", nodes[1:], scope, span)
        if not isinstance(found, Functions) or not (name in OF_INTEGERS or library.find(f"{name}f")):
            return None
        widened = [_widened(name, given, scope) for given in analyse.arguments(nodes, scope)]
        return calls.free_call(found, widened, scope, span)


def _widened(name: str, argument: Expression, scope: Scope) -> Expression:
    """The argument, as the one function of that name in C takes it."""
    if c.is_number(argument.type) and (name in OF_INTEGERS or argument.type.plain == c.FLOAT):
        return initialisation.copy_initialise(OF_INTEGERS.get(name, c.DOUBLE), argument, scope)
    return argument


def _memory(name: str, arguments: list[Expression], scope: Scope, span: Span) -> Expression:
    """`malloc`, `calloc` or `free`."""
    if len(arguments) != MEMORY[name]:
        fail("type", f"`{name}` takes {'one argument' if MEMORY[name] == 1 else 'two arguments'}", span)
    if name == "free":
        if not isinstance((pointer := values.read(arguments[0], scope)).type, c.PointerTo):
            pointer = initialisation.copy_initialise(c.ANY_POINTER, pointer, scope)
        return tree.Intrinsic(c.VOID, span, "free", None, [pointer])
    size, *factors = (initialisation.copy_initialise(c.SIZE, argument, scope) for argument in arguments)
    if name == "calloc":
        total = built_in.binary("*", size, factors[0], scope, span)
        return tree.Intrinsic(c.ANY_POINTER, span, "allocate", "zeroed", [total])
    return tree.Intrinsic(c.ANY_POINTER, span, "allocate", None, [size])


class _Statements(StatementLowerer):
    """Keeps what the analysis of loops needs to know."""

    def statement(self, node: tree.Statement) -> None:
        if isinstance(node, tree.Jump) and node.word == "goto":  # That analysis does not follow jumps.
            unsupported("`goto` statements in sequential C", node.span)
        if isinstance(node, tree.Block):  # One block's operations may be shared out among several kernels.
            return self.sequence(node.statements)
        return super().statement(node)

    def loop_body(self, node: tree.Loop, attributes: dict[str, Any]) -> Region:
        """Each iteration has the variables of the body for itself."""
        declared, earlier = self.code.locals.ops, len(self.code.locals.ops)
        body = self.region(node.body)
        body.ops[:0] = declared[earlier:]
        del declared[earlier:]
        attributes["word"] = "for" if node.word == "for" else "while"
        return body


class SequentialLowering(Lowering):
    statement_lowerer = _Statements
