"""A cache for what is worked out from a call's numbers, of which there may be no end."""

from collections.abc import Hashable
from typing import TypeVar

Answer = TypeVar("Answer")


class BoundedCache(dict[Hashable, Answer]):
    """A dictionary that forgets everything when it is full. Looking up is as quick as in any other."""

    def __init__(self, most: int = 256) -> None:
        self._most = most

    def __setitem__(self, key: Hashable, answer: Answer) -> None:
        if len(self) > self._most:
            self.clear()
        super().__setitem__(key, answer)
