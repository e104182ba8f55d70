"""Writes the operations that mean the same whichever way threads are run. Each has a method of its name."""

from llvmlite import ir

from ....analysis.affine import lane_stride
from ....analysis.aliasing import writes
from ....diagnostics import CompileError, Diagnostic
from ....ir import nodes
from ....ir.arithmetic import fit
from ....ir.nodes import Constant, Op, Operand, Region, Value
from ....ir.operations import waits_for_grid
from ....ir.types import (
    BOOL,
    I8,
    I32,
    I64,
    U8,
    Struct,
    is_pointer,
    lane_count,
    one_lane,
    scalar_of,
    target_of,
)
from ..layout import CACHE_LINE, MOST_PRINTED, Launch, SiteKind, Worker
from ..memory.accesses import find
from ..memory.alignment import guard_alignment
from ..memory.lane_accesses import LaneAccess
from ..memory.pointers import Place, Ramp
from ..memory.runs import Run
from . import arithmetic
from .code import INT, LONG, VOID, Values
from .context import Context, Held
from .masks import is_mask

NOT_COOPERATIVE = "a barrier across the grid needs a launch by cudaLaunchCooperativeKernel"
STRANDED = "another block ended without coming to this barrier across the grid"


class Emitter(Context):
    def emit(self, ops: list[Op]) -> None:
        outer = self.code.span
        for op in ops:
            self.code.comes_from(op.span)
            self.ahead = op.attributes.get("ahead", 0)
            if "aligned" in op.attributes:
                guard_alignment(self, op)
            held = getattr(self, f"emit_{op.code}", self.compute)(op)
            if held is not None:
                self.define(op.result, held)
        self.code.comes_from(outer)

    def compute(self, op: Op) -> Held:
        lanes = lane_count(op.result.type)
        operands, masks = [self.number(each, lanes) for each in op.operands], self.wide_masks
        if masks and lanes and op.code in ("and", "or", "xor", "not") and is_mask(operands[0]):
            wide = [self.code.splat(masks.widened(self.number(each)), lanes) for each in op.operands]
            return masks.from_wide(arithmetic.compute(self.code, op, wide))
        result = arithmetic.compute(self.code, op, operands)
        may_fold = all(isinstance(self.held(each), Ramp | ir.Constant) for each in op.operands)
        if masks and is_mask(result) and op.result in masks.lasting and not may_fold:
            return masks.from_wide(masks.widened(result))
        return result

    def emit_select(self, op: Op) -> Held:
        condition = self.number(op.operands[0])
        sides = [self.parts(each, op.result) for each in op.operands[1:]]
        if (masks := self.wide_masks) and is_mask(sides[0][0]):
            return masks.from_wide(self.code.select(condition, *(masks.widened(each) for (each,) in sides)))
        return self.assemble(
            op.result, [self.code.select(condition, *pair) for pair in zip(*sides, strict=True)]
        )

    def emit_ramp(self, op: Op) -> Held:
        first, stride = op.operands
        assert isinstance(stride, Constant)
        signed = fit(I64 if stride.type.size == 8 else I32, stride.value)
        return Ramp(self.number(first), int(signed), lane_count(op.result.type))

    def emit_any(self, op: Op) -> Held:
        return self.code.any(self.number(op.operands[0]))

    # Pointers and memory.

    def emit_index(self, op: Op) -> Held:
        pointer, subscript = op.operands
        is_signed, size = scalar_of(subscript.type).is_signed, target_of(pointer.type).size
        return self.place(pointer).moved(self.code, self.held(subscript), is_signed, size)

    def emit_field(self, op: Op) -> Held:
        struct = target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        return self.place(op.operands[0]).moved(self.code, LONG(struct.fields[op.detail].offset), True, 1)

    def emit_cast(self, op: Op) -> Held:
        return self.place(op.operands[0])

    def emit_address(self, op: Op) -> Held:
        return self.address(op.operands[0], lane_count(op.result.type))

    def emit_pointer(self, op: Op) -> Held:
        return find(self, self.number(op.operands[0], lane_count(op.result.type)))

    def emit_local(self, op: Op) -> Held:
        return Place(self.allocation(op.result))

    def emit_load(self, op: Op) -> Held | None:
        if run := self.storage.runs.get(op):
            if op is run[0]:
                for member, result in zip(run, Run(self, run).run(), strict=not writes(op)):
                    self.define(member.result, result)
            return None
        return self.as_read(op, LaneAccess(self, op).run())

    def as_read(self, op: Op, results: Values) -> Held | None:
        if not op.results:
            return None
        if is_pointer(op.result.type):
            return find(self, results[0])
        return self.code.nonzero(results[0]) if scalar_of(op.result.type) is BOOL else results[0]

    emit_store = emit_atomic = emit_load

    def emit_inside(self, op: Op) -> Held:
        code, place = self.code, self.place(op.operands[0])
        lanes, allocation, ramp = lane_count(op.operands[0].type), place.allocation, place.as_ramp(code)
        assert ramp and not allocation.differs_by_lane
        (first, stride), width = ramp, target_of(op.operands[0].type).size
        room = code.elementwise("usub.sat", allocation.size, LONG(width - 1))
        ends = [first, code.add(first, LONG(stride * max(lanes - 1, 0)))]
        is_inside = code.and_(*(code.icmp_unsigned("<", each, room) for each in ends))
        return code.and_(is_inside, code.icmp_signed(">", allocation.tag, LONG(0)))

    def emit_prefetch(self, op: Op) -> None:
        place = self.place(op.operands[0]).in_lane(self.code, INT(0))
        start = self.code.at(place.allocation.base, place.offset)
        reach = (lane_stride(op.operands[0]) or 0) * lane_count(op.operands[0].type)
        for offset in [*range(0, max(reach, 1), CACHE_LINE), *[reach - 1] * (op.detail == "row")]:
            self.code.prefetch(self.code.at(start, offset))

    def emit_fence(self, op: Op) -> None:
        self.code.fence("seq_cst")
        if not waits_for_grid(op):
            return
        with self.code.if_then(self.code.nonzero(self.active_bits(op))):
            is_ordinary = self.code.not_(self.code.nonzero(self.code.read(self.launch, Launch.RESIDENT)))
            self.stop_if(is_ordinary, "trap", op, self.rank, NOT_COOPERATIVE)
            is_stranded = self.code.nonzero(self.code.declared("gpu2cpu.meet", LONG, [], "nounwind"))
            self.poll()
            self.stop_if(is_stranded, "trap", op, self.rank, STRANDED)

    # The world outside.

    def emit_clock(self, op: Op) -> Held:
        return self.code.declared("gpu2cpu.clock", LONG, [], "nounwind")

    def emit_trap(self, op: Op) -> None:
        bits = self.active_bits(op)
        rank = self.code.add(self.rank, self.code.first_lane(bits))
        kind: SiteKind = "assert" if op.detail == "assert" else "trap"
        self.stop_if(self.code.nonzero(bits), kind, op, rank, op.attributes["message"])

    def emit_printf(self, op: Op) -> None:
        code = self.code
        if len(op.operands) > MOST_PRINTED:
            raise CompileError(Diagnostic(f"printf takes at most {MOST_PRINTED} arguments", op.span, "limit"))
        site = LONG(self.storage.site("print", op, len(op.operands), op.attributes.get("format")))
        with code.each_lane(self.active_bits(op)) as lane:
            words = [word for each in op.operands for word in self._printed(each, lane)]
            for position, word in enumerate(words):
                code.write(self.worker, Worker.PRINTED + position, word)
            code.call_address(code.read(self.launch, Launch.PRINT), VOID, [self.worker, site])
        self.poll()  # Python formats it, which is slow.

    def _printed(self, operand: Operand, lane: ir.Value) -> Values:
        """Its bits and, for a string, how many bytes may be read there."""
        code = self.code
        if not is_pointer(operand.type):
            return [code.to_word(code.lane(self.number(operand), lane)), LONG(0)]
        place = self.place(operand).in_lane(code, lane)
        room = code.elementwise("usub.sat", place.allocation.size, place.offset)
        return [place.addresses(code, 0), room if target_of(operand.type) in (I8, U8) else LONG(0)]

    # Control flow.

    def _handed_over(self, operands: list[Operand], targets: list[Value]) -> Values:
        parts, masks = self.all_parts(operands, targets), self.wide_masks
        return [masks.widened(each) if masks and is_mask(each) else each for each in parts]

    def _take_over(self, values: list[Value], parts: Values) -> None:
        self.define_from(values, parts)
        for value in values:
            if self.wide_masks and lane_count(value.type) and one_lane(value.type) is BOOL:
                self.define(value, self.wide_masks.from_wide(self.number(value)))

    def emit_if(self, op: Op) -> None:
        def side(region: Region) -> Values:
            self.emit(region.statements)
            return self._handed_over(region.yielded, op.results)

        condition, (then, otherwise) = self.number(op.operands[0]), op.regions
        merged = self.code.either(condition, lambda: side(then), lambda: side(otherwise), likely=False)
        self._take_over(op.results, merged)

    def emit_while(self, op: Op) -> None:
        if op in self.storage.short_loops:
            self._loop(op, polls=False)
            return
        self.loop_sites.append(self.storage.site("loop", op))
        if "short" in op.attributes:
            self.poll()
        self._loop(op, polls="short" not in op.attributes)
        self.loop_sites.pop()

    def _loop(self, op: Op, polls: bool) -> None:
        code, (test, body) = self.code, op.regions
        starts, before = self._handed_over(op.operands, test.parameters), code.block
        head = code.append_basic_block("while")
        code.branch(head)
        code.position_at_end(head)
        carried = code.merge((before, starts))
        self._take_over(test.parameters, carried)
        self.emit(test.statements)
        results = self.all_parts(test.yielded[1:], op.results)
        with code.if_then(self.number(test.yielded[0])):
            self.emit(body.statements)
            if polls:
                self.poll()
            for phi, following in zip(carried, self._handed_over(body.yielded, test.parameters), strict=True):
                phi.add_incoming(following, code.block)
            code.branch(head)
        self.define_from(op.results, results)

    def threads_in_block(self) -> ir.Value:
        if self.program.block:
            return INT(self.storage.threads)
        width, height, depth = map(self.number, nodes.BLOCK_SIZE)
        return self.code.mul(self.code.mul(width, height), depth)
