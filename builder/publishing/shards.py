"""Cutting a split into files. A stream gives each worker whole files, so even a small split is cut up."""

import math
from collections.abc import Sequence

from ..loading.rows import Item
from .spool import Spool

_SHARD_BYTES = 256 << 20  # of images, before compression
_SHARD_ROWS = 32


def shards(items: Sequence[Item], spool: Spool, enough: int) -> list[Sequence[Item]]:
    """No more than `enough`, unless their size asks for it. They have equal rows, so that workers finish together."""
    size, length = sum(map(spool.length, items)), len(items)
    number = min(length, max(math.ceil(size / _SHARD_BYTES), min(enough, math.ceil(length / _SHARD_ROWS))))
    return [items[length * i // number : length * (i + 1) // number] for i in range(number)]
