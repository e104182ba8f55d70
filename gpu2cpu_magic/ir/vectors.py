"""Describes a CPU's vector unit, for the passes that weigh one plan against another.

A description changes no result: code that was planned for one CPU runs on any other, only more slowly.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Vectors:
    """A vector unit has so many `registers`, each of `width` bytes."""

    name: str
    width: int
    registers: int
    has_masks: bool = False  # Registers with a bit for each lane.
    has_gathers: bool = False  # Instructions that beat taking the lanes one by one.
    has_permutes: bool = False  # One instruction picks any elements out of two registers.
    has_tables: bool = True  # One instruction picks words out of a register, by a vector of positions.
    has_masked_loads: bool = True
    features: str = ""  # LLVM's list of the instructions of the CPU in this machine, such as "+avx2,-xop".

    def has(self, feature: str) -> bool:
        return f"+{feature}," in f"{self.features},"

    def registers_for(self, lanes: int, size: int) -> int:
        """How many registers it takes to hold so many numbers of `size` bytes."""
        return -(-lanes * size // self.width)


AVX512 = Vectors("AVX-512", width=64, registers=32, has_masks=True, has_gathers=True, has_permutes=True)
AVX2 = Vectors("AVX2", width=32, registers=16)
NEON = Vectors("NEON", width=16, registers=32, has_permutes=True, has_tables=False, has_masked_loads=False)
