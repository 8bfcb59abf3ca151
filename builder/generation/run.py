"""One report in; its case, or the reason why it has none, out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.cases import Case, LabelledReport
from ..core.errors import not_one_of, whole_number
from ..core.findings import CHOOSABLE, Labels, Status, finding_named
from ..core.reports import Report
from ..core.seeded import Draws
from ..files.paths import PathLike
from ..files.sets import Exclusion
from ..text.lexicon import Lexicon, lexicon_named
from ..text.reader import Clause, Withheld, clauses_of, labels_in
from ..text.reading import as_report, label_values
from ..text.reconcile import reconciled, require_read
from ..text.templates import Templates, templates_named
from ..text.writer import Statement, as_text, written
from .cases import Texts, texts_of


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
    labelled = None
    try:
        if not report.text.strip():
            raise Withheld("empty report")
        clauses = clauses_of(report.text, recipe.lexicon) if clauses is None else clauses
        require_read(clauses)
        exam = {name: getattr(report, name) for name in ("id", "image", "patient_id", "study_id", "view", "split")}
        exam |= {"source": recipe.source, "reader": next((each.reader for each in clauses if each.reader), None)}
        statements = _statements(recipe, report.id, clauses) if recipe.keeps_all else None
        if statements:
            values = label_values(labels_in(clauses, recipe.lexicon) if labels is None else labels)
            labelled = LabelledReport(text=as_text(statements), labels=values, **exam)
        findings = _affirmed(clauses, labels)
        statements = statements or _statements(recipe, report.id, clauses)
        texts = texts_of(statements, findings, recipe.templates, recipe.lexicon, recipe.seed, report.id)
    except Withheld as reason:
        return Outcome(Exclusion(report.id, str(reason)), labelled)
    return Outcome(Case(**texts._asdict(), **exam), labelled)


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
    case = run(recipe, Report(as_report(text), text), {wanted: Status.POSITIVE} if wanted else None).case
    return {name: getattr(case, name) for name in Texts._fields[:5]} if isinstance(case, Case) else None


def _statements(recipe: Recipe, key: str, clauses: Sequence[Clause]) -> list[Statement]:
    return written(reconciled(clauses, recipe.lexicon), recipe.templates, Draws(recipe.seed, key), recipe.lexicon)


def _affirmed(clauses: Sequence[Clause], labels: Labels | None) -> list[str]:
    """The findings that a case could be about."""
    said = {(each.finding, each.status) for clause in clauses for each in clause.parse.observations}
    findings = [finding for finding in CHOOSABLE if (finding, "present") in said]
    if labels is None:
        is_positive, is_uncertain = bool(findings), any((finding, "uncertain") in said for finding in CHOOSABLE)
    else:
        statuses = {labels.get(finding) for finding in CHOOSABLE}
        is_positive, is_uncertain = Status.POSITIVE in statuses, Status.UNCERTAIN in statuses
        findings = [finding for finding in findings if labels.get(finding) is Status.POSITIVE]
    if not is_positive:
        raise Withheld("only uncertain findings" if is_uncertain else "no positive finding")
    if not findings:
        raise Withheld("no statement affirms a labelled finding")
    return findings
