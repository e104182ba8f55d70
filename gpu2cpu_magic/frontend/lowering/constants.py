"""Constant expressions ([expr.const]): each is lowered like any other, and then folded or interpreted.

So there is no second evaluator of C++. `4 * 8` folds to a constant as it is emitted. A call of a `constexpr`
function leaves operations behind, which are wrapped as a program of one thread, and run by the IR's
interpreter.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...ir import types as ir
from ...ir.arithmetic import from_bits
from ...ir.builder import Builder
from ...ir.interpreter import interpret
from ...ir.nodes import Builtin, Constant, Function, Number, Operand, Program, Region, Value, Variable
from ..errors import MOST_CONSTANT_STEPS, fail, unsupported
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.compilation import NotConstant
from ..semantics.routines import Routine
from ..syntax.names import CONSTRUCTOR
from . import expressions, places
from .emitter import Emitter
from .places import Place

if TYPE_CHECKING:
    from .functions import Lowering

Link = tuple[int, Variable | None, int]  # As in `Variable.links`. None stands for the object itself.
LIMITS = {"steps": f"takes more than {MOST_CONSTANT_STEPS:,} steps", "recursion": "recurses too deeply"}


class Image(NamedTuple):
    """An object's bytes, and the pointers among them."""

    content: bytes
    links: list[Link]


class Evaluator:
    """What `semantics/` is handed, to ask for a constant's value."""

    def __init__(self, unit: Lowering) -> None:
        self.unit = unit

    def scalar(self, expression: tree.Expression, is_strict: bool = False) -> Number | NotConstant:
        code = Emitter(self.unit).at(expression.span)
        type = expression.type
        code.reads_only_constants = True
        with code.full_expression():
            operand = expressions.value(code, expression)
        if is_strict and code.has_folded_undefined:
            return NotConstant()
        if isinstance(operand, Constant) and not code.ops:
            return operand.value
        if isinstance(type.ir, ir.Pointer):
            return NotConstant()
        image = run(code, places.store(code, places.temporary(code, type, expression.span), operand))
        if isinstance(image, NotConstant):
            return image
        bits = int.from_bytes(image.content, "little")
        return from_bits(type.number if isinstance(type, c.Basic) else ir.U64, bits)


def run(code: Emitter, result: Place) -> Image | NotConstant:
    """What the operations leave in `result`, by the interpreter."""
    type, span = result.type, result.span
    out = Value(result.address.type)
    content = np.zeros(type.ir.size, np.uint8)
    _copy_out(code, Place(type, out, span), Place(type, result.address, span))
    has_pointers = ir.holds_pointers(type.ir)
    if isinstance(program := _program_of(code, out, takes_addresses=has_pointers), NotConstant):
        return program
    if code.has_unknown_objects and any(variable.links for variable in program.variables()):
        return NotConstant(missing_feature="constant expressions that follow pointers to variables")
    targets = _report_addresses(program, result.address) if has_pointers else []
    addresses = np.zeros(len(targets), np.uint64)
    arguments = [content, addresses] if has_pointers else [content]
    outcome = interpret(program, (1, 1, 1), (1, 1, 1), arguments, most_steps=MOST_CONSTANT_STEPS)
    for fault, place in outcome.faults:
        if fault in LIMITS:
            fail("limit", f"this constant expression {LIMITS[fault]}", place or span)
        if code.has_unknown_objects:
            return NotConstant()
        return NotConstant("fails an assertion, or goes outside an array", place)
    if outcome.output:
        return NotConstant()
    links = _take_links(content, result, dict(zip(targets, addresses.tolist(), strict=True)))
    return Image(content.tobytes(), links)


def _copy_out(code: Emitter, out: Place, result: Place) -> None:
    """A copy leaves each `vptr` alone, so an object that has any is taken byte by byte."""
    if holds_functions(result.type):
        bytes = c.array_of(c.UNSIGNED_CHAR, result.type.ir.size)
        out = Place(bytes, code.cast(out.address, places.BYTE), out.span)
        result = Place(bytes, code.cast(result.address, places.BYTE), result.span)
    places.copy(code, out, result)


def holds_functions(type: c.CType) -> bool:
    """Whether an object of this type holds a function pointer or a `vptr`."""
    type = c.element_of(type)
    if isinstance(type, c.Structure):
        members = type.record.members.values()
        return type.record.is_dynamic or any(holds_functions(member.type) for member in members)
    return c.function_of(type.target if isinstance(type, c.MemberPointer) else type) is not None


def _report_addresses(program: Program, result: Operand) -> list[Variable | None]:
    """Gives the program a parameter, in which it leaves the address of each of these. None is the result."""
    variables = program.variables()
    for variable in variables:
        variables += {target: None for _, target, _ in variable.links if target not in variables}
    code, table = Builder(), Value(ir.Pointer(ir.U64))
    for position, target in enumerate([result, *variables]):
        code.store(code.index(table, Constant(ir.I32, position)), code.value("address", ir.U64, target))
    program.kernel.body.parameters.append(table)
    program.kernel.body.ops += code.ops
    return [None, *variables]


def _take_links(
    content: NDArray[np.uint8], result: Place, addresses: Mapping[Variable | None, int]
) -> list[Link]:
    """Replaces the interpreter's addresses in the content with zeros, and says what each pointed to."""
    links = []
    for where in _pointer_offsets(result.type.ir, 0):
        word = content[where : where + 8].view(np.uint64)
        if address := int(word[0]):
            for target, start in addresses.items():
                if 0 <= address - start <= (target.content if target else result.type.ir).size:
                    links.append((where, target, address - start))
                    break
            else:
                unsupported("constants that hold a pointer to anything but a variable", result.span)
            word[0] = 0
    return links


def _pointer_offsets(type: ir.Type, start: int) -> Iterator[int]:
    if isinstance(type, ir.Pointer):
        yield start
    elif isinstance(type, ir.Struct):
        for field in type.fields.values():
            yield from _pointer_offsets(field.type, start + field.offset)
    elif isinstance(type, ir.Array) and ir.holds_pointers(type):
        for offset in range(0, type.size, type.element.size):
            yield from _pointer_offsets(type.element, start + offset)


def _program_of(code: Emitter, out: Value, takes_addresses: bool) -> Program | NotConstant:
    """The operations as a program, unless they depend on anything that is not known before a launch.

    If they may take addresses, they may name variables that are not constants.
    """
    unit = code.unit
    for routine in code.callees:
        if isinstance(routine, Routine) and not (routine.is_constexpr or routine.name == CONSTRUCTOR):
            return NotConstant(notes=(f"`{routine.title}` is not `constexpr`",))
    pending = list(code.callees.items())
    for callee, use in pending:
        if not isinstance(callee, Routine):
            return NotConstant(missing_feature="calls through pointers in constant expressions")
        if callee.is_being_read:
            return NotConstant()
        seen = dict(pending)
        pending += [call for call in unit.lower(callee, use).callees.items() if call[0] not in seen]
    program = Program(Function("", Region(code.whole(code.ops), [out])), unit.reached_from(code.callees))
    unreadable = {made for variable, made in unit.statics.items() if not variable.is_fixed}
    for op in program.walk():
        if op.code in ("div", "rem") and op.operands[1] == Constant(op.result.type, 0):
            return NotConstant("divides by zero", op.span)
        variables = (operand for operand in op.operands if isinstance(operand, Variable))
        if takes_addresses:
            is_known = all(variable.space != "shared" for variable in variables)
        else:
            is_known = all(variable not in unreadable for variable in variables)
        reads_builtin = any(isinstance(operand, Builtin) for operand in op.operands)
        if op.code == "allocate" or not is_known or reads_builtin:
            return NotConstant()
    return program
