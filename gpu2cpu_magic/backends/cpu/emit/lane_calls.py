"""Writes the calls that a thread loop makes, which its lanes take turns at.

The functions are those that resumable threads would run: see `resumable.py`. None of them pauses, so each
call has ended before the next begins, and one stack serves all the threads of a core.
"""

from llvmlite import ir

from ....ir import nodes
from ....ir.nodes import Op, Value
from ..layout import ResumeStatus, Thread
from ..llvm.builder import BIT, BYTE, INT, LONG, CodeBuilder, Values, vector
from ..values.context import Context, Lowered
from ..values.storage import Storage
from .resumable import RESULT, RESUME_AT, Coroutines


class LaneCallees(Coroutines):
    """Every function but the kernel."""

    def __init__(self, code: CodeBuilder, storage: Storage) -> None:
        super().__init__(code, storage, list(storage.program.functions.values()), threads=1)

    def call_by_lane(self, caller: Context, op: Op) -> Lowered | None:
        """Makes the call for each active lane, and gathers what they return."""
        code, callee, lanes = self.code, self.coroutines[op.detail], caller.lanes
        thread, frame, local = self.of_thread(code, self.scratch, LONG(0))
        arguments = {
            word: part
            for operand, parameter in zip(op.operands, callee.function.body.parameters, strict=True)
            for word, part in enumerate(caller.parts(operand, parameter, lanes), callee.words[parameter])
        }
        returned = [type for result in op.results for type in self.part_types(Value(callee.function.returns))]
        # A vector of bools has no address for each lane, so they are gathered as bytes.
        results = [code.variable(vector(BYTE if type == BIT else type, lanes)(None)) for type in returned]

        with code.for_each_lane(caller.active_bits(op)) as lane:
            self._become(thread, code.add(caller.rank, lane))
            code.write(frame, RESUME_AT, LONG(0))
            for word, part in arguments.items():
                code.write(frame, word, code.lane(part, lane))
            records = self.launch, self.worker, self.scratch, thread
            status = code.call(callee.code.function, [*records, frame, local, INT(1)])
            with code.if_then(code.equal(status, INT(ResumeStatus.STOPPED.value)), likely=False):
                caller.leave()
            for word, (result, type) in enumerate(zip(results, returned, strict=True), RESULT):
                part = code.read(frame, word, type)
                part = code.zext(part, BYTE) if type == BIT else part
                code.store(part, code.lane_pointer(result, lane) if lanes else result)

        parts: Values = [code.load(result) for result in results]
        if returned == [BIT]:
            parts = [code.nonzero(parts[0])]
        return caller.assemble(op.result, parts) if op.results else None

    def _become(self, thread: ir.Value, rank: ir.Value) -> None:
        """Fills in the thread's record, from which a function reads `threadIdx`."""
        code = self.code
        width, height, _ = map(self.number, nodes.BLOCK_SIZE)
        row = code.udiv(rank, width)
        indices = code.urem(rank, width), code.urem(row, height), code.udiv(row, height), rank
        for position, index in enumerate(indices):
            code.write(thread, Thread.INDEX + position, code.zext(index, LONG))
