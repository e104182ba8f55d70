"""The pass that replaces calls with the bodies of their functions."""

from collections.abc import Callable
from typing import Any

from ...ir.builder import Builder
from ...ir.nodes import Function, Op, Operand, Program, Region, clone, substitute, walk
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
    inliner.expand(program.block_body.ops[-1].regions[0])
    for function in inliner.still_called:  # The list grows as they are expanded.
        inliner.expand(function.body)
    names = {function.name for function in inliner.still_called}
    program.functions = {name: function for name, function in program.functions.items() if name in names}
    if not program.functions:
        _slots_to_variables(program.block_body.ops[-1].regions[0])
    return inliner.result


def _slots_to_variables(body: Region) -> None:
    """All functions share a named slot, such as PTX's carry flag. With none left, it is a variable."""
    variables: dict[str, Operand] = {}
    start = Builder()
    for op in walk(body.ops):
        if op.code in ("get_named", "put_named"):
            (held,) = op.results or op.operands
            if op.detail not in variables:
                variables[op.detail] = start.local(held.type, op.detail)
            op.operands.insert(0, variables[op.detail])
            op.code, op.detail = "load" if op.results else "store", ""
    body.ops[:0] = start.ops


def is_library(item: Op | Function) -> bool:
    return item.span is not None and item.span.source.is_library


def _callees_first(program: Program) -> tuple[dict[Function, list[Function]], set[Function]]:
    """What each function calls, with callees before their callers, and a function from each cycle of calls.

    This is a depth-first search of the call graph. A call of a function that is on its path is recursive.
    """

    def callees(function: Function) -> list[Function]:
        return [program.functions[op.detail] for op in walk(function.body.ops) if op.code == "call"]

    finished: dict[Function, list[Function]] = {}
    recursive: set[Function] = set()
    path = {program.kernel: iter(callees(program.kernel))}
    while path:
        caller = next(reversed(path))
        callee = next(path[caller], None)
        if callee is None:
            del path[caller]
            finished[caller] = callees(caller)
        elif callee in path:
            recursive.add(callee)
        elif callee not in finished:
            path[callee] = iter(callees(callee))
    return finished, recursive


class _Inliner:
    """Inlines top-down: a callee is copied as it was written, and then the calls in the copy are expanded.

    Bottom-up, a chain of n calls would copy its last function n times.
    """

    def __init__(self, program: Program, is_kept: Callable[[Function], bool]) -> None:
        self.program, self.result = program, PassResult()
        self.allowance = MOST_COPIED
        self.still_called: list[Function] = []
        self._is_still_called: set[Function] = set()
        self._in_library: set[Op] = set()  # The calls that a library function makes, at any depth.
        self._full_sizes: dict[Function, int] = {}  # Of those that may be copied, with their calls expanded.
        callees, recursive = _callees_first(program)
        for function in callees:
            if function is not program.kernel and function not in recursive and not is_kept(function):
                inner = sum(self._full_sizes.get(callee, 0) for callee in callees[function])
                self._full_sizes[function] = sum(1 for _ in walk(function.body.ops)) + inner

    def expand(self, body: Region) -> None:
        returned: dict[Any, Operand] = {}
        variables: list[Op] = []
        regions = [body]
        for region in regions:
            pending, region.ops = region.ops[::-1], []
            while pending:
                op = pending.pop()
                if op.code == "call" and self._may_copy(op):
                    copies = self._copy(op, returned)
                    variables += [copy for copy in copies if copy.code == "local"]
                    pending += [copy for copy in reversed(copies) if copy.code != "local"]
                else:
                    region.ops.append(op)
                    regions += op.regions
        body.ops[:0] = variables
        for result in reversed(returned):  # One call may return the result of another.
            while returned[result] in returned:
                returned[result] = returned[returned[result]]
        substitute(body.ops, returned)

    def _may_copy(self, call: Op) -> bool:
        callee = self.program.functions[call.detail]
        size = self._full_sizes.get(callee)
        if size is not None and size <= self.allowance:
            return True
        reason = "it is recursive" if size is None else "the code would grow too large"
        self.result.remark(f"kept the call of `{callee.name}`: {reason}", call.span)
        if callee not in self._is_still_called:
            self._is_still_called.add(callee)
            self.still_called.append(callee)
        return False

    def _copy(self, call: Op, returned: dict[Any, Operand]) -> list[Op]:
        """The callee's body, with the arguments in it. `returned` learns what replaces the call's result."""
        callee = self.program.functions[call.detail]
        renamed: dict[Any, Operand] = dict(zip(callee.body.parameters, call.operands, strict=True))
        ops = [clone(op, renamed) for op in callee.body.ops]
        self.result.changed = True
        self.allowance -= sum(1 for _ in walk(ops))
        if call.results:
            returned[call.result] = ops.pop().operands[0]
        if not is_library(callee):
            self.result.remark(f"inlined `{callee.name}`", call.span)
        if is_library(callee) or call in self._in_library:
            for op in walk(ops):
                op.span = call.span
                if op.code == "call":
                    self._in_library.add(op)
                for result in op.results:  # Its variables' names would mean nothing to the user.
                    result.name = ""
        return ops
