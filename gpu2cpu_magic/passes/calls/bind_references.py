"""The pass that takes the variables which calls refer to out of memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ...analysis.calls import calls_in, has_independent_calls
from ...analysis.points_to import PointsTo
from ...ir.builder import Builder
from ...ir.nodes import Constant, Function, Op, Operand, Program, Value, defined_by, regions_within
from ...ir.operations import POINTER_STEPS
from ...ir.pointers import fixed_offset, root_of
from ...ir.rewriting import rewrite
from ...ir.types import BOOL, I32, U8, Array, Pointer, Struct, Type, is_pointer, target_of
from ..remarks import PassResult, describe
from ..scalar.dead_code import swept

MOST_CELLS = 32

Cell = tuple[int, Type]  # The offset and the type of one number or pointer.


def bind_references(program: Program) -> PassResult:
    """Keeps what a reference parameter refers to in slots of each thread's own (shallow binding).

    A variable whose address goes to a call must stay in memory, where each lane has to gather its members
    through a guard. A slot is one vector for all the lanes. The caller fills the slots before the call and
    empties them after it. A function that hands its reference on, as most recursive ones do, moves nothing.

        walk(node, best);              put best.0; walk(node); best = get best.0;
        void walk(node, int &best)  => void walk(node)
            if (...) best = 1;             if (...) put best.0, 1;
            walk(node->next, best);        walk(node->next);

    A function that binds the slots to a variable of its own saves them first, and restores them afterwards.
    Every argument must be a thread's own variable that the callee can reach in no other way, and every access
    must be at a fixed place in it.
    """
    result = PassResult()
    if not has_independent_calls(program):
        return result
    points_to = PointsTo(program)
    bound = [reference for reference in _references(program) if reference.can_be_bound(points_to)]
    for number, reference in enumerate(bound):
        reference.bind(program, f"{reference.name}.{number}")
        for call, variable in reference.bindings:
            result.did(
                f"`{call.detail}` gets {describe(root_of(variable))} in slots, not in memory", call.span
            )
    _drop_parameters(program, {parameter for reference in bound for parameter in reference.parameters})
    return swept(program, result.without_repeats())


@dataclass(eq=False)
class _Reference:
    """Pointer parameters that calls hand to one another, and so that can share one set of slots."""

    parameters: dict[Value, Function]
    accesses: list[Op] = field(default_factory=list)
    bindings: list[tuple[Op, Operand]] = field(default_factory=list)  # The calls that give it a new target.
    has_other_uses: bool = False

    @property
    def name(self) -> str:
        stem = next(iter(self.parameters)).name.partition(".")[0]
        return stem if stem[:1].isalpha() else "reference"

    def cells(self, *codes: str) -> list[Cell]:
        """The places that are loaded or stored, in order."""
        found = dict.fromkeys(_cell_of(access) for access in self.accesses if access.code in codes)
        return sorted(found, key=lambda cell: cell[0])

    def can_be_bound(self, points_to: PointsTo) -> bool:
        if self.has_other_uses or len(set(self.parameters.values())) < len(self.parameters):
            return False
        cells = self.cells("load", "store")
        if len(cells) > MOST_CELLS or _overlap(cells):
            return False
        return all(_can_lend(argument, call, cells, points_to) for call, argument in self.bindings)

    def bind(self, program: Program, name: str) -> None:
        """Turns the accesses into those of slots, and has each binding call fill them and empty them."""
        cells, written = self.cells("load", "store"), self.cells("store")
        for access in self.accesses:
            access.detail = f"{name}.{_cell_of(access)[0]}"
            access.code = "get_named" if access.code == "load" else "put_named"
            access.operands, access.attributes = access.operands[1:], {}

        arguments = dict(self.bindings)
        for function in program.all_functions:
            for call, builder in rewrite(regions_within(function.body)):
                if call not in arguments:
                    continue
                slots = {cell: f"{name}.{cell[0]}" for cell in cells}
                to_save = [] if function is program.kernel else cells
                saved = {cell: builder.value("get_named", cell[1], detail=slots[cell]) for cell in to_save}
                places = {cell: _place(arguments[call], cell, builder) for cell in cells}
                for cell in cells:
                    builder.emit("put_named", builder.load(places[cell]), detail=slots[cell])
                builder.move_past()
                for cell in written:
                    builder.store(places[cell], builder.value("get_named", cell[1], detail=slots[cell]))
                for cell, value in saved.items():
                    builder.emit("put_named", value, detail=slots[cell])


def _references(program: Program) -> list[_Reference]:
    """Sorts the functions' pointer parameters into references, and notes every use of each."""
    reference_of: dict[Operand, _Reference] = {
        parameter: _Reference({parameter: function})
        for function in program.functions.values()
        for parameter in function.body.parameters
        if is_pointer(parameter.type)
    }
    passings = [
        (call, argument, parameter)
        for call in program.walk()
        if call.code == "call"
        for argument, parameter in zip(
            call.operands, program.functions[call.detail].body.parameters, strict=True
        )
        if parameter in reference_of
    ]
    for _, argument, parameter in passings:
        if callers := reference_of.get(root_of(argument)):
            callers.parameters |= reference_of[parameter].parameters
            reference_of.update(dict.fromkeys(callers.parameters, callers))
    for call, argument, parameter in passings:
        if root_of(argument) not in reference_of:
            reference_of[parameter].bindings.append((call, argument))

    for op in program.walk():
        for position, operand in enumerate(op.operands):
            if not (reference := reference_of.get(root_of(operand))):
                continue
            offset = fixed_offset(operand)
            if op.code in ("load", "store") and position == 0 and offset is not None:
                reference.accesses.append(op)
            elif op.code not in POINTER_STEPS and (op.code, offset) != ("call", 0):
                reference.has_other_uses = True
    return list(dict.fromkeys(reference_of.values()))


def _cell_of(access: Op) -> Cell:
    return fixed_offset(access.operands[0]) or 0, target_of(access.operands[0].type)


def _overlap(cells: list[Cell]) -> bool:
    return any(offset + type.size > following for (offset, type), (following, _) in pairwise(cells))


def _can_lend(argument: Operand, call: Op, cells: list[Cell], points_to: PointsTo) -> bool:
    """Whether its variable has all these cells, and the callee can reach that through it alone."""
    declaration, start = defined_by(root_of(argument), "local"), fixed_offset(argument)
    if not declaration or start is None or declaration.result in points_to.exposed:
        return False
    if sum(declaration.result in points_to.of(operand) for operand in call.operands) > 1:
        return False
    return all(_holds(declaration.attributes["content"], start + offset, type) for offset, type in cells)


def _holds(content: Type, offset: int, type: Type) -> bool:
    """Whether a copy of that type, from that offset and back, is inside the content and keeps its bits."""
    if not 0 <= offset <= content.size - type.size:
        return False
    if type is not BOOL and not is_pointer(type):
        return True
    # A bool or a pointer cannot hold every pattern of bits, so nothing of another type may lie there.
    members = list(_members_at(content, offset))
    return bool(members) and all(
        member is type or (is_pointer(member) and is_pointer(type)) for member in members
    )


def _members_at(content: Type, offset: int) -> Iterator[Type]:
    """The numbers and pointers that have this byte. In a union there may be several."""
    if isinstance(content, Array):
        yield from _members_at(content.element, offset % content.element.size)
    elif isinstance(content, Struct):
        for member in content.fields.values():
            if 0 <= offset - member.offset < member.type.size:
                yield from _members_at(member.type, offset - member.offset)
    else:
        yield content


def _place(start: Operand, cell: Cell, builder: Builder) -> Value:
    offset, type = cell
    first_byte = builder.value("cast", Pointer(U8), start)
    return builder.value("cast", Pointer(type), builder.index(first_byte, Constant(I32, offset)))


def _drop_parameters(program: Program, dropped: set[Value]) -> None:
    """Removes these parameters, and their arguments from every call."""
    for function in program.all_functions:
        for call in calls_in(function.body.ops):
            pairs = zip(call.operands, program.functions[call.detail].body.parameters, strict=True)
            call.operands = [argument for argument, parameter in pairs if parameter not in dropped]
    for function in program.functions.values():
        function.body.parameters = [value for value in function.body.parameters if value not in dropped]
