"""All that rests on private parts of `datasets`: our hooks in it, our streams, and three methods of a builder.

pyproject.toml bounds the versions tried, and tests/loading/test_datasets_private.py names each part that a new one
has moved.
"""

import os
import pathlib  # `datasets` swaps a builder module's `Path` for its own
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import wraps
from itertools import chain, islice
from typing import Any

import datasets
import datasets.inspect
import datasets.load
import datasets.streaming
import numpy as np
from datasets import iterable_dataset as iterables

from ..core.errors import CxrAlignError
from .options import DATA_VARIABLE
from .sharing import guarded, keeping_mark

NAME = "cxr_align"

Shard = Sequence[Any]  # of the items that rows are made of

# items, at least: shards. Where the number of ranks doesn't divide that of shards, `datasets` has every rank decode
# every image and drop most, so these have many divisors. Shards stay short, since resuming reads one again.
_SHARDS = {38_400: 3840, 9_600: 960, 1_920: 192, 96: 96, 64: 64}


def shards(items: Sequence[Any], number: int | None = None) -> list[Shard]:
    """Runs of neighbouring items, so that any number of processes gives the rows in one order."""
    number = number or next((number for least, number in _SHARDS.items() if len(items) >= least), len(items))
    return [items[_run(len(items), number, index)] for index in range(number)]


def _run(length: int, number: int, index: int) -> slice:
    """One of `number` runs. The longer come first, so that those who take them in turn differ by one item at most."""
    size, longer = divmod(length, number)
    return slice(index * size + min(index, longer), (index + 1) * size + min(index + 1, longer))


def register(builder_file: str) -> None:
    """Make `load_dataset("cxr_align")` find our builder, and hook the methods of its datasets. Others pass through."""
    datasets.IterableDataset.shuffle = _resumable(datasets.IterableDataset.shuffle)
    datasets.Dataset.to_iterable_dataset = keeping_mark(datasets.Dataset.to_iterable_dataset)
    for kind in (datasets.Dataset, datasets.DatasetDict, datasets.IterableDataset, datasets.IterableDatasetDict):
        if hasattr(kind, "push_to_hub"):  # streams have it from datasets 4 on
            kind.push_to_hub = guarded(kind.push_to_hub)
    for module in (datasets.load, datasets.inspect):
        module.dataset_module_factory = _with_our_name(module.dataset_module_factory)
    # datasets 3 locks a builder's source by making a file beside site-packages, which many users may not write.
    if lock := getattr(datasets.streaming, "lock_importable_file", None):
        datasets.streaming.lock_importable_file = lambda file: nullcontext() if file == builder_file else lock(file)


def _with_our_name(factory: Any) -> Any:
    @wraps(factory)
    def dataset_module_factory(path: str, *args: Any, **kwargs: Any) -> Any:
        names_data = kwargs.get("data_dir") is not None or os.environ.get(DATA_VARIABLE)
        if path != NAME or (_is_export(pathlib.Path(NAME)) and not names_data):
            return factory(path, *args, **kwargs)
        if kwargs.get("revision") is not None:
            raise CxrAlignError("revision has no meaning for local files. Name the copy that you want with data_dir.")
        return datasets.load.DatasetModule(NAME, "", {"dataset_name": NAME})

    return dataset_module_factory


def _is_export(folder: "pathlib.Path") -> bool:
    """Whether plain `datasets` would load Parquet files from here, which the demo must not shadow."""
    is_checkout = (folder / f"{NAME}.py").exists()
    return not is_checkout and any(folder.rglob("*.parquet"))


class Stream(iterables.ExamplesIterable):  # type: ignore[misc]
    """The rows of `generate(shards=...)`. Its items are in memory, so a shuffle permutes them all, not just shards."""

    def __init__(self, generate: Callable[..., Iterator[object]], own: list[Shard], declared: int = 0) -> None:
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


def _resumable(shuffle: Callable[..., Any]) -> Callable[..., Any]:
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


class ShardedBuilder(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    """For a builder whose `_generate_examples` takes `shards`, and nothing else."""

    def stream_of(self, items: Sequence[Any], split: Any) -> datasets.IterableDataset:
        return datasets.IterableDataset(Stream(self._generate_examples, shards(items)), info=self.info, split=split)

    def _get_examples_iterable_for_split(self, split_generator: datasets.SplitGenerator) -> Stream:
        return Stream(self._generate_examples, split_generator.gen_kwargs["shards"])

    def _prepare_split_single(self, *args: Any, **kwargs: Any) -> Iterator[object]:
        """An unreadable image shows only now. Unwrapped here, its error survives leaving a worker."""
        try:
            yield from super()._prepare_split_single(*args, **kwargs)
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, CxrAlignError):
                raise error.__cause__ from None
            raise

    def _save_infos(self) -> None:
        """With save_infos, datasets 3 would write one set's sizes into our package and enforce them on all."""
