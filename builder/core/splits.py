"""Who a case's patient is, and the drawing of splits by patient."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from .cases import SPLITS, Exam, noun_for
from .errors import CxrAlignError, count, warn
from .seeded import fraction

Patient = tuple[str, str, str]  # the source; "patient", or "case" where they are unknown; the id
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


def drawn_splits(cases: Sequence[Exam], shares: Shares) -> list[str]:
    """The split of each, with a warning if any has no known patient."""
    if unknown := [case for case in cases if case.patient_id is None]:
        remedy = (
            "Put MIMIC's split table beside the images (`cxr-align urls` lists it)."
            if any(case.is_mimic for case in unknown)
            else "If a patient can have several cases, give each case a patient_id (generate --patient-column)."
        )
        warn(
            f"resplit: the patient is unknown for {len(unknown):,} of {count(len(cases), noun_for(cases))}. "
            f"Each counts as its own patient, so one person could be in two splits. {remedy}"
        )
    return [drawn_split(case, shares) for case in cases]


def drawn_split(case: Exam, shares: Shares) -> str:
    """A patient's split depends on their id alone, so adding cases moves nobody."""
    draw = fraction("split", _person(case) or case.id)
    return next((split for split, bound in zip(SPLITS, accumulate(shares), strict=True) if draw < bound), "test")


def patient_of(case: Exam) -> Patient:
    source = "mimic" if case.is_mimic else case.source
    return (source, "patient", _person(case)) if case.patient_id else (source, "case", case.id)


def _person(case: Exam) -> str:
    """The patient's id under one spelling: pandas saves 12 as 12.0, and MIMIC's folders call 10000032 p10000032."""
    if case.patient_id and case.patient_id.isdecimal():
        return case.patient_id
    number = re.fullmatch(r"p?(\d+)(\.0)?" if case.is_mimic else r"(\d+)\.0", case.patient_id or "")
    return number[1] if number else case.patient_id or ""
