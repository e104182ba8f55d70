"""The pass that finds which array each of PTX's shared addresses is in."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

from ...analysis.flow import phi_operands
from ...analysis.points_to import PointsTo
from ...analysis.slices import following
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Value, Variable, defined_by, substitute
from ...ir.pointers import fixed_step, root_of, steps_of
from ...ir.rewriting import rewrite
from ...ir.types import I32, U8, U32, U64, Pointer, Type, target_of
from ..remarks import PassResult
from ..scalar.dead_code import swept

ROOM = 1 << 18  # Bytes of addresses for each array, which is more than a block can have.
OFFSETTING = ("add", "sub", "and", "or", "xor", "convert", "shuffle")


def shared_addresses(program: Program) -> PassResult:
    """Turns a shared address back into a subscript of the array that it came from (provenance analysis).

    Inline PTX reaches shared memory through plain numbers. Finding a number's array while the kernel runs is
    a search, in each lane. Nearly always it is one array's address plus an offset, and no search is needed.

        a = __cvta_generic_to_shared(tile) + 16 * t;         a = 262144 + 16 * t;
        ld.shared x, [a]                                =>   x = tile's bytes at (a - 262144)

    Each array's address becomes a constant, so the pass does nothing unless it can follow them all.
    """
    result = PassResult()
    shared = [op for op in program.walk() if op.detail == "shared"]
    takers, makers = ([op for op in shared if op.code == code] for code in ("address", "pointer"))
    if not takers:
        return result
    points_to = PointsTo(program)
    arrays: dict[Op, Any] = {op: points_to.only(op.operands[0]) for op in takers}
    sources = _sources(program, takers)
    for op in makers:
        origins = {taker and arrays[taker] for taker in _takers_behind(op.operands[0], sources)}
        arrays[op] = origins.pop() if len(origins) == 1 else None
    if lost := next((op for op, array in arrays.items() if getattr(array, "space", "") != "shared"), None):
        result.remark("this shared address may be in any array, so each one is searched for", lost.span)
        return result

    replacements: dict[Any, Operand] = {}
    fixed = [variable for variable in program.variables() if not variable.is_dynamic]
    for op, code in rewrite(program.regions()):
        if array := arrays.get(op):
            start = Constant(U32, ROOM * (1 if array.is_dynamic else 2 + fixed.index(array)))
            write = _address if op.code == "address" else partial(_pointer, type=op.result.type)
            replacements[op.result] = write(code, op.operands[0], array, start)
            code.erase()
            result.did(f"this address is in `{array.name}`", op.span)
    for function in program.all_functions:
        substitute(function.body.ops, replacements)
    return swept(program, result.without_repeats())


def _sources(program: Program, takers: Iterable[Op]) -> dict[Operand, list[Operand | None]]:
    """Each number that is made from an address, and what it may be an offset from. None is a doubt."""
    choices: dict[Operand, list[Operand]] = {}
    for op in program.walk():
        for target, source in phi_operands(op):
            choices.setdefault(target, []).append(source)
        if op.code == "select":
            choices[op.result] = op.operands[1:]
    steps = {op.result: op.operands for op in program.walk() if op.code in OFFSETTING}
    derived = following([op.result for op in takers], choices | steps)

    sources: dict[Operand, list[Operand | None]] = {op.result: [] for op in takers}
    for value in derived:
        if value in choices:
            sources[value] = [arm for arm in choices[value] if not isinstance(arm, Constant)]
        elif value in steps:
            first, *others = (operand for operand in steps[value] if operand in derived or operand in sources)
            is_taken_away = defined_by(value, "sub") and first is steps[value][1]
            sources[value] = [None if others or is_taken_away else first]
    return sources


def _takers_behind(number: Operand, sources: dict[Operand, list[Operand | None]]) -> set[Op | None]:
    """The operations that took the addresses which the number may be an offset from. None is a doubt."""
    found: set[Op | None] = set()
    reached: list[Operand | None] = [number]
    for value in reached:  # The list grows.
        if not isinstance(value, Value) or value not in sources:
            found.add(None)
        elif not sources[value]:
            found.add(value.op)
        else:
            reached += [source for source in sources[value] if source not in reached]
    return found


def _address(code: Builder, pointer: Operand, array: Variable, start: Constant) -> Operand:
    """The array's address, plus the bytes of each step that led to the pointer."""
    parts: list[Operand] = [start]
    for step in steps_of(pointer):
        if (distance := fixed_step(step)) is not None:
            parts.append(Constant(U32, distance % 2**32))
        else:
            size = Constant(U32, target_of(step.operands[0].type).size)
            parts.append(code.compute("mul", code.convert(step.operands[1], U32), size))
    if (root := root_of(pointer)) is not array:
        distance_of_root = code.compute("sub", *(code.value("address", U64, end) for end in (root, array)))
        parts.append(code.convert(distance_of_root, U32))
    return code.convert(reduce(partial(code.compute, "add"), parts), U64)


def _pointer(code: Builder, number: Operand, array: Variable, start: Constant, type: Type) -> Operand:
    offset = code.convert(code.compute("sub", code.convert(number, U32), start), I32)
    return code.value("cast", type, code.index(code.value("cast", Pointer(U8), array), offset))
