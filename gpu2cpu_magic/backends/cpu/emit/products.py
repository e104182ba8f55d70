"""Writes a warp's matrix product as a *micro-kernel*: a tile of sums in registers, updated for each k.

A register holds some rows of a tile, with four of the columns in each: see `ir/products.py`. So for one k,

    sums += <a of row 0, four times; a of row 1, four times; ...>  *  <four b's, again and again>

The first factor is a shuffle within each quad, and the second is a load that repeats itself. Both are cheap,
and each serves several sums. A kernel may have dozens of products, so they call one routine.
"""

from collections.abc import Sequence
from itertools import chain

from llvmlite import ir

from ....ir.nodes import WARP_SIZE, Op, Operand
from ....ir.products import QUAD, Product, Sum, lane_of_a, lane_of_b
from ....ir.types import scalar_of
from ..llvm.builder import INT, VOID, CodeBuilder, Values, define, vector
from ..values.context import Context

LANES = range(WARP_SIZE)
# A slice of B is *packed*, so that the four numbers which a row of sums wants are side by side.
PACKED = [lane_of_b(lane, step, side) for step in range(QUAD) for side in (0, 1) for lane in range(QUAD)]


class Products:
    """Writes a kernel's products. A factor goes to memory once, for all those of a region that share it."""

    def __init__(self, context: Context) -> None:
        self._context, self._code = context, context.code
        self._regions = {op: region for region in context.program.regions() for op in region.ops}
        self._factors: dict[object, ir.Value] = {}

    def multiply(self, op: Op) -> Values:
        """The new sums."""
        code, product = self._code, Product(op, op.operands[1:])
        starts = [self._context.number(start, WARP_SIZE) for start in product.sums.values()]
        sums = self._fill(code.buffer(ir.ArrayType(starts[0].type, len(starts)), "sums"), starts)
        arrays = [sums, self._factor(op, product.a, [*LANES]), self._factor(op, product.b, PACKED)]
        type = scalar_of(op.operands[1].type)
        name = f"product.{product.rows}.{product.columns}.{product.slices}.{type}"
        if name not in code.module.globals:
            inner = define(code.module, name, VOID, *(array.type for array in arrays))
            inner.function.linkage = "internal"
            inner.function.attributes.add("noinline")
            lanes = max(code.vectors.width // type.size, QUAD)
            _MicroKernel(inner, product, lanes).write(code.vectors.registers)
        code.call(code.module.globals[name], arrays)
        return [code.load(code.gep(sums, [INT(position)])) for position in range(len(starts))]

    def _factor(self, op: Op, slices: list[Sequence[Operand]], order: list[int]) -> ir.Value:
        code, operands = self._code, tuple(chain(*slices))
        key = self._regions[op], operands, tuple(order)
        if key not in self._factors:
            numbers = [code.permute(self._context.number(operand, WARP_SIZE), order) for operand in operands]
            with code.in_entry_block():
                room = code.alloca(ir.ArrayType(numbers[0].type, len(numbers)))
            self._factors[key] = self._fill(room, numbers)
        return self._factors[key]

    def _fill(self, array: ir.Value, numbers: Values) -> ir.Value:
        """Stores the numbers, and gives a pointer to the first."""
        first = self._code.bitcast(array, numbers[0].type.as_pointer())
        for position, number in enumerate(numbers):
            self._code.store(number, self._code.gep(first, [INT(position)]))
        return first


class _MicroKernel:
    """The routine for one shape. It takes the sums, A and B in arrays. A register has so many `lanes`."""

    def __init__(self, code: CodeBuilder, product: Product[Operand], lanes: int) -> None:
        self.code, self.product, self.lanes = code, product, lanes
        self.sums, self.a, self.b = code.function.args

    def write(self, registers: int) -> None:
        """A *strip* is the rows that one register holds. Half the registers hold some strips' sums."""
        strips = [(row, first) for row in range(self.product.rows) for first in LANES[:: self.lanes]]
        together = max(registers // 2 // (2 * self.product.columns), 1)
        for start in range(0, len(strips), together):
            self._update(strips[start : start + together])
        self.code.ret_void()

    def _part(self, array: ir.Value, position: int, first: int, lanes: int) -> ir.Value:
        """A pointer to some of the lanes of one operand."""
        code, element = self.code, array.type.pointee.element
        place = code.gep(code.bitcast(array, element.as_pointer()), [INT(position * WARP_SIZE + first)])
        return code.bitcast(place, vector(element, lanes).as_pointer())

    def _update(self, strips: list[tuple[int, int]]) -> None:
        code, product, lanes = self.code, self.product, self.lanes
        places = {
            (total, first): self._part(self.sums, position, first, lanes)
            for position, total in enumerate(product.sums)
            for row, first in strips
            if row == total.row
        }
        sums = {key: code.load(place) for key, place in places.items()}
        for at in range(product.slices):
            held = [
                code.load(self._part(self.a, at * product.rows + row, first, lanes)) for row, first in strips
            ]
            for step in range(QUAD):
                lefts = [
                    code.permute(strip, [lane_of_a(lane, step) for lane in range(lanes)]) for strip in held
                ]
                for column, side in dict.fromkeys((total.column, total.side) for total in product.sums):
                    quad = self._part(self.b, at * product.columns + column, (2 * step + side) * QUAD, QUAD)
                    right = code.permute(code.load(quad), [lane % QUAD for lane in range(lanes)])
                    for (row, first), left in zip(strips, lefts, strict=True):
                        key = Sum(column, row, side), first
                        sums[key] = code.elementwise("fma", left, right, sums[key])
        for key, place in places.items():
            code.store(sums[key], place)
