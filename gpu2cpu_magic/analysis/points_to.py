"""Which allocations each pointer may point into."""

from collections import defaultdict
from enum import Enum

from ..ir.nodes import Constant, Operand, Program, Value, Variable, defined_by
from ..ir.operations import OPERATIONS, POINTER_STEPS, Effect
from ..ir.types import PerThread, is_pointer
from .flow import phi_operands


class Unknown(Enum):
    ANYWHERE = "a pointer that was made from an address, or loaded from memory"


# A kernel's parameter, a variable, the result of a `local` or an `own`, or null.
Origin = Value | Variable | Constant | Unknown


class PointsTo:
    def __init__(self, program: Program) -> None:
        self._found: dict[Operand, set[Origin]] = defaultdict(set)
        self._flows: dict[Operand, list[Operand]] = defaultdict(list)
        addressed: list[Operand] = []
        written: list[Operand] = []
        seeds: list[tuple[Operand, Origin]] = [(each, each) for each in program.kernel.body.parameters]
        for op in program.walk():
            moves: list[tuple[Operand, Operand]] = list(phi_operands(op))
            if op.code in (*POINTER_STEPS, "get", "recall"):
                moves = [(op.result, op.operands[0])]
            elif op.code == "select":
                moves = [(op.result, each) for each in op.operands[1:]]
            elif op.code == "put":
                moves = [(op.operands[0], op.operands[1])]
            elif op.code == "call":
                callee = program.functions[op.detail].body
                moves = list(zip(callee.parameters, op.operands, strict=True))
                seeds += [(each, Unknown.ANYWHERE) for each in op.results]
            elif op.code in ("local", "own"):
                seeds.append((op.result, op.result))
            elif op.code in ("load", "pointer"):
                seeds.append((op.result, Unknown.ANYWHERE))
            elif op.code in ("address", "store", "return") and op.operands:
                addressed.append(op.operands[-1])
            if OPERATIONS[op.code].effect & Effect.WRITES:
                written.append(op.operands[0])
            for target, source in moves:
                if is_pointer(target.type) or isinstance(target.type, PerThread):
                    self._flows[source].append(target)
                    if isinstance(source, Variable | Constant):
                        seeds.append((source, source))

        seeds = [(operand, origin) for operand, origin in seeds if is_pointer(operand.type)]
        self.has_unknown = any(origin is Unknown.ANYWHERE for _, origin in seeds)
        while seeds:
            operand, origin = seeds.pop()
            if origin not in self._found[operand]:
                self._found[operand].add(origin)
                seeds += [(target, origin) for target in self._flows.get(operand, ())]
        self.written = {origin for each in written for origin in self.of(each)}
        # What an unknown pointer may point into.
        self.escaped = {origin for each in addressed if self.has_unknown for origin in self.of(each)}

    def of(self, pointer: Operand) -> set[Origin]:
        if isinstance(pointer, Variable | Constant):
            return {pointer} if is_pointer(pointer.type) else set()
        # A pass may have made a step since.
        step = None if pointer in self._found else defined_by(pointer, *POINTER_STEPS)
        return self.of(step.operands[0]) if step else self._found.get(pointer, set())

    def only(self, pointer: Operand) -> Origin:
        """The one allocation that it points into, or ANYWHERE if there are several."""
        origins = self.of(pointer)
        return next(iter(origins)) if len(origins) == 1 else Unknown.ANYWHERE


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


def is_private(origin: Origin) -> bool:
    """Whether only one block can reach it, and so only one core."""
    return (
        origin.space == "shared"
        if isinstance(origin, Variable)
        else isinstance(origin, Value) and bool(origin.op)
    )
