"""`release=` with the folder of a `publish --dry-run`."""

from pathlib import Path

import pytest

import cxr_align
from cxr_align import CxrAlignError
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


@pytest.mark.parametrize("config", ["triplet", "pairs", "swaps", "denials"])
def test_it_pins_cases_splits_and_pairs_against_new_cases_and_new_rules(config, monkeypatch):
    expected = loaded(config, resplit="50/50")
    assert list(expected) == ["train", "test"]
    write_set("set", CASES | {"later": CASES["c0"]}, "mine")
    monkeypatch.setattr(Pool, "matched", lambda *sides: [])
    for release in ("runs/one", Path("runs/one").resolve(), "runs/one/release.json"):
        assert loaded(config, release=release) == expected


def test_an_edited_case_is_refused():
    write_set("set", CASES | {"c3": CASES["c0"]}, "mine")
    with pytest.raises(CxrAlignError, match=r"1 with different texts or facts \('c3'\)"):
        loaded("triplet", release="runs/one")


@pytest.mark.parametrize("release", ["runs/two", "set", ""])
def test_a_wrong_folder_is_named(release):
    with pytest.raises(CxrAlignError, match="the folder with the release"):
        loaded("triplet", release=release)
