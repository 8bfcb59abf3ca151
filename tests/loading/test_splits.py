"""No patient is in two splits."""

import random

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning
from helpers import CASE, flat, load, published, texts_only, write_set


def split_of(patients, **arguments):
    """{case id: split}, for cases given as {case id: patient}."""
    splits = texts_only(
        {key: CASE | {"patient_id": name} for key, name in patients.items()}, streaming=True, **arguments
    )
    return {row["id"]: name for name, split in splits.items() for row in split}


@pytest.mark.parametrize("seed", range(3))
def test_resplit_keeps_patients_whole_and_stays_when_cases_are_added(seed):
    chance = random.Random(seed)
    patients = {f"case{n}": f"p{seed}-{chance.randrange(600)}" for n in range(1500)}
    whole = split_of(patients, resplit="80/10/10")
    assert len({(patients[key], split) for key, split in whole.items()}) == len(set(patients.values()))
    for name, share in (("train", 0.8), ("validation", 0.1), ("test", 0.1)):
        assert list(whole.values()).count(name) / 1500 == pytest.approx(share, abs=0.05)
    fewer = dict(chance.sample(sorted(patients.items()), 300))
    assert split_of(fewer, resplit="80/10/10").items() <= whole.items()


def test_resplit_never_changes_between_releases():
    splits = split_of({str(n): f"patient{n}" for n in range(12)}, resplit="40/30/30")
    assert [splits[str(n)] for n in range(12)] == [
        {"t": "train", "v": "validation", "x": "test"}[letter] for letter in "vtxxtttttvtt"
    ]


def test_two_shares_are_train_and_test():
    assert set(split_of({str(n): str(n) for n in range(50)}, resplit="0.5/0.5").values()) == {"train", "test"}


def test_resplit_overrides_the_official_split():
    published()
    assert list(load(image_dir=flat(), resplit="100/0/0")) == ["train"]


def test_resplit_warns_where_patients_are_unknown():
    with pytest.warns(CxrAlignWarning, match="unknown for 1 of 2 cases"):
        split_of({"a": "p1", "b": None}, resplit="80/10/10")


def test_a_patient_declared_in_two_splits_is_refused_unless_resplit():
    cases = {key: CASE | {"patient_id": "p1", "split": key} for key in ("train", "test")}
    with pytest.raises(CxrAlignError, match="1 patient in more than one split: 'p1'"):
        texts_only(cases)
    assert len(texts_only(cases, resplit="50/50")) == 1


@pytest.mark.parametrize(("source", "spelling"), [("mine", "12.0"), ("mimic", "p12")])
def test_two_spellings_of_an_id_are_one_patient(source, spelling):
    cases = {"a": CASE | {"patient_id": "12", "split": "train"}, "b": CASE | {"patient_id": spelling, "split": "test"}}
    write_set("set", cases, source)
    with pytest.raises(CxrAlignError, match="more than one split"):
        load(missing_images="keep")
    for share in range(5, 100, 10):
        assert len(load(missing_images="keep", resplit=f"{share}/{100 - share}", streaming=True)) == 1


def test_a_case_without_a_split_follows_its_patient():
    cases = {"a": CASE | {"patient_id": "p1", "split": "Val"}, "b": CASE | {"patient_id": "p1"}, "c": CASE}
    with pytest.warns(CxrAlignWarning, match=r"No split is known for 1 case \('c'\)"):
        splits = texts_only(cases)
    assert {name: list(split["id"]) for name, split in splits.items()} == {"validation": ["a", "b"], "test": ["c"]}
