"""The reader reads its declared forms, and little else."""

import csv
import hashlib
import random

import pytest

from cxr_align.builder.core.facts import Claim
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.files.packaged import packaged_toml
from cxr_align.builder.text.facts import facts_in_text
from cxr_align.builder.text.implications import meanings
from cxr_align.builder.text.lexicon import lexicon_named
from cxr_align.builder.text.read.grammar import parsed
from cxr_align.builder.text.read.idioms import with_idioms
from cxr_align.builder.text.read.phrases import phrases_of
from cxr_align.builder.text.read.terms import terms_of
from cxr_align.builder.text.write.phrasings import FRAMES

LEXICON = lexicon_named()
SUBJECTS = sorted(meanings(LEXICON).subjects)
FORMS = packaged_toml("text/read/forms.toml")["form"]


def gist(found):
    """As the examples of forms.toml give it: cue, size, looks, side, concept and place."""
    cue = {"absent": "no", "present": None, "uncertain": found.hedge or "uncertain"}[found.status]
    place = found.site and f"{found.relation} {found.site}"
    return " ".join(filter(None, (cue, found.size, *found.looks, found.side, found.concept, place)))


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form["name"])
def test_a_form_reads_its_examples(form):
    assert form["examples"]
    for sentence, expected in form["examples"].items():
        parse = parsed(sentence, LEXICON)
        assert ("; ".join(map(gist, parse.observations)), parse.causes) == (expected, set())
        phrases, _ = phrases_of(with_idioms(terms_of(sentence, LEXICON).terms))
        assert any(form["name"] in phrase.forms for phrase in phrases), f"another form reads {sentence!r}"


@pytest.mark.parametrize("is_affirmed", [True, False])
def test_every_frame_is_read_as_what_it_claims(is_affirmed):
    for claim in (Claim(subject, is_affirmed) for subject in SUBJECTS):
        for sentence in (frame.sentence(claim) for frame in FRAMES):
            facts = facts_in_text(sentence, LEXICON)
            assert claim.subject in (facts.present if is_affirmed else facts.denied), sentence


def test_every_template_is_read_as_a_denial():
    families = packaged_toml("text/write/templates.toml")["templates"].values()
    for template in (each["text"] for family in families for each in family):
        subjects = ["atelectasis", "pulmonary edema"] if "lungs" in template else SUBJECTS
        for subject in subjects if "{finding}" in template else [None]:
            sentence = template.format(finding=subject)
            facts = facts_in_text(sentence, LEXICON)
            assert not facts.present and (subject in facts.denied if subject else facts.denied), sentence


def test_few_sentences_are_read_once_their_words_are_shuffled(shared):
    """Those of seven words or more that have a finding, from the half of Open-I that the forms were not written on."""
    with (shared / "data/openi/indiana_reports.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if hashlib.sha256(row["uid"].encode()).digest()[0] % 2]
    texts = (f"{row['findings']} {row['impression']}".replace("XXXX", "____") for row in rows)
    draws, are_read = random.Random(0), []
    for sentence in dict.fromkeys(sentence for text in texts for sentence in split_sentences(text)):
        words = sentence.rstrip(".").split()
        parse = parsed(sentence, LEXICON)
        has_finding = any(each.finding and each.status != "absent" for each in parse.observations)
        if len(words) >= 7 and parse.is_understood and has_finding:
            draws.shuffle(words)
            are_read.append(parsed(" ".join(words) + ".", LEXICON).is_understood)
    print(f"{sum(are_read)} of {len(are_read)} shuffled sentences are read")
    assert len(are_read) > 400 and sum(are_read) / len(are_read) <= 0.15
