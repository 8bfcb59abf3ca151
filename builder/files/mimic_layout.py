"""What we know of MIMIC-CXR-JPG: its two tables, its folder tree and its addresses."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.cases import AnExam, Exam, split_named
from ..core.errors import CxrAlignError
from .tables import read_table

BASE_URL = "https://physionet.org/files/mimic-cxr-jpg/2.1.0/"
# Release 2.1.0 keeps 2.0.0 in its tables' names.
TABLES = {"split": "mimic-cxr-2.0.0-split.csv.gz", "metadata": "mimic-cxr-2.0.0-metadata.csv.gz"}
TABLE_NAME = re.compile(r"mimic-cxr-[\d.]+-(split|metadata)\.((csv|tsv|json|jsonl)(\.gz)?|xlsx|parquet)", re.IGNORECASE)
TREE_FOLDER = re.compile(r"[ps]\d+")
TABLE_REMEDY = "It should be MIMIC-CXR-JPG's table: delete it and download it again."

_IN_TREE = re.compile(r"[/\\]p(\d+)[/\\]s(\d+)[/\\][^/\\]+$")


def id_number(cell: str, path: Path, place: str) -> str:
    """A subject_id or study_id of a table."""
    number = cell.removesuffix(".0")  # as pandas may save it
    if not number.isdecimal():
        raise CxrAlignError(f"{path}, {place}: subject_id and study_id must be whole numbers. {TABLE_REMEDY}")
    return number


def study_folder(case: Exam) -> str | None:
    """The folder of the case's image below `files/`, where its patient and study are known."""
    patient, study = (case.patient_id or "").removeprefix("p"), (case.study_id or "").removeprefix("s")
    return f"p{patient[:2]}/p{patient}/s{study}" if patient.isdecimal() and study.isdecimal() else None


def with_tables(cases: Sequence[AnExam], tables: Mapping[str, Path]) -> list[AnExam]:
    """Fill in the patient, study, split and view that the cases don't give themselves."""
    by_id = {case.id: case for case in cases}
    for kind, path in tables.items():
        if all(case.patient_id and case.study_id and (case.split if kind == "split" else case.view) for case in cases):
            continue
        needed = ["dicom_id", "subject_id", "study_id"] + (["split"] if kind == "split" else [])
        rows = read_table(path, needed, remedy=TABLE_REMEDY).rows(*needed[:3], "split", "ViewPosition")
        for place, (dicom_id, patient, study, split, view) in rows:
            if case := by_id.get(dicom_id):
                patient, study = id_number(patient, path, place), id_number(study, path, place)
                by_id[dicom_id] = replace(
                    case,
                    patient_id=case.patient_id or patient,
                    study_id=case.study_id or study,
                    split=case.split or split_named(split, f"{path}, {place}"),
                    view=case.view or view or None,
                )
    return list(by_id.values())


def with_tree(case: AnExam, image: str | None) -> AnExam:
    """Fill in the patient and study from the folders that hold the case's image."""
    if (case.patient_id and case.study_id) or not (found := _IN_TREE.search(image or "")):
        return case
    return replace(case, patient_id=case.patient_id or found[1], study_id=case.study_id or found[2])
