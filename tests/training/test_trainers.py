"""The real `Trainer` and `accelerate`, cached and streamed, on one process and on two."""

import copy
import json
import os
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, evaluate, record_patients, with_negatives
from cxr_align.builder.files.seen_patients import read_seen_patients
from helpers import ROOT, load, python, torchrun
from training_helpers import SHORT, grey_of, numbered_set, tiny

CASES = 19  # so that the last batch is short, and odd


def trainer_for(model, processor, rows, **arguments):
    arguments = transformers.TrainingArguments("out", use_cpu=True, disable_tqdm=True, report_to="none", **arguments)
    return transformers.Trainer(with_negatives(model), arguments, Collator(processor, aligned=True), rows, rows)


def recorded(folder, count):
    record = read_seen_patients(Path(folder))
    return {number for number in range(count) if ("mine", "patient", f"p{number}") in record}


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
    whole = [record.pop("gradient") for record in records]
    assert all(error < 1e-4 for error in whole) and len(records[0]) == 6
    for name in records[0]:
        runs = [record[name] for record in records]
        met = [set(map(tuple, run["met"])) for run in runs]
        if ranks == 2 and name == "stacked-streamed":
            assert met == [set(), set()] and all("no longer match" in run["error"] for run in runs)
        else:
            assert set.union(*met) == right and len({run["weights"] for run in runs}) == 1, name
            assert ranks == 1 or met[0] != met[1]
    for folder in ("with_trainer-streamed/checkpoint-6", "with_trainer-cached/checkpoint-6", "with_accelerate-cached"):
        assert recorded(folder, CASES) == set(range(CASES))


@pytest.mark.slow
def test_trainer_saves_a_plain_model_that_has_learned_and_evaluate_knows_its_patients(dual):
    rows, model = load("pairs", numbered_set(4), split="train"), tiny("dual", dual)
    trainer = trainer_for(model, dual, rows, max_steps=120, learning_rate=2e-3)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2
    trainer.save_model()
    saved = transformers.AutoModel.from_pretrained("out")
    torch.testing.assert_close(saved.state_dict(), model.state_dict())
    assert saved.config.architectures == ["VisionTextDualEncoderModel"]
    with pytest.raises(CxrAlignError, match="Training met every patient"):
        evaluate("out/checkpoint-120", split="train", data_dir="my-set")
    with pytest.warns(CxrAlignWarning, match="trained on 4 patients"):
        results = evaluate("out", split="train", data_dir="my-set", tasks="pairs", keep_seen=True)
    assert results["models"]["model"]["pairs"]["accuracy"] == 1


def test_evaluate_leaves_out_whom_a_model_met_live_saved_or_trained_further(dual):
    rows, model = load("triplet", numbered_set(8), split="train"), tiny("dual", dual)
    collate = Collator(dual, aligned=True)
    with_negatives(model)(**collate(rows.select([0, 1])))
    with torch.no_grad():  # as in validation
        with_negatives(model)(**collate(rows.select([7])))
    with pytest.warns(CxrAlignWarning, match="trained on 2 patients of this split. They are left out"):
        assert evaluate((model, dual), split="train", data_dir="my-set", tasks="flip")["flip"]["model"]["images"] == 6
    copy.deepcopy(model).save_pretrained("first")
    further = transformers.AutoModel.from_pretrained("first")
    with_negatives(further)(**collate(rows.select([2])))
    record_patients("second", load("triplet", "my-set", split="train", streaming=True).skip(5).take(1))
    further.save_pretrained("second")
    assert (recorded("first", 8), recorded("second", 8)) == ({0, 1}, {0, 1, 2, 5})
    assert "p0" not in Path("first/seen-patients.json").read_text()
    with_negatives(model)(**collate([SHORT]))
    with pytest.warns(CxrAlignWarning, match="Not all training patients could be recorded"):
        model.save_pretrained("first")


@pytest.mark.parametrize("peft_first", [True, False])
def test_trainer_trains_a_peft_model(clip, peft_first):
    rows, config = load("triplet", numbered_set(4), split="train"), peft.LoraConfig(target_modules=["q_proj"])
    plain = tiny("clip", clip)
    model = peft.get_peft_model(plain if peft_first else with_negatives(plain), config)
    arguments = transformers.TrainingArguments("out", max_steps=2, use_cpu=True, disable_tqdm=True, report_to="none")
    module = with_negatives(model) if peft_first else model
    trainer = transformers.Trainer(module, arguments, Collator(clip, aligned=True), rows, rows)
    trainer.train()
    assert all(weight.any() for name, weight in model.named_parameters() if "vision" in name and "lora_B" in name)
    assert "eval_loss" in trainer.evaluate() and Path("out/checkpoint-2/adapter_model.safetensors").exists()
    model.merge_and_unload().save_pretrained("merged")
    assert recorded("out/checkpoint-2", 4) == recorded("merged", 4) == {0, 1, 2, 3}


def test_label_smoothing_is_refused(dual):
    rows = load("triplet", numbered_set(2), split="train")
    with pytest.raises(CxrAlignError, match="label_smoothing_factor"):
        trainer_for(tiny("dual", dual), dual, rows, max_steps=1, label_smoothing_factor=0.1).train()


def test_trainer_resumes_and_accumulates_gradients_to_the_same_weights(clip):
    rows = load("pairs", numbered_set(8), split="train")
    how = {"max_steps": 4, "save_steps": 2, "per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    whole, resumed = tiny("clip", clip), tiny("clip", clip)
    trainer = trainer_for(whole, clip, rows, **how, logging_steps=1, per_device_eval_batch_size=2)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.state.log_history[0]["loss"] == pytest.approx(before, rel=0.4)
    met = recorded("out/checkpoint-4", 8)
    shutil.rmtree("out/checkpoint-4")
    record_patients("out/checkpoint-2", [{"id": "8", "source": "mine", "patient_id": "p8"}])
    trainer_for(resumed, clip, rows, **how).train(resume_from_checkpoint="out/checkpoint-2")
    assert recorded("out/checkpoint-4", 9) == met | {8}
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_rows_that_name_no_patient_are_refused():
    splits = load("pairs", numbered_set(4))
    for rows in (splits, splits["train"].select_columns("text_present")):
        with pytest.raises(CxrAlignError, match="rows of one split"):
            record_patients("out", rows)
    assert not Path("out").exists()


@pytest.mark.parametrize(("version", "patients"), [("0.2.0", {0, 1}), ("v2", {0, 1, 2})])
def test_a_stored_record_opens(version, patients):
    assert recorded(ROOT / f"tests/formats/seen-patients-{version}", 4) == patients


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ("{", "damaged"),
        ('{"format_version": 1, "salt": "x", "patients": []}', "damaged"),
        ('{"format_version": 3}', "Upgrade"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(stored, cause):
    Path("seen-patients.json").write_text(stored)
    with pytest.raises(CxrAlignError, match=cause):
        read_seen_patients(Path())
