"""A program being written, and the random choices that shape it."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from fuzzing.cpp import helpers

Item = TypeVar("Item")


class Program:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.declarations: list[str] = []
        self.statements: list[str] = []
        self._uses: Counter[str] = Counter()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe(self, text: str, probability: float = 0.5) -> str:
        return text if self.chance(probability) else ""

    def number(self, least: int, most: int) -> int:
        return self.random.randint(least, most)

    def times(self, least: int, most: int) -> range:
        return range(self.number(least, most))

    def pick(self, items: Sequence[Item]) -> Item:
        return self.random.choice(items)

    def some(self, items: Sequence[Item], least: int, most: int) -> list[Item]:
        """A sample without repeats, which is shorter if there are too few items."""
        return self.random.sample(items, min(len(items), self.number(least, most)))

    def fresh(self, prefix: str) -> str:
        self._uses[prefix] += 1
        return f"{prefix}{self._uses[prefix]}"

    def declare(self, *lines: str) -> None:
        self.declarations += lines

    def run(self, *lines: str) -> None:
        """Adds statements to the kernel."""
        self.statements += lines

    def probe(self, expression: str) -> None:
        """Runs the expression if it is well-formed, and prints that it is not otherwise.

        This is the detection idiom, so the generator need not know the rule that decides. The
        expression must depend on `v`, which is the kernel's `Values`, or on `V`, which is its type.
        """
        self.declare(self.member_probe("", expression))

    def member_probe(self, scope: str, expression: str) -> str:
        """The declaration of a probe, to be put in `scope` (such as `C1::`), whose access it has."""
        name = self.fresh("probe")
        self.run(f"{scope}{name}(v, 0);")
        return f"PROBE({name}, {expression})"

    def text(self) -> str:
        kernel = block("__global__ void test()", self.statements)
        body = "\n".join([*self.declarations, *kernel])
        return f"{helpers.needed_by(body)}\n{body}\n"


def block(head: str, lines: Iterable[str], tail: str = "") -> list[str]:
    return [f"{head} {{".lstrip(), *(f"    {line}" for line in lines), f"}}{tail}"]


def commas(items: Iterable[str]) -> str:
    return ", ".join(items)


def braces(items: Iterable[str]) -> str:
    return f"{{{commas(items)}}}"


def after_colon(items: Sequence[str]) -> str:
    """A list of bases or of member initialisers."""
    return f" : {commas(items)}" if items else ""


def say(word: str, *integers: str) -> str:
    """A statement that prints a word and some `int`s."""
    pattern = f'" {word}{" %d" * len(integers)}"'
    return f"printf({commas([pattern, *integers])});"


NEW_LINE = 'printf("\\n");'
