"""The grammar of CUDA C++, as changes to pycparser's recursive-descent parser of C.

This file has the entries and the statements. `declaration_parser.py` and `expression_parser.py` have the
rest. Each `_parse_` method stands under its rule. In a rule, "C's" means the alternatives that pycparser
already has, and `...` is a run of tokens that is skipped or kept for later.

What a name means decides how the tokens around it are grouped. So a function is parsed one statement at a
time, each after the declarations before it have been understood.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pycparser import c_ast

from ..text.tokens import Token, Tokens, after, joined, outside_brackets, tokens_at, value_at, without_blanks
from . import nodes
from .cursor import NAMES, OuterNames
from .declaration import Declaration
from .declaration_parser import DeclarationParser, unparsed
from .nodes import Node

Item = TypeVar("Item")
AFTER_DECLARATOR = (";", "=", ",", "{", "(", ":")


def parse_head(declaration: Declaration, outer: OuterNames, is_field: bool = False) -> list[Node]:
    """A node for each name that is declared. A function's definition reads as its prototype."""
    if declaration.head:
        tokens = declaration.head.prototype()
    else:
        tokens = declaration.tokens[declaration.start :]
        if declaration.body:
            tokens.append(Token("symbol", ";", declaration.body[0].span))
    parser = Parser(tokens, outer)
    parser.is_function = declaration.is_function
    return (parser._parse_struct_declaration() or []) if is_field else parser._parse_declaration()


def parse_statements(tokens: Tokens, outer: OuterNames) -> Iterator[Node]:
    """The statements and the labels of a body. Each is parsed only when it is asked for."""
    at, end = (1, len(tokens) - 1) if value_at(tokens, 0) == "{" else (0, len(tokens))
    while any(tokens[position].type != "pragma" for position in range(at, end)):
        parser = Parser(tokens, outer, at)
        yield from parser._parse_block_item()
        at = parser.position


# member_initialiser : ID (arguments | '{' ... '}')
def parse_member_initialiser(tokens: Tokens, outer: OuterNames) -> tuple[Node, Node]:
    """The name and the value in one item of a constructor's `: a(1), b{2}`."""
    parser = Parser(tokens, outer)
    return parser._parse_identifier_or_typeid(), parser._parse_any_initializer() or parser.expected("`(`")


def parse_initialiser(tokens: Tokens, outer: OuterNames) -> Node:
    """Parse what follows a variable's name: `= 1`, `(1)` or `{1}`."""
    parser = Parser(tokens, outer)
    initialiser = parser._parse_any_initializer()
    return initialiser if initialiser and parser._peek_type() == "END" else parser.expected("`,`")


def parse_type(tokens: Tokens, outer: OuterNames) -> Node | None:
    """Parse the tokens as a type. None if they are an expression."""
    return Parser(tokens, outer).try_type_name("END")


def parse_expression(tokens: Tokens, outer: OuterNames) -> Node:
    """Parse the tokens as an expression, or as a list in braces."""
    parser = Parser(tokens, outer)
    expression = parser._parse_initializer() if tokens[0].value == "{" else parser._parse_expression()
    return expression if parser._peek_type() == "END" else parser.expected("an operator")


def _end_of_statement(tokens: Tokens, at: int) -> int:
    """The position after the statement that starts here, found with no parsing."""
    while at < len(tokens):
        token, following = tokens[at], value_at(tokens, at + 1)
        if token.value == "{":
            return after(tokens, at)
        if token.value == "if":
            at = _end_of_statement(tokens, after(tokens, at + 2 if following == "constexpr" else at + 1))
            if value_at(tokens, at) != "else":
                return at
            at += 1
        elif token.value in ("for", "while", "switch"):
            at = after(tokens, at + 1)
        elif token.value == "do":
            return _after(";", tokens, _end_of_statement(tokens, at + 1))
        elif token.type in ("pragma", "directive") or token.value == following == "[":
            at = after(tokens, at)
        elif token.value == "case" or following == ":":
            at = _after(":", tokens, at)
        else:
            return _after(";", tokens, at)
    return at


def _after(symbol: str, tokens: Tokens, start: int) -> int:
    """The position after the next such symbol outside brackets, or that of the `}` which comes first."""
    for at in outside_brackets(tokens, start):
        if tokens[at].value in (symbol, "}", ")"):
            return at + (tokens[at].value == symbol)
    return len(tokens)


def _with_single_colons(brackets: Tokens) -> Tokens:
    """Directly inside the brackets of an `asm`, `::` is two colons with an empty section between them."""
    doubled = {at for at in outside_brackets(brackets, 1) if brackets[at].value == "::"}
    cut = (tokens_at(token.span, ":") * 2 if at in doubled else [token] for at, token in enumerate(brackets))
    return [token for tokens in cut for token in tokens]


class Parser(DeclarationParser):
    """pycparser's parser, with the rules that C++ and CUDA add or change."""

    # block_item : declaration | label | statement
    def _parse_block_item(self) -> list[Node]:
        first = self._peek()
        if first.type in NAMES and self._peek_type(2) == "COLON":
            label = c_ast.Label(self._advance().value, None, first.span)
        elif self._accept("CASE"):
            label = c_ast.Case(self._parse_constant_expression(), [], first.span)
            if self._accept("ELLIPSIS"):
                label = nodes.CaseRange(label.expr, self._parse_constant_expression(), first.span)
        elif self._accept("DEFAULT"):
            label = c_ast.Default([], first.span)
        else:
            if self.declares(*AFTER_DECLARATOR):
                return self._parse_declaration()
            return [self._parse_statement()]
        self._expect("COLON")
        return [label]

    # statement : ('#pragma unroll' expression? | directive) statement | '{' ... '}'
    #           | selection_statement | iteration_statement | assembly | C's
    def _parse_statement(self) -> Node:
        first = self._peek()
        if self._accept("UNROLL"):
            count = without_blanks(tokens_at(first.span, first.value.removeprefix("#pragma unroll")))
            return nodes.Unrolled(unparsed(count) if count else None, self._parse_statement(), first.span)
        if isinstance(first.value, nodes.DirectiveText) and self._advance():
            return nodes.Directed(first.value.directive, self._parse_statement(), first.span)
        if first.type == "LBRACE":
            start = self._mark()
            self.take_brackets()
            return nodes.Body(self.given_since(start), first.span)
        return self._parse_assembly() if first.type == "ASM" else super()._parse_statement()

    # assembly : 'asm' 'volatile'? '(' string (':' operands (':' operands (':' strings)?)?)? ')' ';'
    def _parse_assembly(self) -> nodes.Assembly:
        keyword = self._advance()
        while self._peek().value in ("volatile", "__volatile__", "__volatile", "inline"):
            self._advance()
        start = self._mark()
        if self._peek_type() != "LPAREN":
            self.expected("`(`")
        self.take_brackets()
        inner = Parser(_with_single_colons(self.given_since(start)), self.outer)
        inner._expect("LPAREN")
        text = inner._parse_text()
        outputs = inner._parse_section(inner._parse_assembly_operand)
        inputs = inner._parse_section(inner._parse_assembly_operand)
        clobbers = inner._parse_section(inner._parse_text)
        inner._expect("RPAREN")
        span = self.since(keyword)
        self._expect("SEMI")
        return nodes.Assembly(text, outputs, inputs, clobbers, span)

    def _parse_section(self, parse_item: Callable[[], Item]) -> list[Item]:
        """The items after the next `:` of an `asm`, if it has one."""
        items = []
        if self._accept("COLON") and self._peek_type() == "STRING_LITERAL":
            items.append(parse_item())
            while self._accept("COMMA"):
                items.append(parse_item())
        return items

    # operand : string '(' expression ')'
    def _parse_assembly_operand(self) -> nodes.AssemblyOperand:
        return nodes.AssemblyOperand(self._parse_text(), self._parse_in_brackets())

    def _parse_text(self) -> str:
        return str(self._parse_unified_string_literal().value.decode(errors="replace"))

    def _parse_body(self) -> nodes.Body:
        """Pass the statement after a test, without parsing it."""
        tokens = self.take(_end_of_statement(self._given, self.position)) or self.expected("a statement")
        return nodes.Body(tokens, joined(tokens[0].span, tokens[0].span))

    # selection_statement : ('if' 'constexpr'? | 'switch') '(' init_statement? condition ')' statement
    #                       ('else' statement)?
    def _parse_selection_statement(self) -> Node:
        keyword = self._advance()
        is_constexpr = self._peek().value == "constexpr" and self._advance()
        self._expect("LPAREN")
        init = self._parse_init_statement() if self._is_before(";") else []
        condition = self._parse_condition()
        self._expect("RPAREN")
        body = self._parse_body()
        if keyword.type == "SWITCH":
            statement = c_ast.Switch(condition, body, keyword.span)
        else:
            has_else = value_at(self._given, self.position) == "else" and self._advance()
            kind = nodes.ConstexprIf if is_constexpr else c_ast.If
            statement = kind(condition, body, self._parse_body() if has_else else None, keyword.span)
        return nodes.WithInitialiser(init, statement, keyword.span) if init else statement

    def _is_before(self, symbol: str) -> bool:
        """Whether the symbol comes before the end of the brackets that we are in."""
        return value_at(self._given, _after(symbol, self._given, self.position) - 1) == symbol

    # init_statement : declaration | expression_statement
    def _parse_init_statement(self) -> list[Node]:
        if self.declares(*AFTER_DECLARATOR):
            return self._parse_declaration()
        return [self._parse_expression_statement()]

    # condition : specifiers declarator any_initializer | expression
    def _parse_condition(self) -> Node:
        if not self.declares("=", "{"):
            return self._parse_expression()
        variable = self._parse_variable()
        variable.init = self._parse_any_initializer() or self.expected("`=`")
        return variable

    def _parse_variable(self) -> Node:
        specifiers, _, _ = self._parse_declaration_specifiers()
        declarators = [{"decl": self._parse_declarator()}]
        return self._build_declarations(specifiers, declarators, typedef_namespace=True)[0]

    # iteration_statement : 'while' '(' condition ')' statement
    #                     | 'do' statement 'while' '(' expression ')' ';'
    #                     | 'for' '(' init_statement condition? ';' expression? ')' statement | range_for
    def _parse_iteration_statement(self) -> Node:
        keyword = self._advance()
        if keyword.type == "DO":
            body = self._parse_body()
            self._expect("WHILE")
            condition = self._parse_in_brackets()
            self._expect("SEMI")
            return c_ast.DoWhile(condition, body, keyword.span)
        self._expect("LPAREN")
        if keyword.type == "WHILE":
            condition = self._parse_condition()
            self._expect("RPAREN")
            return c_ast.While(condition, self._parse_body(), keyword.span)
        if not self._is_before(";") and self._is_before(":"):
            return self._parse_range_for(keyword)
        init = self._parse_init_statement()
        condition = None if self._peek_type() == "SEMI" else self._parse_condition()
        self._expect("SEMI")
        step = self._parse_expression_opt()
        self._expect("RPAREN")
        return c_ast.For(init, condition, step, self._parse_body(), keyword.span)

    # range_for : 'for' '(' specifiers declarator ':' initializer ')' statement
    def _parse_range_for(self, keyword: Token) -> nodes.RangeFor:
        self._push_scope()
        variable = self._parse_variable()
        self._pop_scope()
        self._expect("COLON")
        items = self._parse_initializer()
        self._expect("RPAREN")
        return nodes.RangeFor(variable, items, self._parse_body(), keyword.span)

    # expression_statement : expression? ';'
    def _parse_expression_statement(self) -> Node:
        if self._peek_type() != "SEMI" and not self._starts_expression():
            self.expected("a statement")
        return super()._parse_expression_statement()

    # jump_statement : 'return' initializer ';' | 'goto' ID ';' | C's
    def _parse_jump_statement(self) -> Node:
        keyword, following = self._peek(), self._peek_type(2)
        if (keyword.type, following) == ("RETURN", "LBRACE"):
            self._advance()
            statement = c_ast.Return(self._parse_initializer(), keyword.span)
        elif (keyword.type, following) == ("GOTO", "TYPEID"):  # A label may have a type's name.
            self._advance()
            statement = c_ast.Goto(self._advance().value, keyword.span)
        else:
            return super()._parse_jump_statement()
        self._expect("SEMI")
        return statement
