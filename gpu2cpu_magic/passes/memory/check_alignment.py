"""The pass that marks the accesses whose addresses a GPU may refuse."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ...analysis.aliasing import Aliasing
from ...analysis.alignment import WIDEST_ACCESS, Multiples, field_offset
from ...analysis.points_to import PointsTo, is_local
from ...ir.nodes import Constant, Op, Operand, Program, Region
from ...ir.pointers import steps_of
from ...ir.types import Struct, is_pointer, target_of
from ..remarks import PassResult


def check_alignment(program: Program) -> PassResult:
    """Marks each access that might be misaligned, so that its address is tested when the kernel runs.

    A GPU loads a `float4` in one instruction, which faults unless the address is a multiple of 16. A CPU does
    not mind, and so would hide the mistake.

        float4 v = *(float4 *)&a[row * n];      =>   load aligned=16: it depends on n
        float4 w = *(float4 *)&tile[4 * t];          load: it is always a multiple of 16

    A struct is moved in pieces as wide as its alignment if it is copied whole, or if several members of a
    piece are used together. One test serves for all of its members.

    A known-bits analysis proves most addresses aligned. A parameter such as `float4 *v` is tested once, as
    the kernel starts, and `v[i]` then needs no test.
    """
    result = PassResult()
    declared = _declared_alignments(program)
    if_arguments_hold = Multiples(program, declared)
    points_to = PointsTo(program)
    for op, piece in list(doubtful_accesses(program)):
        if points_to.only(piece.start) in declared and if_arguments_hold.of(piece.start) >= piece.width:
            op.attributes = op.attributes | {"aligned_argument": piece.width}
        else:
            mark_for_testing(op, piece)
        result.did(f"this address is tested, as a GPU needs it to be a multiple of {piece.width}", op.span)
    return result.without_repeats()


def _declared_alignments(program: Program) -> dict[Operand, int]:
    """What the types of the kernel's pointer parameters promise."""
    pointers = [parameter for parameter in program.kernel.body.parameters if is_pointer(parameter.type)]
    return {pointer: min(target_of(pointer.type).alignment, WIDEST_ACCESS) for pointer in pointers}


@dataclass(frozen=True, slots=True)
class Piece:
    """The `width` bytes at `start` that a GPU moves at once. An access is `offset` bytes past that start."""

    start: Operand
    offset: int
    width: int


def mark_for_testing(access: Op, piece: Piece) -> None:
    """Asks the back end to test, at this access, that its piece is aligned."""
    access.attributes = access.attributes | {"aligned": piece.width}
    if phase := piece.offset % piece.width:
        access.attributes["phase"] = phase


def doubtful_accesses(program: Program) -> Iterator[tuple[Op, Piece]]:
    """The accesses that are not sure to be aligned. Only a cast or a vector type can make one."""
    if not any(op.code in ("cast", "pointer") or _is_in_vector(op) for op in program.walk()):
        return
    multiples = Multiples(program)
    aliasing = Aliasing(program)
    for region in program.regions():
        for op, piece in _pieces_in(region, aliasing):
            is_own = any(map(is_local, aliasing.points_to.of(piece.start)))
            if multiples.of(piece.start) < piece.width and not is_own:
                yield op, piece


def _is_in_vector(op: Op) -> bool:
    """Whether it picks a member of a struct that is more strictly aligned than that member."""
    return op.code == "field" and target_of(op.operands[0].type).alignment > target_of(op.result.type).size


def _pieces_in(region: Region, aliasing: Aliasing) -> Iterator[tuple[Op, Piece]]:
    """What a GPU would move at once, each with one access that stands for it."""
    groups: dict[object, list[tuple[Op, Piece]]] = defaultdict(list)
    for op in region.ops:
        if op.code in ("load", "store"):
            piece = _widest_piece(op)
            groups[op.code, aliasing.representative(piece.start), piece.width].append((op, piece))
    for members in groups.values():
        offsets = {piece.offset for _, piece in members}
        piece_numbers = {piece.offset // piece.width for _, piece in members}
        is_copied = any(op.whole for op, _ in members)
        if is_copied or len(offsets) > len(piece_numbers):
            yield members[0]
        else:
            yield from ((op, _alone(op)) for op, _ in members)


def _alone(access: Op) -> Piece:
    """The piece that is just this access."""
    pointer = access.operands[0]
    return Piece(pointer, 0, target_of(pointer.type).size)


def _widest_piece(access: Op) -> Piece:
    """The piece of the most strictly aligned struct that the access is a fixed part of."""
    widest = _alone(access)
    offset = 0
    is_within_copy = access.whole is not None
    for step in steps_of(access.operands[0]):
        target = target_of(step.operands[0].type)
        if step.code == "field":
            offset += field_offset(step)
        elif step.code == "index" and isinstance(subscript := step.operands[1], Constant):
            offset += int(subscript.value) * target.size
        elif step.code == "index" or not is_within_copy:  # A union is copied through a cast to words.
            break
        width = min(target.alignment, WIDEST_ACCESS)
        if isinstance(target, Struct) and width > widest.width:
            widest = Piece(step.operands[0], offset, width)
        is_within_copy = is_within_copy and target is not access.whole
    return widest
