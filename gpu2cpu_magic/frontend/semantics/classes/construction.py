"""What constructors, assignments and destructors do to an object's bases and members ([class.base.init]).

A constructor initialises them in order before its body, and a destructor destroys them in reverse after its
own. A copy that C++ writes goes through them one by one ([class.copy]).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ....diagnostics import Span
from ...errors import fail, ill_formed
from ...syntax.names import ASSIGNMENT, CONSTRUCTOR, DESTRUCTOR
from ...syntax.parser import parse_member_initialiser
from ...text.tokens import Tokens, outside_brackets
from .. import c_types as c
from .. import tree
from ..conversions import initialisation, initialisers, values
from ..entities import Variable
from ..expressions import allocation, built_in, calls, operators
from ..names.scopes import Frame, Scope
from ..routines import DEFAULT, DELETER, MOVE, MOVE_ASSIGNMENT, Routine
from ..substitution import tolerate
from ..templates import packs
from . import special_members, virtuals

Given = Mapping[c.Member, tree.Expression]  # The initialisers that a constructor has for some of the parts.


def _statement(expression: tree.Expression) -> tree.Statement:
    return tree.Evaluate(expression.span, expression)


def _this_object(scope: Scope, span: Span) -> tree.Expression:
    assert scope.frame and scope.frame.this
    return values.pointee(values.name_of(scope.frame.this, span), span)


# ---- Constructors


def member_initialisers(written: Tokens, scope: Scope, span: Span) -> list[tree.Statement]:
    """What a constructor does before its body. `written` is the list after its `:`."""
    this, given = _this_object(scope, span), {}
    record = c.record_of(this.type)
    commas = [
        at
        for at in outside_brackets(written)
        if written[at].value == "," and written[at - 1].value in ")}..."
    ]
    bounds = zip([-1, *commas], [*commas, len(written)], strict=True)
    items = [written[start + 1 : end] for start, end in bounds]
    for tokens, inner in packs.expanded([item for item in items if item], scope):
        name, node = parse_member_initialiser(tokens, inner)
        initialiser = initialisers.written(node, inner, node.coord)
        path = record.path_to(name.name)
        # A parameter may have a base's name, and does not hide it here.
        outside = inner if inner is not scope else scope.parent or scope
        named = None if path else outside.require(name.name, name.coord)
        if named == this.type:  # It leaves all to another constructor.
            delegation = initialiser.initialise(this.type, inner)
            return [_statement(tree.Initialise(c.VOID, span, this, (), delegation))]
        path = path or tuple(base for base in record.bases if base.type == named)
        if not path:
            fail("type", f"`{name.name}` is neither a member nor a base of `{record.name}`", name.coord)
        part = path[-1]
        for_part = initialiser.for_base(inner) if part.is_base else initialiser
        given[part] = for_part.initialise(part.type, inner)
    return _initialise_parts(this, given, scope)


def _initialise_parts(this: tree.Expression, given: Given, scope: Scope) -> list[tree.Statement]:
    """The bases come first. The object is then of this class, so its members' virtual calls are its own."""
    record = c.record_of(this.type)
    parts = list(_initialisers(record, (), given, scope, this.span))
    bases = [(path, value) for path, value in parts if path[0].is_base]
    in_order = [*bases, *virtuals.vptrs(record, this.span), *parts[len(bases) :]]
    return [_statement(tree.Initialise(c.VOID, value.span, this, path, value)) for path, value in in_order]


def _initialisers(
    record: c.Record, path: c.Path, given: Given, scope: Scope, span: Span
) -> Iterator[tuple[c.Path, tree.Expression]]:
    """Each part's initialiser: the given one, or else its default value, or else its constructor."""
    assert scope.frame
    members = list(record.members.values())
    if record.is_union:
        named = [member for member in members if _is_given(member, given)]
        members = named or [member for member in members if member.default]
    for member in members:
        is_opened = member.is_anonymous and member not in given
        if is_opened and (_is_given(member, given) or not scope.frame.routine.is_defaulted):
            yield from _initialisers(c.record_of(member.type), (*path, member), given, scope, span)
            continue
        special_members.destructor_of(member.type, scope, span)
        if member in given:
            value = given[member]
        elif member.default and scope.is_unevaluated:
            continue  # A mistake in it does not delete the constructor.
        elif member.default:
            value = default_value(member, record, scope.frame.this, scope)
        else:
            value = _by_default(member, scope, span)
        if not tree.does_nothing(value):
            yield (*path, member), value


def _is_given(member: c.Member, given: Given) -> bool:
    inner = c.record_of(member.type).members.values() if member.is_anonymous else ()
    return member in given or any(_is_given(part, given) for part in inner)


def default_value(member: c.Member, owner: c.Record, this: Variable | None, user: Scope) -> tree.Expression:
    """The initialiser that a member has in its class, in which `this` is that variable."""
    scope = Scope(owner.scope)
    scope.frame, scope.is_unevaluated = user.frame, user.is_unevaluated
    scope.names = {"this": this} if this else {}
    return initialisers.written(member.default, scope, member.default.coord).initialise(member.type, scope)


def _by_default(member: c.Member, scope: Scope, span: Span) -> tree.Expression:
    type = member.type
    if isinstance(type, c.ReferenceTo) or (type.const and not _has_value_by_default(type)):
        tolerate(scope.compilation, f"this gives `{member.name}` no value", span, "give it one after a `:`")
    return initialisation.default_initialise(type, scope, span)


def _has_value_by_default(type: c.CType) -> bool:
    """Whether `const T x;` is allowed, as nothing in it is left with no value."""
    if not (record := c.record_within(type)):
        return False
    constructors = record.scope.everywhere(CONSTRUCTOR)
    has_own = any(function.is_user_provided for function in constructors)
    has_defaulted = any(
        function.has_suffix("default") and not function.parameter_tokens for function in constructors
    )
    if has_own and not has_defaulted:
        return True
    return all(member.default or _has_value_by_default(member.type) for member in record.members.values())


# ---- Destructors


def start_destructor(scope: Scope, span: Span) -> list[tree.Statement]:
    """What a destructor does before its body. It leaves the parts to the scope's cleanups."""
    assert scope.frame
    this = _this_object(scope, span)
    is_defaulted = scope.frame.routine.is_defaulted
    record = c.record_of(this.type)
    for member in record.members.values():
        # Nothing says which of a union's members is alive.
        is_variant = record.is_union or member.is_anonymous
        is_destroyed = is_defaulted or not is_variant
        if is_destroyed and (routine := special_members.destructor_of(member.type, scope, span)):
            _check_variant(record, span)
            scope.cleanups.append(tree.Destroy(c.VOID, span, values.member(this, member, span), routine))
    return [
        _statement(tree.Initialise(c.VOID, span, this, path, number))
        for path, number in virtuals.vptrs(record, span)
    ]


def _check_variant(record: c.Record, span: Span) -> None:
    """Called for a member that needs more than its bytes copied or forgotten."""
    if record.is_union:
        ill_formed(f"`{record.name}` is a union, so it cannot tell which member's function to call", span)


# ---- The bodies that C++ writes


def written_body(routine: Routine, is_trial: bool = False) -> tree.Function:
    """The body of a defaulted, implicit or inherited function. A trial only sees if it is well-formed."""
    assert routine.receiver
    span, scope = routine.span, Scope(routine.home)
    frame = scope.frame = Frame(routine)
    scope.is_unevaluated = is_trial
    frame.this = Variable("this", c.PointerTo(routine.receiver), span, "value", frame)
    parameters = [
        Variable("other", type, span, frame=frame, is_parameter=True) for type in routine.parameters
    ]
    this = _this_object(scope, span)
    arguments = [values.name_of(parameter, span) for parameter in parameters]
    if routine.special in (MOVE, MOVE_ASSIGNMENT):
        arguments = [values.moved(arguments[0])]
    if routine.name == DELETER:
        statements = [_statement(allocation.deleter_body(frame.this, arguments[0], scope))]
    elif routine.name == DESTRUCTOR:
        statements = [*start_destructor(scope, span), *map(_statement, reversed(scope.cleanups))]
    elif routine.name == ASSIGNMENT:
        statements = [*map(_statement, _assign_parts(this, arguments[0], scope))]
        if isinstance(routine.returns, c.ReferenceTo):
            result = initialisation.copy_initialise(routine.returns, this, scope)
            statements.append(tree.Jump(span, "return", result))
    elif routine.stands_for:
        statements = _initialise_parts(this, _inherited_part(routine, parameters, scope), scope)
    elif routine.special == DEFAULT:
        _check_union_by_default(routine.receiver.record, scope, span)
        statements = _initialise_parts(this, {}, scope)
    else:
        statements = _copy_parts(this, arguments[0], scope)
    return tree.Function(routine, span, frame.this, parameters, tree.Block(span, statements), span)


def _inherited_part(routine: Routine, parameters: list[Variable], scope: Scope) -> Given:
    """The base that an inherited constructor makes. It hands on its very parameters, with no copy."""
    constructor, span = routine.stands_for, routine.span
    assert constructor and constructor.receiver and routine.receiver
    if special_members.is_deleted(constructor):
        ill_formed(f"`{constructor}` is deleted", span)
    (base,) = (base for base in routine.receiver.record.bases if base.type == constructor.receiver)
    return {
        base: tree.Construct(
            base.type, span, constructor, [calls.handed_on(variable) for variable in parameters]
        )
    }


def _check_union_by_default(record: c.Record, scope: Scope, span: Span) -> None:
    if not record.is_union:
        return
    for member in record.members.values():
        if member.default:
            continue
        if not tree.does_nothing(initialisation.default_initialise(member.type, scope, span)):
            _check_variant(record, span)


def _copy_parts(this: tree.Expression, other: tree.Expression, scope: Scope) -> list[tree.Statement]:
    record, span, given = c.record_of(this.type), this.span, {}
    for member in record.members.values():
        part = values.member(other, member, span)
        if isinstance(member.type, c.ReferenceTo) and member.type.is_rvalue and other.category is tree.XVALUE:
            part = values.moved(part)
        given[member] = value = initialisation.copy_of(member.type, part, scope)
        if tree.has_effects(value):
            _check_variant(record, span)
    if record.is_union:
        return [_statement(tree.Initialise(c.VOID, span, this, (), tree.Read(this.type, span, other)))]
    return _initialise_parts(this, given, scope)


def _assign_parts(this: tree.Expression, other: tree.Expression, scope: Scope) -> list[tree.Expression]:
    record, span, assignments = c.record_of(this.type), this.span, []
    for member in record.members.values():
        if isinstance(member.type, c.ReferenceTo):
            ill_formed(f"`{member.name}` is a reference, so it cannot be assigned", span)
        target = values.member(this, member, span)
        source = values.member(other, member, span)
        assignments.append(_assign(target, source, scope))
        if any(isinstance(node, tree.Call) for node in tree.walk(assignments[-1])):
            _check_variant(record, span)
    whole = tree.Assign(this.type, span, this, tree.Read(this.type, span, other), category=tree.LVALUE)
    return [whole] if record.is_union else assignments


def _assign(target: tree.Expression, source: tree.Expression, scope: Scope) -> tree.Expression:
    type, span = target.type, target.span
    if not isinstance(type, c.ArrayOf):
        return operators.binary("=", target, source, scope, span, is_virtual=False)
    index = Variable("index", c.LONG, span, "value", scope.frame)
    target_element = built_in.subscript(target, values.name_of(index, span), scope, span)
    source_element = built_in.subscript(source, values.name_of(index, span), scope, span)
    each = _assign(target_element, source_element, scope)
    return tree.Repeat(c.VOID, span, index, tree.Literal(c.LONG, span, type.count), each)
