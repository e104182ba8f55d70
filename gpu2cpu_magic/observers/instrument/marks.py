"""The small tools that the instrumentation passes share."""

from collections.abc import Callable, Iterable, Iterator

from ...analysis.flow import condition_of
from ...ir.nodes import Function, Op, Operand, Program
from ...passes.normalise.inline import is_library

Conditions = tuple[Operand, ...]


def add_mark(op: Op, word: str, when: object = True) -> None:
    """Marks the operation if `when` is true. Either way, the observer will hear of it."""
    op.attributes.setdefault("marks", ())
    if when:
        op.attributes["marks"] += (word,)


def replace_ops(program: Program, replacement: Callable[[Op], Iterable[Op]]) -> None:
    """Puts any number of operations in the place of each one, at every depth."""
    for region in program.regions():
        region.ops = [new for op in region.ops for new in replacement(op)]


def library_name(function: Function) -> str:
    """The name of a function of CUDA's, whichever overload it is. It is empty for one of the user's."""
    return function.name.partition(".")[0] if is_library(function) else ""


def with_conditions(ops: list[Op], conditions: Conditions = ()) -> Iterator[tuple[Op, Conditions]]:
    """Each operation at every depth, with the conditions that it is control-dependent on."""
    for op in ops:
        yield op, conditions
        inner = (*conditions, condition_of(op)) if op.code in ("if", "while") else conditions
        for region in op.regions:
            yield from with_conditions(region.ops, inner)
