"""Prepares a function for the analysis. The main step is inlining, which brings in its callees' loops.

A loop in a called function can then become a kernel too. The compiler's own passes come later, on each
kernel, because the analysis needs the loops and the variables as the programmer wrote them.
"""

from collections import Counter
from typing import Any

from ...diagnostics import CompileError, Diagnostic
from ...ir.builder import Builder
from ...ir.nodes import Op, Program, Region, clone_region, defined_by, substitute, walk
from ...ir.operations import is_pure
from ...passes.normalise.inline import is_library
from ..analysis.calls import callees_of, has_effects, reachable_ops
from ..analysis.symbolic_execution import FunctionSummary, summarise
from ..analysis.variables import loaded_from, plain_variables, stores_in
from .copying import expand_bulk_copies
from .privatisation import privatise_arrays
from .unpacking import copy_for_clauses, forward_addresses, remove_ops, scalarise_structs, structs_in_limits
from .workspace import hoist_allocations

MOST_COPIED = 40_000  # Operations.


def prepared(source: Program) -> tuple[Program, FunctionSummary]:
    """A rewritten copy of the function, and what symbolic execution finds in that."""
    program = source.copy()
    body = program.kernel.body
    for function in program.all_functions:
        expand_bulk_copies(function.body, program)
    _Inliner(program).expand(body, is_in_loop=False)
    program.functions = callees_of(body.ops, program)
    for op in (op for function in program.functions.values() for op in walk(function.body.ops)):
        if op.code in ("allocate", "free"):
            what = "`malloc`, `free` and arrays of varying length are not supported in a function that is"
            message = f"{what} recursive, or that is called by another and returns from inside a loop"
            raise CompileError(Diagnostic(message, op.span, "unsupported"))
    forward_addresses(body)
    remove_unused(body)
    scalarise_structs(body)
    copy_for_clauses(body)
    hoist_allocations(body)
    _share_lengths(body)
    summary = summarise(program)
    return program, summarise(program) if privatise_arrays(body, summary) else summary


class _Inliner:
    """Inlines the calls that hide a loop, an allocation, or the use of a struct that holds a loop's limit."""

    def __init__(self, program: Program) -> None:
        self.program, self.allowance = program, MOST_COPIED
        self.structs = structs_in_limits(program.kernel.body)  # They can be unpacked once no call takes them.

    def expand(self, region: Region, is_in_loop: bool) -> None:
        for op in region.ops[:]:
            for inner in op.regions:
                self.expand(inner, is_in_loop or op.code == "while")
            if op.code == "call" and (body := self._copy_for(op, is_in_loop)):
                self.expand(body, is_in_loop)
                at = region.ops.index(op)
                region.ops[at : at + 1] = body.ops

    def _copy_for(self, call: Op, is_in_loop: bool) -> Region | None:
        """The body to put in the call's place, or None if it is to stay a call."""
        callee = self.program.functions[call.detail]
        ops = reachable_ops(callee, self.program)
        is_wanted = any(op.code in ("while", "allocate", "free") for op in ops) and not is_library(callee)
        is_wanted &= not is_in_loop or has_effects(callee, self.program)
        is_wanted |= not self.structs.isdisjoint(call.operands)
        if not is_wanted or any(op.code == "call" and op.detail == call.detail for op in ops):
            return None
        renamed: dict[Any, Any] = dict(zip(callee.body.parameters, call.operands, strict=True))
        body = clone_region(Region(callee.body.ops), renamed)
        self.allowance -= sum(1 for _ in walk(body.ops))
        start = Builder(span=call.span)
        result = start.local(callee.returns, "result") if call.results else None
        if self.allowance < 0 or not _without_returns(body.ops, result):
            return None
        body.ops[:0] = start.ops
        if result:
            body.ops.append(Op("load", [result], call.results, span=call.span))
        return body


def _without_returns(ops: list[Op], result: Any) -> bool:
    """Rewrites `if (c) return; rest` as `if (c) {} else { rest }`, and says whether no `return` is left."""
    for at, op in enumerate(ops):
        if op.code == "return":
            ops[at:] = [Op("store", [result, value], span=op.span) for value in op.operands]
            return True
        if any(inner.code == "return" for inner in walk([op])):
            staying = [side for side in op.regions if not _always_returns(side.ops)]
            if op.code != "if" or (len(staying) > 1 and ops[at + 1 :]):
                return False
            for side in staying:
                side.ops += ops[at + 1 :]
            del ops[at + 1 :]
            return all(_without_returns(side.ops, result) for side in op.regions)
    return True


def _always_returns(ops: list[Op]) -> bool:
    return any(
        op.code == "return" or (op.code == "if" and all(_always_returns(side.ops) for side in op.regions))
        for op in ops
    )


def _share_lengths(body: Region) -> None:
    """Uses `n` itself for the length of `a[n][n]`, if `n` never changes.

    The front end keeps each such length in a variable of its own, in case it does.
    """
    stores, plain = stores_in(body.ops), plain_variables(body.ops)
    counts = Counter(store.operands[0] for store in stores)
    same: dict[Any, Any] = {}
    for store in stores:
        copy, original = store.operands[0], loaded_from(store.operands[1])
        is_length = getattr(copy, "name", "").endswith("_length") and copy in plain
        if is_length and original in plain and counts[copy] == counts[original] == 1 and store in body.ops:
            same[copy] = same.get(original, original)
            body.ops.remove(store)
    substitute(body.ops, same)
    remove_unused(body)


def remove_unused(body: Region) -> None:
    """Removes the operations whose results nothing uses, and which have no effect and cannot fail."""
    uses = Counter(operand for op in walk(body.ops) for operand in op.inputs)
    unused = set()
    for op in reversed(list(walk(body.ops))):
        reads_variable = op.code == "load" and defined_by(op.operands[0], "local")
        if (is_pure(op) or op.code == "local" or reads_variable) and not uses[op.result]:
            unused.add(op)
            uses.subtract(op.inputs)
    remove_ops(body, unused)
