"""The type traits that cannot be written in C++. `standard.cuh` asks `__ir_trait("is_enum", types)`."""

from __future__ import annotations

from ....diagnostics import Span
from ...lowering import conversions
from ...lowering.callees import function_pointers
from ...syntax.names import CONSTRUCTOR
from .. import access
from .. import c_types as c
from ..conversion_ranks import Match


def holds(trait: str, types: tuple[c.CType, ...], span: Span) -> bool:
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
            return isinstance(first, c.Structure) and first.record in c.lineage(second)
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
    if isinstance(array := (value.origin or value).type, c.ArrayOf):
        value.type = c.PointerTo(array.element)
    if value.type.plain == target.plain and access.is_copy_deleted(value, CONSTRUCTOR):
        return False
    found = conversions.fit(value, target)
    if found and found.match is Match.CONVERTED:
        return not access.is_hidden_base(_pointee(source), _pointee(target))
    return found is not None


def _pointee(type: c.CType) -> c.CType:
    """What it points or refers to, if anything, or else itself."""
    while isinstance(type, c.PointerTo | c.ReferenceTo):
        type = type.target
    return type
