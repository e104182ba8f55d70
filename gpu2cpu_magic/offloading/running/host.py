"""Runs the code between a function's tasks. There is little of it, so it is interpreted."""

from typing import Any, NoReturn

from ...diagnostics import Diagnostic, KernelError
from ...ir.arithmetic import fit, from_bits, to_bits
from ...ir.formatting import LONGEST_STRING, Printed, format_printf
from ...ir.nodes import Constant, Op, Operand, Region
from ...ir.operations import evaluate
from ...ir.types import I8, I64, U8, Pointer, Scalar, Struct, Type, scalar_of, target_of
from ..analysis.polynomials import Address, Symbol
from ..analysis.values import Values
from ..analysis.variables import name_of
from ..outline.tasks import Task, Tasks
from .memory import HOST, NOWHERE, Allocation, Memory, Place


class Leaving(Exception):
    """A `break`, a `continue` or a `return`, on its way out."""

    def __init__(self, code: str, value: Any = None) -> None:
        self.code, self.value = code, value


def bits_of(type: Type, value: Any) -> int:
    return value.address if isinstance(value, Place) else to_bits(scalar_of(type), value)


def _fail(op: Op, message: str, kind: str) -> NoReturn:
    raise KernelError(Diagnostic(message, op.span, kind))


class Host:
    """`held` has each value, and the content of each plain variable."""

    def __init__(self, tasks: Tasks, memory: Memory, arguments: list[Any]) -> None:
        self.tasks, self.memory = tasks, memory
        self.held: dict[Any, Any] = dict(zip(tasks.program.kernel.body.parameters, arguments, strict=True))
        self.held |= memory.variables
        self._plain, self._running, self._from_malloc = tasks.findings.plain, set[Op](), set[Allocation]()

    def perform(self, task: Task) -> bool:
        """False if the host is to go inside it."""
        raise NotImplementedError

    def print(self, text: str) -> None:
        raise NotImplementedError

    def run(self) -> Any:
        try:
            if not self.perform(self.tasks.whole):
                self._region(self.tasks.program.kernel.body)
        except Leaving as leaving:
            return leaving.value
        return None

    def of(self, operand: Operand) -> Any:
        if isinstance(operand, Constant):
            return Place(NOWHERE, int(operand.value)) if isinstance(operand.type, Pointer) else operand.value
        return self.held[operand]

    def decoded(self, type: Type, content: bytes) -> Any:
        bits = int.from_bytes(content, "little")
        return from_bits(type, bits) if isinstance(type, Scalar) else self.memory.find(bits)

    # ---- What the analysis asks

    def values(self) -> Values:
        """They are good until the host goes on."""
        return Values(self._look_up)

    def place_of(self, root: Symbol) -> Place:
        assert root.source
        place: Place = self.of(root.source)
        return place

    def _look_up(self, symbol: Symbol, offset: int) -> int | None:
        if symbol.home and symbol.home.op not in self._running:
            return None
        if symbol.code == "load" and isinstance(address := symbol.operands[0], Address):
            allocation, start = self.place_of(address.root)
            part = range(start + offset, start + offset + symbol.type.size)
            is_inside = part.start >= 0 and part.stop <= len(allocation.content)
            return self.decoded(symbol.type, self.memory.read(allocation, part)) if is_inside else None
        number = self.held.get(symbol.source)
        return None if number is None else int(number)

    # ---- Operations

    def _region(self, region: Region) -> Any:
        held = self.held
        for op in region.ops:
            if op.code == "yield":
                return self.of(op.operands[0])
            for load in self.tasks.findings.reminders.get(op, ()):
                held[load.result] = held.get(load.operands[0], 0)
            if not ((task := self.tasks.at.get(op)) and self.perform(task)):
                result = getattr(self, f"_{op.code}", self._computed)(op, *map(self.of, op.operands))
                for each in op.results:
                    held[each] = result
        return None

    def _computed(self, op: Op, *operands: Any) -> Any:
        return evaluate(
            op.code, scalar_of(op.result.type), scalar_of(op.operands[-1].type), operands, op.detail
        )

    def _select(self, op: Op, test: int, chosen: Any, otherwise: Any) -> Any:
        return chosen if test else otherwise

    def _index(self, op: Op, place: Place, subscript: int) -> Place:
        return Place(
            place.allocation, int(fit(I64, place.offset + subscript * target_of(op.operands[0].type).size))
        )

    def _field(self, op: Op, place: Place) -> Place:
        struct = target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        return Place(place.allocation, place.offset + struct.fields[op.detail].offset)

    def _cast(self, op: Op, place: Place) -> Place:
        return place

    def _address(self, op: Op, place: Place) -> int:
        return place.address

    def _pointer(self, op: Op, address: int) -> Place:
        return self.memory.find(address)

    # ---- Memory

    def _local(self, op: Op) -> Any:
        content = op.attributes["content"]
        if op.result in self._plain:
            return self.decoded(content, b"")
        return self._in_place_of_last(op, content.size)

    def _in_place_of_last(self, op: Op, size: int) -> Place:
        if op.result in self.held:
            self.memory.free(self.held[op.result].allocation)
        return self.memory.allocate(name_of(op.result), size, is_zeroed=False)

    def _allocate(self, op: Op, size: int) -> Place:
        if op.detail == "scoped":
            return self._in_place_of_last(op, size)
        place = self.memory.allocate("", size, is_zeroed=op.detail == "zeroed")
        self._from_malloc.add(place.allocation)
        return place

    def _free(self, op: Op, place: Place) -> None:
        if place.address and (place.offset or place.allocation not in self._from_malloc):
            _fail(op, "this frees memory that is not from `malloc`, or that has been freed", "host-pointer")
        self._from_malloc.discard(place.allocation)
        self.memory.free(place.allocation)

    def _part(self, op: Op, place: Place, verb: str) -> range:
        (allocation, offset), width = place, target_of(op.operands[0].type).size
        if allocation is NOWHERE:
            _fail(op, f"this {verb} through a pointer that is null, or is in no array", "host-pointer")
        if not 0 <= offset <= len(allocation.content) - width:
            name, count = allocation.name, len(allocation.content) // width
            message = (
                f"this {verb} {name}[{offset // width}], but {name} has {count} element{'s' * (count != 1)}"
            )
            _fail(op, message, "out-of-bounds")
        return range(offset, offset + width)

    def _load(self, op: Op, place: Any) -> Any:
        if op.operands[0] in self._plain:
            return place
        return self.decoded(
            op.result.type, self.memory.read(place.allocation, self._part(op, place, "reads"))
        )

    def _store(self, op: Op, place: Any, value: Any) -> None:
        if op.operands[0] in self._plain:
            self.held[op.operands[0]] = value
            if isinstance(value, Place) and value.allocation is not NOWHERE and not value.allocation.name:
                value.allocation.name = name_of(op.operands[0])
            return
        part = self._part(op, place, "writes")
        if not place.allocation.is_writable:
            _fail(op, f"this writes to {place.allocation.name}, which is read-only", "launch")
        content = bits_of(op.operands[1].type, value).to_bytes(len(part), "little")
        self.memory.write(place.allocation, part.start, content)

    # ---- The world outside

    def _printf(self, op: Op, *operands: Any) -> None:
        arguments = []
        for operand, value in zip(op.operands, operands, strict=True):
            string = None
            if isinstance(value, Place) and target_of(operand.type) in (I8, U8) and value.offset >= 0:
                self.memory.bring(value.allocation, HOST)
                string = (
                    value.allocation.content[value.offset :][:LONGEST_STRING].tobytes().partition(b"\0")[0]
                )
            arguments.append(Printed(bits_of(operand.type, value), string))
        literal = op.attributes.get("format")
        template = arguments.pop(0).string if literal is None else literal.encode(errors="surrogateescape")
        self.print(format_printf(template or b"", arguments).decode(errors="replace"))

    def _trap(self, op: Op) -> None:
        _fail(op, op.attributes["message"], "launch")

    # ---- Control

    def _until(self, code: str, region: Region) -> Any:
        try:
            return self._region(region)
        except Leaving as leaving:
            if leaving.code != code:
                raise
            return leaving.value

    def _break(self, op: Op, value: Any = None) -> None:
        raise Leaving(op.code, value)

    _continue = _return = _break

    def _if(self, op: Op, test: int) -> Any:
        return self._region(op.regions[not test])

    def _scope(self, op: Op) -> None:
        self._until("break", op.regions[0])

    def _while(self, op: Op) -> None:
        (test, body, step), is_tested = op.regions, "body_first" not in op.attributes
        self._running.add(op)
        try:
            while not is_tested or self._region(test):
                self._until("continue", body)
                self._region(step)
                is_tested = True
        except Leaving as leaving:
            if leaving.code != "break":
                raise
        finally:
            self._running.remove(op)

    def _call(self, op: Op, *arguments: Any) -> Any:
        """It is not recursive, or it would be a task, so its values can stand beside its caller's."""
        body = self.tasks.program.functions[op.detail].body
        self.held.update(zip(body.parameters, arguments, strict=True))
        return self._until("return", body)
