"""IR as text, which `reader.py` reads back. docs/ir.md describes the notation.

A value keeps the name that it was first printed with, so a diff shows only what a pass did.
"""

import json
from collections import Counter as Tally
from collections.abc import Iterable
from dataclasses import dataclass

from ..diagnostics import Span
from .builder import address_type
from .loops import STEPS, Counter, counter_of
from .nodes import (
    MOST_BLOCKS,
    Builtin,
    Constant,
    Function,
    Op,
    Operand,
    Program,
    Region,
    Value,
    Variable,
    walk,
)
from .operations import COMPARISONS, accesses_memory
from .types import BOOL, F32, F64, I32, I64, U32, U64, VOID, Array, Lanes, PerThread, Pointer, Struct, Type

SUFFIXES: dict[Type, str] = {I32: "", U32: "u", I64: "l", U64: "ul", F32: "f", F64: ""}


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    span: Span | None = None


def to_text(program: Program) -> str:
    return "".join(line.text + "\n" for line in to_lines(program))


def to_lines(program: Program) -> list[Line]:
    """Each line of the text, with the source that it came from."""
    lines = [Line(_struct(struct)) for struct in _structs(program)]
    lines += [Line(_variable(variable), variable.span) for variable in program.variables()]
    for function in (program.kernel, *program.functions.values()):
        if lines:
            lines.append(Line(""))
        lines += _FunctionPrinter(program, function).lines
    return lines


def constant_text(constant: Constant) -> str:
    type, value = constant.type, constant.value
    if type is BOOL:
        return "true" if value else "false"
    if isinstance(type, Pointer):
        return f"null({type})"
    digits = repr(value)
    if type is F32:
        from numpy import float32  # It knows the shortest digits that identify a 32-bit float.

        digits = str(float32(value))
    return digits + SUFFIXES[type] if type in SUFFIXES and digits[-1].isdigit() else f"{type}({digits})"


def _structs(program: Program) -> list[Struct]:
    pending: list[Type] = [variable.content for variable in program.variables()]
    pending += [
        parameter.type for function in program.all_functions for parameter in function.body.parameters
    ]
    pending += [operand.type for op in program.walk() for operand in (*op.operands, *op.results)]
    found: dict[Struct, None] = {}
    for type in pending:
        if isinstance(type, Pointer):
            pending.append(type.target)
        elif isinstance(type, Array | Lanes | PerThread):
            pending.append(type.element)
        elif isinstance(type, Struct) and type not in found:
            found[type] = None
            pending += [field.type for field in type.fields.values()]
    return sorted(found, key=lambda struct: struct.name)


def _struct(struct: Struct) -> str:
    fields = ", ".join(f"{field.name}: {field.type} at {field.offset}" for field in struct.fields.values())
    return f"struct {struct.name} size {struct.size} align {struct.alignment} {{ {fields} }}"


def _variable(variable: Variable) -> str:
    return f"{variable.space} @{variable.name}: {variable.content}"


def _attribute(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)


class _FunctionPrinter:
    def __init__(self, program: Program, function: Function) -> None:
        self.lines: list[Line] = []
        ops = list(walk(function.body.ops))
        self.uses = Tally(operand for op in ops for operand in op.inputs)
        self.counters = {op: counter for op in ops if op.code == "while" and (counter := self._counter(op))}
        self.folded = self._subscripts(ops)  # The operations that get no line of their own.
        self.folded.update(op for counter in self.counters.values() for op in (counter.test, counter.step))
        self._name_values(function, ops)

        is_kernel = function is program.kernel
        keyword = "kernel" if is_kernel else "function"
        header = f"{keyword} {function.name}({self._typed(function.body.parameters)})"
        if function.returns is not VOID:
            header += f" -> {function.returns}"
        if is_kernel and program.block:
            header += f" block {program.block}"
        if is_kernel and program.most_blocks != MOST_BLOCKS:
            header += f" most_blocks {program.most_blocks[0]}"
        if is_kernel and program.no_alias:
            header += " apart"
        self._block(header, function.body.ops, "", function.span)
        self.lines.append(Line("}"))

    def _counter(self, loop: Op) -> Counter | None:
        """The counter of a loop that reads as `for`: nothing else may use its test and its step."""
        counter = counter_of(loop)
        if counter and self.uses[counter.test.result] == self.uses[counter.step.result] == 1:
            return counter
        return None

    def _subscripts(self, ops: list[Op]) -> set[Op]:
        """The address arithmetic that can be written where it is used, as in `load %a[%i].x`."""
        folded: set[Op] = set()
        as_address: Tally[Operand] = Tally()
        for op in reversed(ops):
            if op.code in ("index", "field") and 0 < self.uses[op.result] == as_address[op.result]:
                step = op.operands[1] if op.code == "index" else op.detail
                if op.result.type == address_type(op.operands[0], step):
                    folded.add(op)
            if op in folded or accesses_memory(op):
                as_address[op.operands[0]] += 1
        return folded

    def _name_values(self, function: Function, ops: list[Op]) -> None:
        """Gives each value a name of its own: `sum`, then `sum.1`, and a number for a temporary."""
        values = list(function.body.parameters)
        for op in ops:
            if op not in self.folded:
                values += [parameter for region in op.regions for parameter in region.parameters] + op.results
        first_owners = {value.name: value for value in reversed(values)}
        taken = set(first_owners)
        # Temporaries count on from the highest so far, so that a new one never takes a dead one's number.
        counts = Tally({"": max((int(name) for name in taken if name.isdigit()), default=0)})
        for value in values:
            if value.name and first_owners[value.name] is value:
                continue
            stem, _, last = value.name.rpartition(".")
            stem = stem if last.isdigit() else value.name
            while value.name in taken or not value.name:
                counts[stem] += 1
                value.name = f"{stem}.{counts[stem]}".lstrip(".")
            taken.add(value.name)

    def _operand(self, operand: Operand) -> str:
        match operand:
            case Constant():
                return constant_text(operand)
            case Builtin():
                return operand.name
            case Variable():
                return f"@{operand.name}"
            case Value(op=Op(code="index") as op) if op in self.folded:
                return f"{self._operand(op.operands[0])}[{self._operand(op.operands[1])}]"
            case Value(op=Op(code="field") as op) if op in self.folded:
                return f"{self._operand(op.operands[0])}->{op.detail}"
        return f"%{operand.name}"

    def _list(self, operands: Iterable[Operand]) -> str:
        return ", ".join(map(self._operand, operands))

    def _typed(self, values: Iterable[Value]) -> str:
        return ", ".join(f"%{value.name}: {value.type}" for value in values)

    def _block(self, header: str, ops: list[Op], indent: str, span: Span | None) -> None:
        self.lines.append(Line(f"{indent}{header} {{", span))
        for op in ops:
            if op not in self.folded:
                self._op(op, indent + "  ")

    def _op(self, op: Op, indent: str) -> None:
        results = [f"{self._typed(op.results)} ="] if op.results else []
        extras = [f"{key}={_attribute(value)}" for key, value in op.attributes.items()]
        extras += [f"when {self._operand(op.mask)}"] if op.mask else []
        if op.code == "while":
            self._loop(op, results, extras, indent)
            return
        header = " ".join(filter(None, [*results, op.code, op.detail, self._list(op.operands), *extras]))
        if not op.regions:
            self.lines.append(Line(indent + header, op.span))
            return
        self._block(header, op.regions[0].ops, indent, op.span)
        if op.code == "if" and op.regions[1].ops:
            self._block("} else", op.regions[1].ops, indent, op.span)
        self.lines.append(Line(indent + "}"))

    def _loop(self, loop: Op, results: list[str], extras: list[str], indent: str) -> None:
        test, *rest = loop.regions
        starts = {
            parameter: f"{self._typed([parameter])} = {self._operand(start)}"
            for parameter, start in zip(test.parameters, loop.operands, strict=True)
        }
        counter = self.counters.get(loop)
        head = "while"
        if counter:
            name = self._operand(counter.variable)
            condition = f"{name} {COMPARISONS[counter.test.code]} {self._operand(counter.limit)}"
            step = f"{name} {STEPS[counter.step.code]} {self._operand(counter.amount)}"
            head = f"for ({starts.pop(counter.variable)}; {condition}; {step})"
        words = [*results, head, *([f"carry ({', '.join(starts.values())})"] if starts else [])]
        if counter:
            words += [f"give ({self._list(test.yielded[1:])})"] if loop.results else []
            carried = [value for value in rest[0].yielded if value is not counter.step.result]
            body = Region().set(rest[0].statements, carried)
            self._block(" ".join(words + extras), body.ops, indent, loop.span)
        else:
            headers = " ".join(words + extras), "} do", "} step"
            for header, region in zip(headers, loop.regions, strict=False):
                self._block(header, region.ops, indent, loop.span)
        self.lines.append(Line(indent + "}"))
