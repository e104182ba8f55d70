"""From a program that has been through the passes to an LLVM module."""

from llvmlite import ir

from ...ir.nodes import Program
from .emit.code import BYTES, INT, LONG, VOID, define
from .emit.observed import ObservedEmitter
from .emit.resumable import ResumableBlock, ThreadEmitter
from .emit.thread_loops import LoopEmitter
from .layout import Manifest
from .memory.alignment import guard_arguments
from .memory.storage import Storage

ENTRY = "run_blocks"


def generate(program: Program, module: ir.Module | None = None) -> tuple[ir.Module, Manifest]:
    """The module's function runs the blocks of one row: (launch, worker, scratch, first x, end x, y, z)."""
    module, storage = module or ir.Module(), Storage(program)
    code = define(module, ENTRY, VOID, BYTES, BYTES, BYTES, INT, INT, INT, INT)
    first, end, y, z = code.function.args[3:]
    is_observed = any("observed" in op.attributes for op in program.block_body.ops)
    block = (
        ResumableBlock(code, storage, ObservedEmitter if is_observed else ThreadEmitter)
        if storage.manifest.is_resumable
        else LoopEmitter(code, storage)
    )
    block.enter_block([first, y, z])
    guard_arguments(block)
    if isinstance(block, LoopEmitter):
        block.start(code.sub(end, first))
    with code.count(first, end) as x:
        block.poll()
        block.enter_block([x, y, z])
        block.run_block()
    if isinstance(block, LoopEmitter):
        block.finish()
    code.ret_void()
    if size := module.globals.get("scratch_bytes"):
        size.initializer, size.global_constant, size.linkage = (
            LONG(storage.manifest.scratch_bytes),
            True,
            "internal",
        )
    return module, storage.finish()
