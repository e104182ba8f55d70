"""Access control ([class.access]): who may use a private or a protected member, or convert to such a base.

Access never changes which member a name means. So a breach makes a substitution fail, and elsewhere gets a
warning.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ....diagnostics import CompileError, Span
from ...errors import ill_formed
from ...syntax.declaration import TAGS, Declaration
from ...syntax.names import name_in
from .. import c_types as c
from ..declarations import signatures
from ..routines import Routine
from ..substitution import tolerate
from .scopes import Scope

STRICTNESS = ("public", "protected", "private")


def check_name(
    scope: Scope, naming: c.Record, name: str, span: Span | None, of: c.Record | None = None
) -> None:
    """Check the use of a member that was looked up in the class `naming`, for an object `of` that class."""
    if naming.scope.is_all_public:
        return
    for owner, declarations in _declaring(naming, name):
        return _check(scope, naming, owner, owner.scope.access[declarations[0]], span, of)


def check_routine(scope: Scope, routine: Routine, naming: c.Record, span: Span, of: c.Record | None) -> None:
    """Check the use of the member function that a call has chosen."""
    home = routine.home.record
    if not home or naming.scope.is_all_public or routine.has_word("friend"):
        return
    # An inherited constructor is as open as the base's.
    if routine.stands_for and not routine.redeclarations:
        base = routine.stands_for.home.record
        if base and not home.closure:
            check_routine(scope, routine.stands_for, base, span, None)
        return
    owner = home
    level = home.scope.access[routine.declarations[0]] if routine.declarations else "public"
    for nearest, declarations in _declaring(naming, routine.name):
        usings = [using for using in declarations if using.using_target]
        if nearest is not home and usings:
            owner, level = nearest, nearest.scope.access[usings[0]]
        break
    return _check(scope, naming, owner, level, span, of if routine.receiver else None)


def path_to_base(
    scope: Scope, derived: c.CType, base: c.CType, span: Span, ignores_access: bool = False
) -> c.Path:
    """The way from a class to its base, after checking that the scope may take it."""
    first, *others = c.paths_to_base(derived, base) or [()]
    if others:
        ill_formed(f"`{derived.plain}` has several bases of type `{base.plain}`", span)
    record = c.record_of(derived) if first and not ignores_access else None
    if record and not record.scope.is_all_public and not _is_accessible(scope, record, first, "public", None):
        message = f"`{base.plain}` is not a public base of `{derived.plain}`"
        tolerate(scope.compilation, message, span, "write `public` before the base")
    return first


def _declaring(record: c.Record, name: str) -> Iterator[tuple[c.Record, list[Declaration]]]:
    """The class and the bases that declare the name, nearest first."""
    if declarations := record.scope.declarations_of(name):
        yield record, declarations
    for base in record.scope.bases:
        yield from _declaring(base.type.record, name)


def _check(
    scope: Scope, naming: c.Record, owner: c.Record, level: str, span: Span | None, of: c.Record | None
) -> None:
    path = next(iter(c.paths_to_base(c.Structure(naming), c.Structure(owner))), ())
    if not _is_accessible(scope, naming, path, level, of):
        shown = _level_in(naming, path, level) or "private"
        message = f"this member of `{naming.name}` is {shown}"
        tolerate(scope.compilation, message, span, "write `public:` before the member")


def _level_in(naming: c.Record, path: c.Path, level: str) -> str:
    """How open a base's member is in the derived class. A private one is not open there at all."""
    if not path:
        return level
    base = c.record_of(path[0].type)
    inherited = _level_in(base, path[1:], level)
    if inherited in ("", "private"):
        return ""
    return max(inherited, _base_access(naming, base), key=STRICTNESS.index)


def _base_access(derived: c.Record, base: c.Record) -> str:
    return next(written.access for written in derived.scope.bases if written.type.record is base)


def _is_accessible(scope: Scope, naming: c.Record, path: c.Path, level: str, of: c.Record | None) -> bool:
    """The four rules of [class.access.base], for a member of the base at the end of `path`."""
    if _is_open_to(scope, naming, _level_in(naming, path, level), of):
        return True
    if not path:
        return False
    base = c.record_of(path[0].type)
    is_base_open = _is_open_to(scope, naming, _base_access(naming, base), None)
    return is_base_open and _is_accessible(scope, base, path[1:], level, of)


def _is_open_to(scope: Scope, naming: c.Record, level: str, of: c.Record | None) -> bool:
    """Whether the scope may use a member of this level. A protected one needs an object of its own class."""
    if level == "public" or (level and _is_member_or_friend(scope, naming)):
        return True
    if level != "protected":
        return False
    classes = c.class_and_bases(c.Structure(of)) if of else _classes_around(scope)
    derived = (record for record in classes if c.is_base(c.Structure(naming), c.Structure(record)))
    return any(_is_member_or_friend(scope, record) for record in derived)


def _classes_around(scope: Scope) -> list[c.Record]:
    return [record for outer in scope.outward() for record in outer.records]


def friends_of(record: c.Record) -> list[Declaration]:
    return [friend for friend in record.scope.outline.declarations if "friend" in friend.words]


def _is_member_or_friend(scope: Scope, record: c.Record) -> bool:
    around = _classes_around(scope)
    if record in around:
        return True
    routines = {outer.frame.routine for outer in scope.outward() if outer.frame}
    for friend in friends_of(record):
        with suppress(CompileError):  # A friend that we cannot read is the host's.
            if friend.head and any(_declares(friend, record, routine) for routine in routines):
                return True
            if not friend.head and any(_names(friend, record, other) for other in around):
                return True
    return False


def _declares(friend: Declaration, record: c.Record, routine: Routine) -> bool:
    """Whether a friend's declaration is of that function. For a template, its name is enough."""
    if not friend.declares_value(routine.name):
        return False
    if friend.templates or routine.is_instance:
        return True
    return signatures.routine_of(friend, routine.name, record.scope).parameters == routine.parameters


def _names(friend: Declaration, record: c.Record, other: c.Record) -> bool:
    """Whether `friend class X;` names the other class, or its template."""
    keywords = ("friend", "typename", *TAGS)
    tokens = [token for token in friend.tokens[friend.start :] if token.value not in keywords]
    found = None if friend.templates else record.scope.find(name_in(tokens))
    return found == c.Structure(other) if found else tokens[-2].value == other.scope.word
