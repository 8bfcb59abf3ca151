"""One step run over many reports, in order, in this process or in several."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Self, TypeVar

from ..core.errors import CxrAlignError
from ..core.progress import bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH = 256
_AHEAD = 4  # batches that wait for each worker


class Workers:
    """Make it before reading the reports or a model: a forked process would come to hold its own copy of them."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = ProcessPoolExecutor(count, initializer=_follow_parent) if count > 1 else None
        if self._pool:
            self._pool.submit(int)  # the first task starts the processes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], total: int) -> Iterator[Result]:
        results = self._spread(self._pool, step, iter(items)) if self._pool else map(step, items)
        return iter(bar("Generating", "reports", results, total=total))

    def _spread(
        self, pool: ProcessPoolExecutor, step: Callable[[Item], Result], items: Iterator[Item]
    ) -> Iterator[Result]:
        pending: deque[Future[list[Result]]] = deque()
        try:
            while (batch := list(islice(items, _BATCH))) or pending:
                if batch:
                    pending.append(pool.submit(_each, step, batch))
                if not batch or len(pending) > _AHEAD * self._count:
                    yield from pending.popleft().result()
        except BrokenProcessPool:
            raise CxrAlignError(
                "A worker stopped early, perhaps for lack of memory. Use fewer workers. "
                'In a script, call generate under `if __name__ == "__main__":`.'
            ) from None


def _follow_parent() -> None:
    """A worker ends with its parent, even one that is killed, and leaves Ctrl-C to it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _each(step: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    return list(map(step, batch))
