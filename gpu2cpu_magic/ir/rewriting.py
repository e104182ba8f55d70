"""The one way for a pass to rebuild a region: go through its operations, and emit new ones beside them.

    replacements = {}
    for op, rewriter in rewrite(program.regions()):
        if op.code == "neg":
            replacements[op.result] = rewriter.compute("sub", zero(op.result.type), op.operands[0])
            rewriter.erase()
    for function in program.all_functions:
        substitute(function.body.ops, replacements)

What is emitted goes before the current operation. Erasing that does not change the code which uses its
results: `substitute` does. A region gets its new list only after its last operation, so a pass must not leave
the `for` early.
"""

from collections.abc import Iterable, Iterator

from .builder import Builder
from .nodes import Op, Region, Value


class Rewriter(Builder):
    """A builder that stands just before the `current` operation, and gives what it emits that one's span."""

    current: Op | None = None

    def erase(self) -> None:
        """Leaves the current operation out. A pass may still put it inside something that it emits."""
        self.current = None

    def move_past(self) -> None:
        """Keeps the current operation, so that what is emitted next comes after it."""
        if self.current:
            self.ops.append(self.current)
        self.current = None


def rewrite(regions: Iterable[Region]) -> Iterator[tuple[Op, Rewriter]]:
    """Each operation that is directly in these regions, with a rewriter. One that is not erased stays."""
    for region in regions:
        rewriter = Rewriter()
        for op in region.ops:
            rewriter.current = op
            rewriter.span = op.span
            yield op, rewriter
            rewriter.move_past()
        region.ops = rewriter.ops


def take_results(op: Op) -> list[Value]:
    """Gives the operation fresh results, and returns its old ones for an `if` around it to define.

    The code that uses them then needs no change.
    """
    taken = op.results
    op.results = [Value(result.type, result.name, op) for result in taken]
    return taken
