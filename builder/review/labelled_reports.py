"""What a review makes of a set's reports.jsonl."""

from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path

from ..files.paths import PathLike
from ..files.reports_file import REPORTS_FILE, read_reports_file, reports_jsonl
from ..text.reading import read


def reviewed_reports(
    file: Path, mended: Mapping[str, str], rejected: Container[str], lexicon: PathLike | None
) -> bytes | None:
    """The reports beside the set in `file`, with the mended originals and without the rejected. None if it has none.

    A mend that can't be read in full has no sure labels, so its report is left out.
    """
    path = file.with_name(REPORTS_FILE)
    if not path.exists():
        return None
    kept = []
    for row in (row for row in read_reports_file(path) if row.id not in rejected):
        if row.id not in mended:
            kept.append(row)
        elif (reading := read(mended[row.id], lexicon)).text and not reading.unread:
            kept.append(replace(row, text=mended[row.id], labels=reading.labels))
    return reports_jsonl(kept) or None
