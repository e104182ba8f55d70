"""Lowers `goto`. The IR has no jumps, so what a `goto` may skip becomes a region, which it leaves.

Only a jump forward, to a label of a block that it is in, has that form.

    if (bad) goto done;        label name="done" {
    work();               =>     if %bad { goto name="done" }
    done: finish();              call work
                               }
                               call finish
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile

from pycparser import c_ast

from ...diagnostics import Span
from ..errors import fail, unsupported
from ..semantics.scopes import Scope
from ..syntax.nodes import Node
from . import objects
from .emitter import Emitter


@dataclass(eq=False)
class Block:
    """A list of statements, and the jumps to its labels. Positions count its operations."""

    scope: Scope
    ahead: set[str]  # Its labels that have not been reached yet.
    position: int = 0  # Of the statement that is being lowered.
    # For each label: the first statement that jumps to it, and how many variables had destructors then.
    starts: dict[str, int] = field(default_factory=dict)
    cleanups: dict[str, int] = field(default_factory=dict)


def _labels_of(node: Node) -> Iterator[str]:
    while isinstance(node, c_ast.Label):
        yield node.name
        node = node.stmt


class Jumps:
    """The labels and the `goto` statements of one function."""

    def __init__(self, code: Emitter) -> None:
        self.code, self.blocks = code, list[Block]()
        self.passed: set[str] = set()
        self.unresolved: dict[str, Span] = {}  # Jumps whose labels are in no block around them.

    @contextmanager
    def block(self, nodes: Sequence[Node]) -> Iterator[Block]:
        self.blocks.append(Block(self.code.scope, {name for node in nodes for name in _labels_of(node)}))
        yield self.blocks[-1]
        self.blocks.pop()
        if not self.blocks:
            for name, span in self.unresolved.items():
                fail("undeclared", f"this function has no label `{name}`", span)

    def goto(self, name: str, span: Span) -> None:
        if self.code.compilation.is_c:  # The analysis of its loops does not follow jumps.
            unsupported("`goto` statements in sequential C", span)
        if name in self.passed:
            unsupported("`goto` statements that jump backward", span, "write a loop instead")
        block = next((outer for outer in self.blocks if name in outer.ahead), None)
        if not block:
            self.unresolved.setdefault(name, span)
            return
        block.starts.setdefault(name, block.position)
        block.cleanups.setdefault(name, len(block.scope.cleanups))
        if left := list(takewhile(lambda scope: scope is not block.scope, self.code.scope.outward())):
            objects.run_cleanups(self.code, left[-1])
        self.code.at(span).emit("goto", name=name)

    def arrive(self, name: str, span: Span) -> None:
        """At a label, move all since the first jump to it into a `label` region."""
        code, block = self.code, self.blocks[-1]
        if name in self.passed:
            fail("type", f"this function already has a label `{name}`", span)
        if name in self.unresolved:
            unsupported("`goto` statements that jump into a block or another `case`", self.unresolved[name])
        self.passed.add(name)
        if (start := block.starts.pop(name, None)) is None:
            return
        if skipped := block.scope.cleanups[block.cleanups[name] :]:
            fail("type", f"`goto {name}` jumps past this variable, which has a destructor", skipped[0].span)
        skipped_ops = code.ops[start:]
        del code.ops[start:]
        with code.region(span) as region:
            region.ops += skipped_ops
        code.at(span).emit("label", regions=[region], name=name)
        # A jump from inside this region to a later label now comes from the region's own position.
        block.starts = {other: min(position, start) for other, position in block.starts.items()}
