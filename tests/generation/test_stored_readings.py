"""The files that `read` and `label` wrote in each version are still known, and today's are of the newest."""

import json
import shutil
from pathlib import Path

import pytest

from cxr_align import CxrAlignWarning, generate, label, read_reports
from helpers import ROOT

FORMATS = ROOT / "tests/formats"
REPORTS = [
    {"id": "007", "report": "Minimal left basilar atelectasis. No pneumothorax."},
    {"id": "8", "report": "Cardiomegaly."},
]


def fields(file):
    row = json.loads(Path(file).read_text().splitlines()[0])
    return row["readings_version"], set(row), set(row["observations"][0])


def test_readings_have_the_fields_of_version_2_which_only_adds_to_version_1():
    read_reports(REPORTS, "readings.jsonl")
    first, second = (fields(FORMATS / f"readings-v{version}/readings.jsonl") for version in (1, 2))
    assert fields("readings.jsonl") == second
    assert (first[0], first[1], second[2] - first[2]) == (1, second[1], {"is_subtle"}) and first[2] < second[2]


def test_readings_of_version_1_are_kept_when_new_ones_are_written():
    earlier = Path(shutil.copy(FORMATS / "readings-v1/readings.jsonl", ".")).read_bytes()
    with pytest.warns(CxrAlignWarning, match="kept"):
        read_reports(REPORTS, "readings.jsonl")
    assert Path("readings.earlier-1.jsonl").read_bytes() == earlier


def test_stored_labels_are_todays_and_serve_as_a_labeler_and_as_a_source():
    label(REPORTS, "labels.csv", mentions="mentions.csv")
    for name in ("labels.csv", "mentions.csv"):
        assert Path(name).read_bytes() == (FORMATS / "labels-v1" / name).read_bytes()
    stored, expected = FORMATS / "labels-v1/labels.csv", {"Atelectasis": 1, "Cardiomegaly": 1}
    assert generate(REPORTS, "a", labeler=stored).findings == generate(stored, "b").findings == expected
