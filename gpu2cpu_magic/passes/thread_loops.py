"""Small tools for the passes that work on `parallel threads` loops."""

from collections.abc import Iterable, Set
from typing import Any

from ..analysis.flow import free_inputs
from ..ir.builder import Builder
from ..ir.nodes import (
    THREAD_BUILTINS,
    THREAD_INDEX,
    Constant,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    regions_within,
    walk,
)
from ..ir.operations import Effect, effects
from ..ir.types import U32, PerThread, Type


def is_thread_loop(op: Op) -> bool:
    return op.code == "parallel" and op.detail == "threads"


def thread_loops(program: Program) -> list[Op]:
    return [op for op in walk(program.block_body.ops) if is_thread_loop(op)]


def block_regions(program: Program) -> list[Region]:
    """The regions that hold thread loops."""
    return [region for region in regions_within(program.block_body) if any(map(is_thread_loop, region.ops))]


def has_barrier(op: Op) -> bool:
    return bool(effects([op]) & Effect.BLOCK)


def emit_thread_loop(builder: Builder, ops: list[Op], mask: Operand | None) -> None:
    if ops:
        builder.emit("parallel", regions=[Region(ops)], detail="threads", mask=mask)


def emit_slots(builder: Builder, type: Type, name: str, *initial: Operand) -> Value:
    stem = name.partition(".")[0]
    return builder.value(
        "per_thread", PerThread(type), *initial, name=stem + ".each" if stem[:1].isalpha() else ""
    )


def in_first_thread(operand: Operand, path: list[Op], builder: Builder) -> Operand:
    """The value that `path` computes where `threadIdx.x` is 0."""
    copies: dict[Any, Operand] = {THREAD_INDEX[0]: Constant(U32, 0)}
    builder.ops += [clone(op, copies) for op in path]
    for op in builder.ops[len(builder.ops) - len(path) :]:
        op.result.name = ""
    return copies[operand]


def partition_uniform(ops: Iterable[Op], per_thread: Set[Operand] = frozenset()) -> tuple[list[Op], list[Op]]:
    """The operations that give every thread of the block the same value, and the others."""
    uniform: list[Op] = []
    others: list[Op] = []
    tainted: set[Operand] = {*THREAD_BUILTINS, *per_thread}
    for op in ops:
        if effects([op]) is Effect.NONE and tainted.isdisjoint(free_inputs([op])):
            uniform.append(op)
        else:
            others.append(op)
            tainted.update(op.results)
    return uniform, others
