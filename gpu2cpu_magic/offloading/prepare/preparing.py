"""Brings the loops of the functions that a function calls into it, so that they can become kernels too."""

from collections import Counter
from typing import Any

from ...diagnostics import CompileError, Diagnostic
from ...ir.builder import Builder
from ...ir.nodes import (
    Function,
    Op,
    Program,
    Region,
    Variable,
    clone_region,
    defined_by,
    regions_within,
    substitute,
    walk,
)
from ...ir.operations import is_pure
from ...ir.types import is_pointer
from ...passes.normalise.inline import is_library
from .copying import write_out_copies
from .unpacking import copy_for_clauses, forward_addresses, gives_limits, unpack_structs
from .workspace import allocate_ahead

MOST_COPIED = 40_000  # Operations.


def prepared(source: Program) -> Program:
    program = source.copy()
    for function in program.all_functions:
        write_out_copies(function.body, program)
    _Inliner(program).expand(program.kernel.body, is_in_loop=False)
    program.functions = reached_from(program.kernel.body.ops, program)
    for op in (op for each in program.functions.values() for op in walk(each.body.ops)):
        if op.code in ("allocate", "free"):
            what = "`malloc`, `free` and arrays of varying length are not supported in a function that is"
            message = f"{what} recursive, or that is called by another and returns from inside a loop"
            raise CompileError(Diagnostic(message, op.span, "unsupported"))
    body = program.kernel.body
    forward_addresses(body)
    drop_unused(body)
    unpack_structs(body)
    copy_for_clauses(body)
    allocate_ahead(body)
    _share_lengths(body)
    return program


def reached_from(ops: list[Op], program: Program) -> dict[str, Function]:
    found: dict[str, Function] = {}
    pending = [ops]
    for each in pending:
        for name in (op.detail for op in walk(each) if op.code == "call"):
            if name not in found:
                found[name] = program.functions[name]
                pending.append(found[name].body.ops)
    return found


def _all_ops(function: Function, program: Program) -> list[Op]:
    functions = (function, *reached_from(function.body.ops, program).values())
    return [op for each in functions for op in walk(each.body.ops)]


def acts_outside(function: Function, program: Program) -> bool:
    """Whether it does more than compute a number from numbers and constants."""
    ops = _all_ops(function, program)
    return (
        any(is_pointer(each.type) for each in function.body.parameters)
        or any(isinstance(each, Variable) and each.space != "constant" for op in ops for each in op.operands)
        or any(op.code in ("printf", "allocate", "free", "pointer", "clock") for op in ops)
    )


class _Inliner:
    def __init__(self, program: Program) -> None:
        self.program, self.allowance = program, MOST_COPIED
        self.structs = gives_limits(program.kernel.body)  # They can be unpacked once no call takes them.

    def expand(self, region: Region, is_in_loop: bool) -> None:
        for op in region.ops[:]:
            for inner in op.regions:
                self.expand(inner, is_in_loop or op.code == "while")
            if op.code == "call" and (body := self._copy_for(op, is_in_loop)):
                self.expand(body, is_in_loop)
                at = region.ops.index(op)
                region.ops[at : at + 1] = body.ops

    def _copy_for(self, call: Op, is_in_loop: bool) -> Region | None:
        callee = self.program.functions[call.detail]
        ops = _all_ops(callee, self.program)
        is_wanted = any(op.code in ("while", "allocate", "free") for op in ops) and not is_library(callee)
        is_wanted &= not is_in_loop or acts_outside(callee, self.program)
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
    """`if (c) return; rest` becomes `if (c) {} else { rest }`. False if that cannot remove them all."""
    for at, op in enumerate(ops):
        if op.code == "return":
            ops[at:] = [Op("store", [result, each], span=op.span) for each in op.operands]
            return True
        if any(each.code == "return" for each in walk([op])):
            staying = [each for each in op.regions if not _always_returns(each.ops)]
            if op.code != "if" or (len(staying) > 1 and ops[at + 1 :]):
                return False
            for each in staying:
                each.ops += ops[at + 1 :]
            del ops[at + 1 :]
            return all(_without_returns(each.ops, result) for each in op.regions)
    return True


def _always_returns(ops: list[Op]) -> bool:
    return any(
        op.code == "return" or (op.code == "if" and all(_always_returns(each.ops) for each in op.regions))
        for op in ops
    )


def _share_lengths(body: Region) -> None:
    """The front end keeps the `n` of `a[n][n]` in a variable of its own, in case `n` should change."""
    stores = [op for op in walk(body.ops) if op.code == "store"]
    counts = Counter(op.operands[0] for op in stores)
    escaping = {each for op in walk(body.ops) for each in op.operands[op.code in ("load", "store") :]}
    same: dict[Any, Any] = {}
    for op in stores:
        copy, load = op.operands[0], defined_by(op.operands[1], "load")
        original = load and load.operands[0]
        if getattr(copy, "name", "").endswith("_length") and original and defined_by(original, "local"):
            is_fixed = counts[copy] == counts[original] == 1 and escaping.isdisjoint((copy, original))
            if is_fixed and op in body.ops and defined_by(copy, "local"):
                same[copy] = same.get(original, original)
                body.ops.remove(op)
    substitute(body.ops, same)
    drop_unused(body)


def drop_unused(body: Region) -> None:
    """Values that nothing uses, and that cost nothing to lose."""
    uses = Counter(each for op in walk(body.ops) for each in op.inputs)
    unused = set()
    for op in reversed(list(walk(body.ops))):
        is_quiet = (
            is_pure(op) or op.code == "local" or (op.code == "load" and defined_by(op.operands[0], "local"))
        )
        if is_quiet and not uses[op.result]:
            unused.add(op)
            uses.subtract(op.inputs)
    for region in regions_within(body):
        region.ops = [op for op in region.ops if op not in unused]
