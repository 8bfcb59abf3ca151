"""Choosing, omitting and negating, on made-up reports."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from cxr_align import CxrAlignError, negate
from cxr_align.builder.core.cases import with_facts
from cxr_align.builder.core.facts import parse_facts
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.files.packaged import packaged_toml
from cxr_align.builder.generation.audit import audit
from cxr_align.builder.text.lexicon import lexicon_named
from helpers import outcome

HEART = {
    "The cardiomediastinal silhouette is normal.",
    "The cardiac silhouette is unremarkable.",
    "The heart size is normal.",
    "The cardiomediastinal silhouette is within normal limits.",
    "No cardiomegaly.",
}
OTHERS = {"No {finding} is seen.", "No {finding} is observed.", "There is no {finding}.", "No evidence of {finding}."}
UNREAD = "a clause that may bear on a finding can't be read"
TANGLED = "no finding can be omitted and negated cleanly"


def cases_of(text, count=60, **options):
    return [outcome(text, str(n), **options) for n in range(count)]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" ", "empty report"),
        ("NA", "too short to label"),
        ("Clear lungs. No effusion.", "no positive finding"),
        ("Right PICC in place.", "no positive finding"),
        ("Calcified nodule.", "no positive finding"),
        ("Hiatal hernia.", "only findings beyond CheXpert's 14"),
        ("Possible pneumonia.", "only uncertain findings"),
        ("Basal opacity, likely a nipple shadow.", UNREAD),
        ("Consolidation is seen on CT.", UNREAD),
        ("Noâ pneumothorax.", "too few known words for an English chest X-ray report"),
        ("Heart size is normal. Cardiomegaly.", "the report contradicts itself"),
        ("No effusion. Small effusion.", "the report contradicts itself"),
        ("There is pneumothorax. No acute disease.", "the report contradicts itself"),
        ("Left nodule. Calcified granuloma.", TANGLED),
        ("Left atrial enlargement.", TANGLED),
        ("Left base opacity. Right hilar mass.", TANGLED),
        ("Left base opacity, likely an effusion.", TANGLED),
        ("Left base opacity, likely effusion and atelectasis.", TANGLED),
        ("Left upper lobe nodule, likely a granuloma.", TANGLED),
        ("Left upper lobe opacity, likely old granulomatous disease.", TANGLED),
        ("Retrosternal density may be due to a pectus deformity.", UNREAD),
        ("Complete opacification of the right hemithorax.", TANGLED),
        (
            "FINAL ADDENDUM\nThe effusion is on the right.\nFINAL REPORT\nLeft effusion.",
            "an addendum speaks of findings",
        ),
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


@pytest.mark.parametrize("templates", ["standard", "diverse", "mine.txt"])
@pytest.mark.parametrize(
    ("affirmed", "denied"),
    [("Small effusion.", "No effusion. The pleura is normal."), ("Cardiomegaly.", "Heart and mediastinum are normal.")],
)
def test_true_and_inserted_denials_have_one_voice(tmp_path, templates, affirmed, denied):
    (tmp_path / "mine.txt").write_text("{finding} is absent.\nWe see no {finding}.\n")
    count = 150 if templates == "mine.txt" else 800
    inserted = Counter(case.negation for case in cases_of(affirmed, count, templates=templates))
    cases = cases_of(f"{denied} Left rib fracture.", count, templates=templates)
    true = Counter(split_sentences(case.report)[0] for case in cases)
    assert true.keys() == inserted.keys() and len(true) > 1
    assert max(abs(true[text] - inserted[text]) for text in true) < 2.5 * count**0.5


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
        ("Left opacity. Right atelectasis. Scoliosis.", {"Atelectasis": "Left lung opacity. Scoliosis."}),
        ("Left opacity. Possible atelectasis. Scoliosis.", {"Lung Opacity": "Scoliosis."}),
        ("Left opacity. Cardiomegaly.", {"Cardiomegaly": "Left lung opacity."}),
        ("Cardiomegaly with enlarged right atrium. Scoliosis.", {"Cardiomegaly": "Scoliosis."}),
        ("Blunted left sulcus due to pleural thickening. Scoliosis.", {"Pleural Other": "Scoliosis."}),
        ("Edema. Vascular congestion. Scoliosis.", {"Edema": "Scoliosis."}),
        ("Left effusion. Blunted left sulcus. No right effusion. Scoliosis.", {"Pleural Effusion": "Scoliosis."}),
    ],
)
def test_omission_leaves_nothing_that_implies_the_finding_and_takes_nothing_else(text, remains):
    assert {(case.chosen, case.omitted) for case in cases_of(text)} == set(remains.items())


def test_the_shadow_that_is_put_down_to_a_finding_is_omitted_with_it():
    case = outcome("Left basilar opacity consistent with atelectasis. Scoliosis.")
    assert (case.chosen, case.omitted) == ("Atelectasis", "Scoliosis.")


def test_a_true_denial_of_another_finding_is_never_lost():
    for case in cases_of("Left base opacity. No consolidation, effusion or pneumothorax."):
        assert all(name in case.omitted for name in ("consolidation", "pleural effusion", "pneumothorax"))


def test_negate_gives_the_published_fields_for_the_finding_and_seed_that_are_asked_for():
    text = "Small effusion. Cardiomegaly. Rib fracture. Possible edema."
    case = negate(text, "pleural effusion", seed=3)
    assert list(case) == ["report", "chosen", "location", "omitted", "negation"]
    assert (case["chosen"], case["omitted"]) == (
        "Pleural Effusion",
        "Cardiomegaly. Rib fracture. Possible pulmonary edema.",
    )
    assert case == negate(text, "Pleural Effusion", seed=3)
    assert len({negate(text, seed=seed)["negation"] for seed in range(20)}) > 10
    assert negate(text, "Edema") is negate(text, "Pneumothorax") is None
    with pytest.raises(CxrAlignError, match="finding"):
        negate(text, "Gout")


@pytest.mark.parametrize(
    ("field", "text", "message", "is_fault"),
    [
        ("report", "No pleural effusion. Scoliosis.", "does not affirm", True),
        ("omitted", "Blunted left costophrenic angle. Scoliosis.", "implies Pleural Effusion", True),
        ("negation", "Scoliosis. No pneumothorax.", "does not deny", True),
        ("report", "Zyxoid fluff about an effusion. Scoliosis.", "can't read all of `report`", False),
    ],
)
def test_the_audit_tells_a_wrong_case_from_one_that_it_cannot_read(field, text, message, is_fault):
    case = replace(outcome("Small effusion. Scoliosis."), location="end", negation="Scoliosis. No pleural effusion.")
    assert audit(case) == []
    problem = audit(replace(case, **{field: text}))[0]
    assert message in problem.message and (problem.is_fault, problem.is_unread) == (is_fault, not is_fault)


def test_the_audit_takes_a_stored_case_by_its_facts_and_an_edited_one_by_its_texts(monkeypatch):
    case = outcome("Small effusion. Scoliosis.")
    assert "does not affirm" in audit(replace(case, report="Scoliosis."))[0].message
    monkeypatch.setattr("cxr_align.builder.generation.audit.parsed", None)
    assert audit(case) == []
    assert "facts don't have" in audit(with_facts(case, parse_facts("denied: pleural effusion")))[0].message


@pytest.mark.parametrize(
    ("text", "noun", "times"),
    [
        ("Opacity in the left lower lung. IMPRESSION: Left lower lobe airspace disease.", "opacity|disease", 1),
        ("Effusion on the left. IMPRESSION: Small left pleural effusion.", "effusion", 1),
        ("The heart is enlarged. IMPRESSION: Mild cardiomegaly.", "cardiomegaly", 1),
        ("Left basilar consolidation. IMPRESSION: Left lower lobe opacity.", "opacity|consolidation", 1),
        ("Right apical nodule. IMPRESSION: 8 mm right upper lobe nodule.", "nodule", 1),
        ("Bilateral effusions. Small left effusion. Large right effusion.", "effusion", 2),
        ("Right apical nodule. Right lower lobe nodule.", "nodule", 2),
        ("Right upper lobe opacity. Right middle lobe opacity.", "opacity", 2),
        ("Cardiomegaly. No acute abnormality. No acute cardiopulmonary abnormality.", "acute", 1),
    ],
)
def test_a_thing_is_said_once_and_two_things_twice(text, noun, times):
    assert len(re.findall(noun, outcome(text).report.lower())) == times


def test_no_bare_fragment_is_written():
    assert outcome("Cardiomegaly. Cyst. Support devices are unchanged.").report == "Cardiomegaly."


@pytest.mark.parametrize(
    "template", ["No \x1b[31m{finding}\x1b[0m is seen.", "No {finding}\u202e.", "No\x07 {finding}."]
)
def test_a_template_with_control_characters_is_refused_with_its_line(tmp_path, template):
    (tmp_path / "mine.txt").write_text(f"No {{finding}}.\n{template}\n")
    with pytest.raises(CxrAlignError, match="line 2: a template is plain text"):
        outcome("Edema.", templates="mine.txt")


def test_a_denial_agrees_with_its_verb():
    for case in cases_of("Cardiomegaly. No effusions or pneumothoraces. No osteophytes.", 20):
        assert not re.search("effusions|pneumothoraces|osteophytes", case.report) and "effusion" in case.report


def test_the_writer_names_only_concepts_of_the_lexicon():
    wording = packaged_toml("text/write/wording.toml")
    lists = [*wording["kinds"], *(wording[key] for key in ("inferences", "need_a_site", "past_events", "own_site"))]
    lists += [[name, *others] for name, others in wording["says_more_than"].items()]
    assert {name for names in lists for name in names} - lexicon_named().concepts.keys() == set()
