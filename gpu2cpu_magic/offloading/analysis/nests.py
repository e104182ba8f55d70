"""Decides which loops become kernels, and which of their loops become `x`, `y` and `z`.

The search goes from the outermost loop inward. A loop can be an *axis* of the grid if it has a trip count,
its variables can be privatised or reduced, and it passes the dependence test.

A thread runs the whole of a *nest*, but only its own iteration of each loop that is on an axis. Loops whose
counters have one name can share an axis, and a serial loop can be around them. So an imperfect nest becomes
one kernel, with no need for loop interchange or fission:

    for (i...) {                          i = y; j = x;
        for (j...) c[i][j] = 0;           c[i][j] = 0;
        for (k...)                   =>   for (k...)
            for (j...) c[i][j] += ...         c[i][j] += ...
    }
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import prod

from ...diagnostics import CompileError, Diagnostic
from ...ir.nodes import MOST_THREADS, Op, Operand, Program, Variable, defined_by, walk
from ...wording import counted
from .dependence import Dependence, DependenceTest
from .formulas import ALWAYS, NEVER, all_of, at_most
from .loops import MOST_PRIVATE_BYTES, Loop, counter_of, is_private, is_untraced
from .polynomials import Formula, Polynomial, Symbol, symbols_in, varies_in
from .scalars import ScalarRoles, classify_scalars
from .symbolic_execution import FunctionSummary
from .variables import Liveness, declared_in, name_of, plain_variables, stores_in, touched

FEWEST_ITERATIONS = 8  # Of a loop that is worth an axis beside another.


@dataclass(frozen=True, slots=True, eq=False)
class Axis:
    """One dimension of a grid. The n-th thread along it runs the n-th iteration of each of `loops`."""

    loops: tuple[Loop, ...]
    counts: tuple[Polynomial, ...]  # A bound on each loop's trip count. It may be negative, for none.
    trip_count: Polynomial  # The largest of those.
    condition: Formula  # What must hold at the launch.
    is_promised: bool  # Whether a directive has taken the place of the dependence test.


@dataclass(eq=False, slots=True)
class Nest:
    """A loop that becomes a kernel, with the loops in it that are spread over the grid."""

    root: Loop
    axes: list[Axis]  # From the outermost.
    x: Axis
    scalars: ScalarRoles
    private_arrays: list[Operand]
    root_trip_count: Polynomial | None  # Only if the root's counter is used afterwards.

    @property
    def is_promised(self) -> bool:
        return any(axis.is_promised for axis in self.axes)

    def mappings(self) -> list[tuple[Axis, ...]]:
        """The ways to lay it on a grid, each as its axes for `x`, `y` and `z`.

        The first is the usual one. A second has only the outermost axis.
        """
        whole = (self.x, *(axis for axis in reversed(self.axes) if axis is not self.x))
        is_fixed = self.root.directive and self.root.directive.block
        return [whole] if is_fixed or len(whole) == 1 else [whole, (self.axes[0],)]

    def condition(self, mapping: Sequence[Axis]) -> Formula:
        """What must hold at the launch, for that mapping to be right."""
        needs = [self.root.counter.needs] if self.root.counter else []
        return all_of(*needs, *(axis.condition for axis in self.axes if axis in mapping))


class Nests:
    """The nests of one function, in `found`. `reasons` says why each loop outside them stays serial."""

    def __init__(self, program: Program, summary: FunctionSummary) -> None:
        self._algebra = summary.algebra
        self.plain = plain_variables(program.kernel.body.ops)
        self.liveness = Liveness(program.kernel.body, self.plain)
        self.loops = {loop.op: loop for loop in summary.all_loops() if loop.is_own}
        self.found: dict[Op, Nest] = {}
        self.reasons: dict[Loop, str] = {}
        self._scalars = {
            loop: classify_scalars(loop, program, self.plain, self.liveness) for loop in self.loops.values()
        }
        for loop in summary.loops:
            self._search(loop)

    def _search(self, loop: Loop) -> None:
        """Makes a nest of the loop, or else looks for nests inside it."""
        if not loop.is_own:
            return
        marked = [inner for inner in loop.descendants()[1:] if inner.is_own and inner.directive]
        if marked and not loop.directive:
            self.reasons[loop] = f"it holds the loop on line {marked[0].line}, which you have made a kernel"
        elif nest := self._nest_at(loop):
            self.found[loop.op] = nest
            return
        for child in loop.children:
            self._search(child)

    def reason_for(self, loop: Loop) -> str:
        """Why the loop could not be a kernel by itself. Empty if it could."""
        if loop not in self.reasons:
            axis = self._axis(loop, [], (loop,))
            self.reasons[loop] = axis if isinstance(axis, str) else ""
        return self.reasons[loop]

    def _nest_at(self, root: Loop) -> Nest | None:
        """The nest with this root. A serial root will do, if no two threads ever meet in it."""
        first, scalars = self._axis(root, [], (root,)), self._scalars[root]
        self.reasons[root] = first if isinstance(first, str) else ""
        if isinstance(first, str) and root.directive:
            message = f"this loop cannot become a kernel: {first}"
            raise CompileError(Diagnostic(message, root.op.span, "serial"))
        axes = [] if isinstance(first, str) else [first]
        if not axes and (root.obstacles or scalars.obstacles or scalars.reductions or scalars.last):
            return None
        while not scalars.last and (axis := self._next_axis(root, axes)):
            axes.append(axis)
        if not axes:
            return None
        locality = partial(_locality, root)
        x = max(reversed(axes), key=locality)
        if len(axes) > 3:  # Keep the outer two, and `x` if it is still parallel without those between.
            third = self._axis(root, axes[:2], x.loops) if x not in axes[:3] else axes[2]
            axes[2:] = [axes[2] if isinstance(third, str) else third]
            x = max(reversed(axes), key=locality)
        _check_block(root, len(axes))
        assert root.counter
        is_live = root.counter.variable in self.liveness.after[root.op]
        trip_count = self._max_trip_count(root, root) if is_live else None
        return Nest(root, axes, x, scalars, _private_arrays(root), trip_count)

    def _next_axis(self, root: Loop, axes: list[Axis]) -> Axis | None:
        """An axis inside the last one. A candidate is the outermost loops whose counters have one name."""
        by_name: dict[str, list[Loop]] = defaultdict(list)
        for outer in axes[-1].loops if axes else (root,):
            for loop in outer.descendants()[1:]:
                if loop.is_own and loop.counter:
                    by_name[name_of(loop.counter.variable)].append(loop)
        for alike in by_name.values():
            family = tuple(loop for loop in alike if not any(outer in alike for outer in loop.nesting[:-1]))
            axis = self._axis(root, axes, family)
            if not isinstance(axis, str):
                is_short = (axis.trip_count.constant or FEWEST_ITERATIONS) < FEWEST_ITERATIONS
                if not is_short or any(loop.directive for loop in family):
                    return axis
        return None

    def _axis(self, root: Loop, outer: list[Axis], family: tuple[Loop, ...]) -> Axis | str:
        """These loops as the next axis inside `outer`, or else why they cannot be."""
        is_promised = len(family) == 1 and _is_promised(family[0], root, outer)
        if reason := next(self._obstacles(root, family, is_promised), ""):
            return reason
        counts = [self._max_trip_count(loop, root) for loop in family]
        workspaces = () if outer else root.workspaces.values()
        needs = all_of(*(loop.counter.needs for loop in family if loop.counter))
        needs = all_of(needs, *(at_most(size, MOST_PRIVATE_BYTES) for size in workspaces))
        if None in counts or varies_in(needs, root) or needs == NEVER:
            return "the number of its iterations is not known before it starts"
        families = [*(axis.loops for axis in outer), family]
        condition = ALWAYS if is_promised else DependenceTest(self._algebra, root, families).answer()
        if isinstance(condition, Dependence):
            return condition.reason
        if condition == NEVER:
            return "its subscripts can run over from one row into another"
        known = tuple(filter(None, counts))
        trip_count = reduce(partial(self._algebra.extreme, "max"), dict.fromkeys(known))
        return Axis(family, known, trip_count, all_of(needs, condition), is_promised)

    def _obstacles(self, root: Loop, family: tuple[Loop, ...], is_promised: bool) -> Iterator[str]:
        """The reasons, other than a dependence between subscripts, why these loops cannot be an axis."""
        for loop in family:
            yield from (*loop.obstacles, *self._scalars[loop].obstacles)
        in_family = set(walk(loop.op for loop in family))
        promises = bool(root.directive and root.directive.is_promise)
        for op, words in root.effects:
            if not (promises and op.code == "printf" and (family == (root,) or op in in_family)):
                yield words
        if any((size.constant or 0) > MOST_PRIVATE_BYTES for size in root.workspaces.values()):
            yield f"each thread would need an array of more than {MOST_PRIVATE_BYTES:,} bytes"
        private = _private_arrays(root)
        named = {word.value for word in root.directive.names} if root.directive else ()
        for access in root.accesses:
            name = access.root.name
            is_copied = name in named and access.root.source not in private
            if access.is_write and is_copied and _is_shared_variable(access.root, root):
                yield f"its threads cannot each have a copy of `{name}`; declare it inside the loop"
            if is_untraced(access.root, root) and not is_promised:
                yield f"{access.text} goes through a pointer that changes, and so may be anywhere"
            if access.is_write and family != (root,):
                # Shared memory must be written inside these loops, and an outer iteration's own outside them.
                home = access.loop_among(family)
                is_own = is_private(access.root, root) or access.root.source in private
                if (home and not is_private(access.root, home)) if is_own else not home:
                    yield f"{access.text} is not written by each of these threads"
        if family != (root,):
            yield from self._inner_obstacles(root, family, in_family)

    def _inner_obstacles(self, root: Loop, family: tuple[Loop, ...], in_family: set[Op]) -> Iterator[str]:
        """More reasons for an inner axis, whose threads cannot know what other iterations leave behind."""
        reductions = self._scalars[root].reductions
        if any(store.operands[0] in reductions for store in set(stores_in([root.op])) - in_family):
            yield "a reduction is updated outside them"
        for loop in family:
            wanted = self.liveness.after[loop.op] - reductions.keys() - declared_in([loop.op])
            if wanted.intersection(touched([loop.op], "store", self.plain)):
                yield "they set a variable that is used after them"
            counter = loop.counter
            assert counter
            is_varying = any(varies_in(part, root) for pair in counter.slacks() for part in pair)
            if is_varying and not counter.can_overshoot:
                yield "a counter could wrap round"

    def _max_trip_count(self, loop: Loop, root: Loop) -> Polynomial | None:
        """A bound on the loop's trip count that holds all through `root`: `n` for `j < i` in `i <= n`."""
        assert loop.counter
        counts = []
        for slack, step in loop.counter.slacks():
            if (most := _upper_bound(slack, root)) and not varies_in(step, root):
                if most.constant is not None and step.constant:
                    counts.append(Polynomial.of(most.constant // step.constant + 1))
                else:
                    counts.append(self._algebra.quotient(most + step, step))
        return reduce(partial(self._algebra.extreme, "min"), counts) if counts else None


def _private_arrays(root: Loop) -> list[Operand]:
    """The arrays that each thread gets its own of: those of a `private` clause, and the workspaces."""
    names = root.directive.private if root.directive else ()
    arrays = dict.fromkeys(access.root for access in root.accesses if not access.root.varies_in(root))
    named = (array.source for array in arrays if array.code == "local" and array.name in names)
    return [*filter(None, named), *root.workspaces]


def _is_shared_variable(memory: Symbol, root: Loop) -> bool:
    """Whether it is declared outside the loop, and is not just what a pointer leads to."""
    made = defined_by(memory.source, "local", "allocate")
    is_local = made is not None and (made.code == "local" or made.detail == "scoped")
    return (is_local or isinstance(memory.source, Variable)) and not is_private(memory, root)


def _is_promised(loop: Loop, root: Loop, outer: list[Axis]) -> bool:
    """Whether a `forall` or a pragma says that the loop's iterations are independent.

    A promise is about one run of a loop, so it counts only if each loop around it is an axis already. It
    says nothing about the accesses beside the loop, so those must not be to shared memory that is written.
    """
    around = loop.nesting_from(root)
    if [axis.loops for axis in outer] != [(enclosing,) for enclosing in around[:-1]]:
        return False
    directives = enumerate((enclosing.directive for enclosing in reversed(around)), 1)
    is_said = any(given and given.is_promise and given.depth >= depth for depth, given in directives)
    beside = {access.root for access in root.accesses if not access.is_in(loop)}
    written = {access.root for access in root.accesses if access.is_write}
    return is_said and (all(array.code == "local" for array in beside) or beside.isdisjoint(written))


def _upper_bound(value: Polynomial, root: Loop) -> Polynomial | None:
    """A bound that does not change while `root` runs. From the innermost, each counter is put at its end."""
    varying = [symbol for symbol in symbols_in(value) if symbol.varies_in(root)]
    if not varying:
        return value
    latest = max(varying, key=lambda symbol: symbol.number)
    factor, counter = value.factor_of(latest).constant, counter_of(latest)
    if factor is None:
        return None
    ends: list[Polynomial] = []
    if latest.code == ("min" if factor > 0 else "max"):
        ends = latest.polynomials
    elif counter and factor * counter.direction < 0:
        ends = [counter.start]
    elif counter:
        rests = [limit.divided(Polynomial.of(latest)) for limit in counter.limits]
        ends = [rest * counter.direction for times, rest in rests if times.constant == -counter.direction]
    bounds = filter(None, (_upper_bound(value.at(latest, end), root) for end in ends))
    return min(bounds, key=lambda bound: len(bound.terms), default=None)


def _locality(root: Loop, axis: Axis) -> float:
    """Scores an axis as `x`. An access with unit stride along it counts for it, and a long stride against."""
    score = 0.0
    for access in root.shared_accesses():
        loop = access.loop_among(axis.loops)
        if loop and loop.counter and access.home:
            step = (access.offset.factor_of(loop.counter.symbol) * loop.counter.stride).constant
            weight = 16 ** len(access.home.nesting) * (2 if access.is_write else 1)
            if step is None:
                score -= weight
            elif step:
                score += weight * (2 * access.type.size / abs(step) - 1)
    return score


def _check_block(root: Loop, dimensions: int) -> None:
    """Refuses a directive's `block(...)` that the kernel cannot be launched with."""
    if not root.directive:
        return
    block, problem = root.directive.block, ""
    if len(block) > dimensions:
        problem = f"this block has {len(block)} sizes, but the kernel has {counted(dimensions, 'dimension')}"
    elif prod(block) > MOST_THREADS or block[2:] > (64,):
        problem = f"a block has at most {MOST_THREADS:,} threads, and 64 along z"
    if problem:
        raise CompileError(Diagnostic(problem, root.directive.span, "launch"))
