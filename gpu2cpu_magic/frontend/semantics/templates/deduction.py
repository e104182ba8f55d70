"""Template argument deduction ([temp.deduct.call]): what a template's parameters, or `auto`, stand for.

It walks the syntax of a declaration beside the type that the declaration is to take:

    const Vec<T, N> *      against      const Vec<float, 4> *      gives T = float, N = 4

What it finds is only a proposal: the declaration is then read with those arguments, and must accept the type
in the usual way.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pycparser import c_ast

from ....ir.nodes import Constant
from ...lowering.callees import function_pointers
from ...lowering.emitter import Rvalue
from ...syntax.names import LongName, Part, parts_of
from ...syntax.nodes import Node
from ...syntax.parser import parse_head, parse_type
from ...text.tokens import Tokens
from .. import c_types as c
from .. import signatures
from ..scopes import Enumerator, Scope, Template, TemplateArgument
from . import instantiation

if TYPE_CHECKING:
    from .instantiation import TemplateParameter


class Mismatch(Exception):
    """Deduction has failed, for the reason given."""


def is_reference(node: Node) -> bool:
    return isinstance(node, c_ast.PtrDecl) and not {"&", "&&"}.isdisjoint(node.quals)


class Deducer:
    """Collects in `found` an argument for each of the `open` names.

    `scope` serves to parse the declaration, as it knows which of the parameters are types.
    """

    def __init__(
        self, parameters: Sequence[TemplateParameter], outer: Scope, names: Sequence[str] = ()
    ) -> None:
        self.scope = instantiation.placeholders(parameters, outer)
        self.found: dict[str, TemplateArgument] = {}
        self.open = {*self.scope.names, *names}

    def from_value(self, node: Node, value: Rvalue) -> None:
        """Deduce from a parameter or a variable that is given this value."""
        node, lvalue = node.type, value.origin
        if isinstance(node, c_ast.ArrayDecl) and isinstance(value.type, c.PointerTo):
            return self.from_type(node.type, value.type.target)
        if isinstance(value.type, function_pointers.Overloaded):
            return None
        if isinstance(node, c_ast.FuncDecl) and isinstance(value.type, c.FunctionPointer):
            return self.from_type(node, value.type.target)
        if not is_reference(node) or isinstance(node.type, c_ast.FuncDecl):
            return self.from_type(node, (lvalue.type if lvalue and lvalue.bits else value.type).plain)
        type = lvalue.type if lvalue else value.type
        is_forwarding = "&&" in node.quals and isinstance(node.type, c_ast.TypeDecl) and not node.type.quals
        is_lvalue = lvalue and not lvalue.is_temporary
        return self.from_type(node.type, c.ReferenceTo(type) if is_forwarding and is_lvalue else type)

    def from_type(self, node: Node, type: c.CType) -> None:
        """Deduce from a declarator that is to have this type ([temp.deduct.type])."""
        match node, type:
            case c_ast.Typename(), _:
                self.from_type(node.type, type)
            case c_ast.PtrDecl(), c.PointerTo(target) | c.ReferenceTo(target) | c.FunctionPointer(target):
                self.from_type(node.type, target)
            case c_ast.FuncDecl(), c.FunctionType(returns, parameters):
                self.from_type(node.type, returns)
                for parameter, passed in zip(signatures.parameters_in(node), parameters, strict=False):
                    self.from_type(parameter.type, passed)
            case c_ast.ArrayDecl(), c.ArrayOf(element, count):
                if isinstance(node.dim, c_ast.ID) and count:
                    self._propose(node.dim.name, Enumerator(c.LONG, Constant(c.LONG.ir, count)))
                self.from_type(node.type, element)
            case c_ast.TypeDecl(type=c_ast.IdentifierType(names=[name])), _:
                # `const T` against `const int` leaves `int` for T.
                written = node.quals or ()
                const = type.const and "const" not in written
                volatile = type.volatile and "volatile" not in written
                self._from_name(name, type.plain.qualified(const, volatile))

    def from_argument(self, tokens: Tokens, argument: TemplateArgument) -> None:
        """Deduce from a template's argument as it is written, and what it is to be."""
        if len(tokens) == 1:
            self._propose(tokens[0].value, argument)
        elif isinstance(argument, c.CType) and (node := parse_type(tokens, self.scope)):
            is_qualified = isinstance(node.type, c_ast.TypeDecl) and node.type.quals
            if is_qualified and isinstance(argument, c.ReferenceTo | c.FunctionType):
                raise Mismatch(f"`{argument}` is neither `const` nor `volatile`")
            self.from_type(node, argument)

    def _from_name(self, name: str, type: c.CType) -> None:
        """Deduce from a type's name, such as `T` or `Vec<T, N>`. The second also matches a base."""
        *owners, (word, pattern) = parts_of(name)
        if pattern is None:
            return self._propose(name, type)
        takes_template = not owners and word in self.scope.names
        is_plain = not takes_template and all(owner.arguments is None for owner in owners)
        found = self.scope.find(LongName([*owners, Part(word)]), kind_only=True) if is_plain else None
        if isinstance(found, Template):
            self._from_alias(found, pattern, type)
        for record in c.class_and_bases(type):
            if record.template and (record.template.name == word or takes_template):
                self._propose(word, record.template)
                for tokens, argument in zip(pattern, record.arguments, strict=False):
                    self.from_argument(tokens, argument)
                break
        return None

    def _from_alias(self, template: Template, pattern: Sequence[Tokens], type: c.CType) -> None:
        """Deduce through an alias template: first its own parameters, and then ours from those."""
        alias, parameters = instantiation.primary_of(template)
        if not alias.is_alias:
            return
        inner = Deducer(parameters, template.home.at(alias))
        inner.from_type(parse_head(alias, inner.scope)[0].type, type)
        for tokens, parameter in zip(pattern, parameters, strict=False):
            if argument := inner.found.get(parameter.name):
                self.from_argument(tokens, argument)

    def _propose(self, name: str, argument: TemplateArgument) -> None:
        if name not in self.open:
            return
        if not is_same(earlier := self.found.setdefault(name, argument), argument):
            raise Mismatch(f"`{name}` would be both `{_value_of(earlier)}` and `{_value_of(argument)}`")


def is_same(first: TemplateArgument, second: TemplateArgument) -> bool:
    """Whether two arguments agree. Numbers do if their values do, whatever their types."""
    return _value_of(first) == _value_of(second)


def _value_of(argument: TemplateArgument) -> object:
    return argument.value.value if isinstance(argument, Enumerator) else argument
