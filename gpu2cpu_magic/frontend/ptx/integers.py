"""Arithmetic and logic on integers, bits and predicates.

A row starts with its types, as in `ir/operations.py`, and its meaning is CUDA in which a, b, c and d are the
operands. Sums and products are made unsigned, as PTX lets them wrap where C++ does not.

    t  the instruction's type    w  twice as wide    u  a u32    s  an s32
"""

from .instruction import Instruction, Meaning
from .types import PRED, TYPES, U32, Type

ROWS = {
    "add": ("tt>t", "(Unsigned)a + b"),
    "sub": ("tt>t", "(Unsigned)a - b"),
    "add.sat": ("ss>s", "__ptx_saturated((long)a + b)"),
    "sub.sat": ("ss>s", "__ptx_saturated((long)a - b)"),
    "mul.lo": ("tt>t", "(Unsigned)a * b"),
    "mul.hi": ("tt>t", "__ptx_high(a, b)"),
    "mul.wide": ("tt>w", "(unsigned long)a * b"),
    "mad.lo": ("ttt>t", "(Unsigned)a * b + c"),
    "mad.hi": ("ttt>t", "(Unsigned)__ptx_high(a, b) + c"),
    "mad.wide": ("ttw>w", "(unsigned long)a * b + c"),
    "mul24.lo": ("tt>t", "__ptx_product_24(a, b)"),
    "mul24.hi": ("tt>t", "__ptx_product_24(a, b) >> 16"),
    "mad24.lo": ("ttt>t", "__ptx_product_24(a, b) + c"),
    "mad24.hi": ("ttt>t", "(__ptx_product_24(a, b) >> 16) + c"),
    "sad": ("ttt>t", "(a < b ? (Unsigned)b - a : (Unsigned)a - b) + c"),
    "div": ("tt>t", "a / b"),
    "rem": ("tt>t", "a % b"),
    "abs": ("t>t", "a < 0 ? -(Unsigned)a : a"),
    "neg": ("t>t", "-(Unsigned)a"),
    "min": ("tt>t", "min(a, b)"),
    "max": ("tt>t", "max(a, b)"),
    # With the carry flag. As on a GPU, a subtraction adds ~b, and so carries unless it borrows.
    "add.cc": ("tt>t", "__ptx_add_out<Unsigned>(a, b, false)"),
    "addc.cc": ("tt>t", "__ptx_add_out<Unsigned>(a, b, __ptx_carry())"),
    "addc": ("tt>t", "(Unsigned)a + b + __ptx_carry()"),
    "sub.cc": ("tt>t", "__ptx_add_out<Unsigned>(a, ~b, true)"),
    "subc.cc": ("tt>t", "__ptx_add_out<Unsigned>(a, ~b, __ptx_carry())"),
    "subc": ("tt>t", "(Unsigned)a + ~b + __ptx_carry()"),
    "mad.lo.cc": ("ttt>t", "__ptx_add_out<Unsigned>((Unsigned)a * b, c, false)"),
    "mad.hi.cc": ("ttt>t", "__ptx_add_out<Unsigned>(__ptx_high(a, b), c, false)"),
    "madc.lo.cc": ("ttt>t", "__ptx_add_out<Unsigned>((Unsigned)a * b, c, __ptx_carry())"),
    "madc.hi.cc": ("ttt>t", "__ptx_add_out<Unsigned>(__ptx_high(a, b), c, __ptx_carry())"),
    "madc.lo": ("ttt>t", "(Unsigned)a * b + c + __ptx_carry()"),
    "madc.hi": ("ttt>t", "(Unsigned)__ptx_high(a, b) + c + __ptx_carry()"),
    # Bits.
    "and": ("tt>t", "a & b"),
    "or": ("tt>t", "a | b"),
    "xor": ("tt>t", "a ^ b"),
    "not": ("t>t", "a ^ (Type)-1"),
    "cnot": ("t>t", "a == 0"),
    "shl": ("tu>t", "__ptx_left(a, b)"),
    "shr": ("tu>t", "__ptx_right(a, b)"),
    "shf.l.wrap": ("uuu>u", "__funnelshift_l(a, b, c)"),
    "shf.r.wrap": ("uuu>u", "__funnelshift_r(a, b, c)"),
    "shf.l.clamp": ("uuu>u", "__funnelshift_lc(a, b, c)"),
    "shf.r.clamp": ("uuu>u", "__funnelshift_rc(a, b, c)"),
    "popc": ("t>u", "sizeof a == 8 ? __popcll(a) : __popc(a)"),
    "clz": ("t>u", "__ptx_leading_zeros(a)"),
    "brev": ("t>t", "sizeof a == 8 ? __brevll(a) : __brev(a)"),
    "bfind": ("t>u", "__ptx_highest(a)"),
    "bfind.shiftamt": ("t>u", "__ptx_highest(a) == ~0u ? ~0u : 8 * sizeof a - 1 - __ptx_highest(a)"),
    "fns": ("uus>u", "__fns(a, b, c)"),
    "bfe": ("tuu>t", "__ptx_field(a, b & 255, c & 255)"),
    "bfi": ("ttuu>t", "__ptx_insert(a, b, c & 255, d & 255)"),
    "bmsk.clamp": ("uu>u", "__ptx_insert(~0u, 0u, a, b)"),
    "bmsk.wrap": ("uu>u", "__ptx_insert(~0u, 0u, a & 31, b & 31)"),
    "szext.clamp": ("tu>t", "__ptx_field(a, 0, b)"),
    "szext.wrap": ("tu>t", "__ptx_field(a, 0, b & 31)"),
    "lop3": ("uuuu>u", "__ptx_by_table(a, b, c, d)"),
    "prmt": ("uuu>u", "__ptx_permute(a, b, c)"),
}

# The "video" instructions, which name a type for the result and for each of the first two operands.
VIDEO = {
    "vadd": "a + b",
    "vsub": "a - b",
    "vabsdiff": "abs(a - b)",
    "vmin": "min(a, b)",
    "vmax": "max(a, b)",
    "vshl.clamp": "(long)((unsigned long)a << min(b, 32l))",
    "vshr.clamp": "a >> min(b, 32l)",
    "vshl.wrap": "(long)((unsigned long)a << (b & 31))",
    "vshr.wrap": "a >> (b & 31)",
}
LONG = Type("s64", 64, "long")


def arithmetic(instruction: Instruction) -> None:
    type = instruction.take_type()
    row = ROWS.get(instruction.take_mnemonic())
    if not row or not (type.is_integer or type is PRED):
        instruction.refuse()
    typing, meaning = row
    wide = TYPES.get(f"{type.name[0]}{2 * type.bits}")
    by_letter = {"t": type, "w": wide, "u": U32, "s": TYPES["s32"]}
    *taken, given = (by_letter[letter] or instruction.refuse() for letter in typing.replace(">", ""))
    result, *operands = instruction.expect(1 + len(taken))
    instruction.emit(f"typedef {type.in_c} Type")
    instruction.emit(f"typedef unsigned {'long long' if type.bits == 64 else 'int'} Unsigned")
    instruction.name_operands(operands, taken)
    instruction.write(result, given, meaning)


def _part(value: str, type: Type, place: int, bits: int) -> str:
    """One of the bytes or the halves of a word, with the sign of the word's type."""
    return f"({TYPES[f'{type.name[0]}{bits}'].in_c})({value} >> {place * bits})"


def _dot_product(instruction: Instruction) -> None:
    """`dp4a` multiplies four bytes by four bytes, and `dp2a` two halves by the low or the high two bytes."""
    count = int(instruction.opcode[2])
    first = 2 if count == 2 and instruction.need("lo|hi") == "hi" else 0
    left, right = instruction.take_type(), instruction.take_type()
    result, *operands = instruction.expect(4)
    instruction.name_operands(operands, [left, right, U32])
    if count == 4 and left == right:
        instruction.write(result, U32, f"__dp4a(a, b, ({left.in_c})c)")
    else:
        pairs = [(_part("a", left, at, 32 // count), _part("b", right, first + at, 8)) for at in range(count)]
        instruction.write(result, U32, " + ".join(["c", *map(" * ".join, pairs)]))


def _video(instruction: Instruction) -> None:
    """`vabsdiff4` works on each of four bytes. With `.add`, the results are added to a third operand."""
    opcode = instruction.opcode.rstrip("24")
    count = int(instruction.opcode.removeprefix(opcode) or 1)
    _, *types = (instruction.take_type() for _ in range(3))
    is_summed = instruction.take("add")
    meaning = (
        VIDEO.get(instruction.take_mnemonic().replace(instruction.opcode, opcode)) or instruction.refuse()
    )
    result, *operands = instruction.expect(4 if is_summed or count > 1 else 3)
    bits = 32 // count
    instruction.let("total", U32, instruction.read(operands[2], U32) if is_summed else "0")
    for place in range(count):
        instruction.lines.append("{")
        for name, operand, type in zip("ab", operands, types, strict=False):
            part = _part(instruction.read(operand, type), type, place, bits)
            instruction.let(name, TYPES["s32"] if count > 1 else LONG, part)
        in_place = f"(unsigned)({meaning}) << {32 - bits} >> {32 - bits - place * bits}"
        instruction.emit(f"total += (unsigned)({meaning})" if is_summed else f"total |= {in_place}")
        instruction.lines.append("}")
    instruction.write(result, U32, "total")


MEANINGS: dict[str, Meaning] = {
    **{mnemonic.partition(".")[0]: arithmetic for mnemonic in ROWS},
    **{mnemonic.partition(".")[0] + count: _video for mnemonic in VIDEO for count in ("", "2", "4")},
    "dp4a": _dot_product,
    "dp2a": _dot_product,
}
