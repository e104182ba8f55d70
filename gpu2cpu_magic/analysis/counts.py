"""A few numbers that sum a program up, for watching how the passes change it."""

from ..ir.nodes import Program
from ..ir.types import PerThread, lane_count


def counts(program: Program) -> dict[str, int]:
    """Counts the program's operations, barriers and so on. The keys are the explorer's labels."""
    ops = [op for op in program.walk() if op.code != "yield"]
    types = [result.type for op in ops for result in op.results]
    return {
        "operations": len(ops),
        "thread loops": sum(op.code == "parallel" and op.detail == "threads" for op in ops),
        "barriers": sum(op.code == "barrier" and op.detail == "block" for op in ops),
        "bytes kept per thread": sum(type.element.size for type in types if isinstance(type, PerThread)),
        "shared bytes": sum(array.content.size for array in program.variables() if array.space == "shared"),
        "lanes": max(map(lane_count, types), default=0),
    }
