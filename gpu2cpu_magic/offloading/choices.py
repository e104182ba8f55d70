"""Where a task may run, and in blocks of what shape."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from ..ir.nodes import Shape
from ..ir.types import target_of
from ..runtime.shapes import MOST_SHARED_BYTES
from .analysis.nests import Nest
from .outline.tasks import Task, Tasks

# By the number of axes. The first is the usual one, and each suits a GPU too.
BLOCKS: dict[int, tuple[Shape, ...]] = {
    1: ((256, 1, 1), (1024, 1, 1), (64, 1, 1)),
    2: ((64, 4, 1), (16, 32, 1), (256, 1, 1), (32, 8, 1), (128, 8, 1), (16, 64, 1)),
    3: ((64, 4, 1), (32, 4, 2), (128, 2, 4), (32, 8, 4)),
}
ONE_WARP: Shape = (32, 1, 1)


class Choice(NamedTuple):
    """One way to run a task."""

    target: str
    mapping: int = 0  # Which of `Nest.mappings`.
    block: Shape = (1, 1, 1)


SEQUENTIAL = Choice("sequential")  # On one thread of the CPU.
INSIDE = Choice("host")  # The host runs its control flow, and the tasks inside it have their own choices.


@dataclass(frozen=True, slots=True)
class Planned:
    """A function, with a choice for each nest. `origin` is a sentence that says where those come from."""

    tasks: Tasks
    choices: dict[Task, Choice]
    origin: str


def choices_for(nest: Nest, target: str, mapping: int = 0) -> list[Choice]:
    """The block shapes worth trying, with the usual one first. Its reductions must fit in shared memory."""
    if not mapping and nest.root.directive and (given := nest.root.directive.block):
        x, y, z = (*given, 1, 1)[:3]
        return [Choice(target, 0, (x, y, z))]
    per_thread = sum(target_of(variable.type).size for variable in nest.scalars.reductions)
    shapes = BLOCKS[len(nest.mappings()[mapping])]
    blocks = [block for block in shapes if prod(block) * per_thread <= MOST_SHARED_BYTES]
    return [Choice(target, mapping, block) for block in blocks or [ONE_WARP]]
