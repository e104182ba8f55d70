"""Resumable threads that tell an observer what they do. `observers/instrument` has chosen what to tell.

Each marked access, and each `note`, becomes a call of the observer's `ON_SITE`: see `layout.Observer`. The
checker follows unset and undefined values by a *shadow value* beside each, as MemorySanitizer does. The
passes have made those ordinary IR values, so all that is left here is to carry them to and from memory.
"""

from functools import partial

from llvmlite import ir

from ....ir.nodes import Op, Operand
from ....ir.operations import waits_for_grid
from ....ir.types import is_pointer, scalar_of
from ..layout import WORD, Launch, Observer, Thread, Worker
from ..llvm.builder import INT, LONG, Values
from ..memory.accesses import GuardedAccess
from ..values.context import Lowered
from ..values.pointers import Allocation
from .emitter import STRANDED
from .resumable import ThreadEmitter
from .undefined import severity

# Where a block's first thread leaves the site to report, should the block wait alone at a grid's barrier.
BLAMED_SITE = Thread.ANSWER


class _ObservedAccess(GuardedAccess):
    """After what was read, if anything, it gives where the access went and whether it changed memory."""

    def perform(self, raw: ir.Value, operands: Values, is_stray: bool = False) -> Values:
        code = self.code

        def content() -> ir.Value:
            return code.to_word(code.load(raw, align=1)) if self.writes else LONG(0)

        before = content()
        results = super().perform(raw, operands, is_stray)
        return [*results, code.address(raw), code.icmp_unsigned("!=", before, content())]


class ObservedEmitter(ThreadEmitter):
    """Writes one function of a kernel that is checked or profiled."""

    storing = loaded = LONG(0)  # Shadow values on their way to and from an access, with no pause between.

    def _notify(self, site: ir.Value, *words: ir.Value) -> Values:
        """Calls the observer with an address, a base, a tag, a value and a flag, and gives its answer."""
        code = self.code
        observer = code.read(self.launch, Launch.OBSERVER)
        arguments = [observer, site, *map(code.to_word, (self.rank, *words))]
        return [code.call_address(code.read(observer, Observer.ON_SITE), LONG, arguments)]

    def emit_load(self, op: Op) -> Lowered | None:
        if "marks" not in op.attributes:
            return super().emit_load(op)
        code, access = self.code, _ObservedAccess(self, op)
        *results, address, has_changed = access.single(access.pointer, access.operands, lambda: INT(0))
        allocation = access.pointer.allocation
        words = address, code.address(allocation.base), allocation.tag, self.storing, has_changed
        self.storing = LONG(0)
        # A stray access has been reported already, and went to the sink.
        is_real = code.icmp_unsigned("!=", address, code.address(code.at(self.worker, Worker.SINK * WORD)))
        notify = partial(self._notify, access.site, *words)
        (self.loaded,) = code.either(is_real, notify, lambda: [LONG(0)], likely=True)
        return self.as_read(op, results)

    emit_store = emit_atomic = emit_load

    def tell_of_block(self, op: Op, site: ir.Value, block: Allocation) -> None:
        if "marks" in op.attributes:
            self._notify(site, block.base, block.base, block.tag, block.size, LONG(0))

    def emit_fence(self, op: Op) -> None:
        """At the grid's barrier, a block only counts itself in: see `observed_grid.py`."""
        if not waits_for_grid(op):
            return
        code = self.code
        self.require_cooperative_launch(op)
        code.write(self.launch, Launch.ARRIVED, code.add(code.read(self.launch, Launch.ARRIVED), LONG(1)))
        code.write(self.thread, BLAMED_SITE, LONG(self.storage.site("trap", op, text=STRANDED)))

    def _as_word(self, operand: Operand) -> ir.Value:
        if is_pointer(operand.type):
            return self.pointer(operand).addresses(self.code, 0)
        return self.number(operand)

    def _site_of(self, note: Op) -> ir.Value:
        attributes = note.attributes
        attributes["marks"] = (note.detail, *attributes.get("marks", ()))
        return LONG(self.storage.site("note", note, attributes.get("width", 0), attributes.get("text")))

    def _arithmetic(self, note: Op) -> Lowered:
        """Tells of an operation only if it is undefined, with its operands as the address and the base."""
        code = self.code
        operation, _ = note.attributes["marks"]
        left, right = self.number(note.operands[0]), self.number(note.operands[-1])
        value = severity(code, operation, scalar_of(note.operands[0].type), left, right)
        notify = partial(self._notify, self._site_of(note), left, right, LONG(0), value, LONG(0))
        return code.either(code.is_zero(value), lambda: [value], notify, likely=True)[0]

    def emit_note(self, op: Op) -> Lowered | None:
        """Tells the observer of a note, with its first operand as the value and its last as the address."""
        if op.detail == "loaded":
            return self.loaded
        if op.detail == "storing":
            self.storing = self.number(op.operands[0])
            return None
        if op.detail == "arithmetic":
            return self._arithmetic(op)
        words = list(map(self._as_word, op.operands))
        value, address = (words[0], words[-1]) if words else (LONG(0), LONG(0))
        notify = partial(self._notify, self._site_of(op), address, LONG(0), LONG(0), value, LONG(0))
        if op.detail in ("use", "origin", "subscript", "next_row"):  # For these, 0 says that all is well.
            (answer,) = self.code.either(self.code.nonzero(value), notify, lambda: [value])
        else:
            (answer,) = notify()
        return answer if op.results else None
