"""Loading with `release=`, the hashes behind it, and how a set's terms are told."""

# ruff: noqa: F811  (the fixture `hub` is imported)

import errno
import json
import os
import random
import shutil
from pathlib import Path
from unittest import mock

import pytest

import cxr_align
from cxr_align import CxrAlignError
from cxr_align.builder.files.cases_json import read_cases
from cxr_align.builder.files.manifest import Hasher
from cxr_align.builder.files.provenance import Provenance, read_provenance
from cxr_align.builder.files.terms import known_terms, strictest_terms
from cxr_align.builder.loading.options import parse_options
from cxr_align.builder.publishing.publish import publish
from cxr_align.builder.publishing.request import parse_request
from helpers import CASE, ROOT, dicom_id, load, python, write_set
from hub_user import hub  # noqa: F401
from release_helpers import as_pixels, case, clinic, contents, edit, made_up_mimic
from stand_in_hub import Repo

FORMAT_1 = ROOT / "tests/formats/release-v1"
NIH = known_terms()["nih"].text


def ids(splits):
    return {name: [row["id"] for row in rows] for name, rows in splits.items()}


def serve(hub, manifest):
    repo = hub.repos["org/name"] = Repo(private=False)
    repo.tags["v1.0.0"] = repo.commit({"release.json": manifest})


def test_a_release_decides_cases_and_splits_whatever_the_copy_says(hub):
    def change(cases):
        for fields in cases.values():
            fields["split"] = "train"
        cases["extra"] = case(40)  # and it has no image

    clinic()
    expected = {config: as_pixels(load(config)) for config in ("triplet", "pairs")}
    hub.user.publish()
    edit(change)
    assert {config: hub.user.load(config) for config in expected} == expected


def test_a_private_release_loads_with_the_token_that_load_dataset_is_given(hub):
    clinic()
    hub.user.publish()
    token, hub.user.token = hub.user.token, ""
    with pytest.raises(CxrAlignError, match="Can't fetch the release"):
        hub.user.load("pairs")
    assert hub.user.load("pairs", token=token) == as_pixels(load("pairs"))


def test_a_release_made_without_knowing_the_patients_loads_for_someone_who_does(hub):
    made_up_mimic()
    made_up_mimic("bare")
    for table in Path("bare").glob("*.csv.gz"):
        table.unlink()
    hub.user.publish(data_dir="bare", resplit="50/50")
    assert ids(hub.user.load(data_dir="bare")) == ids(hub.user.load())
    assert "in more than one split" in hub.user.warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_error_counts_what_is_missing_and_what_differs(hub, seed):
    def change(cases):
        names = chance.sample(sorted(cases), missing + differing)
        for name in names[:missing]:
            del cases[name]
        for name in names[missing:]:
            cases[name][chance.choice(["report", "omitted", "negation", "chosen"])] += " Unseen words."

    chance = random.Random(seed)
    missing, differing = chance.randint(0, 5), chance.randint(1, 5)
    made_up_mimic()
    hub.user.publish()
    edit(change)
    with pytest.raises(CxrAlignError, match=f"24 cases, {missing} missing and {differing} with different") as caught:
        hub.user.load()
    assert "Unseen" not in str(caught.value)


def test_order_layout_and_top_key_of_the_copy_do_not_matter(hub):
    def change(cases):
        for name in sorted(cases, reverse=True):
            cases[name] = cases.pop(name)
            cases[name]["report"] = cases[name]["report"].split(". ")

    made_up_mimic()
    hub.user.publish()
    made_up_mimic(source="renamed")
    edit(change)
    assert ids(hub.user.load()) == ids(as_pixels(load("triplet")))
    assert hub.user.publish().status == "unchanged"


def pairs_under_new_rules():
    import datasets

    from cxr_align.builder.loading.matching import Pool

    with mock.patch("cxr_align.builder.loading.local_set.Pool", lambda entries: Pool([])):
        pinned = datasets.load_dataset("cxr_align", "pairs", data_dir="set", release="org/name@v1.0.0", streaming=True)
        assert publish("set", "org/name", version="1.0.0").status == "unchanged"
        return as_pixels(pinned)


def test_pairs_outlive_the_pairing_rules_and_a_skipped_image(hub):
    made_up_mimic()
    expected = as_pixels(load("pairs"))
    hub.user.publish()
    assert hub.user.call(pairs_under_new_rules) == expected and "keeps its pairs" in hub.user.warnings[0]
    Path(f"set/{expected['test'].pop()['id_absent']}.jpg").unlink()
    assert hub.user.load("pairs", missing_images="skip") == expected
    assert any("Skipped 1 of the 6 pairs" in warning for warning in hub.user.warnings)


@pytest.mark.slow
def test_once_fetched_a_release_works_offline(hub):
    clinic()
    hub.user.publish()
    hub.fail("resolve", None)
    with pytest.raises(CxrAlignError, match="Check the connection"):
        hub.user.load()
    hub.before.clear()
    expected = hub.user.load()
    hub.fail("resolve", None)
    assert hub.user.load() == expected
    hub.requests.clear()
    offline = hub.user.environment | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "hub-cache"}
    run = python("-m", "cxr_align", "export", "set", "--out", "out", "--release", "org/name@v1.0.0", **offline)
    assert "12  triplet" in run.stdout and hub.requests == [], run.stderr


@pytest.mark.parametrize(
    ("release", "message"),
    [
        ("org/name", "a repo and a version"),
        ("org/name@main", "a repo and a version"),
        ("org/name@v2.0.0", "no such repo, tag or file"),
        ("org/other@v1.0.0", "no such repo, tag or file"),
        ("org/name@v3.0.0", "was moved: it holds version 1.0.0"),
    ],
)
def test_a_wrong_release_is_named(hub, release, message):
    clinic()
    hub.user.publish()
    hub.repos["org/name"].tags["v3.0.0"] = hub.repos["org/name"].head
    status, _, err = hub.user.cli("export", "set", "--out", "out", "--release", release)
    assert status == 2 and message in err


def test_short_ids_are_hashed_with_a_key_that_stays_with_the_set(hub):
    clinic()
    key_file = hub.user.publish().key_file
    key = key_file.read_text().split()[-1]
    assert key_file == Path("set/release.key").resolve() and key_file.stat().st_mode & 0o077 == 0
    guesses = [key, "A0000", "MRN0000", Hasher().id("A0000"), Hasher().of("patient", "MRN0000")]
    assert [guess for guess in guesses if guess.encode() in hub.received()] == []
    assert Hasher(bytes.fromhex(key)).id("A0000").encode() in hub.received()
    for text, message in ((f"\ufeff{'0' * 64}\r\n", "is another one"), ("lost", "is damaged")):
        key_file.write_text(text)
        with pytest.raises(CxrAlignError, match=message):
            hub.user.load()
    key_file.unlink()
    with pytest.raises(CxrAlignError, match=r"release\.key is missing"):
        hub.user.load()


def publish_from_a_read_only_folder():
    def refuse(path, *arguments, **keywords):
        if Path(path).name == "release.key":
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return real(path, *arguments, **keywords)

    real = os.open
    with mock.patch("os.open", refuse):
        publish("set", "org/name", version="1.0.0")


def test_nothing_is_published_under_a_key_that_could_not_be_kept(hub):
    clinic()
    with pytest.raises(CxrAlignError, match="copy the set to a folder that you may write to"):
        hub.user.call(publish_from_a_read_only_folder)
    assert hub.writes() == []
    shutil.rmtree("set")
    made_up_mimic()  # needs no key
    hub.user.call(publish_from_a_read_only_folder)
    assert hub.repos["org/name"].tags


@pytest.mark.parametrize("manifest", ["release.json", "release-full.json"])
def test_a_release_in_format_1_loads_whole(hub, manifest):
    shutil.copytree(FORMAT_1, "set")
    serve(hub, (FORMAT_1 / manifest).read_bytes())
    expected = {"train": ["A0000", "A0001"], "validation": ["é 007"], "test": ["A0002", "A0003"]}
    assert ids(hub.user.load(missing_images="keep")) == expected
    pairs = hub.user.load("pairs", missing_images="keep")
    assert ids(pairs) == {"train": ["pleural-effusion:A0000"], "test": ["pleural-effusion:A0002"]}
    row = pairs["test"][0]
    assert (row["finding"], row["id_present"], row["id_absent"]) == (9, "A0002", "A0003")
    assert row["text_present"] == "The radiograph shows a pleural effusion."
    assert row["text_absent"] == "The radiograph shows no pleural effusion."


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "Upgrade cxr-align"),
        ({"generator": "other"}, "is damaged"),
        ({"cases": {"test": ["a"]}}, "is damaged"),
        ({"sealed_pairs": "AAAA" * 20}, "pairs of org/name@v1.0.0 are damaged"),
    ],
)
def test_a_damaged_or_newer_manifest_is_refused(hub, change, message):
    shutil.copytree(FORMAT_1, "set")
    serve(hub, json.dumps(json.loads(contents("set")["release.json"]) | change).encode())
    with pytest.raises(CxrAlignError, match=message):
        hub.user.load("pairs", missing_images="keep")


@pytest.mark.parametrize(
    ("source", "case_id", "fields", "terms", "expected"),
    [
        ("mimic", dicom_id(1), {}, None, "credentialed restricted"),
        ("mine", dicom_id(1), {}, "CC0", "credentialed restricted"),
        ("MIMIC-CXR", "1", {}, None, "credentialed restricted keyed"),
        ("mine", f"{dicom_id(10).upper()}.jpg", {}, None, "credentialed restricted keyed"),
        ("mine", "1", {"image": f"files/{dicom_id(1)}.png"}, None, "credentialed restricted keyed"),
        ("mine", "s50000000", {}, None, "credentialed restricted keyed"),
        ("mine", "1", {"patient_id": "10000000", "study_id": "50000000"}, None, "credentialed restricted keyed"),
        ("mine", "1", {}, "PhysioNet Credentialed Health Data License", "credentialed restricted keyed"),
        ("openi", "1", {}, None, "restricted"),
        ("openi", "1", {}, "unknown", "restricted keyed"),
        ("mine", "1", {"image": "1_IM-0001-4001.dcm.png"}, None, "restricted keyed"),
        ("mine", "1", {}, "May not be shared.", "restricted keyed"),
        ("mine", "1", {}, "CC0, for unrestricted use", "keyed"),
        ("mine", "50000000", {}, None, "keyed"),
        ("demo", "1", {}, None, "keyed"),
        ("chexpert", "1", {}, None, "restricted keyed"),
        ("mine", "train/patient00001/study1/view1_frontal", {}, None, "restricted keyed"),
        ("mine", "1", {}, known_terms()["vindr"].text, "restricted keyed"),
        ("nih", "00000001_000", {}, NIH, "open"),
        ("nih", "00000001_000", {}, known_terms()["nih_adjudicated"].text, "open"),
        ("nih", "00000001_000", {}, None, "keyed"),
        ("nih", "ACC1", {}, NIH, "keyed"),
        ("nih", dicom_id(1), {}, NIH, "credentialed restricted"),
        ("nih", "00000001_000", {}, f"{NIH}. Our own labels are confidential", "restricted keyed"),
    ],
)
def test_terms_are_told_from_the_source_the_provenance_and_the_ids(source, case_id, fields, terms, expected):
    write_set("set", {case_id: CASE | fields}, source)
    if terms:
        Path("set/provenance.json").write_text(json.dumps({"format_version": 2, "terms": terms}))
    assert traits("set") == expected


@pytest.mark.slow
def test_terms_of_generated_sets(shared):
    cxr_align.demo("demo")
    assert traits("demo") == "open"
    Path("reports").mkdir()
    shutil.copy(shared / "data/openi/indiana_projections.csv", "reports")
    lines = (shared / "data/openi/indiana_reports.csv").read_text().splitlines(keepends=True)
    Path("reports/indiana_reports.csv").write_text("".join(lines[:80]))
    cxr_align.generate("reports/indiana_reports.csv", "set", source="renamed")
    assert traits("set") == "restricted"
    Path("set/provenance.json").write_text("[]")
    with pytest.raises(CxrAlignError, match=r"is damaged.*terms of use"):
        traits("set")


def traits(folder):
    file = Path(folder, "cxr-align.json")
    cases = read_cases(file)
    terms = strictest_terms(read_provenance(file.parent), cases)
    found = {"credentialed": terms.is_credentialed, "restricted": terms.is_restricted, "open": terms.is_open}
    found["keyed"] = parse_request(parse_options(data_dir=folder), "a/b", "1.0.0", "manifest", None, None).hasher.key
    return " ".join(name for name, holds in found.items() if holds)


@pytest.mark.parametrize(
    ("stated", "is_restricted"),
    [
        *((text, True) for text in ("Internal use only", "No redistribution", "Not for distribution", "Don't share")),
        *((text, True) for text in ("All rights reserved", "Under our data use agreement", "Must not be published")),
        *((text, False) for text in ("CC BY 4.0", "Creative Commons Attribution 4.0 International", "Unrestricted")),
    ],
)
def test_a_hospitals_own_wording_of_its_terms_restricts_sharing(stated, is_restricted):
    assert strictest_terms(Provenance(terms=stated), []).is_restricted == is_restricted
