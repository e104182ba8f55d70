"""The LLVM function that is being written, and the form that each IR value has in it.

An IR value is *lowered* to an LLVM value, to a `Ramp` or to a `FatPointer`. The last two are symbolic. Where
a value must pass through a phi, a thread's slot or a frame, it is flattened into LLVM values, its *parts*:

    a number                               the number
    a pointer whose allocation is known    its offset
    any other pointer                      its offset, and its allocation's base, size and tag
"""

from typing import Any, TypeAlias

from llvmlite import ir

from ....analysis.points_to import Origin, Unknown
from ....ir import nodes
from ....ir.nodes import Builtin, Constant, Op, Operand, Value, Variable
from ....ir.types import PerThread, is_pointer, lane_count
from ..layout import CACHE_LINE, MOST_LANES, WORD, Culprit, Launch, SiteKind, Worker
from ..llvm import arithmetic
from ..llvm.builder import BYTE, BYTES, INT, LONG, VOID, CodeBuilder, Values, lanes_in, llvm_type, vector
from ..llvm.masks import WideMasks
from ..support.routines import find_allocation, find_block, published, readable
from .pointers import NOWHERE, Allocation, FatPointer, Ramp, materialised
from .storage import Storage, content_of

Lowered: TypeAlias = ir.Value | Ramp | FatPointer
MOST_ON_THE_STACK = 64 * 1024
MOST_NAMED_LOOPS = 3


class Context:
    """The state of one LLVM function, whose first arguments are the launch, the worker and the scratch."""

    def __init__(self, code: CodeBuilder, storage: Storage) -> None:
        self.code, self.storage, self.program = code, storage, storage.program
        self.launch, self.worker, self.scratch = code.function.args[:3]
        if not (storage.manifest.needs_table or storage.has_coroutines):
            self.scratch.add_attribute("noalias")
        code.vectors = self.program.vectors
        self.block_lanes: int = self.program.kernel.body.ops[-1].attributes.get(
            "lanes", 0
        )  # If lanes are blocks.
        self.lanes = 0  # Of the code that is being written.
        self.ahead = 0  # That attribute of the operation that is being written.
        self.wide_masks: WideMasks | None = None
        self.values: dict[Any, Any] = {}
        self.wholes: dict[tuple[Operand, ...], ir.Value] = {}  # See `memory/unsorted.py`.
        self._allocations: dict[Origin, Allocation] = {}
        self._stack_bytes = 0
        self.loop_sites: list[int] = []  # Of the loops that are being written, if they may run for long.

    def lowered(self, operand: Operand) -> Lowered:
        if isinstance(operand, Constant):
            return (
                FatPointer(NOWHERE) if is_pointer(operand.type) else arithmetic.constant(self.code, operand)
            )
        if isinstance(operand, Variable):
            return FatPointer(self.allocation(operand))
        if operand not in self.values:
            with self.code.in_entry_block():
                self.values[operand] = self.read_input(operand)
        return self.values[operand]

    def define(self, value: Value, lowered: Lowered) -> None:
        self.values[value] = lowered

    def number(self, operand: Operand, lanes: int = 0) -> ir.Value:
        """The operand as an LLVM value. With `lanes`, a scalar is copied into each lane."""
        return self.code.splat(materialised(self.code, self.lowered(operand)), lanes)

    def pointer(self, operand: Operand) -> FatPointer:
        lowered = self.lowered(operand)
        assert isinstance(lowered, FatPointer)
        return lowered

    def address(self, pointer: Operand, lanes: int) -> ir.Value:
        """A pointer as a plain address, which is how the user's code sees it and stores it."""
        return published(self.code, self.launch, self.pointer(pointer).addresses(self.code, lanes))

    def look_up(self, addresses: ir.Value, mask: ir.Value | None = None) -> FatPointer:
        """The inverse of `address`: finds each address's allocation. A lane outside the mask gets none."""
        code, lanes = self.code, lanes_in(addresses)
        addresses = readable(code, self.launch, addresses)
        if lanes:
            columns = [code.variable(addresses.type(None)) for _ in range(3)]
            address_in = code.lane_reader(addresses)
            each = code.for_range(INT(0), INT(lanes)) if mask is None else code.for_each_lane(code.bits(mask))
            with each as lane:
                found = self._find(address_in(lane))
                for column, part in zip(columns, found, strict=True):
                    code.store(part, code.lane_pointer(column, lane))
            base, size, tag = map(code.load, columns)
        else:
            base, size, tag = self._find(addresses)
        return FatPointer(Allocation(base, size, tag)).moved(code, code.sub(addresses, base))

    def _find(self, address: ir.Value) -> Values:
        """A block of the heap is found in line, as that takes fewer instructions than a call would."""
        return find_block(self.code, self.launch, address, lambda: self._in_table(address))

    def _in_table(self, address: ir.Value) -> Values:
        """Searches the table, unless the address is in what this place in the code found last.

        That is an *inline cache*. It never goes stale, as no row changes during a launch.
        """
        code = self.code
        with code.in_entry_block():
            latest = [code.variable(LONG(0)) for _ in range(3)]
        base, size, _ = map(code.load, latest)
        with code.if_then(code.not_(code.below(code.sub(address, base), size)), likely=False):
            for variable, part in zip(latest, find_allocation(code, address), strict=True):
                code.store(part, variable)
        return [code.load(variable) for variable in latest]

    def mask(self, op: Op) -> ir.Value | None:
        """Which lanes take part in the operation, or None if all do."""
        return self.number(op.mask, self.lanes) if self.lanes and op.mask and op.mask != nodes.TRUE else None

    def active_bits(self, op: Op) -> ir.Value:
        """The operation's mask as an integer, with a bit for each lane."""
        mask = self.mask(op)
        return INT((1 << max(self.lanes, 1)) - 1) if mask is None else self.code.bits(mask)

    @property
    def rank(self) -> ir.Value:
        """The number in its block of the current thread, or of the first of the current lanes."""
        first = self.number(nodes.THREAD_RANK)
        return self.code.add(first, INT(self.ahead)) if self.ahead else first

    def culprit(self, op: Op, lane: ir.Value | None = None) -> ir.Value:
        """The word that names the thread in a lane, the first by default, for the report of a fault."""
        code = self.code
        first = self._marked(code.add(self.number(nodes.THREAD_RANK), INT(op.attributes.get("ahead", 0))))
        return first if lane is None else code.add(first, code.zext(lane, LONG))

    def _marked(self, rank: ir.Value) -> ir.Value:
        """A rank, with the marks that say how to read it: see `layout.Culprit`."""
        code, marks = self.code, 0
        if "swapped" in self.program.kernel.body.ops[-1].attributes:
            marks |= Culprit.AXES_ARE_SWAPPED
        if self.block_lanes:
            rank, marks = code.mul(rank, INT(MOST_LANES)), marks | Culprit.LANE_IS_A_BLOCK
        return code.add(code.zext(rank, LONG), LONG(int(marks)))

    def read_input(self, operand: Value | Builtin) -> Lowered:
        """Reads an argument or a built-in variable that stays the same throughout this function."""
        if isinstance(operand, Value):
            if is_pointer(operand.type):
                return FatPointer(self.allocation(operand))
            word = self.code.read(self.launch, self.storage.words[operand])
            return self.code.from_word(word, llvm_type(operand.type))
        if operand in nodes.BLOCK_INDEX:  # The kernel has recorded it for the functions that it calls.
            word = self.code.read(self.worker, Worker.BLOCK_INDEX + nodes.BLOCK_INDEX.index(operand))
            return self.code.trunc(word, INT)
        if operand in nodes.BLOCK_SIZE and self.program.block:
            return INT(self.program.block[nodes.BLOCK_SIZE.index(operand)])
        position = (*nodes.GRID_SIZE, *nodes.BLOCK_SIZE).index(operand)
        return self.code.trunc(self.code.read(self.launch, Launch.GRID + position), INT)

    # Allocations.

    def allocation(self, origin: Value | Variable) -> Allocation:
        """The memory of an argument or a variable. Its address is worked out once, in the entry block."""
        if isinstance(origin, Value) and origin.op and origin.op.code == "own":
            return self._in_scratch(origin, self.storage.slot_count, self.rank)
        if origin not in self._allocations:
            with self.code.in_entry_block():
                self._allocations[origin] = self._allocate(origin)
        return self._allocations[origin]

    def _allocate(self, origin: Value | Variable) -> Allocation:
        code, storage = self.code, self.storage
        tag = LONG(storage.tag(origin))
        if isinstance(origin, Value):
            if origin.op:
                return self.allocate_local(origin)
            word = storage.words[origin]
            return Allocation(code.read(self.launch, word, BYTES), code.read(self.launch, word + 1), tag)
        if origin.is_dynamic:
            start = code.at(self.scratch, code.load(self._scratch_bytes()))
            return Allocation(start, code.read(self.launch, Launch.SHARED_BYTES), tag)
        if origin.space == "shared":
            start = code.at(self.scratch, storage.shared_offsets[origin])
        else:
            start = code.read(self.launch, storage.words[origin], BYTES)
        return Allocation(start, LONG(origin.content.size), tag)

    def _scratch_bytes(self) -> ir.GlobalVariable:
        """A constant that `generate` fills in, once all scratch memory has been given out."""
        module = self.code.module
        return module.globals.get("scratch_bytes") or ir.GlobalVariable(module, LONG, "scratch_bytes")

    def allocate_local(self, origin: Value) -> Allocation:
        """Room for a thread's variable. A small one goes on the stack, so LLVM may put it in registers."""
        copies, size = max(lane_count(origin.type), 1), content_of(origin).size
        width = self.storage.interleaving(origin)
        if not width or self._stack_bytes + size * copies > MOST_ON_THE_STACK:
            return self._in_scratch(origin, copies, INT(0))
        self._stack_bytes += size * copies
        return self.on_stack(origin, size * copies, width, copies)

    def on_stack(self, origin: Value, total: int, pitch: int, row: int) -> Allocation:
        """So many bytes of the CPU's stack, for all the lanes' copies of a variable."""
        code = self.code
        memory = code.alloca(ir.ArrayType(BYTE, total))
        memory.align = CACHE_LINE
        base = code.bitcast(memory, BYTES)
        code.fill(base, BYTE(0), LONG(total))  # An undefined value could defeat a guard.
        return Allocation(base, LONG(content_of(origin).size), LONG(self.storage.tag(origin)), pitch, row)

    def _in_scratch(self, origin: Value, copies: int, first: ir.Value) -> Allocation:
        """A thread's variable in scratch memory, from the copy numbered `first` on."""
        code, reserved = self.code, self.storage.private(origin, copies)
        offset = code.add(LONG(reserved.offset), code.mul(code.zext(first, LONG), LONG(reserved.pitch)))
        size, tag = LONG(content_of(origin).size), LONG(self.storage.tag(origin))
        return Allocation(code.at(self.scratch, offset), size, tag, reserved.pitch, reserved.row)

    # Parts.

    def part_types(self, value: Value) -> list[ir.Type]:
        type = value.type.element if isinstance(value.type, PerThread) else value.type
        if not is_pointer(type):
            return [llvm_type(type)]
        count = 4 if self.storage.home(value) is Unknown.ANYWHERE else 1
        return [vector(LONG, lane_count(type))] * count

    def parts(self, operand: Operand, target: Value, lanes: int | None = None) -> list[ir.Value]:
        """Flattens the operand into the parts that `target` has, so that it can become that value."""
        lanes = lane_count(target.type) if lanes is None else lanes
        if not is_pointer(operand.type):
            return [self.number(operand, lanes)]
        code, pointer, home = self.code, self.pointer(operand), self.storage.home(target)
        offsets, allocation = pointer.offsets(code, lanes), pointer.allocation
        if not isinstance(home, Value | Variable):
            size, tag = code.splat(allocation.size, lanes), code.splat(allocation.tag, lanes)
            return [offsets, allocation.bases(code, lanes), size, tag]
        if self.storage.home(operand) is not home:  # Then the operand is null.
            return [code.sub(offsets, self.allocation(home).bases(code, lanes))]
        return [offsets]

    def define_from(self, values: list[Value], parts: Values) -> None:
        """Defines several values from one list of all their parts."""
        remaining = iter(parts)
        for value in values:
            self.define(value, self.assemble(value, [next(remaining) for _ in self.part_types(value)]))

    def assemble(self, value: Value, parts: Values) -> Lowered:
        """The inverse of `parts`."""
        if not is_pointer(value.type):
            return parts[0]
        home = self.storage.home(value)
        allocation = self.allocation(home) if isinstance(home, Value | Variable) else Allocation(*parts[1:])
        return FatPointer(allocation).moved(self.code, parts[0])

    def all_parts(self, operands: list[Operand], targets: list[Value]) -> list[ir.Value]:
        return [part for pair in zip(operands, targets, strict=True) for part in self.parts(*pair)]

    # Stopping.

    def leave(self) -> None:
        """Returns at once, as the launch is over."""
        self.code.ret_void()

    def poll(self) -> None:
        """Leaves if the launch has been stopped, and reports which loops were still running.

        Every loop polls unless it is provably short, which is how an interrupt ends an endless kernel.
        Python's signal handler cannot run during a launch, so a native one sets the word that is read here.
        """
        stop = self.code.load_atomic(self.code.word_at(self.launch, Launch.STOP), "monotonic", WORD)
        with self.code.if_then(self.code.nonzero(stop), likely=False):
            for site in self.loop_sites[-MOST_NAMED_LOOPS:]:
                self.call_slow_path("notice", LONG(site), *[LONG(0)] * 5)
            self.leave()

    def call_slow_path(self, routine: str, *arguments: ir.Value, result: ir.Type = VOID) -> ir.Value:
        """Calls one of `support/routines.py` with the worker's record, and tells LLVM that this is rare."""
        return self.code.call_named(f"gpu2cpu.{routine}", result, [self.worker, *arguments], "cold nounwind")

    def stop_if(self, condition: ir.Value, kind: SiteKind, op: Op, rank: ir.Value, text: str = "") -> None:
        """Ends the launch if the condition holds, with a fault at this operation in the thread `rank`."""
        with self.code.if_then(condition, likely=False):
            self.fail(LONG(self.storage.site(kind, op, text=text)), self._marked(rank))

    def fail(self, site: ir.Value, rank: ir.Value) -> None:
        self.call_slow_path("fail", site, rank)
        self.leave()

    def enter_block(self, index: Values) -> None:
        """Sets `blockIdx`, and records it for any report of a fault."""
        for axis, value in enumerate(index):
            self.values[nodes.BLOCK_INDEX[axis]] = value
            self.code.write(self.worker, Worker.BLOCK_INDEX + axis, self.code.zext(value, LONG))
