"""The pass that takes several iterations of a loop through the loop inside it together."""

from typing import Any

from ...analysis.affine import AffineAnalysis
from ...analysis.aliasing import Aliasing, accesses_in, only_loads_and_stores, writes
from ...analysis.flow import defined_in, used_in
from ...analysis.ranges import Ranges
from ...analysis.slices import following, sources_in
from ...ir.builder import Builder
from ...ir.loops import counter_of, whole_groups
from ...ir.nodes import Constant, Op, Operand, Program, clone, regions_within, substitute, walk
from ...ir.rewriting import rewrite
from ...ir.types import target_of
from ..planning.costs import iterations_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops

TOGETHER = 4  # Iterations.
LARGEST_LOOP = 110  # Operations.
FEWEST_ITERATIONS = 8  # Of each inner loop.


def unroll_outer(program: Program) -> PassResult:
    """Runs four iterations of a thread's loop through the loops inside it together (unroll-and-jam).

    Each step of a dot product waits for the one before. Four dot products keep the CPU busy, and what they
    share is loaded once. So is an element that each of the four adds to.

        for (j = 0; j < n; j++) {              for (j = 0; j + 3 < n; j += 4) {
            for (d ...)                            for (d ...)
                s += q[d] * k[j][d];     =>            s0 += q[d] * k[j][d]; ... s3 += q[d] * k[j + 3][d];
            score[j] = s;                          score[j] = s0; ... score[j + 3] = s3;
        }                                      }
                                               the iterations that are left

    The body is a list of *stages*: the inner loops, and the code between them. Each stage is now done for all
    four before the next is done for any. So no stage may need what a later one made in an earlier iteration.
    """
    result = PassResult()
    loops = [op for op in walk(program.block_body.ops) if op.code == "while" and _has_the_shape(op)]
    if not loops:
        return result
    aliasing, ranges = Aliasing(program), Ranges(program)
    for threads in thread_loops(program):
        if "edge" in threads.attributes:
            continue
        for loop, before in rewrite(regions_within(threads.regions[0])):
            if loop in loops and _may_gain(loop, ranges) and _keeps_order(loop, aliasing):
                _unroll(loop, before)
                result.did(
                    f"{TOGETHER} iterations of this loop go through the loop inside it together", loop.span
                )
    return swept(program, result.without_repeats())


def _inner_loops(loop: Op) -> list[Op]:
    return [op for op in loop.regions[1].ops if op.code == "while"]


def _has_the_shape(loop: Op) -> bool:
    """Whether it is a small `for (j = ...; j < n; j++)` around loops that count alike in every iteration."""
    counter = counter_of(loop)
    if not counter or not counter.counts_up or counter.amount != Constant(counter.variable.type, 1):
        return False
    if not _inner_loops(loop) or len(list(walk([loop]))) > LARGEST_LOOP or not only_loads_and_stores([loop]):
        return False
    inside = defined_in([loop])
    for inner in _inner_loops(loop):
        own = counter_of(inner)
        if not own or not own.counts_up or not inside.isdisjoint((own.start, own.limit, own.amount)):
            return False
        if any(op.regions for op in inner.regions[1].ops):
            return False
    return True


def _may_gain(loop: Op, ranges: Ranges) -> bool:
    """Whether each inner loop is long, and some access in one is the same in every outer iteration."""
    changing = following(loop.regions[0].parameters, sources_in(loop.regions[1].ops))
    inner_loops = _inner_loops(loop)
    is_long = all(iterations_of(inner, ranges) >= FEWEST_ITERATIONS for inner in [loop, *inner_loops])
    return is_long and any(access.operands[0] not in changing for access in accesses_in(inner_loops))


def _stages(loop: Op) -> list[list[Op]]:
    stages: list[list[Op]] = [[]]
    for op in loop.regions[1].statements:
        if op.code == "while":
            stages += [[op], []]
        else:
            stages[-1].append(op)
    return stages


def _keeps_order(loop: Op, aliasing: Aliasing) -> bool:
    """Whether every value and every element is still made before it is needed."""
    test, body = loop.regions
    counter, stages = counter_of(loop), _stages(loop)
    assert counter
    for carried, following_value in zip(test.parameters, body.yielded, strict=True):
        if carried is counter.variable:
            continue
        made = next((number for number, ops in enumerate(stages) if following_value in defined_in(ops)), None)
        if made is None:
            return False
        is_made_by_a_loop = made % 2
        if any(carried in used_in(ops) for ops in stages[: made + is_made_by_a_loop]):
            return False

    for number, ops in enumerate(stages):
        for store in filter(writes, accesses_in(ops)):
            pointer = store.operands[0]
            rivals = [op for op in accesses_in([loop]) if aliasing.may_overlap(pointer, op.operands[0])]
            if not set(rivals) <= set(walk(ops)):
                return False
            if number % 2 and not all(op.operands[0] is pointer for op in rivals):
                return False
            if number % 2 and not _is_new_in_each_iteration(pointer, ops[0], loop):
                return False
    return True


def _is_new_in_each_iteration(pointer: Operand, inner: Op, outer: Op) -> bool:
    """Whether the pointer moves with the inner loop's counter, and with nothing else that changes."""
    counter, inside = counter_of(inner), defined_in([outer])
    assert counter
    terms = AffineAnalysis(lambda value: value not in inside, bits=32).of(pointer).terms
    stride = abs(terms.get(counter.variable, 0))
    only_counter = all(term is counter.variable or term not in inside for term in terms)
    steps_past = target_of(pointer.type).size <= stride <= 16  # So the subscript cannot wrap back on itself.
    return only_counter and steps_past and isinstance(counter.amount, Constant) and counter.amount.value > 0


def _unroll(loop: Op, before: Builder) -> None:
    """Puts the loop of whole fours before this one."""
    test, body = loop.regions
    counter = counter_of(loop)
    assert counter
    fours = whole_groups(loop, counter, TOGETHER, before)
    parameters = fours.regions[0].parameters
    position = test.parameters.index(counter.variable)

    unrolled = Builder(span=loop.span)
    counts = [
        unrolled.compute("add", parameters[position], Constant(counter.variable.type, step))
        for step in range(TOGETHER + 1)
    ]
    copies: list[dict[Any, Operand]] = [{counter.variable: count} for count in counts]
    copies[0] = dict(zip(test.parameters, parameters, strict=True))

    def hand_on(iteration: int) -> None:
        """Gives the next iteration what this one has made for it so far."""
        for carried, value in zip(test.parameters, body.yielded, strict=True):
            if carried is not counter.variable and value in copies[iteration]:
                copies[iteration + 1][carried] = copies[iteration][value]

    for number, ops in enumerate(_stages(loop)):
        if number % 2:
            unrolled.ops.append(_jammed(ops[0], copies[:TOGETHER]))
        for iteration in range(TOGETHER):
            if number % 2 == 0:
                unrolled.ops += [clone(op, copies[iteration]) for op in ops]
            hand_on(iteration)
    fours.regions[1].set(unrolled.ops, [copies[TOGETHER][carried] for carried in test.parameters])


def _jammed(inner: Op, copies: list[dict[Any, Operand]]) -> Op:
    """One loop that does the work of a copy of `inner` for each of the outer iterations."""
    loops = [clone(inner, own) for own in copies]
    counters = [counter_of(loop) for loop in loops]
    jammed = loops[0]
    test, body = jammed.regions
    for loop, counter in zip(loops[1:], counters[1:], strict=True):
        assert counter and counters[0]
        other_test, other_body = loop.regions
        substitute(other_body.ops, {counter.variable: counters[0].variable})
        jammed.operands += loop.operands
        test.parameters += other_test.parameters
        kept = [
            counters[0].variable if value is counter.variable else value for value in other_test.yielded[1:]
        ]
        test.set(test.statements, test.yielded + kept)
        body.set(body.statements + other_body.statements, body.yielded + other_body.yielded)
        for result in loop.results:
            result.op = jammed
        jammed.results += loop.results
    return jammed
