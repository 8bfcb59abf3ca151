"""`read` for many reports: each one's reading, how much was understood, and the words that the lexicon lacks."""

import json
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..core.reports import Report
from ..files.ours import require_own_file
from ..files.paths import PathLike, as_path, optional_path
from ..files.writing import write_file
from ..labelers.llm import READER, LlmReading
from ..sources import Reports, read_source
from ..text.lexicon import Lexicon, lexicon_named
from ..text.read.observed import FOREIGN
from ..text.read.report import Clause, Withheld, clauses_of
from ..text.reading import Reading, reading_of, unreadable
from .options import ReportOptions, columns_in, model_in, with_report_options

FORMAT_VERSION = 2  # in version 1 an observation has no `is_subtle`
_OPENING = b'{"readings_version": '


@dataclass(frozen=True)
class Readings:
    """What `read_reports` wrote. `unknown` counts, for each word that the lexicon lacks, the clauses that it cost."""

    file: Path
    read: int
    standardised: int
    clauses: int
    understood: int
    withheld: dict[str, int]  # reports by reason
    unknown: dict[str, int]  # commonest first
    llm: LlmReading | None = None


@with_report_options
def read_reports(reports: Reports, out: PathLike, **options: Unpack[ReportOptions]) -> Readings:
    """Write each report's `id` and its reading to `out`, as JSON Lines. The arguments are those of `generate`."""
    file, known = as_path("out", out), lexicon_named(options["lexicon"])
    require_own_file(
        file, "a file that `read` wrote", lambda opening: opening.removeprefix(BOM_UTF8).startswith(_OPENING)
    )
    model = model_in(options, file)
    kept, read = reports_in(reports, options)
    reread, by_model = model.reread(kept, known) if model else ({}, None)
    lines: list[str] = []
    reasons: dict[str, str] = {}
    unknown: Counter[str] = Counter()
    clauses_read = understood = 0
    for report, clauses in clauses_by_report(kept, known, reread):
        if isinstance(clauses, Withheld):
            reading = unreadable(report.text, clauses)
        else:
            reading = reading_of(report.text, clauses, known)
            unread = [clause.parse for clause in clauses if not clause.parse.is_understood]
            unknown.update(word for parse in unread for word in dict.fromkeys(parse.unknown))
            clauses_read, understood = clauses_read + len(clauses), understood + len(clauses) - len(unread)
        if reading.withheld:
            reasons[report.id] = reading.withheld
        lines.append(_line(report, reading, READER if report.id in reread else None))
    warn_of_foreign([name for name, reason in reasons.items() if reason == FOREIGN])
    write_file(file, "".join(lines).encode(), may_be_edited=True)
    withheld = dict(Counter(reasons.values()).most_common())
    return Readings(
        file, read, len(kept) - len(reasons), clauses_read, understood, withheld, dict(unknown.most_common()), by_model
    )


def reports_in(reports: Reports, options: ReportOptions) -> tuple[list[Report], int]:
    """Those of the split, with or without an image, and how many were read."""
    table, split = optional_path("split_table", options["split_table"]), options["split"]
    found = read_source(reports, columns_in(options), split_table=table, split=split, need_images=False)
    kept = [report for report in found.reports if not report.unusable]
    if not kept:
        raise CxrAlignError(f"{found.path} has no report in the split {split!r}. Name another, or leave out --split.")
    return kept, len(found.reports)


def clauses_by_report(
    reports: Sequence[Report], lexicon: Lexicon, reread: Mapping[str, list[Clause]]
) -> Iterator[tuple[Report, list[Clause] | Withheld]]:
    """With the reason in place of the clauses, for a report that is past a limit. `reread` are a language model's."""
    for report in bar("Reading", "reports", reports):
        try:
            yield report, reread.get(report.id) or clauses_of(report.text, lexicon)
        except Withheld as reason:
            yield report, reason


def warn_of_foreign(ids: Sequence[str]) -> None:
    if ids:
        warn(
            f"{count(len(ids), 'report')} with too few known words got no labels and no case: {some(ids)}. "
            "Only chest X-ray reports in English can be read. If these are such, see what `cxr-align read` lacks."
        )


def _line(report: Report, reading: Reading, reader: str | None) -> str:
    observations = [each._asdict() for each in reading.observations]
    row = {"readings_version": FORMAT_VERSION, "id": report.id, **vars(reading), "observations": observations}
    return json.dumps(row | {"reader": reader}) + "\n"
