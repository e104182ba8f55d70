"""Points-to analysis: which allocations each pointer may point into.

    p = flag ? a : b + 4;          p points into {a, b}
    q = table[i];                  q points anywhere

It is flow-insensitive and inclusion-based, as Andersen's is. Each allocation is the *origin* of a pointer,
and origins flow along every copy of a pointer until none spreads further. Pointers in memory are not
followed: one that is loaded may point `ANYWHERE`, which includes all that has *escaped* into memory.
"""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum

from ..ir.nodes import Constant, Op, Operand, Program, Value, Variable, defined_by
from ..ir.operations import OPERATIONS, POINTER_STEPS, Effect
from ..ir.types import PerThread, is_pointer
from .flow import phi_operands


class Unknown(Enum):
    """The origin of a pointer that the analysis cannot follow."""

    ANYWHERE = "a pointer that was made from an address, loaded from memory, or given by `malloc`"


# A kernel's parameter, a variable, the result of a `local` or an `own`, or null.
Origin = Value | Variable | Constant | Unknown


class PointsTo:
    """The origins of every pointer in a program.

    `written` has those that it may write through, and `exposed` those whose addresses it stores, returns or
    takes as numbers. If it has any unknown pointer, these have `escaped`: that pointer may reach them.
    """

    def __init__(self, program: Program) -> None:
        self._found: dict[Operand, set[Origin]] = defaultdict(set)
        copies: dict[Operand, list[Operand]] = defaultdict(list)
        escaping: list[Operand] = []
        written: list[Operand] = []
        pending: list[tuple[Operand, Origin]] = [(value, value) for value in program.kernel.body.parameters]
        for op in program.walk():
            if op.code in ("local", "own"):
                pending.append((op.result, op.result))
            elif op.code in ("load", "pointer", "call", "allocate", "get_named"):
                pending += [(result, Unknown.ANYWHERE) for result in op.results]
            elif op.code in ("address", "store", "return", "put_named") and op.operands:
                escaping.append(op.operands[-1])
            if Effect.WRITES in OPERATIONS[op.code].effect or op.code == "free":
                written.append(op.operands[0])
            for target, source in _copies_made_by(op, program):
                if is_pointer(target.type) or isinstance(target.type, PerThread):
                    copies[source].append(target)
                    if isinstance(source, Variable | Constant):
                        pending.append((source, source))

        pending = [(operand, origin) for operand, origin in pending if is_pointer(operand.type)]
        self.has_unknown = any(origin is Unknown.ANYWHERE for _, origin in pending)
        while pending:
            operand, origin = pending.pop()
            if origin not in self._found[operand]:
                self._found[operand].add(origin)
                pending += [(target, origin) for target in copies.get(operand, ())]
        self.written = {origin for pointer in written for origin in self.of(pointer)}
        self.exposed = {origin for pointer in escaping for origin in self.of(pointer)}
        self.escaped = self.exposed if self.has_unknown else set()

    def of(self, pointer: Operand) -> set[Origin]:
        """The allocations that it may point into."""
        if isinstance(pointer, Variable | Constant):
            return {pointer} if is_pointer(pointer.type) else set()
        # A pass may have made a step since.
        step = None if pointer in self._found else defined_by(pointer, *POINTER_STEPS)
        return self.of(step.operands[0]) if step else self._found.get(pointer, set())

    def only(self, pointer: Operand) -> Origin:
        """The one allocation that it points into, or ANYWHERE if there are several."""
        origins = self.of(pointer)
        return next(iter(origins)) if len(origins) == 1 else Unknown.ANYWHERE


def _copies_made_by(op: Op, program: Program) -> Iterable[tuple[Operand, Operand]]:
    """Pairs of a target and a source, where the target may point into whatever the source does."""
    if op.code in (*POINTER_STEPS, "get", "recall"):
        return [(op.result, op.operands[0])]
    if op.code == "select":
        return [(op.result, choice) for choice in op.operands[1:]]
    if op.code == "put":
        return [(op.operands[0], op.operands[1])]
    if op.code == "call":
        pairs = list(zip(program.functions[op.detail].body.parameters, op.operands, strict=True))
        if original := op.attributes.get("version_of"):  # It may hand all but its mask on to that.
            pairs += zip(program.functions[original].body.parameters, op.operands[1:], strict=True)
        return pairs
    return phi_operands(op) if op.regions else ()


def size_of(origin: Origin) -> int | None:
    """The size in bytes of an allocation, if the launch does not decide it."""
    if isinstance(origin, Variable) and not origin.is_dynamic:
        return origin.content.size
    if isinstance(origin, Value) and origin.op:
        if origin.op.code == "local":
            return int(origin.op.attributes["content"].size)
        slots = origin.op.operands[0].type
        assert isinstance(slots, PerThread)
        return slots.element.size
    return None


def is_local(origin: object) -> bool:
    """Whether it is one thread's own variable."""
    return isinstance(origin, Value) and origin.op is not None


def is_private(origin: Origin) -> bool:
    """Whether only one block can reach it, and so only one core."""
    return is_local(origin) or (isinstance(origin, Variable) and origin.space == "shared")
