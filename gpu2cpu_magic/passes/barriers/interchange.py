"""The pass that swaps a thread loop with the `for`, `while` or `if` inside it."""

from typing import Any

from ...analysis.flow import defined_in
from ...ir.builder import Builder
from ...ir.nodes import FALSE, THREAD_BUILTINS, TRUE, Constant, Op, Operand, Program, Region, Value
from ...ir.types import BOOL, U32
from ..remarks import PassResult, Remark, describe
from ..scalar.dead_code import swept
from ..thread_loops import (
    block_regions,
    emit_slots,
    emit_thread_loop,
    has_barrier,
    is_thread_loop,
    partition_uniform,
)
from .minimum_cut import separate


def interchange(program: Program) -> PassResult:
    """Moves a loop or an `if` that holds a barrier outside its thread loop.

    The barrier is then one level nearer the thread loop, and in the end `split_barriers` can cut there.

        for each thread {                for (s = 128; s > 0; s /= 2) {
            for (s = 128; s > 0; s /= 2) {   =>   for each thread {
                ...; __syncthreads();                 ...; __syncthreads();
        } }                              } }

    What the loop carries for each thread is kept in slots. If the threads may disagree about the condition,
    as they do after `if (i >= n) return;`, each keeps its own: the block goes on while any thread does, and a
    mask says which threads are alive.

    It needs `split_barriers` to have given the loop or the `if` a thread loop to itself.
    """
    result = PassResult()
    for region in block_regions(program):
        ops, block = region.ops, Builder()
        for op in ops:
            if is_thread_loop(op) and has_barrier(op):
                result.changed = True
                result.remarks += _Interchange(op, block).run()
            else:
                block.ops.append(op)
        region.ops = block.ops
    return swept(program, result)


class _Interchange:
    """The thread loop holds what fetches or recomputes inputs, the operation, and a `put` of each result."""

    def __init__(self, loop: Op, block: Builder) -> None:
        uniform, ops = partition_uniform(loop.regions[0].ops)
        position = next(position for position, op in enumerate(ops) if has_barrier(op))
        self.prefix, self.op = ops[:position], ops[position]
        self.result_slots: dict[Any, Operand] = {
            put.operands[1]: put.operands[0] for put in ops[position + 1 :]
        }
        self.per_thread: set[Operand] = {*THREAD_BUILTINS, *defined_in(self.prefix)}
        self.mask, self.block = loop.mask, block
        block.span = self.op.span
        block.ops += uniform

    def run(self) -> list[Remark]:
        return self._branch() if self.op.code == "if" else self._loop()

    def _put(self, ops: list[Op], slots: Operand, value: Operand) -> None:
        Builder(ops, self.op.span).emit("put", slots, value)

    def _threads(self, ops: list[Op], mask: Operand | None, before: list[Op] | None = None) -> Builder:
        builder = Builder(before, self.op.span)
        emit_thread_loop(builder, ops, mask)
        return builder

    def _remark(self, is_uniform: bool) -> Remark:
        what = "`if`" if self.op.code == "if" else "loop"
        how = "all threads agree on its condition" if is_uniform else "a mask says which threads take part"
        return Remark(f"moved this {what} outside the thread loop: {how}", self.op.span)

    def _branch(self) -> list[Remark]:
        (condition,) = self.op.operands
        sides = [region.statements for region in self.op.regions]
        for ops, region in zip(sides, self.op.regions, strict=True):
            for result, value in zip(self.op.results, region.yielded, strict=True):
                if result in self.result_slots:
                    self._put(ops, self.result_slots[result], value)

        if condition not in self.per_thread:
            separate([self.prefix, *sides], self.block)
            emit_thread_loop(self.block, self.prefix, self.mask)
            self.block.emit(
                "if", condition, regions=[Region(self._threads(ops, self.mask).ops) for ops in sides]
            )
            return [self._remark(True)]

        masks = [emit_slots(self.block, BOOL, name, FALSE) for name in ("taking", "not_taking")]
        self._put(self.prefix, masks[0], condition)
        self._put(self.prefix, masks[1], Builder(self.prefix, self.op.span).compute("not", condition))
        separate([self.prefix, *sides], self.block)
        emit_thread_loop(self.block, self.prefix, self.mask)
        for ops, mask in zip(sides, masks, strict=True):
            self.block.emit(
                "if", _anyone(self.block, mask), regions=[Region(self._threads(ops, mask).ops), Region()]
            )
        return [self._remark(False)]

    def _carried_per_thread(self) -> list[Value]:
        """Suppose that all that the loop carries is uniform, and strike out values until that holds."""
        test, body = self.op.regions
        found: set[Operand] = set()
        while True:
            _, others = partition_uniform(test.statements + body.statements, self.per_thread | found)
            tainted = self.per_thread | found | {result for op in others for result in op.results}
            rows = zip(test.parameters, self.op.operands, body.yielded, strict=True)
            carried = [each for each, start, following in rows if start in tainted or following in tainted]
            if len(carried) == len(found):
                self.per_thread = tainted
                return carried
            found = set(carried)

    def _loop(self) -> list[Remark]:
        test, body = self.op.regions
        carried = self._carried_per_thread()
        uniform_test, test_ops = partition_uniform(test.statements, self.per_thread)
        uniform_body, body_ops = partition_uniform(body.statements, self.per_thread)
        condition, *results = test.yielded

        # A carried value that is also a result can live in the result's slots all along.
        slots: dict[Any, Operand] = {}
        for result, value in zip(self.op.results, results, strict=True):
            if result in self.result_slots and value in carried and value not in slots:
                slots[value] = self.result_slots[result]
            elif result in self.result_slots:
                self._put(test_ops, self.result_slots[result], value)
        uniform = []
        for parameter, start, following in zip(test.parameters, self.op.operands, body.yielded, strict=True):
            if parameter not in carried:
                uniform.append((parameter, start, following))
                continue
            if parameter not in slots:
                slots[parameter] = emit_slots(self.block, parameter.type, parameter.name)
            self._put(self.prefix, slots[parameter], start)
            test_ops.insert(0, Op("get", [slots[parameter]], [parameter], span=self.op.span))
            self._put(body_ops, slots[parameter], following)

        is_uniform, mask = condition not in self.per_thread, self.mask
        if not is_uniform:
            mask = emit_slots(self.block, BOOL, "looping", FALSE)
            self._put(self.prefix, mask, TRUE)
            self._put(test_ops, mask, condition)
        separate([self.prefix, test_ops, body_ops], self.block)
        emit_thread_loop(self.block, self.prefix, self.mask)

        new_test = self._threads(test_ops, mask, uniform_test)
        if mask and not is_uniform:
            condition = _anyone(new_test, mask)
        regions = [
            Region(parameters=[row[0] for row in uniform]).set(new_test.ops, [condition]),
            Region().set(self._threads(body_ops, mask, uniform_body).ops, [row[2] for row in uniform]),
        ]
        self.block.emit("while", *(row[1] for row in uniform), regions=regions)
        kept = [
            Remark(f"kept {describe(each)} per thread: the loop carries it", self.op.span) for each in carried
        ]
        return [self._remark(is_uniform), *kept]


def _anyone(builder: Builder, mask: Operand) -> Operand:
    return builder.compute("ne", builder.value("count", U32, mask), Constant(U32, 0))
