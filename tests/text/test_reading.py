"""What `read` makes of a report. All inputs are made up, and model-labelled."""

import json
import re
import sys

import pytest

from cxr_align import CxrAlignError, negate, read
from cxr_align.builder.text.read.grammar import parsed
from helpers import ROOT, wrong_labels

BODY = "Small left pleural\n effusion.  No pneumothorax."
READ = "Small left pleural effusion. No pneumothorax."
RULE = "_" * 78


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


@pytest.mark.parametrize("line", lines_of("statements.txt"), ids=lambda line: line[:50])
def test_a_report_gives_these_statements(line):
    text, expected = line.split(" => ")
    assert plain(text) == expected


@pytest.mark.parametrize("text", lines_of("withheld.txt"), ids=lambda line: line[:50])
def test_what_could_be_misread_withholds_the_report(text):
    reading = read(f"Mild scoliosis. Healed left rib fracture.\n\n{text}")
    assert reading.text is None and reading.withheld and reading.unread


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
    assert plain(report) == "Left 6th rib fracture. No lytic bone lesion."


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


def test_an_unread_clause_is_excused_only_by_a_later_one_that_says_the_same():
    unread, said = "Zyxoid left effusion.", "Small left effusion."
    assert plain(f"{unread} {said}") == "Small left pleural effusion."
    assert read(f"{unread} {said}").unread == [unread]
    assert read(f"{said} The effusion has zyxed.").text is None
    assert read(f"{unread} Small right effusion.").text is None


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
