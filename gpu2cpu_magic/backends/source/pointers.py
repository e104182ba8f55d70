"""A points-to analysis on the tree: where each pointer variable may lead, and which are written through.

OpenCL needs this to name each pointer's memory, Python to find its array, and C to write `const`. Like
Andersen's analysis, it ignores the order of statements: `p = q + 1` anywhere says that `p` may lead wherever
`q` may, and a call says the same of a parameter and its argument. It does not follow pointers through memory.
"""

from collections import defaultdict
from collections.abc import Mapping

from ...ir.types import Pointer
from .preparing import SourceForm
from .tree import Expression, Name, Node, SourceFunction, node_of, nodes_in, parts_in, statements_in

Source = Name | None  # None is a pointer from memory, from a number or from a call.


def sources_of(pointer: Expression) -> list[Source]:
    """The variables that a pointer is a step from, or is the address of. A null pointer has none."""
    if choice := node_of(pointer, "choice"):
        return sources_of(choice.operands[1]) + sources_of(choice.operands[2])
    if cast := node_of(pointer, "cast"):
        return sources_of(cast.operands[0])
    if address := node_of(pointer, "address_of", "start"):
        return holders_of(address.operands[0])
    if isinstance(pointer, Name):
        return [pointer]
    return [None] if isinstance(pointer, Node) else []


def holders_of(place: Expression) -> list[Source]:
    """The variable that a place is part of, or the pointers that it is behind."""
    while node := node_of(place, "member", "volatile"):
        place = node.operands[0]
    node = node_of(place, "at", "deref")
    return sources_of(node.operands[0]) if node else [place if isinstance(place, Name) else None]


class PointerFlow:
    """Which variables each pointer is assigned from, in these routines, which are keyed as calls name them.

    `written` has every source through which something may be stored, and which so cannot be `const`.
    """

    def __init__(self, routines: Mapping[str, SourceFunction]) -> None:
        self._flows: dict[Source, list[Source]] = defaultdict(list)
        written: list[Source] = []
        for routine in routines.values():
            for statement in statements_in(routine.body):
                target, value = statement.target, statement.value
                if target and not isinstance(target, Name):
                    written += holders_of(target)
                if value and isinstance(value.type, Pointer):
                    if isinstance(target, Name) and not target.variable:
                        self._flows[target] += sources_of(value)
                    else:  # It is stored or returned, and we lose track of it.
                        written += sources_of(value)
            for node in nodes_in(routine.body, "call", "atomic", "address_of", "launch", "free"):
                callee = routines.get(node.detail) if node.code == "call" else None
                for position, operand in enumerate(node.operands):
                    if not isinstance(operand.type, Pointer):
                        continue
                    if callee:
                        self._flows[callee.parameters[position]] += sources_of(operand)
                    elif not node.detail.startswith("__ld"):  # `__ldg` and its kin only read.
                        written += sources_of(operand)
        self.written = self._reached(written)

    def _reached(self, start: list[Source]) -> dict[Source, None]:
        """These sources and all that flow into them, in the order of a breadth-first search."""
        found = dict.fromkeys(start)
        pending = list(found)
        for source in pending:
            pending += [new for new in self._flows.get(source, ()) if new not in found]
            found.update(dict.fromkeys(self._flows.get(source, ())))
        return found

    def roots(self, sources: list[Source]) -> list[Source]:
        """The arrays and the parameters that these sources may lead to, past any pointer variables."""
        return [root for root in self._reached(sources) if not root or not is_pointer_variable(root)]


def is_pointer_variable(name: Name) -> bool:
    return isinstance(name.type, Pointer) and name.kind in ("local", "value", "slot")


def refuse_pointers_in_memory(routine: SourceFunction, form: SourceForm) -> None:
    """Refuses a pointer that is kept in memory or made from a number, as we cannot follow it."""
    for part in parts_in(routine.body):
        address = node_of(part, "address_of")
        held = address.operands[0] if address else part
        is_in_memory = address or node_of(part, "at", "deref", "member", "pointer")
        if isinstance(held.type, Pointer) and (is_in_memory or (isinstance(part, Name) and part.variable)):
            span = held.span if isinstance(held, Name | Node) else None
            form.refuse("pointers that are kept in memory or made from numbers", span or routine.span)
