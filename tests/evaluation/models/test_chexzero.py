"""A CheXzero checkpoint, held to another library's build of its architecture, OpenAI's CLIP, on random weights."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from model_helpers import assert_runs_in_bfloat16, assert_scores_are, imported, scorer_of
from PIL import Image, ImageOps

from cxr_align import CxrAlignError, evaluate

TOWER = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 1, "num_attention_heads": 1}
OPENAIS_NAMES = {
    r"^vision_model\.embeddings\.patch_embedding": "visual.conv1",
    r"^vision_model\.(embeddings\.)?": "visual.",
    r"^text_model\.(embeddings\.)?": "",
    r"position_embedding\.weight": "positional_embedding",
    r"encoder\.layers": "transformer.resblocks",
    r"layer_norm(\d)": r"ln_\1",
    r"visual_projection\.weight": "visual.proj",
    r"text_projection\.weight": "text_projection",
    r"self_attn\.q_proj\.": "attn.in_proj_",
    "self_attn": "attn",
    "fc1": "c_fc",
    "fc2": "c_proj",
    "pre_layrnorm": "ln_pre",
    "post_layernorm": "ln_post",
    "final_layer_norm": "ln_final",
}


def checkpoint(file):
    """Saves what CheXzero's training does, a state dict of OpenAI's CLIP, and gives the same model in transformers."""
    torch.manual_seed(0)
    model = transformers.CLIPModel(transformers.CLIPConfig(text_config=TOWER, vision_config=TOWER, projection_dim=8))
    weights, theirs = model.state_dict(), {}
    for name, weight in weights.items():
        if "q_proj" in name:
            weight = torch.cat([weights[name.replace("q_proj", f"{part}_proj")] for part in "qkv"])
        for pattern, replacement in OPENAIS_NAMES.items():
            name = re.sub(pattern, replacement, name)
        if not re.search("[kv]_proj", name):
            theirs[name] = weight.T if name.endswith(("visual.proj", "text_projection")) else weight
    torch.save(theirs, file)
    return model.eval()


@pytest.mark.slow
def test_its_scores_are_its_architectures_as_open_clip_builds_it(cases):
    words, transforms = imported("open_clip").tokenize, imported("torchvision").transforms
    model = checkpoint("best_64_5e-05_original_22000_0.864.pt")
    resize = transforms.Resize(224, transforms.InterpolationMode.BICUBIC, antialias=False)

    def forward(image, text):
        scale = 320 / max(image.size)
        shrunk = image.resize([int(side * scale) for side in image.size], Image.Resampling.LANCZOS)
        wide, high = (320 - side for side in shrunk.size)
        square = ImageOps.expand(shrunk, (wide // 2, high // 2, wide - wide // 2, high - high // 2))
        pixels = resize((torch.tensor(np.array(square)).permute(2, 0, 1) - 101.49) / 83.44)
        return model(input_ids=words([text]), pixel_values=pixels[None]).logits_per_image.item()

    name = "chexzero:best_64_5e-05_original_22000_0.864.pt"
    results = evaluate(name, data_dir="set", out="out")
    assert_scores_are(forward)
    about = results["meta"]["models"]["model"]
    assert (about["kind"], about["token_limit"], about["quick_gelu"]) == ("chexzero", 77, True)
    assert results["models"]["model"]["omitted_vs_negation"]["truncated"]["texts"] == 2
    assert_runs_in_bfloat16(name)

    torch.save(model.state_dict(), "other.pt")
    with pytest.raises(CxrAlignError, match="CheXzero's README"):
        scorer_of("chexzero:other.pt")


@pytest.mark.parametrize("name", ["chexzero", "CheXzero:nowhere.pt"])
def test_it_needs_its_checkpoint(name):
    with pytest.raises(CxrAlignError, match="names no file"):
        scorer_of(name)


def test_a_users_own_module_of_that_name_is_still_found(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("chexzero.py").write_text("class Mine:\n    def score(self, image, texts): ...\n")
    assert type(scorer_of("chexzero:Mine")).__name__ == "Mine"
