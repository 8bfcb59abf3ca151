"""The collator, the training script and the loop in the manual, with real processors, models and ranks."""

import importlib.util
import json
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from PIL import Image

from cxr_align import Collator, CxrAlignError, evaluate
from helpers import CASE, ROOT, examples_in, load, python, torchrun, write_image, write_set
from training_helpers import tiny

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
