"""A user's own table, with one report and one image a row."""

from collections import Counter

from ..core.cases import relative_image, split_named, without_extension
from ..core.errors import some, warn
from ..core.reports import Ids, Report
from ..files.tables import Table
from .kind import AsTable, Columns, Found, Kind, Request

REMEDY = "Name your columns with --id-column, --text-column, --image-column and --patient-column."


def _read(table: Table, request: Request) -> Found:
    columns, need_images = request.columns, request.need_images
    id_column, image_column = columns.id or "id", columns.image or "image"
    ids = Ids(table.path, id_column)
    has_images = need_images and table.has(image_column)
    rows = table.rows(
        id_column, columns.text or "report", image_column, columns.patient or "patient_id", "study_id", "view", "split"
    )
    reports = [
        Report(
            id=ids.checked(report_id, place),
            text=text,
            image=relative_image(image, f"{table.path}, {place}") if need_images else None,
            patient_id=patient or None,
            study_id=study or None,
            view=view or None,
            split=split_named(split, f"{table.path}, {place}"),
            unusable="no image" if has_images and not image else None,
        )
        for place, (report_id, text, image, patient, study, view, split) in rows
    ]
    _warn_of_mix_ups(table, reports)
    return Found(reports)


def _warn_of_mix_ups(table: Table, reports: list[Report]) -> None:
    placed = Counter(patient for patient, _ in {(r.patient_id, r.split) for r in reports if r.patient_id and r.split})
    if torn := sorted(patient for patient, splits in placed.items() if splits > 1):
        warn(f"{table.path} puts patients in more than one split: {some(torn)}. Mend that, or load with resplit.")
    stems = Counter(without_extension(name) for name in {r.image for r in reports if r.image})
    if twins := sorted(stem for stem, names in stems.items() if names > 1):
        warn(
            f"{table.path} names images that differ only in extension: {some(twins)}. "
            "If one is missing, another could be loaded in its place, so rename them."
        )


KIND = Kind("custom", "a table of your own", "unknown", AsTable(Columns().required, _read), takes=("columns", "split"))
