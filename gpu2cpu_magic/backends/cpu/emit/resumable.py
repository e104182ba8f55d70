"""The general way to run a block: each thread is a coroutine, which `support/scheduler.py` resumes.

Thread loops cannot express a barrier in a recursive function, a wait for a later thread, or `_sync` calls
that are matched across branches. These threads can, but are several times slower. They are *stackless
coroutines*, compiled to state machines as C++20's and Rust's are. To pause, a function returns; to resume, it
is called again, and jumps to where it left off:

    x = a[t];              switch (frame.resume_at) {
    __syncthreads();       case 0:  frame.x = a[t];
    b[t] = x;        =>             thread.state = BARRIER;  frame.resume_at = 1;  return PAUSED;
                           case 1:  b[t] = frame.x;  return FINISHED;
                           }

The invariant is that no LLVM value lives across a pause. Any IR value that does is kept in the function's
*frame*, and is read from there at each use. A callee's frame follows its caller's. When a callee pauses, each
of its callers pauses too, and each resumes by making the same call again.

A callee's local arrays are on a second stack, so that no stray pointer can reach a frame. The kernel's arrays
are allocations of their own instead, and so is any whose address is kept in memory, as the bounds of such a
pointer are looked up in the table of allocations.
"""

from collections import defaultdict
from dataclasses import dataclass

from llvmlite import ir

from ....ir import nodes
from ....ir.nodes import Function, Op, Operand, Program, Region, Value, walk
from ....ir.operations import OPERATIONS, Effect
from ....ir.types import round_up
from ..layout import DEEPEST_RECURSION, WORD, Launch, ResumeStatus, State, Thread
from ..llvm.builder import BYTES, INT, LONG, CodeBuilder, Values, define, llvm_type
from ..values.context import Context, Lowered
from ..values.pointers import Allocation
from ..values.storage import Reserved, Storage, content_of
from .emitter import OpEmitter

RESUME_AT, RESULT, FIRST_VALUE = 0, 1, 5  # The words of a frame.
MOST_STACK_BYTES = 128 * 1024  # For the recursive calls of one thread.


def _waits(op: Op) -> bool:
    return op.code == "pause" or bool(OPERATIONS[op.code].effect & (Effect.BLOCK | Effect.WARP))


def _pausing_operations(program: Program) -> set[Op]:
    """The operations that may pause: themselves, in their regions, or in what they call.

    A pause spreads outward to the operation around it, and from a function's body to each of its calls.
    """
    spreads_to: dict[Op, list[Op]] = {}
    calls: dict[str, list[Op]] = defaultdict(list)
    for op in program.walk():
        spreads_to.update((inner, [op]) for region in op.regions for inner in region.ops)
        if op.code == "call":
            calls[op.detail].append(op)
    for name, function in program.functions.items():
        spreads_to.update(dict.fromkeys(function.body.ops, calls[name]))

    pausing: set[Op] = set()
    pending = list(filter(_waits, program.walk()))
    while pending:
        if (op := pending.pop()) not in pausing:
            pausing.add(op)
            pending += spreads_to.get(op, [])
    return pausing


def _live_across_pauses(body: Region, pausing: set[Op]) -> list[Value]:
    """The values that must be in the frame, as a pause may come between their definition and a use.

    This is a simple liveness analysis, which errs on the safe side. It counts pauses in the order of the
    text, and a value is kept if the count has changed by the time that it is used. A loop with a pause inside
    counts as one on entry, which covers the values that the next iteration uses.
    """
    defined_at: dict[Operand, int] = {}
    found: dict[Value, None] = {}
    pauses = 0

    def visit(ops: list[Op]) -> None:
        nonlocal pauses
        for op in ops:
            for operand in op.operands:
                if isinstance(operand, Value) and defined_at.get(operand, pauses) != pauses:
                    found[operand] = None
            for region in op.regions:
                pauses += op in pausing
                defined_at.update(dict.fromkeys(region.parameters, pauses))
                visit(region.ops)
            pauses += op in pausing
            if op.code != "local":  # Its address is worked out again on every entry.
                defined_at.update(dict.fromkeys(op.results, pauses))

    visit(body.ops)
    return list(found)


def _locals_of(function: Function) -> list[Value]:
    return [op.result for op in walk(function.body.ops) if op.code == "local"]


@dataclass(eq=False)
class Coroutine:
    """A function, and where its values and local variables are kept."""

    function: Function
    code: CodeBuilder
    words: dict[Operand, int]  # Where each value is in the frame.
    frame_bytes: int
    offsets: dict[Value, int]  # Where each local variable is in its part of the second stack.
    local_bytes: int


class Coroutines(Context):
    """Writes some functions as coroutines, and reserves the records and stacks of so many threads."""

    def __init__(self, code: CodeBuilder, storage: Storage, functions: list[Function], threads: int) -> None:
        super().__init__(code, storage)
        self.thread_count = threads
        self.pausing = _pausing_operations(self.program)
        self.coroutines = {function.name: self._plan(function) for function in functions}
        kernels = [plan for plan in self.coroutines.values() if plan.function is self.program.kernel]
        callees = [plan for plan in self.coroutines.values() if plan not in kernels]
        frame = max((callee.frame_bytes for callee in callees), default=0)
        local = max((callee.local_bytes for callee in callees), default=0)
        self.deepest = min(DEEPEST_RECURSION, max(len(callees), MOST_STACK_BYTES // max(frame, local, 1)))
        self.frame_pitch = sum(kernel.frame_bytes for kernel in kernels) + self.deepest * frame
        self.local_pitch = self.deepest * local
        # Three tables in scratch memory, with a row for each thread.
        self.threads = storage.reserve(threads * Thread.WORDS * WORD)
        self.frames = storage.reserve(threads * self.frame_pitch)
        self.locals = storage.reserve(threads * self.local_pitch, storage.local_alignment)
        self.off_stack: dict[Value, Reserved] = {}
        for variable in (variable for kernel in kernels for variable in _locals_of(kernel.function)):
            self.off_stack[variable] = storage.reserve_apart(variable, threads)
        for variable in (variable for callee in callees for variable in callee.offsets):
            if variable in storage.points_to.escaped:  # It has a copy for each depth of call.
                self.off_stack[variable] = storage.reserve_apart(variable, self.deepest * threads)
        for coroutine in self.coroutines.values():
            self.write_coroutine(coroutine)

    def write_coroutine(self, coroutine: Coroutine) -> None:
        ThreadEmitter(self, coroutine).write()

    def _plan(self, function: Function) -> Coroutine:
        """Declares a function, and lays out its frame and its local variables."""
        code = define(self.code.module, f"function.{function.name}", INT, *[BYTES] * 6, INT)
        code.function.linkage = "internal"
        parameters = [] if function is self.program.kernel else function.body.parameters
        words: dict[Operand, int] = {}
        word = FIRST_VALUE
        for value in (*parameters, *_live_across_pauses(function.body, self.pausing)):
            words[value] = word
            word += len(self.part_types(value))
        offsets, offset = {}, 0
        for variable in () if function is self.program.kernel else _locals_of(function):
            offsets[variable] = round_up(offset, content_of(variable).alignment)
            offset = offsets[variable] + round_up(content_of(variable).size, 16)
        local_bytes = round_up(offset, self.storage.local_alignment)
        return Coroutine(function, code, words, word * WORD, offsets, local_bytes)

    def of_thread(self, code: CodeBuilder, scratch: ir.Value, rank: ir.Value) -> list[ir.Value]:
        """A thread's record, its first frame and its local memory."""
        starts = self.threads, self.frames, self.locals
        rows = zip(starts, (Thread.WORDS * WORD, self.frame_pitch, self.local_pitch), strict=True)
        return [code.at(scratch, code.add(LONG(start), code.mul(rank, LONG(pitch)))) for start, pitch in rows]


class ResumableBlock(Coroutines):
    """Writes all the functions, and then the code that hands one block's threads to the scheduler."""

    def __init__(self, code: CodeBuilder, storage: Storage) -> None:
        super().__init__(code, storage, storage.program.all_functions, storage.threads)
        self.kernel = self.coroutines[self.program.kernel.name]
        self.resume = self._write_resume()

    def _write_resume(self) -> ir.Function:
        """Writes what the scheduler calls to run some lanes of a warp, each to its next pause.

        It is `resume(launch, worker, scratch, first, lanes)`, where `first` is the rank of lane 0.
        """
        code = define(self.code.module, "resume", LONG, BYTES, BYTES, BYTES, LONG, LONG)
        code.function.linkage = "internal"
        *records, first, lanes = code.function.args
        with code.for_each_lane(code.trunc(lanes, INT)) as lane:
            thread, *memory = self.of_thread(code, records[2], code.add(first, code.zext(lane, LONG)))
            status = code.call(self.kernel.code.function, [*records, thread, *memory, INT(0)])
            with code.if_then(code.equal(status, INT(ResumeStatus.STOPPED.value)), likely=False):
                code.ret(LONG(ResumeStatus.STOPPED.value))
            with code.if_then(code.equal(status, INT(ResumeStatus.FINISHED.value))):
                code.write(thread, Thread.STATE, LONG(State.DONE.value))
        code.ret(LONG(ResumeStatus.PAUSED.value))
        return code.function

    def run_block(self) -> None:
        self.start_threads(self.scratch)
        self.schedule(self.scratch)

    def start_threads(self, scratch: ir.Value) -> None:
        """Fills in each thread's record, and sets it to start from the top of the kernel."""
        code = self.code
        width, height, depth = (code.zext(self.number(size), LONG) for size in nodes.BLOCK_SIZE)
        with (
            code.for_range(LONG(0), depth) as z,
            code.for_range(LONG(0), height) as y,
            code.for_range(LONG(0), width) as x,
        ):
            rank = code.add(code.mul(code.add(code.mul(z, height), y), width), x)
            thread, frame, _ = self.of_thread(code, scratch, rank)
            for position, word in enumerate((x, y, z, rank)):
                code.write(thread, Thread.INDEX + position, word)
            code.write(thread, Thread.STATE, LONG(State.BARRIER.value))
            code.write(frame, RESUME_AT, LONG(0))

    def schedule(self, scratch: ir.Value) -> None:
        """Calls the scheduler, and fails if that finds threads waiting at different barriers."""
        code = self.code
        width, height, depth = (code.zext(self.number(size), LONG) for size in nodes.BLOCK_SIZE)
        addresses = [self.resume, self.launch, self.worker, scratch, code.at(scratch, self.threads)]
        arguments = [*map(code.address, addresses), code.mul(code.mul(width, height), depth)]
        mismatched = code.call_address(code.read(self.launch, Launch.SCHEDULER), LONG, arguments)
        with code.if_then(code.icmp_signed(">=", mismatched, LONG(0)), likely=False):
            self.fail(code.read(self.of_thread(code, scratch, mismatched)[0], Thread.SITE), mismatched)


class ThreadEmitter(OpEmitter):
    """Writes one function as a coroutine, which returns a `ResumeStatus`.

    After the launch, the worker and the scratch, it takes the thread's record, its frame, its local memory
    and its depth of call.
    """

    def __init__(self, block: Coroutines, coroutine: Coroutine) -> None:
        super().__init__(coroutine.code, block.storage)
        self.block, self.coroutine = block, coroutine
        self.thread, self.frame, self.locals, self.depth = self.code.function.args[3:]
        start = self.code.append_basic_block("fresh")
        self.dispatch = self.code.switch(self.code.read(self.frame, RESUME_AT), start)
        self.code.position_at_end(start)

    def write(self) -> None:
        self.emit(self.coroutine.function.body.ops)
        self.code.ret(INT(ResumeStatus.FINISHED.value))

    def leave(self) -> None:
        self.code.ret(INT(ResumeStatus.STOPPED.value))

    def read_input(self, operand: Value | nodes.Builtin) -> Lowered:
        own = (*nodes.THREAD_INDEX, nodes.THREAD_RANK)
        if operand in own:
            return self.code.trunc(self.code.read(self.thread, Thread.INDEX + own.index(operand)), INT)
        return super().read_input(operand)

    def allocate_local(self, origin: Value) -> Allocation:
        code = self.code
        if copies := self.block.off_stack.get(origin):
            threads = LONG(self.block.thread_count)
            number = code.urem(code.read(self.thread, Thread.RANK), threads)
            if self.coroutine.function is not self.program.kernel:
                outer_calls = code.sub(code.zext(self.depth, LONG), LONG(1))
                number = code.add(number, code.mul(outer_calls, threads))
            base = code.at(self.scratch, code.add(LONG(copies.offset), code.mul(number, LONG(copies.pitch))))
        else:
            base = code.at(self.locals, self.coroutine.offsets[origin])
        return Allocation(base, LONG(content_of(origin).size), LONG(self.storage.tag(origin)))

    # Frames.

    def _read_parts(self, frame: ir.Value, word: int, value: Value) -> Lowered:
        types = enumerate(self.part_types(value), word)
        return self.assemble(value, [self.code.read(frame, position, type) for position, type in types])

    def _write_parts(self, frame: ir.Value, word: int, parts: Values) -> None:
        for position, part in enumerate(parts, word):
            self.code.write(frame, position, part)

    def lowered(self, operand: Operand) -> Lowered:
        if isinstance(operand, Value) and operand in self.coroutine.words and operand not in self.values:
            return self._read_parts(self.frame, self.coroutine.words[operand], operand)
        return super().lowered(operand)

    def define(self, value: Value, lowered: Lowered) -> None:
        super().define(value, lowered)
        if value in self.coroutine.words:
            self._write_parts(self.frame, self.coroutine.words[value], self.parts(value, value))
            del self.values[value]

    # Pausing.

    def _resume_at(self, block: ir.Block) -> ir.Constant:
        """Adds a case to the `switch` at the function's start, and gives its number."""
        number = LONG(len(self.dispatch.cases) + 1)
        self.dispatch.add_case(number, block)
        return number

    def _pause(self, number: ir.Constant) -> None:
        self.code.write(self.frame, RESUME_AT, number)
        self.code.write(self.thread, Thread.ORDER, number)  # The kernel is the last to write this.
        self.code.ret(INT(ResumeStatus.PAUSED.value))

    def emit_pause(self, op: Op) -> Lowered | None:
        """A pause, a barrier or a warp operation, all of which the scheduler carries out.

        The thread leaves its operands in its record, and finds the result there when it is resumed.
        """
        code = self.code
        reason = op.detail if op.code == "pause" else op.code.removesuffix("_count")
        code.write(self.thread, Thread.STATE, LONG(State[reason.upper()].value))
        code.write(self.thread, Thread.SITE, LONG(self.storage.site("barrier", op, text=op.code)))
        words = [code.to_word(self.number(operand)) for operand in op.operands]
        self._write_parts(self.thread, Thread.OPERANDS, words)
        resumed = code.append_basic_block("resumed")
        self._pause(self._resume_at(resumed))
        code.position_at_end(resumed)
        if not op.results:
            return None
        return code.from_word(code.read(self.thread, Thread.ANSWER), llvm_type(op.result.type))

    emit_barrier = emit_barrier_count = emit_pause
    emit_warp_barrier = emit_shuffle = emit_ballot = emit_active_mask = emit_pause

    def emit_parallel(self, op: Op) -> None:
        self.emit(op.regions[0].ops)

    def emit_call(self, op: Op) -> Lowered | None:
        """Puts the arguments in the callee's frame, calls it, and pauses or stops if it did."""
        code, callee = self.code, self.block.coroutines[op.detail]
        too_deep = code.icmp_unsigned(">=", self.depth, INT(self.block.deepest))
        self.stop_if(too_deep, "recursion", op, self.rank, str(self.block.deepest))
        self.poll()
        with code.in_entry_block():
            frame = code.at(self.frame, self.coroutine.frame_bytes)
            local = code.at(self.locals, self.coroutine.local_bytes)
        code.write(frame, RESUME_AT, LONG(0))
        for operand, parameter in zip(op.operands, callee.function.body.parameters, strict=True):
            self._write_parts(frame, callee.words[parameter], self.parts(operand, parameter))

        if op in self.block.pausing:
            number = self._resume_at(code.continue_in("resumed"))
        records = self.launch, self.worker, self.scratch, self.thread
        status = code.call(callee.code.function, [*records, frame, local, code.add(self.depth, INT(1))])
        with code.if_then(code.equal(status, INT(ResumeStatus.STOPPED.value)), likely=False):
            self.leave()
        if op in self.block.pausing:
            with code.if_then(code.nonzero(status)):
                self._pause(number)
        return self._read_parts(frame, RESULT, op.result) if op.results else None

    def emit_return(self, op: Op) -> None:
        for operand in op.operands:
            anywhere = Value(operand.type)  # The caller does not know a returned pointer's allocation.
            self._write_parts(self.frame, RESULT, self.parts(operand, anywhere))
        self.code.ret(INT(ResumeStatus.FINISHED.value))
        self.code.position_at_end(self.code.append_basic_block("unreachable"))
