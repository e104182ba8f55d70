"""What a pass gives back: whether it changed the IR, and what it has to say about the user's code."""

from dataclasses import dataclass, field

from ..diagnostics import Span
from ..ir.nodes import Op, Value


@dataclass(frozen=True, slots=True)
class Remark:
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
    return not value.name or value.name[0].isdigit()


def describe(value: Value) -> str:
    """The value as the user would know it: by its variable, or else by its expression."""
    if not is_temporary(value):
        return (
            "`" + value.name.rstrip("0123456789").rstrip(".") + "`"
            if "." in value.name
            else f"`{value.name}`"
        )
    span = value.op.span if value.op else None
    return f"`{span.text}`" if span and len(span.text) <= 40 and "\n" not in span.text else "a temporary"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("es" if noun.endswith("ch") else "s") * (count != 1)
