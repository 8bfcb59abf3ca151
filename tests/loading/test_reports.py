"""The `reports` config: its rows, and that a patient has the same split in it as in every other."""

import random
from pathlib import Path

import pytest

import cxr_align
from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.core.cases import LabelledReport
from cxr_align.builder.core.findings import FINDINGS
from cxr_align.builder.files.reports_file import reports_jsonl
from helpers import CASE, dicom_id, flat, load, patient, published, rows, study, tree_path, write_set, write_tables

LABELS = {"Cardiomegaly": 1, "Edema": -1, "Pneumothorax": 0}


def write_reports(reports, source="mine"):
    """`reports` gives each id's optional fields."""
    made = [LabelledReport(name, source, f"Report {name}.", LABELS, **fields) for name, fields in reports.items()]
    Path("set/reports.jsonl").write_bytes(reports_jsonl(made))


def splits_of(config, column="id", **arguments):
    loaded = load(config, missing_images="keep", streaming=True, **arguments)
    return {(row[column], name) for name, split in loaded.items() for row in split}


@pytest.fixture
def images():
    published(count=4)
    write_reports({dicom_id(n): {} for n in range(12)}, "mimic")
    return flat(count=12)


def test_a_row_has_its_labels_and_what_mimics_tables_add(images):
    row = load("reports", image_dir=images)["test"][0]
    assert row.pop("image").getpixel((0, 0)) == 4
    assert "cardiomegaly" not in row.pop("facts")
    assert row == {
        "id": dicom_id(4),
        "text": f"Report {dicom_id(4)}.",
        "labels": dict.fromkeys(FINDINGS) | LABELS,
        "source": "mimic",
        "patient_id": patient(4),
        "study_id": study(4),
        "view": "AP",
        "columns": "{}",
    }


def test_a_report_on_a_cases_image_follows_it_through_a_resplit():
    write_set("set", {f"c{n}": CASE | {"patient_id": f"a{n}", "image": f"{n}.png"} for n in range(20)}, "mine")
    write_reports({f"r{n}": {"patient_id": f"b{n}", "image": f"{n}.png"} for n in range(20)})
    cases, reports = (splits_of(config, resplit="50/50") for config in ("triplet", "reports"))
    assert {(name[1:], split) for name, split in cases} == {(name[1:], split) for name, split in reports}


def test_cached_streamed_and_parallel_loads_agree_and_an_edit_shows(images):
    cached = rows(load("reports", image_dir=images, image_size=8))
    assert list(map(len, cached.values())) == [4, 4, 4]
    stream = load("reports", image_dir=images, image_size=8, streaming=True)
    assert rows(stream) == cached and stream["test"].num_shards == 4
    assert rows(load("reports", image_dir=images, image_size=8, num_proc=2, cache_dir="other")) == cached
    file = Path("set/reports.jsonl")
    file.write_text(file.read_text().replace('"Edema": -1', '"Edema": 1'))
    assert load("reports", image_dir=images, image_size=8)["test"][0]["labels"]["Edema"] == 1


def test_a_missing_image_is_counted_and_listed_but_troubles_no_other_config(images):
    Path(images, f"{dicom_id(9)}.jpg").unlink()
    with pytest.raises(CxrAlignError, match="1 of 12 reports"):
        load("reports", image_dir=images)
    with pytest.warns(CxrAlignWarning, match="Skipped 1 report"):
        assert len(load("reports", image_dir=images, missing_images="skip", split="all")) == 11
    assert len(load("triplet", image_dir=images, split="all")) == 4
    [url] = cxr_align.urls("set", images).urls
    assert url.endswith(tree_path(9))


def test_a_set_without_reports_says_how_to_get_them():
    write_tables(published())
    with pytest.raises(CxrAlignError, match=r"gives no reports.*--keep-all"):
        load("reports", missing_images="keep")


def test_the_reports_of_another_source_are_refused():
    write_set("set", {"a": CASE}, "mine")
    write_reports({"b": {}}, "theirs")
    with pytest.raises(CxrAlignError, match="reports from 'theirs'"):
        load("reports", missing_images="keep")


@pytest.mark.filterwarnings("ignore::cxr_align.CxrAlignWarning")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("how", ["declared", "resplit", "release"])
def test_a_patient_has_one_split_in_all_configs_however_the_two_files_disagree(how, seed):
    draw = random.Random(seed)
    patients = {str(n): draw.choice([None, *map(str, range(20))]) for n in range(60)}

    def fields(names):
        own = {person: draw.choice([None, "train", "validation", "test"]) for person in patients.values()}
        return {name: {"patient_id": patients[name], "split": own[patients[name]]} for name in names}

    write_set("set", {name: CASE | own for name, own in fields(list(patients)[:20]).items()}, "mine")
    arguments = {"resplit": "40/30/30"} if how == "resplit" else {}
    if how == "release":
        cxr_align.publish("set", "org/name", version="1.0.0", dry_run="out", resplit="40/30/30", accept_faults=True)
        arguments = {"release": "out"}
    before = splits_of("triplet", **arguments)
    write_reports(fields(patients))
    reports = splits_of("reports", **arguments)
    assert before == splits_of("triplet", **arguments) <= reports and len(reports) == 60
    by_patient = {(patients[name], split) for name, split in reports if patients[name]}
    assert len(by_patient) == len(dict(by_patient))
    if how == "release":
        assert reports == splits_of("reports", resplit="40/30/30")


def test_a_report_follows_its_case_when_only_the_json_was_edited():
    write_set("set", {"a": CASE | {"patient_id": "p1", "split": "train"}}, "mine")
    write_reports({"a": {}, "b": {"patient_id": "p1"}, "c": {"patient_id": "p2"}})
    with pytest.warns(CxrAlignWarning, match=r"No split is known for 1 report \('c'\)"):
        assert splits_of("reports", "patient_id") == {("p1", "train"), ("p2", "test")}


def test_a_set_with_no_splits_is_all_test_with_no_warning():
    write_set("set", {"a": CASE}, "mine")
    write_reports({"a": {}, "b": {}})
    assert splits_of("reports") == {("a", "test"), ("b", "test")}
