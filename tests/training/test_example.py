"""The training script, the benchmark that is built on it and the code in the manual, with real models and ranks."""

import importlib.util
import json
from pathlib import Path

import pytest
import torch
import transformers

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, evaluate, generate
from helpers import ROOT, examples_in, load, python, torchrun, write_image
from training_helpers import tiny

pytestmark = pytest.mark.slow

VISION, WORDS = "facebook/dinov2-small", "sentence-transformers/all-mpnet-base-v2"
SIGLIP = "google/siglip-base-patch16-224"
SCRIPT = ROOT / "examples/train.py"
REPORTS = (
    "Mild cardiomegaly. No pleural effusion. No pneumothorax.",
    "Small left pleural effusion. No cardiomegaly. No pneumothorax.",
    "No cardiomegaly. No pleural effusion. No pneumothorax.",
)


@pytest.fixture(scope="session")
def script(download):
    specification = importlib.util.spec_from_file_location("train", SCRIPT)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.VISION, module.WORDS = download(VISION, "model.safetensors"), download(WORDS)
    return module


def generated(count, resplit="100/0"):
    """An image is dark with cardiomegaly, bright with an effusion, and grey with neither."""
    for n in range(count):
        write_image(f"images/{n}.png", grey=(0, 200, 100)[n % 3] + n // 3)
    reports = [
        {"id": str(n), "report": REPORTS[n % 3], "image": f"{n}.png", "patient_id": f"p{n}"} for n in range(count)
    ]
    generate(reports, "my-set", keep_all=True, resplit=resplit)
    for image in Path("images").iterdir():
        image.rename(Path("my-set", image.name))
    return Path("my-set")


def test_the_script_runs_on_the_demo(script):
    result = python(SCRIPT, "--steps", 2)
    assert result.returncode == 0 and "built-in demo" in result.stderr, result.stderr
    assert sum(json.loads(Path("cxr-align-model/training.json").read_text())["images"].values()) > 30


def test_the_saved_model_scores_as_the_trained_one_does(script):
    stream = load("triplet", generated(6), split="train", streaming=True)
    vision, processor = script.pretrained()
    rows, collate = script.encode(vision, processor, stream), Collator(processor)
    model = script.untrained(vision, processor, rows).eval()
    trained = model(**collate(rows)).logits_per_image
    model.vision_model = model.vision_model.folded_into(vision)
    model.save_pretrained("model")
    saved = transformers.AutoModel.from_pretrained("model")
    torch.testing.assert_close(saved(**collate(list(stream))).logits_per_image, trained, atol=1e-2, rtol=0)


def test_two_ranks_train_a_model_that_evaluate_scores_and_warns_of(script):
    """Five reports share out unevenly."""
    torchrun(SCRIPT, "--data-dir", generated(5), "--pairs", "--steps", 100, "--out", "model")
    record = json.loads(Path("model/training.json").read_text())
    assert (record["images"]["reports"], record["ranks"]) == (5, 2) and record["images"]["pairs"] > 0
    with pytest.warns(CxrAlignWarning, match="trained on 4 of the 4 patients"):
        tasks = evaluate("model", split="train", data_dir="my-set")["models"]["model"]
    assert tasks["pairs"]["accuracy"] == tasks["swaps"]["accuracy"] == 1


def test_the_script_leaves_other_folders_alone(script):
    folder = generated(1)
    for out in (folder, folder / "0.png"):
        with pytest.raises(CxrAlignError, match="Name another --out"):
            script.train(out, pairs=False, steps=1, workers=0, data_dir=folder)


@pytest.mark.parametrize("library", ["Trainer", "Accelerator"])
def test_the_manuals_code_saves_a_trained_model(siglip, library):
    generated(30, "50/40/10")
    before = tiny("siglip", siglip)
    before.save_pretrained("tiny")
    siglip.save_pretrained("tiny")
    (code,) = [code for code in examples_in("docs/training.md") if f"{library}(" in code]
    Path("manual.py").write_text(code.replace(SIGLIP, "tiny"))
    result = python("manual.py")
    assert result.returncode == 0, result.stderr
    assert not torch.equal(transformers.AutoModel.from_pretrained("my-model").logit_scale, before.logit_scale)
    assert evaluate("my-model", split="validation", data_dir="my-set")["models"]["model"]["swaps"]["n"] > 0
    assert result.stdout.count("too_few") == (2 if library == "Trainer" else 0)
