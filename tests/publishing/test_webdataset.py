"""`export --format webdataset`: what the shards hold, and what open_clip's own loader makes of them."""

import io
import json
import shlex
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest
from PIL import Image

from cxr_align import CxrAlignError, export
from cxr_align.builder.cli import main
from helpers import lacking, load
from release_helpers import clinic, contents, hospital


def samples(config, split):
    found = defaultdict(dict)
    for path in sorted(Path("out").glob(f"*/{config}/{split}-*.tar")):
        with tarfile.open(path) as tar:
            for member in tar:
                key, extension = member.name.split(".")
                found[key][extension] = tar.extractfile(member).read()
    return list(found.values())


def captioned(rows, *columns):
    return sorted((row[text], row[image].tobytes()) for row in rows for text, image in columns)


@pytest.mark.parametrize(
    ("config", "columns"),
    [
        ("reports", [("text", "image")]),
        ("omitted", [("text", "image")]),
        ("triplet", [("original", "image")]),
        ("swaps", [("text_present", "image_present"), ("text_absent", "image_absent")]),
    ],
)
def test_each_image_has_its_own_true_text_and_its_row(config, columns):
    hospital()
    export("set", "out", format="webdataset", configs=config, image_size=16)
    sizes = json.loads(next(Path("out").glob(f"*/{config}/sizes.json")).read_text())
    for split, rows in load(config, image_size=16).items():
        found = samples(config, split)
        shown = sorted((sample["txt"].decode(), Image.open(io.BytesIO(sample["png"])).tobytes()) for sample in found)
        assert shown == captioned(rows, *columns) and sizes[f"{split}-00000.tar"] == len(found)
        plain = rows.remove_columns([image for _, image in columns]).to_list()
        about = [{key: value for key, value in json.loads(s["json"]).items() if key != "side"} for s in found]
        assert sorted(about, key=str) == sorted(plain * len(columns), key=str)


def test_the_default_is_what_there_is_to_train_on_and_the_bytes_repeat():
    hospital()
    assert list(export("set", "out", format="webdataset").rows) == ["reports"]
    assert export("set", "again", format="webdataset") and contents("again") == contents("out")
    Path("set/reports.jsonl").unlink()
    export("set", "out")
    assert list(export("set", "out", format="webdataset").rows) == ["triplet"]
    assert not list(Path("out").rglob("*.parquet"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"configs": "original,negation"}, "false of its image"),
        ({"missing_images": "keep"}, "--missing-images skip"),
        ({"format": "wds"}, "parquet, webdataset"),
    ],
)
def test_what_would_train_wrongly_is_refused(options, message):
    clinic()
    with pytest.raises(CxrAlignError, match=message):
        export("set", "out", **{"format": "webdataset"} | options)
    assert not Path("out").exists()


def test_the_test_split_is_not_offered_for_training(capsys):
    clinic(split="test")
    assert main(["export", "set", "--out", "out", "--format", "webdataset"]) == 0
    printed = capsys.readouterr().out
    assert "--train-data" not in printed and "--val-data" in printed and "--resplit" in printed


@pytest.mark.slow
@pytest.mark.parametrize("size", [None, 32])
def test_open_clip_loads_every_sample_with_the_printed_arguments(size):
    try:
        import open_clip
        from open_clip.model_traits import CLIP_TRAITS
        from open_clip_train.data import get_wds_dataset
        from open_clip_train.params import parse_args
        from torchvision.transforms.functional import pil_to_tensor
    except ImportError:
        lacking("open_clip_torch[training]")
    hospital(count=48)
    for path in Path("set").glob("N.000*.png"):
        Image.open(path).save(path.with_suffix(".jpg"))
        path.unlink()
    usage = export("set", "my shards [1]", format="webdataset", image_size=size).usage
    arguments = parse_args([*shlex.split(usage), "--batch-size", "4", "--workers", "2"])
    arguments.world_size, arguments.rank, arguments.distributed = 1, 0, False
    tokenizer = open_clip.get_tokenizer("ViT-B-32")
    model = {"tokenizer": tokenizer, "model_traits": CLIP_TRAITS}
    for split, rows in load("reports", image_size=size).items():
        loader = get_wds_dataset(arguments, pil_to_tensor, split == "train", **model).dataloader
        seen = [
            (text.tolist(), image[0].numpy().tobytes())
            for batch in loader
            for image, text in zip(batch["image"], batch["text"], strict=True)
        ]
        expected = [(tokenizer(text)[0].tolist(), image) for text, image in captioned(rows, ("text", "image"))]
        assert sorted(seen) == sorted(expected) and len(seen) == 48
        assert split == "test" or loader.num_samples == 48
