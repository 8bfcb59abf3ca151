"""What is known of an image from its report. All inputs are made up, and model-labelled."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, generate
from cxr_align.builder.core.cases import LabelledReport
from cxr_align.builder.core.facts import Claim, Facts, Presence, parse_facts
from cxr_align.builder.files.cases_json import read_cases
from cxr_align.builder.text.facts import facts_in, facts_in_text, facts_of
from cxr_align.builder.text.lexicon import lexicon_named
from cxr_align.builder.text.observations import Observation, Observed
from helpers import outcome

EFFUSION = "pleural effusion"


@pytest.mark.parametrize(
    ("report", "subject", "side", "is_there"),
    [
        ("Small left effusion.", EFFUSION, None, True),
        ("Small left effusion.", EFFUSION, "left", True),
        ("Small left effusion.", EFFUSION, "right", False),
        ("Small effusion.", EFFUSION, "right", None),
        ("Bilateral effusions.", EFFUSION, "right", True),
        ("Left effusion. Possible right effusion.", EFFUSION, "right", None),
        ("Left effusion. Blunting of the right costophrenic angle.", EFFUSION, "right", None),
        ("Left effusion. IMPRESSION: Possible left effusion.", EFFUSION, None, None),
        ("Effusion, predominantly on the left.", EFFUSION, "right", None),
        ("Effusion most pronounced on the left.", EFFUSION, "right", None),
        ("Cardiomegaly.", EFFUSION, None, False),
        ("Possible effusion.", EFFUSION, None, None),
        ("No large effusion.", EFFUSION, None, None),
        ("Blunting of the left costophrenic angle. No effusion.", EFFUSION, None, None),
        ("Cardiomegaly. Zyxoid effusion.", EFFUSION, None, None),
        ("No effusion. Small effusion.", EFFUSION, None, None),
        ("Left basilar opacity.", "atelectasis", None, None),
        ("Left basilar opacity. The lungs are clear.", "atelectasis", None, None),
        ("Left basilar opacity. No edema.", "pulmonary edema", None, False),
        ("Left basilar atelectasis.", "lung opacity", None, None),
        ("Left lung mass.", "pulmonary nodule", None, None),
        ("Calcified granuloma. The lungs are clear.", "pulmonary nodule", None, None),
        ("Widened mediastinum.", "cardiomegaly", None, None),
        ("The heart is at the upper limit of normal.", "cardiomegaly", None, None),
        ("Hiatal hernia.", "hernia", None, True),
        ("Hyperinflation.", "emphysema", None, None),
        ("Subcutaneous emphysema.", "emphysema", None, False),
    ],
)
def test_what_a_report_shows(report, subject, side, is_there):
    facts = facts_in_text(report, lexicon_named())
    assert facts.truth(Claim(subject, True, side)) is is_there
    assert facts.truth(Claim(subject, False, side)) is (None if is_there is None else not is_there)


def test_a_denial_is_told_from_silence_and_silence_counts_only_in_a_whole_account():
    facts = facts_in_text("Left effusion. No right effusion. No pneumothorax.", lexicon_named())
    assert (facts.present, facts.denied) == ({EFFUSION: Presence("left", False, "denied")}, {"pneumothorax"})
    assert "fracture" in facts.unmentioned
    found = [Observation("cardiomegaly", "Cardiomegaly", "present")]
    assert str(facts_in(Observed(found, is_complete=False), lexicon_named())) == "present: cardiomegaly"
    assert "fracture" not in facts_in(Observed(found, left_open=frozenset({"fracture"})), lexicon_named()).absent


def test_a_text_is_false_if_any_claim_is_and_true_only_if_all_are():
    facts = parse_facts("present: cardiomegaly; denied: pneumothorax")
    true, false, unknown = Claim("cardiomegaly"), Claim("pneumothorax"), Claim("fracture")
    assert [facts.truth_of_all(claims) for claims in ([true], [true, unknown], [unknown, false])] == [True, None, False]


def test_facts_survive_being_stored():
    chance = random.Random(0)
    for _ in range(200):
        names = chance.sample(["a", "b c", "d-e", "f's", "über", "g 2"], 6)
        sides = [(None, None), ("bilateral", None), ("left", None), ("left", "denied"), ("right", "unmentioned")]
        present = {
            name: Presence(side, chance.random() < 0.5, other)
            for name in names[: chance.randrange(4)]
            for side, other in [chance.choice(sides)]
        }
        facts = Facts(present, frozenset(names[3 : chance.randrange(3, 6)]), frozenset(names[5 : chance.randrange(7)]))
        assert parse_facts(str(facts)) == facts


def test_stored_facts_count_until_a_text_is_edited():
    case = outcome("Small left effusion. Cardiomegaly. No large pneumothorax. No edema.")
    assert facts_of(case) is case.facts and "pneumothorax" not in case.report
    edited = facts_of(replace(case, report="Cardiomegaly. Right rib fracture.", chosen="Cardiomegaly"))
    assert set(edited.present) == {"cardiomegaly", "fracture"}
    assert edited.absent.isdisjoint([EFFUSION, "pneumothorax", "pulmonary edema"]) and "pneumonia" in edited.absent


def test_a_report_without_facts_is_read_and_its_labels_are_heeded():
    facts = facts_of(LabelledReport("1", "mine", "Cardiomegaly.", {"Edema": -1}))
    assert "cardiomegaly" in facts.present and "fracture" in facts.absent and "pulmonary edema" not in facts.absent


def test_a_sets_own_lexicon_counts_without_the_file():
    Path("mine.txt").write_text(
        "[finding]\nwobble sign; region: pleura; sign of: Pleural Effusion\nzyxoma; region: lung; denied as: zyxoma\n"
    )
    rows = [{"id": "1", "report": "Cardiomegaly. Wobble sign. Zyxoma."}, {"id": "2", "report": "Cardiomegaly."}]
    generate(rows, "set", lexicon="mine.txt")
    first, second = map(facts_of, read_cases(Path("set/cxr-align.json")))
    assert [facts.truth(Claim(EFFUSION)) for facts in (first, second)] == [None, False]
    assert [facts.truth(Claim("zyxoma")) for facts in (first, second)] == [True, False]


@pytest.mark.parametrize("damaged", ["present", "seen: edema", "present: edema; denied: edema", "present: a (up)"])
def test_damaged_facts_are_refused_with_their_case(damaged):
    generate([{"id": "7", "report": "Cardiomegaly."}], "set")
    stored = json.loads((file := Path("set/cxr-align.json")).read_text())
    next(iter(stored.values()))["7"]["facts"] = damaged
    file.write_text(json.dumps(stored))
    with pytest.raises(CxrAlignError, match="case '7': the field 'facts' is damaged"):
        read_cases(file)
