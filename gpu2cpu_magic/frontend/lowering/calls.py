"""Lowers calls. A struct is passed by its address, and returned through an address that comes first.

A member function takes `this` after that address, and a reference is a pointer. The function copies a struct
that it is given, unless its class has a copy constructor or a destructor: the caller has then made the copy.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand
from ...ir.operations import OPERATIONS
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.routines import Routine
from . import dispatch, expressions, launches, places
from .emitter import Emitter
from .places import Place


def call(
    code: Emitter, node: tree.Call | tree.CallThrough | tree.Construct, result: Place | None = None
) -> Operand:
    """Emit the call, and give its scalar or the address that it refers to. A struct is built at `result`."""
    span, first = node.span, [result.address] if result else []
    returns = c.VOID if result else tree.declared_type(node)
    if isinstance(node, tree.Construct):
        operands = _arguments(code, node.arguments, node.is_braced)
        if node.is_zeroed and result:
            places.clear(code, result)
        return emit(code, node.routine, returns, first + operands, span)
    if isinstance(node, tree.CallThrough):
        pointer = expressions.value(code, node.pointer)
        operands = _arguments(code, node.arguments)
        addressed = code.unit.compilation.addressed
        known = addressed.get(int(pointer.value)) if isinstance(pointer, Constant) else None
        if known and not known.receiver and known.type == _signature(node.pointer):
            return emit(code, known, returns, first + operands, span)
        through = dispatch.ThroughPointer(node, code.unit)
        return emit(code, through, returns, [*first, pointer, *operands], span)
    given = [node.receiver, *node.arguments] if node.receiver else node.arguments
    operands = _arguments(code, given[::-1])[::-1] if node.is_right_first else _arguments(code, given)
    if node.routine.is_kernel:
        launches.spawn(code, node, operands)
        return expressions.NOTHING
    callee = dispatch.Virtual(node, code.unit) if node.is_virtual else node.routine
    return emit(code, callee, returns, first + operands, span)


def _signature(pointer: tree.Expression) -> c.FunctionType | None:
    function = c.function_of(pointer.type)
    return function and function.without_noexcept


def _arguments(
    code: Emitter, arguments: Sequence[tree.Expression], is_in_order: bool = False
) -> list[Operand]:
    """The operands. A struct that the callee copies is passed in place, unless a later one may change it."""
    operands = []
    for position, argument in enumerate(arguments):
        is_copied = isinstance(argument, tree.Read) and isinstance(argument.type, c.Structure)
        if argument.is_object:
            operands.append(expressions.place(code, argument).address)
        elif is_copied and not (is_in_order and any(map(tree.has_effects, arguments[position + 1 :]))):
            operands.append(_source_of(code, argument))
        else:
            operands.append(expressions.value(code, argument))
    return operands


def _source_of(code: Emitter, copy: tree.Expression) -> Operand:
    assert isinstance(copy, tree.Read)
    if isinstance(copy.operand, tree.Conditional):
        return expressions.value(code, copy)
    source = expressions.place(code, copy.operand)
    return places.load(code, source) if source.is_misaligned or source.type.volatile else source.address


def emit(
    code: Emitter,
    callee: Routine | dispatch.Dispatcher,
    returns: c.CType,
    operands: Sequence[Operand],
    span: Span,
) -> Operand:
    """Emit the `call` operation itself."""
    code.at(span).callees.setdefault(callee, span)
    results = [] if returns.ir is ir.VOID else [returns.ir]
    op = code.emit("call", *operands, results=results, detail=code.unit.name_of(callee))
    return op.result if results else expressions.NOTHING


def _numbers_in(code: Emitter, array: Operand) -> list[Operand]:
    """The address of each number in an array of arrays."""
    content = element = ir.target_of(array.type)
    while isinstance(element, ir.Array):
        element = element.element
    first = code.cast(array, ir.Pointer(element))
    return [code.index(first, Constant(ir.I32, at)) for at in range(content.size // element.size)]


def _product(code: Emitter, lanes: Operand, *arrays: Operand) -> Operand:
    """The operation takes every number of the sums and of both factors, and gives the new sums."""
    sums, left, right = (_numbers_in(code, array) for array in arrays)
    tiles = ir.target_of(arrays[0].type)
    assert isinstance(tiles, ir.Array)
    rows, columns = len(sums) // (2 * tiles.count), tiles.count
    numbers = list(map(code.load, [*sums, *left, *right]))
    types = [number.type for number in numbers[: len(sums)]]
    product = code.emit("product", lanes, *numbers, results=types, tiles=(rows, columns))
    for place, result in zip(sums, product.results, strict=True):
        code.store(place, result)
    return expressions.NOTHING


def intrinsic(code: Emitter, node: tree.Intrinsic) -> Operand:
    operation, word = node.operation, node.word
    operands = [expressions.value(code, argument) for argument in node.arguments]
    code.at(node.span)
    if operation in ("trap", "assert"):
        code.emit("trap", detail="assert" if operation == "assert" else "", message=word)
        return expressions.NOTHING
    # As on a GPU, it gives the number of its values, and not of the characters printed.
    if operation == "printf":
        op = code.emit("printf", *operands)
        if word is not None:
            op.attributes["format"] = word
        return Constant(ir.I32, len(operands) - (word is None))
    if operation == "bitcast":
        return code.fold(operation, *operands, type=ir.scalar_of(node.type.ir))
    if operation == "convert":
        return code.convert(operands[1], node.type.ir)
    if operation == "product":
        return _product(code, *operands)
    if OPERATIONS[operation].compute:
        return code.fold(operation, *operands)
    results = [] if c.is_void(node.type) else [node.type.ir]
    detail = word or ("block" if operation == "barrier" else "")
    op = code.emit(operation, *operands, results=results, detail=detail)
    return op.result if results else expressions.NOTHING
