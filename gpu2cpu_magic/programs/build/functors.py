"""Finds the device code that the host must compile too, because Thrust or CUB may call it.

Their algorithms run as host code, and so do the functors that they are given. We cannot tell which those are,
so we keep every `__device__` lambda and operator, and all that they name. Intrinsics such as `__popc` come
from the device library. What needs a real thread, such as a shuffle, is refused if it is called.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ...frontend import library
from ...frontend.skimming.lambdas import lambda_at
from ...frontend.syntax.declaration import Declaration
from ...frontend.text.tokens import Tokens
from .heads import head_of
from .host_text import HostText
from .toolchain import INCLUDE

FOR_FUNCTORS = "gpu2cpu_algorithms.h"
USES_ALGORITHMS = re.compile(
    r"thrust|Device(Adjacent|For|Histo|Merge|Part|Radix|Reduce|Run|Scan|Se[gl]|Trans)\w*"
)
NEEDS_THREAD = re.compile(
    r"(thread|block)Idx|(block|grid)Dim|warpSize|__shared__|(__)?asm(__)?|__(syncthreads|shfl|ballot)\w*"
    r"|cooperative_groups|thread_block\w*|(thread|grid|coalesced)_group|this_(thread_block|grid)"
    r"|coalesced_threads|nvcuda|wmma|(Block|Warp)(Reduce|Scan|Load|Store|Exchange|RadixSort|MergeSort)"
)
# The host has only the names of the groups' types, which a functor may hold as members.
GROUP_METHOD = re.compile(r"sync|thread_rank|num_threads|shfl\w*|ballot|meta_group_\w+|(group|thread)_index")
# These are always taken from the library. The C library declares some such names, but does not define them.
INTRINSIC = re.compile(r"atomic[A-Z]\w+|__(?!h|nv|\w*(half|bfloat|fp8|float2?22))\w+")


@dataclass(slots=True)
class Function:
    """A lambda, or a function that is marked `__device__`. `body` is the position of its `{`."""

    name: str
    body: int
    positions: range
    is_root: bool


def includes_algorithms(text: HostText) -> bool:
    """Whether the file includes Thrust or CUB."""
    return FOR_FUNCTORS in text.text


def device_functions(text: HostText) -> Iterator[Function]:
    done = 0
    classes = {text[at + 1] for at, word in enumerate(text.words) if word.value in ("struct", "class")}
    for at, word in enumerate(text.words):
        if at < done:
            continue
        if word.value == "[" and (found := lambda_at(text, at)) and found.is_for_device:
            done = found.end
            yield Function("", found.body, range(at, done), True)
        elif word.value in ("__device__", "__global__"):
            parameters, body = head_of(text, at)
            if not parameters or text[body] != "{":
                continue
            done = text.partner[body]
            head = {text[before] for before in range(text.first_name(at), parameters)}
            name = "" if "operator" in head else text[parameters - 1]
            is_root = not name or name in classes or "__host__" in head
            if "__global__" not in head:
                yield Function(name, body, range(at, done), is_root)


class Functors:
    """`kept` has the bodies that stay, and `lacks` the name that keeps each of the others from the host."""

    def __init__(self, text: HostText) -> None:
        self._text = text
        self.kept: set[int] = set()
        self.lacks: dict[int, str] = {}
        self.names: set[str] = set()  # All that the kept code mentions.
        self._intrinsics: dict[str, list[Declaration]] = {}  # Those that the host needs, by name.
        self.may_be_called = includes_algorithms(text) and any(
            USES_ALGORITHMS.fullmatch(word.value) for word in text.words
        )
        if self.may_be_called:
            self._choose(list(device_functions(text)))

    def declarations(self) -> str:
        """C++ for the intrinsics that the kept code needs, on one line.

        As templates, they give way to a program's own functions of the same names. They may call each other,
        so their heads come first, but for those that would then give a default twice.
        """
        words = {
            token.value for overloads in self._intrinsics.values() for one in overloads for token in one.body
        }
        enumerations = dict.fromkeys(found for word in sorted(words) for found in _library_enumerations(word))
        heads = [f"{self._spelled(enumeration.tokens)} " for enumeration in enumerations]
        definitions: list[str] = []
        for function in (function for overloads in self._intrinsics.values() for function in overloads):
            head, body = self._spelled(function.tokens), self._spelled(function.body)
            header = "" if function.templates else "template <int = 0> "
            if "=" in head.split():
                definitions.insert(0, f"{header}{head} {body} ")
            else:
                heads.append(f"{header}{head}; ")
                definitions.append(f"{header.replace(' = 0', '')}{head} {body} ")
        return "".join(heads + definitions)

    def refusal(self, body: int) -> str:
        """C++ that refuses a call of this function. It is empty if no algorithm could call it."""
        return f'::gpu2cpu::refuse_in_functor("{self.lacks[body]}");' if body in self.lacks else ""

    def is_algorithm(self, name: int) -> bool:
        """Whether this name is called as in `thrust::sort(` or `DeviceScan::InclusiveSum(`."""
        text = self._text
        if not self.may_be_called or (text[name - 1], text[name + 1]) != ("::", "("):
            return False
        owner = text[name - 2]
        return (
            text[name] in _thrust_algorithms()
            if owner == "thrust"
            else bool(USES_ALGORITHMS.fullmatch(owner))
        )

    def _choose(self, functions: list[Function]) -> None:
        text = self._text
        mentions = {
            function.body: {text[at]: None for at in function.positions if text.is_name(at)}
            for function in functions
        }
        reached = [function for function in functions if function.is_root]
        for caller in reached:  # The list grows meanwhile.
            reached += [f for f in functions if f.name in mentions[caller.body] and f not in reached]

        own = {function.name for function in functions}
        for function in reached:
            lacking = (name for name in mentions[function.body] if not self._is_available(name, own))
            called = (text[at] for at in function.positions if text[at - 1] == "." and text[at + 1] == "(")
            if name := next(filter(GROUP_METHOD.fullmatch, called), None) or next(lacking, None):
                self.lacks[function.body] = name
        unusable = [function for function in reached if function.body in self.lacks]
        for callee in unusable:  # So does this one.
            for caller in reached:
                if callee.name in mentions[caller.body] and caller.body not in self.lacks:
                    self.lacks[caller.body] = self.lacks[callee.body]
                    unusable.append(caller)

        for function in reached:
            if function.body not in self.lacks:
                self.kept.add(function.body)
                self.names.update(mentions[function.body])
                self._rename_intrinsics(function, own)

    def _rename_intrinsics(self, function: Function, own: set[str]) -> None:
        for word in (self._text.words[at] for at in function.positions):
            if word.value in self._intrinsics and word.value not in own and word.value.startswith("__"):
                self._text.replace(word.start, word.end, _renamed(word.value))

    def _is_available(self, name: str, own: set[str]) -> bool:
        """Whether host code can use the name. If it is an intrinsic, that is defined for it."""
        if name in own and name.startswith("__"):
            return True
        needed: dict[str, list[Declaration]] = {}
        unread = [name]
        while unread:
            word = unread.pop()
            if NEEDS_THREAD.fullmatch(word) or (word.startswith("__ir_") and word not in _operations()):
                return False
            if word in needed or word in self._intrinsics:
                continue
            if (overloads := _library_functions(word)) and not self._is_on_host(word):
                needed[word] = overloads
                tokens = (token for overload in overloads for token in overload.tokens + overload.body)
                unread += dict.fromkeys(token.value for token in tokens if token.type == "name")
        self._intrinsics |= needed
        return True

    def _is_on_host(self, name: str) -> bool:
        """Whether a header that is not the user's declares the function."""
        if INTRINSIC.fullmatch(name):
            return False
        users = {word.start for word in self._text.words if word.value == name}
        source = self._text.text
        starts = (found.start() for found in re.finditer(rf"{name} ?\(", source))
        return any(start not in users and source[start - 1] in " *\n" for start in starts)

    def _spelled(self, tokens: Tokens) -> str:
        words = (token.value for token in tokens if token.value != "__device__")
        return " ".join(_renamed(word) if word in self._intrinsics else word for word in words)


def _renamed(name: str) -> str:
    return f"gpu2cpu{name}" if name.startswith("__") else name


def _library_functions(name: str) -> list[Declaration]:
    is_keyword = re.fullmatch(r"__ir_\w+|__(device|host|restrict|attribute)__", name)
    return [] if is_keyword else [found for found in library.find(name) if found.is_function]


def _library_enumerations(name: str) -> list[Declaration]:
    """The library's own `enum` that has this constant, if any."""
    found = library.find(name) if re.fullmatch(r"__[A-Z_]+", name) else []
    return [declaration for declaration in found if declaration.tokens[0].value == "enum"]


@cache
def _thrust_algorithms() -> frozenset[str]:
    listed = re.findall(r"(?m)^GPU2CPU_ALGORITHM\((\w+)", (INCLUDE / "gpu2cpu_thrust.h").read_text())
    return frozenset([*listed, "copy", "copy_n"])


@cache
def _operations() -> frozenset[str]:
    return frozenset(re.findall(r"__ir_\w+", (INCLUDE / "gpu2cpu_operations.h").read_text()))
