"""C++'s conversions ([conv]): which are implicit, how each one ranks, and the operations that do them.

`rank_of` only judges, for overload resolution, and emits nothing. `implicit` and `explicit` emit the code.
"""

from typing import NoReturn

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import Constant, Operand, Variable
from ..errors import fail
from ..semantics import access
from ..semantics import c_types as c
from ..semantics.conversion_ranks import Category, ConversionRank
from ..syntax.names import CONVERSION
from . import lvalues, objects, references
from .callees import function_pointers
from .emitter import Emitter, Lvalue, Rvalue, nothing

# The steps of a rank's distance.
PER_BASE = 8  # More than qualifiers can add.
TO_VOID = 1 << 20  # More than bases can add.


def is_null(value: Rvalue) -> bool:
    """Whether it is a null pointer constant: `nullptr`, or an integer 0."""
    is_zero = c.is_integer(value.type) and isinstance(value.operand, Constant) and value.operand.value == 0
    return is_zero or value.type == c.NULLPTR


def is_string(operand: Operand) -> bool:
    return isinstance(operand, Variable) and operand.name.partition(".")[0] == "__string"


def rank_of(value: Rvalue, wanted: c.CType, may_construct: bool = True) -> ConversionRank | None:
    """The rank of the value's implicit conversion to a type ([over.best.ics]), or None if it has none."""
    if isinstance(wanted, c.ReferenceTo):
        return _rank_of_binding(value, wanted, may_construct)
    if (found := category_of(value, wanted)) is not None:
        return ConversionRank(found, _distance_between_pointers(value.type, wanted))
    given = value.type
    if isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo):
        keeps_qualifiers = wanted.target.is_as_qualified_as(given.target)
        path = c.path_to_base(given.target, wanted.target) if keeps_qualifiers else []
    else:
        path = c.path_to_base(given, wanted)
    if path:
        return ConversionRank(Category.CONVERSION, PER_BASE * len(path))
    has_class = isinstance(given, c.Structure) or isinstance(wanted, c.Structure)
    routine = objects.user_conversion(value, wanted) if has_class and may_construct else None
    if routine and routine.name == CONVERSION and routine.returns:
        rest = rank_of(objects.result_like(routine.returns, value), wanted, may_construct=False)
        return ConversionRank(Category.USER_DEFINED, rest and PER_BASE * rest.category)
    return ConversionRank(Category.USER_DEFINED) if routine else None


def _distance_between_pointers(given: c.CType, wanted: c.CType) -> int | None:
    """What tells two conversions of a pointer apart.

    `void *` is further than a pointer to any base, and each added qualifier is a little further.
    """
    if not (isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo)):
        return None
    if given.plain in (wanted.plain, c.NULLPTR):
        return None
    qualifiers = wanted.target.const + wanted.target.volatile
    return qualifiers + (TO_VOID if c.is_void(wanted.target) and not c.is_void(given.target) else 0)


def _rank_of_binding(value: Rvalue, wanted: c.ReferenceTo, may_construct: bool) -> ConversionRank | None:
    """The rank of binding a reference to the value ([over.ics.ref])."""
    target, takes_temporaries = wanted.target, wanted.is_rvalue or wanted.target.const
    if not references.binds_directly(value, wanted) or (value.origin and value.origin.bits):
        has_operators = may_construct and isinstance(value.type, c.Structure)
        if has_operators and (result := objects.as_reference(value, wanted)):
            rest = _rank_of_binding(result, wanted, may_construct=False)
            return rest and ConversionRank(Category.USER_DEFINED, rest.distance)
        found = rank_of(value, target, may_construct) if takes_temporaries else None
        return found and ConversionRank(found.category, (found.distance or 0) + (not wanted.is_rvalue))
    given = value.origin.type if value.origin else value.type
    can_bind = not wanted.is_rvalue if value.is_lvalue else takes_temporaries
    if not (can_bind and target.is_as_qualified_as(given)):
        return None
    return _rank_of_direct_binding(given, target, not (value.is_lvalue or wanted.is_rvalue))


def rank_as_receiver(value: Rvalue, wanted: c.Structure) -> ConversionRank | None:
    """The rank of a member function's object. One can be called on a temporary, `const` or not."""
    if not wanted.is_as_qualified_as(value.type):
        return None
    is_second_best = wanted.const and not value.is_lvalue  # As for the `const T &` of an operator outside it.
    return _rank_of_direct_binding(value.type, wanted, is_second_best)


def _rank_of_direct_binding(given: c.CType, target: c.CType, is_second_best: bool) -> ConversionRank:
    """The rank of a direct binding. `is_second_best` is for an rvalue that is bound to `const T &`."""
    bases = len(c.path_to_base(given, target))
    added_qualifiers = (target.const > given.const) + (target.volatile > given.volatile)
    distance = PER_BASE * bases + (2 if is_second_best else 0) + added_qualifiers
    return ConversionRank(Category.CONVERSION if bases else Category.EXACT, distance)


def category_of(value: Rvalue, wanted: c.CType) -> Category | None:
    """The category of the standard conversion to that type, if there is one. Bases are left to `rank_of`."""
    given, wanted = value.type.plain, wanted.plain
    if given == wanted:
        return None if c.is_void(given) else Category.EXACT
    if c.is_number(given) and c.is_number(wanted):
        if wanted.enumeration or c.is_scoped_enum(given):
            return None
        if given.enumeration and given.rank < c.INT.rank and given.ir is wanted.ir:
            return Category.QUALIFICATION  # The type that the enum names is nearer than `int`.
        is_promotion = wanted == (c.DOUBLE if given == c.FLOAT else c.promoted(given))
        return Category.PROMOTION if is_promotion else Category.CONVERSION
    if isinstance(wanted, c.FunctionPointer):
        if function_pointers.chosen(value, wanted):
            return Category.USER_DEFINED if isinstance(given, c.Structure) else Category.EXACT
        return Category.CONVERSION if is_null(value) else None
    if isinstance(wanted, c.PointerTo):
        # nvcc lets a string lose its `const`, as C does.
        if is_null(value) or (is_string(value.operand) and wanted.target == c.CHAR):
            return Category.CONVERSION
        if not isinstance(given, c.PointerTo) or wanted == c.NULLPTR:
            return None
        return _category_of_targets(given.target, wanted.target)
    if isinstance(given, c.PointerTo | c.FunctionPointer):
        return Category.POINTER_TO_BOOL if wanted == c.BOOL else None
    shapes = {c.library_name(given), c.library_name(wanted)}
    if shapes == {"dim3", "uint3"} or (c.is_number(given) and "dim3" in shapes):
        return Category.USER_DEFINED
    return None


def _category_of_targets(given: c.CType, wanted: c.CType) -> Category | None:
    """The category of a conversion between pointers to these types."""
    if not wanted.is_as_qualified_as(given):
        return None
    if given.plain == wanted.plain:
        return Category.QUALIFICATION
    if isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo) and wanted.const:
        inner = _category_of_targets(given.target, wanted.target)
        return inner if inner is Category.QUALIFICATION else None
    return Category.CONVERSION if c.is_void(wanted) else None


def implicit(code: Emitter, value: Rvalue, wanted: c.CType) -> Rvalue:
    """Convert a value as an initialisation or an argument does."""
    if isinstance(wanted, c.ReferenceTo):
        return references.bind(code, value, wanted)
    is_standard = category_of(value, wanted) is not None
    if is_standard or (code.compilation.is_c and converts_in_c(value.type, wanted)):
        return _converted(code, value, wanted.plain, value.span)
    if rank_of(value, wanted, may_construct=False):
        if isinstance(value.type, c.PointerTo) and isinstance(wanted, c.PointerTo):
            access.check_base(code.scope, value.type.target, wanted.target, value.span)
            return references.to_base(code, value, wanted.plain)
        access.check_base(code.scope, value.type, wanted, value.span)
        return lvalues.with_origin(code, references.base_of(code, lvalues.object_of(value), wanted))
    routine = objects.user_conversion(value, wanted) or refuse(value, wanted)
    return objects.convert_with(code, routine, value, wanted)


def converts_in_c(given: c.CType, wanted: c.CType) -> bool:
    """Whether C has an implicit conversion between these types.

    C also converts from `void *`, to an enum, and between arrays whose lengths may or may not vary.
    """
    if not (isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo)):
        return c.is_number(given) and c.is_number(wanted)
    source, target = c.element_of(given.target), c.element_of(wanted.target)
    return c.is_void(source) or source.plain == target.plain


def refuse(value: Rvalue, wanted: c.CType) -> NoReturn:
    """Fail because the value does not convert to that type."""
    if isinstance(wanted, c.ReferenceTo):
        what = f"a `{(value.origin or value).type}`" if value.is_lvalue else "a value that is no variable"
        fail("type", f"a `{wanted}` cannot refer to {what}", value.span)
    has_function = any(isinstance(type, c.FunctionPointer) for type in (value.type, wanted))
    cast_helps = _can_cast(value.type, wanted) and not has_function
    notes = [f"C++ needs a cast here: `({wanted.plain})`"] if cast_helps else []
    fail("type", f"cannot convert `{value.type}` to `{wanted.plain}`", value.span, *notes)


def explicit(code: Emitter, value: Rvalue, wanted: c.CType, span: Span, reinterprets: bool = False) -> Rvalue:
    """Convert a value as a cast does. One that `reinterprets` never moves a pointer to reach a base."""
    if c.is_void(wanted):
        return nothing(span)
    given = value.type
    routine = isinstance(given, c.Structure) and objects.user_conversion(value, wanted, is_explicit=True)
    if routine:
        return objects.convert_with(code, routine, value, wanted)
    if not reinterprets and _point_to_related(given, wanted) and isinstance(wanted, c.PointerTo):
        return references.to_base(code, value, wanted.plain)
    if not _can_cast(given, wanted) and category_of(value, wanted) is None:
        refuse(value, wanted)
    return Rvalue(wanted.plain, _converted(code, value, wanted.plain, span).operand, span)


def to_reference(code: Emitter, value: Rvalue, wanted: c.ReferenceTo, keyword: str, span: Span) -> Lvalue:
    """Cast to a reference, as in `reinterpret_cast<float4 &>(x[i])`."""
    given, target = (value.origin or value).type, wanted.target
    is_related = given.plain == target.plain or c.are_related(given, target)
    if not value.origin or (keyword == "static_cast" and not is_related):
        return references.lvalue_at(references.bind(code, value, wanted).operand, wanted, span)
    pointer = lvalues.address_of(code, lvalues.unread(code, value), span)
    moved = explicit(code, pointer, c.PointerTo(target), span, keyword == "reinterpret_cast").operand
    return references.lvalue_at(code.cast(moved, wanted.ir), wanted, span)


def _point_to_related(given: c.CType, wanted: c.CType) -> bool:
    """Whether one points to a base of what the other points to."""
    if not (isinstance(given, c.PointerTo) and isinstance(wanted, c.PointerTo)):
        return False
    return c.are_related(given.target, wanted.target)


def _can_cast(given: c.CType, wanted: c.CType) -> bool:
    if c.is_number(given) and c.is_number(wanted):
        return True
    types = given, wanted
    return all(isinstance(type, c.PointerTo | c.FunctionPointer) or c.is_integer(type) for type in types)


def may_cast(keyword: str, value: Rvalue, wanted: c.CType) -> bool:
    """Whether this named cast can do the conversion. Each does only part of what a cast in brackets does."""
    given = value.type
    pointers = [type for type in (given, wanted) if isinstance(type, c.PointerTo | c.FunctionPointer)]
    if keyword == "const_cast":
        return len(pointers) == 2 and given.ir == wanted.ir
    if keyword == "reinterpret_cast":
        return bool(pointers) or given.plain == wanted.plain
    is_from_void = len(pointers) == 2 and pointers[0].target.plain == c.VOID
    if not pointers or is_from_void or isinstance(given, c.Structure):
        return True
    return _point_to_related(given, wanted) or category_of(value, wanted) is not None


def to_bool(code: Emitter, value: Rvalue) -> Operand:
    """The value as a condition, for which even an `explicit operator bool` serves."""
    if isinstance(value.type, c.Structure):
        return explicit(code, value, c.BOOL, value.span).operand
    return implicit(code, value, c.BOOL).operand


def _converted(code: Emitter, value: Rvalue, wanted: c.CType, span: Span) -> Rvalue:
    """Emit a standard conversion, or a cast, that is known to be allowed."""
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
            zero = code.convert(Constant(ir.I32, 0), operand.type)
            return Rvalue(wanted, code.fold("ne", operand, zero), span)
        return Rvalue(wanted, code.convert(operand, wanted.ir), span)
    if is_null(value):
        return Rvalue(wanted, Constant(wanted.ir, 0), span)
    return Rvalue(wanted, code.value("pointer", wanted.ir, code.convert(operand, ir.U64)), span)


def _shape(code: Emitter, value: Rvalue, wanted: c.Structure) -> Rvalue:
    """Make a `dim3` from a number or a `uint3`, or a `uint3` from a `dim3`."""
    span = value.span
    if isinstance(value.type, c.Structure):
        source = Lvalue(value.type, value.operand, span)
        parts = value.type.record.members.values()
        sizes = [lvalues.read(code, lvalues.member(code, source, part, span)).operand for part in parts]
    else:
        sizes = [code.convert(value.operand, ir.U32), Constant(ir.U32, 1), Constant(ir.U32, 1)]
    return lvalues.read(code, triple(code, wanted, sizes, span))


def triple(code: Emitter, type: c.Structure, sizes: list[Operand], span: Span) -> Lvalue:
    """A temporary `dim3` or `uint3` with these members."""
    type.record.complete()
    result = code.temporary(type, span)
    for axis, size in zip("xyz", sizes, strict=True):
        code.store(code.field(result.address, axis), size)
    return result
