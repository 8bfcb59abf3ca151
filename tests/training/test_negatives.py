"""`hard_negative` changes one statement, and what it gives is false and consistent."""

import random
import re
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, hard_negative, read
from cxr_align.builder.core.sentences import split_sentences

TEXT = "Mild cardiomegaly. Small left pleural effusion. No pneumothorax is seen. There is no consolidation."
# For each finding: its denial, and how a report may affirm it.
FINDINGS = {
    "cardiomegaly": ["Mild cardiomegaly", "Cardiomegaly", "Borderline cardiomegaly"],
    "pleural effusion": ["Small left pleural effusion", "Right pleural effusion", "Possible left pleural effusion"],
    "pneumothorax": ["Small right pneumothorax", "Left apical pneumothorax"],
    "consolidation": ["Right lower lobe consolidation", "Left consolidation"],
    "pulmonary edema": ["Mild pulmonary edema", "Pulmonary edema"],
    "atelectasis": ["Left basilar atelectasis", "Mild right atelectasis"],
    "fracture": ["Left rib fracture"],
}


@pytest.mark.parametrize(
    ("text", "gone", "new"),
    [
        (
            "Mild cardiomegaly. No pneumothorax is seen.",
            "Mild cardiomegaly.",
            "(?i)no cardiomegaly|normal|unremarkable",
        ),
        ("Lung opacity. Left rib fracture.", "Left rib fracture.", "(?i)no .*fracture"),
        ("Right lung mass. No pulmonary nodule is seen.", "Right lung mass.", "(?i)no .*lung mass"),
        ("Scoliosis. There is no pneumothorax.", "There is no pneumothorax.", "(?i)^(?!.*\\bno\\b).*pneumothora"),
        ("Possible atelectasis. No fracture is seen.", "No fracture is seen.", "(?i)^(?!.*\\bno\\b).*fracture"),
        ("Left pneumothorax. Right pneumothorax. No fracture is seen.", "No fracture is seen.", "(?i)fracture"),
        ("No lung opacity is seen. No pneumonia is seen. No fracture is seen.", "No (lung|fracture).*", "."),
    ],
)
def test_one_statement_changes(text, gone, new):
    for seed in range(8):
        before, after = split_sentences(text), split_sentences(hard_negative(text, seed))
        ((old, changed),) = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        assert re.fullmatch(gone, old) and re.search(new, changed)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hiatal hernia.",
        "Possible pneumonia.",
        "No large pleural effusion.",
        "Kein Pneumothorax.",
        "Pneumothorax. No pneumothorax.",
        "Cardiomegaly. Pericardial effusion.",
        "Calcified granuloma. No pulmonary nodule is seen.",
        "HISTORY: Pneumothorax.",
        "No fracture. " * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_there_is_none_where_nothing_is_sure_to_be_false(text):
    assert hard_negative(text) is None


def test_a_raw_report_is_standardised_first():
    raw = "HISTORY: pneumothorax.\nFINDINGS: Stable small left effusion, no fracture."
    false = hard_negative(raw)
    assert len(set(split_sentences(false)) - set(split_sentences(read(raw).text))) == 1


def test_the_seed_decides():
    assert hard_negative(TEXT, 3) == hard_negative(TEXT, seed=3)
    assert len({hard_negative(TEXT, seed) for seed in range(40)}) >= 7
    with pytest.raises(CxrAlignError, match="seed must be a whole number"):
        hard_negative(TEXT, "3")
    with pytest.raises(CxrAlignError, match="one report as a string"):
        hard_negative(None)


def test_a_users_templates_are_written():
    Path("own.txt").write_text("Happily no {finding} is seen.\n")
    assert (
        hard_negative("Left rib fracture. Scoliosis.", templates="own.txt") == "Happily no fracture is seen. Scoliosis."
    )


def test_every_negative_turns_a_finding_that_is_certain():
    generator, made = random.Random(0), 0
    for seed in range(150):
        names, found = generator.sample(sorted(FINDINGS), 4), generator.randint(0, 2)
        said = {name: generator.choice(FINDINGS[name]) if at < found else f"No {name}" for at, name in enumerate(names)}
        text = ". ".join(said.values()) + "."
        if false := hard_negative(text, seed):
            made += 1
            before, after = read(text).labels, read(false).labels
            assert any({before[name], after[name]} == {0, 1} for name in before) and read(false).text, (text, false)
    assert made > 140
