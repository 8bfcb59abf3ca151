"""What holds of every case, tried on seeded mixtures of made-up sentences and stray words."""

import random
import re
from dataclasses import replace

import pytest

from cxr_align import read
from cxr_align.builder.core.cases import Case
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.generation.audit import audit
from cxr_align.builder.text.facts import facts_in_text, finding_of
from cxr_align.builder.text.lexicon import lexicon_named
from helpers import ROOT, outcome

TEXT = ROOT / "builder/text"
OUR_WORDS = {
    word
    for file in [*TEXT.glob("lexicon/*.txt"), *TEXT.glob("write/*.toml")]
    for word in re.findall(r"[a-z]+", re.sub("#.*", "", file.read_text(encoding="utf-8").lower()))
}
SENTENCES = [
    line.partition(" => ")[0].replace("⏎", "\n")
    for line in (ROOT / "tests/text/statements.txt").read_text(encoding="utf-8").splitlines()
    if " => " in line
]
STRAYS = ["Zyxwell", "12/03/2019", "90210447", "(", ")", "\n", "µ", "{finding}", "\\1", ";", "/", ":", "İ", "<b>", "=1"]


def foreign_words(text):
    """A number may stand only in a size, an ordinal or a vertebra's name."""
    text = re.sub(r"\d{1,3}(\.\d+)?( (x|to) \d{1,3}(\.\d+)?)* [cm]m\b|\d\d?(st|nd|rd|th)\b|\b[TL]\d\d?\b", "", text)
    return set(re.findall(r"[^\s.-]+", text.lower())) - OUR_WORDS


def cases_of(seed, count=400):
    chance = random.Random(seed)
    words = " ".join(SENTENCES).split() + STRAYS * 20
    for number in range(count):
        parts = [*chance.sample(SENTENCES, 2), " ".join(chance.choices(words, k=chance.randrange(8))) + "."]
        result = outcome(" ".join(chance.sample(parts, 3)), str(number), seed, ("standard", "diverse")[number % 2])
        assert isinstance(result, Case) or result.reason
        if isinstance(result, Case):
            yield result


@pytest.fixture(scope="module", params=range(3))
def cases(request):
    cases = list(cases_of(request.param))
    assert len(cases) > 80
    return cases


def test_every_word_of_a_case_is_the_lexicons_or_a_templates(cases):
    assert {word for case in cases for word in foreign_words(f"{case.report} {case.negation}")} == set()
    assert foreign_words("Edema, as Zyxwell saw on 12/03/2019.") >= {"zyxwell", "12/03/2019"}


def test_no_case_refers_to_another_exam(cases):
    leftover = re.compile(r"(?i)\b(stable|unchanged|prior|previous\w*|interval|again|compar\w+|new|resolved)\b")
    assert [case.report for case in cases if leftover.search(case.report)] == []


def test_every_case_passes_the_audit_and_omits_only_whole_statements(cases):
    assert [(case, problem) for case in cases for problem in audit(replace(case, facts=None))] == []
    assert all(set(split_sentences(case.omitted)) < set(split_sentences(case.report)) for case in cases)


def test_the_original_reads_as_affirming_the_finding_and_the_negation_does_not(cases):
    for case in cases:
        assert read(case.report).labels[case.chosen] == 1, case
        assert read(case.negation).labels[case.chosen] in (0, None), case


def test_the_stored_facts_have_the_chosen_finding_and_no_statement_goes_against_them(cases):
    for case in cases:
        assert case.chosen in map(finding_of, case.facts.present), case
        read_back = facts_in_text(case.report, lexicon_named())
        assert read_back.present.keys().isdisjoint(case.facts.absent), case
        assert read_back.denied <= case.facts.absent, case


def test_an_unknown_word_anywhere_in_a_sentence_never_leaves_it_affirmed():
    chance = random.Random(0)
    for sentence in ["There is a small left pleural effusion", "The heart is mildly enlarged", "Right upper lobe mass"]:
        words = sentence.split()
        assert isinstance(outcome(f"{sentence}."), Case)
        for at in range(len(words) + 1):
            stray = "".join(chance.choices("bdgkmptzaeiou", k=chance.randrange(4, 9)))
            assert not isinstance(outcome(" ".join([*words[:at], stray, *words[at:]]) + "."), Case)
