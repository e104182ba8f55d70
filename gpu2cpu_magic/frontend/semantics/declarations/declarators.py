"""From the syntax of a declaration to the type that it gives ([dcl.meaning]).

pycparser has already turned a declarator inside out, so that `int *a[4]` reads "array of pointer to int":

    ArrayDecl(dim=4) ─ PtrDecl ─ TypeDecl(a) ─ IdentifierType(int)
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pycparser import c_ast

from ....diagnostics import Span
from ....ir import types as ir
from ...errors import DEEPEST_TYPE, LARGEST_TYPE, fail, ill_formed, unsupported
from ...syntax import nodes
from ...syntax.declaration_parser import attributes_of
from ...syntax.heads import QUALIFIERS
from ...syntax.nodes import AttributeSpecifier, Node
from ...syntax.parser import parse_expression, parse_type
from ...text.tokens import Tokens
from ...text.vocabulary import NUMBER_WORDS
from .. import c_types as c
from .. import tree
from ..classes import records
from ..conversions import lists
from ..entities import Template
from ..expressions import analyse, constants
from ..names.scopes import Scope
from ..templates import deduction, packs
from ..templates.patterns import AUTO, NON_DEDUCED, Dependent, DependentArray, is_dependent
from . import enums, signatures

DECLARATORS = (c_ast.TypeDecl, c_ast.PtrDecl, c_ast.ArrayDecl, c_ast.FuncDecl)
TAGGED = (c_ast.Struct, c_ast.Union, c_ast.Enum)
DECLTYPE_AUTO = "decltype(auto)"
LARGEST_USEFUL_ALIGNMENT = 16  # What `aligned` means with no argument.


def _spellings() -> dict[tuple[str, ...], c.Basic]:
    """The type for each way to spell a number's type. Its words may come in any order, so keys are sorted."""
    one_word = (c.VOID, c.BOOL, c.FLOAT, c.DOUBLE, c.LONG_DOUBLE, *c.WIDE_CHARACTERS)
    table = {type.name: type for type in one_word}
    for signed, unsigned in c.WITHOUT_SIGN.items():
        size = signed.name.removesuffix("int")
        for words in (size,) if signed in (c.CHAR, c.INT128) else (size, f"{size} int"):
            table |= {words: signed, f"signed {words}": signed, f"unsigned {words}": unsigned}
    table |= {"signed char": c.SIGNED_CHAR, "__int128_t": c.INT128, "__uint128_t": c.UNSIGNED_INT128}
    return {tuple(sorted(words.split())): type for words, type in table.items()}


NUMBER_TYPES = _spellings()


def number_type(spelling: str) -> c.Basic:
    return NUMBER_TYPES[tuple(sorted(spelling.split()))]


def specifier_of(node: Node) -> Node:
    """What a declaration starts with: the `int` of `int *a[4]`, or of `auto f() -> int`."""
    while isinstance(node, (c_ast.Decl, c_ast.Typedef, c_ast.Typename, nodes.Parameter, *DECLARATORS)):
        node = _trailing_type(node) or node.type
    return node


def _trailing_type(node: Node) -> Node | None:
    attributes = node.attributes if isinstance(node, c_ast.FuncDecl) else ()
    return next((attribute.argument for attribute in attributes if attribute.name == "returns"), None)


def is_auto(node: Node) -> bool:
    return getattr(specifier_of(node), "names", None) in (["auto"], [DECLTYPE_AUTO])


def template_named(node: Node, scope: Scope) -> Template | None:
    """The class template that a declaration names with no arguments, which must then be deduced."""
    words: list[str] = getattr(specifier_of(node), "names", [])
    found = scope.find(words[0], kind_only=True) if len(words) == 1 and words[0] not in NUMBER_WORDS else None
    return found if isinstance(found, Template) else None


def type_of(node: Node, scope: Scope, auto: c.CType | None = None) -> c.CType:
    """The type that a declaration, or a part of one, gives. `auto` is what that word stands for."""
    match node:
        case c_ast.TypeDecl():
            return _qualified(type_of(node.type, scope, auto), node.quals)
        case c_ast.IdentifierType():
            return _named_type(node.names, scope, node.coord, auto)
        case c_ast.Decl() if "constexpr" in node.quals:
            return type_of(node.type, scope, auto).qualified(const=True)
        case c_ast.Decl() | c_ast.Typedef() | c_ast.Typename() | nodes.Parameter():
            return type_of(node.type, scope, auto)
        case c_ast.PtrDecl() if node.quals[-1] != "*":
            if c.is_void(target := type_of(node.type, scope, auto)):
                ill_formed("nothing can refer to `void`", node.coord)
            return c.reference_to(target, is_rvalue=node.quals[-1] == "&&")
        case c_ast.PtrDecl() if isinstance(star := node.quals[-1], nodes.MemberStar):
            pointer = _member_pointer(star.owner, type_of(node.type, scope, auto), scope, node.coord)
            return _qualified(pointer, node.quals)
        case c_ast.PtrDecl():
            return _qualified(pointer_to(type_of(node.type, scope, auto), node.coord), node.quals)
        case c_ast.ArrayDecl():
            return _array(type_of(node.type, scope, auto), node, scope)
        case c_ast.FuncDecl():
            signature = signatures.read_parameters(node, scope)
            returns = type_of(_trailing_type(node) or node.type, signature.scope, auto)
            returns = signatures.as_result(returns, node.coord)
            is_noexcept = _is_noexcept(node, signature.scope)
            written = {attribute.name for attribute in node.attributes}
            suffix = tuple(word for word in QUALIFIERS if word in written)
            return c.FunctionType(returns, signature.types, signature.is_variadic, is_noexcept, suffix)
    return tagged_type(node, scope)


def _is_noexcept(function: Node, scope: Scope) -> bool:
    for attribute in function.attributes:
        if attribute.name == "noexcept":
            condition = attribute.argument
            if condition and scope.depends(condition.tokens):
                unsupported("function types whose `noexcept` must be deduced", condition.coord)
            return not condition or constants.holds(condition, scope, "the condition of `noexcept`")
    return False


def type_in(tokens: Tokens, scope: Scope, auto: c.CType | None = None) -> c.CType:
    """The type that these tokens spell."""
    node = parse_type(tokens, scope)
    if node is None:
        # It may name what is missing.
        analyse.expression(parse_expression(tokens, scope), scope.unevaluated())
        ill_formed("this is not a type", tokens[0].span)
    return type_of(node, scope, auto)


def _qualified(type: c.CType, words: list[str] | None) -> c.CType:
    return type.qualified("const" in words, "volatile" in words) if words else type


def _named_type(words: list[str], scope: Scope, span: Span, auto: c.CType | None) -> c.CType:
    if words in (["auto"], [DECLTYPE_AUTO]):
        return auto or unsupported("`auto` parameters and members", span)
    if len(words) > 1 or words[0] in NUMBER_WORDS:
        known = NUMBER_TYPES.get(tuple(sorted(words)))
        return known or fail("syntax", f"`{' '.join(words)}` is not a type", span)
    entity = scope.require(words[0], span)
    if isinstance(entity, Template) and entity.is_type:
        return auto or ill_formed(f"`{words[0]}` is a template", span, f"write `{words[0]}<...>`")
    return entity if isinstance(entity, c.CType) else ill_formed(f"`{words[0]}` is not a type", span)


# ---- Pointers and arrays


def pointer_to(target: c.CType, span: Span) -> c.PointerTo:
    if isinstance(target, c.FunctionType) and target.suffix:
        ill_formed(f"only a pointer to a member can point to a `{target}`", span)
    return c.PointerTo(_as_element(target, span))


def _member_pointer(name: str, target: c.CType, scope: Scope, span: Span) -> c.MemberPointer:
    owner = _named_type([name], scope, span, None)
    if not isinstance(owner, c.Structure | Dependent) or c.is_void(target):
        ill_formed(f"nothing can point to a `{target}` that is a member of `{owner}`", span)
    return c.MemberPointer(owner.plain, _as_element(target, span))


def _as_element(type: c.CType, span: Span) -> c.CType:
    """The type itself, after checking that a pointer or an array may be made of it."""
    if isinstance(type, c.ReferenceTo):
        ill_formed("there can be no pointer to a reference, nor an array of them", span)
    inner, depth = type, 0
    while isinstance(inner, c.PointerTo | c.ArrayOf):
        inner = inner.target if isinstance(inner, c.PointerTo) else inner.element
        depth += 1
    if depth >= DEEPEST_TYPE:
        fail("limit", f"a type may have at most {DEEPEST_TYPE} levels of pointers and arrays", span)
    return type


def _array(element: c.CType, node: Node, scope: Scope) -> c.CType:
    bound = node.dim
    if bound and scope.depends(bound.tokens):
        named = scope.find_in_blocks(bound.tokens[0].value) if len(bound.tokens) == 1 else None
        return DependentArray(element, 0, named if isinstance(named, Dependent) else NON_DEDUCED).of(element)
    if varying := scope.compilation.dialect.varying_array(element, bound, scope):
        return varying
    if bound is None:
        return array_type(element, 0, node.coord)
    advice = "for a size chosen at launch, use `extern __shared__`"
    count = constants.integer(bound, scope, "the size of an array", advice)
    if count == 0 and scope.compilation.is_substituting:
        ill_formed("an array cannot have 0 elements", bound.coord)
    return array_type(element, count, bound.coord)


def array_type(element: c.CType, count: int, span: Span) -> c.ArrayOf:
    if count < 0:
        ill_formed(f"an array cannot have {count} elements", span)
    if not is_dependent(element) and size_of(_as_element(element, span), span) * count > LARGEST_TYPE:
        fail("limit", f"this array is larger than {LARGEST_TYPE:,} bytes", span)
    return c.array_of(element, count)


def size_of(type: c.CType, span: Span) -> int:
    """The size of a type that must be complete."""
    if (record := c.record_within(type)) and not record.complete():
        ill_formed(f"`{type.plain}` is not defined here, so it can only be pointed to", span)
    if type.ir is ir.VOID or type.ir.size == 0:
        ill_formed(f"`{type}` has no size", span)
    return type.ir.size


def alignment_of(attributes: Sequence[AttributeSpecifier], scope: Scope) -> int:
    """The largest alignment that the attributes ask for, or 0. `alignas` may name types."""
    largest = 0
    for attribute in (attribute for attribute in attributes if attribute.name == "aligned"):
        if attribute.argument is None:
            largest = max(largest, LARGEST_USEFUL_ALIGNMENT)
            continue
        span = attribute.argument.coord
        for tokens, inner in packs.expanded([attribute.argument.tokens], scope):
            if node := parse_type(tokens, inner):
                size_of(type := c.without_reference(type_of(node, inner)), span)
                asked = type.alignment
            else:
                asked = constants.integer(nodes.Unparsed(tokens, span), inner, "an alignment")
            if asked < 0 or asked & (asked - 1) or asked > LARGEST_TYPE:
                fail("type", f"an alignment must be a power of two, not {asked}", span)
            largest = max(largest, asked)
    return largest


def is_packed(attributes: Sequence[AttributeSpecifier]) -> bool:
    return any(attribute.name == "packed" for attribute in attributes)


# ---- Types that come from expressions


def type_of_operand(word: str, tokens: Tokens, scope: Scope) -> c.CType:
    """The type of `decltype(x)`, of GCC's `typeof(x)`, or of `__underlying_type(E)`."""
    if scope.depends(tokens):
        return NON_DEDUCED
    if word == "__underlying_type":
        enumeration = c.enumeration_of(type_in(tokens, scope))
        return enumeration.underlying if enumeration else ill_formed("this is not an enum", tokens[0].span)
    if word != "decltype" and (named := parse_type(tokens, scope)):
        return type_of(named, scope)
    node = parse_expression(tokens, scope)
    expression = analyse.typed(node, scope.unevaluated())
    return decltype(node, expression) if word == "decltype" else expression.type


def decltype(node: Node, expression: tree.Expression) -> c.CType:
    """A name's declared type, or else the type and the category of the expression ([dcl.type.simple])."""
    if type(node) in (c_ast.ID, c_ast.StructRef):
        while isinstance(expression, tree.Binary):  # A static member, after its object.
            expression = expression.right
        if isinstance(expression, tree.Name):
            return expression.variable.declared_type or expression.variable.type
        if isinstance(expression, tree.Member):
            return expression.member.type
        return expression.type
    return tree.declared_type(expression)


def deduced(declared: Node, node: Node, value: tree.Expression, scope: Scope) -> c.CType:
    """The type of a declaration such as `const auto *p`, when a `node` of this value initialises it."""
    if specifier_of(declared).names == [DECLTYPE_AUTO]:
        return type_of(declared, scope, decltype(node, value))
    auto = lists.list_of(AUTO, scope, value.span) if isinstance(value, tree.BracedList) else AUTO
    deducer = deduction.Deducer(value.span)
    deducer.from_argument(type_of(declared, scope, auto), value)
    if not isinstance(found := deducer.found.get(AUTO.position), c.CType):
        ill_formed(f"this declaration's `auto` cannot be deduced from a `{value.type}`", value.span)
    return type_of(declared, scope, found if auto is AUTO else lists.list_of(found, scope, value.span))


# ---- Typedefs and tags


def aliased_type(node: Node, scope: Scope) -> c.CType:
    """The type that a typedef names. Unlike a variable's, its alignment may be less than the natural one."""
    type = type_of(node, scope)
    alignment = alignment_of(attributes_of(node), scope)
    return replace(type, asked_alignment=alignment) if alignment else type


def declare_typedef(node: Node, scope: Scope) -> None:
    define_tags(node, scope)
    scope.declare(node.name, aliased_type(node, scope), node.coord)


def define_tags(node: Node, scope: Scope) -> None:
    """Take from a declaration only the struct or enum that it starts with."""
    if isinstance(specifier := specifier_of(node), TAGGED):
        is_alias = isinstance(node, c_ast.Typedef) and isinstance(node.type, c_ast.TypeDecl)
        tagged_type(specifier, scope, alias=node.name if is_alias else "")


def tagged_type(node: Node, scope: Scope, alias: str = "") -> c.CType:
    """The type that `struct S`, `union U` or `enum E` names or defines.

    `alias` is the typedef name that a nameless definition goes by.
    """
    if node in scope.types:
        return scope.types[node]
    is_enum = isinstance(node, c_ast.Enum)
    if is_enum and node.values is not None:
        return enums.define(node, scope, node.name or alias)
    if not is_enum and node.decls is not None:
        return records.define(node, scope, node.name or alias)
    if found := scope.find_tag(node.name):
        return found
    if is_enum and not (node.underlying_type or node.attributes):
        fail("undeclared", f"`enum {node.name}` is not defined", node.coord)
    return enums.define(node, scope, node.name) if is_enum else forward_declare(node.name, scope)


def forward_declare(name: str, scope: Scope) -> c.Structure:
    """A new incomplete struct, as `struct S;` declares."""
    struct = ir.Struct(scope.compilation.unique("struct", c.as_word(name) or "anonymous"))
    type = c.Structure(c.Record(name or "(anonymous)", struct))
    if name:
        scope.tags[name] = type
    return type


def define_opaque_enum(node: Node, scope: Scope) -> None:
    """Define an enum that has no list of enumerators, as in `enum class Id : int;`."""
    if (specifier := specifier_of(node)).underlying_type or specifier.attributes:
        enums.define(specifier, scope, specifier.name)
