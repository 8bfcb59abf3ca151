"""The main job, on the public reports and X-rays in ../shared."""

import csv
import json
import re
from pathlib import Path

import pytest

from cxr_align import check, generate, label, negate, read
from helpers import load, python, wrong_labels


@pytest.fixture(scope="module")
def openi(shared, tmp_path_factory):
    return generate(shared / "data/openi/indiana_reports.csv", tmp_path_factory.mktemp("openi"), workers=2)


@pytest.mark.filterwarnings("ignore:Skipped")
def test_open_i_gives_550_cases_with_images(shared, openi):
    images = shared / "data/openi/images"
    test = load("negation", openi.folder, image_dir=images, missing_images="skip")["test"]
    assert len(test) >= 550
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
    assert result.read == 125 and result.kept >= 40
    splits = load("triplet", image_dir=shared / "data/covid/images", resplit="60/20/20", image_size=64)
    assert [min(row["image"].size) for split in splits.values() for row in split] == [64] * result.kept
    patients = [set(split["patient_id"]) for split in splits.values()]
    assert sum(map(len, patients)) == len(set.union(*patients))


def test_wordings_that_labelers_get_wrong(shared):
    cases = list(map(json.loads, (shared / "cases/wording.jsonl").read_text().splitlines()))
    assert len(cases) == 40 and wrong_labels(cases) == []


def test_labels_agree_with_the_terms_of_open_is_coders(shared):
    reports = shared / "data/openi/indiana_reports.csv"
    label(reports, "labels.csv")
    scores = python(shared / "tools/score_labels.py", "labels.csv", reports).stdout.splitlines()[-1]
    precision, recall, definite = map(float, scores.split()[-3:])
    assert precision >= 0.97 and recall >= 0.95 and definite >= 0.78


def test_statements_keep_the_findings_and_sides_that_were_coded(shared, openi):
    arguments = openi.folder / "cxr-align.json", shared / "data/openi/indiana_reports.csv"
    printed = python(shared / "tools/score_statements.py", *arguments).stdout
    scores = {name: float(share) for name, share in re.findall(r"(?m)^(\w+) ([\d.]+)$", printed)}
    assert scores["yield"] >= 0.75 and scores["kept"] >= 0.93 and scores["sides"] >= 0.99 and scores["placed"] >= 0.9


def test_reports_that_gave_a_false_case_give_a_true_one_or_none(shared):
    for entry in map(json.loads, (shared / "cases/readings.jsonl").read_text().splitlines()):
        for case in filter(None, (negate(entry["report"], seed=seed) for seed in range(5))):
            said = [each for each in read(case["report"]).observations if each.status == "present"]
            sides = {each.side for each in said if each.finding == case["chosen"]}
            assert case["chosen"] in entry["present"] and entry["present"][case["chosen"]] in sides, entry["id"]
            assert not {each.finding for each in said} & set(entry["never"])
