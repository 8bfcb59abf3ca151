"""What limits a run: tasks, a sample, and patients seen in training."""

import json
from contextlib import nullcontext
from pathlib import Path

import huggingface_hub
import pytest
from evaluation_helpers import Blind, Encoder, Scored, denies, made_up_set, saved_scores, sentences_of

from cxr_align import CxrAlignError, CxrAlignWarning, evaluate
from cxr_align.builder.cli import main
from cxr_align.builder.evaluation import tasks
from cxr_align.builder.evaluation.report import wording
from cxr_align.builder.files.seen_patients import write_seen_patients
from helpers import load, write_set

JUDGED = ["swaps", "swaps_control"]


def run(scorer, **arguments):
    return evaluate(scorer, **{"data_dir": "set", "tasks": JUDGED} | arguments)


def reading(number, text):
    """Knows what the image shows, and counts the true sentences."""
    shown = ("effusion", "pneumothorax")[number % 2]
    return sum((shown in sentence) != denies(sentence) for sentence in sentences_of(text))


def test_sides_are_scored_on_the_rows_of_their_config():
    cases = made_up_set("set", 24)
    for number, case in enumerate(cases.values()):
        side, other = sorted(["left", "right"], reverse=number % 2)
        case |= {"report": f"Small {side} pleural effusion. No {other} pleural effusion.", "chosen": "Pleural Effusion"}
    write_set("set", cases, "mine")

    def knowing_sides(number, text):
        return sum((("left", "right")[number % 2] in part) != denies(part) for part in sentences_of(text))

    models = run({"knows": Scored(knowing_sides), "blind": Blind()}, tasks="sides")["models"]
    assert [(own["sides"]["accuracy"], own["sides"]["n"]) for own in models.values()] == [(1, 24), (0.5, 24)]
    assert len(load("sides")["test"]) == 12


def test_the_weakest_finding_is_named_only_if_it_is_clearly_weaker():
    made_up_set("set")
    scorer = Scored(lambda n, text: reading(n, text) if "effusion" in text.lower() else Blind().rule(n, text))
    weakest = run(scorer, tasks="pairs")["verdicts"]["model"]["weakest_finding"]
    assert (weakest["finding"], weakest["accuracy"]) == ("Pneumothorax", 0.5)
    assert run(Blind(), tasks="pairs")["verdicts"]["model"]["weakest_finding"] is None


def test_a_limit_takes_the_same_few_for_every_model_and_opens_no_other_image():
    made_up_set("set", 100)
    one, other = Encoder(), Blind()
    results = run(one, limit=5, tasks=None, out="one")
    run(other, limit=5, tasks=None, out="other")
    assert {own["n"] for own in results["models"]["model"].values()} == {5, 10} and results["meta"]["limit"] == 5
    assert sorted(one.seen) == sorted(other.seen) and len(one.seen) <= 25
    ids = {task: [row["id"] for row in saved_scores("one") if row["task"] == task] for task in JUDGED}
    assert ids["swaps"] == ids["swaps_control"]
    Path(f"set/{min(set(range(100)) - set(one.seen))}.png").write_bytes(b"damaged")
    assert run(Encoder(), limit=5, tasks=None) == results


@pytest.mark.parametrize(
    "names", ["swaps, swaps-control", ["SWAPS_CONTROL", "swaps"], ("swaps,swaps_control", "swaps")]
)
def test_tasks_are_read_as_people_type_them(names):
    assert tasks.tasks_named(names) == ["flip", *JUDGED]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": "swap"}, "Did you mean 'swaps'"),
        ({"tasks": []}, "tasks is empty"),
        ({"tasks": 3}, "Unknown task '3'"),
        ({"tasks": "sides"}, "gives no sides, so there is nothing to score"),
        ({"limit": 0}, "limit must be"),
        ({"dtype": "int8"}, "Unknown dtype"),
    ],
)
def test_a_wrong_choice_is_explained(arguments, message):
    made_up_set("set", 4)
    with pytest.raises(CxrAlignError, match=message):
        run(Blind(), **arguments)


def test_the_help_lists_every_task(capsys):
    with pytest.raises(SystemExit):
        main(["evaluate", "--help"])
    assert ", ".join(tasks.TASKS) in " ".join(capsys.readouterr().out.split())


def test_a_new_task_is_one_record(monkeypatch):
    made_up_set("set", 12)
    task = tasks.Task("shouted", lambda sample: sample.of_cases("shouted", lambda c: (c.report, c.report.upper())))
    monkeypatch.setitem(wording.ASKS, task.name, asks := "The report, in capitals.")
    monkeypatch.setitem(tasks.TASKS, task.name, task)
    results = run(Scored(lambda number, text: not text.isupper()), tasks=None, out="out")
    assert results["models"]["model"][task.name]["accuracy"] == 1
    assert asks in Path("out/report.html").read_text() and task.name in {row["task"] for row in saved_scores()}


def test_skipped_cases_and_the_splits_recipe_are_recorded_and_shown():
    made_up_set("set")
    Path("set/0.png").unlink()
    Path("set/1.png").write_bytes(b"damaged")
    with pytest.warns(CxrAlignWarning, match="Left out 2 cases"):
        meta = run(Blind(), missing_images="skip", resplit="0/100", out="out")["meta"]
    assert meta["skipped"] == {"missing_image": 1, "unreadable_image": 1}
    page = Path("out/report.html").read_text()
    assert "1 case with no image, and 1 case whose image" in page and "by patient with resplit 0/0/100" in page


def test_the_recipe_of_a_stored_split_comes_from_the_sets_provenance():
    write_set("set", {key: case | {"split": "test"} for key, case in made_up_set("set", 4).items()}, "mine")
    assert run(Blind())["meta"]["split_recipe"].startswith("as the set's cases")
    Path("set/provenance.json").write_text(json.dumps({"format_version": 1, "options": {"resplit": "80/20"}}))
    assert run(Blind())["meta"]["split_recipe"].endswith("generated with resplit 80/0/20")


@pytest.mark.parametrize("place", ["trained", "trained/checkpoint-5", "trained/weights.pt"])
def test_patients_that_a_model_was_trained_on_are_left_out_for_all_models(place):
    made_up_set("set", 12)
    write_seen_patients(Path("trained"), [("mine", "patient", f"p{number}") for number in range(9, 30)])
    Path("trained/checkpoint-5").mkdir()
    Path("trained/weights.pt").touch()
    scorer, other = Blind(), Blind()
    scorer.name_or_path = place
    with pytest.warns(CxrAlignWarning, match="model was trained on 3 patients of this split. They are left out"):
        results = run({"model": scorer, "other": other}, tasks=None, out="out")
    assert sorted(scorer.seen) == sorted(other.seen) == list(range(9))
    assert (results["meta"]["left_out_patients"], results["meta"]["seen_patients"]) == ({"model": 3}, {"model": 0})
    assert "train" in Path("out/report.html").read_text()


def test_seen_patients_are_scored_only_on_request():
    made_up_set("set", 12)
    write_seen_patients(Path("trained"), [("mine", "patient", f"p{number}") for number in range(12)])
    scorer = Blind()
    scorer.name_or_path = "trained"
    with pytest.raises(CxrAlignError, match=r"every patient of this split.*--keep-seen"):
        run(scorer)
    with pytest.warns(CxrAlignWarning, match="may be too high"):
        assert run(scorer, keep_seen=True)["meta"]["seen_patients"] == {"model": 12}


@pytest.mark.parametrize(
    ("error", "is_known_to_lack_it", "warns"),
    [
        (huggingface_hub.errors.EntryNotFoundError("no such file"), False, False),
        (huggingface_hub.errors.LocalEntryNotFoundError("offline"), True, False),
        (huggingface_hub.errors.LocalEntryNotFoundError("offline"), False, True),
        (OSError("the download broke off"), False, True),
    ],
)
def test_only_no_such_file_means_that_a_hub_model_has_no_record(monkeypatch, error, is_known_to_lack_it, warns):
    def download(repo, file):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", "cache")
    for name in ("refs/main", ".no_exist/abc/seen-patients.json") if is_known_to_lack_it else ():
        Path("cache/models--org--name", name).parent.mkdir(parents=True)
        Path("cache/models--org--name", name).write_text("abc")
    made_up_set("set", 4)
    scorer = Blind()
    scorer.name_or_path = "org/name"
    with pytest.warns(CxrAlignWarning, match="Can't fetch seen-patients.json of org/name") if warns else nullcontext():
        assert run(scorer)["meta"]["cases"] == 4
