"""The general way to run a block: each thread is a state machine, which `scheduler.py` resumes.

A function keeps in its *frame* the place to resume at, and the values that live across a pause. A caller
resumes by calling again. Its local arrays are on a second stack, so that no stray pointer can reach a frame.
The kernel's arrays are allocations of their own instead, and so is any whose address is kept in memory: the
bounds of such a pointer are looked up in the table of allocations.
"""

from dataclasses import dataclass

from llvmlite import ir

from ....ir import nodes
from ....ir.nodes import Function, Op, Operand, Program, Region, Value, walk
from ....ir.operations import OPERATIONS, Effect
from ..layout import DEEPEST_RECURSION, WORD, Launch, Reachable, Returned, State, Thread, Worker, round_up
from ..memory.pointers import Allocation
from ..memory.storage import Storage, content_of
from .code import BYTES, INT, LONG, Code, Values, define, llvm_type
from .context import Context, Held
from .emitter import Emitter
from .observed_grid import run_grid

RESUME_AT, RESULT, FIRST_VALUE = 0, 1, 5  # The words of a frame.
MOST_STACK_BYTES = 128 * 1024  # For the recursive calls of one thread.


def _waits(op: Op) -> bool:
    return op.code == "pause" or bool(OPERATIONS[op.code].effect & (Effect.BLOCK | Effect.WARP))


def _pausing_operations(program: Program) -> set[Op]:
    """Those that may pause: themselves, in their regions, or in what they call."""
    pausing: set[Op] = set()
    while True:
        callees = {name for name, each in program.functions.items() if pausing.intersection(each.body.ops)}
        found = {
            op
            for op in program.walk()
            if _waits(op)
            or (op.code == "call" and op.detail in callees)
            or any(pausing.intersection(region.ops) for region in op.regions)
        }
        if found == pausing:
            return pausing
        pausing = found


def _live_across_pauses(body: Region, pausing: set[Op]) -> list[Value]:
    born: dict[Operand, int] = {}
    found: dict[Value, None] = {}
    pauses_so_far = 0

    def visit(ops: list[Op]) -> None:
        nonlocal pauses_so_far
        for op in ops:
            for each in op.operands:
                if isinstance(each, Value) and born.get(each, pauses_so_far) != pauses_so_far:
                    found[each] = None
            for region in op.regions:
                pauses_so_far += op in pausing
                born.update(dict.fromkeys(region.parameters, pauses_so_far))
                visit(region.ops)
            pauses_so_far += op in pausing
            if op.code != "local":  # Its address is worked out again on every entry.
                born.update(dict.fromkeys(op.results, pauses_so_far))

    visit(body.ops)
    return list(found)


def _locals_of(function: Function) -> list[Value]:
    return [op.result for op in walk(function.body.ops) if op.code == "local"]


@dataclass
class _Routine:
    """A function, and where its values and local variables are kept."""

    function: Function
    code: Code
    words: dict[Operand, int]
    frame_bytes: int
    offsets: dict[Value, int]
    local_bytes: int


class ResumableBlock(Context):
    """Writes all the functions, and then the code that hands one block's threads to the scheduler."""

    def __init__(self, code: Code, storage: Storage, emitter: "type[ThreadEmitter]") -> None:
        super().__init__(code, storage)
        self.pausing = _pausing_operations(self.program)
        self.is_observed = any("observed" in op.attributes for op in self.program.block_body.ops)
        self.routines = {each.name: self._plan(each) for each in self.program.all_functions}
        self.kernel = self.routines[self.program.kernel.name]
        callees = [each for each in self.routines.values() if each is not self.kernel]
        frame = max((each.frame_bytes for each in callees), default=0)
        local = max((each.local_bytes for each in callees), default=0)
        self.deepest = min(DEEPEST_RECURSION, max(len(callees), MOST_STACK_BYTES // max(frame, local, 1)))
        self.frame_pitch = self.kernel.frame_bytes + self.deepest * frame
        self.local_pitch = self.deepest * local
        self.threads = storage.reserve(storage.threads * Thread.WORDS * WORD)
        self.frames = storage.reserve(storage.threads * self.frame_pitch)
        self.locals = storage.reserve(storage.threads * self.local_pitch, storage.local_alignment)
        self.off_stack = {
            variable: self._reserve(variable, 1) for variable in _locals_of(self.program.kernel)
        }
        for variable in (variable for callee in callees for variable in callee.offsets):
            if variable in storage.origins.escaped:
                self.off_stack[variable] = self._reserve(variable, self.deepest)
        for routine in self.routines.values():
            emitter(self, routine).write()
        self.resume = self._write_resume()

    def _plan(self, function: Function) -> _Routine:
        code = define(self.code.module, f"function.{function.name}", INT, *[BYTES] * 6, INT)
        code.function.linkage = "internal"
        parameters = [] if function is self.program.kernel else function.body.parameters
        words: dict[Operand, int] = {}
        word = FIRST_VALUE
        for value in (*parameters, *_live_across_pauses(function.body, self.pausing)):
            words[value], word = word, word + len(self.part_types(value))
        offsets, offset = {}, 0
        for variable in () if function is self.program.kernel else _locals_of(function):
            offsets[variable] = round_up(offset, content_of(variable).alignment)
            offset = offsets[variable] + round_up(content_of(variable).size, 16)
        local_bytes = round_up(offset, self.storage.local_alignment)
        return _Routine(function, code, words, word * WORD, offsets, local_bytes)

    def _reserve(self, variable: Value, depths: int) -> Reachable:
        """Room for a copy of the variable for each depth of call and each thread, with a gap after each."""
        storage, size = self.storage, content_of(variable).size
        alignment = max(content_of(variable).alignment, 16)
        pitch = round_up(size + 1, alignment)
        count = depths * storage.threads
        copies = Reachable(
            storage.reserve(count * pitch, alignment), count, pitch, size, storage.tag(variable)
        )
        if variable in storage.origins.escaped:
            storage.manifest.reachable.append(copies)
        return copies

    def _of_thread(self, code: Code, scratch: ir.Value, rank: ir.Value) -> list[ir.Value]:
        """A thread's record, its first frame and its local memory."""
        rows = (
            (self.threads, Thread.WORDS * WORD),
            (self.frames, self.frame_pitch),
            (self.locals, self.local_pitch),
        )
        return [code.at(scratch, code.add(LONG(start), code.mul(rank, LONG(pitch)))) for start, pitch in rows]

    def _write_resume(self) -> ir.Function:
        """What the scheduler calls: (launch, worker, scratch, rank)."""
        code = define(self.code.module, "resume", LONG, BYTES, BYTES, BYTES, LONG)
        code.function.linkage = "internal"
        *records, rank = code.function.args
        arguments = [*records, *self._of_thread(code, records[2], rank), INT(0)]
        code.ret(code.zext(code.call(self.kernel.code.function, arguments), LONG))
        return code.function

    def run_block(self) -> None:
        code = self.code
        if self.is_observed and self.storage.manifest.is_cooperative:
            with code.if_then(code.nonzero(code.read(self.launch, Launch.RESIDENT))):
                x, y, z = map(self.number, nodes.BLOCK_INDEX)
                with code.if_then(code.not_(code.nonzero(code.or_(x, code.or_(y, z))))):
                    run_grid(self)  # The first block's turn is that of all.
                self.leave()
        self.start_threads(self.scratch)
        self.schedule(self.scratch)

    def start_threads(self, scratch: ir.Value) -> None:
        code = self.code
        width, height, depth = (code.zext(self.number(each), LONG) for each in nodes.BLOCK_SIZE)
        with (
            code.count(LONG(0), depth) as z,
            code.count(LONG(0), height) as y,
            code.count(LONG(0), width) as x,
        ):
            rank = code.add(code.mul(code.add(code.mul(z, height), y), width), x)
            thread, frame, _ = self._of_thread(code, scratch, rank)
            for position, word in enumerate((x, y, z, rank)):
                code.write(thread, Thread.INDEX + position, word)
            code.write(thread, Thread.STATE, LONG(State.BARRIER.value))
            code.write(frame, RESUME_AT, LONG(0))

    def schedule(self, scratch: ir.Value) -> None:
        code = self.code
        width, height, depth = (code.zext(self.number(size), LONG) for size in nodes.BLOCK_SIZE)
        addresses = [self.resume, self.launch, self.worker, scratch, code.at(scratch, self.threads)]
        arguments = [*map(code.address, addresses), code.mul(code.mul(width, height), depth)]
        astray = code.call_address(code.read(self.launch, Launch.SCHEDULER), LONG, arguments)
        with code.if_then(code.icmp_signed(">=", astray, LONG(0)), likely=False):
            self.fail(code.read(self._of_thread(code, scratch, astray)[0], Thread.SITE), astray)


class ThreadEmitter(Emitter):
    """A function takes the three records, then: the thread's record, its frame, its locals and its depth."""

    def __init__(self, block: ResumableBlock, routine: _Routine) -> None:
        super().__init__(routine.code, block.storage)
        self.block, self.routine = block, routine
        self.thread, self.frame, self.locals, self.depth = self.code.function.args[3:]
        start = self.code.append_basic_block("fresh")
        self.resume_at = self.code.switch(self.code.read(self.frame, RESUME_AT), start)
        self.code.position_at_end(start)

    def write(self) -> None:
        self.emit(self.routine.function.body.ops)
        self.code.ret(INT(Returned.FINISHED.value))

    def leave(self) -> None:
        self.code.ret(INT(Returned.STOPPED.value))

    def _fixed(self, operand: Value | nodes.Builtin) -> Held:
        own = (*nodes.THREAD_INDEX, nodes.THREAD_RANK)
        if operand in own:
            return self.code.trunc(self.code.read(self.thread, Thread.INDEX + own.index(operand)), INT)
        if operand in nodes.BLOCK_INDEX:
            word = Worker.BLOCK_INDEX + nodes.BLOCK_INDEX.index(operand)
            return self.code.trunc(self.code.read(self.worker, word), INT)
        return super()._fixed(operand)

    def local(self, origin: Value) -> Allocation:
        code = self.code
        if copies := self.block.off_stack.get(origin):
            number = code.read(self.thread, Thread.RANK)
            if self.routine is not self.block.kernel:
                outer_calls = code.sub(code.zext(self.depth, LONG), LONG(1))
                number = code.add(number, code.mul(outer_calls, LONG(self.storage.threads)))
            base = code.at(self.scratch, code.add(LONG(copies.offset), code.mul(number, LONG(copies.pitch))))
        else:
            base = code.at(self.locals, self.routine.offsets[origin])
        return Allocation(base, LONG(content_of(origin).size), LONG(self.storage.tag(origin)))

    # Frames.

    def _read_parts(self, frame: ir.Value, word: int, value: Value) -> Held:
        types = enumerate(self.part_types(value), word)
        return self.assemble(value, [self.code.read(frame, position, type) for position, type in types])

    def _write_parts(self, frame: ir.Value, word: int, parts: Values) -> None:
        for position, part in enumerate(parts, word):
            self.code.write(frame, position, part)

    def held(self, operand: Operand) -> Held:
        if isinstance(operand, Value) and operand in self.routine.words and operand not in self.values:
            return self._read_parts(self.frame, self.routine.words[operand], operand)
        return super().held(operand)

    def define(self, value: Value, held: Held) -> None:
        super().define(value, held)
        if value in self.routine.words:
            self._write_parts(self.frame, self.routine.words[value], self.parts(value, value))
            del self.values[value]

    # Pausing.

    def _new_resume_point(self) -> tuple[ir.Block, ir.Constant]:
        block, number = self.code.append_basic_block("resumed"), LONG(len(self.resume_at.cases) + 1)
        self.resume_at.add_case(number, block)
        return block, number

    def _pause(self, number: ir.Constant) -> None:
        self.code.write(self.frame, RESUME_AT, number)
        self.code.write(self.thread, Thread.ORDER, number)  # The kernel is the last to write this.
        self.code.ret(INT(Returned.PAUSED.value))

    def emit_pause(self, op: Op) -> Held | None:
        code = self.code
        state = State[(op.detail if op.code == "pause" else op.code.removesuffix("_count")).upper()]
        code.write(self.thread, Thread.STATE, LONG(state.value))
        code.write(self.thread, Thread.SITE, LONG(self.storage.site("barrier", op, text=op.code)))
        self._write_parts(
            self.thread, Thread.OPERANDS, [code.to_word(self.number(each)) for each in op.operands]
        )
        resumed, number = self._new_resume_point()
        self._pause(number)
        code.position_at_end(resumed)
        if not op.results:
            return None
        return code.from_word(code.read(self.thread, Thread.ANSWER), llvm_type(op.result.type))

    emit_barrier = emit_barrier_count = emit_pause
    emit_warp_barrier = emit_shuffle = emit_ballot = emit_active_mask = emit_pause

    def emit_parallel(self, op: Op) -> None:
        self.emit(op.regions[0].ops)

    def emit_call(self, op: Op) -> Held | None:
        code, callee = self.code, self.block.routines[op.detail]
        too_deep = code.icmp_unsigned(">=", self.depth, INT(self.block.deepest))
        self.stop_if(too_deep, "recursion", op, self.rank, str(self.block.deepest))
        self.poll()
        with code.once():
            frame, local = (
                code.at(self.frame, self.routine.frame_bytes),
                code.at(self.locals, self.routine.local_bytes),
            )
        code.write(frame, RESUME_AT, LONG(0))
        for operand, parameter in zip(op.operands, callee.function.body.parameters, strict=True):
            self._write_parts(frame, callee.words[parameter], self.parts(operand, parameter))

        if op in self.block.pausing:
            again, number = self._new_resume_point()
            code.branch(again)
            code.position_at_end(again)
        arguments = [
            self.launch,
            self.worker,
            self.scratch,
            self.thread,
            frame,
            local,
            code.add(self.depth, INT(1)),
        ]
        returned = code.call(callee.code.function, arguments)
        with code.if_then(code.icmp_unsigned("==", returned, INT(Returned.STOPPED.value)), likely=False):
            self.leave()
        if op in self.block.pausing:
            with code.if_then(code.nonzero(returned)):
                self._pause(number)
        return self._read_parts(frame, RESULT, op.result) if op.results else None

    def emit_return(self, op: Op) -> None:
        for operand in op.operands:
            anywhere = Value(operand.type)
            self._write_parts(self.frame, RESULT, self.parts(operand, anywhere))
        self.code.ret(INT(Returned.FINISHED.value))
        self.code.position_at_end(self.code.append_basic_block("unreachable"))
