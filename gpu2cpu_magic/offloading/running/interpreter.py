"""Interprets the code between a function's tasks.

There is little of that code. Interpreting it needs no C compiler, and lets each of its accesses fetch what a
device holds.
"""

from typing import Any, NoReturn

from ...diagnostics import Diagnostic, KernelError
from ...ir.arithmetic import fit, from_bits, to_bits
from ...ir.formatting import LONGEST_STRING, Printed, format_printf
from ...ir.nodes import Constant, Op, Operand, Region
from ...ir.operations import evaluate
from ...ir.types import I8, I64, U8, Pointer, Scalar, Struct, Type, scalar_of, target_of
from ...wording import plural
from ..analysis.polynomials import Symbol
from ..analysis.valuation import Valuation
from ..analysis.variables import name_of
from ..outline.tasks import Task, Tasks
from .memory import HOST, NOWHERE, ArrayPointer, CallMemory, MirroredArray


class Leaving(Exception):
    """A `break`, a `continue` or a `return`, on its way out."""

    def __init__(self, code: str, value: Any = None) -> None:
        self.code, self.value = code, value


def bits_of(type: Type, value: Any) -> int:
    return value.address if isinstance(value, ArrayPointer) else to_bits(scalar_of(type), value)


def _fail(op: Op, message: str, kind: str) -> NoReturn:
    raise KernelError(Diagnostic(message, op.span, kind))


class HostInterpreter:
    """The interpreter. A method such as `_load` runs the operation of that name, and a subclass runs tasks.

    `held` has each value, and the content of each plain variable. A pointer is an `ArrayPointer`.
    """

    def __init__(self, tasks: Tasks, memory: CallMemory, arguments: list[Any]) -> None:
        self.tasks, self.memory = tasks, memory
        self.held: dict[Any, Any] = dict(zip(tasks.program.kernel.body.parameters, arguments, strict=True))
        self.held |= memory.variables
        self._plain, self._running, self._from_malloc = tasks.summary.plain, set[Op](), set[MirroredArray]()

    def perform(self, task: Task) -> bool:
        """Runs the task. False means that it has not, and that the interpreter is to go inside it."""
        raise NotImplementedError

    def print(self, text: str) -> None:
        raise NotImplementedError

    def run(self) -> Any:
        """Runs the whole function, and gives its result."""
        try:
            if not self.perform(self.tasks.whole):
                self._region(self.tasks.program.kernel.body)
        except Leaving as leaving:
            return leaving.value
        return None

    def of(self, operand: Operand) -> Any:
        if not isinstance(operand, Constant):
            return self.held[operand]
        is_pointer = isinstance(operand.type, Pointer)
        return ArrayPointer(NOWHERE, int(operand.value)) if is_pointer else operand.value

    def decoded(self, type: Type, content: bytes) -> Any:
        """The number or the pointer that these bytes stand for."""
        bits = int.from_bytes(content, "little")
        return from_bits(type, bits) if isinstance(type, Scalar) else self.memory.find(bits)

    # ---- What the analysis asks

    def values(self) -> Valuation:
        """The numbers of the analysis's symbols. They are good until the interpreter goes on."""
        return Valuation(self._look_up)

    def place_of(self, root: Symbol) -> ArrayPointer:
        assert root.source
        place: ArrayPointer = self.of(root.source)
        return place

    def _look_up(self, symbol: Symbol, offset: int) -> int | None:
        """The number of a `given`, a `counter` or a `load`. One of a loop that is not running has none."""
        if symbol.home and symbol.home.op not in self._running:
            return None
        if address := symbol.address:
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
            for load in self.tasks.summary.reloads.get(op, ()):
                held[load.result] = held.get(load.operands[0], 0)
            task = self.tasks.at.get(op)
            if not (task and self.perform(task)):
                result = getattr(self, f"_{op.code}", self._computed)(op, *map(self.of, op.operands))
                for value in op.results:
                    held[value] = result
        return None

    def _computed(self, op: Op, *operands: Any) -> Any:
        type, source = scalar_of(op.result.type), scalar_of(op.operands[-1].type)
        return evaluate(op.code, type, source, operands, op.detail)

    def _select(self, op: Op, test: int, chosen: Any, otherwise: Any) -> Any:
        return chosen if test else otherwise

    def _index(self, op: Op, place: ArrayPointer, subscript: int) -> ArrayPointer:
        offset = place.offset + subscript * target_of(op.operands[0].type).size
        return ArrayPointer(place.allocation, int(fit(I64, offset)))

    def _field(self, op: Op, place: ArrayPointer) -> ArrayPointer:
        struct = target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        return ArrayPointer(place.allocation, place.offset + struct.fields[op.detail].offset)

    def _cast(self, op: Op, place: ArrayPointer) -> ArrayPointer:
        return place

    def _address(self, op: Op, place: ArrayPointer) -> int:
        return place.address

    def _pointer(self, op: Op, address: int) -> ArrayPointer:
        return self.memory.find(address)

    # ---- Memory

    def _local(self, op: Op) -> Any:
        content = op.attributes["content"]
        if op.result in self._plain:
            return self.decoded(content, b"")
        return self._in_place_of_last(op, content.size)

    def _in_place_of_last(self, op: Op, size: int) -> ArrayPointer:
        """Allocates a variable's memory, and frees what it had the last time that its declaration ran."""
        if op.result in self.held:
            self.memory.free(self.held[op.result].allocation)
        return self.memory.allocate(name_of(op.result), size, is_zeroed=False)

    def _allocate(self, op: Op, size: int) -> ArrayPointer:
        if op.detail == "scoped":
            return self._in_place_of_last(op, size)
        place = self.memory.allocate("", size, is_zeroed=op.detail == "zeroed")
        self._from_malloc.add(place.allocation)
        return place

    def _free(self, op: Op, place: ArrayPointer) -> None:
        if place.address and (place.offset or place.allocation not in self._from_malloc):
            _fail(op, "this frees memory that is not from `malloc`, or that has been freed", "host-pointer")
        self._from_malloc.discard(place.allocation)
        self.memory.free(place.allocation)

    def _part(self, op: Op, place: ArrayPointer, verb: str) -> range:
        """The bytes that a load or a store touches. It fails if they are not in the array."""
        (allocation, offset), width = place, target_of(op.operands[0].type).size
        if allocation is NOWHERE:
            _fail(op, f"this {verb} through a pointer that is null, or is in no array", "host-pointer")
        if not 0 <= offset <= len(allocation.content) - width:
            name, count = allocation.name, len(allocation.content) // width
            length = f"{count} {plural(count, 'element')}"
            _fail(op, f"this {verb} {name}[{offset // width}], but {name} has {length}", "out-of-bounds")
        return range(offset, offset + width)

    def _load(self, op: Op, place: Any) -> Any:
        if op.operands[0] in self._plain:
            return place
        content = self.memory.read(place.allocation, self._part(op, place, "reads"))
        return self.decoded(op.result.type, content)

    def _store(self, op: Op, place: Any, value: Any) -> None:
        if op.operands[0] in self._plain:
            self.held[op.operands[0]] = value
            if isinstance(value, ArrayPointer) and value.allocation is not NOWHERE:
                value.allocation.name = value.allocation.name or name_of(op.operands[0])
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
            if isinstance(value, ArrayPointer) and target_of(operand.type) in (I8, U8) and value.offset >= 0:
                self.memory.bring(value.allocation, HOST)
                content = value.allocation.content[value.offset :][:LONGEST_STRING]
                string = content.tobytes().partition(b"\0")[0]
            arguments.append(Printed(bits_of(operand.type, value), string))
        literal = op.attributes.get("format")
        template = arguments.pop(0).string if literal is None else literal.encode(errors="surrogateescape")
        self.print(format_printf(template or b"", arguments).decode(errors="replace"))

    def _trap(self, op: Op) -> None:
        _fail(op, op.attributes["message"], "launch")

    # ---- Control

    def _until(self, code: str, region: Region) -> Any:
        """Runs the region, and catches the jump of that kind."""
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
        return self._region(op.regions[0 if test else 1])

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
        """Runs the callee, whose values stand beside its caller's. A recursive one would be a task."""
        body = self.tasks.program.functions[op.detail].body
        self.held.update(zip(body.parameters, arguments, strict=True))
        return self._until("return", body)
