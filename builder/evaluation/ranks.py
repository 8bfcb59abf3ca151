"""The processes that `torchrun` started, or this one alone."""

import atexit
import os
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from ..core.errors import CxrAlignError
from ..core.extras import needing

T = TypeVar("T")


class Team:
    """Results travel between the processes, so they need not share a disk. A user's mistake is raised in all."""

    def __init__(self, distributed: bool) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", 1)) if distributed and "RANK" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.size > 1 else 0
        self._group = _joined() if self.size > 1 else None

    def each(self, step: Callable[[], T]) -> list[T]:
        """Run `step` in every process, and give each all the results."""
        if self.size == 1:
            return [step()]
        import torch.distributed

        own: T | CxrAlignError
        try:
            own = step()
        except CxrAlignError as error:
            own = error
        results: list[Any] = [None] * self.size
        torch.distributed.all_gather_object(results, own, self._group)
        for result in results:
            if isinstance(result, CxrAlignError):
                raise result
        return results

    def first(self, step: Callable[[], T]) -> T:
        """Run `step` in the first process, and give each its result."""
        return self.each(lambda: [] if self.rank else [step()])[0][0]


@cache
def _joined() -> Any:
    """A group on the CPU, beside any that the user's script has made."""
    with needing("models", "Evaluating in several processes"):
        import torch.distributed as distributed

    patience = timedelta(hours=6)  # the others wait while the first reads every image
    if distributed.is_initialized():
        return distributed.new_group(backend="gloo", timeout=patience)
    distributed.init_process_group("gloo", timeout=patience)
    atexit.register(lambda: distributed.destroy_process_group() if distributed.is_initialized() else None)
    return None
