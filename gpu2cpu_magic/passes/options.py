"""What a kernel is compiled for. Each set of options gets machine code of its own."""

from dataclasses import dataclass
from typing import Literal

from ..ir.nodes import MOST_BLOCKS, Shape
from ..ir.vectors import Vectors

# For each argument that is a texture or a surface: its position, and then the first words of its descriptor.
Samplers = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, slots=True)
class Options:
    """What is known of the launch and of the CPU, and which passes the user wants."""

    block: Shape | None = None  # With None, the code works for any block shape.
    most_blocks: Shape = MOST_BLOCKS
    has_many_blocks: bool = True  # Along x: enough to fill the lanes of every core.
    no_alias: bool = False  # No array that the kernel writes overlaps another argument.
    samplers: Samplers = ()
    disabled: frozenset[str] = frozenset()  # The names of optional passes.
    resumable: bool = False  # Asks for resumable threads, even where thread loops would do.
    takes_dearer_plans: int = 0  # How many of the cheapest plans to pass over, so that tests reach the rest.
    vectors: Vectors | None = None
    observer: Literal["", "check", "profile"] = ""  # Who is told all that the kernel does.
