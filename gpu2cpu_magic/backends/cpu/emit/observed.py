"""Resumable threads that tell an observer what they do. `passes/observed` has chosen what to tell."""

from llvmlite import ir

from ....ir.nodes import Op
from ....ir.operations import waits_for_grid
from ....ir.types import is_pointer, scalar_of
from ..layout import WORD, Launch, Observer, Worker
from ..memory.accesses import Access
from .code import INT, LONG, Values
from .context import Held
from .emitter import NOT_COOPERATIVE, STRANDED
from .observed_grid import BLAMED_SITE
from .resumable import ThreadEmitter
from .undefined import gravity


class _ObservedAccess(Access):
    def run(self) -> Values:
        """What was read, if anything; then where the access went, and whether it changed what was there."""
        return self._single(self.place, self.operands, lambda: INT(0))

    def _perform(self, pointer: ir.Value, operands: Values, is_stray: bool = False) -> Values:
        code = self.code

        def content() -> ir.Value:
            return code.to_word(code.load(pointer, align=1)) if self.writes else LONG(0)

        before = content()
        results = super()._perform(pointer, operands, is_stray)
        return [*results, code.address(pointer), code.icmp_unsigned("!=", before, content())]


class ObservedEmitter(ThreadEmitter):
    storing = loaded = LONG(0)  # Doubts on their way to and from an access, with no pause between.

    def _tell(self, site: ir.Value, *words: ir.Value) -> ir.Value:
        code = self.code
        observer = code.read(self.launch, Launch.OBSERVER)
        arguments = [observer, site, *map(code.to_word, (self.rank, *words))]
        return code.call_address(code.read(observer, Observer.ON_SITE), LONG, arguments)

    def emit_load(self, op: Op) -> Held | None:
        if "marks" not in op.attributes:
            return super().emit_load(op)
        code, access = self.code, _ObservedAccess(self, op)
        *results, address, has_changed = access.run()
        allocation, doubt, self.storing = access.place.allocation, self.storing, LONG(0)
        words = address, code.address(allocation.base), allocation.tag, doubt, has_changed
        is_real = code.icmp_unsigned("!=", address, code.address(code.at(self.worker, Worker.SINK * WORD)))
        (self.loaded,) = code.either(
            is_real, lambda: [self._tell(access.site, *words)], lambda: [LONG(0)], True
        )
        return self.as_read(op, results)

    emit_store = emit_atomic = emit_load

    def emit_fence(self, op: Op) -> None:
        """At the grid's barrier, a block only counts itself in: see `observed_grid.py`."""
        if not waits_for_grid(op):
            return
        code = self.code
        is_ordinary = code.not_(code.nonzero(code.read(self.launch, Launch.RESIDENT)))
        self.stop_if(is_ordinary, "trap", op, self.rank, NOT_COOPERATIVE)
        code.write(self.launch, Launch.ARRIVED, code.add(code.read(self.launch, Launch.ARRIVED), LONG(1)))
        code.write(self.thread, BLAMED_SITE, LONG(self.storage.site("trap", op, text=STRANDED)))

    def _site_of(self, note: Op) -> ir.Value:
        attributes = note.attributes
        attributes["marks"] = (note.detail, *attributes.get("marks", ()))
        return LONG(self.storage.site("note", note, attributes.get("width", 0), attributes.get("text")))

    def _arithmetic(self, note: Op) -> Held:
        """Tells only of an undefined operation, with its operands as the `address` and the `base`."""
        code, (operation, _) = self.code, note.attributes["marks"]
        left, right = self.number(note.operands[0]), self.number(note.operands[-1])
        value = gravity(code, operation, scalar_of(note.operands[0].type), left, right)
        site = self._site_of(note)

        def tell() -> Values:
            return [self._tell(site, left, right, LONG(0), value, LONG(0))]

        return code.either(code.not_(code.nonzero(value)), lambda: [value], tell, likely=True)[0]

    def emit_note(self, op: Op) -> Held | None:
        """Its operand is the observer's `value`, but a pointer or a second operand is the `address`."""
        if op.detail == "loaded":
            return self.loaded
        if op.detail == "storing":
            self.storing = self.number(op.operands[0])
            return None
        if op.detail == "arithmetic":
            return self._arithmetic(op)
        words = [
            self.place(each).addresses(self.code, 0) if is_pointer(each.type) else self.number(each)
            for each in op.operands
        ]
        value, address = (words[0], words[-1]) if words else (LONG(0), LONG(0))
        site = self._site_of(op)

        def tell() -> Values:
            return [self._tell(site, address, LONG(0), LONG(0), value, LONG(0))]

        # For these, a value of 0 says that all is well.
        is_rare = op.detail in ("use", "origin", "subscript", "next_row")
        (answer,) = (
            self.code.either(self.code.nonzero(value), tell, lambda: [value], False) if is_rare else tell()
        )
        return answer if op.results else None
