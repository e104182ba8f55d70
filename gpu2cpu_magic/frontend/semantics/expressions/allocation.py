"""`new` and `delete` ([expr.new], [expr.delete]), as calls of allocators, constructors and destructors.

    new T(a)      =>    p = operator new(sizeof(T));  if (p) p->T(a);  p
    delete p      =>    if (p) { p->~T();  operator delete(p); }

An array whose elements have destructors keeps its length just before its first element, in a *cookie*.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from pycparser import c_ast

from ....diagnostics import Span
from ....ir.heap import HEAP_ALIGNMENT
from ...errors import ill_formed, unsupported
from ...syntax import nodes
from .. import c_types as c
from .. import tree
from ..classes import special_members, virtuals
from ..conversions import initialisation, initialisers, lists, values
from ..declarations import declarators
from ..entities import Functions, Variable
from ..names import lookup
from ..names.scopes import Scope
from ..substitution import SubstitutionFailure, attempt
from ..tree import Expression
from . import analyse, built_in, calls


class _Builder:
    """Makes the small trees that both expressions are made of, all at one place in the source."""

    def __init__(self, scope: Scope, span: Span) -> None:
        self.scope, self.span = scope, span

    def size(self, number: int) -> Expression:
        return tree.Literal(c.SIZE, self.span, number, "sizeof")

    def binary(self, symbol: str, left: Expression, right: Expression) -> Expression:
        return built_in.binary(symbol, left, right, self.scope, self.span)

    def in_turn(self, steps: Sequence[Expression]) -> Expression:
        return reduce(lambda first, second: self.binary(",", first, second), steps)

    def let(self, name: str, value: Expression, body: Callable[[Expression], Expression]) -> Expression:
        return values.let(name, value, body, self.scope, self.span)

    def unless_null(self, pointer: Expression, result: Expression) -> Expression:
        test = initialisation.to_bool(pointer, self.scope)
        return tree.Conditional(result.type, self.span, test, result, tree.Zero(result.type, self.span))

    def repeat(self, count: Expression, body: Callable[[Expression], Expression]) -> Expression:
        index = Variable("index", c.SIZE, self.span, "value", self.scope.frame)
        return tree.Repeat(c.VOID, self.span, index, count, body(values.name_of(index, self.span)))

    def moved(self, pointer: Expression, distance: int, type: c.CType) -> Expression:
        """The pointer of that type that is so many bytes further on."""
        if distance:
            step = tree.Literal(c.LONG, self.span, distance)
            pointer = self.binary("+", values.converted(pointer, c.BYTE_POINTER), step)
        return values.converted(pointer, type)

    def length_before(self, first: Expression) -> Expression:
        return values.pointee(self.moved(first, -c.SIZE.ir.size, c.PointerTo(c.SIZE)), self.span)

    def call(self, name: str, type: c.CType, is_global: bool, arguments: Sequence[Expression]) -> Expression:
        """Call the class's own allocation function or, if it has none, the global one."""
        own = None if is_global else lookup.member_of(c.element_of(type), name)
        if isinstance(own, Functions):
            return calls.member_call(own, None, arguments, self.scope, self.span)
        found = self.scope.top.inside(()).find(name)
        assert isinstance(found, Functions)
        return calls.free_call(found, arguments, self.scope, self.span, is_bare=False)

    def free(
        self, name: str, memory: Expression, size: Expression, type: c.CType, is_global: bool
    ) -> Expression:
        """Call `operator delete`, with the size if it takes one."""
        memory = values.converted(memory, c.ANY_POINTER)
        found = attempt(self.scope.compilation, lambda: self.call(name, type, is_global, [memory]))
        if isinstance(found, SubstitutionFailure):
            return self.call(name, type, is_global, [memory, size])
        return found


def _cookie_bytes(element: c.CType) -> int:
    """The length is kept for the destructors, or for an `operator delete[]` that takes the size."""
    own = lookup.member_of(c.element_of(element), "operator delete[]")
    declarations = own.homes[0].everywhere(own.name) if isinstance(own, Functions) else []
    takes_size = bool(declarations) and all(len(found.parameter_tokens) > 1 for found in declarations)
    is_kept = takes_size or special_members.has_destructor(element)
    return max(c.SIZE.ir.size, element.alignment) if is_kept else 0


def _check_type(type: c.CType, placement: Sequence[Expression], span: Span) -> None:
    virtuals.check_not_abstract(type, span)
    if type.alignment > HEAP_ALIGNMENT and not placement:
        unsupported(f"`new` expressions for types aligned to more than {HEAP_ALIGNMENT} bytes", span)


def new(node: nodes.New, scope: Scope) -> Expression:
    span = node.coord
    declarator = node.type.type
    build = _Builder(scope, node.coord)
    placement = analyse.arguments(node.placement, scope)
    given = initialisers.written(node.init, scope, span)
    if isinstance(declarator, c_ast.ArrayDecl):
        length = None
        if declarator.dim:
            written = analyse.typed(declarator.dim, scope)
            length = values.read(initialisation.as_built_in(written, scope), scope)
        length = length or build.size(len(given.braces.items) if given.braces else 0)
        if not c.is_integer(length.type):
            ill_formed(f"the size of an array must be an integer, not `{length.type}`", length.span)
        element = declarators.type_of(declarator.type, scope)
        return _new_array(element, length, given, placement, node.is_global, build)
    is_deduced = declarators.is_auto(node.type) or declarators.template_named(node.type, scope)
    type = given.deduce(node.type, scope) if is_deduced else declarators.type_of(node.type, scope)
    if isinstance(type, c.ArrayOf):
        return _new_array(type.element, build.size(type.count), given, placement, node.is_global, build)
    pointer_type = declarators.pointer_to(type, span)
    size = build.size(declarators.size_of(type, span))
    memory = build.call("operator new", type, node.is_global, [size, *placement])
    _check_type(type, placement, span)
    value = given.initialise(type, scope)

    def constructed(pointer: Expression) -> Expression:
        if tree.does_nothing(value):
            return pointer
        start = tree.Initialise(c.VOID, span, values.pointee(pointer, span), (), value)
        guarded = start if _is_in_place(placement) else build.unless_null(pointer, start)
        return build.in_turn([guarded, pointer])

    return build.let("object", values.converted(memory, pointer_type), constructed)


def _is_in_place(placement: Sequence[Expression]) -> bool:
    """Whether it is `new (address) T`, which allocates nothing."""
    return len(placement) == 1 and isinstance(c.decayed(placement[0].type), c.PointerTo)


def _new_array(
    element: c.CType,
    length: Expression,
    given: initialisers.Initialiser,
    placement: list[Expression],
    is_global: bool,
    build: _Builder,
) -> Expression:
    scope, span, type = build.scope, build.span, c.PointerTo(element)
    size = declarators.size_of(element, span)
    cookie = 0 if _is_in_place(placement) else _cookie_bytes(element)
    _check_type(element, placement, span)
    listed, filler = _elements(element, length, given, scope)

    def filled(first: Expression, count: Expression) -> Expression:
        def start(index: Expression, value: Expression) -> Expression:
            return tree.Initialise(c.VOID, span, build.binary("[]", first, index), (), value)

        steps = [build.binary("=", build.length_before(first), count)] if cookie else []
        if listed:
            whole = values.pointee(values.converted(first, c.PointerTo(listed.type)), span)
            steps.append(tree.Initialise(c.VOID, span, whole, (), listed))
        if filler and not tree.does_nothing(filler):
            done = build.size(listed.type.ir.size // size if listed else 0)
            remaining = build.binary("-", count, done)
            rest = build.repeat(remaining, lambda index: start(build.binary("+", done, index), filler))
            steps.append(rest)
        return build.in_turn([*steps, first])

    def allocated(count: Expression) -> Expression:
        total = build.binary("+", build.binary("*", count, build.size(size)), build.size(cookie))
        memory = build.call("operator new[]", element, is_global, [total, *placement])

        def constructed(start: Expression) -> Expression:
            after_cookie = build.moved(start, cookie, type)
            elements = build.let("first", after_cookie, lambda first: filled(first, count))
            return build.unless_null(start, elements)

        return build.let("memory", memory, constructed)

    return build.let("count", values.converted(length, c.SIZE), allocated)


def _elements(
    element: c.CType, length: Expression, given: initialisers.Initialiser, scope: Scope
) -> tuple[Expression | None, Expression | None]:
    """The initialiser of the elements that are listed in braces, and that of each of the others."""
    if not given.braces:
        if given.arguments:
            ill_formed("the elements of a new array must be in braces", given.span)
        return None, given.initialise(element, scope)
    listed = given.initialise(c.array_of(element, 0), scope) if given.braces.items else None
    count = listed.type.count if listed and isinstance(listed.type, c.ArrayOf) else 0
    if isinstance(length, tree.Literal) and length.value <= count:
        if length.value != count:
            ill_formed("there are too many initialisers", given.span)
        return listed, None
    empty = tree.BracedList(lists.BRACES, given.span, [])
    return listed, lists.initialise(element, empty, scope, is_direct=False)


def delete(node: nodes.Delete, scope: Scope) -> Expression:
    span, build = node.coord, _Builder(scope, node.coord)
    value = values.read(initialisation.as_built_in(analyse.typed(node.expr, scope), scope), scope)
    if not isinstance(value.type, c.PointerTo) or c.function_of(value.type):
        ill_formed(f"`delete` needs a pointer, not `{value.type}`", value.span)
    type = value.type.target

    def deleted(pointer: Expression) -> Expression:
        destructor = special_members.destructor_of(type, scope, span)
        if node.is_array:
            return _delete_array(pointer, type, node.is_global, build)
        if destructor and virtuals.is_virtual(destructor):  # Only its own class knows where it starts.
            deleter = c.record_of(type).scope.special_members.deleter
            is_global = tree.Literal(c.BOOL, span, int(node.is_global))
            return tree.Call(c.VOID, span, deleter, values.pointee(pointer, span), [is_global], True)
        return _destroy_and_free(pointer, node.is_global, build)

    return build.let("object", value, lambda pointer: build.unless_null(pointer, deleted(pointer)))


def deleter_body(this: Variable, is_global: Expression, scope: Scope) -> Expression:
    """What `delete` does for a class with a virtual destructor, once the object's own class is known."""
    span = this.span
    build, pointer = _Builder(scope, span), values.name_of(this, span)
    plain = _destroy_and_free(pointer, True, build)
    if not lookup.member_of(values.pointee(pointer, span).type, "operator delete"):
        return plain
    own = _destroy_and_free(pointer, False, build)
    return tree.Conditional(c.VOID, span, values.read(is_global, scope), plain, own)


def _destroy_and_free(pointer: Expression, is_global: bool, build: _Builder) -> Expression:
    span, object = build.span, values.pointee(pointer, build.span)
    free = build.free("operator delete", pointer, build.size(object.type.ir.size), object.type, is_global)
    destructor = special_members.destructor_of(object.type, build.scope, span)
    return build.in_turn([tree.Destroy(c.VOID, span, object, destructor), free]) if destructor else free


def _delete_array(first: Expression, element: c.CType, is_global: bool, build: _Builder) -> Expression:
    span, cookie = build.span, _cookie_bytes(element)
    destructor = special_members.destructor_of(element, build.scope, span)
    if not cookie:
        return build.call("operator delete[]", element, is_global, [values.converted(first, c.ANY_POINTER)])

    def destroyed(count: Expression) -> Expression:
        def destroy(index: Expression) -> Expression:
            assert destructor
            from_end = build.binary("-", build.binary("-", count, index), build.size(1))
            return tree.Destroy(c.VOID, span, build.binary("[]", first, from_end), destructor)

        total = build.binary("+", build.binary("*", count, build.size(element.ir.size)), build.size(cookie))
        free = build.free(
            "operator delete[]", build.moved(first, -cookie, c.BYTE_POINTER), total, element, is_global
        )
        return build.in_turn([build.repeat(count, destroy), free]) if destructor else free

    return build.let("count", values.read(build.length_before(first), build.scope), destroyed)
