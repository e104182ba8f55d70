"""The type traits that cannot be written in C++. `standard.cuh` asks `__ir_trait("is_enum", types)`."""

from ....diagnostics import Span
from ...lowering import conversions
from ...lowering.callees import function_pointers
from ...syntax.names import CONSTRUCTOR
from .. import access
from .. import c_types as c
from ..conversion_ranks import Category


def holds(trait: str, types: tuple[c.CType, ...], span: Span) -> bool:
    """Whether the trait is true of the types. One that takes a single type ignores the second."""
    first, second = types
    match trait:
        case "is_enum":
            return isinstance(first, c.Basic) and first.enumeration is not None
        case "is_function":
            return isinstance(first, c.FunctionType)
        case "is_union":
            return _is_union(first)
        case "is_class":
            return isinstance(first, c.Structure) and not _is_union(first)
        case "is_base_of":
            return isinstance(first, c.Structure) and first.record in c.class_and_bases(second)
        case "is_convertible":
            return _is_convertible(first, second, span)
    assert trait == "is_trivially_copyable"
    record = c.record_within(first)
    if record and record.complete():
        return record.is_trivially_copyable
    return not (c.is_void(first) or isinstance(first, c.ReferenceTo))


def _is_union(type: c.CType) -> bool:
    if not isinstance(type, c.Structure):
        return False
    type.record.complete()  # An instance of a template learns this from its definition.
    return type.record.is_union


def _is_convertible(source: c.CType, target: c.CType, span: Span) -> bool:
    if c.is_void(source) or c.is_void(target):
        return c.is_void(source) and c.is_void(target)
    value = function_pointers.example_of(source, span)
    array = (value.origin or value).type
    if isinstance(array, c.ArrayOf):
        value.type = c.PointerTo(array.element)
    if value.type.plain == target.plain and access.is_copy_deleted(value, CONSTRUCTOR):
        return False
    found = conversions.rank_of(value, target)
    if found and found.category is Category.CONVERSION:
        return not access.is_hidden_base(c.innermost_target(source), c.innermost_target(target))
    return found is not None
