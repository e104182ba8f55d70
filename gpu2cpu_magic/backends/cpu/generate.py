"""From a program that has been through the passes to an LLVM module.

This only chooses an emitter and frames its code. Read on in `emit/emitter.py`, which has a method for each
operation, and `emit/thread_loops.py`, which writes the loops over threads.
"""

from llvmlite import ir

from ...ir.nodes import Program
from .emit.observed_grid import ObservedBlock
from .emit.resumable import ResumableBlock
from .emit.thread_loops import LoopEmitter
from .emit.workers import finish_worker, start_worker
from .layout import Manifest
from .llvm.builder import BYTES, INT, LONG, VOID, CodeBuilder, define
from .memory.alignment import guard_arguments
from .values.storage import Storage

ENTRY, START_WORKER, FINISH_WORKER = "run_blocks", "start_worker", "finish_worker"


def generate(program: Program, module: ir.Module | None = None) -> tuple[ir.Module, Manifest]:
    """Writes the kernel as LLVM IR, and says what the runtime must know to launch it.

    The module's main function runs some neighbouring blocks of one row of the grid:

        run_blocks(launch, worker, scratch, first, end, y, z):
            for x in range(first, end):
                if the launch has been stopped: return
                run the block (x, y, z)

    A module may also have `start_worker` and `finish_worker`, which take just the first three arguments. In
    each launch, a worker that takes any block calls the one before its first block, and the other after its
    last, even if the launch has been stopped. Several workers may be in them at once.

    `layout.py` describes the first three arguments. Pass a `MarkedModule` to keep the source's lines.
    """
    module = module or ir.Module()
    storage = Storage(program)
    code = define(module, ENTRY, VOID, BYTES, BYTES, BYTES, INT, INT, INT, INT)
    first, end, y, z = code.function.args[3:]
    block = _block_emitter(code, storage)
    block.enter_block([first, y, z])
    guard_arguments(block)
    if isinstance(block, LoopEmitter):
        block.start()
    step = storage.manifest.block_grain = max(block.block_lanes, 1)
    if step > 1:  # A group of blocks is run by the call that is given its first.
        first = code.and_(code.add(first, INT(step - 1)), INT(-step))
    with code.if_then(code.below(first, end)), code.for_range(first, end, step) as x:
        block.poll()
        block.enter_block([x, y, z])
        block.run_block()
    code.ret_void()
    if storage.private_copies:
        start_worker(define(module, START_WORKER, VOID, BYTES, BYTES, BYTES), storage)
        finish_worker(define(module, FINISH_WORKER, VOID, BYTES, BYTES, BYTES), storage)
    if size := module.globals.get("scratch_bytes"):  # Only now is it known: see `Context._scratch_bytes`.
        size.initializer = LONG(storage.manifest.scratch_bytes)
        size.global_constant, size.linkage = True, "internal"
    return module, storage.finish()


def _block_emitter(code: CodeBuilder, storage: Storage) -> LoopEmitter | ResumableBlock:
    if any("observed" in op.attributes for op in storage.program.block_body.ops):
        return ObservedBlock(code, storage)
    return ResumableBlock(code, storage) if storage.manifest.is_resumable else LoopEmitter(code, storage)
