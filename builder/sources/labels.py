"""A table of image labels: a column for each finding, a column of joined names, or a row for each image and finding."""

import re
from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter

import msgspec

from ..core.cases import split_named, without_extension
from ..core.errors import CxrAlignError, quoted
from ..core.reports import Ids, Report
from ..files.packaged import packaged_toml
from ..files.reading import read_text
from ..files.tables import Table
from .kind import AsTable, Found, Kind, Request
from .label_layout import LabelLayout, Row
from .table import exams_in, roles_in, with_plain_ids
from .views import NO_FRONTAL_IMAGE


class KnownTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """label_tables.toml says what each field means."""

    name: str = "custom"
    terms: str | tuple[str, ...] = "unknown"
    known_by: tuple[str, ...] = ()
    paths: str = ""
    columns: dict[str, str] = {}
    findings: str = ""
    overrules: dict[str, list[str]] = {}
    in_folder: str = ""
    split_lists: dict[str, str] = {}

    def fits(self, table: Table) -> bool:
        return table.has(*self.known_by) and bool(re.search(self.paths, table.first_row().replace("\\", "/")))


KNOWN_TABLES = msgspec.convert(packaged_toml("sources/label_tables.toml")["table"], list[KnownTable])
_OF_THE_IMAGE = attrgetter("patient_id", "view", "split", "columns")


def _read(table: Table, request: Request) -> Found:
    known = next((each for each in KNOWN_TABLES if each.fits(table)), KnownTable())
    roles = roles_in(table, request, known.columns)
    header = [name for name in table.header if name and name not in table.named(*roles.values())]
    exams: dict[str, tuple[Report, list[Row]]] = {}
    ids = Ids(table.path, roles["id"])
    for place, report, cells in exams_in(table, roles, request.keep, header):
        first, rows = exams.setdefault(report.image or report.id, (report, []))
        if not rows:
            ids.checked(report.id, place)
        elif _OF_THE_IMAGE(first) != _OF_THE_IMAGE(report):
            raise CxrAlignError(
                f"{table.path}, {place} gives {quoted(first.id)} another patient, view, split or kept cell."
            )
        rows.append(dict(zip(header, cells, strict=True)))
    if not exams:
        return Found([])
    all_rows = [row for _, rows in exams.values() for row in rows]
    layout = LabelLayout(table, request, all_rows, known.findings, known.overrules)
    beside = {} if isinstance(path := table.path, str) else {path.with_name(k): v for k, v in known.split_lists.items()}
    lists = [file for file in beside if file.exists()]
    splits = {without_extension(name): beside[file] for file in lists for name in read_text(file).split()}
    reports = with_plain_ids(table, [_placed(report, known, splits) for report, _ in exams.values()])
    labels = {report.id: layout.labels_of(rows) for report, (_, rows) in zip(reports, exams.values(), strict=True)}
    return Found(reports, lists, roles | layout.roles, labels, replace(KIND, name=known.name, terms=known.terms))


def _placed(report: Report, known: KnownTable, splits: Mapping[str, str]) -> Report:
    """With what its path and the lists of splits say of it."""
    image = f"{report.image}/{known.in_folder}" if report.image and known.in_folder else report.image
    path = found.groupdict() if (found := re.search(known.paths, image or "")) else {}
    return replace(
        report,
        image=image,
        patient_id=report.patient_id or path.get("patient_id"),
        study_id=path.get("study_id") or report.study_id,
        split=report.split or splits.get(report.id) or split_named(path.get("split") or "", report.id),
        unusable=NO_FRONTAL_IMAGE if path.get("lateral") else report.unusable,
    )


KIND = Kind("custom", "a table of labels", "unknown", AsTable(("id", "labels"), _read), takes=("columns", "split"))
