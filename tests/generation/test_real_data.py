"""The main job, on the public reports and X-rays in ../shared."""

import csv
import json
import re
from pathlib import Path

import pytest

from cxr_align import check, generate, label
from helpers import load, python, wrong_labels


@pytest.fixture(scope="module")
def openi(shared, tmp_path_factory):
    return generate(shared / "data/openi/indiana_reports.csv", tmp_path_factory.mktemp("openi"), workers=2)


@pytest.mark.filterwarnings("ignore:Skipped")
def test_open_i_gives_650_cases_with_images(shared, openi):
    images = shared / "data/openi/images"
    test = load("negation", openi.folder, image_dir=images, missing_images="skip")["test"]
    assert len(test) >= 650
    assert {row["image"].size for row in test} == {(256, 256)}
    assert check(openi.folder, images, missing_images="skip").faults == []


def test_every_open_i_report_is_accounted_for_and_no_case_refers_to_another_exam(shared, openi):
    def column(path, name):
        with path.open(newline="", encoding="utf-8") as file:
            return [row[name] for row in csv.DictReader(file)]

    cases = json.loads((openi.folder / "cxr-align.json").read_text())["openi"]
    accounted = [*cases, *column(openi.folder / "excluded.csv", "id")]
    assert sorted(accounted) == sorted(column(shared / "data/openi/indiana_reports.csv", "uid"))
    leftover = re.compile(r"(?i)xxxx|\b(stable|unchanged|prior|previous\w*|interval|again|compar\w+|new|resolved)\b")
    assert [key for key, case in cases.items() if leftover.search(case["report"])] == []


def test_a_second_run_gives_the_same_bytes(shared, openi):
    reports = shared / "data/openi/indiana_reports.csv"
    result = python("-m", "cxr_align", "generate", reports, "--out", "again", PYTHONHASHSEED="7")
    assert result.returncode == 0, result.stderr
    for name in ("cxr-align.json", "excluded.csv", "provenance.json"):
        assert Path("again", name).read_bytes() == (openi.folder / name).read_bytes()


def test_the_covid_table_loads_with_its_images(shared):
    columns = {"id_column": "filename", "text_column": "clinical_notes", "image_column": "filename"}
    result = generate(shared / "data/covid/metadata.csv", "set", patient_column="patientid", **columns)
    assert result.read == 125 and result.kept >= 50
    splits = load("triplet", image_dir=shared / "data/covid/images", resplit="60/20/20", image_size=64)
    assert [min(row["image"].size) for split in splits.values() for row in split] == [64] * result.kept
    patients = [set(split["patient_id"]) for split in splits.values()]
    assert sum(map(len, patients)) == len(set.union(*patients))


def test_wordings_that_labelers_get_wrong(shared):
    cases = list(map(json.loads, (shared / "cases/wording.jsonl").read_text().splitlines()))
    assert len(cases) == 24 and wrong_labels(cases) == []


def test_labels_agree_with_the_terms_of_open_is_coders(shared):
    reports = shared / "data/openi/indiana_reports.csv"
    label(reports, "labels.csv")
    scores = python(shared / "tools/score_labels.py", "labels.csv", reports).stdout.splitlines()[-1]
    precision, recall, definite = map(float, scores.split()[-3:])
    assert precision >= 0.97 and recall >= 0.97 and definite >= 0.75
