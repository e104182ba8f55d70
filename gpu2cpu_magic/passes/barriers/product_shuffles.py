"""Writes a warp's matrix product as shuffles, for threads that run one at a time."""

from typing import Any

from ...ir.builder import Builder
from ...ir.nodes import THREAD_RANK, Constant, Op, Operand, Program, Region, Value, substitute
from ...ir.products import QUAD, Product
from ...ir.rewriting import rewrite
from ...ir.types import U32


def product_shuffles(program: Program) -> None:
    """Each thread fetches the factors of its own sums from the lanes that have them: see `ir/products.py`."""
    results: dict[Any, Operand] = {}
    for op, rewriter in rewrite(program.regions()):
        if op.code == "product":
            product = Product(op, op.operands[1:])
            sums = list(product.sums.values())
            for at in range(product.slices):
                sums = _add_slice(op, product, at, sums, rewriter)
            results.update(zip(op.results, sums, strict=True))
            rewriter.erase()
    for function in program.all_functions if results else ():
        substitute(function.body.ops, results)


def _add_slice(
    op: Op, product: Product[Operand], at: int, sums: list[Operand], code: Builder
) -> list[Operand]:
    """Emits a loop over the four steps of one slice, and gives the new sums."""

    def by(operation: str, value: Operand, constant: int) -> Operand:
        return code.compute(operation, value, Constant(U32, constant))

    def from_lane(source: Operand, number: Operand) -> Operand:
        return code.value("shuffle", number.type, op.operands[0], number, source)

    step, totals = Value(U32), [Value(total.type) for total in sums]
    test, body = Region(parameters=[step, *totals]), Region()
    with code.inside(test):
        goes_on = by("lt", step, QUAD)
    with code.inside(body):
        holder_of_a = code.compute("add", by("and", THREAD_RANK, 28), step)
        holder_of_b = code.compute("add", by("mul", by("and", THREAD_RANK, 3), 2 * QUAD), step)
        left = [from_lane(holder_of_a, number) for number in product.a[at]]
        right = [
            [from_lane(by("add", holder_of_b, QUAD * side), number) for side in (0, 1)]
            for number in product.b[at]
        ]
        updated = [
            code.compute("fma", left[row], right[column][side], total)
            for (column, row, side), total in zip(product.sums, totals, strict=True)
        ]
        following = by("add", step, 1)
    regions = [test.set(test.ops, [goes_on, *totals]), body.set(body.ops, [following, *updated])]
    types = [total.type for total in sums]
    return [*code.emit("while", Constant(U32, 0), *sums, results=types, regions=regions).results]
