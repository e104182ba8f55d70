"""Lowers typed expressions. There are three ways in, by what the user of an expression wants:

place(e)            the object that an lvalue or an xvalue stands for
value(e)            the number or the pointer that a prvalue gives
initialise(p, e)    the prvalue, built at the place p
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, zero
from ..errors import unsupported
from ..semantics import c_types as c
from ..semantics import tree
from ..semantics.entities import Variable
from ..semantics.routines import Routine
from ..semantics.tree import Expression
from . import arithmetic, calls, jumps, places, wide
from .emitter import Emitter
from .places import Place

NOTHING = Constant(ir.VOID, 0)  # The value of an expression whose type is `void`.
FAR_AWAY = 1 << 24


def discard(code: Emitter, expression: Expression) -> None:
    """Lower an expression for its effects alone."""
    match expression:
        case tree.Conditional():
            _choose(code, expression, lambda side: discard(code, side))
        case _ if expression.is_object:
            place(code, expression)
        case _:
            value(code, expression)


# ---- Objects


def place(code: Emitter, expression: Expression) -> Place:
    type, span = expression.type, expression.span
    match expression:
        case tree.Name(variable=variable):
            return _referent(code, Place(variable.type, _address_of(code, variable), span))
        case tree.Subscript(pointer=tree.Decay(operand=array), index=index):
            whole = place(code, array)
            steps = value(code, index)
            return Place(type, code.at(span).index(whole.address, steps), span, is_packed=whole.is_packed)
        case tree.Subscript(pointer=pointer, index=index):
            start, steps = value(code, pointer), value(code, index)
            return Place(type, code.at(span).index(start, steps), span)
        case tree.Member(operand=owner, member=member):
            return _referent(code, places.member(code, place(code, owner), member, span))
        case tree.Assign():
            return _assign(code, expression)
        case tree.Update():
            return _update(code, expression)[0]
        case tree.Dereference(operand=pointer):
            address = value(code, pointer)
            return Place(type, code.at(span).cast(address, c.ReferenceTo(type).ir), span)
        case tree.Retype(operand=object):
            found = place(code, object)
            if type.ir == object.type.ir:
                return replace(found, type=type, span=span)
            retyped = code.at(span).cast(found.address, c.ReferenceTo(type).ir)
            return Place(type, retyped, span, is_packed=found.is_packed)
        case tree.Temporary():
            return _temporary(code, expression)
        case tree.Call() | tree.CallThrough():
            return Place(type, calls.call(code, expression), span)
        case tree.String(text=text):
            return Place(type, code.unit.string(text, span), span)
        case tree.FunctionName(routine=routine):
            return Place(type, Constant(ir.U64, code.unit.compilation.address_of(routine)), span)
        case tree.Binary(left=left, right=right):
            discard(code, left)
            return place(code, right)
        case tree.Conditional():
            return Place(type, _choose(code, expression, lambda side: _own_address(code, side)), span)
    return Place(type, _unknown_object(code, type, span), span)


def _own_address(code: Emitter, object: Expression) -> Operand:
    found = place(code, object)
    if found.bit_field:
        unsupported("assignments and references to a choice of bit-fields", object.span)
    return found.address


def _referent(code: Emitter, holder: Place) -> Place:
    """What a variable or a member stands for, if it is a reference."""
    if not isinstance(holder.type, c.ReferenceTo):
        return holder
    return Place(holder.type.target, places.load(code, holder), holder.span)


def _address_of(code: Emitter, variable: Variable) -> Operand:
    if known := code.variables.get(variable):
        return known
    if not variable.is_local and code.reads_only_constants and not variable.is_fixed:
        return code.variables.setdefault(variable, _unknown_object(code, variable.type, variable.span))
    if not variable.is_local:
        return code.unit.static(variable)
    # Only a constant expression can name a variable that has no memory here.
    code.variables[variable] = _unknown_object(code, variable.type, variable.span)
    is_fixed = variable.type.const and not variable.type.volatile
    if variable.initialiser and is_fixed and c.is_integer(variable.type):
        initialise(code, copy := places.temporary(code, variable.type, variable.span), variable.initialiser)
        code.variables[variable] = copy.address
    elif variable.value is not None:
        copy = places.temporary(code, variable.type, variable.span)
        stored = places.store(code, copy, literal(code, variable.type, variable.value))
        code.variables[variable] = stored.address
    return code.variables.pop(variable)


def _unknown_object(code: Emitter, type: c.CType, span: Span) -> Operand:
    """An address at which any access fails. A constant expression may name an object that it never reads."""
    code.has_unknown_objects = True
    return code.at(span).moved(code.local(ir.U8), FAR_AWAY, ir.pointer_into(type.ir))


def _temporary(code: Emitter, expression: tree.Temporary) -> Place:
    type = expression.type
    span = expression.span
    destructor = expression.destructor
    if expression.variable:
        made = Place(type.plain, code.declare(expression.variable), span)
    else:
        made = places.temporary(code, type, span)
    initialise(code, made, expression.operand)
    if destructor and not expression.variable:
        code.clean_up_later(lambda: destroy(code, made, destructor), span)
    return made


def destroy(code: Emitter, object: Place, destructor: Routine) -> None:
    if not isinstance(object.type, c.ArrayOf):
        calls.emit(code, destructor, c.VOID, [object.address], object.span)
        return
    for index in places.indices(code, object):
        from_end = code.fold("sub", Constant(index.type, object.type.count - 1), index)
        destroy(code, places.element(code, object, from_end), destructor)


def _assign(code: Emitter, expression: tree.Assign) -> Place:
    if isinstance(source := expression.value, tree.Read) and isinstance(source.type, c.Structure):
        original = place(code, source.operand)
        places.copy(code, target := place(code, expression.target), original)
        return target
    new = value(code, source)
    return places.store(code, place(code, expression.target), new)


def _update(code: Emitter, expression: tree.Update) -> tuple[Place, Operand]:
    """The target after `+=` or one of its kin, and the value that it had before."""
    symbol = expression.symbol
    common = expression.common
    span = expression.span
    right = _term(code, symbol, expression.value)
    target = place(code, expression.target)
    old = places.load(code, target)
    left = arithmetic.convert(code, old, target.type, common)
    combined = arithmetic.binary(code, symbol, left, right, common, span)
    new = arithmetic.convert(code, combined, common, target.type)
    return places.store(code, target, new), old


# ---- Values


def value(code: Emitter, expression: Expression) -> Operand:
    """A scalar or, for what is always in memory, the address of an object that holds it."""
    type, span = expression.type, expression.span
    match expression:
        case tree.Read(operand=object) if not isinstance(type, c.Structure | c.ArrayOf):
            return _read(code, object)
        case tree.Literal(value=number):
            return literal(code.at(span), type, number)
        case tree.Binary(symbol="&&" | "||"):
            return _logical(code, expression)
        case tree.Binary(symbol=",", left=left, right=right):
            discard(code, left)
            return value(code, right)
        case tree.Binary(symbol=symbol, left=left, right=right):
            terms = _term(code, symbol, left), _term(code, symbol, right)
            return arithmetic.binary(code, symbol, *terms, left.type, span)
        case tree.Convert(operand=operand) if c.is_void(type):
            discard(code, operand)
        case tree.Convert(operand=operand):
            given = value(code, operand)
            return arithmetic.convert(code.at(span), given, operand.type, type)
        case tree.Coordinate(builtin=builtin):
            return builtin
        case tree.Decay(operand=object) | tree.AddressOf(operand=object):
            address = _own_address(code, object)
            return code.at(span).cast(address, type.ir)
        case tree.Prefix(symbol=symbol, operand=operand):
            given = value(code, operand)
            return arithmetic.prefix(code.at(span), symbol, given, type)
        case tree.Update():
            return _update(code, expression)[1]
        case tree.Name(variable=variable):
            return code.variables.get(variable) or code.cast(_unknown_object(code, c.CHAR, span), type.ir)
        case tree.Intrinsic():
            return calls.intrinsic(code, expression)
        case tree.AfterStatements() if not places.is_in_memory(type):
            return value(code, _run_statements(code, expression))
        case _ if places.is_in_memory(type):
            initialise(code, made := places.temporary(code, type, span), expression)
            return made.address
        case tree.Call() | tree.CallThrough():
            return calls.call(code, expression)
        case tree.Conditional():
            return _choose(code, expression, lambda side: value(code, side))
        case tree.Rebase():
            return _rebase(code, expression)
        case tree.Let():
            code.variables[expression.variable] = value(code, expression.value)
            return value(code, expression.body)
        case tree.Initialise() | tree.Destroy() | tree.Repeat():
            _effect(code, expression)
        case tree.Example():
            return places.load(code, Place(type, _unknown_object(code, type, span), span))
    return zero(type.ir)


def literal(code: Emitter, type: c.CType, number: float) -> Operand:
    return wide.constant(code, int(number)) if type.ir is c.WIDE else Constant(type.ir, number)


def _effect(code: Emitter, expression: Expression) -> None:
    match expression:
        case tree.Initialise(owner=owner, path=path, value=initialiser):
            initialise(code, places.along(code, place(code, owner), path), initialiser)
        case tree.Destroy(operand=object, routine=destructor):
            destroy(code, place(code, object), destructor)
        case tree.Repeat(index=variable, count=count, body=body):
            for index in code.counting(0, value(code, count), expression.span):
                code.variables[variable] = index
                with code.full_expression():
                    discard(code, body)


def _read(code: Emitter, object: Expression) -> Operand:
    """The value of a scalar object. It never chooses between addresses, which would keep both in memory."""
    match object:
        case tree.Conditional() if not places.is_in_memory(object.type):
            return _choose(code, object, lambda side: _read(code, side))
        case tree.Temporary(variable=None):
            return value(code, object.operand)
        case tree.Retype(operand=inner) if (
            inner.type.ir == object.type.ir and inner.type.volatile == object.type.volatile
        ):
            return _read(code, inner)
        case tree.Name(variable=variable) if variable.value is not None:
            return literal(code, object.type, variable.value)
        case tree.Call(routine=routine) if twin := code.unit.by_value(routine):
            operands = [
                _read(code, argument.operand)
                for argument in object.arguments
                if isinstance(argument, tree.AddressOf)
            ]
            return calls.emit(code, twin, object.type, operands, object.span)
    return places.load(code, place(code, object))


def _term(code: Emitter, symbol: str, operand: Expression) -> Operand | arithmetic.Product:
    """An operand of that operator. A product that is added or subtracted is left to be fused."""
    if not (symbol in ("+", "-") and isinstance(operand, tree.Binary) and operand.symbol == "*"):
        return value(code, operand)
    left, right = value(code, operand.left), value(code, operand.right)
    are_constants = isinstance(left, Constant) and isinstance(right, Constant)
    if arithmetic.fuses(code, operand.type, operand.span) and not are_constants:
        return arithmetic.Product(left, right, operand.span)
    return arithmetic.binary(code, "*", left, right, operand.type, operand.span)


def _logical(code: Emitter, expression: tree.Binary) -> Operand:
    """`a && b` is `a ? b : false`, and `a || b` is `a ? true : b`."""
    span, is_or = expression.span, expression.symbol == "||"
    settled = tree.Literal(c.BOOL, span, int(is_or))
    sides = (settled, expression.right) if is_or else (expression.right, settled)
    choice = tree.Conditional(c.BOOL, span, expression.left, *sides)
    return _choose(code, choice, lambda side: value(code, side))


def _choose(
    code: Emitter, expression: tree.Conditional, lower: Callable[[Expression], Operand | None]
) -> Operand:
    """An `if` that gives what `lower` makes of the side that is taken."""
    test, regions = value(code, expression.test), []
    if isinstance(test, Constant):
        return lower(expression.if_true if test.value else expression.if_false) or NOTHING
    for side in (expression.if_true, expression.if_false):
        with code.branch(expression.span) as region:
            if (given := lower(side) or NOTHING).type is not ir.VOID:
                code.at(expression.span).emit("yield", given)
        regions.append(region)
    result_types = [] if given.type is ir.VOID else [given.type]
    op = code.at(expression.span).emit("if", test, regions=regions, results=result_types)
    return op.result if op.results else NOTHING


def _run_statements(code: Emitter, expression: tree.AfterStatements) -> Expression:
    """Lowers the statements of a statement expression, and gives what is left of it."""
    code.unit.statement_lowerer(code, None).statement(jumps.structured(expression.body))
    return expression.value


def _rebase(code: Emitter, expression: tree.Rebase) -> Operand:
    pointer = value(code, expression.operand)
    path = expression.path
    type = expression.type.ir
    assert isinstance(expression.operand.type, c.PointerTo)
    distance = c.offset_of(path) if expression.is_upward else -c.offset_of(path)
    code.at(expression.span)
    if isinstance(pointer, Constant) or not (distance or expression.is_upward):
        return code.cast(pointer, type)
    if not distance:
        whole = Place(expression.operand.type.target, pointer, expression.span)
        return places.along(code, whole, path).address
    return code.moved_unless_null(pointer, distance, type)


# ---- Initialisers


def initialise(code: Emitter, target: Place, expression: Expression) -> None:
    match expression:
        case tree.Aggregate():
            _fill(code, target, expression)
        case _ if not places.is_in_memory(expression.type):
            places.store(code, target, value(code, expression))
        case tree.Zero():
            places.clear(code, target)
        case tree.Read(operand=object):
            _copy(code, target, object)
        case tree.Construct() | tree.Call() | tree.CallThrough() if target.is_misaligned:
            places.store(code, target, value(code, expression))
        case tree.Construct() | tree.Call() | tree.CallThrough():
            calls.call(code, expression, target)
        case tree.Conditional():
            _choose(code, expression, lambda side: initialise(code, target, side))
        case tree.Binary(symbol=",", left=left, right=right):
            discard(code, left)
            initialise(code, target, right)
        case tree.Let():
            code.variables[expression.variable] = value(code, expression.value)
            initialise(code, target, expression.body)
        case tree.AfterStatements():
            initialise(code, target, _run_statements(code, expression))
        case tree.Example():
            _copy(code, target, expression)
        case _:
            places.store(code, target, value(code, expression))


def _copy(code: Emitter, target: Place, source: Expression) -> None:
    if isinstance(source, tree.Conditional):
        _choose(code, source, lambda side: _copy(code, target, side))
    else:
        places.copy(code, target, place(code, source))


def _fill(code: Emitter, target: Place, aggregate: tree.Aggregate) -> None:
    members = [step for step in aggregate.steps if isinstance(step, c.Member)]
    is_union = isinstance(target.type, c.Structure) and target.type.record.is_union
    if any(member.bits or (is_union and member.type.ir.size < target.type.ir.size) for member in members):
        places.clear(code, target)  # So that no byte of it is left with no value.
    if aggregate.this:
        code.variables[aggregate.this] = target.address
    for step, initialiser in zip(aggregate.steps, aggregate.values, strict=True):
        if isinstance(step, int):
            part = places.element(code, target, step)
        else:
            part = places.member(code, target, step, target.span)
        initialise(code, part, initialiser)
    for index in places.indices(code, target, len(aggregate.steps)) if aggregate.filler else ():
        assert aggregate.filler
        if aggregate.index:
            code.variables[aggregate.index] = index
        with code.full_expression():
            initialise(code, places.element(code, target, index), aggregate.filler)
