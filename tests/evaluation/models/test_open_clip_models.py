"""Models of open_clip, held to their own forward pass on random weights."""

import json
import sys
from pathlib import Path

import pytest
import torch
import transformers
from model_helpers import LIMIT, TEXT, assert_runs_in_bfloat16, assert_scores_are, bert_tokenizer, imported

from cxr_align import CxrAlignError, evaluate

pytestmark = pytest.mark.usefixtures("cases")


@pytest.mark.parametrize("name", ["hf-hub:org/name", "chexzero:set/0.png"])
def test_the_extra_is_named(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    with pytest.raises(CxrAlignError, match="needs the extra `open-clip`"):
        evaluate(name, data_dir="set")


@pytest.mark.slow
@pytest.mark.parametrize("text_tower", ["its own", "BERT, as in BiomedCLIP"])
def test_an_open_clip_model_is_scored_as_it_itself_would(text_tower):
    open_clip = imported("open_clip")
    text = {"context_length": LIMIT, "width": 16, "heads": 2, "layers": 1}
    if text_tower != "its own":
        transformers.BertModel(transformers.BertConfig(**TEXT)).save_pretrained("bert")
        bert_tokenizer().save_pretrained("model")
        text = {"context_length": LIMIT, "hf_model_name": "bert", "hf_tokenizer_name": "bert"}
    vision = {"image_size": 16, "patch_size": 8, "width": 16, "head_width": 8, "layers": 1}
    config = {"model_cfg": {"embed_dim": 8, "vision_cfg": vision, "text_cfg": text}, "preprocess_cfg": {"std": [2] * 3}}
    Path("model").mkdir(exist_ok=True)
    Path("model/open_clip_config.json").write_text(json.dumps(config))
    with pytest.raises(CxrAlignError, match="Can't load the model"):  # it has no weights yet
        evaluate("local-dir:model", data_dir="set")
    model, _, transform = open_clip.create_model_and_transforms("local-dir:model")
    torch.save(model.eval().state_dict(), "model/open_clip_pytorch_model.bin")
    words = open_clip.get_tokenizer("local-dir:model")
    results = evaluate("local-dir:model", data_dir="set", out="out")
    assert_scores_are(lambda image, text: model.get_logits(transform(image)[None], words([text]))[0].item())
    task = results["models"]["model"]["omitted_vs_negation"]
    assert (task["ties"], task["truncated"]["texts"]) == (1, 2)
    assert results["meta"]["models"]["model"]["preprocessing"]["std"] == [2] * 3
    assert_runs_in_bfloat16("local-dir:model")


@pytest.mark.slow
def test_open_clip_weights_get_the_activation_that_they_were_trained_with(monkeypatch):
    open_clip = imported("open_clip")
    vision = {"image_size": 16, "patch_size": 8, "width": 16, "head_width": 8, "layers": 1}
    config = {"embed_dim": 8, "vision_cfg": vision, "text_cfg": {"width": 16, "heads": 2, "layers": 1}}
    monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, "ViT-B-32", config)
    monkeypatch.setattr(open_clip.factory, "download_pretrained", lambda *_, **__: "weights.pt")
    torch.save(open_clip.create_model("ViT-B-32").state_dict(), "weights.pt")
    names = {weights: f"open_clip:ViT-B-32:{weights}" for weights in ("openai", "weights.pt")}
    about = evaluate(names, data_dir="set")["meta"]["models"]
    assert [about[name]["quick_gelu"] for name in names] == [True, False]
    with pytest.raises(CxrAlignError, match="lacks its weights"):
        evaluate("open_clip:ViT-B-32", data_dir="set")
