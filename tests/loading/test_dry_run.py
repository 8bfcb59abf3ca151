"""`release=` with the folder of a `publish --dry-run`."""

import json
from pathlib import Path

import pytest

import cxr_align
from cxr_align import CxrAlignError, CxrAlignWarning
from cxr_align.builder.loading.matching import Pool
from helpers import CASE, load, write_set

REPORTS = ("Cardiomegaly. No pleural effusion.", "Left pleural effusion. The heart size is normal.")
CASES = {f"c{n}": CASE | {"report": REPORTS[n % 2], "chosen": "Edema", "patient_id": f"p{n}"} for n in range(30)}


def loaded(config, **arguments):
    return {name: list(own) for name, own in load(config, missing_images="keep", streaming=True, **arguments).items()}


@pytest.fixture(autouse=True)
def dry_run(isolated):
    write_set("set", CASES, "mine")
    cxr_align.publish("set", "org/name", version="1.0.0", dry_run="runs/one", resplit="50/50", accept_faults=True)


@pytest.mark.parametrize("config", ["triplet", "pairs", "swaps", "swaps_control"])
def test_it_pins_cases_splits_and_pairs_against_new_cases_and_new_rules(config, monkeypatch):
    expected = loaded(config, resplit="50/50")
    assert list(expected) == ["train", "test"]
    write_set("set", CASES | {"later": CASES["c0"]}, "mine")
    monkeypatch.setattr(Pool, "matched", lambda *sides: [])
    for release in ("runs/one", Path("runs/one").resolve(), "runs/one/release.json"):
        assert loaded(config, release=release) == expected


def test_a_release_from_before_swaps_is_paired_afresh_with_a_warning():
    file = Path("runs/one/release.json")
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "sealed_mirrored"}))
    with pytest.warns(CxrAlignWarning, match="before there was a swaps config"):
        assert loaded("swaps", release="runs/one") == loaded("swaps", resplit="50/50")


def test_an_edited_case_is_refused():
    write_set("set", CASES | {"c3": CASES["c0"]}, "mine")
    with pytest.raises(CxrAlignError, match=r"1 with different texts \('c3'\)"):
        loaded("triplet", release="runs/one")


@pytest.mark.parametrize(
    ("release", "message"),
    [("runs/two", "or the folder that `publish --dry-run` wrote"), ("set", "holds no release.json"), ("", "must name")],
)
def test_a_wrong_folder_is_named(release, message):
    with pytest.raises(CxrAlignError, match=message):
        loaded("triplet", release=release)
