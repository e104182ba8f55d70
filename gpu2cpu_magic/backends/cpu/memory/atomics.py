"""Atomic updates, once their guards have passed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from llvmlite import ir

from ....ir.types import Scalar
from ..emit.arithmetic import extreme
from ..emit.code import BIT, INT, LONG, Code, Values, lanes_in, llvm_type, vector

INSTRUCTIONS = {"add": "add", "and": "and", "or": "or", "xor": "xor", "exchange": "xchg"}


def _as_shorts(code: Code, subscripts: ir.Value) -> Iterator[ir.Value]:
    """Each lane's number, from four to a word. Loads from a buffer would have to wait for the updates."""
    count = lanes_in(subscripts) // 4
    words = code.opaque(code.bitcast(code.resize(subscripts, ir.IntType(16)), vector(LONG, count)))
    for position in range(count):
        word = code.extract_element(words, INT(position))
        for shift in range(0, 64, 16):
            yield code.and_(code.lshr(word, LONG(shift)), LONG(0xFFFF))


@dataclass(frozen=True, slots=True)
class Updater:
    """Each method gives the old values. A block runs on one core, so its own memory needs no locking."""

    code: Code
    kind: str
    type: Scalar
    is_private: bool

    def one(self, pointer: ir.Value, operands: Values) -> ir.Value:
        if self.kind in INSTRUCTIONS and not (self.is_private or self.type.is_float):
            return self.code.atomic_rmw(INSTRUCTIONS[self.kind], pointer, operands[0], "monotonic")
        return self._indivisibly(pointer, lambda old: self._updated(old, operands))

    def in_turn(self, start: ir.Value, subscripts: ir.Value, operands: Values, bits: ir.Value) -> ir.Value:
        """Lanes may share an element, so each has its turn."""
        code, lanes = self.code, lanes_in(subscripts)
        subscript_of, *readers = map(code.lane_reader, (subscripts, *operands))
        olds = code.variable(vector(llvm_type(self.type), lanes)(None))

        def turn(lane: ir.Value, subscript: ir.Value) -> None:
            old = self.one(code.gep(start, [subscript]), [read(lane) for read in readers])
            code.store(old, code.lane_pointer(olds, lane))

        def all_turns() -> Values:
            for lane, each in enumerate(_as_shorts(code, subscripts)):
                turn(INT(lane), each)
            return []

        def some_turns() -> Values:
            with code.each_lane(bits) as lane:
                turn(lane, subscript_of(lane))
            return []

        # A private turn is so short that the loop would be most of the work. Its array has under 2¹⁶ words.
        if self.is_private and self.type.size >= 4:
            code.either(
                code.icmp_unsigned("==", bits, INT((1 << lanes) - 1)), all_turns, some_turns, likely=False
            )
        else:
            some_turns()
        return code.load(olds)

    def all_in_one_place(self, pointer: ir.Value, operands: Values, bits: ir.Value, lanes: int) -> ir.Value:
        """The lanes update a register one after another, and memory changes once."""
        code = self.code
        readers = [code.lane_reader(each) for each in operands]
        olds = code.variable(vector(llvm_type(self.type), lanes)(None))

        def after_all(old: ir.Value) -> ir.Value:
            current = code.variable(old)
            with code.each_lane(bits) as lane:
                code.store(code.load(current), code.lane_pointer(olds, lane))
                code.store(self._updated(code.load(current), [read(lane) for read in readers]), current)
            return code.load(current)

        self._indivisibly(pointer, after_all)
        return code.load(olds)

    def _indivisibly(self, pointer: ir.Value, update: Callable[[ir.Value], ir.Value]) -> ir.Value:
        code, bits, number = self.code, ir.IntType(self.type.bits), llvm_type(self.type)
        if self.is_private:
            old = code.load(pointer, align=1)
            code.store(update(old), pointer, align=1)
            return old
        word = code.bitcast(pointer, bits.as_pointer())
        seen, must_try = (
            code.variable(code.load_atomic(word, "monotonic", self.type.size)),
            code.variable(BIT(1)),
        )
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
        code, value = self.code, operands[-1]
        match self.kind:
            case "add":
                return (code.fadd if self.type.is_float else code.add)(old, value)
            case "min" | "max":
                return extreme(code, self.kind, self.type, old, value)
            case "exchange":
                return value
            case "compare_exchange":
                return code.select(code.icmp_unsigned("==", old, operands[0]), value, old)
            case "increment":
                return code.select(
                    code.icmp_unsigned(">=", old, value), old.type(0), code.add(old, old.type(1))
                )
            case "decrement":
                less = code.sub(old, old.type(1))
                return code.select(code.icmp_unsigned(">=", less, value), value, less)
        return {"and": code.and_, "or": code.or_, "xor": code.xor}[self.kind](old, value)
