"""The steps in order: one report in, one case or one reason out."""

from collections.abc import Iterator, Sequence

from ..cases import Case
from ..sets import Exclusion
from ..sources.report import Report
from .audit import audit
from .filter import Excluded, require_positive, require_readable, require_usable
from .label import candidates, label
from .language.sections import sentences_of
from .negate import negate
from .omit import omit
from .standardise import standardise


def run(report: Report, source: str, seed: int) -> Case | Exclusion:
    try:
        require_usable(report)
        sentences = sentences_of(report.text)
        require_readable(sentences)
        labels = label(sentences)
        require_positive(labels)
        statements = standardise(sentences)
    except Excluded as reason:
        return Exclusion(report.id, str(reason))
    last_resort = None
    for case in _sound_cases(report, source, seed, statements, candidates(labels, seed, report.id)):
        if case.omitted:
            return case
        last_resort = last_resort or case
    return last_resort or Exclusion(report.id, "no finding can be omitted and negated cleanly")


def _sound_cases(report: Report, source: str, seed: int, statements: list[str], findings: list[str]) -> Iterator[Case]:
    for finding in findings:
        omitted = omit(statements, finding)
        if omitted is None or (negation := negate(statements, omitted, finding, seed, report.id)) is None:
            continue
        case = Case(
            id=report.id,
            source=source,
            report=_text(statements),
            chosen=finding,
            location=negation.location,
            omitted=_text(omitted),
            negation=_text(negation.statements),
            image=report.image,
            patient_id=report.patient_id,
            study_id=report.study_id,
            view=report.view,
            split=report.split,
            template=negation.template,
        )
        if not audit(case):
            yield case


def _text(statements: Sequence[str]) -> str:
    return " ".join(f"{statement}." for statement in statements)
