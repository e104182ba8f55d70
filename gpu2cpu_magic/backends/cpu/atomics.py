"""One thread's atomic update."""

from llvmlite import ir

from ...ir.types import Scalar
from .arithmetic import extreme
from .code import BIT, Code, Values

INSTRUCTIONS = {"add": "add", "and": "and", "or": "or", "xor": "xor", "exchange": "xchg"}


def atomic(
    code: Code, kind: str, type: Scalar, pointer: ir.Value, operands: Values, is_private: bool
) -> ir.Value:
    """Gives the old value. A block runs on one core, so its shared memory needs no locked instruction."""
    if is_private:
        old = code.load(pointer, align=1)
        code.store(_updated(code, kind, type, old, operands), pointer, align=1)
        return old
    if kind in INSTRUCTIONS and not type.is_float:
        return code.atomic_rmw(INSTRUCTIONS[kind], pointer, operands[0], "monotonic")

    bits = ir.IntType(type.bits)
    word = code.bitcast(pointer, bits.as_pointer())
    seen, must_try = code.variable(code.load_atomic(word, "monotonic", type.size)), code.variable(BIT(1))
    with code.loop_while(lambda: code.load(must_try)):
        guess = code.load(seen)
        new = code.bitcast(_updated(code, kind, type, code.bitcast(guess, operands[0].type), operands), bits)
        code.store(BIT(0), must_try)
        with code.if_then(code.icmp_unsigned("!=", new, guess)):
            outcome = code.cmpxchg(word, guess, new, "monotonic")
            code.store(code.extract_value(outcome, 0), seen)
            code.store(code.not_(code.extract_value(outcome, 1)), must_try)
    return code.bitcast(code.load(seen), operands[0].type)


def _updated(code: Code, kind: str, type: Scalar, old: ir.Value, operands: Values) -> ir.Value:
    value = operands[-1]
    match kind:
        case "add":
            return (code.fadd if type.is_float else code.add)(old, value)
        case "min" | "max":
            return extreme(code, kind, type, old, value)
        case "exchange":
            return value
        case "compare_exchange":
            return code.select(code.icmp_unsigned("==", old, operands[0]), value, old)
        case "increment":
            return code.select(code.icmp_unsigned(">=", old, value), old.type(0), code.add(old, old.type(1)))
        case "decrement":
            less = code.sub(old, old.type(1))
            return code.select(code.icmp_unsigned(">=", less, value), value, less)
    return {"and": code.and_, "or": code.or_, "xor": code.xor}[kind](old, value)
