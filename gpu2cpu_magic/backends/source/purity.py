"""Side-effect analysis: what calling each function may do, which decides where a call may stand."""

from enum import IntEnum

from ...ir.nodes import Function, Op, Program, defined_by, walk
from ...ir.operations import EXITS, is_pure
from ...ir.pointers import root_of


class Purity(IntEnum):
    """The most that a function does, apart from using its own variables."""

    PURE = 0
    READS = 1
    WRITES = 2  # Or has any other effect.


def purities(program: Program) -> dict[str, Purity]:
    """The purity of each function, by name. All start as pure, and worsen until nothing changes."""
    found = dict.fromkeys(program.functions, Purity.PURE)

    def of(op: Op) -> Purity:
        if op.code == "call":
            return found[op.detail]
        if op.code in ("load", "store") and op.detail != "volatile":
            if defined_by(root_of(op.operands[0]), "local"):
                return Purity.PURE
            return Purity.READS if op.code == "load" else Purity.WRITES
        is_quiet = is_pure(op) or op.regions or op.code in (*EXITS, "yield", "local")
        return Purity.PURE if is_quiet else Purity.WRITES

    def worst(function: Function) -> Purity:
        return max(map(of, walk(function.body.ops)), default=Purity.PURE)

    while (again := {name: worst(function) for name, function in program.functions.items()}) != found:
        found = again
    return found
