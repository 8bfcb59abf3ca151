"""What a mend makes of a case, and of its row in reports.jsonl."""

from collections import Counter
from dataclasses import replace

from ..core.cases import Case, LabelledReport, with_facts
from ..core.sentences import split_sentences
from ..files.cases_json import locate
from ..files.paths import PathLike
from ..generation.audit import Problem, audit
from ..text.facts import facts_of, finding_of
from ..text.lexicon import Lexicon
from ..text.reading import read
from .verdicts import ThreeTexts


def mended_case(case: Case, texts: ThreeTexts, lexicon: Lexicon) -> tuple[Case, list[Problem]]:
    """With what the audit says of it. The audit trusts stored facts, so only a mend that passes in full gets them."""
    mended = _with_texts(case, texts, lexicon)
    problems = audit(mended, lexicon)
    is_sound = not any(problem.is_fault or problem.is_unread for problem in problems)
    return replace(mended, facts_for=mended.digest if is_sound else None), problems


def _with_texts(case: Case, texts: ThreeTexts, lexicon: Lexicon) -> Case:
    """A changed original is read for its facts. `template` stays only while the sentence that it made does."""
    before = facts_of(case, lexicon)
    mended = replace(case, report=texts.report, omitted=texts.omitted, negation=texts.negation, facts_for=None)
    template = case.template if _added(mended) == _added(case) else None
    mended = replace(mended, location=locate(mended.omitted, mended.negation), template=template)
    if texts.report == ThreeTexts.of(case).tidied().report:
        return replace(mended, report=case.report, facts=before)
    facts = facts_of(mended, lexicon)
    # A statement that the reviewer deleted, be it a denial, leaves its finding unknown.
    facts = replace(facts, unmentioned=facts.unmentioned & before.unmentioned)
    subtle = [each.is_subtle for subject, each in facts.present.items() if finding_of(subject) == case.finding]
    return replace(mended, facts=facts, subtlety=("subtle" if all(subtle) else "plain") if subtle else None)


def mended_report(row: LabelledReport, case: Case, lexicon: PathLike | None) -> LabelledReport | None:
    """With the mended case's original and facts. None if that can't be read in full, and so has no sure labels."""
    reading = read(case.report, lexicon)
    if reading.unread or not reading.text:
        return None
    return with_facts(replace(row, text=case.report, labels=reading.labels), facts_of(case))


def _added(case: Case) -> Counter[str]:
    return Counter(split_sentences(case.negation)) - Counter(split_sentences(case.omitted))
