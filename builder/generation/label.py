"""`label`: the labels alone, as a CSV, and where the rule labeler found them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..core.errors import CxrAlignError, count, some, warn
from ..core.findings import FINDINGS, Label, Labels
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.reports import Report
from ..files.earlier_output import require_own_file
from ..files.paths import PathLike, as_path, optional_path
from ..files.tables import csv_bytes, has_header
from ..files.writing import write_file
from ..labelers import RuleLabeler, labeler_named
from ..labelers.llm import LlmReading
from ..sources import Reports
from ..text.lexicon import lexicon_named
from ..text.read.report import LABEL_OF, Clause, Withheld, is_foreign, labels_in
from .options import ReportOptions, with_report_options
from .read_reports import clauses_by_report, warn_of_foreign

_CELLS = {Label.POSITIVE: "1", Label.NEGATIVE: "0", Label.UNCERTAIN: "-1", None: ""}
_LABELS_HEADER = ("id", *FINDINGS)
_MENTIONS_HEADER = ("id", "finding", "label", "start", "end")


@dataclass(frozen=True)
class Labelled:
    """What `label` wrote."""

    file: Path
    read: int
    rows: int  # fewer than were read only when one split is kept
    positive: dict[str, int]  # reports by finding
    llm: LlmReading | None = None


@with_report_options
def label(
    reports: Reports,
    out: PathLike,
    *,
    labeler: PathLike = "rules",
    mentions: PathLike | None = None,
    **options: Unpack[ReportOptions],
) -> Labelled:
    """Write a CSV of `id` and CheXpert's 14 labels to `out`: 1, 0, -1 (uncertain) or empty (unmentioned).

    `mentions` names a second CSV, with the span of each mention that the rule labeler found.
    The other arguments are those of `generate`.
    """
    file, spans_file = as_path("out", out), optional_path("mentions", mentions)
    _require_replaceable(file, _LABELS_HEADER)
    labelling, known = labeler_named(labeler), lexicon_named(options["lexicon"])
    is_rules = isinstance(labelling, RuleLabeler)
    if spans_file:
        _require_replaceable(spans_file, _MENTIONS_HEADER)
        if spans_file == file or not is_rules:
            raise CxrAlignError("--mentions needs the rules labeler, and a file other than --out.")
    if options["llm"] is not None and not is_rules:
        raise CxrAlignError("--llm needs the rules labeler here: the model reads only what the rules can't.")
    read, by_model, parsed = clauses_by_report(reports, options, file)
    rows: dict[str, Labels] = {}
    spans: list[Sequence[str]] = [_MENTIONS_HEADER]
    too_long, foreign, for_labeler = [], [], []
    for report, clauses in parsed:
        rows[report.id] = labels_in(clauses, known) if is_rules and not isinstance(clauses, Withheld) else {}
        if isinstance(clauses, Withheld):
            too_long.append(report.id)
        elif not is_rules:
            for_labeler.append(report)
        elif is_foreign(clauses):
            foreign.append(report.id)
        elif spans_file:
            spans += _mentions(report, clauses)
    if too_long:
        warn(
            f"The row is empty for {count(len(too_long), 'report')} with more than {LONGEST_REPORT:,} characters, or "
            f"{LONGEST_SENTENCE:,} in a sentence: {some(sorted(too_long))}."
        )
    warn_of_foreign(foreign)
    rows |= {report.id: labels or {} for report, labels in zip(for_labeler, labelling(for_labeler), strict=True)}
    if spans_file:
        write_file(spans_file, csv_bytes(spans), may_be_edited=True)
    table = [(name, *(_CELLS[labels.get(finding)] for finding in FINDINGS)) for name, labels in rows.items()]
    write_file(file, csv_bytes([_LABELS_HEADER, *table]), may_be_edited=True)
    positive = Counter(name for labels in rows.values() for name in labels if labels[name] is Label.POSITIVE)
    return Labelled(file, read, len(rows), dict(positive.most_common()), by_model)


def _mentions(report: Report, clauses: Sequence[Clause]) -> Iterator[Sequence[str]]:
    for each in (each for clause in clauses for each in clause.observations if each.finding):
        yield report.id, each.finding or "", _CELLS[LABEL_OF[each.status]], *map(str, each.span)


def _require_replaceable(file: Path, header: Sequence[str]) -> None:
    if file.suffix.lower() != ".csv" and file.suffix:
        raise CxrAlignError(f"{file} would be a plain CSV. Give it a name that ends in .csv.")
    require_own_file(file, "a table that `label` wrote", lambda _: has_header(file, header))
