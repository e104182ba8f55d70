"""A file as the host's preprocessor left it: the user's tokens, and edits that keep its line numbers."""

import codecs
import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from ...frontend.syntax.names import CLOSERS
from ...frontend.text.tokens import BLANK, TOKEN

LINE_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"(.*)\n', re.MULTILINE)
ENTERS_SYSTEM_HEADER = {"1", "3"}


@dataclass(frozen=True, slots=True)
class Word:
    value: str
    is_name: bool
    start: int
    file: str
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.value)


def c_string(text: str) -> str:
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return '"' + "".join(plain) + '"'


class HostText:
    """Positions count the user's tokens. Those of system headers, and of ours, are not even read."""

    def __init__(self, text: str, is_ours: Callable[[str], bool]) -> None:
        self.text = text
        self.words: list[Word] = []
        self.system_headers: dict[str, tuple[str, int]] = {}  # Where the user's code included each.
        self._edits: list[tuple[int, int, str]] = []
        markers = list(LINE_MARKER.finditer(text))
        skipped, place = set[str](), None
        for marker, following in zip(markers, [*markers[1:], None], strict=False):
            file = os.fsdecode(codecs.escape_decode(os.fsencode(marker[2]))[0])
            if set(marker[3].split()) >= ENTERS_SYSTEM_HEADER:
                skipped.add(file)
                if place:
                    self.system_headers[file] = place
            place = None
            if file not in skipped and not is_ours(file):
                place = (
                    file,
                    self._read(
                        marker.end(), following.start() if following else len(text), file, int(marker[1])
                    ),
                )
        self.partner = self._match_brackets()

    def _read(self, start: int, end: int, file: str, line: int) -> int:
        is_directive = False
        for match in TOKEN.finditer(self.text, start, end):
            is_directive = match.lastgroup != "newline" and (is_directive or match[0] == "#")
            if match.lastgroup not in BLANK and not is_directive:
                self.words.append(Word(match[0], match.lastgroup == "name", match.start(), file, line))
            line += match[0].count("\n")
        return line

    def _match_brackets(self) -> dict[int, int]:
        """Each way. One that is never closed reaches to the end; the compiler will report it."""
        partner, unclosed = {}, []
        for at, word in enumerate(self.words):
            if word.value in CLOSERS:
                unclosed.append(at)
                partner[at] = len(self.words) - 1
            elif word.value in (")", "]", "}"):
                partner[at] = opening = unclosed.pop() if unclosed else at
                partner[opening] = at
        return partner

    def __getitem__(self, at: int) -> str:
        return self.words[at].value if 0 <= at < len(self.words) else ""

    def is_name(self, at: int) -> bool:
        return bool(self[at]) and self.words[at].is_name

    def after(self, at: int) -> int:
        """The next position, where an opening bracket stands for all up to its partner."""
        return self.partner[at] + 1 if self[at] in CLOSERS else at + 1

    def spelling(self, first: int, last: int) -> str:
        """On one line."""
        return " ".join(each.value for each in self.words[first : last + 1])

    def insert(self, offset: int, text: str) -> None:
        self._edits.append((offset, offset, text))

    def replace(self, start: int, end: int, text: str) -> None:
        """The lines that were there stay, empty, and so do the markers among them."""
        lines = self.text[start:end].split("\n")[1:]
        kept = "".join("\n" + (line if LINE_MARKER.match(line + "\n") else "") for line in lines)
        self._edits.append((start, end, text + kept))

    def edited(self) -> str:
        pieces: list[str] = []
        done = 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += self.text[done:start], text
            done = max(done, end)
        return "".join(pieces) + self.text[done:]
