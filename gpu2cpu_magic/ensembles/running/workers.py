"""Runs an ensemble's jobs: in this process, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

Result = TypeVar("Result")
FEWEST_IN_FLIGHT = 8


class Workers:
    def __init__(self, client: Any) -> None:
        if client is not None and not (hasattr(client, "submit") and hasattr(client, "nthreads")):
            install = '; install Dask with: pip install "dask[distributed]"' * (not find_spec("distributed"))
            raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}{install}")
        self._client = client

    @property
    def count(self) -> int:
        return 1 if self._client is None else max(sum(self._client.nthreads().values()), 1)

    def one(self, function: Callable[..., Result], *arguments: Any) -> Result:
        (result,) = self.each([partial(function, *arguments)])
        return result

    def each(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Results come in order, so sums are rounded alike in every run. Only a few are waiting at a time."""
        if self._client is None:
            yield from (job() for job in jobs)
            return
        waiting, most = deque[Any](), max(2 * self.count, FEWEST_IN_FLIGHT)
        try:
            for job in jobs:
                waiting.append(self._client.submit(job, pure=False))
                if len(waiting) >= most:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for each in waiting:
                each.cancel()
