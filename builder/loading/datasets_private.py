"""What rests on private parts of `datasets`, beside streams.py: our hooks in it, and three methods of a builder.

pyproject.toml bounds the versions tried, and tests/loading/test_datasets_private.py names each part that a new one
has moved.
"""

import os
import pathlib  # `datasets` swaps a builder module's `Path` for its own
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import Any

import datasets
import datasets.inspect
import datasets.load
import datasets.streaming

from ..core.errors import CxrAlignError
from .options import DATA_VARIABLE
from .sharing import guarded, keeping_mark
from .streams import Stream, resumable, shards

NAME = "cxr_align"


def register(builder_file: str) -> None:
    """Make `load_dataset("cxr_align")` find our builder, now that `datasets` runs no loading scripts.

    The hooks pass every dataset but ours through.
    """
    datasets.IterableDataset.shuffle = resumable(datasets.IterableDataset.shuffle)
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
