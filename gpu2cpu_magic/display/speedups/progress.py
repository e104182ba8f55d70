"""A progress bar for work that takes more than a moment. It leaves nothing behind.

In a terminal it is tqdm's line on standard error. A notebook has it drawn in the cell's output instead, by
setting `open_output`. This module is imported for that as the extension loads, so it imports nothing slow.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

DELAY, INTERVAL = 1.0, 0.1  # Seconds before it first shows, and between redraws.
FORMAT = "{percentage:3.0f}% |{bar:24}| {elapsed}  {desc:.60}"

# Gives the file to draw one bar in, or None for standard error.
open_output: Callable[[], AbstractContextManager[Any]] = nullcontext


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Gives a function to call with how much is done, from 0 to 1, and what is being done now."""
    from tqdm import tqdm

    looks = {"delay": DELAY, "mininterval": INTERVAL, "miniters": 0, "leave": False, "bar_format": FORMAT}
    # With `disable=None`, tqdm draws nothing if standard error is not a terminal.
    with open_output() as output, tqdm(total=1, file=output, disable=None, **looks) as bar:

        def advance(done: float, doing: str) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(max(done - bar.n, 0))

        yield advance
