"""C's expressions, with no more casts and brackets than they need.

Brackets come from precedence: each piece of `Text` knows how tightly it binds, and is bracketed only inside
an operator that binds more tightly. Casts are the front end's work undone. The IR writes out each of C's
implicit conversions, and we drop those that a C compiler would put back:

    add (convert %n to f32), %x     =>     n + x

A node is written by the method `spell_` and its code, if there is one.
"""

import math
from collections.abc import Mapping, Sequence

from ....ir.nodes import Builtin, Constant
from ....ir.operations import COMPARISONS
from ....ir.types import BOOL, F32, I32, I64, U32, U64, Array, Pointer, Scalar, Struct, Type, scalar_of
from ..tree import Expression, Name, Node, is_saturating, node_of, string_in
from ..writer import Text, Writer, call, float_text

CHOICE, OR, AND, BITS, COMPARISON, SHIFT, SUM, PRODUCT, PREFIX, POSTFIX = range(10)
OPERATORS = {
    "any": ("||", OR), "both": ("&&", AND), "or": ("|", BITS), "xor": ("^", BITS), "and": ("&", BITS),
    **{code: (symbol, COMPARISON) for code, symbol in COMPARISONS.items()},
    "shl": ("<<", SHIFT), "shr": (">>", SHIFT), "add": ("+", SUM), "sub": ("-", SUM),
    "mul": ("*", PRODUCT), "div": ("/", PRODUCT), "rem": ("%", PRODUCT),
}  # fmt: skip
C_TYPES = {
    "void": "void", "bool": "bool", "f32": "float", "f64": "double",
    "i8": "signed char", "i16": "short", "i32": "int", "i64": "long long",
    "u8": "unsigned char", "u16": "unsigned short", "u32": "unsigned", "u64": "unsigned long long",
}  # fmt: skip
FLOAT_FUNCTIONS = {"min": "fmin", "max": "fmax", "abs": "fabs"}
FLOAT_FUNCTIONS |= {name: name for name in ("fma", "sqrt", "floor", "ceil", "trunc", "rint", "copysign")}
ESCAPES = {ord("\n"): "\\n", ord("\t"): "\\t", ord('"'): '\\"', ord("\\"): "\\\\"}


def promoted(type: Type) -> Type:
    """C's integer promotion: what is narrower than an `int` becomes one."""
    return I32 if isinstance(type, Scalar) and type.size < 4 else type


def _common(*types: Type) -> Type:
    """The type that C's usual arithmetic conversions bring these to."""
    numbers = [scalar_of(promoted(type)) for type in types]
    return max(numbers, key=lambda number: (number.is_float, number.size, not number.is_signed))


def loosened(expression: Expression) -> Expression:
    """The expression without its outer conversion, for a place where C converts it anyway.

    An assignment and an argument are such places. A cast from a float to an integer stays, for the reader.
    """
    type = expression.type
    if isinstance(expression, Constant) and type in (U32, I64, U64) and 0 <= expression.value <= I32.highest:
        return Constant(I32, expression.value)
    conversion = node_of(expression, "convert")
    if not conversion or type is BOOL:
        return expression
    (operand,) = conversion.operands
    return expression if is_saturating(conversion) else operand


def loosest_pair(left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """Two operands of one type, with each conversion dropped that C's usual conversions would restore."""
    if not isinstance(left.type, Scalar) or left.type.size < 4:
        return left, right
    pairs = [(a, b) for a in (loosened(left), left) for b in (loosened(right), right)]
    return next(pair for pair in pairs if _common(pair[0].type, pair[1].type) is left.type)


def unpromoted(expression: Expression) -> Expression:
    """The expression without its outer conversion, if that is only an integer promotion."""
    loose = loosened(expression)
    return loose if promoted(loose.type) is expression.type else expression


def quoted(text: bytes) -> str:
    """A C string literal. `??` is broken up, as it could start a trigraph."""
    characters = (ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in text)
    return '"' + "".join(characters).replace("??", "?\\?") + '"'


class CExpressions(Writer):
    """Writes expressions. A dialect gives the names of types, and says how to call what has no operator."""

    type_names: Mapping[str, str] = C_TYPES
    long_suffix = "ll"
    infinity, not_a_number = "INFINITY", "NAN"

    def declared(self, type: Type, name: str = "", qualifiers: str = "") -> str:
        """A C declarator, built from the inside out: `float (*name)[4]`. With no name, it is a type."""
        if isinstance(type, Pointer):
            inner = f"(*{name})" if isinstance(type.target, Array) else f"*{name}"
            return self.declared(type.target, inner, qualifiers)
        if isinstance(type, Array):
            return self.declared(type.element, f"{name}[{type.count or ''}]", qualifiers)
        base = self.structs[type] if isinstance(type, Struct) else self.type_names[scalar_of(type).name]
        return " ".join(filter(None, (qualifiers, base, name)))

    def space_of(self, pointer: Expression) -> str:
        """The word for the memory that it leads to, in a dialect that has such words."""
        return ""

    def member_name(self, struct: Struct, name: str) -> str:
        raise NotImplementedError

    def special(self, node: Node) -> Text:
        """An operation that each dialect writes in its own way."""
        raise NotImplementedError

    def text(self, expression: Expression) -> Text:
        match expression:
            case Constant():
                return self.constant(expression)
            case Builtin():
                return Text(self.builtin(expression))
            case Name() | Node(code="at" | "deref" | "member"):
                return self.accessed(expression)
            case Node(code=code) if code in OPERATORS:
                return self._binary(expression)
        return getattr(self, f"spell_{expression.code}", self._by_function)(expression)

    def loose(self, expression: Expression) -> str:
        return self.text(loosened(expression)).text

    def condition(self, expression: Expression) -> Text:
        """The expression as a test, without `!= 0`: C tests any number or pointer against 0."""
        while (inner := node_of(expression, "convert")) and inner.type is BOOL:
            expression = inner.operands[0]
        address = node_of(expression, "address")
        return self.text(address.operands[0] if address else expression)

    def builtin(self, builtin: Builtin) -> str:
        return builtin.name

    def constant(self, constant: Constant) -> Text:
        type, value = constant.type, constant.value
        if type is BOOL:
            return Text("true" if value else "false")
        if not isinstance(type, Scalar):
            return Text("0")
        if not type.is_float:
            suffix = {U32: "u", I64: self.long_suffix, U64: f"u{self.long_suffix}"}.get(type, "")
            if value == type.lowest and type in (I32, I64):  # Its magnitude does not fit the type.
                return Text(f"{value + 1}{suffix} - 1", SUM)
            return Text(f"{value}{suffix}", PREFIX if value < 0 else POSTFIX)
        if math.isfinite(value):
            return Text(f"{float_text(constant)}f" if type is F32 else float_text(constant), PREFIX)
        word = {math.inf: self.infinity, -math.inf: f"-{self.infinity}"}.get(value, self.not_a_number)
        return Text(word, PREFIX) if type is F32 else self.cast(type, Text(word, PREFIX))

    def cast(self, type: Type, operand: Text, qualifiers: str = "") -> Text:
        return Text(f"({self.declared(type, '', qualifiers)}){operand.within(PREFIX)}", PREFIX)

    def called(self, name: str, arguments: Sequence[Expression]) -> Text:
        """A call with each argument in exactly its own type, as the function may be overloaded."""
        texts = list(map(self.text, arguments))
        for position, argument in enumerate(arguments):
            type, address = argument.type, node_of(argument, "address_of")
            if isinstance(argument, Constant) and type is not BOOL and promoted(type) is not type:
                texts[position] = self.cast(type, texts[position])
            elif (string := string_in(argument)) is not None:
                texts[position] = Text(quoted(string))
            elif address and node_of(address.operands[0], "at"):
                texts[position] = Text(f"&{self.place(address.operands[0]).text}")
        return call(name, *texts)

    # ---- Places

    def accessed(self, place: Expression) -> Text:
        """A place that is read or written. The guarded dialect adds its check here."""
        return self.place(place)

    def place(self, place: Expression) -> Text:
        match place:
            case Node(code="at", operands=(pointer, subscript)):
                return Text(f"{self.text(pointer).within(POSTFIX)}[{self.text(unpromoted(subscript)).text}]")
            case Node(code="deref", operands=(pointer,)):
                if node_of(pointer, "start"):
                    return Text(f"{self.text(pointer).within(POSTFIX)}[0]")
                return Text(f"*{self.text(pointer).within(PREFIX)}", PREFIX)
            case Node(code="member", operands=(owner,)) if isinstance(owner.type, Struct):
                name, arrow = self.member_name(owner.type, place.detail), node_of(owner, "deref")
                if arrow and not node_of(arrow.operands[0], "start"):
                    return Text(f"{self.text(arrow.operands[0]).within(POSTFIX)}->{name}")
                return Text(f"{self.place(owner).within(POSTFIX)}.{name}")
        assert isinstance(place, Name)
        return Text(self.variable(place))

    def variable(self, name: Name) -> str:
        return name.text

    def spell_start(self, node: Node) -> Text:
        if (string := string_in(node)) is not None:
            return self.cast(node.type, Text(quoted(string)), self.space_of(node))
        return self.place(node.operands[0])

    def spell_address_of(self, node: Node) -> Text:
        (place,) = node.operands
        if element := node_of(place, "at"):
            pointer, steps = element.operands[0], unpromoted(element.operands[1])
            back = node_of(steps, "neg") if scalar_of(steps.type).is_signed else None
            symbol, steps = ("-", back.operands[0]) if back else ("+", steps)
            return Text(f"{self.text(pointer).within(SUM)} {symbol} {self.text(steps).within(PRODUCT)}", SUM)
        return Text(f"&{self.place(place).within(PREFIX)}", PREFIX)

    def spell_volatile(self, node: Node) -> Text:
        pointer = Node("address_of", Pointer(node.type), node.operands)
        address = Text(f"&{self.accessed(node.operands[0]).within(PREFIX)}", PREFIX)
        if isinstance(node.type, Pointer):
            return Text(f"*({self.declared(node.type, 'volatile *')}){address.text}", PREFIX)
        qualifiers = f"volatile {self.space_of(pointer)}".strip()
        return Text(f"*{self.cast(pointer.type, address, qualifiers).text}", PREFIX)

    # ---- Operators

    def _binary(self, node: Node) -> Text:
        symbol, precedence = OPERATORS[node.code]
        operands = self.operands_of(node)
        left, right = map(self.condition if precedence <= AND else self.text, operands)
        # Few readers know how bits, shifts and `||` rank against other operators, so those get brackets.
        least = {OR: BITS, BITS: PRODUCT, SHIFT: PRODUCT, COMPARISON: SUM}.get(precedence, precedence)
        is_chain = bool(node_of(operands[0], node.code)) and precedence not in (COMPARISON, SHIFT)
        sides = left.within(precedence if is_chain else least), right.within(max(least, precedence + 1))
        text = Text(f"{sides[0]} {symbol} {sides[1]}", precedence)
        return self._narrowed(node.type, text) if precedence > COMPARISON or precedence == BITS else text

    def operands_of(self, node: Node) -> tuple[Expression, Expression]:
        """A binary operator's operands, without the conversions that C would make by itself."""
        left, right = node.operands
        if node.code in ("shl", "shr"):
            count = loosened(right)
            is_same = isinstance(count, Constant) or count.type.size <= right.type.size
            return unpromoted(left), count if is_same else right
        addresses = [node_of(operand, "address") for operand in node.operands]
        if node.code in COMPARISONS and addresses[0]:
            pointer = addresses[0].operands[0]
            if addresses[1] and addresses[1].operands[0].type == pointer.type:
                return pointer, addresses[1].operands[0]
            if right == Constant(U64, 0) and node.code in ("eq", "ne"):
                return pointer, Constant(pointer.type, 0)
        return loosest_pair(left, right)

    def _narrowed(self, type: Type, text: Text) -> Text:
        """Casts a result back to a type that is narrower than the `int` in which C computed it."""
        return text if type is BOOL or promoted(type) is type else self.cast(type, text)

    def spell_choice(self, node: Node) -> Text:
        then, otherwise = map(self.text, loosest_pair(*node.operands[1:]))
        test = self.condition(node.operands[0])
        return Text(f"{test.within(OR)} ? {then.within(OR)} : {otherwise.text}", CHOICE)

    def spell_neg(self, node: Node) -> Text:
        operand = self.text(unpromoted(node.operands[0])).within(PREFIX)
        negated = f"-({operand})" if operand[0] == "-" else f"-{operand}"
        return self._narrowed(node.type, Text(negated, PREFIX))

    def spell_not(self, node: Node) -> Text:
        if node.type is BOOL:
            return Text(f"!{self.condition(node.operands[0]).within(PREFIX)}", PREFIX)
        operand = self.text(unpromoted(node.operands[0])).within(PREFIX)
        return self._narrowed(node.type, Text(f"~{operand}", PREFIX))

    def spell_convert(self, node: Node) -> Text:
        if node.type is BOOL:
            return Text(f"{self.condition(node).within(SUM)} != 0", COMPARISON)
        if is_saturating(node):
            return self.saturated(node.operands[0], scalar_of(node.operands[0].type), scalar_of(node.type))
        return self.cast(node.type, self.text(node.operands[0]))

    def saturated(self, operand: Expression, source: Scalar, target: Scalar) -> Text:
        """A float as an integer. In CUDA a cast stops at the integer's limits, but in C that is undefined."""
        return self.cast(target, self.text(operand))

    def spell_cast(self, node: Node) -> Text:
        (operand,) = node.operands
        while inner := node_of(operand, "cast"):
            (operand,) = inner.operands
        return self.cast(node.type, self.text(operand), self.space_of(node))

    def spell_address(self, node: Node) -> Text:
        return self.cast(node.type, self.text(node.operands[0]))

    spell_pointer = spell_address

    # ---- Functions

    def spell_call(self, node: Node) -> Text:
        if node.detail not in self.functions:
            return self.called(node.detail.partition(".")[0], node.operands)
        return Text(f"{self.functions[node.detail].name}({', '.join(map(self.loose, node.operands))})")

    def _by_function(self, node: Node) -> Text:
        if node.code in FLOAT_FUNCTIONS and scalar_of(node.type).is_float:
            return self.maths(FLOAT_FUNCTIONS[node.code], node)
        if node.code == "libm":
            return self.maths(node.detail.removesuffix("f") if node.type is F32 else node.detail, node)
        return self.special(node)

    def maths(self, name: str, node: Node) -> Text:
        return self.called(f"{name}f" if node.type is F32 else name, node.operands)

    def printed(self, node: Node, format: str) -> Text:
        arguments = [quoted(format.encode(errors="surrogateescape"))]
        for operand in node.operands:
            if (string := string_in(operand)) is not None:
                arguments.append(quoted(string))
            else:
                is_widened = loosened(operand).type is F32
                arguments.append(self.text(loosened(operand) if is_widened else unpromoted(operand)).text)
        return Text(f"printf({', '.join(arguments)})")

    def spell_printf(self, node: Node) -> Text:
        return self.printed(node, node.detail)

    def spell_printf_with(self, node: Node) -> Text:
        format, *values = map(self.text, node.operands)
        return call("printf", Text(f"(const char *){format.within(PREFIX)}"), *values)
