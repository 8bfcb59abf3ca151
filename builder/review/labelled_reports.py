"""What a review makes of a set's reports.jsonl."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ..core.cases import LabelledReport
from ..files.reports_file import REPORTS_FILE, read_reports, reports_jsonl
from ..text.reading import read


def reviewed_reports(file: Path, mended: Mapping[str, str], rejected: Container[str]) -> bytes | None:
    """The reports beside the set in `file`, with the mended originals and without the rejected. None if it has none."""
    path = file.with_name(REPORTS_FILE)
    if not path.exists():
        return None
    return reports_jsonl(_reviewed(path, mended, rejected)) or None


def _reviewed(path: Path, mended: Mapping[str, str], rejected: Container[str]) -> Iterator[LabelledReport]:
    """A mend that can't be read in full has no sure labels, so its report is left out."""
    for row in read_reports(path):
        if row.id in rejected:
            continue
        if row.id not in mended:
            yield row
        elif (reading := read(mended[row.id])).text and not reading.unread:
            yield replace(row, text=mended[row.id], labels=reading.labels)
