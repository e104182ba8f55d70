"""The special member functions that C++ writes for a class ([special]): which it has, and which are deleted.

A `function` here is `CONSTRUCTOR` or `ASSIGNMENT`.
"""

from ..syntax.heads import is_changeable_reference
from ..syntax.names import ASSIGNMENT, CONSTRUCTOR, DESTRUCTOR
from ..syntax.outline import Declaration
from ..text.tokens import find_token
from . import c_types as c


def _copies_and_moves(record: c.Record, function: str) -> tuple[list[Declaration], list[Declaration]]:
    """The copies and the moves that the class declares, even as `= default` or `= delete`."""
    copies, moves = [], []
    for member in record.scope.everywhere(function):
        if record.scope.takes_own_class(member):
            if find_token(member.parameter_tokens[0], "&&"):
                moves.append(member)
            else:
                copies.append(member)
    return copies, moves


def any_has_suffix(functions: list[Declaration], word: str) -> bool:
    return any(function.has_suffix(word) for function in functions)


def has_defaulted_move(record: c.Record, function: str) -> bool:
    return any_has_suffix(_copies_and_moves(record, function)[1], "default")


def moves_members(record: c.Record, function: str) -> bool:
    """Whether C++ writes a move. Unasked, it does only if the class declares no copy, move or destructor."""
    declared = [*_copies_and_moves(record, CONSTRUCTOR), *_copies_and_moves(record, ASSIGNMENT)]
    return has_defaulted_move(record, function) or not (any(declared) or record.scope.everywhere(DESTRUCTOR))


def copies_from_const(record: c.Record, function: str) -> bool:
    """Whether its copy takes `const T &`. One that C++ writes takes `T &` if a member's does."""
    if copies := _copies_and_moves(record, function)[0]:
        return not all(is_changeable_reference(copy.parameter_tokens[0]) for copy in copies)
    return all(copies_from_const(inner, function) for inner in record.inner_records)


def copiers(record: c.Record, function: str, may_move: bool) -> list[Declaration]:
    """The declared functions that would copy or move a value of the class."""
    copies, moves = _copies_and_moves(record, function)
    return moves if may_move and moves else copies


def is_copy_deleted(record: c.Record, function: str, may_move: bool) -> bool:
    if not record.read_scope or not record.complete():
        return False
    if chosen := copiers(record, function, may_move):
        if any_has_suffix(chosen, "delete"):
            return True
        if not any_has_suffix(chosen, "default"):
            return False
    elif _copies_and_moves(record, CONSTRUCTOR)[1] or _copies_and_moves(record, ASSIGNMENT)[1]:
        return True  # A class that declares a move gets no copy.
    types = (member.type for member in record.members.values())
    if function == ASSIGNMENT and any(type.const or isinstance(type, c.ReferenceTo) for type in types):
        return True
    may_move = may_move and moves_members(record, function)
    return any(is_copy_deleted(inner, function, may_move) for inner in record.inner_records)


def default_constructors(record: c.Record) -> list[Declaration]:
    """The constructors that the class declares with no parameters."""
    constructors = record.scope.everywhere(CONSTRUCTOR)
    return [function for function in constructors if function.head and not function.head.parameter_tokens]


def lacks_default(type: c.CType) -> bool:
    """Whether `T()` is ruled out. Constructors that have bodies are left to overload resolution."""
    record = c.record_within(type)
    if not record or not record.read_scope or not record.complete():
        return isinstance(type, c.ReferenceTo)
    defaults = default_constructors(record)
    if any_has_suffix(defaults, "delete"):
        return True
    if record.scope.everywhere(CONSTRUCTOR) and not any_has_suffix(defaults, "default"):
        return not record.has_constructors
    parts = [member.type for member in record.members.values() if not member.default]
    return any(lacks_default(part) or _is_const_with_no_value(part) for part in parts)


def _is_const_with_no_value(type: c.CType) -> bool:
    record = c.record_within(type)
    return type.const and not (record and (record.is_constructed or not record.used_bytes))


def needs_initialiser(type: c.CType) -> bool:
    """Whether `{}` is ruled out. An aggregate takes it member by member, and not by a constructor."""
    record = c.record_within(type)
    if not record or not record.complete() or not is_aggregate(record):
        return lacks_default(type)
    return any(needs_initialiser(member.type) for member in record.members.values() if not member.default)


def is_aggregate(record: c.Record) -> bool:
    """Whether a list in braces fills it member by member ([dcl.init.aggr])."""
    is_public = all(level == "public" for level in record.scope.base_access.values())
    return is_public and not record.has_constructors and not record.scope.hides_a_field()
