"""The grammar of CUDA C++, as changes to pycparser's recursive-descent parser of C.

Each `_parse_` method stands under its rule. In a rule, "C's" means the alternatives that pycparser already
has, and `...` is a run of tokens that is skipped or kept for later.
"""

from collections.abc import Iterable
from typing import Any

from pycparser import c_ast

from ..errors import unsupported
from ..text.tokens import Token, joined
from . import literals, nodes
from .cursor import NAMES, Cursor, OuterNames
from .names import parts_of
from .nodes import Arguments, AttributeSpecifier, Node
from .outline import Declaration

SIMPLE_TYPES = ("INT", "TYPEID")
POINTER_WORDS = ("TIMES", "CONST", "VOLATILE", "RESTRICT")
LAYOUT_ATTRIBUTES = ("packed", "vector_size", "ext_vector_type", "mode", "cleanup")


def parse_head(declaration: Declaration, outer: OuterNames, is_field: bool = False) -> list[Node]:
    """A node for each name that is declared. A function's definition reads as its prototype."""
    if declaration.head:
        tokens = declaration.head.prototype()
    else:
        tokens = declaration.tokens[declaration.start :]
        if declaration.body:
            tokens.append(Token("symbol", ";", declaration.body[0].span))
    parser = Parser(tokens, outer)
    return (parser._parse_struct_declaration() or []) if is_field else parser._parse_declaration()


def parse_body(tokens: list[Token], parameters: Iterable[str], outer: OuterNames) -> Node:
    """Parse one statement, such as a function's body, in which those parameters hide outer names."""
    parser = Parser(tokens, outer)
    parser._scope_stack.append(dict.fromkeys(parameters, False))
    return parser._parse_statement()


# member_initialisers : ID (arguments | '{' ... '}') (',' member_initialisers)?
def parse_member_initialisers(tokens: list[Token], outer: OuterNames) -> list[tuple[Node, Node]]:
    """The name and the value of each, in a constructor's `: a(1), b{2}`."""
    parser, found = Parser(tokens, outer), list[tuple[Node, Node]]()
    parser._push_scope()
    while not found or parser._accept("COMMA"):
        name = parser._parse_identifier_or_typeid()
        found.append((name, parser._parse_any_initializer() or parser.expected("`(`")))
    return found


def parse_type(tokens: list[Token], outer: OuterNames) -> Node | None:
    """Parse the tokens as a type. None if they are an expression."""
    parser = Parser(tokens, outer)
    parser._push_scope()
    if not parser._starts_declaration():
        return None
    type = parser._parse_type_name()
    return type if parser._peek_type() == "END" else parser.expected("`>`")


def parse_expression(tokens: list[Token], outer: OuterNames) -> Node:
    parser = Parser(tokens, outer)
    parser._push_scope()
    expression = parser._parse_expression()
    return expression if parser._peek_type() == "END" else parser.expected("an operator")


def attributes_of(declaration: Node) -> list[AttributeSpecifier]:
    """The attributes among a declaration's specifiers, and after any part of its declarator."""
    groups = getattr(declaration, "align", None) or ()
    found = [attribute for group in groups for attribute in group.alignment]
    part = declaration.type
    while isinstance(part, c_ast.PtrDecl | c_ast.ArrayDecl | c_ast.FuncDecl | c_ast.TypeDecl):
        found += part.attributes or ()
        part = part.type
    return found


class Parser(Cursor):
    # ---- Declarations

    """pycparser's parser, with the rules that C++ and CUDA add or change."""

    def _starts_declaration(self, token: Token | None = None) -> bool:
        token = token or self._peek()
        if token.type in SIMPLE_TYPES and token is self.tokens[self.at]:
            return not self._starts_functional_cast()
        return token.type in ("USING", "NAMESPACE") or super()._starts_declaration(token)

    def _starts_functional_cast(self) -> bool:
        """Tells `float(*p)` from `float (*p)[4]` and `float (*)[4]`."""
        if self._peek_type(2) != "LPAREN":
            return self._peek_type(2) == "LBRACE"
        if self._peek_type(3) in (*SIMPLE_TYPES, "CONST") and self._peek_type(4) not in ("LPAREN", "LBRACE"):
            return False  # A function's type, as in `float(int)`.
        ahead = 3
        while self._peek_type(ahead) in (*POINTER_WORDS, "AND", "LAND"):
            ahead += 1
        if ahead == 3 and len(self._scope_stack) == 1 and self._peek(5).value == "(":  # `int (max)(int, int)`
            return False
        if ahead == 3 or self._peek_type(ahead) == "RPAREN":
            return ahead == 3
        if self._peek_type(ahead + 1) == "LBRACKET":
            return not self._is_table_of_pointers(ahead)
        following = self._peek(ahead + 2).value
        return self._peek_type(ahead + 1) != "RPAREN" or following not in ("[", "(", "=", ";")

    def _is_table_of_pointers(self, ahead: int) -> bool:
        """Tells `int (*table[2])(int)` from `int(*table[0])`. The name is that far ahead."""
        start = self._mark()
        self.at += ahead
        while self._peek_type() == "LBRACKET":
            self.skip()
        answer = self._peek_type() == "RPAREN" and self._peek_type(2) in ("LPAREN", "LBRACKET")
        self._reset(start)
        return answer

    # declaration : ('using' | 'namespace') ID '=' ... ';' | 'using' 'namespace'? ID ';' | C's
    def _parse_declaration(self) -> list[Node]:
        if self._peek_type() not in ("USING", "NAMESPACE"):
            return super()._parse_declaration()
        keyword, is_directive = self._advance(), self._accept("NAMESPACE")
        name = self._parse_identifier_or_typeid()
        if not self._accept("EQUALS"):
            found = nodes.Using("" if is_directive else parts_of(name.name)[-1].word, name.name, name.coord)
            self.outer = self.outer.with_used(found)
        elif keyword.type == "NAMESPACE":
            found = nodes.Using(name.name, self._parse_identifier_or_typeid().name, name.coord)
            self.outer = self.outer.with_used(found)
        else:
            found = c_ast.Typedef(name.name, [], [], self._parse_type_name().type, name.coord)
            self._add_typedef_name(name.name, name.coord)
        self._scope_stack[0] = {word: True for word, is_type in self._scope_stack[0].items() if is_type}
        self._expect("SEMI")
        return [found]

    # specifiers : C's, but at least one must be a type. Unlike old C, C++ has no default type.
    def _parse_specifiers(self, **options: bool) -> Any:
        specifiers, has_type, span = super()._parse_specifiers(**options)
        if not has_type:
            self.expected("a type", is_type=True)
        if (self.tokens[self.at - 1].value, self._peek().value) == ("auto", "["):
            unsupported("structured bindings", self._peek().span)
        self._take_references_for_pointers()
        return specifiers, has_type, span

    def _take_references_for_pointers(self) -> None:
        """Where a declarator starts, give each `&` the token type of `*`. Its text still tells it apart."""
        ahead = 1
        while (token := self._peek(ahead)).type in (*POINTER_WORDS, "AND", "LAND", "LPAREN"):
            if token.type in ("AND", "LAND"):
                token.type = "TIMES"
            ahead += 1
            if token.type == "LPAREN" and self._peek_type(ahead) not in ("AND", "LAND"):
                break

    # pointer : (('*' | '&' | '&&') type_qualifier*)+
    def _parse_pointer(self) -> Node:
        start, outermost = self._mark(), super()._parse_pointer()
        symbol = [token.value for token in self.tokens[start : self.at] if token.type == "TIMES"][-1]
        outermost.quals = [*outermost.quals, symbol]
        return outermost

    # declarator : pointer? (ID | '(' declarator ')') suffixes
    def _parse_declarator(self) -> Node:
        self._take_references_for_pointers()
        return super()._parse_declarator()

    def _build_declarations(self, spec: Any, decls: list[Any], typedef_namespace: bool = False) -> list[Node]:
        declarations = super()._build_declarations(spec, decls, typedef_namespace)
        if "typedef" in spec["storage"]:
            first = declarations[0]
            if attributes_of(first) or any(group.alignment for group in spec["alignment"]):
                unsupported("aligned typedefs", first.coord, "write `struct __align__(16) Name { ... };`")
        return declarations

    # init_declarator : declarator any_initializer
    def _parse_init_declarator(self, id_only: bool = False) -> dict[str, Node]:
        declarator = self._parse_declarator()
        return {"decl": declarator, "init": self._parse_any_initializer()}

    # any_initializer : ('=' initializer | '{' ... '}' | arguments)?
    def _parse_any_initializer(self) -> Node | None:
        if self._accept("EQUALS") or self._peek_type() == "LBRACE":
            return self._parse_initializer()
        return self._parse_arguments() if self._peek_type() == "LPAREN" else None

    # initializer : assignment_expression | '{' (initializer_item ','?)* '}'
    def _parse_initializer(self) -> Node:
        first = self._peek()
        initialiser = super()._parse_initializer()
        initialiser.coord = self.since(first)
        return initialiser

    # initializer_item : lambda ... | C's
    def _parse_initializer_item(self) -> Node:
        if self._peek_type() == "LBRACKET":
            start = self._mark()
            self.skip()
            is_designator = self._peek().value in ("=", "[", ".")
            self._reset(start)
            if not is_designator:
                return self._parse_initializer()
        return super()._parse_initializer_item()

    # arguments : '(' (initializer (',' initializer)*)? ')'
    def _parse_arguments(self) -> Arguments:
        first, arguments = self._expect("LPAREN"), []
        if self._peek_type() != "RPAREN":
            arguments.append(self._parse_initializer())
            while self._accept("COMMA"):
                arguments.append(self._parse_initializer())
        self._expect("RPAREN")
        return Arguments(arguments, self.since(first))

    # suffixes : (array_decl | function_decl)*
    def _parse_decl_suffixes(self, declarator: Node) -> Node:
        while True:
            if self._peek_type() == "LBRACKET":
                suffix = self._parse_array_decl(declarator)
            elif self._peek_type() == "LPAREN" and self._starts_parameters():
                suffix = self._parse_function_decl(declarator)
            else:
                return declarator
            declarator = self._type_modify_decl(declarator, suffix)

    # array_decl : '[' '*' expression ']' | C's, which takes every `[*` for the start of `[*]`
    def _parse_array_decl_common(self, base_type: Node | None, coord: Any = None) -> Node:
        if self._peek(2).value != "*" or self._peek_type(3) == "RBRACKET":
            return super()._parse_array_decl_common(base_type, coord)
        opening, length = self._advance(), self._parse_assignment_expression()
        self._expect("RBRACKET")
        return c_ast.ArrayDecl(type=base_type, dim=length, dim_quals=[], coord=coord or opening.span)

    def _starts_parameters(self) -> bool:
        """Tells `int f(int n)` from `int n(4)`."""
        self.at += 1
        first = self._peek()
        is_unknown = first.type == "ID" and not self._is_local(first.value)
        answer = first.value in (")", "...") or self._starts_declaration()
        self.at -= 1
        is_at_file_scope = len(self._scope_stack) == 1
        return answer or (is_unknown and is_at_file_scope and not self.outer.is_declared(first.value))

    # function_decl : '(' parameter_type_list? ')' 'noexcept'? attributes
    def _parse_function_decl(self, declarator: Node) -> Node:
        self._expect("LPAREN")
        parameters = self._parse_parameter_type_list_opt()
        self._expect("RPAREN")
        if self._accept("NOEXCEPT") and self._peek_type() == "LPAREN":
            self.skip()
        attributes = self._parse_attribute_specifier_sequence()
        return c_ast.FuncDecl(parameters, None, declarator.coord, attributes=attributes)

    # parameter_declaration : C's ('=' initializer)?
    def _parse_parameter_declaration(self) -> Node:
        parameter = super()._parse_parameter_declaration()
        default = self._parse_initializer() if self._accept("EQUALS") else None
        return c_ast.Decl(parameter.name, [], [], [], [], parameter.type, default, None, parameter.coord)

    # ---- Attributes

    # attributes : attribute_specifier*
    def _parse_attribute_specifier_sequence(self) -> list[AttributeSpecifier]:
        attributes = []
        while self._peek_type() == "_ALIGNAS":
            attributes += self._parse_alignment_specifier().alignment
        return attributes

    # attribute_specifier : '__attribute__' '((' (attribute ','?)* '))' | attribute
    def _parse_alignment_specifier(self) -> Node:
        first = self._advance()
        if first.value != "__attribute__":
            return c_ast.Alignas(self._parse_attribute(first), first.span)
        attributes = []
        self._expect("LPAREN")
        self._expect("LPAREN")
        while not self._accept("RPAREN"):
            attributes += self._parse_attribute(self._advance())
        self._expect("RPAREN")
        return c_ast.Alignas(attributes, first.span)

    # attribute : ('alignas' | '__align__' | '__launch_bounds__' | ID) ('(' ... ')')?
    def _parse_attribute(self, word: Token) -> list[AttributeSpecifier]:
        name = word.value.strip("_")
        name = "aligned" if name in ("align", "alignas") else name
        if name in LAYOUT_ATTRIBUTES:
            unsupported(f"`{name}` attributes", word.span)
        if self._peek_type() != "LPAREN":
            largest = c_ast.Constant("number", "16", word.span)  # What `aligned` means with no argument.
            return [AttributeSpecifier(name, largest)] if name == "aligned" else []
        opening, found = self._mark(), []
        if name in ("aligned", "launch_bounds"):
            self._advance()
            if self._starts_declaration():
                argument = c_ast.UnaryOp("alignof", self._parse_type_name(), word.span)
            else:
                argument = self._parse_constant_expression()
            found.append(AttributeSpecifier(name, argument))
        self._reset(opening)
        self.skip()
        return found

    # ---- Structs and enums

    # struct_or_union_specifier : ('struct' | 'class' | 'union') attributes ID?
    #                             ((':' bases)? '{' ... '}' attributes)?
    def _parse_struct_or_union_specifier(self) -> Node:
        keyword = self._advance()
        attributes = self._parse_attribute_specifier_sequence()
        name = self._advance() if self._peek_type() in NAMES else None
        if self._peek().value == "final" and self._peek(2).value in ("{", ":"):
            self._advance()
        if name and self._peek_type() in ("LBRACE", "SEMI", "COLON"):
            self._add_typedef_name(name.value, name.span)
        body, start = None, self._mark()
        if name is None or self._peek_type() in ("LBRACE", "COLON"):
            while self._peek_type() != "LBRACE":
                if self.tokens[start].type != "COLON" or self.skip().value == ";":
                    self.expected("`{`")
            bases = self.given_since(start)[1:]
            body = nodes.ClassBody(keyword.value == "class", bases, self._skipped()[1:-1])
            attributes += self._parse_attribute_specifier_sequence()
        node = c_ast.Union if keyword.value == "union" else c_ast.Struct
        return node(name and name.value, body, (name or keyword).span, attributes=attributes)

    # struct_declarator : C's ('=' initializer | '{' ... '}')?
    def _parse_struct_declarator(self) -> dict[str, Node]:
        first, declarator = self._peek(), super()._parse_struct_declarator()
        declarator["decl"].coord = declarator["decl"].coord or first.span
        return {**declarator, "init": self._parse_any_initializer()}

    # enum_specifier : 'enum' ('class' | 'struct')? ID? (':' type)? ('{' enumerator_list? '}')?
    def _parse_enum_specifier(self) -> Node:
        keyword = self._advance()
        attributes = []
        if self._peek().value in ("class", "struct"):
            self._advance()
            attributes.append("scoped")
        name = self._advance() if self._peek_type() in NAMES else None
        base = None
        if self._peek_type() == "COLON" and self._peek_type(2) in SIMPLE_TYPES:
            base = self._parse_enum_type_specifier()
        enumerators = None
        if name is None or self._peek_type() == "LBRACE":
            self._expect("LBRACE")
            enumerators = [] if self._peek_type() == "RBRACE" else self._parse_enumerator_list().enumerators
            self._expect("RBRACE")
            if name:
                self._add_typedef_name(name.value, name.span)
        span = (name or keyword).span
        return c_ast.Enum(name and name.value, enumerators, base, span, attributes=attributes)

    # ---- Statements

    # statement : ('#pragma unroll' expression? | directive) statement | declaration | constexpr_if | C's
    def _parse_statement(self) -> Node:
        first = self._peek()
        if self._accept("UNROLL"):
            count = self._parse_expression_opt()
            self._expect("SEMI")
            return nodes.Unrolled(count, self._parse_statement(), first.span)
        if isinstance(first.value, nodes.DirectiveText) and self._advance():
            return nodes.Directed(first.value.directive, self._parse_statement(), first.span)
        if self._starts_declaration():
            return c_ast.Compound(self._parse_declaration(), first.span)
        if first.type == "IF" and self._peek(2).value == "constexpr":
            return self._parse_constexpr_if()
        if first.type in ("IF", "WHILE", "SWITCH", "FOR") and self._peek_type(2) == "LPAREN":
            self.at += 2
            declares = self._starts_declaration()
            if declares and first.type != "FOR":
                unsupported("declarations in conditions", self._peek().span)
            if declares and self._is_before_colon():
                return self._parse_range_for(first)
            self.at -= 2
        return super()._parse_statement()

    def _is_before_colon(self) -> bool:
        """Whether the declaration that starts here ends at the `:` of a range-based `for`."""
        start = self._mark()
        while self._peek().value not in (":", ";", "=", ")"):
            self.skip()
        found = self._peek().value
        self._reset(start)
        return found == ":"

    # range_for : 'for' '(' parameter_declaration ':' initializer ')' statement
    def _parse_range_for(self, keyword: Token) -> nodes.RangeFor:
        self._push_scope()
        variable = self._parse_parameter_declaration()
        self._expect("COLON")
        items = self._parse_initializer()
        self._expect("RPAREN")
        self._add_identifier(variable.name, variable.coord)
        body = self._parse_statement()
        self._pop_scope()
        return nodes.RangeFor(variable, items, body, keyword.span)

    # constexpr_if : 'if' 'constexpr' '(' expression ')' statement ('else' statement)?
    def _parse_constexpr_if(self) -> nodes.ConstexprIf:
        keyword = self._advance()
        self._advance()
        self._expect("LPAREN")
        condition = self._parse_expression()
        self._expect("RPAREN")
        if_true = self._skip_statement()
        if_false = self._skip_statement() if self._accept("ELSE") else []
        return nodes.ConstexprIf(condition, if_true, if_false, keyword.span)

    def _skip_statement(self) -> list[Token]:
        """Pass one statement without parsing it, and give its tokens."""
        start, first = self._mark(), self._peek()
        if first.type in ("IF", "FOR", "WHILE", "SWITCH"):
            while self.skip().value != ")":
                pass
            self._skip_statement()
            if first.type == "IF" and self._accept("ELSE"):
                self._skip_statement()
        elif first.type == "LBRACE":
            self.skip()
        else:
            if self._accept("DO"):
                self._skip_statement()
            while self.skip().value != ";":
                pass
            if first.type == "UNROLL":
                self._skip_statement()
        return self.given_since(start)

    # labeled_statement : ID ':' (declaration | statement)? | C's
    def _parse_labeled_statement(self) -> Node:
        if self._peek_type() != "ID":
            return super()._parse_labeled_statement()
        name, statement = self._advance(), None
        self._expect("COLON")
        if self._starts_declaration():  # Its names belong to the block around the label.
            statement = c_ast.DeclList(self._parse_declaration(), name.span)
        elif self._peek_type() != "RBRACE":
            statement = self._parse_statement()
        return c_ast.Label(name.value, statement, name.span)

    # block_item : declaration | statement
    def _parse_block_item(self) -> list[Node]:
        item = super()._parse_block_item()
        return item if isinstance(item, list) else [item]

    # expression_statement : expression? ';'
    def _parse_expression_statement(self) -> Node:
        if self._peek_type() != "SEMI" and not self._starts_expression():
            self.expected("a statement")
        if self._peek_type() in SIMPLE_TYPES and self._peek().value != "void":
            following = [self._peek_type(ahead) for ahead in range(2, 6)]
            if following == ["LPAREN", "ID", "RPAREN", "SEMI"]:  # `T(x);` looks like a cast, but is not.
                note = "this declares a new variable"
                unsupported("declarations with brackets around the name", self._peek(3).span, note)
        return super()._parse_expression_statement()

    # jump_statement : 'return' initializer ';' | C's
    def _parse_jump_statement(self) -> Node:
        if (self._peek_type(), self._peek_type(2)) != ("RETURN", "LBRACE"):
            return super()._parse_jump_statement()
        keyword, value = self._advance(), self._parse_initializer()
        self._expect("SEMI")
        return c_ast.Return(value, keyword.span)

    # ---- Expressions. pycparser notes only where each begins, so these also note where it ends.

    def _starts_expression(self, token: Token | None = None) -> bool:
        token = token or self._peek()
        if token.type in SIMPLE_TYPES:
            return self._starts_functional_cast()
        return token.type in ("NAMED_CAST", "LBRACKET") or super()._starts_expression(token)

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

    # cast_expression : '(' type_name ')' (cast_expression | '{' ... '}' postfix_suffix*) | unary_expression
    def _parse_cast_expression(self) -> Node:
        first = self._peek()
        if parenthesised := self._try_parse_paren_type_name():
            if self._peek_type() != "LBRACE":
                return c_ast.Cast(parenthesised[0], self._parse_cast_expression(), self.since(first))
            initialiser = self._parse_initializer()
            literal = c_ast.CompoundLiteral(parenthesised[0], initialiser, [], self.since(first))
            return self._parse_postfix_suffixes(literal, first)
        expression = self._parse_unary_expression()
        if first.value != "(" or first.span.text == "(":  # A macro's brackets do not widen its argument.
            expression.coord = self.since(first)
        return expression

    # postfix_expression : primary_expression postfix_suffix*
    def _parse_postfix_expression(self) -> Node:
        first = self._peek()
        return self._parse_postfix_suffixes(self._parse_primary_expression(), first)

    # postfix_suffix : '[' expression ']' | arguments | ('.' | '->') ID | '++' | '--'
    def _parse_postfix_suffixes(self, operand: Node, first: Token) -> Node:
        while True:
            match self._peek().value:
                case "[":
                    self._advance()
                    operand = c_ast.ArrayRef(operand, self._parse_expression())
                    self._expect("RBRACKET")
                case "(":
                    if first.value == "(" and isinstance(operand, c_ast.ID):
                        operand = nodes.BracketedName(operand.name, operand.coord)
                    operand = c_ast.FuncCall(operand, self._parse_arguments())
                case "." | "->":
                    symbol = self._advance().value
                    operand = c_ast.StructRef(operand, symbol, self._parse_identifier_or_typeid())
                case "++" | "--":
                    operand = c_ast.UnaryOp("p" + self._advance().value, operand)
                case _:
                    return operand
            operand.coord = self.since(first)

    # primary_expression : named_cast '<' type_name '>' '(' expression ')' | functional_cast | C's
    def _parse_primary_expression(self) -> Node:
        first = self._peek()
        if self._accept("NAMED_CAST"):
            self._expect("LT")
            type = self._parse_type_name()
            self._expect("GT")
            self._expect("LPAREN")
            operand = self._parse_expression()
            self._expect("RPAREN")
            return nodes.NamedCast(first.value, type, operand, self.since(first))
        if first.type in SIMPLE_TYPES and self._peek_type(2) in ("LPAREN", "LBRACE"):
            return self._parse_functional_cast()
        if first.type == "LBRACKET":
            return self._parse_lambda()
        if (first.value, self._peek(2).value) == ("(", "{"):
            unsupported("statement expressions", first.span)
        return super()._parse_primary_expression()

    # lambda : '[' captures ']' ('(' parameters ')')? 'mutable'? ('->' type_name)? compound_statement
    def _parse_lambda(self) -> nodes.Lambda:
        first, captures, start = self._peek(), self._skipped(), self._mark()
        while self._peek_type() != "LBRACE":
            if self.skip().value == ";":
                self.expected("`{`")
        return nodes.Lambda(captures[1:-1], self.given_since(start), self._skipped(), self.since(first))

    def _skipped(self) -> list[Token]:
        """Pass the bracket here and all up to its partner, and give those tokens."""
        start = self._mark()
        self.skip()
        return self.given_since(start)

    # functional_cast : simple_type (arguments | '{' ... '}')
    def _parse_functional_cast(self) -> Node:
        name = self._advance()
        type = c_ast.TypeDecl(None, [], None, c_ast.IdentifierType([name.value], name.span), name.span)
        initialiser: Node = self._parse_any_initializer()
        if isinstance(initialiser, Arguments) and len(initialiser.exprs) == 1:
            return c_ast.Cast(type, initialiser.exprs[0], self.since(name))
        return c_ast.CompoundLiteral(type, initialiser, [], self.since(name))

    # constant : number | character | 'true' | 'false' | 'nullptr'
    def _parse_constant(self) -> Node:
        token = self._advance()
        kind = {"FLOAT_CONST": "number", "CHAR_CONST": "character"}.get(token.type, "word")
        return c_ast.Constant(kind, token.value, token.span)

    # unified_string_literal : STRING_LITERAL+
    def _parse_unified_string_literal(self) -> Node:
        first, parts = self._peek(), []
        while token := self._accept("STRING_LITERAL"):
            parts.append(literals.string(token.value, token.span))
        if not parts:
            self.expected("a string")
        return c_ast.Constant("string", b"".join(parts), self.since(first))
