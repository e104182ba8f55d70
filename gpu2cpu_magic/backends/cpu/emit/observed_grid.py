"""Runs the blocks of a checked or profiled launch, all on one core.

That takes more care if the kernel calls `grid.sync()`, as every block must come to it before any goes on.
The blocks then take turns, as coroutines. Each has scratch memory of its own, which holds all that its
threads need in order to go on. A block runs until it has counted itself in at the grid's barrier, and then
the next one does. When all have, they go round again.
"""

from llvmlite import ir

from ....ir.nodes import BLOCK_INDEX
from ..layout import Launch
from ..llvm.builder import INT, LONG
from .observed import BLAMED_SITE, ObservedEmitter
from .resumable import Coroutine, ResumableBlock


class ObservedBlock(ResumableBlock):
    """A block whose threads report to an observer."""

    def write_coroutine(self, coroutine: Coroutine) -> None:
        ObservedEmitter(self, coroutine).write()

    def run_block(self) -> None:
        code = self.code
        if self.storage.manifest.is_cooperative:
            with code.if_then(code.nonzero(code.read(self.launch, Launch.RESIDENT))):
                x, y, z = map(self.number, BLOCK_INDEX)
                with code.if_then(code.is_zero(code.or_(x, code.or_(y, z)))):
                    self._run_grid()  # The call for the first block runs them all.
                self.leave()
        super().run_block()

    def _run_grid(self) -> None:
        code, launch = self.code, self.launch
        blocks = code.read(launch, Launch.BLOCKS)
        with code.for_range(LONG(0), blocks) as number:
            self.start_threads(self._scratch_of(number))

        last_to_arrive = code.variable(LONG(0))
        code.write(launch, Launch.ARRIVED, blocks)
        with code.loop_while(lambda: code.equal(code.read(launch, Launch.ARRIVED), blocks)):
            code.write(launch, Launch.ARRIVED, LONG(0))
            with code.for_range(LONG(0), blocks) as number:
                arrived = code.read(launch, Launch.ARRIVED)
                self._enter(number)
                self.schedule(self._scratch_of(number))
                self.poll()
                with code.if_then(code.icmp_unsigned("!=", code.read(launch, Launch.ARRIVED), arrived)):
                    code.store(number, last_to_arrive)

        with code.if_then(code.nonzero(code.read(launch, Launch.ARRIVED))):  # Some wait, and some have ended.
            stranded = code.load(last_to_arrive)
            self._enter(stranded)
            self.fail(code.read(code.at(self._scratch_of(stranded), self.threads), BLAMED_SITE), LONG(0))

    def _scratch_of(self, number: ir.Value) -> ir.Value:
        code = self.code
        return code.at(self.scratch, code.mul(number, code.read(self.launch, Launch.SCRATCH_BYTES)))

    def _enter(self, number: ir.Value) -> None:
        code = self.code
        width, height = code.read(self.launch, Launch.GRID), code.read(self.launch, Launch.GRID + 1)
        row = code.udiv(number, width)
        index = code.urem(number, width), code.urem(row, height), code.udiv(row, height)
        self.enter_block([code.trunc(axis, INT) for axis in index])
