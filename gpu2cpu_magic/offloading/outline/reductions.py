"""Each thread reduces its own rounds, each block combines its threads in a tree, and the host the blocks."""

from collections.abc import Mapping, Sequence
from math import prod

from ...diagnostics import Span
from ...ir.builder import Builder
from ...ir.nodes import (
    BLOCK_INDEX,
    BLOCK_SIZE,
    GRID_SIZE,
    THREAD_INDEX,
    Constant,
    Op,
    Operand,
    Region,
    Shape,
    Value,
    Variable,
)
from ...ir.types import U32, Array, scalar_of, target_of
from ..analysis.variables import name_of

IDEMPOTENT = ("min", "max", "and", "or")  # Every thread may start from the variable's own value.
MOST_PARTS = 1024  # Blocks. More would only lengthen the host's share.


def start_of(variable: Operand, operation: str, span: Span | None) -> list[Op]:
    type = scalar_of(target_of(variable.type))
    identity = Constant(type, (float if type.is_float else int)(operation == "mul"))
    return [Op("store", [variable, identity], span=span)] * (operation not in IDEMPOTENT)


def _flat(code: Builder, index: Sequence[Operand], size: Sequence[Operand], axes: int) -> Operand:
    number = index[axes - 1]
    for axis in reversed(range(axes - 1)):
        number = code.compute("add", code.compute("mul", number, size[axis]), index[axis])
    return number


def combine_in_block(
    code: Builder, reductions: Mapping[Operand, str], parts: Sequence[Value], block: Shape, axes: int
) -> None:
    threads = prod(block)
    trees = {
        each: Variable(f"{name_of(each)}_tree.{at}", "shared", Array(target_of(each.type), threads))
        for at, each in enumerate(reductions)
    }
    rank, half = code.local(U32, "rank"), code.local(U32, "width")
    code.store(rank, _flat(code, THREAD_INDEX, BLOCK_SIZE, axes))
    for each, tree in trees.items():
        code.store(code.index(tree, code.load(rank)), code.load(each))
    code.emit("barrier", detail="block")

    def partner() -> Value:
        return code.compute("add", code.load(rank), code.load(half))

    test, body, step, pair = Region(), Region(), Region(), Region()
    with code.inside(test):
        code.emit("yield", code.compute("gt", code.load(half), Constant(U32, 0)))
    with code.inside(pair):
        for each, tree in trees.items():
            sides = [code.load(code.index(tree, at)) for at in (code.load(rank), partner())]
            code.store(code.index(tree, code.load(rank)), code.compute(reductions[each], *sides))
    with code.inside(body):
        takes_part = code.compute("lt", code.load(rank), code.load(half))
        if threads & threads - 1:
            takes_part = code.compute(
                "and", takes_part, code.compute("lt", partner(), Constant(U32, threads))
            )
        code.emit("if", takes_part, regions=[pair, Region()])
        code.emit("barrier", detail="block")
    with code.inside(step):
        code.store(half, code.compute("shr", code.load(half), Constant(U32, 1)))
    code.store(half, Constant(U32, (1 << (threads - 1).bit_length()) // 2))
    code.emit("while", regions=[test, body, step], word="for")

    with code.inside(ending := Region()):
        for part, tree in zip(parts, trees.values(), strict=True):
            total = code.load(code.index(tree, Constant(U32, 0)))
            code.store(code.index(part, _flat(code, BLOCK_INDEX, GRID_SIZE, axes)), total)
    code.emit("if", code.compute("eq", code.load(rank), Constant(U32, 0)), regions=[ending, Region()])
