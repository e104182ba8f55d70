"""Moves, comparisons and selections."""

from .floats import flushed
from .instruction import Instruction, Meaning
from .types import F32, POINTER, PRED, U64, Type, joined, unpacked, unsigned

ORDERED = {"eq": "a == b", "lt": "a < b", "le": "a <= b", "gt": "a > b", "ge": "a >= b"}
COMPARISONS = {
    **ORDERED,
    "ne": "a != b && a == a && b == b",
    **{"lo": "a < b", "ls": "a <= b", "hi": "a > b", "hs": "a >= b"},
    **{f"{name}u": f"{test} || a != a || b != b" for name, test in ORDERED.items()},
    "neu": "a != b",
    "num": "a == a && b == b",
    "nan": "a != a || b != b",
}
LOGIC = {"and": "&", "or": "|", "xor": "^"}


def _move(instruction: Instruction) -> None:
    """`mov` also joins registers into a wider one, or cuts one apart. The first in braces is the lowest."""
    type = instruction.take_type()
    target, source = instruction.expect(2)
    targets, sources = instruction.vector(target), instruction.vector(source)
    if len(targets) == len(sources) == 1:
        instruction.write(targets[0], type, instruction.read(sources[0], type))
        return
    bits = type.bits // max(len(targets), len(sources))
    if bits not in (8, 16, 32):
        instruction.refuse()
    part, whole = unsigned(bits), unsigned(type.bits)
    if len(sources) > 1:
        instruction.write(
            target, whole, joined([instruction.read(one, part) for one in sources], bits, whole)
        )
    else:
        instruction.name_operands([source], [whole])
        for place, one in enumerate(targets):
            instruction.write(one, part, f"a >> {place * bits}")


def _convert_address(instruction: Instruction) -> None:
    """`cvta`. Global memory has the same addresses in both forms."""
    is_from_generic, space = instruction.take("to"), instruction.need("global|shared(::cta)?")
    instruction.need("u64")
    target, source = instruction.expect(2)
    if space == "global":
        instruction.write(target, POINTER, instruction.read(source, POINTER))
    elif is_from_generic:
        instruction.write(target, U64, f"__cvta_generic_to_shared({instruction.read(source, POINTER)})")
    else:
        instruction.write(target, POINTER, f"__cvta_shared_to_generic({instruction.read(source, U64)})")


def _compared(instruction: Instruction, type: Type) -> tuple[str, str]:
    """The results of a comparison and of its opposite, each joined with any third operand."""
    meaning = COMPARISONS[instruction.need("|".join(COMPARISONS))]
    logic, flushes = instruction.take("|".join(LOGIC)), bool(instruction.take("ftz"))
    if type.name.endswith("x2"):
        instruction.refuse()
    _, *operands = instruction.expect(4 if logic else 3)
    for name, operand in zip("ab", operands, strict=False):
        (number,) = unpacked(instruction.read(operand, type), type)
        instruction.let(name, F32 if type.half_word else type, flushed(number, type, flushes))
    instruction.let("holds", PRED, meaning)
    rest = (
        f" {LOGIC[logic]} {instruction.let('c', PRED, instruction.read(operands[2], PRED))}" if logic else ""
    )
    return f"(holds{rest})", f"(!holds{rest})"


def _set_predicate(instruction: Instruction) -> None:
    results = _compared(instruction, instruction.take_type())
    for target, result in zip(instruction.operands[0].split("|"), results, strict=False):
        instruction.write(target.strip(), PRED, result)


def _set(instruction: Instruction) -> None:
    """True is 1.0 in a float, and all ones in an integer."""
    type = instruction.take_type()
    if type.half_word:
        instruction.refuse()
    result, _ = _compared(instruction, instruction.take_type())
    instruction.write(instruction.operands[0], type, f"{result} ? {1 if type.is_float else -1} : 0")


def _select(instruction: Instruction) -> None:
    """`selp` chooses by a predicate, and `slct` by a number's sign."""
    type = instruction.take_type()
    chooser = PRED if instruction.opcode == "selp" else instruction.take_type()
    result, *operands = instruction.expect(4)
    instruction.name_operands(operands, [type, type, chooser])
    instruction.write(result, type, "c ? a : b" if chooser is PRED else "c >= 0 ? a : b")


MEANINGS: dict[str, Meaning] = {
    "mov": _move,
    "cvta": _convert_address,
    "setp": _set_predicate,
    "set": _set,
    "selp": _select,
    "slct": _select,
}
