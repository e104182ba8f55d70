"""Initialisers ([dcl.init]), and above all lists in braces ([dcl.init.aggr]).

One walk matches the items in braces with the parts of an object, even where inner braces are left out:

    struct { int a[2]; float b; } s = {1, 2};      a[0] = 1, a[1] = 2, and b is zero

Its callers then store each part at run time, write it into a variable's first bytes, or only count an array's
elements.
"""

from collections import deque
from collections.abc import Callable

from pycparser import c_ast

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.arithmetic import fit, to_bits
from ...ir.nodes import Constant, Region, Variable, zero
from ...ir.operations import POINTER_STEPS
from ..errors import LARGEST_INITIALISED, MOST_OPERATIONS, fail, unsupported
from ..semantics import access, declarators, special_members
from ..semantics import c_types as c
from ..semantics.checks import narrowing
from ..semantics.scopes import Scope
from ..syntax.nodes import Arguments, Node
from . import constants, conversions, expressions, lvalues, members, objects, static_objects
from .callees import function_pointers
from .emitter import Emitter, Lvalue, Rvalue, Term, nothing

LISTS = (c_ast.InitList, Arguments)
Path = tuple[int | c.Member, ...]  # The subscripts and members that lead to a part.


class _ListMatcher:
    """Matches an initialiser with an object, and hands `found` each part that is given a value.

    A part that has constructors is built where `locate` says that it is, as it may keep its own address.
    """

    def __init__(
        self, code: Emitter, found: Callable[[Path, Rvalue], None], locate: Callable[[Path], Lvalue]
    ) -> None:
        self.code, self.found, self.locate = code, found, locate
        self.bytes_built = 0
        self.defaults_given = 0
        self.extent = 0  # How many elements the outermost array needs.

    def whole(self, type: c.CType, node: Node, path: Path = ()) -> None:
        """Initialise the part at `path` from one initialiser."""
        if _has_constructors(type) and not isinstance(node, c_ast.NamedInitializer):
            self.bytes_built += type.ir.size
            return initialise(self.code, self.locate(path), node)
        if not isinstance(type, c.Structure | c.ArrayOf) or _has_constructors(type):
            return self.found(path, converted(self.code, node, type))
        if isinstance(node, c_ast.CompoundLiteral) and self._is_of_type(node, type):
            node = node.init
        items = deque(node.exprs if isinstance(node, LISTS) else [node])
        if len(items) == 1 and self._all_at_once(type, items, path):
            return None
        if not isinstance(node, c_ast.InitList) and items and c.library_name(type) != "dim3":
            name = c.library_name(type)
            notes = [f"write `make_{name}(...)`, or use braces"] if name else []
            if len(items) == 1 and isinstance(items[0], Rvalue) and isinstance(type, c.Structure):
                conversions.refuse(items[0], type)
            fail("type", f"a `{type.plain}` must be initialised with a list in braces", node.coord, *notes)
        self._parts(type, items, path, node.coord, is_braced=True)
        if items:
            fail("type", f"there are too many initialisers for `{type.plain}`", _span_of(items[0]))

    def _is_of_type(self, literal: Node, type: c.CType) -> bool:
        return declarators.type_of(literal.type, self.code.scope).plain == type.plain

    def _all_at_once(self, type: c.CType, items: deque[Node], path: Path) -> bool:
        """Take the first item if it is a string for an array of characters, or a struct for a struct."""
        item = items[0]
        if isinstance(type, c.ArrayOf):
            if not (_is_string(item) and type.element.ir in (ir.I8, ir.U8)):
                return False
            if type.count and len(item.value) >= type.count:
                fail("type", f"this string and its closing zero do not fit in `{type.plain}`", item.coord)
            for position, byte in enumerate(item.value + b"\0"):
                character = Constant(type.element.ir, fit(ir.scalar_of(type.element.ir), byte))
                self.found((*path, position), Rvalue(type.element, character, item.coord))
            if not path:
                self.extent = len(item.value) + 1
        elif isinstance(item, (*LISTS, c_ast.NamedInitializer)) or _is_string(item):
            return False
        else:
            if not isinstance(item, Rvalue):
                item = items[0] = expressions.value(self.code, item, _starts_with_reference(type))
            if conversions.rank_of(item, type) is None:
                return False
            self.found(path, converted(self.code, item, type))
        items.popleft()
        return True

    def _parts(self, type: c.CType, items: deque[Node], path: Path, span: Span, is_braced: bool) -> None:
        """Fill an array or a struct from the front of `items`. Inner braces may have been left out."""
        members = list(type.record.members.values()) if isinstance(type, c.Structure) else []
        count = (type.count or LARGEST_INITIALISED) if isinstance(type, c.ArrayOf) else len(members)
        is_union = isinstance(type, c.Structure) and type.record.is_union
        given: set[int] = set()
        position = 0
        while items and position < count and not (is_union and given):
            if isinstance(items[0], c_ast.NamedInitializer):
                if not is_braced:
                    break
                position = self._designated(type, items[0], position, count)
                items[0] = items[0].expr
            part, step = _part(type, members, position)
            if isinstance(part, c.ArrayOf) and part.count == 0:
                fail("type", "an array member with no size cannot be initialised", _span_of(items[0]))
            self._next(part, items, (*path, step))
            given.add(position)
            position += 1
            if not path:
                self.extent = position
        if isinstance(type, c.Structure) and not is_union and access.in_immediate_context(self.code.scope):
            self._check_members(type.record, given, span)
        if (record := c.record_within(type)) and record.is_constructed and not (is_union and given):
            for position in range(type.count if isinstance(type, c.ArrayOf) else count):
                if position not in given:
                    self._default(*_part(type, members, position), record, path, span)

    def _check_members(self, record: c.Record, given: set[int], span: Span) -> None:
        """Fails if C++ does not let a list give just the members at these positions."""
        if given and not special_members.is_aggregate(record):
            fail("type", f"`{record.name}` has private parts, so a list cannot fill it", span)
        for position, member in enumerate(record.members.values()):
            if position not in given and not member.default:
                access.check_left_out(self.code.scope, member.type, span)

    def _next(self, type: c.CType, items: deque[Node], path: Path) -> None:
        """Initialise one part from the first of `items` or, if its braces are left out, from several."""
        item = items[0]
        narrowing.check_item(self.code.scope, item, type)
        is_literal = isinstance(item, c_ast.CompoundLiteral) and self._is_of_type(item, type)
        is_aggregate = isinstance(type, c.Structure | c.ArrayOf) and not _has_constructors(type)
        if isinstance(item, LISTS) or is_literal or not is_aggregate:
            self.whole(type, items.popleft(), path)
        elif not self._all_at_once(type, items, path):
            remaining = len(items)
            self._parts(type, items, path, _span_of(item), is_braced=False)
            if len(items) == remaining:
                fail("type", f"an empty `{type}` must be initialised with `{{}}`", _span_of(item))

    def _default(self, type: c.CType, step: int | c.Member, owner: c.Record, path: Path, span: Span) -> None:
        """Initialise a part that the list leaves out, by its default value or its constructor."""
        self.defaults_given += 1
        if self.defaults_given > MOST_OPERATIONS:
            fail("limit", f"this has more than {MOST_OPERATIONS:,} parts with default values", span)
        if isinstance(step, c.Member) and step.default:
            with self.code.within(objects.WithThis(self.code, owner, lambda: self.locate(path))):
                self.whole(type, step.default, (*path, step))
        elif _has_constructors(type):
            self.whole(type, c_ast.InitList([], span), (*path, step))
        elif c.record_within(type):
            self._parts(type, deque(), (*path, step), span, is_braced=True)

    def _designated(self, type: c.CType, item: Node, earliest: int, count: int) -> int:
        """The position that a designator such as `.x =` or `[2] =` names."""
        first, *rest = item.name
        if isinstance(first, c_ast.ID) and isinstance(type, c.Structure):
            member, *rest = members.path(type, first) + rest
            position = list(type.record.members).index(member.name)
        elif isinstance(first, c_ast.ArrayDesignator) and isinstance(type, c.ArrayOf):
            position = constants.integer(first.expr, self.code.scope, "a designator")
        else:
            position = count
        if not 0 <= position < count:
            fail("type", f"`{type.plain}` has no such part", first.coord)
        if rest or position < earliest:
            unsupported("designators that are nested or out of order", first.coord)
        return position


def _part(type: c.CType, members: list[c.Member], position: int) -> tuple[c.CType, int | c.Member]:
    """The type of an array's or a struct's part at that position, and the step that leads to it."""
    if isinstance(type, c.ArrayOf):
        return type.element, position
    return members[position].type, members[position]


def _has_constructors(type: c.CType) -> bool:
    return isinstance(type, c.Structure) and type.record.complete() and type.record.has_constructors


def _starts_with_reference(type: c.CType) -> bool:
    record = c.record_within(type)
    first = next(iter(record.members.values()), None) if record else None
    return first is not None and (isinstance(first.type, c.ReferenceTo) or _starts_with_reference(first.type))


def _is_string(item: Node) -> bool:
    return isinstance(item, c_ast.Constant) and item.type == "string"


def _span_of(item: Node) -> Span:
    if isinstance(item, Rvalue):
        return item.span
    return item.expr.coord if isinstance(item, c_ast.NamedInitializer) else item.coord


def converted(code: Emitter, node: Node | Rvalue, type: c.CType) -> Rvalue:
    """What an argument, a returned value or a scalar's initialiser comes to."""
    if isinstance(node, Rvalue):
        value = conversions.implicit(code, node, type)
        return objects.copied(code, value) if isinstance(type, c.Structure) else value
    if isinstance(node, c_ast.NamedInitializer):
        fail("type", f"`{type.plain}` has no parts to name", _span_of(node))
    if not isinstance(node, LISTS):
        return converted(code, expressions.value(code, node, isinstance(type, c.ReferenceTo)), type)
    if isinstance(type, c.ReferenceTo):
        only = node.exprs[0] if len(node.exprs) == 1 else None
        if only and not isinstance(only, LISTS) and (isinstance(node, Arguments) or not type.target.const):
            return converted(code, only, type)
        return converted(code, lvalues.with_origin(code, construct(code, type.target, node)), type)
    if isinstance(type, c.Structure):
        return lvalues.read(code, construct(code, type.plain, node))
    if len(node.exprs) > 1:
        fail("type", f"there are too many initialisers for `{type.plain}`", _span_of(node.exprs[1]))
    if not node.exprs:
        return Rvalue(type.plain, zero(type.ir), node.coord)
    only = node.exprs[0]
    if isinstance(node, c_ast.InitList):
        narrowing.check_item(code.scope, only, type)
    if isinstance(only, (*LISTS, c_ast.NamedInitializer, Rvalue)):
        return converted(code, only, type)
    value = expressions.value(code, only)  # `int i(object)` and `Colour c{2}` convert as a cast does.
    if isinstance(value.type, c.Structure) or (c.is_scoped_enum(type) and c.is_integer(value.type)):
        return conversions.explicit(code, value, type, value.span)
    return converted(code, value, type)


def with_size(type: c.CType, node: Node | None, scope: Scope) -> c.CType:
    """The type, with the size that an initialiser gives it, as in `int a[] = {1, 2, 3}`."""
    if not isinstance(type, c.ArrayOf) or type.count or node is None:
        return type
    if node not in scope.types:
        code = Emitter(scope, is_unevaluated=True)

        def locate(path: Path) -> Lvalue:
            return code.temporary(_layout_of(type, path)[0], node.coord)

        matcher = _ListMatcher(code, lambda path, value: None, locate)
        matcher.whole(type, node)
        scope.types[node] = declarators.array_type(type.element, matcher.extent, node.coord)
    return scope.types[node]


def construct(code: Emitter, type: c.CType, node: Node) -> Term:
    """Make a temporary, such as `float2{x, y}`."""
    access.check_temporary(code.scope, type, node)
    if c.is_void(type):
        return nothing(node.coord)
    if not isinstance(type, c.Structure | c.ArrayOf):
        return converted(code, node, type)
    type = with_size(type, node, code.scope)
    declarators.size_of(type, node.coord)
    lvalue = code.temporary(type, node.coord)
    initialise(code, lvalue, node)
    return lvalue


def initialise(code: Emitter, lvalue: Lvalue, node: Node) -> None:
    """Emit the code that gives a new object its initialiser."""
    type, filled = lvalue.type, 0
    if not isinstance(type, c.Structure | c.ArrayOf):
        lvalues.write(code, lvalue, converted(code, node, type))
        return
    if isinstance(type, c.Structure) and (type.record.is_constructed or type.record.has_destructor):
        node = _without_own_type(node, type, code.scope)
        if type.record.has_constructors:
            if isinstance(node, c_ast.InitList) and node.exprs:
                objects.refuse_initializer_lists(type.record, node.coord)
            given = node.exprs if isinstance(node, LISTS) else [node]
            is_implicit, is_braced = not isinstance(node, LISTS), isinstance(node, c_ast.InitList)
            objects.construct(code, lvalue, given, _span_of(node), True, is_implicit, is_braced)
            return
        if isinstance(node, LISTS) and not node.exprs:
            lvalues.clear(code, lvalue)
            objects.initialise_members(code, lvalue, {})
            return

    def locate(path: Path) -> Lvalue:
        part = lvalue
        for step in path:
            if isinstance(step, c.Member):
                part = lvalues.member(code, part, step, lvalue.span)
            else:
                part = lvalues.nth(code, part, step)
        return part

    def store(path: Path, value: Rvalue) -> None:
        nonlocal filled
        part = locate(path)
        lvalues.elide_copy(code, part, value)
        filled += 0 if part.bits else part.type.ir.size

    matcher = _ListMatcher(code, store, locate)
    with code.inside(Region()) as stores:
        matcher.whole(lvalue.type, node)
    if filled + matcher.bytes_built < lvalue.type.ir.size:  # The parts that were left out are zero.
        lvalues.clear(code, lvalue)
    code.ops += stores.ops


def _without_own_type(node: Node, type: c.CType, scope: Scope) -> Node:
    """The initialiser `(a, b)` for the `T(a, b)` of `T x = T(a, b)`, which makes no temporary."""
    if isinstance(node, c_ast.CompoundLiteral) and declarators.type_of(node.type, scope).plain == type.plain:
        return node.init
    is_own = isinstance(node, c_ast.Cast) and declarators.type_of(node.to_type, scope).plain == type.plain
    return Arguments([node.expr], node.coord) if is_own else node


def _layout_of(type: c.CType, path: Path) -> tuple[c.CType, int, c.Bits | None]:
    """The type, the offset and the bits of the part at `path`."""
    offset, bits = 0, None
    for step in path:
        if isinstance(step, c.Member):
            type, offset, bits = step.type, offset + step.offset, step.bits
        elif isinstance(type, c.ArrayOf):
            offset += step * type.element.ir.size
            type = type.element
    return type, offset, bits


def fill(variable: Variable, type: c.CType, node: Node, scope: Scope) -> None:
    """Give a variable the contents that it has before any kernel runs."""
    variable.names_functions = function_pointers.are_within(type)
    try:
        _fill_with_constants(variable, type, node, scope)
    except _MustBeRun:
        code = Emitter(scope, is_unevaluated=True)
        lvalue = code.temporary(type, node.coord)
        initialise(code, lvalue, node)
        static_objects.fill_by_running(variable, code, lvalue)


class _MustBeRun(Exception):
    """The initialiser is more than a list of constants, so the interpreter must run it."""


def _fill_with_constants(variable: Variable, type: c.CType, node: Node, scope: Scope) -> None:
    """Write each constant straight into the variable's bytes, which is far quicker than interpreting."""
    code, image, links = Emitter(scope, is_unevaluated=True), bytearray(), []

    def store(path: Path, value: Rvalue) -> None:
        part, offset, bits = _layout_of(type, path)
        end, operand = offset + part.ir.size, value.operand
        if isinstance(part, c.Structure):
            raise _MustBeRun
        if end > LARGEST_INITIALISED:
            fail("limit", f"an initialiser may fill at most {LARGEST_INITIALISED:,} bytes", value.span)
        if isinstance(part, c.PointerTo) and (link := constants.fixed_address(operand)):
            links.append((offset, *link))
        elif not isinstance(operand, Constant) or any(op.code not in POINTER_STEPS for op in code.ops):
            raise _MustBeRun
        elif isinstance(part, c.Basic | c.FunctionPointer):
            number = to_bits(part.ir, operand.value)
            image.extend(bytes(max(0, end - len(image))))
            if bits:
                number = (number % (1 << bits.width)) << bits.shift
                number |= int.from_bytes(image[offset:end], "little")
            image[offset:end] = number.to_bytes(part.ir.size, "little")
        code.ops.clear()

    def locate(path: Path) -> Lvalue:
        raise _MustBeRun

    _ListMatcher(code, store, locate).whole(type, node)
    variable.initial, variable.links = bytes(image), tuple(links)
