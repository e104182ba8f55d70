"""Writes the operations that mean the same whichever way threads are run.

This is a visitor: the operation `index` is written by `emit_index`, and one with no method of its name is
arithmetic. A method returns the lowered form of its result, or None if it has no result or has defined its
results itself.

The passes have turned branches on which lanes may differ into masks. So each `if` and `while` that is left
has one condition for all the lanes, and becomes an ordinary branch, with phis for the values that it yields.
"""

from dataclasses import replace
from functools import partial, reduce

from llvmlite import ir

from ....analysis.affine import lane_stride
from ....diagnostics import CompileError, Diagnostic
from ....ir import nodes
from ....ir.arithmetic import fit
from ....ir.nodes import Constant, Op, Operand, Region, Value
from ....ir.operations import orders_an_atomic, waits_for_grid
from ....ir.types import (
    BOOL,
    I8,
    I32,
    I64,
    U8,
    Lanes,
    Struct,
    is_pointer,
    lane_count,
    one_lane,
    scalar_of,
    target_of,
)
from ..layout import CACHE_LINE, MOST_PRINTED, Launch, SiteKind, Worker
from ..llvm import arithmetic
from ..llvm.builder import BIT, INT, LONG, VOID, Values, lanes_in, llvm_type
from ..llvm.masks import is_mask
from ..memory import heap_calls, spawning
from ..memory.alignment import guard_alignment
from ..memory.atomic_runs import AtomicRun
from ..memory.heap_bounds import for_guard
from ..memory.lane_accesses import LaneAccess
from ..memory.lane_atomics import LaneAtomic
from ..memory.runs import RunAccess
from ..memory.shuffling import interleaved
from ..memory.unsorted import UnsortedRun
from ..support.intrinsics import c_string
from ..values.context import Context, Lowered
from ..values.pointers import Allocation, FatPointer, Ramp
from ..values.slots import read_slots, reserve_slots, write_slots
from ..values.storage import Slots

NOT_COOPERATIVE = "a barrier across the grid needs a launch by cudaLaunchCooperativeKernel"
STRANDED = "another block ended without coming to this barrier across the grid"


class OpEmitter(Context):
    """The base of `LoopEmitter` and `ThreadEmitter`, which add the operations that involve other threads."""

    def emit(self, ops: list[Op]) -> None:
        outer = self.code.span
        for op in ops:
            self.code.comes_from(op.span)
            self.ahead = op.attributes.get("ahead", 0)
            if "aligned" in op.attributes:
                guard_alignment(self, op)
            lowered = getattr(self, f"emit_{op.code}", self.compute)(op)
            if lowered is not None:
                self.define(op.result, lowered)
        self.code.comes_from(outer)

    def compute(self, op: Op) -> Lowered:
        """Arithmetic. Where masks are kept wide, logic on them is done on their wide forms."""
        code, masks, lanes = self.code, self.wide_masks, lane_count(op.result.type)
        operands = [self.number(operand, lanes) for operand in op.operands]
        if masks and lanes and op.code in ("and", "or", "xor", "not") and is_mask(operands[0]):
            wide = [code.splat(masks.widened(self.number(operand)), lanes) for operand in op.operands]
            return masks.from_wide(arithmetic.compute(code, op, wide))
        result = arithmetic.compute(code, op, operands)
        may_fold = all(isinstance(self.lowered(operand), Ramp | ir.Constant) for operand in op.operands)
        if masks and is_mask(result) and op.result in masks.lasting and not may_fold:
            return masks.from_wide(masks.widened(result))
        return result

    def emit_select(self, op: Op) -> Lowered:
        code, masks, condition = self.code, self.wide_masks, self.number(op.operands[0])
        then, otherwise = (self.parts(operand, op.result) for operand in op.operands[1:])
        if masks and is_mask(then[0]):
            return masks.from_wide(code.select(condition, *map(masks.widened, then + otherwise)))
        parts = [code.select(condition, *pair) for pair in zip(then, otherwise, strict=True)]
        return self.assemble(op.result, parts)

    def emit_ramp(self, op: Op) -> Lowered:
        first, stride = op.operands
        assert isinstance(stride, Constant)
        signed = fit(I64 if stride.type.size == 8 else I32, stride.value)
        low, high = self.storage.ranges.of(op.result)
        may_wrap = low < 0 or high > I32.highest * 3 // 4
        return Ramp(self.number(first), int(signed), lane_count(op.result.type), may_wrap)

    def emit_spread(self, op: Op) -> Lowered:
        code, first, offsets = self.code, self.number(op.operands[0]), op.attributes["offsets"]
        lanes = code.add(code.splat(first, len(offsets)), llvm_type(op.result.type)(list(offsets)))
        code.spreads[lanes] = first, offsets
        return lanes

    def emit_interleave(self, op: Op) -> Lowered:
        code, count = self.code, len(op.operands)
        lanes = lane_count(op.result.type) // count
        if (loaded := self.wholes.get(tuple(op.operands))) is not None:
            return loaded
        if len(set(op.operands)) == 1 and not lane_count(op.operands[0].type):
            return self.number(op.operands[0], lanes * count)
        members = [self.number(operand, lanes) for operand in op.operands]
        if len(set(op.operands)) == 1:
            return code.permute(members[0], [lane for lane in range(lanes) for _ in members])
        return interleaved(code, members)

    def emit_member(self, op: Op) -> Lowered:
        whole = self.number(op.operands[0])
        count = lane_count(op.operands[0].type) // lane_count(op.result.type)
        return self.code.permute(whole, list(range(op.attributes["place"], lanes_in(whole), count)))

    def emit_min(self, op: Op) -> Lowered:
        left, right = (self.number(operand, lane_count(op.result.type)) for operand in op.operands)
        may_be_nan = op.operands[0] not in self.storage.never_nan
        return arithmetic.extreme(self.code, op.code, scalar_of(op.result.type), left, right, may_be_nan)

    emit_max = emit_min

    def emit_any(self, op: Op) -> Lowered:
        return self.code.any(self.number(op.operands[0]))

    # Pointers and memory.

    def emit_index(self, op: Op) -> Lowered:
        pointer, subscript = op.operands
        is_signed, size = scalar_of(subscript.type).is_signed, target_of(pointer.type).size
        return self.pointer(pointer).moved(self.code, self.lowered(subscript), is_signed, size)

    def emit_field(self, op: Op) -> Lowered:
        struct = target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        return self.pointer(op.operands[0]).moved(self.code, LONG(struct.fields[op.detail].offset))

    def emit_cast(self, op: Op) -> Lowered:
        return self.pointer(op.operands[0])

    def emit_own_copy(self, op: Op) -> Lowered:
        """The blocks' copies of a shared array are interleaved, as a thread's own arrays are."""
        pointer, width = self.pointer(op.operands[0]), target_of(op.result.type).size
        return replace(pointer, allocation=replace(pointer.allocation, pitch=width, row=self.block_lanes))

    def emit_address(self, op: Op) -> Lowered:
        addresses = self.address(op.operands[0], lane_count(op.result.type))
        return self.code.sub(addresses, self._shared_start(op)) if op.detail == "shared" else addresses

    def emit_pointer(self, op: Op) -> Lowered:
        addresses = self.number(op.operands[0], lane_count(op.result.type))
        return self.look_up(
            self.code.add(addresses, self._shared_start(op)) if op.detail == "shared" else addresses
        )

    def _shared_start(self, op: Op) -> ir.Value:
        return self.code.splat(self.code.address(self.scratch), lane_count(op.result.type))

    def emit_local(self, op: Op) -> Lowered:
        return FatPointer(self.allocation(op.result))

    def _named_slots(self, op: Op, held: Operand) -> Slots:
        if op.detail not in self.storage.named_slots:
            self.storage.named_slots[op.detail] = reserve_slots(self, Value(one_lane(held.type)))
        return self.storage.named_slots[op.detail]

    def emit_get_named(self, op: Op) -> Lowered:
        return self.assemble(op.result, read_slots(self, self._named_slots(op, op.result), self.lanes))

    def emit_put_named(self, op: Op) -> None:
        (held,) = op.operands
        parts = self.parts(held, Value(held.type), self.lanes)
        write_slots(self, self._named_slots(op, held), parts, self.mask(op))

    def emit_load(self, op: Op) -> Lowered | None:
        run = self.storage.runs.get(op)
        if not run:
            return self.as_read(op, LaneAccess(self, op).emit())
        if op is run[0]:  # The first of a run makes them all.
            access = UnsortedRun if "unsorted" in op.attributes else RunAccess
            for member, result in zip(run, access(self, run).emit(), strict=op.code == "load"):
                self.define(member.result, result)
        return None

    emit_store = emit_load

    def emit_peek(self, op: Op) -> Lowered:
        """A load that cannot fail, as a lane that is outside its allocation reads the launch's record."""
        code, pointer, lanes = self.code, self.pointer(op.operands[0]), lane_count(op.result.type)
        number = scalar_of(op.result.type)

        def read(one: FatPointer) -> ir.Value:
            room = code.elementwise("usub.sat", one.allocation.size, LONG(number.size - 1))
            is_inside = code.below(one.offset, room)
            address = code.select(is_inside, one.addresses(code, 0), code.address(self.launch))
            found = code.load(code.at(address, 0, llvm_type(number)), align=1)
            found.set_metadata("invariant.load", code.module.add_metadata([]))
            return code.select(is_inside, found, found.type(0))

        if not lanes:
            return read(pointer)
        results = code.variable(llvm_type(op.result.type)(None))
        with code.for_range(INT(0), INT(lanes)) as lane:
            code.store(read(pointer.in_lane(code, lane)), code.lane_pointer(results, lane))
        return code.load(results)

    def emit_atomic(self, op: Op) -> Lowered | None:
        run = self.storage.runs.get(op)
        if not run:
            return self.as_read(op, LaneAtomic(self, op).emit())
        if op is run[0]:
            AtomicRun(self, run).emit()
        return None

    def as_read(self, op: Op, results: Values) -> Lowered | None:
        """The result of an access, from what memory held: an address for a pointer, and a byte for a bool."""
        if not op.results:
            return None
        if is_pointer(op.result.type):
            return self.look_up(results[0], self.mask(op))
        return self.code.nonzero(results[0]) if scalar_of(op.result.type) is BOOL else results[0]

    def emit_allocate(self, op: Op) -> Lowered:
        return heap_calls.allocate(self, op, partial(self.tell_of_block, op))

    def emit_free(self, op: Op) -> None:
        heap_calls.free(self, op, partial(self.tell_of_block, op))

    def tell_of_block(self, op: Op, site: ir.Value, block: Allocation) -> None:
        """Tells the observer, if there is one, of a block that has just been allocated or freed."""

    def emit_inside(self, op: Op) -> Lowered:
        """Whether the lowest lane and the highest are inside an array that may be written, and so all are."""
        code, pointer, type = self.code, self.pointer(op.operands[0]), op.operands[0].type
        allocation = for_guard(self, op, pointer).allocation
        first, distances = pointer.as_spread(code) or (pointer.offset, [0])
        if allocation.differs_by_lane or (pointer.terms and len(distances) == 1):
            return BIT(0)
        room = code.elementwise("usub.sat", allocation.size, LONG(target_of(type).size - 1))
        ends = [code.below(code.add(first, LONG(end(distances))), room) for end in (min, max)]
        is_inside = reduce(code.and_, ends + pointer.wrap_tests(code))
        return code.and_(is_inside, code.icmp_signed(">", allocation.tag, LONG(0)))

    def emit_prefetch(self, op: Op) -> None:
        pointer = self.pointer(op.operands[0]).in_lane(self.code, INT(0))
        start = self.code.at(pointer.allocation.base, pointer.offset)
        reach = (lane_stride(op.operands[0]) or 0) * lane_count(op.operands[0].type)
        for offset in range(0, max(reach, 1), CACHE_LINE):
            self.code.prefetch(self.code.at(start, offset))
        if op.detail == "row":  # It need not start on a cache line, so its last byte may be on one more.
            self.code.prefetch(self.code.at(start, reach - 1))

    def emit_fence(self, op: Op) -> None:
        # These differ only on x86, where an atomic is itself a full fence, and the first is no instruction.
        self.code.fence("acq_rel" if "beside_atomic" in op.attributes or orders_an_atomic(op) else "seq_cst")
        if not waits_for_grid(op):
            return
        with self.code.if_then(self.code.nonzero(self.active_bits(op))):
            self.require_cooperative_launch(op)
            is_stranded = self.code.nonzero(self.code.call_named("gpu2cpu.meet", LONG, [], "nounwind"))
            self.poll()
            self.stop_if(is_stranded, "trap", op, self.rank, STRANDED)

    def require_cooperative_launch(self, barrier: Op) -> None:
        is_ordinary = self.code.is_zero(self.code.read(self.launch, Launch.RESIDENT))
        self.stop_if(is_ordinary, "trap", barrier, self.rank, NOT_COOPERATIVE)

    # The world outside.

    def emit_clock(self, op: Op) -> Lowered:
        return self.code.call_named("gpu2cpu.clock", LONG, [], "nounwind")

    def emit_spawn(self, op: Op) -> None:
        spawning.spawn(self, op)

    def emit_trap(self, op: Op) -> None:
        bits = self.active_bits(op)
        rank = self.code.add(self.rank, self.code.first_lane(bits))
        kind: SiteKind = "assert" if op.detail == "assert" else "trap"
        self.stop_if(self.code.nonzero(bits), kind, op, rank, op.attributes["message"])

    def emit_printf(self, op: Op) -> None:
        """Calls `support/printing.py` for each active lane, with the arguments in the worker's record."""
        code = self.code
        if len(op.operands) > MOST_PRINTED:
            raise CompileError(Diagnostic(f"printf takes at most {MOST_PRINTED} arguments", op.span, "limit"))
        self.storage.manifest.prints = True
        text = op.attributes.get("format")
        literal = LONG(0) if text is None else c_string(code, text.encode(errors="surrogateescape"))
        with code.for_each_lane(self.active_bits(op)) as lane:
            words = [word for operand in op.operands for word in self._printed(operand, lane)]
            for position, word in enumerate(words):
                code.write(self.worker, Worker.PRINTED + position, word)
            arguments = [self.launch, self.worker, literal, LONG(len(op.operands))]
            code.call_named("gpu2cpu.print_line", VOID, arguments, "nounwind")
        self.poll()  # A wide field is slow, so even a short loop of these may need interrupting.

    def _printed(self, operand: Operand, lane: ir.Value) -> Values:
        """Two words for an argument: its bits and, for a string, how many bytes may be read there."""
        code = self.code
        if not is_pointer(operand.type):
            return [code.to_word(code.lane(self.number(operand), lane)), LONG(0)]
        pointer = self.pointer(operand).in_lane(code, lane)
        room = code.elementwise("usub.sat", pointer.allocation.size, pointer.offset)
        return [pointer.addresses(code, 0), room if target_of(operand.type) in (I8, U8) else LONG(0)]

    # Control flow.

    def phi_operands(self, operands: list[Operand], targets: list[Value]) -> Values:
        """The parts that flow into the phis of `targets`. A mask flows in its wide form, if it has one."""
        parts, masks = self.all_parts(operands, targets), self.wide_masks
        return [masks.widened(part) if masks and is_mask(part) else part for part in parts]

    def define_phis(self, values: list[Value], parts: Values) -> None:
        self.define_from(values, parts)
        for value in values:
            if self.wide_masks and isinstance(value.type, Lanes) and value.type.element is BOOL:
                self.define(value, self.wide_masks.from_wide(self.number(value)))

    def emit_if(self, op: Op) -> None:
        def side(region: Region) -> Values:
            self.emit(region.statements)
            return self.phi_operands(region.yielded, op.results)

        then, otherwise = op.regions
        merged = self.code.either(self.number(op.operands[0]), lambda: side(then), lambda: side(otherwise))
        self.define_phis(op.results, merged)

    def emit_while(self, op: Op) -> None:
        """A loop, which polls for an interrupt in each iteration unless it is known to be short.

        One that a pass has marked `short` polls once, before it starts.
        """
        if op in self.storage.short_loops:
            self._loop(op, polls=False)
            return
        self.loop_sites.append(self.storage.site("loop", op))
        if "short" in op.attributes:
            self.poll()
        self._loop(op, polls="short" not in op.attributes)
        self.loop_sites.pop()

    def _loop(self, op: Op, polls: bool) -> None:
        code = self.code
        test, body = op.regions
        starts = self.phi_operands(op.operands, test.parameters)
        before = code.block
        head = code.continue_in("while")
        carried = code.phis((before, starts))
        self.define_phis(test.parameters, carried)
        self.emit(test.statements)
        results = self.all_parts(test.yielded[1:], op.results)
        with code.if_then(self.number(test.yielded[0])):
            self.emit(body.statements)
            if polls:
                self.poll()
            for phi, following in zip(carried, self.phi_operands(body.yielded, test.parameters), strict=True):
                phi.add_incoming(following, code.block)
            code.branch(head)
        self.define_from(op.results, results)

    def threads_in_block(self) -> ir.Value:
        if self.program.block:
            return INT(self.storage.threads)
        width, height, depth = map(self.number, nodes.BLOCK_SIZE)
        return self.code.mul(self.code.mul(width, height), depth)
