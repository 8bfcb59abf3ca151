"""The training script and the code in the manual, with real models and ranks."""

import importlib.util
import json
from pathlib import Path

import pytest
import torch
import transformers

from cxr_align import Collator, CxrAlignError, evaluate, generate
from helpers import ROOT, examples_in, load, python, torchrun, write_image
from training_helpers import tiny

pytestmark = pytest.mark.slow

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
    module.VISION, module.TEXT = (download(name, "model.safetensors") for name in (module.VISION, module.TEXT))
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


def test_the_saved_model_scores_images_as_the_trained_one_scores_their_features(script, monkeypatch):
    monkeypatch.setattr(script, "BF16", False)
    stream = load("triplet", generated(6), split="train", streaming=True)
    model, processor = script.pretrained()
    rows, collate = script.prepared(script.encoded(stream, model, processor, 0), model)[:4], Collator(processor)
    trained = model.eval()(**collate(rows)).logits_per_image
    model.save_pretrained("model")
    saved = transformers.AutoModel.from_pretrained("model")
    torch.testing.assert_close(saved(**collate(list(stream))).logits_per_image, trained, atol=1e-2, rtol=0)


def test_two_ranks_train_a_model_that_evaluate_takes_by_name_and_knows_the_patients_of(script):
    """Five reports share out unevenly. A new process loads the model, with no code from its folder."""
    torchrun(SCRIPT, "--data-dir", generated(5), "--steps", 200, "--out", "model")
    record = json.loads(Path("model/training.json").read_text())
    assert (record["images"]["reports"], record["ranks"]) == (5, 2) and not list(Path("model").glob("*.py"))
    how = ["--split", "train", "--tasks", "flip", "--keep-seen", "--out", "scores"]
    result = python("-m", "cxr_align", "evaluate", "my-set", "--model", "model", *how)
    assert result.returncode == 0 and "trained on 5 patients" in result.stderr, result.stderr
    flip = json.loads(Path("scores/results.json").read_text())["flip"]["model"]
    assert flip["sees"]["value"] == 1 and flip["denials"]["value"] > 0.9


def test_the_script_leaves_other_folders_alone(script):
    folder = generated(1)
    for out in (folder, folder / "0.png"):
        with pytest.raises(CxrAlignError, match="Name another --out"):
            script.train(out, steps=1, seed=0, workers=0, data_dir=folder)


def test_the_manuals_code_saves_a_trained_model(siglip):
    generated(30, "50/40/10")
    before = tiny("siglip", siglip)
    before.save_pretrained("tiny")
    siglip.save_pretrained("tiny")
    (code,) = [code for code in examples_in("docs/training.md") if "Trainer(" in code]
    Path("manual.py").write_text(code.replace(SIGLIP, "tiny"))
    result = python("manual.py")
    assert result.returncode == 0, result.stderr
    assert not torch.equal(transformers.AutoModel.from_pretrained("my-model").logit_scale, before.logit_scale)
    assert evaluate("my-model", split="validation", data_dir="my-set")["flip"]["model"]["images"] > 0
    assert Path("my-model/seen-patients.json").exists()
    assert result.stdout.split()[-1] in ("too_few", "does_not_see")
