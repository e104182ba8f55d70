"""Finds out whether a launch is too flat for its kernel, as when a 2-D kernel gets a 1-D grid.

The kernel's own guard says how many rows there are. So where a grid has one row of blocks, or a block one
row of threads, the guard is tried on the first row that the launch lacks. If that row would have passed, it
has been left undone.

    int y = blockIdx.y * blockDim.y + threadIdx.y;       %next = 1 * blockDim.y + 0
    if (y < n) a[y * n + x] = 1;                    =>   note next_row (whether %next < %n), %n

A kernel that mixes y into a linear index has no such guard, and one that strides along y needs no more rows.
The z axis is treated in the same way.
"""

from collections import defaultdict
from enum import IntEnum

from ...analysis.flow import defined_in
from ...analysis.slices import computed_outside, is_arithmetic, leading_to, sources_in
from ...analysis.value_numbering import without_conversions
from ...ir.builder import Builder
from ...ir.nodes import BLOCK_INDEX, BLOCK_SIZE, GRID_SIZE, THREAD_INDEX, Constant, Op, Operand, Program, walk
from ...ir.operations import MIRRORED, accesses_memory, is_pure
from ...ir.types import I64, U32, scalar_of
from .marks import replace_ops

ZERO, ONE = Constant(U32, 0), Constant(U32, 1)
# For each way to compare a row with a bound, the test that the row is on the lower side.
IS_BELOW = {"lt": "lt", "ge": "lt", "le": "le", "gt": "le"}


class NextRow(IntEnum):
    """What a guard says of the first row that the launch lacks."""

    UNKNOWN = 0
    WANTED = 1
    UNWANTED = 2


UNKNOWN, WANTED, UNWANTED = (Constant(I64, verdict.value) for verdict in NextRow)


def note_next_rows(program: Program) -> None:
    notes: dict[Op, list[Op]] = defaultdict(list)
    for axis in (1, 2):
        guards = _Guards(program, axis)
        if guards.rows and not guards.strides():
            guards.add_notes(notes)
    if notes:
        replace_ops(program, lambda op: [*notes.get(op, ()), op])


class _Guards:
    """The comparisons that keep a kernel within its rows, along one axis.

    A *row* is a value that is computed from the indices along that axis, and from nothing else.
    """

    def __init__(self, program: Program, axis: int) -> None:
        self.axis, self.body = axis, program.kernel.body.ops
        self.ops = list(walk(self.body))
        self.thread, self.block, self.size = THREAD_INDEX[axis], BLOCK_INDEX[axis], BLOCK_SIZE[axis]
        self.used = {operand for op in self.ops for operand in op.operands}
        # The values that come from this axis alone, each with the builtins that it depends on.
        builtins = self.used & {self.thread, self.block, self.size}
        self.inputs = {builtin: {builtin} for builtin in builtins}
        for op in self.ops:
            varying = [operand for operand in op.operands if not isinstance(operand, Constant)]
            if is_pure(op) and varying and all(operand in self.inputs for operand in varying):
                self.inputs[op.result] = set().union(*(self.inputs[operand] for operand in varying))
        self.rows = {value for value, inputs in self.inputs.items() if inputs != {self.size}}

        pointers = [op.operands[0] for op in self.ops if accesses_memory(op)]
        sources = sources_in(self.body) if self.rows else {}
        self.subscripts = {source for value in leading_to(pointers, sources) for source in sources[value]}

    def strides(self) -> bool:
        """Whether a thread may go on to further rows, in a loop or by the launch's size."""
        sizes = {GRID_SIZE[self.axis], *(self.inputs.keys() - self.rows)}
        for op in self.ops:
            if op.code == "while" and self.rows.intersection(op.operands):
                return True
            if sizes.intersection(op.operands) and self.inputs.keys().isdisjoint(op.results):
                return True
        return False

    def add_notes(self, notes: dict[Op, list[Op]]) -> None:
        """Adds, for each comparison of a row with a bound, the operations to put before it.

        In `y > 0 && y < n - 1`, the first row never comes to the second test. So a bound that depends only on
        the arguments is tried where its row is first compared.
        """
        computed = defined_in(self.body)
        first_tests: dict[Operand, Op] = {}
        for op in self.ops:
            if op.code not in IS_BELOW or not scalar_of(op.operands[0].type).is_integer:
                continue
            comparison, (row, bound) = op.code, op.operands
            if bound in self.rows:
                comparison, row, bound = MIRRORED[op.code], bound, row
            if row not in self.rows or bound in self.inputs:
                continue
            first_test = first_tests.setdefault(without_conversions(row), op)
            if is_arithmetic(bound, computed):
                code = Builder(notes[first_test], op.span)
                bound = computed_outside(bound, computed, code, {})
            else:
                code = Builder(notes[op], op.span)
            self._try_next_row(code, comparison, row, bound)

    def _try_next_row(self, code: Builder, comparison: str, row: Operand, bound: Operand) -> None:
        """Emits the comparison again for the first missing row, and a note of the `NextRow` that it says."""
        if self.block in self.used and self.block not in self.inputs[row]:
            return  # It is a row within a tile.
        next_row, is_flat = self._first_missing(code, row)

        is_subscript = without_conversions(row) in self.subscripts
        is_first_row_test = isinstance(bound, Constant) and bound.value <= 1  # As `y > 0` is.
        if_below = WANTED if is_subscript else UNKNOWN
        otherwise = UNKNOWN if is_first_row_test else UNWANTED
        is_below = code.compute(IS_BELOW[comparison], next_row, bound)
        verdict = code.compute("select", is_below, if_below, otherwise)
        verdict = code.compute("select", is_flat, verdict, UNKNOWN)
        code.emit("note", verdict, code.convert(bound, I64), detail="next_row", width=self.axis)

    def _first_missing(self, code: Builder, row: Operand) -> tuple[Operand, Operand]:
        """The first row that the launch lacks, and whether the launch is flat along this axis."""

        def row_of(block: Operand, thread: Operand) -> Operand:
            return computed_outside(row, self.inputs, code, {self.block: block, self.thread: thread})

        blocks = GRID_SIZE[self.axis]
        has_one_block, has_one_thread = code.compute("eq", blocks, ONE), code.compute("eq", self.size, ONE)
        if self.thread not in self.inputs[row]:
            return row_of(blocks, ZERO), has_one_block
        past_last_thread = row_of(code.compute("sub", blocks, ONE), self.size)
        if self.block not in self.inputs[row]:
            return past_last_thread, code.compute("and", has_one_block, has_one_thread)
        # Tiles with halos overlap, and a thread may take several rows of its tile. So neither alone will do.
        past_both = code.compute("max", past_last_thread, row_of(blocks, ZERO))
        next_row = code.compute("select", has_one_thread, past_last_thread, past_both)
        return next_row, code.compute("or", has_one_block, has_one_thread)
