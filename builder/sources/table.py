"""A user's own table: which column serves what, and the reports that its rows give, each with one image."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..core.cases import relative_image, split_named, without_extension
from ..core.errors import CxrAlignError, count, some, warn
from ..core.reports import Ids, Report
from ..core.splits import plain_patient
from ..files.packaged import packaged_toml
from ..files.tables import Table
from ..files.tables.cells import names_nothing, whole_id
from .kind import AsTable, Columns, Found, Kind, Request
from .views import NO_FRONTAL_IMAGE, why_not_frontal

NAMES = packaged_toml("sources/columns.toml")
REMEDY = "Name your columns with --id-column, --text-column, --image-column, --patient-column and --view-column."

_DETAILS = ("study", "split", "image", "patient", "view", "orientation")
_WHOLE_NUMBER = re.compile(r"\d+(\.0+)?")
_PAST_15_DIGITS = re.compile(r"[1-9]\d{14}(\d+)")


def _read(table: Table, request: Request) -> Found:
    roles = roles_in(table, request, {}, "text")
    ids = Ids(table.path, roles["id"])
    reports = [report for place, report, _ in exams_in(table, roles, request.keep) if ids.checked(report.id, place)]
    return Found(with_plain_ids(table, reports), roles=roles)


def names_for(named: Columns, *roles: str) -> tuple[str, ...]:
    """The columns that could serve one of `roles`."""
    own = vars(named)
    return tuple(name for role in roles for rank in ([[own[role]]] if own.get(role) else NAMES[role]) for name in rank)


def column_for(table: Table, role: str, named: Columns) -> str | None:
    """The one that the user named, or else the best that the table has."""
    if name := getattr(named, role, None):
        table.require([name], remedy=REMEDY)
        return table.named(name)[0]
    usual, *others = (table.named(*rank) for rank in NAMES[role])
    best = usual or next(filter(None, others), [])
    if hasattr(named, role) and role != "id" and len(rivals := usual[:1] + others[0] if usual else best) > 1:
        doubt = f"{table.path}: each of the columns {some(rivals)} could give the {role}."
        if not usual:
            raise CxrAlignError(f"{doubt} Name one with --{role}-column.")
        warn(f"{doubt} {usual[0]!r} is used; --{role}-column names another.")
    return best[0] if best else None


def roles_in(table: Table, request: Request, declared: Mapping[str, str], *more: str) -> dict[str, str]:
    """The column of each role that has one. Without a column of ids, an image or a study gives its name."""
    named, roles = request.columns, (*more, *(_DETAILS if request.need_images else _DETAILS[:2]))

    def column(role: str) -> str | None:
        return (not getattr(named, role, None) and declared.get(role)) or column_for(table, role, named)

    found = {role: name for role in roles if (name := column(role))}
    if not (id_column := column("id") or found.get("image") or column("image") or column("study")):
        raise table.lacking(["id"], REMEDY)
    return {"id": id_column} | found


def exams_in(
    table: Table, roles: Mapping[str, str], keep: Sequence[str], labels: Sequence[str] = ()
) -> Iterator[tuple[str, Report, list[str]]]:
    """Each row's place, its report, and its cells in `labels`."""
    table.require(keep, remedy="Check --keep-columns.")
    # The digest of a table in memory is of these cells, in this order.
    order = ["id", "text", *_DETAILS[: None if "orientation" in roles else -1]]
    gaps: dict[str, Counter[str]] = defaultdict(Counter)  # by column
    for place, cells in table.rows(*(roles.get(role) for role in order), *keep, lists=labels):
        given = {}
        for role, cell in zip(order[2:], cells[2:], strict=False):
            if cell and names_nothing(cell):
                gaps[roles[role]][cell] += 1
            elif cell:
                given[role] = whole_id(cell, table.path, place, roles[role])
        where, name = f"{table.path}, {place}", whole_id(cells[0], table.path, place, roles["id"])
        image = relative_image(given.get("image", ""), where)
        views = [given[role] for role in ("view", "orientation") if role in given]
        other_view = NO_FRONTAL_IMAGE if NO_FRONTAL_IMAGE in map(why_not_frontal, views) else None
        report = Report(
            id=without_extension(image or name) if roles["id"] == roles.get("image") else name,
            text=cells[1],
            image=image,
            patient_id=given.get("patient"),
            study_id=given.get("study"),
            view=views[0] if views else None,
            split=split_named(given.get("split", ""), where),
            unusable="no image" if "image" in roles and not image else other_view,
            columns=dict(zip(keep, cells[len(order) :], strict=False)) or None,
        )
        yield place, report, cells[len(order) + len(keep) :]
    for column, marks in gaps.items():
        warn(f"{table.path}: {column!r} is missing in {count(marks.total(), 'row')} with {some(list(marks))}.")


def with_plain_ids(table: Table, reports: list[Report]) -> list[Report]:
    """With one spelling for each id and patient, whatever pandas or a spreadsheet has done to some of them."""
    for field in ("id", "patient_id", "study_id"):
        # pandas saves a column of whole numbers that has a gap as 123.0. Beside 123.1, that is an id as it stands.
        cells = {cell for report in reports if (cell := getattr(report, field)) and "." in cell}
        if all(map(_WHOLE_NUMBER.fullmatch, cells)):
            reports = _respelt(reports, field, {cell: cell.partition(".")[0] for cell in cells})
    patients = sorted({report.patient_id for report in reports if report.patient_id})
    first = {plain_patient(patient): patient for patient in reversed(patients)}
    if alike := {patient: own for patient in patients if (own := first[plain_patient(patient)]) != patient}:
        warn(
            f"{table.path}: patient ids that differ only in leading zeros, letter case or Unicode form count as one "
            f"patient: {some([name for pair in alike.items() for name in pair], 4)}."
        )
    tails = "".join(long[1] for patient in patients if (long := _PAST_15_DIGITS.fullmatch(patient)))
    if len(tails) > 2 and not tails.strip("0"):
        warn(
            f"{table.path}: every long patient id has only zeros after its 15th digit, as when a spreadsheet has "
            "rounded the ids. If so, export the table again with that column as text."
        )
    stems = Counter(without_extension(name) for name in {report.image for report in reports if report.image})
    if twins := sorted(stem for stem, names in stems.items() if names > 1):
        raise CxrAlignError(
            f"{table.path} names images that differ only in extension: {some(twins)}. "
            "One could be loaded in place of the other, so rename them."
        )
    return _respelt(reports, "patient_id", alike)


def _respelt(reports: list[Report], field: str, spellings: Mapping[str, str]) -> list[Report]:
    return [
        replace(report, **{field: spellings[cell]}) if (cell := getattr(report, field)) in spellings else report  # type: ignore[arg-type]
        for report in reports
    ]


KIND = Kind("custom", "a table of your own", "unknown", AsTable(("id", "report"), _read), takes=("columns", "split"))
