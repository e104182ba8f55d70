"""Places in the user's source, and the one format that every message about it takes."""

from bisect import bisect_right
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

WIDEST_EXCERPT = 160


@dataclass(frozen=True, eq=False)
class Source:
    """A cell or a file, with `\\n` line ends. `is_library` marks our own headers."""

    name: str
    text: str
    is_library: bool = False

    @cached_property
    def line_starts(self) -> list[int]:
        starts = [0]
        for line in self.text.split("\n"):
            starts.append(starts[-1] + len(line) + 1)
        return starts

    def line(self, number: int) -> str:
        return self.text[self.line_starts[number - 1] : self.line_starts[number] - 1]

    def __repr__(self) -> str:
        return f"Source({self.name!r})"


@dataclass(frozen=True, slots=True)
class Span:
    """The characters `source.text[start:end]`. Lines and columns count from 1."""

    source: Source
    start: int
    end: int

    @classmethod
    def of_line(cls, source: Source, number: int) -> "Span | None":
        """All of a line but the blanks around it, if the source has that line."""
        if not 1 <= number < len(source.line_starts):
            return None
        text, start = source.line(number), source.line_starts[number - 1]
        first = start + len(text) - len(text.lstrip())
        return cls(source, first, first + len(text.strip()))

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The span's first line, with a caret under it."""
        line, column = self.source.line(self.line), self.column - 1
        if len(line) > WIDEST_EXCERPT:
            skipped = max(0, column - WIDEST_EXCERPT // 2)
            line, column = line[skipped : skipped + WIDEST_EXCERPT], column - skipped
        left = len(line[:column].expandtabs(4))
        right = len(line[: column + self.end - self.start].expandtabs(4))
        underline = " " * left + "^" + "~" * (right - left - 1)
        return f"{self.line:5} | {line.expandtabs(4)}\n      | {underline}"


@dataclass(frozen=True, slots=True)
class Access:
    """What one thread did. `action` is `read`, `write`, `atomic`, or else `call`, with no `array`."""

    action: str
    array: str | None
    index: tuple[int, ...]
    thread: tuple[int, int, int]
    block: tuple[int, int, int]
    line: int | None


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One message. `kind` is the word in brackets, such as `syntax` or `out-of-bounds`.

    A mistake at run time was made `count` times, and `accesses` are those of the first time. Code that must
    tell two mistakes of one kind apart asks for the `cause`, such as "null-pointer". Users do not see it.
    """

    message: str
    span: Span | None
    kind: str
    severity: Literal["error", "warning"] = "error"
    notes: tuple[str, ...] = ()
    count: int = 1
    accesses: tuple[Access, ...] = ()
    cause: str = ""

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    def __str__(self) -> str:
        headline = f"{self.severity}: {self.message} [{self.kind}]"
        lines = [f"{self.span}: {headline}", self.span.excerpt()] if self.span else [headline]
        if self.count > 1:
            lines.append(f"note: this happened {self.count:,} times")
        return "\n".join(lines + [f"note: {note}" for note in self.notes])

    def __repr__(self) -> str:
        where = f" on line {self.line}" if self.span else ""
        return f"<{self.severity} [{self.kind}]{where}: {self.message}>"

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        span = self.span
        place = {"file": span and span.source.name, "line": self.line, "column": span and span.column}
        fields = {name: getattr(self, name) for name in ("kind", "severity", "message", "notes", "count")}
        return place | fields | {"accesses": list(map(asdict, self.accesses))}


class Reported(Exception):
    """A mistake in the user's code, which `diagnostics` describe."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def _render_traceback_(self) -> list[str]:
        # IPython shows this instead of a traceback, which would only be of our own frames.
        return str(self).split("\n")


class CompileError(Reported):
    """The CUDA source is wrong, or uses something that is not supported."""


class KernelError(Reported):
    """A launch went wrong: a write outside an array, a failed assert, a divergent barrier.

    `launch` is a note that says which kernel it was, and where Python launched it.
    """

    def __init__(self, *diagnostics: Diagnostic, launch: str = "") -> None:
        super().__init__(*diagnostics)
        self.launch = launch

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.launch}" if self.launch else super().__str__()

    @property
    def findings(self) -> list[Diagnostic]:
        """Each mistake as data."""
        return list(self.diagnostics)


class KernelWarning(UserWarning):
    """Something that a GPU tolerates but is probably a mistake, such as a read outside an array."""
