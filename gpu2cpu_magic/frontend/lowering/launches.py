"""Lowers launches in device code, and the parts of the device runtime that need a whole kernel in view.

A launch becomes a `spawn`, which only notes the child down. The child runs once its parent's grid has ended,
as CUDA has allowed since it took `cudaDeviceSynchronize` from device code.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...diagnostics import Diagnostic
from ...ir import types as ir
from ...ir.builder import Builder
from ...ir.nodes import Constant, Function, Op, Operand, Program, Value, defined_by, substitute, walk
from ...ir.operations import accesses_memory
from ...ir.pointers import root_of
from ..errors import unsupported
from ..semantics import c_types as c
from ..semantics import tree
from . import places
from .emitter import Emitter
from .places import Place

LAST_ERROR = "__runtime_last_error"
NEVER_ASKED = -1  # The last error of a kernel that never asks for it.
# These use no memory that a child can.
HARMLESS = ("__syncthreads", "__syncwarp", "cudaDeviceSynchronize", "cudaStreamDestroy", "cudaEventDestroy")
USE_TAIL_LAUNCH = "move the work that follows it to a kernel that is launched in cudaStreamTailLaunch"


def spawn(code: Emitter, node: tree.Call, operands: Sequence[Operand]) -> None:
    """Emit a launch. `operands` are the address of its configuration, and then its arguments."""
    kernel, span = node.routine, node.span
    assert node.receiver and isinstance(node.receiver.type, c.Structure)
    configuration = Place(node.receiver.type, operands[0], span)
    members = node.receiver.type.record.members.values()
    words = [places.load(code, places.member(code, configuration, member, span)) for member in members]
    sizes = []
    for type, argument in zip(kernel.parameters, operands[1:], strict=True):
        is_struct = places.is_in_memory(type)
        # A `spawn` has no guard, so it takes a struct from a copy that the thread has made.
        words.append(places.load(code, Place(type.plain, argument, span)) if is_struct else argument)
        sizes.append(type.ir.size if is_struct else 0)
    number = code.unit.compilation.number_for(kernel, f"{kernel.span.source.name} {kernel}")
    code.unit.launched[number] = kernel, span
    code.at(span).emit("spawn", *words, kernel=number, sizes=(0,) * len(members) + tuple(sizes))


def launched_by(program: Program) -> list[int]:
    """The numbers of the kernels that it launches itself."""
    return [op.attributes["kernel"] for op in program.walk() if op.code == "spawn"]


# ---- The last error


def with_last_error(source: Program) -> Program:
    """Gives each thread a variable for its last error, and passes it to the functions that need it."""
    if LAST_ERROR not in source.functions:
        return source
    program = source.copy()
    users = _callers_of(LAST_ERROR, program)
    del program.functions[LAST_ERROR]
    for function in users:
        if function is program.kernel:
            error = _declare_last_error(program)
        else:
            error = Value(ir.Pointer(ir.I32), "last_error")
            function.body.parameters.append(error)
        calls = [op for op in walk(function.body.ops) if op.code == "call"]
        substitute(function.body.ops, {op.result: error for op in calls if op.detail == LAST_ERROR})
        for op in calls:
            if program.functions.get(op.detail) in users:
                op.operands.append(error)
    for region in program.regions():
        region.ops = [op for op in region.ops if (op.code, op.detail) != ("call", LAST_ERROR)]
    return program


def _declare_last_error(program: Program) -> Value:
    code = Builder(span=program.kernel.span)
    error = code.local(ir.I32, "last_error")
    is_asked = "cudaPeekAtLastError" in program.functions
    code.store(error, Constant(ir.I32, 0 if is_asked else NEVER_ASKED))
    program.block_body.ops[-1].regions[0].ops[:0] = code.ops
    return error


def _callers_of(name: str, program: Program) -> list[Function]:
    """The functions that call this one, directly or not."""
    callees = {
        function: {op.detail for op in walk(function.body.ops) if op.code == "call"}
        for function in program.all_functions
    }
    found, names = list[Function](), [name]
    for callee in names:
        callers = [caller for caller, called in callees.items() if callee in called and caller not in found]
        found += callers
        names += [caller.name for caller in callers if caller is not program.kernel]
    return found


# ---- `cudaDeviceSynchronize`


def check_waits(program: Program) -> Iterator[Diagnostic]:
    """Warns of each `cudaDeviceSynchronize`, and refuses one after which its kernel has more to do."""
    if "cudaDeviceSynchronize" not in program.functions:
        return
    for wait in (op for op in program.walk() if (op.code, op.detail) == ("call", "cudaDeviceSynchronize")):
        later = _after(wait, program.kernel)
        if launched_by(program) and (later is None or any(map(_may_see_children, later))):
            feature = "calls of `cudaDeviceSynchronize` in device code, which CUDA 12 removed,"
            unsupported(feature, wait.span, USE_TAIL_LAUNCH)
        message = "current CUDA has removed `cudaDeviceSynchronize` from device code; this call is not needed"
        yield Diagnostic(message, wait.span, "removed", "warning")


def _after(wait: Op, kernel: Function) -> list[Op] | None:
    """What may run after an operation, or None if that is not in the kernel's own body."""
    ops = list(walk(kernel.body.ops))
    if wait not in ops:
        return None
    outermost = next((op for op in ops if op.code == "while" and wait in walk([op])), wait)
    return ops[ops.index(outermost) :]


def _may_see_children(op: Op) -> bool:
    if op.code == "call":
        return op.detail not in HARMLESS
    if accesses_memory(op):
        return not defined_by(root_of(op.operands[0]), "local")
    return op.code in ("printf", "spawn", "free")
