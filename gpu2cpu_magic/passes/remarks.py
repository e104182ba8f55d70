"""What a pass gives back: whether it changed the IR, and what it has to say about the user's code."""

import re
from dataclasses import dataclass, field

from ..diagnostics import Span
from ..ir.nodes import Op, Operand, Value, Variable

LONGEST_QUOTE = 40


@dataclass(frozen=True, slots=True)
class Remark:
    """One thing that a pass says, and the place in the source that it is about."""

    message: str
    span: Span | None = None

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}" if self.span else self.message


@dataclass(slots=True)
class PassResult:
    """The pipeline goes by `changed`, and the explorer shows `remarks`. Either may come without the other."""

    changed: bool = False
    remarks: list[Remark] = field(default_factory=list)

    def did(self, message: str, span: Span | None = None) -> None:
        """Records a change to the IR, with a remark that tells of it."""
        self.changed = True
        self.remark(message, span)

    def remark(self, message: str, span: Span | None = None) -> None:
        """Only says something, such as why the code was left as it is."""
        self.remarks.append(Remark(message, span))

    def without_repeats(self) -> "PassResult":
        """The same result with each remark once, however many copies of the code it was made for."""
        return PassResult(self.changed, list(dict.fromkeys(self.remarks)))


def on_line(op: Op) -> str:
    return f" on line {op.span.line}" if op.span else ""


def is_temporary(value: Value) -> bool:
    """Whether the value has no name of the user's."""
    return not value.name or value.name[0].isdigit()


def quoted(op: Op | None, otherwise: str) -> str:
    """The operation's source in backquotes, if that is one short line."""
    text = op.span.text if op and op.span else ""
    return f"`{text}`" if 0 < len(text) <= LONGEST_QUOTE and "\n" not in text else otherwise


def describe(value: Operand) -> str:
    """The value as the user would know it: by its variable, or else by its expression."""
    if isinstance(value, Variable):
        return f"`{value.name.partition('.')[0]}`"
    if isinstance(value, Value) and not is_temporary(value):
        return "`" + re.sub(r"\.\d+$", "", value.name) + "`"
    return quoted(value.op if isinstance(value, Value) else None, "a temporary")
