"""Reads the first line of a `%%cuda2cpu`, `%%c2gpu` or `%%ode2gpu` cell.

Each magic has a table of its flags, in which a row is what argparse's `add_argument` takes.
"""

import argparse
import keyword
import re
import shlex
from os.path import expanduser
from typing import Any, NoReturn

from IPython.core.error import UsageError

from ..backends.forms import FORMS
from ..wording import suggestion


def _block(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d+(,\d+){0,2}", text):
        raise argparse.ArgumentTypeError(f"write one to three sizes, such as 256 or 16,16, not {text!r}")
    return tuple(map(int, text.split(",")))


def _name(text: str) -> str:
    if not text.isidentifier() or keyword.iskeyword(text):
        raise argparse.ArgumentTypeError(f"give a name that a Python variable can have, not {text!r}")
    return text


def _bench(text: str) -> str:
    if text not in ("stages", "passes", "targets"):
        choices = "--bench, --bench passes or --bench targets"
        raise argparse.ArgumentTypeError(f"write {choices}, not --bench {text}")
    return text


REPEATABLE = {"action": "append", "default": []}
FLAGS: dict[str, dict[str, Any]] = {
    "--target": {
        "default": "cpu",
        "metavar": "cpu|numba|gpu|opencl|auto",
        "help": "where the kernels run; auto takes a GPU if there is one, and opencl:1 the second device",
    },
    "--passes": {"action": "store_true", "help": "open the pass explorer"},
    "--block": {"type": _block, "metavar": "X,Y,Z", "help": "the block shape to show the passes for"},
    "--disable": {**REPEATABLE, "metavar": "PASS", "help": "leave out an optional pass"},
    "--check": {"action": "store_true", "help": "look for races, unwritten memory and other hidden mistakes"},
    "--bench": {
        "nargs": "?",
        "const": "stages",
        "type": _bench,
        "metavar": "passes|targets",
        "help": "plot the speedup of each kernel that the program launches: also by pass, or on every target",
    },
    "--profile": {"action": "store_true", "help": "show how the program's kernels would use a GPU"},
    "--emit": {"choices": FORMS, "metavar": "|".join(FORMS), "help": "show the kernels, translated"},
    "--quiet": {"action": "store_true", "help": "show no summary and no folded explorer"},
    "--name": {"type": _name, "metavar": "N", "help": 'bind the module to N; later cells can #include "N"'},
    "-D": {**REPEATABLE, "dest": "defines", "metavar": "NAME[=VALUE]", "help": "define a macro"},
    "-I": {
        **REPEATABLE,
        "dest": "folders",
        "type": expanduser,
        "metavar": "FOLDER",
        "help": "find headers here",
    },
}
C_FLAGS: dict[str, dict[str, Any]] = {
    "--target": {
        "default": "auto",
        "metavar": "auto|sequential|cpu|gpu|opencl",
        "help": "where the kernels run; auto times the devices and block shapes, and keeps the best",
    },
    "--check": {"action": "store_true", "help": "report a `forall` whose iterations are not independent"},
    "--passes": FLAGS["--passes"],
    "--emit": {"choices": ("cuda", "opencl"), "metavar": "cuda|opencl", "help": "show the translation"},
    "--quiet": {"action": "store_true", "help": "show no verdicts and no folded explorer"},
    "--name": {**FLAGS["--name"], "help": 'bind the library to N; later cells can #include "N"'},
    "-D": FLAGS["-D"],
    "-I": FLAGS["-I"],
}
MODEL_FLAGS: dict[str, dict[str, Any]] = {
    "NAME": {"type": _name, "nargs": "?", "help": "the variable to bind the model to"},
    "--sbml": {"metavar": "FILE", "help": "start from that model; the cell's lines then change it"},
    "--passes": FLAGS["--passes"],
    "--quiet": FLAGS["--quiet"],
}
MAGICS = {"%%cuda2cpu": ("CUDA", FLAGS), "%%c2gpu": ("C", C_FLAGS), "%%ode2gpu": ("a model", MODEL_FLAGS)}


class _Parser(argparse.ArgumentParser):
    """A parser that raises IPython's `UsageError`, where argparse would exit."""

    def __init__(self, magic: str) -> None:
        # An abbreviation would stop working when a flag with the same beginning is added.
        super().__init__(magic, usage=argparse.SUPPRESS, add_help=False, allow_abbrev=False)
        self._flags = MAGICS[magic][1]
        for flag, settings in self._flags.items():
            self.add_argument(flag, **settings)

    def error(self, message: str) -> NoReturn:
        if missing := re.fullmatch(r"argument (\S+): expected one argument", message):
            message = f"{missing[1]} needs a value, as in {missing[1]} {self._flags[missing[1]]['metavar']}"
        raise UsageError(message.removeprefix("argument "))


def flags_help(magic: str = "%%cuda2cpu") -> str:
    return _Parser(magic).format_help()


def words_of(line: str) -> list[str]:
    """The line, split as a shell would split it."""
    try:
        return shlex.split(line)
    except ValueError:
        raise UsageError("the flags end inside quotes or with a backslash; close or remove it") from None


def read_flags(line: str, magic: str = "%%cuda2cpu") -> argparse.Namespace:
    flags, unknown = _Parser(magic).parse_known_args(words_of(line))
    if not unknown:
        return flags
    word = unknown[0]
    language, known = MAGICS[magic]
    if word.startswith("-"):
        raise UsageError(f"{magic} has no flag {word}; {suggestion(word.partition('=')[0], known)}")
    advice = f"a flag takes one word, and {language} starts on the next line"
    raise UsageError(f"{magic} did not expect {word!r}; {advice}")
