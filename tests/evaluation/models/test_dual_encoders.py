"""Encoders of transformers, by name or folder, held to their own forward pass."""

import json
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from model_helpers import LIMIT, TEXT, assert_scores_are, bert_tokenizer, downloaded, saved, scorer_of
from PIL import Image

from cxr_align import CxrAlignError, CxrAlignWarning, evaluate
from cxr_align.builder.evaluation.models._torch import Runner

pytestmark = pytest.mark.usefixtures("cases")


@pytest.mark.parametrize("kind", ["CLIP", "SigLIP", "SigLIP 2", "SigLIP 2 NaFlex", "dual"])
def test_a_folder_is_scored_as_the_model_itself_would_and_a_cut_difference_ties(kind):
    forward = saved(kind)
    results = evaluate("model", data_dir="set", out="out", batch_size=5)
    assert_scores_are(forward)
    task = results["models"]["model"]["omitted_vs_negation"]
    assert (task["ties"], task["truncated"]["texts"], task["truncated"]["uncut"]["n"]) == (1, 2, 5)
    about = results["meta"]["models"]["model"]
    assert about["token_limit"] == LIMIT and about["preprocessing"]["image_mean"] == [0.5] * 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google/siglip-base-patch16-224", "google/siglip2-base-patch16-224"])
def test_a_real_siglip_on_a_real_image(name, shared, monkeypatch):
    scorer = scorer_of(downloaded(name, monkeypatch))
    about = scorer.about
    assert (len(about["revision"]), about["token_limit"], about["padding"]) == (40, 64, "max_length")
    assert about["lower_case"] and "notes" not in about
    texts = ["No pleural effusion.", "The heart is enlarged. " * 20]
    assert list(map(scorer.is_truncated, texts)) == [False, True]

    image = Image.open(min((shared / "data/openi/images").iterdir())).convert("RGB")
    model, processor = transformers.AutoModel.from_pretrained(name), transformers.AutoProcessor.from_pretrained(name)
    how = {"padding": "max_length", "truncation": True, "max_length": 64, "return_tensors": "pt"}
    with torch.no_grad():
        expected = model(**processor(text=[text.lower() for text in texts], images=image, **how)).logits_per_image[0]
    cosines = torch.cosine_similarity(scorer.encode_images([scorer.prepared(image)]), scorer.encode_texts(texts))
    assert (cosines * scorer.scale + scorer.bias).tolist() == pytest.approx(expected.tolist(), abs=2e-4)


def test_half_precision_is_used_and_recorded():
    forward = saved("CLIP")
    about = evaluate("model", data_dir="set", out="out", dtype=torch.float16)["meta"]["models"]["model"]
    assert about["dtype"] == "float16"
    assert_scores_are(forward, within=0.5)
    with pytest.raises(AssertionError):
        assert_scores_are(forward)
    with pytest.raises(CxrAlignError, match="Did you mean 'bfloat16'"):
        evaluate("model", data_dir="set", dtype="bfloat")


def test_medsiglip_is_resized_as_its_card_says_and_a_model_like_it_gets_a_note():
    """Shrunk three times without antialiasing, an image keeps just the middle pixel of each nine."""
    pixels = np.random.default_rng(0).integers(256, size=(3 * 448, 3 * 448), dtype="uint8")
    for folder, follows_card, note in (("medsiglip-448", True, "card says"), ("tuned", False, "model's processor")):
        saved("SigLIP", folder, pixels=448)
        scorer = scorer_of(folder)
        greys = (scorer.prepared(Image.fromarray(pixels))["pixel_values"][0, 0].numpy() + 1) * 127.5
        assert np.allclose(greys, pixels[1::3, 1::3], atol=0.01) == follows_card
        assert note in scorer.about["notes"][0]


def test_a_finished_model_is_not_run_again_unless_its_weights_change(monkeypatch):
    saved("CLIP")
    first = evaluate("model", data_dir="set", out="out")
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "__call__", lambda *_: pytest.fail("the model was run"))
        assert evaluate("model", data_dir="set", out="out") == first
    forward = saved("CLIP", seed=1)
    with pytest.warns(CxrAlignWarning, match="earlier run"):
        second = evaluate(Path("model"), data_dir="set", out="out")
    assert_scores_are(forward)
    assert second["meta"]["models"]["model"]["revision"] != first["meta"]["models"]["model"]["revision"]


def test_a_models_own_code_runs_only_when_it_is_trusted(monkeypatch, tmp_path):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    saved("CLIP")
    Path("model/own.py").write_text(
        "import pathlib, transformers\npathlib.Path('ran').touch()\n"
        "class Config(transformers.CLIPConfig):\n    model_type = 'own'\n"
        "class Model(transformers.CLIPModel):\n    config_class = Config\n"
    )
    transformers.CLIPProcessor(
        transformers.AutoImageProcessor.from_pretrained("model"), bert_tokenizer()
    ).save_pretrained("model")
    config = json.loads(Path("model/config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    Path("model/config.json").write_text(json.dumps(config))
    assert evaluate("model", data_dir="set")["meta"]["models"]["model"]["architecture"] == "CLIPModel"
    Path("model/config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(CxrAlignError, match="runs code of its own"):
        evaluate("model", data_dir="set")
    assert not Path("ran").exists()
    evaluate("model", data_dir="set", trust_remote_code=True)
    assert Path("ran").exists()


def without_a_weight():
    weights = safetensors.torch.load_file("model/model.safetensors")
    del weights["text_projection.weight"]
    safetensors.torch.save_file(weights, "model/model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (without_a_weight, "lacks 1 weight, which would be random"),
        (lambda: Path("model/model.safetensors").write_bytes(b"cut"), "Can't load the model"),
        (lambda: Path("model/config.json").unlink(), "Can't load the model"),
        (lambda: Path("model/preprocessor_config.json").unlink(), "save_pretrained"),
        (lambda: [path.unlink() for path in Path("model").glob("[tv]o*")], "save_pretrained"),
        (lambda: transformers.BertModel(transformers.BertConfig(**TEXT)).save_pretrained("model"), "encode both"),
    ],
)
def test_a_folder_that_is_not_a_whole_model_is_refused(damage, message):
    saved("CLIP")
    damage()
    with pytest.raises(CxrAlignError, match=message):
        evaluate("model", data_dir="set")


def test_a_wrong_name_or_device_is_refused_before_the_first_model_runs(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    saved("CLIP")
    for other, message in (("./nowhere", "is not a folder"), ("nobody/nothing", "Can't load the model nobody/nothing")):
        with pytest.raises(CxrAlignError, match=message):
            evaluate({"first": "model", "second": other}, data_dir="set", out="out")
    with pytest.raises(CxrAlignError, match="can't use the device 'gpu'"):
        evaluate("model", data_dir="set", device="gpu", out="out")
    assert not Path("out").exists()
