"""Maps a loop's iterations to threads.

    for (i = 1; i < n; i++)      i = blockIdx.x * blockDim.x + threadIdx.x + 1;
        body                 =>  if (i < n) body

The last block has threads beyond the last iteration. If the loop's own test might let those in, as when `i`
would wrap round, each thread tests the number of its iteration against the trip count instead.

The loop becomes a grid-stride loop, and not an `if`, when each thread is to reduce several iterations or when
its body has a `continue`.
"""

from collections.abc import Callable

from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Region, Value, regions_within, zero
from ...ir.operations import is_pure
from ...ir.types import I64, target_of
from ..analysis.loops import InductionVariable
from ..analysis.polynomials import Polynomial
from ..analysis.scalars import ScalarRoles
from ..analysis.variables import is_store_to, jumps_out_of, plain_variables, touched
from .indices import thread_in_grid, threads_in_grid


class ThreadMapper:
    """Rewrites the loops of one kernel. `number` gives a parameter that the host will set to a polynomial."""

    def __init__(self, body: Region, number: Callable[[str, Polynomial], Value], roles: ScalarRoles) -> None:
        self._body, self._parameter, self._is_reduced = body, number, bool(roles.reductions)
        self._plain = plain_variables(body.ops)
        # A thread has nothing to do after this region, so in its last loop a `continue` can be a `return`.
        self._last_region = None if roles.reductions or roles.last else body

    def _number(self, name: str, value: Polynomial) -> Operand:
        return self._parameter(name, value) if value.constant is None else Constant(I64, value.constant)

    def map_loop(
        self, loop: Op, counter: InductionVariable, variable: Operand, count: Polynomial, dimension: int
    ) -> None:
        """Gives each thread along `dimension` its own iteration. `count` is a bound on the trip count."""
        region = self._region_of(loop)
        at, (test, body, step) = region.ops.index(loop), loop.regions
        code, after = Builder(region.ops[:at], loop.span), region.ops[at + 1 :]
        is_set = code.ops and is_store_to(code.ops[-1], variable)
        first = code.ops.pop().operands[1] if is_set else code.load(variable)
        if region is self._last_region and not after:
            self._last_region = body
            for jump in jumps_out_of(body.ops, "continue"):
                jump.code = "return"
        is_strided = (self._is_reduced and dimension == 0) or jumps_out_of(body.ops, "continue")

        type, way = target_of(variable.type), "add" if counter.direction > 0 else "sub"
        test_code, step_code = Builder([], loop.span), Builder([], loop.span)
        if counter.can_overshoot:
            stepped = variable
            code.store(variable, _moved(code, way, first, thread_in_grid(code, dimension, type)))
        else:
            name, start = counter.symbol.name, Builder([], loop.span)
            stepped = code.local(I64, f"{name}_iteration")
            code.store(stepped, thread_in_grid(code, dimension, I64))
            iterations = self._number(f"{name}_iterations", count)
            holds = test_code.compute("lt", test_code.load(stepped), iterations)
            test.set(test_code.ops, [holds])
            distance: Operand = start.load(stepped)
            if counter.stride.constant != 1:
                distance = start.compute("mul", distance, self._number(f"{name}_step", counter.stride))
            start.store(variable, _moved(start, way, first, start.convert(distance, type)))
            body.ops[:0] = start.ops
            way = "add"
        if is_strided:
            stride = threads_in_grid(step_code, dimension, target_of(stepped.type))
            step_code.store(stepped, step_code.compute(way, step_code.load(stepped), stride))
            step.set(step_code.ops)
            code.ops.append(loop)
        else:
            code.ops += test.statements
            code.emit("if", test.yielded[0], regions=[body, Region()])
        region.ops[:] = code.ops + after

    def _region_of(self, op: Op) -> Region:
        return next(region for region in regions_within(self._body) if op in region.ops)

    def unswitch(self, serial: Op) -> bool:
        """Loop unswitching: moves a thread's test out of a serial loop, and says whether it could.

            for (k...) if (j < n) body      =>      if (j < n) for (k...) body

        The test must come out the same in every iteration.
        """
        body = serial.regions[1]
        *test, branch = body.ops
        if branch.code != "if" or branch.regions[1].ops:
            return False
        elsewhere = set(touched([branch, *serial.regions[2].ops], "store", self._plain))
        unset = set(touched(test, "store", self._plain))
        for op in test:
            if op.code in ("load", "store") and op.operands[0] in self._plain - elsewhere:
                if op.code == "load" and op.operands[0] in unset:
                    return False
                unset.discard(op.operands[0])
            elif not is_pure(op) and op.code != "local":
                return False
        region = self._region_of(serial)
        start = at = region.ops.index(serial)
        counter = next(op.operands[0] for op in serial.regions[2].ops if op.code == "store")
        if at and is_store_to(region.ops[at - 1], counter):
            start -= 1
        body.ops, branch.regions[0].ops = branch.regions[0].ops, region.ops[start : at + 1]
        region.ops[start : at + 1] = *test, branch
        return True

    def has_last_iteration(self, code: Builder, trip_count: Polynomial) -> Operand:
        """Emits the test for being the thread that runs the last iteration."""
        last = code.compute("sub", self._number("iterations", trip_count), Constant(I64, 1))
        if self._is_reduced:
            last = code.compute("rem", last, threads_in_grid(code, 0, I64))
        return code.compute("eq", thread_in_grid(code, 0, I64), last)


def _moved(code: Builder, way: str, first: Operand, distance: Operand) -> Operand:
    if way == "sub":
        return code.compute(way, first, distance)
    return distance if first == zero(first.type) else code.compute(way, distance, first)
