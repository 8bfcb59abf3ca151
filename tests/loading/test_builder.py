"""`load_dataset("cxr_align")`: configs, types, streaming, processes and arguments."""

import json
import pickle
import runpy
from pathlib import Path

import datasets
import pytest
from PIL import Image

import cxr_align
from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.core.cases import Case
from helpers import CASE, ROOT, dicom_id, flat, load, patient, published, python, rows, study, texts_only

CONFIGS = ["original", "omitted", "negation", "triplet"]


@pytest.fixture
def images():
    published(count=15)
    return flat(count=15)


def test_a_row_has_typed_columns(images):
    test = load("triplet", image_dir=images)["test"]
    row = test[0]
    assert row.pop("image").size == (40, 48)
    assert row.pop("facts").startswith("present: cardiomegaly, pleural effusion (left-only); denied: pneumothorax;")
    assert row == {
        "id": dicom_id(4),
        "original": CASE["report"],
        "omitted": CASE["omitted"],
        "negation": CASE["negation"],
        "chosen": "Pleural Effusion",
        "finding": 9,
        "location": 1,
        "template": None,
        "source": "mimic",
        "patient_id": patient(4),
        "study_id": study(4),
        "view": "AP",
        "columns": "{}",
        "subtlety": None,
    }
    names = test.features["finding"].names
    assert len(names) == 14 and names == sorted(names) and names[9] == "Pleural Effusion"
    assert test.features["location"].names == ["beginning", "middle", "end"]
    assert str(test.info.version) == "1.0.0"
    assert "10.13026/7ebc-s018" in test.info.citation and "MIMIC-CXR" in test.info.citation


def test_rows_carry_what_the_set_stores():
    stored = CASE | {"facts": "present: hernia", "subtlety": "subtle", "columns": {"Größe": "1,80"}}
    digest = Case("1", "mine", **CASE).digest
    fresh, stale = texts_only({"1": stored | {"facts_for": digest}, "2": stored | {"facts_for": "other"}})["test"]
    assert (fresh["facts"], fresh["subtlety"]) == ("present: hernia", "subtle")
    assert json.loads(fresh["columns"]) == {"Größe": "1,80"}
    assert stale["facts"].startswith("present: cardiomegaly")


@pytest.mark.parametrize(("config", "field"), [(None, "report"), ("omitted", "omitted"), ("negation", "negation")])
def test_single_text_configs_hold_the_same_cases(images, config, field):
    single, triplet = load(config, image_dir=images), load("triplet", image_dir=images)
    assert list(single) == ["train", "validation", "test"]
    for name, split in single.items():
        assert list(split["id"]) == list(triplet[name]["id"])
        assert set(split["text"]) == {CASE[field]}


@pytest.mark.parametrize("arguments", [{}, {"image_size": 20}])
def test_cached_streamed_and_parallel_loads_agree(images, arguments):
    cached = rows(load("triplet", image_dir=images, **arguments))
    assert sorted(map(len, cached.values())) == [4, 5, 6]
    assert rows(load("triplet", image_dir=images, streaming=True, **arguments)) == cached
    assert rows(load("triplet", image_dir=images, num_proc=2, cache_dir="other", **arguments)) == cached


@pytest.mark.slow
def test_more_cases_than_shards_keep_their_order():
    ids = [f"case{n * 7919 % 2500}" for n in range(2500)]
    cases = dict.fromkeys(ids, CASE)
    assert list(texts_only(cases, num_proc=2)["test"]["id"]) == ids
    stream = texts_only(cases, streaming=True)["test"]
    assert stream.num_shards >= 64
    assert [row["id"] for row in stream] == ids


def test_every_way_of_reading_gives_a_decoded_image(images):
    cached, stream = (load(image_dir=images, split="train", streaming=streaming) for streaming in (False, True))
    for row in (cached[0], next(iter(cached)), next(iter(stream))):
        assert isinstance(row["image"], Image.Image)


@pytest.mark.slow
def test_a_pickled_stream_runs_in_a_process_that_never_imported_us(images):
    stream = load(image_dir=images, split="test", streaming=True)
    Path("stream.pickle").write_bytes(pickle.dumps(stream))
    result = python("-c", "import pickle; print(*(r['id'] for r in pickle.load(open('stream.pickle', 'rb'))))")
    assert result.stdout.split() == [row["id"] for row in stream], result.stderr


def test_the_builder_class_works_without_the_hook(images, monkeypatch):
    expected = rows(load("negation", image_dir=images))
    monkeypatch.setattr(datasets.load, "dataset_module_factory", None)
    builder = cxr_align.CxrAlign(config_name="negation", data_dir="set", image_dir=images, cache_dir="direct")
    builder.download_and_prepare()
    assert rows(builder.as_dataset()) == rows(builder.as_streaming_dataset()) == expected


def test_datasets_can_inspect_us(images):
    assert datasets.get_dataset_config_names("cxr_align") == [
        *CONFIGS,
        "pairs",
        "swaps",
        "swaps_control",
        "denials",
        "sides",
        "reports",
    ]
    names = datasets.get_dataset_split_names("cxr_align", "triplet", data_dir="set", image_dir=str(images))
    assert names == ["train", "validation", "test"]


def test_other_names_pass_through():
    Path("other").mkdir()
    datasets.Dataset.from_dict({"a": [1, 2]}).to_parquet("other/train.parquet")
    assert list(datasets.load_dataset("other")["train"]["a"]) == [1, 2]


def test_the_demo_does_not_shadow_an_export(images):
    Path("cxr_align/data").mkdir(parents=True)
    datasets.Dataset.from_dict({"a": [1]}).to_parquet("cxr_align/data/test-00000-of-00001.parquet")
    assert datasets.load_dataset("cxr_align")["test"].column_names == ["a"]
    assert "text" in load(image_dir=images)["test"].column_names


def test_variables_stand_in_for_arguments(images, monkeypatch):
    expected = rows(load(image_dir=images))
    monkeypatch.setenv("CXR_ALIGN_DATA", "set/cxr-align.json")
    monkeypatch.setenv("CXR_ALIGN_IMAGES", str(images))
    assert rows(datasets.load_dataset("cxr_align")) == expected
    monkeypatch.setenv("CXR_ALIGN_DATA", "nowhere")
    with pytest.raises(CxrAlignError, match="nowhere does not exist"):
        datasets.load_dataset("cxr_align")


def test_a_bare_load_gives_the_demo_with_a_warning():
    with pytest.warns(CxrAlignWarning, match="built-in demo"):
        cached = datasets.load_dataset("cxr_align")
    assert sum(map(len, cached.values())) >= 45
    assert {source for split in cached.values() for source in split["source"]} == {"demo"}


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "negated"}, "Did you mean 'negation'"),
        ({"images_dir": "flat"}, "Did you mean 'image_dir'"),
        ({"missing_images": "skipp"}, "Did you mean 'skip'"),
        ({"missing_images": True}, "error, skip, keep"),
        ({"image_size": "224"}, "whole number"),
        ({"image_size": 0}, "at least 1"),
        ({"image_size": (224, 0)}, "at least 1"),
        ({"image_size": (3, 224, 224)}, "a width and a height"),
        ({"resplit": "80/10/5"}, "add up to 100"),
        ({"resplit": 0.8}, "80/10/10"),
        ({"split": "validate"}, "Did you mean 'validation'"),
        ({"split": "train+tst"}, "Did you mean 'test'"),
        ({"data_dir": "absent"}, "absent does not exist"),
        ({"data_dir": "flat"}, "holds no cxr-align.json"),
        ({"data_dir": "."}, "Did you mean .*set.cxr-align.json"),
        ({"data_dir": ""}, "must be a path"),
        ({"data_dir": None}, "without data_dir"),
        ({"image_dir": "absent"}, "image folder .*absent does not exist"),
        ({"data_files": "set/cxr-align.json"}, "with data_dir"),
        ({"revision": "v1"}, "with data_dir"),
    ],
)
def test_a_mistyped_argument_is_named_at_once(images, arguments, message, streaming):
    with pytest.raises(CxrAlignError, match=message):
        load(**{"image_dir": images} | arguments, streaming=streaming)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_save_infos_leaves_our_files_alone(images):
    before = (ROOT / "README.md").read_bytes()
    load(image_dir=images, save_infos=True)
    assert (ROOT / "README.md").read_bytes() == before


def test_split_expressions_still_work(images):
    assert len(load(image_dir=images, split="train[:2]+test")) == 6
    assert len(load(image_dir=images, split="all")) == 15


@pytest.mark.slow
def test_loading_and_generating_need_no_torch_and_write_nothing_beside_our_code():
    Path("builder.py").write_text("raise SystemExit('the user has a builder.py of their own')")
    script = "import sys, cxr_align; cxr_align.demo(); print({'torch', 'transformers'} & set(sys.modules))"
    result = python("-c", script, USE_TORCH="0")
    assert result.stdout.strip() == "set()", result.stderr
    assert not Path(f"{ROOT.parent}.lock").exists()


def test_dataset_infos_is_current(capsys, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)  # and so undoes what the script adds
    infos = runpy.run_path(str(ROOT / ".ci/dataset_infos.py"))["infos"]
    is_current = capsys.readouterr().out == (ROOT / "dataset_infos.json").read_text()
    assert is_current, "run: python .ci/dataset_infos.py > dataset_infos.json"
    assert list(infos) == [*CONFIGS, "pairs", "swaps", "swaps_control", "denials", "sides", "reports"]
    assert all(datasets.DatasetInfo.from_dict(info).splits is None for info in infos.values())
