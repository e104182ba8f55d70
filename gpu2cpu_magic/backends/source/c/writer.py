"""A file of C, and its statements. CUDA, OpenCL and OpenMP are dialects of this one writer."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from ....ir.nodes import TRUE, Program
from ....ir.printer import Line
from ....ir.types import BOOL, Type, scalar_of
from .. import tree
from ..naming import Names
from ..preparing import C_MATHS
from ..tree import BODY, START, STEP, Expression, Name, Node, SourceFunction, Statement, node_of, nodes_in
from ..writer import Text
from .declarations import WIDEST_LINE, CDeclarations
from .expressions import BITS, FLOAT_FUNCTIONS, OPERATORS, PREFIX, SHIFT, loosened, unpromoted

MATHS = (
    *C_MATHS, *FLOAT_FUNCTIONS.values(), "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh",
    "atanh", "expm1", "log1p", "logb", "cbrt", "lgamma", "tgamma", "atan2", "hypot", "fmod", "remainder",
    "nextafter",
)  # fmt: skip
RESERVED = (
    r"restrict|typeof|this|asm|_[_A-Z]\w*|printf|assert|NAN|INFINITY|(thread|block)Idx\w*|(block|grid)Dim\w*"
    rf"|min|max|abs|({'|'.join(MATHS)})f?"
)

# What `atomic KIND` leaves in memory, for the dialects that build it from compare-and-swap.
UPDATES = {
    **{kind: f"old {OPERATORS[kind][0]} value" for kind in ("add", "and", "or", "xor")},
    "min": "value < old ? value : old",
    "max": "value > old ? value : old",
    "exchange": "value",
    "compare_exchange": "old == expected ? value : old",
    "increment": "old >= value ? 0 : old + 1",
    "decrement": "old == 0 || old > value ? value : old - 1",
}
REVERSE_BITS = """{type} reversed = 0;
for (int k = 0; k < {bits}; k++, x >>= 1) reversed = reversed << 1 | (x & 1);
return reversed;"""


class CWriter(CDeclarations):
    """Writes statements, and the whole file. The routines are written first, to learn what they need."""

    reserved = ""  # Patterns of the names that no variable may have,
    library = ""  # and of those that only a function's own variable may.
    helper_prefix = "static inline "

    def __init__(self, programs: Sequence[Program]) -> None:
        super().__init__(programs, Names(re.compile(f"{RESERVED}|{self.reserved}"), re.compile(self.library)))

    def opening(self) -> str:
        """The file's first lines. It is asked for last, when all that the file needs is known."""
        raise NotImplementedError

    def write_kernel(self, kernel: SourceFunction, program: Program) -> None:
        raise NotImplementedError

    def write_variable(self, name: Name) -> None:
        raise NotImplementedError

    def lines(self) -> list[Line]:
        for function in self.visiting(self.functions.values()):
            self.put()
            self.braced(self.function_head(function), function.body, function)
        for kernel, program in zip(self.visiting(self.kernels), self.programs, strict=True):
            self.put()
            self.write_kernel(kernel, program)
        routines = self.taken_lines()

        self.write_structs()
        for name in self.variables.values():
            if tree.string_in(name) is None:
                self.write_variable(name)
        for text in self.helpers.values():
            self.put("\n" + text)
        for function in self.visiting(self._called_early()):
            self.put(f"\n{self.function_head(function)};")
        declarations = self.taken_lines()
        self.put(self.opening())
        return self.taken_lines() + declarations + routines

    def uses(self, *codes: str) -> bool:
        return any(nodes_in(routine.body, *codes) for routine in self.routines)

    def _called_early(self) -> Iterator[SourceFunction]:
        """The functions that are called before they are defined, and so need a prototype."""
        called = set[str]()
        for name, routine in self.functions.items():
            if name in called:
                yield routine
            called.update(node.detail for node in nodes_in(routine.body, "call"))

    def helper(self, name: str, returns: Type, parameters: str, body: str) -> str:
        """Adds a small function to the file, unless it is there already, and gives its name."""
        if name not in self.helpers:
            head = self.helper_prefix + self.declared(returns, f"{self.names.take(name)}({parameters})")
            lines = f"{head} {{\n{textwrap.indent(body, '    ')}\n}}"
            self.helpers[name] = lines if "\n" in body else f"{head} {{ {body} }}"
        return re.findall(r"(\w+)\(", self.helpers[name])[0]

    def by_helper(self, node: Node, body: str) -> Text:
        """Writes an operation as the call of a helper. `body` has the operands as `x` and `y`."""
        source = node.operands[0].type
        parameters = ", ".join(self.declared(source, letter) for letter in "xy"[: len(node.operands)])
        name = f"{node.code}_{source}" if node.type is source else f"{node.code}_{source}_{node.type}"
        filled = body.format(type=self.declared(node.type), bits=scalar_of(source).bits)
        return self.called(self.helper(name, node.type, parameters, filled), node.operands)

    # ---- Statements

    def is_header(self, loop: Statement) -> bool:
        step = loop.blocks[STEP]
        return all(part.code in ("assign", "do") and not self.needs_own_line(part) for part in step)

    def needs_own_line(self, statement: Statement) -> bool:
        return bool(statement.blocks or statement.code == "declare" or node_of(statement.value, "barrier"))

    def braced(
        self, head: str, block: list[Statement], owner: Statement | SourceFunction, tail: str = "}"
    ) -> None:
        self.put(f"{head} {{", owner.span)
        with self.indented():
            self.block(block)
        self.put(tail, owner.span if len(tail) > 1 else None)

    def block(self, block: list[Statement]) -> None:
        for statement in block:
            if statement.blocks:
                getattr(self, f"write_{statement.code}")(statement)
            else:
                self.put(f"{self.simple(statement)};", statement.span)

    def simple(self, statement: Statement) -> str:
        """A statement that has no blocks, without its semicolon."""
        target, value = statement.target, statement.value
        if statement.code == "declare" and isinstance(target, Name):
            return self.declaration(target) + (f" = {self.loose(value)}" if value else "")
        if target and value:
            return self.assignment(target, loosened(value))
        if statement.code == "do" and value:
            return self.text(value).text
        return statement.code + (f" {self.loose(value)}" if value else "")

    def assignment(self, target: Expression, value: Expression) -> str:
        """An assignment in its shortest form: `x++`, `x += y` or `x = y`."""
        place, update = self.text(target), self._as_update(target, value)
        if not update:
            return f"{place.text} = {self.text(value).text}"
        symbol, amount = update
        if symbol in ("+", "-") and self.text(amount).text == "1" and place.precedence > PREFIX:
            return f"{place.text}{symbol}{symbol}"
        return f"{place.text} {symbol}= {self.text(amount).text}"

    def _as_update(self, target: Expression, value: Expression) -> tuple[str, Expression] | None:
        """The operator and the right operand, if the value is `target OPERATOR amount`."""
        address = node_of(value, "address_of")
        element = address and node_of(address.operands[0], "at")
        if element and element.operands[0] == target:
            return "+", unpromoted(element.operands[1])
        if isinstance(value, Node) and value.code in OPERATORS and value.type is not BOOL:
            symbol, precedence = OPERATORS[value.code]
            first, amount = self.operands_of(value)
            if first == target and (precedence >= SHIFT or precedence == BITS):
                return symbol, amount
        return None

    def assertion(self, holds: Expression) -> str | None:
        return f"assert({self.condition(holds).text})"

    def write_if(self, branch: Statement, opening: str = "") -> None:
        """An `if`, as `assert`, as one line or as `else if` where it can be."""
        chosen, otherwise = branch.blocks
        test = branch.value
        assert test
        head = f"{opening}if ({self.condition(test).text})"
        if len(chosen) == 1 and not (otherwise or opening or self.needs_own_line(chosen[0])):
            trap = node_of(chosen[0].value, "trap")
            if trap and trap.is_assertion and (text := self.assertion(tree.negation(test))):
                return self.put(f"{text};", branch.span)
            line = f"{head} {self.simple(chosen[0])};"
            if len(line) <= WIDEST_LINE - 20 and "\n" not in line and line.count(";") == 1:
                return self.put(line, branch.span)
        self.put(f"{head} {{", branch.span)
        with self.indented():
            self.block(chosen)
        if [statement.code for statement in otherwise] == ["if"]:
            return self.write_if(otherwise[0], "} else ")
        return self.braced("} else", otherwise, branch) if otherwise else self.put("}")

    def write_loop(self, loop: Statement) -> None:
        assert loop.value
        start, step = (", ".join(map(self.simple, loop.blocks[part])) for part in (START, STEP))
        test, body = self.condition(loop.value).text, loop.blocks[BODY]
        if (count := loop.attributes.get("unroll")) and self.form.has_barriers:
            self.put(f"#pragma unroll {count}", loop.span)
        if loop.attributes.get("body_first"):
            self.braced("do", body, loop, f"}} while ({test});")
        elif step:
            self.braced(f"for ({start}; {'' if loop.value == TRUE else test}; {step})", body, loop)
        else:
            self.braced(f"while ({test})", body, loop)
