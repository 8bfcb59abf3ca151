"""The steps in order: one report in, one case or one reason out."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..core.cases import Case
from ..core.findings import Labels
from ..core.reports import Report
from ..core.seeded import Draws
from ..files.sets import Exclusion
from ..text.capitals import abbreviations_in, as_text
from ..text.label import positive
from ..text.mentions import labels_of
from ..text.reading import sentences_in
from ..text.sections import sections_of
from ..text.templates import Templates
from .audit import audit
from .filter import Excluded, require_no_correction, require_positive, require_readable, require_usable
from .negate import negate
from .omit import omit
from .standardise import standardise


@dataclass(frozen=True)
class Recipe:
    source: str
    seed: int
    templates: Templates


def run(recipe: Recipe, report: Report, labels: Labels | None = None) -> Case | Exclusion:
    """`labels` are another labeler's. Of its findings, only one that a statement affirms can be chosen."""
    try:
        require_usable(report)
        sections = sections_of(report.text)
        sentences = sentences_in(report.text, sections.findings)
        require_readable(sentences)
        require_no_correction(sentences_in(report.text, sections.addenda))
        stated = labels_of(sentences)
        require_positive(stated if labels is None else labels)
        findings = [finding for finding in positive(stated) if labels is None or finding in positive(labels)]
        if not findings:
            raise Excluded("no statement affirms a labelled finding")
        statements = standardise(sentences)
    except Excluded as reason:
        return Exclusion(report.id, str(reason))
    last_resort = None
    for case in _sound_cases(recipe, report, statements, findings):
        if case.omitted:
            return case
        last_resort = last_resort or case
    return last_resort or Exclusion(report.id, "no finding can be omitted and negated cleanly")


def _sound_cases(recipe: Recipe, report: Report, statements: list[str], findings: list[str]) -> Iterator[Case]:
    abbreviations = abbreviations_in(report.text)
    for finding in Draws(recipe.seed, report.id).in_turn(findings):
        omitted = omit(statements, finding)
        draws = Draws(recipe.seed, report.id, finding)
        if omitted is None or (negation := negate(statements, omitted, finding, recipe.templates, draws)) is None:
            continue
        before, after = (
            as_text(part, abbreviations) for part in (omitted[: negation.place], omitted[negation.place :])
        )
        case = Case(
            id=report.id,
            source=recipe.source,
            report=as_text(statements, abbreviations),
            chosen=finding,
            location=negation.location,
            omitted=f"{before} {after}".strip(),
            negation=f"{before} {negation.sentence} {after}".strip(),
            image=report.image,
            patient_id=report.patient_id,
            study_id=report.study_id,
            view=report.view,
            split=report.split,
            template=negation.template,
        )
        if not audit(case):
            yield case
