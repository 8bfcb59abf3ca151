"""Rows that share a patient, an image or a study are in one split, and nobody else moves for it."""

import json
import random
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, generate
from cxr_align.builder.core.cases import Case, LabelledReport
from cxr_align.builder.core.seeded import fraction
from cxr_align.builder.core.splits import drawn_splits

HALVES = (0.5, 0.0, 0.5)

pytestmark = pytest.mark.filterwarnings("ignore:resplit")


def case(name, **details):
    return Case(name, "mine", "", "", None, "", "", **details)


@pytest.mark.parametrize(
    "couple",
    [
        lambda n: ({"image": f"{n}.png"}, {"image": f"{n}.png"}),
        lambda n: ({"study_id": f"s{n}"}, {"study_id": f"s{n}", "patient_id": f"p{n}"}),
        lambda n: ({"study_id": f"s{n}", "patient_id": f"q{n}"}, {"study_id": f"s{n}", "patient_id": f"p{n}"}),
        lambda n: ({"patient_id": f"00{n}"}, {"patient_id": f"{n}"}),
    ],
    ids=["image", "study", "study under two patients", "zeros"],
)
def test_linked_rows_share_a_split_in_any_order(couple):
    cases = [case(f"{n}-{at}", **details) for n in range(40) for at, details in enumerate(couple(n))]
    splits = drawn_splits(cases, HALVES)
    assert splits[::2] == splits[1::2] and set(splits) == {"train", "test"}
    assert drawn_splits(cases[::-1], HALVES) == splits[::-1]


@pytest.mark.parametrize("study", [lambda n: f"s{n}", lambda n: str(n % 2 + 1)], ids=["unique", "counted by patient"])
def test_sound_data_is_split_by_the_patients_id_alone(study):
    cases = [case(f"c{n}", patient_id=f"00{n // 2}", study_id=study(n), image=f"{n}.png") for n in range(80)]
    expected = ["train" if fraction("split", each.patient_id) < 0.5 else "test" for each in cases]
    assert drawn_splits(cases, HALVES) == expected


def test_no_report_moves_a_case():
    draw = random.Random(0)
    cases = [case(f"c{n}", patient_id=str(draw.randrange(99))) for n in range(40)]
    reports = [
        LabelledReport(f"r{n}", "mine", "", {}, patient_id=f"0{each.patient_id}") for n, each in enumerate(cases)
    ]
    assert drawn_splits([*cases, *reports], HALVES) == drawn_splits(cases, HALVES) * 2


@pytest.mark.parametrize("column", ["image", "study_id", "subject_id"])
def test_one_person_in_two_declared_splits_is_refused_or_drawn_afresh(column):
    rows = [{"id": n, "report": "Edema.", column: "x", "split": split} for n, split in enumerate(["train", "", "test"])]
    with pytest.raises(CxrAlignError, match=r"more than one split: '0', '2'.*--resplit"):
        generate(rows, "set")
    generate(rows, "drawn", resplit="50/50"), generate(rows[:2], "filled")
    drawn, filled = (json.loads(Path(name, "cxr-align.json").read_text())["custom"] for name in ("drawn", "filled"))
    assert len({each["split"] for each in drawn.values()}) == 1
    assert [each["split"] for each in filled.values()] == ["train", "train"]
