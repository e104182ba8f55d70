"""Python's expressions, with C's arithmetic.

Numba widens every integer to 64 bits. Sums, products and bit operations then still have the right low bits,
so a result is truncated to its C type only where it is kept, compared, divided or shifted down. Even there,
an *interval analysis* spares most truncations, by showing that the value is in range:

    unsigned a = x * y + 1;       a = unsigned(x * y + 1)     once, and not after each operator
    unsigned b = (x & 255) + 1;   b = (x & 0xFF) + 1          not at all, as it is from 1 to 256

Signed arithmetic in a comparison or a subscript is trusted not to overflow, as in C.
"""

import math
from itertools import product
from typing import NamedTuple

from ....ir.arithmetic import integer_for_nan, saturating_type
from ....ir.nodes import BLOCK_INDEX, GRID_SIZE, MOST_BLOCKS, MOST_THREADS, Builtin, Constant
from ....ir.operations import COMPARISONS
from ....ir.types import BOOL, F32, I32, U32, U64, VOID, Scalar, Type, scalar_of
from ..tree import Expression, Name, Node, node_of
from ..writer import Text, Writer, call, float_text
from .helpers import HELPERS, SATURATE

CHOICE, OR, AND, NOT, COMPARISON, BITS, SHIFT, SUM, PRODUCT, PREFIX = range(10)
OPERATORS = {
    "any": ("or", OR), "both": ("and", AND), "or": ("|", BITS), "xor": ("^", BITS), "and": ("&", BITS),
    **{code: (symbol, COMPARISON) for code, symbol in COMPARISONS.items()},
    "shl": ("<<", SHIFT), "shr": (">>", SHIFT), "add": ("+", SUM), "sub": ("-", SUM),
    "mul": ("*", PRODUCT), "div": ("/", PRODUCT), "floor_div": ("//", PRODUCT), "rem": ("%", PRODUCT),
}  # fmt: skip
IN_MATH = (
    "sqrt", "copysign", "exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "sinh",
    "cosh", "tanh", "asinh", "acosh", "atanh", "pow", "expm1", "log1p", "erf", "erfc", "lgamma", "atan2",
)  # fmt: skip
IN_NUMPY = ("floor", "ceil", "trunc", "rint", "exp2", "cbrt", "fmod", "nextafter", "hypot")
FUNCTIONS = {name: f"math.{name}" for name in IN_MATH} | {name: f"np.{name}" for name in IN_NUMPY}
FUNCTIONS |= {"tgamma": "math.gamma", "min": "np.fmin", "max": "np.fmax", "abs": "abs"}
ON_ENDS = {  # The operations whose extremes are found at the ends of their operands' intervals.
    "add": int.__add__,
    "sub": int.__sub__,
    "mul": int.__mul__,
    "shl": lambda a, b: a << min(max(b, 0), 64),
}


class Ranged(NamedTuple):
    """An integer expression whose low bits are right, and the interval that Python's value of it is in.

    A *plain* one has only sums and products of what is signed or small, which no valid subscript wraps.
    """

    text: Text
    low: int
    high: int
    is_plain: bool = True


def type_name(type: Type) -> str:
    scalar = scalar_of(type)
    words = {"signed": "int", "unsigned": "uint", "float": "float"}
    return "boolean" if scalar is BOOL else f"{words.get(scalar.kind, 'uint')}{8 * scalar.size}"


def held_as(type: Type) -> str:
    """The Numba type of a number that is not in an array: see `unsigned` in `helpers.py`."""
    if type is VOID:
        return "void"
    return "int64" if scalar_of(type).kind == "unsigned" and type is not U64 else type_name(type)


def binary(code: str, left: Text, right: Text) -> Text:
    """`left OPERATOR right`, with the brackets that Python needs, and those that help a reader."""
    symbol, precedence = OPERATORS[code]
    least = {OR: NOT, COMPARISON: SUM, BITS: PRODUCT, SHIFT: PRODUCT}.get(precedence, precedence)
    first = left.text if left.precedence == precedence == OR else left.within(least)
    return Text(f"{first} {symbol} {right.within(max(least, precedence + 1))}", precedence)


def choice(condition: Text, then: Text, otherwise: Text) -> Text:
    return Text(f"{then.within(OR)} if {condition.within(OR)} else {otherwise.text}", CHOICE)


def _held_in(type: Scalar) -> str:
    return "uint64" if type is U64 else "int64"


def _full_range(type: Scalar, text: Text) -> Ranged:
    return Ranged(text, type.lowest, type.highest, type is not U32)


class PythonExpressions(Writer):
    """Writes expressions. `ranged` gives an integer with the right low bits, and `exact` its C value."""

    ranges: dict[Expression, tuple[int, int]]  # Of variables that are given a value only once.
    trusts_overflow = True  # That no `int` in a comparison, a subscript or a counter overflows.

    def place(self, place: Expression) -> Text:
        raise NotImplementedError

    def special(self, node: Node) -> Text:
        """What involves pointers, or has an effect."""
        raise NotImplementedError

    def helper(self, name: str, *arguments: Text) -> Text:
        self.helpers[name] = HELPERS[name]
        return call(name, *arguments)

    def text(self, expression: Expression) -> Text:
        type = expression.type
        if isinstance(type, Scalar) and type.is_integer:
            return self.exact(expression).text
        match expression:
            case Constant(value=value) if type is BOOL:
                return Text(str(bool(value)))
            case Constant(value=value):
                word = "math.nan" if math.isnan(value) else float_text(expression).replace("inf", "math.inf")
                return Text(f"float32({word})") if type is F32 else Text(word, PREFIX)
            case Node(code=code, operands=operands) if code in COMPARISONS:
                return binary(code, *map(self.compared, operands))
            case Node(code=code, operands=operands) if code in OPERATORS:
                return binary(code, *map(self.text, operands))
            case Node(code="neg", operands=(operand,)):
                return Text(f"-{self.text(operand).within(PREFIX)}", PREFIX)
            case Node(code="not", operands=(operand,)):
                return Text(f"not {self.text(operand).within(PREFIX)}", NOT)
            case Node(code="convert", operands=(operand,)) if type is BOOL:
                return binary("ne", self.compared(operand), Text("0"))
            case Node(code="convert", operands=(operand,)):
                return call(type_name(type), self.compared(operand))
            case Node(code="fma", operands=operands):
                return self.helper("fma", *map(self.text, operands))
            case Node(code=code, detail=detail, operands=operands) if code in FUNCTIONS or code == "libm":
                name = detail if code == "libm" else code
                name = name.removesuffix("f") if type is F32 else name
                if name not in FUNCTIONS:
                    self.form.refuse(f"functions that need `{name}`", expression.span)
                return call(FUNCTIONS[name], *map(self.text, operands))
        return self.untruncated(expression)

    def untruncated(self, expression: Expression) -> Text:
        """A place or a call, as Python has it."""
        match expression:
            case Name() | Node(code="at" | "deref" | "member"):
                return self.place(expression)
            case Node(code="volatile", operands=(place,)):
                return self.place(place)
            case Node(code="choice", operands=operands):
                return choice(*map(self.text, operands))
            case Node(code="bitcast", operands=(operand,)):
                typed = call(f"np.{type_name(operand.type)}", self.text(operand))
                return Text(f"{typed.text}.view(np.{type_name(expression.type)})")
        assert isinstance(expression, Node)
        return self.special(expression)

    # ---- Integers

    def exact(self, expression: Expression) -> Ranged:
        """The integer as C has it, truncated only if it could be outside its type's range."""
        found, type = self.ranged(expression), scalar_of(expression.type)
        if type.size == 8 or (type.lowest <= found.low and found.high <= type.highest):
            return found._replace(low=max(found.low, type.lowest), high=min(found.high, type.highest))
        return self.truncated(found.text, type)

    def truncated(self, text: Text, type: Scalar) -> Ranged:
        if type is U32:
            text = self.helper("unsigned", text)
        elif type.is_signed or type is U64:
            text = call(type_name(type), text)
        else:
            text = binary("and", text, Text(f"0x{type.highest:X}"))
        return _full_range(type, text)

    def compared(self, expression: Expression) -> Text:
        """An operand of a comparison. A plain `int` is trusted not to have overflowed."""
        if self.trusts_overflow and expression.type is I32 and (found := self.ranged(expression)).is_plain:
            return found.text
        return self.text(expression)

    def subscript(self, expression: Expression) -> Text:
        if expression.type is U64:
            return call("int64", self.text(expression))
        found = self.ranged(expression)
        return found.text if self.trusts_overflow and found.is_plain else self.text(expression)

    def ranged(self, expression: Expression) -> Ranged:
        """The integer with no truncation at its top, and its interval."""
        type = scalar_of(expression.type)
        match expression:
            case Constant(value=int(value)):
                is_mask = value >= 255 and value & (value + 1) == 0
                digits = f"0x{value:X}" if is_mask else str(value)
                text = Text(f"uint64({digits})" if type is U64 else digits)
                return Ranged(text, value, value, value <= I32.highest)
            case Builtin(name=name):
                is_of_grid = expression in BLOCK_INDEX + GRID_SIZE
                most = MOST_BLOCKS["xyz".index(name[-1])] if is_of_grid else MOST_THREADS
                return Ranged(Text(name.replace("threadIdx.", "threadIdx_")), 0, most)
            case Name() if expression in self.ranges:
                low, high = self.ranges[expression]
                return Ranged(self.place(expression), low, high, high <= I32.highest or type.size == 8)
            case Node(code="convert", operands=(operand,)):
                return self._converted(operand, type)
            case Node(code="choice", operands=(condition, *sides)):
                then, otherwise = map(self.exact, sides)
                text = choice(self.text(condition), then.text, otherwise.text)
                low, high = min(then.low, otherwise.low), max(then.high, otherwise.high)
                return Ranged(text, low, high, then.is_plain and otherwise.is_plain)
            case Node(code="add" | "sub" | "mul" | "neg" | "and" | "or" | "xor" | "not" | "shl"):
                return self._wrapping(expression, type)
            case Node(code="div" | "rem" | "shr" | "min" | "max" | "abs" | "mul_high"):
                return self._on_exact(expression, type)
            case Node(code="count_ones" | "leading_zeros" | "reverse_bits", operands=(operand,)):
                return self._on_bits(expression.code, self.text(operand), type)
        text = self.untruncated(expression)
        is_narrow = not type.is_signed and type is not U64
        is_held = isinstance(expression, Name) and text.text == expression.text
        if is_narrow and not is_held and not node_of(expression, "call"):  # It comes from an unsigned array.
            text = call("int64", text)
        return _full_range(type, text)

    def _converted(self, operand: Expression, type: Scalar) -> Ranged:
        source = scalar_of(operand.type)
        if source is BOOL:
            return Ranged(call(type_name(U64 if type is U64 else I32), self.text(operand)), 0, 1)
        if source.is_float:
            wide = saturating_type(type)
            name = f"{type_name(source)}_to_{type_name(wide)}"
            limits = {"lowest": wide.lowest, "highest": wide.highest, "of_nan": integer_for_nan(source, wide)}
            self.helpers[name] = SATURATE.format(name=name, held=_held_in(type), **limits)
            text = call(name, self.text(operand))
            return _full_range(type, text) if wide is type else self.truncated(text, type)
        if source is U64:
            text = self.text(operand)
            if type.size < 4 and not type.is_signed:
                text = call("int64", text)
            return self.truncated(text, type)
        found = self.ranged(operand) if type.size <= source.size else self.exact(operand)
        if type is U64:
            return _full_range(U64, call("uint64", found.text))
        if source.is_signed and source.size < min(type.size, 4):  # Numba's `-` and `abs` would not widen it.
            found = found._replace(text=call("int32", found.text))
        return found._replace(is_plain=found.is_plain and type.size >= max(source.size, 4))

    def _wrapping(self, node: Node, type: Scalar) -> Ranged:
        """An operation whose low bits depend only on its operands' low bits, so those need no truncation."""
        left, *rest = map(self.ranged, node.operands)
        if not rest:
            if node.code == "neg" and type is U64:
                return _full_range(type, binary("sub", Text("uint64(0)"), left.text))
            symbol, less = ("-", 0) if node.code == "neg" else ("~", 1)
            text = Text(symbol + left.text.within(PREFIX), PREFIX)
            return Ranged(text, -left.high - less, -left.low - less, left.is_plain and not less)
        right = self.exact(node.operands[1]) if node.code == "shl" else rest[0]
        text = binary(node.code, left.text, right.text)
        ends = list(product((left.low, left.high), (right.low, right.high)))
        if node.code in ("and", "or", "xor"):
            masks = [side.high for side in (left, right) if side.low >= 0]
            reach = 1 << max(max(end, ~end).bit_length() for pair in ends for end in pair)
            if node.code == "and" and masks:
                return Ranged(text, 0, min(masks), min(masks) <= I32.highest)
            return Ranged(text, 0 if len(masks) == 2 else -reach, reach - 1, False)
        values = [ON_ENDS[node.code](*pair) for pair in ends]
        return Ranged(text, min(values), max(values), left.is_plain and right.is_plain and node.code != "shl")

    def _on_exact(self, node: Node, type: Scalar) -> Ranged:
        """An operation that looks at the whole of its operands, which must be truncated first."""
        operands = list(map(self.exact, node.operands))
        left, right = operands[0], operands[-1]
        is_plain = left.is_plain and right.is_plain
        most = max(-left.low, left.high)
        match node.code:
            case "abs":
                return Ranged(call("abs", left.text), 0, most, is_plain)
            case "min" | "max":
                pick = min if node.code == "min" else max
                low, high = pick(left.low, right.low), pick(left.high, right.high)
                return Ranged(call(node.code, left.text, right.text), low, high, is_plain)
            case "shr":
                by = min(max(right.low, 0), 64)
                low, high = min(left.low >> by, 0), max(left.high >> by, 0)
                return Ranged(binary("shr", left.text, right.text), low, high, high <= I32.highest)
            case "mul_high" if type.size == 8:
                return self.form.refuse("the upper halves of 64-bit products", node.span)
            case "mul_high":
                text = binary("shr", binary("mul", left.text, right.text), Text(str(type.bits)))
                return Ranged(text, I32.lowest, U32.highest, False)
        most = min(most, max(-right.low, right.high)) if node.code == "rem" else most
        if left.low >= 0 and right.low >= 0:
            text = binary("floor_div" if node.code == "div" else "rem", left.text, right.text)
            return Ranged(text, 0, most, most <= I32.highest)
        text = self.helper("quotient" if node.code == "div" else "remainder", left.text, right.text)
        return Ranged(text, max(-most, type.lowest), min(most, type.highest))

    def _on_bits(self, code: str, operand: Text, type: Scalar) -> Ranged:
        typed = call(type_name(U64 if type.size == 8 else U32), operand)
        if code == "leading_zeros":
            text = self.helper(code, call("uint64", typed))
            text = binary("sub", text, Text("32")) if type.size < 8 else text
        else:
            text = self.helper(code, typed)
        text = call(_held_in(type), text)
        return Ranged(text, 0, U64.highest if code == "reverse_bits" else type.bits, code != "reverse_bits")
