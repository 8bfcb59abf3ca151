"""MIMIC-CXR: one report a study, joined to one frontal image and its official split by MIMIC-CXR-JPG's tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.cases import split_named
from ..core.errors import CxrAlignError, some, warn
from ..core.reports import Report, warn_of_unlisted
from ..files.folder_scan import tables_near
from ..files.mimic_layout import BASE_URL, TABLE_REMEDY, TABLES, id_number
from ..files.reading import decoded
from ..files.tables import read_table
from ..files.tables.cells import names_nothing
from .kind import AsFiles, File, Found, Kind, Request
from .views import NO_FRONTAL_IMAGE, VIEW_UNKNOWN, why_not_frontal

_REPORT_FILE = re.compile(r"s(\d+)(?:\W.*)?\.txt", re.IGNORECASE)  # a copy, "s1 (2).txt", must equal its original
_PATIENT_FOLDER = re.compile(r"p(\d+)")  # and never a study's folder of images
_HINT = "MIMIC-CXR-JPG has none; they are in mimic-cxr-reports.zip, at https://physionet.org/content/mimic-cxr/."

# A study takes the image that comes first here. One with no known view may be frontal, so its reason says less.
_VIEWS = ("PA", "AP")
_RANKS = (*_VIEWS, VIEW_UNKNOWN, NO_FRONTAL_IMAGE)

_Image = tuple[int, str, str, list[str]]  # rank, dicom_id, patient, the kept cells


def _read(path: Path, files: Iterator[File], request: Request) -> Found:
    """Without `need_images`, a report's id stays its study's."""
    reports, tables = _studies(path, files), _tables(path, request)
    if metadata := tables.get("metadata"):
        images = _best_images(metadata, request.keep)
        reports = [_with_image(report, images.get(report.id), request.keep) for report in reports]
        if repeated := [name for name, times in Counter(report.id for report in reports).items() if times > 1]:
            raise CxrAlignError(f"{metadata} puts an image in two studies: {some(repeated)}. {TABLE_REMEDY}")
    return Found(_with_splits(reports, tables["split"]) if "split" in tables else reports, list(tables.values()))


def _studies(path: Path, files: Iterator[File]) -> list[Report]:
    """Each with the patient that its folder names."""
    studies: dict[str, Report] = {}
    for name, data in files:
        folder, _, file_name = name.rpartition("/")
        study = _REPORT_FILE.sub(r"\1", file_name)
        text = decoded(data, f"{path}: {name!r}").replace("\r\n", "\n").replace("\r", "\n")
        patient = _PATIENT_FOLDER.fullmatch(folder.rpartition("/")[2])
        if studies.setdefault(study, Report(study, text, None, patient[1] if patient else None, study)).text != text:
            raise CxrAlignError(f"{path} holds two different reports of study {study}; one is {name!r}. Keep one.")
    return [studies[study] for study in sorted(studies)]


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


def _with_image(report: Report, image: _Image | None, keep: Sequence[str]) -> Report:
    if image is None:
        return replace(report, unusable="study not in the metadata table")
    rank, dicom_id, patient, kept = image
    if report.patient_id not in (None, patient):
        return replace(report, unusable="another patient in the metadata table")
    if (view := _RANKS[rank]) not in _VIEWS:
        return replace(report, patient_id=patient, unusable=view)
    columns = dict(zip(keep, kept, strict=True))
    return replace(report, id=dicom_id, patient_id=patient, view=view, columns=columns or None)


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
        rank = _RANKS.index(view.upper() if view.upper() in _VIEWS else why_not_frontal(view) or VIEW_UNKNOWN)
        image = (rank, dicom_id, id_number(patient, path, place), kept)
        best[study] = min(image, best.get(study, image))
    return best


def _with_splits(reports: list[Report], path: Path) -> list[Report]:
    columns = ("study_id", "split")
    splits: dict[str | None, str] = {}
    for place, (study, name) in read_table(path, columns, remedy=TABLE_REMEDY).rows(*columns):
        split = None if names_nothing(name) else split_named(name, f"{path}, {place}")
        if split and splits.setdefault(id_number(study, path, place), split) != split:
            raise CxrAlignError(f"{path}, {place} puts study {study} in a second split. {TABLE_REMEDY}")
    warn_of_unlisted(path, "study", [str(each.study_id) for each in reports if each.study_id not in splits])
    return [replace(report, split=splits.get(report.study_id)) for report in reports]


KIND = Kind(
    "mimic",
    "MIMIC-CXR",
    ("mimic", "physionet"),
    files=AsFiles(_REPORT_FILE.pattern, _read, subfolders=_PATIENT_FOLDER.pattern, hint=_HINT),
    published_as=[r"mimic-cxr-reports\.(zip|tar\.gz|tgz|tar)"],
    takes=("split", "metadata", "split_table"),
)
