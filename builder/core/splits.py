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
    people = list(zip(same_person(cases), cases, strict=True))
    in_order = sorted(people, key=lambda pair: (not isinstance(pair[1], Case), _person(pair[1]) or pair[1].id))
    splits = {person: drawn_split(first, shares) for person, first in dict(reversed(in_order)).items()}
    return [splits[person] for person, _ in people]


def same_person(exams: Sequence[Exam | Report]) -> list[int]:
    """A number for each, which is the same for those that share a patient, an image or a study."""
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
    return list(map(leader, range(len(exams))))


def with_whole_splits(reports: Sequence[Report], where: object) -> Sequence[Report]:
    """Refuses one person in two splits. A row with no split gets that of the person's other rows."""
    if not any(report.split for report in reports):
        return reports
    people = list(zip(same_person(reports), reports, strict=True))
    placed: dict[int, Report] = {}
    for person, report in people:
        if report.split and (first := placed.setdefault(person, report)).split != report.split:
            raise CxrAlignError(
                f"{where} puts rows that share a patient, an image or a study_id in more than one split: "
                f"{some([first.id, report.id])}. Mend its splits, or draw them afresh with --resplit 80/10/10."
            )
    return [each if each.split else replace(each, split=placed.get(person, each).split) for person, each in people]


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
