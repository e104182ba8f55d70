"""Writes what each core does before its first block of a launch, and after its last.

That is to set up its private copies of arrays of atomics, and to merge them: see `values/private_copies.py`.
"""

from functools import reduce

from llvmlite import ir

from ....analysis.flow import contains
from ..layout import Launch
from ..llvm.builder import BIT, LONG, CodeBuilder
from ..memory.atomics import AtomicUpdater
from ..values.context import Context
from ..values.private_copies import Word, try_lock, unlock, wait_for_lock
from ..values.storage import Storage

MOST_BYTES = 32 << 20  # Of one copy.
ASSUMED_ITERATIONS = 16  # A guess at how many updates a thread makes if it has a loop.
BYTES_PER_UPDATE = 16  # Clearing and merging so much of a copy costs about what one true atomic does.


def start_worker(code: CodeBuilder, storage: Storage) -> None:
    context = Context(code, storage)
    most_bytes = _most_bytes(context)
    has_lock = try_lock(code)
    must_wait = BIT(0)
    for origin, copy in storage.private_copies.items():
        lacks_memory = copy.start(code, context.scratch, context.allocation(origin), most_bytes, has_lock)
        must_wait = code.or_(must_wait, lacks_memory)
    with code.if_then(must_wait):
        wait_for_lock(code)
    code.store(code.zext(code.or_(has_lock, must_wait), LONG), _has_lock(context))
    code.ret_void()


def finish_worker(code: CodeBuilder, storage: Storage) -> None:
    context = Context(code, storage)
    copies = storage.private_copies
    has_lock = code.nonzero(code.load(_has_lock(context)))
    has_copy = code.nonzero(
        reduce(code.or_, (copy.read(code, context.scratch, Word.IS_COPY) for copy in copies.values()))
    )
    with code.if_then(code.and_(has_copy, code.not_(has_lock))):
        wait_for_lock(code)
    for origin, copy in copies.items():
        updater = AtomicUpdater(code, copy.kind, copy.type, is_private=True)
        copy.merge(code, context.scratch, context.allocation(origin), updater.updated)
    with code.if_then(code.or_(has_lock, has_copy)):
        unlock(code)
    code.ret_void()


def _has_lock(context: Context) -> ir.Value:
    """Where this core notes whether it holds the lock."""
    return context.code.at(context.scratch, context.storage.lock_note, LONG)


def _most_bytes(context: Context) -> ir.Value:
    """The size of the largest array that is worth copying in this launch. One core alone needs no copy."""
    code, launch = context.code, context.launch
    has_loop = contains(context.program.kernel.body.ops, "while")
    per_block = context.storage.threads * (ASSUMED_ITERATIONS if has_loop else 1) * BYTES_PER_UPDATE
    workers = code.read(launch, Launch.WORKER_COUNT)
    blocks = code.smaller(code.read(launch, Launch.BLOCKS), LONG(MOST_BYTES))
    most = code.smaller(code.udiv(code.mul(blocks, LONG(per_block)), workers), LONG(MOST_BYTES))
    return code.select(code.equal(workers, LONG(1)), LONG(-1), most)
