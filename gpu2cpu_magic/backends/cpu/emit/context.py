"""The function that is being written, and the form that each IR value has in it."""

from typing import Any, TypeAlias

from llvmlite import ir

from ....analysis.points_to import Origin, Unknown
from ....ir import nodes
from ....ir.nodes import Builtin, Constant, Op, Operand, Value, Variable
from ....ir.types import PerThread, is_pointer, lane_count, one_lane
from ..layout import CACHE_LINE, WORD, Launch, SiteKind, Worker
from ..memory.pointers import NOWHERE, Allocation, Place, Ramp, place_at
from ..memory.storage import Storage, content_of
from ..memory.tallies import Tally
from ..support.routines import published
from . import arithmetic
from .code import BYTE, BYTES, INT, LONG, VOID, Code, Values, llvm_type, vector
from .masks import WideMasks

Held: TypeAlias = ir.Value | Ramp | Place
MOST_ON_THE_STACK = 64 * 1024
MOST_NAMED_LOOPS = 3


class Context:
    """Every function starts with the launch record, the worker's record and its scratch memory."""

    def __init__(self, code: Code, storage: Storage) -> None:
        self.code, self.storage, self.program = code, storage, storage.program
        self.launch, self.worker, self.scratch = code.function.args[:3]
        if not (storage.manifest.needs_table or storage.manifest.is_resumable):
            self.scratch.add_attribute("noalias")
        code.has_masks = self.program.vectors.has_masks
        self.lanes = self.ahead = 0
        self.wide_masks: WideMasks | None = None
        self.tallies: dict[Origin, Tally] = {}
        self.values: dict[Any, Any] = {}
        self._allocations: dict[Origin, Allocation] = {}
        self._stack_bytes = 0
        self.loop_sites: list[int] = []  # Of the loops that are being written, if they may run for long.

    def held(self, operand: Operand) -> Held:
        if isinstance(operand, Constant):
            return Place(NOWHERE) if is_pointer(operand.type) else arithmetic.constant(self.code, operand)
        if isinstance(operand, Variable):
            return Place(self.allocation(operand))
        if operand not in self.values:
            with self.code.once():
                self.values[operand] = self._fixed(operand)
        return self.values[operand]

    def define(self, value: Value, held: Held) -> None:
        self.values[value] = held

    def number(self, operand: Operand, lanes: int = 0) -> ir.Value:
        """With `lanes`, a single number is copied into each."""
        held = self.held(operand)
        return held.spread(self.code) if isinstance(held, Ramp) else self.code.splat(held, lanes)

    def place(self, operand: Operand) -> Place:
        held = self.held(operand)
        assert isinstance(held, Place)
        return held

    def address(self, pointer: Operand, lanes: int) -> ir.Value:
        """The pointer as the user's code sees it."""
        return published(self.code, self.launch, self.place(pointer).addresses(self.code, lanes))

    def mask(self, op: Op) -> ir.Value | None:
        return self.number(op.mask, self.lanes) if self.lanes and op.mask and op.mask != nodes.TRUE else None

    def active_bits(self, op: Op) -> ir.Value:
        mask = self.mask(op)
        return INT((1 << max(self.lanes, 1)) - 1) if mask is None else self.code.bits(mask)

    @property
    def rank(self) -> ir.Value:
        """The current thread, or the first of the current lanes."""
        first = self.number(nodes.THREAD_RANK)
        return self.code.add(first, INT(self.ahead)) if self.ahead else first

    def _fixed(self, operand: Value | Builtin) -> Held:
        """What stays the same for the whole launch."""
        if isinstance(operand, Value):
            if is_pointer(operand.type):
                return Place(self.allocation(operand))
            word = self.code.read(self.launch, self.storage.words[operand])
            return self.code.from_word(word, llvm_type(operand.type))
        if operand in nodes.BLOCK_SIZE and self.program.block:
            return INT(self.program.block[nodes.BLOCK_SIZE.index(operand)])
        position = (*nodes.GRID_SIZE, *nodes.BLOCK_SIZE).index(operand)
        return self.code.trunc(self.code.read(self.launch, Launch.GRID + position), INT)

    # Allocations.

    def allocation(self, origin: Value | Variable) -> Allocation:
        if isinstance(origin, Value) and origin.op and origin.op.code == "own":
            return self._in_scratch(origin, self.storage.slot_count, self.rank)
        if origin not in self._allocations:
            with self.code.once():
                self._allocations[origin] = self._allocate(origin)
        return self._allocations[origin]

    def _allocate(self, origin: Value | Variable) -> Allocation:
        code, storage, tag = self.code, self.storage, LONG(self.storage.tag(origin))
        if isinstance(origin, Value):
            if origin.op:
                return self.local(origin)
            word = storage.words[origin]
            return Allocation(code.read(self.launch, word, BYTES), code.read(self.launch, word + 1), tag)
        if origin.is_dynamic:
            start = code.at(self.scratch, code.load(self._scratch_bytes()))
            return Allocation(start, code.read(self.launch, Launch.SHARED_BYTES), tag)
        if origin.space == "shared":
            return Allocation(
                code.at(self.scratch, storage.shared(origin).offset), LONG(origin.content.size), tag
            )
        return Allocation(
            code.read(self.launch, storage.words[origin], BYTES), LONG(origin.content.size), tag
        )

    def _scratch_bytes(self) -> ir.GlobalVariable:
        """A constant that `generate` fills in, once all scratch memory has been given out."""
        module = self.code.module
        return module.globals.get("scratch_bytes") or ir.GlobalVariable(module, LONG, "scratch_bytes")

    def local(self, origin: Value) -> Allocation:
        """A small array goes on the stack, from where LLVM can move it into registers."""
        code, copies, size = self.code, max(lane_count(origin.type), 1), content_of(origin).size
        width = self.storage.interleaving(origin)
        if not width or self._stack_bytes + size * copies > MOST_ON_THE_STACK:
            return self._in_scratch(origin, copies, INT(0))
        self._stack_bytes += size * copies
        memory = code.alloca(ir.ArrayType(BYTE, size * copies))
        memory.align = CACHE_LINE
        base = code.bitcast(memory, BYTES)
        code.fill(base, BYTE(0), LONG(size * copies))  # An undefined value could defeat a guard.
        return Allocation(base, LONG(size), LONG(self.storage.tag(origin)), width, copies)

    def _in_scratch(self, origin: Value, copies: int, first: ir.Value) -> Allocation:
        code, reserved = self.code, self.storage.private(origin, copies)
        offset = code.add(LONG(reserved.offset), code.mul(code.zext(first, LONG), LONG(reserved.pitch)))
        size, tag = LONG(content_of(origin).size), LONG(self.storage.tag(origin))
        return Allocation(code.at(self.scratch, offset), size, tag, reserved.pitch, reserved.row)

    # Where control flow merges, and in slots and frames, a value is a flat list of *parts*.

    def part_types(self, value: Value) -> list[ir.Type]:
        type = value.type.element if isinstance(value.type, PerThread) else value.type
        if not is_pointer(type):
            return [llvm_type(type)]
        return [vector(LONG, lane_count(type))] * (4 if self.storage.home(value) is Unknown.ANYWHERE else 1)

    def parts(self, operand: Operand, target: Value, lanes: int | None = None) -> list[ir.Value]:
        """The operand, in the form in which `target` is held."""
        lanes = lane_count(target.type) if lanes is None else lanes
        if not is_pointer(one_lane(operand.type)):
            return [self.number(operand, lanes)]
        return self.parts_of(self.place(operand), target, lanes, self.storage.home(operand))

    def parts_of(self, place: Place, target: Value, lanes: int, measured_from: Origin) -> list[ir.Value]:
        code, allocation, home = self.code, place.allocation, self.storage.home(target)
        offsets = place.offsets(code, lanes)
        if not isinstance(home, Value | Variable):
            others = [code.splat(each, lanes) for each in (allocation.size, allocation.tag)]
            return [offsets, allocation.bases(code, lanes), *others]
        if measured_from is not home:  # Then it is null.
            return [code.sub(offsets, self.allocation(home).bases(code, lanes))]
        return [offsets]

    def define_from(self, values: list[Value], parts: Values) -> None:
        remaining = iter(parts)
        for value in values:
            self.define(value, self.assemble(value, [next(remaining) for _ in self.part_types(value)]))

    def assemble(self, value: Value, parts: Values) -> Held:
        if not is_pointer(value.type):
            return parts[0]
        home = self.storage.home(value)
        allocation = self.allocation(home) if isinstance(home, Value | Variable) else Allocation(*parts[1:])
        return place_at(self.code, allocation, parts[0])

    def all_parts(self, operands: list[Operand], targets: list[Value]) -> list[ir.Value]:
        return [part for pair in zip(operands, targets, strict=True) for part in self.parts(*pair)]

    # Stopping.

    def leave(self) -> None:
        """Return at once, as the launch is over."""
        self.code.ret_void()

    def poll(self) -> None:
        """Leave if the launch has been stopped, and say which loops were still running."""
        stop = self.code.load_atomic(self.code.at(self.launch, Launch.STOP * WORD, LONG), "monotonic", WORD)
        with self.code.if_then(self.code.nonzero(stop), likely=False):
            self.report_loops()
            self.leave()

    def report_loops(self) -> None:
        for site in self.loop_sites[-MOST_NAMED_LOOPS:]:
            self.code.declared(
                "gpu2cpu.notice", VOID, [self.worker, LONG(site), *[LONG(0)] * 5], "cold nounwind"
            )

    def stop_if(self, condition: ir.Value, kind: SiteKind, op: Op, rank: ir.Value, text: str = "") -> None:
        with self.code.if_then(condition, likely=False):
            self.fail(LONG(self.storage.site(kind, op, text=text)), self.code.zext(rank, LONG))

    def fail(self, site: ir.Value, rank: ir.Value) -> None:
        self.code.declared("gpu2cpu.fail", VOID, [self.worker, site, rank], "cold nounwind")
        self.leave()

    def enter_block(self, index: Values) -> None:
        for axis, value in enumerate(index):
            self.values[nodes.BLOCK_INDEX[axis]] = value
            self.code.write(self.worker, Worker.BLOCK_INDEX + axis, self.code.zext(value, LONG))
