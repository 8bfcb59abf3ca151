"""A user's own table, with one report and one image a row."""

from collections import Counter
from dataclasses import dataclass, replace

from ..core.cases import relative_image, split_named, without_extension
from ..core.errors import CxrAlignError, some, warn
from ..core.reports import Ids, Report, Source, outside_split
from ..files.reading import file_digests
from ..files.tables import Table

REMEDY = "Name your columns with --id-column, --text-column, --image-column and --patient-column."


@dataclass(frozen=True)
class Columns:
    """The names that the user gave. An image or patient column is only required once it is named."""

    id: str | None = None
    text: str | None = None
    image: str | None = None
    patient: str | None = None

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if not isinstance(column, str | None):
                raise CxrAlignError(f"{name}_column must be a column's name, not {column!r}.")

    @property
    def required(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.id or "id", self.text or "report", self.image, self.patient])))


def from_table(table: Table, columns: Columns, need_images: bool) -> Source:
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
    return Source("custom", "unknown", table.path, file_digests(table.path), reports)


def keeping_split(source: Source, split: str) -> Source:
    if not any(report.split for report in source.reports):
        raise CxrAlignError(f"{source.path} has no `split` column, or an empty one. Leave out --split.")
    reports = [replace(r, unusable=outside_split(r.split, split) or r.unusable) for r in source.reports]
    return replace(source, reports=reports)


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
