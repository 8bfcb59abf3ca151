"""What a release pins besides texts, what it must not show of that, and a dry run's folder as a pin."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import datasets
import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, publish
from cxr_align.builder.core.cases import with_facts
from cxr_align.builder.core.facts import parse_facts
from cxr_align.builder.files.cases_json import cases_json, read_cases
from cxr_align.builder.files.manifest import Hasher
from cxr_align.builder.files.reports_file import read_reports_file, reports_jsonl
from helpers import ROOT, load
from release_helpers import FULL, case, clinic, contents, edit, hospital, made_up_mimic

CASES, REPORTS, FORMATS = Path("set/cxr-align.json"), Path("set/reports.jsonl"), ROOT / "tests/formats"
FACTS = "present: pleural effusion; denied: pneumothorax; unmentioned: emphysema"


def pin(version="1.0.0", **options):
    return publish("set", "org/name", version=version, dry_run="pin", **options)


def pinned(config, **options):
    return load(config, streaming=True, **{"release": "pin"} | options)


def store_facts(exams, facts):
    """In the first of them."""
    return [with_facts(replace(exams[0], columns={"Ward": "Quillfeather"}), parse_facts(facts)), *exams[1:]]


def test_a_manifest_shows_no_fact_kept_column_or_plain_digest_of_texts():
    made_up_mimic()
    CASES.write_bytes(cases_json(cases := store_facts(read_cases(CASES), FACTS)))
    pin()
    everything = b"".join(contents("pin").values()).decode()
    guesses = ["emphysema", "Ward", "Quillfeather", cases[0].facts_for, Hasher().of("facts", cases[0].id, FACTS)]
    assert [guess for guess in guesses if guess in everything] == []
    digests = json.loads(Path("pin/release.json").read_text())["facts"].values()
    assert len(set(digests)) == len(cases), "equal facts must not show"


@pytest.mark.parametrize("facts", [FACTS.replace("denied: pneumothorax; ", ""), None])
def test_a_release_notices_a_case_whose_facts_changed_or_went(facts):
    clinic()
    plain = read_cases(CASES)
    CASES.write_bytes(cases_json(store_facts(plain, FACTS)))
    pin()
    assert pinned("triplet")
    CASES.write_bytes(cases_json(store_facts(plain, facts) if facts else plain))
    with pytest.raises(CxrAlignError, match=r"1 with different texts or facts \('A0000'\)"):
        pinned("triplet")
    with pytest.raises(CxrAlignError, match="differs in its facts"):
        pin()


def test_a_release_pins_its_reports_and_their_facts():
    hospital(count=6)
    *rows, extra = read_reports_file(REPORTS)
    REPORTS.write_bytes(reports_jsonl(store_facts(rows, FACTS)))
    pin()
    REPORTS.write_bytes(reports_jsonl([*store_facts(rows, FACTS), extra]))
    assert sorted(row["id"] for own in pinned("reports").values() for row in own) == sorted(row.id for row in rows)
    REPORTS.write_bytes(reports_jsonl(store_facts(rows, "denied: pneumothorax")))
    with pytest.raises(CxrAlignError, match="11 reports, 1 missing or with different texts or facts"):
        pinned("reports")
    REPORTS.unlink()
    with pytest.raises(CxrAlignError, match="11 reports, 11 missing"):
        pinned("reports")
    assert pinned("triplet")


@pytest.mark.parametrize(
    ("change", "options", "aspect"),
    [
        (lambda cases: cases["A0002"].update(case(50)), {}, "cases"),
        (lambda cases: None, {"resplit": "50/50"}, "cases"),
        (lambda cases: None, FULL, "kind of content"),
        (
            lambda cases: [own.update(patient_id="one", view="PA") for own in [cases["A0000"], cases["A0001"]]],
            {},
            "pairs",
        ),
    ],
)
def test_a_dry_run_never_changes_the_version_that_its_folder_pins(change, options, aspect):
    clinic()
    pin()
    before = contents("pin")
    assert pin().status == "dry run" and contents("pin") == before
    edit(change)
    with pytest.raises(CxrAlignError, match=f"already pins v1.0.0.*differs in its {aspect}"):
        pin(**options)
    assert contents("pin") == before


def test_a_dry_run_of_another_version_keeps_the_earlier_pin():
    clinic()
    pin()
    first = Path("pin/release.json").read_bytes()
    with pytest.warns(CxrAlignWarning, match="of v1.0.0. It is kept in"):
        pin("1.1.0", resplit="50/50")
    assert Path("pin/earlier-1/release.json").read_bytes() == first and len(list(Path("pin").glob("data-*"))) == 1
    assert list(pinned("triplet", release="pin/earlier-1")) == ["train", "validation", "test"]


def test_plain_load_dataset_gives_a_manifests_counts_and_points_to_the_card():
    clinic()
    pin()
    (rows,) = datasets.load_dataset("pin").values()
    assert {(row["finding"], row["split"], row["cases"]) for row in rows} == {
        (finding, split, 2)
        for finding in ("Cardiomegaly", "Pleural Effusion")
        for split in ("train", "validation", "test")
    }
    assert "card" in rows[0]["note"]
    with pytest.raises(ValueError, match="counts_only_see_the_card"):
        datasets.load_dataset("pin", "negation")


@pytest.mark.parametrize("name", ["release-v1-0.2.0", "release-v2"])
def test_a_stored_release_keeps_its_pairs_and_gives_denials_of_them(name):
    shutil.copytree(FORMATS / name, "set")
    with mock.patch("cxr_align.builder.loading.local_set.Pool", side_effect=AssertionError("paired afresh")):
        rows = {
            config: list(pinned(config, release="set", missing_images="keep")["test"])
            for config in ("pairs", "swaps", "swaps_control", "denials", "sides", *["reports"] * name.endswith("v2"))
        }
    assert all(rows.values())
    (swap,), (control,), (denial,) = rows["swaps"], rows["swaps_control"], rows["denials"]
    assert {denial["id_present"], denial["id_absent"]} == {swap["id_present"], swap["id_absent"]} >= {"A0005"}
    for text in ("text_present", "text_absent"):
        assert swap[text] in (f"{control[text]} {denial[text]}", f"{denial[text]} {control[text]}")
        assert ("effusion" in denial[text].lower()) == ("pneumothorax" in control[text].lower())
