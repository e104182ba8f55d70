"""A progress bar for a benchmark that takes more than a moment. It leaves nothing behind."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from ...measure.timing import Progress

DELAY, INTERVAL = 1.0, 0.1  # Seconds before it first shows, and between redraws.
FORMAT = "{percentage:3.0f}% |{bar:24}| {elapsed}  {desc:.60}"


class _Output:
    """A cell's output that each line replaces. A widget would leave an error in the saved notebook."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        if not text.strip():
            return
        if self._handle:
            self._handle.update({"text/plain": text.strip()}, raw=True)
        else:
            self._handle = display({"text/plain": text.strip()}, raw=True, display_id=True)

    def erase(self) -> None:
        if self._handle:
            self._handle.update({"text/plain": ""}, raw=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    output = _Output()
    where: dict[str, Any] = {"file": output} if getattr(shell, "kernel", None) else {"disable": None}
    with tqdm(
        total=1, delay=DELAY, mininterval=INTERVAL, miniters=0, leave=False, bar_format=FORMAT, **where
    ) as bar:

        def advance(done: float, doing: str) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(max(done - bar.n, 0))

        try:
            yield advance
        finally:
            output.erase()
