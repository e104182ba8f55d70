"""What compute-sanitizer and the profilers share: each takes flags, a program, and its arguments."""

import os
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn, TextIO

from ..programs import executable
from ..programs.build import toolkit
from ..programs.executable import Executable
from ..version import __version__
from .usage import UsageError

QUESTIONS = ("-h", "--help", "-V", "-v", "--version")


class Invocation(NamedTuple):
    """A tool's command line. `flags` has each one's value, or "", by its name without dashes."""

    flags: dict[str, str]
    program: Executable | None  # None if it is not one of ours.
    arguments: list[str]  # From the program's name on.

    def value(self, *spellings: str) -> str:
        return next((self.flags[name] for name in spellings if self.flags.get(name)), "")


def read_invocation(words: Sequence[str], take_names: Collection[str]) -> Invocation:
    """The tools have hundreds of flags. So the word after one is its value, unless it is a program of ours.

    The flags in `take_names` always have a value, as that may be the program's name too.
    """
    flags: dict[str, str] = {}
    waiting = ""  # The flag that the next word may belong to.
    for at, word in enumerate(words):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            flags[name], waiting = value, "" if equals else name
            continue
        program = None if waiting in take_names else _our_program(word)
        if program or not waiting:
            return Invocation(flags, program, list(words[at:]))
        flags[waiting], waiting = word, ""
    return Invocation(flags, None, [])


def _our_program(name: str) -> Executable | None:
    path = name if os.path.isfile(name) else shutil.which(name)
    return executable.load(Path(path)) if path and os.access(path, os.R_OK | os.X_OK) else None


def banner(tool: str, what: str) -> str:
    return f"This is not NVIDIA's {tool}, but gpu2cpu {__version__}'s {what}."


def hand_over(tool: str, words: Sequence[str]) -> None:
    """Becomes NVIDIA's own tool, if that is installed."""
    if real := toolkit.real_tool(tool):
        sys.stdout.flush()
        os.execv(real, [real, *words])


def without_a_program(tool: str, words: Sequence[str], invocation: Invocation, usage: str) -> NoReturn:
    """Answers a command that names none of our programs. It may name one that the real nvcc has built."""
    hand_over(tool, words)
    if not invocation.arguments and any(word in QUESTIONS for word in words):
        print(usage)
        sys.exit(0)
    if not invocation.arguments:
        raise UsageError(f"{tool} needs a program that our nvcc has built, as in `{tool} ./program`")
    name = invocation.arguments[0]
    if not os.path.exists(name) and not shutil.which(name):
        raise UsageError(f"there is no program `{name}`")
    raise UsageError(f"our {tool} runs only programs that our nvcc has built, and `{name}` is not one")


@contextmanager
def log_file(name: str) -> Iterator[TextIO]:
    """Where the report goes: as with NVIDIA's tools, standard output unless `--log-file` says otherwise."""
    if name in ("", "stdout", "stderr"):
        yield sys.stderr if name == "stderr" else sys.stdout
        return
    try:
        file = Path(name.replace("%p", str(os.getpid()))).open("w", errors="replace")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"cannot write {name}: {error.strerror}") from None
    with file:
        yield file
