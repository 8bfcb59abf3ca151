"""Each private part of `datasets` that we use is where we expect it. The tests of streams show that they still work."""

import importlib
import inspect
import re
from operator import attrgetter

import datasets
import pytest

from helpers import ROOT

MODULE = "builder/loading/datasets_private.py"
# Each part, and the names that its first arguments must have.
PARTS = {
    "load:dataset_module_factory": "path",
    "inspect:dataset_module_factory": "path",
    "load:DatasetModule": "module_path hash builder_kwargs",
    "builder:GeneratorBasedBuilder._get_examples_iterable_for_split": "self split_generator",
    "builder:GeneratorBasedBuilder._prepare_split_single": "self",
    "iterable_dataset:IterableDataset": "ex_iterable info split",
    "iterable_dataset:ExamplesIterable": "generate_examples_fn kwargs",
    "iterable_dataset:ExamplesIterable.num_shards.fget": "self",
    "iterable_dataset:ExamplesIterable.shuffle_data_sources": "self generator",
    "iterable_dataset:ExamplesIterable.shard_data_sources": "self num_shards index contiguous",
    "iterable_dataset:IterableDataset._prepare_ex_iterable_for_iteration": "self",
    "iterable_dataset:BufferShuffledExamplesIterable": "ex_iterable buffer_size generator",
    "iterable_dataset:SkipExamplesIterable": "ex_iterable",
    "iterable_dataset:TakeExamplesIterable": "ex_iterable",
}


if datasets.__version__.startswith("3."):
    PARTS |= {"builder:GeneratorBasedBuilder._save_infos": "self", "streaming:lock_importable_file": ""}
elif not datasets.__version__.startswith("4."):
    PARTS |= {"iterable_dataset:ExamplesIterable.reshard_data_sources": "self"}


def moved():
    """What is wrong with each part that isn't as we need it."""
    for part, arguments in PARTS.items():
        module, _, name = part.partition(":")
        try:
            found = list(inspect.signature(attrgetter(name)(importlib.import_module(f"datasets.{module}"))).parameters)
        except (ImportError, AttributeError):
            yield f"datasets.{module}.{name} is gone"
        else:
            if found[: len(arguments.split())] != arguments.split():
                yield f"datasets.{module}.{name} now takes {', '.join(found)}"


def test_the_private_parts_are_in_place():
    faults = list(moved())
    assert not faults, f"Follow datasets {datasets.__version__} in {MODULE}, or exclude it in pyproject.toml: {faults}"


@pytest.mark.parametrize("change", ["is gone", "now takes name"])
def test_a_moved_part_is_named(monkeypatch, change):
    if change == "is gone":
        monkeypatch.delattr(datasets.load, "DatasetModule")
    else:
        monkeypatch.setattr(datasets.load, "DatasetModule", lambda name: None)
    assert list(moved()) == [f"datasets.load.DatasetModule {change}"]


def test_no_other_module_uses_one():
    names = {part.partition(":")[2].removesuffix(".fget").rpartition(".")[2] for part in PARTS}
    private = re.compile("|".join(sorted(names - {"IterableDataset", "num_shards"})))
    files = [ROOT / "cxr_align.py", *ROOT.glob("builder/**/*.py")]
    assert [file for file in files if private.search(file.read_text(encoding="utf-8"))] == [ROOT / MODULE]
