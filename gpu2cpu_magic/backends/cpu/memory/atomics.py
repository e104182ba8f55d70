"""Writes atomic updates, once their guards have passed.

An update that a CPU has an instruction for uses it. Any other, such as the addition of floats, is a
compare-and-swap loop. A block runs on one core, so an atomic on its shared memory needs neither: it is a
plain load and store.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from llvmlite import ir

from ....ir.types import Scalar
from ..llvm.arithmetic import extreme
from ..llvm.builder import BIT, INT, LONG, CodeBuilder, Values, element_of, lanes_in, like, llvm_type, vector
from .shuffling import interleaved

INSTRUCTIONS = {"add": "add", "and": "and", "or": "or", "xor": "xor", "exchange": "xchg"}


def _in_pairs(code: CodeBuilder, subscripts: ir.Value) -> Iterator[ir.Value]:
    """Each lane's subscript, taken out of the vector two at a time if they have 32 bits.

    Loads from a buffer would have to wait for the updates between them.
    """
    if element_of(subscripts) == LONG:
        yield from (code.lane(subscripts, INT(lane)) for lane in range(lanes_in(subscripts)))
        return
    count = lanes_in(subscripts) // 2
    words = code.opaque(code.bitcast(subscripts, vector(LONG, count)))
    for position in range(count):
        word = code.extract_element(words, INT(position))
        yield code.sext(code.trunc(word, INT), LONG)
        yield code.ashr(word, LONG(32))


@dataclass(frozen=True, slots=True)
class AtomicUpdater:
    """Writes atomics of one kind. Each method gives the old values, as CUDA's functions do.

    `is_private` says that no other core can reach the memory.
    """

    code: CodeBuilder
    kind: str
    type: Scalar
    is_private: bool

    def update(self, pointer: ir.Value, operands: Values) -> ir.Value:
        """One thread's update."""
        if self.kind in INSTRUCTIONS and not (self.is_private or self.type.is_float):
            return self.code.atomic_rmw(INSTRUCTIONS[self.kind], pointer, operands[0], "monotonic")
        return self._indivisibly(pointer, lambda old: self.updated(old, operands))

    def in_turn(self, start: ir.Value, subscripts: ir.Value, operands: Values, bits: ir.Value) -> ir.Value:
        """Updates `start[subscript]` for each active lane in turn, as lanes may share an element.

        `start` may point to something larger than an element, such as a struct that begins with one.
        """
        code, lanes = self.code, lanes_in(subscripts)
        readers = [code.lane_reader(operand) for operand in operands]
        olds = code.variable(vector(llvm_type(self.type), lanes)(None))

        def update_lane(lane: ir.Value, subscript: ir.Value) -> None:
            old = self.update(
                code.at(code.gep(start, [subscript]), 0, llvm_type(self.type)),
                [read(lane) for read in readers],
            )
            code.store(old, code.lane_pointer(olds, lane))

        self._take_turns(subscripts, bits, update_lane)
        return code.load(olds)

    def runs_in_turn(self, start: ir.Value, subscripts: ir.Value, amounts: Values, bits: ir.Value) -> None:
        """The same for private neighbours, with an amount for each. A lane updates its own as one vector."""
        code, count = self.code, len(amounts)
        type = vector(llvm_type(self.type), count)
        whole = interleaved(code, amounts)
        independent = code.buffer(whole.type, "amounts")
        code.volatile(independent, whole)

        def update_lane(lane: ir.Value, subscript: ir.Value) -> None:
            own = code.load(
                code.at(code.lane_pointer(independent, code.mul(lane, INT(count))), 0, type), align=1
            )
            self.update(code.at(code.gep(start, [subscript]), 0, type), [own])

        self._take_turns(subscripts, bits, update_lane)

    def _take_turns(
        self, subscripts: ir.Value, bits: ir.Value, update_lane: Callable[[ir.Value, ir.Value], None]
    ) -> None:
        """Calls `update_lane` with each active lane and its subscript."""
        code, lanes = self.code, lanes_in(subscripts)
        subscript_of = code.lane_reader(subscripts)

        def unrolled() -> Values:
            for lane, subscript in enumerate(_in_pairs(code, subscripts)):
                update_lane(INT(lane), subscript)
            return []

        def in_a_loop() -> Values:
            with code.for_each_lane(bits) as lane:
                update_lane(lane, subscript_of(lane))
            return []

        # A private update is so short that the loop would be most of the work.
        if self.is_private:
            code.either(code.equal(bits, INT((1 << lanes) - 1)), unrolled, in_a_loop)
        else:
            in_a_loop()

    def side_by_side(self, pointer: ir.Value, operands: Values, mask: ir.Value | None) -> ir.Value:
        """Updates a private element for each active lane, all at once."""
        olds = self.code.load_lanes(pointer, mask)
        self.code.store_lanes(self.updated(olds, operands), pointer, mask, may_rewrite=False)
        return olds

    def all_in_one_place(self, pointer: ir.Value, operands: Values, bits: ir.Value, lanes: int) -> ir.Value:
        """Updates one element for all active lanes. They take turns in a register, and it is stored once."""
        code = self.code
        readers = [code.lane_reader(operand) for operand in operands]
        olds = code.variable(vector(llvm_type(self.type), lanes)(None))

        def after_all(old: ir.Value) -> ir.Value:
            current = code.variable(old)
            with code.for_each_lane(bits) as lane:
                code.store(code.load(current), code.lane_pointer(olds, lane))
                code.store(self.updated(code.load(current), [read(lane) for read in readers]), current)
            return code.load(current)

        self._indivisibly(pointer, after_all)
        return code.load(olds)

    def _indivisibly(self, pointer: ir.Value, update: Callable[[ir.Value], ir.Value]) -> ir.Value:
        """Replaces the element with `update` of it, trying again if another core changed it meanwhile."""
        code, bits, number = self.code, ir.IntType(self.type.bits), llvm_type(self.type)
        if self.is_private:
            old = code.load(pointer, align=1)
            code.store(update(old), pointer, align=1)
            return old
        word = code.bitcast(pointer, bits.as_pointer())
        seen = code.variable(code.load_atomic(word, "monotonic", self.type.size))
        must_try = code.variable(BIT(1))
        with code.loop_while(lambda: code.load(must_try)):
            guess = code.load(seen)
            new = code.bitcast(update(code.bitcast(guess, number)), bits)
            code.store(BIT(0), must_try)
            with code.if_then(code.icmp_unsigned("!=", new, guess)):
                outcome = code.cmpxchg(word, guess, new, "monotonic")
                code.store(code.extract_value(outcome, 0), seen)
                code.store(code.not_(code.extract_value(outcome, 1)), must_try)
        return code.bitcast(code.load(seen), number)

    def updated(self, old: ir.Value, operands: Values) -> ir.Value:
        """The value that the element gets, if it held `old`."""
        code, value = self.code, operands[-1]
        match self.kind:
            case "add":
                return (code.fadd if self.type.is_float else code.add)(old, value)
            case "min" | "max":
                return extreme(code, self.kind, self.type, old, value)
            case "exchange":
                return value
            case "compare_exchange":
                return code.select(code.equal(old, operands[0]), value, old)
            case "increment":
                wraps = code.icmp_unsigned(">=", old, value)
                return code.select(wraps, like(old, 0), code.add(old, like(old, 1)))
            case "decrement":
                less = code.sub(old, like(old, 1))
                return code.select(code.icmp_unsigned(">=", less, value), value, less)
        return {"and": code.and_, "or": code.or_, "xor": code.xor}[self.kind](old, value)
