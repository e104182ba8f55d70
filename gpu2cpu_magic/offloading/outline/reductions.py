"""The code for a parallel reduction, which has three stages.

1. Each thread reduces its own iterations, in its own copy of the variable.
2. Each block combines its threads' values by a tree in shared memory, which halves their number each step.
3. The host combines the blocks' partial results.

The last stage is not done with atomics. Partial results work on every target and for every type, and the
order in which blocks finish cannot change the rounding.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

from ...diagnostics import Span
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Region, Shape, Value, Variable, zero
from ...ir.types import U32, Array, scalar_of, target_of
from ..analysis.variables import name_of
from .indices import block_rank, thread_rank

IDEMPOTENT = ("min", "max", "and", "or")  # Every thread may start from the variable's own value.
MOST_PARTIAL_RESULTS = 1024  # Blocks. More would only lengthen the host's share.


def identity_stores(reductions: Mapping[Operand, str], span: Span | None) -> Iterator[Op]:
    """Starts each thread's copy from the operation's identity: 1 for a product, and otherwise 0."""
    for variable, operation in reductions.items():
        if operation not in IDEMPOTENT:
            type = scalar_of(target_of(variable.type))
            identity = Constant(type, 1.0 if type.is_float else 1) if operation == "mul" else zero(type)
            yield Op("store", [variable, identity], span=span)


def combine_in_block(
    code: Builder, reductions: Mapping[Operand, str], parts: Sequence[Value], block: Shape, axes: int
) -> None:
    """Emits the tree. Thread 0 then stores the block's result for each variable in its array of `parts`."""
    threads = prod(block)
    trees = {}
    for at, variable in enumerate(reductions):
        content = Array(target_of(variable.type), threads)
        trees[variable] = Variable(f"{name_of(variable)}_tree.{at}", "shared", content)
    rank, half = code.local(U32, "rank"), code.local(U32, "width")
    code.store(rank, thread_rank(code, axes))
    for variable, tree in trees.items():
        code.store(code.index(tree, code.load(rank)), code.load(variable))
    code.emit("barrier", detail="block")

    def partner() -> Value:
        return code.compute("add", code.load(rank), code.load(half))

    test, body, step, pair = Region(), Region(), Region(), Region()
    with code.inside(test):
        code.emit("yield", code.compute("gt", code.load(half), Constant(U32, 0)))
    with code.inside(pair):
        for variable, tree in trees.items():
            sides = [code.load(code.index(tree, at)) for at in (code.load(rank), partner())]
            code.store(code.index(tree, code.load(rank)), code.compute(reductions[variable], *sides))
    with code.inside(body):
        takes_part = code.compute("lt", code.load(rank), code.load(half))
        if threads & threads - 1:  # It is no power of two, so some threads have no partner.
            has_partner = code.compute("lt", partner(), Constant(U32, threads))
            takes_part = code.compute("and", takes_part, has_partner)
        code.emit("if", takes_part, regions=[pair, Region()])
        code.emit("barrier", detail="block")
    with code.inside(step):
        code.store(half, code.compute("shr", code.load(half), Constant(U32, 1)))
    code.store(half, Constant(U32, (1 << (threads - 1).bit_length()) // 2))
    code.emit("while", regions=[test, body, step], word="for")

    with code.inside(Region()) as ending:
        for part, tree in zip(parts, trees.values(), strict=True):
            total = code.load(code.index(tree, Constant(U32, 0)))
            code.store(code.index(part, block_rank(code, axes)), total)
    code.emit("if", code.compute("eq", code.load(rank), Constant(U32, 0)), regions=[ending, Region()])
