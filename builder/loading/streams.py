"""How a split is cut up for processes, workers and ranks, and shuffled so that a checkpoint loses no row.

Like datasets_private.py, this rests on private parts of `datasets`.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import wraps
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from datasets import iterable_dataset as iterables

Item = TypeVar("Item")
Shard = tuple[Item, ...]

# items, at least: shards. Where the number of ranks doesn't divide that of shards, `datasets` has every rank decode
# every image and drop most, so these have many divisors. Shards stay short, since resuming reads one again.
_SHARDS = {38_400: 3840, 9_600: 960, 1_920: 192, 96: 96, 64: 64}


def shards(items: Sequence[Item], number: int | None = None) -> list[Shard[Item]]:
    """Runs of neighbouring items, so that any number of processes gives the rows in one order."""
    number = number or next((number for least, number in _SHARDS.items() if len(items) >= least), len(items))
    return [tuple(items[_run(len(items), number, index)]) for index in range(number)]


def _run(length: int, number: int, index: int) -> slice:
    """One of `number` runs. The longer come first, so that those who take them in turn differ by one item at most."""
    size, longer = divmod(length, number)
    return slice(index * size + min(index, longer), (index + 1) * size + min(index + 1, longer))


class Stream(iterables.ExamplesIterable):  # type: ignore[misc]
    """The rows of `generate(shards=...)`. Its items are in memory, so a shuffle permutes them all, not just shards."""

    def __init__(self, generate: Callable[..., Iterator[object]], own: list[Shard[Any]], declared: int = 0) -> None:
        super().__init__(generate, {"shards": own})
        self._shards, self._declared = own, declared or len(own) or 1

    @property
    def num_shards(self) -> int:
        return self._declared

    def shuffle_data_sources(self, generator: Any) -> "Stream":
        items = list(chain.from_iterable(self._shards))
        order = deepcopy(generator).permutation(len(items)).tolist()
        return Stream(self.generate_examples_fn, shards([items[at] for at in order], len(self._shards)), self._declared)

    def shard_data_sources(self, num_shards: int, index: int, contiguous: bool = True) -> "Stream":
        """The part of a rank or a worker, who take shards in turn, declares as many shards as the whole.

        A shuffle's checkpoint holds one state for each shard that it reads at once, and `datasets` loads a worker's
        checkpoint into the undivided stream first. With fewer shards there, that raises an IndexError.
        """
        if contiguous:
            return Stream(self.generate_examples_fn, self._shards[_run(len(self._shards), num_shards, index)])
        return Stream(self.generate_examples_fn, self._shards[index::num_shards], self._declared)

    def reshard_data_sources(self) -> "Stream":
        return Stream(self.generate_examples_fn, self._shards, self._declared)


def resumable(shuffle: Callable[..., Any]) -> Callable[..., Any]:
    """`IterableDataset.shuffle`, which for our streams leaves out the buffer of rows that a checkpoint would lose."""

    @wraps(shuffle)
    def wrapped(stream: Any, *args: Any, **kwargs: Any) -> Any:
        shuffled, steps = shuffle(stream, *args, **kwargs), _steps(stream._ex_iterable)
        if any(isinstance(step, Stream) for step in steps):
            fixing_order = iterables.SkipExamplesIterable | iterables.TakeExamplesIterable
            needs_mixing = any(isinstance(step, fixing_order) or hasattr(step, "ex_iterables") for step in steps)
            buffer = shuffled._ex_iterable
            shuffled._ex_iterable = _BlockShuffle.instead_of(buffer) if needs_mixing else buffer.ex_iterable
            shuffled._prepare_ex_iterable_for_iteration()
        return shuffled

    return wrapped


def _steps(last: Any) -> list[Any]:
    earlier = [last.ex_iterable] if hasattr(last, "ex_iterable") else getattr(last, "ex_iterables", [])
    return [last, *chain.from_iterable(map(_steps, earlier))]


def _staying_blocks(name: str) -> Callable[..., Any]:
    """The base class's method of that name, which would give a plain buffer."""
    method: Any = getattr(iterables.BufferShuffledExamplesIterable, name, None)
    return lambda self, *args, **kwargs: _BlockShuffle.instead_of(method(self, *args, **kwargs))


class _BlockShuffle(iterables.BufferShuffledExamplesIterable):  # type: ignore[misc]
    """For joined or cut streams. It shuffles one whole buffer at a time, which a resumed stream can read again."""

    iter_arrow = None
    shift_rngs = _staying_blocks("shift_rngs")
    shuffle_data_sources = _staying_blocks("shuffle_data_sources")
    shard_data_sources = _staying_blocks("shard_data_sources")
    reshard_data_sources = _staying_blocks("reshard_data_sources")
    load_state_dict = iterables._BaseExamplesIterable.load_state_dict

    @classmethod
    def instead_of(cls, buffer: Any) -> "_BlockShuffle":
        return cls(buffer.ex_iterable, buffer.buffer_size, buffer.generator)

    def _init_state_dict(self) -> dict[str, Any]:
        self.ex_iterable._init_state_dict()
        self._state_dict: dict[str, Any] = {"block_start": None, "blocks": 0, "given": 0}
        return self._state_dict

    def __iter__(self) -> Iterator[object]:
        state, seed = self._state_dict or self._init_state_dict(), deepcopy(self.generator).integers(1 << 63)
        if state["block_start"]:
            self.ex_iterable.load_state_dict(state["block_start"])
        rows = iter(self.ex_iterable)
        while block := list(islice(rows, self.buffer_size)):
            for at in np.random.default_rng([seed, state["blocks"]]).permutation(len(block))[state["given"] :]:
                state["given"] += 1
                yield block[at]
            state.update(block_start=self.ex_iterable.state_dict(), blocks=state["blocks"] + 1, given=0)
