"""Access control ([class.access]) and deleted functions, as far as they decide which template C++ chooses.

A trait that asks "does `T` have this member?" or "can it be copied?" relies on a substitution failure.
Elsewhere these rules could only refuse code, and never change its result, so a breach is at most warned of.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pycparser import c_ast

from ...diagnostics import Span
from ..errors import fail, unsupported
from ..lowering.emitter import Rvalue
from ..syntax.names import CONSTRUCTOR, CONVERSION, DESTRUCTOR
from ..syntax.nodes import Node
from ..syntax.outline import Declaration
from . import c_types as c
from . import special_members
from .routines import Routine
from .scopes import Compilation, Scope


@contextmanager
def substituting(compilation: Compilation, is_so: bool = True) -> Iterator[None]:
    """Marks the time in which a template's arguments are put into its declaration.

    Whatever else is first read in that time, such as a class or a function's body, is no part of it.
    """
    outer, compilation.is_substituting = compilation.is_substituting, is_so
    try:
        yield
    finally:
        compilation.is_substituting = outer


def in_immediate_context(scope: Scope) -> bool:
    """Whether a failure here would drop a template, and be no error (SFINAE).

    The standard calls such a place the immediate context of a substitution ([temp.deduct]). A function's body
    is never part of it.
    """
    return scope.compilation.is_substituting and not any(block.function for block in scope.outward())


def check_member(scope: Scope, record: c.Record, members: Sequence[Declaration], span: Span | None) -> None:
    """Fails if the scope may not use these members, which share one name in the class."""
    if in_immediate_context(scope) and record.read_scope and not record.scope.top.is_library:
        _check_levels(scope, record, {record.scope.access.get(member, "public") for member in members}, span)


def _check_levels(scope: Scope, record: c.Record, levels: set[str], span: Span | None) -> None:
    """Fails if the scope may use no member that has one of these levels of access."""
    if not levels or "public" in levels:
        return
    around = [block.record for block in scope.outward() if block.record]
    is_derived = any(record in c.class_and_bases(c.Structure(other)) for other in around)
    if record in around or (is_derived and "protected" in levels):
        return
    friends = [friend for friend in record.scope.outline.declarations if "friend" in friend.words]
    if any(other.scope.word in friend.words for friend in friends for other in around):
        return
    if any(friend.is_function and friend.templates for friend in friends):
        unsupported("templates that test a private member of a class with friends", span)
    fail("type", f"this member of `{record.name}` is not public", span)


def check_name(scope: Scope, owner: c.CType, name: str, span: Span | None) -> None:
    """Fails if the scope may not use `owner::name`, which a base may declare."""
    if in_immediate_context(scope) and (record := _declaring_class(scope, owner, name, span)):
        check_member(scope, record, _members_called(record, name), span)


def check_call(scope: Scope, routine: Routine, receiver: Rvalue | None, span: Span) -> None:
    """Fails if the scope may not use the member function that a call has chosen."""
    home = routine.home.record
    if not (home and in_immediate_context(scope)):
        return
    members = [routine.redeclarations[0].declaration]
    record = _declaring_class(scope, receiver.type, routine.name, span) if receiver else None
    if record and record is not home:  # A `using` declaration has brought it from a base.
        home = record
        members = [using for using in _members_called(record, routine.name) if using.using_target]
    check_member(scope, home, members, span)


def _members_called(record: c.Record, name: str) -> list[Declaration]:
    declarations = record.scope.outline.by_name.get(name, []) if record.read_scope else []
    return [member for member in declarations if member.declares_value(name) or member.declares_type(name)]


def _declaring_class(scope: Scope, owner: c.CType, name: str, span: Span | None) -> c.Record | None:
    """The class or the base in which the name is found. Fails if the way there is private or ambiguous."""
    if not isinstance(owner, c.Structure) or not owner.record.read_scope or not owner.record.complete():
        return None
    record = owner.record
    if _members_called(record, name):
        return record
    owners = {base: _declaring_class(scope, base, name, span) for base in record.scope.bases}
    found = {base: inner for base, inner in owners.items() if inner}
    if len(set(found.values())) > 1 and name != CONVERSION:
        fail("type", f"several bases of `{record.name}` have a `{name}`", span)
    _check_levels(scope, record, {record.scope.base_access[base] for base in found}, span)
    return next(iter(found.values()), None)


def _steps_to_base(derived: c.CType, base: c.CType) -> Iterator[tuple[c.Record, str]]:
    """Each class on the way, and whether the next is its public, protected or private base."""
    for step in c.path_to_base(derived, base):
        assert isinstance(derived, c.Structure) and isinstance(step.type, c.Structure)
        yield derived.record, derived.record.scope.base_access[step.type]
        derived = step.type


def _is_ambiguous_base(derived: c.CType, base: c.CType) -> bool:
    return isinstance(base, c.Structure) and list(c.class_and_bases(derived)).count(base.record) > 1


def is_hidden_base(derived: c.CType, base: c.CType) -> bool:
    """Whether it is a base that is not public, or is ambiguous, so that outside code cannot convert to it."""
    levels = {level for _, level in _steps_to_base(derived, base)}
    return bool(levels) and (levels != {"public"} or _is_ambiguous_base(derived, base))


def check_base(scope: Scope, derived: c.CType, base: c.CType, span: Span) -> None:
    """Fails if it is a base that the scope may not convert to."""
    if not (in_immediate_context(scope) and is_hidden_base(derived, base)):
        return
    if _is_ambiguous_base(derived, base):
        fail("type", f"`{derived.plain}` has several bases of type `{base.plain}`", span)
    for record, level in _steps_to_base(derived, base):
        _check_levels(scope, record, {level}, span)


def check_copy(scope: Scope, source: Rvalue, function: str) -> None:
    """Fails if the constructor or the `operator=` that would copy the value is deleted or private."""
    record = c.record_within(source.type)
    if not (record and record.read_scope and in_immediate_context(scope)):
        return
    if is_copy_deleted(source, function):
        fail("type", f"`{source.type.plain}` cannot be copied", source.span)
    if not _is_elided(source, function):
        check_member(scope, record, special_members.copiers(record, function, source.may_move), source.span)


def _is_elided(source: Rvalue, function: str) -> bool:
    """Whether no constructor is called at all, as a prvalue initialises its object directly."""
    return source.is_prvalue and function == CONSTRUCTOR


def is_copy_deleted(source: Rvalue, function: str) -> bool:
    record = c.record_within(source.type)
    if record is None or _is_elided(source, function):
        return False
    return special_members.is_copy_deleted(record, function, source.may_move)


def check_temporary(scope: Scope, type: c.CType, initialiser: Node) -> None:
    """Fails if `T()` or `T{}` has no constructor to call, or if no `T` could be destroyed."""
    if not in_immediate_context(scope):
        return
    record, span = c.record_within(type), initialiser.coord
    is_braced = isinstance(initialiser, c_ast.InitList)
    if c.is_void(type) and initialiser.exprs:
        fail("type", "`void` takes no initialisers", span)
    if isinstance(type, c.ReferenceTo) and not (is_braced or initialiser.exprs):
        fail("type", f"a `{type}` needs an initialiser", span)
    if not (record and record.read_scope and record.complete()):
        return
    destructors = record.scope.everywhere(DESTRUCTOR)
    if special_members.any_has_suffix(destructors, "delete"):
        fail("type", f"`{record.name}` cannot be destroyed", span)
    check_member(scope, record, destructors, span)
    if initialiser.exprs:
        return
    if is_braced and special_members.is_aggregate(record):
        return check_left_out(scope, type, span)
    if special_members.lacks_default(type):
        fail("type", f"`{record.name}` has no default constructor", span)
    check_member(scope, record, special_members.default_constructors(record), span)


def check_left_out(scope: Scope, type: c.CType, span: Span) -> None:
    """Fails if a list in braces may not leave out a part of this type."""
    if in_immediate_context(scope) and special_members.needs_initialiser(type):
        fail("type", f"a `{type}` needs an initialiser", span)
