"""The diverse negations, and a user's own."""

import json
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, check, generate
from cxr_align.builder.core.findings import CHOOSABLE
from cxr_align.builder.files.packaged import packaged_toml
from cxr_align.builder.generation.audit import audit
from cxr_align.builder.text.write.templates import templates_named
from helpers import outcome

AFFIRMED = {
    "Atelectasis": "Left basilar atelectasis.",
    "Cardiomegaly": "Mild cardiomegaly.",
    "Consolidation": "Right lower lobe consolidation.",
    "Edema": "Mild pulmonary edema.",
    "Enlarged Cardiomediastinum": "Widened mediastinum.",
    "Fracture": "Left rib fracture.",
    "Lung Lesion": "Lingular nodule.",
    "Lung Opacity": "Left base opacity.",
    "Pleural Effusion": "Small effusion.",
    "Pleural Other": "Apical pleural thickening.",
    "Pneumonia": "Right upper lobe pneumonia.",
    "Pneumothorax": "Small left pneumothorax.",
}


def cases_of(text, count=400):
    return [outcome(text, str(n), templates="diverse") for n in range(count)]


def generated(templates, out="set"):
    Path("reports.csv").write_text("id,report\n" + "".join(f"{n},Small effusion. Scoliosis.\n" for n in range(20)))
    generate("reports.csv", out, templates=templates)
    return json.loads(Path(out, "cxr-align.json").read_text())["custom"]


def test_diverse_has_40_phrasings_in_8_families():
    families = packaged_toml("text/write/templates.toml")["templates"]
    assert len(families) >= 8
    assert len({entry["text"] for family in families.values() for entry in family}) >= 40


@pytest.mark.parametrize("finding", CHOOSABLE)
def test_every_template_of_a_finding_is_used_recorded_and_passes_the_audit(finding):
    cases = cases_of(AFFIRMED[finding], 800)
    assert {case.chosen for case in cases} == {finding}
    offered = {text for family in templates_named("diverse").families[finding] for text in family}
    assert {case.template for case in cases} == offered
    assert [problem for case in cases for problem in audit(case)] == []


@pytest.mark.parametrize(
    ("text", "finding", "sentence"),
    [
        ("Left base opacity. Calcified granuloma.", "Lung Opacity", "The lungs are clear."),
        ("Small effusion. Left pneumothorax.", "Pleural Effusion", "The pleural surfaces are normal."),
        ("Cardiomegaly. Tortuous aorta.", "Cardiomegaly", "The cardiomediastinal contours are unremarkable."),
    ],
)
def test_a_part_is_not_called_normal_beside_its_other_finding(text, finding, sentence):
    assert sentence in {case.template for case in cases_of(AFFIRMED[finding])}
    used = {case.template for case in cases_of(text) if case.chosen == finding}
    assert len(used) > 10 and sentence not in used


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mine.txt", b"\xef\xbb\xbf# Ours\r\n\r\n{ Finding }  is absent\r\nWe see no {finding}.\r\n"),
        ("mine.csv", b"Template;Findings\nWe see no {finding}.;\n{finding} is absent.;\n"),
    ],
)
def test_a_users_file_gives_the_same_cases_however_it_is_saved(name, content):
    Path("clean.txt").write_text("{finding} is absent.\nWe see no {finding}.\n")
    Path(name).write_bytes(content)
    cases = generated(name)
    assert cases == generated("clean.txt", "clean")
    assert {case["template"] for case in cases.values()} == {"{finding} is absent.", "We see no {finding}."}
    assert any("Pleural effusion is absent." in case["negation"] for case in cases.values())
    assert name in json.loads(Path("set/provenance.json").read_text())["inputs"]
    assert check("set").faults == []


def test_findings_without_a_template_are_named():
    Path("mine.csv").write_text("template,findings\nNo {finding} today.,pleural effusion\n")
    with pytest.warns(CxrAlignWarning, match="Cardiomegaly.*never chosen"):
        assert len(generated("mine.csv")) == 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("No {finding}.\nPossible {finding}.", "line 2.*plain denial"),
        ("No {finding}, but a large pneumothorax.", "plain denial"),
        ("No {disease}.", "only {finding}"),
        ("No {finding}. None at all.", "one sentence"),
        ("# nothing\n", "holds no template"),
    ],
)
def test_a_template_that_would_make_wrong_cases_is_refused(content, message):
    Path("mine.txt").write_text(content)
    with pytest.raises(CxrAlignError, match=message):
        generated("mine.txt")
    assert not Path("set").exists()
