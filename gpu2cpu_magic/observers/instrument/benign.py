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
from ...ir.nodes import (
    BLOCK_INDEX,
    THREAD_BUILTINS,
    Constant,
    Function,
    Op,
    Operand,
    Program,
    Value,
    defined_by,
    walk,
)
from ...ir.operations import COMPARISONS, POINTER_STEPS, is_pure, waits_for_grid
from ...ir.types import BOOL
from ...passes.thread_loops import has_barrier
from .as_written import add_mark
from .intentions import with_conditions
from .value_numbers import first_spelled_alike, without_conversions

IDEMPOTENT_ATOMICS = ("or", "and", "min", "max", "exchange")
WITHOUT_EFFECT = ("load", "if", "while", "yield", "note")


class _Claim(NamedTuple):
    test: Op
    store: Op


def mark_benign_races(program: Program) -> None:
    kernel = _Kernel(program.kernel)
    by_array: dict[Hashable, list[_Claim]] = defaultdict(list)
    for claim in kernel.claims():
        by_array[kernel.array_of(claim.store)].append(claim)

    for claims in by_array.values():
        if len({kernel.spelling(claim.store.operands[1]) for claim in claims}) > 1:
            continue
        benign = [claim for claim in claims if kernel.is_idempotent(claim)]
        mark = (
            "benign_in_block" if any(kernel.is_in_block_loop(claim.store) for claim in benign) else "benign"
        )
        for op in {*(op for claim in benign for op in claim), *kernel.looks_for_other_values(benign)}:
            add_mark(op, mark)


class _Kernel:
    def __init__(self, function: Function) -> None:
        self.conditions = dict(with_conditions(function.body.ops))
        self.sources, self.alike = sources_in(function.body.ops), first_spelled_alike(function)
        self.users: dict[Operand, list[Op]] = defaultdict(list)
        starts: set[Operand] = {*THREAD_BUILTINS, *BLOCK_INDEX}
        for op in self.conditions:
            for operand in op.operands:
                self.users[operand].append(op)
            if op.code == "while" and not has_barrier(op):  # Threads may be in different rounds of it.
                starts.update(op.regions[0].parameters)
            elif op.code in ("atomic", "call", "clock", "local"):
                starts.update(op.results)
        self.varying = starts | following(starts, self.sources)

    def spelling(self, value: Operand) -> Hashable:
        """The same for values that are written alike, whatever their types."""
        value = without_conversions(value)
        return value.value if isinstance(value, Constant) else self.alike.get(value, value)

    def array_of(self, access: Op) -> Hashable:
        """The pointer that the access starts from, and the members that it goes through."""
        pointer, members = access.operands[0], []
        while step := defined_by(pointer, *POINTER_STEPS):
            pointer = step.operands[0]
            if step.code == "field":
                members.append(step.detail)
        return self.spelling(pointer), *members

    def element_of(self, access: Op) -> set[Hashable]:
        """The parts of the access's address that differ between threads."""
        pointer, parts = access.operands[0], []
        while step := defined_by(pointer, *POINTER_STEPS):
            pointer, *subscripts = step.operands
            parts += subscripts
        return {self.spelling(part) for part in (pointer, *parts) if part in self.varying}

    def claims(self) -> Iterator[_Claim]:
        loads: dict[Hashable, list[Op]] = defaultdict(list)
        for op, conditions in self.conditions.items():
            if op.code == "load":
                loads[self.spelling(op.operands[0])].append(op)
            elif op.code == "store" and (earlier := loads[self.spelling(op.operands[0])]):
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
        is_plain_update = (
            op.code == "atomic" and op.detail in IDEMPOTENT_ATOMICS and not self.users[op.result]
        )
        if op.code in ("barrier_count", "ballot"):  # It must only ask whether there was anybody.
            return all(
                use.code in ("eq", "ne") and self.spelling(use.operands[1]) == 0 for use in self._uses(op)
            )
        if op.code != "store" and not is_plain_update:
            return False
        is_elsewhere = self.array_of(op) != self.array_of(claim.store)
        if is_plain_update and is_elsewhere and all(self._follows_from(part, claim) for part in op.operands):
            return True  # As when it sets the vertex's bit in a bitmap.
        value, element = op.operands[1], self.element_of(op)
        if not element <= self.element_of(claim.store):
            return False
        if self.array_of(op) == self.array_of(claim.store):
            return self.spelling(value) == self.spelling(claim.store.operands[1]) and self._is_one_value(op)
        return self._is_one_value(op) or (bool(element) and self._is_parent(op))

    def _follows_from(self, value: Operand, claim: _Claim) -> bool:
        """Whether every thread that claims one element computes the same value."""
        if value not in self.varying or self.spelling(value) in self.element_of(claim.store):
            return True
        op = value.op if isinstance(value, Value) else None
        return op is not None and is_pure(op) and all(self._follows_from(part, claim) for part in op.operands)

    def _is_one_value(self, store: Op) -> bool:
        """Whether all threads store the same: a uniform value, or a neighbour's plus one that is uniform."""
        value = store.operands[1]
        loads = [load for source in leading_to([value], self.sources) if (load := defined_by(source, "load"))]
        if any(self.spelling(load.operands[0]) == self.spelling(store.operands[0]) for load in loads):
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
        vertex = {self.spelling(store.operands[1])}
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
        stored = self.spelling(claims[0].store.operands[1])
        changing = {stored}
        for claim in claims:
            for test in self._uses(claim.test):
                changing.update(map(self.spelling, test.operands) if test.code in COMPARISONS else [0])

        def is_harmless(use: Op) -> bool:
            if use.code == "add":
                return self.spelling(use.result) == stored
            wanted = [operand for operand in use.operands if operand not in self.varying]
            return use.code in ("eq", "ne") and len(wanted) == 1 and self.spelling(wanted[0]) not in changing

        for op in self.conditions:
            is_of_flags = op.code == "load" and self.array_of(op) == self.array_of(claims[0].store)
            uses = self._uses(op) if is_of_flags else []
            if any(use.code != "add" for use in uses) and all(map(is_harmless, uses)):
                yield op
