"""What a review makes of a set's reports.jsonl."""

from collections.abc import Container, Mapping
from pathlib import Path

from ..files.reports_file import REPORTS_FILE, read_reports, reports_jsonl


def reviewed_reports(file: Path, mended: Mapping[str, str], rejected: Container[str]) -> bytes | None:
    """The reports beside the set in `file`, without the rejected ones and the mended originals. None if it has none."""
    path = file.with_name(REPORTS_FILE)
    if not path.exists():
        return None
    return reports_jsonl(row for row in read_reports(path) if row.id not in rejected and row.id not in mended) or None
