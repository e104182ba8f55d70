"""A file as the host's preprocessor left it: the user's tokens, and edits that keep its line numbers."""

import codecs
import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from ...frontend.skimming.brackets import Bracketed
from ...frontend.text.tokens import BLANK, TOKEN

LINE_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"(.*)\n', re.MULTILINE)
ENTERS_SYSTEM_HEADER = {"1", "3"}


@dataclass(frozen=True, slots=True)
class Word:
    """A token of the user's. `start` is its offset in the preprocessed text."""

    value: str
    is_name: bool
    start: int
    file: str
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.value)


def c_string(text: str) -> str:
    """The text as a string literal of C, in plain ASCII."""
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return '"' + "".join(plain) + '"'


class HostText(Bracketed[Word]):
    """The preprocessor's output, as the user's tokens. Those of system headers, and of ours, are not read.

    A *position* counts tokens, and an *offset* counts characters. Edits are only collected until `edited`, so
    both stay valid while the text is rewritten.
    """

    def __init__(self, text: str, is_ours: Callable[[str], bool]) -> None:
        self.text = text
        self.words = []
        self.system_headers: dict[str, tuple[str, int]] = {}  # Where the user's code included each.
        self.files: set[str] = set()  # The user's, even those with only macros.
        self._edits: list[tuple[int, int, str]] = []
        markers = list(LINE_MARKER.finditer(text))
        skipped: set[str] = set()
        place = None  # Where the user's code had got to, if the text before this marker was the user's.
        for marker, following in zip(markers, [*markers[1:], None], strict=False):
            file = os.fsdecode(codecs.escape_decode(os.fsencode(marker[2]))[0])
            if set(marker[3].split()) >= ENTERS_SYSTEM_HEADER:
                skipped.add(file)
                if place:
                    self.system_headers[file] = place
            place = None
            if file not in skipped and not is_ours(file):
                self.files.add(file)
                end = following.start() if following else len(text)
                place = file, self._read(marker.end(), end, file, int(marker[1]))
        super().__init__(self.words)

    def _read(self, start: int, end: int, file: str, line: int) -> int:
        """Adds the tokens between two line markers, and returns the line that they end on."""
        is_directive = False
        for match in TOKEN.finditer(self.text, start, end):
            is_directive = match.lastgroup != "newline" and (is_directive or match[0] == "#")
            if match.lastgroup not in BLANK and not is_directive:
                self.words.append(Word(match[0], match.lastgroup == "name", match.start(), file, line))
            line += match[0].count("\n")
        return line

    def insert(self, offset: int, text: str) -> None:
        self._edits.append((offset, offset, text))

    def replace(self, start: int, end: int, text: str) -> None:
        """Replaces the text between two offsets. Its lines stay, empty, and so do the markers among them."""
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
