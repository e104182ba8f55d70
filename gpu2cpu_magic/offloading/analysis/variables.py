"""The *plain* variables, which no pointer can reach, and the liveness analysis for them.

Offloading works on the IR as the front end leaves it, where each variable is a `local` with loads and stores.
A plain one is followed by its value. Any other is memory, like an array.
"""

from collections import defaultdict
from collections.abc import Iterable

from ...ir.nodes import Op, Operand, Region, Value, defined_by, walk
from ...ir.types import Array, Struct

Variables = frozenset[Operand]
NONE: Variables = frozenset()
JUMP_TARGETS = {"break": ("while", "scope"), "continue": ("while",), "return": ()}  # What catches each.


def plain_variables(ops: list[Op]) -> Variables:
    """The numbers and pointers that are declared here, and are only ever loaded and stored."""
    escaping = {operand for op in walk(ops) if op.code != "load" for operand in read_operands(op)}
    declared = (op for op in walk(ops) if op.code == "local" and op.result not in escaping)
    return frozenset(op.result for op in declared if not isinstance(op.attributes["content"], Array | Struct))


def read_operands(op: Op) -> list[Operand]:
    """Its operands, without the address that a store writes to."""
    return op.operands[1:] if op.code == "store" else op.operands


def users_in(ops: list[Op]) -> dict[Operand, list[Op]]:
    """The operations that use each value, in order."""
    users = defaultdict(list)
    for op in walk(ops):
        for operand in op.operands:
            users[operand].append(op)
    return users


def stores_in(ops: Iterable[Op]) -> list[Op]:
    return [op for op in walk(ops) if op.code == "store"]


def jumps_out_of(ops: list[Op], *codes: str) -> list[Op]:
    """The jumps of these kinds that leave the operations, and are not caught inside them."""
    found = [op for op in ops if op.code in codes]
    for op in ops:
        passing = [code for code in codes if op.code not in JUMP_TARGETS[code]]
        found += [jump for region in op.regions for jump in jumps_out_of(region.ops, *passing)]
    return found


def is_store_to(op: Op, variable: Operand) -> bool:
    return op.code == "store" and op.operands[0] is variable


def loaded_from(value: Operand | None) -> Operand | None:
    load = defined_by(value, "load")
    return load.operands[0] if load else None


def touched(ops: Iterable[Op], code: str, plain: Variables) -> list[Operand]:
    """The plain variables that these operations `load`, or `store`, in order."""
    return list({op.operands[0]: None for op in walk(ops) if op.code == code and op.operands[0] in plain})


def name_of(variable: Operand) -> str:
    """Its name in the source, without the suffix that makes it unique."""
    return getattr(variable, "name", "").partition(".")[0]


class Liveness:
    """Backward liveness analysis. `after` has the variables that are live after each operation.

    A variable is *live* where some path leads on to a load of it, with no store before that. Control flow is
    structured, so no fixed point is needed: a loop adds what one iteration reads before it writes.
    """

    def __init__(self, body: Region, plain: Variables) -> None:
        self._plain = plain
        self._needs: dict[Op, Variables] = {}
        self.after: dict[Op, Variables] = {}
        self._live_before(body.ops, NONE, {}, is_noted=True)

    def needed_by(self, ops: list[Op], wanted: Variables = NONE) -> Variables:
        """What is live at the start of a loop's body, if only `wanted` matters at its end."""
        return self._live_before(ops, wanted, {"continue": wanted})

    def _live_before(
        self, ops: list[Op], live: Variables, exits: dict[str, Variables], is_noted: bool = False
    ) -> Variables:
        """What is live before `ops`, if `live` is after them. `exits` has what is live after each jump."""
        for op in reversed(ops):
            after = live
            if op.code in JUMP_TARGETS:
                live = exits.get(op.code, NONE)
            elif op.code == "local":
                live -= {op.result}
            elif op.code == "store":
                live -= {op.operands[0]}
            elif op.code == "load" and op.operands[0] in self._plain:
                live |= {op.operands[0]}
            elif op.code == "while":
                live = self._live_before_loop(op, live, is_noted)
            elif op.regions:
                inner = exits | {"break": live} if op.code == "scope" else exits
                starts = [self._live_before(region.ops, live, inner, is_noted) for region in op.regions]
                live = NONE.union(*starts)
            if is_noted:
                self.after[op] = after
        return live

    def _live_before_loop(self, loop: Op, after: Variables, is_noted: bool) -> Variables:
        """What is live before a loop. It may not run at all, so it only adds to what is live after it."""
        test, body, step = (region.ops for region in loop.regions)
        if loop not in self._needs:
            rest = self._live_before(step, NONE, {})
            self._needs[loop] = self._live_before(test, self.needed_by(body, rest), {})
            if "body_first" in loop.attributes:
                self._needs[loop] |= self.needed_by(body)
        live = after | self._needs[loop]
        if is_noted:
            rest = self._live_before(step, live, {}, True)
            first = self._live_before(body, rest, {"break": after, "continue": rest}, True)
            self._live_before(test, first | after, {}, True)
        return live


def declared_in(ops: Iterable[Op]) -> set[Value]:
    return {op.result for op in walk(ops) if op.code == "local"}
