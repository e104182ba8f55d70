"""Runs the blocks of a checked cooperative launch on one core, as coroutines.

Each block has scratch memory of its own, which holds all that its threads need in order to go on. A block
runs until it has counted itself in at the grid's barrier, and then the next one does. When all have, they
go round again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from llvmlite import ir

from ..layout import Launch, Thread
from .code import INT, LONG

if TYPE_CHECKING:
    from .resumable import ResumableBlock

BLAMED_SITE = (
    Thread.ANSWER
)  # Where a waiting block's first thread leaves the site to report, if it waits alone.


def run_grid(block: ResumableBlock) -> None:
    code, launch = block.code, block.launch
    blocks = code.read(launch, Launch.BLOCKS)

    def scratch_of(number: ir.Value) -> ir.Value:
        return code.at(block.scratch, code.mul(number, code.read(launch, Launch.SCRATCH_BYTES)))

    def enter(number: ir.Value) -> None:
        width, height = code.read(launch, Launch.GRID), code.read(launch, Launch.GRID + 1)
        row = code.udiv(number, width)
        index = code.urem(number, width), code.urem(row, height), code.udiv(row, height)
        block.enter_block([code.trunc(axis, INT) for axis in index])

    with code.count(LONG(0), blocks) as number:
        block.start_threads(scratch_of(number))

    last_to_arrive = code.variable(LONG(0))
    code.write(launch, Launch.ARRIVED, blocks)
    with code.loop_while(lambda: code.icmp_unsigned("==", code.read(launch, Launch.ARRIVED), blocks)):
        code.write(launch, Launch.ARRIVED, LONG(0))
        with code.count(LONG(0), blocks) as number:
            arrived = code.read(launch, Launch.ARRIVED)
            enter(number)
            block.schedule(scratch_of(number))
            block.poll()
            with code.if_then(code.icmp_unsigned("!=", code.read(launch, Launch.ARRIVED), arrived)):
                code.store(number, last_to_arrive)

    with code.if_then(code.nonzero(code.read(launch, Launch.ARRIVED))):
        stranded = code.load(last_to_arrive)
        enter(stranded)
        block.fail(code.read(code.at(scratch_of(stranded), block.threads), BLAMED_SITE), LONG(0))
