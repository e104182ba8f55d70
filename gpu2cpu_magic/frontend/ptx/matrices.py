"""The instructions of the tensor cores. `include/tiles.cuh` says how a warp holds a matrix."""

import re

from .instruction import Instruction, Meaning
from .memory import SHARED
from .types import F64, TYPES, U32, packed, unpacked

TILE, QUAD = 8, 4
# The bits of each type that `mma` multiplies.
FACTORS = {
    "f16": 16,
    "bf16": 16,
    "tf32": 32,
    "f64": 64,
    "e4m3": 8,
    "e5m2": 8,
    "s8": 8,
    "u8": 8,
    "s4": 4,
    "u4": 4,
}


def _of_whole_warp(instruction: Instruction) -> None:
    instruction.need("sync")
    instruction.need("aligned")
    instruction.emit("__require_whole_warp()")


def _of_tiles(instruction: Instruction) -> str:
    """Takes the modifiers of an instruction that moves tiles. Gives the function that turns one, if any."""
    _of_whole_warp(instruction)
    instruction.need("m8n8")
    instruction.need("b16")
    return "__transposed_tile" if instruction.take("trans") else ""


def _load_or_store(instruction: Instruction) -> None:
    """`ldmatrix` and `stmatrix`. Lanes 8i to 8i + 7 give the addresses of the rows of tile i."""
    turned, is_store = _of_tiles(instruction), instruction.opcode == "stmatrix"
    address, data = instruction.expect(2)[:: 1 if is_store else -1]
    registers = instruction.vector(data, int(instruction.need("x[124]")[1]))
    instruction.let("rows", U32, instruction.shared_address(address, bool(instruction.take(SHARED))))
    for tile, register in enumerate(registers):
        word = f"__ptx_tile_word(rows, {tile})"
        if is_store:
            instruction.emit(f"{word} = {turned}({instruction.read(register, U32)})")
        else:
            instruction.write(register, U32, f"{turned}({word})")


def _transpose(instruction: Instruction) -> None:
    turned = _of_tiles(instruction) or instruction.refuse()
    result, operand = instruction.expect(2)
    instruction.write(result, U32, f"{turned}({instruction.read(operand, U32)})")


def _factors_in(instruction: Instruction, register: str, name: str) -> list[str]:
    """The numbers that one register holds, as floats. Products of small integers are exact as floats."""
    if name == "f64":
        return [instruction.read(register, F64)]
    word, bits = instruction.read(register, U32), FACTORS[name]
    if name == "tf32":
        return [f"__tf32_to_float({word})"]
    if several := TYPES.get(f"{name}x{32 // bits}"):
        return unpacked(word, several)
    sign = "int" if name[0] == "s" else "unsigned"
    return [f"(float)(({sign})({word} << {32 - bits - low}) >> {32 - bits})" for low in range(0, 32, bits)]


def _declare_slices(
    instruction: Instruction, array: str, operand: str, name: str, tiles: int, k: int
) -> None:
    """Declares a factor as `__warp_product` takes it. Its registers go down the matrix, and then along k."""
    count, spare = divmod(tiles * k // QUAD, max(32 // FACTORS[name], 1))
    if spare or not count:
        instruction.refuse()
    held = [_factors_in(instruction, register, name) for register in instruction.vector(operand, count)]
    steps = [held[start : start + tiles] for start in range(0, count, tiles)]
    numbers = [number for step in steps for across in zip(*step, strict=True) for number in across]
    type = "double" if name == "f64" else "float"
    instruction.emit(f"{type} {array}[{k // QUAD}][{tiles}] = {{{', '.join(numbers)}}}")


def _multiply(instruction: Instruction) -> None:
    """`mma`, which gives d = a * b + c."""
    _of_whole_warp(instruction)
    instruction.need("row")
    instruction.need("col")
    m, k = map(int, re.findall(r"\d+", instruction.need(r"m(8|16)n8k\d+"))[::2])
    saturates = instruction.take("satfinite")
    result_type = instruction.take_type()
    left, right = (instruction.need("|".join(FACTORS)) for _ in range(2))
    start_type = instruction.take_type()
    d, a, b, c = instruction.expect(4)
    rows = m // TILE
    _declare_slices(instruction, "a", a, left, rows, k)
    _declare_slices(instruction, "b", b, right, 1, k)

    start_type, result_type = (
        TYPES["f16x2"] if type.half_word else type for type in (start_type, result_type)
    )
    registers = instruction.vector(c, rows if start_type.half_word else 2 * rows)
    starts = [
        number for one in registers for number in unpacked(instruction.read(one, start_type), start_type)
    ]
    type = "double" if result_type is F64 else "float"
    instruction.emit(f"{type} sums[1][{rows}][2] = {{{'' if result_type.is_integer else ', '.join(starts)}}}")
    instruction.emit("__warp_product(sums, a, b)")
    sums = [f"sums[0][{at // 2}][{at % 2}]" for at in range(2 * rows)]
    if result_type.is_integer:
        for at, start in enumerate(starts):
            total = f"__whole_sum({start}, {sums[at]}, {int(bool(saturates))})"
            sums[at] = instruction.let(f"sum_{at}", result_type, total)
    elif result_type.half_word:
        sums = [packed(sums[at : at + 2], result_type) for at in range(0, len(sums), 2)]
    for register, total in zip(instruction.vector(d, len(sums)), sums, strict=True):
        instruction.write(register, result_type, total)


MEANINGS: dict[str, Meaning] = {
    "ldmatrix": _load_or_store,
    "stmatrix": _load_or_store,
    "movmatrix": _transpose,
    "mma": _multiply,
}
