"""`reports.jsonl`: every report of a set that could be read, one JSON object a line, each with the format's version."""

import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from ..core.cases import LabelledReport
from ..core.errors import CxrAlignError, quoted, some
from ..core.findings import FINDINGS, finding_named
from ..core.limits import LONGEST_FIELD
from .exam_details import DETAILS, read_details, stored_details
from .reading import read_text
from .stored import converted, parse_json
from .tables import cell_text

REPORTS_FILE = "reports.jsonl"
FORMAT_VERSION = 2  # version 1 has no facts

_REQUIRED = ("id", "source", "text")
_REMEDY = "Mend it, or generate the set again with --keep-all."
_Cell = str | int | float | None  # pandas writes an id as a number


class _Line(msgspec.Struct):
    format_version: int
    id: _Cell
    source: str
    text: str
    labels: dict[str, int | float | None]
    columns: dict[str, _Cell] | None = None


def reports_beside(file: Path) -> Path:
    return file.with_name(REPORTS_FILE)


def reports_jsonl(rows: Iterable[LabelledReport]) -> bytes:
    out = io.BytesIO()
    for row in rows:
        labels = {finding: row.labels.get(finding) for finding in FINDINGS}
        line = {"format_version": FORMAT_VERSION, **stored_details(row, *_REQUIRED), "labels": labels}
        out.write(json.dumps(line).encode() + b"\n")
    return out.getvalue()


def read_reports_file(path: Path) -> list[LabelledReport]:
    """Every report of the file, in its order, with all 14 labels."""
    lines = enumerate(io.StringIO(read_text(path), newline=None), 1)
    reports = [_report(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    if repeated := [name for name, times in Counter(report.id for report in reports).items() if times > 1]:
        raise CxrAlignError(f"{path} has a repeated id: {some(repeated)}. Keep one line for each id.")
    return reports


def _report(text: str, where: str) -> LabelledReport:
    given = parse_json(text, dict[str, Any], where, _REMEDY)
    stored = {name.strip().lower(): value for name, value in given.items()}
    if len(stored) < len(given):
        raise CxrAlignError(f"{where} has a field twice, in two spellings. Keep one.")
    if isinstance(version := stored.get("format_version"), int) and version > FORMAT_VERSION:
        raise CxrAlignError(f"{where} is in a newer format than this cxr-align reads. Upgrade cxr-align.")
    line = converted(stored, _Line, where, _REMEDY)
    cells = converted({name: stored.get(name) for name in _REQUIRED + DETAILS}, dict[str, _Cell], where, _REMEDY)
    fields = {name: "" if cell is None else cell_text(cell) for name, cell in cells.items()}
    for name, value in fields.items():
        if len(value) > LONGEST_FIELD or (not value and name in _REQUIRED):
            raise CxrAlignError(f"{where}: the field {name!r} is empty or over {LONGEST_FIELD:,} characters. {_REMEDY}")
    try:
        labels = _labels(tuple(line.labels.items()))
    except ValueError:
        raise CxrAlignError(
            f"{where} (id {quoted(fields['id'])}): `labels` must give CheXpert's findings by name, each once, "
            f"as 1, 0, -1 or null. {_REMEDY}"
        ) from None
    details = read_details(fields, line.columns, where)
    return LabelledReport(fields["id"], fields["source"], fields["text"], labels, **details)


@lru_cache(1 << 14)
def _labels(given: tuple[tuple[str, Any], ...]) -> Mapping[str, int | None]:
    """Reports with the same labels share one dict, which would otherwise be as large as their text."""
    named = {finding_named(name): value for name, value in given}
    if None in named or len(named) < len(given) or not {1, 0, -1, None}.issuperset(named.values()):
        raise ValueError
    return {finding: None if (value := named.get(finding)) is None else int(value) for finding in FINDINGS}
