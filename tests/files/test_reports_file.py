"""`reports.jsonl` is read as it was written, and as other tools save it again."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from cxr_align import CxrAlignError
from cxr_align.builder.core.cases import LabelledReport
from cxr_align.builder.core.findings import FINDINGS
from cxr_align.builder.files.reports_file import read_reports_file, reports_jsonl

UNMENTIONED = dict.fromkeys(FINDINGS)
LABELS = UNMENTIONED | {"Cardiomegaly": 1, "Edema": -1, "Pneumothorax": 0}
REPORTS = [
    LabelledReport("007", "mine", "Secret wording.", LABELS, "a/b.png", "12", "s1", "PA", "train", "llm"),
    LabelledReport("é", "mine", "The lungs are clear.\u2028No edema.", UNMENTIONED | {"No Finding": 1}),
]
VERSION_1 = (
    '{"format_version": 1, "id": "007", "source": "mine", "text": "Secret wording.", "image": "a/b.png", '
    '"patient_id": "12", "study_id": "s1", "view": "PA", "split": "train", "reader": "llm", '
    '"labels": {"Cardiomegaly": 1, "Edema": -1, "Pneumothorax": 0, "Fracture": null}}'
)


def read(data):
    Path("reports.jsonl").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_reports_file(Path("reports.jsonl"))


def line(**changes):
    return json.dumps(json.loads(VERSION_1) | changes)


def test_what_is_written_is_read_back_with_one_line_a_report():
    data = reports_jsonl(REPORTS)
    assert read(data) == REPORTS
    assert [tuple(json.loads(row)["labels"]) for row in data.splitlines()] == [FINDINGS] * 2
    assert reports_jsonl([replace(REPORTS[1], labels={"No Finding": 1})]) == reports_jsonl(REPORTS[1:])


@pytest.mark.parametrize(
    "data",
    [
        VERSION_1,
        f"\ufeff\r\n{VERSION_1}\r\n\r\n",
        VERSION_1.encode("utf-16"),
        VERSION_1.replace('"text"', '"Text"').replace("Edema", "pulmonary oedema"),
        line(patient_id=12.0, split="Training", labels={"Cardiomegaly": 1.0, "Edema": -1.0, "Pneumothorax": 0.0}),
    ],
    ids=["as stored", "Windows", "UTF-16", "other spellings", "pandas"],
)
def test_a_file_of_version_1_opens_however_it_was_saved(data):
    assert read(data) == REPORTS[:1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (f"{line(id=1)}\n{VERSION_1[:90]}", "line 2 is damaged. It is not whole JSON"),
        ("[" * 5000, "line 1 is damaged"),
        (f"{VERSION_1}\n{VERSION_1}", "repeated id: '007'"),
        (line(format_version=3), "Upgrade cxr-align"),
        (line(format_version=None), "format_version"),
        (line(text=" "), "'text' is empty"),
        (line(text=["Secret wording."]), "Expected `str`, got `array` - at `..text`"),
        (line(TEXT="Other."), "a field twice"),
        (line(image="../b.png"), "outside the image folder"),
        (line(split="later"), "train, validation or test"),
        *((line(labels=labels), "labels`") for labels in (None, [1], {"Edema": 2}, {"Hernia": 1})),
        (line(labels={"Edema": 1, "oedema": 0}), "each once"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_without_report_text(data, message):
    with pytest.raises(CxrAlignError, match=message) as error:
        read(data)
    assert "reports.jsonl" in str(error.value) and "Secret" not in str(error.value)
