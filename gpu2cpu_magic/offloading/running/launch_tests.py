"""The run-time tests of a nest: what could not be known about it until its launch.

The analysis leaves a condition on the sizes, and takes the arrays not to overlap. Both are tested here, with
the grid's limits. If a test fails, the nest runs sequentially, and the reason goes into the report.
"""

from collections.abc import Callable, Hashable
from functools import partial
from math import inf, prod
from typing import Any

from ...ir.nodes import MOST_BLOCKS, Shape
from ...ir.types import scalar_of
from ..analysis.algebra import Algebra
from ..analysis.dependence import Dependence, DependenceTest
from ..analysis.loops import integers_in, is_untraced
from ..analysis.nests import Axis, Nest
from ..analysis.reach import overwrites
from ..analysis.spelling import FormulaSpeller
from ..analysis.valuation import GUESSED_TRIP_COUNT, Valuation
from ..choices import Choice
from ..outline.reductions import MOST_PARTIAL_RESULTS
from .caches import BoundedCache
from .interpreter import HostInterpreter
from .memory import MirroredArray

SMALL = 300_000  # Operations. One thread is done with these before a launch has started.
MOST_ALONG_AN_AXIS = 2**31 - 1  # Threads.


class LaunchTests:
    """The tests of one nest."""

    def __init__(self, algebra: Algebra, nest: Nest) -> None:
        self.nest, self.mappings, self._algebra = nest, nest.mappings(), algebra
        root, shared = nest.root, nest.root.shared_accesses()
        self._is_traced = not any(is_untraced(access.root, root) for access in shared)
        self._roots = list({access.root: None for access in shared if not is_untraced(access.root, root)})
        self._written = {access.root for access in shared if access.is_write}
        # The answers depend only on these numbers, and on where the arrays are.
        self._fixed = [symbol for symbol in integers_in(shared) if not symbol.varies_in(root)]
        self._needs = [nest.condition(mapping) for mapping in self.mappings]
        self._answers = BoundedCache[Any](1000)

    def is_small(self, values: Valuation, is_frequent: bool = False) -> bool:
        """Whether one thread would be done before a launch had started.

        An unknown trip count is taken to be large, unless the nest is launched again and again, as the loop
        over a sparse matrix's row is.
        """
        return values.work(self.nest.root, GUESSED_TRIP_COUNT if is_frequent else inf) < SMALL

    def grid(self, choice: Choice, host: HostInterpreter, values: Valuation) -> Shape | str:
        """The grid for this choice, or else why it cannot be launched. An empty loop gives no blocks."""
        mapping, needs = self.mappings[choice.mapping], self._needs[choice.mapping]
        counts = [values.of(axis.trip_count) for axis in mapping]
        if not values.holds(needs):
            return f"`{FormulaSpeller().truth(needs)}` was false"
        trips = [max(count, 0) for count in counts if count is not None]
        last = self.nest.root_trip_count
        if len(trips) < len(counts) or (last and values.of(last) is None):
            return "its iterations could not be counted"
        if not all(trips):
            return (0, 0, 0)
        x, y, z = (-(-count // size) for count, size in zip((*trips, 1, 1), choice.block, strict=False))
        if self.nest.scalars.reductions:
            x = min(x, max(MOST_PARTIAL_RESULTS // (y * z), 1))
        threads = list(map(prod, zip((x, y, z), choice.block, strict=True)))
        if y > MOST_BLOCKS[1] or z > MOST_BLOCKS[2] or threads[0] > MOST_ALONG_AN_AXIS:
            return "it had more iterations than a grid has threads"
        if any(map(partial(_may_wrap, values), mapping, trips, threads)):
            return "a loop's counter could have overflowed in the grid's last block"
        return self._overlap(mapping, host, values) or (x, y, z)

    def _remembered(self, question: Hashable, values: Valuation, ask: Callable[[], Any]) -> Any:
        key = (question, *map(values.of_symbol, self._fixed))
        if key not in self._answers:
            self._answers[key] = ask()
        return self._answers[key]

    def _overlap(self, mapping: tuple[Axis, ...], host: HostInterpreter, values: Valuation) -> str:
        """Why the arrays' overlap forbids the launch, or else "". It does not, if no two threads meet."""
        places = {array: host.place_of(array) for array in self._roots}
        homes = [place.allocation for place in places.values()]
        if all(homes.count(places[array].allocation) == 1 for array in self._written.intersection(places)):
            return ""
        root, axes = self.nest.root, [axis for axis in self.nest.axes if axis in mapping]
        # Made-up addresses, far apart for different allocations, so that an answer holds for later calls.
        addresses = {array: (homes.index(home) << 60) + offset for array, (home, offset) in places.items()}

        def ask() -> str:
            for count, axis in enumerate(axes, 1):
                if not axis.is_promised:
                    families = [outer.loops for outer in axes[:count]]
                    answer = DependenceTest(self._algebra, root, families, values, addresses).answer()
                    if isinstance(answer, Dependence):
                        return f"its arrays overlapped, so that {answer.reason}"
                    if not values.holds(answer):
                        return "its arrays overlapped"
            return ""

        return str(self._remembered((mapping, *addresses.values()), values, ask))

    def overwrites(self, allocation: MirroredArray, host: HostInterpreter, values: Valuation) -> bool:
        """Whether the nest writes all that the call uses of it, so that it need not be uploaded."""
        roots = [root for root in self._roots if host.place_of(root).allocation is allocation]
        if not self._is_traced or len(roots) != 1 or host.place_of(roots[0]).offset:
            return False
        accesses = [access for access in self.nest.root.accesses if access.root is roots[0]]
        if not all(access.is_write for access in accesses):
            return False
        ask = partial(overwrites, accesses, len(self.nest.root.context), values, allocation.used)
        return bool(self._remembered((roots[0], allocation.used), values, ask))


def _may_wrap(values: Valuation, axis: Axis, trip_count: int, threads: int) -> bool:
    """Whether a counter could overflow in a spare thread, which works it out before it tests it."""
    for counter in (loop.counter for loop in axis.loops if loop.counter and loop.counter.can_overshoot):
        (low, high), type = values.range_of(counter.start), scalar_of(counter.symbol.type)
        farthest = trip_count + threads
        if high + farthest > type.highest if counter.direction > 0 else low - farthest < type.lowest:
            return True
    return False
