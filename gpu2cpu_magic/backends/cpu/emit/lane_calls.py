"""Writes the calls that a thread loop makes, and the functions that they lead to.

`vectorise` has usually made a version of each function for a whole group of lanes. That is an ordinary LLVM
function, whose frame on the CPU's stack may take kilobytes. So deep in a recursion it hands its lanes, one
after another, to the function that it was made from:

    walk.16(mask, node):
        if the stack is nearly used up:  for each lane of the mask, call walk(node[lane])
        else:                            run all the lanes together

Those plain functions are the ones that resumable threads would run: see `resumable.py`. None of them pauses,
so each call has ended before the next begins, and one stack serves all the threads of a core.
"""

from llvmlite import ir

from ....ir import nodes
from ....ir.nodes import Function, Op, Operand, Value
from ....ir.types import VOID, Lanes, lane_count, round_up
from ..layout import ResumeStatus, Thread
from ..llvm.builder import BIT, BYTE, INT, LONG, CodeBuilder, Values, define, vector
from ..llvm.masks import WideMasks
from ..values.context import Context, Lowered
from ..values.pointers import Allocation
from ..values.storage import Storage, content_of
from .emitter import OpEmitter
from .resumable import RESULT, RESUME_AT, Coroutines

STACK_FOR_LANES = 192 * 1024  # Bytes. Some systems give a thread only 512 KB.


def _has_lanes(function: Function) -> bool:
    """Whether it is a version for a group of lanes. Its first parameter is then their mask."""
    return any(isinstance(mask.type, Lanes) for mask in function.body.parameters[:1])


def _stack_address(code: CodeBuilder) -> ir.Value:
    return code.address(code.buffer(BYTE, "stack"))


def _thread_index(context: Context, rank: ir.Value) -> Values:
    code = context.code
    width, height, _ = map(context.number, nodes.BLOCK_SIZE)
    row = code.udiv(rank, width)
    return code.urem(rank, width), code.urem(row, height), code.udiv(row, height)


class Callees(Coroutines):
    """Every function but the kernel."""

    def __init__(self, code: CodeBuilder, storage: Storage) -> None:
        functions = storage.program.functions.values()
        super().__init__(code, storage, [plain for plain in functions if not _has_lanes(plain)], threads=1)
        self._versions: dict[str, ir.Function] = {}

    def call_from_kernel(self, caller: OpEmitter, op: Op) -> None:
        floor = caller.code.sub(_stack_address(caller.code), LONG(STACK_FOR_LANES))
        if "version_of" in op.attributes:
            self.call_in_lanes(caller, op, INT(1), floor)
        else:
            parts = self.call_each_lane(caller, op.detail, op.operands, caller.active_bits(op), INT(1))
            caller.define_from(op.results, parts)

    def call_in_lanes(self, caller: OpEmitter, op: Op, depth: ir.Value, floor: ir.Value) -> None:
        """Calls a version for lanes, which may use the stack down to the address `floor`."""
        code, function = caller.code, self.program.functions[op.detail]
        records = [caller.launch, caller.worker, caller.scratch, caller.rank, depth, floor]
        arguments = [*records, *caller.phi_operands(op.operands, function.body.parameters)]
        if op.detail not in self._versions:
            returned = ir.LiteralStructType([type for value in op.results for type in self.part_types(value)])
            types = [argument.type for argument in arguments]
            inner = define(code.module, f"function.{op.detail}", returned, *types)
            inner.function.linkage = "internal"
            self._versions[op.detail] = inner.function
            LanesEmitter(inner, self, op).write()
        results = code.call(self._versions[op.detail], arguments)
        caller.poll()
        caller.define_from(op.results, [code.extract_value(results, at) for at in range(len(results.type))])

    def call_each_lane(
        self, caller: Context, name: str, operands: list[Operand], bits: ir.Value, depth: ir.Value
    ) -> Values:
        """Calls a plain function for each of these lanes, and gives the parts of what they return."""
        code, callee, lanes = caller.code, self.coroutines[name], caller.lanes
        thread, frame, local = self.of_thread(code, caller.scratch, LONG(0))
        arguments = {
            word: part
            for operand, parameter in zip(operands, callee.function.body.parameters, strict=True)
            for word, part in enumerate(caller.parts(operand, parameter, lanes), callee.words[parameter])
        }
        returns = callee.function.returns
        returned = [] if returns is VOID else self.part_types(Value(returns))
        # A vector of bools has no address for each lane, so they are gathered as bytes.
        results = [code.variable(vector(BYTE if type == BIT else type, lanes)(None)) for type in returned]

        with code.for_each_lane(bits) as lane:
            rank = code.add(caller.rank, lane)
            for position, index in enumerate((*_thread_index(caller, rank), rank)):
                code.write(thread, Thread.INDEX + position, code.zext(index, LONG))
            code.write(frame, RESUME_AT, LONG(0))
            for word, part in arguments.items():
                code.write(frame, word, code.lane(part, lane))
            records = caller.launch, caller.worker, caller.scratch, thread
            status = code.call(callee.code.function, [*records, frame, local, depth])
            with code.if_then(code.equal(status, INT(ResumeStatus.STOPPED.value)), likely=False):
                caller.leave()
            for word, (result, type) in enumerate(zip(results, returned, strict=True), RESULT):
                part = code.read(frame, word, type)
                part = code.zext(part, BYTE) if type == BIT else part
                code.store(part, code.lane_pointer(result, lane) if lanes else result)

        parts = [code.load(result) for result in results]
        return [code.nonzero(parts[0])] if returned == [BIT] else parts


class LanesEmitter(OpEmitter):
    """Writes the version for lanes that a call names. Its caller polls to see if it has stopped the launch.

    After the launch, the worker and the scratch, it takes the first lane's rank, its depth of call, and the
    lowest address of the stack that it may use.
    """

    def __init__(self, code: CodeBuilder, callees: Callees, call: Op) -> None:
        super().__init__(code, callees.storage)
        self.callees, self.function = callees, self.program.functions[call.detail]
        self.original: str = call.attributes["version_of"]
        self.lanes = lane_count(self.function.body.parameters[0].type)
        if not self.program.vectors.has_masks:
            self.wide_masks = WideMasks(code, Op("parallel", regions=[self.function.body]))
        self.values[nodes.THREAD_RANK], self.depth, self.floor, *self.parts_given = code.function.args[3:]

    def write(self) -> None:
        code = self.code
        mask, *parameters = self.function.body.parameters
        self.define_phis([mask, *parameters], self.parts_given)
        is_too_deep = code.icmp_unsigned(">=", self.depth, INT(self.callees.deepest))
        with code.if_then(code.or_(is_too_deep, code.below(_stack_address(code), self.floor)), likely=False):
            bits = code.bits(self.number(mask))
            self._return(self.callees.call_each_lane(self, self.original, [*parameters], bits, self.depth))
        self.emit(self.function.body.ops)
        self.leave()

    def leave(self) -> None:
        self.code.ret(self.code.function.ftype.return_type(None))

    def _return(self, parts: Values) -> None:
        returned = self.code.function.ftype.return_type(None)
        for position, part in enumerate(parts):
            returned = self.code.insert_value(returned, part, position)
        self.code.ret(returned)

    def emit_return(self, op: Op) -> None:
        self._return(self.parts(op.operands[0], Value(self.function.returns)))
        self.code.position_at_end(self.code.append_basic_block("unreachable"))

    def emit_call(self, op: Op) -> None:
        self.callees.call_in_lanes(self, op, self.code.add(self.depth, INT(1)), self.floor)

    def read_input(self, operand: Value | nodes.Builtin) -> Lowered:
        if operand in nodes.THREAD_INDEX:
            return _thread_index(self, self.rank)[nodes.THREAD_INDEX.index(operand)]
        return super().read_input(operand)

    def allocate_local(self, origin: Value) -> Allocation:
        """Every call needs variables of its own, so they are always on the stack."""
        size = content_of(origin).size
        if width := self.storage.interleaving(origin):
            return self.on_stack(origin, size * self.lanes, width, self.lanes)
        pitch = round_up(size, max(content_of(origin).alignment, 1))
        return self.on_stack(origin, pitch * self.lanes, pitch, 1)
