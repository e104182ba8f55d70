"""The grammar of declarations ([dcl]). `parser.py` says how to read the rules."""

from typing import Any, Literal

from pycparser import c_ast

from ..errors import unsupported
from ..text.tokens import Token, joined
from ..text.vocabulary import FUNCTION_NAMES
from . import nodes
from .cursor import NAMES
from .expression_parser import SIMPLE_TYPES, ExpressionParser
from .names import parts_of
from .nodes import AttributeSpecifier, Node

POINTER_SYMBOLS = ("*", "&", "&&")
AFTER_QUALIFIERS = ("", ")", ",", ";", "=", "{", "->", "noexcept")
LAYOUT_ATTRIBUTES = ("vector_size", "ext_vector_type", "mode", "cleanup")
IN_BOUNDS = ("static", "const", "volatile", "__restrict__", "__restrict")  # C lets these stand in `[...]`.
Naming = Literal["named", "abstract", "either"]  # Whether a declarator must, must not or may have a name.


def attributes_of(declaration: Node) -> list[AttributeSpecifier]:
    """The attributes among a declaration's specifiers, and after any part of its declarator."""
    groups = getattr(declaration, "align", None) or ()
    found = [attribute for group in groups for attribute in group.alignment]
    part = declaration.type
    while isinstance(part, c_ast.PtrDecl | c_ast.ArrayDecl | c_ast.FuncDecl | c_ast.TypeDecl):
        found += part.attributes or ()
        part = part.type
    return found


class DeclarationParser(ExpressionParser):
    is_function = False  # Whether the outline has found that a `(` after the name starts parameters.
    _dots: Token | None = None  # The `...` in the declarator of a parameter.

    def declares(self, *followers: str) -> bool:
        """Whether a declaration starts here. `T(x);` is one, and `T(x).f();` is not ([stmt.ambig])."""
        if not self._starts_functional_cast():
            return self._peek_type() in ("USING", "NAMESPACE", "_STATIC_ASSERT") or self._starts_declaration()
        start, is_void = self._mark(), self._advance().value == "void"
        declarator = self.tentatively(self._parse_declarator)
        is_followed = self._peek().value in followers
        self._reset(start)
        return (
            declarator is not None
            and is_followed
            and not (is_void and isinstance(declarator, c_ast.TypeDecl))
        )

    # declaration : ('using' | 'namespace') ID '=' ... ';' | 'using' 'namespace'? ID (',' ID)* ';' | C's
    def _parse_declaration(self) -> list[Node]:
        if self._peek_type() not in ("USING", "NAMESPACE"):
            return super()._parse_declaration()
        keyword, is_directive = self._advance(), self._accept("NAMESPACE")
        name = self._parse_identifier_or_typeid()
        attributes = self._parse_attribute_specifier_sequence()
        if not self._accept("EQUALS"):
            names = [name]
            while self._accept("COMMA"):
                names.append(self._parse_identifier_or_typeid())
            self._expect("SEMI")
            return [_using(name, bool(is_directive)) for name in names]
        if keyword.type == "NAMESPACE":
            found = nodes.Using(name.name, self._parse_identifier_or_typeid().name, name.coord)
        else:
            found = c_ast.Typedef(name.name, [], [], self._parse_type_name().type, name.coord)
            found.type.attributes = [*(found.type.attributes or ()), *attributes]
        self._expect("SEMI")
        return [found]

    # specifiers : C's, but at least one must be a type. Unlike old C, C++ has no default type.
    def _parse_specifiers(self, **options: bool) -> Any:
        specifiers, has_type, span = super()._parse_specifiers(**options)
        if not has_type:
            self.expected("a type", is_type=True)
        return specifiers, has_type, span

    def _build_declarations(self, spec: Any, decls: list[Any], typedef_namespace: bool = False) -> list[Node]:
        declarations = super()._build_declarations(spec, decls, typedef_namespace)
        for typedef in declarations if "typedef" in spec["storage"] else ():  # It has no field for them.
            attributes = [attribute for group in spec["alignment"] for attribute in group.alignment]
            typedef.type.attributes = [*(typedef.type.attributes or ()), *attributes]
        return declarations

    # init_declarator_list : init_declarator (',' init_declarator)*
    def _parse_init_declarator_list(self, first: Any = None, id_only: bool = False) -> list[Any]:
        """Each name hides any type or template of that name from the declarators after it."""
        declared = [first or self._parse_init_declarator()]
        while self._accept("COMMA"):
            core = declared[-1]["decl"]
            while not isinstance(core, c_ast.TypeDecl):
                core = core.type
            self._add_identifier(core.declname, core.coord)
            declared.append(self._parse_init_declarator())
        return declared

    # init_declarator : declarator any_initializer
    def _parse_init_declarator(self, id_only: bool = False) -> dict[str, Node]:
        declarator = self._parse_declarator()
        return {"decl": declarator, "init": self._parse_any_initializer()}

    # ---- Declarators

    def _starts_declarator(self, id_only: bool = False) -> bool:
        return self._peek_type() in NAMES or self._peek().value in (*POINTER_SYMBOLS, "(", "[")

    # declarator : pointer? '...'? (ID | '[' names ']' | '(' declarator ')')? suffixes
    def _parse_declarator(self, naming: Naming = "named") -> Node:
        self._parse_attribute_specifier_sequence()
        pointer = self._parse_pointer()
        if naming == "either" and self._peek_type() == "ELLIPSIS":
            self._dots = self._advance()
        first = self._peek()
        if first.type == "LPAREN" and (naming == "named" or self._opens_declarator(naming)):
            self._advance()
            core = self._parse_declarator(naming)
            self._expect("RPAREN")
        elif first.type in NAMES and naming != "abstract":
            core = c_ast.TypeDecl(self._advance().value, None, None, None, first.span)
            core.attributes = self._parse_attribute_specifier_sequence()
        elif naming != "named":
            core = c_ast.TypeDecl(None, None, None, None, pointer and pointer.coord)
        elif first.type == "LBRACKET":
            name = nodes.BindingNames("bindings")
            name.names = self.take_brackets()[::2]
            core = c_ast.TypeDecl(name, None, None, None, self.since(first))
        else:
            self.expected("a name")
        declarator = self._parse_suffixes(core, may_be_arguments=naming == "named")
        return self._type_modify_decl(declarator, pointer) if pointer else declarator

    def _opens_declarator(self, naming: Naming) -> bool:
        """Tells the first bracket of `int (*)(int)` from that of `int (int)`."""
        following = self._peek(2)
        is_name = naming == "either" and following.type == "ID" and self._peek_type(3) == "RPAREN"
        is_name &= following.value not in FUNCTION_NAMES
        return is_name or following.value in (*POINTER_SYMBOLS, "(", "[", "__attribute__")

    def _parse_abstract_declarator_opt(self) -> Node | None:
        starts = self._peek().value in (*POINTER_SYMBOLS, "(", "[")
        return self._parse_declarator("abstract") if starts else None

    # pointer : (('*' | '&' | '&&' | ID '::' '*') (type_qualifier | attribute_specifier)*)+
    def _parse_pointer(self) -> Node | None:
        pointer = None
        while self._peek().value in POINTER_SYMBOLS:
            symbol = self._advance()
            attributes = self._parse_attribute_specifier_sequence()
            words = self._parse_type_qualifier_list()
            attributes += self._parse_attribute_specifier_sequence()
            pointer = c_ast.PtrDecl([*words, symbol.value], pointer, symbol.span, attributes=attributes)
        return pointer

    # suffixes : (array_suffix | function_suffix)*
    def _parse_suffixes(self, declarator: Node, may_be_arguments: bool) -> Node:
        while (first := self._peek()).type in ("LBRACKET", "LPAREN"):
            if first.type == "LBRACKET":
                suffix = self._parse_array_suffix()
            elif not may_be_arguments or self.is_function:
                suffix = self._parse_function_suffix()
            elif not (suffix := self._try_function_suffix()):
                break
            suffix.coord = declarator.coord or first.span
            declarator = self._type_modify_decl(declarator, suffix)
        return declarator

    def _try_function_suffix(self) -> Node | None:
        """Tells `int f(int n)` from `int n(4)`. What can be read as parameters is ([dcl.ambig.res])."""
        first = self._peek(2)
        may_be = first.value in (")", "...") or self._starts_declaration(first)
        return self.tentatively(self._parse_function_suffix) if may_be else None

    # array_suffix : '[' ... ']' attributes
    def _parse_array_suffix(self) -> Node:
        tokens = self.take_brackets()
        while tokens and tokens[0].value in IN_BOUNDS:
            del tokens[0]
        is_given = [token.value for token in tokens] not in ([], ["*"])
        bound = unparsed(tokens) if is_given else None
        return c_ast.ArrayDecl(None, bound, [], attributes=self._parse_attribute_specifier_sequence())

    # function_suffix : '(' (parameter ',')* '...'? ')' function_qualifiers
    #                   ('noexcept' ('(' ... ')')?)? attributes ('->' type_name)?
    def _parse_function_suffix(self) -> Node:
        outer_dots, parameters = self._dots, []
        self._advance()
        while self._peek_type() != "RPAREN":
            dots = self._accept("ELLIPSIS")
            parameters.append(c_ast.EllipsisParam(dots.span) if dots else self._parse_parameter())
            if self._peek().value != ",":
                break
            self._advance()
        self._expect("RPAREN")
        self._dots = outer_dots
        attributes = [AttributeSpecifier(word, None) for word in self._parse_function_qualifiers()]
        if self._accept("NOEXCEPT"):
            condition = unparsed(self.take_brackets()) if self._peek_type() == "LPAREN" else None
            attributes.append(AttributeSpecifier("noexcept", condition))
        attributes += self._parse_attribute_specifier_sequence()
        if self._accept("ARROW"):
            attributes.append(AttributeSpecifier("returns", self._parse_type_name()))
        return c_ast.FuncDecl(c_ast.ParamList(parameters), None, attributes=attributes)

    # function_qualifiers : ('const' | 'volatile')* ('&' | '&&')?
    def _parse_function_qualifiers(self) -> list[str]:
        words = []
        while self._peek_type() in ("CONST", "VOLATILE"):
            words.append(self._advance().value)
        # In `T(x) & mask` it is an operator.
        if self._peek().value in ("&", "&&") and self._peek(2).value in AFTER_QUALIFIERS:
            words.append(self._advance().value)
        return words

    # parameter : specifiers declarator? ('=' ...)?
    def _parse_parameter(self) -> nodes.Parameter:
        start, (specifiers, _, span) = self._mark(), self._parse_declaration_specifiers()
        self._dots = None
        declarator = self._parse_declarator("either")
        declared = self._build_type_name(specifiers, declarator, declarator.coord or span)
        pattern = None
        if dots := self._dots:
            tokens = self.given_since(start)
            ellipses = (at for at, token in enumerate(tokens) if token.value == "...")
            place = max(at for at in ellipses if tokens[at].span is dots.span)
            pattern = tokens[:place]
        default = None
        if self._accept("EQUALS"):
            default = unparsed(self.skip_until(",", ")") or self.expected("a value"))
        return nodes.Parameter(declared.name, declared.type, default, pattern, declared.coord)

    # new_type : specifiers pointer? array_suffix*
    def _parse_new_type(self) -> Node:
        first = self._peek()
        specifiers = self._parse_specifier_qualifier_list()
        pointer = self._parse_pointer()
        declarator = c_ast.TypeDecl(None, None, None, None, first.span)
        while self._peek_type() == "LBRACKET":
            suffix = self._parse_array_suffix()
            suffix.coord = first.span
            declarator = self._type_modify_decl(declarator, suffix)
        declarator = self._type_modify_decl(declarator, pointer) if pointer else declarator
        return self._build_type_name(specifiers, declarator, self.since(first))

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
        tokens = self.take_brackets() if self._peek_type() == "LPAREN" else []
        is_kept = name in ("aligned", "launch_bounds", "packed")
        return [AttributeSpecifier(name, unparsed(tokens) if tokens else None)] if is_kept else []

    # ---- Structs and enums

    # struct_or_union_specifier : ('struct' | 'class' | 'union') attributes ID? 'final'?
    #                             ((':' bases)? '{' ... '}' attributes)?
    def _parse_struct_or_union_specifier(self) -> Node:
        keyword = self._advance()
        attributes = self._parse_attribute_specifier_sequence()
        name = self._advance() if self._peek_type() in NAMES else None
        if is_final := self._peek().value == "final" and self._peek(2).value in ("{", ":"):
            self._advance()
        body = None
        if name is None or self._peek_type() in ("LBRACE", "COLON"):
            bases = self.skip_until("{", ";") if self._accept("COLON") else []
            if self._peek_type() != "LBRACE":
                self.expected("`{`")
            packing = getattr(self._peek().value, "limit", 0)
            is_class = keyword.value == "class"
            members = self.take_brackets()
            body = nodes.ClassBody(is_class, bases, members, (name or keyword).span, is_final, packing)
            attributes += self._parse_attribute_specifier_sequence()
            if name:
                self._add_typedef_name(name.value, name.span)
        node = c_ast.Union if keyword.value == "union" else c_ast.Struct
        return node(name and name.value, body, (name or keyword).span, attributes=attributes)

    # struct_declarator : C's attributes ('=' initializer | '{' ... '}')?
    def _parse_struct_declarator(self) -> dict[str, Node]:
        first = self._peek()
        declarator = super()._parse_struct_declarator()
        part = declarator["decl"]
        part.coord = part.coord or first.span
        part.attributes = [*(part.attributes or ()), *self._parse_attribute_specifier_sequence()]
        return {**declarator, "init": self._parse_any_initializer()}

    # enum_specifier : 'enum' ('class' | 'struct')? attributes ID? (':' type)? ('{' enumerator_list? '}')?
    def _parse_enum_specifier(self) -> Node:
        keyword = self._advance()
        attributes = [AttributeSpecifier("scoped", None)] if self._accept("STRUCT") else []
        attributes += self._parse_attribute_specifier_sequence()
        name = self._advance() if self._peek_type() in NAMES else None
        base = None
        if self._peek_type() == "COLON" and self._peek_type(2) in SIMPLE_TYPES:
            base = self._parse_enum_type_specifier()
        enumerators = None
        if name is None or self._peek_type() == "LBRACE":
            self._expect("LBRACE")
            enumerators = [] if self._peek_type() == "RBRACE" else self._parse_enumerator_list().enumerators
            self._expect("RBRACE")
            attributes += self._parse_attribute_specifier_sequence()
            if name:
                self._add_typedef_name(name.value, name.span)
        span = (name or keyword).span
        return c_ast.Enum(name and name.value, enumerators, base, span, attributes=attributes)

    # enumerator : ID attributes ('=' constant_expression)?, where the name may hide a type
    def _parse_enumerator(self) -> Node:
        if self._peek_type() == "TYPEID":
            self._add_identifier(self._peek().value, self._peek().span)
        return super()._parse_enumerator()


def _using(name: Node, is_directive: bool) -> nodes.Using:
    return nodes.Using("" if is_directive else parts_of(name.name)[-1].word, name.name, name.coord)


def unparsed(tokens: list[Token]) -> nodes.Unparsed:
    return nodes.Unparsed(tokens, joined(tokens[0].span, tokens[-1].span))
