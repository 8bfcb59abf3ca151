"""How a split is cut up for processes, workers and ranks."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")
Shard = tuple[Item, ...]

# items, at least: shards. Where the number of ranks doesn't divide that of shards, `datasets` has every rank decode
# every image and drop most, so these have many divisors. Shards stay short, since resuming reads one again.
_SHARDS = {38_400: 3840, 9_600: 960, 1_920: 192, 96: 96, 64: 64}


def shards(items: Sequence[Item]) -> list[Shard[Item]]:
    """Runs of neighbouring items, so that any number of processes gives the rows in one order."""
    return cut(items, next((number for least, number in _SHARDS.items() if len(items) >= least), len(items)))


def cut(items: Sequence[Item], number: int) -> list[Shard[Item]]:
    return [tuple(items[run(len(items), number, index)]) for index in range(number)]


def run(length: int, number: int, index: int) -> slice:
    """One of `number` runs. The longer come first, so that those who take them in turn differ by one item at most."""
    size, longer = divmod(length, number)
    return slice(index * size + min(index, longer), (index + 1) * size + min(index + 1, longer))
