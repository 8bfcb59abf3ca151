"""How reports are read: layouts, wordings, whole sentences, and the shortcut that skips rules."""

import json
import random

import pytest

from cxr_align.builder.text.grammar import is_whole
from cxr_align.builder.text.reading import sentences_of
from cxr_align.builder.text.rulebook import Pattern, Sieve
from helpers import ROOT, outcome, wrong_labels

WORDINGS = [json.loads(line) for line in (ROOT / "tests/wordings.jsonl").read_text().splitlines()]
BODY = "Small left pleural\n effusion.  No pneumothorax."
RULE = "_" * 78


def test_other_wordings_spellings_and_layouts():
    """Made up and model-labelled."""
    assert len(WORDINGS) == 200 and wrong_labels(WORDINGS) == []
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
    ],
)
def test_only_what_describes_the_image_is_read(report):
    assert outcome(report).report == "Small left pleural effusion. No pneumothorax."


def test_an_addendum_about_findings_excludes_the_report():
    report = f"  FINAL ADDENDUM\n The effusion is on the right.\n {RULE}\n  FINAL REPORT\n FINDINGS:  {BODY}\n"
    assert outcome(report).reason == "an addendum speaks of findings"


@pytest.mark.parametrize(
    ("whole", "broken"),
    [
        ("edema with small effusions", "edema with small"),
        ("the heart is normal", "no heart size is normal"),
        ("opacities represent emphysema", "opacities and represent emphysema"),
        ("nodule (calcified) in the lingula", "nodule (calcified in the lingula"),
        ("the scar is small", "this is small"),
    ],
)
def test_a_broken_statement_is_told_from_a_whole_one(whole, broken):
    assert is_whole(whole) and not is_whole(broken)


def test_no_rule_is_skipped_where_it_would_match():
    chance = random.Random(0)
    texts = [sentence for case in WORDINGS for sentence in sentences_of(case["report"])]
    words = [*" ".join(texts).split(), "xxxx", "(", "/", "-", "?"]
    texts += [" ".join(chance.choices(words, k=chance.randrange(1, 12))) for _ in range(300)]
    patterns = list(Pattern.every)
    sieve = Sieve(patterns)
    skipped = 0
    for text in texts:
        tried = set(sieve(text))
        others = [pattern for index, pattern in enumerate(patterns) if index not in tried]
        assert [pattern.entries for pattern in others if pattern.compiled.search(text)] == [], text
        skipped += len(others)
    assert skipped > len(texts) * len(patterns) / 2
