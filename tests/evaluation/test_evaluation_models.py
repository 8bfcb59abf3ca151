"""Models given by name, held to their own forward pass: the real SigLIP, and small ones with random weights."""

import csv
import json
import string
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from evaluation_helpers import made_up_set, saved_scores
from PIL import Image

from cxr_align import CxrAlignError, evaluate, generate
from cxr_align.builder.evaluation.models.transformers_model import TransformersModel
from helpers import load, write_set

SIGLIP = "google/siglip-base-patch16-224"
TOWER = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] . no not there is evidence of small left pleural effusion pneumothorax right"
LIMIT = 96
TEXT = TOWER | {"vocab_size": 32, "max_position_embeddings": LIMIT, "pad_token_id": 0, "bos_token_id": 2}
VISION = TOWER | {"image_size": 16, "patch_size": 8}
UIDS = ("5", "45", "78")  # of Open-I: a long report, a large heart and a normal one


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, threads that wait for each other make small models many times slower."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def cases(isolated):
    cases = made_up_set("set", 6)
    for number in range(6):
        Image.fromarray(np.random.default_rng(number).integers(256, size=(48, 40), dtype="uint8")).save(
            f"set/{number}.png"
        )
    long = "Small left pleural effusion. " * 30
    cases["0"] |= {"report": f"{long}Right pneumothorax.", "omitted": long, "negation": f"{long}No pneumothorax."}
    write_set("set", cases, "mine")
    return cases


def tokenizer():
    Path("words").mkdir(exist_ok=True)
    Path("words/vocab.txt").write_text("\n".join(WORDS.split()))
    return transformers.BertTokenizer.from_pretrained("words", model_input_names=["input_ids", "attention_mask"])


def saved(kind, folder="model", seed=0):
    """A small model in a folder, and its forward pass on one image and one text."""
    torch.manual_seed(seed)
    images = transformers.SiglipImageProcessor(size={"height": 16, "width": 16})
    words = tokenizer()
    towers = {"text_config": TEXT | {"eos_token_id": 3}, "vision_config": VISION}
    if kind == "dual":
        parts = transformers.ViTConfig(**VISION), transformers.BertConfig(**TEXT)
        config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(*parts, projection_dim=8)
    elif kind == "Siglip2":
        letters = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", *string.ascii_lowercase]
        words = transformers.Siglip2Tokenizer({letter: index for index, letter in enumerate(letters)}, [])
        images = transformers.Siglip2ImageProcessor(patch_size=8, max_num_patches=16)
        config = transformers.Siglip2Config(**towers | {"vision_config": TOWER | {"patch_size": 8, "num_patches": 16}})
    else:
        config = getattr(transformers, f"{kind}Config")(**towers)
    model = transformers.AutoModel.from_config(config).eval()
    for part in (model, words, images):
        part.save_pretrained(folder)
    padding = "max_length" if kind.startswith("Siglip") else False

    def forward(image, text):
        tokens = words([text], padding=padding, truncation=True, max_length=LIMIT, return_tensors="pt")
        return model(**tokens, **images(images=image, return_tensors="pt")).logits_per_image.item()

    return forward


def assert_scores_are(forward, tasks=None, **arguments):
    """Every saved score is what the model gives for that image and that text alone."""
    triplets = {row["id"]: row for row in load("triplet", **arguments)["test"]}
    pairs = {row["id"]: row for row in load("pairs", **arguments)["test"]}
    rows = [row for row in saved_scores() if not tasks or row["task"] in tasks]
    assert len({row["task"] for row in rows}) == len(tasks or range(4))
    for row in rows:
        case = triplets[row["id"]]
        if pair := pairs.get(row["pair"]):
            texts = [pair["text_present"], pair["text_absent"]][:: 1 if pair["id_present"] == row["id"] else -1]
        else:
            texts = [case[column] for column in row["task"].split("_vs_")]
        with torch.no_grad():
            expected = [forward(case["image"].convert("RGB"), text) for text in texts]
        assert [float(row["right:model"]), float(row["wrong:model"])] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("kind", ["CLIP", "Siglip", "Siglip2", "dual"])
def test_a_folder_is_scored_as_the_model_itself_would_and_a_cut_difference_ties(kind):
    forward = saved(kind)
    results = evaluate("model", data_dir="set", out="out", batch_size=5)
    assert_scores_are(forward)
    task = results["models"]["model"]["omitted_vs_negation"]
    assert (task["ties"], task["truncated"]["texts"], task["truncated"]["uncut"]["n"]) == (1, 2, 5)
    about = results["meta"]["models"]["model"]
    assert about["token_limit"] == LIMIT and about["preprocessing"]["image_mean"] == [0.5] * 3


def test_the_real_siglip_on_open_i(shared, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    with (shared / "data/openi/indiana_reports.csv").open(newline="", encoding="utf-8") as file:
        reports = {row["uid"]: f"{row['findings']} {row['impression']}" for row in csv.DictReader(file)}
    images = shared / "data/openi/images"
    with Path("reports.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(uid, reports[uid], min(images.glob(f"{uid}_*")).name) for uid in UIDS]
        csv.writer(file).writerows([("id", "report", "image"), *rows])
    generate("reports.csv", "openi")
    results = evaluate(SIGLIP, data_dir="openi", image_dir=images, out="out")
    about = results["meta"]["models"]["model"]
    assert (len(about["revision"]), about["token_limit"], about["padding"]) == (40, 64, "max_length")
    assert results["models"]["model"]["original_vs_negation"]["truncated"]["texts"] > 0

    model, processor = (
        transformers.AutoModel.from_pretrained(SIGLIP),
        transformers.AutoProcessor.from_pretrained(SIGLIP),
    )

    def forward(image, text):
        inputs = processor(text=[text], images=image, padding="max_length", truncation=True, return_tensors="pt")
        return model(**inputs).logits_per_image.item()

    assert_scores_are(forward, ["original_vs_negation", "pairs"], data_dir="openi", image_dir=images)


def test_a_finished_model_is_not_run_again_unless_its_weights_change(monkeypatch):
    saved("CLIP")
    first = evaluate("model", data_dir="set", out="out")
    with monkeypatch.context() as patch:
        patch.setattr(TransformersModel, "_encoded", lambda *_: pytest.fail("the model was run"))
        assert evaluate("model", data_dir="set", out="out") == first
    forward = saved("CLIP", seed=1)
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
    transformers.CLIPProcessor(transformers.AutoImageProcessor.from_pretrained("model"), tokenizer()).save_pretrained(
        "model"
    )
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


def test_open_clip_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "open_clip", None)
    with pytest.raises(CxrAlignError, match="needs the extra `open-clip`"):
        evaluate("hf-hub:org/name", data_dir="set")


@pytest.mark.parametrize("text_tower", ["its own", "BERT, as in BiomedCLIP"])
def test_an_open_clip_model_is_scored_as_it_itself_would(text_tower):
    open_clip = pytest.importorskip("open_clip", reason="needs the extra open-clip")
    text = {"context_length": LIMIT, "width": 16, "heads": 2, "layers": 1}
    if text_tower != "its own":
        transformers.BertModel(transformers.BertConfig(**TEXT)).save_pretrained("bert")
        tokenizer().save_pretrained("model")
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


def test_open_clip_weights_get_the_activation_that_they_were_trained_with(monkeypatch):
    open_clip = pytest.importorskip("open_clip", reason="needs the extra open-clip")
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
