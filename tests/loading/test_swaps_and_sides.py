"""The mirrored configs whose two texts have the same words, and their control."""

import random
from collections import Counter
from pathlib import Path

import pytest

import cxr_align
from cxr_align import CxrAlignError
from cxr_align.builder.core.cases import Case
from cxr_align.builder.core.findings import CHOOSABLE, family
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.files.packaged import packaged_toml
from cxr_align.builder.loading import matching
from cxr_align.builder.loading.catalog import Entry, read_catalog
from cxr_align.builder.loading.matching import Pool
from cxr_align.builder.loading.pairs import pairing_digest, sides_of, swap_controls_of, swaps_of
from cxr_align.builder.loading.stances import Stance
from cxr_align.builder.text.write.templates import template_families
from helpers import dicom_id, flat, load, official_split, write_set

WORDING = packaged_toml("loading/pairs.toml")
SUBJECTS = [(finding, phrase.removeprefix("a ")) for finding, own in WORDING["phrases"].items() for phrase in own]
HEART, EFFUSION = "Cardiomegaly. No pleural effusion.", "Left pleural effusion. The heart size is normal."


def entry(case_id, report="", patient=None, view=None):
    return Entry(Case(str(case_id), "mine", report, "Pleural Other", "end", "", "No.", None, patient, None, view), None)


def couples(pairs):
    return [{pair.present.case.id, pair.absent.case.id} for pair in pairs]


def made_up(monkeypatch, seed, count=400):
    """Entries whose stances are drawn, and those stances by id."""
    draw, stances = random.Random(seed), {}
    for number in range(count):
        subjects = draw.sample(SUBJECTS, 6)
        affirmed = frozenset(subjects[:2])
        positive = frozenset(finding for finding, _ in affirmed)
        denied = frozenset(subject for subject in subjects if subject[0] not in positive)
        one_sided = frozenset({(subjects[0], draw.choice(["left", "right"]))})
        stances[str(number)] = Stance(affirmed, denied, positive, one_sided)
    monkeypatch.setattr(matching, "stance_of", lambda case: stances[case.id])
    views = ["AP", "PA", None]
    return [entry(n, patient=str(draw.randrange(count * 3 // 4)), view=draw.choice(views)) for n in stances], stances


def claims(text, words):
    """What each sentence says, in order: which of `words` it names, and whether it affirms that."""
    return [
        (max((word for word in words if word in sentence), key=len), "no" not in sentence.split())
        for sentence in split_sentences(text.lower())
    ]


def assert_mirrored(pair):
    assert Counter(pair.text_present.split()) == Counter(pair.text_absent.split())
    assert pair.text_present != pair.text_absent
    assert pair.template.split(" | ")[1] in template_families()


@pytest.mark.parametrize("seed", range(4))
def test_each_text_of_a_swap_is_true_of_its_own_image_alone(monkeypatch, seed):
    entries, stances = made_up(monkeypatch, seed)
    swaps, controls = swaps_of(Pool(entries)), swap_controls_of(Pool(entries))
    findings = {phrase: finding for finding, phrase in SUBJECTS}
    patients = [side.case.patient_id for swap in swaps for side in (swap.present, swap.absent)]
    assert len(set(patients)) == len(patients) > 200 and len({swap.id for swap in swaps}) == len(swaps)
    for swap, control in zip(swaps, controls, strict=True):
        assert_mirrored(swap)
        assert swap.other_finding not in family(swap.finding)
        assert control._replace(text_present=swap.text_present, text_absent=swap.text_absent) == swap
        for side, finding in (("present", swap.finding), ("absent", swap.other_finding)):
            stance, text = stances[getattr(swap, side).case.id], getattr(swap, f"text_{side}")
            for phrase, is_affirmed in claims(text, findings):
                assert (findings[phrase], phrase) in (stance.affirmed if is_affirmed else stance.denied)
                assert (findings[phrase] == finding) == is_affirmed
            assert getattr(control, f"text_{side}") in split_sentences(text)
            assert claims(getattr(control, f"text_{side}"), findings)[0][1]
        assert not any(
            f"{verb} {noun}" in swap.text_present for verb in ("is", "shows") for noun in ("fract", "lung m")
        )


@pytest.mark.parametrize("seed", range(4))
def test_each_text_of_sides_puts_the_finding_where_its_own_image_has_it(monkeypatch, seed):
    entries, stances = made_up(monkeypatch, seed)
    pairs = sides_of(Pool(entries))
    assert {pair.finding for pair in pairs} == set(CHOOSABLE) - {"Edema", *family("Cardiomegaly")}
    used = [(pair.finding, side.case.patient_id) for pair in pairs for side in (pair.present, pair.absent)]
    assert len(set(used)) == len(used)
    for pair in pairs:
        assert_mirrored(pair)
        for (case, _), text, side in (
            (pair.present, pair.text_present, "left"),
            (pair.absent, pair.text_absent, "right"),
        ):
            [((finding, phrase), known)] = stances[case.id].one_sided
            assert (finding, known) == (pair.finding, side) and text.count(phrase) == 2
            assert dict(claims(text, ["left", "right"])) == {"left": side == "left", "right": side == "right"}


@pytest.mark.parametrize("pair_up", [swaps_of, sides_of])
def test_phrasings_and_orders_are_drawn_from_the_ids_alone(monkeypatch, pair_up):
    entries, _ = made_up(monkeypatch, 0, 1200)
    pairs = pair_up(Pool(entries))
    assert len({pair.template for pair in pairs}) == len(WORDING["texts"]["swapped"])
    denials_first = sum("no" in split_sentences(pair.text_present.lower())[0].split() for pair in pairs)
    assert denials_first / len(pairs) == pytest.approx(0.5, abs=0.08)
    moved = [Entry(case, f"/elsewhere/{case.id}.png") for case, _ in reversed(entries)]
    assert pairing_digest(pair_up(Pool(moved))) == pairing_digest(pairs)


def test_a_swap_needs_an_outright_denial_on_both_sides():
    assert couples(swaps_of(Pool([entry(1, HEART), entry(2, EFFUSION)]))) == [{"1", "2"}]
    for other in ("Left pleural effusion.", "Left pleural effusion. Borderline cardiomegaly."):
        assert swaps_of(Pool([entry(1, HEART), entry(2, other)])) == []
    for other in ("Cardiomegaly. No large effusion.", "Cardiomegaly. No left effusion."):
        assert swaps_of(Pool([entry(1, other), entry(2, EFFUSION)])) == []
    assert swaps_of(Pool([entry(1, HEART, "same"), entry(2, EFFUSION, "same")])) == []


def test_a_swap_matches_the_view_first_and_then_the_other_findings():
    closest_first = [
        entry(1, f"{EFFUSION} Left rib fracture.", view="AP"),
        entry(2, EFFUSION, view="AP"),
        entry(3, f"{EFFUSION} Left rib fracture.", view="PA"),
    ]
    for start in range(3):
        pool = Pool([entry(0, f"{HEART} Left rib fracture.", view="AP"), *closest_first[start:]])
        assert couples(swaps_of(pool)) == [{"0", str(start + 1)}]


def as_published(reports):
    fields = {"chosen": "Pleural Other", "location": "end", "omitted": "", "negation": "No pleural thickening."}
    write_set("set", {dicom_id(n): fields | {"report": report} for n, report in enumerate(reports)})
    return flat(count=len(reports))


def test_the_published_json_gives_swaps_within_each_split():
    images = as_published([(HEART, EFFUSION)[n // 6 % 2] for n in range(24)])
    splits = {dicom_id(n): official_split(n).replace("validate", "validation") for n in range(24)}
    swaps, controls = (load(config, image_dir=images) for config in ("swaps", "swaps_control"))
    assert swaps.num_rows == {"train": 2, "validation": 2, "test": 2}  # four patients in each
    assert set(swaps["test"].features) == {"other_finding", *load("pairs", image_dir=images)["test"].features}
    for name, split in swaps.items():
        assert list(split) == list(load("swaps", image_dir=images, streaming=True, split=name))
        for row, control in zip(split, controls[name], strict=True):
            assert splits[row["id_present"]] == splits[row["id_absent"]] == name
            assert {split.features["finding"].int2str(row[key]) for key in ("finding", "other_finding")} == {
                "Cardiomegaly",
                "Pleural Effusion",
            }
            assert {key for key in row if row[key] != control[key]} == {"text_present", "text_absent"}


@pytest.mark.parametrize("config", ["swaps", "swaps_control", "sides"])
def test_a_set_without_any_says_what_it_lacks(config):
    with pytest.raises(CxrAlignError, match=f"gives no {config}. A pair needs two patients of one split"):
        load(config, image_dir=as_published([HEART] * 4))


@pytest.mark.slow
def test_open_i_gives_60_swaps(shared):
    cxr_align.generate(shared / "data/openi/indiana_reports.csv", "set")
    catalog = read_catalog(Path("set"), shared / "data/openi/images")
    swaps = swaps_of(Pool([entry for entry in catalog.entries if entry.image]))
    assert len(swaps) >= 60
    for swap in swaps:
        assert_mirrored(swap)
