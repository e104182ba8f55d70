"""From the syntax of a declaration to the type that it gives ([dcl.meaning]).

pycparser has already turned a declarator inside out, so that `int *a[4]` reads "array of pointer to int":

    ArrayDecl(dim=4) ─ PtrDecl ─ TypeDecl(a) ─ IdentifierType(int)
"""

from pycparser import c_ast

from ...diagnostics import Span
from ...ir import types as ir
from ..c99 import varying_arrays
from ..errors import DEEPEST_TYPE, LARGEST_TYPE, fail, unsupported
from ..lowering import constants, expressions
from ..lowering.emitter import Emitter, Lvalue, Rvalue
from ..syntax.nodes import Node
from ..syntax.parser import parse_type
from ..syntax.vocabulary import NUMBER_WORDS
from ..text.tokens import Tokens
from . import access, records, signatures
from . import c_types as c
from .scopes import Functions, Object, Scope, Template
from .templates import deduction

DECLARATORS = (c_ast.TypeDecl, c_ast.PtrDecl, c_ast.ArrayDecl, c_ast.FuncDecl)
TAGGED = (c_ast.Struct, c_ast.Union, c_ast.Enum)


def _spellings() -> dict[tuple[str, ...], c.Basic]:
    """The type for each way to spell a number's type. Its words may come in any order, so keys are sorted."""
    table = {type.name: type for type in (c.VOID, c.BOOL, c.FLOAT, c.DOUBLE, c.LONG_DOUBLE)}
    for signed, unsigned in c.WITHOUT_SIGN.items():
        size = signed.name.removesuffix("int")
        for words in (size,) if signed is c.CHAR else (size, f"{size} int"):
            table |= {words: signed, f"signed {words}": signed, f"unsigned {words}": unsigned}
    table["signed char"] = c.SIGNED_CHAR
    return {tuple(sorted(words.split())): type for words, type in table.items()}


NUMBER_TYPES = _spellings()


def number_type(spelling: str) -> c.Basic:
    return NUMBER_TYPES[tuple(sorted(spelling.split()))]


def specifier_of(node: Node) -> Node:
    """What a declaration starts with: the `int` of `int *a[4]`."""
    while isinstance(node, (c_ast.Decl, c_ast.Typedef, c_ast.Typename, *DECLARATORS)):
        node = node.type
    return node


def is_auto(node: Node) -> bool:
    return getattr(specifier_of(node), "names", None) == ["auto"]


def type_of(node: Node, scope: Scope, auto: c.CType | None = None) -> c.CType:
    """The type that a declaration, or a part of one, gives. `auto` is what that word stands for."""
    match node:
        case c_ast.Decl() if "constexpr" in node.quals:
            return type_of(node.type, scope, auto).qualified(const=True)
        case c_ast.Decl() | c_ast.Typedef() | c_ast.Typename():
            return type_of(node.type, scope, auto)
        case c_ast.TypeDecl():
            return _qualified(type_of(node.type, scope, auto), node.quals)
        case c_ast.PtrDecl() if deduction.is_reference(node):
            target, is_rvalue = type_of(node.type, scope, auto), "&&" in node.quals
            if isinstance(target, c.FunctionType):  # The two are used alike.
                return c.FunctionPointer(target, const=True)
            if isinstance(target, c.ReferenceTo):
                return c.ReferenceTo(target.target, target.is_rvalue and is_rvalue)
            if c.is_void(target):
                fail("type", "nothing can refer to `void`", node.coord)
            return c.ReferenceTo(target, is_rvalue)
        case c_ast.PtrDecl():
            target = _as_element(type_of(node.type, scope, auto), node.coord)
            return _qualified(c.pointer_to(target), node.quals)
        case c_ast.ArrayDecl():
            count = 0 if node.dim is None else constants.array_size(node.dim, scope)
            if count == 0 and node.dim and access.in_immediate_context(scope):
                fail("type", "an array cannot have 0 elements", node.dim.coord)
            return array_type(type_of(node.type, scope), count, (node.dim or node).coord)
        case c_ast.FuncDecl():
            nodes = signatures.parameters_in(node)
            parameters = (parameter_type(parameter, scope).plain for parameter in nodes)
            return c.FunctionType(c.as_result(type_of(node.type, scope, auto)), tuple(parameters))
        case c_ast.IdentifierType(names=["auto"]):
            return auto or unsupported("`auto` parameters and members", node.coord)
        case c_ast.IdentifierType():
            return _named_type(node.names, scope, node.coord)
        case c_ast.TypeOf():
            return _type_of_expression(node, scope)
    return records.tagged_type(node, scope)


def type_in(tokens: Tokens, scope: Scope, auto: c.CType | None = None) -> c.CType:
    """The type that these tokens spell."""
    node = parse_type(tokens, scope) or scope.refuse(tokens[-1].value, tokens[-1].span)
    return type_of(node, scope, auto)


def _qualified(type: c.CType, words: list[str] | None) -> c.CType:
    return type.qualified("const" in words, "volatile" in words) if words else type


def _as_element(type: c.CType, span: Span) -> c.CType:
    """The type itself, after checking that a pointer or an array may be made of it."""
    if isinstance(type, c.ReferenceTo):
        fail("type", "there can be no pointer to a reference, nor an array of them", span)
    inner: c.CType = type
    depth = 0
    while isinstance(inner, c.PointerTo | c.ArrayOf):
        inner = inner.target if isinstance(inner, c.PointerTo) else inner.element
        depth += 1
    if depth >= DEEPEST_TYPE:
        fail("limit", f"a type may have at most {DEEPEST_TYPE} levels of pointers and arrays", span)
    return type


def array_type(element: c.CType, count: int, span: Span) -> c.ArrayOf:
    if count < 0:
        fail("type", f"an array cannot have {count} elements", span)
    if size_of(_as_element(element, span), span) * count > LARGEST_TYPE:
        fail("limit", f"this array is larger than {LARGEST_TYPE:,} bytes", span)
    return c.array_of(element, count)


def size_of(type: c.CType, span: Span) -> int:
    """The size of a type that must be complete."""
    if isinstance(type, c.Structure) and not type.record.complete():
        fail("type", f"`{type.plain}` is not defined here, so it can only be pointed to", span)
    if c.is_void(type) or type.ir.size == 0:
        fail("type", f"`{type}` has no size", span)
    return type.ir.size


def _named_type(words: list[str], scope: Scope, span: Span) -> c.CType:
    if len(words) == 1 and words[0] not in NUMBER_WORDS:
        entity = scope.require(words[0], span)
        if isinstance(entity, Template) and entity.is_type:
            unsupported("class templates without their arguments", span, f"write `{words[0]}<...>`")
        return entity if isinstance(entity, c.CType) else fail("type", f"`{words[0]}` is not a type", span)
    type = NUMBER_TYPES.get(tuple(sorted(words)))
    return type or fail("syntax", f"`{' '.join(words)}` is not a type", span)


def _type_of_expression(node: Node, scope: Scope) -> c.CType:
    """The type of `decltype(x)` ([dcl.type.simple]), or of GCC's `typeof(x)`."""
    if isinstance(node.expr, c_ast.Typename):
        if is_auto(node.expr):
            unsupported("uses of `decltype(auto)`", node.coord)
        if node.op == "decltype" and access.in_immediate_context(scope):
            fail("type", "`decltype` takes a value, and this is a type", node.coord)
        return type_of(node.expr, scope)
    term = expressions.evaluate(Emitter(scope, is_unevaluated=True), node.expr, wants_lvalue=True)
    named = scope.find(node.expr.name) if isinstance(node.expr, c_ast.ID) else None
    if isinstance(named, Functions) and isinstance(term.type, c.FunctionPointer):
        return term.type.target
    if node.op != "decltype" or not isinstance(term, Lvalue):
        return term.type
    text = node.expr.coord.text
    if isinstance(node.expr, c_ast.ID | c_ast.StructRef) and (text[:1], text[-1:]) != ("(", ")"):
        return named.type if isinstance(named, Object) else term.declared_type or term.type
    if term.is_temporary and not term.is_xvalue:
        return term.type
    return c.ReferenceTo(term.type, is_rvalue=term.is_xvalue)


def deduced(node: Node, value: Rvalue, scope: Scope) -> c.CType:
    """The type of `const auto *p`, when it is given that value."""
    deducer = deduction.Deducer([], scope, ["auto"])
    deducer.from_value(node, value)
    if not isinstance(found := deducer.found.get("auto"), c.CType):
        fail("type", f"this declaration's `auto` cannot be deduced from a `{value.type}`", value.span)
    return type_of(node.type, scope, found).qualified(const="constexpr" in getattr(node, "quals", ()))


def parameter_type(node: Node, scope: Scope) -> c.CType:
    """A parameter's type. A function or an array is passed as a pointer, whatever its size."""
    if scope.compilation.is_c and (flat := varying_arrays.flat_parameter(node, scope)):
        return flat
    if isinstance(node.type, c_ast.ArrayDecl):
        return c.PointerTo(type_of(node.type.type, scope))
    type = type_of(node, scope)
    if isinstance(type, c.FunctionType):
        return c.FunctionPointer(type)
    return c.PointerTo(type.element) if isinstance(type, c.ArrayOf) else type


def declare_typedef(node: Node, scope: Scope) -> None:
    if isinstance(node.type, c_ast.TypeDecl) and isinstance(node.type.type, TAGGED):
        records.tagged_type(node.type.type, scope, alias=node.name)
    scope.declare(node.name, type_of(node, scope), node.coord)


def define_tags(node: Node, scope: Scope) -> None:
    """Take from a declaration only the struct or enum that it starts with."""
    if isinstance(specifier := specifier_of(node), TAGGED):
        is_alias = isinstance(node, c_ast.Typedef) and isinstance(node.type, c_ast.TypeDecl)
        records.tagged_type(specifier, scope, alias=node.name if is_alias else "")


def forward_declare(name: str, scope: Scope) -> c.Structure:
    """A new incomplete struct, as `struct S;` declares."""
    struct = ir.Struct(scope.compilation.unique("struct", c.as_word(name) or "anonymous"))
    type = c.Structure(c.Record(name or "(anonymous)", False, struct))
    if name:
        scope.tags[name] = type
    return type
