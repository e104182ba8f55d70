"""The pass that replaces calls with the bodies of their functions."""

from collections.abc import Callable
from typing import Any

from ...ir.nodes import Function, Op, Operand, Program, Region, clone, regions_within, substitute, walk
from ..remarks import PassResult

MOST_COPIED = 60_000  # Operations. Past this, calls stay calls, as code could double at every level.


def inline(program: Program, is_kept: Callable[[Function], bool] = lambda _: False) -> PassResult:
    """Replaces each call with a copy of the function (inlining).

    Later passes then see every barrier, and every use of `threadIdx`, in the kernel itself. CUDA's own
    functions, from `min` to `expf`, are written in CUDA and come in the same way.

        int twice(int x) { return 2 * x; }
        out[i] = twice(a);                    =>   out[i] = 2 * a;

    A recursive function cannot be copied into itself, so its calls stay.
    """
    inliner = _Inliner(program, is_kept)
    inliner.expand(program.kernel, program.block_body.ops[-1].regions[0])
    reached: set[str] = set()
    pending = [program.kernel]
    for function in pending:
        for name in _callees(function) - reached:
            reached.add(name)
            pending.append(program.functions[name])
    program.functions = {name: function for name, function in program.functions.items() if name in reached}
    return inliner.result


def _callees(function: Function) -> set[str]:
    return {op.detail for op in walk(function.body.ops) if op.code == "call"}


def is_library(item: Op | Function) -> bool:
    return item.span is not None and item.span.source.is_library


class _Inliner:
    """Inlines bottom-up: a callee's own calls are expanded before it is copied.

    A function that is `started` but has no size yet is still being expanded, so a call of it is recursive.
    """

    def __init__(self, program: Program, is_kept: Callable[[Function], bool]) -> None:
        self.program, self.is_kept = program, is_kept
        self.result = PassResult()
        self.allowance = MOST_COPIED
        self.started: set[Function] = set()
        self.sizes: dict[Function, int] = {}  # Of the functions that are ready to be copied.

    def expand(self, function: Function, body: Region) -> None:
        self.started.add(function)
        size = sum(1 for _ in walk(body.ops))
        returned: dict[Any, Operand] = {}
        variables: list[Op] = []
        for region in regions_within(body):
            ops, region.ops = region.ops, []
            for op in ops:
                callee = self.program.functions[op.detail] if op.code == "call" else None
                if callee and callee not in self.started:
                    self.expand(callee, callee.body)
                if callee and callee in self.sizes and self.sizes[callee] <= self.allowance:
                    self.result.changed = True
                    self.allowance -= self.sizes[callee]
                    size += self.sizes[callee]
                    for copy in self._copy(op, callee, returned):
                        (variables if copy.code == "local" else region.ops).append(copy)
                    continue
                region.ops.append(op)
                if callee:
                    reason = "the code would grow too large" if callee in self.sizes else "it is recursive"
                    self.result.remark(f"kept the call of `{callee.name}`: {reason}", op.span)
        body.ops[:0] = variables
        substitute(body.ops, returned)
        if function.name not in _callees(function) and not self.is_kept(function):
            self.sizes[function] = size

    def _copy(self, call: Op, callee: Function, returned: dict[Any, Operand]) -> list[Op]:
        """The callee's body, with the arguments in it. `returned` learns what replaces the call's result."""
        renamed: dict[Any, Operand] = dict(zip(callee.body.parameters, call.operands, strict=True))
        ops = [clone(op, renamed) for op in callee.body.ops]
        if call.results:
            returned[call.result] = ops.pop().operands[0]
        if is_library(callee):
            for op in walk(ops):
                op.span = call.span
                for result in op.results:  # Its variables' names would mean nothing to the user.
                    result.name = ""
        else:
            self.result.remark(f"inlined `{callee.name}`", call.span)
        return ops
