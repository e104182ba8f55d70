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
from ..llvm.builder import BIT, INT, LONG, CodeBuilder, Values, lanes_in, llvm_type, vector

INSTRUCTIONS = {"add": "add", "and": "and", "or": "or", "xor": "xor", "exchange": "xchg"}


def _as_shorts(code: CodeBuilder, subscripts: ir.Value) -> Iterator[ir.Value]:
    """Each lane's subscript, which must be under 2¹⁶, taken out of the vector four at a time.

    Loads from a buffer would have to wait for the updates between them.
    """
    count = lanes_in(subscripts) // 4
    words = code.opaque(code.bitcast(code.resize(subscripts, ir.IntType(16)), vector(LONG, count)))
    for position in range(count):
        word = code.extract_element(words, INT(position))
        for shift in range(0, 64, 16):
            yield code.and_(code.lshr(word, LONG(shift)), LONG(0xFFFF))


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
        return self._indivisibly(pointer, lambda old: self._updated(old, operands))

    def in_turn(self, start: ir.Value, subscripts: ir.Value, operands: Values, bits: ir.Value) -> ir.Value:
        """Updates `start[subscript]` for each active lane in turn, as lanes may share an element."""
        code, lanes = self.code, lanes_in(subscripts)
        subscript_of, *readers = map(code.lane_reader, (subscripts, *operands))
        olds = code.variable(vector(llvm_type(self.type), lanes)(None))

        def update_lane(lane: ir.Value, subscript: ir.Value) -> None:
            old = self.update(code.gep(start, [subscript]), [read(lane) for read in readers])
            code.store(old, code.lane_pointer(olds, lane))

        def unrolled() -> Values:
            for lane, subscript in enumerate(_as_shorts(code, subscripts)):
                update_lane(INT(lane), subscript)
            return []

        def in_a_loop() -> Values:
            with code.for_each_lane(bits) as lane:
                update_lane(lane, subscript_of(lane))
            return []

        # A private update is so short that the loop would be most of the work. Its array has < 2¹⁶ words.
        if self.is_private and self.type.size >= 4:
            code.either(code.equal(bits, INT((1 << lanes) - 1)), unrolled, in_a_loop)
        else:
            in_a_loop()
        return code.load(olds)

    def all_in_one_place(self, pointer: ir.Value, operands: Values, bits: ir.Value, lanes: int) -> ir.Value:
        """Updates one element for all active lanes. They take turns in a register, and it is stored once."""
        code = self.code
        readers = [code.lane_reader(operand) for operand in operands]
        olds = code.variable(vector(llvm_type(self.type), lanes)(None))

        def after_all(old: ir.Value) -> ir.Value:
            current = code.variable(old)
            with code.for_each_lane(bits) as lane:
                code.store(code.load(current), code.lane_pointer(olds, lane))
                code.store(self._updated(code.load(current), [read(lane) for read in readers]), current)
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

    def _updated(self, old: ir.Value, operands: Values) -> ir.Value:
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
                return code.select(wraps, old.type(0), code.add(old, old.type(1)))
            case "decrement":
                less = code.sub(old, old.type(1))
                return code.select(code.icmp_unsigned(">=", less, value), value, less)
        return {"and": code.and_, "or": code.or_, "xor": code.xor}[self.kind](old, value)
