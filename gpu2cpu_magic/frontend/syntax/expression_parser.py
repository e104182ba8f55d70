"""The grammar of expressions ([expr]). `parser.py` says how to read the rules."""

from pycparser import c_ast

from ..errors import unsupported
from ..text import literals
from ..text.tokens import Token, after, joined
from . import nodes
from .cursor import NAMES, Cursor
from .names import LongName, split_at_commas
from .nodes import Arguments, Node

SIMPLE_TYPES = ("INT", "TYPEID")
PREFIXES = ("AND", "TIMES", "PLUS", "MINUS", "NOT", "LNOT")
OWN_STARTS = ("NAMED_CAST", "LBRACKET", "NEW", "DELETE", "NOEXCEPT", "TRAIT")


class ExpressionParser(Cursor):
    """pycparser notes only where an expression begins, so these rules also note where it ends."""

    def _starts_expression(self, token: Token | None = None) -> bool:
        token = token or self._peek()
        if token.type in SIMPLE_TYPES:
            return self._starts_functional_cast()
        return token.type in OWN_STARTS or super()._starts_expression(token)

    def _starts_functional_cast(self) -> bool:
        """Whether a type here is followed by a bracket, as in `float(x)`. It may yet be a declaration."""
        return self._peek_type() in SIMPLE_TYPES and self._peek_type(2) in ("LPAREN", "LBRACE")

    def try_type_name(self, closer: str) -> Node | None:
        """The type that starts here, if it is no expression. `float(int)` is a type, and `float(x)` not."""

        def whole_type() -> Node:
            type = self._parse_type_name()
            if self._peek_type() != closer:
                self.expected("`)`" if closer == "RPAREN" else "`>`")
            return type

        if self._starts_functional_cast():
            return self.tentatively(whole_type)
        return whole_type() if self._starts_declaration() else None

    def _try_parse_paren_type_name(self) -> tuple[Node, int, Token, list[str]] | None:
        start = self._mark()
        if not (opening := self._accept("LPAREN")):
            return None
        type = self.try_type_name("RPAREN")
        if type is None or isinstance(type.type, c_ast.FuncDecl):  # `(T())` is a temporary.
            self._reset(start)
            return None
        self._advance()
        return type, start, opening, []

    # ---- Initialisers

    # any_initializer : ('=' initializer | '{' ... '}' | arguments)?
    def _parse_any_initializer(self) -> Node | None:
        if self._accept("EQUALS"):
            return self._parse_initializer()
        if self._peek_type() == "LBRACE":
            braces = self._parse_initializer()
            return nodes.DirectList(braces.exprs, braces.coord)
        return self._parse_arguments() if self._peek_type() == "LPAREN" else None

    # initializer : assignment_expression | '{' (initializer_item ','?)* '}'
    def _parse_initializer(self) -> Node:
        first = self._peek()
        initialiser = super()._parse_initializer()
        initialiser.coord = self.since(first)
        return initialiser

    # initializer_item : argument | C's designation and initializer
    def _parse_initializer_item(self) -> Node:
        first = self._peek()
        is_designated = first.type == "PERIOD"
        if first.type == "LBRACKET":  # Or it is a lambda.
            end = after(self._given, self._places[self.at].start)
            is_designated = self._given[end].value in ("=", "[", ".")
        return super()._parse_initializer_item() if is_designated else self._parse_argument()

    # argument : initializer '...'?
    def _parse_argument(self) -> Node:
        start, first = self._mark(), self._peek()
        argument = self._parse_initializer()
        if self._peek_type() != "ELLIPSIS":
            return argument
        tokens = self.given_since(start)
        self._advance()
        return nodes.PackExpansion(argument, tokens, self.since(first))

    # arguments : '(' (argument (',' argument)*)? ')'
    def _parse_arguments(self) -> Arguments:
        first, arguments = self._expect("LPAREN"), []
        if self._peek_type() != "RPAREN":
            arguments.append(self._parse_argument())
            while self._accept("COMMA"):
                arguments.append(self._parse_argument())
        self._expect("RPAREN")
        return Arguments(arguments, self.since(first))

    # ---- Operators

    # assignment_expression : conditional_expression (assignment_op initializer)?
    def _parse_assignment_expression(self) -> Node:
        first, left = self._peek(), self._parse_conditional_expression()
        if not self._is_assignment_op():
            return left
        return c_ast.Assignment(self._advance().value, left, self._parse_initializer(), self.since(first))

    # conditional_expression : binary_expression ('?' expression ':' assignment_expression)?
    def _parse_conditional_expression(self) -> Node:
        first, condition = self._peek(), self._parse_binary_expression()
        if not self._accept("CONDOP"):
            return condition
        if_true = self._parse_expression()
        self._expect("COLON")
        return c_ast.TernaryOp(condition, if_true, self._parse_assignment_expression(), self.since(first))

    # binary_expression : cast_expression (binary_op cast_expression)*, grouped by precedence
    def _parse_binary_expression(self, min_prec: int = 0, lhs: Node | None = None) -> Node:
        whole = part = super()._parse_binary_expression(min_prec, lhs)
        while isinstance(part, c_ast.BinaryOp):
            part.coord, part = joined(part.coord, part.right.coord), part.left
        return whole

    # pm_expression : cast_expression (('.*' | '->*') cast_expression)*
    def _parse_cast_expression(self) -> Node:
        """pycparser calls this for each operand of a binary operator, as C has no rule between the two."""
        first, operand = self._peek(), self._parse_plain_cast()
        while symbol := self._accept("MEMBER_OF"):
            operand = c_ast.BinaryOp(symbol.value, operand, self._parse_plain_cast(), self.since(first))
        return operand

    # cast_expression : '(' type_name ')' (cast_expression | '{' ... '}' postfix_suffix*) | unary_expression
    def _parse_plain_cast(self) -> Node:
        first = self._peek()
        if parenthesised := self._try_parse_paren_type_name():
            if self._peek_type() != "LBRACE":
                return c_ast.Cast(parenthesised[0], self._parse_plain_cast(), self.since(first))
            initialiser = self._parse_initializer()
            literal = c_ast.CompoundLiteral(parenthesised[0], initialiser, [], self.since(first))
            return self._parse_postfix_suffixes(literal, first)
        expression = self._parse_unary_expression()
        if first.value != "(" or first.span.text == "(":  # A macro's brackets do not widen its argument.
            expression.coord = self.since(first)
        return expression

    # unary_expression : 'sizeof' '...' '(' ID ')' | 'noexcept' '(' expression ')' | new_expression
    #                  | '::'? 'delete' ('[' ']')? cast_expression | C's
    def _parse_unary_expression(self) -> Node:
        first = self._peek()
        if first.type == "SIZEOF" and self._peek(2).value == "...":
            self.at += 2
            self._expect("LPAREN")
            name = self._parse_identifier_or_typeid().name
            self._expect("RPAREN")
            return nodes.SizeOfPack(name, self.since(first))
        if first.type == "_ALIGNOF":  # GCC lets it take an expression, as `sizeof` does.
            self._advance()
            type = self._try_parse_paren_type_name()
            return c_ast.UnaryOp("alignof", type[0] if type else self._parse_unary_expression(), first.span)
        if self._accept("NOEXCEPT"):
            return c_ast.UnaryOp("noexcept", self._parse_in_brackets(), first.span)
        if first.type == "NEW":
            return self._parse_new()
        if self._accept("DELETE"):
            is_array = self._peek_type() == "LBRACKET" and not self.take_brackets()
            return nodes.Delete(self._parse_cast_expression(), is_array, first.value != "delete", first.span)
        if first.type in PREFIXES:
            return c_ast.UnaryOp(self._advance().value, self._parse_plain_cast(), first.span)
        if first.type == "LAND":
            unsupported("addresses of labels", first.span)
        return super()._parse_unary_expression()

    def _parse_in_brackets(self) -> Node:
        self._expect("LPAREN")
        expression = self._parse_expression()
        self._expect("RPAREN")
        return expression

    # new_expression : '::'? 'new' arguments? ('(' type_name ')' | new_type) (arguments | '{' ... '}')?
    def _parse_new(self) -> nodes.New:
        keyword, placement = self._advance(), []
        bracketed = self._try_parse_paren_type_name()
        if not bracketed and self._peek_type() == "LPAREN":
            placement = self._parse_arguments().exprs
            bracketed = self._try_parse_paren_type_name()
        type = bracketed[0] if bracketed else self._parse_new_type()
        init = self._parse_any_initializer() if self._peek_type() in ("LPAREN", "LBRACE") else None
        return nodes.New(placement, type, init, keyword.value != "new", self.since(keyword))

    # postfix_expression : primary_expression postfix_suffix*
    def _parse_postfix_expression(self) -> Node:
        first = self._peek()
        return self._parse_postfix_suffixes(self._parse_primary_expression(), first)

    # postfix_suffix : '[' (expression | '{' ... '}') ']' | arguments | launch | member | '++' | '--'
    def _parse_postfix_suffixes(self, operand: Node, first: Token) -> Node:
        while True:
            match self._peek().value:
                case "[":
                    self._advance()
                    is_list = self._peek_type() == "LBRACE"
                    subscript = self._parse_initializer() if is_list else self._parse_expression()
                    operand = c_ast.ArrayRef(operand, subscript)
                    self._expect("RBRACKET")
                case "(":
                    operand = c_ast.FuncCall(operand, self._parse_arguments())
                case "<<" if self._peek(2).value == "<":
                    operand = self._parse_launch(operand)
                case "." | "->":
                    operand = self._parse_member(operand)
                case "++" | "--":
                    operand = c_ast.UnaryOp("p" + self._advance().value, operand)
                case _:
                    return operand
            operand.coord = self.since(first)

    # launch : '<<<' argument (',' argument)* '>>>' arguments
    def _parse_launch(self, kernel: Node) -> Node:
        self.at += 2
        end = _end_of_chevrons(self._given, self.position)
        if not end:
            self.expected("a configuration, `>>>` and arguments")
        inside, closers = self.take(end), 0
        opening, closing, angle = (Token("symbol", symbol, inside[-1].span) for symbol in "()>")
        while closers < 3:
            closers += len(inside.pop().value)
        if closers > 3:  # Half of a `>>` closes a template's arguments.
            inside.append(angle)
        parser = type(self)([opening, *inside, closing], self.outer)
        parser._scope_stack = self._scope_stack
        return nodes.Launch(kernel, parser._parse_arguments().exprs, self._parse_arguments(), kernel.coord)

    # member : ('.' | '->') (ID | (ID '::')? '~' ID '(' ')')
    def _parse_member(self, owner: Node) -> Node:
        symbol = self._advance()
        is_qualified = self._peek_type() in NAMES and self._peek(2).value == "::~"
        self.at += is_qualified
        if not self._accept("NOT"):
            if self._peek_type() not in NAMES:
                self.expected("a member's name")
            return c_ast.StructRef(owner, symbol.value, self._parse_identifier_or_typeid())
        name = self._parse_identifier_or_typeid()
        self._expect("LPAREN")
        self._expect("RPAREN")
        return nodes.DestructorCall(owner, symbol.value, name, is_qualified, symbol.span)

    # ---- Primary expressions

    # primary_expression : named_cast '<' type_name '>' '(' expression ')' | trait '(' type_names ')'
    #                    | functional_cast | lambda | bracketed | C's
    def _parse_primary_expression(self) -> Node:
        first = self._peek()
        match first.type:
            case "NAMED_CAST":
                type, operand = self.take_angles(), self._parse_in_brackets()
                return nodes.NamedCast(first.value, type, operand, self.since(first))
            case "TRAIT" if self._peek_type(2) == "LPAREN":
                self._advance()
                return nodes.Trait(first.value, split_at_commas(self.take_brackets()), self.since(first))
            case "INT" | "TYPEID" if self._starts_functional_cast():
                return self._parse_functional_cast()
            # With other arguments, `T::x` may be a value.
            case "TYPEID" if isinstance(first.value, LongName):
                return self._parse_identifier_or_typeid()
            case "LBRACKET":
                return self._parse_lambda()
            case "LPAREN":
                return self._parse_bracketed()
        return super()._parse_primary_expression()

    # bracketed : '(' expression ')' | '(' (cast_expression op)? '...' (op cast_expression)? ')'
    #           | '(' '{' ... '}' ')'
    def _parse_bracketed(self) -> Node:
        opening, left, right = self._advance(), None, None
        if self._peek_type() == "LBRACE":
            start = self._mark()
            self.take_brackets()
            body = nodes.Body(self.given_since(start), opening.span)
            self._expect("RPAREN")
            return nodes.StatementExpression(body, self.since(opening))
        if self._peek_type() != "ELLIPSIS":
            start, inner = self._mark(), self._parse_expression()
            if self._peek_type() != "FOLD":
                self._expect("RPAREN")
                return _bracketed(inner)
            left = nodes.PackExpansion(inner, self.given_since(start), inner.coord)
            symbol = self._advance()
        self._expect("ELLIPSIS")
        if not (left and self._peek_type() == "RPAREN"):
            symbol, start = self._advance(), self._mark()
            inner = self._parse_cast_expression()
            right = nodes.PackExpansion(inner, self.given_since(start), inner.coord)
        self._expect("RPAREN")
        return nodes.Fold(symbol.value, left, right, self.since(opening))

    # lambda : '[' captures ']' ('(' parameters ')')? 'mutable'? ('->' type_name)? compound_statement
    def _parse_lambda(self) -> nodes.Lambda:
        first, captures = self._peek(), self.take_brackets()
        end = self.position
        while end < len(self._given) and self._given[end].value not in ("{", ";", ")"):
            end = after(self._given, end)
        head = self.take(end)
        if self._peek_type() != "LBRACE":
            self.expected("`{`")
        return nodes.Lambda(captures, head, self.take(after(self._given, end)), self.since(first))

    # functional_cast : simple_type (arguments | '{' ... '}')
    def _parse_functional_cast(self) -> Node:
        name = self._advance()
        type = c_ast.TypeDecl(None, [], None, c_ast.IdentifierType([name.value], name.span), name.span)
        return c_ast.CompoundLiteral(type, self._parse_any_initializer(), [], self.since(name))

    # constant : number | character | 'true' | 'false' | 'nullptr'
    def _parse_constant(self) -> Node:
        token = self._advance()
        kind = {"FLOAT_CONST": "number", "CHAR_CONST": "character"}.get(token.type, "word")
        if kind == "number" and "_" in token.value:
            digits, _, suffix = token.value.partition("_")
            return nodes.UserLiteral(c_ast.Constant(kind, digits, token.span), f"_{suffix}", token.span)
        return self._with_suffix(c_ast.Constant(kind, token.value, token.span), token)

    def _with_suffix(self, literal: Node, first: Token) -> Node:
        """The literal, with any suffix of the user's, which is a token of its own."""
        following = self._peek()
        if following.type in NAMES and following.value.startswith("_") and literal.type != "word":
            return nodes.UserLiteral(literal, self._advance().value, self.since(first))
        return literal

    # unified_string_literal : STRING_LITERAL+
    def _parse_unified_string_literal(self) -> Node:
        first, parts = self._peek(), []
        while token := self._accept("STRING_LITERAL"):
            parts.append(literals.string(token.value, token.span))
        if not parts:
            self.expected("a string")
        return self._with_suffix(c_ast.Constant("string", b"".join(parts), self.since(first)), first)


def _end_of_chevrons(tokens: list[Token], at: int) -> int:
    """The position of the `(` that follows `>>>`, or 0 if the statement has none."""
    closers = 0
    while at < len(tokens) and tokens[at].value != ";":
        if tokens[at].value == "(" and closers >= 3:
            return at
        closers = closers + len(tokens[at].value) if tokens[at].value in (">", ">>") else 0
        at = after(tokens, at)
    return 0


def _bracketed(inner: Node) -> Node:
    """An expression in brackets. They leave a trace only around a name or a member, where they matter."""
    if isinstance(inner, c_ast.ID):
        return nodes.BracketedName(inner.name, inner.coord)
    if isinstance(inner, c_ast.StructRef):
        return nodes.BracketedMember(inner.name, inner.type, inner.field, inner.coord)
    return inner
