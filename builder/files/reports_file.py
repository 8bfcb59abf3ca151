"""`reports.jsonl`: every report of a set that could be read, one JSON object a line, each with the format's version."""

import io
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..core.cases import LabelledReport, relative_image, split_named
from ..core.errors import CxrAlignError, quoted, some
from ..core.findings import FINDINGS, finding_named
from ..core.limits import LONGEST_FIELD
from .cases_json import stored_columns, stored_facts
from .reading import read_text
from .tables import cell_text

REPORTS_FILE = "reports.jsonl"
FORMAT_VERSION = 2  # version 1 has no facts

_REQUIRED = ("id", "source", "text")
_OPTIONAL = ("image", "patient_id", "study_id", "view", "split", "reader", "facts", "facts_for")
_REMEDY = "Mend it, or generate the set again with --keep-all."


def reports_jsonl(rows: Iterable[LabelledReport]) -> bytes:
    out = io.BytesIO()
    for row in rows:
        fields = {name: str(value) for name in _REQUIRED + _OPTIONAL if (value := getattr(row, name)) is not None}
        kept = {"columns": row.columns} if row.columns else {}
        labels = {finding: row.labels.get(finding) for finding in FINDINGS}
        out.write(json.dumps({"format_version": FORMAT_VERSION, **fields, **kept, "labels": labels}).encode() + b"\n")
    return out.getvalue()


def read_reports_file(path: Path) -> list[LabelledReport]:
    """Every report of the file, in its order, with all 14 labels."""
    lines = enumerate(io.StringIO(read_text(path), newline=None), 1)
    reports = [_report(line, f"{path}, line {number}") for number, line in lines if line.strip()]
    if repeated := [name for name, times in Counter(report.id for report in reports).items() if times > 1]:
        raise CxrAlignError(f"{path} has a repeated id: {some(repeated)}. Keep one line for each id.")
    return reports


def _report(line: str, where: str) -> LabelledReport:
    stored = _object(line, where)
    fields = {name: _field(stored, name, where) for name in _REQUIRED + _OPTIONAL}
    try:
        labels = _labels(tuple(stored["labels"].items()))
    except (KeyError, AttributeError, TypeError, ValueError):
        raise CxrAlignError(
            f"{where} (id {quoted(fields['id'])}): `labels` must be an object that gives CheXpert's findings by name, "
            f"each once, as 1, 0, -1 or null. {_REMEDY}"
        ) from None
    return LabelledReport(
        id=fields["id"],
        source=fields["source"],
        text=fields["text"],
        labels=labels,
        image=relative_image(fields["image"], where),
        patient_id=fields["patient_id"] or None,
        study_id=fields["study_id"] or None,
        view=fields["view"] or None,
        split=split_named(fields["split"], where),
        reader=fields["reader"] or None,
        columns=stored_columns(stored.get("columns"), where),
        facts=stored_facts(fields["facts"], where),
        facts_for=fields["facts_for"] or None,
    )


def _object(line: str, where: str) -> dict[str, Any]:
    try:
        given = json.loads(line)
        stored = {name.strip().lower(): value for name, value in given.items()}
    except (ValueError, RecursionError, AttributeError):
        raise CxrAlignError(f"{where} is not a whole JSON object; the file may be cut off. {_REMEDY}") from None
    if len(stored) < len(given):
        raise CxrAlignError(f"{where} has a field twice, in two spellings. Keep one.")
    version = stored.get("format_version")
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        raise CxrAlignError(f"{where} is in a newer format than this cxr-align reads. Upgrade cxr-align.")
    if version not in (1, FORMAT_VERSION):
        raise CxrAlignError(f'{where} lacks "format_version": {FORMAT_VERSION}, so it is not a set\'s. {_REMEDY}')
    return stored


def _field(stored: Mapping[str, object], name: str, where: str) -> str:
    try:
        text = cell_text(stored.get(name))
    except (TypeError, UnicodeError):
        raise CxrAlignError(f"{where}: the field {name!r} is not plain text. Write it as a JSON string.") from None
    if len(text) > LONGEST_FIELD:
        raise CxrAlignError(f"{where}: the field {name!r} is over {LONGEST_FIELD:,} characters long. Shorten it.")
    if not text and name in _REQUIRED:
        raise CxrAlignError(f"{where}: the field {name!r} is missing or empty. {_REMEDY}")
    return text


@lru_cache(1 << 14)
def _labels(given: tuple[tuple[str, Any], ...]) -> Mapping[str, int | None]:
    """Reports with the same labels share one dict, which would otherwise be as large as their text."""
    named = {finding_named(name): value for name, value in given}
    if None in named or len(named) < len(given) or not {1, 0, -1, None}.issuperset(named.values()):
        raise ValueError
    return {finding: None if (value := named.get(finding)) is None else int(value) for finding in FINDINGS}
