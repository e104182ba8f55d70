"""Reads the text that `printer.py` writes, so that a pass can be tested on IR alone.

Each method is named for the piece of notation that it reads. Operations get their place in the text as
their span. A `#` starts a comment.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from ..diagnostics import CompileError, Diagnostic, Source, Span
from .arithmetic import fit
from .builder import Builder
from .loops import STEPS
from .nodes import (
    BUILTINS,
    FALSE,
    MOST_BLOCKS,
    TRUE,
    Constant,
    Function,
    Op,
    Operand,
    Parameter,
    Program,
    Region,
    Value,
    Variable,
)
from .operations import COMPARISONS, OPERATIONS
from .printer import SUFFIXES
from .types import (
    F64,
    I32,
    SCALARS,
    VOID,
    Array,
    Field,
    Lanes,
    PerThread,
    Pointer,
    Scalar,
    Struct,
    Type,
    scalar_of,
)

Item = TypeVar("Item")
TOKEN = re.compile(
    r"""#[^\n]*|("(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?(?:e[-+]\d+)?[a-z]*|-inf|[%@]?[\w.$]+|->|<<=|>>=|[-+*/<>=!]=|\n|\S)"""
)
NUMBER = re.compile(r"(-?[\d.]+(?:e[-+]\d+)?)([a-z]*)")


def read(text: str, name: str = "<ir>") -> Program:
    return _Reader(Source(name, text + "\n")).program()


class _Reader:
    def __init__(self, source: Source) -> None:
        self.tokens = [Span(source, *match.span()) for match in TOKEN.finditer(source.text) if match[1]]
        self.at = 0
        self.structs: dict[str, Struct] = {}
        self.names: dict[str, Operand] = {**BUILTINS, "true": TRUE, "false": FALSE}
        self.builder = Builder()

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].text if self.at + ahead < len(self.tokens) else ""

    def take(self) -> str:
        if not self.peek():
            self.fail("the text ends too soon")
        self.at += 1
        return self.peek(-1)

    def accept(self, word: str) -> bool:
        found = self.peek() == word
        self.at += found
        return found

    def expect(self, *words: str) -> None:
        for word in words:
            if self.take() != word:
                self.fail(f"expected {word!r}")

    def fail(self, message: str) -> NoReturn:
        raise CompileError(Diagnostic(message, self.tokens[self.at - 1], "syntax"))

    def after(self, word: str, item: Callable[[], Item]) -> Item:
        self.expect(word)
        return item()

    def separated(self, item: Callable[[], Item]) -> list[Item]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, item: Callable[[], Item], brackets: str = "()") -> list[Item]:
        self.expect(brackets[0])
        items = [] if self.peek() == brackets[1] else self.separated(item)
        self.expect(brackets[1])
        return items

    def integer(self) -> int:
        return int(self.take())

    def program(self) -> Program:
        functions: dict[str, Function] = {}
        program = None
        while self.peek() or not program:
            match keyword := self.take():
                case "struct":
                    self.struct()
                case "shared" | "device" | "constant":
                    name = self.take()
                    self.names[name] = Variable(name[1:], keyword, self.after(":", self.type))
                case "kernel":
                    program = self.kernel(self.heading(), functions)
                case "function":
                    function = self.heading()
                    function.returns = self.type() if self.accept("->") else VOID
                    functions[function.name] = function
                    self.block(function.body)
                case "\n":
                    pass
                case _:
                    self.fail("expected a struct, a variable, a function or the kernel")
        return program

    def heading(self) -> Function:
        return Function(self.take(), Region(parameters=self.enclosed(self.definition)))

    def kernel(self, kernel: Function, functions: dict[str, Function]) -> Program:
        signature = [
            Parameter(value.name, value.type, f"{value.type} {value.name}")
            for value in kernel.body.parameters
        ]
        program = Program(kernel, functions, tuple(signature))
        if self.accept("block"):
            x, y, z = self.enclosed(self.integer)
            program.block = (x, y, z)
        if self.accept("most_blocks"):
            program.most_blocks = (self.integer(), *MOST_BLOCKS[1:])
        program.no_alias = bool(self.accept("apart"))
        self.block(kernel.body)
        return program

    def struct(self) -> None:
        def field() -> Field:
            name = self.take()
            return Field(name, self.after(":", self.type), self.after("at", self.integer))

        struct = self.type()
        assert isinstance(struct, Struct)
        struct.size = self.after("size", self.integer)
        struct.alignment = self.after("align", self.integer)
        struct.fields = {member.name: member for member in self.enclosed(field, "{}")}

    def type(self) -> Type:
        type: Type
        name = self.take()
        if name != "<":
            type = SCALARS.get(name) or self.structs.setdefault(name, Struct(name))
        elif self.accept("each"):
            type = PerThread(self.type())
            self.expect(">")
        else:
            count, element = self.integer(), self.after("x", self.type)
            self.expect(">")
            assert isinstance(element, Scalar | Pointer)
            type = Lanes(element, count)
        while self.peek() in ("*", "["):
            counts = []
            while self.peek() == "[":
                counts.append(sum(self.enclosed(self.integer, "[]")))
            for count in reversed(counts):
                type = Array(type, count)
            if self.accept("*"):
                type = Pointer(type)
        if isinstance(type, Array) and self.accept("align"):
            return Array(type.element, type.count, self.integer())
        return type

    def definition(self) -> Value:
        name = self.take()
        value = self.names[name] = Value(self.after(":", self.type), name[1:])
        return value

    def constant(self, word: str) -> Constant:
        if word == "null":
            return Constant(self.enclosed(self.type)[0], 0)
        if word in SCALARS:
            type, digits = SCALARS[word], self.enclosed(self.take)[0]
        elif number := NUMBER.fullmatch(word):
            digits, suffix = number.groups()
            plain = I32 if digits.lstrip("-").isdigit() else F64
            type = scalar_of(next(scalar for scalar in (plain, *SUFFIXES) if SUFFIXES[scalar] == suffix))
        else:
            self.fail(f"{word} is not defined")
        return Constant(type, fit(type, float(digits) if type.is_float else int(digits)))

    def operand(self) -> Operand:
        word = self.take()
        operand = self.names.get(word) or self.constant(word)
        while self.peek() in ("[", "->"):
            if self.accept("->"):
                operand = self.builder.field(operand, self.take())
            else:
                operand = self.builder.index(operand, self.enclosed(self.operand, "[]")[0])
        return operand

    def starts_operand(self) -> bool:
        word = self.peek()
        return word in self.names or word[0] in "%@-0123456789" or self.peek(1) == "("

    def block(self, region: Region) -> Region:
        self.expect("{")
        with self.builder.inside(region):
            while not self.accept("}"):
                if not self.accept("\n"):
                    self.operation()
        return region

    def operation(self) -> None:
        first = self.tokens[self.at]
        span = self.builder.span = Span(first.source, first.start, first.source.text.index("\n", first.start))
        results = []
        if self.peek().startswith("%"):
            results = self.separated(self.definition)
            self.expect("=")
        op = Op(self.take(), results=results, span=span)
        if op.code in ("for", "while"):
            self.loop(op)
        elif op.code not in OPERATIONS:
            self.fail(f"there is no operation {op.code}")
        else:
            if self.peek() not in ("\n", "{", "when") and self.peek(1) != "=" and not self.starts_operand():
                op.detail = self.take()
            if self.peek() != "\n" and self.starts_operand():
                op.operands = self.separated(self.operand)
            self.extras(op)
            if self.peek() == "{":
                op.regions.append(self.block(Region()))
            if op.code == "if":
                op.regions.append(self.block(Region()) if self.accept("else") else Region())
        self.builder.ops.append(op)

    def extras(self, op: Op) -> None:
        while self.peek(1) == "=":
            key = self.take()
            self.expect("=")
            op.attributes[key] = self.type() if key == "content" else self.literal()
        if self.accept("when"):
            op.mask = self.operand()

    def literal(self) -> Any:
        """A number, a string, or a list of those in round brackets."""
        if not self.accept("("):
            return json.loads(self.take())
        items = self.separated(self.literal)
        self.expect(")")
        return tuple(items)

    def carried(self) -> tuple[Value, Operand]:
        return self.definition(), self.after("=", self.operand)

    def counting(self, variable: Value, symbols: dict[str, str]) -> Op:
        """The test or the step in the head of a `for`."""
        self.expect(";", f"%{variable.name}")
        codes = {symbol: code for code, symbol in symbols.items()}
        builder = Builder(span=self.builder.span)
        builder.compute(codes[self.take()], variable, self.operand())
        return builder.ops[0]

    def loop(self, op: Op) -> None:
        counted, op.code = op.code == "for", "while"
        pairs = []
        if counted:
            self.expect("(")
            pairs.append(self.carried())
            test, step = self.counting(pairs[0][0], COMPARISONS), self.counting(pairs[0][0], STEPS)
            self.expect(")")
        pairs += self.enclosed(self.carried) if self.accept("carry") else []
        given = self.enclosed(self.operand) if self.accept("give") else []
        self.extras(op)
        op.operands = [start for _, start in pairs]
        op.regions = [Region(parameters=[variable for variable, _ in pairs])]
        if counted:
            op.regions[0].set([test], [test.result, *given])
            body = self.block(Region())
            op.regions.append(body.set([*body.statements, step], [step.result, *body.yielded]))
            return
        self.block(op.regions[0])
        while self.accept("do") or self.accept("step"):
            op.regions.append(self.block(Region()))
