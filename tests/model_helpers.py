"""Small image-text encoders with random weights, real ones from the Hub, and a check of saved scores against either."""

import string
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from evaluation_helpers import saved_scores
from PIL import Image

from cxr_align.builder.evaluation.models import Settings, find
from helpers import lacking, load

TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] . no not there is evidence of small left pleural effusion pneumothorax right"
LIMIT = 96
TEXT = TOWER | {"vocab_size": 64, "max_position_embeddings": LIMIT, "pad_token_id": 0, "bos_token_id": 2}
VISION = TOWER | {"image_size": 16, "patch_size": 8}
TASKS = ("original_vs_negation", "omitted_vs_negation", "original_vs_omitted", "pairs")


def downloaded(name, monkeypatch, files=("*.json", "*.safetensors", "*.txt", "*.model")):
    """Lets this test reach the Hub, and gives the name of a model that is then in the cache."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    try:
        huggingface_hub.snapshot_download(name, allow_patterns=list(files))
    except Exception as error:  # of the network library, the Hub or the disk
        lacking(f"the model {name} ({type(error).__name__})")
    return name


def imported(package):
    try:
        return __import__(package)
    except (ImportError, RuntimeError):  # the second is torchvision's, beside a torch that it wasn't built for
        lacking(f"the package {package}")


def bert_tokenizer():
    Path("words").mkdir(exist_ok=True)
    Path("words/vocab.txt").write_text("\n".join(WORDS.split()))
    return transformers.BertTokenizer.from_pretrained("words", model_input_names=["input_ids", "attention_mask"])


def gemma_tokenizer():
    """Set up as SigLIP 2's checkpoints have it: no limit, no mask, and a do_lower_case that it ignores."""
    letters = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", ".", *string.ascii_letters]
    vocabulary = {letter: index for index, letter in enumerate(letters)}
    how = {"do_lower_case": True, "model_input_names": ["input_ids"], "padding_side": "right", "add_eos_token": True}
    return transformers.GemmaTokenizer(vocabulary, [], **how)


def siglip2_processor():
    """Of the classes that SigLIP 2's fixed-size checkpoints name."""
    images = transformers.SiglipImageProcessor(size={"height": 16, "width": 16})
    return transformers.SiglipProcessor(images, gemma_tokenizer())


def saved(kind, folder="model", seed=0, pixels=16):
    """A small model in a folder, and its forward pass on one image and one text."""
    torch.manual_seed(seed)
    images, words = transformers.SiglipImageProcessor(size={"height": pixels, "width": pixels}), bert_tokenizer()
    vision = TOWER | {"image_size": pixels, "patch_size": pixels // 2}
    towers = {"text_config": TEXT | {"eos_token_id": 3}, "vision_config": vision}
    if kind == "dual":
        parts = transformers.ViTConfig(**vision), transformers.BertConfig(**TEXT)
        config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(*parts, projection_dim=8)
    elif kind == "SigLIP 2":
        words, config = gemma_tokenizer(), transformers.SiglipConfig(**towers)
    elif kind == "SigLIP 2 NaFlex":
        words, images = gemma_tokenizer(), transformers.Siglip2ImageProcessor(patch_size=8, max_num_patches=16)
        config = transformers.Siglip2Config(**towers | {"vision_config": TOWER | {"patch_size": 8, "num_patches": 16}})
    else:
        config = {"CLIP": transformers.CLIPConfig, "SigLIP": transformers.SiglipConfig}[kind](**towers)
    model = transformers.AutoModel.from_config(config).eval()
    if "SigLIP" in kind:  # it starts at 0, which would make every logit small
        model.logit_scale.data.fill_(2)
    for part in (model, words, images):
        part.save_pretrained(folder)
    how = {"padding": "max_length" if "SigLIP" in kind else False, "truncation": True, "max_length": LIMIT}

    def forward(image, text):
        tokens = words([text.lower()], return_tensors="pt", **how)
        return model(**tokens, **images(images=image, return_tensors="pt")).logits_per_image.item()

    return forward


def scorer_of(given, **settings):
    return find(given, Settings(**{"device": None, "trust_remote_code": False} | settings))()


def assert_runs_in_bfloat16(name):
    """And gives nearly the vectors of 32 bits."""
    vectors = {}
    for dtype in ("float32", "bfloat16"):
        scorer = scorer_of(name, dtype=dtype)
        image = scorer.prepared(Image.open("set/0.png"))
        vectors[dtype] = torch.cat([scorer.encode_images([image]), scorer.encode_texts(["No pneumothorax."])])
        assert (scorer.about["dtype"], vectors[dtype].dtype) == (dtype, getattr(torch, dtype))
    assert torch.cosine_similarity(vectors["float32"], vectors["bfloat16"].float()).min() > 0.99


def assert_scores_are(forward, tasks=TASKS, within=2e-4, **arguments):
    """Every score saved in `out` is what the model gives for that image and that text alone."""
    triplets = {row["id"]: row for row in load("triplet", **arguments)["test"]}
    pairs = {row["id"]: row for row in load("pairs", **arguments)["test"]}
    rows = [row for row in saved_scores() if row["task"] in tasks]
    assert {row["task"] for row in rows} == set(tasks)
    for row in rows:
        case = triplets[row["id"]]
        if pair := pairs.get(row["pair"]):
            texts = [pair["text_present"], pair["text_absent"]][:: 1 if pair["id_present"] == row["id"] else -1]
        else:
            texts = [case[column] for column in row["task"].split("_vs_")]
        with torch.no_grad():
            expected = [forward(case["image"].convert("RGB"), text) for text in texts]
        assert [float(row["right:model"]), float(row["wrong:model"])] == pytest.approx(expected, abs=within)
