"""`cxr-align label`, and `generate` with labels from elsewhere."""

import csv
import json
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, generate, label
from cxr_align.builder.cli import main
from cxr_align.builder.core.findings import FINDINGS

REPORTS = {
    "007": "HISTORY: Pneumonia.\nFINDINGS: Small left pleural\n effusion. No PNEUMOTHORAX. Possible edema.",
    "8": "Mild cardiomegaly. Left rib fracture. Scoliosis.",
    "9": "",
}


def rows(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def reports(isolated):
    with Path("reports.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "report"), *REPORTS.items()])


def test_each_report_gets_a_row_of_14_labels(capsys):
    assert main(["label", "reports.csv", "--out", "labels.csv"]) == 0
    table = rows("labels.csv")
    assert list(table[0]) == ["id", *FINDINGS] and len(FINDINGS) == 14
    assert [{name: cell for name, cell in row.items() if cell} for row in table[:2]] == [
        {"id": "007", "Pleural Effusion": "1", "Pneumothorax": "0", "Edema": "-1"},
        {"id": "8", "Cardiomegaly": "1", "Fracture": "1"},
    ]
    assert table[2]["id"] == "9"
    assert "wrote 3 rows" in capsys.readouterr().out


def test_a_span_points_into_the_report_as_typed():
    label("reports.csv", "labels.csv", mentions="mentions.csv")
    found = [
        (row["finding"], row["label"], REPORTS["007"][int(row["start"]) : int(row["end"])].split()[-1])
        for row in rows("mentions.csv")
        if row["id"] == "007"
    ]
    assert found == [
        ("Pleural Effusion", "1", "effusion"),
        ("Pneumothorax", "0", "PNEUMOTHORAX"),
        ("Edema", "-1", "edema"),
    ]


def test_only_a_table_of_labels_is_replaced():
    before = Path("reports.csv").read_bytes()
    label("reports.csv", "labels.csv")
    assert label("reports.csv", "labels.csv").rows == 3
    with pytest.raises(CxrAlignError, match="not a table that `label` wrote"):
        label("reports.csv", "reports.csv")
    assert Path("reports.csv").read_bytes() == before


@pytest.mark.parametrize("workers", [1, 2])
def test_our_labels_as_a_table_give_the_same_cases(workers):
    label("reports.csv", "labels.csv")
    generate("reports.csv", "rules")
    assert generate("reports.csv", "table", labeler="labels.csv", workers=workers).kept == 2
    assert Path("table/cxr-align.json").read_bytes() == Path("rules/cxr-align.json").read_bytes()


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
def test_a_labelled_finding_that_no_statement_affirms_is_not_chosen():
    Path("labels.csv").write_text("id,Pneumonia,Fracture\n007,1,\n8,1,1\n")
    for seed in range(10):
        generate("reports.csv", "set", labeler="labels.csv", seed=seed)
        cases = json.loads(Path("set/cxr-align.json").read_text())["custom"]
        assert {name: case["chosen"] for name, case in cases.items()} == {"8": "Fracture"}
    assert rows("set/excluded.csv")[0] == {"id": "007", "reason": "no statement affirms a labelled finding"}


def test_a_report_without_a_row_is_listed():
    Path("labels.csv").write_text("id,Fracture\n8,1\n")
    with pytest.warns(CxrAlignWarning):
        generate("reports.csv", "set", labeler="labels.csv")
    assert rows("set/excluded.csv")[0] == {"id": "007", "reason": "not in the label table"}
