"""Decides which loops become kernels, and which of their loops become `x`, `y` and `z`.

A thread runs the whole of a *nest*, but only its own round of each loop that is on an axis. Several loops can
share an axis, and a serial loop can be around them:

    for (i...) {                      i = y; j = x;
        for (j...) c[i][j] = 0;       c[i][j] = 0;
        for (k...)               =>   for (k...)
            for (j...) c[i][j] += ...     c[i][j] += ...
    }
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod

from ...diagnostics import CompileError, Diagnostic
from ...ir.nodes import MOST_THREADS, Op, Operand, Program, Variable, defined_by, walk
from ..prepare.workspace import LARGEST_WORKSPACE
from .dependence import Dependence, Question
from .facts import Loop, is_private, is_untraced
from .polynomials import ALWAYS, NEVER, Formula, Polynomial, Symbol, all_of, at_least, symbols_in, varies_in
from .scalars import Scalars, scalars_of
from .scratch import move_scratch_inward
from .variables import Liveness, declared_in, name_of, plain_variables, touched
from .walking import findings_of

FEWEST_ROUNDS = 8  # Of a loop that is worth an axis beside another.


@dataclass(frozen=True, slots=True, eq=False)
class Axis:
    loops: tuple[Loop, ...]
    counts: tuple[
        Polynomial, ...
    ]  # Enough rounds for each, wherever it starts. It may be negative, for none.
    rounds: Polynomial  # The most of those.
    condition: Formula  # What must hold at the launch.
    is_promised: bool


@dataclass(eq=False, slots=True)
class Nest:
    root: Loop
    axes: list[Axis]  # From the outermost.
    x: Axis
    scalars: Scalars
    private_arrays: list[Operand]
    root_rounds: Polynomial | None  # Only if the root's counter is used afterwards.

    @property
    def is_promised(self) -> bool:
        return any(each.is_promised for each in self.axes)

    def mappings(self) -> list[tuple[Axis, ...]]:
        """Each is the axes for `x`, `y` and `z`. The first is the usual one."""
        whole = (self.x, *(each for each in reversed(self.axes) if each is not self.x))
        is_fixed = self.root.directive and self.root.directive.block
        return [whole] if is_fixed or len(whole) == 1 else [whole, (self.axes[0],)]

    def condition(self, mapping: Sequence[Axis]) -> Formula:
        needs = [self.root.counter.needs] if self.root.counter else []
        return all_of(*needs, *(each.condition for each in self.axes if each in mapping))


class Nests:
    """Those of one function. `reasons` says why each loop that is in none of them stays serial."""

    def __init__(self, program: Program) -> None:
        self.program, self.findings = program, findings_of(program)
        if move_scratch_inward(program.kernel.body, self.findings):
            self.findings = findings_of(program)
        self.plain = plain_variables(program.kernel.body.ops)
        self.liveness = Liveness(program.kernel.body, self.plain)
        self.loops = {
            each.op: each for outer in self.findings.loops for each in outer.descendants() if each.is_own
        }
        self.found: dict[Op, Nest] = {}
        self.reasons: dict[Loop, str] = {}
        self._scalars = {
            each: scalars_of(each, program, self.plain, self.liveness) for each in self.loops.values()
        }
        for loop in self.findings.loops:
            self._search(loop)

    def _search(self, loop: Loop) -> None:
        if not loop.is_own:
            return
        inner = next((each for each in loop.descendants()[1:] if each.is_own and each.directive), None)
        if inner and not loop.directive:
            self.reasons[loop] = f"it holds the loop on line {inner.line}, which you have made a kernel"
        elif nest := self._nest_at(loop):
            self.found[loop.op] = nest
            return
        for child in loop.children:
            self._search(child)

    def reason_for(self, loop: Loop) -> str:
        """Why it could not be a kernel by itself. Empty if it could."""
        if loop not in self.reasons:
            axis = self._axis(loop, [], (loop,))
            self.reasons[loop] = axis if isinstance(axis, str) else ""
        return self.reasons[loop]

    def _nest_at(self, root: Loop) -> Nest | None:
        first, scalars = self._axis(root, [], (root,)), self._scalars[root]
        self.reasons[root] = first if isinstance(first, str) else ""
        if isinstance(first, str) and root.directive:
            raise CompileError(
                Diagnostic(f"this loop cannot become a kernel: {first}", root.op.span, "serial")
            )
        axes = [] if isinstance(first, str) else [first]
        if not axes and (root.obstacles or scalars.obstacles or scalars.reductions or scalars.last):
            return None
        while not scalars.last and (axis := self._next_axis(root, axes)):
            axes.append(axis)
        if not axes:
            return None
        x = max(reversed(axes), key=lambda each: _unit_strides(each, root))
        if len(axes) > 3:
            third = self._axis(root, axes[:2], x.loops) if x not in axes[:3] else axes[2]
            axes[2:] = [axes[2] if isinstance(third, str) else third]
            x = max(reversed(axes), key=lambda each: _unit_strides(each, root))
        _check_block(root, len(axes))
        assert root.counter
        is_wanted = root.counter.variable in self.liveness.after[root.op]
        rounds = self.most_rounds(root, root) if is_wanted else None
        return Nest(root, axes, x, scalars, self._private_arrays(root), rounds)

    def _next_axis(self, root: Loop, axes: list[Axis]) -> Axis | None:
        """A family is the outermost loops whose counters have one name."""
        around = axes[-1].loops if axes else (root,)
        inside = [
            each for outer in around for each in outer.descendants()[1:] if each.is_own and each.counter
        ]
        for name in dict.fromkeys(map(_counter_name, inside)):
            alike = [each for each in inside if _counter_name(each) == name]
            family = tuple(each for each in alike if not any(outer in alike for outer in each.nesting[:-1]))
            axis = self._axis(root, axes, family)
            if not isinstance(axis, str):
                is_short = (axis.rounds.constant or FEWEST_ROUNDS) < FEWEST_ROUNDS
                if not is_short or any(each.directive for each in family):
                    return axis
        return None

    def _axis(self, root: Loop, outer: list[Axis], family: tuple[Loop, ...]) -> Axis | str:
        """Or why these loops cannot be the next one."""
        is_promised = len(family) == 1 and _is_promised(family[0], root, outer)
        if reason := next(self._obstacles(root, family, is_promised), ""):
            return reason
        counts = [self.most_rounds(each, root) for each in family]
        workspaces = () if outer else root.workspaces.values()
        needs = all_of(*(each.counter.needs for each in family if each.counter))
        needs = all_of(needs, *(at_least(-each, -LARGEST_WORKSPACE) for each in workspaces))
        if None in counts or varies_in(needs, root) or needs == NEVER:
            return "its iterations cannot be counted ahead"
        algebra = self.findings.algebra
        families = [*(each.loops for each in outer), family]
        condition = ALWAYS if is_promised else Question(algebra, root, families).answer()
        if isinstance(condition, Dependence):
            return condition.reason
        if condition == NEVER:
            return "its subscripts can run over from one row into another"
        known = tuple(filter(None, counts))
        rounds = reduce(lambda one, other: algebra.extreme("max", one, other), dict.fromkeys(known))
        return Axis(family, known, rounds, all_of(needs, condition), is_promised)

    def _obstacles(self, root: Loop, family: tuple[Loop, ...], is_promised: bool) -> Iterator[str]:
        for loop in family:
            yield from (*loop.obstacles, *self._scalars[loop].obstacles)
        in_family = set(walk(each.op for each in family))
        promises = bool(root.directive and root.directive.is_promise)
        for op, words in root.effects:
            if not (promises and op.code == "printf" and (family == (root,) or op in in_family)):
                yield words
        if any((each.constant or 0) > LARGEST_WORKSPACE for each in root.workspaces.values()):
            yield f"each thread would need an array of more than {LARGEST_WORKSPACE:,} bytes"
        private = self._private_arrays(root)
        named = {each.value for each in root.directive.names} if root.directive else ()
        for each in root.accesses:
            is_copied = each.root.name in named and each.root.source not in private
            if each.is_write and is_copied and _is_shared_variable(each.root, root):
                yield f"its threads cannot each have a copy of `{each.root.name}`; declare it inside the loop"
            home = next((loop for loop in family if each.is_in(loop)), None)
            if is_untraced(each.root, root) and not is_promised:
                yield f"{each.text} goes through a pointer that changes, and so may be anywhere"
            if each.is_write and family != (root,):
                is_own = is_private(each.root, root) or each.root.source in private
                if (home and not is_private(each.root, home)) if is_own else not home:
                    yield f"{each.text} is not written by each of these threads"
        if family != (root,):
            yield from self._inner_obstacles(root, family, in_family)

    def _inner_obstacles(self, root: Loop, family: tuple[Loop, ...], in_family: set[Op]) -> Iterator[str]:
        """A thread runs one round, so it cannot know what the others leave behind."""
        reductions = self._scalars[root].reductions
        if any(
            op.code == "store" and op.operands[0] in reductions for op in set(walk([root.op])) - in_family
        ):
            yield "a reduction is updated outside them"
        for loop in family:
            wanted = self.liveness.after[loop.op] - reductions.keys() - declared_in([loop.op])
            if wanted.intersection(touched([loop.op], "store", self.plain)):
                yield "they set a variable that is used after them"
            counter = loop.counter
            assert counter
            is_varying = any(varies_in(each, root) for pair in counter.rooms() for each in pair)
            if is_varying and not counter.can_overshoot:
                yield "a counter could wrap round"

    def most_rounds(self, loop: Loop, root: Loop) -> Polynomial | None:
        assert loop.counter
        algebra, counts = self.findings.algebra, []
        for room, step in loop.counter.rooms():
            if (most := _largest(room, root)) and not varies_in(step, root):
                is_known = most.constant is not None and step.constant
                counts.append(
                    Polynomial.of((most.constant or 0) // (step.constant or 1) + 1)
                    if is_known
                    else algebra.quotient(most + step, step)
                )
        return reduce(lambda one, other: algebra.extreme("min", one, other), counts) if counts else None

    def _private_arrays(self, root: Loop) -> list[Operand]:
        names = root.directive.private if root.directive else ()
        roots = dict.fromkeys(each.root for each in root.accesses if not each.root.varies_in(root))
        named = (each.source for each in roots if each.code == "local" and each.name in names)
        return [*filter(None, named), *root.workspaces]


def _is_shared_variable(memory: Symbol, root: Loop) -> bool:
    """It is not just what a pointer leads to."""
    made = defined_by(memory.source, "local", "allocate")
    is_variable = (
        made.code == "local" or made.detail == "scoped" if made else isinstance(memory.source, Variable)
    )
    return is_variable and not is_private(memory, root)


def _counter_name(loop: Loop) -> str:
    return name_of(loop.counter.variable) if loop.counter else ""


def _is_promised(loop: Loop, root: Loop, outer: list[Axis]) -> bool:
    """A promise is about one run of a loop, so it counts only if each loop around it is an axis already."""
    around = loop.nesting[len(root.nesting) - 1 :]
    if [each.loops for each in outer] != [(each,) for each in around[:-1]]:
        return False
    directives = [(each.directive, len(around) - at) for at, each in enumerate(around)]
    is_alone = loop is root or all(each.is_in(loop) or each.root.code == "local" for each in root.accesses)
    is_said = any(each and each.is_promise and each.depth >= depth for each, depth in directives)
    written = {each.root for each in root.accesses if each.is_write}
    return is_said and (
        is_alone or all(each.is_in(loop) or each.root not in written for each in root.accesses)
    )


def _largest(value: Polynomial, root: Loop) -> Polynomial | None:
    """A bound on it that does not change while `root` runs."""
    varying = [each for each in symbols_in(value) if each.varies_in(root)]
    if not varying:
        return value
    symbol = max(varying, key=lambda each: each.number)
    factor, counter = value.factor_of(symbol).constant, symbol.home and symbol.home.counter
    if factor is None:
        return None
    ends: list[Polynomial] = []
    if symbol.code == ("min" if factor > 0 else "max"):
        ends = [each for each in symbol.operands if isinstance(each, Polynomial)]
    elif symbol.code == "counter" and counter and factor * counter.direction < 0:
        ends = [counter.start]
    elif symbol.code == "counter" and counter:
        rests = [each.divided(Polynomial.of(symbol)) for each in counter.limits]
        ends = [rest * counter.direction for times, rest in rests if times.constant == -counter.direction]
    bounds = [bound for each in ends if (bound := _largest(value.at(symbol, each), root))]
    return min(bounds, key=lambda each: len(each.terms), default=None)


def _unit_strides(axis: Axis, root: Loop) -> float:
    """How much of the nest's traffic moves on by one element, or less far than a row, along this axis."""
    score = 0.0
    for access in root.accesses:
        loop = next((each for each in axis.loops if access.is_in(each)), None)
        if loop and loop.counter and access.home and not is_private(access.root, root):
            step = (access.offset.factor_of(loop.counter.symbol) * loop.counter.stride).constant
            weight = 16 ** len(access.home.nesting) * (1 + access.is_write)
            score += (
                -weight if step is None else weight * (2 * access.type.size / abs(step) - 1) if step else 0
            )
    return score


def _check_block(root: Loop, dimensions: int) -> None:
    if not root.directive:
        return
    block, problem = root.directive.block, ""
    if len(block) > dimensions:
        problem = f"this block has {len(block)} sizes, but the kernel has"
        problem += f" {dimensions} dimension{'s' * (dimensions > 1)}"
    elif prod(block) > MOST_THREADS or block[2:] > (64,):
        problem = f"a block has at most {MOST_THREADS:,} threads, and 64 along z"
    if problem:
        raise CompileError(Diagnostic(problem, root.directive.span, "launch"))
