"""A hospital's own words: `read` names them, and `--lexicon` adds them."""

import json
import re
import shlex
from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, check, generate, label, read, read_reports
from cxr_align.builder.cli import main
from cxr_align.builder.text.facts import facts_in_text
from cxr_align.builder.text.lexicon import lexicon_named
from helpers import ROOT


def blocks(kind):
    return re.findall(rf"(?s)```{kind}\n(.*?)```", (ROOT / "docs/lexicon.md").read_text())


def cases(folder):
    return json.loads(Path(folder, "cxr-align.json").read_text())["custom"]


def test_the_manuals_example_gives_more_cases(capsys):
    Path("reports.csv").write_text(blocks("csv")[0])
    printed, lexicon = blocks("text")[:2]
    Path("ours.txt").write_text(lexicon)
    first, second = (shlex.split(block)[1:] for block in blocks("bash")[:2])
    assert main(first) == 0
    assert printed.strip() in capsys.readouterr().out
    assert generate("reports.csv", "before").kept == 1
    assert main(second) == 0
    assert len(cases("set")) == 5 and check("set", lexicon="ours.txt").faults == []
    assert "ours.txt" in json.loads(Path("set/provenance.json").read_text())["inputs"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ours.txt", "\ufeff# Ours\r\n\r\n  PLEFF , PlEf=Pleural  Effusion \r\n".encode()),
        ("ours.txt", "pleff\tpleural effusion\n".encode("utf-16")),
        ("ours.csv", b"Phrase;Meaning\npleff;pleural effusion\n;\n"),
    ],
)
def test_a_lexicon_means_the_same_however_it_is_saved(name, content):
    Path(name).write_bytes(content)
    assert read("Small pleff.").text is None
    assert read("Small pleff.", name).text == "Small pleural effusion."


def test_workers_and_label_use_the_lexicon_too():
    Path("ours.txt").write_text("pleff = pleural effusion\n")
    reports = [{"id": str(number), "report": "Small pleff. Scoliosis."} for number in range(3)]
    assert generate(reports, "set", lexicon="ours.txt", workers=2).kept == 3
    assert label(reports, "labels.csv", lexicon="ours.txt").positive == {"Pleural Effusion": 3}


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("pleff", "has no meaning"),
        ("pleff =", "then the known words"),
        ("pleff = zyx fluid", "doesn't know all the words"),
        ("pleff = plef\nplef = pleff", "doesn't know all the words"),
        ("[sites of mine]", "heading is not one of"),
        ("[finding]\nzyxoma; label: Zyxoma", "CheXpert's names"),
        ("[finding]\nzyxoma; colour: red", "property .* is unknown"),
        ("[finding]\n<b>zyxoma</b>", "plain words"),
        ("[site]\nzyx; region: moon", "a region is one of"),
        ("pleff = effusion\npleff = edema", "another meaning in .*line 2"),
    ],
)
def test_a_bad_line_gets_its_number_and_the_reason(line, reason):
    Path("ours.txt").write_text(f"# Ours\n{line}\n")
    with pytest.raises(CxrAlignError, match=rf"ours\.txt, line [23]: .*{reason}"):
        read("Edema.", "ours.txt")


def test_read_writes_a_line_for_each_report_and_counts_those_in_another_language():
    reports = [
        {"id": "1", "report": "Mild pulmonary edema. Zyxoma in the neck."},
        {"id": "2", "report": "Kein Pneumothorax."},
    ]
    with pytest.warns(CxrAlignWarning, match="1 report with too few known words"):
        result = read_reports(reports, "readings.jsonl")
    first, second = map(json.loads, Path("readings.jsonl").read_text().splitlines())
    assert (first["text"], first["unread"], second["text"]) == ("Mild pulmonary edema.", ["Zyxoma in the neck."], None)
    assert (result.clauses, result.understood, result.unknown) == (3, 1, {"zyxoma": 1, "kein": 1})


@pytest.mark.parametrize("name", ["emphysema", "zyxoma"])
def test_a_finding_that_a_line_can_deny_has_facts(name):
    Path("ours.txt").write_text(f"[finding]\n{name}; region: lung; denied as: {name}\nzyx sign; sign of: {name}\n")
    lexicon = lexicon_named("ours.txt")
    assert facts_in_text(f"Left {name}.", lexicon).present[name].side == "left"
    assert name in facts_in_text(f"Cardiomegaly. No {name}.", lexicon).denied
    assert name in facts_in_text("Cardiomegaly.", lexicon).unmentioned
    for text in (f"Possible {name}.", "There is a zyx sign.", "Cardiomegaly. The left lung is blorped."):
        facts = facts_in_text(text, lexicon)
        assert name not in {*facts.present, *facts.absent}
