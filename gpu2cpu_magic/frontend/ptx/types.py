"""PTX's types, and how the bits of a register are read as one of them."""

from __future__ import annotations

from dataclasses import dataclass

INTEGER_WORDS = {8: "char", 16: "short", 32: "int", 64: "long long"}


@dataclass(frozen=True, slots=True)
class Type:
    """A type's `name` in PTX, and the type in C that holds it. A short float is held as its bits."""

    name: str
    bits: int
    in_c: str

    @property
    def is_float(self) -> bool:
        return self.in_c in ("float", "double")

    @property
    def is_integer(self) -> bool:
        return self.name[0] in "bus" and self.name[1:].isdigit()

    @property
    def is_signed(self) -> bool:
        return self.name[0] == "s"

    @property
    def half_word(self) -> str:
        """How the library names a 16-bit float of this type, or of this pair. Empty for other types."""
        return {"f16": "half", "bf16": "bfloat16"}.get(self.name.removesuffix("x2"), "")

    @property
    def byte_kind(self) -> str:
        """The same for 8-bit floats."""
        return f"__NV_{self.name[:4].upper()}" if self.name[0] == "e" else ""


def _integer(letter: str, bits: int) -> Type:
    return Type(f"{letter}{bits}", bits, f"{'signed' if letter == 's' else 'unsigned'} {INTEGER_WORDS[bits]}")


PRED, F32, F64 = Type("pred", 1, "bool"), Type("f32", 32, "float"), Type("f64", 64, "double")
TYPES = {
    type.name: type
    for type in (
        *(_integer(letter, bits) for letter in "bus" for bits in INTEGER_WORDS),
        *(Type(name, 16, "unsigned short") for name in ("f16", "bf16", "e4m3x2", "e5m2x2")),
        *(Type(name, 32, "unsigned int") for name in ("f16x2", "bf16x2", "tf32", "e4m3x4", "e5m2x4")),
        *(PRED, F32, F64),
    )
}
U16, U32, U64 = TYPES["u16"], TYPES["u32"], TYPES["u64"]
POINTER = Type("pointer", 64, "char *")  # An operand that is a pointer in C stays one, to keep its guard.
TO_BITS = {F32: "__float_as_uint", F64: "__double_as_longlong"}
FROM_BITS = {F32: "__uint_as_float", F64: "__longlong_as_double"}


def unsigned(bits: int) -> Type:
    return TYPES[f"u{bits}"]


def reinterpreted(value: str, source: Type, target: Type) -> str:
    """The same bits as another type. An integer is cut or extended to fit."""
    if source.in_c == target.in_c:
        return value
    bits = f"{TO_BITS[source]}({value})" if source.is_float else value
    return f"{FROM_BITS[target]}({bits})" if target.is_float else f"(({target.in_c}){bits})"


def unpacked(value: str, type: Type) -> list[str]:
    """The floats in a value: several if it is a pair or a four, with the lowest first."""
    if kind := type.byte_kind:
        return [f"__fp8_to_float({value} >> {low} & 255, {kind})" for low in range(0, type.bits, 8)]
    if not (word := type.half_word):
        return [value]
    return [f"__{word}2float(__ushort_as_{word}({value} >> {low}))" for low in range(0, type.bits, 16)]


def packed(floats: list[str], type: Type, rounding: str = "") -> str:
    """The inverse of `unpacked`. It rounds to the nearest, unless it is told `rz`, `ru` or `rd`."""
    if kind := type.byte_kind:
        return joined(
            [f"__nv_cvt_float_to_fp8({number}, __NV_SATFINITE, {kind})" for number in floats], 8, type
        )
    if not (word := type.half_word):
        return floats[0]
    convert = f"__float2{word}_{rounding}" if rounding else "__half" if word == "half" else "__nv_bfloat16"
    return joined([f"__{word}_as_ushort({convert}({number}))" for number in floats], 16, type)


def joined(parts: list[str], bits: int, whole: Type) -> str:
    """One integer from unsigned parts of so many bits, of which the first is the lowest."""
    return " | ".join(f"({whole.in_c}){part} << {place * bits}" for place, part in enumerate(parts))
