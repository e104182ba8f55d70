"""A file of C, and its statements. CUDA, OpenCL and OpenMP are dialects of this one writer."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from ....ir.nodes import TRUE, Program
from ....ir.printer import Line
from ....ir.types import BOOL, Type, scalar_of
from ..naming import Names
from ..nesting import negation
from ..preparing import C_MATHS
from ..tree import BODY, START, STEP, Expression, Name, Node, Routine, Statement, node_of, nodes_in, string_in
from ..writer import Text
from .declarations import WIDEST_LINE, Declarations
from .expressions import BITS, FLOAT_FUNCTIONS, OPERATORS, SHIFT, SUM, loosened, unpromoted

MATHS = (
    *(*C_MATHS, *FLOAT_FUNCTIONS.values(), "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh"),
    *("atanh", "expm1", "log1p", "logb", "cbrt", "lgamma", "tgamma", "atan2", "hypot", "fmod"),
    *("remainder", "nextafter"),
)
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


class CWriter(Declarations):
    reserved = ""  # Patterns of the names that no variable may have,
    library = ""  # and of those that only a function's own variable may.
    helper_prefix = "static inline "

    def __init__(self, programs: Sequence[Program]) -> None:
        super().__init__(programs, Names(re.compile(f"{RESERVED}|{self.reserved}"), re.compile(self.library)))

    def opening(self) -> str:
        """The file's first lines. It is asked for last, when all that the file needs is known."""
        raise NotImplementedError

    def write_kernel(self, kernel: Routine, program: Program) -> None:
        raise NotImplementedError

    def write_variable(self, name: Name) -> None:
        raise NotImplementedError

    def lines(self) -> list[Line]:
        for function in self.each(self.functions.values()):
            self.put()
            self.braced(self.function_head(function), function.body, function)
        for kernel, program in zip(self.each(self.kernels), self.programs, strict=True):
            self.put()
            self.write_kernel(kernel, program)
        routines = self.taken_lines()

        self.write_structs()
        for name in self.variables.values():
            if string_in(name) is None:
                self.write_variable(name)
        for text in self.helpers.values():
            self.put("\n" + text)
        for function in self.each(self._called_early()):
            self.put(f"\n{self.function_head(function)};")
        declarations = self.taken_lines()
        self.put(self.opening())
        return self.taken_lines() + declarations + routines

    def uses(self, *codes: str) -> bool:
        return any(nodes_in(each.body, *codes) for each in self.routines)

    def _called_early(self) -> Iterator[Routine]:
        called = set[str]()
        for name, routine in self.functions.items():
            if name in called:
                yield routine
            called.update(each.detail for each in nodes_in(routine.body, "call"))

    def helper(self, name: str, returns: Type, parameters: str, body: str) -> str:
        """Gives its name. The file has it once, however often it is asked for."""
        if name not in self.helpers:
            head = self.helper_prefix + self.declared(returns, f"{self.names.take(name)}({parameters})")
            lines = f"{head} {{\n{textwrap.indent(body, '    ')}\n}}"
            self.helpers[name] = lines if "\n" in body else f"{head} {{ {body} }}"
        return re.findall(r"(\w+)\(", self.helpers[name])[0]

    def by_helper(self, node: Node, body: str) -> Text:
        """`body` has the operands as `x` and `y`."""
        source = node.operands[0].type
        parameters = ", ".join(self.declared(source, each) for each in "xy"[: len(node.operands)])
        name = f"{node.code}_{source}" + f"_{node.type}" * (node.type is not source)
        filled = body.format(type=self.declared(node.type), bits=scalar_of(source).bits)
        return self.called(self.helper(name, node.type, parameters, filled), node.operands)

    # ---- Statements

    def is_header(self, loop: Statement) -> bool:
        step = loop.blocks[STEP]
        return all(each.code in ("assign", "do") and not self.needs_own_line(each) for each in step)

    def needs_own_line(self, statement: Statement) -> bool:
        return bool(statement.blocks or statement.code == "declare" or node_of(statement.value, "barrier"))

    def braced(self, head: str, block: list[Statement], owner: Statement | Routine, tail: str = "}") -> None:
        self.put(f"{head} {{", owner.span)
        with self.indented():
            self.block(block)
        self.put(tail, owner.span if len(tail) > 1 else None)

    def block(self, block: list[Statement]) -> None:
        for each in block:
            if each.blocks:
                getattr(self, f"write_{each.code}")(each)
            else:
                self.put(f"{self.simple(each)};", each.span)

    def simple(self, statement: Statement) -> str:
        target, value = statement.target, statement.value
        if statement.code == "declare" and isinstance(target, Name):
            return self.declaration(target) + (f" = {self.loose(value)}" if value else "")
        if target and value:
            return self._assignment(target, loosened(value))
        if statement.code == "do" and value:
            return self.text(value).text
        return statement.code + (f" {self.loose(value)}" if value else "")

    def _assignment(self, target: Expression, value: Expression) -> str:
        place = self.text(target)
        address = node_of(value, "address_of")
        if (step := address and node_of(address.operands[0], "at")) and step.operands[0] == target:
            symbol, amount = "+", unpromoted(step.operands[1])
        elif isinstance(value, Node) and value.code in OPERATORS and value.type is not BOOL:
            (symbol, strength), (first, amount) = OPERATORS[value.code], self.operands_of(value)
            if first != target or not (strength >= SHIFT or strength == BITS):
                return f"{place.text} = {self.text(value).text}"
        else:
            return f"{place.text} = {self.text(value).text}"
        if symbol in "+-" and self.text(amount).text == "1" and place.strength > SUM + 2:
            return f"{place.text}{symbol * 2}"
        return f"{place.text} {symbol}= {self.text(amount).text}"

    def assertion(self, holds: Expression) -> str | None:
        return f"assert({self.condition(holds).text})"

    def write_if(self, branch: Statement, opening: str = "") -> None:
        (chosen, otherwise), test = branch.blocks, branch.value
        assert test
        head = f"{opening}if ({self.condition(test).text})"
        if len(chosen) == 1 and not (otherwise or opening or self.needs_own_line(chosen[0])):
            trap = node_of(chosen[0].value, "trap")
            if trap and trap.is_assertion and (text := self.assertion(negation(test))):
                return self.put(f"{text};", branch.span)
            line = f"{head} {self.simple(chosen[0])};"
            if len(line) <= WIDEST_LINE - 20 and "\n" not in line and line.count(";") == 1:
                return self.put(line, branch.span)
        self.put(f"{head} {{", branch.span)
        with self.indented():
            self.block(chosen)
        if [each.code for each in otherwise] == ["if"]:
            return self.write_if(otherwise[0], "} else ")
        return self.braced("} else", otherwise, branch) if otherwise else self.put("}")

    def write_loop(self, loop: Statement) -> None:
        assert loop.value
        start, step = (", ".join(map(self.simple, loop.blocks[each])) for each in (START, STEP))
        test = self.condition(loop.value).text
        if (count := loop.attributes.get("unroll")) and self.form.has_barriers:
            self.put(f"#pragma unroll {count}", loop.span)
        if loop.attributes.get("body_first"):
            self.braced("do", loop.blocks[BODY], loop, f"}} while ({test});")
        else:
            head = f"for ({start}; {test * (loop.value != TRUE)}; {step})" if step else f"while ({test})"
            self.braced(head, loop.blocks[BODY], loop)
