"""What could not be known about a nest until its launch."""

from collections.abc import Callable, Hashable
from math import inf, prod
from typing import Any

from ...ir.nodes import MOST_BLOCKS, Shape
from ...ir.types import Scalar, scalar_of
from ..analysis.dependence import Dependence, Question
from ..analysis.facts import is_private, is_untraced
from ..analysis.nests import Axis, Nest, Nests
from ..analysis.polynomials import with_parts
from ..analysis.reach import overwrites
from ..analysis.spelling import Speller
from ..analysis.values import UNCOUNTED_ROUNDS, Values
from ..choices import Choice
from ..outline.reductions import MOST_PARTS
from .host import Host
from .memory import Allocation

SMALL = 300_000  # Operations. One thread is done with these before a launch has started.
MOST_ALONG_AN_AXIS = 2**31 - 1  # Threads.
MOST_REMEMBERED = 1000


class Conditions:
    def __init__(self, nests: Nests, nest: Nest) -> None:
        self.nest, self.mappings, self._algebra, root = (
            nest,
            nest.mappings(),
            nests.findings.algebra,
            nest.root,
        )
        shared = [each for each in root.accesses if not is_private(each.root, root)]
        self._is_traced = not any(is_untraced(each.root, root) for each in shared)
        self._roots = list({each.root: None for each in shared if not is_untraced(each.root, root)})
        self._written = {each.root for each in shared if each.is_write}
        parts = (one for each in shared for part in (each.offset, *each.facts) for one in with_parts(part))
        self._fixed = [
            each
            for each in dict.fromkeys(parts)
            if isinstance(each.type, Scalar) and not each.varies_in(root)
        ]
        self._needs = [nest.condition(each) for each in self.mappings]
        self._answers: dict[Hashable, Any] = {}

    def is_small(self, values: Values, is_frequent: bool = False) -> bool:
        """Unknown rounds may be many, unless it is launched again and again, as a sparse matrix's row is."""
        return values.work(self.nest.root, UNCOUNTED_ROUNDS if is_frequent else inf) < SMALL

    def grid(self, choice: Choice, host: Host, values: Values) -> Shape | str:
        """Or why this launch cannot be made. It has no blocks if the loops have no rounds."""
        mapping, needs = self.mappings[choice.mapping], self._needs[choice.mapping]
        counts = [values.of(each.rounds) for each in mapping]
        if not values.holds(needs):
            return f"`{Speller().truth(needs)}` was false"
        rounds = [max(each, 0) for each in counts if each is not None]
        if len(rounds) < len(counts) or (self.nest.root_rounds and values.of(self.nest.root_rounds) is None):
            return "its iterations could not be counted"
        if not all(rounds):
            return (0, 0, 0)
        x, y, z = (-(-each // size) for each, size in zip((*rounds, 1, 1), choice.block, strict=False))
        if self.nest.scalars.reductions:
            x = min(x, max(MOST_PARTS // (y * z), 1))
        threads = list(map(prod, zip((x, y, z), choice.block, strict=True)))
        if y > MOST_BLOCKS[1] or z > MOST_BLOCKS[2] or threads[0] > MOST_ALONG_AN_AXIS:
            return "it had more iterations than a grid has threads"
        if any(_may_wrap(*each, values) for each in zip(mapping, rounds, threads, strict=False)):
            return "a counter came too near the end of its type"
        return self._overlap(mapping, host, values) or (x, y, z)

    def _remembered(self, question: Hashable, values: Values, ask: Callable[[], Any]) -> Any:
        if (key := (question, *map(values.of_symbol, self._fixed))) not in self._answers:
            if len(self._answers) > MOST_REMEMBERED:
                self._answers.clear()
            self._answers[key] = ask()
        return self._answers[key]

    def _overlap(self, mapping: tuple[Axis, ...], host: Host, values: Values) -> str:
        """Arrays may overlap, as long as no two threads meet in them."""
        places = {each: host.place_of(each) for each in self._roots}
        homes = [each.allocation for each in places.values()]
        if all(homes.count(each.allocation) == 1 for root, each in places.items() if root in self._written):
            return ""
        axes = [each for each in self.nest.axes if each in mapping]
        addresses = {
            root: (homes.index(each.allocation) << 60) + each.offset for root, each in places.items()
        }

        def ask() -> str:
            for count, axis in enumerate(axes, 1):
                if not axis.is_promised:
                    families = [each.loops for each in axes[:count]]
                    answer = Question(self._algebra, self.nest.root, families, values, addresses).answer()
                    if isinstance(answer, Dependence):
                        return f"its arrays overlapped, so that {answer.reason}"
                    if not values.holds(answer):
                        return "its arrays overlapped"
            return ""

        reason: str = self._remembered((mapping, *addresses.values()), values, ask)
        return reason

    def overwrites(self, allocation: Allocation, host: Host, values: Values) -> bool:
        """Whether its old content need not be uploaded."""
        root, roots = (
            self.nest.root,
            [each for each in self._roots if host.place_of(each).allocation is allocation],
        )
        if not self._is_traced or len(roots) != 1 or host.place_of(roots[0]).offset:
            return False
        accesses = [each for each in root.accesses if each.root is roots[0]]
        return all(each.is_write for each in accesses) and self._remembered(
            (roots[0], allocation.used),
            values,
            lambda: overwrites(accesses, len(root.context), values.of_symbol, allocation.used),
        )


def _may_wrap(axis: Axis, rounds: int, threads: int, values: Values) -> bool:
    """A thread works out a counter before it tests it."""
    for counter in (each.counter for each in axis.loops if each.counter and each.counter.can_overshoot):
        (low, high), type = values.range_of(counter.start), scalar_of(counter.symbol.type)
        farthest = rounds + threads
        if high + farthest > type.highest if counter.direction > 0 else low - farthest < type.lowest:
            return True
    return False
