"""Small tools for the passes that work on *thread loops*, which the IR writes as `parallel threads`."""

from ..ir.builder import Builder
from ..ir.nodes import Op, Operand, Program, Region, Value, regions_within, walk
from ..ir.operations import Effect, effects
from ..ir.types import PerThread, Type


def is_thread_loop(op: Op) -> bool:
    return op.code == "parallel" and op.detail == "threads"


def thread_loops(program: Program) -> list[Op]:
    return [op for op in walk(program.block_body.ops) if is_thread_loop(op)]


def block_regions(program: Program) -> list[Region]:
    """The regions that hold thread loops."""
    return [region for region in regions_within(program.block_body) if any(map(is_thread_loop, region.ops))]


def thread_regions(program: Program) -> list[Region]:
    """The regions inside thread loops, each before those that it contains."""
    return [region for loop in thread_loops(program) for region in regions_within(loop.regions[0])]


def has_barrier(op: Op) -> bool:
    """Whether it is a barrier, or has one inside."""
    return bool(effects([op]) & Effect.BLOCK)


def emit_thread_loop(builder: Builder, ops: list[Op], mask: Operand | None) -> None:
    """Emits a thread loop around the operations, if there are any."""
    if ops:
        builder.emit("parallel", regions=[Region(ops)], detail="threads", mask=mask)


def emit_slots(builder: Builder, type: Type, name: str, *initial: Operand) -> Value:
    """Emits a slot for each thread, in which a value can last from one thread loop to the next."""
    stem = name.partition(".")[0]
    slots_name = f"{stem}.each" if stem[:1].isalpha() else ""
    return builder.value("per_thread", PerThread(type), *initial, name=slots_name)
