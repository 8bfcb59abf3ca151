"""Which split each case is in. A patient is only ever in one."""

from collections.abc import Sequence

from ..core.cases import Exam, noun_for
from ..core.errors import CxrAlignError, count, some, warn
from ..core.splits import Patient, patient_of


def declared_splits(cases: Sequence[Exam], is_pinned: bool) -> list[str]:
    """Each case's own split, else that of its patient's other cases, else test."""
    patients = list(map(patient_of, cases))
    declared: dict[Patient, str] = {}
    differing = (
        patient
        for patient, case in zip(patients, cases, strict=True)
        if case.split and declared.setdefault(patient, case.split) != case.split
    )
    if torn := [name for _, _, name in dict.fromkeys(differing)]:
        fault = f"puts {count(len(torn), 'patient')} in more than one split: {some(torn)}."
        if not is_pinned:
            raise CxrAlignError(
                f'The set {fault} Mend the cases\' `split` fields, or split afresh by patient with resplit="80/10/10".'
            )
        warn(f"The release {fault} It loads as it was published; its publisher may not have known the patients.")
    unplaced = [case for patient, case in zip(patients, cases, strict=True) if patient not in declared]
    if unplaced and declared:
        how_many = count(len(unplaced), noun_for(cases))
        warn(f"No split is known for {how_many} ({some([case.id for case in unplaced])}); using test.")
    elif any(case.is_mimic for case in unplaced):
        warn(
            "No MIMIC split table covers these cases, so all are in test, whatever their official split. "
            "Put mimic-cxr-2.0.0-split.csv.gz beside the images or the JSON (`cxr-align urls` lists it)."
        )
    return [case.split or declared.get(patient, "test") for patient, case in zip(patients, cases, strict=True)]
