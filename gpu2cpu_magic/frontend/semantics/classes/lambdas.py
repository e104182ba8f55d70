"""Lambdas ([expr.prim.lambda]), by closure conversion.

A lambda is an object of a class of its own, with a member for each capture, and its body as `operator()`.
`[=]` and `[&]` capture a variable when the body is first seen to use it. The body of a generic lambda is read
only when it is called, so that one captures every variable that it names.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ....diagnostics import Span
from ...errors import fail
from ...syntax.names import CONVERSION
from ...syntax.nodes import ClassBody, Lambda
from ...syntax.parser import parse_initialiser
from ...syntax.template_heads import names_in
from ...text.tokens import (
    Token,
    Tokens,
    after,
    find_token,
    outside_brackets,
    tokens_at,
    value_at,
    without_blanks,
)
from .. import bodies, tree
from .. import c_types as c
from ..conversions import initialisation, initialisers, values
from ..declarations import declarators, signatures
from ..entities import Pack, Variable, flattened
from ..expressions import traits
from ..names import class_scope
from ..names.scopes import Scope
from ..routines import Routine
from ..templates import functions, packs
from . import layout

CALL = "operator()"


class Closure:
    """The captures of one lambda. `outer` is the scope that it is written in."""

    def __init__(self, node: Lambda, outer: Scope) -> None:
        self.outer, self.span = outer, node.coord
        self.type = declarators.forward_declare("lambda", Scope(outer))
        self.names = Scope(outer.as_it_is_now())  # Of the captures that have initialisers.
        record = self.type.record
        body = ClassBody(False, [], _as_member(node), node.coord)
        record.closure, record.known_scope = self, class_scope.ClassScope(self.names, record, "", body)
        (self.declaration,) = record.scope.everywhere(CALL)
        self.layout = layout.Layout(record)
        self.has_captures = bool(node.captures)
        self.default = ""  # `=` or `&`.
        self.members: dict[Variable, c.Member] = {}
        self.object = tree.Aggregate(self.type, node.coord)
        self._pointers: dict[Routine, Routine] = {}

    def add(self, variable: Variable, type: c.CType, value: tree.Expression) -> None:
        name = variable.name or "capture"
        name += f"_{len(self.members)}" if name in self.type.record.members else ""
        declarators.size_of(type, value.span)
        self.members[variable] = member = self.layout.place(name, type, type.alignment)
        self.object.steps.append(member)
        self.object.values.append(value)

    def capture(self, variable: Variable, is_reference: bool, span: Span) -> None:
        """Capture a variable of the function outside. `this` is a pointer, and so is always copied."""
        source = use(variable, self.outer, span)
        type = c.without_reference(variable.type)
        if (is_reference and variable.storage != "value") or isinstance(type, c.FunctionType):
            type = c.ReferenceTo(source.type)
        self.add(variable, type, initialisation.copy_of(type, source, self.outer))

    def conversion_to(self, wanted: c.CType | None, span: Span) -> Routine | None:
        """The function that converts a lambda with no captures to a pointer."""
        home = self.type.record.scope
        function = c.function_of(wanted) if wanted else None
        if self.has_captures or (self.declaration.templates and not function):
            return None
        if self.declaration.templates and function:
            examples = [tree.example_of(parameter, span) for parameter in function.parameters]
            call = functions.template_of(self.declaration, CALL, home).for_call([], examples, span)
        else:
            call = signatures.routine_of(self.declaration, CALL, home)
        if not isinstance(call, Routine):
            return None
        bodies.result_of(call, self.outer, span)
        pointer = c.PointerTo(replace(traits.type_of(call), suffix=()))
        receiver = self.type.qualified(const=True)
        new = Routine(CONVERSION, pointer, (), home, self.span, receiver, stands_for=call)
        return self._pointers.setdefault(call, new)


def closure_object(node: Lambda, scope: Scope) -> tree.Expression:
    """The prvalue that a lambda's expression is."""
    closure = Closure(node, scope)
    commas = [at for at in outside_brackets(node.captures) if node.captures[at].value == ","]
    items = [node.captures[before + 1 : end] for before, end in pairwise([-1, *commas, len(node.captures)])]
    for tokens, inner in packs.expanded([item for item in items if item], scope):
        _read_capture(closure, tokens, inner)
    if closure.declaration.templates:
        for variable, span in _named_variables(node, scope) if closure.default else ():
            if variable not in closure.members:
                closure.capture(variable, closure.default == "&", span)
    else:
        call = signatures.routine_of(closure.declaration, CALL, closure.type.record.scope)
        bodies.body_of(call, node.coord)
    closure.default = ""
    closure.layout.finish(0, node.coord)
    return closure.object


def _read_capture(closure: Closure, tokens: Tokens, scope: Scope) -> None:
    if len(tokens) == 1 and tokens[0].value in ("&", "="):
        closure.default = tokens[0].value
        return
    prefix = tokens[0].value if tokens[0].value in ("&", "*") else ""
    name, *rest = tokens[1:] if prefix else tokens
    if rest:
        given = initialisers.written(parse_initialiser(rest, scope), scope, name.span)
        source = given.only_value().type
        type = c.ReferenceTo(source) if prefix else c.decayed(source)
        closure.names.names[name.value] = variable = Variable(name.value, type, name.span)
        return closure.add(variable, type, given.initialise(type, scope))
    found = scope.require(name.value, name.span)
    if not isinstance(found, Variable):
        fail("type", f"`{name.value}` is not a local variable, so it cannot be captured", name.span)
    if prefix == "*":
        object = values.pointee(use(found, scope, name.span), name.span)
        closure.add(found, object.type, initialisation.copy_of(object.type, object, scope))
    elif found.is_local or found.is_promoted:
        closure.capture(found, prefix == "&", name.span)
    return None


def _named_variables(node: Lambda, scope: Scope) -> Iterator[tuple[Variable, Span]]:
    """The local variables that the body may use. A member's name stands for a use of `this`."""
    clause = node.head[: after(node.head, 0)] if node.head else []
    parameters = {name.value for name, following in pairwise(clause) if following.value in (",", ")", "=")}
    for name in names_in(node.body):
        own = (block.own(name.value, kind_only=True) for block in scope.outward() if block.has_members)
        found = scope.find_in_blocks(name.value) or (scope.find_in_blocks("this") if any(own) else None)
        if isinstance(pack := packs.pack_called(name.value, scope), Pack) and find_token(node.body, "..."):
            found = pack  # Inside an expansion of the pack, the body may expand it again.
        for variable in flattened([found]) if isinstance(found, Pack) else [found]:
            if not isinstance(variable, Variable) or name.value in parameters:
                continue
            if variable.is_local and variable.value is None:
                yield variable, name.span


def use(variable: Variable, scope: Scope, span: Span) -> tree.Expression:
    """What a variable's name means there. In a lambda, one from outside is a member of the closure."""
    frame = scope.frame
    is_outer = (variable.is_local or variable.is_promoted) and variable.frame is not frame
    if not (is_outer and frame and frame.this and frame.routine.home.record):
        return _outside(variable, scope, span)
    closure = frame.routine.home.record.closure
    member = closure.members.get(variable) if closure else None
    is_by_reference = isinstance(member.type, c.ReferenceTo) if member else closure and closure.default == "&"
    if variable.value is not None and is_by_reference:
        return values.name_of(_promoted(variable), span)
    if not closure or variable.value is not None:
        return _outside(variable, scope, span)
    if not member and closure.default and not scope.is_unevaluated:
        closure.capture(variable, closure.default == "&", span)
    if not (member := closure.members.get(variable)):
        return _outside(variable, scope, span)
    captured = values.member(values.pointee(values.name_of(frame.this, span), span), member, span)
    if variable.storage != "value":
        return captured
    is_copy = isinstance(member.type, c.Structure)  # From `[*this]`.
    if is_copy:
        return tree.AddressOf(c.PointerTo(captured.type), span, captured)
    return values.read(captured, scope)


def _outside(variable: Variable, scope: Scope, span: Span) -> tree.Expression:
    """A variable that is not captured. Of another function's, only a constant can be used."""
    is_outer = (variable.is_local or variable.is_promoted) and variable.frame is not scope.frame
    if is_outer and not scope.is_unevaluated:
        if variable.value is None:
            message = f"`{variable.name}` belongs to the function outside"
            fail("type", message, span, "a lambda must capture it")
        variable = _promoted(replace(variable))
    return values.name_of(variable, span)


def _promoted(constant: Variable) -> Variable:
    assert constant.value is not None
    constant.storage, constant.is_promoted = "constant", True
    constant.initialiser = tree.Literal(constant.type.plain, constant.span, constant.value)
    return constant


def _as_member(node: Lambda) -> Tokens:
    """The tokens of the closure's `operator()`.

    `[](auto a) { ... }` is `template <class auto1> auto operator()(auto1 a) const { ... }`.
    """

    def words(text: str) -> Tokens:
        return without_blanks(tokens_at(node.coord, text))

    head = [token for token in node.head if token.value not in ("__device__", "__host__", "constexpr")]
    if value_at(head, 0) == "<":
        fail("unsupported", "lambdas with a `<...>` of their own (C++20) are not supported", head[0].span)
    end = after(head, 0) if value_at(head, 0) == "(" else 0
    parameters, generic = head[:end] or words("()"), list[str]()
    for at in outside_brackets(parameters, 1):
        if parameters[at].value == "auto":
            skipped = ("&", "&&", "*", "const")
            following = (token.value for token in parameters[at + 1 :] if token.value not in skipped)
            name = f"auto{len(generic) + 1}"
            generic.append(f"class... {name}" if next(following) == "..." else f"class {name}")
            parameters[at] = Token("name", name, parameters[at].span)
    header = f"template <{', '.join(generic)}>" if generic else ""
    rest = [token for token in head[end:] if token.value != "mutable"]
    const = [] if len(rest) < len(head[end:]) else words("const")
    return [*words(f"{header} __device__ constexpr auto operator()"), *parameters, *const, *rest, *node.body]
