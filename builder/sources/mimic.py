"""MIMIC-CXR: one report a study, joined to one frontal image and its official split by MIMIC-CXR-JPG's tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.cases import split_named
from ..core.errors import CxrAlignError, count, some, warn
from ..core.reports import Report
from ..files.folder_scan import tables_near
from ..files.mimic_layout import BASE_URL, TABLE_REMEDY, TABLES, id_number
from ..files.reading import decoded
from ..files.tables import read_table
from ..files.tables.cells import names_nothing
from ._views import NO_FRONTAL_IMAGE, VIEW_UNKNOWN, is_not_frontal
from .kind import AsFiles, File, Found, Kind, Request

_REPORT_FILE = re.compile(r"s(\d+)(?:\W.*)?\.txt", re.IGNORECASE)  # a copy, "s1 (2).txt", must equal its original
_PATIENT_FOLDER = re.compile(r"p(\d+)")  # and never a study's folder of images
_HINT = "MIMIC-CXR-JPG has none; they are in mimic-cxr-reports.zip, at https://physionet.org/content/mimic-cxr/."

# A study takes its image of the lowest rank. An image with no known view may be frontal, so its reason says less.
_RANKS = {"PA": 0, "AP": 1}
_UNKNOWN_VIEW, _NOT_FRONTAL = 2, 3
_OUTCOMES = (("PA", None), ("AP", None), (None, VIEW_UNKNOWN), (None, NO_FRONTAL_IMAGE))  # view, reason

_Image = tuple[int, str, str, list[str]]  # rank, dicom_id, patient, the kept cells


def _read(path: Path, files: Iterator[File], request: Request) -> Found:
    studies = _studies(path, files)
    tables = _tables(path, request)
    images = _best_images(tables["metadata"], request.keep) if "metadata" in tables else None
    splits = _splits(tables["split"]) if "split" in tables else {}
    reports = []
    for study in sorted(studies):
        patient, text = studies[study]
        report_id, view, reason = study, None, None
        if images is not None:
            report_id, patient, view, reason = _pictured(study, patient, images.get(study))
        kept = dict(zip(request.keep, images[study][-1], strict=True)) if images and study in images else None
        reports.append(Report(report_id, text, None, patient, study, view, splits.get(study), reason, kept or None))
    if repeated := [name for name, times in Counter(report.id for report in reports).items() if times > 1]:
        raise CxrAlignError(f"{tables['metadata']} puts an image in two studies: {some(repeated)}. {TABLE_REMEDY}")
    if "split" in tables and (unplaced := [study for study in studies if study not in splits]):
        warn(
            f"{tables['split']} has no row for {count(len(unplaced), 'report')} (study {some(sorted(unplaced))}). "
            "Check that the table is whole."
        )
    return Found(reports, list(tables.values()))


def _studies(path: Path, files: Iterator[File]) -> dict[str, tuple[str | None, str]]:
    """The patient that the folder names, and the text, by study."""
    studies: dict[str, tuple[str | None, str]] = {}
    shown = str(path)
    for name, data in files:
        folder, _, file_name = name.rpartition("/")
        study = _REPORT_FILE.sub(r"\1", file_name)
        text = decoded(data, f"{shown}: {name!r}").replace("\r\n", "\n").replace("\r", "\n")
        patient = _PATIENT_FOLDER.fullmatch(folder.rpartition("/")[2])
        if studies.setdefault(study, (patient[1] if patient else None, text))[1] != text:
            raise CxrAlignError(f"{path} holds two different reports of study {study}; one is {name!r}. Keep one.")
    return studies


def _tables(reports: Path, request: Request) -> dict[str, Path]:
    """The tables to read, by kind."""
    near = tables_near(reports)
    tables = {}
    if request.need_images:
        if not (metadata := request.metadata or near.get("metadata")):
            raise CxrAlignError(_missing(reports, "metadata", "It says which images are frontal.", "--metadata"))
        tables["metadata"] = metadata
    if request.need_images or request.split:
        if split_table := request.split_table or near.get("split"):
            tables["split"] = split_table
        elif request.split:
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
    rank, dicom_id, listed_patient, _ = image
    if patient not in (None, listed_patient):
        return study, patient, None, "another patient in the metadata table"
    view, reason = _OUTCOMES[rank]
    return dicom_id if view else study, listed_patient, view, reason


def _best_images(path: Path, keep: Sequence[str]) -> dict[str, _Image]:
    """By study: PA before AP, then the first dicom_id, so that the order of the rows changes nothing."""
    columns = ("dicom_id", "subject_id", "study_id", "ViewPosition")
    best: dict[str, _Image] = {}
    table = read_table(path, columns, remedy=TABLE_REMEDY)
    table.require(keep, remedy="Check --keep-columns.")
    for place, (dicom_id, patient, study, view, *kept) in table.rows(*columns, *keep):
        if names_nothing(dicom_id):
            raise CxrAlignError(f"{path}, {place}: dicom_id is empty. {TABLE_REMEDY}")
        study = id_number(study, path, place)
        rank = _RANKS.get(view.upper(), _NOT_FRONTAL if is_not_frontal(view) else _UNKNOWN_VIEW)
        image = (rank, dicom_id, id_number(patient, path, place), kept)
        if image < best.setdefault(study, image):
            best[study] = image
    return best


def _splits(path: Path) -> dict[str, str]:
    columns = ("study_id", "split")
    splits: dict[str, str] = {}
    names: dict[str, str | None] = {}
    for place, (study, name) in read_table(path, columns, remedy=TABLE_REMEDY).rows(*columns):
        if name not in names:
            names[name] = None if names_nothing(name) else split_named(name, f"{path}, {place}")
        if (split := names[name]) and splits.setdefault(id_number(study, path, place), split) != split:
            raise CxrAlignError(f"{path}, {place} puts study {study} in a second split. {TABLE_REMEDY}")
    return splits


KIND = Kind(
    "mimic",
    "MIMIC-CXR",
    ("mimic", "physionet"),
    files=AsFiles(_REPORT_FILE.pattern, _read, subfolders=_PATIENT_FOLDER.pattern, hint=_HINT),
    published_as=[r"mimic-cxr-reports\.(zip|tar\.gz|tgz|tar)"],
    takes=("split", "metadata", "split_table"),
)
