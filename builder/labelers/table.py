"""Labels that were made before, such as mimic-cxr-2.0.0-chexpert.csv.gz, joined to the reports by id."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path

from ..core.errors import CxrAlignError, count, quoted, some, warn
from ..core.findings import FINDINGS, Label, Labels, finding_named
from ..core.reports import Report
from ..files.reading import file_digests
from ..files.tables import Table, read_table
from ..files.tables.cells import is_gap, is_label, label_in, whole_id

_STUDY = "study_id"
_KEYS = ("dicom_id", "id", "uid", _STUDY)  # the closest tie to a report first
_REMEDY = "A label table needs one of id, uid, dicom_id and study_id, and a column for each of CheXpert's findings."

_MIMIC_IMAGE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{8}){4}")
_MIMIC_STUDY = re.compile(r"\d{8}")

Rows = list[int | None]  # each report's row
Join = tuple[str, Sequence[str | None], Callable[[str], str]]  # a column, each report's key, and a key's plain form


class TableLabeler:
    name = "table"

    def __init__(self, path: Path) -> None:
        table = read_table(path, *([key] for key in ("id", *_KEYS)), remedy=_REMEDY)
        columns = _finding_columns(table)
        self._path, self._findings = path, list(columns)
        self._keys: dict[str, list[str]] = {key: [] for key in _KEYS if table.has(key)}
        self._rows: list[bytes] = []  # one byte a finding
        for place, cells in table.rows(*self._keys, *columns.values()):
            keys, values = cells[: len(self._keys)], cells[len(self._keys) :]
            if not any(keys):
                raise CxrAlignError(f"{path}, {place} has no {' or '.join(self._keys)}. Fill it in or delete the row.")
            for (name, column), key in zip(self._keys.items(), keys, strict=True):
                column.append(whole_id(key, path, place, name))
            self._rows.append(self._codes(values, place))
        if not self._rows:
            raise CxrAlignError(f"{path} has a header and no labels. Check that the whole file was saved.")
        if missing := [name for name in FINDINGS if name not in columns]:
            warn(f"{path} has no column for {', '.join(missing)}. No report gets such a label.")
        self.inputs: Mapping[str, str] = file_digests(path)

    def __call__(self, reports: Sequence[Report]) -> Iterator[Labels | None]:
        rows = self._join(reports) if reports else []
        if lacking := [report.id for report, row in zip(reports, rows, strict=True) if row is None]:
            warn(f"{self._path} has no row for {len(lacking):,} of {count(len(reports), 'report')}: {some(lacking)}.")
        return (None if row is None else self._labels(row) for row in rows)

    def _codes(self, values: Sequence[str], place: str) -> bytes:
        for finding, value in zip(self._findings, values, strict=True):
            if not is_label(value):
                remedy = "A label is 1 (positive), 0 (negative), -1 (uncertain) or empty."
                raise CxrAlignError(f"{self._path}, {place}: {finding} is {quoted(value)}. {remedy}")
        return bytes(label_in(value) or 0 for value in values)

    def _labels(self, row: int) -> Labels:
        return {name: Label(code) for name, code in zip(self._findings, self._rows[row], strict=True) if code}

    def _join(self, reports: Sequence[Report]) -> Rows:
        """One column serves all reports, so that a gap is never filled from an unrelated numbering."""
        for column, keys, plain in self._joins(reports):
            rows = self._rows_for(column, keys, plain)
            if any(row is not None for row in rows):
                if column != _STUDY:
                    self._require_agreement(column, reports, rows)
                return rows
        theirs = "; ".join(f"its {column} holds {some(cells, 2)}" for column, cells in self._keys.items())
        study = f"the study_id {quoted(reports[0].study_id)}" if reports[0].study_id else "no study_id"
        raise CxrAlignError(
            f"No row of {self._path} belongs to any of the reports: {theirs}. The first report has the id "
            f"{quoted(reports[0].id)} and {study}. Name the table that was made for these reports."
        )

    def _joins(self, reports: Sequence[Report]) -> Iterator[Join]:
        ids, studies = [report.id for report in reports], [report.study_id for report in reports]
        # Ids and study ids are unrelated numberings, so they cross only where both have MIMIC's shapes.
        # There `label` writes studies as ids, while `generate` names a report after its image, if it has one.
        is_mimic = all(_MIMIC_IMAGE.fullmatch(r.id) or r.id == r.study_id for r in reports)
        if is_mimic and "id" in self._keys and "dicom_id" not in self._keys and _are_mimic_studies(self._keys["id"]):
            yield "id", studies, _plain_study
        for column in self._keys:
            yield (column, studies, _plain_study) if column == _STUDY else (column, ids, _plain_id)
        if _STUDY in self._keys and not any(studies) and _are_mimic_studies(ids):
            yield _STUDY, ids, _plain_study

    def _rows_for(self, column: str, keys: Sequence[str | None], plain: Callable[[str], str]) -> Rows:
        """A cell belongs to the key that it spells exactly, or else to the only key with its plain form."""
        rows: dict[str, int | None] = dict.fromkeys(filter(None, keys))
        forms = Counter(map(plain, rows))
        by_form = {form: key for key in rows if forms[form := plain(key)] == 1}
        for row, cell in enumerate(self._keys[column]):
            if (key := cell if cell in rows else by_form.get(plain(cell))) is None:
                continue
            if (earlier := rows[key]) is not None and self._rows[earlier] != self._rows[row]:
                raise CxrAlignError(
                    f"{self._path} has rows with different labels for the {column} {quoted(cell)}. Keep one of them."
                )
            rows[key] = row
        return [rows[key] if key else None for key in keys]

    def _require_agreement(self, column: str, reports: Sequence[Report], rows: Rows) -> None:
        """The table's other ids must tell the same story. This shows up a column that only numbers the rows."""
        for other in (name for name in self._keys if name != column):
            if other == _STUDY:
                listed = (None if row is None else self._keys[_STUDY][row] for row in rows)
                clashes = (_studies_differ(study, r.study_id) for study, r in zip(listed, reports, strict=True))
            else:
                others = self._rows_for(other, [report.id for report in reports], _plain_id)
                clashes = (second not in (None, first) for first, second in zip(rows, others, strict=True))
            if report := next(compress(reports, clashes), None):
                raise CxrAlignError(
                    f"{self._path}: the columns {column} and {other} disagree on which row belongs to the report "
                    f"{quoted(report.id)}. Delete the column that does not hold the reports' own ids."
                )


def _finding_columns(table: Table) -> dict[str, str]:
    """The column that holds each finding."""
    columns: dict[str, str] = {}
    for column in table.header:
        if finding := finding_named(column):
            if finding in columns:
                raise CxrAlignError(
                    f"{table.path} has two columns for {finding}: {columns[finding]!r} and {column!r}. Keep one."
                )
            columns[finding] = column
    if not columns:
        raise CxrAlignError(f"{table.path} has no column for any finding, such as 'Pleural Effusion'. {_REMEDY}")
    return columns


def _plain_id(key: str) -> str:
    """Without the `.0` of a column read as floats."""
    return re.sub(r"^(\d+)\.0$", r"\1", key)


def _plain_study(key: str) -> str:
    return re.sub(r"^[sS]?(\d+)(?:\.0)?$", r"\1", key)


def _studies_differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and not is_gap(one) and _plain_study(one) != _plain_study(other))


def _are_mimic_studies(keys: Sequence[str]) -> bool:
    return all(_MIMIC_STUDY.fullmatch(_plain_study(key)) for key in keys)
