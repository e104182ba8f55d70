"""The pass that swaps a thread loop with the `for`, `while` or `if` inside it."""

from ...analysis.uniformity import partition_uniform, varying_in_loop
from ...ir.builder import Builder
from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Program, Region, Value, substitute
from ...ir.rewriting import rewrite
from ...ir.types import BOOL, U32
from ..remarks import PassResult, describe
from ..scalar.dead_code import swept
from ..thread_loops import block_regions, emit_slots, emit_thread_loop, has_barrier, is_thread_loop
from .minimum_cut import separate


def interchange(program: Program) -> PassResult:
    """Moves a loop or an `if` that holds a barrier outside its thread loop (loop interchange).

    The barrier is then one level nearer the thread loop, and in the end `split_barriers` can cut there.

        for each thread {                         for (s = 128; s > 0; s /= 2) {
            for (s = 128; s > 0; s /= 2) {   =>       for each thread {
                ...; __syncthreads();                     ...; __syncthreads();
        } }                                       } }

    What the loop carries for each thread is kept in slots. If the threads may disagree about the condition,
    as they do after `if (i >= n) return;`, each keeps its own: the block goes on while any thread does, and a
    mask says which threads are alive.

    It needs `split_barriers` to have given the loop or the `if` a thread loop to itself.
    """
    result = PassResult()
    uniform: dict[Operand, Operand] = {}  # Slots that would hold one value for all threads, and that value.
    for loop, block in rewrite(block_regions(program)):
        if is_thread_loop(loop) and has_barrier(loop):
            block.erase()
            _Interchange(loop, block, result, uniform).run()
    if uniform:
        gets = [op for op in program.walk() if op.code == "get" and op.operands[0] in uniform]
        substitute(program.block_body.ops, {get.result: uniform[get.operands[0]] for get in gets})
    return swept(program, result)


class _Interchange:
    """Turns one thread loop inside out, and emits what it becomes into `block`.

    The thread loop holds a `prefix` that fetches or recomputes inputs, then `op`, which is the loop or the
    `if`, and then a `put` of each result of that into its `result_slots`.
    """

    def __init__(self, loop: Op, block: Builder, result: PassResult, known: dict[Operand, Operand]) -> None:
        self.known = known
        uniform, ops, self.varying = partition_uniform(loop.regions[0].ops)
        position = next(position for position, op in enumerate(ops) if has_barrier(op))
        self.prefix = ops[:position]
        self.op = ops[position]
        self.result_slots = {put.operands[1]: put.operands[0] for put in ops[position + 1 :]}
        self.mask = loop.mask
        self.block = block
        self.result = result
        block.span = self.op.span
        block.ops += uniform

    def run(self) -> None:
        if self.op.code == "if":
            self._branch()
        else:
            self._loop()

    def _put(self, ops: list[Op], slots: Operand, value: Operand) -> None:
        Builder(ops, self.op.span).emit("put", slots, value)

    def _threads(self, ops: list[Op], mask: Operand | None, before: list[Op] | None = None) -> Builder:
        """A builder that holds what comes `before`, and then a thread loop around `ops`."""
        builder = Builder(before, self.op.span)
        emit_thread_loop(builder, ops, mask)
        return builder

    def _emit_prefix(self, *stretches: list[Op]) -> None:
        """Emits the prefix as a thread loop of its own, which keeps what the later stretches need of it."""
        separate([self.prefix, *stretches], self.block)
        emit_thread_loop(self.block, self.prefix, self.mask)

    def _report(self, what: str, is_uniform: bool) -> None:
        how = "all threads agree on its condition" if is_uniform else "a mask says which threads take part"
        self.result.did(f"moved this {what} outside the thread loop: {how}", self.op.span)

    def _branch(self) -> None:
        """Moves an `if` out. If it is divergent, each side runs under a mask of the threads that take it."""
        (condition,) = self.op.operands
        self._report("`if`", condition not in self.varying)
        sides = [region.statements for region in self.op.regions]
        for ops, region in zip(sides, self.op.regions, strict=True):
            for result, value in zip(self.op.results, region.yielded, strict=True):
                if result in self.result_slots:
                    self._put(ops, self.result_slots[result], value)

        if condition not in self.varying:
            self._emit_prefix(*sides)
            regions = [Region(self._threads(ops, self.mask).ops) for ops in sides]
            self.block.emit("if", condition, regions=regions)
            return
        masks = [emit_slots(self.block, BOOL, name, FALSE) for name in ("taking", "not_taking")]
        self._put(self.prefix, masks[0], condition)
        self._put(self.prefix, masks[1], Builder(self.prefix, self.op.span).compute("not", condition))
        self._emit_prefix(*sides)
        for ops, mask in zip(sides, masks, strict=True):
            taken = Region(self._threads(ops, mask).ops)
            self.block.emit("if", _anyone(self.block, mask), regions=[taken, Region()])

    def _loop(self) -> None:
        """Moves a `while` out. The new loop carries the uniform values, and the others live in slots.

        Here `s` is uniform and `sum` is not:

            threads {                                  threads { put sums, 0 }
                while carry (s = 128, sum = 0) {       while carry (s = 128) {
                    test                         =>        threads { sum = get sums; test }
                } do {                                 } do {
                    body                                   threads { body; put sums, next_sum }
                    yield s / 2, next_sum                  yield s / 2
            }   }                                      }

        If the condition varies, each thread puts its own in the slots `looping`. Those mask both thread
        loops, and the new loop goes on while any of them is true.
        """
        test, body = self.op.regions
        varying = varying_in_loop(self.op, self.varying)
        uniform_test, test_ops, _ = partition_uniform(test.statements, varying)
        uniform_body, body_ops, _ = partition_uniform(body.statements, varying)
        condition, *results = test.yielded
        self._report("loop", condition not in varying)

        # A carried value that is also a result can live in the result's slots all along.
        slots: dict[Operand, Operand] = {}
        uniform_results: dict[Operand, Operand] = {}  # By their slots.
        for result, value in zip(self.op.results, results, strict=True):
            is_carried_per_thread = value in test.parameters and value in varying
            if result in self.result_slots and varying.isdisjoint((condition, value)):
                uniform_results[self.result_slots[result]] = value
            elif result in self.result_slots and is_carried_per_thread and value not in slots:
                slots[value] = self.result_slots[result]
            elif result in self.result_slots:
                self._put(test_ops, self.result_slots[result], value)
        parameters, starts, next_values = [], [], []
        for parameter, start, next_value in zip(test.parameters, self.op.operands, body.yielded, strict=True):
            if parameter not in varying:
                parameters.append(parameter)
                starts.append(start)
                next_values.append(next_value)
                continue
            self.result.remark(f"kept {describe(parameter)} per thread: the loop carries it", self.op.span)
            if parameter not in slots:
                slots[parameter] = emit_slots(self.block, parameter.type, parameter.name)
            self._put(self.prefix, slots[parameter], start)
            test_ops.insert(0, Op("get", [slots[parameter]], [parameter], span=self.op.span))
            self._put(body_ops, slots[parameter], next_value)

        looping = emit_slots(self.block, BOOL, "looping", FALSE) if condition in varying else None
        if looping:
            self._put(self.prefix, looping, TRUE)
            self._put(test_ops, looping, condition)
        self._emit_prefix(test_ops, body_ops)
        new_test = self._threads(test_ops, looping or self.mask, uniform_test)
        new_body = self._threads(body_ops, looping or self.mask, uniform_body)
        if looping:
            condition = _anyone(new_test, looping)
        test_region = Region(parameters=parameters).set(new_test.ops, [condition, *uniform_results.values()])
        loop = self.block.emit(
            "while", *starts, regions=[test_region, Region().set(new_body.ops, next_values)]
        )
        for result_slots, value in uniform_results.items():
            self.known[result_slots] = loop.add_result(
                value.type, value.name if isinstance(value, Value) else ""
            )


def _anyone(builder: Builder, mask: Operand) -> Operand:
    """Builds the test of whether any thread has true in its slot of the mask."""
    return builder.compute("ne", builder.value("count", U32, mask), Constant(U32, 0))
