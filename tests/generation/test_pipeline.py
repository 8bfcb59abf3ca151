"""Steps 1 to 5, on made-up reports."""

import random
import re
from collections import Counter

import pytest

from cxr_align.builder.core.cases import Case
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.generation.audit import audit
from cxr_align.builder.generation.standardise import standardise
from cxr_align.builder.sources import Columns, read_source
from cxr_align.builder.text.capitals import as_text
from cxr_align.builder.text.mentions import labels_of
from cxr_align.builder.text.reading import sentences_of
from helpers import ROOT, outcome

HEART = {
    "The cardiomediastinal silhouette is normal.",
    "The cardiac silhouette is unremarkable.",
    "The heart size is normal.",
    "The cardiomediastinal silhouette is within normal limits.",
    "No cardiomegaly.",
}
OTHERS = {"No {finding} is seen.", "No {finding} is observed.", "There is no {finding}.", "No evidence of {finding}."}


def standardised(text):
    return as_text(standardise(sentences_of(text)), frozenset())


def cases_of(text, count=60):
    return [outcome(text, str(n)) for n in range(count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No effusion, small left pneumothorax.", "Pleural Effusion-, Pneumothorax+"),
        ("No pneumothorax, large effusion, or edema.", "Pneumothorax-, Pleural Effusion-, Edema-"),
        ("No effusion and the heart is enlarged.", "Pleural Effusion-, Cardiomegaly+"),
        ("There isn't any effusion.", "Pleural Effusion-"),
        ("Pneumothorax has been ruled out.", "Pneumothorax-"),
        ("Left effusion, pneumothorax is not seen.", "Pleural Effusion+, Pneumothorax-"),
        ("Consolidation, atelectasis, and edema have cleared.", "Consolidation-, Atelectasis-, Edema-"),
        ("Resolution of the effusion and new consolidation.", "Pleural Effusion-, Consolidation+"),
        ("The effusion has partially resolved.", "Pleural Effusion+"),
        ("Left base opacity, not seen on prior.", "Lung Opacity+"),
        ("No opacity to suggest pneumonia.", "Lung Opacity-, Pneumonia-"),
        ("No cavity to suggest. pneumonia.", "Pneumonia-"),
        ("Basal opacity, XXXX atelectasis.", "Lung Opacity+, Atelectasis?"),
        ("Probable edema with small effusions.", "Edema?, Pleural Effusion+"),
        ("Atelectasis/pneumonia at the left base.", "Atelectasis?, Pneumonia?"),
        ("Borderline heart size.", "Cardiomegaly?"),
        ("The heart is not enlarged.", "Cardiomegaly-"),
        ("Stable heart size, enlarged pulmonary arteries.", ""),
        ("Enlarged mediastinal lymph nodes.", ""),
        ("Thyroid nodule. Fractured sternotomy wire. Hip fracture.", ""),
        ("A nodule overlying the fifth rib.", "Lung Lesion+"),
        ("INDICATION: Effusion and edema.\nFINDINGS: Right rib fracture.", "Fracture+"),
        ("Evaluate for pneumonia.", ""),
        ("No sign of\nPneumothorax\nMild edema", "Pneumothorax-, Edema+"),
        ("Effusion: no\nEdema: mild", "Pleural Effusion-, Edema+"),
    ],
)
def test_labels(text, expected):
    labels = labels_of(sentences_of(text))
    assert ", ".join(name + " -?+"[status] for name, status in labels.items()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Stable moderate cardiomegaly with a new small left effusion, no pneumothorax or edema",
            "Moderate cardiomegaly. Small left pleural effusion. No pneumothorax. No pulmonary edema",
        ),
        ("Cardiac enlargement. The effusion has resolved.", "Cardiomegaly. No pleural effusion"),
        ("Heart size is mildly enlarged but stable.", "Mild cardiomegaly"),
        ("Edema has nearly resolved.", "Pulmonary edema"),
        ("No change in cardiomegaly, edema, or effusions.", "Cardiomegaly. Pulmonary edema. Pleural effusions"),
        ("The left effusion is larger than on the prior study.", "Left pleural effusion"),
        ("Compared to the study of ___, there is new right consolidation.", "Right consolidation"),
        ("Cardiomegaly. No new opacity. The mediastinum is stable.", "Cardiomegaly"),
        ("No left effusion or pneumothorax.", "No left pleural effusion. No left pneumothorax"),
        ("No pleural or pericardial effusion.", "No pleural or pericardial effusion"),
        ("Left effusion with adjacent atelectasis.", "Left pleural effusion. Left atelectasis"),
        ("Atelectasis and scarring in the left base.", "Atelectasis in the left base. Scarring in the left base"),
        ("Probable left midlung and left basilar atelectasis.", "Probable left midlung and left basilar atelectasis"),
        (
            "Cardiac and mediastinal contours are normal.",
            "Cardiac contours are normal. Mediastinal contours are normal",
        ),
        ("Bones are without acute abnormality.", "Bones are without acute abnormality"),
        ("A nodule without calcification.", "Nodule without calcification"),
        ("Left base opacity. This may be pneumonia.", "Left base opacity, which may be pneumonia"),
        ("Right base atelectasis, otherwise lungs clear.", "Right base atelectasis"),
        ("Pneumothorax: no. Edema: mild. HEART: Enlarged.", "No pneumothorax. Mild pulmonary edema. Cardiomegaly"),
        ("Cardiomegaly. Hiatal hernia. Thymoma. Recommend CT.", "Cardiomegaly. Hiatal hernia. Thymoma"),
        ("1. Small effusion. 2. Small left effusion. 3. XXXX are intact.", "Small left pleural effusion"),
        ("XXXX basilar atelectasis. No XXXX of effusion.", "Basilar atelectasis. No pleural effusion"),
        ("Left opacity, not well seen on the prior exam.", "Left opacity"),
        ("Calcified hilar lymph XXXX. Edema, as detailed above.", "Calcified hilar lymph nodes. Pulmonary edema"),
        ("A dense nodule, although not a calcified one.", "Dense nodule"),
        ("Left nodule, unchanged appearance from the prior exam 3 years ago.", "Left nodule"),
        ("Blunted costophrenic XXXX XXXX represent fluid.", "Blunted costophrenic region may represent fluid"),
        ("Left nodule, for which follow-up is recommended.", "Left nodule"),
        ("Lingular opacity. Without prior films, this may be a scar.", "Lingular opacity, which may be a scar"),
        ("Left basilar atelectasis and perihilar opacities.", "Left basilar atelectasis. Perihilar opacities"),
        ("Unchanged upper mediastinal contour with calcified aorta.", "Calcified aorta"),
        ("Improving lung volumes with left atelectasis.", "Left atelectasis"),
        ("Heart mildly enlarged, hilar contours appear similar to prior, left PICC.", "Mild cardiomegaly. Left PICC"),
        ("Focally increased interstitial opacity.", "Focal interstitial opacity"),
        ("Persistent or recurrent right pneumonia.", "Right pneumonia"),
        ("No consolidation the lungs are hypoinflated.", "No consolidation. The lungs are hypoinflated"),
        ("Lingular atelectasis otherwise negative for consolidation.", "Lingular atelectasis"),
        ("Hilar haziness, XXXX edema.", "Hilar haziness, likely edema"),
        ("Left cervical rib. Again seen is an enthesophyte.", "Left cervical rib. Enthesophyte"),
        ("A 13 - 14 mm left nodule.", "13-14 mm left nodule"),
        ("No effusion, though the left sulcus is excluded from the image.", "No pleural effusion"),
        ("Edema in a patient with a prosthetic aortic valve.", "Pulmonary edema. Prosthetic aortic valve"),
        (
            "Low lung volumes, otherwise clear. Emphysema, however no effusion.",
            "Low lung volumes. Emphysema. No pleural effusion",
        ),
        ("A left nodule suggest old granulomatous disease.", "Left nodule suggests old granulomatous disease"),
        ("Left pacemaker with leads overlie the right atrium.", "Left pacemaker with leads overlying the right atrium"),
        ("Left central catheter in unchanged position.", "Left central catheter"),
        ("Degenerative changes of the XXXX bilaterally.", "Degenerative changes bilaterally"),
        ("Decreased vascular markings. No demonstration of a nodule.", "Sparse vascular markings. No nodule"),
        ("Left nodule noted on recent PA chest radiograph. Edema.", "Left nodule. Pulmonary edema"),
        ("Pneumothorax? No. Effusion? Yes.", "No pneumothorax. Pleural effusion"),
    ],
)
def test_standardising(text, expected):
    assert standardised(text) == f"{expected}."
    assert standardised(expected) == f"{expected}."


@pytest.mark.parametrize("line", (ROOT / "tests/follow_ups.txt").read_text().splitlines()[1:], ids=lambda at: at[:40])
def test_a_follow_up_says_only_what_the_image_shows_now(line):
    text, expected = line.split(" => ")
    assert (standardised(text) or "-") == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" ", "empty report"),
        ("NA", "too short to label"),
        ("Clear lungs. No effusion.", "no positive finding"),
        ("Right PICC in place.", "no positive finding"),
        ("Possible pneumonia.", "only uncertain findings"),
        ("Moderate right pleural effusion has been drained.", "only uncertain findings"),
        ("The large left effusion has been reduced to a small volume.", "a finding can't be restated faithfully"),
        ("Heart size is normal. Cardiomegaly.", "the report contradicts itself"),
        ("No effusion. Small effusion.", "the report contradicts itself"),
        ("There is pneumothorax. No acute disease.", "the report contradicts itself"),
        ("Normal heart size, the typical findings of pulmonary edema.", "a finding can't be restated faithfully"),
        ("Consolidation is seen on CT.", "a finding can't be restated faithfully"),
        ("CT shows a nodule.", "a finding can't be restated faithfully"),
        ("Basal opacity, likely a nipple shadow.", "no finding can be omitted and negated cleanly"),
        ("The nodule is not well-seen.", "no finding can be omitted and negated cleanly"),
        ("Calcified nodule. Granuloma.", "no finding can be omitted and negated cleanly"),
        ("Cardiomegaly. " * 2000, "report longer than 20000 characters"),
        ("Cardiomegaly and " * 100, "sentence longer than 1000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_reasons_for_leaving_out(text, reason):
    assert outcome(text).reason == reason


@pytest.mark.parametrize(
    ("text", "templates"),
    [
        ("Cardiomegaly. No effusion.", HEART),
        ("Cardiomegaly. Tortuous aorta.", {text for text in HEART if "cardiomediastinal" not in text}),
        ("Widened mediastinum. No effusion.", {text for text in HEART if "cardiomediastinal" in text}),
        ("Small effusion. No edema.", OTHERS),
    ],
)
def test_the_published_templates_word_for_word(text, templates):
    cases = cases_of(text)
    assert {case.template for case in cases} == templates
    assert all(case.template.format(finding="pleural effusion") in case.negation for case in cases)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("Apical pleural thickening.", "pleural thickening"),
        ("Left lung mass.", "lung mass"),
        ("Lingular nodule.", "pulmonary nodule"),
    ],
)
def test_the_negation_names_what_the_report_affirmed(text, phrase):
    case = outcome(text)
    assert (case.omitted, case.location) == ("", "end")
    assert case.negation == case.template.format(finding=phrase)


def test_location_is_where_the_sentence_stands():
    seen = Counter()
    for case in cases_of("Small effusion. No edema. No fracture. Scoliosis.", 300):
        index = next(i for i, sentence in enumerate(split_sentences(case.negation)) if "effusion" in sentence)
        assert case.location == ("beginning", "middle", "middle", "end")[index]
        seen[case.location] += 1
    assert all(70 < times < 130 for times in seen.values()) and len(seen) == 3
    assert {case.location for case in cases_of("Small effusion. No edema.")} == {"beginning", "end"}


@pytest.mark.parametrize(
    ("text", "remains"),
    [
        ("Cardiomegaly is marked. The cardiac outline is wide. Scoliosis.", {"Cardiomegaly": "Scoliosis."}),
        (
            "Cardiomegaly. Wide mediastinum. Scoliosis.",
            dict.fromkeys(["Cardiomegaly", "Enlarged Cardiomediastinum"], "Scoliosis."),
        ),
        (
            "Left opacity. Right atelectasis. Scoliosis.",
            {"Lung Opacity": "Scoliosis.", "Atelectasis": "Left opacity. Scoliosis."},
        ),
        ("Left opacity. Right atelectasis.", {"Atelectasis": "Left opacity."}),
        ("Cardiomegaly with enlarged right atrium. Scoliosis.", {"Cardiomegaly": "Scoliosis."}),
        ("Edema. Vascular congestion. Scoliosis.", {"Edema": "Scoliosis."}),
        ("Left effusion. Blunted left sulcus. No right effusion. Scoliosis.", {"Pleural Effusion": "Scoliosis."}),
        ("Opacity, likely an effusion. Cardiomegaly.", {"Cardiomegaly": "Opacity, likely a pleural effusion."}),
    ],
)
def test_omission_leaves_nothing_that_implies_the_finding_and_takes_nothing_else(text, remains):
    assert {(case.chosen, case.omitted) for case in cases_of(text)} == set(remains.items())


def test_the_seed_changes_the_choices():
    text = "Small effusion. Cardiomegaly. Rib fracture."
    assert len({outcome(text, seed=seed).negation for seed in range(20)}) > 10


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_words_gives_a_sound_case_or_a_reason(seed):
    chance = random.Random(seed)
    reports = read_source(ROOT / "builder/demo/reports.csv", Columns()).reports
    sentences = [sentence for report in reports for sentence in split_sentences(report.text)]
    words = [*" ".join(sentences).split(), "(", ")", "\n", "µ", "{finding}", "\\1", ";", "/", ":", "İ"]
    kept = 0
    for number in range(300):
        parts = [*chance.sample(sentences, 3), " ".join(chance.choices(words, k=chance.randrange(12)))]
        case = outcome(" ".join(chance.sample(parts, 4)), str(number), seed)
        if isinstance(case, Case):
            kept += 1
            assert audit(case) == []
            assert not re.search(r"(?i)xxxx|___|\b(stable|unchanged|prior|previous|interval)\b", case.report)
            assert set(split_sentences(case.omitted)) < set(split_sentences(case.report))
        else:
            assert case.reason
    assert kept > 75


@pytest.mark.parametrize("words", ["silhouettes the ", "lobar left ", "prior CT scan ", "clear lungs ", "size and "])
def test_a_run_of_words_that_several_lists_share_is_read_to_its_end(words):
    """A pattern that tried each such word both ways would not finish."""
    for opening in ("Heart ", "No edema or ", "Cardiomegaly with ", "Nodule since "):
        assert outcome(f"{opening}{words * 35}zzz. Small effusion.").id == "1"


@pytest.mark.parametrize("seed", range(3))
def test_standardising_twice_is_the_same_as_once(seed):
    chance = random.Random(seed)
    reports = read_source(ROOT / "builder/demo/reports.csv", Columns()).reports
    sentences = [sentence for report in reports for sentence in split_sentences(report.text)]
    words = " ".join(sentences).split()
    texts = [
        " ".join([*chance.sample(sentences, 3), *chance.choices(words, k=chance.randrange(6))]) for _ in range(200)
    ]
    once = [case.report for case in map(outcome, texts) if isinstance(case, Case)]
    assert len(once) > 50
    assert [getattr(outcome(text), "report", None) for text in once] == once
