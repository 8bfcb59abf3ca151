"""One report in; its case, or the reason why it has none, out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..core.cases import Case, LabelledReport, with_facts
from ..core.errors import not_one_of, whole_number
from ..core.findings import CHOOSABLE, Label, Labels, finding_named
from ..core.reports import Report
from ..core.seeded import Draws
from ..files.paths import PathLike
from ..files.sets import Exclusion
from ..text.lexicon import Lexicon, lexicon_named
from ..text.observations import Observed
from ..text.read.observed import UNREAD, observed
from ..text.read.report import Clause, Withheld, clauses_of, labels_in
from ..text.reading import label_values, read
from ..text.reconcile import reconciled
from ..text.write.statements import as_text, written
from ..text.write.templates import Templates, templates_named
from .cases import Texts, texts_of

_EXAM = ("id", "image", "patient_id", "study_id", "view", "split", "columns")


@dataclass(frozen=True)
class Recipe:
    source: str
    seed: int
    templates: Templates
    lexicon: Lexicon = field(default_factory=lexicon_named)
    keeps_all: bool = False


class Outcome(NamedTuple):
    case: Case | Exclusion
    labelled: LabelledReport | None = None  # with `keeps_all`, for any report that could be read


def run(
    recipe: Recipe, report: Report, labels: Labels | None = None, clauses: Sequence[Clause] | None = None
) -> Outcome:
    """`labels` are another labeler's: of its findings, only one that a statement affirms can be chosen.

    `clauses` are the report's, where they have been read already.
    """
    try:
        if not report.text.strip():
            raise Withheld("empty report")
        clauses = clauses_of(report.text, recipe.lexicon) if clauses is None else clauses
        found = observed(clauses, recipe.lexicon)
    except Withheld as reason:
        return Outcome(Exclusion(report.id, str(reason)))
    stored = labels_in(clauses, recipe.lexicon) if labels is None and recipe.keeps_all else labels
    reader = next((each.reader for each in clauses if each.reader), None)
    return run_observed(recipe, report, found, stored or {}, labels, reader)


def run_observed(
    recipe: Recipe,
    report: Report,
    found: Observed,
    labels: Labels,
    choosable: Labels | None = None,
    reader: str | None = None,
) -> Outcome:
    """`labels` are stored with the text. Only a finding that is positive in `choosable` can be chosen."""
    labelled = None
    try:
        findings = None if recipe.keeps_all else _affirmed(found, choosable, recipe.lexicon)  # most reports end here
        account = reconciled(found, recipe.lexicon)
        statements = written(account, recipe.templates, Draws(recipe.seed, report.id), recipe.lexicon)
        exam: dict[str, Any] = {name: getattr(report, name) for name in _EXAM}
        exam |= {"source": recipe.source, "reader": reader}
        if statements and recipe.keeps_all:
            labelled = LabelledReport(text=as_text(statements), labels=label_values(labels), **exam)
            labelled = with_facts(labelled, account.facts)
        findings = findings or _affirmed(found, choosable, recipe.lexicon)
        texts = texts_of(statements, findings, found, recipe.templates, recipe.lexicon, recipe.seed, report.id)
    except Withheld as reason:
        return Outcome(Exclusion(report.id, str(reason)), labelled)
    return Outcome(with_facts(Case(**texts._asdict(), **exam), account.facts), labelled)


def negate(
    text: str,
    finding: str | None = None,
    seed: int = 0,
    templates: PathLike = "standard",
    lexicon: PathLike | None = None,
) -> dict[str, str] | None:
    """One report's case, as a dict of `report`, `chosen`, `location`, `omitted` and `negation`.

    `finding` is the CheXpert finding to negate; by default one is drawn. The result is None when the report gives no
    such case, and `read(text)` then shows why. `templates` and `lexicon` are those of `generate`.
    """
    recipe = Recipe("", whole_number("seed", seed), templates_named(templates), lexicon_named(lexicon))
    wanted = finding_named(finding) if isinstance(finding, str) else None
    if finding is not None and wanted is None:
        raise not_one_of("finding", finding, CHOOSABLE)
    said = [each._replace(span=(0, 0)) for each in read(text, lexicon).observations]  # whatever the text's layout
    case = run(recipe, Report(repr(said), text), {wanted: Label.POSITIVE} if wanted else None).case
    return {name: getattr(case, name) for name in Texts._fields[:5]} if isinstance(case, Case) else None


def _affirmed(found: Observed, labels: Labels | None, lexicon: Lexicon) -> list[str]:
    """The findings that a case could be about."""
    said = {(each.finding, each.status) for each in found.observations if each.concept not in found.in_doubt}
    findings = [finding for finding in CHOOSABLE if (finding, "present") in said]
    if labels is None:
        is_positive, is_uncertain = bool(findings), any(how == "uncertain" and name in CHOOSABLE for name, how in said)
    else:
        statuses = {labels.get(finding) for finding in CHOOSABLE}
        is_positive, is_uncertain = Label.POSITIVE in statuses, Label.UNCERTAIN in statuses
        findings = [finding for finding in findings if labels.get(finding) is Label.POSITIVE]
    if not is_positive:
        if any(lexicon.concepts[name].label in CHOOSABLE for name in found.in_doubt):
            raise Withheld(UNREAD)
        others = [each for each in found.observations if each.status == "present" and not each.finding]
        if labels is None and any(lexicon.concepts[each.concept].subjects for each in others):
            raise Withheld("only findings beyond CheXpert's 14")
        raise Withheld("only uncertain findings" if is_uncertain else "no positive finding")
    if not findings:
        raise Withheld("no statement affirms a labelled finding")
    return findings
