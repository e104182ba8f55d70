"""Privatisation: while a launch runs, each core has an array of atomics to itself, or a copy of it.

The pass `combine_atomics` marks the atomics for which that is allowed. They then need be no more than a load
and a store. One lock says who may touch the real arrays:

    the first core to start     takes the lock, and updates the arrays themselves until it has finished
    any other                   updates copies, and when it has finished, takes the lock and merges them in

So a launch that runs on one core copies nothing. A copy pays only if the array is small beside the number of
updates. That is decided as the launch starts, and in the same way on every core. If it does not pay, all
cores update that array with true atomics.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from llvmlite import ir

from ....ir.types import Scalar
from ..layout import CACHE_LINE, WORD
from ..llvm.builder import INT, LONG, VOID, CodeBuilder, Values, lanes_in, llvm_type, vector
from .pointers import Allocation

LOCK = "private_copies.lock"


class Word(IntEnum):
    """What a core keeps in its scratch memory for each array."""

    TARGET = 0  # The address that its updates go to.
    IS_PRIVATE = 1
    IS_COPY = 2
    COUNT = 3


def _identity(kind: str, type: Scalar) -> float:
    """The number that an update of this kind leaves out. Adding 0.0 would turn -0.0 into 0.0."""
    if type.is_float:
        return -0.0
    return {"min": type.highest, "max": type.lowest, "and": -1}.get(kind, 0)


@dataclass(frozen=True, slots=True)
class PrivateCopy:
    """An array that gets only updates of one `kind` and `type`. Its `Word`s are at `offset` in scratch."""

    kind: str
    type: Scalar
    offset: int

    def read(self, code: CodeBuilder, scratch: ir.Value, word: Word) -> ir.Value:
        return code.read(code.at(scratch, self.offset), word)

    def _write(self, code: CodeBuilder, scratch: ir.Value, word: Word, value: ir.Value) -> None:
        code.write(code.at(scratch, self.offset), word, code.zext(value, LONG))

    def _identities(self) -> ir.Constant:
        """A cache line of them."""
        lanes = CACHE_LINE // self.type.size
        return vector(llvm_type(self.type), lanes)([_identity(self.kind, self.type)] * lanes)

    def start(
        self,
        code: CodeBuilder,
        scratch: ir.Value,
        array: Allocation,
        most_bytes: ir.Value,
        has_lock: ir.Value,
    ) -> ir.Value:
        """Chooses where the updates will go. Says whether that is the real array, for want of memory."""
        base = code.address(array.base)
        is_aligned = code.is_zero(code.and_(base, LONG(self.type.size - 1)))
        is_private = code.and_(is_aligned, code.icmp_unsigned("<=", array.size, most_bytes))
        wants_copy = code.and_(is_private, code.not_(has_lock))

        def allocate() -> Values:
            return [code.call_named("malloc", LONG, [code.add(array.size, LONG(CACHE_LINE))], "nounwind")]

        (copy,) = code.either(wants_copy, allocate, lambda: [LONG(0)])
        is_copy, identities = code.nonzero(copy), self._identities()
        with code.if_then(is_copy), code.for_range(LONG(0), array.size, CACHE_LINE) as line:
            code.store(identities, code.at(copy, line, identities.type), align=1)
        self._write(code, scratch, Word.TARGET, code.select(is_copy, copy, base))
        self._write(code, scratch, Word.IS_PRIVATE, is_private)
        self._write(code, scratch, Word.IS_COPY, is_copy)
        return code.and_(wants_copy, code.not_(is_copy))

    def merge(
        self, code: CodeBuilder, scratch: ir.Value, array: Allocation, combine: Callable[..., ir.Value]
    ) -> None:
        """Merges the elements that were updated into the array. Each of those has passed a guard."""
        copy, identities = self.read(code, scratch, Word.TARGET), self._identities()
        bits = vector(ir.IntType(self.type.bits), lanes_in(identities))
        with code.if_then(code.nonzero(self.read(code, scratch, Word.IS_COPY))):
            with code.for_range(LONG(0), array.size, CACHE_LINE) as line:
                own = code.load(code.at(copy, line, identities.type), align=1)
                is_updated = code.icmp_unsigned("!=", code.bitcast(own, bits), code.bitcast(identities, bits))
                with code.if_then(code.any(is_updated)):
                    real = code.at(array.base, line, identities.type)
                    code.store_lanes(
                        combine(code.load_lanes(real, is_updated), [own]), real, is_updated, False
                    )
            code.call_named("free", VOID, [copy], "nounwind")


def try_lock(code: CodeBuilder) -> ir.Value:
    """Says whether it took the lock."""
    return code.is_zero(code.atomic_rmw("xchg", _lock(code), LONG(1), "acquire"))


def wait_for_lock(code: CodeBuilder) -> None:
    """Whoever has it is running blocks or merging, so this waits for no idle core."""
    with code.loop_while(lambda: code.not_(try_lock(code))):
        code.call_named("sched_yield", INT, [], "nounwind")


def unlock(code: CodeBuilder) -> None:
    code.store_atomic(LONG(0), _lock(code), "release", WORD)


def _lock(code: CodeBuilder) -> ir.GlobalVariable:
    if LOCK not in code.module.globals:
        lock = ir.GlobalVariable(code.module, LONG, LOCK)
        lock.initializer, lock.linkage = LONG(0), "internal"
    return code.module.globals[LOCK]
