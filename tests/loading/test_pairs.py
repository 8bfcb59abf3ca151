"""Who is paired with whom in the mirrored configs, and on which texts."""

import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pytest

import cxr_align
from cxr_align import CxrAlignError
from cxr_align.builder.core.cases import Case, with_facts
from cxr_align.builder.core.facts import Claim, Facts, Presence, parse_facts
from cxr_align.builder.core.findings import CHOOSABLE, family
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.files.packaged import packaged_toml
from cxr_align.builder.loading.catalog import Entry, read_catalog
from cxr_align.builder.loading.configs import MIRRORED
from cxr_align.builder.loading.matching import SUBJECTS, Pool
from cxr_align.builder.loading.pairs import denials_of, pairing_digest, pairs_of, sides_of, swap_controls_of, swaps_of
from cxr_align.builder.text import facts as facts_module
from cxr_align.builder.text.write.phrasings import FRAMES
from cxr_align.builder.text.write.templates import template_families
from helpers import ROOT, dicom_id, flat, load, official_split, write_set

FINDING = {subject: finding for finding, own in SUBJECTS.items() for subject in own}
OWN_FRAMES = packaged_toml("loading/pairs.toml")["frames"]
ALL_FRAMES = list(chain(*OWN_FRAMES.values()))
HEART, EFFUSION = "Cardiomegaly. No pleural effusion.", "Left pleural effusion. The heart size is normal."
STORED = ROOT / "tests/formats/paired-set-v2"


def entry(case_id, report="", patient=None, view=None, chosen="Pleural Other", facts=None):
    case = Case(str(case_id), "mine", report, chosen, "end", "", "No.", patient_id=patient, view=view)
    return Entry(with_facts(case, parse_facts(str(facts))) if facts else case, None)


def paired(*entries):
    return [(pair.finding, pair.present.case.id, pair.absent.case.id) for pair in pairs_of(Pool(entries))]


def couples(pair_up, *entries):
    return [{pair.present.case.id, pair.absent.case.id} for pair in pair_up(Pool(entries))]


def made_up(seed, count=400):
    draw, entries = random.Random(seed), []
    for number in range(count):
        one, other, *rest = draw.sample(list(FINDING), 9)
        sided = Presence(draw.choice(["left", "right"]), other_side=draw.choice(["denied", "denied", "unmentioned"]))
        facts = Facts({one: sided, other: Presence()}, frozenset(rest[:4]), frozenset(rest[4:]))
        patient, view = str(draw.randrange(count * 3 // 4)), draw.choice(["AP", "PA", None])
        entries.append(entry(number, patient=patient, view=view, facts=facts))
    return entries


def claims(text):
    """What a text of swaps or sides says."""
    return [
        Claim(
            max((subject for subject in FINDING if subject in sentence), key=len),
            "no" not in sentence.split(),
            next((side for side in ("left", "right") if side in sentence), None),
        )
        for sentence in split_sentences(text.lower())
    ]


def patients(pairs):
    return [side.case.patient_id for pair in pairs for side in (pair.present, pair.absent)]


@pytest.mark.parametrize(
    ("affirming", "denying", "finding"),
    [
        ("Small left effusion.", "No pleural effusion.", "Pleural Effusion"),
        ("Small left effusion.", "There is no focal consolidation, effusion or pneumothorax.", "Pleural Effusion"),
        ("Small left effusion.", "Mild edema without pleural effusion.", "Pleural Effusion"),
        ("The heart is enlarged.", "Heart size is within normal limits.", "Cardiomegaly"),
        ("A 6 mm nodule in the left lung.", "No pulmonary nodules.", "Lung Lesion"),
    ],
)
def test_texts_without_facts_are_read_and_an_outright_denial_makes_a_pair(affirming, denying, finding):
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


def test_stored_facts_count_until_the_text_is_edited():
    present, doubted = entry(1, "Left effusion."), entry(2, "No effusion.", facts="present: cardiomegaly")
    assert paired(present, doubted) == []
    denied = entry(2, "Words that only the set's own lexicon has.", facts="denied: pleural effusion")
    assert paired(present, denied) == [("Pleural Effusion", "1", "2")]
    assert paired(present, Entry(replace(denied.case, report="Possible effusion."), None)) == []


def test_the_two_are_different_patients_however_the_id_is_spelt():
    assert paired(entry(1, "Left effusion.", "12"), entry(2, "No effusion.", "12.0")) == []


def test_a_patient_on_both_sides_joins_the_one_that_is_short():
    both = [entry(1, "Left effusion.", "a"), entry(2, "No effusion.", "a")]
    assert paired(*both, entry(3, "No effusion.", "b")) == [("Pleural Effusion", "1", "3")]
    assert paired(*both, entry(3, "Left effusion.", "b")) == [("Pleural Effusion", "3", "2")]


def test_the_view_is_matched_first_and_then_the_other_findings():
    present = entry(0, view="AP", facts="present: pleural effusion, cardiomegaly, pneumothorax")
    closest_first = [
        entry(number, view=view, facts=f"present: {others}; denied: pleural effusion")
        for number, (view, others) in enumerate(
            [
                ("ap", "cardiomegaly, pneumothorax"),
                ("AP", "cardiomegaly"),
                ("AP", "fracture"),
                ("PA", "cardiomegaly, pneumothorax"),
                ("PA", "pneumothorax"),
            ],
            start=1,
        )
    ]
    for start in range(5):
        assert paired(present, *closest_first[start:]) == [("Pleural Effusion", "0", str(start + 1))]


@pytest.mark.parametrize("seed", range(5))
def test_any_set_is_paired_by_the_rules_and_as_fully_as_it_can_be(seed):
    entries = made_up(seed, 40 * 2**seed)
    pairs = pairs_of(Pool(entries))
    assert sorted({pair.id for pair in pairs}) == [pair.id for pair in pairs]
    for finding, (subject, *others) in SUBJECTS.items():
        own = [pair for pair in pairs if pair.finding == finding]
        assert len(set(patients(own))) == 2 * len(own)
        if not others:
            assert all(subject in p.present.case.facts.present and subject in p.absent.case.facts.denied for p in own)
            yes = {case.patient_id for case, _ in entries if subject in case.facts.present}
            no = {case.patient_id for case, _ in entries if subject in case.facts.denied}
            assert len(own) == min(len(yes), len(no), len(yes | no) // 2)


@pytest.mark.parametrize("pair_up", [swaps_of, swap_controls_of, denials_of, sides_of])
@pytest.mark.parametrize("seed", range(2))
def test_each_text_is_true_of_its_own_image_and_false_of_the_other(pair_up, seed):
    pairs = pair_up(Pool(made_up(seed)))
    assert len({pair.id for pair in pairs}) == len(pairs) > 50
    for pair in pairs:
        texts, facts = (pair.text_present, pair.text_absent), (pair.present.case.facts, pair.absent.case.facts)
        assert [own.truth_of_all(claims(text)) for own in facts for text in texts] == [True, False, False, True]
        if pair_up in (swaps_of, sides_of):
            assert Counter(pair.text_present.split()) == Counter(pair.text_absent.split())
        assert not any(f"{verb} {noun}" in texts[0] for verb in ("is", "shows") for noun in ("fract", "lung m"))


def test_a_swap_is_its_control_and_its_denial_together():
    pool = Pool(made_up(0))
    swaps = swaps_of(pool)
    assert len(set(patients(swaps))) == 2 * len(swaps) > 200
    for swap, control, denial in zip(swaps, swap_controls_of(pool), denials_of(pool), strict=True):
        assert swap.other_finding not in family(swap.finding)
        for part in (control, denial):
            assert part._replace(text_present=swap.text_present, text_absent=swap.text_absent) == swap
        assert set(split_sentences(swap.text_present)) == {control.text_present, denial.text_present}
        [affirmed], [denied] = claims(control.text_present), claims(denial.text_present)
        assert (FINDING[affirmed.subject], affirmed.is_affirmed) == (swap.finding, True)
        assert (FINDING[denied.subject], denied.is_affirmed) == (swap.other_finding, False)


def test_sides_has_the_left_first_and_needs_the_other_side_denied():
    pairs = sides_of(Pool(made_up(0)))
    assert {pair.finding for pair in pairs} == set(CHOOSABLE) - {"Edema", *family("Cardiomegaly")}
    for pair in pairs:
        subject = claims(pair.text_present)[0].subject
        assert pair.present.case.facts.present[subject] == Presence("left", other_side="denied")


def test_a_swap_needs_an_outright_denial_on_both_sides():
    assert couples(swaps_of, entry(1, HEART), entry(2, EFFUSION)) == [{"1", "2"}]
    for other in ("Left pleural effusion.", "Left pleural effusion. Borderline cardiomegaly."):
        assert not couples(swaps_of, entry(1, HEART), entry(2, other))
    assert not couples(swaps_of, entry(1, HEART, "same"), entry(2, EFFUSION, "same"))


@pytest.mark.parametrize("pair_up", [pairs_of, swaps_of, sides_of])
def test_phrasings_and_orders_are_drawn_from_the_ids_alone(pair_up):
    entries = made_up(0, 1200)
    pairs = pair_up(Pool(entries))
    frames = ALL_FRAMES if pair_up is pairs_of else OWN_FRAMES["swapped"]
    assert {pair.template for pair in pairs} == set(map(" | ".join, frames))
    if pair_up is not pairs_of:
        affirmed_first = sum(claims(pair.text_present)[0].is_affirmed for pair in pairs)
        assert affirmed_first / len(pairs) == pytest.approx(0.5, abs=0.08)
    moved = [Entry(case, f"/elsewhere/{case.id}.png") for case, _ in reversed(entries)]
    assert pairing_digest(pair_up(Pool(moved))) == pairing_digest(pairs)
    one_view = [Entry(replace(case, view="PA"), None) for case, _ in entries]
    assert pairing_digest(pair_up(Pool(one_view))) != pairing_digest(pairs)


def test_the_texts_of_pairs_read_as_affirming_and_denying_the_finding():
    for pair in {(pair.text_present, pair.text_absent): pair for pair in pairs_of(Pool(made_up(0, 1200)))}.values():
        assert pair.finding in [
            found[0]
            for found in paired(entry(1, pair.text_present, chosen="?"), entry(2, pair.text_absent, chosen="?"))
        ], pair[-3:]


def test_every_denying_frame_has_a_family_and_none_is_held_out_from_training():
    assert all(denying in template_families() for _, denying in ALL_FRAMES)
    assert not {text for frame in FRAMES if frame.held_out for text in frame[:2]} & set(chain(*ALL_FRAMES))


@pytest.mark.parametrize("config", MIRRORED)
def test_a_stored_set_gives_the_pairs_that_it_first_gave_without_being_read(config, monkeypatch):
    monkeypatch.setattr(facts_module, "facts_in_text", None)
    rows = load(config, STORED, missing_images="keep", streaming=True, split="test")
    columns = ("id", "id_absent", "template", "text_present", "text_absent")
    assert ["\t".join(map(row.get, columns)) for row in rows] == json.loads((STORED / "pairs.json").read_text())[config]


def as_published(reports):
    fields = {"chosen": "Pleural Other", "location": "end", "omitted": "", "negation": "No pleural thickening."}
    write_set("set", {dicom_id(n): fields | {"report": report} for n, report in enumerate(reports)})
    return flat(count=len(reports))


def test_the_published_json_gives_swaps_within_each_split():
    images = as_published([(HEART, EFFUSION)[n // 6 % 2] for n in range(24)])
    splits = {dicom_id(n): official_split(n).replace("validate", "validation") for n in range(24)}
    swaps, denials = (load(config, image_dir=images) for config in ("swaps", "denials"))
    assert swaps.num_rows == {"train": 2, "validation": 2, "test": 2}  # four patients in each
    for name, split in swaps.items():
        assert list(split) == list(load("swaps", image_dir=images, streaming=True, split=name))
        for row, denial in zip(split, denials[name], strict=True):
            assert splits[row["id_present"]] == splits[row["id_absent"]] == name
            assert {row["finding"], row["other_finding"]} == {1, 9}
            assert parse_facts(row["facts_present"]).truth_of_all(claims(row["text_present"]))
            assert {key for key in row if row[key] != denial[key]} == {"text_present", "text_absent"}


def test_cached_streamed_and_parallel_loads_of_pairs_agree_and_an_edit_shows():
    def pairs(**arguments):
        return list(load("pairs", "copy", missing_images="keep", split="test", **arguments))

    file = shutil.copytree(STORED, Path("copy")) / "cxr-align.json"
    before = pairs()
    assert before == pairs(streaming=True) == pairs(num_proc=2, cache_dir="other")
    file.write_text(file.read_text().replace('"AP"', '"PA"'))
    assert before != pairs() == pairs(streaming=True)


@pytest.mark.parametrize("config", ["swaps", "denials", "sides"])
def test_a_set_without_any_says_what_it_lacks(config):
    with pytest.raises(CxrAlignError, match=f"gives no {config}. A pair needs two patients of one split"):
        load(config, image_dir=as_published([HEART] * 4))


@pytest.mark.slow
def test_open_i_gives_400_pairs_and_60_swaps(shared):
    cxr_align.generate(shared / "data/openi/indiana_reports.csv", "set")
    pool = Pool([entry for entry in read_catalog(Path("set"), shared / "data/openi/images").entries if entry.image])
    assert len(pairs_of(pool)) >= 400 and len({pair.finding for pair in pairs_of(pool)}) >= 10
    assert len(swaps_of(pool)) >= 60
