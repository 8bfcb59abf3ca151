"""What we know of MIMIC-CXR-JPG: its two tables, its folder tree and its addresses."""

import re
from pathlib import Path

from ..core.cases import Exam
from ..core.errors import CxrAlignError

BASE_URL = "https://physionet.org/files/mimic-cxr-jpg/2.1.0/"
# Release 2.1.0 keeps 2.0.0 in its tables' names.
TABLES = {"split": "mimic-cxr-2.0.0-split.csv.gz", "metadata": "mimic-cxr-2.0.0-metadata.csv.gz"}
TABLE_NAME = re.compile(r"mimic-cxr-[\d.]+-(split|metadata)\.((csv|tsv|json|jsonl)(\.gz)?|xlsx|parquet)", re.IGNORECASE)
TREE_FOLDER = re.compile(r"[ps]\d+")
TABLE_REMEDY = "It should be MIMIC-CXR-JPG's table: delete it and download it again."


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
