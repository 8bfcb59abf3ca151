"""How a split is cut up for processes, workers and ranks, and how a stream of it is shuffled."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import chain, pairwise
from typing import Any, TypeVar

from datasets.iterable_dataset import ExamplesIterable

Item = TypeVar("Item")

# items, at least: shards. Where the number of ranks doesn't divide that of shards, `datasets` has every rank decode
# every image and drop most, so these have many divisors. Shards stay short, since resuming reads one again.
_SHARDS = {38_400: 3840, 9_600: 960, 1_920: 192, 96: 96, 64: 64}


def shards(items: Sequence[Item]) -> list[tuple[Item, ...]]:
    """Runs of neighbouring items, so that any number of processes gives the rows in one order."""
    return _cut(items, next((number for least, number in _SHARDS.items() if len(items) >= least), len(items)))


class Stream(ExamplesIterable):  # type: ignore[misc]
    """The rows of `generate(shards=...)`, given `generate` and `{"shards": shards(items)}`.

    `datasets` shuffles whole shards and leaves the rest to a buffer of rows, which a checkpoint loses. Our items are
    in memory, so they are shuffled themselves and need no buffer. The base class is a private interface.
    """

    def shuffle_data_sources(self, generator: Any) -> "Stream":
        items = list(chain.from_iterable(self.kwargs["shards"]))
        order = deepcopy(generator).permutation(len(items)).tolist()
        return self._of(_cut([items[index] for index in order], self.num_shards))

    def shard_data_sources(self, num_shards: int, index: int, contiguous: bool = True) -> "Stream":
        chosen = self.split_shard_indices_by_worker(num_shards, index, contiguous=contiguous)
        return self._of([self.kwargs["shards"][number] for number in chosen])

    def reshard_data_sources(self) -> "Stream":
        return self._of(self.kwargs["shards"])

    def _of(self, shards: list[tuple[Item, ...]]) -> "Stream":
        return Stream(self.generate_examples_fn, self.kwargs | {"shards": shards})


def _cut(items: Sequence[Item], number: int) -> list[tuple[Item, ...]]:
    """The longer shards come first. Ranks and workers take shards in turn, so their shares differ by one at most."""
    size, longer = divmod(len(items), max(number, 1))
    starts = [index * size + min(index, longer) for index in range(number + 1)]
    return [tuple(items[start:stop]) for start, stop in pairwise(starts)]
