"""Step 1: which reports can become a case."""

from ..core.findings import CHOOSABLE, Labels, Status
from ..core.limits import LONGEST_REPORT, LONGEST_SENTENCE
from ..core.reports import Report
from ..text.facts import facts
from ..text.mentions import mentions
from ..text.reading import sentences_of


class Excluded(Exception):
    """A step's reason for leaving a report out. It is written to excluded.csv, so it holds no report text."""


def require_usable(report: Report) -> None:
    if not report.text.strip():
        raise Excluded("empty report")
    if len(report.text) > LONGEST_REPORT:
        raise Excluded(f"report longer than {LONGEST_REPORT} characters")


def is_too_long(report: str) -> bool:
    if len(report) <= LONGEST_SENTENCE:
        return False
    return len(report) > LONGEST_REPORT or max(map(len, sentences_of(report)), default=0) > LONGEST_SENTENCE


def require_readable(sentences: list[str]) -> None:
    if max(map(len, sentences), default=0) < len("mass"):
        raise Excluded("too short to label")
    require_short(sentences)


def require_short(sentences: list[str]) -> None:
    if max(map(len, sentences), default=0) > LONGEST_SENTENCE:
        raise Excluded(f"sentence longer than {LONGEST_SENTENCE} characters")


def require_no_correction(addenda: list[str]) -> None:
    """Rules can't tell what "left should read right" does to the report. A note of who was told changes nothing."""
    require_short(addenda)
    if any(mentions(sentence) or facts(sentence) for sentence in addenda):
        raise Excluded("an addendum speaks of findings")


def require_positive(labels: Labels) -> None:
    statuses = {labels.get(finding) for finding in CHOOSABLE}
    if Status.POSITIVE not in statuses:
        raise Excluded("only uncertain findings" if Status.UNCERTAIN in statuses else "no positive finding")
