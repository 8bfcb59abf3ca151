"""What `read` makes of a report. All inputs are made up, and model-labelled."""

import json
import re
import sys

import pytest

from cxr_align import CxrAlignError, negate, read
from cxr_align.builder.text.facts import facts_in_text
from cxr_align.builder.text.lexicon import lexicon_named
from cxr_align.builder.text.read.grammar import parsed
from helpers import ROOT, wrong_labels

BODY = "Small left pleural\n effusion.  No pneumothorax."
READ = "Small left pleural effusion. No pneumothorax."
RULE = "_" * 78
LEXICON = lexicon_named()
ALLOWED = {"positive": [1], "negative": [0], "uncertain": [-1], "not positive": [0, -1, None]}
ALLOWED["positive or uncertain"] = [1, -1]

DENIAL, HEDGE = r"no ", r"possible|probable|borderline"
SIDES = {"left": r"left|lingula", "right": "right", "bilateral": r"bilateral|both|\bbi(bas|apic)"}
WORDS = {
    "atelectasis": "atelectasis",
    "cardiomegaly": "cardiomegaly",
    "consolidation": "consolidation",
    "fracture": r"(?<!lead )(?<!nasal )fracture",
    "pleural effusion": r"(?<!pericardial )(?<!joint )effusion",
    "pneumonia": "pneumonia",
    "pneumothorax": "pneumothora",
    "pulmonary edema": r"edema(?! of)",
    "pulmonary nodule": r"nodule(?! in the thyroid)",
}


def lines_of(name):
    lines = (ROOT / "tests/text" / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


def plain(text):
    """The standardised text, with each denial in one wording."""
    text = re.sub(r"There is no|No evidence of", "No", read(text).text or "-")
    text = re.sub(r"The (heart size|cardiac silhouette) is (normal|unremarkable)", "No cardiomegaly", text)
    text = re.sub(
        r"The cardiomediastinal silhouette is [^.]*", "No cardiomegaly. The mediastinal contours are normal", text
    )
    return re.sub(r" is (seen|observed)\.", ".", text)


def test_a_reading_has_observations_labels_and_a_text():
    text = "Stable small left effusion, likely with atelectasis. No ptx. Zyxoma of the neck."
    reading = read(text)
    assert [(*each[:6], text[slice(*each.span)]) for each in reading.observations] == [
        ("pleural effusion", "Pleural Effusion", "present", "left", None, "small", "effusion"),
        ("atelectasis", "Atelectasis", "uncertain", None, None, None, "atelectasis"),
        ("pneumothorax", "Pneumothorax", "absent", None, None, None, "ptx"),
    ]
    assert len(reading.labels) == 14
    said = {name: value for name, value in reading.labels.items() if value is not None}
    assert said == {"Pleural Effusion": 1, "Atelectasis": -1, "Pneumothorax": 0}
    assert reading.unread == ["Zyxoma of the neck."]
    assert plain(text) == "Small left pleural effusion. Probable atelectasis. No pneumothorax."


def stances(statements):
    """What plain statements say, by keywords that share nothing with the reader: each finding, its status and sides."""
    for statement in statements.lower().split(". "):
        status = "absent" if re.match(DENIAL, statement) else "uncertain" if re.match(HEDGE, statement) else "present"
        sides = {side for side, words in SIDES.items() if re.search(words, statement)}
        yield from ((finding, status, sides) for finding, words in WORDS.items() if re.search(words, statement))


def misreadings(report, expected):
    """To say less, or to hedge more, is no misreading, as long as no fact is false."""
    wanted, facts = list(stances(expected)), facts_in_text(report, LEXICON)
    for finding, status, sides in stances(plain(report)):
        allowed = {status, "present"} if status == "uncertain" else {status}
        if not any(finding == each[0] and each[1] in allowed and sides <= each[2] for each in wanted):
            yield f"says {finding} is {status}"
    for finding, status, _ in wanted:
        if status != "absent" and finding in facts.absent:
            yield f"takes {finding} to be absent"


def test_reports_are_read_as_they_were_labelled():
    cases = [line.split(" => ") for line in lines_of("statements.txt")]
    assert {report: faults for report, expected in cases if (faults := list(misreadings(report, expected)))} == {}
    wanted = [(report, each[:2]) for report, expected in cases for each in stances(expected)]
    written = [each in [said[:2] for said in stances(plain(report))] for report, each in wanted]
    assert sum(written) / len(wanted) > 0.8


@pytest.mark.parametrize(
    ("report", "expected"),
    [("No edema.", "Pulmonary edema."), ("Left effusion.", "Right pleural effusion."), ("Edema.", "Possible edema.")],
)
def test_a_misreading_would_be_noticed(report, expected):
    assert list(misreadings(report, expected))


@pytest.mark.parametrize("text", lines_of("unclear.txt"), ids=lambda line: line[:50])
def test_what_could_be_misread_is_unknown_and_costs_no_other_finding(text):
    report = f"Hiatal hernia. The aorta is tortuous.\n\n{text}"
    facts = facts_in_text(report, LEXICON)
    named = [
        finding for finding, words in WORDS.items() if re.search(words, text.lower()) and finding != "cardiomegaly"
    ]
    assert {finding for finding in named if finding in facts.present or finding in facts.absent} == set()
    assert "hernia" in facts.present


def test_the_shared_structure_cases(shared):
    for case in map(json.loads, (shared / "cases/structure.jsonl").read_text().splitlines()):
        reading = read(case["report"])
        assert reading.text or not case.get("written"), case["id"]
        assert not re.search(case.get("never", "$^"), reading.text or "-", re.IGNORECASE), case["id"]
        for finding, expected in case.get("expect", {}).items():
            assert reading.labels[finding] in ALLOWED[expected], case["id"]


def test_labels_of_other_wordings_spellings_and_layouts():
    cases = [json.loads(line) for line in (ROOT / "tests/text/wordings.jsonl").read_text().splitlines()]
    assert len(cases) == 200 and wrong_labels(cases) == []
    assert wrong_labels([{"id": "planted", "report": "No edema.", "expect": {"Edema": "positive"}}])


@pytest.mark.parametrize(
    "report",
    [
        f"  FINAL REPORT\n INDICATION:  ___F with pneumonia\n \n COMPARISON:  ___.\n \n FINDINGS: \n \n {BODY}\n",
        f"  FINAL REPORT\n HISTORY:  Edema.\n \n IMPRESSION:  {BODY}\n \n NOTIFICATION:  Mass discussed.\n",
        f"  FINAL REPORT\n REASON FOR EXAM:  Edema.\n \n {BODY}\n",
        f"  FINAL REPORT\n CLINICAL HISTORY:  Edema.\n \n CHEST, TWO VIEWS:  {BODY}\n",
        f" WET READ: ___ 8:03 PM\n  Right pneumothorax.\n {RULE}\n  FINAL REPORT\n FINDINGS:  {BODY}\n",
        f"  FINAL ADDENDUM\n Dr. ___ was told.\n \n {RULE}\n  FINAL REPORT\n IMPRESSON:  {BODY}\n",
        f"Indication: fracture. Findings: {BODY}".replace("\n", "\r\n"),
        f"HISTROY; edema\nFindings - {BODY}",
        f"Chest X-ray showing {BODY}",
    ],
)
def test_only_what_describes_the_image_is_read(report):
    assert plain(report) == READ


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "~", "\\.br\\", "\\n", "\\r\\n", "_x000D_", "_x000D_\n", "<br>"])
def test_a_line_break_means_the_same_however_an_export_wrote_it(line_break):
    lines = ["HISTORY: edema", "FINDINGS:", "Small left pleural", "effusion.", "No pneumothorax."]
    assert plain(line_break.join(lines)) == READ
    assert plain(line_break.join(["Small left pleural effusion", "No pneumothorax"])) == READ


def test_paragraphs_headed_by_a_part_are_findings():
    report = "HISTORY: Fall.\n\nLEFT RIBS: Fracture of the sixth rib.\n\nBONE WINDOWS: No lytic lesion."
    assert plain(report) == "Left rib fracture. No lytic bone lesion."


@pytest.mark.parametrize(
    "report",
    [
        "Kein Pneumothorax.",
        "Pas de pneumothorax. Cardiomégalie modérée.",
        "Sin neumotórax. Edema pulmonar.",
        "Geen pneumothorax, geen pleuravocht.",
        "未见气胸。",
    ],
)
def test_another_language_gets_no_labels_and_no_case(report):
    reading = read(report)
    assert set(reading.labels.values()) == {None} and negate(report) is None
    assert "English" in reading.withheld


@pytest.mark.parametrize(
    ("report", "present", "unknown", "absent"),
    [
        (
            "Cardiomegaly. Crumpled deformity of two ribs from a bygone fracture.",
            "cardiomegaly",
            "fracture",
            "pneumonia",
        ),
        ("Cardiomegaly. No effusion. The pleura is zyxed.", "cardiomegaly", "pleural effusion", "fracture"),
        ("Left atelectasis. The right lung is zyxed.", "atelectasis", "consolidation", "pneumothorax"),
        ("Zyxoid left effusion. Small left effusion.", "pleural effusion", None, "pneumothorax"),
        ("Cardiomegaly. Small left effusion. The effusion has zyxed.", "cardiomegaly", "pleural effusion", "fracture"),
        ("Cardiomegaly. Left nodule. This is an artifact.", "cardiomegaly", "pulmonary nodule", "fracture"),
        ("Left effusion. The heart size is stable.", "pleural effusion", "cardiomegaly", "fracture"),
        ("Left effusion. No new consolidation.", "pleural effusion", "consolidation", "fracture"),
        ("Left effusion. CT is advised to exclude a mass.", "pleural effusion", "lung mass", "fracture"),
        ("Left effusion. Otherwise no change.", "pleural effusion", "fracture", None),
        ("Cardiomegaly. Small effusion seen only on the lateral view.", "cardiomegaly", "pleural effusion", "fracture"),
        ("Cardiomegaly. A nodule. This is seen only on CT. Nodule.", "cardiomegaly", "pulmonary nodule", None),
        ("Cardiomegaly. Retrosternal opacity.", "cardiomegaly", "lung opacity", "fracture"),
    ],
)
def test_a_clause_costs_only_what_it_may_bear_on(report, present, unknown, absent):
    facts = facts_in_text(report, LEXICON)
    assert present in facts.present
    assert unknown not in {*facts.present, *facts.absent}
    assert absent is None or absent in facts.absent


def test_a_finding_of_another_view_is_still_labelled():
    assert read("Small effusion seen only on the lateral view.").labels["Pleural Effusion"] == 1


def test_a_hedged_normality_denies_nothing_outright():
    assert "consolidation" in facts_in_text("The lungs are clear.", LEXICON).denied
    assert "consolidation" not in facts_in_text("The lungs are grossly clear.", LEXICON).denied


@pytest.mark.parametrize(
    ("report", "is_subtle"),
    [
        *((text, True) for text in ("Trace effusion.", "Old rib fracture.", "Left scarring.", "A 4 mm nodule.")),
        ("Minimal left opacity, consistent with atelectasis.", True),
        *((text, False) for text in ("Small effusion.", "The effusion is slightly larger.", "A 2 cm nodule.")),
    ],
)
def test_a_trivial_finding_is_subtle(report, is_subtle):
    assert {each.is_subtle for each in read(report).observations} == {is_subtle}


@pytest.mark.parametrize(
    ("report", "written"),
    [
        ("There is a .8 cm nodule.", "0.8 cm pulmonary nodule."),
        ("there is a 1 . 5 cm nodule .", "1.5 cm pulmonary nodule."),
        ("A 1,5 cm nodule.", "1.5 cm pulmonary nodule."),
        ("1. 5 cm nodule.", "5 cm pulmonary nodule."),
        ("Edema has progressed from mild to moderate.", "Pulmonary edema."),
        ("The large effusion has markedly decreased.", "Pleural effusion."),
        ("Minimally displaced left rib fracture.", "Left rib fracture."),
        ("Patchy left upper right basilar atelectasis.", "Patchy atelectasis."),
        ("Left upper and right lower lobe pneumonia.", "Left upper lobe pneumonia. Right lower lobe pneumonia."),
        ("Old left upper and lower lobe scars.", "Old left upper lobe scarring. Old left lower lobe scarring."),
        ("Large left hydropneumothorax.", "Left pneumothorax. Left pleural effusion."),
        ("LUNGS: 2 cm nodule.", "2 cm pulmonary nodule."),
        ("ETT 4 cm above the carina.", "Endotracheal tube ending 4 cm above the carina."),
        ("ETT tip was 1 cm above the carina and is now 4 cm above the carina.", "Endotracheal tube."),
        ("NG tube with its side port in the stomach.", "Nasogastric tube."),
    ],
)
def test_sizes_and_places_are_kept_only_where_they_are_sure(report, written):
    assert read(report).text == written


@pytest.mark.parametrize(
    "report",
    [
        r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\b HISTORY:\b0  edema\par "
        r"FINDINGS:\par Small left pleural effusion.\par No pneumothorax.}",
        "<html><head><title>Edema</title><style>p {color: red}</style></head><body><h2>Findings:</h2>"
        "<p style='margin: 0'>Small left <b>pleural</b>&nbsp;effusion.</p><p>No pneumothorax.</p></body></html>",
        "<table><tr><td>Findings:</td><td>Small left pleural effusion</td></tr>"
        "<tr><td>Pneumothorax:</td><td>No</td></tr>",
        r"\H\HISTORY:\N\ Edema.\.br\\H\FINDINGS:\N\ Small left pleural effusion.\E\.br\E\No pneumothorax.\X0D0A\ ",
        f"XR CHEST 2 VIEWS\n{BODY}",
        f"PORTABLE CHEST, 4:45 AM\n{BODY}",
        f"Clinical question: Edema?\nThere is a {BODY}",
        f"{BODY} This report was created with voice recognition software and may contain errors.",
        f"{BODY}\nEdema:\nFracture:",
    ],
)
def test_a_wrapper_gives_the_same_result_as_plain_text(report):
    reading = read(report)
    assert (reading.text, reading.labels) == (read(READ).text, read(READ).labels)
    assert report[slice(*reading.observations[0].span)].endswith("effusion")


@pytest.mark.parametrize("filling", ["b, ", "left ", "no edema or ", "and mild ", "the prior CT ", "( ", "1 x "])
def test_work_is_linear_in_the_length_of_a_sentence(filling):
    """Counted in calls, so that the machine's load has no part in it."""

    def calls(length):
        text, made = f"Mild cardiomegaly {filling * (length // len(filling))}effusion.", []
        parsed.cache_clear()
        sys.setprofile(lambda *_: made.append(None))
        try:
            read(text)
        finally:
            sys.setprofile(None)
        return len(made)

    read("Edema.")
    assert calls(960) < 5 * calls(240)


@pytest.mark.parametrize("call", [read, negate])
def test_only_a_string_is_a_report(call):
    with pytest.raises(CxrAlignError, match="one report as a string"):
        call(["Edema."])


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("A rounded density projects over the left second rib.", ""),
        ("There is a density in the right cardiophrenic angle.", ""),
        ("Patchy density in the right lung base.", "Patchy right basilar opacity."),
        ("Small effusion posteriorly.", ""),
        ("Left lower lobe opacity posteriorly.", "Left lower lobe opacity."),
        ("Right lower lobe pneumonia is resolving.", ""),
        ("Opacity at the level of the left fifth rib.", "Lung opacity at the level of the left 5th rib."),
        ("Mediastinal clips.", "Surgical clips."),
        ("Left pacemaker with lead in the right ventricle.", "Left pacemaker."),
        ("Mild prominence of the pulmonary vasculature.", "Prominent pulmonary vasculature."),
        ("Large bulla in the right apex.", "Large right apical bulla."),
        ("Pulmonary edema has gone from mild to moderate.", ""),
        ("The effusion has cleared from the left side.", ""),
        ("The effusion is no different.", ""),
        ("The effusion is no worse.", "Pleural effusion."),
        ("No prominent effusion.", ""),
        ("Favor a mucus plug with total lung collapse over effusion.", ""),
        ("Bilateral opacities are less dense at the bases.", "Bilateral lung opacities."),
        ("Right rib fractures. Additional fractures are not excluded.", "Right rib fractures."),
        ("A right effusion, known and presumably a hepatic hydrothorax.", "Right pleural effusion."),
        ("Small pneumothorax and increasing, now extensive, edema.", "Small pneumothorax. Extensive pulmonary edema."),
        ("Moderately severe edema.", "Pulmonary edema."),
        ("Left apical cap.", "Left apical cap."),
        ("No change in the mild congestion, the edema or the small right effusion.", ""),
        ("Suspected lung mass with obstructive atelectasis.", "Probable lung mass. Probable atelectasis."),
        ("Left apical opacity. This could be superimposed structures. Left apical opacity.", ""),
        ("Fractures of the right the ribs. Fractures are possible.", ""),
        ("Left base opacity. This may be in the rib, or pneumonia.", ""),
        ("Large abscess in the right upper lobe.", "Large right upper lobe abscess."),
    ],
)
def test_a_statement_says_no_more_than_the_frontal_image_surely_shows(report, expected):
    assert plain(f"Cardiomegaly. {report}") == f"Cardiomegaly. {expected}".strip()
