"""The pass that takes variables out of memory: LLVM calls its two halves SROA and mem2reg.

`_promotable` is scalar replacement of aggregates: it cuts each variable into *cells*, one for each scalar.
`_Renamer` then walks the code once, and keeps each cell's current value. Control flow is structured, so paths
meet only at the end of an `if` and at the head of a loop, and there is no need to search for where they do.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ...ir.builder import Builder
from ...ir.nodes import Constant, Function, Op, Operand, Program, Region, Value, walk, zero
from ...ir.pointers import fixed_step
from ...ir.types import BOOL, U8, U16, U32, U64, Array, Pointer, Struct, Type, is_pointer, target_of
from ..remarks import PassResult, describe, is_temporary
from ..scalar.dead_code import remove_dead_code

UNSIGNED = {type.size: type for type in (U8, U16, U32, U64)}
AS_ONE_WORD = str.maketrans(".[", "__", "]")


def ssa(program: Program, shows_unset: bool = False) -> PassResult:
    """Turns variables in memory into values that are assigned once (static single assignment).

    A load becomes the value that was last stored. Where that depends on the path taken, the `if` yields it or
    the loop carries it. A struct's fields, and a small array's elements, become values of their own.

        x = 1;                       %x = if %c { yield 2 } else { yield 1 }
        if (c) x = 2;           =>   store %out, %x
        *out = x;

    A variable stays in memory if its subscripts are not constant, or its address is used as a value.
    """
    result = PassResult()
    functions = program.all_functions
    # Promoting a pointer shows which variable it points to, which may then be promoted in turn.
    while promotable := {
        function: cells for function in functions if (cells := _promotable(function, shows_unset))
    }:
        for function, cells in promotable.items():
            _Renamer(cells, shows_unset).function(function.body)
        remove_dead_code(program)
        functions, result.changed = list(promotable), True
    reason = "its subscripts vary, or its address is used"
    for op in program.walk():
        if op.code == "local" and not is_temporary(op.result):
            result.remark(f"{describe(op.result)} stays in memory: {reason}", op.span)
    return result


@dataclass(eq=False, slots=True)
class _Cell:
    """One scalar's worth of a local variable."""

    type: Type
    spelling: str  # As in C: `p.at[2]`.
    parts: dict[Op, int]  # The accesses to only some of its bytes, each with the first of those.

    @property
    def name(self) -> str:
        return self.spelling.translate(AS_ONE_WORD)


def _spelling(name: str, content: Type, offset: int) -> str:
    if not name or name.isdigit():
        return ""
    if isinstance(content, Array):
        position, offset = divmod(offset, content.element.size)
        return _spelling(f"{name}[{position}]", content.element, offset)
    for field in content.fields.values() if isinstance(content, Struct) else ():
        if 0 <= offset - field.offset < field.type.size:
            return _spelling(f"{name}.{field.name}", field.type, offset - field.offset)
    return name


def _promotable(function: Function, is_for_checker: bool) -> dict[Op, _Cell]:
    """The cell of each load and store of a variable that is only ever accessed at fixed places."""
    places: dict[Operand, tuple[Op, int]] = {}
    accesses: dict[Op, dict[int, list[Op]]] = defaultdict(lambda: defaultdict(list))
    escaped: set[Op] = set()
    # Only for the checker, whose `note`s mark where a variable's life ends. One that is used after its last
    # note stays in memory, where that mistake can be seen.
    outlived: dict[Op, bool] = {}
    for op in walk(function.body.ops):
        if op.code == "local":
            places[op.result] = (op, 0)
        others = op.operands  # A variable whose address is one of these has escaped.
        if op.operands and op.operands[0] in places:
            variable, offset = places[op.operands[0]]
            if op.code == "note" or variable in outlived:
                outlived[variable] = op.code != "note"
            if op.code == "note":
                others = []
            elif (distance := fixed_step(op)) is not None:
                places[op.result], others = (variable, offset + distance), []
            elif op.code in ("load", "store"):
                accesses[variable][offset].append(op)
                others = op.operands[1:]
        escaped.update(places[operand][0] for operand in others if operand in places)

    cells: dict[Op, _Cell] = {}
    for variable, by_offset in accesses.items():
        content = variable.attributes["content"]
        if variable in escaped or outlived.get(variable):
            continue
        types = {op: target_of(op.operands[0].type) for ops in by_offset.values() for op in ops}
        pieces = _pieces(content, by_offset, types)
        is_punned = any(
            types[op].size < types[widest].size for widest, inside in pieces.items() for op in inside
        )
        if is_punned and is_for_checker:  # It must see which bytes have been given a value.
            continue
        for widest, inside in pieces.items():
            start = inside[widest]
            spelling = _spelling(variable.result.name.partition(".")[0], content, start)
            parts = {
                op: offset - start for op, offset in inside.items() if types[op].size < types[widest].size
            }
            cells.update(dict.fromkeys(inside, _Cell(types[widest], spelling, parts)))
    return cells


def _pieces(content: Type, by_offset: dict[int, list[Op]], types: dict[Op, Type]) -> dict[Op, dict[Op, int]]:
    """Cuts a variable into pieces that never overlap. There are none if that cannot be done.

    A piece is known by its widest access, and has the offset of each access that lies within that. Code that
    reads a `uint4` as `half`s has such narrower ones.
    """
    pieces: dict[Op, dict[Op, int]] = {}
    end = 0
    if min(by_offset) < 0:
        return {}
    for offset in sorted(by_offset):
        for op in sorted(by_offset[offset], key=lambda op: -types[op].size):
            if offset >= end:
                widest, end = op, offset + types[op].size
                pieces[widest] = {}
            pair = types[op], types[widest]
            if offset + pair[0].size > min(end, content.size) or pair.count(BOOL) == 1:
                return {}
            if pair[0].size < pair[1].size and any(map(is_pointer, pair)):
                return {}
            pieces[widest][op] = offset
    return pieces


def _part_of(builder: Builder, whole: Operand, offset: int, type: Type) -> Operand:
    """Some of a number's bytes, as a number of this type."""
    bits = UNSIGNED[whole.type.size]
    shifted = builder.compute("shr", _reinterpret(builder, whole, bits), Constant(bits, 8 * offset))
    return _reinterpret(builder, builder.convert(shifted, UNSIGNED[type.size]), type)


def _with_part(builder: Builder, whole: Operand, offset: int, part: Operand) -> Operand:
    """A number with some of its bytes replaced."""
    bits, part_bits = UNSIGNED[whole.type.size], UNSIGNED[part.type.size]
    others = Constant(bits, bits.highest ^ part_bits.highest << 8 * offset)
    kept = builder.compute("and", _reinterpret(builder, whole, bits), others)
    widened = builder.convert(_reinterpret(builder, part, part_bits), bits)
    return builder.compute("or", kept, builder.compute("shl", widened, Constant(bits, 8 * offset)))


def _reinterpret(builder: Builder, operand: Operand, type: Type) -> Operand:
    """The same bytes as another type, as a union or a cast pointer reads them."""
    if operand.type == type:
        return operand
    if isinstance(operand.type, Pointer) and isinstance(type, Pointer):
        return builder.value("cast", type, operand)
    if isinstance(operand.type, Pointer):
        return _reinterpret(builder, builder.value("address", U64, operand), type)
    if isinstance(type, Pointer):
        return builder.value("pointer", type, _reinterpret(builder, operand, U64))
    return builder.value("bitcast", type, operand)


class _Renamer:
    """Replaces the loads and stores of cells with values.

    A variable starts as 0. For the checker that is `unset`, and a read that may find it is a `recall`.
    """

    def __init__(self, cells: dict[Op, _Cell], shows_unset: bool) -> None:
        self.cells, self.shows_unset = cells, shows_unset
        self.perhaps_unset: set[Operand] = set()
        self.current: dict[_Cell, Operand] = {}
        self.loaded: dict[Any, Operand] = {}

    def function(self, body: Region) -> None:
        start = Builder()
        for cell in dict.fromkeys(self.cells.values()) if self.shows_unset else ():
            self.current[cell] = start.value("unset", cell.type)
        self.perhaps_unset.update(self.current.values())
        self.region(body)
        body.ops[:0] = start.ops

    def read(self, cells: list[_Cell]) -> list[Operand]:
        return [self.current.get(cell) or zero(cell.type) for cell in cells]

    def write(self, cells: list[_Cell], operands: Any) -> None:
        self.current.update(zip(cells, operands, strict=True))

    def region(self, region: Region, also_yield: list[_Cell] | None = None) -> None:
        builder = Builder()
        for op in region.statements:
            op.substitute(self.loaded)
            builder.span = op.span
            if cell := self.cells.get(op):
                self._access(op, cell, builder)
                continue
            if op.regions:
                self._control(op)
            builder.ops.append(op)
        yielded = [self.loaded.get(operand, operand) for operand in region.yielded]
        region.set(builder.ops, yielded + self.read(also_yield or []))

    def _access(self, op: Op, cell: _Cell, builder: Builder) -> None:
        if op.code == "load":
            (held,) = self.read([cell])
            if held in self.perhaps_unset:
                held = builder.value("recall", cell.type, held, variable=cell.spelling, **op.attributes)
            if op in cell.parts:
                held = _part_of(builder, held, cell.parts[op], op.result.type)
            self.loaded[op.result] = _reinterpret(builder, held, op.result.type)
            return
        value = op.operands[1]
        if op in cell.parts:
            value = _with_part(builder, self.read([cell])[0], cell.parts[op], value)
        value = self.current[cell] = _reinterpret(builder, value, cell.type)
        if isinstance(value, Value) and is_temporary(value) and cell.name:
            value.name = cell.name

    def _control(self, op: Op) -> None:
        """Renames inside an `if` or a loop. Each cell that it stores to becomes one of its results."""
        if op.code == "parallel":
            self.region(op.regions[0])
            return
        stores = (inner for inner in walk([op]) if inner.code == "store" and inner in self.cells)
        changed = list({self.cells[store]: None for store in stores})
        before = self.read(changed)
        if op.code == "if":
            for branch in op.regions:
                self.write(changed, before)
                self.region(branch, changed)
        else:
            carried = [Value(cell.type, cell.name) for cell in changed]
            op.operands += before
            op.regions[0].parameters += carried
            self._inherit(before, carried)
            self.write(changed, carried)
            for region in op.regions:
                self.region(region, changed)
        results = [op.add_result(cell.type, cell.name) for cell in changed]
        self._inherit(before, results)
        self.write(changed, results)

    def _inherit(self, before: list[Operand], after: list[Value]) -> None:
        """Notes that a value may be unset, if the one that it follows may be."""
        self.perhaps_unset.update(
            new for old, new in zip(before, after, strict=True) if old in self.perhaps_unset
        )
