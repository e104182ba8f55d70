"""The fast way to run a block: loops over its threads, with lanes or without."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from llvmlite import ir

from ....analysis.affine import lane_stride
from ....ir import nodes
from ....ir.nodes import WARP_SIZE, Op, Operand, Value
from ....ir.operations import accesses_memory
from ....ir.types import PerThread, Pointer, Scalar, lane_count, one_lane, target_of
from ..layout import CACHE_LINE, MOST_LANES, WORD
from ..memory import tallies
from ..memory.accesses import is_one_lane
from ..memory.pointers import scaled
from ..memory.storage import Storage
from .code import BIT, BYTE, INT, LONG, Code, element_of, lanes_in, like, llvm_type, vector
from .context import Held
from .emitter import Emitter
from .masks import WideMasks

MOST_UNROLLED = 128  # Vector operations, in all the groups of a row.
FLAGS = vector(BYTE, MOST_LANES)


def _bytes_in(type: ir.Type) -> int:
    return {"float": 4, "double": 8}.get(str(type)) or max(type.width // 8, 1)


class LoopEmitter(Emitter):
    """A slot of bool holds a byte. Slots past the block's last thread are padding, and hold false."""

    def __init__(self, code: Code, storage: Storage) -> None:
        super().__init__(code, storage)
        self._slots: dict[Operand, list[tuple[int, ir.Type]]] = {}
        self._exit = code.append_basic_block("exit")
        self._calls_roll = any(op.code == "roll_call" and op.mask for op in self.program.walk())
        if self._calls_roll:
            self._everyone, self._present = (storage.reserve(storage.slot_count) for _ in range(2))

    def start(self, blocks: ir.Value) -> None:
        """What all these blocks share. Outside a thread loop, the first thread answers for a fault."""
        code, self.values[nodes.THREAD_RANK] = self.code, INT(0)
        rounds = tallies.ROUNDS if any(op.code == "while" for op in self.program.walk()) else 1
        updates = code.mul(code.zext(blocks, LONG), LONG(self.storage.threads * rounds))
        for op in self.program.walk():
            if "combined" not in op.attributes or not lane_count(op.result.type) or is_one_lane(op.mask):
                continue
            array, type = self.storage.home(op.operands[0]), llvm_type(one_lane(op.result.type))
            if isinstance(array, Value | nodes.Variable) and array not in self.tallies:
                copy = code.at(self.scratch, self.storage.reserve(tallies.MOST_BYTES + CACHE_LINE))
                self.tallies[array] = tallies.Tally.cleared(code, self.allocation(array), copy, type, updates)
        self.emit(self.program.kernel.body.ops[:-1])

    def leave(self) -> None:
        self.code.branch(self._exit)

    def finish(self) -> None:
        """What was counted before an interrupt or a fault is handed in too."""
        self.leave()
        self.code.position_at_end(self._exit)
        for tally in self.tallies.values():
            tally.hand_in(self.code)

    def run_block(self) -> None:
        if self._calls_roll:
            for flags in (self._everyone, self._present):
                self._set_flags(flags, BIT(1))
        self.emit(self.program.block_body.ops)

    def emit_parallel(self, op: Op) -> None:
        code, self.lanes = self.code, op.attributes.get("lanes", 0)
        if not self.program.vectors.has_masks:
            self.wide_masks = WideMasks(code, op)
        with self._each_thread(op, max(self.lanes, 1)):
            if op.mask:
                (is_alive,) = self._read_slots(op.mask, 0)
                with code.if_then(is_alive):
                    self.emit(op.regions[0].ops)
            else:
                self.emit(op.regions[0].ops)
        self.lanes, self.values[nodes.THREAD_RANK] = 0, INT(0)

    @contextmanager
    def _each_thread(self, loop: Op, step: int) -> Iterator[None]:
        code = self.code
        if loop.attributes.get("along") == "rank":
            with code.count(INT(0), self.threads_in_block(), step) as rank:
                self.values[nodes.THREAD_RANK] = self._in_order(
                    loop, rank, INT(0), self.threads_in_block(), step
                )
                yield
            return
        width, height, depth = map(self.number, nodes.BLOCK_SIZE)
        first, end, is_any = INT(0), width, None
        if loop.operands:
            first, end = map(self.number, loop.operands)
            is_any = code.icmp_signed("<", first, end)
            first, end = code.and_(code.trunc(first, INT), INT(-step)), code.trunc(end, INT)
        groups = {loop.attributes.get("across"): loop.attributes.get("groups", 1)}
        with (
            code.if_then(is_any) if is_any else nullcontext(),
            code.count(INT(0), depth) as z,
            code.count(INT(0), height, groups.get("y", 1)) as y,
            code.count(
                first, end, step * groups.get("x", 1), "full" if self._is_slight(loop) else "disable"
            ) as counted,
        ):
            x = self._in_order(loop, counted, first, end, step)
            self.values.update(zip(nodes.THREAD_INDEX, (x, y, z), strict=True))
            self.values[nodes.THREAD_RANK] = code.add(code.mul(code.add(code.mul(z, height), y), width), x)
            yield

    def _is_slight(self, loop: Op) -> bool:
        """Whether a row has so little to do that counting its groups would be much of the work."""
        ops, block = loop.regions[0].ops, self.program.block
        accesses = [op for op in ops if accesses_memory(op) or op.code in ("get", "put")]
        is_fixed = all(isinstance(each, nodes.Constant) for each in loop.operands)
        if (
            not block
            or not self.lanes
            or not is_fixed
            or self.storage.is_long
            or any(op.regions or op.mask for op in ops)
        ):
            return False
        work = sum(
            bool(lane_count(op.result.type)) and op.code not in ("ramp", "index") for op in ops if op.results
        )
        return block[0] // self.lanes * (work + len(accesses)) <= MOST_UNROLLED and all(
            op.code in ("get", "put")
            or (
                lane_stride(op.operands[0]) == target_of(op.operands[0].type).size
                and (op.attributes.get("guarded") == 0 or self.storage.is_surely_inside(op.operands[0]))
            )
            for op in accesses
        )

    def _in_order(self, loop: Op, x: ir.Value, first: ir.Value, end: ir.Value, step: int) -> ir.Value:
        """The first thread of the group that runs when the count is at `x`."""
        if loop.attributes.get("order") != "downward":
            return x
        last = self.code.and_(self.code.sub(end, INT(1)), INT(-step))
        return self.code.sub(last, self.code.sub(x, first))

    # Slots.

    def emit_per_thread(self, op: Op) -> None:
        assert isinstance(op.result.type, PerThread)
        if isinstance(op.result.type.element, Scalar | Pointer):
            room = self.storage.slot_count
            parts = self.part_types(op.result)
            self._slots[op.result] = [(self.storage.reserve(room * _bytes_in(each)), each) for each in parts]
        for initial in op.operands:
            self._set_flags(self._slots[op.result][0][0], self.number(initial))

    def emit_own(self, op: Op) -> Held:
        return self.emit_local(op)

    def emit_get(self, op: Op) -> Held:
        return self.assemble(op.result, self._read_slots(op.operands[0], lane_count(op.result.type)))

    def emit_put(self, op: Op) -> None:
        slots, operand = op.operands
        assert isinstance(slots, Value)
        parts = self.parts(operand, slots, self.lanes)
        for pointer, part in zip(self._slot_pointers(slots, self.lanes), parts, strict=True):
            stored = self.code.resize(part, BYTE) if element_of(part) == BIT else part
            self.code.store_lanes(stored, pointer, self.mask(op), may_rewrite=True)

    def _slot_pointers(self, slots: Operand, lanes: int) -> Iterator[ir.Value]:
        for offset, type in self._slots[slots]:
            place = self.code.add(LONG(offset), scaled(self.code, self.rank, False, _bytes_in(type)))
            yield self.code.at(self.scratch, place, vector(BYTE if type == BIT else type, lanes))

    def _read_slots(self, slots: Operand, lanes: int) -> list[ir.Value]:
        loaded = [self.code.load(each, align=1) for each in self._slot_pointers(slots, lanes)]
        return [self.code.nonzero(loaded[0])] if self._slots[slots][0][1] == BIT else loaded

    @contextmanager
    def _each_group(self) -> Iterator[ir.Value]:
        with self.code.count(INT(0), self.threads_in_block(), MOST_LANES) as first:
            yield first

    def _flags(self, offset: int, first: ir.Value) -> ir.Value:
        return self.code.at(self.scratch, self.code.add(LONG(offset), self.code.zext(first, LONG)), FLAGS)

    def _set_flags(self, offset: int, flag: ir.Value) -> None:
        code, start = self.code, self.code.at(self.scratch, offset)
        code.fill(start, BYTE(0), LONG(self.storage.slot_count))
        code.fill(start, code.zext(flag, BYTE), code.zext(self.threads_in_block(), LONG))

    def emit_count(self, op: Op) -> Held:
        code, total = self.code, self.code.variable(INT(0))
        with self._each_group() as first:
            flags = code.load(self._flags(self._slots[op.operands[0]][0][0], first), align=WORD)
            code.store(
                code.add(code.load(total), code.elementwise("ctpop", code.bits(code.nonzero(flags)))), total
            )
        return code.load(total)

    def emit_roll_call(self, op: Op) -> None:
        if not self._calls_roll:
            return
        code = self.code
        with self._each_group() as first:
            arrived = self._slots[op.mask][0][0] if op.mask else self._everyone
            here, present = (
                code.load(self._flags(arrived, first), align=WORD),
                self._flags(self._present, first),
            )
            late = code.bits(code.icmp_unsigned(">", here, code.load(present, align=WORD)))
            self.stop_if(code.nonzero(late), "barrier", op, code.add(first, code.first_lane(late)))
            code.store(here, present, align=WORD)

    # Warp operations. The lanes are one warp.

    def emit_warp_barrier(self, op: Op) -> None:
        """Lanes are never out of step."""

    def emit_active_mask(self, op: Op) -> Held:
        return self.code.splat(self.active_bits(op), lane_count(op.result.type))

    def emit_ballot(self, op: Op) -> Held:
        code, lanes = self.code, lane_count(op.result.type)
        votes = code.and_(code.bits(self.number(op.operands[1], WARP_SIZE)), self.active_bits(op))
        return code.and_(code.splat(votes, lanes), self.number(op.operands[0], lanes))

    def emit_shuffle(self, op: Op) -> Held:
        code, values = self.code, self.number(op.operands[1], WARP_SIZE)
        named, source = self.number(op.operands[0]), self.number(op.operands[2])
        source = code.and_(source, like(source, WARP_SIZE - 1))
        if lanes_in(source):
            moved = values
            for lane in map(INT, range(WARP_SIZE)):
                moved = code.insert_element(moved, code.lane(values, code.lane(source, lane)), lane)
        else:
            moved = code.splat(code.lane(values, source), WARP_SIZE)
        lanes = lanes_in(named, source)
        taking_part = code.and_(code.splat(named, lanes), code.splat(self.active_bits(op), lanes))
        is_there = code.trunc(code.lshr(taking_part, code.splat(source, lanes)), vector(BIT, lanes))
        return code.select(is_there, moved, moved.type(None))
