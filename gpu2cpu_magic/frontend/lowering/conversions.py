"""C++'s conversions: which happen unasked, how good a match each is, and the operations that do them."""

from __future__ import annotations

from typing import NoReturn

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, Variable
from ..errors import fail
from ..semantics import access
from ..semantics import c_types as c
from ..semantics.conversion_ranks import Fit, Match
from ..syntax.names import CONVERSION
from . import lvalues, objects, references
from .callees import function_pointers
from .emitter import Emitter, Place, Rvalue, nothing


def is_null(value: Rvalue) -> bool:
    is_zero = c.is_integer(value.type) and isinstance(value.operand, Constant) and value.operand.value == 0
    return is_zero or value.type == c.NULLPTR


def is_string(operand: Operand) -> bool:
    return isinstance(operand, Variable) and operand.name.partition(".")[0] == "__string"


PER_BASE = 8  # More than qualifiers can add.
TO_VOID = 1 << 20  # More than bases can add.


def fit(value: Rvalue, wanted: c.CType, may_construct: bool = True) -> Fit | None:
    """How well the value suits a parameter, or None if it does not convert without a cast."""
    if isinstance(wanted, c.ReferenceTo):
        return _fit_as_reference(value, wanted, may_construct)
    if (found := match(value, wanted)) is not None:
        return Fit(found, _distance_between_pointers(value.type, wanted))
    given = value.type
    if isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo):
        path = c.path_to_base(given.target, wanted.target) * _keeps_qualifiers(given.target, wanted.target)
    else:
        path = c.path_to_base(given, wanted)
    if path:
        return Fit(Match.CONVERTED, PER_BASE * len(path))
    has_class = isinstance(given, c.Structure) or isinstance(wanted, c.Structure)
    routine = objects.converter(value, wanted) if has_class and may_construct else None
    if routine and routine.name == CONVERSION and routine.returns:
        rest = fit(objects.result_like(routine.returns, value), wanted, may_construct=False)
        return Fit(Match.CONSTRUCTED, rest and PER_BASE * rest.match)
    return Fit(Match.CONSTRUCTED) if routine else None


def _distance_between_pointers(given: c.CType, wanted: c.CType) -> int | None:
    """`void *` is further than a pointer to any base, and each added qualifier is a little further."""
    if not (isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo)):
        return None
    if given.plain in (wanted.plain, c.NULLPTR):
        return None
    qualifiers = wanted.target.const + wanted.target.volatile
    return qualifiers + (TO_VOID if c.is_void(wanted.target) and not c.is_void(given.target) else 0)


def _keeps_qualifiers(given: c.CType, wanted: c.CType) -> bool:
    return given.const <= wanted.const and given.volatile <= wanted.volatile


def _fit_as_reference(value: Rvalue, wanted: c.ReferenceTo, may_construct: bool) -> Fit | None:
    target, takes_temporaries = wanted.target, wanted.is_rvalue or wanted.target.const
    if not references.binds_directly(value, wanted) or (value.origin and value.origin.bits):
        has_operators = may_construct and isinstance(value.type, c.Structure)
        if has_operators and (result := objects.as_reference(value, wanted)):
            rest = _fit_as_reference(result, wanted, may_construct=False)
            return rest and Fit(Match.CONSTRUCTED, rest.distance)
        found = fit(value, target, may_construct) if takes_temporaries else None
        return found and Fit(found.match, (found.distance or 0) + (not wanted.is_rvalue))
    given = value.origin.type if value.origin else value.type
    if not _keeps_qualifiers(given, target) or not (
        not wanted.is_rvalue if value.is_named else takes_temporaries
    ):
        return None
    return _nearness(given, target, not (value.is_named or wanted.is_rvalue))


def fit_as_receiver(value: Rvalue, wanted: c.Structure) -> Fit | None:
    """A member function can be called on a temporary, `const` or not."""
    is_second_best = wanted.const and not value.is_named  # As for the `const T &` of an operator outside it.
    return _nearness(value.type, wanted, is_second_best) if _keeps_qualifiers(value.type, wanted) else None


def _nearness(given: c.CType, target: c.CType, is_second_best: bool) -> Fit:
    bases = len(c.path_to_base(given, target))
    distance = (
        PER_BASE * bases
        + 2 * is_second_best
        + (target.const > given.const)
        + (target.volatile > given.volatile)
    )
    return Fit(Match.CONVERTED if bases else Match.EXACT, distance)


def match(value: Rvalue, wanted: c.CType) -> Match | None:
    """By the conversions that C has too."""
    given, wanted = value.type.plain, wanted.plain
    if given == wanted:
        return None if c.is_void(given) else Match.EXACT
    if c.is_number(given) and c.is_number(wanted):
        if wanted.enumeration or c.is_scoped_enum(given):
            return None
        if given.enumeration and given.rank < c.INT.rank and given.ir is wanted.ir:
            return Match.QUALIFIED  # The type that the enum names is nearer than `int`.
        is_promotion = wanted == (c.DOUBLE if given == c.FLOAT else c.promoted(given))
        return Match.PROMOTED if is_promotion else Match.CONVERTED
    if isinstance(wanted, c.FunctionPointer):
        if function_pointers.chosen(value, wanted):
            return Match.CONSTRUCTED if isinstance(given, c.Structure) else Match.EXACT
        return Match.CONVERTED if is_null(value) else None
    if isinstance(wanted, c.PointerTo):
        # nvcc lets a string lose its `const`, as C does.
        if is_null(value) or (is_string(value.operand) and wanted.target == c.CHAR):
            return Match.CONVERTED
        if not isinstance(given, c.PointerTo) or wanted == c.NULLPTR:
            return None
        return _match_targets(given.target, wanted.target)
    if isinstance(given, c.PointerTo | c.FunctionPointer):
        return Match.TESTED if wanted == c.BOOL else None
    shapes = {c.library_name(given), c.library_name(wanted)}
    if shapes == {"dim3", "uint3"} or (c.is_number(given) and "dim3" in shapes):
        return Match.CONSTRUCTED
    return None


def _match_targets(given: c.CType, wanted: c.CType) -> Match | None:
    if given.const > wanted.const or given.volatile > wanted.volatile:
        return None
    if given.plain == wanted.plain:
        return Match.QUALIFIED
    if isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo) and wanted.const:
        return Match.QUALIFIED if _match_targets(given.target, wanted.target) is Match.QUALIFIED else None
    return Match.CONVERTED if c.is_void(wanted) else None


def implicit(code: Emitter, value: Rvalue, wanted: c.CType) -> Rvalue:
    if isinstance(wanted, c.ReferenceTo):
        return references.bind(code, value, wanted)
    if match(value, wanted) is not None:
        return _converted(code, value, wanted.plain, value.span)
    if code.scope.top.compilation.is_c and converts_in_c(value.type, wanted):
        return _converted(code, value, wanted.plain, value.span)
    if fit(value, wanted, may_construct=False):
        if isinstance(value.type, c.PointerTo) and isinstance(wanted, c.PointerTo):
            access.check_base(code.scope, value.type.target, wanted.target, value.span)
            return references.to_base(code, value, wanted.plain)
        access.check_base(code.scope, value.type, wanted, value.span)
        return lvalues.with_origin(code, references.base_of(code, lvalues.object_of(value), wanted))
    return objects.convert_with(
        code, objects.converter(value, wanted) or refuse(value, wanted), value, wanted
    )


def converts_in_c(given: c.CType, wanted: c.CType) -> bool:
    """C also converts from `void *`, to an enum, and between arrays whose lengths may or may not vary."""
    if not (isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo)):
        return c.is_number(given) and c.is_number(wanted)
    one, other = given.target, wanted.target
    while isinstance(one, c.ArrayOf) or isinstance(other, c.ArrayOf):
        one, other = (each.element if isinstance(each, c.ArrayOf) else each for each in (one, other))
    return c.is_void(one) or one.plain == other.plain


def refuse(value: Rvalue, wanted: c.CType) -> NoReturn:
    if isinstance(wanted, c.ReferenceTo):
        what = f"a `{(value.origin or value).type}`" if value.is_named else "a value that is no variable"
        fail("type", f"a `{wanted}` cannot refer to {what}", value.span)
    has_function = any(isinstance(each, c.FunctionPointer) for each in (value.type, wanted))
    cast_helps = _can_cast(value.type, wanted) and not has_function
    notes = [f"C++ needs a cast here: `({wanted.plain})`"] * cast_helps
    fail("type", f"cannot convert `{value.type}` to `{wanted.plain}`", value.span, *notes)


def explicit(code: Emitter, value: Rvalue, wanted: c.CType, span: Span, reinterprets: bool = False) -> Rvalue:
    if c.is_void(wanted):
        return nothing(span)
    given = value.type
    if isinstance(given, c.Structure) and (routine := objects.converter(value, wanted, is_explicit=True)):
        return objects.convert_with(code, routine, value, wanted)
    if not reinterprets and _point_to_kin(given, wanted) and isinstance(wanted, c.PointerTo):
        return references.to_base(code, value, wanted.plain)
    if not _can_cast(given, wanted) and match(value, wanted) is None:
        refuse(value, wanted)
    return Rvalue(wanted.plain, _converted(code, value, wanted.plain, span).operand, span)


def _point_to_kin(one: c.CType, other: c.CType) -> bool:
    if not (isinstance(one, c.PointerTo) and isinstance(other, c.PointerTo)):
        return False
    return bool(c.path_to_base(one.target, other.target) or c.path_to_base(other.target, one.target))


def _can_cast(given: c.CType, wanted: c.CType) -> bool:
    if c.is_number(given) and c.is_number(wanted):
        return True
    return all(
        isinstance(each, c.PointerTo | c.FunctionPointer) or c.is_integer(each) for each in (given, wanted)
    )


def may_cast(keyword: str, value: Rvalue, wanted: c.CType) -> bool:
    """Each named cast does only part of what a cast in brackets does."""
    given = value.type
    pointers = [each for each in (given, wanted) if isinstance(each, c.PointerTo | c.FunctionPointer)]
    if keyword == "const_cast":
        return len(pointers) == 2 and given.ir == wanted.ir
    if keyword == "reinterpret_cast":
        return bool(pointers) or given.plain == wanted.plain
    is_from_void = len(pointers) == 2 and pointers[0].target.plain == c.VOID
    return (
        not pointers
        or is_from_void
        or _point_to_kin(given, wanted)
        or isinstance(given, c.Structure)
        or match(value, wanted) is not None
    )


def truth(code: Emitter, value: Rvalue) -> Operand:
    if isinstance(value.type, c.Structure):
        return explicit(code, value, c.BOOL, value.span).operand
    return implicit(code, value, c.BOOL).operand


def _converted(code: Emitter, value: Rvalue, wanted: c.CType, span: Span) -> Rvalue:
    if value.type.plain == wanted:
        return value
    code.at(span)
    operand = value.operand
    if isinstance(wanted, c.Structure):
        return _shape(code, value, wanted)
    if isinstance(wanted, c.FunctionPointer) and (routine := function_pointers.chosen(value, wanted)):
        return function_pointers.address_of(code, routine, span)
    if isinstance(value.type, c.PointerTo):
        if isinstance(wanted, c.PointerTo):
            return Rvalue(wanted, code.cast(operand, wanted.ir), span)
        operand = code.address(operand)
    if not isinstance(wanted, c.PointerTo):
        if wanted.ir is ir.BOOL and operand.type is not ir.BOOL:
            return Rvalue(
                wanted, code.fold("ne", operand, code.convert(Constant(ir.I32, 0), operand.type)), span
            )
        return Rvalue(wanted, code.convert(operand, wanted.ir), span)
    if is_null(value):
        return Rvalue(wanted, Constant(wanted.ir, 0), span)
    return Rvalue(wanted, code.value("pointer", wanted.ir, code.convert(operand, ir.U64)), span)


def _shape(code: Emitter, value: Rvalue, wanted: c.Structure) -> Rvalue:
    """A `dim3` can be made from a number or a `uint3`, and a `uint3` from a `dim3`."""
    span = value.span
    if isinstance(value.type, c.Structure):
        source = Place(value.type, value.operand, span)
        parts = value.type.record.members.values()
        sizes = [lvalues.read(code, lvalues.member(code, source, each, span)).operand for each in parts]
    else:
        sizes = [code.convert(value.operand, ir.U32), Constant(ir.U32, 1), Constant(ir.U32, 1)]
    return lvalues.read(code, triple(code, wanted, sizes, span))


def triple(code: Emitter, type: c.Structure, sizes: list[Operand], span: Span) -> Place:
    type.record.complete()
    result = code.temporary(type, span)
    for axis, size in zip("xyz", sizes, strict=True):
        code.store(code.field(result.address, axis), size)
    return result
