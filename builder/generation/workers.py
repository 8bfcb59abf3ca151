"""One step run over many reports, in order, in this process or in several."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from ..core.errors import CxrAlignError
from ..core.progress import bar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH = 256


class Workers:
    """Make it before reading the reports or a model: a forked process would come to hold its own copy of them."""

    def __init__(self, count: int) -> None:
        self._pool = ProcessPoolExecutor(count, initializer=_follow_parent) if count > 1 else None
        if self._pool:
            self._pool.submit(int)  # the first task starts the processes

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, step: Callable[[Item], Result], items: Iterable[Item], total: int) -> Iterator[Result]:
        try:
            results = self._pool.map(step, items, chunksize=_BATCH) if self._pool else map(step, items)
            yield from bar("Generating", "reports", results, total=total)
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

    gc.disable()  # reading makes no cycles
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
