"""A user's own table, with one report and one image a row."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

from ..core.cases import relative_image, split_named, without_extension
from ..core.errors import count, some, warn
from ..core.reports import Ids, Report
from ..files.tables import Table
from ..files.tables.cells import names_nothing, whole_id
from ._views import NO_FRONTAL_IMAGE, is_not_frontal
from .kind import AsTable, Columns, Found, Kind, Request

REMEDY = "Name your columns with --id-column, --text-column, --image-column and --patient-column."

_WHOLE_NUMBER = re.compile(r"\d+(\.0+)?")
_PAST_15_DIGITS = re.compile(r"[1-9]\d{14}(\d+)")


def _read(table: Table, request: Request) -> Found:
    named = request.columns
    id_column, image_column = named.id or "id", named.image or "image"
    details = {"study_id": "study_id", "split": "split"}
    if request.need_images:
        details |= {"image": image_column, "patient_id": named.patient or "patient_id", "view": "view"}
    has_images = request.need_images and table.has(image_column)
    ids, reports = Ids(table.path, id_column), []
    gaps: Counter[tuple[str, str]] = Counter()
    for place, (report_id, text, *cells) in table.rows(id_column, named.text or "report", *details.values()):
        given = {}
        for (field, column), cell in zip(details.items(), cells, strict=True):
            if not names_nothing(cell):
                given[field] = whole_id(cell, table.path, place, column)
            elif cell:
                gaps[column, cell] += 1
        where = f"{table.path}, {place}"
        image, view = relative_image(given.get("image", ""), where), given.get("view")
        other_view = NO_FRONTAL_IMAGE if view and is_not_frontal(view) else None
        report = Report(
            id=ids.checked(whole_id(report_id, table.path, place, id_column), place),
            text=text,
            image=image,
            patient_id=given.get("patient_id"),
            study_id=given.get("study_id"),
            view=view,
            split=split_named(given.get("split", ""), where),
            unusable="no image" if has_images and not image else other_view,
        )
        reports.append(report)
    for column in dict.fromkeys(column for column, _ in gaps):
        marks = {cell: times for (own, cell), times in gaps.items() if own == column}
        warn(f"{table.path}: {column!r} is missing in {count(sum(marks.values()), 'row')} with {some(list(marks))}.")
    for field in ("id", "patient_id", "study_id"):
        reports = _without_fractions(reports, field)
    _warn_of_mix_ups(table, reports)
    return Found(reports)


def _without_fractions(reports: list[Report], field: str) -> list[Report]:
    """pandas saves a column of whole numbers that has a gap as 123.0. Beside 123.1, that is an id as it stands."""
    cells = {cell for report in reports if (cell := getattr(report, field)) and "." in cell}
    if not cells or not all(map(_WHOLE_NUMBER.fullmatch, cells)):
        return reports
    return [
        replace(report, **{field: cell.partition(".")[0]}) if (cell := getattr(report, field)) in cells else report
        for report in reports
    ]


def _warn_of_mix_ups(table: Table, reports: Sequence[Report]) -> None:
    placed = Counter(patient for patient, _ in {(r.patient_id, r.split) for r in reports if r.patient_id and r.split})
    if torn := sorted(patient for patient, splits in placed.items() if splits > 1):
        warn(f"{table.path} puts patients in more than one split: {some(torn)}. Mend that, or load with resplit.")
    patients = sorted({report.patient_id for report in reports if report.patient_id})
    forms = Counter(map(_bare, patients))
    if alike := sorted((patient for patient in patients if forms[_bare(patient)] > 1), key=_bare):
        warn(
            f"{table.path} has patient ids that differ only in leading zeros, letter case or Unicode form: "
            f"{some(alike, 4)}. They count as different patients, and may land in different splits. "
            "If they are one, spell them alike."
        )
    tails = [long[1] for patient in patients if (long := _PAST_15_DIGITS.fullmatch(patient))]
    if len("".join(tails)) > 2 and not "".join(tails).strip("0"):
        warn(
            f"{table.path}: every long patient id has only zeros after its 15th digit, as when a spreadsheet has "
            "rounded the ids. If so, export the table again with that column as text."
        )
    stems = Counter(without_extension(name) for name in {r.image for r in reports if r.image})
    if twins := sorted(stem for stem, names in stems.items() if names > 1):
        warn(
            f"{table.path} names images that differ only in extension: {some(twins)}. "
            "If one is missing, another could be loaded in its place, so rename them."
        )


def _bare(patient: str) -> str:
    return normalize("NFKC", patient).lstrip("'0").casefold()


KIND = Kind("custom", "a table of your own", "unknown", AsTable(Columns().required, _read), takes=("columns", "split"))
