"""`publish` with the real clients, against a stand-in Hub: versions, guards, failures and what is sent."""

# ruff: noqa: F811  (the fixture `hub` is imported)

import hashlib
import json
import re
import shutil
from pathlib import Path
from unittest import mock

import datasets
import pytest
from huggingface_hub import DatasetCard

from cxr_align import CxrAlignError
from helpers import dicom_id, examples_in, load, patient, python, write_set
from hub_user import files_of, hub, leaks  # noqa: F401
from release_helpers import (
    CONFIGS,
    EVERY_CONFIG,
    FULL,
    as_pixels,
    case,
    clinic,
    contents,
    edit,
    hospital,
    made_up_mimic,
    noise,
)
from stand_in_hub import Repo

PLAIN_LOAD = """if True:
    import datasets, json, sys
    datasets.config.USE_PARQUET_EXPORT = False
    found = {}
    for revision, streaming in ("v1.0.0", True), ("v1.1.0", False):
        ds = datasets.load_dataset("org/name", "negation", revision=revision, streaming=streaming, split="test")
        configs = datasets.get_dataset_config_names("org/name", revision=revision)
        found[revision] = [configs, [(row["id"], row["text"], row["image"].tobytes().hex()) for row in ds]]
    assert not [name for name in sys.modules if name.startswith("cxr_align")]
    print(json.dumps(found))
"""


def drop(name):
    edit(lambda cases: cases.pop(name))


@pytest.mark.slow
def test_two_manifest_versions_load_back(hub):
    made_up_mimic()
    first = {config: as_pixels(load(config)) for config in CONFIGS}
    result = hub.user.publish()
    assert (result.status, result.release, result.is_private) == ("published", "org/name@v1.0.0", True)
    assert hub.user.publish("1.1.0", resplit="50/50").changes.moved
    second = as_pixels(load("triplet", resplit="50/50"))
    repo = hub.repos["org/name"]
    assert repo.private and list(repo.tags.items()) == list(
        zip(["v1.0.0", "v1.1.0"], list(repo.commits)[1:], strict=True)
    )
    assert {config: hub.user.load(config) for config in CONFIGS} == first
    assert hub.user.load("triplet", "1.1.0", streaming=True) == second != first["triplet"]


@pytest.mark.slow
def test_two_full_versions_load_back_without_the_package(hub, tmp_path):
    def expected(**options):
        return [[row["id"], row["text"], row["image"].tobytes().hex()] for row in load("negation", **options)["test"]]

    clinic()
    first = expected()
    hub.user.publish(**FULL, public=True)
    drop("A0004")
    hub.user.publish("1.1.0", **FULL, public=True, configs=["negation"], image_size=16)
    assert not set(files_of(hub)) & set(files_of(hub, "v1.0.0")) - {"README.md", "release.json"}
    assert len(files_of(hub)) == 8 and not Path("set/release.key").exists()
    run = python(
        "-c", PLAIN_LOAD, path=tmp_path / "nothing", **hub.user.environment | {"HF_HOME": str(tmp_path / "hf")}
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == {"v1.0.0": [CONFIGS, first], "v1.1.0": [["negation"], expected(image_size=16)]}
    assert hub.user.load("pairs", "1.1.0") == as_pixels(load("pairs"))


def test_a_manifest_pins_the_mirrored_configs_and_shows_nothing_of_reports(hub):
    secrets = hospital()
    expected = {config: as_pixels(load(config)) for config in EVERY_CONFIG}
    result = hub.user.publish()
    assert list(result.rows) == EVERY_CONFIG and leaks(hub, secrets) == []
    assert {config: hub.user.load(config) for config in EVERY_CONFIG} == expected and hub.user.warnings == []
    assert set(json.loads(files_of(hub)["release.json"])["sealed_pairs"]) == set(EVERY_CONFIG[4:-1])


@pytest.mark.slow
def test_a_full_release_holds_reports_unless_other_configs_are_named(hub):
    hospital()
    assert list(hub.user.publish(**FULL, configs="swaps").rows) == ["swaps"]
    assert not any("/reports/" in name for name in files_of(hub))
    assert list(hub.user.publish("1.1.0", **FULL).rows) == EVERY_CONFIG
    assert hub.user.call(load_plainly, "reports", "v1.1.0") == as_pixels(load("reports"))
    reports = Path("set/reports.jsonl")
    reports.write_text(reports.read_text().replace("11 mm", "99 mm"))
    with pytest.raises(CxrAlignError, match="already published"):
        hub.user.publish("1.1.0", **FULL)
    reports.write_text(reports.read_text().replace('"id": "N.0000"', f'"id": "{dicom_id(0)}"'))
    with pytest.raises(CxrAlignError, match="this set is credentialed data"):
        hub.user.publish("1.2.0", **FULL)


@pytest.mark.slow
def test_the_cards_way_to_load_offline_gives_its_own_version(hub):
    clinic(split="test")
    hub.user.publish(**FULL, configs="negation")
    card = files_of(hub)["README.md"].decode()
    drop("A0000")
    hub.user.publish("1.1.0", **FULL, configs="negation")
    fetch, use = re.findall(r"(?s)```python\n(.*?)```", card)[1].split("ds = ")
    hub.user.call(exec, fetch, {})
    assert len(hub.user.call(load_plainly, "negation", "v1.1.0")["test"]) == 11
    hub.requests.clear()
    hub.user.call(exec, f"from datasets import load_dataset\nds = {use}assert len(ds['test']) == 12", {})
    assert hub.requests == [] and "Offline, `datasets` ignores `revision`" in card


def load_plainly(config, revision):
    return as_pixels(datasets.load_dataset("org/name", config, revision=revision))


def test_no_id_text_pixel_or_path_of_a_mimic_set_is_sent(hub):
    secrets = made_up_mimic()
    secrets += [hashlib.sha256(patient(0).encode()).hexdigest()[:16].encode(), b"is pleural effusion"]
    provenance = {
        "format_version": 2,
        "options": {"seed": 3, "text_column": dicom_id(0)},
        "reviews": [{"mended": [dicom_id(1)]}],
    }
    Path("set/provenance.json").write_text(json.dumps(provenance | {"inputs": {dicom_id(2): ""}}))
    hub.user.publish()
    drop(dicom_id(0))
    hub.user.publish("1.0.1", resplit="50/50")
    hub.user.load("pairs", "1.0.1")
    assert leaks(hub, secrets) == [] and b"sealed_pairs" in hub.received()
    manifest = json.loads(files_of(hub)["release.json"])
    assert manifest["about"]["options"] == {"seed": 3, "reviews": 1, "resplit": "50/0/50"}
    del manifest["about"]["findings"]
    assert manifest["patients"] is None and not re.search("(?i)effusion|cardiomegaly", json.dumps(manifest))


def publish_with_a_leak(secret):
    from cxr_align.builder.files.stored import json_bytes
    from cxr_align.builder.publishing.publish import publish

    with mock.patch("cxr_align.builder.publishing.request.json_bytes", lambda manifest: json_bytes(manifest) + secret):
        publish("set", "org/name", version="1.0.0")


@pytest.mark.parametrize("kind", [0, 1, 4, -1], ids=["path", "id", "text", "pixels"])
def test_a_planted_leak_is_found(hub, kind):
    secrets = made_up_mimic()
    hub.user.call(publish_with_a_leak, secrets[kind])
    assert secrets[kind] in leaks(hub, secrets)


def test_a_manifest_needs_no_images(hub):
    made_up_mimic()
    whole = hub.user.publish(dry_run="whole")
    for image in Path("set").glob("*.jpg"):
        image.unlink()
    assert hub.user.publish(dry_run="bare").rows == whole.rows
    assert contents("bare") == contents("whole")


@pytest.mark.parametrize("options", [{}, FULL])
def test_a_dry_run_writes_exactly_what_is_sent(hub, options):
    clinic()
    result = hub.user.publish(dry_run="out", **options)
    assert hub.requests == [] and result.files == {name: len(data) for name, data in contents("out").items()}
    hub.user.publish(**options)
    assert files_of(hub) == contents("out")
    with pytest.raises(CxrAlignError, match="Name a new or empty folder"):
        hub.user.publish(dry_run="set", **options)


def test_the_card(hub):
    clinic()
    hub.user.publish()
    card = DatasetCard(files_of(hub)["README.md"].decode())
    assert card.data.license == "unknown"
    for part in (
        "holds no report text, image, id",
        'release="org/name@v1.0.0"',
        "`release.key` must lie beside",
        "| Pleural Effusion | 2 | 2 | 2 |",
        "| **all** | 4 | 4 | 4 |",
        "100.0% on `omitted_vs_negation` (shorter)",
        "terms were not recorded",
        "10.13026/7ebc-s018",
        *(f"| `{config}` |" for config in CONFIGS),
    ):
        assert part in card.text
    example = re.search(r"(?s)```python\n(.*?)```", card.text)[1].replace("SET", "set").replace("IMAGES", "set")
    hub.user.call(exec, example + "assert len(ds['test']) == 4", {})


@pytest.mark.parametrize(
    "options", [{}, {"license": "mit"}, {"dry_run": "out"}, {"allow_restricted": True, "public": True}]
)
def test_full_content_of_restricted_data_is_refused_first_of_all(hub, options):
    write_set("set", {dicom_id(0): case(0) | {"omitted": "Small effusion."}}, "renamed")  # no image, and a fault
    hub.user.token = ""
    with pytest.raises(CxrAlignError, match=r"this set is credentialed data.*PhysioNet"):
        hub.user.publish("no version", content="full", **options)
    assert hub.requests == [] and not Path("out").exists()


def push_export():
    import cxr_align

    cxr_align.export("set", "out", configs="negation")
    datasets.load_dataset("out").select_columns("text").push_to_hub("org/name")


def test_an_export_of_restricted_data_is_not_pushed_either(hub):
    made_up_mimic(count=2)
    with pytest.raises(CxrAlignError, match=r"Nothing was pushed.*restrict sharing"):
        hub.user.call(push_export)
    assert hub.writes() == []


def test_restricted_data_goes_only_where_the_hub_confirms_privacy(hub):
    secrets = made_up_mimic(count=6)
    options = {"content": "full", "license": "other", "allow_restricted": True, "configs": "negation"}
    hub.repos["org/name"] = Repo(private=False)
    with pytest.raises(CxrAlignError, match="doesn't report it as private"):
        hub.user.publish(**options)
    assert hub.writes() == []
    hub.reset()
    hub.before["create"] = lambda: hub.repos.setdefault("org/name", Repo(private=False))
    with pytest.raises(CxrAlignError, match="doesn't report it as private"):
        hub.user.publish(**options)
    assert hub.writes() == ["validate", "create"] and leaks(hub, secrets) == []
    hub.reset()
    assert hub.user.publish(**options).is_private and hub.repos["org/name"].private
    card = DatasetCard(files_of(hub)["README.md"].decode())
    assert "This is credentialed data" in card.text and card.data.viewer is False


def test_visibility_is_never_changed_or_assumed(hub):
    clinic()
    hub.repos["org/open"] = Repo(private=False)
    with pytest.raises(CxrAlignError, match="--public"):
        hub.user.publish(repo="org/open")
    assert hub.writes() == [] and not Path("set/release.key").exists()
    assert not hub.user.publish(repo="org/open", public=True).is_private
    hub.user.publish()
    assert hub.user.publish("1.0.1", public=True).is_private and "stays so" in hub.user.warnings[0]


def test_someone_elses_files_are_not_removed(hub):
    clinic()
    hub.repos["org/name"] = Repo(private=True)
    hub.repos["org/name"].commit({"README.md": b"Mine.", "train.csv": b"1"})
    with pytest.raises(CxrAlignError, match=r"didn't put there \('train.csv'\)"):
        hub.user.publish()
    assert hub.writes() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": "1.0"}, "three numbers"),
        ({"version": "1.00.0"}, "three numbers"),
        ({"repo": "name"}, "my-org/my-set"),
        ({"repo": "../name"}, "my-org/my-set"),
        ({"content": "ful"}, "Did you mean 'full'"),
        ({"content": "full"}, "name their licence"),
        ({"license": "CC BY 4.0"}, "Did you mean 'cc-by-4.0'"),
        ({"license": "cc-by-5.0"}, "the Hub's id"),
        ({"license": "proprietary", "dry_run": "out"}, "pass other"),
        ({"image_size": 224}, "go with --content full"),
        ({"public": "false"}, "True or False"),
    ],
)
def test_mistakes_are_named_before_the_hub_is_asked(hub, options, message):
    clinic()
    with pytest.raises(CxrAlignError, match=message):
        hub.user.publish(**options)
    assert hub.requests == [] and not Path("out").exists() and not Path("set/release.key").exists()


def test_audit_faults_stop_a_release_unless_accepted(hub):
    clinic()
    edit(lambda cases: cases["A0002"].update(location="beginning"))
    with pytest.raises(CxrAlignError, match=r"faults 1 case \('A0002'\)"):
        hub.user.publish()
    assert hub.requests == []
    hub.user.publish(accept_faults=True)
    assert b"a fault in 1 of the cases" in files_of(hub)["README.md"]


@pytest.mark.parametrize("options", [{}, FULL])
@pytest.mark.slow
def test_a_version_never_changes(hub, options):
    clinic()
    hub.user.publish(**options)
    hub.user.publish("2.0.0", **options, resplit="50/50")
    hub.requests.clear()
    assert hub.user.publish(**options).status == "unchanged"
    with pytest.raises(CxrAlignError, match=r"already published.*in its licence\."):
        hub.user.publish(**options | {"license": "mit"})
    if options:
        noise("set/A0000.png", 99)
        with pytest.raises(CxrAlignError, match=r"already published.*in its images"):
            hub.user.publish(**options)
    edit(lambda cases: cases["A0002"].update(case(50)))
    with pytest.raises(CxrAlignError, match=r"already published.*0 added, 0 removed, 1 edited, 0 moved"):
        hub.user.publish(**options)
    assert hub.writes() == []


def test_changes_are_shown_and_patients_who_cross_test_are_warned_of(hub):
    def change(cases):
        cases["A0000"]["split"] = "validation"
        cases["A0001"]["split"] = "test"
        cases["A0002"].update(case(50))
        cases["new"] = cases.pop("A0004") | {"split": "train"}  # the same patient's next X-ray

    clinic()
    for version in ("0.9.0", "0.10.0"):
        hub.user.publish(version)
    edit(change)
    status, out, err = hub.user.cli("publish", "set", "org/name", "--version", "1.0.0")
    assert status == 0
    for line in ("since v0.10.0", "1  added: 'new'", "1  removed", "1  edited: 'A0002'", "2  moved to another split"):
        assert line in out[: out.index("Published org/name@v1.0.0")]
    assert "MOVE INTO TEST since v0.10.0: 1 patient ('MRN0001')" in err
    assert "MOVE OUT OF TEST since v0.10.0: 1 patient ('MRN0004')" in err


def test_a_mimic_patient_is_followed_through_a_removed_case(hub):
    made_up_mimic()
    drop(dicom_id(5))
    hub.user.publish()
    edit(lambda cases: cases.update({dicom_id(5): cases.pop(dicom_id(4)) | {"split": "train"}}))
    changes = hub.user.publish("1.1.0").changes
    assert (changes.moved, changes.patients_into_test, changes.patients_out_of_test) == ([], [], [patient(4)])


def decline(plan):
    assert (plan.status, plan.changes.removed) == ("planned", 1)
    return False


def test_confirm_sees_the_changes_and_can_say_no(hub):
    clinic()
    hub.user.publish()
    drop("A0000")
    hub.requests.clear()
    assert hub.user.publish("1.1.0", confirm=decline).status == "planned" and hub.writes() == []


def test_the_next_version_needs_the_key_of_the_last(hub):
    clinic()
    hub.user.publish()
    clinic("other")
    with pytest.raises(CxrAlignError, match=r"release\.key is missing.*--new-key"):
        hub.user.publish("1.1.0", "other")
    assert not Path("other/release.key").exists()
    assert hub.user.publish("1.1.0", "other", new_key=True).changes is None and "PATIENTS" in hub.user.warnings[0]


@pytest.mark.slow
def test_the_manuals_examples_run(hub):
    clinic("my-set")
    shutil.copytree("my-set", "my-images")
    for page in ("exporting", "publishing"):
        text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text()
        for command in re.findall(r"(?m)^cxr-align (.*)", text):
            assert hub.user.cli(*command.split())[0] == 0, command
        hub.user.call(exec, "\n".join(examples_in(f"docs/{page}.md")) + "assert ds['test']", {})
    assert hub.repos["my-org/my-set"].tags
