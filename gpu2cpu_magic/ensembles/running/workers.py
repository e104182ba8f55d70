"""Runs an ensemble's jobs: in this process, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

Result = TypeVar("Result")
FEWEST_IN_FLIGHT = 8


class Workers:
    """Runs functions on the workers of a Dask client, or here if the client is None."""

    def __init__(self, client: Any) -> None:
        if client is not None and not (hasattr(client, "submit") and hasattr(client, "nthreads")):
            hint = "" if find_spec("distributed") else '; install Dask with: pip install "dask[distributed]"'
            raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}{hint}")
        self._client = client

    @property
    def count(self) -> int:
        return 1 if self._client is None else max(sum(self._client.nthreads().values()), 1)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        (result,) = self.results([partial(function, *arguments)])
        return result

    def results(self, jobs: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Runs the jobs, a few at a time. Results come in order, so sums are rounded alike in every run."""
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
            for future in waiting:
                future.cancel()
