"""What MIMIC's tables and tree add to a case."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.cases import AnExam, split_named
from ..files.mimic_layout import TABLE_REMEDY, id_number
from ..files.tables import read_table

_IN_TREE = re.compile(r"[/\\]p(\d+)[/\\]s(\d+)[/\\][^/\\]+$")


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
