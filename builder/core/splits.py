"""Who a case's patient is, and the drawing of splits by patient."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from unicodedata import normalize

from .cases import SPLITS, Case, Exam, noun_for, without_extension
from .errors import CxrAlignError, count, some, warn
from .reports import Report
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
    """The split of each, with a warning if any has no known patient.

    A patient's split depends on their id alone, so adding other patients moves nobody. Those that may be one person
    follow the first of them, and a case comes before a report, so that the cases get the same with or without reports.
    """
    counted = [case for case in cases if isinstance(case, Case)] or cases
    if unknown := [case for case in counted if case.patient_id is None]:
        remedy = (
            "Put MIMIC's split table beside the images (`cxr-align urls` lists it)."
            if any(case.is_mimic for case in unknown)
            else "If a patient can have several cases, give each case a patient_id (generate --patient-column)."
        )
        warn(
            f"resplit: the patient is unknown for {len(unknown):,} of {count(len(counted), noun_for(counted))}. "
            f"Each counts as its own patient, so one person could be in two splits. {remedy}"
        )
    splits = [""] * len(cases)
    for group in same_person(cases):
        first = min(
            (cases[at] for at in group), key=lambda case: (not isinstance(case, Case), _person(case) or case.id)
        )
        split = drawn_split(first, shares)
        for at in group:
            splits[at] = split
    return splits


def same_person(exams: Sequence[Exam | Report]) -> list[list[int]]:
    """The places in `exams`, grouped: rows that share a patient, an image or a study belong in one split."""
    people = [plain_patient(exam.patient_id) if exam.patient_id else ("id", exam.id) for exam in exams]
    holders = Counter(study for study, _ in {(e.study_id, own) for e, own in zip(exams, people, strict=True)} if study)
    # Studies that are counted for each patient, as 1, 2 and 3, tell nothing about who is who.
    by_mistake = 2 if all(exam.patient_id for exam in exams) else 10
    are_counted = max(holders.values(), default=0) > max(by_mistake, len(set(people)) / 2)
    leaders = list(range(len(exams)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    images = [exam.image and without_extension(exam.image) for exam in exams]
    for links in (people, images, [] if are_counted else [exam.study_id for exam in exams]):
        first: dict[object, int] = {}
        for at, link in enumerate(links):
            if link:
                leaders[leader(at)] = leader(first.setdefault(link, at))
    groups: dict[int, list[int]] = {}
    for at in range(len(exams)):
        groups.setdefault(leader(at), []).append(at)
    return list(groups.values())


def with_whole_splits(reports: Sequence[Report], where: object) -> list[Report]:
    """Refuses one person in two splits. A row with no split gets that of the person's other rows."""
    settled = list(reports)
    for group in same_person(reports) if any(report.split for report in reports) else ():
        placed = {reports[at].split: reports[at].id for at in group if reports[at].split}
        if len(placed) > 1:
            raise CxrAlignError(
                f"{where} puts rows that share a patient, an image or a study_id in more than one split: "
                f"{some(list(placed.values()))}. Mend its splits, or draw them afresh with --resplit 80/10/10."
            )
        for at in (at for at in group if placed and not reports[at].split):
            settled[at] = replace(reports[at], split=next(iter(placed)))
    return settled


def plain_patient(patient: str) -> str:
    """Without what a spreadsheet or a typist changes: leading zeros, letter case and Unicode form."""
    return normalize("NFKC", patient).lstrip("'0").casefold() or "0"


def drawn_split(case: Exam, shares: Shares) -> str:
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
