"""Writes the LLVM IR that computes an expression of the subset."""

import ast
import builtins
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir

from ...llvm.builder import BIT, BYTES, LONG, CodeBuilder
from .language import Compiled, Intrinsic, Viewer, call_address
from .values import Refusal, Value, View, as_word, divide, magnitude, operate

COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
Call = Callable[[CodeBuilder, Compiled, list[Value]], Value | None]


class Expressions:
    """The expressions of one function. `call` writes a call of another, and `function_for` finds that one."""

    def __init__(
        self,
        code: CodeBuilder,
        function: Callable[..., Any],
        call: Call,
        function_for: Callable[[Compiled], ir.Function],
    ) -> None:
        self.code, self._call, self._function_for = code, call, function_for
        self._globals = vars(builtins) | function.__globals__
        self._local_names = function.__code__.co_varnames
        # Each variable's place on the stack, which LLVM turns into a register, and its dtype if it is a view.
        self._variables: dict[str, tuple[ir.Value, Any]] = {}

    def assign(self, name: str, value: Value) -> None:
        held, dtype = (value.pointer, value.dtype) if isinstance(value, View) else (as_word(value), None)
        if name not in self._variables:
            self._variables[name] = self.code.buffer(held.type, name), dtype
        slot, first_dtype = self._variables[name]
        if dtype != first_dtype:
            raise Refusal(f"`{name}` has had a value of another type")
        self.code.store(held, slot)

    def _variable(self, name: str) -> Value:
        if name not in self._variables:
            raise Refusal(f"`{name}` has no value yet")
        slot, dtype = self._variables[name]
        return self.code.load(slot) if dtype is None else View(self.code.load(slot), dtype)

    def global_named(self, node: ast.expr) -> Any:
        """The Python object that a name such as `WARP_SIZE` or `Kind.READ` stands for, or else None."""
        match node:
            case ast.Name(name) if name not in self._local_names:
                return self._globals.get(name)
            case ast.Attribute(owner, name) if (found := self.global_named(owner)) is not None:
                return getattr(found, name, None)
        return None

    def word(self, node: ast.expr) -> ir.Value:
        return as_word(self.value(node))

    def value(self, node: ast.expr) -> Value:
        code = self.code
        if isinstance(constant := self.global_named(node), int):
            return LONG(int(constant))
        if isinstance(constant, Compiled):
            return code.address(self._function_for(constant))
        match node:
            case ast.Constant(int(number)):
                return LONG(int(number))
            case ast.Name(name):
                return self._variable(name)
            case ast.Attribute() | ast.Subscript():
                return self.place(node).read(code)
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.BinOp(left, operator, right):
                return operate(code, operator, self.word(left), self.word(right))
            case ast.UnaryOp(ast.USub(), operand):
                return code.neg(self.word(operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return code.not_(self.word(operand))
            case ast.UnaryOp(ast.Not()) | ast.Compare():
                return code.zext(self.truth(node), LONG)
            case ast.BoolOp(operator, operands):
                return self._short_circuit(operator, [partial(self.word, operand) for operand in operands])
            case ast.IfExp(test, then, otherwise):
                first, *others = code.either(
                    self.truth(test), partial(self._words, then), partial(self._words, otherwise)
                )
                return (first, *others) if others else first
            case ast.Call() if (result := self.call(node)) is not None:
                return result
        raise Refusal(f"`{ast.unparse(node)}` has no value in the subset")

    def _words(self, node: ast.expr) -> tuple[ir.Value, ...]:
        value = self.value(node)
        return tuple(map(as_word, value if isinstance(value, tuple) else (value,)))

    def place(self, node: ast.Attribute | ast.Subscript) -> View:
        """The memory that `record.field` or `array[i, j]` names."""
        whole = self.value(node.value)
        if not isinstance(whole, View):
            raise Refusal(f"`{ast.unparse(node.value)}` is not a record or an array")
        if isinstance(node, ast.Attribute):
            return whole.field(self.code, node.attr)
        for index in self._words(node.slice):
            whole = whole.element(self.code, index)
        return whole

    # Conditions.

    def truth(self, node: ast.expr) -> ir.Value:
        """An expression as a condition, in one bit."""
        code = self.code
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return code.not_(self.truth(operand))
            case ast.BoolOp(operator, operands):
                return self._short_circuit(operator, [partial(self.truth, operand) for operand in operands])
            case ast.Compare(left, [ast.In()], [ast.Tuple(items)]):
                sought = self.word(left)
                return reduce(code.or_, [code.equal(sought, self.word(item)) for item in items])
            case ast.Compare(left, operators, operands):
                return self._chain(self.word(left), list(zip(operators, operands, strict=True)))
        return code.nonzero(self.word(node))

    def _short_circuit(self, operator: ast.boolop, operands: list[Callable[[], ir.Value]]) -> ir.Value:
        """`and` gives its first operand that is false, and `or` its first that is true, or else the last."""
        first = operands[0]()
        if len(operands) == 1:
            return first
        decides = self.code.nonzero(first) if isinstance(operator, ast.Or) else self.code.is_zero(first)
        return self.code.either(
            decides, lambda: [first], lambda: [self._short_circuit(operator, operands[1:])]
        )[0]

    def _chain(self, left: ir.Value, links: list[tuple[ast.cmpop, ast.expr]]) -> ir.Value:
        """`a < b <= c` is `a < b and b <= c`, with `b` computed once."""
        (operator, operand), *rest = links
        if type(operator) not in COMPARISONS:
            raise Refusal("this comparison is not in the subset")
        right = self.word(operand)
        holds = self.code.icmp_signed(COMPARISONS[type(operator)], left, right)
        if not rest:
            return holds
        return self._short_circuit(ast.And(), [lambda: holds, partial(self._chain, right, rest)])

    # Calls.

    def call(self, node: ast.Call) -> Value | None:
        code, callee = self.code, self.global_named(node.func)
        if node.keywords:
            raise Refusal("arguments must be given by position")
        if isinstance(callee, Compiled):
            return self._call(code, callee, list(map(self.value, node.args)))
        if isinstance(callee, Intrinsic):
            return callee.write(code, *map(self.value, node.args))
        match node.func, list(map(self.word, node.args)):
            case _, [address] if isinstance(callee, Viewer):
                return View(code.inttoptr(address, BYTES), callee.dtype)
            case _, [address, *words] if callee is call_address:
                return code.call_address(address, LONG, words)
            case _, [left, right] if callee in (min, max):
                return code.elementwise("smin" if callee is min else "smax", left, right)
            case _, [dividend, divisor] if callee is divmod:
                return divide(code, dividend, divisor)
            case _, [word] if callee is int:
                return word
            case ast.Attribute(owner, "bit_count"), []:
                return code.elementwise("ctpop", magnitude(code, self.word(owner)))
            case ast.Attribute(owner, "bit_length"), []:
                leading_zeros = code.elementwise("ctlz", magnitude(code, self.word(owner)), BIT(0))
                return code.sub(LONG(LONG.width), leading_zeros)
        raise Refusal(f"`{ast.unparse(node.func)}` is not `@compiled`, or does not take these arguments")
