"""Reading cxr-align.json: generously where the meaning is clear, with a named cause where it is not."""

import json
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.core.cases import Case
from cxr_align.builder.files.cases_json import cases_json, read_cases
from helpers import CASE, ROOT, load, rows, texts_only

WHOLE = json.dumps({"mine": {"a": CASE, "b": CASE}})


def one(**changes):
    return texts_only({"a": CASE | changes})["test"][0]


def load_bytes(data):
    Path("file.json").write_bytes(data)
    return load("triplet", "file.json", missing_images="keep")


def test_a_text_may_be_a_list_of_statements():
    assert one(omitted=["Mild cardiomegaly.", "No pneumothorax"])["omitted"] == CASE["omitted"]


@pytest.mark.parametrize("empty", ["", None, [], float("nan")])
def test_omitted_may_be_empty(empty):
    row = one(omitted=empty, negation="No pleural effusion is seen.", location="?")
    assert (row["omitted"], row["location"]) == ("", 2)


@pytest.mark.parametrize(
    ("chosen", "index"),
    [("pleural effusion", 9), ("PLEURAL_EFFUSION", 9), ("effusions", 9), ("Airspace Opacity", 7), ("mass", 6)],
)
def test_chosen_may_be_spelled_otherwise(chosen, index):
    row = one(chosen=chosen)
    assert (row["chosen"], row["finding"]) == (chosen, index)


def test_unknown_findings_get_one_warning():
    with pytest.warns(CxrAlignWarning, match="-1 for 2 cases.*'Hernia'") as caught:
        test = texts_only({"a": CASE | {"chosen": "Hernia"}, "b": CASE | {"chosen": "Hernia"}, "c": CASE})["test"]
    assert list(test["finding"]) == [-1, -1, 9]
    assert sum(warning.category is CxrAlignWarning for warning in caught) == 1


@pytest.mark.parametrize("given", [1, None, "start", ["x"]])
@pytest.mark.parametrize(
    ("negation", "index"),
    [
        ("No effusion is seen. Mild cardiomegaly. No pneumothorax.", 0),
        ("Mild cardiomegaly. No effusion is seen. No pneumothorax.", 1),
        ("Mild cardiomegaly. No pneumothorax. No effusion is seen.", 2),
        ("Mild cardiomegaly. No pneumothorax at all. No effusion is seen.", 2),
    ],
)
def test_another_location_is_worked_out_from_the_texts(given, negation, index):
    assert one(location=given, negation=negation)["location"] == index


def test_a_location_that_the_texts_do_not_show_is_unknown():
    with pytest.warns(CxrAlignWarning, match="`location` is -1"):
        assert one(location="", negation=CASE["omitted"])["location"] == -1


def test_numbers_as_ids_become_text():
    row = one(patient_id=7, study_id=12.0)
    assert (row["patient_id"], row["study_id"]) == ("7", "12")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding(encoding):
    text = json.dumps({"mine": {"a": CASE | {"report": "A 5 µm café nodule."}}}, ensure_ascii=False)
    assert load_bytes(text.encode(encoding))["test"][0]["original"] == "A 5 µm café nodule."


@pytest.mark.parametrize("report", ["Nodule ≥5 mm.", "3 → 4 cm.", "± 2°", "É"])
def test_valid_utf_8_is_never_taken_for_another_encoding(report):
    text = json.dumps({"mine": {"a": CASE | {"report": report}}}, ensure_ascii=False)
    assert load_bytes(text.encode())["test"][0]["original"] == report


def test_other_top_level_keys_are_reported():
    with pytest.warns(CxrAlignWarning, match="'version'"):
        assert len(load_bytes(json.dumps({"version": "1", "mine": {"a": CASE}}).encode())["test"]) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("<!DOCTYPE html>\n<html><title>Log in</title>", "login page"),
        ("\n <html lang='en'>", "login page"),
        (WHOLE.replace(", ", " ", 1), "not valid JSON at line 1"),
        ("[]", "not a CXR-Align file"),
        ('{"mimic": {}}', "holds no cases"),
        (json.dumps({"a": CASE}), "holds no cases"),
        ("[" * 100_000, "nested too deeply"),
        (WHOLE.replace('"b"', '"a"'), "repeated id: 'a'"),
        (json.dumps({"mine": {"a": CASE}, "yours": {"a": CASE}}), "repeated id: 'a'"),
        (WHOLE.replace('"chosen"', '"report"', 1), "case 'a' has the field 'report' twice"),
        (json.dumps({"mine": {"a": CASE, "b": CASE["report"]}}), "case 'b' is not an id with an object"),
        *((WHOLE.replace(f'"{name}"', '"x"', 1), f"case 'a': the field '{name}' is missing") for name in CASE),
        *(
            (json.dumps({"mine": {"a": CASE | change}}), message)
            for change, message in [
                ({"report": None}, "'report' is missing or empty"),
                ({"report": 5}, "'report' is not plain text"),
                ({"negation": {"text": CASE["negation"]}}, "'negation' is not plain text"),
                ({"report": "\ud800"}, "'report' is not plain text"),
                ({"split": "holdout"}, "'holdout'. Use train"),
                ({"split": CASE["report"]}, "text not shown"),
                ({"image": "../x.png"}, "outside the image folder"),
                ({"image": "/x.png"}, "outside the image folder"),
                ({"image": "C:\\x.png"}, "outside the image folder"),
            ]
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_its_cause_and_no_report_text(content, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        load_bytes(content.encode())
    assert "file.json" in str(error.value)
    assert "cardiomegaly" not in str(error.value)


def test_a_file_cut_anywhere_is_called_cut_off():
    for length in range(1, len(WHOLE)):
        with pytest.raises(CxrAlignError, match="cut off"):
            load_bytes(WHOLE[:length].encode())


def test_a_set_of_format_1_opens():
    splits = rows(load("triplet", ROOT / "tests/formats/set-v1", missing_images="keep"))
    assert {name: [row["id"] for row in split] for name, split in splits.items()} == {"train": ["007"], "test": ["008"]}
    assert splits["train"][0]["original"] == "Mild cardiomegaly. No pneumothorax."
    assert splits["train"][0]["patient_id"] == "p1"


def test_the_reader_of_a_case_is_stored_only_when_set():
    cases = [Case("1", "mine", **CASE), Case("2", "mine", **CASE, reader="llm")]
    Path("cxr-align.json").write_bytes(data := cases_json(cases))
    assert read_cases(Path("cxr-align.json")) == cases
    assert data.count(b'"reader"') == 1
