"""The pass that keeps a call from holding its caller's variables in memory."""

from collections.abc import Iterator
from typing import Any

from ...analysis.aliasing import writes
from ...analysis.calls import callee_operations, has_independent_calls
from ...analysis.points_to import PointsTo
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Value, clone, defined_by
from ...ir.pointers import root_of, steps_of
from ...ir.rewriting import rewrite
from ...ir.types import I32, U8, Array, Pointer, Struct, Type
from ..remarks import PassResult, describe
from ..thread_loops import thread_loops, thread_regions

LARGEST_COPY = 128  # Bytes.

Piece = tuple[int, Type]  # The offset and the type of one number or pointer in a variable.


def copy_arguments(program: Program) -> PassResult:
    """Passes a call a copy of each small variable whose address it takes (call by value-result).

    A variable whose address goes to a call must stay in memory, however seldom that call is made. With a copy
    there in its place, `ssa` can keep the variable in registers everywhere else.

        if (rare) walk(&best);   =>   if (rare) { copy = best; walk(&copy); best = copy; }

    Nothing can tell the two apart so long as no code stores the address, returns it, or takes it as a number.
    What no function writes is not copied back.
    """
    result = PassResult()
    if not has_independent_calls(program):
        return result
    points_to = PointsTo(program)
    stores = filter(writes, callee_operations(program))
    written = {origin for store in stores for origin in points_to.of(store.operands[0])}
    declarations = Builder()
    for call, rewriter in rewrite(thread_regions(program)):
        if call.code != "call":
            continue
        copies: dict[Value, Value] = {}
        for variable in _variables_to_copy(call, points_to):
            assert variable.op
            declarations.span = variable.op.span
            copies[variable] = declarations.local(_content(variable), variable.name)
            _copy(variable, copies[variable], rewriter)
            result.did(f"`{call.detail}` gets a copy of {describe(variable)}", call.span)
        call.operands = [_redirected(argument, copies, rewriter) for argument in call.operands]
        rewriter.move_past()
        for variable, copy in copies.items():
            if variable in written:
                _copy(copy, variable, rewriter)
    (threads,) = thread_loops(program)
    threads.regions[0].ops[:0] = declarations.ops
    return result.without_repeats()


def _content(variable: Value) -> Type:
    assert variable.op
    return variable.op.attributes["content"]


def _variables_to_copy(call: Op, points_to: PointsTo) -> Iterator[Value]:
    """The small variables that the callee can reach only through arguments which plainly point into them."""
    for root in dict.fromkeys(map(root_of, call.operands)):
        declaration = defined_by(root, "local")
        if not declaration or root in points_to.exposed:
            continue
        reaching = [argument for argument in call.operands if root in points_to.of(argument)]
        is_plain = all(root_of(argument) is root for argument in reaching)
        content = _content(declaration.result)
        if is_plain and content.size <= LARGEST_COPY and _pieces(content):
            yield declaration.result


def _redirected(argument: Operand, copies: dict[Value, Value], builder: Builder) -> Operand:
    """The same place in the copy, if the argument points into a variable that has one."""
    if root_of(argument) not in copies:
        return argument
    renamed: dict[Any, Operand] = dict(copies)
    builder.ops += [clone(step, renamed) for step in reversed(list(steps_of(argument)))]
    return renamed[argument]


def _members(type: Type, offset: int) -> Iterator[Piece]:
    if isinstance(type, Struct):
        for field in type.fields.values():
            yield from _members(field.type, offset + field.offset)
    elif isinstance(type, Array):
        for position in range(type.count):
            yield from _members(type.element, offset + position * type.element.size)
    else:
        yield offset, type


def _pieces(content: Type) -> list[Piece]:
    """Its members and its bytes of padding, in order. There are none if members overlap, as in a union."""
    pieces: list[Piece] = []
    end = 0
    for offset, type in sorted(dict.fromkeys(_members(content, 0)), key=lambda piece: piece[0]):
        if offset < end:
            return []
        pieces += [(padding, U8) for padding in range(end, offset)]
        pieces.append((offset, type))
        end = offset + type.size
    return pieces + [(padding, U8) for padding in range(end, content.size)]


def _copy(source: Value, target: Value, builder: Builder) -> None:
    def place(variable: Value, offset: int, type: Type) -> Value:
        first_byte = builder.value("cast", Pointer(U8), variable)
        return builder.value("cast", Pointer(type), builder.index(first_byte, Constant(I32, offset)))

    for offset, type in _pieces(_content(source)):
        builder.store(place(target, offset, type), builder.load(place(source, offset, type)))
