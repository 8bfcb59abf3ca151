"""`push_to_hub` is refused, before any request, for data that may not be shared."""

import json
import pickle
from pathlib import Path

import datasets
import huggingface_hub
import pytest

import cxr_align
from cxr_align import CxrAlignError
from helpers import CASE, flat, load, published, texts_only


class ReachedTheHub(Exception):
    pass


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    """Every push makes a client before its first request."""

    def reached(*args, **kwargs):
        raise ReachedTheHub

    monkeypatch.setattr(huggingface_hub.HfApi, "__init__", reached)


def mimic(**arguments):
    published()
    return load("triplet", image_dir=flat(), **arguments)


def other():
    return datasets.Dataset.from_dict({"id": ["a"]})


def saved(data):
    data.save_to_disk("saved")
    return datasets.load_from_disk("saved")


def assert_refused(data, why="restrict sharing"):
    with pytest.raises(CxrAlignError, match=f"Nothing was pushed.*{why}.*cxr-align publish"):
        data.push_to_hub("org/name", private=True)


def assert_pushes(data):
    with pytest.raises(ReachedTheHub):
        data.push_to_hub("org/name")


def test_mimic_is_refused_whatever_is_made_of_it():
    splits = mimic()
    test = splits["test"].select_columns(["id", "original"])
    relabelled = test.select([0])
    relabelled.info.license = "mit"
    for data in (
        splits,
        mimic(split="train+test"),  # from the cache
        splits.map(lambda row: {"n": 1}).filter(lambda row: True),
        test.map(lambda row: {"n": len(row["original"])}, remove_columns=test.column_names),
        test.select([0]).shuffle().sort("id").flatten_indices().with_format("numpy"),
        test.rename_column("original", "text").remove_columns("id").add_column("n", [1, 2]),
        test.cast_column("id", datasets.Value("large_string")).flatten().class_encode_column("id").repeat(2).batch(2),
        test.add_item({"id": "a", "original": ""}).with_transform(dict).skip(1).take(1).shard(1, 0),
        test.train_test_split(1),
        datasets.concatenate_datasets([other(), test]),
        datasets.interleave_datasets([other(), test]),
        datasets.DatasetDict(train=other(), test=test.select_columns("id")),
        pickle.loads(pickle.dumps(test)),
        saved(splits),
        relabelled,
    ):
        assert_refused(data)
    assert_pushes(other())
    assert_pushes(datasets.DatasetDict(train=other()))


if hasattr(datasets.IterableDataset, "push_to_hub"):

    def test_its_streams_are_refused_too():
        streams, others = mimic(streaming=True), other().to_iterable_dataset()
        test = streams["test"].select_columns(["id"])
        for data in (
            streams,
            mimic(streaming=True, split="all"),
            mimic(split="test").to_iterable_dataset(),
            test.map(dict).filter(bool).shuffle().take(1).rename_column("id", "name"),
            test.cast(test.features).with_format("numpy").decode(False).repeat(2).skip(1).shard(1, 0).batch(2),
            datasets.concatenate_datasets([others, test]),
            datasets.interleave_datasets([others, test]),
        ):
            assert_refused(data)
        assert_pushes(others)


def test_unknown_terms_are_refused_until_a_licence_is_named():
    test = texts_only({"1": CASE})["test"]
    assert_refused(test, "unknown")
    test.info.license = "cc-by-4.0"
    assert_pushes(test)


def test_the_demo_pushes_until_its_terms_change_or_cannot_be_read():
    cxr_align.demo("demo")
    folder = next(Path("demo").rglob("cxr-align.json")).parent
    assert_pushes(load("swaps", folder))
    provenance = json.loads((folder / "provenance.json").read_text())
    for text in (json.dumps(provenance | {"terms": "Confidential"}), "{"):
        (folder / "provenance.json").write_text(text)
        assert_refused(load("swaps", folder))
    (folder / "provenance.json").write_text(json.dumps(provenance | {"terms": "Ask the ethics board"}))
    assert_refused(load("swaps", folder), "unknown")
