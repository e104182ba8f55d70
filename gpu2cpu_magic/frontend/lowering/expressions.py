"""Lowers expressions ([expr]). Each is checked and turned into operations in one walk of its tree."""

from dataclasses import replace

from pycparser import c_ast

from ...diagnostics import Span
from ...ir import types as ir
from ...ir.nodes import FALSE, TRUE, Constant, Operand, Region, Variable
from ...ir.pointers import root_of
from ..c99 import varying_arrays
from ..errors import fail, unsupported
from ..semantics import access, declarators, overloads, scopes
from ..semantics import c_types as c
from ..semantics.checks import cast_rules, host_constants, nvcc_warnings
from ..semantics.scopes import Coordinates, DataMember, Entity, Enumerator, Functions, Object, Scope
from ..syntax import literals
from ..syntax.names import ASSIGNMENT, parts_of
from ..syntax.nodes import Arguments, Lambda, NamedCast, Node
from . import calls, constants, conversions, initialisers, lambdas, lvalues, members, objects, operators
from .callees import function_pointers
from .emitter import Emitter, Lvalue, Rvalue, Term, nothing


def value(code: Emitter, node: Node, wants_lvalue: bool = False) -> Rvalue:
    """Lower an expression, and read its value."""
    return lvalues.with_origin(code, evaluate(code, node, wants_lvalue))


def condition(code: Emitter, node: Node) -> Operand:
    """Lower an expression, and convert it to `bool`."""
    nvcc_warnings.check_condition(code, node)
    return conversions.to_bool(code, value(code, node))


def type_of(node: Node, scope: Scope) -> c.CType:
    """The type of an expression that is not run."""
    if node not in scope.types:
        scope.types[node] = evaluate(Emitter(scope, is_unevaluated=True), node).type
    return scope.types[node]


def evaluate(code: Emitter, node: Node, wants_lvalue: bool = False) -> Term:
    """Lower an expression, without reading the object that it may name.

    `wants_lvalue` says that the term is to be changed, or have its address taken.
    """
    span = node.coord
    match node:
        case c_ast.ID():
            return term_for(code, code.scope.require(node.name, span), node.name, span)
        case c_ast.Constant():
            return _literal(code, node)
        case c_ast.BinaryOp(op="&&" | "||"):
            return _logical(code, node)
        case c_ast.BinaryOp():
            pair = value(code, node.left), value(code, node.right)
            overloaded = calls.operator(code, node.op, pair, span)
            return overloaded or operators.binary(code, node.op, *_built_in(code, pair), span)
        case c_ast.ArrayRef():
            pair = value(code, node.name), value(code, node.subscript)
            return calls.operator(code, "[]", pair, span) or _element(code, pair, span)
        case Lambda():
            return lambdas.evaluate(code, node)
        case c_ast.StructRef():
            return _member(code, node)
        case c_ast.Assignment():
            return _assignment(code, node)
        case c_ast.UnaryOp():
            return _unary(code, node)
        case c_ast.FuncCall(name=c_ast.ID(name="offsetof")):
            return Rvalue(c.UNSIGNED_LONG, Constant(ir.U64, constants.offset_of(node, code.scope)), span)
        case c_ast.FuncCall():
            return calls.call(code, node, wants_lvalue)
        case c_ast.Cast() | NamedCast():
            return _cast(code, node)
        case c_ast.TernaryOp():
            return _conditional(code, node, wants_lvalue)
        case c_ast.CompoundLiteral():
            return initialisers.construct(code, declarators.type_of(node.type, code.scope), node.init)
        case c_ast.ExprList():
            return _comma(code, node, wants_lvalue)
    fail("syntax", "a list in braces cannot be used here", span)


def _element(code: Emitter, pair: tuple[Rvalue, Rvalue], span: Span) -> Term:
    """The built-in `a[i]`. An object in a temporary array, as in `std::move(array)[0]`, is moved from."""
    element, array = operators.subscript(code, *_built_in(code, pair), span), pair[0].origin
    is_xvalue = array and isinstance(array.type, c.ArrayOf) and array.is_temporary
    if is_xvalue and isinstance(element, Lvalue) and c.record_within(element.type):
        return replace(element, is_temporary=True, is_xvalue=True)
    return element


def _comma(code: Emitter, node: Node, wants_lvalue: bool) -> Term:
    left = evaluate(code, node.exprs[0])
    for expression in node.exprs[1:]:
        right = evaluate(code, expression, wants_lvalue and expression is node.exprs[-1])
        if isinstance(left.type, c.Structure):
            right = _overloaded(code, ",", left, [lvalues.with_origin(code, right)], node.coord) or right
        left = right
    return left


def _built_in(code: Emitter, pair: tuple[Rvalue, Rvalue]) -> tuple[Rvalue, Rvalue]:
    return objects.as_built_in(code, pair[0]), objects.as_built_in(code, pair[1])


def term_for(code: Emitter, entity: Entity, name: str, span: Span) -> Term:
    """What a name that stands for this entity comes to, as an expression."""
    match entity:
        case Object(type, address, known, is_value):
            if known and address in code.compilation.from_warp_size:
                code.warp_size_use = span
            if address is None and not code.is_unevaluated:
                note = "pass it to the kernel as an argument, or declare it `__device__` or `__constant__`"
                fail("type", f"`{name}` is a host variable, so device code cannot use it", span, note)
            if address and not code.is_unevaluated and not code.owns(address):
                if known:
                    return Rvalue(type.plain, known, span)
                fail("type", f"`{name}` belongs to the function outside", span, "a lambda must capture it")
            if is_value and address:
                return Rvalue(type, address, span)
            lvalue = Lvalue(type, address or Constant(ir.pointer_into(type.ir), 0), span, known=known)
            return lvalues.referent(code, lvalue)
        case DataMember():
            return members.of_this(code, entity, span)
        case Enumerator(type, number):
            if entity is scopes.WARP_SIZE:
                code.warp_size_use = span
            return Rvalue(type, number, span)
        case Coordinates(type_name, axes):
            vector = code.scope.top.library.find(type_name)
            assert isinstance(vector, c.Structure)
            return conversions.triple(code, vector, list(axes), span)
        case Functions():
            return function_pointers.named(code, entity, span)
    fail("type", f"`{name}` is a type, not a value", span)


def _literal(code: Emitter, node: Node) -> Term:
    span = node.coord
    if node.type == "string":
        return string(code, node.value, span)
    if node.value == "nullptr":
        return Rvalue(c.NULLPTR, Constant(c.NULLPTR.ir, 0), span)
    if node.type == "word":
        return Rvalue(c.BOOL, TRUE if node.value == "true" else FALSE, span)
    read = literals.number if node.type == "number" else literals.character
    spelling, number = read(node.value, span)
    type = declarators.number_type(spelling)
    return Rvalue(type, Constant(type.ir, number), span)


def string(code: Emitter, text: bytes, span: Span) -> Lvalue:
    """A string literal, as a constant array. Equal strings share one."""
    compilation, type = code.compilation, c.array_of(c.CHAR.qualified(const=True), len(text) + 1)
    if text not in compilation.strings:
        name = compilation.unique("variable", "__string")
        compilation.strings[text] = Variable(name, "constant", type.ir, text, span=span)
    return Lvalue(type, compilation.strings[text], span)


def _cast(code: Emitter, node: Node) -> Term:
    type = varying_arrays.type_of(code, node.to_type) or declarators.type_of(node.to_type, code.scope)
    keyword = node.keyword if isinstance(node, NamedCast) else ""
    if c.is_void(type) and keyword in ("", "static_cast"):
        evaluate(code, node.expr)
        return nothing(node.coord)
    if isinstance(type, c.Structure):
        declarators.size_of(type, node.coord)
        if type.record.has_constructors:
            return initialisers.construct(code, type, Arguments([node.expr], node.coord))
    operand = value(code, node.expr, wants_lvalue=isinstance(type, c.ReferenceTo))
    cast_rules.check(code.scope, keyword, operand, type, node.coord)
    if isinstance(type, c.ReferenceTo):
        return conversions.to_reference(code, operand, type, keyword, node.coord)
    if keyword and not conversions.may_cast(keyword, operand, type):
        fail("type", f"`{keyword}` cannot convert `{operand.type}` to `{type}`", node.coord)
    if isinstance(type, c.Structure):
        if isinstance(operand.type, c.Structure) and not conversions.rank_of(operand, type):
            return conversions.explicit(code, operand, type, node.coord)
        given = initialisers.converted(code, operand, type)
        return lvalues.write(code, code.temporary(type, node.coord), given) if given.is_lvalue else given
    return conversions.explicit(code, operand, type, node.coord, keyword == "reinterpret_cast")


def _member(code: Emitter, node: Node) -> Term:
    name = node.field.name
    if isinstance(node.name, c_ast.ID) and node.type == "." and name in ("x", "y", "z"):
        entity = code.scope.find(node.name.name)
        if isinstance(entity, Coordinates):
            return Rvalue(c.UNSIGNED, entity.axes["xyz".index(name)], node.coord)
    return members.select(code, members.owner_in(code, node), node)


def _unary(code: Emitter, node: Node) -> Term:
    symbol, span = node.op, node.coord
    if symbol == "&":
        return _address(code, node)
    if symbol.endswith(("++", "--")):
        return _increment(code, node)
    if symbol not in ("+", "-", "~", "!", "*"):
        return _size_or_alignment(code, node)
    operand = value(code, node.expr)
    if found := calls.operator(code, symbol, [operand], span):
        return found
    if symbol != "!":
        operand = objects.as_built_in(code, operand)
    if symbol != "*":
        return operators.unary(code, symbol, operand, span)
    if isinstance(operand.type, varying_arrays.VaryingArray):
        return varying_arrays.element(code, operand, Rvalue(c.INT, Constant(ir.I32, 0), span), span)
    if isinstance(operand.type, c.FunctionPointer):
        return function_pointers.FunctionName(operand.type, operand.operand, span)
    return operators.dereference(code, symbol, operand, span)


def _address(code: Emitter, node: Node) -> Term:
    span = node.coord
    if _names_a_field(node.expr, code.scope):
        unsupported("pointers to members", span)
    term = evaluate(code, node.expr, wants_lvalue=True)
    if isinstance(term, function_pointers.FunctionName):
        return term
    is_object = isinstance(term.type, c.Structure) and term.type.record.is_complete
    if is_object and (found := _overloaded(code, "&", term, [], span)):
        return found
    if isinstance(term.type, varying_arrays.VaryingArray) and term.type.count:
        unsupported("addresses of whole arrays of varying length", span, "leave out the `&`")
    if not isinstance(term, Lvalue) or term.is_temporary:
        fail("type", "this is a value and not an object, so it has no address", term.span)
    host_constants.check_address(code, term.address, term.span)
    return lvalues.address_of(code, term, span)


def _increment(code: Emitter, node: Node) -> Term:
    """`++` or `--`. pycparser spells the postfix forms `p++` and `p--`."""
    symbol, is_postfix, span = node.op[-2:], node.op[0] == "p", node.coord
    term, one = evaluate(code, node.expr, wants_lvalue=True), Rvalue(c.INT, Constant(ir.I32, 1), span)
    if found := _overloaded(code, symbol, term, [one] if is_postfix else [], span):
        return found
    lvalue = _modifiable(term)
    old = lvalues.read(code, lvalue)
    if isinstance(old.type, c.Structure) or old.type == c.BOOL:
        operators.refuse(symbol, span, old)
    new = operators.binary(code, symbol[0], old, one, span)
    stored = lvalues.write(code, lvalue, conversions.implicit(code, new, lvalue.type))
    return old if is_postfix else stored


def _size_or_alignment(code: Emitter, node: Node) -> Term:
    is_size, span = node.op == "sizeof", node.coord
    if isinstance(node.expr, c_ast.Typename):
        type = varying_arrays.type_of(code, node.expr) or declarators.type_of(node.expr, code.scope)
    else:
        type = type_of(node.expr, code.scope)
    if isinstance(type, varying_arrays.VaryingArray) and type.count and is_size:
        return varying_arrays.size_of(code, type, span)
    type = type.target if isinstance(type, c.ReferenceTo) else type
    size = declarators.size_of(type, span)
    return Rvalue(c.UNSIGNED_LONG, Constant(ir.U64, size if is_size else type.ir.alignment), span)


def _names_a_field(node: Node, scope: Scope) -> bool:
    """Whether it is `S::x`."""
    is_qualified = isinstance(node, c_ast.ID) and len(parts_of(node.name)) > 1
    return is_qualified and isinstance(scope.find(node.name, span=node.coord), DataMember)


def _overloaded(code: Emitter, symbol: str, target: Term, others: list[Rvalue], span: Span) -> Term | None:
    """The call of an overloaded operator that may change `target`. If there is none, `target` is not read."""
    if not any(c.is_class_or_enum(operand.type) for operand in (target, *others)):
        return None
    first = lvalues.with_origin(code, target)
    found = calls.operator(code, symbol, [first, *others], span)
    if not found and first.origin:
        lvalues.unread(code, first)
    return found


def _modifiable(term: Term) -> Lvalue:
    """The term, after checking that it can be assigned to."""
    if not isinstance(term, Lvalue) or term.is_temporary:
        fail("type", "this is a value and not a variable, so it cannot be changed", term.span)
    if isinstance(term.type, c.ArrayOf):
        fail("type", "an array cannot be assigned as a whole", term.span)
    if term.type.const:
        fail("type", f"this is a `{term.type}`, so it cannot be changed", term.span)
    root = root_of(term.address)
    if isinstance(root, Variable) and root.space == "constant":
        fail("type", f"`{root.name}` is `__constant__`, so only the host can change it", term.span)
    return term


def _assignment(code: Emitter, node: Node) -> Term:
    """Lower `=` or an operator such as `+=`. As in C++17, the right side is evaluated first."""
    if isinstance(node.lvalue, c_ast.BinaryOp):  # With an unknown type, `half *p = ...` reads as a product.
        _modifiable(evaluate(code, node.lvalue))
    if isinstance(node.rvalue, c_ast.InitList):
        type = type_of(node.lvalue, code.scope).plain
        is_short = isinstance(type, c.Structure) and type.record.read_scope and len(node.rvalue.exprs) < 2
        if is_short and (record := c.record_within(type)) and objects.assigns_numbers(record, node.coord):
            overloads.refuse_braces(node.rvalue.coord)
        right = lvalues.read(code, initialisers.construct(code, type, node.rvalue))
    else:
        right = value(code, node.rvalue)
    target = evaluate(code, node.lvalue, wants_lvalue=True)
    record = target.type.record if isinstance(target.type, c.Structure) else None
    is_copy = node.op == "=" and right.type.plain == target.type.plain
    if record and is_copy and not (record.has_own_assignment and objects.declares_assignment(record, right)):
        access.check_copy(code.scope, right, ASSIGNMENT)
    elif found := _overloaded(code, node.op, target, [right], node.coord):
        return found
    if record and isinstance(target, Lvalue) and access.in_immediate_context(code.scope):
        target = replace(target, is_temporary=False)  # `operator=` can be called on a temporary.
    lvalue = _modifiable(target)
    if node.op != "=":
        right = objects.as_built_in(code, right)
        right = operators.binary(code, node.op[:-1], lvalues.read(code, lvalue), right, node.coord)
    elif record and record.has_own_assignment:
        objects.assign_parts(code, lvalue, lvalues.object_of(conversions.implicit(code, right, lvalue.type)))
        return lvalue
    return lvalues.write(code, lvalue, conversions.implicit(code, right, lvalue.type))


def _logical(code: Emitter, node: Node) -> Term:
    """Lower `&&` or `||` to an `if`, which evaluates the right side only when it is needed."""
    span = node.coord
    first = value(code, node.left)
    with code.region(span) as rest:
        second = value(code, node.right)
    if calls.operator_for(code, node.op, [first, second], span):  # Then both sides are always evaluated.
        code.ops += rest.ops
        return calls.operator(code, node.op, [first, second], span) or nothing(span)
    left = conversions.to_bool(code, first)
    with code.inside(rest):
        right = conversions.to_bool(code, second)
    branches = [(Region(), TRUE), (rest, right)] if node.op == "||" else [(rest, right), (Region(), FALSE)]
    return Rvalue(c.BOOL, _choose(code, left, branches, span), span)


def _choose(code: Emitter, test: Operand, branches: list[tuple[Region, Operand]], span: Span) -> Operand:
    """An `if` that gives the operand of the branch taken."""
    if isinstance(test, Constant):
        region, operand = branches[0 if test.value else 1]
        code.ops += region.ops
        return operand
    code.at(span)
    regions, type = [region for region, _ in branches], branches[0][1].type
    if type is ir.VOID:
        code.emit("if", test, regions=regions)
        return branches[0][1]
    for region, operand in branches:
        with code.inside(region):
            code.emit("yield", operand)
    return code.value("if", type, test, regions=regions)


def _conditional(code: Emitter, node: Node, wants_lvalue: bool) -> Term:
    """Lower `?:` to an `if` that gives a value or, if an lvalue is wanted, an address ([expr.cond])."""
    span, test = node.coord, condition(code, node.cond)
    with code.region(span) as first:
        left = evaluate(code, node.iftrue, wants_lvalue)
    with code.region(span) as second:
        right = evaluate(code, node.iffalse, wants_lvalue)
    wants_lvalue |= c.keeps_its_address(left.type)  # A copy of it would be noticed.
    if wants_lvalue and isinstance(left, Lvalue) and isinstance(right, Lvalue) and _are_alike(left, right):
        if left.bits or right.bits:
            unsupported("assignments to a choice of bit-fields", span)
        address = _choose(code, test, [(first, left.address), (second, right.address)], span)
        type = left.type.qualified(right.type.const, right.type.volatile)
        return Lvalue(type, address, span, is_temporary=left.is_xvalue, is_xvalue=left.is_xvalue)
    with code.inside(first):
        left = lvalues.with_origin(code, left)
    with code.inside(second):
        right = lvalues.with_origin(code, right)
    shared = _type_of_bit_fields(left, right) or _type_of_choice(left, right)
    type = shared or operators.refuse("?:", span, left, right)
    result = code.temporary(type, span) if isinstance(type, c.Structure) else None
    branches = []
    for region, branch in ((first, left), (second, right)):
        with code.inside(region):
            if result:
                lvalues.elide_copy(code, result, initialisers.converted(code, branch, type))
            given = nothing(span) if result or c.is_void(type) else conversions.implicit(code, branch, type)
        branches.append((region, given.operand))
    chosen = _choose(code, test, branches, span)
    return result or Rvalue(type, chosen, span)


def _are_alike(left: Lvalue, right: Lvalue) -> bool:
    """Whether `?:` chooses one of them. With a temporary on either side, it makes a new object."""
    has_temporary = any(side.is_temporary and not side.is_xvalue for side in (left, right))
    return left.type.plain == right.type.plain and left.is_xvalue == right.is_xvalue and not has_temporary


def _type_of_bit_fields(left: Rvalue, right: Rvalue) -> c.CType | None:
    """The type of a `?:` between two bit-fields.

    In nvcc and g++, a choice of two that are declared with one type has that type, and not `int`.
    """
    if not (left.origin and left.origin.bits and right.origin and right.origin.bits):
        return None
    return left.origin.type.plain if left.origin.type.plain == right.origin.type.plain else None


def _type_of_choice(left: Rvalue, right: Rvalue) -> c.CType | None:
    """The type that both sides of a `?:` convert to, if there is one."""
    if left.type.plain == right.type.plain:
        return left.type.plain
    if c.is_number(left.type) and c.is_number(right.type):
        return c.common_type(left.type, right.type)
    if isinstance(left.type, c.Structure) or isinstance(right.type, c.Structure):
        for source, target in ((right, left), (left, right)):
            if conversions.rank_of(source, target.type):
                return target.type.plain
    return function_pointers.common_type(left, right) or operators.common_pointer(left, right)
