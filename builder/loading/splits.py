"""Which split each case is in. A patient is only ever in one."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from ..core.cases import SPLITS, Case
from ..core.errors import CxrAlignError, count, some, warn
from ..core.seeded import fraction

Shares = tuple[float, float, float]  # train, validation, test; they add up to 1


def parse_shares(text: object) -> Shares:
    """ "80/10/10" is train, validation and test; "80/20" is train and test."""
    number = r"\s*(\d+\.?\d*|\.\d+)\s*"
    if isinstance(text, str) and re.fullmatch(f"{number}(/{number}){{1,2}}", text):
        train, *middle, test = map(float, text.split("/"))
        total = train + sum(middle) + test
        if math.isclose(total, 100) or math.isclose(total, 1):
            return train / total, sum(middle) / total, test / total
    raise CxrAlignError(
        f'resplit must be train/validation/test shares that add up to 100, such as "80/10/10", not {text!r}.'
    )


def assign_splits(cases: Sequence[Case], shares: Shares | None, is_pinned: bool) -> list[str]:
    return _declared(cases, is_pinned) if shares is None else _drawn(cases, shares)


def _drawn(cases: Sequence[Case], shares: Shares) -> list[str]:
    """A patient's split depends on their id alone, so adding cases moves nobody."""
    if unknown := [case for case in cases if case.patient_id is None]:
        remedy = (
            "Put MIMIC's split table beside the images (`cxr-align urls` lists it)."
            if any(case.is_mimic for case in unknown)
            else "If a patient can have several cases, give each case a patient_id (generate --patient-column)."
        )
        warn(
            f"resplit: the patient is unknown for {len(unknown):,} of {count(len(cases), 'case')}. "
            f"Each counts as its own patient, so one person could be in two splits. {remedy}"
        )
    bounds = list(zip(SPLITS, accumulate(shares), strict=True))
    draws = (fraction("split", _person(case) or case.id) for case in cases)
    return [next((split for split, bound in bounds if draw < bound), "test") for draw in draws]


def _declared(cases: Sequence[Case], is_pinned: bool) -> list[str]:
    """Each case's own split, else that of its patient's other cases, else test."""
    patients = list(map(patient_of, cases))
    declared: dict[tuple[str, str, str], str] = {}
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
        warn(f"No split is known for {count(len(unplaced), 'case')} ({some([c.id for c in unplaced])}); using test.")
    elif any(case.is_mimic for case in unplaced):
        warn(
            "No MIMIC split table covers these cases, so all are in test, whatever their official split. "
            "Put mimic-cxr-2.0.0-split.csv.gz beside the images or the JSON (`cxr-align urls` lists it)."
        )
    return [case.split or declared.get(patient, "test") for patient, case in zip(patients, cases, strict=True)]


def patient_of(case: Case) -> tuple[str, str, str]:
    source = "mimic" if case.is_mimic else case.source
    return (source, "patient", _person(case)) if case.patient_id else (source, "case", case.id)


def _person(case: Case) -> str:
    """The patient's id under one spelling: pandas saves 12 as 12.0, and MIMIC's folders call 10000032 p10000032."""
    if case.patient_id and case.patient_id.isdecimal():
        return case.patient_id
    number = re.fullmatch(r"p?(\d+)(\.0)?" if case.is_mimic else r"(\d+)\.0", case.patient_id or "")
    return number[1] if number else case.patient_id or ""
