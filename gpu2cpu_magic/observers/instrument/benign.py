"""Marks the accesses of a *benign race*: threads test a flag, and set it to one value, as in a BFS.

    if (level[v] == now - 1)                    // Neither -1 nor `now` passes, so it does not matter which.
        for (each neighbour w)
            if (level[w] == -1) {               // A stale -1 only has the thread repeat another's stores.
                level[w] = now;
                *more = 1;
            }

The inner test and the store to its place are a *claim*. It is benign if all that depends on the test is
idempotent, so that two threads which both pass leave what one would. Counting the vertex, or adding it to a
queue, is not. Another read of the flags is benign if it only looks for a third value.

    benign            a race between two such accesses is a warning
    benign_in_block   the same within a block, in a loop whose barriers leave other blocks at other levels
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ...analysis.slices import following, leading_to, sources_in
from ...analysis.value_numbering import ValueNumbers, without_conversions
from ...ir.nodes import BLOCK_INDEX, THREAD_BUILTINS, Constant, Op, Operand, Program, Value, defined_by, walk
from ...ir.operations import COMPARISONS, is_pure, waits_for_grid
from ...ir.pointers import root_of, steps_of
from ...ir.types import BOOL
from ...passes.thread_loops import has_barrier
from .marks import add_mark, with_conditions

IDEMPOTENT_ATOMICS = ("or", "and", "min", "max", "exchange")
WITHOUT_EFFECT = ("load", "if", "while", "yield", "note")


class _Claim(NamedTuple):
    """A load of a flag, and a store to the same place that depends on what was loaded."""

    test: Op
    store: Op


def mark_benign_races(program: Program) -> None:
    kernel = _Kernel(program)
    by_array: dict[Hashable, list[_Claim]] = defaultdict(list)
    for claim in kernel.claims():
        by_array[kernel.array_of(claim.store)].append(claim)

    for claims in by_array.values():
        if len({kernel.number(claim.store.operands[1]) for claim in claims}) > 1:
            continue  # The flags get several values.
        benign = [claim for claim in claims if kernel.is_idempotent(claim)]
        is_by_block = any(kernel.is_in_block_loop(claim.store) for claim in benign)
        for op in {*(op for claim in benign for op in claim), *kernel.looks_for_other_values(benign)}:
            add_mark(op, "benign_in_block" if is_by_block else "benign")


class _Kernel:
    """What the search asks about a kernel.

    `varying` is the forward slice of the threads' indices: what two threads that race may not agree on. That
    is not the question of `analysis/uniformity.py`. A load from one address, such as the search's level, is
    taken to agree. A loop's counter does not, unless a barrier keeps the threads in one iteration.
    """

    def __init__(self, program: Program) -> None:
        self.conditions = dict(with_conditions(program.kernel.body.ops))
        self.sources, self.numbers = sources_in(program.kernel.body.ops), ValueNumbers(program.kernel)
        self.users: dict[Operand, list[Op]] = defaultdict(list)
        starts: set[Operand] = {*THREAD_BUILTINS, *BLOCK_INDEX}
        for op in self.conditions:
            for operand in op.operands:
                self.users[operand].append(op)
            if op.code == "while" and not has_barrier(op):  # Threads may be in different iterations.
                starts.update(op.regions[0].parameters)
            elif op.code in ("atomic", "call", "clock", "local"):
                starts.update(op.results)
        self.varying = starts | following(starts, self.sources)

    def number(self, value: Operand) -> Hashable:
        """The value's number, which is the same for values that are written alike, whatever their types."""
        value = without_conversions(value)
        return value.value if isinstance(value, Constant) else self.numbers.of(value)

    def array_of(self, access: Op) -> Hashable:
        """The pointer that the access starts from, and the members that it goes through."""
        members = [step.detail for step in steps_of(access.operands[0]) if step.code == "field"]
        return self.number(root_of(access.operands[0])), *members

    def element_of(self, access: Op) -> set[Hashable]:
        """The parts of the access's address that differ between threads."""
        pointer = access.operands[0]
        subscripts = [subscript for step in steps_of(pointer) for subscript in step.operands[1:]]
        return {self.number(part) for part in (root_of(pointer), *subscripts) if part in self.varying}

    def claims(self) -> Iterator[_Claim]:
        """Each store, with each earlier load of its address that decides whether it is made."""
        loads: dict[Hashable, list[Op]] = defaultdict(list)
        for op, conditions in self.conditions.items():
            if op.code == "load":
                loads[self.number(op.operands[0])].append(op)
            elif op.code == "store" and (earlier := loads[self.number(op.operands[0])]):
                deciding = leading_to(conditions, self.sources)
                yield from (_Claim(load, op) for load in earlier if load.result in deciding)

    def is_in_block_loop(self, store: Op) -> bool:
        """Whether a loop around the store keeps a block's threads together, but not the grid's."""
        loops = [list(walk([op])) for op in self.conditions if op.code == "while" and has_barrier(op)]
        return any(store in loop and not any(map(waits_for_grid, loop)) for loop in loops)

    def is_idempotent(self, claim: _Claim) -> bool:
        """Whether it changes nothing if a second thread also passes the claim's test."""
        dependent = {claim.test.result, *following([claim.test.result], self.sources)}
        return all(
            is_pure(op) or op.code in WITHOUT_EFFECT or self._may_be_repeated(op, claim)
            for op, conditions in self.conditions.items()
            if dependent.intersection((*op.operands, *conditions))
        )

    def _may_be_repeated(self, op: Op, claim: _Claim) -> bool:
        """Whether a second thread that claims the same element would only do what the first did."""
        if op.code in ("barrier_count", "ballot"):  # It must only ask whether there was anybody.
            uses = self._uses(op)
            return all(use.code in ("eq", "ne") and self.number(use.operands[1]) == 0 for use in uses)
        is_idempotent = op.code == "atomic" and op.detail in IDEMPOTENT_ATOMICS and not self.users[op.result]
        if op.code != "store" and not is_idempotent:
            return False
        is_elsewhere = self.array_of(op) != self.array_of(claim.store)
        if is_idempotent and is_elsewhere and all(self._follows_from(part, claim) for part in op.operands):
            return True  # As when it sets the vertex's bit in a bitmap.
        element = self.element_of(op)
        if not element <= self.element_of(claim.store):
            return False
        if not is_elsewhere:
            is_same = self.number(op.operands[1]) == self.number(claim.store.operands[1])
            return is_same and self._is_one_value(op)
        return self._is_one_value(op) or (bool(element) and self._is_parent(op))

    def _follows_from(self, value: Operand, claim: _Claim) -> bool:
        """Whether every thread that claims one element computes the same value."""
        if value not in self.varying or self.number(value) in self.element_of(claim.store):
            return True
        op = value.op if isinstance(value, Value) else None
        return op is not None and is_pure(op) and all(self._follows_from(part, claim) for part in op.operands)

    def _is_one_value(self, store: Op) -> bool:
        """Whether all threads store the same: a uniform value, or a neighbour's plus one that is uniform."""
        value = store.operands[1]
        loads = [load for source in leading_to([value], self.sources) if (load := defined_by(source, "load"))]
        if any(self.number(load.operands[0]) == self.number(store.operands[0]) for load in loads):
            return False  # It is an update, as `*count += 1` is.
        if value not in self.varying:
            return True
        step = defined_by(without_conversions(value), "add")
        terms = [without_conversions(term) for term in step.operands if term in self.varying] if step else []
        neighbour = defined_by(terms[0], "load") if len(terms) == 1 else None
        return neighbour is not None and self.array_of(neighbour) == self.array_of(store)

    def _is_parent(self, store: Op) -> bool:
        """Whether it stores the vertex whose neighbours are being visited. Any of them is a valid parent."""
        deciding = leading_to(self.conditions[store], self.sources)
        loads = [load for value in deciding if (load := defined_by(value, "load"))]
        vertex = {self.number(store.operands[1])}
        return any(self.element_of(load) == vertex and self._is_tested(load) for load in loads)

    def _is_tested(self, load: Op) -> bool:
        """Whether it is a flag, or is compared with a uniform value."""
        tests = [use for use in self._uses(load) if use.results and use.results[0].type is BOOL]
        is_compared = any(len(self.varying.intersection(test.operands)) == 1 for test in tests)
        return is_compared or load.result.type is BOOL

    def _uses(self, load: Op) -> list[Op]:
        """The operations that use what was loaded, looking through conversions that are not tests."""
        pending, uses = list(self.users[load.result]), []
        for op in pending:
            if op.code == "recall" or (op.code == "convert" and op.result.type is not BOOL):
                pending += self.users[op.result]
            else:
                uses.append(op)
        return uses

    def looks_for_other_values(self, claims: list[_Claim]) -> Iterator[Op]:
        """The loads of the claims' array that only test it for a value which no claim expects or stores."""
        if not claims:
            return
        stored = self.number(claims[0].store.operands[1])
        changing = {stored}
        for claim in claims:
            for test in self._uses(claim.test):
                changing.update(map(self.number, test.operands) if test.code in COMPARISONS else [0])

        def is_harmless(use: Op) -> bool:
            if use.code == "add":
                return self.number(use.result) == stored
            wanted = [operand for operand in use.operands if operand not in self.varying]
            return use.code in ("eq", "ne") and len(wanted) == 1 and self.number(wanted[0]) not in changing

        for op in self.conditions:
            if op.code == "load" and self.array_of(op) == self.array_of(claims[0].store):
                uses = self._uses(op)
                if any(use.code != "add" for use in uses) and all(map(is_harmless, uses)):
                    yield op
