"""The real `Trainer` and `accelerate`, cached and streamed, on one process and on two."""

import json
import os
from pathlib import Path

import pytest
import torch
import transformers

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, evaluate, record_patients, with_negatives
from helpers import ROOT, load, python, torchrun
from training_helpers import grey_of, numbered_set, tiny

CASES = 19  # so that the last batch is short, and odd


def trainer_for(model, processor, rows, **arguments):
    arguments = transformers.TrainingArguments("out", use_cpu=True, disable_tqdm=True, report_to="none", **arguments)
    return transformers.Trainer(with_negatives(model), arguments, Collator(processor, aligned=True), rows, rows)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_each_image_meets_its_own_texts_on_every_rank(ranks):
    cases = json.loads((numbered_set(CASES) / "cxr-align.json").read_text())["mine"]
    right = {(grey_of(int(n)), case["report"].lower(), case["negation"].lower()) for n, case in cases.items()}
    script, path = Path(__file__).with_name("trainers.py"), f"{ROOT}{os.pathsep}{ROOT / 'tests'}"
    if ranks == 1:
        result = python(script, path=path)
        assert result.returncode == 0, result.stderr
    else:
        torchrun(script, path=path)
    records = [json.loads(Path(f"rank-{rank}.json").read_text()) for rank in range(ranks)]
    assert len(records[0]) == 6
    for name in records[0]:
        runs = [record[name] for record in records]
        met = [set(map(tuple, run["met"])) for run in runs]
        if ranks == 2 and name == "stacked-streamed":
            assert met == [set(), set()] and all("no longer match" in run["error"] for run in runs)
        else:
            assert set.union(*met) == right and len({run["weights"] for run in runs}) == 1, name
            assert ranks == 1 or met[0] != met[1]
    assert evaluate("with_trainer-streamed/checkpoint-6", split="train", data_dir="my-set")["meta"]["cases"] == CASES


@pytest.mark.slow
def test_trainer_saves_a_plain_model_that_has_learned_and_evaluate_knows_its_patients(dual):
    rows, model = load("triplet", numbered_set(4), split="train"), tiny("dual", dual)
    trainer = trainer_for(model, dual, load("pairs", "my-set", split="train"), max_steps=60, learning_rate=2e-3)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2
    trainer.save_model()
    saved = transformers.AutoModel.from_pretrained("out")
    torch.testing.assert_close(saved.state_dict(), model.state_dict())
    assert saved.config.architectures == ["VisionTextDualEncoderModel"]
    record_patients("out", rows.select(range(2)))
    record_patients("out", load("triplet", "my-set", split="train", streaming=True).skip(3))
    assert len(json.loads(Path("out/seen-patients.json").read_text())["patients"]) == 3
    with pytest.warns(CxrAlignWarning, match="trained on 3 of the 4 patients"):
        tasks = evaluate("out/checkpoint-60", split="train", data_dir="my-set")["models"]["model"]
    assert tasks["pairs"]["accuracy"] == 1


def test_trainer_resumes_and_accumulates_gradients_to_the_same_weights(clip):
    rows = load("pairs", numbered_set(8), split="train")
    how = {"max_steps": 4, "save_steps": 2, "per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    whole, resumed = tiny("clip", clip), tiny("clip", clip)
    trainer = trainer_for(whole, clip, rows, **how, logging_steps=1, per_device_eval_batch_size=2)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.state.log_history[0]["loss"] == pytest.approx(before, rel=0.4)
    trainer_for(resumed, clip, rows, **how).train(resume_from_checkpoint="out/checkpoint-2")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_rows_that_name_no_patient_are_refused():
    splits = load("pairs", numbered_set(4))
    for rows in (splits, splits["train"]):
        with pytest.raises(CxrAlignError, match="triplet rows of the same split"):
            record_patients("out", rows)
    assert not Path("out").exists()
