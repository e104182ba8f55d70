"""The fast way to run a block: loops over its threads, as in MCUDA and Polygeist.

The passes have cut the kernel at its barriers into `parallel threads` regions, each of which becomes a loop.
With *lanes*, one iteration runs a group of neighbouring threads, each in one element of a SIMD vector, as
ISPC does. Where those threads differ at a branch, a *mask* says which take part:

    if (t < n)                 for (t = 0; t < 256; t += 8) {
        a[t] = 2 * t;    =>        lanes = <t, t + 1, ... t + 7>;   mask = lanes < n;
                                   store 2 * lanes at &a[t], in the lanes where mask is true
                               }

A value that must outlive a thread loop is kept in *slots*: an array in scratch memory, with an element for
each thread. A slot of bool is a byte. The slots past the block's last thread are padding, and hold false.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

from llvmlite import ir

from ....analysis.affine import lane_stride
from ....ir import nodes
from ....ir.nodes import WARP_SIZE, Op, Operand, Value, defined_by
from ....ir.operations import accesses_memory
from ....ir.types import PerThread, Pointer, Scalar, lane_count, target_of
from ..layout import MOST_LANES, WORD
from ..llvm import native
from ..llvm.builder import BIT, BYTE, INT, LONG, CodeBuilder, lanes_in, like, vector
from ..llvm.masks import WideMasks
from ..memory.gathers import load_each, one_by_one
from ..values.context import Lowered
from ..values.slots import read_slots, reserve_slots, write_slots
from ..values.storage import Slots, Storage
from .emitter import OpEmitter
from .lane_calls import Callees
from .products import Products

MOST_UNROLLED = 128  # Vector operations, in all the groups of a row.
FLAGS = vector(BYTE, MOST_LANES)


class LoopEmitter(OpEmitter):
    """Writes a kernel whose threads run in loops."""

    def __init__(self, code: CodeBuilder, storage: Storage) -> None:
        super().__init__(code, storage)
        self._slots: dict[Operand, Slots] = {}
        self._checks_barriers = any(op.code == "roll_call" and op.mask for op in self.program.walk())
        if self._checks_barriers:
            self._everyone, self._present = (storage.reserve(storage.slot_count) for _ in range(2))

    def start(self) -> None:
        """Writes what runs once, before a row of blocks. There, a fault is blamed on the first thread."""
        self.values[nodes.THREAD_RANK] = INT(0)
        self.emit(self.program.kernel.body.ops[:-1])

    def run_block(self) -> None:
        if self._checks_barriers:
            for flags in (self._everyone, self._present):
                self._set_flags(flags, BIT(1))
        self._enter(self.program.kernel.body.ops[-1])
        self.emit(self.program.block_body.ops)

    def _enter(self, loop: Op) -> None:
        """Starts on the body of a parallel loop, which may have lanes."""
        self.lanes = loop.attributes.get("lanes", self.block_lanes)
        if "lanes" in loop.attributes and not self.program.vectors.has_masks:
            self.wide_masks = WideMasks(self.code, loop)

    def emit_parallel(self, op: Op) -> None:
        self._enter(op)
        with self._each_thread(op, op.attributes.get("lanes", 1)):
            is_alive = read_slots(self, self._slots[op.mask], 0)[0] if op.mask else None
            with self.code.if_then(is_alive) if is_alive else nullcontext():
                self.emit(op.regions[0].ops)
        self.lanes = self.block_lanes
        self.values[nodes.THREAD_RANK] = INT(0)

    @contextmanager
    def _each_thread(self, loop: Op, step: int) -> Iterator[None]:
        """Loops over the block, `step` threads at a time, and sets `threadIdx` to the first of those."""
        code = self.code
        if loop.attributes.get("along") == "rank":
            with code.for_range(INT(0), self.threads_in_block(), step) as rank:
                end = self.threads_in_block()
                self.values[nodes.THREAD_RANK] = self._in_order(loop, rank, INT(0), end, step)
                yield
            return
        width, height, depth = map(self.number, nodes.BLOCK_SIZE)
        first, end, is_any = INT(0), width, None
        if loop.operands:  # Only a range of x runs, from the start of the group that its first thread is in.
            first, end = map(self.number, loop.operands)
            is_any = code.icmp_signed("<", first, end)
            first, end = code.and_(code.trunc(first, INT), INT(-step)), code.trunc(end, INT)
        groups = {loop.attributes.get("across"): loop.attributes.get("groups", 1)}
        unroll = "full" if self._is_worth_unrolling(loop) else "disable"
        with (
            code.if_then(is_any) if is_any else nullcontext(),
            code.for_range(INT(0), depth) as z,
            code.for_range(INT(0), height, groups.get("y", 1)) as y,
            code.for_range(first, end, step * groups.get("x", 1), unroll) as counted,
        ):
            x = self._in_order(loop, counted, first, end, step)
            self.values.update(zip(nodes.THREAD_INDEX, (x, y, z), strict=True))
            self.values[nodes.THREAD_RANK] = code.add(code.mul(code.add(code.mul(z, height), y), width), x)
            yield

    def _is_worth_unrolling(self, loop: Op) -> bool:
        """Whether a row has so little to do that counting its groups would be much of the work."""
        ops, block = loop.regions[0].ops, self.program.block
        is_fixed = all(isinstance(bound, nodes.Constant) for bound in loop.operands)
        is_straight = not any(op.regions or op.mask for op in ops)
        if not (block and "lanes" in loop.attributes and is_fixed and is_straight) or self.storage.is_long:
            return False
        accesses = [op for op in ops if accesses_memory(op)]
        work = len(accesses) + sum(op.code in ("get", "put") for op in ops)
        computed = [result for op in ops for result in op.results if op.code not in ("ramp", "index")]
        work += sum(lane_count(value.type) > 0 for value in computed)
        return block[0] // self.lanes * work <= MOST_UNROLLED and all(map(self._is_one_instruction, accesses))

    def _is_one_instruction(self, access: Op) -> bool:
        pointer = access.operands[0]
        return lane_stride(pointer) == target_of(pointer.type).size and self.storage.needs_no_guard(access)

    def _in_order(self, loop: Op, x: ir.Value, first: ir.Value, end: ir.Value, step: int) -> ir.Value:
        """The first thread of the group that runs when the count is at `x`."""
        if loop.attributes.get("order") != "downward":
            return x
        last = self.code.and_(self.code.sub(end, INT(1)), INT(-step))
        return self.code.sub(last, self.code.sub(x, first))

    def emit_call(self, op: Op) -> None:
        self._callees.call_from_kernel(self, op)

    @cached_property
    def _callees(self) -> Callees:
        return Callees(self.code, self.storage)

    # Slots.

    def emit_per_thread(self, op: Op) -> None:
        assert isinstance(op.result.type, PerThread)
        if isinstance(op.result.type.element, Scalar | Pointer):
            self._slots[op.result] = reserve_slots(self, op.result)
        for initial in op.operands:
            self._set_flags(self._slots[op.result][0][0], self.number(initial))

    def emit_own(self, op: Op) -> Lowered:
        return self.emit_local(op)

    def emit_get(self, op: Op) -> Lowered:
        return self.assemble(
            op.result, read_slots(self, self._slots[op.operands[0]], lane_count(op.result.type))
        )

    def emit_put(self, op: Op) -> None:
        slots, operand = op.operands
        assert isinstance(slots, Value)
        write_slots(self, self._slots[slots], self.parts(operand, slots, self.lanes), self.mask(op))

    def _flags(self, offset: int, first: ir.Value) -> ir.Value:
        """A pointer to `MOST_LANES` slots of bool, from that of the thread `first` on."""
        return self.code.at(self.scratch, self.code.add(LONG(offset), self.code.zext(first, LONG)), FLAGS)

    def _set_flags(self, offset: int, flag: ir.Value) -> None:
        """Gives every thread's slot this value, and clears the padding."""
        code, start = self.code, self.code.at(self.scratch, offset)
        code.fill(start, BYTE(0), LONG(self.storage.slot_count))
        code.fill(start, code.zext(flag, BYTE), code.zext(self.threads_in_block(), LONG))

    def emit_count(self, op: Op) -> Lowered:
        code, total = self.code, self.code.variable(INT(0))
        with code.for_range(INT(0), self.threads_in_block(), MOST_LANES) as first:
            flags = code.load(self._flags(self._slots[op.operands[0]][0][0], first), align=WORD)
            so_far = code.load(total)
            code.store(code.add(so_far, code.elementwise("ctpop", code.bits(code.nonzero(flags)))), total)
        return code.load(total)

    def emit_roll_call(self, op: Op) -> None:
        """The check at a former barrier, that no thread comes to it after missing an earlier one.

        `_present` has a flag for each thread that has come to every barrier so far.
        """
        if not self._checks_barriers:
            return
        code = self.code
        with code.for_range(INT(0), self.threads_in_block(), MOST_LANES) as first:
            arrived = self._slots[op.mask][0][0] if op.mask else self._everyone
            here = code.load(self._flags(arrived, first), align=WORD)
            present = self._flags(self._present, first)
            late = code.bits(code.icmp_unsigned(">", here, code.load(present, align=WORD)))
            self.stop_if(code.nonzero(late), "barrier", op, code.add(first, code.first_lane(late)))
            code.store(here, present, align=WORD)

    # Warp operations. The lanes are one warp.

    def emit_warp_barrier(self, op: Op) -> None:
        """Writes nothing, as the lanes of a vector are never out of step."""

    def emit_active_mask(self, op: Op) -> Lowered:
        return self.code.splat(self.active_bits(op), lane_count(op.result.type))

    def emit_ballot(self, op: Op) -> Lowered:
        code, lanes = self.code, lane_count(op.result.type)
        votes = code.and_(code.bits(self.number(op.operands[1], WARP_SIZE)), self.active_bits(op))
        votes = code.opaque(votes)  # Or LLVM copies them to all lanes through the mask registers.
        return code.and_(code.splat(votes, lanes), self.number(op.operands[0], lanes))

    def emit_product(self, op: Op) -> None:
        for result, total in zip(op.results, self._products.multiply(op), strict=True):
            self.define(result, total)

    @cached_property
    def _products(self) -> Products:
        return Products(self)

    def emit_shuffle(self, op: Op) -> Lowered:
        """Each lane takes the value of its source lane, or 0 if that one is not taking part."""
        code, named = self.code, self.number(op.operands[0])
        source = self.number(op.operands[2])
        source = code.and_(source, like(source, WARP_SIZE - 1))
        moved = self._shuffled(self.number(op.operands[1], WARP_SIZE), source, op.operands[2])
        lanes = lanes_in(named, source)
        moved = code.splat(moved, lanes)
        taking_part = code.and_(code.splat(named, lanes), code.splat(self.active_bits(op), lanes))
        is_there = code.trunc(code.lshr(taking_part, code.splat(source, lanes)), vector(BIT, lanes))
        return code.splat(code.select(is_there, moved, moved.type(None)), lane_count(op.result.type))

    def _shuffled(self, values: ir.Value, source: ir.Value, written: Operand) -> ir.Value:
        """`values[source]` in each lane. The source, as `written`, is often the same in every warp."""
        code, spread = self.code, defined_by(written, "spread")
        if not lanes_in(source):
            return code.lane(values, source)
        if spread and isinstance(first := spread.operands[0], nodes.Constant):
            sources = [int(first.value + offset) % WARP_SIZE for offset in spread.attributes["offsets"]]
            return code.permute(values, sources)
        if (picked := native.look_up(code, values, source)) is not None:
            return picked
        copy = code.buffer(values.type, "shuffled")
        code.store(values, copy)
        return load_each(
            code, (code.lane_pointer(copy, lane) for lane in one_by_one(code, source)), WARP_SIZE
        )
