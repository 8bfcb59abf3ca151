"""MIMIC-CXR: one report a study, joined to one frontal image and its official split by MIMIC-CXR-JPG's tables."""

from collections import Counter
from pathlib import Path

from ..core.cases import split_named
from ..core.errors import CxrAlignError, count, some, warn
from ..core.reports import Report, Source, outside_split
from ..files.mimic_layout import BASE_URL, TABLE_REMEDY, TABLES, id_number
from ..files.reading import file_digests
from ..files.survey import tables_near
from ..files.tables import read_table
from .collection import Collection

TERMS = (
    "PhysioNet Credentialed Health Data License and Data Use Agreement (MIMIC-CXR). "
    "Share what is made from it only on PhysioNet, under the same agreement"
)

# A study takes its image of the lowest rank. An image with no known view may be frontal, so its reason says less.
_NOT_FRONTAL = "LATERAL,LL,LAO,RAO,LPO,RPO,AP AXIAL,AP LLD,AP RLD,PA LLD,PA RLD,XTABLE LATERAL,SWIMMERS,L5 S1"
_RANKS = {"PA": 0, "AP": 1} | dict.fromkeys(_NOT_FRONTAL.split(","), 3)
_UNKNOWN_VIEW = 2
_OUTCOMES = (("PA", None), ("AP", None), (None, "view unknown"), (None, "no frontal image"))  # view, reason

_Image = tuple[int, str, str]  # rank, dicom_id, patient


def from_studies(
    found: Collection, metadata: Path | None, split_table: Path | None, only: str | None, need_images: bool
) -> Source:
    """`only` is the one split to keep."""
    tables = _tables(found.path, metadata, split_table, only, need_images)
    images = _best_images(tables["metadata"]) if "metadata" in tables else None
    splits = _splits(tables["split"]) if "split" in tables else {}
    reports = []
    for study in sorted(found.studies):
        patient, text = found.studies[study]
        report_id, view, reason = study, None, None
        if images is not None:
            report_id, patient, view, reason = _pictured(study, patient, images.get(study))
        split = splits.get(study)
        reason = outside_split(split, only) or reason
        reports.append(Report(report_id, text, None, patient, study, view, split, reason))
    if repeated := [name for name, times in Counter(report.id for report in reports).items() if times > 1]:
        raise CxrAlignError(f"{tables['metadata']} puts an image in two studies: {some(repeated)}. {TABLE_REMEDY}")
    if "split" in tables and (unplaced := [study for study in found.studies if study not in splits]):
        warn(
            f"{tables['split']} has no row for {count(len(unplaced), 'report')} (study {some(sorted(unplaced))}). "
            "Check that the table is whole."
        )
    return Source("mimic", TERMS, found.path, found.inputs | file_digests(*tables.values()), reports)


def _tables(
    reports: Path, metadata: Path | None, split_table: Path | None, only: str | None, need_images: bool
) -> dict[str, Path]:
    """The tables to read, by kind."""
    near = tables_near(reports)
    tables = {}
    if need_images:
        if not (metadata := metadata or near.get("metadata")):
            raise CxrAlignError(_missing(reports, "metadata", "It says which images are frontal.", "--metadata"))
        tables["metadata"] = metadata
    if need_images or only:
        if split_table := split_table or near.get("split"):
            tables["split"] = split_table
        elif only:
            raise CxrAlignError(_missing(reports, "split", "--split needs it.", "--split-table"))
        else:
            warn(_missing(reports, "split", "The cases get no split.", "--split-table"))
    return tables


def _missing(reports: Path, kind: str, effect: str, option: str) -> str:
    return (
        f"MIMIC's {kind} table is not beside {reports}. {effect} Put it there or name it with {option}. "
        f"To get it: wget --user NAME --ask-password {BASE_URL}{TABLES[kind]}"
    )


def _pictured(study: str, patient: str | None, image: _Image | None) -> tuple[str, str | None, str | None, str | None]:
    """A report's id, patient and view, and why it is unusable."""
    if image is None:
        return study, patient, None, "study not in the metadata table"
    rank, dicom_id, listed_patient = image
    if patient not in (None, listed_patient):
        return study, patient, None, "another patient in the metadata table"
    view, reason = _OUTCOMES[rank]
    return dicom_id if view else study, listed_patient, view, reason


def _best_images(path: Path) -> dict[str, _Image]:
    """By study: PA before AP, then the first dicom_id, so that the order of the rows changes nothing."""
    columns = ("dicom_id", "subject_id", "study_id", "ViewPosition")
    best: dict[str, _Image] = {}
    for place, (dicom_id, patient, study, view) in read_table(path, columns, remedy=TABLE_REMEDY).rows(*columns):
        if not dicom_id:
            raise CxrAlignError(f"{path}, {place}: dicom_id is empty. {TABLE_REMEDY}")
        study = id_number(study, path, place)
        image = (_RANKS.get(view.upper(), _UNKNOWN_VIEW), dicom_id, id_number(patient, path, place))
        if image < best.setdefault(study, image):
            best[study] = image
    return best


def _splits(path: Path) -> dict[str, str]:
    columns = ("study_id", "split")
    splits: dict[str, str] = {}
    names: dict[str, str | None] = {}
    for place, (study, name) in read_table(path, columns, remedy=TABLE_REMEDY).rows(*columns):
        if name not in names:
            names[name] = split_named(name, f"{path}, {place}")
        if (split := names[name]) and splits.setdefault(id_number(study, path, place), split) != split:
            raise CxrAlignError(f"{path}, {place} puts study {study} in a second split. {TABLE_REMEDY}")
    return splits
