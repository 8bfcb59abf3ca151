"""`read` for many reports: each one's reading, how much was understood, and the words that the lexicon lacks."""

import json
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..core.errors import CxrAlignError, count, some, warn
from ..core.progress import bar
from ..core.reports import Report
from ..files.earlier_output import require_own_file
from ..files.paths import PathLike, as_path
from ..files.writing import write_file
from ..labelers.llm import LlmReading
from ..sources import Reports
from ..text.lexicon import lexicon_named
from ..text.read.observed import FOREIGN
from ..text.read.report import Clause, Withheld, clauses_of
from ..text.reading import reading_of, unreadable
from .options import ReportOptions, model_in, source_in, with_report_options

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
    require_own_file(file, "a file that `read` wrote", lambda start: start.removeprefix(BOM_UTF8).startswith(_OPENING))
    read, by_model, parsed = clauses_by_report(reports, options, file)
    lines: list[str] = []
    reasons: dict[str, str] = {}
    unknown: Counter[str] = Counter()
    clauses_read = understood = 0
    for report, clauses in parsed:
        if isinstance(clauses, Withheld):
            reading, reader = unreadable(report.text, clauses), None
        else:
            reading = reading_of(report.text, clauses, known)
            reader = next((clause.reader for clause in clauses if clause.reader), None)
            unread = [clause.parse for clause in clauses if not clause.parse.is_understood]
            unknown.update(word for parse in unread for word in dict.fromkeys(parse.unknown))
            clauses_read, understood = clauses_read + len(clauses), understood + len(clauses) - len(unread)
        if reading.withheld:
            reasons[report.id] = reading.withheld
        row = {"readings_version": FORMAT_VERSION, "id": report.id, **vars(reading), "reader": reader}
        lines.append(json.dumps(row | {"observations": [each._asdict() for each in reading.observations]}) + "\n")
    warn_of_foreign([name for name, reason in reasons.items() if reason == FOREIGN])
    write_file(file, "".join(lines).encode(), may_be_edited=True)
    withheld, words = dict(Counter(reasons.values()).most_common()), dict(unknown.most_common())
    return Readings(file, read, len(lines) - len(reasons), clauses_read, understood, withheld, words, by_model)


def clauses_by_report(
    reports: Reports, options: ReportOptions, out: Path
) -> tuple[int, LlmReading | None, Iterator[tuple[Report, list[Clause] | Withheld]]]:
    """How many reports there are, what a language model did, and each of the split, with or without an image.

    A report that is past a limit has the reason in place of its clauses.
    """
    model, lexicon = model_in(options, out), lexicon_named(options["lexicon"])
    found, split = source_in(reports, options, need_images=False), options["split"]
    if not (kept := [report for report in found.reports if not report.unusable]):
        raise CxrAlignError(f"{found.path} has no report in the split {split!r}. Name another, or leave out --split.")
    reread, by_model = model.reread(kept, lexicon) if model else ({}, None)

    def parsed(report: Report) -> tuple[Report, list[Clause] | Withheld]:
        try:
            return report, reread.get(report.id) or clauses_of(report.text, lexicon)
        except Withheld as reason:
            return report, reason

    return len(found.reports), by_model, map(parsed, bar("Reading", "reports", kept))


def warn_of_foreign(ids: Sequence[str]) -> None:
    if ids:
        warn(
            f"{count(len(ids), 'report')} with too few known words got no labels and no case: {some(ids)}. "
            "Only chest X-ray reports in English can be read. If these are such, see what `cxr-align read` lacks."
        )
