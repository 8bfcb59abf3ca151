"""The collator, the training script and the loop in the manual, with real processors, models and ranks."""

import importlib.util
import json
import pickle
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from PIL import Image

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, evaluate
from helpers import CASE, ROOT, examples_in, load, python, torchrun, write_image, write_set

VISION, TEXT, SIGLIP = (
    "facebook/dinov2-small",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google/siglip-base-patch16-224",
)
SCRIPT = ROOT / "examples/train.py"
SHORT = {"id": "a", "image": Image.new("L", (40, 48), 10), "original": "Cardiomegaly.", "negation": "No cardiomegaly."}
LONG = {"id": "b", "image": Image.new("L", (30, 30), 90), "original": CASE["report"], "negation": CASE["negation"]}
PAIR = {
    "id": "c",
    "image_present": Image.new("L", (40, 48), 170),
    "image_absent": Image.new("RGB", (40, 48), (250, 250, 250)),
    "text_present": "There is edema.",
    "text_absent": "There is no edema.",
}


@pytest.fixture(scope="session")
def downloaded():
    """Each model's folder. A session's fixtures are set up before a test's own turn the Hub off."""
    files = {VISION: "model.safetensors", TEXT: "model.safetensors", SIGLIP: "spiece.model"}
    try:
        return {
            name: huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "vocab.txt", file])
            for name, file in files.items()
        }
    except OSError as error:
        pytest.skip(f"needs {', '.join(files)} from the Hub ({type(error).__name__})")


@pytest.fixture(scope="session")
def dual(downloaded):
    return transformers.VisionTextDualEncoderProcessor(
        transformers.AutoImageProcessor.from_pretrained(downloaded[VISION]),
        transformers.AutoTokenizer.from_pretrained(downloaded[TEXT]),
    )


@pytest.fixture
def siglip(downloaded):
    return transformers.AutoProcessor.from_pretrained(downloaded[SIGLIP])


@pytest.fixture
def clip():
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz." for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocabulary, [], model_max_length=77)
    return transformers.CLIPProcessor(transformers.CLIPImageProcessorPil(), tokenizer)


def tiny(family, processor):
    """A model of the family with random weights."""
    torch.manual_seed(0)
    size = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = size | {"vocab_size": len(processor.tokenizer)}
    if family == "dual":
        vision = transformers.Dinov2Config(**size, patch_size=56)
        config = transformers.VisionTextDualEncoderConfig.from_vision_text_configs(
            vision, transformers.BertConfig(**text)
        )
    else:
        text |= {"eos_token_id": processor.tokenizer.eos_token_id, "bos_token_id": None}
        config = transformers.AutoConfig.for_model(family, text_config=text, vision_config=size)
    return transformers.AutoModel.from_config(config).eval()


# The collator


def test_each_image_has_its_true_text_and_its_hard_negative(dual):
    batch = Collator(dual)([SHORT, PAIR, LONG])
    texts = dual.tokenizer.batch_decode(batch["input_ids"], skip_special_tokens=True)
    true = [SHORT["original"], PAIR["text_present"], PAIR["text_absent"], LONG["original"]]
    false = [SHORT["negation"], PAIR["text_absent"], PAIR["text_present"], LONG["negation"]]
    assert texts == [text.lower() for text in true + false]
    brightness = batch["pixel_values"].mean((1, 2, 3))
    assert batch["pixel_values"].shape == (4, 3, 224, 224) and brightness.argsort().tolist() == [0, 3, 1, 2]


@pytest.mark.parametrize("family", ["dual", "siglip", "clip"])
def test_a_row_scores_the_same_alone_and_in_a_batch(family, request):
    processor = request.getfixturevalue(family)
    model, collate = tiny(family, processor), pickle.loads(pickle.dumps(Collator(processor)))
    alone, mixed = model(**collate([SHORT])).logits_per_image, model(**collate([SHORT, LONG])).logits_per_image
    assert mixed.shape == (2, 4) and alone[0, 0] != alone[0, 1]
    torch.testing.assert_close(alone[0], mixed[0, ::2], atol=1e-4, rtol=0)


def test_siglip_gets_64_tokens_even_from_a_tokenizer_that_states_no_limit(siglip):
    assert Collator(siglip)([SHORT])["input_ids"].shape == (2, 64)
    siglip.tokenizer.model_max_length = int(1e30)
    assert Collator(siglip)([SHORT])["input_ids"].shape == (2, 64)
    assert Collator(siglip, max_length=16)([SHORT])["input_ids"].shape == (2, 16)


def test_a_cut_that_removes_the_negation_is_warned_of(dual, siglip):
    late = SHORT | {name: "No pneumothorax. " * 30 + SHORT[name] for name in ("original", "negation")}
    assert Collator(dual)([late])["input_ids"].shape[1] > 128  # its tokenizer.json says 128
    for collate in (Collator(siglip), Collator(dual, max_length=64)):
        with pytest.warns(CxrAlignWarning, match="Cut at 64 tokens"):
            collate([SHORT, late])


@pytest.mark.parametrize("form", ["torch", "numpy"])
@pytest.mark.parametrize("streaming", [False, True])
def test_formatted_rows_give_the_same_batch(dual, form, streaming):
    write_image(write_set("set", {"1": CASE}, "mine") / "1.png")
    rows, collate = load("triplet", split="test", streaming=streaming), Collator(dual)
    assert torch.equal(collate(list(rows.with_format(form)))["pixel_values"], collate(list(rows))["pixel_values"])


def test_mistakes_are_named(dual):
    with pytest.raises(CxrAlignError, match="both images and texts, not a BertTokenizer"):
        Collator(dual.tokenizer)
    with pytest.raises(CxrAlignError, match="max_length must be a whole number"):
        Collator(dual, max_length=0)
    with pytest.raises(CxrAlignError, match=r'"triplet" and "pairs".* lacks original, negation'):
        Collator(dual)([{"id": "a", "image": SHORT["image"], "text": "Cardiomegaly."}])
    with pytest.raises(CxrAlignError, match=r"Row 'c' has no image.*skip"):
        Collator(dual)([SHORT, PAIR | {"image_absent": None}])


# The script, and the loop in the manual


@pytest.fixture(scope="session")
def script(downloaded):
    specification = importlib.util.spec_from_file_location("train", SCRIPT)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.VISION, module.TEXT = downloaded[VISION], downloaded[TEXT]
    return module


def training_set(count):
    """Every other case has an effusion and a bright image. The rest deny one."""
    without = CASE | {
        "report": "Mild cardiomegaly. No pleural effusion.",
        "chosen": "Cardiomegaly",
        "omitted": "No pleural effusion.",
        "negation": "No pleural effusion. No cardiomegaly.",
    }
    for n in range(count):
        write_image(f"my-set/{n}.png", grey=n % 2 * 150 + n)
    cases = {str(n): (CASE if n % 2 else without) | {"split": "train"} for n in range(count)}
    return write_set("my-set", cases, "mine")


def test_the_script_runs_with_no_arguments(downloaded):
    result = python(SCRIPT)
    assert result.returncode == 0 and "built-in demo" in result.stderr, result.stderr
    assert json.loads(Path("cxr-align-model/training.json").read_text())["images"]["triplet"] > 30


def test_the_saved_model_scores_as_the_trained_heads_do(script):
    stream = load("triplet", training_set(4), split="train", streaming=True)
    model, processor = script.pretrained()
    features = script.encode(model, processor, stream)
    heads = script.fit(features, steps=3)
    heads.copy_into(model)
    model.save_pretrained("model")
    saved = transformers.AutoModel.from_pretrained("model")
    logits = saved(**Collator(processor)(list(stream))).logits_per_image
    torch.testing.assert_close(logits, heads(features), atol=1e-3, rtol=0)


def test_two_ranks_train_a_model_that_evaluate_scores(downloaded):
    """Three cases share out unevenly, and their one pair leaves a rank with nothing."""
    torchrun(SCRIPT, "--data-dir", training_set(3), "--pairs", "--steps", 30, "--out", "model")
    record = json.loads(Path("model/training.json").read_text())
    assert record == {"images": {"triplet": 3, "pairs": 2}, "steps": 30, "ranks": 2}
    tasks = evaluate("model", split="train", data_dir="my-set")["models"]["model"]
    assert tasks["pairs"]["accuracy"] == tasks["original_vs_negation"]["accuracy"] == 1


def test_the_script_leaves_other_folders_alone(script):
    folder = training_set(1)
    for out in (folder, folder / "0.png"):
        with pytest.raises(CxrAlignError, match="Name another --out"):
            script.train(out, pairs=False, steps=1, workers=0, data_dir=folder)


SPY = """
import hashlib, json, os, cxr_align, torch

def log(kind, value):
    with open(f"{kind}-{epoch}-{os.environ['RANK']}", "a") as file:
        file.write(json.dumps(value) + "\\n")

def collate_and_log(self, rows, collate=cxr_align.Collator.__call__):
    log("batches", [int(row["id"]) for row in rows])
    return collate(self, rows)

def loss_and_log(*arguments, loss=torch.nn.functional.cross_entropy):
    log("weights", hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in model.parameters())).hexdigest())
    return loss(*arguments)

cxr_align.Collator.__call__, torch.nn.functional.cross_entropy = collate_and_log, loss_and_log
torch.multiprocessing.set_start_method("fork")
"""


def test_the_manuals_loop_keeps_uneven_ranks_in_step_and_gives_each_case_once(siglip):
    def logged(kind, epoch):
        return [list(map(json.loads, Path(f"{kind}-{epoch}-{rank}").read_text().splitlines())) for rank in range(2)]

    training_set(97)
    tiny("siglip", siglip).save_pretrained("tiny")
    siglip.save_pretrained("tiny")
    (loop,) = examples_in("docs/training.md")
    Path("loop.py").write_text(SPY + loop.replace(SIGLIP, "tiny"))
    torchrun("loop.py")
    for epoch in range(2):
        (first, second), weights = logged("batches", epoch), logged("weights", epoch)
        assert (len(first), len(second)) == (7, 6)
        assert sorted(case for batch in first + second for case in batch) == list(range(97))
        assert weights[0][:6] == weights[1] and len(set(weights[0])) == 7
    assert sorted(logged("batches", 0)[0]) != sorted(logged("batches", 1)[0])
