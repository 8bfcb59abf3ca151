"""Who is paired with whom, and on which texts."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from cxr_align import generate
from cxr_align.builder.core.cases import Case
from cxr_align.builder.core.findings import CHOOSABLE, Label
from cxr_align.builder.files.packaged import packaged_toml
from cxr_align.builder.labelers import RuleLabeler
from cxr_align.builder.loading import pairs as mirrored
from cxr_align.builder.loading.catalog import Entry, read_catalog
from cxr_align.builder.loading.matching import Pool
from cxr_align.builder.loading.pairs import pairing_digest
from cxr_align.builder.text.lexicon import lexicon_named
from cxr_align.builder.text.write.templates import filled, template_families

label = RuleLabeler().labels_of
WORDING = {
    "Cardiomegaly": ["Mild cardiomegaly.", "The heart size is normal.", "Borderline cardiomegaly."],
    "Pleural Effusion": ["Small left pleural effusion.", "No pleural effusion.", "No large pleural effusion."],
    "Pneumothorax": ["Right apical pneumothorax.", "No pneumothorax.", "Possible pneumothorax."],
    "Edema": ["Mild pulmonary edema.", "No pulmonary edema.", "No overt pulmonary edema."],
}


def entry(case_id, report, patient=None, view=None, chosen="Pleural Other"):
    return Entry(Case(str(case_id), "mine", report, chosen, "end", "", "No.", patient_id=patient, view=view), None)


def pairs_of(entries):
    return mirrored.pairs_of(Pool(entries))


def paired(*entries):
    return [(pair.finding, pair.present.case.id, pair.absent.case.id) for pair in pairs_of(entries)]


def made_up(seed, cases=150):
    draw = random.Random(seed)
    return [
        entry(
            number,
            " ".join(map(draw.choice, WORDING.values())),
            patient=str(draw.randrange(cases // 2)),
            view=draw.choice(["AP", "PA", None]),
        )
        for number in range(cases)
    ]


@pytest.mark.parametrize(
    ("affirming", "denying", "finding"),
    [
        ("Small left effusion.", "No pleural effusion.", "Pleural Effusion"),
        ("Small left effusion.", "There is no focal consolidation, effusion or pneumothorax.", "Pleural Effusion"),
        ("Small left effusion.", "Mild edema without pleural effusion.", "Pleural Effusion"),
        ("Left lower lobe consolidation.", "No focal airspace consolidation.", "Consolidation"),
        ("The heart is enlarged.", "Heart size is within normal limits.", "Cardiomegaly"),
        ("Bibasilar atelectasis.", "The lungs are clear.", "Atelectasis"),
        ("A 6 mm nodule in the left lung.", "No pulmonary nodules.", "Lung Lesion"),
    ],
)
def test_an_affirmation_and_an_outright_denial_make_a_pair(affirming, denying, finding):
    assert paired(entry(1, affirming), entry(2, denying)) == [(finding, "1", "2")]


@pytest.mark.parametrize(
    ("affirming", "other"),
    [
        ("Small left effusion.", "No large effusion."),
        ("Small left effusion.", "No left effusion."),
        ("Small left effusion.", "No effusion on the left."),
        ("Small left effusion.", "No definite pleural effusion."),
        ("Small left effusion.", "No large pneumothorax or effusion."),
        ("Small left effusion.", "No pericardial effusion."),
        ("Small left effusion.", "No change in the effusion."),
        ("Small left effusion.", "Mild cardiomegaly."),
        ("Small left effusion.", "No pleural effusion. Possible trace left effusion."),
        ("Small left effusion.", "No pleural effusion. Blunted left costophrenic angle."),
        ("Small pneumothorax.", "No hydropneumothorax."),
        ("Cardiomegaly.", "Heart size is at the upper limits of normal."),
        ("Cardiomegaly.", "The heart is not significantly enlarged."),
        ("Cardiomegaly.", "No atrial enlargement."),
        ("Bibasilar atelectasis.", "The upper lungs are clear."),
        ("Bibasilar atelectasis.", "Left basilar opacity. The lungs are clear."),
        ("Right upper lobe mass.", "No pulmonary nodules."),
        ("Patchy left lung opacity.", "No lung opacity. Possible atelectasis."),
        ("Left rib fracture.", "No displaced rib fracture."),
        ("Possible left effusion.", "No pleural effusion."),
        ("Left effusion. Possible right effusion.", "No pleural effusion."),
        ("Atelectasis or pneumonia.", "No pneumonia."),
        ("Left effusion. No pleural effusion.", "No pleural effusion."),
        ("Left lung nodule, likely a nipple shadow.", "No pulmonary nodules."),
        ("Left effusion " + "and left effusion " * 5000, "No pleural effusion."),
    ],
    ids=lambda text: text[:50],
)
def test_a_narrowed_hedged_or_contradicted_statement_makes_none(affirming, other):
    assert paired(entry(1, affirming), entry(2, other)) == []


def test_the_chosen_finding_of_a_case_is_never_absent_from_it():
    assert paired(entry(1, "Left effusion."), entry(2, "No effusion.", chosen="pleural effusion")) == []


def test_the_two_are_different_patients_however_the_id_is_spelt():
    assert paired(entry(1, "Left effusion.", "12"), entry(2, "No effusion.", "12.0")) == []


def test_a_patient_on_both_sides_joins_the_one_that_is_short():
    both = [entry(1, "Left effusion.", "a"), entry(2, "No effusion.", "a")]
    assert paired(*both, entry(3, "No effusion.", "b")) == [("Pleural Effusion", "1", "3")]
    assert paired(*both, entry(3, "Left effusion.", "b")) == [("Pleural Effusion", "3", "2")]


def test_the_view_is_matched_first_and_then_the_other_findings():
    present = entry(0, "Left effusion. Cardiomegaly. Edema.", view="AP")
    closest_first = [
        entry(1, "No effusion. Cardiomegaly. Edema.", view="ap"),
        entry(2, "No effusion. Cardiomegaly.", view="AP"),
        entry(3, "No effusion. Left rib fracture.", view="AP"),
        entry(4, "No effusion. Cardiomegaly. Edema.", view="PA"),
        entry(5, "No effusion. Edema.", view="PA"),
    ]
    for start in range(5):
        assert paired(present, *closest_first[start:]) == [("Pleural Effusion", "0", str(start + 1))]


@pytest.mark.parametrize("seed", range(10))
def test_any_set_is_paired_by_the_rules_and_as_fully_as_it_can_be(seed):
    entries = made_up(seed)
    pairs = pairs_of(entries)
    assert len({pair.id for pair in pairs}) == len(pairs)
    for finding, (affirming, denying, _) in WORDING.items():
        own = [pair for pair in pairs if pair.finding == finding]
        assert all(affirming in pair.present.case.report and denying in pair.absent.case.report for pair in own)
        patients = [side.case.patient_id for pair in own for side in (pair.present, pair.absent)]
        assert len(set(patients)) == len(patients)
        yes, no = ({case.patient_id for case, _ in entries if text in case.report} for text in (affirming, denying))
        assert len(own) == min(len(yes), len(no), len(yes | no) // 2)


def test_the_digest_ignores_order_and_image_paths_but_not_the_pairing():
    entries = made_up(0)
    digest = pairing_digest(pairs_of(entries))
    moved = [Entry(case, f"/elsewhere/{case.id}.png") for case, _ in reversed(entries)]
    assert pairing_digest(pairs_of(moved)) == digest
    one_view = [Entry(replace(case, view="PA"), None) for case, _ in entries]
    assert pairing_digest(pairs_of(one_view)) != digest


def test_the_pairing_stays_as_releases_have_pinned_it():
    assert pairing_digest(pairs_of(made_up(0))) == (
        "sha256:8b8049e78b47c0ecdfcd74d650ac10dcfaa9b6174c2249d865c373fad1a900d0"
    )


@pytest.mark.parametrize("finding", CHOOSABLE)
def test_the_two_texts_affirm_and_deny_the_finding(finding):
    texts = packaged_toml("loading/pairs.toml")["texts"]
    known = template_families()
    for phrase in packaged_toml("loading/pairs.toml")["phrases"][finding]:
        bare = phrase.removeprefix("a ")
        assert bare in lexicon_named().denials_of(finding)
        for affirming, denying in texts["any"] + texts.get(finding, []):
            assert denying in known
            assert label(filled(affirming.replace("{a finding}", phrase), bare))[finding] is Label.POSITIVE
            assert label(filled(denying, bare))[finding] is Label.NEGATIVE


def test_phrasings_vary_and_are_recorded():
    pairs = [pair for pair in pairs_of(made_up(0, 600)) if pair.finding == "Pneumothorax"]
    assert len({pair.template for pair in pairs}) == len(packaged_toml("loading/pairs.toml")["texts"]["any"])
    example = next(pair for pair in pairs if pair.template == "There is {a finding}. | There is no {finding}.")
    assert (example.text_present, example.text_absent) == ("There is a pneumothorax.", "There is no pneumothorax.")


def test_open_i_gives_400_pairs(shared):
    generate(shared / "data/openi/indiana_reports.csv", "set")
    catalog = read_catalog(Path("set"), shared / "data/openi/images")
    pairs = pairs_of([entry for entry in catalog.entries if entry.image])
    assert len(pairs) >= 400 and len(Counter(pair.finding for pair in pairs)) >= 10
    for pair in pairs:
        assert label(pair.present.case.report)[pair.finding] is Label.POSITIVE
        assert label(pair.absent.case.report).get(pair.finding, Label.NEGATIVE) is Label.NEGATIVE
