"""The one way for a pass to rebuild a region: go through its operations, and emit new ones beside them.

    for op, rewriter in rewrite(regions):
        if op.code == "while":
            rewriter.emit(...)        # This goes before the loop.
            rewriter.erase()          # With this too, it replaces the loop.

A region gets its new list only after its last operation, so a pass must not leave that `for` early.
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
